"""Which class a program belongs to. This decides which solvers may have it."""

from enum import StrEnum

import numpy as np
from scipy import linalg, sparse

from marginlab_models import check_time

from .program import Entries, Program


class ProblemClass(StrEnum):
    LP = "LP"
    QP = "convex QP"
    QCP = "convex QCP"
    #: Convex quadratics and second-order cones.
    SOCP = "SOCP"
    #: Those, plus powers xᑫ of nonnegative variables, as in ℓq norms, exp(x) and x·log(x).
    POWER = "convex NLP"
    #: Non-convex, or not known to be convex.
    NLP = "general NLP"
    MILP = "MILP"
    MIQP = "MIQP"
    #: Integers in a convex QCP or an SOCP.
    MIQCP = "MIQCP"
    MINLP = "MINLP"
    SOS = "model with SOS constraints"


CONVEX = frozenset(
    {ProblemClass.LP, ProblemClass.QP, ProblemClass.QCP, ProblemClass.SOCP, ProblemClass.POWER}
)
_WITH_INTEGERS = {
    ProblemClass.LP: ProblemClass.MILP,
    ProblemClass.QP: ProblemClass.MIQP,
    ProblemClass.QCP: ProblemClass.MIQCP,
    ProblemClass.SOCP: ProblemClass.MIQCP,
}


def classify(program: Program) -> ProblemClass:
    if program.ordered_sets:
        return ProblemClass.SOS
    relaxed = continuous_class(program)
    if not program.integer.any():
        return relaxed
    return _WITH_INTEGERS.get(relaxed, ProblemClass.MINLP)


def convex_side(program: Program) -> np.ndarray:
    """By row: +1 if it must be convex, −1 if concave, and 0 if it is bounded on both sides."""
    above, below = np.isfinite(program.row_upper), np.isfinite(program.row_lower)
    return np.concatenate([above.astype(int) - below, [1]])


def convex_limit(program: Program, side: np.ndarray) -> np.ndarray:
    """By row, the c of side · g(x) ≤ c; 0 for the objective and where there is no side."""
    limit = np.append(np.where(side[:-1] > 0, program.row_upper, program.row_lower), 0.0)
    return side * np.nan_to_num(limit, posinf=0, neginf=0)


def continuous_class(program: Program) -> ProblemClass:
    """The class without integers and ordered sets."""
    curved = program.curved_rows
    if not len(curved):
        return ProblemClass.LP
    side = convex_side(program)
    side[program.cones.row] = 1
    concave = any((side[terms.row] * terms.value < 0).any() for terms in program.curves)
    if concave or program.symbolic or not side[curved].all():
        return ProblemClass.NLP
    row, first, second, value = program.products
    crossed = np.zeros(program.rows + 1, bool)
    crossed[row[(first != second) | (side[row] * value < 0)]] = True
    for i in crossed.nonzero()[0].tolist():
        check_time()
        if not is_semidefinite(program.curvature(i), side[i], program.columns):
            return ProblemClass.NLP
    if program.curves:
        return ProblemClass.POWER
    if len(program.cones.row):
        return ProblemClass.SOCP
    return ProblemClass.QP if curved[0] == program.rows else ProblemClass.QCP


def compressed(curvature: Entries, columns: int) -> tuple[np.ndarray, Entries]:
    """The columns that a symmetric matrix uses, and the matrix on those alone."""
    used = np.bincount(curvature.row, minlength=columns) > 0
    place = np.cumsum(used) - 1
    entries = Entries(place[curvature.row], place[curvature.column], curvature.value)
    return np.flatnonzero(used), entries


def is_semidefinite(curvature: Entries, sign: int, columns: int) -> bool:
    used, entries = compressed(curvature, columns)
    n = len(used)
    if n * n <= max(1e5, 20 * len(entries.row)):
        P = sign * entries.dense(n, n)
        # Each diagonal entry gets its own allowance for rounding, so that units do not matter.
        P[np.diag_indices(n)] += 1e-9 * np.abs(P.diagonal()) + 1e-300
        return linalg.lapack.dpotrf(P.T, overwrite_a=True, clean=False)[1] == 0

    from scipy.sparse.linalg import splu

    P = sign * entries.csc(n, n)
    P = (P + sparse.diags(1e-9 * np.abs(P.diagonal()) + 1e-300)).tocsc()
    try:
        lu = splu(P, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    except RuntimeError:
        return False
    return bool((lu.U.diagonal() > 0).all() and (lu.perm_r == lu.perm_c).all())
