"""FICO Xpress through its Python package: linear and quadratic models, with integers and SOS."""

import signal
import threading
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import xpress as xp

from marginlab_models import TIME_IS_UP

from ..programs.program import Program
from ..runtime import interruptible
from ..solution import Status
from .base import Claim, Settings, bad_option, gap_to_bound
from .senses import Rows, products_by_row, row_duals, split_rows

_STATUS = {
    "OPTIMAL": Status.OPTIMAL,
    "FEASIBLE": Status.OPTIMAL,
    "INFEASIBLE": Status.INFEASIBLE,
    "UNBOUNDED": Status.UNBOUNDED,
}
_DEFAULTS = {
    "mipabsstop": 0.0,
    # By default a node is cut off unless it promises to be better by these.
    "miprelcutoff": 0.0,
    "mipaddcutoff": 0.0,
    "miptol": 1e-8,
    "feastol": 1e-8,
    "optimalitytol": 1e-8,
    "bargapstop": 1e-9,
}
_CAUTIOUS = {"numericalemphasis": 2, "presolve": 0}

with warnings.catch_warnings():  # it announces the Community licence at the first problem
    warnings.simplefilter("ignore", xp.LicenseWarning)
    xp.problem()


def solve(program: Program, settings: Settings) -> Claim:
    linear, quadratic = split_rows("xpress", program)
    problem, searched = xp.problem(), bool(program.integer.any() or program.ordered_sets)
    limits = {"timelimit": settings.seconds, "miprelstop": gap_to_bound(settings.gap)}
    ours: Any = {"outputlog": int(settings.verbose), **_DEFAULTS, **limits}
    problem.setControl(ours | _CAUTIOUS if settings.cautious else ours)
    for name, value in settings.options.items():
        try:
            problem.setControl(name.lower(), value)
        except (xp.InterfaceError, xp.ModelError, xp.SolverError, TypeError, ValueError):
            known = list(map(str, problem.getControl()))
            raise bad_option("xpress", name.lower(), value, known) from None
    _build(problem, program, linear, quadratic)
    start = time.perf_counter()
    ended, found = interruptible(problem.optimize, problem.interrupt, meanwhile=_ctrl_c_keeper())
    seconds, told = time.perf_counter() - start, problem.attributes

    cause = xp.StopType(told.stopstatus).name
    if cause in ("CTRLC", "USER"):
        raise KeyboardInterrupt
    status, message = _STATUS.get(found.name, Status.ERROR), found.name.lower()
    if ended.name == "STOPPED" and cause != "MIPGAP":
        status, message = Status.LIMIT, TIME_IS_UP if cause == "TIMELIMIT" else cause.lower()
    x = y = None
    if found.name in ("OPTIMAL", "FEASIBLE"):
        x = np.array(problem.getSolution())
    # A non-convex quadratic is searched too.
    searched = searched or told.optimizetypeused != xp.OptimizeType.LP
    if found.name == "OPTIMAL" and not searched:
        y = row_duals(program, linear, quadratic, problem.getDuals())
    bound = told.bestbound if searched and abs(told.bestbound) < xp.infinity else None
    return Claim(status, message, x, y, bound, told.simplexiter + told.bariter, seconds, told.nodes)


def _ctrl_c_keeper() -> Callable[[], Any]:
    """Xpress removes Python's handler as it starts, so that Ctrl-C would end the process."""
    handler = signal.getsignal(signal.SIGINT)
    can_set = callable(handler) and threading.current_thread() is threading.main_thread()
    return lambda: can_set and signal.signal(signal.SIGINT, handler)


def _build(problem: Any, program: Program, linear: Rows, quadratic: Rows) -> None:
    lower, upper = np.clip([program.lower, program.upper], -xp.infinity, xp.infinity).tolist()
    empty = [0] * (program.columns + 1)
    problem.loadLP("", [], [], None, program.cost.tolist(), empty, None, [], [], lower, upper)
    problem.chgObj([-1], [-float(program.constant)])  # it keeps the constant as a right-hand side
    for rows in (linear, quadratic):
        if len(rows.source):
            A = rows.A.indptr.tolist(), rows.A.indices.tolist(), rows.A.data.tolist()
            problem.addRows(rows.sense.tolist(), rows.rhs.tolist(), None, *A)
    *in_rows, in_objective = products_by_row(program, np.append(quadratic.source, program.rows))
    for k, (first, second, values) in enumerate(in_rows, len(linear.source)):
        halves = np.where(np.equal(first, second), values, values / 2)
        problem.addQMatrix(k, first, second, halves.tolist())
    first, second, values = in_objective
    if first:
        doubled = np.where(np.equal(first, second), 2 * values, values)
        problem.chgMQObj(first, second, doubled.tolist())
    if whole := np.flatnonzero(program.integer).tolist():
        problem.chgColType(whole, ["I"] * len(whole))
    for level, members in program.ordered_sets:
        problem.addSets([str(level)], [0, len(members)], members, range(1, len(members) + 1))
