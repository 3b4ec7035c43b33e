"""The rows of one family that a reduced model gets: some as they are, and the rest as two means."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ..program import Indices, Vector
from .rows import Pull, Rows, View, shortfall


@dataclass(frozen=True)
class Batch:
    rows: Rows
    #: The rows kept as they are, in rising order. They come first in ``matrix``.
    ids: Indices
    matrix: Any
    weights: Vector
    #: The point and smoothing that split the other rows, and each mean's side: True for below.
    centre: View | None = None
    smoothing: float = 0.0
    sides: tuple[bool, ...] = ()

    @classmethod
    def plain(cls, rows: Rows, ids: Indices) -> Batch:
        """These rows alone."""
        return cls(rows, ids, rows.take(ids), rows.weights(ids))

    @classmethod
    def with_means(cls, centre: View, smoothing: float, ids: Indices) -> Batch:
        """These rows, the mean of the others below the hinge, and the mean of those above it.

        The loss is convex, so a mean weighted by its count costs no more than its rows, and costs
        the same while they stay on one side. A row may be split between the two means.
        """
        rows = centre.rows
        matrix, weights = rows.take(ids), rows.weights(ids)
        low = weights * centre.shares(ids, smoothing)
        below = centre.pull(smoothing) - Pull(low @ matrix, low.sum())
        above = rows.total - Pull(weights @ matrix, weights.sum()) - below
        negligible = 1e-13 * rows.total.mass + 1e-9 * rows.total.mass / max(rows.count, 1)
        means = {side: p for side, p in ((True, below), (False, above)) if p.mass > negligible}
        if False in means and len(ids) and rows.free_above and not rows.two_sided:
            # A mean far above the hinge adds only a huge cost, which solvers handle badly.
            lead = means[False].rows @ centre.x / means[False].mass
            if lead > rows.target + 0.5 * abs(rows.target):
                del means[False]
        if means:
            extra = np.array([pull.rows / pull.mass for pull in means.values()])
            stack = sparse.vstack if sparse.issparse(matrix) else np.vstack
            matrix = stack([matrix, sparse.csr_array(extra) if sparse.issparse(matrix) else extra])
            weights = np.append(weights, [pull.mass for pull in means.values()])
        return cls(rows, ids, matrix, weights, centre, smoothing, tuple(means))

    def loss(self, x: Vector) -> float:
        return float(self.weights @ np.maximum(shortfall(self.matrix @ x, self.rows), 0))

    def spread(self, values: Vector, ids: Indices) -> Vector:
        """The duals of the original rows ``ids``, from ``values``, the duals of this batch's rows.

        A mean's dual goes to its rows in proportion to their part in it.
        """
        result, kept = np.zeros(len(ids)), len(self.ids)
        if self.centre is not None:
            low = self.centre.shares(ids, self.smoothing)
            for k, below in enumerate(self.sides, kept):
                result += values[k] / self.weights[k] * (low if below else 1 - low)
            result *= self.rows.weights(ids)
        if kept:
            place = np.minimum(np.searchsorted(self.ids, ids), kept - 1)
            result = np.where(self.ids[place] == ids, values[place], result)
        return result
