"""Checked inputs for the builders, and the one fast way to write a scalar product in Pyomo."""

from __future__ import annotations

import gc
import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from pyomo.core.expr import LinearExpression, MonomialTermExpression
from scipy import sparse

from .deadline import check_time
from .errors import InputError, LimitError

Vector = NDArray[np.float64]

#: The most coefficients in one model. Each takes about 200 bytes on its way to the solver.
MAX_MODEL_TERMS = 40_000_000
#: Coefficients that are built between two looks at the clock, in about a tenth of a second.
_TERMS_A_STEP = 100_000
#: No solver is done sooner. Handing a model over takes about as long, and cannot be interrupted.
_LEAST_SECONDS_A_TERM = 4e-7


@dataclass(frozen=True)
class Matrix:
    """A dense or CSR matrix with named columns. Unlike a DataFrame it costs nothing to make."""

    values: Any
    columns: Sequence[Hashable]
    #: The rows' labels, if it was made from a DataFrame.
    index: Any = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape

    def __len__(self) -> int:
        return self.values.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Vector:
        return np.array(self.toarray(), dtype=dtype, copy=copy)

    @property
    def terms_a_row(self) -> float:
        return self.values.size / max(len(self), 1)

    def snapshot(self) -> Matrix:
        """A copy that later changes to ``values`` do not reach."""
        return Matrix(self.values.copy(), self.columns, self.index)

    def scaled(self, factors: Vector) -> Matrix:
        """Each row times its factor."""
        values = self.values * factors[:, None]
        return Matrix(values.tocsr() if sparse.issparse(values) else values, self.columns)

    def toarray(self) -> Vector:
        return self.values.toarray() if sparse.issparse(self.values) else self.values

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.toarray(), columns=list(self.columns))

    def times(self, variables: Any) -> list[Any]:
        """One expression a row: its scalar product with ``variables``, indexed by column name."""
        check_time(len(self) * self.terms_a_row * _LEAST_SECONDS_A_TERM)
        ordered = [variables[name] for name in self.columns]
        step, products = int(_TERMS_A_STEP / (self.terms_a_row + 1)) + 1, []
        with paused_collector():
            for start in range(0, len(self), step):
                check_time()
                products += _products(self.values[start : start + step], ordered)
        return products


def _products(rows: Any, variables: list[Any]) -> list[Any]:
    if not sparse.issparse(rows):
        return [dot(row, variables) for row in rows.tolist()]
    entries, used = rows.data.tolist(), [variables[j] for j in rows.indices.tolist()]
    return [dot(entries[a:b], used[a:b]) for a, b in pairwise(rows.indptr.tolist())]


class LazyMatrix(Matrix):
    """Rows that the driver holds in another form, such as the pairs that a ranking implies.

    ``source.listed()`` gives them as an array, when ``values`` is first read.
    """

    source: Any

    def __init__(self, source: Any, columns: Sequence[Hashable]) -> None:
        self.__dict__.update(source=source, columns=columns)

    @cached_property
    def values(self) -> Any:
        return self.source.listed()

    @property
    def is_unread(self) -> bool:
        return "values" not in self.__dict__

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), len(self.columns)

    def __len__(self) -> int:
        return self.source.count

    @property
    def terms_a_row(self) -> float:
        return self.source.terms_a_row

    def snapshot(self) -> Matrix:
        return LazyMatrix(self.source, self.columns) if self.is_unread else super().snapshot()


def check_model_size(rows: int, terms_a_row: float, *, to_solve: bool = True) -> None:
    """Refuse a model that would not fit in memory or, ``to_solve`` it, in the time that is left."""
    # A row's own objects weigh as much as about five terms.
    if rows * (terms_a_row + 5) > MAX_MODEL_TERMS:
        raise LimitError(
            f"This needs a model with {rows:,} rows, past the limit of {MAX_MODEL_TERMS:,} "
            "coefficients. Far fewer rows do where a builder writes them with add_rows and a "
            "convex rule, and nothing reads them or the table one by one."
        )
    check_time(rows * terms_a_row * _LEAST_SECONDS_A_TERM * to_solve)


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


def as_matrix(data: Any, what: str) -> Matrix:
    """Check an array, DataFrame, sparse matrix or Matrix. Unnamed columns are 0, 1, 2, …"""
    # The driver's DataFrame of differences keeps its rows in ``lazy`` until something reads them.
    if isinstance(lazy := getattr(data, "lazy", data), LazyMatrix) and lazy.is_unread:
        return lazy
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
    # A family of sets is distinct by construction, and its labels are slow to make.
    distinct = getattr(names, "is_distinct", False) is True
    columns: Any = names if distinct else list(range(values.shape[1]) if names is None else names)
    if not distinct and len(set(columns)) < len(columns):
        twice = pd.Index(columns)[pd.Index(columns).duplicated()][0]
        raise InputError(f"{what} has two columns named {twice!r}.")
    if not np.isfinite(values.data if sparse.issparse(values) else values).all():
        entries = sparse.coo_array(values)
        bad = np.flatnonzero(~np.isfinite(entries.data))[0]
        i, j = int(entries.row[bad]), entries.col[bad]
        row = data.index[i] if isinstance(data, pd.DataFrame) else i
        raise InputError(f"{what} is missing or infinite in row {row}, column {columns[j]!r}.")
    return Matrix(values, columns, data.index if isinstance(data, pd.DataFrame | Matrix) else None)


def same_columns(data: Any, like: Matrix, what: str) -> Matrix:
    """Check a second table. Its columns match those of ``like`` by name, or else by position."""
    matrix = as_matrix(data, what)
    if matrix.columns is like.columns:
        return matrix
    if set(matrix.columns) == set(like.columns):
        position = {name: j for j, name in enumerate(matrix.columns)}
        values = matrix.values[:, [position[name] for name in like.columns]]
        return Matrix(values, like.columns, matrix.index)
    if hasattr(data, "columns") or matrix.shape[1] != like.shape[1]:
        raise InputError(f"{what} must have the columns {like.columns}, not {matrix.columns}.")
    return Matrix(matrix.values, like.columns)


def sign_array(y: ArrayLike, count: int) -> Vector:
    """Check that there are ``count`` labels, each +1 or −1."""
    labels = np.asarray(y)
    if labels.shape != (count,):
        raise InputError(f"y must hold one label for each of {count} records, not {labels.shape}.")
    if (wrong := np.flatnonzero((labels != 1) & (labels != -1))).size:
        raise InputError(f"Labels must be +1 or −1, but y[{wrong[0]}] is {labels[wrong[0]]}.")
    return labels.astype(float)


def row_weight_array(row_weights: ArrayLike | None, count: int) -> Vector:
    """How many times each row counts: once, unless ``row_weights`` says otherwise."""
    try:
        weights = np.ones(count) if row_weights is None else np.array(row_weights, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"row_weights must hold only numbers: {error}") from None
    if weights.shape != (count,):
        raise InputError(f"row_weights must hold {count} numbers, not {weights.shape}.")
    if (wrong := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))).size:
        raise InputError(f"row_weights[{wrong[0]}] is {weights[wrong[0]]}; it must be 0 or more.")
    return weights


def as_positive(value: Any, what: str, at_least: float = 0.0) -> float:
    """Check a finite parameter that is above 0, and not below ``at_least``."""
    number = isinstance(value, Real) and not isinstance(value, bool)
    if not (number and 0 < value < math.inf and value >= at_least):
        wanted = f"of at least {at_least:g}" if at_least else "above 0"
        raise InputError(f"{what} must be a finite number {wanted}, not {value!r}.")
    return float(value)
