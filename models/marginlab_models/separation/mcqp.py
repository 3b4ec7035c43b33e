from typing import Any

import pyomo.environ as pyo
from numpy.typing import ArrayLike

from ..cone import Cone, add_weights
from ..data import as_matrix, as_positive, as_row_weights, as_signs, dot, power_sum
from ..norms import add_norm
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
    label, c = as_signs(y, len(records)), as_row_weights(row_weights, len(records))
    W_alpha = as_positive(alpha_weight, "alpha_weight")
    W_beta = as_nonnegative(beta_weight, "beta_weight")

    model = pyo.ConcreteModel("mcqp")
    model.J = pyo.RangeSet(0, len(records) - 1)
    add_weights(model, records.columns, cone or Cone().free())
    add_norm(model, model.w, 2)
    model.slack = pyo.Var(model.J, within=pyo.NonNegativeReals)
    model.distance = pyo.Var(model.J, within=pyo.NonNegativeReals)
    score = records.times(model.w)

    model.loss = pyo.Expression(expr=power_sum(c, model.slack, 2))
    model.reward = pyo.Expression(expr=dot(c, model.distance.values()))
    model.objective = pyo.Objective(
        expr=0.5 * model.penalty + W_alpha * model.loss - W_beta * model.reward, sense=pyo.minimize
    )

    @model.Constraint(model.J)
    def margin(model: pyo.Block, j: int) -> Any:
        return label[j] * (score[j] - b) == model.distance[j] - model.slack[j]

    return model
