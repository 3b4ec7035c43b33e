"""How sure a fit is: by robustness for a hard margin, and by the bootstrap for a soft one."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from marginlab.errors import InputError, MarginlabError
from marginlab.preferences import Bootstrap, Robustness, WeightsFit, bootstrap, robustness

from .plot.sources import share_ranges

T = TypeVar("T")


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
    #: By cause, what had to be left out.
    left_out: dict[str, list[str]] = field(default_factory=dict)

    def attempt(self, what: str, work: Callable[[], T]) -> T | None:
        """A part that meets a limit is noted on the page, and does not cost the reader the rest."""
        try:
            return work()
        except MarginlabError as error:
            self.left_out.setdefault(str(error), []).append(what)
            return None


def judge(fit: WeightsFit, given: Iterable[Any], seed: int, seconds: float) -> Certainty:
    sure = Certainty()
    for analysis in [given] if isinstance(given, Robustness | Bootstrap) else given:
        if isinstance(analysis, Robustness) and analysis.problem is fit.problem:
            sure.robust = analysis
        elif isinstance(analysis, Bootstrap) and analysis.fit is fit:
            sure.refits = analysis
        else:
            raise InputError("analyses takes this fit's Bootstrap, or its problem's Robustness.")

    if fit.C is not None and not (sure.robust or sure.refits):
        sure.refits = sure.attempt(
            "the bootstrap", lambda: bootstrap(fit, seed=seed, time_limit=seconds)
        )
    elif not (sure.robust or sure.refits):
        sure.robust = sure.attempt(
            "the robustness analysis",
            lambda: robustness(fit.problem, seed=seed, time_limit=seconds),
        )

    if sure.refits:
        sure.robust, sure.ranged, sure.first = None, sure.refits, first_places(sure.refits)
    elif robust := sure.robust:
        if sure.attempt("the weights' ranges", lambda: share_ranges(robust)) is not None:
            sure.ranged = robust
        sure.contenders = sure.attempt("the possible winners", lambda: robust.can_be_best)
        sure.first = sure.attempt("the shares of first places", lambda: robust.best_share)
    return sure


def first_places(refits: Bootstrap) -> pd.Series:
    """By action, the share of the refits that put it first, alone or tied."""
    problem = refits.fit.problem
    wins = np.zeros(len(problem.actions))
    for weights in refits.weights.to_numpy():
        scores = problem.middle.lower @ weights
        wins += scores >= scores.max() - 1e-7 * np.ptp(scores)
    return pd.Series(wins / refits.resamples, problem.actions)
