"""The shortest point of a polyhedron with many columns, by a primal-dual active-set method.

Each step factorises the Gram matrix of the active rows alone, where an interior-point step needs
that of all rows. The method can cycle, so it is only a first try, and its answer is checked like
any solver's.
"""

import numpy as np
from scipy import linalg, sparse

from marginlab_models import Matrix, check_time, gram_matrix

from ..checking.polish import active_limits
from ..checking.verify import Check, check
from ..programs.program import Program
from ..programs.scaling import Units

#: With fewer rows an interior-point solver is quick enough. More would take over 0.5 GB.
_FEWEST_ROWS, _MOST_ROWS = 500, 6000
_MOST_STEPS = 25
#: A Cholesky factorisation cannot be interrupted, so one that would end late is not begun.
_CUBED_ROWS_A_SECOND = 1e11
#: The curvature lent to a column that has none, such as an offset, relative to the largest.
_PROXIMAL = 1e-5
#: Added to the Gram matrix's diagonal, relative to it, since rows may repeat.
_DAMPING = 1e-13
#: Steps of iterative refinement, which take the two terms above out again.
_REFINEMENTS = 8


def shortest_by_active_set(program: Program) -> Check | None:
    """The checked minimum of a sum of squares under linear constraints; None if it is not found."""
    m, n = program.rows, program.columns
    bounded = np.flatnonzero(np.isfinite(program.lower) | np.isfinite(program.upper))
    suits = _FEWEST_ROWS <= m + len(bounded) <= min(_MOST_ROWS, 2 * n)
    if not suits or program.curved_rows.tolist() != [m]:
        return None
    A = sparse.vstack([program.A, sparse.eye_array(n, format="csr")[bounded]], "csr")
    lower = np.append(program.row_lower, program.lower[bounded])
    upper = np.append(program.row_upper, program.upper[bounded])
    curvature = np.bincount(program.products.first, 2 * program.products.value, n)
    lent = np.where(curvature > 0, 0.0, _PROXIMAL * curvature.max())
    softness = 1 / (curvature + lent)
    gram = gram_matrix(Matrix(A @ sparse.diags_array(np.sqrt(softness)), range(n)))

    x, y = np.zeros(n), np.zeros(len(lower))
    target = active_limits(A @ x, lower, upper, y)
    for _ in range(_MOST_STEPS):
        active = np.flatnonzero(~np.isnan(target))
        check_time(len(active) ** 3 / _CUBED_ROWS_A_SECOND)
        K = gram[np.ix_(active, active)]
        K[np.diag_indices(len(active))] *= 1 + _DAMPING
        factor, failed = linalg.lapack.dpotrf(K.T, overwrite_a=True, clean=False)
        if failed or not len(active):
            return None
        y[np.isnan(target)] = 0.0
        for _ in range(_REFINEMENTS):
            x = softness * (A.T @ y + lent * x)
            step = np.zeros(len(y))
            step[active] = linalg.lapack.dpotrs(factor, (target - A @ x)[active])[0]
            x, y = x + softness * (A.T @ step), y + step
        before, target = target, active_limits(A @ x, lower, upper, y * gram.diagonal())
        if np.array_equal(before, target, equal_nan=True):
            break
    found = check(program, Units.ones(program), x, y[:m])
    return found if found.proved else None
