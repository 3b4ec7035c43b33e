"""One run, as a worker process makes it: build, hand over, solve and check."""

import pickle
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

from marginlab import solving
from marginlab.errors import MarginlabError, SolverError
from marginlab.reduction import solve_reduced
from marginlab.solving import Program, Settings, Solution
from marginlab_models import hard_margin

from .fingerprint import Pickled
from .inputs import arguments_for, built
from .machine import AUTO
from .store import Row


@dataclass(frozen=True)
class SolverConfig:
    """A solver with one value for each of its options."""

    name: str
    solver: str
    options: Mapping[str, Any]
    raw: bool
    reduce: bool


@dataclass(frozen=True)
class Task:
    key: str
    #: The columns that say which run this is.
    labels: Mapping[str, Any]
    #: A function that returns the data; and the builder with its settings.
    instance: Pickled
    recipe: Pickled
    config: SolverConfig
    time_limit: float
    memory_limit: float


def run_task(task: Task, send: Callable[[Row], None]) -> Row:
    """The run's outcome. What is known earlier goes to ``send``, so that a kill cannot lose it."""
    try:
        return _run(task, send)
    except MemoryError as error:
        return {"status": "memory", "message": f"out of memory: {error}"}
    except MarginlabError as error:
        return {"status": "error", "message": str(error)}
    except Exception as error:
        return {"status": "error", "message": f"{type(error).__name__}: {error}"}


def model_size(program: Program) -> Row:
    return {
        "problem_class": str(solving.solved_class(program)),
        "variables": program.columns,
        "constraints": program.rows,
        "nonzeros": program.nonzeros,
    }


def _run(task: Task, send: Callable[[Row], None]) -> Row:
    if (
        task.config.solver != AUTO
        and (named := solving.find_solver(task.config.solver)).version is None
    ):
        return {
            "status": "unsuitable",
            "message": f"{named.name} is not installed ({named.advice})",
        }
    _warm_up(task.config.solver, task.config.reduce)
    # Unpacked afresh each time, so that a builder which changes its data harms no other run.
    builder, settings = pickle.loads(task.recipe.content)
    positional, keywords = arguments_for(builder, pickle.loads(task.instance.content)(), settings)
    solver = None if task.config.solver == AUTO else task.config.solver

    send({"stage": "solving" if task.config.reduce else "building"})
    start = time.monotonic()
    if task.config.reduce:
        return _reduced(task, solver, builder, positional, keywords)
    model = built(builder, positional, keywords)
    build_seconds = time.monotonic() - start
    send({"build_seconds": build_seconds})

    before = time.monotonic()
    compiled = solving.compile_model(model)
    compile_seconds = time.monotonic() - before
    send({"stage": "solving", **model_size(compiled.program)})

    before, settings = time.monotonic(), Settings(0.0, task.config.options)
    deadline = before + task.time_limit - build_seconds - compile_seconds
    try:
        solution = solving.solve_program(
            compiled.program, deadline, solver, settings, task.config.raw, compiled
        )
    except SolverError as error:
        return {"status": "error" if solver is None else "unsuitable", "message": str(error)}
    return _outcome(task, solution, compile_seconds + time.monotonic() - before, build_seconds)


def _reduced(task: Task, solver: str | None, builder: Any, data: list[Any], keywords: Row) -> Row:
    start = time.monotonic()
    how: Row = {"solver": solver, "time_limit": task.time_limit, "options": task.config.options}
    try:
        reduced = solve_reduced(builder, *data, **how, **keywords)
    except SolverError as error:
        # A failed solve carries its solution. Without one, no solver took the model.
        if (failed := getattr(error, "solution", None)) is None:
            return {"status": "unsuitable", "message": str(error)}
        return _outcome(task, failed, time.monotonic() - start, 0.0)
    row = _outcome(task, reduced.solution, time.monotonic() - start, 0.0)
    if reduced.route.kind == "whole":
        row["message"] = row["message"] or str(reduced.route)
    return row | (model_size(reduced.program) if reduced.program else {})


def _outcome(task: Task, solution: Solution, seconds: float, build_seconds: float) -> Row:
    point, compiled = solution.point, solution.compiled
    row = {
        "status": str(solution.status),
        "message": solution.message,
        "answered_by": solution.solver,
        "sense": "max" if compiled and compiled.sense < 0 else "min",
        **{name: getattr(solution, name) for name in ("objective", "violation", "gap")},
        "proof": None,
        "iterations": solution.iterations,
        "handover_seconds": max(seconds - solution.solver_seconds, 0.0),
        "solve_seconds": solution.solver_seconds,
        "seconds": seconds,
        "total_seconds": build_seconds + seconds,
    }
    if point is not None and point.proved and solution.bound is not None:
        row["proof"] = "bound" if point.y is None else "duals"
    if build_seconds + seconds > task.time_limit and solution.status != "limit":
        row |= {"status": "limit", "message": f"ended {solution.status} after the time limit"}
    return row


@cache
def _warm_up(solver: str, reduce: bool) -> None:
    """Pay for imports and first calls before any clock runs."""
    if reduce:
        import_module("sklearn.svm")
    for name in solving.SOLVERS if solver == AUTO else [solver]:
        for norm in (1, 2):
            with suppress(MarginlabError):
                solving.solve(hard_margin([[1.0, 2.0], [2.0, 1.0]], norm=norm), name, time_limit=5)
