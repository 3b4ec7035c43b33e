from typing import Any

import pyomo.environ as pyo

from ..cone import Cone, add_weights
from ..data import as_matrix
from ..norms import Norm, add_norm
from ..rows import add_rows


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
    add_weights(model, D.columns, cone)
    add_norm(model, model.w, norm)

    def pair(row: pyo.Block, lead: Any) -> None:  # lead is ω·dₖ
        row.margin = pyo.Constraint(expr=lead >= 1)

    add_rows(model, D, model.w, pair)
    model.objective = pyo.Objective(expr=model.penalty, sense=pyo.minimize)

    return model
