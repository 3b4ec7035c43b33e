"""Kernels on Choquet features, for M3 (Yan et al. 2012, section 5.3)."""

from __future__ import annotations

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from ..data import Matrix, Vector, as_matrix, as_positive, same_columns
from ..deadline import check_time
from ..errors import InputError, LimitError, suggestion
from .features import MAX_FEATURE_BYTES

KERNELS = ("linear", "poly", "rbf")
#: A Gram matrix of this many records takes 3.2 GB.
MAX_GRAM_RECORDS = 20_000
#: Entries that fit in a processor's cache, with room to spare.
_CACHED = 60_000

Kernel = str | Callable[[Vector, Vector], Any]


def gram_matrix(
    Z: Any,
    other: Any = None,
    *,
    kernel: Kernel = "linear",
    gamma: float = 1.0,
    degree: int = 2,
    coef0: float = 1.0,
) -> Vector:
    """K(z, z′) for each row z of ``Z`` and each row z′ of ``other``, which defaults to ``Z``.

    "linear" is z·z′, "poly" is (gamma z·z′ + coef0)^degree, and "rbf" is exp(−gamma ‖z − z′‖²).
    A function of your own gets two dense arrays of features, and returns the whole matrix.
    """
    left = _features(Z)
    right = left if other is None else _features(other)
    if right.columns is not left.columns:
        right = same_columns(other, left, "other")
    if len(left) * len(right) > MAX_GRAM_RECORDS**2:
        raise LimitError(
            f"A Gram matrix is limited to {MAX_GRAM_RECORDS:,} records, and there are "
            f"{max(len(left), len(right)):,}. Use M2, which needs none, or a sample of the records."
        )
    if callable(kernel):
        return _call(kernel, left, right)
    _check_kernel(kernel, degree, coef0)
    gamma = 1.0 if kernel == "linear" else as_positive(gamma, "gamma")
    if kernel == "rbf":
        halves = _squared_lengths(left.values) / 2
        others = halves if right is left else _squared_lengths(right.values) / 2

    A, B, rare = _split(left.values, right.values)
    K, symmetric = np.empty((len(left), len(right)), np.result_type(A, B)), right is left
    # A block of products must be tall enough for BLAS, and is otherwise kept in the cache.
    step = min(max(_CACHED // max(len(right), 1), A.shape[1], 64), 512)
    for start in range(0, len(left), step):
        check_time()
        rows = slice(start, start + step)
        columns = slice(min(start + step, len(right)) if symmetric else None)
        block = A[rows] @ B[columns].T
        if rare is not None:
            _add_rows_of(rare, start, block)
        if kernel == "poly":
            block = _polynomial(block, gamma, coef0, degree)
        elif kernel == "rbf":
            block -= halves[rows, None]
            block -= others[columns]
            block *= 2 * gamma
            np.exp(np.minimum(block, 0, out=block), out=block)
        K[rows, columns] = block
        if symmetric:
            K[:start, rows] = block[:, :start].T
    return K


class Gram(np.ndarray):
    """A read-only matrix that is semidefinite by construction, so it needs no m³ test.

    Whatever is computed from it is an ordinary array again.
    """

    def __array_finalize__(self, _: Any) -> None:
        self.vouched = False

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array.view(np.ndarray)

    @classmethod
    def of(cls, K: Vector) -> Gram:
        gram = np.asarray(K).view(cls)
        gram.vouched, gram.flags.writeable = True, False
        return gram


def as_gram(gram: Any, *, overwrite: bool = False) -> Vector:
    """Check that a matrix is symmetric and positive semidefinite, which makes M3 concave.

    With ``overwrite``, the test works within the matrix, and then puts it back as it was.
    """
    if isinstance(gram, Gram) and gram.vouched and not gram.flags.writeable:
        return gram
    K = as_matrix(gram, "The Gram matrix").toarray()
    if K.shape[0] != K.shape[1]:
        raise InputError(f"The Gram matrix must be square, not {K.shape}.")
    size, blocks = max(K.max(), -K.min()) or 1.0, [slice(i, i + 256) for i in range(0, len(K), 256)]
    if any(np.abs(K[rows] - K[:, rows].T).max() > 1e-9 * size for rows in blocks):
        raise InputError("The kernel is not symmetric, so it is not positive semidefinite.")
    factor, diagonal = np.array(K, order="C", copy=None if overwrite else True), K.diagonal().copy()
    np.fill_diagonal(factor, diagonal + 1e-11 * len(K) * size)  # room for rounding
    failed = lapack.dpotrf(factor.T, overwrite_a=True, clean=False)[1]
    if factor is K:  # it took the lower triangle
        for k in range(len(K)):
            K[k, :k], K[k, k] = K[:k, k], diagonal[k]
    if failed:
        raise InputError(
            "The kernel is not positive semidefinite on these records, so M3 is not concave and "
            "no solver's optimum could be trusted. A polynomial kernel needs coef0 ≥ 0."
        )
    return Gram.of(K)


def _check_kernel(kernel: str, degree: Any, coef0: Any) -> None:
    if kernel not in KERNELS:
        raise InputError(f"Unknown kernel {kernel!r}. {suggestion(kernel, KERNELS)}")
    if kernel == "poly" and (not isinstance(degree, Integral) or degree < 1):
        raise InputError(f"degree must be a whole number of at least 1, not {degree!r}.")
    if kernel == "poly" and not (isinstance(coef0, Real) and math.isfinite(coef0)):
        raise InputError(f"coef0 must be a finite number, not {coef0!r}.")


def _polynomial(products: Vector, gamma: float, coef0: float, degree: int) -> Vector:
    with np.errstate(over="ignore"):
        values = (gamma * products + coef0) ** degree
    if not np.isfinite(values).all():
        raise InputError("The polynomial kernel overflows. Lower gamma or degree, or scale.")
    return values


def _features(Z: Any) -> Matrix:
    # Checking a Matrix again would build a label for each of its sets.
    return Z if isinstance(Z, Matrix) else as_matrix(Z, "Z")


def _split(A: Any, B: Any) -> tuple[Vector, Vector, Any]:
    """Dense factors of A Bᵀ, and the sparse product of any columns that they leave out."""
    if not (sparse.issparse(A) or sparse.issparse(B)):
        return A, B, None
    same = A is B
    A, B = sparse.csr_array(A), sparse.csr_array(B)
    # Sets that many records share make a sparse product slow, so those columns go through BLAS.
    common = np.bincount(B.indices, minlength=B.shape[1]) > B.shape[0] / 25
    left = A[:, common].toarray(), A[:, ~common]
    right = left if same else (B[:, common].toarray(), B[:, ~common])
    return left[0], right[0], (left[1] @ right[1].T).tocsr()


def _add_rows_of(matrix: Any, start: int, block: Vector) -> None:
    """Add to a block the entries of a CSR matrix from row ``start`` on, as far as they fit."""
    ends = matrix.indptr[start : start + len(block) + 1]
    offsets = np.arange(0, block.size, block.shape[1]).repeat(np.diff(ends))
    columns, values = (part[ends[0] : ends[-1]] for part in (matrix.indices, matrix.data))
    inside = columns < block.shape[1]
    np.add.at(block.reshape(-1), (offsets + columns)[inside], values[inside])


def _squared_lengths(A: Any) -> Vector:
    return A.multiply(A).sum(axis=1) if sparse.issparse(A) else np.einsum("ij,ij->i", A, A)


def _call(kernel: Callable[[Vector, Vector], Any], left: Matrix, right: Matrix) -> Vector:
    if 8 * (len(left) + len(right)) * left.shape[1] > MAX_FEATURE_BYTES:
        raise LimitError(
            f"A kernel of your own gets dense features, and {left.shape[1]:,} sets would take "
            f"more than the limit of {MAX_FEATURE_BYTES / 1e9:g} GB. Use a lower order."
        )
    K = np.asarray(kernel(left.toarray(), right.toarray()), dtype=float)
    if K.shape != (wanted := (len(left), len(right))):
        raise InputError(f"kernel(A, B) must return a matrix of shape {wanted}, not {K.shape}.")
    if not np.isfinite(K).all():
        raise InputError("kernel(A, B) returned a missing or infinite entry.")
    return K
