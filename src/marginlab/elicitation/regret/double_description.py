"""The double description method (Motzkin, Raiffa, Thompson and Thrall 1953).

It keeps the vertices of a polytope of weights up to date as rows cut it.
"""

import numpy as np

from marginlab.solving import Indices, Vector

#: A vertex this close to a row of length 1 lies on it.
_ON_ROW = 1e-12


class Vertices:
    """A simplex to start with. Each vertex has an upper bound on the best value under its weights.

    The best value is convex in the weights, so a new vertex gets a true bound from the ends of its
    edge, and a vertex that survives a cut keeps its own.
    """

    def __init__(self, simplex: Vector) -> None:
        self.points = simplex
        self.dimension = len(simplex) - 1
        #: Which rows each vertex lies on.
        self.tight = ~np.eye(len(simplex), dtype=bool)
        self.upper_bound = np.full(len(simplex), np.inf)
        #: How much has been spent on each upper bound; 0 for a new vertex.
        self.effort = np.zeros(len(simplex), np.int8)

    def __len__(self) -> int:
        return len(self.points)

    def cut(self, row: Vector, equality: bool = False) -> None:
        """Keep the part where row·z ≥ 0, or = 0."""
        side = self.points @ row
        on = np.abs(side) <= _ON_ROW
        above, below = np.flatnonzero(~on & (side > 0)), np.flatnonzero(~on & (side < 0))
        if not len(below) and not (equality and len(above)):
            return
        kept = on if equality else on | (side > 0)
        a, b = self._edges(above, below)
        t = side[a] / (side[a] - side[b])
        between = self.points[a] + t[:, None] * (self.points[b] - self.points[a])
        self.points = np.vstack([self.points[kept], between])
        bound = self.upper_bound
        self.upper_bound = np.append(bound[kept], (1 - t) * bound[a] + t * bound[b])
        self.effort = np.append(self.effort[kept], np.zeros(len(a), np.int8))
        tight = np.vstack([self.tight[kept], self.tight[a] & self.tight[b]])
        if equality and len(a):
            self.dimension -= 1
        else:
            tight = np.column_stack([tight, np.append(on[kept], np.ones(len(a), bool))])
        self.tight = tight[:, tight.any(axis=0)]

    def _edges(self, above: Indices, below: Indices) -> tuple[Indices, Indices]:
        """The pairs of neighbours, one from each side."""
        tight = self.tight.astype(np.float32)
        i, j = np.nonzero(tight[above] @ tight[below].T >= self.dimension - 1)
        a, b = above[i], below[j]
        # Where both ends lie on more rows than they need, sharing enough of them proves nothing.
        # They are neighbours only if no third vertex lies on all that they share.
        degenerate = tight.sum(axis=1) > self.dimension
        unsure = np.flatnonzero(degenerate[a] & degenerate[b])
        edge = np.ones(len(a), bool)
        for part in np.array_split(unsure, 1 + len(unsure) // 2000):
            shared = tight[a[part]] * tight[b[part]]
            edge[part] = (shared @ tight.T == shared.sum(axis=1)[:, None]).sum(axis=1) == 2
        return a[edge], b[edge]
