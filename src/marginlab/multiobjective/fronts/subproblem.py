"""The one subproblem of every search for a front: ``best_action``, with weights and floors."""

from typing import Any, NamedTuple

import numpy as np

from marginlab.solving import (
    CONVEX,
    NotOptimal,
    ProblemClass,
    Solution,
    Status,
    Vector,
    compile_model,
    find_solver,
    solved_class,
    suitable_solvers,
)
from marginlab_models import best_action

from ..feasible_set import LOCAL, FeasibleSet
from .whole_numbers import Whole, as_whole

#: A solver's bound is trusted only to this share of the objective's terms.
BOUND_ERROR = 1e-7
#: With larger coefficients, a solver's tolerances would blur the whole values of a curved model.
_LARGE = 1e6


class Answer(NamedTuple):
    """The best decision that reaches the floors, and its objectives; None if there is none."""

    x: Any
    y: Any
    #: No decision that reaches the floors has a weighted sum above ``bound + error``.
    bound: float
    error: float = 0.0


NO_POINT = Answer(None, None, -np.inf)


class Subproblem:
    """Any model, solved through Pyomo.

    Objectives are counted without their constants, and those that are ``whole`` in units that make
    each of their values a whole number.
    """

    def __init__(self, feasible: FeasibleSet) -> None:
        self.feasible, self.program, self.rows = feasible, feasible.program, feasible.rows
        self.constants = feasible.constants
        self.problem_class = self._class_of_subproblems()
        #: The solves whose answer ``guess`` would have given.
        self.guessed = 0
        #: False once an answer has rested on a local optimum.
        self.is_global = True
        #: Limits on each objective that are known without a solve.
        self.bottom, self.top = np.full((2, len(self.rows)), [[-np.inf], [np.inf]])

        self.discrete = np.array([self._is_discrete(row) for row in self.rows])
        self._count_in([self._as_whole(row) for row in self.rows])

    def _class_of_subproblems(self) -> ProblemClass:
        """A floor can be convex where its objective is not concave, as x·y ≥ 0 is a cone."""
        found = solved_class(self.program)
        if found in CONVEX and np.isin(self.rows, self.program.curved_rows).any():
            for gain in self.feasible.gains:
                compiled = compile_model(best_action(self.feasible.model, [gain], [1]))
                if (alone := solved_class(compiled.program)) not in CONVEX:
                    return alone
        return found

    def _count_in(self, units: list[Whole | None]) -> None:
        self.whole = np.array([unit is not None for unit in units])
        self._numerator, self._denominator = np.array([u[1:] if u else (1, 1) for u in units]).T
        self.unit: Vector = self._numerator / self._denominator

    def _is_discrete(self, row: int) -> bool:
        program = self.program
        columns = [term.columns for term in program.symbolic if term.row == row]
        columns += [part.column[part.row == row] for part in (program.linear, program.powers)]
        columns += [part[program.products.row == row] for part in program.products[1:3]]
        return bool(program.integer[np.concatenate(columns)].all())

    def _as_whole(self, row: int) -> Whole | None:
        program = self.program
        others = [term.row for term in program.symbolic] + program.powers.row.tolist()
        if row in others or not self._is_discrete(row):
            return None
        terms = [part.value[part.row == row] for part in (program.linear, program.products)]
        whole = as_whole(np.concatenate(terms))
        safe = whole and np.abs(whole.multiples).max(initial=0.0) <= _LARGE
        return whole if safe else None

    @property
    def is_convex(self) -> bool:
        return self.problem_class in CONVEX

    def in_users_units(self, Y: Vector) -> Vector:
        gains = Y * self._numerator / self._denominator + self.constants
        return self.feasible.sign * gains + 0.0

    def guess(self, w: Vector, floors: Vector) -> Vector | None:
        """What ``maximise`` is likely to reach, if that can be told without it."""
        return None

    def maximise(self, w: Vector, floors: Vector) -> Answer:
        """The largest w·y among the decisions with y ≥ floors."""
        # A quarter of a unit keeps a point that lies on its floor clear of any tolerance.
        at_least = (floors - 0.25 * self.whole) * self.unit + self.constants
        largest, solver = (w / self.unit).max(), self.feasible.solver
        if solver is None and not self.is_convex and "scip" in suitable_solvers(self.problem_class):
            solver = "scip"  # a local optimum would prove nothing
        solution, x, gap = self.feasible.solve_model(w / self.unit / largest, at_least, solver)
        if solution.problem_class in LOCAL and solution.status is not Status.LIMIT:
            self.is_global &= find_solver(solver or solution.solver).is_global
            failed = solution.status in (Status.INACCURATE, Status.ERROR)
            if failed and not self.is_global and np.isfinite(floors).any():
                return NO_POINT
        if not self.has_optimum(solution, w, floors):
            return NO_POINT
        y = self.program.evaluate(x)[self.rows] / self.unit
        y = np.where(self.whole, np.round(y), y)
        if (self.whole & (y < floors)).any():
            raise NotOptimal(f"{solution.solver} returned a point below its floors.", solution)
        return Answer(x, y, w @ y + gap * largest, BOUND_ERROR * w @ np.abs(y))

    def has_optimum(self, solution: Solution, w: Vector, floors: Vector) -> bool:
        """False if no decision reaches the floors. Any other failure raises its cause."""
        self.feasible.require_solvable(solution, w, floors)
        if solution.status is Status.INFEASIBLE:
            return False
        # A gap that is too wide for "optimal" does no harm, as only the bound is relied on.
        usable = solution.bound is not None and solution.point and solution.point.feasible
        if not (solution.status is Status.INACCURATE and usable):
            solution.require_optimal("a subproblem")
        return True
