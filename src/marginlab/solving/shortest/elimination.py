"""Smaller descriptions of a set of constraints. Each comes with the way back to the full point."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import linalg

from ..programs.program import Entries, Indices, Mask, Program, Vector, totals

Restore = Callable[[Vector], Vector]

#: A singular value this far below the largest is rounding.
_RANK_TOLERANCE = 1e-12


def without_slacks(program: Program, x: Vector, keep: Indices) -> tuple[Program, Mask, Restore]:
    """The constraints without slack and fixed columns, which columns stay, and the way back.

    Interior-point solvers need room around every variable. A slack, which appears in one row only,
    just widens that row's limits. No column in ``keep`` counts as one, and slacks stay near ``x``.
    """
    m, A = program.rows, program.matrix
    curved = program.curved_columns
    is_linear = np.ones(m + 1, bool)
    is_linear[program.curved_rows] = False
    stays = (program.lower < program.upper) | curved
    is_slack = stays & ~curved & (np.bincount(A.column, minlength=program.columns) == 1)
    is_slack[keep] = False
    slacks = A.where(is_slack[A.column] & is_linear[A.row] & (A.value != 0))
    first = np.unique(slacks.row, return_index=True)[1]
    row, column, value = slacks.row[first], slacks.column[first], slacks.value[first]

    base = np.where(stays, x, program.lower)
    taken = totals(A.row, A.value * np.where(stays, 0.0, base)[A.column], m)
    lower, upper = program.row_lower - taken, program.row_upper - taken
    reach = value * np.array([program.lower[column], program.upper[column]])
    lower[row] -= reach.max(axis=0)
    upper[row] -= reach.min(axis=0)
    stays[column] = False
    idle = np.bincount(A.row[stays[A.column]], minlength=m) == 0
    idle = (idle | (np.isinf(lower) & np.isinf(upper))) & is_linear[:-1]
    moved = replace(program, row_lower=lower, row_upper=upper)
    smaller = moved.without(np.flatnonzero(idle).tolist(), np.flatnonzero(~stays))[0]

    def restore(z: Vector) -> Vector:
        whole = base.copy()
        whole[stays], whole[column] = z, 0.0
        rest = program.evaluate(whole)[row]
        wanted = np.clip(rest + value * x[column], program.row_lower[row], program.row_upper[row])
        slack = (wanted - rest) / value
        whole[column] = np.clip(slack, program.lower[column], program.upper[column])
        return whole

    return smaller, stays, restore


def without_equations(program: Program, x: Vector) -> tuple[Program, Vector, Vector]:
    """Linear constraints on z, with a centre and a basis: the full point is centre + basis · z.

    The basis spans the null space of the equations. The limits are widened to hold ``x``, so
    rounding cannot leave the set empty.
    """
    n = program.columns
    A = np.concatenate([program.matrix.dense(program.rows, n), np.eye(n)])
    lower = np.append(program.row_lower, program.lower)
    upper = np.append(program.row_upper, program.upper)
    length, equal = np.linalg.norm(A, axis=1), lower == upper
    equations = A[equal] / np.maximum(length[equal, None], np.finfo(float).tiny)
    basis = linalg.null_space(equations, _RANK_TOLERANCE) if equal.any() else np.eye(n)
    centre = x - basis @ (basis.T @ x)

    G, at_x, at_centre = A @ basis, A @ x, A @ centre
    size = np.linalg.norm(G, axis=1)
    kept = ~equal & (np.isfinite(lower) | np.isfinite(upper)) & (size > _RANK_TOLERANCE * length)
    G, unit = G[kept] / size[kept, None], float(np.linalg.norm(x)) or 1.0
    i, j = np.nonzero(G)
    free = np.full(basis.shape[1], np.inf)
    smaller = Program(
        -free,
        free,
        np.zeros(len(free), bool),
        (np.minimum(lower, at_x) - at_centre)[kept] / size[kept] / unit,
        (np.maximum(upper, at_x) - at_centre)[kept] / size[kept] / unit,
        Entries(i, j, G[i, j]),
    )
    return smaller, centre, basis * unit
