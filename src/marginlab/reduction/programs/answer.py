"""What a solve of a RowProgram is told, and what it gives back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from marginlab.solving import (
    GAP_REACHED,
    TIME_IS_UP,
    Check,
    Indices,
    Program,
    Settings,
    Solution,
    SolverChoice,
    Status,
    Vector,
    solve_program,
)

from ..rows.source import View
from .batch import Batch


@dataclass(frozen=True)
class SolveOptions:
    """The solver that was asked for, if any, and the ``time.monotonic()`` at which to stop."""

    deadline: float
    solver: SolverChoice = None
    options: Mapping[str, Any] | None = None
    #: The relative gap at which an integer search may stop.
    gap: float = 0.0
    #: Whether the best point so far will do when a search reaches any other limit.
    accept_limit: bool = False

    def accepts(self, solution: Solution) -> bool:
        lenient = self.accept_limit or solution.message == GAP_REACHED
        return solution.status is Status.OPTIMAL or (lenient and solution.is_feasible)

    def require(self, solution: Solution, what: str) -> Solution:
        """The solution if it is accepted; otherwise an error that says what happened."""
        if self.accepts(solution):
            return solution
        if solution.is_feasible:
            hint = "accept_limit=True takes the best point found, and states its gap."
            solution = replace(solution, message=f"{solution.message} {hint}")
        return solution.require_optimal(what)

    def solve(self, program: Program) -> Solution:
        settings = Settings(0.0, dict(self.options or {}))
        return solve_program(program, self.deadline, self.solver, settings)


@dataclass(frozen=True)
class SolvedRows:
    """One family's rows at the optimum."""

    batch: Batch
    x: Vector
    #: For the batch's rows, the rate at which the objective falls as the lead rises.
    batch_duals: Vector
    #: Whether those leave out the loss's curves, which a Taylor model stood for.
    without_curves: bool

    @cached_property
    def view(self) -> View:
        return self.batch.family.rows.at(self.x)

    def leads(self) -> Vector:
        """Those of all of its rows."""
        return self.view.leads(self.batch.family.rows.all_ids())

    def shortfalls(self) -> Vector:
        """How far each of those falls short of the margin."""
        return self.batch.family.loss.target - self.leads()

    def duals(self, ids: Indices | None = None) -> Vector:
        """Those of these rows, or of all."""
        family = self.batch.family
        ids = family.rows.all_ids() if ids is None else ids
        duals = self.batch.duals_of(ids, self.batch_duals)
        if self.without_curves and family.loss.curves:
            duals -= family.rows.weights(ids) * family.loss.curve_slopes(self.view.leads(ids))
        return duals + 0.0

    def gradient(self) -> Vector:
        """The subgradient of the rows' cost in x that proves the optimum."""
        curves = self.batch.family.loss.curves if self.without_curves else ()
        return sum(map(self.view.curve_gradient, curves), -(self.batch_duals @ self.batch.matrix))


@dataclass(frozen=True)
class Answer:
    """A RowProgram's solution. If it is optimal, its figures hold for all rows."""

    solution: Solution
    batches: Sequence[Batch]
    #: The base's variables, and each family's rows. Empty without an optimum.
    z: Vector = field(default_factory=lambda: np.zeros(0))
    families: Sequence[SolvedRows] = ()
    unique: bool | None = None
    through_dual: bool = False
    #: The program that the solver got.
    program: Program | None = None
    #: Why the solver got every row, if it did.
    reason: str = ""

    @property
    def is_optimal(self) -> bool:
        return self.solution.status is Status.OPTIMAL

    @property
    def has_point(self) -> bool:
        """Whether z holds on all rows: an optimum, or the best before an accepted limit."""
        return self.is_optimal or (self.solution.is_feasible and len(self.z) > 0)

    @property
    def is_whole(self) -> bool:
        return all(batch.is_whole for batch in self.batches)

    def with_solution(self, **changes: Any) -> Answer:
        return replace(self, solution=replace(self.solution, **changes))

    def without_figures(self, **changes: Any) -> Answer:
        """Figures that were measured on some of the rows say nothing about the whole model."""
        unknown = dict.fromkeys(("objective", "bound", "violation", "gap", "point"))
        return self.with_solution(**unknown | changes)

    def too_late(self) -> Answer:
        return self.without_figures(status=Status.LIMIT, message=f"{TIME_IS_UP}.")


def with_point(solution: Solution, point: Check) -> Solution:
    """The solution with a point that was checked here, and with that point's figures."""
    figures = {name: getattr(point, name) for name in ("objective", "bound", "violation", "gap")}
    return replace(solution, point=point, **figures)
