"""The set of all optima of a convex program, as constraints."""

import numpy as np

from ..checking.cone_faces import on_faces
from ..checking.polish import active_limits
from ..checking.verify import Check, reduced_costs
from ..programs.problem_class import compressed
from ..programs.program import Entries, Indices, Mask, Program, Vector, joined, totals, where
from ..programs.scaling import Units

#: A singular value or an eigenvalue this far below the largest is rounding.
_RANK_TOLERANCE = 1e-9
#: The most rows of a dense matrix whose rank is computed.
_LARGEST_DENSE = 2000


def optimal_face(program: Program, units: Units, optimum: Check) -> Program:
    """By complementary slackness, what has a multiplier stays at its limit."""
    x, y = optimum.x, optimum.y
    assert y is not None
    r, size = reduced_costs(program, x, y)
    r = np.where(np.abs(r) > 1e-9 * size, r, 0.0) * units.column / units.row[-1]
    y = y / units.dual
    noise = max(1e-10, 1e-14 * np.abs(y).max(initial=0.0))
    if len(in_cones := program.cones.row):
        program, y[in_cones] = on_faces(program, x, y, noise), 0.0
    values = program.evaluate(x)[:-1]

    def held(value: Vector, lower: Vector, upper: Vector, unit: Vector, price: Vector) -> Vector:
        price = np.where(np.abs(price) > noise, price, 0.0)
        limit = active_limits(value / unit, lower / unit, upper / unit, price) * unit
        return np.where(price != 0, limit, np.nan)

    column_at = held(x, program.lower, program.upper, units.column, r)
    row_at = held(values, program.row_lower, program.row_upper, units.row[:-1], y)

    # A strictly convex term has the same value at every optimum, in the objective or a tight row.
    tight = np.append(~np.isnan(row_at), True)
    fixed, equations = _curved_directions(program, tight)
    column_at[fixed] = x[fixed]
    A, curved = program.matrix, program.curved_rows[program.curved_rows < program.rows]
    if len(curved := curved[tight[curved]]):
        row_at[curved] = totals(A.row, A.value * x[A.column], program.rows)[curved]
    i, j = np.nonzero(equations)
    return program.with_terms(
        lambda terms: where(terms, ~tight[terms.row]),
        lower=np.where(np.isnan(column_at), program.lower, column_at),
        upper=np.where(np.isnan(column_at), program.upper, column_at),
        row_lower=np.append(np.where(np.isnan(row_at), program.row_lower, row_at), equations @ x),
        row_upper=np.append(np.where(np.isnan(row_at), program.row_upper, row_at), equations @ x),
        linear=joined([A, Entries(program.rows + i, j, equations[i, j])]),
        constant=0.0,
        start=None,
    )


def _curved_directions(program: Program, rows: Mask) -> tuple[Mask, Vector]:
    """Where these rows are strictly convex: single columns, and combinations as matrix rows."""
    n, fixed = program.columns, np.zeros(program.columns, bool)
    for terms in program.curves:
        fixed[terms.column[rows[terms.row]]] = True
    row, first, second, _ = where(program.products, rows[program.products.row])
    crossed = np.unique(row[first != second])
    fixed[first[~np.isin(row, crossed)]] = True
    equations = [np.zeros((0, n))]
    for i in crossed.tolist():
        used, entries = compressed(program.curvature(i), n)
        if len(used) <= _LARGEST_DENSE:
            P = entries.dense(len(used), len(used))
            unit = np.sqrt(np.abs(P.diagonal())) + (P.diagonal() == 0)
            values, vectors = np.linalg.eigh(P / unit / unit[:, None])
            bent = np.abs(values) > _RANK_TOLERANCE**1.5 * np.abs(values).max()
            if not bent.all():
                equations.append(np.zeros((bent.sum(), n)))
                equations[-1][:, used] = vectors.T[bent] * unit / unit.max()
                continue
        fixed[used] = True
    return fixed, np.concatenate(equations)


def equations_settle(face: Program, columns: Indices) -> bool:
    """The usual case, which needs no solve: the face's equations alone leave no freedom."""
    free, equal = face.lower < face.upper, face.row_lower == face.row_upper
    if not free[columns].any():
        return True
    A, equal[face.cones.row] = face.matrix, False
    A = A.where(equal[A.row] & free[A.column])
    # A row with a slack of its own says nothing about the other variables.
    own = np.bincount(A.column, minlength=face.columns) == 1
    own[columns] = False
    equal[A.row[own[A.column]]] = False
    A = A.where(equal[A.row])
    used = np.bincount(A.column, minlength=face.columns) > 0
    used[columns] |= free[columns]
    rows, width = int(equal.sum()), int(used.sum())
    if not width <= rows <= _LARGEST_DENSE:
        return False
    A = Entries((np.cumsum(equal) - 1)[A.row], (np.cumsum(used) - 1)[A.column], A.value)
    return bool(np.linalg.matrix_rank(A.dense(rows, width), rtol=_RANK_TOLERANCE) == width)
