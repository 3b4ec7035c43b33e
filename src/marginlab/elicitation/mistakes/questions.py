"""Questions for someone who may slip: by mutual information, and as checks.

Unlike those of ``regret``, they may have been settled by earlier answers. That is how a slip shows.
"""

from collections import Counter

import numpy as np
from scipy.special import entr

from marginlab.solving import Indices, Vector

from ..actions.space import Action, Question
from .posterior import Posterior

#: Pairs are formed among so many of the most valuable actions and as many frequent winners, and
#: are judged on so many particles.
_CANDIDATES, _JUDGED = 12, 600
#: How much it counts to learn about the weights, beside learning which action wins.
_WEIGHTS_MATTER = 0.25
#: A difference of this share of the ranges is plain to anyone who looks.
_CLEAR = 0.04
#: A pair serves as a check if it is this clear on average, and has been asked at most twice.
#: With few actions those run out, so there is no such limit while a coin fits the answers better.
_CLEAR_ENOUGH, _MOST_REPEATS = 0.8, 2


def informative_question(posterior: Posterior, best: Action) -> Question | None:
    """The pair whose answer says the most about which action wins, and about the weights."""
    space = best.space
    values = space.points @ posterior.weights[:_JUDGED].T
    winner = values.argmax(axis=0)
    frequent = [index for index, _ in Counter(winner.tolist()).most_common(_CANDIDATES)]
    first, second, leads = _pairs(values, [best.index, *frequent])
    if not len(leads):
        return None
    leads[np.abs(leads) <= posterior.ignored()[:_JUDGED] * (1 + 1e-6)] = 0.0
    chance = posterior.model.chosen(leads.astype(np.float32))
    wins = (winner[:, None] == np.unique(winner)).astype(np.float32)
    overall, count = _entropy(chance.mean(axis=1)), wins.sum(axis=0)
    about_winner = overall - _entropy(chance @ wins / count) @ count / len(winner)
    # The entropy of each single chance, to second order: logarithms would take most of the time.
    surest = 0.5 - posterior.model.mistakes
    sureness = np.square((chance - 0.5) / surest).mean(axis=1)
    about_weights = overall - (1 - sureness) * _entropy(0.5) - sureness * _entropy(0.5 + surest)
    k = int((about_winner + _WEIGHTS_MATTER * about_weights).argmax())
    return Question(space.actions[first[k]], space.actions[second[k]])


def check_question(posterior: Posterior, best: Action) -> Question | None:
    """The closest pair whose answer the others clearly predict, and a new one if possible."""
    space = best.space
    values = space.points @ posterior.weights[:_JUDGED].T
    first, second, leads = _pairs(values, [best.index, *(a.index for a in space.optima)])
    asked = Counter(answer.pair for answer in posterior.answers)
    pairs = [
        Question(space.actions[a], space.actions[b]) for a, b in zip(first, second, strict=True)
    ]
    repeats = np.array([asked[frozenset(pair)] for pair in pairs])
    clarity = np.abs(np.clip(leads / _CLEAR, -1, 1).mean(axis=1))
    usable = (clarity >= _CLEAR_ENOUGH) & ((repeats <= _MOST_REPEATS) | (posterior.evidence < 0))
    if not usable.any():
        return None
    merit = clarity - 0.2 * repeats - 0.1 * np.abs(leads.mean(axis=1))
    return pairs[int(np.where(usable, merit, -np.inf).argmax())]


def with_random_sides(question: Question, earlier: list[Question | None], seed: int) -> Question:
    """Or opposite to the last time that it was asked, so that a habit of taking one side shows."""
    asked = [other for other in earlier if other in (question, question[::-1])]
    random = np.random.default_rng([seed, len(earlier)])
    swap = asked[-1] == question if asked else random.random() < 0.5
    return Question(question.second, question.first) if swap else question


def _pairs(values: Vector, included: list[int]) -> tuple[Indices, Indices, Vector]:
    """All pairs of these actions and the most valuable ones, with the first's leads."""
    candidates = np.unique([*included, *np.argsort(-values.mean(axis=1))[:_CANDIDATES]])
    first, second = (candidates[k] for k in np.triu_indices(len(candidates), 1))
    return first, second, values[first] - values[second]


def _entropy(chance: Vector | float) -> Vector:
    chance = np.clip(chance, 0, 1)
    return entr(chance) + entr(1 - chance)
