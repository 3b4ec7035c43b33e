from typing import Any

import pyomo.environ as pyo
from numpy.typing import ArrayLike

from ..cone import Cone, add_weights
from ..data import as_matrix
from ..losses import as_loss
from ..rows import Rule, add_rows


def m1(
    Z: Any,
    y: ArrayLike,
    *,
    cone: Cone | None = None,
    loss: str | Rule | None = None,
    row_weights: ArrayLike | None = None,
) -> pyo.ConcreteModel:
    """The signed measure whose Choquet integral leaves the least overlap between two classes.

    Source: Yan et al. (2012), M1, reconstructed from the prose.

        min   Σⱼ cⱼ αⱼ
        s.t.  yⱼ(zⱼ·μ − b) ≥ 1 − αⱼ    for j ∈ J
              α ≥ 0
              μ ∈ Ω

    Z comes from ``choquet_features``, so zⱼ·μ is the integral of record j. Labels are ±1, and cⱼ
    says how many times record j counts. Without a ``cone``, μ is free in sign. The paper calls
    the optimum unique, but in general it is not. A ``loss`` takes the place of α.
    """
    features = as_matrix(Z, "Z")

    model = pyo.ConcreteModel("m1")
    add_weights(model, features.columns, cone or Cone().free(), symbol="mu")
    model.b = pyo.Var()

    def record(row: pyo.Block, lead: Any) -> Any:  # lead is yⱼ(zⱼ·μ − b)
        row.slack = pyo.Var(within=pyo.NonNegativeReals)
        row.margin = pyo.Constraint(expr=lead + row.slack >= 1)
        return row.slack

    rule = as_loss(loss) or record
    total = add_rows(
        model, features, model.mu, rule, offset=-model.b, signs=y, weights=row_weights, index="J"
    )
    model.loss = pyo.Expression(expr=total)
    model.objective = pyo.Objective(expr=model.loss, sense=pyo.minimize)

    return model
