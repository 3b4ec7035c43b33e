from typing import Any

import pyomo.environ as pyo
from numpy.typing import ArrayLike

from ..cone import Cone, add_weights
from ..data import as_matrix, as_positive, as_row_weights, as_signs, dot
from .constants import as_critical_value


def mmd(
    X: Any,
    y: ArrayLike,
    *,
    b: float = 1.0,
    beta_max: float = 10.0,
    cone: Cone | None = None,
    row_weights: ArrayLike | None = None,
) -> pyo.ConcreteModel:
    """The weights that push two separable classes furthest from a given critical value.

    Source: Yan et al. (2012), MMD, reconstructed from the prose.

        max   Σⱼ cⱼ βⱼ
        s.t.  yⱼ(w·fⱼ − b) ≥ βⱼ    for j ∈ J
              0 ≤ β ≤ β*
              w ∈ Ω

    β* is ``beta_max``. The model is feasible only if a hyperplane separates the classes with the
    origin on the side that the sign of b gives it. Without a ``cone``, w is free in sign.
    """
    records = as_matrix(X, "X")
    label, c = as_signs(y, len(records)), as_row_weights(row_weights, len(records))
    b, beta_max = as_critical_value(b), as_positive(beta_max, "beta_max")

    model = pyo.ConcreteModel("mmd")
    model.J = pyo.RangeSet(0, len(records) - 1)
    add_weights(model, records.columns, cone or Cone().free())
    model.distance = pyo.Var(model.J, bounds=(0, beta_max))
    score = records.times(model.w)

    model.objective = pyo.Objective(expr=dot(c, model.distance.values()), sense=pyo.maximize)

    @model.Constraint(model.J)
    def margin(model: pyo.Block, j: int) -> Any:
        return label[j] * (score[j] - b) - model.distance[j] >= 0

    return model
