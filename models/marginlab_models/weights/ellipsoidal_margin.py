from typing import Any

import numpy as np
import pandas as pd
import pyomo.environ as pyo
from numpy.typing import ArrayLike
from scipy import sparse

from ..cone import Cone, add_weights
from ..data import Matrix, Vector, as_matrix, as_positive, same_columns
from ..errors import InputError
from ..losses import as_loss, both_ways
from ..norms import Norm, add_norm
from ..rows import Rule, add_rows
from .interval_margin import actions_of, pair_rows


def ellipsoidal_margin(
    differences: Any,
    *,
    radii: Any,
    pairs: Any = None,
    C: float | None = None,
    p: float = 1,
    cone: Cone | None = None,
    norm: float | Norm = 2,
    loss: str | Rule | None = None,
    row_weights: ArrayLike | None = None,
    indifferent: Any = None,
    indifferent_weights: ArrayLike | None = None,
) -> pyo.ConcreteModel:
    """The margin when each action's scores are only known to lie in an ellipsoid.

    Source: the model 4.2 of Carrizosa, with ellipsoids in place of intervals.

        min   R(ω)
        s.t.  ω·d − s(a) − s(a′) ≥ 1    for (a, a′) ∈ P
              Σⱼ (rⱼ(a) ωⱼ)² ≤ s(a)²    for a ∈ A
              s ≥ 0
              ω ∈ Ω

    A row d of ``differences`` is that of the two centres. Over its ellipsoid, with radii r(a), an
    action's value moves by at most s(a). Half-widths as radii give the ellipsoid inside the box of
    4.2, which leaves out that every score errs fully at once. Weights may have either sign.

    ``radii`` is one radius for each column, or a row of them for each action. Then ``pairs`` names
    each difference's two actions, as in ``interval_margin``. With C, a shortfall has a price, and
    the other arguments are those of ``soft_margin``. Indifferences compare the centres.
    """
    D = as_matrix(differences, "differences")
    shapes, in_pair = _shapes(D, radii, pairs)
    p, other = as_positive(p, "p", at_least=1), as_loss(loss, p)
    if C is None and (other or p != 1 or indifferent is not None):
        raise InputError("p, loss and indifferent belong to the soft margin, so give C as well.")

    model = pyo.ConcreteModel("ellipsoidal_margin")
    add_weights(model, D.columns, cone)
    add_norm(model, model.w, norm)
    model.s = pyo.Var(range(len(shapes)), within=pyo.NonNegativeReals)  # one for each distinct r
    squares, r2 = [w**2 for w in model.w.values()], (shapes**2).tolist()
    model.ellipsoid = pyo.Constraint(
        range(len(shapes)),
        rule=lambda m, a: (
            sum(r * w2 for r, w2 in zip(r2[a], squares, strict=True) if r) <= m.s[a] ** 2
        ),
    )

    def pair(row: pyo.Block, lead: Any) -> Any:  # lead is ω·d − s(a) − s(a′)
        if C is None:
            row.margin = pyo.Constraint(expr=lead >= 1)
            return None
        row.slack = pyo.Var(within=pyo.NonNegativeReals)
        row.margin = pyo.Constraint(expr=lead + row.slack >= 1)
        return row.slack**p

    if in_pair is None:
        data, variables, offset = D, model.w, -2 * sum(model.s.values())
    else:
        names = [*D.columns, *(f"s[{a}]" for a in model.s)]
        both = dict(zip(names, [*model.w.values(), *model.s.values()], strict=True))
        data = Matrix(sparse.hstack([sparse.csr_array(D.values), -in_pair], "csr"), names)
        variables, offset = pyo.Reference(both), 0
    total = add_rows(model, data, variables, other or pair, weights=row_weights, offset=offset)
    if indifferent is not None:
        E, tie = same_columns(indifferent, D, "indifferent"), both_ways(other or pair)
        total = total + add_rows(model, E, model.w, tie, weights=indifferent_weights, index="I")

    price = 0 if C is None else as_positive(C, "C")
    model.loss = pyo.Expression(expr=total)
    model.objective = pyo.Objective(expr=model.penalty + price * model.loss, sense=pyo.minimize)

    return model


def _shapes(D: Matrix, radii: Any, pairs: Any) -> tuple[Vector, Any]:
    """The distinct rows of radii that are not 0, and how many of each pair's actions have each.

    The second is None if all actions have the same.
    """
    is_shared = isinstance(radii, dict) or np.ndim(radii) == 1
    if isinstance(radii, dict | pd.Series):
        radii = pd.DataFrame([dict.fromkeys(D.columns, 0.0) | dict(radii)])
    R = same_columns([radii] if np.ndim(radii) == 1 else radii, D, "radii").toarray()
    if (R < 0).any():
        raise InputError(f"A radius of {D.columns[np.argwhere(R < 0)[0, 1]]!r} is negative.")
    if is_shared:
        return R[R.any(axis=1)], None
    if pairs is None or len(pairs) != len(D):
        raise InputError("With radii by action, pairs must name two actions for each difference.")
    used, ends = np.unique(pair_rows(pairs, actions_of(radii, len(R))), return_inverse=True)
    # The half-widths of equally wide intervals differ by rounding.
    rounded = (R[used] / np.maximum(R.max(axis=0), 1e-300)).round(12)
    _, first, shape = np.unique(rounded, axis=0, return_index=True, return_inverse=True)
    shapes = R[used[first]]
    if len(shapes) == 1:
        return shapes[shapes.any(axis=1)], None
    places = np.tile(np.arange(len(D)), 2), shape.ravel()[ends.ravel()]
    in_pair = sparse.csr_array((np.ones(2 * len(D)), places), shape=(len(D), len(shapes)))
    return shapes[shapes.any(axis=1)], in_pair[:, shapes.any(axis=1)]
