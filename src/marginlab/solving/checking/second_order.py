"""Tells a saddle or a maximum from a local minimum. A gradient of 0 is the same at all three."""

import numpy as np
from scipy import linalg, sparse

from ..programs.problem_class import is_semidefinite
from ..programs.program import Entries, Program, joined, totals
from ..programs.scaling import Units
from .verify import TOLERANCE, Check, check

#: The most columns and rows for which the dense test is made.
_LARGEST = 1000
#: The length of a trial step, relative to the point.
_PROBE = 1e-2
#: The curvature added across the tight constraints, relative to the largest that there is.
_STIFF = 1e4


def is_no_minimum(program: Program, units: Units, point: Check) -> bool:
    """Whether, along the tight constraints, the Lagrangian curves down or a short step descends."""
    m, n, x = program.rows, program.columns, point.x
    if point.y is None or max(m, n) > _LARGEST or len(program.cones.row):
        return False
    value = np.append(program.evaluate(x)[:-1], x)
    lower = np.append(program.row_lower, program.lower)
    upper = np.append(program.row_upper, program.upper)
    # An interior-point method stays about the root of its tolerance away from a weak constraint.
    tight = np.minimum(value - lower, upper - value) <= TOLERANCE**0.5 * np.maximum(1, abs(value))
    J, H = program.jacobian(x), program.hessian(x, np.append(-point.y, 1.0))
    J = joined([J.where(J.row < m), Entries(m + np.arange(n), np.arange(n), np.ones(n))])
    if not (np.isfinite(H.value).all() and np.isfinite(J.value[tight[J.row]]).all()):
        return False
    normals, H = J.csr(m + n, n)[tight], H.csr(n, n)
    # The usual case is settled by one sparse factorisation, far sooner than by a null space.
    size = np.abs(H.data).max(initial=1.0)
    across, lengths = normals.copy(), np.sqrt(totals(J.row, J.value**2, m + n))[tight]
    across.data /= np.maximum(lengths, 1e-150).repeat(np.diff(across.indptr))
    margin = (_PROBE + TOLERANCE * size) * sparse.eye_array(n)
    stiffened = (H + _STIFF * size * (across.T @ across) - margin).tocoo()
    if is_semidefinite(Entries(stiffened.row.astype(np.intp), stiffened.col, stiffened.data), 1, n):
        return False
    along = linalg.null_space(normals.toarray()) if len(lengths) else np.eye(n)
    if not along.size:
        return False
    curvatures, directions = np.linalg.eigh(along.T @ (H @ along))
    if curvatures[0] < -TOLERANCE * size:
        return True
    # Where the curvature is 0, as for x³ at 0, only a step can tell.
    step = _PROBE * max(1.0, np.abs(x).max()) * along @ directions[:, 0]
    lower_than = point.objective - _PROBE**3 / 10 * max(1.0, abs(point.objective))
    with np.errstate(all="ignore"):
        probes = [check(program, units, x + sign * step) for sign in (1, -1)]
    return any(p.violation <= point.violation + 1e-12 and p.objective < lower_than for p in probes)
