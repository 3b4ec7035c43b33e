"""Any other solver that Pyomo knows, by its name there. It gets the Pyomo model itself."""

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

from ..compile import Compiled
from ..solution import Status
from .base import Claim, Settings, bad_option

_STATUS = {
    **dict.fromkeys(["optimal", "globallyOptimal", "locallyOptimal"], Status.OPTIMAL),
    **dict.fromkeys(["unbounded", "infeasibleOrUnbounded"], Status.UNBOUNDED),
    **dict.fromkeys(["maxTimeLimit", "maxIterations", "maxEvaluations", "feasible"], Status.LIMIT),
    "intermediateNonInteger": Status.LIMIT,
    "infeasible": Status.INFEASIBLE,
}
#: By family, the options that close the gap and tighten tolerances.
_DEFAULTS: dict[str, dict[str, Any]] = {
    "scip": {"limits/gap": 0.0, "numerics/feastol": 1e-8},
    "cbc": {"ratioGap": 0},
    "gurobi": {"MIPGap": 0},
    "cplex": {"mip_tolerances_mipgap": 0},
    "xpress": {"miprelstop": 0},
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


def solve(name: str, compiled: Compiled, settings: Settings) -> Claim:
    family = name.split("_")[0]
    program = compiled.program
    size = program.nonzeros + _TERMS_A_COMPONENT * (program.rows + program.columns)
    handover = size * _SECONDS_A_TERM.get(family, _SECONDS_A_TERM["other"])
    if handover > settings.seconds + GRACE:
        return Claim(Status.LIMIT, TIME_IS_UP)
    seconds = max(settings.seconds - max(handover - GRACE, 0), 1e-3)
    if family == "glpk":
        seconds = max(math.floor(seconds + GRACE), 1)
    limit = {_TIME_OPTIONS[family]: seconds} if family in _TIME_OPTIONS else {}
    options = {**_DEFAULTS.get(family, {}), **limit, **settings.options}
    wants_duals = family != "scip" and not compiled.program.integer.any()

    start = time.perf_counter()
    output = _unpiped(settings.verbose) if family == "scip" else nullcontext()
    with silenced(), output, _dual_suffix(compiled.model, wants_duals):
        solver = pyo.SolverFactory(name)
        try:
            if "persistent" in name:
                solver.set_instance(compiled.model)
            results = solver.solve(
                compiled.model,
                load_solutions=False,
                tee=settings.verbose,
                options=options,
                timelimit=seconds,
            )
        except Exception as error:
            seconds_used = time.perf_counter() - start
            if seconds_used >= seconds:
                return Claim(Status.LIMIT, TIME_IS_UP, seconds=seconds_used)
            for option, value in settings.options.items():
                if (
                    isinstance(error, LookupError)
                    or option in f"{error} {getattr(solver, '_log', '')}"
                ):
                    raise bad_option(name, option, value) from None
            return Claim(Status.ERROR, f"{type(error).__name__}: {error}", seconds=seconds_used)
    seconds_used, iterations = _effort(solver, results, time.perf_counter() - start)
    return replace(_claim(compiled, results), seconds=seconds_used, iterations=iterations)


def _effort(solver: Any, results: Any, whole: float) -> tuple[float, int | None]:
    """The seconds inside the solver, without Pyomo's hand-over, and its iterations if it tells."""
    if (scip := getattr(solver, "_solver_model", None)) and hasattr(scip, "getNLPIterations"):
        return scip.getSolvingTime(), scip.getNLPIterations()
    inside = getattr(results.solver, "time", None)
    glpk_steps = re.findall(r"^[ *+]\s*(\d+):", str(getattr(solver, "_log", "")), re.MULTILINE)
    return inside if isinstance(inside, float) else whole, int(
        glpk_steps[-1]
    ) if glpk_steps else None


@contextmanager
def _dual_suffix(model: Any, wanted: bool) -> Iterator[None]:
    """Pyomo asks a solver for duals exactly when the model has a suffix named ``dual``."""
    original = model.component("dual")
    if original is not None and original.ctype is not pyo.Suffix:
        yield
        return
    model.del_component("dual")
    if wanted:
        model.dual = pyo.Suffix(direction=pyo.Suffix.IMPORT)
    try:
        yield
    finally:
        model.del_component("dual")
        if original is not None:
            model.add_component("dual", original)


def _claim(compiled: Compiled, results: Any) -> Claim:
    outcome = str(results.solver.termination_condition)
    if outcome in ("userInterrupt", "resourceInterrupt"):  # the solver caught Ctrl-C itself
        raise KeyboardInterrupt
    status = _STATUS.get(outcome, Status.ERROR)
    outcome = TIME_IS_UP if outcome == "maxTimeLimit" else outcome
    if not len(results.solution):
        return Claim(status, outcome)

    def read(entries: Any, key: str, components: list[Any]) -> np.ndarray:
        place = {id(component): k for k, component in enumerate(components)}
        values = np.zeros(len(components) + 1)  # solvers leave zeros out; strangers go last
        for symbol, entry in entries.items():
            values[place.get(id(results._smap.getObject(symbol)), -1)] += entry.get(key) or 0.0
        return values[:-1]

    answer = results.solution(0)
    x = read(answer.variable, "Value", compiled.variables)
    y = None
    if any("Dual" in entry for entry in answer.constraint.values()):
        y = compiled.sense * read(answer.constraint, "Dual", compiled.constraints)
    bound = results.problem.lower_bound if compiled.sense > 0 else results.problem.upper_bound
    bound = compiled.sense * float(bound) if isinstance(bound, int | float) else None
    return Claim(status, outcome, x, y, bound)
