from typing import Any

import numpy as np
import pyomo.environ as pyo
from numpy.typing import ArrayLike

from ..cone import Cone, add_weights
from ..data import Matrix, as_matrix, as_positive, check_model_size, row_weight_array, same_columns
from ..norms import Norm, add_norm, as_norm, reach


def ramp_margin(
    differences: Any,
    *,
    C: float,
    cone: Cone | None = None,
    norm: float | Norm = 2,
    row_weights: ArrayLike | None = None,
    indifferent: Any = None,
    indifferent_weights: ArrayLike | None = None,
) -> pyo.ConcreteModel:
    """The soft margin with the ramp loss: no preference costs more than 2, however wrong it is.

    Source: the model 4.4 of Carrizosa, with the ramp loss as Brooks writes it for SVMs in 2011.

        min   R(ω) + C Σₖ cₖ (ηₖ + 2 zₖ)
        s.t.  ω·dₖ ≥ 1 − ηₖ − Mₖ zₖ    for k ∈ P
              0 ≤ η ≤ 2, z ∈ {0, 1}
              ω ∈ Ω

    The big-M cuts off no optimum. ω = 0 costs C Σc, so an optimum has no larger R(ω). With ρ the
    γ(ω) at which R reaches that, Hölder's inequality gives −ω·dₖ ≤ ρ γ°(dₖ⁻), where dₖ⁻ leaves out
    what can only raise the lead. So Mₖ = 1 + ρ γ°(dₖ⁻). An edit that rules out ω = 0, or raises its
    cost, voids this proof.

    ``model.outlier`` is z. A row eᵢ of ``indifferent`` costs min(|ω·eᵢ|, 2) in the same way.
    """
    D, C, gamma = as_matrix(differences, "differences"), as_positive(C, "C"), as_norm(norm)
    check_model_size(len(D), D.terms_a_row)
    c = row_weight_array(row_weights, len(D)).tolist()

    model = pyo.ConcreteModel("ramp_margin")
    add_weights(model, D.columns, cone)
    add_norm(model, model.w, gamma)

    def against(rows: Matrix, sign: int) -> list[float]:
        """ρ γ°(d⁻) for each row d of sign · rows."""
        negated, is_free = -sign * rows.toarray(), [w.lb is None for w in model.w.values()]
        lowering = np.where(is_free, negated, np.maximum(negated, 0))
        return reach(gamma, C * sum(c), lowering, D.columns).tolist()

    leads, M = D.times(model.w), [1 + most for most in against(D, 1)]
    model.P = pyo.RangeSet(0, len(D) - 1)
    model.slack = pyo.Var(model.P, bounds=(0, 2), initialize=1)
    model.outlier = pyo.Var(model.P, within=pyo.Binary, initialize=0)
    model.margin = pyo.Constraint(
        model.P, rule=lambda m, k: leads[k] + m.slack[k] + M[k] * m.outlier[k] >= 1
    )
    total = sum(c[k] * (model.slack[k] + 2 * model.outlier[k]) for k in model.P)

    if indifferent is not None:
        E = same_columns(indifferent, D, "indifferent")
        gaps, widest = E.times(model.w), {sign: against(E, sign) for sign in (1, -1)}
        model.I = pyo.RangeSet(0, len(E) - 1)
        model.tie_slack = pyo.Var(model.I, bounds=(0, 2))
        model.tie_outlier = pyo.Var(model.I, within=pyo.Binary, initialize=0)
        model.tie = pyo.Constraint(
            model.I,
            [1, -1],
            rule=lambda m, i, s: (
                s * gaps[i] + m.tie_slack[i] + widest[s][i] * m.tie_outlier[i] >= 0
            ),
        )
        for i, weight in enumerate(row_weight_array(indifferent_weights, len(E)).tolist()):
            total += weight * (model.tie_slack[i] + 2 * model.tie_outlier[i])

    model.loss = pyo.Expression(expr=total)
    model.objective = pyo.Objective(expr=model.penalty + C * model.loss, sense=pyo.minimize)

    return model
