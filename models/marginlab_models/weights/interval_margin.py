from typing import Any

import numpy as np
import pandas as pd
import pyomo.environ as pyo

from ..cone import Cone
from ..data import Matrix, as_matrix, same_columns
from ..errors import InputError
from ..norms import Norm
from .hard_margin import hard_margin


def interval_margin(
    lower: Any, upper: Any, pairs: Any, *, cone: Cone | None = None, norm: float | Norm = 2
) -> pyo.ConcreteModel:
    """The hard margin when each score is only known to lie in an interval.

    Source: Carrizosa (2006), 4.2.

        min   R(ω)
        s.t.  ω·(lower(a) − upper(a′)) ≥ 1    for (a, a′) ∈ P
              ω ∈ Ω

    With ω ≥ 0 this is the worst case over the intervals, and it is 2.14 on those differences.
    ``pairs`` holds row labels for DataFrames and row positions for arrays, the better action first.
    """
    differences = worst_differences(lower, upper, pairs)
    model = hard_margin(differences, cone=cone, norm=norm)
    model.name = "interval_margin"
    if any(w.lb is None for w in model.w.values()):
        raise InputError("Interval data needs nonnegative weights, but the cone leaves some free.")
    return model


def worst_differences(lower: Any, upper: Any, pairs: Any) -> Matrix:
    """lower(a) − upper(a′) for each pair. Give it to ``soft_margin`` for soft interval data."""
    low = as_matrix(lower, "lower")
    actions = actions_of(lower, len(low))
    if isinstance(upper, pd.DataFrame) and isinstance(lower, pd.DataFrame):
        upper = upper.reindex(actions)
    least, most = low.toarray(), same_columns(upper, low, "upper").toarray()
    if least.shape != most.shape:
        raise InputError(f"lower has shape {least.shape}, but upper has {most.shape}.")
    if (least > most).any():
        i, j = np.argwhere(least > most)[0]
        raise InputError(
            f"The interval of action {actions[i]} on {low.columns[j]!r} is reversed: "
            f"{least[i, j]:g} is above {most[i, j]:g}."
        )

    better, worse = pair_rows(pairs, actions)
    return Matrix(least[better] - most[worse], low.columns)


def actions_of(table: Any, count: int) -> pd.Index:
    actions = table.index if isinstance(table, pd.DataFrame) else pd.RangeIndex(count)
    if not actions.is_unique:
        raise InputError(f"Two actions are named {actions[actions.duplicated()][0]!r}.")
    return actions


def pair_rows(pairs: Any, actions: pd.Index) -> Any:
    """The positions of the better actions, and those of the worse."""
    labels = np.asarray(pairs, dtype=object)
    if labels.ndim != 2 or labels.shape[1] != 2:
        raise InputError("pairs must hold two actions a row, the better one first.")
    rows = actions.get_indexer(labels.ravel().tolist())
    if (rows < 0).any():
        raise InputError(f"pairs names an unknown action {labels.ravel()[rows < 0][0]!r}.")
    return rows.reshape(-1, 2).T
