from typing import Any

import pyomo.environ as pyo
from numpy.typing import ArrayLike

from ..cone import Cone, add_weights
from ..data import as_matrix, as_positive
from ..rows import add_rows
from .constants import as_critical_value


def mclp(
    X: Any,
    y: ArrayLike,
    *,
    b: float = 1.0,
    beta_max: float = 10.0,
    cone: Cone | None = None,
    row_weights: ArrayLike | None = None,
) -> pyo.ConcreteModel:
    """The compromise between MSD's small overlaps and MMD's large distances.

    Source: Yan et al. (2012), MCLP, reconstructed from the prose.

        min   Σⱼ cⱼ αⱼ − Σⱼ cⱼ βⱼ
        s.t.  yⱼ(w·fⱼ − b) = βⱼ − αⱼ    for j ∈ J
              α ≥ 0
              0 ≤ β ≤ β*
              w ∈ Ω

    β* is ``beta_max``, and must be well above |b|. No record may lie further than β* on its own
    side, so at β* = |b| the weights can hardly move. Without a ``cone``, w is free in sign.
    """
    records = as_matrix(X, "X")
    b, beta_max = as_critical_value(b), as_positive(beta_max, "beta_max")

    model = pyo.ConcreteModel("mclp")
    add_weights(model, records.columns, cone or Cone().free())

    def record(row: pyo.Block, lead: Any) -> Any:  # lead is yⱼ(w·fⱼ − b)
        row.slack = pyo.Var(within=pyo.NonNegativeReals)
        row.distance = pyo.Var(bounds=(0, beta_max))
        row.margin = pyo.Constraint(expr=lead == row.distance - row.slack)
        return row.slack, row.distance

    loss, reward = add_rows(
        model, records, model.w, record, offset=-b, signs=y, weights=row_weights, index="J"
    )
    model.loss, model.reward = pyo.Expression(expr=loss), pyo.Expression(expr=reward)
    model.objective = pyo.Objective(expr=model.loss - model.reward, sense=pyo.minimize)

    return model
