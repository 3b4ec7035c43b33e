"""What a solve gives back. Every field means the same for every solver."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np

from marginlab.errors import SolverError

from .checking.verify import Check
from .programs.problem_class import ProblemClass
from .reading.compile import Compiled


class Status(StrEnum):
    OPTIMAL = "optimal"
    INFEASIBLE = "infeasible"
    UNBOUNDED = "unbounded"
    #: Stopped by a limit on time, iterations, nodes or the gap. Any feasible point is loaded.
    LIMIT = "limit"
    #: The solver claimed an outcome that the check did not bear out.
    INACCURATE = "inaccurate"
    ERROR = "error"


#: The message of a search that ended at the gap which it was given.
GAP_REACHED = "the requested gap was reached"


class NotOptimal(SolverError):
    """A solve that had to end optimal did not. ``solution`` says how it ended."""

    def __init__(self, message: str, solution: Solution | None = None) -> None:
        super().__init__(message)
        self.solution = solution


@dataclass(frozen=True, eq=False)
class Solution:
    """What ``solve`` found, checked against the model as written.

    ``gap`` is the relative distance to the Lagrangian bound at the duals, or the dual residual if
    larger; with integers, to the solver's bound. Near 0 it is measured against 0.01. Duals have one
    sign from every solver, but Pyomo stores ``a >= b`` as ``b - a <= 0`` if both sides hold
    variables, which turns it. Suffixes named ``dual`` and ``rc`` are filled too.
    """

    status: Status
    solver: str
    #: None only if the time ran out before the model had been read.
    problem_class: ProblemClass | None
    message: str = ""
    #: The objective at the point, and a bound that no feasible point can beat.
    objective: float | None = None
    bound: float | None = None
    #: The largest relative constraint violation, and the relative gap, both recomputed by us.
    violation: float | None = None
    gap: float | None = None
    #: The solver's iterations and its branch-and-bound nodes; None if it does not tell.
    iterations: int | None = None
    nodes: int | None = None
    #: The whole call, and the part of it spent inside solvers.
    seconds: float = 0.0
    solver_seconds: float = 0.0
    #: The part spent on a solve of our own, to measure an answer that came without usable duals.
    reference_seconds: float = 0.0
    #: Each solver that was tried, and how it ended.
    attempts: tuple[tuple[str, Status], ...] = ()
    compiled: Compiled | None = field(default=None, repr=False)
    point: Check | None = field(default=None, repr=False)

    @cached_property
    def duals(self) -> dict[Any, float]:
        """By constraint, the objective's change per unit of right-hand side; or empty."""
        if self.compiled is None or self.point is None or self.point.y is None:
            return {}
        return self.compiled.duals(self.point.x, self.point.y)

    def duals_of(self, constraint: Any) -> np.ndarray:
        """The duals of an indexed constraint in its order, NaN where there is none."""
        return np.array([self.duals.get(row, np.nan) for row in constraint.values()])

    @property
    def is_feasible(self) -> bool:
        """Whether there is a checked feasible point: an optimum, or the best before a limit."""
        return self.status in (Status.OPTIMAL, Status.LIMIT) and self.objective is not None

    def verdict(self) -> str:
        """How far a feasible solution can be trusted, as a sentence."""
        if self.status is Status.OPTIMAL:
            return f"Solved by {self.solver} and checked."
        cause = "the requested gap" if self.message == GAP_REACHED else "a limit"
        gap = "no bound" if self.bound is None else f"a gap of {100 * (self.gap or 0):.3g}%"
        return f"Feasible, but not proved best: {self.solver} stopped at {cause}, with {gap}."

    def require_optimal(self, what: str = "the model") -> Solution:
        """This solution if it is optimal; otherwise an error that says what happened."""
        if self.status is Status.OPTIMAL:
            return self
        if self.status in (Status.INFEASIBLE, Status.UNBOUNDED):
            raise NotOptimal(f"No optimum: {what} is {self.status}.", self)
        raise NotOptimal(f"No checked optimum of {what}: {self.message}", self)

    def __str__(self) -> str:
        formats = {"objective": ".10g", "violation": ".1e", "gap": ".1e"}
        known = {name: value for name in formats if (value := getattr(self, name)) is not None}
        figures = "".join(f", {name} {value:{formats[name]}}" for name, value in known.items())
        remark = f" ({self.message})" if self.message else ""
        return f"{self.status} by {self.solver} in {self.seconds:.3g} s{figures}{remark}"

    def __getstate__(self) -> dict[str, Any]:
        # Pyomo models with local rules do not pickle, so a copy keeps the figures alone.
        return {**self.__dict__, "compiled": None, "point": None, "duals": {}}
