"""HiGHS through highspy: LP, MILP and convex QP."""

import time
from typing import Any

import highspy
import numpy as np

from marginlab_models import TIME_IS_UP

from ..programs.program import Program
from ..runtime import interruptible
from ..solution import Status
from .base import Claim, Settings, bad_option

_STATUS = {
    "kOptimal": Status.OPTIMAL,
    "kInfeasible": Status.INFEASIBLE,
    # Which of the two it is gets settled with every other claim of this kind.
    **dict.fromkeys(["kUnbounded", "kUnboundedOrInfeasible"], Status.UNBOUNDED),
    **dict.fromkeys(["kTimeLimit", "kIterationLimit", "kMemoryLimit"], Status.LIMIT),
    **dict.fromkeys(["kSolutionLimit", "kObjectiveBound", "kObjectiveTarget"], Status.LIMIT),
}
#: The smallest ``small_matrix_value`` that HiGHS accepts. Its default is 1e-9.
_LEAST_NEGLIGIBLE = 1e-12
#: An LP with up to this many terms is solved before anyone could press Ctrl-C.
_SMALL = 20_000
#: With so many columns a row, presolve spends far longer comparing them than the simplex takes.
_WIDE = 200


def solve(program: Program, settings: Settings) -> Claim:
    """Solve with a new Highs object, so that no option leaks from one solve into the next."""
    highs, mixed = highspy.Highs(), bool(program.integer.any())
    for name, value in {**_defaults(program, settings), **settings.options}.items():
        _set_option(highs, name, value)
    if _pass(highs, program) == highspy.HighsStatus.kError:
        return Claim(Status.ERROR, "HiGHS rejected the model; its coefficients may be too large")
    if settings.warm_start and program.start is not None and not settings.cautious:
        highs.setSolution(program.columns, np.arange(program.columns), program.start)

    start = time.perf_counter()
    # HiGHS fixes its number of threads at the first solve in each calling thread.
    if mixed or program.nonzeros > _SMALL or "threads" in settings.options:
        interruptible(highs.run, cancel=lambda: highs.setOptionValue("time_limit", 0.0))
    else:
        highs.run()
    seconds = time.perf_counter() - start

    outcome, info, answer = highs.getModelStatus(), highs.getInfo(), highs.getSolution()
    status = _STATUS.get(outcome.name, Status.ERROR)
    x = np.array(answer.col_value) if answer.value_valid else None
    y = np.array(answer.row_dual) if answer.dual_valid and not mixed else None
    counts = (info.simplex_iteration_count, info.ipm_iteration_count, info.qp_iteration_count)
    iterations = sum(max(count, 0) for count in counts)
    bound, nodes = (info.mip_dual_bound, max(info.mip_node_count, 0)) if mixed else (None, None)
    message = TIME_IS_UP if outcome.name == "kTimeLimit" else highs.modelStatusToString(outcome)
    return Claim(status, message, x, y, bound, iterations, seconds, nodes)


def _defaults(program: Program, settings: Settings) -> dict[str, Any]:
    # Starting threads takes longer than the whole search of a small MILP.
    is_small_search = program.integer.any() and program.nonzeros <= _SMALL
    is_wide_lp = not program.integer.any() and program.columns > _WIDE * (program.rows + 1)
    return ({"threads": 1} if is_small_search else {}) | {
        # Presolve works to tolerances too, and can cut off the optimum of a nearly singular model.
        "presolve": "off" if settings.cautious or is_wide_lp else "choose",
        "output_flag": settings.verbose,
        "time_limit": float(settings.seconds),
        "mip_rel_gap": settings.gap,
        "mip_abs_gap": 0.0,
        "mip_feasibility_tolerance": 1e-8,
        "primal_feasibility_tolerance": 1e-9,
        "dual_feasibility_tolerance": 1e-9,
        "small_matrix_value": _LEAST_NEGLIGIBLE if settings.cautious else _negligible(program),
        # The default of 1e-7 moves the sixth digit when C is large.
        "qp_regularization_value": 1e-12,
        # The QP solver can cycle for ever on a singular Hessian, which every soft margin has.
        "qp_iteration_limit": min(2000 + 50 * (program.rows + program.columns), 2**31 - 1),
        "qp_nullspace_limit": max(4000, program.columns),
    }


def _negligible(program: Program) -> float:
    """The size below which HiGHS drops a coefficient: never one of the model's, if it can help it.

    Its presolve drops its own rounding errors by the same rule. If it keeps them, it can cut off
    the optimum of a MILP with collinear columns, which no check of ours would notice.
    """
    smallest = np.abs(program.matrix.value).min(initial=1.0)
    return float(np.clip(smallest / 2, _LEAST_NEGLIGIBLE, 1e-9))


def _set_option(highs: Any, name: str, value: Any) -> None:
    try:
        accepted = highs.setOptionValue(name, value) != highspy.HighsStatus.kError
    except TypeError:
        accepted = False
    if not accepted:
        exists = highs.getOptionType(name)[0] != highspy.HighsStatus.kError
        known = None if exists else [n for n in dir(highspy.HighsOptions) if n[0] != "_"]
        raise bad_option("highs", name, value, known)


def _pass(highs: Any, program: Program) -> Any:
    n, m = program.columns, program.rows
    matrices = list(program.matrix.by_column(m, n))
    sizes = [n, m, len(matrices[-1])]
    formats = [int(highspy.MatrixFormat.kColwise)]
    if len(program.products.row):
        P = program.curvature(m)
        lower_triangle = P.where(P.row >= P.column).csc(n, n)
        sizes.append(lower_triangle.nnz)
        formats.append(int(highspy.HessianFormat.kTriangular))
        matrices += [lower_triangle.indptr, lower_triangle.indices, lower_triangle.data]
    return highs.passModel(
        *sizes,
        *formats,
        int(highspy.ObjSense.kMinimize),
        program.constant,
        program.cost,
        program.lower,
        program.upper,
        program.row_lower,
        program.row_upper,
        *matrices,
        program.integer.astype(np.int32),
    )
