"""Weighted training records, and statistics of them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from marginlab_models import Vector


@dataclass(frozen=True)
class Records:
    """Attributes F, labels y and weights.

    The labels number the classes or, in a problem of two sides, are +1, −1, and 0 for a record
    that takes no part. In a problem of ordered classes they are 1, 2, … from the lowest.
    """

    F: Vector
    y: np.ndarray
    weights: Vector

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Any) -> Records:
        return Records(self.F[rows], self.y[rows], self.weights[rows])

    def sides(self, sign_of_class: np.ndarray) -> Records:
        return Records(self.F, sign_of_class[self.y], self.weights)

    @property
    def sides_of_cuts(self) -> Vector:
        """+1 or −1 for each record and each cut between the labels. Two sides have one cut."""
        return np.where(self.y[:, None] > np.unique(self.y)[:-1], 1.0, -1.0)

    @cached_property
    def taking_part(self) -> Records:
        return self if self.y.all() else self[self.y != 0]

    @cached_property
    def larger_side(self) -> int:
        """The sign of the side that weighs more. Unlike +1, it does not depend on labels' names."""
        excess = self.y @ self.weights
        return int(
            np.sign(excess) if abs(excess) > 1e-9 * self.weights.sum() else self.taking_part.y[0]
        )

    @cached_property
    def distinct(self) -> tuple[np.ndarray, np.ndarray]:
        """A row for each distinct record, in the order of a hash; and each row's place there."""
        words = np.ascontiguousarray(self.F + 0.0).view(np.uint64)
        factors = np.random.default_rng(0).integers(2**63, size=words.shape[1], dtype=np.uint64)
        hashes = (words ^ (words >> 32)) @ (2 * factors + 1) + self.y.astype(np.uint64)
        order = np.argsort(hashes)
        is_new = np.r_[True, np.diff(hashes[order]) != 0]
        alike = np.flatnonzero(~is_new)
        is_new[alike] = (self.F[order[alike]] != self.F[order[alike - 1]]).any(axis=1)
        place = np.empty_like(order)
        place[order] = np.cumsum(is_new) - 1
        return order[is_new], place

    def merged(self) -> Records:
        """Equal records as one, without those of no weight, in a fixed scrambled order.

        So a weight of 2 is exactly a repeated record, the order of the rows cannot matter, and
        the first k records are a fair sample.
        """
        first, place = self.distinct
        weights = np.bincount(place, self.weights)
        kept = first[weights > 0]
        return Records(self.F[kept], self.y[kept], weights[weights > 0])

    def sampling_factors(self, size: int) -> Vector:
        """What to multiply the weights by for a sample of about ``size``, from the first records.

        A rare class keeps more than its share, at less weight each.
        """
        factors, count = (self.y != 0) * (self.weights > 0) * 1.0, int(np.count_nonzero(self.y))
        if count <= size:
            return factors
        labels = np.unique(self.y[factors > 0])
        for label in labels:
            rows = np.flatnonzero((self.y == label) & (self.weights > 0))
            taken = max(size * len(rows) // count, min(size // (5 * len(labels)), len(rows)))
            factors[rows] = (np.arange(len(rows)) < taken) * len(rows) / taken * size / count
        return factors

    def sample(self, size: int) -> Records:
        """Such a sample. It keeps the whole weight, so that C means the same."""
        weights = self.weights * self.sampling_factors(size)
        return Records(self.F, self.y, weights * (self.weights.sum() / weights.sum()))[weights > 0]


def weighted_quantiles(values: Vector, weights: Vector, shares: ArrayLike) -> Vector:
    """For each share, the least value up to which that much of the weight lies."""
    order = np.argsort(values)
    reached = np.cumsum(weights[order])
    return values[order[np.searchsorted(reached, np.asarray(shares) * reached[-1] * (1 - 1e-12))]]


def hinge_threshold(scores: Vector, records: Records) -> float:
    """The b that minimises Σ c max(0, 1 − y(score − b)); the middle one, where several do.

    The slope in b starts at minus the weight of the side −1, and rises by cⱼ at each scoreⱼ − yⱼ.
    """
    kinks = scores - records.y
    order = np.argsort(kinks)
    slope = np.cumsum(records.weights[order]) - records.weights[records.y < 0].sum()
    flat = 1e-12 * records.weights.sum()
    ends = np.minimum(np.searchsorted(slope, [-flat, flat]), len(order) - 1)
    return float(kinks[order[ends]].mean())
