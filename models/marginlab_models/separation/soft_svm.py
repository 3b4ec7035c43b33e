from typing import Any

import pyomo.environ as pyo
from numpy.typing import ArrayLike

from ..cone import Cone, add_weights
from ..data import as_matrix, as_positive, as_row_weights, as_signs, power_sum
from ..norms import Norm, add_norm


def soft_svm(
    X: Any,
    y: ArrayLike,
    *,
    C: float,
    p: float = 1,
    cone: Cone | None = None,
    norm: float | Norm = 2,
    row_weights: ArrayLike | None = None,
) -> pyo.ConcreteModel:
    """A wide-margin hyperplane that pays for each record on the wrong side of its margin.

    Source: Carrizosa (2006), 4.3.

        min   R(ω) + C Σᵢ cᵢ ηᵢᵖ
        s.t.  yᵢ(ω·xᵢ + β) ≥ 1 − ηᵢ    for i ∈ I
              η ≥ 0
              ω ∈ Ω

    Labels are ±1, and cᵢ says how many times record i counts. Without a ``cone`` the weights are
    free in sign.
    """
    points = as_matrix(X, "X")
    label, c = as_signs(y, len(points)), as_row_weights(row_weights, len(points))
    C, p = as_positive(C, "C"), as_positive(p, "p", at_least=1)

    model = pyo.ConcreteModel("soft_svm")
    model.I = pyo.RangeSet(0, len(points) - 1)
    add_weights(model, points.columns, cone or Cone().free())
    add_norm(model, model.w, norm)
    model.beta = pyo.Var()
    model.slack = pyo.Var(model.I, within=pyo.NonNegativeReals)
    score = points.times(model.w)

    model.loss = pyo.Expression(expr=power_sum(c, model.slack, p))
    model.objective = pyo.Objective(expr=model.penalty + C * model.loss, sense=pyo.minimize)

    @model.Constraint(model.I)
    def margin(model: pyo.Block, i: int) -> Any:
        return label[i] * (score[i] + model.beta) + model.slack[i] >= 1

    return model
