from typing import Any

import pyomo.environ as pyo
from numpy.typing import ArrayLike

from ..cone import Cone, add_weights
from ..data import as_matrix, as_positive, as_row_weights, as_signs, dot
from ..norms import Norm, add_norm


def m2(
    Z: Any,
    y: ArrayLike,
    *,
    C: float,
    norm: float | Norm = 2,
    cone: Cone | None = None,
    row_weights: ArrayLike | None = None,
) -> pyo.ConcreteModel:
    """A small signed measure whose Choquet integral separates two classes by a soft margin.

    Source: Yan et al. (2012), M2, reconstructed from the prose.

        min   ½ R(μ) + C Σⱼ cⱼ αⱼ
        s.t.  yⱼ(zⱼ·μ − b) ≥ 1 − αⱼ    for j ∈ J
              α ≥ 0
              μ ∈ Ω

    The paper has R(μ) = ‖μ‖², the default. It leaves convexity open; the model is convex under
    every norm. Z, y, c and Ω are as in M1.
    """
    features, C = as_matrix(Z, "Z"), as_positive(C, "C")
    label, c = as_signs(y, len(features)), as_row_weights(row_weights, len(features))

    model = pyo.ConcreteModel("m2")
    model.J = pyo.RangeSet(0, len(features) - 1)
    add_weights(model, features.columns, cone or Cone().free(), symbol="mu")
    add_norm(model, model.mu, norm)
    model.b = pyo.Var()
    model.slack = pyo.Var(model.J, within=pyo.NonNegativeReals)
    integral = features.times(model.mu)

    model.loss = pyo.Expression(expr=dot(c, model.slack.values()))
    model.objective = pyo.Objective(expr=0.5 * model.penalty + C * model.loss, sense=pyo.minimize)

    @model.Constraint(model.J)
    def margin(model: pyo.Block, j: int) -> Any:
        return label[j] * (integral[j] - model.b) + model.slack[j] >= 1

    return model
