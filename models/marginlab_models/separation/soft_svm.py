from typing import Any

import pyomo.environ as pyo
from numpy.typing import ArrayLike

from ..cone import Cone, add_weights
from ..data import as_matrix, as_positive
from ..losses import as_loss
from ..norms import Norm, add_norm
from ..rows import Rule, add_rows


def soft_svm(
    X: Any,
    y: ArrayLike,
    *,
    C: float,
    p: float = 1,
    cone: Cone | None = None,
    norm: float | Norm = 2,
    loss: str | Rule | None = None,
    row_weights: ArrayLike | None = None,
) -> pyo.ConcreteModel:
    """A wide-margin hyperplane that pays for each record on the wrong side of its margin.

    Source: Carrizosa (2006), 4.3.

        min   R(ω) + C Σᵢ cᵢ ηᵢᵖ
        s.t.  yᵢ(ω·xᵢ + β) ≥ 1 − ηᵢ    for i ∈ I
              η ≥ 0
              ω ∈ Ω

    Labels are ±1, and cᵢ says how many times record i counts. Without a ``cone`` the weights are
    free in sign. A ``loss`` takes the place of ηᵖ.
    """
    points = as_matrix(X, "X")
    C, p = as_positive(C, "C"), as_positive(p, "p", at_least=1)

    model = pyo.ConcreteModel("soft_svm")
    add_weights(model, points.columns, cone or Cone().free())
    add_norm(model, model.w, norm)
    model.beta = pyo.Var()

    def record(row: pyo.Block, lead: Any) -> Any:  # lead is yᵢ(ω·xᵢ + β)
        row.slack = pyo.Var(within=pyo.NonNegativeReals)
        row.margin = pyo.Constraint(expr=lead + row.slack >= 1)
        return row.slack**p

    rule = as_loss(loss, p) or record
    total = add_rows(
        model, points, model.w, rule, offset=model.beta, signs=y, weights=row_weights, index="I"
    )
    model.loss = pyo.Expression(expr=total)
    model.objective = pyo.Objective(expr=model.penalty + C * model.loss, sense=pyo.minimize)

    return model
