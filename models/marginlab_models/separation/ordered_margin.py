from typing import Any

import numpy as np
import pyomo.environ as pyo
from numpy.typing import ArrayLike

from ..cone import Cone, add_weights
from ..data import Matrix, as_matrix, as_positive, row_weight_array, same_columns
from ..errors import InputError
from ..losses import as_loss
from ..norms import Norm, add_norm
from ..rows import Rule, add_rows


def ordered_margin(
    X: Any,
    y: ArrayLike,
    *,
    C: float | None = None,
    p: float = 1,
    cone: Cone | None = None,
    norm: float | Norm = 2,
    loss: str | Rule | None = None,
    row_weights: ArrayLike | None = None,
    upper: Any = None,
    reach: float = 1,
) -> pyo.ConcreteModel:
    """One score, and ordered thresholds that cut it into classes with a margin on either side.

    Source: support vector ordinal regression (Chu and Keerthi, 2007), over a cone.

        min   R(ω) + C Σₖ Σᵢ cᵢ ηₖᵢᵖ
        s.t.  sₖᵢ(ω·xᵢ − bₖ) ≥ 1 − ηₖᵢ    for k ∈ K, i ∈ Iₖ
              bₖ₋₁ ≤ bₖ    for k ∈ K
              η ≥ 0
              ω ∈ Ω

    The classes y are numbers, higher better, and count as 0, 1, 2, … in that order. The threshold
    bₖ lies above class k. Iₖ holds the records of the two classes beside it, with sₖᵢ = +1 above
    and −1 below. A larger ``reach`` takes that many classes on each side, so that a record pays at
    each threshold that it crosses; ``math.inf`` takes all. Without C the margin is hard: η = 0.

    The rows of X are scores or Choquet features. With ``upper`` they are the lower ends of
    intervals, and each record keeps its class in the worst case. Without a ``cone`` the weights
    are free in sign. A ``loss`` takes the place of ηᵖ.
    """
    low = as_matrix(X, "X")
    high = low if upper is None else same_columns(upper, low, "upper")
    level = _as_levels(y, len(low))
    c = None if row_weights is None else row_weight_array(row_weights, len(low))
    price, p = 1.0 if C is None else as_positive(C, "C"), as_positive(p, "p", at_least=1)
    if C is None and (p != 1 or loss is not None):
        raise InputError("p and loss belong to the soft margin, so give C as well.")
    if len(high) != len(low) or not reach >= 1:
        raise InputError("upper needs a row for each row of X, and reach must be at least 1.")

    model = pyo.ConcreteModel("ordered_margin")
    add_weights(model, low.columns, cone or Cone().free())
    add_norm(model, model.w, norm)
    model.K = pyo.RangeSet(0, int(level.max()) - 1)
    model.b = pyo.Var(model.K)
    model.order = pyo.Constraint(list(model.K)[1:], rule=lambda m, k: m.b[k - 1] <= m.b[k])

    def hard(row: pyo.Block, lead: Any) -> None:  # lead is sₖᵢ(ω·xᵢ − bₖ)
        row.margin = pyo.Constraint(expr=lead >= 1)

    def soft(row: pyo.Block, lead: Any) -> Any:
        row.slack = pyo.Var(within=pyo.NonNegativeReals)
        row.margin = pyo.Constraint(expr=lead + row.slack >= 1)
        return row.slack**p

    rule, total = hard if C is None else as_loss(loss, p) or soft, 0.0
    model.cut = pyo.Block(model.K)
    for k in model.K:
        near = np.flatnonzero((k - reach < level) & (level <= k + reach))
        above = level[near] > k
        total = total + add_rows(
            model.cut[k],
            _worst_ends(low, high, near, above),
            model.w,
            rule,
            offset=-model.b[k],
            signs=np.where(above, 1, -1),
            weights=None if c is None else c[near],
            index="I",
        )
    model.loss = pyo.Expression(expr=total)
    model.objective = pyo.Objective(expr=model.penalty + price * model.loss, sense=pyo.minimize)

    return model


def _as_levels(y: ArrayLike, count: int) -> np.ndarray:
    classes = np.asarray(y)
    if classes.shape != (count,) or classes.dtype.kind not in "biuf" or np.isnan(classes).any():
        raise InputError(f"y must hold a number for each of {count} records: its class.")
    distinct, level = np.unique(classes, return_inverse=True)
    if len(distinct) < 2:
        raise InputError("y must hold at least two classes.")
    return level


def _worst_ends(low: Matrix, high: Matrix, records: np.ndarray, above: np.ndarray) -> Matrix:
    """These records at the end of their intervals that is nearer to the threshold."""
    if high is not low:
        ends = np.where(above[:, None], low.toarray()[records], high.toarray()[records])
        return Matrix(ends, low.columns)
    return low if len(records) == len(low) else Matrix(low.values[records], low.columns)
