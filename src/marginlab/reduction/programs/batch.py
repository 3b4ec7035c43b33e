"""The rows of one family that a reduced model gets: some as they are, and the rest as means."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from marginlab.solving import Indices, Vector

from ..rows.source import View, WeightedRowSum, stacked
from .row_program import Family

#: A mean of less weight than this share of the total, or of one row, is rounding.
_OF_TOTAL, _OF_A_ROW = 1e-13, 1e-9


@dataclass(frozen=True)
class Batch:
    family: Family
    #: The rows kept as they are, in rising order. They come first in ``matrix``.
    ids: Indices
    matrix: Any
    weights: Vector
    #: The point and smoothing that split the other rows, and each mean's segment of the loss.
    centre: View | None = None
    smoothing: float = 0.0
    segments: tuple[int, ...] = ()
    #: The cost of the rows that are neither kept nor in a mean, as theirs does not vary.
    constant: float = 0.0

    @property
    def is_whole(self) -> bool:
        return len(self.ids) == self.family.rows.count

    @classmethod
    def plain(cls, family: Family, ids: Indices) -> Batch:
        """These rows alone. Unless they are all, the loss must be hard."""
        rows, cost = family.rows, family.loss.intercept
        weights = rows.weights(ids)
        others = cost * (rows.total.weight - weights.sum()) if cost and len(ids) < rows.count else 0
        return cls(family, ids, rows.take(ids), weights, constant=others)

    @classmethod
    def with_means(cls, family: Family, ids: Indices, centre: View, smoothing: float) -> Batch:
        """These rows, and the mean of the others on each segment between the loss's kinks.

        By Jensen's inequality a mean weighted by its count costs no more than its rows, and it
        costs the same while they stay on one segment. A row may be split between two means.
        """
        rows, loss = family.rows, family.loss
        if loss.is_hard or len(ids) == rows.count:
            return cls.plain(family, ids)
        matrix, weights = rows.take(ids), rows.weights(ids)

        def others(whole: WeightedRowSum, kept: Vector) -> WeightedRowSum:
            return whole - WeightedRowSum(kept @ matrix, kept.sum())

        below = [
            others(centre.below(kink, smoothing), weights * centre.shares(ids, kink, smoothing))
            for kink in loss.kinks
        ]
        sums = [WeightedRowSum(np.zeros(rows.width), 0.0), *below, others(rows.total, weights)]
        negligible = rows.total.weight * (_OF_TOTAL + _OF_A_ROW / rows.count)
        means, constant = {}, 0.0
        for segment, part in enumerate(high - low for low, high in pairwise(sums)):
            if part.weight <= negligible:
                continue
            lead = part.rows @ centre.x / part.weight
            # A mean far out on a flat segment adds only a huge weight, which solvers handle badly.
            far = np.abs(loss.kinks - lead).min(initial=np.inf) > family.lead_scale / 2
            if far and loss.segment_slopes[segment] == 0 and (len(ids) or not len(loss.kinks)):
                constant += part.weight * loss.linear_values(np.array([lead]))[0]
            else:
                means[segment] = part
        if means:
            matrix = stacked([matrix, np.array([p.rows / p.weight for p in means.values()])])
            weights = np.append(weights, [part.weight for part in means.values()])
        return cls(family, ids, matrix, weights, centre, smoothing, tuple(means), constant)

    def linear_cost(self, x: Vector) -> float:
        """What the reduced model takes the piecewise-linear part of the family's cost to be."""
        return float(self.weights @ self.family.loss.linear_values(self.matrix @ x)) + self.constant

    def duals_of(self, ids: Indices, duals: Vector) -> Vector:
        """The duals of the original rows ``ids``, from those of this batch's rows.

        A mean's dual goes to its rows in proportion to their part in it.
        """
        result, kept = np.zeros(len(ids)), len(self.ids)
        if self.segments and self.centre:
            below = [self.centre.shares(ids, k, self.smoothing) for k in self.family.loss.kinks]
            shares = np.diff([np.zeros(len(ids)), *below, np.ones(len(ids))], axis=0)
            shares = shares[list(self.segments)]
            result = (duals[kept:] / self.weights[kept:]) @ shares * self.family.rows.weights(ids)
        if kept:
            place = np.minimum(np.searchsorted(self.ids, ids), kept - 1)
            result = np.where(self.ids[place] == ids, duals[place], result)
        return result
