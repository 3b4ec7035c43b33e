from typing import Any

import numpy as np
import pyomo.environ as pyo
from numpy.typing import ArrayLike

from ..cone import Cone, add_weights
from ..data import as_matrix, as_positive, check_model_size, row_weight_array, sign_array
from ..norms import Norm, add_norm, as_norm, reach


def ramp_m2(
    Z: Any,
    y: ArrayLike,
    *,
    C: float,
    norm: float | Norm = 2,
    cone: Cone | None = None,
    row_weights: ArrayLike | None = None,
) -> pyo.ConcreteModel:
    """M2 with the ramp loss: no record costs more than 2, however far it lies on the wrong side.

    Source: the model M2 of Yan et al., with the ramp loss as Brooks writes it for SVMs in 2011.

        min   ½ R(μ) + C Σⱼ cⱼ (αⱼ + 2 uⱼ)
        s.t.  yⱼ(zⱼ·μ − b) ≥ 1 − αⱼ − Mⱼ uⱼ    for j ∈ J
              0 ≤ α ≤ 2, u ∈ {0, 1}
              μ ∈ Ω

    The big-M cuts off no optimum. μ = 0 with b = ±1 costs 2C times the lighter class's weight, so
    an optimum has no larger ½ R(μ). With ρ the γ(μ) at which it reaches that, and z̄ the mean
    record, |(zⱼ − z̄)·μ| ≤ rⱼ = ρ γ°(zⱼ − z̄). No cost changes once b is over 1 + max r from z̄·μ, so
    some optimum has it no further, and Mⱼ = 2 + rⱼ + max r. ``model.outlier`` is u.
    """
    features, C, gamma = as_matrix(Z, "Z"), as_positive(C, "C"), as_norm(norm)
    check_model_size(len(features), features.shape[1])
    signs = sign_array(y, len(features)).tolist()
    c = row_weight_array(row_weights, len(features)).tolist()

    model = pyo.ConcreteModel("ramp_m2")
    add_weights(model, features.columns, cone or Cone().free(), symbol="mu")
    add_norm(model, model.mu, gamma)
    model.b = pyo.Var()

    lighter = min(np.dot(c, np.equal(signs, side)) for side in (1, -1))
    z = features.toarray()
    r = reach(gamma, 4 * C * lighter, z - z.mean(axis=0), features.columns)
    scores, M = features.times(model.mu), (2 + r + r.max()).tolist()

    model.J = pyo.RangeSet(0, len(features) - 1)
    model.slack = pyo.Var(model.J, bounds=(0, 2), initialize=1)
    model.outlier = pyo.Var(model.J, within=pyo.Binary, initialize=0)
    model.margin = pyo.Constraint(
        model.J,
        rule=lambda m, j: signs[j] * (scores[j] - m.b) + m.slack[j] + M[j] * m.outlier[j] >= 1,
    )
    model.loss = pyo.Expression(
        expr=sum(c[j] * (model.slack[j] + 2 * model.outlier[j]) for j in model.J)
    )
    model.objective = pyo.Objective(expr=0.5 * model.penalty + C * model.loss, sense=pyo.minimize)

    return model
