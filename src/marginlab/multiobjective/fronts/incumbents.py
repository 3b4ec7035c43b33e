"""Feasible points near rounded LP optima and earlier answers: up to three integers change by 1.

They decide no point of a front. They give each solve a start and a value to beat, with which
reduced costs fix most variables, and they expose a solver that calls something worse optimal.
"""

from functools import cache
from itertools import combinations, compress

import moocore
import numpy as np

from marginlab.solving import Indices, Program, Vector

#: Only the variables with the smallest reduced costs are changed.
_MOVES = 32
#: The most values of rows that are worked out for the neighbours of one point.
_EFFORT = 200_000
#: The most times that a local search moves on to a better point.
_ROUNDS = 10


class Incumbents:
    def __init__(self, program: Program, coefficients: Vector) -> None:
        self.program, self.coefficients = program, coefficients
        self.matrix = program.matrix.csc(program.rows, program.columns)
        self.points = np.zeros((0, len(coefficients)))
        #: For each point: the decision that it is near to, and the columns and signs of its moves.
        self._origins: list[tuple[Vector, Indices, Vector]] = []
        self._visited: set[int] = set()

    def best(self, w: Vector, floors: Vector, reduced_costs: Vector) -> Vector | None:
        """The decision with the largest w·y that reaches the floors, after a local search."""
        x = None
        for _ in range(_ROUNDS):
            if not len(reaching := np.flatnonzero((self.points >= floors).all(axis=1))):
                break
            origin, columns, signs = self._origins[reaching[(self.points[reaching] @ w).argmax()]]
            x = origin + np.bincount(columns, signs, len(origin))
            if _key(x) in self._visited:
                break
            self.add_near(x, reduced_costs)
        return x

    def add_near(self, x: Vector, reduced_costs: Vector) -> None:
        program = self.program
        if (key := _key(x)) in self._visited:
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
        kept = moocore.is_nondominated(points, maximise=True)
        old, new = np.split(kept, [len(self.points)])
        columns, signs = np.append(columns, 0), np.append(signs, 0.0)
        self.points, self._origins = points[kept], list(compress(self._origins, old.tolist()))
        self._origins += [(x, columns[chosen], signs[chosen]) for chosen in sets[fits][new]]


def _key(x: Vector) -> int:
    return hash((x + 0.0).tobytes())  # −0 is 0


@cache
def _sets_of_moves(moves: int) -> Indices:
    """Each set of up to three, the smaller first. The index ``moves`` stands for no move."""
    sets = (chosen for size in range(4) for chosen in combinations(range(moves), size))
    return np.array([[*chosen, moves, moves, moves][:3] for chosen in sets])
