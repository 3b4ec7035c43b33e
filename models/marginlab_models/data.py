"""Checked inputs for the builders, and the one fast way to write a scalar product in Pyomo."""

from __future__ import annotations

import gc
import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from pyomo.core import quicksum
from pyomo.core.expr import LinearExpression, MonomialTermExpression
from scipy import sparse

from .errors import InputError

Vector = NDArray[np.float64]


@dataclass(frozen=True)
class Matrix:
    """A dense or CSR matrix with named columns. Unlike a DataFrame it costs nothing to make."""

    values: Any
    columns: Sequence[Hashable]

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape

    def __len__(self) -> int:
        return self.values.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Vector:
        return np.array(self.toarray(), dtype=dtype, copy=copy)

    def toarray(self) -> Vector:
        return self.values.toarray() if sparse.issparse(self.values) else self.values

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.toarray(), columns=list(self.columns))

    def times(self, variables: Any) -> list[Any]:
        """One expression a row: its scalar product with ``variables``, indexed by column name."""
        ordered = [variables[name] for name in self.columns]
        with paused_collector():
            if not sparse.issparse(self.values):
                return [dot(row, ordered) for row in self.values.tolist()]
            entries, starts = self.values.data.tolist(), self.values.indptr.tolist()
            used = [ordered[j] for j in self.values.indices.tolist()]
            return [dot(entries[a:b], used[a:b]) for a, b in pairwise(starts)]


@contextmanager
def paused_collector() -> Iterator[None]:
    """Building a model makes many objects and no garbage, so collecting only slows it.

    Unlike Pyomo's ``PauseGC``, this may overlap in several threads.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def dot(coefficients: Iterable[float], variables: Iterable[Any]) -> Any:
    """Σ cⱼ xⱼ, the same as ``sum(c * x for ...)`` and several times as fast to build."""
    terms = list(map(MonomialTermExpression, zip(coefficients, variables, strict=True)))
    return LinearExpression(terms)


def power_sum(coefficients: Iterable[float], variables: Any, p: float) -> Any:
    """Σ cᵢ xᵢᵖ over an indexed variable."""
    if p == 1:
        return dot(coefficients, variables.values())
    return quicksum(c * x**p for c, x in zip(coefficients, variables.values(), strict=True))


def as_matrix(data: Any, what: str) -> Matrix:
    """Check an array, DataFrame, sparse matrix or Matrix. Unnamed columns are 0, 1, 2, …"""
    names = getattr(data, "columns", None)
    values = data.values if isinstance(data, Matrix) else data
    try:
        if sparse.issparse(values):
            values = sparse.csr_array(values, dtype=float)
        else:
            values = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must hold only numbers: {error}") from None
    if values.ndim != 2 or values.shape[1] == 0:
        raise InputError(f"{what} must be a table with at least one column, not {values.shape}.")
    columns = list(range(values.shape[1]) if names is None else names)
    if len(set(columns)) < len(columns):
        twice = pd.Index(columns)[pd.Index(columns).duplicated()][0]
        raise InputError(f"{what} has two columns named {twice!r}.")
    if not np.isfinite(values.data if sparse.issparse(values) else values).all():
        entries = sparse.coo_array(values)
        bad = np.flatnonzero(~np.isfinite(entries.data))[0]
        i, j = int(entries.row[bad]), entries.col[bad]
        row = data.index[i] if isinstance(data, pd.DataFrame) else i
        raise InputError(f"{what} is missing or infinite in row {row}, column {columns[j]!r}.")
    return Matrix(values, columns)


def same_columns(data: Any, like: Matrix, what: str) -> Matrix:
    """Check a second table. Its columns match those of ``like`` by name, or else by position."""
    matrix = as_matrix(data, what)
    if set(matrix.columns) == set(like.columns):
        position = {name: j for j, name in enumerate(matrix.columns)}
        return Matrix(matrix.values[:, [position[name] for name in like.columns]], like.columns)
    if hasattr(data, "columns") or matrix.shape[1] != like.shape[1]:
        raise InputError(f"{what} must have the columns {like.columns}, not {matrix.columns}.")
    return Matrix(matrix.values, like.columns)


def as_signs(y: ArrayLike, count: int) -> list[float]:
    """Check that there are ``count`` labels, each +1 or −1."""
    labels = np.asarray(y)
    if labels.shape != (count,):
        raise InputError(f"y must hold one label for each of {count} records, not {labels.shape}.")
    if (wrong := np.flatnonzero((labels != 1) & (labels != -1))).size:
        raise InputError(f"Labels must be +1 or −1, but y[{wrong[0]}] is {labels[wrong[0]]}.")
    return labels.astype(float).tolist()


def as_row_weights(row_weights: ArrayLike | None, count: int) -> list[float]:
    """How many times each row counts: once, unless ``row_weights`` says otherwise."""
    if row_weights is None:
        return [1.0] * count
    weights = np.asarray(row_weights, dtype=float)
    if weights.shape != (count,):
        raise InputError(f"row_weights must hold {count} numbers, not {weights.shape}.")
    if (wrong := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))).size:
        raise InputError(f"row_weights[{wrong[0]}] is {weights[wrong[0]]}; it must be 0 or more.")
    return weights.tolist()


def as_positive(value: Any, what: str, at_least: float = 0.0) -> float:
    """Check a finite parameter that is above 0, and not below ``at_least``."""
    number = isinstance(value, Real) and not isinstance(value, bool)
    if not (number and 0 < value < math.inf and value >= at_least):
        wanted = f"of at least {at_least:g}" if at_least else "above 0"
        raise InputError(f"{what} must be a finite number {wanted}, not {value!r}.")
    return float(value)
