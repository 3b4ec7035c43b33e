"""How sure a fit is: by robustness for a hard margin, and by the bootstrap for a soft one."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from marginlab.analysis import Bootstrap, Robustness, bootstrap, robustness
from marginlab.errors import InputError, MarginlabError
from marginlab.preferences import WeightsFit, rank_actions

from .plot.necessary import necessary_among
from .plot.sources import share_ranges

T = TypeVar("T")

#: A long table gets fewer draws of weights, so that about this many scores are worked out.
_SAMPLED_SCORES = 200_000_000
#: The most distinct contenders that a winner is checked against, one by one.
_CHECKED = 40
#: The relative error of a refit's weights.
_REFIT_PRECISION = 1e-7
_ENOUGH_JUDGEMENTS, _BETTER_THAN_CHANCE = 20, 0.6


@dataclass
class Certainty:
    """Each part is None if it does not apply, or if a limit kept it out."""

    robust: Robustness | None = None
    refits: Bootstrap | None = None
    #: The analysis, if it gave ranges for the weights.
    ranged: Robustness | Bootstrap | None = None
    #: By action, the share of the compatible weights, or of the refits, that put it first.
    first: pd.Series | None = None
    #: The actions that some compatible weights put first.
    contenders: list[Hashable] | None = None
    #: The comparison that would tell most.
    question: Any = None
    #: By cause, what had to be left out.
    left_out: dict[str, list[str]] = field(default_factory=dict)

    def attempt(self, what: str, work: Callable[[], T]) -> T | None:
        """A part that meets a limit is noted on the page, and does not cost the reader the rest."""
        try:
            return work()
        except MarginlabError as error:
            self.left_out.setdefault(str(error), []).append(what)
            return None


def assess_certainty(fit: WeightsFit, given: Iterable[Any], seed: int, seconds: float) -> Certainty:
    sure = Certainty()
    for analysis in given:
        if isinstance(analysis, Robustness) and analysis.problem is fit.problem:
            sure.robust = analysis
        elif isinstance(analysis, Bootstrap) and analysis.fit is fit:
            sure.refits = analysis
        else:
            raise InputError("analyses takes this fit's Bootstrap, or its problem's Robustness.")

    if not (sure.robust or sure.refits):
        how: dict[str, Any] = {"seed": seed, "time_limit": seconds}
        if fit.C is None:
            how["samples"] = int(np.clip(_SAMPLED_SCORES // len(fit.problem.actions), 500, 10_000))
            sure.robust = sure.attempt(
                "the robustness analysis", lambda: robustness(fit.problem, **how)
            )
        else:
            sure.refits = sure.attempt("the bootstrap", lambda: bootstrap(fit, **how))

    if sure.refits:
        sure.robust, sure.ranged, sure.first = None, sure.refits, first_places(sure.refits)
    elif sure.robust:
        return assess_robustness(sure.robust)
    return sure


def assess_robustness(robust: Robustness) -> Certainty:
    sure = Certainty(robust)
    if sure.attempt("the weights' ranges", lambda: share_ranges(robust)) is not None:
        sure.ranged = robust
    sure.contenders = sure.attempt("the possible winners", lambda: robust.can_be_best)
    sure.first = sure.attempt("the shares of first places", lambda: robust.best_share)
    if sure.first is not None:
        sure.question = sure.attempt("the next question", lambda: robust.next_question)
        # An action that can be best is not shown as 0% because no draw happened to pick it.
        rare = sure.first.index.isin(sure.contenders or []) & (sure.first == 0)
        sure.first = sure.first.mask(rare, 1e-6)
    return sure


class Verdict(NamedTuple):
    #: "certain", "firm", "likely", "open" or "unknown"; for a soft fit also "scant" or "unfounded".
    level: str
    #: Whether the fit's winners always score the same.
    alike: bool
    #: The winner that comes first most often, and its share; then the same for its chief rival.
    leader: Hashable
    share: float | None = None
    rival: Hashable | None = None
    rival_share: float = 0.0


def verdict(fit: WeightsFit, sure: Certainty, winners: np.ndarray) -> Verdict:
    """How sure it is that the actions in these rows are best."""
    actions, features = fit.problem.actions.to_flat_index(), fit.problem.midpoints
    alike = bool((features[winners] == features[winners[0]]).all())
    first = None if sure.first is None else sure.first.to_numpy()
    provable = sure.robust and (first is None or first[winners].min() > 0.99)
    if provable and sure.attempt("the proof of the winner", lambda: _always_first(sure, winners)):
        return Verdict("certain", True, actions[winners[0]], 1.0)
    if first is None:
        return Verdict("unknown", alike, actions[winners[0]])
    leader = winners[first[winners].argmax()]
    others = np.where((features == features[leader]).all(axis=1), 0.0, first)
    # Draws alone never make it 100% of all the compatible weights.
    share = min(float(first[leader]), 1 - 1e-6 if sure.robust else 1.0)
    level = "firm" if share >= 0.95 else "likely" if share >= 0.75 else "open"
    # Refits that agree with each other mean little if they rest on next to nothing.
    if sure.refits and fit.problem.statements.size < _ENOUGH_JUDGEMENTS:
        level = "scant"
    elif sure.refits and (sure.refits.held_out_share or 0.0) < _BETTER_THAN_CHANCE:
        level = "unfounded"
    rival = actions[others.argmax()] if others.any() else None
    return Verdict(level, alike, actions[leader], share, rival, float(others.max()))


def _always_first(sure: Certainty, winners: np.ndarray) -> bool:
    """Whether each winner is necessarily as good as every action that can be best."""
    if not sure.robust or not sure.contenders:
        return False
    problem = sure.robust.problem
    rows = np.r_[winners, np.flatnonzero(problem.actions.isin(sure.contenders))]
    distinct = np.unique(problem.midpoints[rows], axis=0, return_index=True)[1]
    if len(distinct) > _CHECKED:
        return False
    return bool(necessary_among(sure.robust, rows[distinct])[distinct < len(winners)].all())


def first_places(refits: Bootstrap) -> pd.Series:
    """By action, the share of the refits that put it first, alone or tied."""
    problem = refits.fit.problem
    features, spans = problem.midpoints, problem.feature_spans()
    wins = np.zeros(len(features))
    for weights in refits.weights.to_numpy():
        scores = features @ weights
        near = np.flatnonzero(scores >= scores.max() - _REFIT_PRECISION * np.ptp(scores))
        wins[near] += rank_actions(features[near], weights, spans, _REFIT_PRECISION) == 1
    return pd.Series(wins / refits.resamples, problem.actions)
