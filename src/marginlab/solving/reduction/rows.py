"""Families of margin rows a·x ≥ target, which answer questions about all their rows at once."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ..program import Indices, Vector, totals


@dataclass(frozen=True)
class Pull:
    """A weighted sum of rows, and the sum of its weights."""

    rows: Vector
    mass: float

    def __sub__(self, other: Pull) -> Pull:
        return Pull(self.rows - other.rows, self.mass - other.mass)


@dataclass(frozen=True)
class Plane:
    """The function height − slope·x."""

    slope: Vector
    height: float

    def at(self, x: Vector) -> float:
        return float(self.height - self.slope @ x)


class Rows(ABC):
    """Rows that pay for falling short of ``target`` or, if ``two_sided``, for any distance to it.

    Each row has an integer id.
    """

    count: int
    width: int
    target: float = 1.0
    two_sided: bool = False
    #: Whether a row costs nothing once it is above its target.
    free_above: bool = True

    @abstractmethod
    def at(self, x: Vector) -> View:
        """The rows as they stand at x."""

    @abstractmethod
    def take(self, ids: Indices) -> Any:
        """These rows, as a dense or CSR matrix."""

    def weights(self, ids: Indices) -> Vector:
        """How many times each of these rows counts."""
        return np.ones(len(ids))

    def all_ids(self) -> Indices:
        return np.arange(self.count)

    @property
    def terms_a_row(self) -> float:
        return self.width

    @cached_property
    def total(self) -> Pull:
        return self.at(np.zeros(self.width)).pull(0.0, edge=1.0)


class View(ABC):
    """A family of rows at one point x. A row's margin is a·x."""

    rows: Rows
    x: Vector

    @abstractmethod
    def margins(self, ids: Indices) -> Vector: ...

    @abstractmethod
    def pull(self, smoothing: float, edge: float | None = None) -> Pull:
        """The sum of all rows, each weighted by its ``share`` below ``edge`` (the target)."""

    @abstractmethod
    def between(self, low: float, high: float, most: int) -> tuple[Indices, int]:
        """The rows with low ≤ margin < high, or a sample of ``most``, and how many there are."""

    @abstractmethod
    def extremes(self) -> Indices:
        """Rows among which one is violated if any is, and the worst ones too."""

    @abstractmethod
    def suspects(self) -> Indices:
        """The extremes, and rows at every distance from the target."""

    def shares(self, ids: Indices, smoothing: float) -> Vector:
        return share(self.margins(ids), self.rows.target, smoothing)

    def shortfalls(self, ids: Indices) -> Vector:
        return shortfall(self.margins(ids), self.rows)


def plane_under_loss(views: Sequence[View], smoothing: float = 0.0) -> Plane:
    """A plane under the sum of all shortfalls. Unless smoothed, it touches at the views' x."""
    slope, height = np.zeros(views[0].rows.width), 0.0
    for view in views:
        pull = view.pull(smoothing)
        if view.rows.two_sided:
            pull -= view.rows.total - pull
        slope += pull.rows
        height += view.rows.target * pull.mass
    return Plane(slope, height)


def share(margins: Vector, edge: float, smoothing: float) -> Vector:
    """How far each row counts as violated: 1 well below the edge, 0 well above, linear between."""
    if not smoothing:
        return (margins < edge).astype(float)
    result = (edge + smoothing - margins) * (0.5 / smoothing)
    return np.minimum(np.maximum(result, 0.0, out=result), 1.0, out=result)


def shortfall(margins: Vector, rows: Rows) -> Vector:
    return np.abs(rows.target - margins) if rows.two_sided else rows.target - margins


def spread(count: int, most: int) -> Indices:
    """At most ``most`` positions below ``count``: one from each equal stretch, always the same."""
    if count <= most:
        return np.arange(count)
    # Steps of the golden ratio keep the sample from locking on to a period in the data.
    k = np.arange(most)
    return ((k + k * 0.6180339887498949 % 1.0) * (count / most)).astype(np.intp)


def union(*ids: Indices) -> Indices:
    """As ``np.union1d``, whose hashing is many times slower on these ids than sorting is."""
    ordered = np.sort(np.concatenate(ids))
    return ordered[np.diff(ordered, prepend=-1) > 0]


class ListedRows(Rows):
    """Rows whose ids are 0, 1, 2, …, few enough to keep one number for each."""

    row_weights: Vector | None = None

    @abstractmethod
    def times(self, x: Vector) -> Vector:
        """Every row's margin."""

    @abstractmethod
    def combine(self, factors: Vector) -> Vector:
        """Σ factors · rows."""

    def at(self, x: Vector) -> View:
        return _ListedView(self, x, self.times(x))

    def weights(self, ids: Indices) -> Vector:
        return super().weights(ids) if self.row_weights is None else self.row_weights[ids]


@dataclass
class _ListedView(View):
    rows: ListedRows
    x: Vector
    values: Vector

    def margins(self, ids: Indices) -> Vector:
        return self.values[ids]

    def pull(self, smoothing: float, edge: float | None = None) -> Pull:
        factors = share(self.values, self.rows.target if edge is None else edge, smoothing)
        if self.rows.row_weights is not None:
            factors *= self.rows.row_weights
        return Pull(self.rows.combine(factors), factors.sum())

    def between(self, low: float, high: float, most: int) -> tuple[Indices, int]:
        ids = np.nonzero((self.values >= low) & (self.values < high))[0]
        return ids if len(ids) <= most else ids[spread(len(ids), most)], len(ids)

    def extremes(self) -> Indices:
        return np.nonzero(shortfall(self.values, self.rows) > 0)[0]

    def suspects(self) -> Indices:
        return self.rows.all_ids()


class MatrixRows(ListedRows):
    """The rows of a dense or CSR matrix."""

    def __init__(
        self, matrix: Any, target: float = 1.0, row_weights: Any = None, two_sided: bool = False
    ) -> None:
        self.count, self.width = matrix.shape
        # SciPy's cost for each call outweighs the zeros of a small matrix.
        small = sparse.issparse(matrix) and self.count * self.width < 200_000
        self.matrix = matrix.toarray() if small else matrix
        self.transposed = self.matrix.T
        self.target, self.row_weights, self.two_sided = target, row_weights, two_sided

    def times(self, x: Vector) -> Vector:
        return self.matrix @ x

    def combine(self, factors: Vector) -> Vector:
        return self.transposed @ factors

    def take(self, ids: Indices) -> Any:
        return self.matrix[ids]

    @property
    def terms_a_row(self) -> float:
        return self.matrix.size / max(self.count, 1)


@dataclass(frozen=True)
class Scores:
    """The actions' features: at their worst and at their best, the same array without intervals."""

    lower: Vector
    upper: Vector

    def times(self, x: Vector) -> tuple[Vector, Vector]:
        low = self.lower @ x
        return low, low if self.upper is self.lower else self.upper @ x

    def differences(self, better: Indices, worse: Indices) -> Vector:
        return self.lower[better] - self.upper[worse]

    def combine(self, as_better: Vector, as_worse: Vector) -> Vector:
        if self.upper is self.lower:
            return (as_better - as_worse) @ self.lower
        return as_better @ self.lower - as_worse @ self.upper


class PairRows(ListedRows):
    """Differences between pairs of actions. A margin is a difference of two scores."""

    def __init__(self, scores: Scores, better: Indices, worse: Indices, tie: bool = False) -> None:
        self.scores, self.better, self.worse = scores, better, worse
        self.count, self.width = len(better), scores.lower.shape[1]
        self.target, self.two_sided = float(not tie), tie

    def times(self, x: Vector) -> Vector:
        low, high = self.scores.times(x)
        return low.take(self.better) - high.take(self.worse)

    def combine(self, factors: Vector) -> Vector:
        actions = len(self.scores.lower)
        sides = totals(self.better, factors, actions), totals(self.worse, factors, actions)
        return self.scores.combine(*sides)

    def take(self, ids: Indices) -> Vector:
        return self.scores.differences(*self.pairs(ids))

    def pairs(self, ids: Indices) -> tuple[Indices, Indices]:
        return self.better[ids], self.worse[ids]
