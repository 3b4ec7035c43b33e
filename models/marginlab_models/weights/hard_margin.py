from typing import Any

import pyomo.environ as pyo

from ..cone import Cone, add_weights
from ..data import as_matrix
from ..norms import Norm, add_norm


def hard_margin(
    differences: Any, *, cone: Cone | None = None, norm: float | Norm = 2
) -> pyo.ConcreteModel:
    """The shortest weights that give every preference a lead of 1.

    Source: Carrizosa (2006), 2.14 and 3.1.

        min   R(ω)
        s.t.  ω·dₖ ≥ 1    for k ∈ P
              ω ∈ Ω

    A row dₖ of ``differences`` is Ψ(a) − Ψ(a′), for a pair "a is better than a′". R is γ to the
    norm's degree, so it has the same minimiser. The optimal γ(ω) is 1/t* of ``max_margin``.
    """
    D = as_matrix(differences, "differences")

    model = pyo.ConcreteModel("hard_margin")
    model.P = pyo.RangeSet(0, len(D) - 1)
    add_weights(model, D.columns, cone)
    add_norm(model, model.w, norm)
    lead = D.times(model.w)

    model.objective = pyo.Objective(expr=model.penalty, sense=pyo.minimize)

    @model.Constraint(model.P)
    def margin(model: pyo.Block, k: int) -> Any:
        return lead[k] >= 1

    return model
