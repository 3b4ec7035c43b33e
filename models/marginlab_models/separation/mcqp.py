from typing import Any

import pyomo.environ as pyo
from numpy.typing import ArrayLike

from ..cone import Cone, add_weights
from ..data import as_matrix, as_positive
from ..norms import add_norm
from ..rows import add_rows
from .constants import as_critical_value, as_nonnegative


def mcqp(
    X: Any,
    y: ArrayLike,
    *,
    b: float = 1.0,
    alpha_weight: float = 1.0,
    beta_weight: float = 0.1,
    cone: Cone | None = None,
    row_weights: ArrayLike | None = None,
) -> pyo.ConcreteModel:
    """Short weights that pay for squared overlaps, and gain from distances.

    Source: Yan et al. (2012), MCQP, reconstructed from the standard literature.

        min   ½ ‖w‖² + Wα Σⱼ cⱼ αⱼ² − Wβ Σⱼ cⱼ βⱼ
        s.t.  yⱼ(w·fⱼ − b) = βⱼ − αⱼ    for j ∈ J
              α ≥ 0, β ≥ 0
              w ∈ Ω

    Wα is ``alpha_weight`` and Wβ is ``beta_weight``. Without a ``cone``, w is free in sign.
    """
    records, b = as_matrix(X, "X"), as_critical_value(b)
    W_alpha = as_positive(alpha_weight, "alpha_weight")
    W_beta = as_nonnegative(beta_weight, "beta_weight")

    model = pyo.ConcreteModel("mcqp")
    add_weights(model, records.columns, cone or Cone().free())
    add_norm(model, model.w, 2)

    def record(row: pyo.Block, lead: Any) -> Any:  # lead is yⱼ(w·fⱼ − b)
        row.slack = pyo.Var(within=pyo.NonNegativeReals)
        row.distance = pyo.Var(within=pyo.NonNegativeReals)
        row.margin = pyo.Constraint(expr=lead == row.distance - row.slack)
        return row.slack**2, row.distance

    loss, reward = add_rows(
        model, records, model.w, record, offset=-b, signs=y, weights=row_weights, index="J"
    )
    model.loss, model.reward = pyo.Expression(expr=loss), pyo.Expression(expr=reward)
    model.objective = pyo.Objective(
        expr=0.5 * model.penalty + W_alpha * model.loss - W_beta * model.reward, sense=pyo.minimize
    )

    return model
