from typing import Any

import pyomo.environ as pyo
from numpy.typing import ArrayLike

from ..cone import Cone, add_weights
from ..data import as_matrix, as_positive, as_row_weights, as_signs, dot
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
    label, c = as_signs(y, len(records)), as_row_weights(row_weights, len(records))
    b, beta_max = as_critical_value(b), as_positive(beta_max, "beta_max")

    model = pyo.ConcreteModel("mclp")
    model.J = pyo.RangeSet(0, len(records) - 1)
    add_weights(model, records.columns, cone or Cone().free())
    model.slack = pyo.Var(model.J, within=pyo.NonNegativeReals)
    model.distance = pyo.Var(model.J, bounds=(0, beta_max))
    score = records.times(model.w)

    model.loss = pyo.Expression(expr=dot(c, model.slack.values()))
    model.reward = pyo.Expression(expr=dot(c, model.distance.values()))
    model.objective = pyo.Objective(expr=model.loss - model.reward, sense=pyo.minimize)

    @model.Constraint(model.J)
    def margin(model: pyo.Block, j: int) -> Any:
        return label[j] * (score[j] - b) == model.distance[j] - model.slack[j]

    return model
