"""Lagrangian bounds from the duals of an LP relaxation, and reduced-cost fixing.

See Wolsey, Integer Programming (1998). Any duals y give a true upper bound under any weights: y·b,
plus the maximum of the reduced objective within the variables' bounds. So one LP serves all the
weights near its own.
"""

from collections import deque
from dataclasses import replace

import numpy as np

from marginlab.solving import Program, Vector, current_deadline, solve_program

#: Older duals belong to weights that the answers have ruled out since.
_DUALS_KEPT = 6


class Relaxation:
    def __init__(
        self, program: Program, coefficients: Vector, offsets: Vector | None = None
    ) -> None:
        """The objectives are ``coefficients @ x + offsets``, maximised subject to ``program``."""
        self.program, self.coefficients = program, coefficients
        self.offsets = np.zeros(len(coefficients)) if offsets is None else offsets
        self.continuous = replace(program, integer=np.zeros(program.columns, bool))
        #: For each y: y·b, where b holds the limits of the rows; and Aᵀy.
        self.duals: deque[tuple[float, Vector]] = deque(maxlen=_DUALS_KEPT)
        self._last = b"", np.inf
        #: The optimum of the last LP that had one, and its duals.
        self.x, self.y = np.zeros(program.columns), np.zeros(program.rows)

    def solve(self, w: Vector) -> float:
        """The relaxation's value under w, or infinity if it ends short of optimal."""
        if self._last[0] != w.tobytes():
            weighted = w @ self.coefficients
            size = np.abs(weighted).max() or 1.0
            program = self.continuous.with_objective(-weighted / size)
            solution = solve_program(program, current_deadline())
            if solution.status != "optimal" or solution.point is None or solution.point.y is None:
                return np.inf
            y = -size * solution.point.y
            limit = np.where(y > 0, program.row_upper, np.where(y < 0, program.row_lower, 0.0))
            row, column, value = program.matrix
            row_terms = np.bincount(column, value * y[row], program.columns)
            self.duals.append((float(y @ limit), row_terms))
            self.x, self.y = solution.point.x, y
            assert solution.bound is not None
            self._last = w.tobytes(), float(w @ self.offsets - size * solution.bound)
        return self._last[1]

    def upper_bounds(self, W: Vector) -> Vector:
        """An upper bound for each row of weights, from the duals at hand."""
        upper_bounds = np.full(len(W), np.inf)
        step = max(1, 1_000_000 // self.program.columns)
        for start in range(0, len(W), step):
            coefficients = W[start : start + step] @ self.coefficients
            part = upper_bounds[start : start + step]
            for dual_value, row_terms in self.duals:
                np.minimum(part, dual_value + self._box_maximum(coefficients - row_terms), out=part)
        return upper_bounds + W @ self.offsets

    def narrowed(self, w: Vector, reached: float) -> Program:
        """The program with those integers fixed that no action worth ``reached`` could move."""
        program = self.program
        if not self.duals:
            return program
        dual_value, row_terms = self.duals[-1]
        reduced = w @ self.coefficients - row_terms
        upper_bound = dual_value + self._box_maximum(reduced) + w @ self.offsets
        settled = program.integer & (np.abs(reduced) > upper_bound - reached + 1e-6)
        # An integer next to a fractional bound is less than one step from it.
        for bound in (program.lower, program.upper):
            settled &= bound == np.floor(bound)
        return replace(
            program,
            lower=np.where(settled & (reduced > 0), program.upper, program.lower),
            upper=np.where(settled & (reduced < 0), program.lower, program.upper),
        )

    def _box_maximum(self, reduced: Vector) -> Vector:
        bound = np.where(reduced > 0, self.program.upper, self.program.lower)
        return (reduced * np.where(reduced == 0, 0.0, bound)).sum(axis=-1)
