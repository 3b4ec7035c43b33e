"""Solve a model on few rows, check the answer on all of them, and repeat until it holds.

Every reduced model is a relaxation of the whole one. So its optimum is the whole model's as soon
as it costs no more on all rows than it did on the few.
"""

from __future__ import annotations

import logging
import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyomo.environ as pyo

from marginlab_models import dot
from marginlab_models.data import paused_collector

from ..least_norm import least_norm
from ..problem_class import CONVEX
from ..program import Indices, Vector
from ..runtime import one_blas_thread
from ..solution import Solution, Status
from ..solve import deadline_after, seconds_until, solve
from ..verify import SMALL_OBJECTIVE, TOLERANCE
from . import choice
from .base_program import BaseProgram, values_of
from .batch import Batch
from .hard_guess import binding_rows
from .row_model import Result, RowModel
from .rows import Plane, View, plane_under_loss
from .soft_guess import Guess, Newton

log = logging.getLogger("marginlab")

#: Figures that were measured on some of the rows say nothing about the whole model.
_UNKNOWN = {"objective": None, "violation": None, "gap": None}

#: Beyond this many variables a Newton step costs more than the rows that it saves.
WIDEST_GUESS = 1200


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
    return result.with_solution(seconds=time.monotonic() - start, solver_seconds=run.solver_seconds)


@dataclass
class _Run:
    problem: RowModel
    solver: str | None
    options: Mapping[str, Any] | None
    deadline: float
    rounds: int = 0
    solver_seconds: float = 0.0

    def solve(
        self, batches: Sequence[Batch], cuts: Sequence[Plane] = (), final: bool = True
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
                model.loss_cuts.add(model.loss + dot(cut.slope.tolist(), x) >= cut.height)
        limit = seconds_until(self.deadline)
        solution = solve(model, self.solver, time_limit=limit, options=self.options)
        self.solver_seconds += solution.solver_seconds
        result = self._read(solution, model, batches)
        return self._shortened(result) if final else result

    def _read(self, solution: Solution, model: Any, batches: Sequence[Batch]) -> Result:
        if solution.status is not Status.OPTIMAL:
            result = Result(solution, model, batches, np.full(self.problem.width, np.nan))
            return result if result.whole else result.with_solution(bound=None, **_UNKNOWN)
        if self.problem.point is not None:
            return Result(solution, model, batches, self.problem.point(solution, batches))
        return Result(solution, model, batches, values_of(self.problem.variables(model)))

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
        most = 2 * problem.width + 10
        if not hard:
            kept = choice.sampled_rows(problem.families)
        elif problem.point is None and (base := self._base_program()) is not None:
            kept = binding_rows(base, problem.families)
        else:
            kept = choice.first_rows(problem.families, most)

        def missing(result: Result) -> tuple[list[Indices], float]:
            views = self._views(result.x)
            added, worst = (
                choice.worst_rows(views, kept, most) if hard else choice.short_rows(views, kept)
            )
            if result.unique is False and not any(map(len, added)):
                added = choice.rows_on_hinge(views, kept)
            return added, worst

        settled = False
        while True:
            batches = [Batch.plain(*pair) for pair in zip(problem.families, kept, strict=True)]
            result = self.solve(batches, final=settled)
            if np.isnan(result.x).any():
                return result
            added, violation = missing(result)
            if not (any(map(len, added)) or settled or problem.shortest is None):
                result, settled = self._shortened(result), True
                added, violation = missing(result)
            if not any(map(len, added)):
                violation = max(violation, result.solution.violation or 0.0)
                return result.with_solution(violation=violation)
            if self._is_late():
                return _too_late(result)
            kept = choice.united(kept, added)

    def average_far_rows(self) -> Result:
        """For p = 1: keep the rows near the hinge, and replace the others by two means."""
        problem = self.problem
        guess = problem.guess() if problem.guess else self._newton_guess()
        if guess is None or not (guess.converged or problem.count > 15 * problem.width):
            return self.solve(problem.every_row())
        centres = self._views(guess.x)
        kept, smoothing = choice.rows_near_hinge(centres, guess.smoothing, guess.converged)
        cuts: list[Plane] = []
        spent, best = 0.0, np.inf
        while True:
            # Once the rounds have cost a good part of what the whole model does, take that.
            # A dual has a term for each pair of rows.
            spent += (sum(map(len, kept)) / problem.count) ** (2 if problem.point else 1)
            if spent > (0.7 if self.rounds < 2 or cuts else 0.3):
                break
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
                    break
                return result
            if self._is_late():
                return _too_late(result)

            if result.solution.problem_class in CONVEX:
                kept = choice.united(kept, added)
                # A guess that did not converge gives way to each better point that a solve finds.
                reached = result.solution.objective or 0.0
                if not guess.converged and reached < best and (result.solution.gap or 0.0) < 0.1:
                    centres, smoothing, best = views, 0.0, reached
            elif (guess := self._newton_guess(result.solution)) is None:
                break
            else:
                # Outer approximation: a plane under the loss at the best x for each choice of the
                # integers keeps the model from underrating that choice again.
                centres, spent = self._views(guess.x), 0.0
                cuts += [plane_under_loss(centres, guess.smoothing), plane_under_loss(views)]
                near, smoothing = choice.rows_near_hinge(centres, guess.smoothing, guess.converged)
                kept = choice.united(kept, near)
        return self.solve(problem.every_row())

    def _priced(self, result: Result, views: list[View], cuts: list[Plane]) -> tuple[Result, bool]:
        """The result with its objective and gap over all rows, and whether it is exact."""
        solution, x = result.solution, result.x
        assert self.problem.cost is not None and solution.objective is not None
        plane = plane_under_loss(views)
        counted = sum(batch.loss(x) for batch in result.batches)
        counted = max([counted, *(cut.at(x) for cut in cuts)])
        # A negative excess can only be rounding in the means, and counts against the gap too.
        excess = self.problem.cost * (plane.at(x) - counted)
        size = max(abs(solution.objective), SMALL_OBJECTIVE)
        rounding = 1e-14 * self.problem.cost * (abs(plane.height) + np.abs(plane.slope) @ np.abs(x))
        # Among very many rows some always lie closer to the hinge than a solver can resolve.
        patience = 30.0 ** min(self.rounds - 1, 9)
        allowed = min(1e-13 * max(1, self.problem.count / 1e5) * patience, 1e-8)
        exact = abs(excess) <= min(rounding, TOLERANCE / 10 * size) + allowed * size
        # M3 maximises: its objective is a feasible value already, and its bound is what moves.
        moved = "bound" if solution.compiled and solution.compiled.sense < 0 else "objective"
        figures: dict[str, Any] = {moved: (getattr(solution, moved) or 0.0) + excess}
        figures["gap"] = (solution.gap or 0.0) + abs(excess) / size
        return result.with_solution(**figures), bool(exact)

    def _base_program(self, integers_from: Solution | None = None) -> BaseProgram | None:
        problem = self.problem.primal or self.problem
        log.info("Looking for the rows that matter among %s", f"{problem.count:,}")
        # One row of ones makes every variable appear. Exact ties would go into the cone.
        sizes = [int(problem.cost is not None or not rows.two_sided) for rows in problem.families]
        model = problem.build(
            [
                Batch(rows, np.arange(k), np.ones((k, problem.width)), np.ones(k))
                for rows, k in zip(problem.families, sizes, strict=True)
            ]
        )
        return BaseProgram.of(model, problem.variables(model), self.deadline, integers_from)

    def _newton_guess(self, integers_from: Solution | None = None) -> Guess | None:
        problem = self.problem
        if problem.width > WIDEST_GUESS or (base := self._base_program(integers_from)) is None:
            return None
        with np.errstate(all="ignore"):
            return Newton(base, problem.cost or 0.0).guess(problem.families)


def _too_late(result: Result) -> Result:
    message = "the time limit was reached."
    return result.with_solution(status=Status.LIMIT, message=message, **_UNKNOWN)
