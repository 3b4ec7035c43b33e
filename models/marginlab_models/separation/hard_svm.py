from typing import Any

import pyomo.environ as pyo
from numpy.typing import ArrayLike

from ..cone import Cone, add_weights
from ..data import as_matrix
from ..norms import Norm, add_norm
from ..rows import add_rows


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

    model = pyo.ConcreteModel("hard_svm")
    add_weights(model, points.columns, cone or Cone().free())
    add_norm(model, model.w, norm)
    model.beta = pyo.Var()

    def record(row: pyo.Block, lead: Any) -> None:  # lead is yᵢ(ω·xᵢ + β)
        row.margin = pyo.Constraint(expr=lead >= 1)

    add_rows(model, points, model.w, record, offset=model.beta, signs=y, index="I")
    model.objective = pyo.Objective(expr=model.penalty, sense=pyo.minimize)

    return model
