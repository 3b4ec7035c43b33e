"""One run, as a worker process makes it: build, hand over, solve and check."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from marginlab import solving
from marginlab.errors import MarginlabError, SolverError
from marginlab.reduction import solve_reduced
from marginlab.solving import Program, Settings, Solution
from marginlab_models import hard_margin, hitting_set, m3

from ..fingerprint import Pickled
from ..instances.inputs import arguments_for, built
from ..results.store import Row
from .machine import AUTO, OWN_ALGORITHM

Send = Callable[[Row], None]

#: By instance and formulation, the relaxations that this process has solved.
_relaxations: dict[tuple[str, str], float | None] = {}


@dataclass(frozen=True)
class SolverConfig:
    """A solver with one value for each of its options."""

    name: str
    #: An included solver's name, AUTO, or the user's own algorithm.
    solver: str | solving.Solver
    options: Mapping[str, Any]
    raw: bool
    reduce: bool

    @property
    def software(self) -> str:
        """What the machine must have for it. The user's own algorithm comes with the task."""
        return self.solver if isinstance(self.solver, str) else OWN_ALGORITHM


@dataclass(frozen=True)
class Task:
    key: str
    #: The columns that say which run this is.
    labels: Mapping[str, Any]
    #: A function that returns the data; the builder with its settings; and the SolverConfig.
    instance: Pickled
    recipe: Pickled
    config: Pickled
    software: str
    time_limit: float
    memory_limit: float
    gap_limit: float = 0.0


def run_task(task: Task, send: Send) -> Row:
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


def _run(task: Task, send: Send) -> Row:
    # Unpacked afresh each time, so that code which changes its data harms no other run.
    config, (builder, settings) = task.config.load(), task.recipe.load()
    solver = None if config.solver == AUTO else config.solver
    if solver is not None and (named := solving.find_solver(solver)).version is None:
        message = f"{named.name} is not installed ({named.advice})"
        return {"status": "unsuitable", "message": message}
    _warm_up(task.software, config.reduce)
    positional, keywords = arguments_for(builder, task.instance.load()(), settings)

    send({"stage": "solving" if config.reduce else "building"})
    if config.reduce:
        keywords |= {"solver": solver, "options": config.options, "gap": task.gap_limit}
        return _reduced(task, builder, positional, keywords, send)
    start = time.monotonic()
    model = built(builder, positional, keywords)
    build_seconds = time.monotonic() - start
    send({"build_seconds": build_seconds})

    before = time.monotonic()
    compiled = solving.compile_model(model)
    compile_seconds = time.monotonic() - before
    send({"stage": "solving", **model_size(compiled.program)})

    before, settings = time.monotonic(), Settings(0.0, config.options, gap=task.gap_limit)
    deadline = before + task.time_limit - build_seconds - compile_seconds
    try:
        solution = solving.solve_program(
            compiled.program, deadline, solver, settings, config.raw, compiled
        )
    except SolverError as error:
        return {"status": "error" if solver is None else "unsuitable", "message": str(error)}
    row = _outcome(task, solution, compile_seconds + time.monotonic() - before, build_seconds)
    return _with_relaxation(task, row, (solution.compiled or compiled).program, send)


def _with_relaxation(task: Task, row: Row, program: Program, send: Send) -> Row:
    """Add the optimum without integrality: off the clock, and once for each model."""
    if not (program.integer.any() or program.ordered_sets):
        return row
    send(row | {"stage": "relaxing"})
    if (model := (task.instance.digest, task.recipe.digest)) not in _relaxations:
        _relaxations[model] = None
        relaxed = replace(program, integer=np.zeros_like(program.integer), ordered_sets=())
        with suppress(Exception):
            if solving.classify(relaxed) in solving.CONVEX:
                found = solving.solve_program(relaxed, time.monotonic() + task.time_limit)
                if found.status == "optimal" and found.objective is not None:
                    _relaxations[model] = found.objective * (-1 if row["sense"] == "max" else 1)
    return row | {"relaxation": _relaxations[model]}


def _reduced(task: Task, builder: Any, data: list[Any], keywords: Row, send: Send) -> Row:
    start = time.monotonic()
    try:
        reduced = solve_reduced(builder, *data, time_limit=task.time_limit, **keywords)
    except SolverError as error:
        # A failed solve carries its solution. Without one, no solver took the model.
        if (failed := getattr(error, "solution", None)) is None:
            return {"status": "unsuitable", "message": str(error)}
        return _outcome(task, failed, time.monotonic() - start, 0.0)
    row = _outcome(task, reduced.solution, time.monotonic() - start, 0.0)
    row |= model_size(reduced.program) if reduced.program else {}
    if reduced.route.kind != "whole" or not reduced.program:
        return row
    row["message"] = row["message"] or str(reduced.route)
    return _with_relaxation(task, row, reduced.program, send)


def _outcome(task: Task, solution: Solution, seconds: float, build_seconds: float) -> Row:
    point, compiled = solution.point, solution.compiled
    seconds -= solution.reference_seconds  # our own solve, which checks an answer without duals
    # The user's own algorithm may report any time, and counts of any type.
    inside = min(solution.solver_seconds, seconds)
    counts = {"iterations": solution.iterations, "nodes": solution.nodes}
    row = {
        "status": str(solution.status),
        "message": solution.message,
        "answered_by": solution.solver,
        "sense": "max" if compiled and compiled.sense < 0 else "min",
        **{name: getattr(solution, name) for name in ("objective", "bound", "violation", "gap")},
        "proof": None,
        **{name: None if count is None else int(count) for name, count in counts.items()},
        "handover_seconds": seconds - inside,
        "solve_seconds": inside,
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
    # The user's own algorithm may take only their models, but ours check its answers.
    for name in (
        solving.SOLVERS if solver == AUTO else [None if solver == OWN_ALGORITHM else solver]
    ):
        D, dual = [[1.0, 2.0], [2.0, 1.0]], m3(np.eye(2), [1, -1], C=2)
        for model in (hard_margin(D, norm=1), hard_margin(D), dual, hitting_set([[0, 1], [1, 2]])):
            with suppress(MarginlabError):
                solving.solve(model, name, time_limit=5)
