"""Solve a model of few rows and many variables through its Lagrangian dual.

That is valid where the compiled model is a separable quadratic in free variables, with losses of
one kink. A loss is then φ(kink) + max λ·(kink − lead) over an interval of λ.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from marginlab.errors import LimitError
from marginlab.solving import SMALL_OBJECTIVE, TOLERANCE, Check, Status, Vector
from marginlab_models import MAX_GRAM_RECORDS, MAX_QUADRATIC_VARIABLES, Matrix, gram_matrix

from ..losses.loss import Loss
from ..newton.smoothed import WIDEST
from ..programs.answer import Answer, SolvedRows, SolveOptions, with_point
from ..programs.batch import Batch
from ..programs.row_program import RowProgram
from ..rows.source import stacked
from .kernel import KernelProgram, solve_kernel

#: With more dense columns than this, a solver takes longer on the model than on its dual.
_WIDE = 300
#: Beyond this price × rows × variance, a mean's multiplier is so large that rounding spoils it.
_STIFFEST = 1e8


def has_one_kink(loss: Loss) -> bool:
    return len(loss.kinks) == 1 and not (loss.curves or loss.limits)


def has_dual(problem: RowProgram) -> bool:
    """Each variable without curvature gives the dual an equation. One is what libsvm can take."""
    base = problem.base
    if base.rows or not all(has_one_kink(f.loss) for f in problem.families):
        return False
    is_free = not (np.isfinite(base.lower).any() or np.isfinite(base.upper).any())
    if not (is_free and problem.is_separable and problem.is_convex):
        return False
    return (problem.curvatures == 0).sum() <= min(1, base.columns - 1)


def _is_dense(problem: RowProgram) -> bool:
    return not any(family.rows.is_sparse for family in problem.families)


def _is_tall(problem: RowProgram) -> bool:
    """Whether the rows that matter are found sooner by Newton's method than from a Gram matrix."""
    return _WIDE < problem.width < WIDEST and problem.count > 4 * problem.width


def suits_all_rows(problem: RowProgram) -> bool:
    """Solvers are slow on many dense columns, so the dual wins well before it is the smaller."""
    m, n = problem.count, problem.width
    if not _is_dense(problem):
        return 5 * m < n and m <= MAX_QUADRATIC_VARIABLES
    if problem.curvatures.all():  # libsvm needs an intercept
        return m < n
    few = m < (8 if n > 100 else 2) * (n - 1)
    return m <= MAX_GRAM_RECORDS and not _is_tall(problem) and (few or n > _WIDE)


def suits_few_rows(problem: RowProgram) -> bool:
    """Whether the rounds' reduced models are best solved through their duals."""
    if not (_is_dense(problem) and _is_tall(problem)):
        return False
    stiffness = sum(
        f.loss.jumps[0]
        * f.rows.total.weight
        * f.rows.take(f.rows.sample(300))[:, f.moving].var(axis=0)
        @ _inverse(problem.curvatures)[f.columns]
        for f in problem.families
    )
    return bool(stiffness < _STIFFEST)


def _inverse(diagonal: Vector) -> Vector:
    return np.divide(1.0, diagonal, np.zeros(len(diagonal)), where=diagonal > 0)


def solve_dual(problem: RowProgram, batches: Sequence[Batch], how: SolveOptions) -> Answer | None:
    """The optimum on these batches, or None unless the model's own objective confirms it."""
    base, diagonal = problem.base, problem.curvatures
    inverse, free = _inverse(diagonal), np.flatnonzero(diagonal == 0)
    A = stacked([b.family.rows_in_base(b.matrix, base.columns) for b in batches])
    wanted = np.concatenate([b.family.loss.kinks[0] - b.matrix @ b.family.fixed for b in batches])
    lower, upper = (
        np.concatenate([-b.family.loss.segment_slopes[side] * b.weights for b in batches]) + 0.0
        for side in (1, 0)
    )
    E = (A[:, free].toarray() if sparse.issparse(A) else A[:, free]).T
    # libsvm wants the signs of the intercept apart from the kernel.
    signs = np.where(E[0] > 0, -1.0, 1.0) if len(E) else np.ones(len(wanted))
    at_kinks = sum(
        b.weights.sum() * b.family.loss.linear_values(b.family.loss.kinks)[0] + b.constant
        for b in batches
    )
    constant = float(base.cost @ (inverse * base.cost)) / 2 - base.constant - at_kinks
    cost = -wanted - A @ (inverse * base.cost) if base.cost.any() else -wanted
    try:
        K = _gram(A, signs, np.sqrt(inverse))
        program = KernelProgram(K, signs, 1.0, cost, constant, lower, upper, E, base.cost[free])
        solution, _ = solve_kernel(program, how, guess=all(batch.is_whole for batch in batches))
    except LimitError:  # too many rows are undecided for a dual, but perhaps not for the model
        return None
    if solution.status is Status.LIMIT:
        return Answer(solution, batches, through_dual=True).without_figures()
    point = solution.point
    if solution.status is not Status.OPTIMAL or point is None or point.y is None:
        return None

    z = inverse * (point.x @ A - base.cost)
    z[free] = -point.y
    parts = np.split(point.x, np.cumsum([len(batch.weights) for batch in batches])[:-1])
    families = [SolvedRows(b, b.family.x(z), d, False) for b, d in zip(batches, parts, strict=True)]
    objective = float(base.evaluate(z)[-1]) + sum(f.batch.linear_cost(f.x) for f in families)
    gap = abs(objective + point.objective) / (abs(objective) or SMALL_OBJECTIVE)
    if gap > TOLERANCE:
        return None
    checked = Check(z, np.zeros(0), objective, 0.0, -point.objective, gap)
    solution = with_point(replace(solution, message="through the dual"), checked)
    return Answer(solution, batches, z, families, through_dual=True)


def _gram(A: Any, by_row: Vector, by_column: Vector) -> Vector:
    scaled = A * by_column
    scaled *= by_row[:, None]
    return gram_matrix(Matrix(scaled.tocsr() if sparse.issparse(A) else scaled, range(A.shape[1])))
