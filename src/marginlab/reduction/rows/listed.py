"""Rows that are few enough to keep a lead for each, such as those of a matrix."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from marginlab.solving import Indices, Vector

from ..losses.loss import Curve
from .ids import evenly_spaced
from .source import Rows, View, WeightedRowSum, share


class ListedRows(Rows):
    """Rows whose ids are 0, 1, 2, …"""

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
