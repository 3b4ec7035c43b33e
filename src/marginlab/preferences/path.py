"""``weight_path``: the regularization path, or how the weights move as C rises."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from marginlab.errors import InputError, LimitError
from marginlab.solving import deadline_after, seconds_until
from marginlab_models import as_norm, as_positive

from . import display
from .fits.agreement import share_right
from .fits.checks import ZeroWeights
from .learn import learn_weights
from .problems.problem import DecisionProblem, check_problem
from .validation import C_unit

MAX_PATH_POINTS = 10_000
#: By default, four values a decade over the range that C="auto" tries on many statements.
_EXPONENTS = np.arange(-8, 17) / 4


@dataclass(frozen=True, eq=False, repr=False)
class WeightPath(display.Shown):
    """Each table has a row for each C. It is NaN where the best weights are all zero."""

    #: The weights as shares, and as the model has them.
    weights: pd.DataFrame
    raw_weights: pd.DataFrame
    #: By criterion: its weight, the whole rise of its curve, or its Shapley value.
    importance: pd.DataFrame
    objective: pd.Series
    #: The share of the stated preferences that the weights get right.
    share_right: pd.Series

    def sections(self, shown: int = display.SHOWN) -> list[display.Section]:
        table = pd.concat([self.importance, self.share_right], axis=1)
        return [("Importance by C", table.rename(index="{:g}".format))]


def weight_path(
    problem: DecisionProblem,
    Cs: Iterable[float] | None = None,
    *,
    time_limit: float | None = None,
    **settings: Any,
) -> WeightPath:
    """The soft margin's weights at each of ``Cs``; by default 25 values from 0.01 to 10,000.

    ``settings`` are the other arguments of ``learn_weights``. ``time_limit`` is for the whole path.
    """
    check_problem(problem)
    if "C" in settings:
        raise InputError("A path runs over C, so give its values as Cs.")
    if Cs is None:
        Cs = C_unit(problem, as_norm(settings.get("norm", 2))) * 10.0**_EXPONENTS
    if np.ndim(Cs := list(Cs) if isinstance(Cs, Iterable) else Cs) != 1 or not len(Cs):
        raise InputError(f"Cs must be a list of the values of C, not {Cs!r}.")
    if len(Cs) > MAX_PATH_POINTS:
        raise LimitError(f"{len(Cs):,} values of C are past the limit of {MAX_PATH_POINTS:,}.")
    index = pd.Index(sorted({as_positive(C, "Each of Cs") for C in Cs}), name="C")
    deadline, families = deadline_after(time_limit), problem.families(soft=True, weighted=True)

    rows: dict[float, tuple[Any, ...]] = {}
    for C in index:
        try:
            fit = learn_weights(problem, C=C, time_limit=seconds_until(deadline), **settings)
        except ZeroWeights:
            if not rows and index[-1] == C:
                raise
            continue
        right = share_right(families, fit.weights.to_numpy())
        rows[C] = fit.weights, fit.raw_weights, fit.importance, fit.objective, right
    *tables, objective, right_by_C = zip(*rows.values(), strict=True)
    frames = [pd.DataFrame(list(table), list(rows)) for table in tables]
    frames += [pd.Series(objective, list(rows), name="objective")]
    frames += [pd.Series(right_by_C, list(rows), name="share right")]
    return WeightPath(*(frame.reindex(index) for frame in frames))
