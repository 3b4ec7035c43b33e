from typing import Any

import pyomo.environ as pyo
from numpy.typing import ArrayLike

from ..cone import Cone, add_weights
from ..data import as_matrix, as_positive, same_columns
from ..losses import as_loss, both_ways
from ..norms import Norm, add_norm
from ..rows import Rule, add_rows


def soft_margin(
    differences: Any,
    *,
    C: float,
    p: float = 1,
    cone: Cone | None = None,
    norm: float | Norm = 2,
    loss: str | Rule | None = None,
    row_weights: ArrayLike | None = None,
    indifferent: Any = None,
    indifferent_weights: ArrayLike | None = None,
) -> pyo.ConcreteModel:
    """Short weights that pay for each preference whose lead falls short of 1.

    Source: Carrizosa (2006), 4.4.

        min   R(ω) + C Σₖ cₖ ηₖᵖ + C Σᵢ cᵢ ξᵢᵖ
        s.t.  ω·dₖ ≥ 1 − ηₖ    for k ∈ P
              −ξᵢ ≤ ω·eᵢ ≤ ξᵢ    for i ∈ I
              η ≥ 0, ξ ≥ 0
              ω ∈ Ω

    The weights c say how many times a row counts, once by default. The rows eᵢ of ``indifferent``
    extend the paper: held exactly, as in 1.8, a few noisy ties would force ω = 0. A ``loss``
    takes the place of ηᵖ: "hinge", "huber", "logistic" or a rule of your own.
    """
    D = as_matrix(differences, "differences")
    C, p = as_positive(C, "C"), as_positive(p, "p", at_least=1)
    other = as_loss(loss, p)

    model = pyo.ConcreteModel("soft_margin")
    add_weights(model, D.columns, cone)
    add_norm(model, model.w, norm)

    def pair(row: pyo.Block, lead: Any) -> Any:  # lead is ω·dₖ
        row.slack = pyo.Var(within=pyo.NonNegativeReals)
        row.margin = pyo.Constraint(expr=lead + row.slack >= 1)
        return row.slack**p

    def tie(row: pyo.Block, gap: Any) -> Any:  # gap is ω·eᵢ
        row.tie_slack = pyo.Var(within=pyo.NonNegativeReals)
        row.tie = pyo.Constraint([1, -1], rule=lambda _, sign: sign * gap + row.tie_slack >= 0)
        return row.tie_slack**p

    total = add_rows(model, D, model.w, other or pair, weights=row_weights)
    if indifferent is not None:
        E, rule = same_columns(indifferent, D, "indifferent"), both_ways(other) if other else tie
        total = total + add_rows(model, E, model.w, rule, weights=indifferent_weights, index="I")

    model.loss = pyo.Expression(expr=total)
    model.objective = pyo.Objective(expr=model.penalty + C * model.loss, sense=pyo.minimize)

    return model
