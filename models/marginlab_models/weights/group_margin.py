from collections.abc import Hashable, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import pyomo.environ as pyo
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.linalg import lapack

from ..cone import Cone, ConeRow, add_weights
from ..data import Matrix, Vector, as_matrix, as_positive, dot, same_columns
from ..errors import InputError
from ..losses import as_loss, both_ways, logistic
from ..rows import Rule, add_rows


def group_margin(
    differences: Any,
    respondents: ArrayLike,
    *,
    C: float,
    S: ArrayLike = 1.0,
    cone: Cone | None = None,
    loss: str | Rule = "logistic",
    row_weights: ArrayLike | None = None,
    indifferent: Any = None,
    indifferent_respondents: ArrayLike = (),
    indifferent_weights: ArrayLike | None = None,
) -> pyo.ConcreteModel:
    """Weights for each respondent, which are drawn towards a consensus.

    Source: after Evgeniou, Pontil and Toubia (2007), with the cone and losses of 4.4.

        min   ‖ω₀‖² + Σᵢ ‖vᵢ‖² + C Σₖ cₖ φ(ωᵢ·dₖ)
        s.t.  ωᵢ = ω₀ + L vᵢ    for i ∈ R
              ωᵢ ∈ Ω    for i ∈ R
              ω₀ ∈ Ω

    In the last sum i is the respondent who stated pair k, and φ is the ``loss``. LLᵀ = S, so
    ‖vᵢ‖² is (ωᵢ − ω₀)ᵀS⁻¹(ωᵢ − ω₀): the larger S is in some direction, the more people may differ
    in it. A number stands for that multiple of I, and at S = 0 this is ``soft_margin``.
    ``model.w[i, j]`` is respondent i's weight j, and ``model.consensus.w[j]`` the consensus.
    Indifferences cost as in ``soft_margin``.
    """
    D = as_matrix(differences, "differences")
    C, rule, L = as_positive(C, "C"), as_loss(loss) or logistic, _factor(S, len(D.columns))
    stated_by = np.asarray(respondents, object).ravel()
    who, people = pd.factorize(np.append(stated_by, np.asarray(indifferent_respondents, object)))
    R, J = people.tolist(), list(D.columns)
    names = list(product(R, J))

    model = pyo.ConcreteModel("group_margin")
    model.consensus = pyo.Block()
    w0 = add_weights(model.consensus, J, cone)
    w = add_weights(model, names, _for_each(cone or Cone(), R, J))
    model.v = pyo.Var(R, range(L.shape[1]))

    model.deviation = pyo.Constraint(R, J)
    terms = [[(m, c) for m, c in enumerate(row) if c] for row in L.tolist()]
    for i in R:
        v = [model.v[i, m] for m in range(L.shape[1])]
        for j, in_L in zip(J, terms, strict=True):
            factors, own = [c for _, c in in_L], [v[m] for m, _ in in_L]
            model.deviation[i, j] = dot([-1.0, 1.0, *factors], [w[i, j], w0[j], *own]) == 0

    by_respondent = _by_respondent(D, who[: len(stated_by)], names)
    total = add_rows(model, by_respondent, w, rule, weights=row_weights)
    if indifferent is not None:
        E = _by_respondent(same_columns(indifferent, D, "indifferent"), who[len(D) :], names)
        total = total + add_rows(
            model, E, w, both_ways(rule), weights=indifferent_weights, index="I"
        )

    squares = (x**2 for x in [*w0.values(), *model.v.values()])
    model.penalty = pyo.Expression(expr=pyo.quicksum(squares))
    model.loss = pyo.Expression(expr=total)
    model.objective = pyo.Objective(expr=model.penalty + C * model.loss, sense=pyo.minimize)

    return model


def _factor(S: ArrayLike, size: int) -> Vector:
    """L with LLᵀ = S, by Cholesky's method with pivoting, which also takes a singular S."""
    matrix = np.asarray(S, dtype=float) * (1 if np.ndim(S) else np.eye(size))
    if matrix.shape == (size, size) and np.isfinite(matrix).all():
        unit = np.sqrt(np.abs(matrix.diagonal()))
        scaled = matrix / np.outer(*[np.where(unit > 0, unit, 1.0)] * 2)
        upper, order, rank, _ = lapack.dpstrf(scaled)
        L = np.triu(upper[:rank]).T[np.argsort(order)]
        if np.allclose(L @ L.T, scaled):
            return L * unit[:, None]
    raise InputError(f"S must be a symmetric, positive semidefinite {size} × {size} matrix.")


def _by_respondent(rows: Matrix, who: Any, names: Sequence[Hashable]) -> Matrix:
    """Each row, moved to the columns of its respondent's weights."""
    if len(who) != len(rows) or (who < 0).any():
        raise InputError(f"Each of the {len(rows):,} rows needs one respondent.")
    own, width = sparse.csr_array(rows.values), len(rows.columns)
    columns = own.indices + width * who.repeat(np.diff(own.indptr))
    return Matrix(sparse.csr_array((own.data, columns, own.indptr), (len(rows), len(names))), names)


def _for_each(cone: Cone, people: Sequence[Hashable], names: Sequence[Hashable]) -> Cone:
    """The product of one copy of the cone for each respondent."""
    rows = list(zip(cone.resolve(names), cone.rows, strict=True))
    return Cone(
        tuple(
            ConeRow({(i, j): c for j, c in q.items()}, equality=row.equality)
            for i, (q, row) in product(people, rows)
        ),
        cone.all_free,
        frozenset(product(people, cone.free_names)),
        frozenset(product(people, cone.zero_names)),
        tuple(product(people, cone.helpers)),
    )
