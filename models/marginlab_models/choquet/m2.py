from typing import Any

import pyomo.environ as pyo
from numpy.typing import ArrayLike

from ..cone import Cone, add_weights
from ..data import as_matrix, as_positive
from ..losses import as_loss
from ..norms import Norm, add_norm
from ..rows import Rule, add_rows


def m2(
    Z: Any,
    y: ArrayLike,
    *,
    C: float,
    norm: float | Norm = 2,
    cone: Cone | None = None,
    loss: str | Rule | None = None,
    row_weights: ArrayLike | None = None,
) -> pyo.ConcreteModel:
    """A small signed measure whose Choquet integral separates two classes by a soft margin.

    Source: Yan et al. (2012), M2, reconstructed from the prose.

        min   ½ R(μ) + C Σⱼ cⱼ αⱼ
        s.t.  yⱼ(zⱼ·μ − b) ≥ 1 − αⱼ    for j ∈ J
              α ≥ 0
              μ ∈ Ω

    The paper has R(μ) = ‖μ‖², the default. It leaves convexity open; the model is convex under
    every norm. Z, y, c, Ω and ``loss`` are as in M1.
    """
    features, C = as_matrix(Z, "Z"), as_positive(C, "C")

    model = pyo.ConcreteModel("m2")
    add_weights(model, features.columns, cone or Cone().free(), symbol="mu")
    add_norm(model, model.mu, norm)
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
    model.objective = pyo.Objective(expr=0.5 * model.penalty + C * model.loss, sense=pyo.minimize)

    return model
