"""A sum of many Euclidean norms in few variables, as in facility location, by Newton's method.

The sum is smooth while no norm is 0. Where one is, the steps fail and a cone solver takes over.
"""

from dataclasses import replace

import numpy as np

from .attempt import Job
from .newton import Smooth, has_many_terms, minimise
from .programs.problem_class import ProblemClass
from .programs.program import Entries, Program, Vector, refilled
from .rewriting.cones import idle_cones
from .solution import Solution

#: The cones' rows are held as a dense matrix, with at most so many places for each term.
_DENSE = 10


def solve_sum_of_norms(job: Job) -> Solution | None:
    """The checked optimum, if each cone only defines a length that the objective pushes down."""
    if job.problem_class is not ProblemClass.SOCP:
        return None
    program, cones = job.program, job.program.cones
    count = int(cones.is_head.sum())
    width = program.columns - count
    if not has_many_terms(count, width) or (program.products.row < program.rows).any():
        return None
    if len(cones.row) * width > _DENSE * program.nonzeros:
        return None
    is_idle, lengths = idle_cones(replace(program, linear=program.matrix))
    if not is_idle.all() or len(lengths.row) != count or program.cost[lengths.column].min() <= 0:
        return None
    return minimise(_Norms(program, lengths), job)


class _Norms(Smooth):
    """The objective with each length replaced by the least value that its cone allows."""

    def __init__(self, whole: Program, lengths: Entries) -> None:
        rows, order = whole.cones.row, lengths.row.argsort()
        self.whole, self.lengths = whole, Entries._make(part[order] for part in lengths)
        super().__init__(whole.without(rows, lengths.column)[0])
        own = np.delete(np.arange(whole.columns), lengths.column)
        row, column = np.full(whole.rows + 1, -1), np.full(whole.columns, -1)
        row[rows], column[own] = np.arange(len(rows)), np.arange(len(own))
        terms = Entries(row[whole.linear.row], column[whole.linear.column], whole.linear.value)
        #: The cones' rows, without the lengths, are Ax − b.
        self.A = terms.where((terms.row >= 0) & (terms.column >= 0)).dense(len(rows), len(own))
        self.b, self.is_head = whole.row_lower[rows], whole.cones.is_head
        self.heads, self.cone = self.is_head.nonzero()[0], self.is_head.cumsum() - 1
        self.price = whole.cost[self.lengths.column] / self.lengths.value

    def _at(self, x: Vector) -> tuple[Vector, Vector, Vector]:
        """The cones' first values, their other values with 0 for those, and the norms."""
        s = self.A @ x - self.b
        first, s[self.heads] = s[self.heads], 0.0
        return first, s, np.sqrt(np.bincount(self.cone, s * s))

    def value(self, x: Vector) -> float:
        first, _, norms = self._at(x)
        return super().value(x) + float(self.price @ (norms - first))

    def derivatives(self, x: Vector) -> tuple[Vector, Vector]:
        (gradient, H), (_, s, norms) = super().derivatives(x), self._at(x)
        normals = np.add.reduceat(self.A * (s / norms[self.cone])[:, None], self.heads)
        bend = self.price / norms
        across = (self.A.T * (bend[self.cone] * ~self.is_head)) @ self.A
        gradient += self.price @ (normals - self.A[self.heads])
        return gradient, H + across - (normals.T * bend) @ normals

    def in_whole(self, x: Vector, y: Vector) -> tuple[Vector, Vector]:
        (first, s, norms), rows = self._at(x), self.whole.cones.row
        point, duals = refilled(x, self.lengths.column), refilled(y, rows)
        point[self.lengths.column] = (norms - first) / self.lengths.value
        duals[rows] = self.price[self.cone] * (self.is_head - s / norms[self.cone])
        return point, duals
