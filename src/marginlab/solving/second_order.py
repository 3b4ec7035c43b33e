"""Tells a saddle or a maximum from a local minimum. A gradient of 0 is the same at all three."""

import numpy as np
from scipy import linalg

from .program import Program
from .verify import TOLERANCE, Check

#: The most columns and rows for which the dense test is made.
_LARGEST = 1000


def curves_downward(program: Program, point: Check) -> bool:
    """Whether the Lagrangian has negative curvature along the constraints that are tight."""
    m, n, x = program.rows, program.columns, point.x
    if point.y is None or max(m, n) > _LARGEST:
        return False
    value = np.append(program.evaluate(x)[:-1], x)
    lower = np.append(program.row_lower, program.lower)
    upper = np.append(program.row_upper, program.upper)
    # An interior-point method stays about the root of its tolerance away from a weak constraint.
    tight = np.minimum(value - lower, upper - value) <= TOLERANCE**0.5 * np.maximum(1, abs(value))
    normals = np.concatenate([program.jacobian(x).dense(m + 1, n)[:-1], np.eye(n)])[tight]
    H = program.hessian(x, np.append(-point.y, 1.0)).dense(n, n)
    if not (np.isfinite(H).all() and np.isfinite(normals).all()):
        return False
    along = linalg.null_space(normals) if len(normals) else np.eye(n)
    lowest = np.linalg.eigvalsh(along.T @ H @ along).min(initial=0.0)
    return bool(lowest < -TOLERANCE * max(1.0, np.abs(H).max(initial=0.0)))
