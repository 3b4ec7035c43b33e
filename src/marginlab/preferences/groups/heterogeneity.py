"""How far respondents' weights differ: their covariance under a hierarchical logit model.

It is found by expectation–maximisation (EM), with a Laplace approximation of each respondent's
posterior, as in Stiratelli, Laird and Ware (1984). Each round makes one Newton step for all
respondents at once. Like a chosen C, the result only sets parameters of the model that is solved.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from marginlab.solving import Indices, Vector
from marginlab_models import check_time

#: Before any data, people differ by as much as moves a usual lead by 1 on each criterion. That
#: belief counts like the weights' number plus this many respondents, as is usual for an inverse
#: Wishart prior.
_PRIOR_RESPONDENTS = 3
#: The rounds end when no variance changes by this share, or after the most that are allowed.
_SETTLED, _MOST_ROUNDS = 5e-3, 100
#: No Newton step moves a lead by more than this, beyond which a logit's curvature is far off.
_LONGEST_STEP = 3.0
#: The last Newton steps, at a fixed covariance, stop once they move no lead by this much.
_CONVERGED, _MOST_STEPS = 1e-7, 50


class Heterogeneity(NamedTuple):
    covariance: Vector
    #: The most probable weights, with no regard to the cone: a row for each respondent.
    weights: Vector
    #: For each pair, the chance that its choice falls on one of its two offers. With these as row
    #: weights, the logistic loss on pairs has the gradient of the multinomial logit on whole sets.
    pair_chances: Vector


class _Moments:
    """Σ aaᵀ over each respondent's rows. Those with equally many rows share one product."""

    def __init__(self, owner: Indices, people: int) -> None:
        counts = np.bincount(owner, minlength=people)
        starts, order = np.cumsum(counts) - counts, np.argsort(owner, kind="stable")
        batches = [np.flatnonzero(counts == count) for count in np.unique(counts)]
        self.people = people
        self.batches = [
            (who, order[starts[who, None] + np.arange(counts[who[0]])]) for who in batches
        ]

    def of(self, rows: Vector) -> Vector:
        found = np.empty((self.people, rows.shape[1], rows.shape[1]))
        for who, own in self.batches:
            block = rows[own]
            found[who] = block.transpose(0, 2, 1) @ block
        return found


class _Logit:
    """The posterior of each respondent's weights W and of the consensus, and Newton steps on it."""

    def __init__(
        self, D: Vector, choice: Indices, owner: Indices, times: Vector, C: float, people: int
    ) -> None:
        self.D, self.choice, self.owner, self.times, self.C = D, choice, owner, times, C
        first = np.unique(choice, return_index=True)[1]
        self.choice_times = times[first]
        self.by_pair, self.by_choice = _Moments(owner, people), _Moments(owner[first], people)
        self.sum_by_choice, self.sum_by_person = _summing(choice), _summing(owner[first], people)
        self.W, self.consensus = np.zeros((people, D.shape[1])), np.zeros(D.shape[1])

    def chances(self) -> tuple[Vector, Vector]:
        """For each pair, the chance that its worse offer is chosen, and that its better one is."""
        behind = -np.einsum("kj,kj->k", self.D, self.W[self.owner])
        top = np.zeros(len(self.choice_times))
        np.maximum.at(top, self.choice, behind)
        odds, own = np.exp(behind - top[self.choice]), np.exp(-top)
        total = own + self.sum_by_choice @ odds
        return odds / total[self.choice], (own / total)[self.choice]

    def step(self, covariance: Vector) -> tuple[Vector, float]:
        """Move on. Returns each respondent's posterior covariance, and how far a lead moved."""
        check_time()
        D, W, Q, rival = self.D, self.W, np.linalg.inv(covariance), self.chances()[0]
        mean = self.sum_by_choice @ (rival[:, None] * D)
        hessian = self.by_pair.of(D * np.sqrt(self.times * rival)[:, None])
        hessian -= self.by_choice.of(mean * np.sqrt(self.choice_times)[:, None])
        of_prior = (W - self.consensus) @ Q
        gradient = of_prior - self.sum_by_person @ (mean * self.choice_times[:, None])

        # Respondents are coupled only by the consensus, whose step has the Schur complement.
        V = np.linalg.inv(hessian + Q)
        alone = np.einsum("ijl,il->ij", V, gradient)
        schur = 2 / self.C * np.eye(len(Q)) + len(W) * Q - Q @ V.sum(axis=0) @ Q
        slope = 2 / self.C * self.consensus - of_prior.sum(axis=0) + Q @ alone.sum(axis=0)
        shared = -np.linalg.solve(schur, slope)
        steps = V @ (Q @ shared) - alone

        moved = np.zeros(len(W))
        np.maximum.at(moved, self.owner, np.abs(np.einsum("kj,kj->k", D, steps[self.owner])))
        length = _LONGEST_STEP / np.maximum(moved, _LONGEST_STEP)
        self.W = W + length[:, None] * steps
        self.consensus = self.consensus + length.mean() * shared
        return V, float(moved.max())


def _summing(groups: Indices, count: int = 0) -> sparse.csr_array:
    shape = max(int(groups.max()) + 1, count), len(groups)
    return sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))), shape)


def learn_heterogeneity(
    D: Vector, choice: Indices, owner: Indices, times: Vector, C: float, people: int
) -> Heterogeneity:
    """Each row of D has its choice, its respondent, and how many times it counts.

    The consensus has a normal prior of variance C/2, which is what ‖ω₀‖² + C·loss amounts to.
    """
    logit, width = _Logit(D, choice, owner, times, C, people), D.shape[1]
    usual = np.mean(D**2, axis=0)
    covariance = prior = np.diag(1 / np.where(usual > 0, usual, usual.max() or 1.0))
    count = width + _PRIOR_RESPONDENTS
    for done in range(_MOST_ROUNDS):
        V, _ = logit.step(covariance)
        if done < 2:  # the weights first have to leave 0
            continue
        apart, before = logit.W - logit.consensus, covariance
        covariance = (count * prior + apart.T @ apart + V.sum(axis=0)) / (count + len(V))
        if np.abs(covariance.diagonal() / before.diagonal() - 1).max() < _SETTLED:
            break
    for _ in range(_MOST_STEPS):
        if logit.step(covariance)[1] < _CONVERGED:
            break
    return Heterogeneity(covariance, logit.W, np.add(*logit.chances()))
