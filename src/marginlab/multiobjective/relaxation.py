"""Ceilings on a linear model's best value, from the duals of its LP relaxation.

Any duals y give a true ceiling under any weights: what y pays for the rows, plus the most that the
reduced costs can earn within the variables' bounds. So one LP serves all the weights near its own.
"""

from __future__ import annotations

from collections import deque
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from marginlab.solving import Indices, Program, Vector, solve_program

#: Older duals belong to weights that the answers have ruled out since.
_DUALS_KEPT = 6


class Relaxation:
    def __init__(self, program: Program, costs: Vector, offsets: Vector) -> None:
        """The objectives are ``costs @ x + offsets``, maximised over ``program``'s feasible set."""
        self.program, self.costs, self.offsets = program, costs, offsets
        self.continuous = replace(program, integer=np.zeros(program.columns, bool))
        self.transposed = program.matrix.csr(program.rows, program.columns).T
        #: For each y: what it pays for the rows, and Aᵀy.
        self.duals: deque[tuple[float, Vector]] = deque(maxlen=_DUALS_KEPT)
        self._last = b"", np.inf

    def solve(self, w: Vector, deadline: float) -> float:
        """The relaxation's value under w, or infinity if it ends short of optimal."""
        if self._last[0] != w.tobytes():
            cost = w @ self.costs
            size = np.abs(cost).max() or 1.0
            solution = solve_program(self.continuous.with_objective(-cost / size), deadline)
            if solution.status != "optimal" or solution.point is None or solution.point.y is None:
                return np.inf
            y, program = -size * solution.point.y, self.program
            limit = np.where(y > 0, program.row_upper, np.where(y < 0, program.row_lower, 0.0))
            self.duals.append((float(y @ limit), self.transposed @ y))
            assert solution.bound is not None
            self._last = w.tobytes(), float(w @ self.offsets - size * solution.bound)
        return self._last[1]

    def ceilings(self, W: Vector) -> Vector:
        """A ceiling for each row of weights, from the duals at hand."""
        ceilings = np.full(len(W), np.inf)
        step = max(1, 1_000_000 // self.program.columns)
        for start in range(0, len(W), step):
            costs, part = W[start : start + step] @ self.costs, ceilings[start : start + step]
            for paid, charged in self.duals:
                np.minimum(part, paid + self._earned(costs - charged), out=part)
        return ceilings + W @ self.offsets

    def narrowed(self, w: Vector, reached: float) -> Program:
        """The program with those integers fixed that no action worth ``reached`` could move."""
        program = self.program
        if not self.duals:
            return program
        paid, charged = self.duals[-1]
        reduced = w @ self.costs - charged
        ceiling = paid + self._earned(reduced) + w @ self.offsets
        settled = program.integer & (np.abs(reduced) > ceiling - reached + 1e-6)
        # An integer next to a fractional bound is less than one step from it.
        settled &= (program.lower == np.floor(program.lower)) & (
            program.upper == np.floor(program.upper)
        )
        return replace(
            program,
            lower=np.where(settled & (reduced > 0), program.upper, program.lower),
            upper=np.where(settled & (reduced < 0), program.lower, program.upper),
        )

    def _earned(self, reduced: Vector) -> Vector:
        bound = np.where(reduced > 0, self.program.upper, self.program.lower)
        return (reduced * np.where(reduced == 0, 0.0, bound)).sum(axis=-1)


def without_rows(program: Program, dropped: Indices) -> Program:
    stays = np.ones(program.rows + 1, bool)
    stays[dropped] = False
    place = np.cumsum(stays) - 1

    def kept(terms: Any) -> Any:
        keep = stays[terms.row]
        return type(terms)(place[terms.row[keep]], *(part[keep] for part in terms[1:]))

    symbolic = [copy(term) for term in program.symbolic if stays[term.row]]
    for term in symbolic:
        term.row = int(place[term.row])
    return replace(
        program,
        row_lower=program.row_lower[stays[:-1]],
        row_upper=program.row_upper[stays[:-1]],
        linear=kept(program.linear),
        products=kept(program.products),
        powers=kept(program.powers),
        symbolic=symbolic,
    )
