from typing import Any

import pyomo.environ as pyo
from numpy.typing import ArrayLike

from ..cone import Cone, add_weights
from ..data import as_matrix, as_positive
from ..rows import add_rows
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
    b, beta_max = as_critical_value(b), as_positive(beta_max, "beta_max")

    model = pyo.ConcreteModel("mmd")
    add_weights(model, records.columns, cone or Cone().free())

    def record(row: pyo.Block, lead: Any) -> Any:  # lead is yⱼ(w·fⱼ − b)
        row.distance = pyo.Var(bounds=(0, beta_max))
        row.margin = pyo.Constraint(expr=lead - row.distance >= 0)
        return row.distance

    total = add_rows(
        model, records, model.w, record, offset=-b, signs=y, weights=row_weights, index="J"
    )
    model.objective = pyo.Objective(expr=total, sense=pyo.maximize)

    return model
