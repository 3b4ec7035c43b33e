"""Solve a model on few rows, check the answer on all of them, and repeat until it holds.

Every reduced model is a relaxation of the whole one. So its optimum is the whole model's as soon
as it costs no more on all rows than it did on the few.
"""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyomo.environ as pyo

from marginlab_models import dot

from ..compile import compile_model
from ..least_norm import least_norm
from ..problem_class import CONVEX, classify
from ..program import Indices, Vector
from ..runtime import one_blas_thread, paused_collector
from ..solution import Solution, Status
from ..solve import deadline_after, seconds_until, solve
from ..verify import TOLERANCE
from . import choice
from .batch import Batch
from .guess import Guess, Newton
from .rows import Pull, Rows, View

log = logging.getLogger("marginlab")

#: Beyond this many variables a Newton step costs more than the rows that it saves.
_WIDEST_GUESS = 1200


@dataclass(frozen=True)
class RowModel:
    """A formulation as the engine sees it: rows over a vector x, and a way to build the model."""

    families: Sequence[Rows]
    #: The Pyomo model for one batch of each family. Slacks, if any, are in the same order.
    build: Callable[[Sequence[Batch]], Any]
    #: The model's variables that make up x.
    variables: Callable[[Any], list[Any]]
    #: The price C of a unit of shortfall, or None if every row must hold.
    cost: float | None = None
    p: float = 1.0
    #: Where optima may not be unique, the variables whose Euclidean norm decides among them.
    shortest: Callable[[Any], Any] | None = None
    #: For models in which x is not a list of variables: x from a solution, and a guess at it.
    point: Callable[[Solution, Sequence[Batch]], Vector] | None = None
    guess: Callable[[], Guess] | None = None

    @property
    def count(self) -> int:
        return sum(rows.count for rows in self.families)

    @property
    def width(self) -> int:
        return self.families[0].width

    def every_row(self) -> list[Batch]:
        choice.check_size(self.count, self.families)
        return [Batch.plain(rows, rows.all_ids()) for rows in self.families]


@dataclass(frozen=True)
class Result:
    """The last model and its solution, with figures that hold for all rows if it is optimal."""

    solution: Solution
    model: Any
    batches: Sequence[Batch]
    x: Vector
    unique: bool | None = None

    @property
    def whole(self) -> bool:
        return all(len(batch.ids) == batch.rows.count for batch in self.batches)

    def by_batch(self, values: Vector) -> list[Vector]:
        return np.split(values, np.cumsum([len(batch.weights) for batch in self.batches])[:-1])


def solve_rows(
    problem: RowModel,
    solver: str | None = None,
    *,
    time_limit: float | None = None,
    options: Mapping[str, Any] | None = None,
    reduce: bool = True,
) -> Result:
    """The optimum over all rows. With ``reduce=False`` the solver gets them all."""
    start = time.monotonic()
    run = _Run(problem, solver, options, deadline_after(time_limit))
    large = problem.count * problem.width > 100_000
    with paused_collector(), one_blas_thread() if large else nullcontext():
        width = 0 if problem.guess else problem.width
        if not (reduce and choice.worth_reducing(problem.count, width, problem.cost)):
            result = run.solve(problem.every_row())
        elif problem.cost is None or problem.p != 1:
            result = run.add_violated_rows()
        else:
            result = run.average_far_rows()
    seconds = {"seconds": time.monotonic() - start, "solver_seconds": run.solver_seconds}
    return replace(result, solution=replace(result.solution, **seconds))


@dataclass
class _Run:
    problem: RowModel
    solver: str | None
    options: Mapping[str, Any] | None
    deadline: float
    rounds: int = 0
    solver_seconds: float = 0.0

    def solve(
        self, batches: Sequence[Batch], cuts: Sequence[Pull] = (), final: bool = True
    ) -> Result:
        problem, size = self.problem, sum(len(batch.weights) for batch in batches)
        choice.check_size(size, problem.families)
        self.rounds += 1
        log.info("Solve %d, on %s of %s rows", self.rounds, f"{size:,}", f"{problem.count:,}")
        model = problem.build(batches)
        if cuts:
            x = problem.variables(model)
            model.loss_cuts = pyo.ConstraintList()
            for cut in cuts:
                model.loss_cuts.add(model.loss + dot(cut.rows.tolist(), x) >= cut.mass)
        limit = seconds_until(self.deadline)
        solution = solve(model, self.solver, time_limit=limit, options=self.options)
        self.solver_seconds += solution.solver_seconds
        result = self._read(solution, model, batches)
        return self._shortened(result) if final else result

    def _read(self, solution: Solution, model: Any, batches: Sequence[Batch]) -> Result:
        if solution.status is not Status.OPTIMAL:
            result = Result(solution, model, batches, np.full(self.problem.width, np.nan))
            # Figures measured on some of the rows say nothing about the whole model.
            blank = replace(solution, objective=None, bound=None, violation=None, gap=None)
            return result if result.whole else replace(result, solution=blank)
        if self.problem.point is not None:
            return Result(solution, model, batches, self.problem.point(solution, batches))
        return Result(solution, model, batches, _values(self.problem.variables(model)))

    def _shortened(self, result: Result) -> Result:
        if self.problem.shortest is None or result.solution.status is not Status.OPTIMAL:
            return result
        variables, limit = self.problem.shortest(result.model), seconds_until(self.deadline)
        solution, unique = least_norm(result.solution, variables, time_limit=limit)
        return replace(self._read(solution, result.model, result.batches), unique=unique)

    def _views(self, x: Vector) -> list[View]:
        return [rows.at(x) for rows in self.problem.families]

    def _is_late(self) -> bool:
        return time.monotonic() > self.deadline

    def add_violated_rows(self) -> Result:
        """For hard margins and p ≠ 1: rows that hold at the optimum can simply be left out."""
        problem, hard = self.problem, self.problem.cost is None
        kept = choice.first_rows(problem.families, hard)
        objective, settled = -np.inf, False
        while True:
            batches = [Batch.plain(*pair) for pair in zip(problem.families, kept, strict=True)]
            result = self.solve(batches, final=settled)
            if np.isnan(result.x).any():
                return result
            if result.whole:
                return result if settled else self._shortened(result)
            views = self._views(result.x)
            added, violation = choice.violated_rows(views, kept, hard)
            if not any(map(len, added)) and not settled and problem.shortest is not None:
                result, settled = self._shortened(result), True
                views = self._views(result.x)
                added, violation = choice.violated_rows(views, kept, hard)
            if not any(map(len, added)) and result.unique is False:
                added = choice.rows_on_hinge(views, kept)
            if not any(map(len, added)):
                violation = max(violation, result.solution.violation or 0.0)
                return replace(result, solution=replace(result.solution, violation=violation))
            if self._is_late():
                return _stopped(result, Status.LIMIT, "the time limit was reached.")

            # Dropping rows is safe from cycling only while the objective rises.
            reached = result.solution.point.objective if result.solution.point else objective
            if hard and reached > objective + 1e-9 * abs(reached):
                kept = choice.tightest_rows(views, kept)
            objective = reached
            kept = [np.union1d(old, new) for old, new in zip(kept, added, strict=True)]

    def average_far_rows(self) -> Result:
        """For p = 1: keep the rows near the hinge, and replace the others by two means."""
        problem = self.problem
        guess = problem.guess() if problem.guess else self._newton_guess()
        if guess is None:
            return self.solve(problem.every_row())
        centres = self._views(guess.x)
        kept, smoothing = choice.rows_near_hinge(centres, guess.smoothing)
        cuts: list[Pull] = []
        while sum(map(len, kept)) < 0.7 * problem.count:
            batches = [
                Batch.with_means(c, smoothing, k) for c, k in zip(centres, kept, strict=True)
            ]
            result = self.solve(batches, cuts)
            if result.solution.status is not Status.OPTIMAL:
                return result
            views = self._views(result.x)
            result, exact = self._priced(result, views, cuts)
            added = choice.rows_on_hinge(views, kept) if exact and result.unique is False else []
            if not exact:
                added = choice.misplaced_rows(views, batches)
            if not any(map(len, added)):
                if (result.solution.gap or 0.0) > TOLERANCE:
                    return _stopped(result, Status.INACCURATE, "row reduction did not converge.")
                return result
            if self._is_late():
                return _stopped(result, Status.LIMIT, "the time limit was reached.")

            if result.solution.problem_class in CONVEX:
                kept = [np.union1d(old, new) for old, new in zip(kept, added, strict=True)]
            elif (guess := self._newton_guess(result.solution)) is None:
                break
            else:
                # Outer approximation: a plane under the loss at the best x for each choice of the
                # integers keeps the model from underrating that choice again.
                centres = self._views(guess.x)
                cuts += [_supporting_plane(centres, guess.smoothing), _supporting_plane(views, 0)]
                near, smoothing = choice.rows_near_hinge(centres, guess.smoothing)
                kept = [np.union1d(old, new) for old, new in zip(kept, near, strict=True)]
        return self.solve(problem.every_row())

    def _priced(self, result: Result, views: list[View], cuts: list[Pull]) -> tuple[Result, bool]:
        """The result with its objective and gap over all rows, and whether it is exact."""
        solution, x = result.solution, result.x
        assert self.problem.cost is not None and solution.objective is not None
        plane = _supporting_plane(views, 0.0)
        counted = sum(batch.loss(x) for batch in result.batches)
        counted = max([counted, *(cut.mass - cut.rows @ x for cut in cuts)])
        excess = max(plane.mass - plane.rows @ x - counted, 0.0)
        rounding = 1e-13 * (abs(plane.mass) + np.abs(plane.rows) @ np.abs(x))
        exact = excess <= rounding
        excess *= self.problem.cost
        # M3 maximises: its objective is a feasible value already, and its bound is what moves.
        moved = "bound" if solution.compiled and solution.compiled.sense < 0 else "objective"
        figures: dict[str, Any] = {moved: (getattr(solution, moved) or 0.0) + excess}
        figures["gap"] = (solution.gap or 0.0) + excess / max(abs(solution.objective), 1e-2)
        return replace(result, solution=replace(solution, **figures)), bool(exact)

    def _newton_guess(self, integers_from: Solution | None = None) -> Guess | None:
        problem = self.problem
        if problem.width > _WIDEST_GUESS or problem.cost is None:
            return None
        log.info("Looking for the rows that matter among %s", f"{problem.count:,}")
        # One row of ones makes every variable appear. What holds a slack is then taken out again.
        ones = np.ones((1, problem.width))
        model = problem.build([Batch(r, np.arange(1), ones, np.ones(1)) for r in problem.families])
        compiled = compile_model(model)
        program, variables = compiled.program, problem.variables(model)
        if integers_from is not None and integers_from.compiled is not None:
            chosen = {v.name: v.value for v in integers_from.compiled.variables if v.is_integer()}
            values = [chosen.get(v.name, 0.0) for v in compiled.variables]
            program = program.with_integers_fixed(np.array(values))
        program = replace(program, integer=np.zeros(program.columns, bool))
        slacks = [v for name in ("slack", "tie_slack") for v in getattr(model, name, {}).values()]
        base, place = program.without_columns(compiled.columns_of(slacks))
        if program.symbolic or classify(base) not in CONVEX:
            return None
        columns: Indices = np.append(place, -1)[compiled.columns_of(variables)]
        newton = Newton(base, columns, _values(variables), problem.cost, self.deadline)
        with np.errstate(all="ignore"):
            return newton.guess(problem.families, choice.band_size(problem.count, problem.width))


def _supporting_plane(views: Sequence[View], smoothing: float) -> Pull:
    """A plane mass − rows·x that lies under the loss everywhere, and touches it here if unsmoothed."""
    slope, height = np.zeros(views[0].rows.width), 0.0
    for view in views:
        pull = view.pull(smoothing)
        if view.rows.two_sided:
            pull -= view.rows.total - pull
        slope, height = slope + pull.rows, height + view.rows.target * pull.mass
    return Pull(slope, height)


def _values(variables: list[Any]) -> Vector:
    """The variables' values. One that the model never mentions is set as near 0 as it may be."""
    for variable in variables:
        if variable.value is None:
            variable.set_value(max(0.0, variable.lb or 0.0) + min(0.0, variable.ub or 0.0))
    return np.array([variable.value for variable in variables], dtype=float)


def _stopped(result: Result, status: Status, message: str) -> Result:
    blank = {"objective": None, "violation": None, "gap": None}
    return replace(
        result, solution=replace(result.solution, status=status, message=message, **blank)
    )
