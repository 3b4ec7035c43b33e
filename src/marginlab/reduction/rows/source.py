"""What every source of rows a offers: sums and searches over all of its leads a·x at once."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from marginlab.solving import Indices, Vector
from marginlab_models import check_time

from ..losses.loss import Curve, Loss
from .ids import evenly_spaced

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
