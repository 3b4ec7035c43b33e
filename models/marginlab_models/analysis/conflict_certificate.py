from typing import Any

import pyomo.environ as pyo

from ..cone import Cone, add_weights
from ..data import as_matrix, same_columns
from ..rows import add_rows


def conflict_certificate(
    differences: Any, *, cone: Cone | None = None, weak: Any = None, indifferent: Any = None
) -> pyo.ConcreteModel:
    """Weights that honour every statement, or else duals which prove that none do.

    Source: this project, by Farkas' lemma on the rows of Carrizosa (2006), 2.14.

        min   v
        s.t.  ω·dₖ + v ≥ 1    for k ∈ P
              Σω + v ≥ 1
              ω·gⱼ ≥ 0    for j ∈ J
              ω·eᵢ = 0    for i ∈ I
              v ≥ 0
              ω ∈ Ω

    Weights can be scaled up, so the optimum is 0 or 1. At 0, ω honours everything and is not zero.
    At 1, the rows with a nonzero dual cannot all hold, and a simplex solver leaves at most one
    more of them than there are variables. The rows gⱼ are ``weak``. They may be restrictions, or
    ask whether an action can be as good as some others. The rows eᵢ are ``indifferent``.
    """
    D = as_matrix(differences, "differences")

    model = pyo.ConcreteModel("conflict_certificate")
    add_weights(model, D.columns, cone)
    model.v = pyo.Var(within=pyo.NonNegativeReals)

    def pair(row: pyo.Block, lead: Any) -> None:
        row.margin = pyo.Constraint(expr=lead + model.v >= 1)

    def weak_pair(row: pyo.Block, lead: Any) -> None:
        row.at_least = pyo.Constraint(expr=lead >= 0)

    def tie(row: pyo.Block, gap: Any) -> None:
        row.tie = pyo.Constraint(expr=gap == 0)

    add_rows(model, D, model.w, pair)
    model.nonzero = pyo.Constraint(expr=sum(model.w.values()) + model.v >= 1)
    if weak is not None:
        add_rows(model, same_columns(weak, D, "weak"), model.w, weak_pair, index="J")
    if indifferent is not None:
        add_rows(model, same_columns(indifferent, D, "indifferent"), model.w, tie, index="I")
    model.objective = pyo.Objective(expr=model.v, sense=pyo.minimize)

    return model
