"""The subproblem of a linear model: compiled once, and checked in whole numbers."""

from dataclasses import replace
from typing import Any

import numpy as np

from marginlab.errors import LimitError
from marginlab.solving import Mask, NotOptimal, Program, Status, Vector

from ..feasible_set import FeasibleSet, highs_options, with_floors
from ..relaxation import Relaxation
from .incumbents import Incumbents
from .subproblem import BOUND_ERROR, NO_POINT, Answer, Subproblem
from .whole_numbers import EXACT, as_whole, in_integer_variables, reach, whole_rows, with_carries

#: Whole coefficients above this, times a solver's tolerance on integers, come close to 1.
_LARGE = 1e7
#: The bases in which large rows are written, one for each opinion.
_BASES = (1024.0, 773.0, 181.0, 2048.0)
#: Carries magnify rounding, and under our tighter tolerances solvers then cut off feasible points.
_FOR_CARRIES: dict[str, dict[str, Any]] = {
    "highs": {"mip_feasibility_tolerance": 1e-6, "primal_feasibility_tolerance": 1e-7},
    "scip": {"numerics/feastol": 1e-6},
}


class LinearSubproblem(Subproblem):
    """The objectives are ``coefficients @ x``, subject to ``constraints``."""

    def __init__(self, feasible: FeasibleSet) -> None:
        super().__init__(feasible)
        self.constraints = program = feasible.constraints
        terms = feasible.terms
        units: list[Any] = [None] * len(terms)
        if program.integer.any():
            terms, constants = in_integer_variables(program, terms)
            self.constants = self.constants + constants
            self.discrete = ~terms[:, ~program.integer].any(axis=1)
            units = [as_whole(row) if self.discrete[k] else None for k, row in enumerate(terms)]
        self._count_in(units)
        self.coefficients = np.array(
            [whole.multiples if whole else row for whole, row in zip(units, terms, strict=True)]
        )
        ends = np.c_[program.lower, program.upper]
        self.bottom, self.top = np.transpose([reach(row, ends) for row in self.coefficients])
        self.bottom = np.where(self.whole, np.floor(self.bottom), self.bottom)

        self._incumbents = Incumbents(program, self.coefficients)
        #: Once rows are written in digits, the constraints that are in whole numbers.
        self._is_whole: Mask | None = None
        if np.abs(self.coefficients[self.whole]).max(initial=0.0) > _LARGE:
            self.constraints, self._is_whole = whole_rows(program)

    def maximise(self, w: Vector, floors: Vector) -> Answer:
        """Rows are solved as written, until an answer shows that their numbers are too large."""
        if self._is_whole is None:
            try:
                return self._checked(w, floors)
            except NotOptimal as error:
                if _is_final(error) or not self.program.integer.any():
                    raise
                self.constraints, self._is_whole = whole_rows(self.constraints)
        # No check of ours shows that a point was missed, so a second base gives a second opinion.
        answers = []
        for base in _BASES:
            try:
                answers.append(self._checked(w, floors, base))
            except NotOptimal as error:
                if _is_final(error):
                    raise
                failure = error
            if len(answers) == 2:
                return max(answers, key=lambda answer: answer.bound)
        raise failure

    def guess(self, w: Vector, floors: Vector) -> Vector | None:
        start = self._near_relaxation(w, floors)[2]
        return None if start is None else self.coefficients @ start

    def _near_relaxation(
        self, w: Vector, floors: Vector
    ) -> tuple[Relaxation, Vector, Vector | None]:
        """The LP relaxation, its reduced costs, and the best decision that local search finds."""
        program = with_floors(self.constraints, self.coefficients, floors)
        relaxation, reduced = Relaxation(program, self.coefficients), w @ self.coefficients
        if program.integer.any() and relaxation.solve(w) < np.inf:
            reduced = reduced - relaxation.duals[-1][1]
            rounded = np.where(program.integer, relaxation.x.round(), relaxation.x)
            self._incumbents.add_near(rounded, reduced)
        return relaxation, reduced, self._incumbents.best(w, floors, reduced)

    def _checked(self, w: Vector, floors: Vector, base: float = 0.0) -> Answer:
        relaxation, reduced, start = self._near_relaxation(w, floors)
        program, cost, known = relaxation.program, w @ self.coefficients, -np.inf
        integer, largest = program.integer, np.abs(cost).max(initial=0.0) or 1.0
        if start is not None:
            known = cost @ start - BOUND_ERROR * (w @ np.abs(self.coefficients @ start) + largest)
            program = relaxation.narrowed(w, known)
        program = replace(program, start=start)
        if self._is_whole is not None:
            is_whole = np.append(self._is_whole, self.whole[np.isfinite(floors)])
            program = with_carries(program, is_whole, base)

        ours, explain = self._options(program), not np.isfinite(floors).any()
        solution, x, gap = self.feasible.solve_linear(program, cost, ours, explain)
        answer = NO_POINT
        if self.has_optimum(solution, w, floors):
            y = self.coefficients @ x
            if (np.abs(self.coefficients[self.whole]) @ np.abs(x) >= EXACT).any():
                raise LimitError("An objective has over 15 digits. Round its coefficients.")
            if (self.whole & (y < floors)).any() or self._breaks_a_row(x):
                raise NotOptimal(f"{solution.solver} returned a point that misses a limit.")
            error = BOUND_ERROR * max(np.abs(cost) @ np.abs(x), largest * integer.any())
            answer = Answer(x, y, w @ y + gap, error)
            if integer.any():
                self._incumbents.add_near(x, reduced)
                self.guessed += start is not None and np.array_equal(self.coefficients @ start, y)
        if answer.bound + answer.error < known:
            raise NotOptimal(f"{solution.solver} missed a decision that is known to be better.")
        return answer

    def _options(self, program: Program) -> dict[str, dict[str, Any]]:
        if not program.integer.any():
            return {}
        ours = {} if self._is_whole is None else _FOR_CARRIES
        return ours | {"highs": ours.get("highs", {}) | highs_options(program)}

    def _breaks_a_row(self, x: Vector) -> bool:
        """Whether a row of integers is missed at all. Other rows have been checked to tolerance."""
        program = self.constraints
        missed = _missed(program, x)
        if self._is_whole is not None:
            return bool((missed & self._is_whole).any())
        missed[program.matrix.row[~program.integer[program.matrix.column]]] = False
        if not missed.any():
            return False
        # In decimals, rounding alone can miss a limit. Whole numbers will tell.
        program, is_whole = whole_rows(program)
        return bool((_missed(program, x) & is_whole).any())


def _is_final(error: NotOptimal) -> bool:
    status = error.solution and error.solution.status
    return status in (Status.LIMIT, Status.INFEASIBLE, Status.UNBOUNDED)


def _missed(program: Program, x: Vector) -> Mask:
    return program.excess(program.evaluate(x)[:-1]) > 0
