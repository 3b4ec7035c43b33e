"""Feasible points near rounded LP optima and earlier answers: up to three integers change by 1.

They decide no point of a front. They give each solve a value to beat, with which reduced costs fix
most variables, and they expose a solver that calls something worse optimal.
"""

from functools import cache
from itertools import combinations

import moocore
import numpy as np

from marginlab.solving import Indices, Program, Vector

#: Only the variables with the smallest reduced costs are changed.
_MOVES = 32
#: The most values of rows that are worked out for the neighbours of one point.
_EFFORT = 200_000


class Incumbents:
    def __init__(self, program: Program, coefficients: Vector) -> None:
        self.program, self.coefficients = program, coefficients
        self.matrix = program.matrix.csc(program.rows, program.columns)
        self.points = np.zeros((0, len(coefficients)))
        self._visited: set[int] = set()

    def best(self, w: Vector, floors: Vector) -> tuple[float, float]:
        """The largest w·y among the points that reach the floors, and the size of its terms."""
        reaching = self.points[(self.points >= floors).all(axis=1)]
        if not len(reaching):
            return -np.inf, 0.0
        y = reaching[(reaching @ w).argmax()]
        return float(w @ y), float(w @ np.abs(y))

    def add_near(self, x: Vector, reduced_costs: Vector) -> None:
        program = self.program
        if (key := hash(x.tobytes())) in self._visited:
            return
        self._visited.add(key)
        up = np.flatnonzero(program.integer & (x + 1 <= program.upper))
        down = np.flatnonzero(program.integer & (x - 1 >= program.lower))
        columns, signs = np.append(up, down), np.repeat([1.0, -1.0], [len(up), len(down)])
        chosen = np.argsort(np.abs(reduced_costs[columns]), kind="stable")[:_MOVES]
        columns, signs = columns[chosen], signs[chosen]
        terms = self.matrix[:, columns]
        rows = np.unique(terms.indices)
        values = self.matrix @ x
        if np.delete((values < program.row_lower) | (values > program.row_upper), rows).any():
            return
        moves = np.vstack([terms[rows].toarray(), self.coefficients[:, columns]]) * signs
        moves = np.vstack([moves.T, np.zeros(len(moves))])

        sets = _sets_of_moves(len(columns))[: max(_EFFORT // moves.shape[1], 1)]
        start = np.append(values[rows], self.coefficients @ x)
        loads, points = np.hsplit(start + sum(moves[part] for part in sets.T), [len(rows)])
        fits = ((loads >= program.row_lower[rows]) & (loads <= program.row_upper[rows])).all(axis=1)
        points = np.vstack([self.points, points[fits]])
        self.points = points[moocore.is_nondominated(points, maximise=True)]


@cache
def _sets_of_moves(moves: int) -> Indices:
    """Each set of up to three, the smaller first. The index ``moves`` stands for no move."""
    sets = (chosen for size in range(4) for chosen in combinations(range(moves), size))
    return np.array([[*chosen, moves, moves, moves][:3] for chosen in sets])
