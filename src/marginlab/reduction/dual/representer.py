"""Solve a model with a smooth loss and very many weights, in the span of its rows."""

import time

import numpy as np
from scipy import sparse

from marginlab.solving import SMALL_OBJECTIVE, TOLERANCE, Check, Solution, Status, classify

from ..newton.stacked_rows import StackedRows
from ..newton.weightings import RowSpan, minimise
from ..programs.answer import Answer, SolvedRows, with_point
from ..programs.batch import Batch
from ..programs.row_program import RowProgram
from ..route import NotReducible
from ..rows.ids import NO_ROWS

#: With fewer weights than this, whole Newton steps are as quick.
_WIDE = 100
#: So they are with more rows a weight than the second of these. A dense table's limit rises from
#: the first to that with its width, as conjugate gradients pass over it hundreds of times.
_TALL = 4, 20
#: The last step moves the leads by less than this share.
_LAST_STEP = 1e-9


def solve_in_span(problem: RowProgram, deadline: float) -> Answer | None:
    """The optimum, or None unless the model has this form and its own gradient confirms it."""
    if problem.width < _WIDE or problem.is_kinked or not problem.is_curved:
        return None
    if (start := time.monotonic()) > deadline:
        return None
    try:
        rows = StackedRows(problem)
        curvatures = RowSpan.curvatures(rows)
        tall = _TALL[1] if sparse.issparse(rows.table) else np.clip(problem.width / _WIDE, *_TALL)
        if curvatures is None or rows.table.shape[0] > tall * problem.width:
            return None
        space = RowSpan(rows, [rows.table], curvatures)
        z = space.points(minimise(space, space.start(1), rows.weights, _LAST_STEP))[:, 0]
    except NotReducible:
        return None

    gradient, objective = problem.loss_gradient(problem.views(z)), problem.objective(z)
    # The duality gap at the rows' slopes, and what an intercept's gradient could still gain.
    excess = (gradient[rows.columns] + curvatures * z[rows.columns]) ** 2 @ (0.5 / curvatures)
    excess += np.abs(gradient[rows.beside]) @ (1 + np.abs(z[rows.beside]))
    gap = float(excess / max(abs(objective), SMALL_OBJECTIVE))
    if not (gap <= TOLERANCE / 10 and space.is_feasible(z)):
        return None
    seconds = time.monotonic() - start
    solution = Solution(Status.OPTIMAL, "newton", classify(problem.base), solver_seconds=seconds)
    point = Check(z, np.zeros(problem.base.rows), objective, 0.0, float(objective - excess), gap)
    # The curves give their own duals, so only a linear part of the loss needs a copy of its rows.
    batches = [
        Batch.plain(f, f.rows.all_ids() if f.loss.slope else NO_ROWS) for f in problem.families
    ]
    solved = [SolvedRows(b, b.family.x(z), -b.family.loss.slope * b.weights, True) for b in batches]
    return Answer(with_point(solution, point), batches, z, solved, through_dual=True)
