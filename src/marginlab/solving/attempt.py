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
from .polish import polish
from .problem_class import CONVEX, ProblemClass
from .program import Program
from .scaling import Units, natural_units
from .solution import Status
from .solvers import Solver
from .verify import TOLERANCE, Check, check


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
    def diagnosis(self) -> Status | None:
        from .diagnose import diagnose

        return diagnose(self.units.apply(self.program), self.problem_class, self.seconds_left)

    def attempt(self, solver: Solver, settings: Settings) -> Outcome:
        plain = Units.ones(self.program)
        helped = solver.package is not None and not self.raw
        first = self._run(solver, settings, self.units if helped else plain, self.units)
        if not helped or not self.seconds_left:
            return first
        if first.status is Status.OPTIMAL:
            if first.point is None or not self._is_lost_in_rounding(first.point):
                return first
            magnified = self.units.with_objective(abs(first.point.objective))
            second = self._run(solver, settings, magnified, magnified)
        elif self.units.trivial or first.status in (Status.INFEASIBLE, Status.UNBOUNDED):
            return first
        else:
            second = self._run(solver, settings, plain, self.units)
        better = second if second.status is Status.OPTIMAL else first
        return replace(better, solver_seconds=first.solver_seconds + second.solver_seconds)

    def _is_lost_in_rounding(self, point: Check) -> bool:
        """Whether a tiny objective passed only because gaps near 0 are measured absolutely."""
        if point.bound is None or self.problem_class not in CONVEX - {ProblemClass.LP}:
            return False
        return point.objective - point.bound > TOLERANCE / 10 * abs(point.objective) > 0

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

        feasible = point is not None and point.feasible
        if self.diagnosis is Status.UNBOUNDED or (
            self.diagnosis is Status.INFEASIBLE and not feasible
        ):
            return self.diagnosis, ""
        if claim.status in (Status.INFEASIBLE, Status.UNBOUNDED):
            if self.diagnosis is Status.OPTIMAL:
                return Status.INACCURATE, f"it reported '{claim.message}', but an optimum exists"
            return claim.status, f"on the solver's word: {claim.message}"
        if believed and point is not None:
            gap = "" if point.gap is None else f" and gap {point.gap:.1e}"
            return Status.INACCURATE, f"its 'optimal' has violation {point.violation:.1e}{gap}"
        return (Status.ERROR if believed else claim.status), claim.message
