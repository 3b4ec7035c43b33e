from typing import Any

import numpy as np
import pyomo.environ as pyo
from numpy.typing import ArrayLike

from ..cone import Cone, add_weights
from ..data import as_matrix, same_columns
from ..rows import add_rows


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
    add_weights(model, D.columns, cone)

    def pair(row: pyo.Block, lead: Any) -> None:
        row.margin = pyo.Constraint(expr=lead >= 0)

    def tie(row: pyo.Block, gap: Any) -> None:
        row.tie = pyo.Constraint(expr=gap == 0)

    add_rows(model, D, model.w, pair)
    if indifferent is not None:
        add_rows(model, same_columns(indifferent, D, "indifferent"), model.w, tie, index="I")
    model.total = pyo.Constraint(expr=u.times(model.w)[0] == 1)
    model.objective = pyo.Objective(expr=c.times(model.w)[0], sense=pyo.minimize)

    return model
