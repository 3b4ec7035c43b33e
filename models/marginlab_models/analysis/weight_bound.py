from typing import Any

import numpy as np
import pyomo.environ as pyo
from numpy.typing import ArrayLike

from ..cone import Cone, add_weights
from ..data import as_matrix, same_columns


def weight_bound(
    differences: Any,
    objective: Any,
    *,
    cone: Cone | None = None,
    indifferent: Any = None,
    total: ArrayLike | None = None,
) -> pyo.ConcreteModel:
    """The least value of a linear function over all the weights that agree with the statements.

    Source: this project, on the weights of Carrizosa (2006), 2.14.

        min   c·ω
        s.t.  ω·dₖ ≥ 0    for k ∈ P
              ω·eᵢ = 0    for i ∈ I
              u·ω = 1
              ω ∈ Ω

    If any weights give every preference a lead, this set is their closure, scaled to one total.
    With c = ±(a unit vector) the optimum is an end of that weight's range. With c = Ψ(a) − Ψ(a′)
    it is at least 0 exactly if a is necessarily as good as a′. c is ``objective``, the rows eᵢ
    are ``indifferent``, and u is ``total``: all ones by default, so that weights are shares.
    """
    D = as_matrix(differences, "differences")
    c = same_columns(np.atleast_2d(objective), D, "objective")
    u = same_columns(np.atleast_2d(np.ones(D.shape[1]) if total is None else total), D, "total")

    model = pyo.ConcreteModel("weight_bound")
    model.P = pyo.RangeSet(0, len(D) - 1)
    add_weights(model, D.columns, cone)
    lead = D.times(model.w)

    model.objective = pyo.Objective(expr=c.times(model.w)[0], sense=pyo.minimize)

    @model.Constraint(model.P)
    def margin(model: pyo.Block, k: int) -> Any:
        return lead[k] >= 0

    if indifferent is not None:
        gap = same_columns(indifferent, D, "indifferent").times(model.w)

        @model.Constraint(range(len(gap)))
        def tie(model: pyo.Block, i: int) -> Any:
            return gap[i] == 0

    model.total = pyo.Constraint(expr=u.times(model.w)[0] == 1)

    return model
