from typing import Any

import pyomo.environ as pyo
from numpy.typing import ArrayLike

from ..cone import Cone, add_weights
from ..data import as_matrix, as_row_weights, as_signs, dot


def m1(
    Z: Any, y: ArrayLike, *, cone: Cone | None = None, row_weights: ArrayLike | None = None
) -> pyo.ConcreteModel:
    """The signed measure whose Choquet integral leaves the least overlap between two classes.

    Source: Yan et al. (2012), M1, reconstructed from the prose.

        min   Σⱼ cⱼ αⱼ
        s.t.  yⱼ(zⱼ·μ − b) ≥ 1 − αⱼ    for j ∈ J
              α ≥ 0
              μ ∈ Ω

    Z comes from ``choquet_features``, so zⱼ·μ is the integral of record j. Labels are ±1, and cⱼ
    says how many times record j counts. Without a ``cone``, μ is free in sign. The paper calls
    the optimum unique, but in general it is not.
    """
    features = as_matrix(Z, "Z")
    label, c = as_signs(y, len(features)), as_row_weights(row_weights, len(features))

    model = pyo.ConcreteModel("m1")
    model.J = pyo.RangeSet(0, len(features) - 1)
    add_weights(model, features.columns, cone or Cone().free(), symbol="mu")
    model.b = pyo.Var()
    model.slack = pyo.Var(model.J, within=pyo.NonNegativeReals)
    integral = features.times(model.mu)

    model.loss = pyo.Expression(expr=dot(c, model.slack.values()))
    model.objective = pyo.Objective(expr=model.loss, sense=pyo.minimize)

    @model.Constraint(model.J)
    def margin(model: pyo.Block, j: int) -> Any:
        return label[j] * (integral[j] - model.b) + model.slack[j] >= 1

    return model
