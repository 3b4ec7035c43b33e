"""The action of minimax regret, and the next question by expected information gain."""

import numpy as np
from scipy.special import entr

from marginlab.solving import Vector

from ..actions.space import NOISE, Action, ActionSpace, Question

#: Pairs are formed among this many actions, and judged on at most this many extreme weights.
_CANDIDATES, _EXTREMES = 40, 300
#: Beside halving the weights: how much it counts to rule out possible winners, and that the true
#: winner is one of the pair, since a proof ends with it beating its neighbours. Set by simulation.
_WINNERS_MATTER, _WINNER_IN_PAIR = 2.5, 0.3
_FEW_RIVALS = 2


def least_regret(
    space: ActionSpace, Z: Vector, centre: Vector, about: Action | None = None
) -> tuple[Action, float]:
    """The action whose largest loss to the pool, under these weights, is least; and that loss.

    With ``about``, that action and its largest loss.
    """
    values = Z @ space.points.T
    regrets = (values.max(axis=1, keepdims=True) - values).max(axis=0)
    if about is None:
        least = regrets <= regrets.min() + NOISE / 10
        about = space.actions[int(np.where(least, space.points @ centre, -np.inf).argmax())]
    return about, float(regrets[about.index])


def worst_rival(
    space: ActionSpace, samples: Vector, vertices: Vector | None, best: Action, tolerance: float
) -> Question | None:
    """``best`` against the action that beats it by most, where that is the way to prove it.

    It is if the ``vertices`` show that few rivals beat it by more than the tolerance. It also is if
    they do under most weights: an answer is then in doubt, and narrower weights would not show it.
    """
    Z = samples if vertices is None else np.vstack([samples, vertices])
    leads = Z @ (space.points - space.points[best.index]).T
    beaten = leads.max(axis=1) > tolerance
    rivals = len(np.unique(leads[beaten].argmax(axis=1)))
    if beaten[: len(samples)].mean() > 0.5 or (vertices is not None and 0 < rivals <= _FEW_RIVALS):
        return Question(best, space.actions[leads.max(axis=0).argmax()])
    return None


def choose_question(
    space: ActionSpace, samples: Vector, extremes: Vector, best: Action
) -> Question | None:
    """The pair whose answer is expected to leave the fewest weights and the fewest winners.

    Halving the weights finds the best action soon, but a proof must also rule out every action that
    wins in some far corner. Only a pair with weights on both sides is asked, so that no answer can
    contradict the earlier ones. None if there is no such pair.
    """
    Z = np.vstack([samples, extremes])
    values = space.points @ Z.T
    regret = values.max(axis=0) - values[best.index]
    sampled = len(samples)
    judged = np.r_[:sampled, sampled + np.argsort(-regret[sampled:])[:_EXTREMES]]
    values, regret = values[:, judged], regret[judged]
    winner = np.where(regret > NOISE, values.argmax(axis=0), best.index)

    good = np.argsort(-values[:, :sampled].mean(axis=1))[:_CANDIDATES]
    candidates = np.unique([best.index, winner[regret.argmax()], *good])
    first, second = (candidates[k] for k in np.triu_indices(len(candidates), 1))
    leads = values[first] - values[second]
    wins = (winner[:, None] == np.unique(winner)).astype(np.float32)
    sides = np.array([leads > NOISE, leads < -NOISE], np.float32)
    left = (sides @ wins > 0).sum(axis=2)
    if not (open_ := left.all(axis=0)).any():
        return None

    share = np.clip((leads[:, :sampled] > 0).mean(axis=1), 1e-4, 1 - 1e-4)
    chance = np.array([share, 1 - share])
    gain = (entr(chance) - _WINNERS_MATTER * chance * left / wins.shape[1]).sum(axis=0)
    winning = np.bincount(winner[:sampled], minlength=len(values)) / sampled
    gain += _WINNER_IN_PAIR * (winning[first] + winning[second])
    k = int(np.where(open_, gain, -np.inf).argmax())
    return Question(space.actions[first[k]], space.actions[second[k]])
