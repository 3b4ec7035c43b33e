"""The posterior of the weights, by resample-move particle filtering (Gilks and Berzuini 2001).

The prior is on the weights that fit the restrictions and the decision maker's own statements.
Answers to questions only make weights more or less likely. The moves are those of differential
evolution (ter Braak 2006), whose steps take the sample's own shape, however thin.
"""

from dataclasses import dataclass

import numpy as np

from marginlab.solving import Mask, Vector, require_time

from ..actions.space import NOISE
from ..regret.region import Region
from ..statements import Comparison

#: Enough to tell a confidence of 97.5% from one of 96.5%.
_PARTICLES = 2000
#: After each answer every particle tries this many moves, and one more for each dimension.
_MOVES, _MOST_MOVES = 3, 30
#: The prior's density is Π (share + 0.01)^-0.4 over the criteria, nearly a Dirichlet's. People
#: often care little for some criteria, and a uniform prior is overconfident about them.
_LEAST_SHARE, _LOPSIDED = 0.01, 0.4
#: "Equally good" means a difference below this share of the ranges, and likely far below.
_EQUAL = 0.02
#: To call a clear difference equal is a rarer mistake than to choose the wrong side.
_TIE_SLIPS = 0.1
#: A tie counts against the model where it was less likely than this.
_SURPRISING_TIE = 0.05


@dataclass(frozen=True)
class AnswerModel:
    """An answer is wrong with the chance ``mistakes``, which rises to a half in close calls."""

    mistakes: float
    #: A call is close if the difference in value is below this share of the ranges.
    close: float

    def chosen(self, leads: Vector) -> Vector:
        """The chance that an action is chosen, if it leads by so much."""
        return 0.5 + (0.5 - self.mistakes) * np.clip(leads / self.close, -1, 1)

    def called_equal(self, leads: Vector) -> Vector:
        """In proportion to the chance that two actions are called equally good."""
        return np.maximum(1 - np.abs(leads) / _EQUAL, _TIE_SLIPS * self.mistakes)


class Posterior:
    def __init__(self, prior: Region, model: AnswerModel, seed: int) -> None:
        self.prior, self.model, self._random = prior, model, np.random.default_rng(seed)
        #: A row for each particle, in random order.
        self.weights = self._random.permutation(prior.sample(_PARTICLES, seed))
        self.answers: list[Comparison] = []
        #: The log of how much likelier the answers are under the model than as tosses of a coin.
        self.evidence = 0.0
        self._log_density = np.zeros(_PARTICLES)
        self._strict = self._ties = np.zeros((0, len(prior.normal)))
        # Moves stay in the prior's affine hull. Without it they would amplify rounding errors.
        _, extent, axes = np.linalg.svd(self.weights - self.weights[0], full_matrices=False)
        self._hull = axes[extent > NOISE * _PARTICLES**0.5]
        self._bounds = prior.near(self.weights)
        # From the uniform sample to the prior, in steps that leave most particles alive.
        self._importance = prior.space.problem.encoding.importance
        for exponent in np.linspace(0, -_LOPSIDED, 2 + len(self._importance) // 8)[1:]:
            require_time("sampling weights")
            self._exponent = exponent
            self._resample_and_move()

    def update(self, answer: Comparison) -> None:
        require_time("weighing the answers")
        self.answers.append(answer)
        if answer.tie:
            self._ties = np.vstack([self._ties, answer.lead])
        else:
            self._strict = np.vstack([self._strict, answer.lead])
        expected = self._resample_and_move()
        self.evidence += np.log(min(expected / _SURPRISING_TIE, 1) if answer.tie else 2 * expected)

    def ignored(self) -> Vector:
        """By particle, the largest difference that was called equal. Such a loss is none."""
        gaps = np.abs(self._ties @ self.weights.T)
        return np.where(gaps <= _EQUAL, gaps, 0.0).max(axis=0, initial=0.0)

    def honoured(self) -> Mask:
        """By answer, whether it holds under the likeliest of the weights that break the fewest.

        No particle lies exactly on a tie, so ties are left to the caller.
        """
        holds = self.weights @ self._strict.T > 0
        counts = holds.sum(axis=1)
        patterns, sizes = np.unique(holds[counts == counts.max()], axis=0, return_counts=True)
        honoured = np.array([not answer.tie for answer in self.answers])
        honoured[honoured.copy()] = patterns[sizes.argmax()]
        return honoured

    def _log_density_of(self, Z: Vector) -> Vector:
        shares = np.maximum(self._importance @ Z.T, 0.0) + _LEAST_SHARE
        chosen = self.model.chosen(self._strict @ Z.T)
        equal = self.model.called_equal(self._ties @ Z.T)
        prior = self._exponent * np.log(shares).sum(axis=0)
        return prior + np.log(chosen).sum(axis=0) + np.log(equal).sum(axis=0)

    def _resample_and_move(self) -> float:
        """Follow a change in the density, and return its mean factor."""
        updated = self._log_density_of(self.weights)
        factor = np.exp(updated - self._log_density)
        # Systematic resampling
        grid = (self._random.permutation(_PARTICLES) + self._random.random()) / _PARTICLES
        drawn = np.searchsorted(np.cumsum(factor)[:-1], grid * factor.sum())
        self.weights, self._log_density = self.weights[drawn], updated[drawn]
        if len(self._hull):
            for _ in range(min(_MOVES + len(self._hull), _MOST_MOVES)):
                self._move()
        return float(factor.mean())

    def _move(self) -> None:
        """One Metropolis step for every particle, along the difference between two others."""
        Z, random = self.weights, self._random
        a, b = (np.roll(Z, shift, axis=0) for shift in 1 + random.choice(len(Z) - 1, 2, False))
        length = random.uniform(0, 1.5 / len(self._hull) ** 0.5, (len(Z), 1))
        proposed = Z + (length * (a - b)) @ self._hull.T @ self._hull
        log_density = self._log_density_of(proposed)
        taken = random.exponential(size=len(Z)) > self._log_density - log_density
        taken &= self._bounds.admits(proposed)
        Z[taken], self._log_density[taken] = proposed[taken], log_density[taken]
