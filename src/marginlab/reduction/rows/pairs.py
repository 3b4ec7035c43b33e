"""Rows that are differences between two actions. No matrix of those differences is made."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from marginlab.solving import Indices, Vector, totals

from .listed import ListedRows
from .source import Rows, second_moments


@dataclass(frozen=True)
class Features:
    """The actions' features: at their worst and at their best, the same array without intervals."""

    lower: Vector
    upper: Vector

    def times(self, x: Vector) -> tuple[Vector, Vector]:
        low = self.lower @ x
        return low, low if self.upper is self.lower else self.upper @ x

    def combine(self, as_better: Vector, as_worse: Vector) -> Vector:
        if self.upper is self.lower:
            return (as_better - as_worse) @ self.lower
        return as_better @ self.lower - as_worse @ self.upper

    def moments(self, as_better: Vector, as_worse: Vector, partners: Vector) -> Vector:
        """Σ weight · ddᵀ, from each action's total weights and the sum of those that it beats."""
        cross = self.lower.T @ partners
        squares = second_moments(self.lower, as_better) + second_moments(self.upper, as_worse)
        return squares - cross - cross.T


class Differences(Rows):
    """Differences between pairs of actions. A lead is a difference of two scores."""

    features: Features

    @abstractmethod
    def pairs(self, ids: Indices) -> tuple[Indices, Indices]:
        """The better and the worse action of each of these rows."""

    def take(self, ids: Indices) -> Vector:
        better, worse = self.pairs(ids)
        return self.features.lower[better] - self.features.upper[worse]

    def with_columns(self, values: Vector) -> Self:
        lower, upper = self.features.lower, self.features.upper
        extra = np.broadcast_to(values, (len(lower), len(values)))
        features = Features(np.hstack([lower, extra]), np.hstack([upper, 0 * extra]))
        return self._copy(features=features, width=self.width + len(values))


class PairRows(Differences, ListedRows):
    """The differences of listed pairs."""

    def __init__(
        self, features: Features, better: Indices, worse: Indices, tie: bool = False
    ) -> None:
        self.features, self.better, self.worse = features, better, worse
        self.count, self.width, self.two_sided = len(better), features.lower.shape[1], tie
        self.nbytes = features.lower.nbytes + better.nbytes + worse.nbytes

    def times(self, x: Vector) -> Vector:
        low, high = self.features.times(x)
        return low.take(self.better) - high.take(self.worse)

    def _sides(self, factors: Vector) -> tuple[Vector, Vector]:
        actions = len(self.features.lower)
        return totals(self.better, factors, actions), totals(self.worse, factors, actions)

    def combine(self, factors: Vector) -> Vector:
        return self.features.combine(*self._sides(factors))

    def moments(self, factors: Vector) -> Vector:
        actions = len(self.features.lower)
        if self.count < 4 * actions:  # few pairs an action are quicker one by one
            return super().moments(factors)
        beats = sparse.coo_array((factors, (self.better, self.worse)), (actions, actions))
        return self.features.moments(*self._sides(factors), beats @ self.features.upper)

    def pairs(self, ids: Indices) -> tuple[Indices, Indices]:
        return self.better[ids], self.worse[ids]
