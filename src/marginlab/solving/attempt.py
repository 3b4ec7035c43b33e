"""One solver's attempt at a program: hand it over, check what comes back, and judge it."""

from __future__ import annotations

import time
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module

import numpy as np

from marginlab.errors import MarginlabError

from .adapters import external
from .adapters.base import Claim, Settings
from .compile import Compiled
from .diagnose import Finding, diagnose, feasible_point
from .polish import polish
from .problem_class import CONVEX, ProblemClass
from .program import Program, Vector
from .scaling import Units, natural_units
from .solution import Status
from .solvers import Solver
from .verify import TOLERANCE, Check, check

#: The statuses after which there is nothing left to try.
FINAL = (Status.OPTIMAL, Status.INFEASIBLE, Status.UNBOUNDED)


@dataclass(frozen=True)
class Outcome:
    status: Status
    message: str
    point: Check | None = None
    iterations: int | None = None
    solver_seconds: float = 0.0


@dataclass
class Job:
    """A program to solve, with what all attempts at it share."""

    program: Program
    problem_class: ProblemClass
    deadline: float
    #: Give the solver's own answer to the model as written: no natural units and no polish.
    raw: bool = False
    compiled: Compiled | None = None

    def __post_init__(self) -> None:
        self.units = natural_units(self.program)

    @property
    def seconds_left(self) -> float:
        return max(self.deadline - time.monotonic(), 0.0)

    @cached_property
    def diagnosis(self) -> Finding | None:
        return diagnose(self.units.apply(self.program), self.problem_class, self.seconds_left)

    def attempt(self, solver: Solver, settings: Settings) -> Outcome:
        """Solve as written or in natural units, and if that fails, the other way."""
        helped = solver.package is not None and not self.raw
        ways = [Units.ones(self.program)]
        if helped and not self.units.trivial:
            ways.insert(0 if self.units.extreme else 1, self.units)
        tries = []
        for handed in ways:
            tries.append(self._run(solver, settings, handed, self.units))
            if tries[-1].status in FINAL or not self.seconds_left:
                break
        if helped and tries[-1].status not in FINAL and self.seconds_left:
            tries.append(self._run(solver, replace(settings, cautious=True), ways[0], self.units))

        for _ in range(2 * helped):
            if tries[-1].status in FINAL or not (around := self._units_around(tries[-1].point)):
                break
            tries.append(self._run(solver, settings, around, self.units))
            if self.problem_class is not ProblemClass.POWER:
                break

        best = tries[-1] if tries[-1].status in FINAL else tries[0]
        for _ in range(3 * helped):
            if best.status is not Status.OPTIMAL or not (size := self._lost_objective(best.point)):
                break
            magnified = self.units.with_objective(size)
            tries.append(self._run(solver, settings, magnified, magnified))
            if tries[-1].status is not Status.OPTIMAL:
                break
            best = tries[-1]
        return replace(best, solver_seconds=sum(outcome.solver_seconds for outcome in tries))

    def _units_around(self, last: Check | None) -> Units | None:
        """Where rows nearly cancel, the answer is far larger than the coefficients suggest."""
        if self.seconds_left < 0.05 or self.problem_class not in CONVEX:
            return None
        if last is not None and last.violation < 1e-2:
            point: Vector | None = last.x / self.units.column
        else:
            point = feasible_point(self.units.apply(self.program), self.seconds_left)
        # A power magnifies any difference in size, so there a new scale is always worth a try.
        worthwhile = 0 if self.problem_class is ProblemClass.POWER else 1e3
        if point is None or np.abs(point).max(initial=0.0) < worthwhile:
            return None
        column = self.units.column * 2.0 ** np.round(np.log2(np.maximum(np.abs(point), 1)))
        size = abs(self.program.evaluate(point * self.units.column)[-1]) or 1.0
        return Units(column, self.units.row).with_objective(size)

    def _lost_objective(self, point: Check | None) -> float:
        """The size of an objective that passed only because gaps near 0 are absolute, or else 0."""
        if (
            point is None
            or point.bound is None
            or self.problem_class not in CONVEX - {ProblemClass.LP}
        ):
            return 0.0
        size = abs(point.objective)
        return size if point.objective - point.bound > TOLERANCE / 10 * size else 0.0

    def _run(self, solver: Solver, settings: Settings, handed: Units, units: Units) -> Outcome:
        claim = self._ask(solver, replace(settings, seconds=self.seconds_left), handed)
        point = None
        if claim.x is not None and claim.status not in (Status.INFEASIBLE, Status.UNBOUNDED):
            y = None if claim.y is None else claim.y * handed.dual
            bound = None if claim.bound is None else claim.bound * handed.row[-1]
            with np.errstate(all="ignore"):
                point = check(self.program, units, claim.x * handed.column, y, bound)
            near = claim.status is not Status.LIMIT and point.violation < 1e-2
            if near and self.problem_class in CONVEX and not self.raw:
                point = polish(self.program, units, point)
        status, message = self.judge(claim, point)
        return Outcome(status, message, point, claim.iterations, claim.seconds)

    def _ask(self, solver: Solver, settings: Settings, units: Units) -> Claim:
        program = self.program
        if (program.lower > program.upper).any() or (program.row_lower > program.row_upper).any():
            return Claim(Status.INFEASIBLE, "a lower bound is above its upper bound")
        if not program.columns:
            holds = check(program, units, np.zeros(0)).feasible
            status = Status.OPTIMAL if holds else Status.INFEASIBLE
            return Claim(status, "no free variable", np.zeros(0), np.zeros(program.rows))
        if solver.package is None:
            assert self.compiled is not None
            return external.solve(solver.pyomo_name or solver.name, self.compiled, settings)
        adapter = import_module(f"{__package__}.adapters.{solver.name}")
        try:
            return adapter.solve(units.apply(program), settings)
        except (MarginlabError, KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # a panic in a solver's Rust code is not an Exception
            return Claim(Status.ERROR, f"{type(error).__name__}: {error}")

    def judge(self, claim: Claim, point: Check | None) -> tuple[Status, str]:
        convex, believed = self.problem_class in CONVEX, claim.status is Status.OPTIMAL
        if point is not None and point.error <= TOLERANCE:
            if point.proved and (convex or point.y is None):
                return Status.OPTIMAL, ""
            if believed:
                unproved = "the solver gave no duals or bound, so only feasibility is checked"
                return Status.OPTIMAL, "a local optimum" if point.proved else unproved
        if claim.status is Status.LIMIT and self.seconds_left < 0.05:
            return Status.LIMIT, "the time limit was reached"

        if self.diagnosis is Finding.UNBOUNDED:
            return Status.UNBOUNDED, ""
        if self.diagnosis is Finding.INFEASIBLE and not (point is not None and point.feasible):
            return Status.INFEASIBLE, ""
        if claim.status in (Status.INFEASIBLE, Status.UNBOUNDED):
            if self.diagnosis is Finding.HAS_OPTIMUM:
                return Status.INACCURATE, f"it reported '{claim.message}', but an optimum exists"
            return claim.status, f"on the solver's word: {claim.message}"
        if believed and point is not None:
            gap = "" if point.gap is None else f" and gap {point.gap:.1e}"
            return Status.INACCURATE, f"its 'optimal' has violation {point.violation:.1e}{gap}"
        return (Status.ERROR if believed else claim.status), claim.message
