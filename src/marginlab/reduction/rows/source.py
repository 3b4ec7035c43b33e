"""Sources of rows a, which answer questions about all of their leads a·x at once."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from marginlab.solving import Indices, Vector, totals
from marginlab_models import check_time

from ..losses.loss import Curve, Loss

#: Enough rows to tell how large each column's entries are.
_SIZE_SAMPLE = 500
#: Entries that are worked on at a time, where all rows at once would take too much memory.
_BLOCK = 2_000_000


@dataclass(frozen=True)
class WeightedRowSum:
    """A weighted sum of rows, and the sum of its weights."""

    rows: Vector
    weight: float

    def __sub__(self, other: WeightedRowSum) -> WeightedRowSum:
        return WeightedRowSum(self.rows - other.rows, self.weight - other.weight)

    def shortfall(self, x: Vector, edge: float) -> float:
        """Σ weight · (edge − lead)."""
        return float(edge * self.weight - self.rows @ x)


class Rows(ABC):
    """Each row has an integer id, and a weight that says how many times it counts."""

    count: int
    width: int
    #: Whether these are indifferences, whose leads should be 0, rather than preferences.
    two_sided: bool = False
    is_sparse: bool = False
    #: About how much memory its arrays take.
    nbytes: int

    @abstractmethod
    def at(self, x: Vector) -> View:
        """The rows as they stand at x."""

    @abstractmethod
    def take(self, ids: Indices) -> Any:
        """These rows, as a dense or CSR matrix."""

    @abstractmethod
    def with_columns(self, values: Vector) -> Self:
        """The same rows with further columns, each of which holds one value throughout."""

    def weights(self, ids: Indices) -> Vector:
        return np.ones(len(ids))

    def moments_of(self, ids: Indices, factors: Vector) -> Vector:
        """Σ factors · aaᵀ over these rows."""
        step = _BLOCK // self.width + 1
        total = second_moments(self.take(ids[:step]), factors[:step])
        for k in range(step, len(ids), step):
            check_time()
            total += second_moments(self.take(ids[k : k + step]), factors[k : k + step])
        return total

    def all_ids(self) -> Indices:
        return np.arange(self.count)

    def sample(self, most: int) -> Indices:
        return evenly_spaced(self.count, most)

    @property
    def terms_a_row(self) -> float:
        return self.width

    @cached_property
    def total(self) -> WeightedRowSum:
        return self.at(np.zeros(self.width)).below(1.0)

    @cached_property
    def column_sizes(self) -> Vector:
        """About how large each column's entries get."""
        sizes = abs(self.take(self.sample(_SIZE_SAMPLE))).max(axis=0)
        return np.ravel(sizes.toarray()) if sparse.issparse(sizes) else sizes

    def _copy(self, **changes: Any) -> Self:
        other = copy(self)
        for cached in ("total", "column_sizes"):
            vars(other).pop(cached, None)
        vars(other).update(changes)
        return other


class View(ABC):
    """Rows at one point x."""

    rows: Rows
    x: Vector

    @abstractmethod
    def leads(self, ids: Indices) -> Vector: ...

    @abstractmethod
    def below(self, edge: float, smoothing: float = 0.0) -> WeightedRowSum:
        """The sum of all rows, each weighted by its ``share`` below ``edge``."""

    @abstractmethod
    def between(self, low: float, high: float, most: int) -> tuple[Indices, int]:
        """The rows with low ≤ lead < high, or a sample of ``most``, and how many there are."""

    @abstractmethod
    def outside(self, lower: float, upper: float, known: int) -> Iterator[Indices]:
        """Rows whose lead is past a limit: the likely worst, then more than ``known`` if any."""

    @abstractmethod
    def near(self, edges: Vector) -> Indices:
        """Rows at every distance from these leads; all rows, if they can be listed."""

    @abstractmethod
    def curve_cost(self, curve: Curve) -> float:
        """Σ weight · curve(lead)."""

    @abstractmethod
    def curve_gradient(self, curve: Curve) -> Vector: ...

    @abstractmethod
    def curve_hessian(self, curve: Curve) -> Vector: ...

    def weight_below(self, edge: float) -> float:
        return float(self.between(-np.inf, edge, 1)[1])

    def shares(self, ids: Indices, edge: float, smoothing: float) -> Vector:
        return share(self.leads(ids), edge, smoothing)

    def gradient(self, loss: Loss, smoothing: float = 0.0) -> Vector:
        """That of Σ weight · loss(lead), with each kink rounded off over ± ``smoothing``."""
        gradient = loss.slope * self.rows.total.rows if loss.slope else np.zeros(self.rows.width)
        for kink, jump in zip(loss.kinks, loss.jumps, strict=True):
            gradient = gradient - jump * self.below(kink, smoothing).rows
        return sum(map(self.curve_gradient, loss.curves), gradient)

    def linear_cost(self, loss: Loss) -> tuple[float, float]:
        """The sum of the loss's piecewise-linear part, and the size of the terms that cancel."""
        parts = [(j, k, self.below(k)) for k, j in zip(loss.kinks, loss.jumps, strict=True)]
        if loss.slope:
            parts.append((-loss.slope, 0.0, self.rows.total))
        cost = loss.intercept * self.rows.total.weight if loss.intercept else 0.0
        size = abs(cost)
        for factor, edge, part in parts:
            cost += factor * part.shortfall(self.x, edge)
            size += abs(factor) * (abs(edge) * part.weight + np.abs(part.rows) @ np.abs(self.x))
        return cost, size


def share(leads: Vector, edge: float, smoothing: float) -> Vector:
    """How far each row counts as below the edge: 1 well below, 0 well above, linear between."""
    if not smoothing:
        return (leads < edge).astype(float)
    result = (edge + smoothing - leads) * (0.5 / smoothing)
    return np.minimum(np.maximum(result, 0.0, out=result), 1.0, out=result)


def evenly_spaced(count: int, most: int) -> Indices:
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


def stacked(parts: list[Any]) -> Any:
    """Dense or sparse matrices, one below the other."""
    if len(parts) == 1:
        return parts[0]
    if any(map(sparse.issparse, parts)):
        return sparse.vstack(list(map(sparse.csr_array, parts)), format="csr")
    return np.vstack(parts)


def second_moments(matrix: Any, weights: Vector) -> Vector:
    """Σ weight · aaᵀ over the rows a of a dense or sparse matrix."""
    A = matrix * np.sqrt(weights)[:, None]
    return (A.T @ A).toarray() if sparse.issparse(A) else A.T @ A


class ListedRows(Rows):
    """Rows whose ids are 0, 1, 2, …, few enough to keep one number for each."""

    row_weights: Vector | None = None

    @abstractmethod
    def times(self, x: Vector) -> Vector:
        """Every row's lead."""

    @abstractmethod
    def combine(self, factors: Vector) -> Vector:
        """Σ factors · rows."""

    def moments(self, factors: Vector) -> Vector:
        """Σ factors · aaᵀ over all rows."""
        ids = np.flatnonzero(factors)
        return self.moments_of(ids, factors[ids])

    def at(self, x: Vector) -> View:
        return _ListedView(self, x, self.times(x))

    def weights(self, ids: Indices) -> Vector:
        return super().weights(ids) if self.row_weights is None else self.row_weights[ids]

    def weighted(self, factors: Vector) -> Self:
        """The same rows, each counted this many times as much."""
        return self._copy(row_weights=factors * self.weights(self.all_ids()))


@dataclass
class _ListedView(View):
    rows: ListedRows
    x: Vector
    values: Vector

    def _weighted(self, factors: Vector) -> Vector:
        return factors if self.rows.row_weights is None else factors * self.rows.row_weights

    def leads(self, ids: Indices) -> Vector:
        return self.values[ids]

    def below(self, edge: float, smoothing: float = 0.0) -> WeightedRowSum:
        factors = self._weighted(share(self.values, edge, smoothing))
        return WeightedRowSum(self.rows.combine(factors), factors.sum())

    def between(self, low: float, high: float, most: int) -> tuple[Indices, int]:
        ids = np.nonzero((self.values >= low) & (self.values < high))[0]
        return ids if len(ids) <= most else ids[evenly_spaced(len(ids), most)], len(ids)

    def weight_below(self, edge: float) -> float:
        return float(self._weighted(share(self.values, edge, 0.0)).sum())

    def outside(self, lower: float, upper: float, known: int) -> Iterator[Indices]:
        past = self.values < lower
        yield np.nonzero(past | (self.values > upper) if upper < np.inf else past)[0]

    def near(self, edges: Vector) -> Indices:
        return self.rows.all_ids()

    def curve_cost(self, curve: Curve) -> float:
        return float(self._weighted(curve.values(self.values)).sum())

    def curve_gradient(self, curve: Curve) -> Vector:
        return self.rows.combine(self._weighted(curve.tangent(self.values)[1]))

    def curve_hessian(self, curve: Curve) -> Vector:
        return self.rows.moments(self._weighted(curve.curvatures(self.values)))


class MatrixRows(ListedRows):
    """The rows of a dense or CSR matrix, each times its sign, and then those of ``extra``."""

    #: SciPy's cost for each call outweighs the zeros of a matrix with fewer entries than this.
    _SMALL = 200_000

    def __init__(
        self,
        matrix: Any,
        row_weights: Vector | None = None,
        two_sided: bool = False,
        signs: Vector | None = None,
        extra: Vector | None = None,
    ) -> None:
        self.count, self.own = matrix.shape
        self.is_sparse = sparse.issparse(matrix)
        self.terms = matrix.size / max(self.count, 1)
        small = self.is_sparse and self.count * self.own < self._SMALL
        self.matrix = matrix.toarray() if small else matrix
        self.transposed = self.matrix.T
        self.row_weights, self.two_sided, self.signs = row_weights, two_sided, signs
        self.extra = np.zeros((self.count, 0)) if extra is None else extra
        self.width = self.own + self.extra.shape[1]
        self.nbytes = int(8 * self.count * self.terms_a_row)

    def with_columns(self, values: Vector) -> Self:
        extra = np.hstack([self.extra, np.broadcast_to(values, (self.count, len(values)))])
        return self._copy(extra=extra, width=self.width + len(values))

    def times(self, x: Vector) -> Vector:
        leads = self.matrix @ x[: self.own]
        if self.signs is not None:
            leads *= self.signs
        for column, value in zip(self.extra.T, x[self.own :], strict=True):
            leads += column * value
        return leads

    def combine(self, factors: Vector) -> Vector:
        signed = factors if self.signs is None else factors * self.signs
        return np.append(self.transposed @ signed, factors @ self.extra)

    def take(self, ids: Indices) -> Any:
        rows = self.matrix[ids]
        if not sparse.issparse(rows):
            if self.signs is not None:
                rows *= self.signs[ids, None]
            return np.hstack([rows, self.extra[ids]]) if self.width > self.own else rows
        if self.signs is not None:
            rows.data *= self.signs[ids].repeat(np.diff(rows.indptr))
        return sparse.hstack([rows, sparse.csr_array(self.extra[ids])], format="csr")

    @property
    def terms_a_row(self) -> float:
        return self.terms + self.width - self.own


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
