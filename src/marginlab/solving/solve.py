"""``solve``: any Pyomo model in, a checked Solution out."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyomo.environ as pyo

from marginlab.errors import InputError, SolverError
from marginlab_models.data import as_positive

from .adapters.base import Claim, Settings
from .attempt import FINAL, Job, Outcome
from .compile import Compiled, compile_model
from .problem_class import CONVEX, ProblemClass, classify
from .program import Program
from .solution import Solution, Status
from .solvers import named_solver, preferred_solvers, suitable_solvers, what_would_work
from .verify import check

#: Seconds after which a solve stops, unless it is given a limit of its own.
DEFAULT_TIME_LIMIT = 3600.0


def solve(
    model: Any,
    solver: str | None = None,
    *,
    time_limit: float | None = None,
    options: Mapping[str, Any] | None = None,
    verbose: bool = False,
    raw: bool = False,
) -> Solution:
    """Solve a Pyomo model, check the answer, and load it into the model if it is feasible.

    ``solver=None`` chooses by problem class and size, and tries the next solver when one fails. A
    named solver is never replaced. ``time_limit`` is in seconds for the whole call. ``options`` go
    to the named solver under its own names. ``verbose`` shows its log. ``raw`` turns off rescaling
    and polishing, so that the result shows what the solver does by itself.
    """
    start = time.monotonic()
    deadline = deadline_after(time_limit)
    compiled = compile_model(model)
    if not isinstance(options, Mapping | None):
        raise InputError(f"options must map the solver's option names to values, not {options!r}.")
    if options and solver is None:
        raise InputError("Options belong to one solver, so name it with solver=.")
    settings = Settings(0.0, dict(options or {}), verbose)
    solution = solve_program(compiled.program, deadline, solver, settings, raw, compiled)
    _load(solution)
    return replace(solution, seconds=time.monotonic() - start)


def deadline_after(time_limit: float | None) -> float:
    """The ``time.monotonic()`` at which a call with this limit has to stop."""
    if time_limit is None:
        return time.monotonic() + DEFAULT_TIME_LIMIT
    return time.monotonic() + min(
        as_positive(1e6 if time_limit == np.inf else time_limit, "time_limit"), 1e6
    )


def seconds_until(deadline: float) -> float:
    """A ``time_limit`` for the next of several solves that share a deadline."""
    return max(deadline - time.monotonic(), 1e-9)


def solve_program(
    program: Program,
    deadline: float,
    solver: str | None = None,
    settings: Settings | None = None,
    raw: bool = False,
    compiled: Compiled | None = None,
) -> Solution:
    """Solve a program in arrays. Without ``compiled``, only the embedded solvers can take it."""
    job = Job(program, classify(program), deadline, raw, compiled)
    if solver is not None:
        candidates = [named_solver(solver, job.problem_class)]
    else:
        preferred = preferred_solvers(job.problem_class, program)
        candidates = [s for s in preferred if s.package or compiled]

    outcomes: list[tuple[str, Outcome]] = []
    for candidate in candidates:
        if candidate.version is not None:
            outcomes.append((candidate.name, job.attempt(candidate, settings or Settings(0.0))))
            if outcomes[-1][1].status in FINAL or job.seconds_left < 0.05:
                break
    if not outcomes:
        raise SolverError(what_would_work(job.problem_class))
    solution = _solution(job, outcomes)
    if solver is not None and solution.status not in FINAL and job.seconds_left >= 0.05:
        others = [name for name in suitable_solvers(job.problem_class) if name != solution.solver]
        advice = f" With solver=None, others are tried: {', '.join(others)}." * bool(others)
        return replace(solution, message=solution.message + advice)
    return solution


def check_solution(model: Any, duals: Mapping[Any, float], solver: str) -> Solution:
    """Judge the values now in ``model``, with duals by constraint, as a solver's answer."""
    start = time.monotonic()
    compiled = compile_model(model)
    program = compiled.program
    job = Job(program, classify(program), deadline_after(None), compiled=compiled)
    y = compiled.sense * np.array([duals.get(row, 0.0) for row in compiled.constraints])
    assert program.start is not None
    point = check(program, job.units, program.start, y)
    outcome = Outcome(*job.judge(Claim(Status.OPTIMAL, ""), point), point)
    return replace(_solution(job, [(solver, outcome)]), seconds=time.monotonic() - start)


def _solution(job: Job, outcomes: list[tuple[str, Outcome]]) -> Solution:
    name, last = outcomes[-1]
    status, message, point = last.status, last.message, last.point
    if status not in FINAL:
        message = "; ".join(f"{n} ended {o.status} ({o.message})" for n, o in outcomes) + "."
    elif status is Status.UNBOUNDED and message and job.compiled is not None:
        status = _settle_unbounded(job)
    if status in (Status.INFEASIBLE, Status.UNBOUNDED):
        point = None

    figures: dict[str, Any] = {}
    if point is not None:
        sense = job.compiled.sense if job.compiled else 1
        is_bound = point.y is None or (job.problem_class in CONVEX and point.proved)
        figures = {
            "objective": sense * point.objective + 0.0,
            "bound": sense * point.bound + 0.0 if point.bound is not None and is_bound else None,
            "violation": float(point.violation),
            "gap": point.gap,
        }
        if status is Status.LIMIT and not point.feasible:
            figures["objective"] = None
    return Solution(
        status,
        name,
        job.problem_class,
        message,
        iterations=last.iterations,
        solver_seconds=sum(outcome.solver_seconds for _, outcome in outcomes),
        attempts=tuple((n, outcome.status) for n, outcome in outcomes),
        compiled=job.compiled,
        point=point,
        **figures,
    )


def _settle_unbounded(job: Job) -> Status:
    """MILP solvers say "unbounded or infeasible". It is the former if a feasible point exists."""
    if job.problem_class is not ProblemClass.MILP:
        return Status.UNBOUNDED
    status = solve_program(job.program.without_objective(), job.deadline).status
    return Status.UNBOUNDED if status is Status.OPTIMAL else status


def _load(solution: Solution) -> None:
    compiled, point = solution.compiled, solution.point
    if compiled is None or point is None or not point.feasible:
        return
    compiled.load(point.x)
    suffix = compiled.model.component("dual")
    if suffix is not None and suffix.ctype is pyo.Suffix:
        suffix.clear()
        suffix.update(solution.duals)
