"""Any other solver that Pyomo knows, by its name there. It gets the program as a model."""

import logging
import math
import re
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.common import tee
from pyomo.common.enums import CaptureOutputMode
from pyomo.common.log import LoggingIntercept

from marginlab_models import GRACE, TIME_IS_UP

from ..programs.program import Program, Vector
from ..solution import Status
from .base import Claim, Settings, bad_option, gap_to_bound
from .rebuilt import rebuilt

_STATUS = {
    **dict.fromkeys(["optimal", "globallyOptimal", "locallyOptimal"], Status.OPTIMAL),
    **dict.fromkeys(["unbounded", "infeasibleOrUnbounded"], Status.UNBOUNDED),
    **dict.fromkeys(["maxTimeLimit", "maxIterations", "maxEvaluations", "feasible"], Status.LIMIT),
    "intermediateNonInteger": Status.LIMIT,
    "infeasible": Status.INFEASIBLE,
}
#: By family, the option that holds the relative gap at which a search stops.
_GAP_OPTIONS = {
    "scip": "limits/gap",
    "cbc": "ratioGap",
    "glpk": "mipgap",
    "gurobi": "MIPGap",
    "cplex": "mip_tolerances_mipgap",
    "xpress": "miprelstop",
}
#: The direct interfaces of these families never read Pyomo's ``timelimit``.
_TIME_OPTIONS = {"gurobi": "TimeLimit", "cplex": "timelimit", "xpress": "timelimit"}
#: Pyomo's hand-over cannot be interrupted and counts against no solver's limit, so this generous
#: estimate of it is set aside. A variable or a constraint costs as much as several terms.
_SECONDS_A_TERM, _TERMS_A_COMPONENT = {"scip": 5e-6, "other": 2e-6}, 5
#: Pyomo's interfaces share temporary files, loggers and the capture of stdout.
_ONE_AT_A_TIME = threading.RLock()


@contextmanager
def silenced() -> Iterator[None]:
    """Mute Pyomo's log, and keep other threads from capturing stdout meanwhile."""
    with _ONE_AT_A_TIME, LoggingIntercept(module="pyomo", level=logging.CRITICAL):
        yield


@contextmanager
def _unpiped(verbose: bool) -> Iterator[None]:
    """Send native output straight to the terminal, or nowhere.

    Pyomo would send it down a pipe that a Python thread empties. SCIP holds the interpreter's lock,
    so that thread never runs, and SCIP blocks for ever once the pipe is full.
    """
    with ExitStack() as stack:
        stack.callback(setattr, tee, "OVERRIDE_CAPTURE_OUTPUT", tee.OVERRIDE_CAPTURE_OUTPUT)
        tee.OVERRIDE_CAPTURE_OUTPUT = CaptureOutputMode.DISABLE_FD_CAPTURE
        for descriptor in () if verbose else (1, 2):
            stack.enter_context(tee.redirect_fd(descriptor, synchronize=False))
        yield


def known_names() -> list[str]:
    return sorted(name for name in pyo.SolverFactory if not name.startswith("_"))


def version(name: str) -> str | None:
    """The installed version, or None if Pyomo cannot run this solver here."""
    with silenced():
        try:
            solver = pyo.SolverFactory(name)
            if not solver.available(exception_flag=False):
                return None
            if name == "scip_direct":  # Pyomo reports the version of the Python bindings
                return str(import_module("pyscipopt").Model().version())
            return ".".join(map(str, (solver.version() or ["unknown"])[:3]))
        except Exception:
            return None


def solve(name: str, program: Program, settings: Settings) -> Claim:
    family = name.split("_")[0]
    size = program.nonzeros + _TERMS_A_COMPONENT * (program.rows + program.columns)
    handover = size * _SECONDS_A_TERM.get(family, _SECONDS_A_TERM["other"])
    if handover > settings.seconds + GRACE:
        return Claim(Status.LIMIT, TIME_IS_UP)
    end = time.monotonic() + settings.seconds - max(handover - GRACE, 0)
    model = rebuilt(program)
    seconds = max(end - time.monotonic(), 1e-3)
    if family == "glpk":
        seconds = max(math.floor(seconds + GRACE), 1)
    ours = {
        _TIME_OPTIONS.get(family): seconds,
        _GAP_OPTIONS.get(family): gap_to_bound(settings.gap),
        "numerics/feastol" if family == "scip" else None: 1e-8,
    }
    options = {name: value for name, value in ours.items() if name} | dict(settings.options)
    if family != "scip" and not program.integer.any():
        model.dual = pyo.Suffix(direction=pyo.Suffix.IMPORT)

    start = time.perf_counter()
    output = _unpiped(settings.verbose) if family == "scip" else nullcontext()
    with silenced(), output:
        solver = pyo.SolverFactory(name)
        try:
            if "persistent" in name:
                solver.set_instance(model)
            how = {"tee": settings.verbose, "options": options, "timelimit": seconds}
            results = solver.solve(model, load_solutions=False, **how)
        except Exception as error:
            used = time.perf_counter() - start
            if used >= seconds:
                return Claim(Status.LIMIT, TIME_IS_UP, seconds=used)
            said = f"{error} {getattr(solver, '_log', '')}"
            for option, value in settings.options.items():
                if isinstance(error, LookupError) or option in said:
                    raise bad_option(name, option, value) from None
            return Claim(Status.ERROR, f"{type(error).__name__}: {error}", seconds=used)
    used = time.perf_counter() - start
    outcome = str(results.solver.termination_condition)
    if outcome in ("userInterrupt", "resourceInterrupt"):  # the solver caught Ctrl-C itself
        raise KeyboardInterrupt
    message = TIME_IS_UP if outcome == "maxTimeLimit" else outcome
    x, y = _point(program, model, results) if len(results.solution) else (None, None)
    bound = results.problem.lower_bound
    bound = float(bound) if isinstance(bound, int | float) else None
    inside = getattr(results.solver, "time", None)
    seconds = inside if isinstance(inside, float) else used
    claim = Claim(_STATUS.get(outcome, Status.ERROR), message, x, y, bound, seconds=seconds)
    if family == "scip" and hasattr(solver, "_solver_model"):
        return _as_scip_tells(claim, solver._solver_model)
    if family == "glpk":
        return _as_glpk_tells(claim, str(getattr(solver, "_log", "")))
    if family == "cbc" and re.search(r"Optimal solution found$", solver._log, re.MULTILINE):
        claim = replace(claim, bound=results.problem.upper_bound)  # Pyomo may give the root's
    counts = results.solver.statistics
    told = (
        counts.black_box.number_of_iterations,
        counts.branch_and_bound.number_of_created_subproblems,
    )
    iterations, nodes = (count if isinstance(count, int) else None for count in told)
    return replace(claim, iterations=iterations, nodes=nodes)


def _as_scip_tells(claim: Claim, scip: Any) -> Claim:
    """Pyomo passes on neither SCIP's counts nor all of its limits."""
    bound, outcome = scip.getDualbound(), scip.getStatus()
    if outcome == "gaplimit":
        claim = replace(claim, status=Status.OPTIMAL)
    elif outcome.endswith("limit") and claim.message != TIME_IS_UP:
        claim = replace(claim, status=Status.LIMIT, message=outcome)
    return replace(
        claim,
        bound=None if scip.isInfinity(abs(bound)) else bound,
        iterations=scip.getNLPIterations(),
        seconds=scip.getSolvingTime(),
        nodes=scip.getNTotalNodes(),
    )


def _as_glpk_tells(claim: Claim, log: str) -> Claim:
    """GLPK gives its counts, and the bound of an unfinished search, only in its log."""
    if steps := re.findall(r"^[ *+]\s*(\d+):", log, re.MULTILINE):
        claim = replace(claim, iterations=int(steps[-1]))
    # Such as "+  1234: mip =  1.2e+02 >=  1.1e+02   8.3% (12; 340)", with open and closed nodes.
    if lines := re.findall(r"^\+.*>=\s+(-?\d\S*)?.*\((\d+); (\d+)\)$", log, re.MULTILINE):
        bounds = [float(bound) for bound, _, _ in lines if bound]
        claim = replace(claim, nodes=sum(map(int, lines[-1][1:])))
        at_gap = "GAP TOLERANCE REACHED" in log
        if bounds and (at_gap or claim.status is Status.LIMIT):
            status = Status.OPTIMAL if at_gap else Status.LIMIT
            claim = replace(claim, status=status, bound=bounds[-1])
    return claim


def _point(program: Program, model: Any, results: Any) -> tuple[Vector, Vector | None]:
    """The values and any duals. Solvers leave out zeros, and variables that appear nowhere."""
    answer = results.solution(0)
    x, y = np.clip(0.0, program.lower, program.upper), np.zeros(program.rows)
    for symbol, entry in answer.variable.items():
        if _is_member(variable := results._smap.getObject(symbol), model.x):
            x[variable.index()] = entry.get("Value") or 0.0
    for symbol, entry in answer.constraint.items():
        if _is_member(row := results._smap.getObject(symbol), model.row):
            y[row.index()] += entry.get("Dual") or 0.0  # a range may have been written as two rows
    return x, y if any("Dual" in entry for entry in answer.constraint.values()) else None


def _is_member(entry: Any, component: Any) -> bool:
    return hasattr(entry, "index") and entry.parent_component() is component
