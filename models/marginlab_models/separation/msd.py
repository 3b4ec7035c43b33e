from typing import Any

import pyomo.environ as pyo
from numpy.typing import ArrayLike

from ..cone import Cone, add_weights
from ..data import as_matrix, as_row_weights, as_signs, dot
from .constants import as_critical_value, as_nonnegative


def msd(
    X: Any,
    y: ArrayLike,
    *,
    b: float = 1.0,
    alpha_min: float = 0.0,
    cone: Cone | None = None,
    row_weights: ArrayLike | None = None,
) -> pyo.ConcreteModel:
    """The weights that leave the least overlap across a given critical value.

    Source: Yan et al. (2012), MSD, reconstructed from the prose.

        min   Σⱼ cⱼ αⱼ
        s.t.  yⱼ(w·fⱼ − b) ≥ −αⱼ    for j ∈ J
              α ≥ α*
              w ∈ Ω

    α* is ``alpha_min``. The sign of b decides which class holds the origin, so try both signs.
    Without a ``cone``, w is free in sign.
    """
    records = as_matrix(X, "X")
    label, c = as_signs(y, len(records)), as_row_weights(row_weights, len(records))
    b, alpha_min = as_critical_value(b), as_nonnegative(alpha_min, "alpha_min")

    model = pyo.ConcreteModel("msd")
    model.J = pyo.RangeSet(0, len(records) - 1)
    add_weights(model, records.columns, cone or Cone().free())
    model.slack = pyo.Var(model.J, bounds=(alpha_min, None))
    score = records.times(model.w)

    model.loss = pyo.Expression(expr=dot(c, model.slack.values()))
    model.objective = pyo.Objective(expr=model.loss, sense=pyo.minimize)

    @model.Constraint(model.J)
    def margin(model: pyo.Block, j: int) -> Any:
        return label[j] * (score[j] - b) + model.slack[j] >= 0

    return model
