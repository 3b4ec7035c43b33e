from typing import Any

import pyomo.environ as pyo
from numpy.typing import ArrayLike

from ..cone import Cone, add_weights
from ..data import as_matrix
from ..rows import add_rows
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
    b, alpha_min = as_critical_value(b), as_nonnegative(alpha_min, "alpha_min")

    model = pyo.ConcreteModel("msd")
    add_weights(model, records.columns, cone or Cone().free())

    def record(row: pyo.Block, lead: Any) -> Any:  # lead is yⱼ(w·fⱼ − b)
        row.slack = pyo.Var(bounds=(alpha_min, None))
        row.margin = pyo.Constraint(expr=lead + row.slack >= 0)
        return row.slack

    total = add_rows(
        model, records, model.w, record, offset=-b, signs=y, weights=row_weights, index="J"
    )
    model.loss = pyo.Expression(expr=total)
    model.objective = pyo.Objective(expr=model.loss, sense=pyo.minimize)

    return model
