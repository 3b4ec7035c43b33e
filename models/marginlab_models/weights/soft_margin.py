from typing import Any

import pyomo.environ as pyo
from numpy.typing import ArrayLike

from ..cone import Cone, add_weights
from ..data import as_matrix, as_positive, as_row_weights, power_sum, same_columns
from ..norms import Norm, add_norm


def soft_margin(
    differences: Any,
    *,
    C: float,
    p: float = 1,
    cone: Cone | None = None,
    norm: float | Norm = 2,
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
    extend the paper: held exactly, as in 1.8, a few noisy ties would force ω = 0.
    """
    D = as_matrix(differences, "differences")
    C, p = as_positive(C, "C"), as_positive(p, "p", at_least=1)

    model = pyo.ConcreteModel("soft_margin")
    model.P = pyo.RangeSet(0, len(D) - 1)
    add_weights(model, D.columns, cone)
    add_norm(model, model.w, norm)
    model.slack = pyo.Var(model.P, within=pyo.NonNegativeReals)
    lead = D.times(model.w)
    loss = power_sum(as_row_weights(row_weights, len(D)), model.slack, p)

    @model.Constraint(model.P)
    def margin(model: pyo.Block, k: int) -> Any:
        return lead[k] + model.slack[k] >= 1

    if indifferent is not None:
        E = same_columns(indifferent, D, "indifferent")
        model.I = pyo.RangeSet(0, len(E) - 1)
        model.tie_slack = pyo.Var(model.I, within=pyo.NonNegativeReals)
        gap = E.times(model.w)
        loss += power_sum(as_row_weights(indifferent_weights, len(E)), model.tie_slack, p)

        @model.Constraint(model.I, [1, -1])
        def tie(model: pyo.Block, i: int, sign: int) -> Any:
            return sign * gap[i] + model.tie_slack[i] >= 0

    model.loss = pyo.Expression(expr=loss)
    model.objective = pyo.Objective(expr=model.penalty + C * model.loss, sense=pyo.minimize)

    return model
