from typing import Any

import pyomo.environ as pyo
from numpy.typing import ArrayLike

from ..cone import Cone, add_weights
from ..data import as_matrix, as_signs
from ..norms import Norm, add_norm


def hard_svm(
    X: Any, y: ArrayLike, *, cone: Cone | None = None, norm: float | Norm = 2
) -> pyo.ConcreteModel:
    """The hyperplane that separates two classes with the widest margin.

    Source: Carrizosa (2006), 2.10, reconstructed from the prose.

        min   R(ω)
        s.t.  yᵢ(ω·xᵢ + β) ≥ 1    for i ∈ I
              ω ∈ Ω

    Labels are ±1. Without a ``cone`` the weights are free in sign.
    """
    points = as_matrix(X, "X")
    label = as_signs(y, len(points))

    model = pyo.ConcreteModel("hard_svm")
    model.I = pyo.RangeSet(0, len(points) - 1)
    add_weights(model, points.columns, cone or Cone().free())
    add_norm(model, model.w, norm)
    model.beta = pyo.Var()
    score = points.times(model.w)

    model.objective = pyo.Objective(expr=model.penalty, sense=pyo.minimize)

    @model.Constraint(model.I)
    def margin(model: pyo.Block, i: int) -> Any:
        return label[i] * (score[i] + model.beta) >= 1

    return model
