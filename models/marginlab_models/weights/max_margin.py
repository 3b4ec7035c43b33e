from typing import Any

import pyomo.environ as pyo

from ..cone import Cone, add_weights
from ..data import as_matrix
from ..norms import Norm, add_norm
from ..rows import add_rows


def max_margin(
    differences: Any, *, cone: Cone | None = None, norm: float | Norm = 2
) -> pyo.ConcreteModel:
    """The weights in the unit ball that make the smallest lead as large as it can be.

    Source: Carrizosa (2006), 1.1.

        max   t
        s.t.  ω·dₖ ≥ t    for k ∈ P
              R(ω) ≤ 1
              ω ∈ Ω

    R(ω) ≤ 1 is the unit ball γ(ω) ≤ 1. The paper divides by γ(ω) instead, which is the same when
    t* > 0. An optimum of t* = 0 means that no weights separate P.
    """
    D = as_matrix(differences, "differences")

    model = pyo.ConcreteModel("max_margin")
    add_weights(model, D.columns, cone)
    add_norm(model, model.w, norm)
    model.t = pyo.Var()

    def pair(row: pyo.Block, lead: Any) -> None:  # lead is ω·dₖ
        row.margin = pyo.Constraint(expr=lead - model.t >= 0)

    add_rows(model, D, model.w, pair)
    model.unit_ball = pyo.Constraint(expr=model.penalty <= 1)
    model.objective = pyo.Objective(expr=model.t, sense=pyo.maximize)

    return model
