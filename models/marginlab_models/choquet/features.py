"""The Choquet integral as a scalar product: ∫f dμ = z·μ (Yan et al. 2012, equations 2 and 3)."""

from collections.abc import Hashable, Sequence
from math import comb
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from ..data import Matrix, Vector, as_matrix
from ..deadline import check_time
from ..errors import InputError, LimitError
from .sets import Bits, SetFamily, singletons

MAX_ATTRIBUTES = 5_000
#: The most sets that an order may give.
MAX_SETS = 1_000_000
#: The most memory, in bytes, that a table's features may take.
MAX_FEATURE_BYTES = 4_000_000_000
#: The relative rounding in a number, which a spreadsheet keeps to 15 digits.
ROUNDING = 1e-14
#: Less than this share of an attribute's interquartile range is rounding from an earlier scaling.
RESOLUTION = 1e-10
#: About this many records give the quartiles.
_SAMPLED = 200


def choquet_features(X: Any, order: int | None = None) -> Matrix:
    """A row z for each record f of ``X``, with columns labelled by sets of attributes.

    With ``order=None`` the coordinates are the measure's own values. Sort f downwards, and let Aᵢ
    hold its i largest attributes: z[Aᵢ] = f₍ᵢ₎ − f₍ᵢ₊₁₎, z[Aₙ] = f₍ₙ₎, and all else is 0. The
    matrix is sparse, and only the sets that some record touches get a column.

    With ``order=k`` they are Möbius masses: z[S] = min(fᵢ : i ∈ S) for each S with |S| ≤ k.

    Values that differ only by rounding are taken as equal.
    """
    table = as_matrix(X, "X")
    F, names = table.toarray(), table.columns
    check_feature_size(len(F), len(names), order)
    F = without_rounding(F)
    if order is not None:
        sets = SetFamily.up_to(names, order)
        return Matrix(mobius_features(F, sets), sets)

    steps, bits = chains(F)
    touched = steps != 0
    touched[:1, -1] |= not touched.any()  # a table of zeros still needs one column
    sets, columns = SetFamily.distinct(names, bits[touched])
    starts = np.r_[0, np.cumsum(touched.sum(axis=1))]
    return Matrix(sparse.csr_array((steps[touched], columns, starts), (len(F), len(sets))), sets)


def without_rounding(F: Vector) -> Vector:
    """``merge_close`` for a table whose earlier scaling is unknown."""
    if not F.size:
        return F
    some = np.sort(F[:: 1 + len(F) // _SAMPLED], axis=0)
    quarter = (len(some) + 1) // 4
    interquartile = np.maximum(some[-1 - quarter] - some[quarter], 0.0)
    return merge_close(F, RESOLUTION * interquartile, ROUNDING)


def merge_close(F: Vector, absolute: Vector, relative: Vector | float) -> Vector:
    """Within each record, give one size to values whose sizes differ only by their errors.

    Attribute j's error is absolute[j] + relative[j] · |f|. A step between two such values would
    be a feature of its own, and a model with no norm would scale it up and fit it. Sizes are
    compared, so that the same holds for an attribute and its negative.
    """
    # Nearly all records have no close values, which a plain sort shows.
    ordered = np.abs(F, order="C")
    ordered.sort(axis=1)
    gaps = np.diff(ordered, axis=1, prepend=0.0)
    widest = 2 * (np.max(absolute, initial=0.0) + np.max(relative, initial=0.0) * ordered[:, -1:])
    close = (gaps > 0) & (gaps <= widest)
    if not close.any():
        return F

    rows = np.flatnonzero(close.any(axis=1))
    size = np.abs(F[rows])
    error = absolute + relative * size
    size[size <= error] = 0.0
    order = np.argsort(size, axis=1)
    size, error = (np.take_along_axis(part, order, axis=1) for part in (size, error))
    starts = np.c_[np.ones(len(rows), bool), np.diff(size) > error[:, 1:] + error[:, :-1]].ravel()
    # Each group of close values takes that of its most precise member.
    group = np.cumsum(starts) - 1
    most_precise = np.lexsort((error.ravel(), group))[starts]
    np.put_along_axis(size, order, size.ravel()[most_precise[group]].reshape(size.shape), axis=1)
    merged = F.copy()
    merged[rows] = np.sign(F[rows]) * size + 0.0
    return merged


def chains(F: Vector) -> tuple[Vector, Bits]:
    """For each record and each i: the step f₍ᵢ₎ − f₍ᵢ₊₁₎, with f₍ₙ₊₁₎ = 0, and the bits of Aᵢ."""
    ranked = np.argsort(-F, axis=1, kind="stable")
    steps = np.take_along_axis(F, ranked, axis=1)
    steps[:, :-1] -= steps[:, 1:].copy()
    words = singletons(F.shape[1]).view(np.uint64)[ranked]
    return steps, np.bitwise_or.accumulate(words, axis=1, out=words).view(np.uint8)


def mobius_features(F: Vector, sets: SetFamily) -> Vector:
    """min(fᵢ : i ∈ S), with a row for each record f and a column for each of ``sets``."""
    attribute = np.ascontiguousarray(F.T)
    Z = np.empty((len(sets), len(F)))
    block = max(1, 50_000 // max(len(F), 1))  # small enough to stay in the processor's cache
    for columns, members in sets.by_size:
        for start in range(0, len(columns), block):
            check_time()
            first, *others = members[start : start + block].T
            least = attribute.take(first, axis=0)
            for other in others:
                np.minimum(least, attribute.take(other, axis=0), out=least)
            Z[columns[start : start + block]] = least
    return Z.T


def mobius_sets(names: Sequence[Hashable], order: int) -> SetFamily:
    """The columns of ``choquet_features(X, order)`` for attributes with these names."""
    check_feature_size(0, len(names), order)
    return SetFamily.up_to(names, order)


def count_sets(n: int, order: int) -> int:
    """How many non-empty sets of at most ``order`` among n attributes there are."""
    return 2**n - 1 if order >= n else sum(comb(n, size) for size in range(1, order + 1))


def check_feature_size(m: int, n: int, order: Any) -> None:
    """Refuse an order that means nothing, or features that would not fit in memory."""
    if order is not None and (
        isinstance(order, bool) or not isinstance(order, Integral) or order < 1
    ):
        raise InputError(f"order must be a whole number of at least 1, or None, not {order!r}.")
    if n > MAX_ATTRIBUTES:
        raise LimitError(f"{n:,} attributes are past the limit of {MAX_ATTRIBUTES:,}. Select some.")
    # Order 20 is past the limit wherever there are more attributes, and is quick to count.
    sets = n if order is None else count_sets(n, min(int(order), 20))
    if sets > MAX_SETS:
        raise LimitError(
            f"Order {order} on {n} attributes gives more than the limit of {MAX_SETS:,} sets. "
            "Lower the order, or use order=None, which needs only the sets that the data touches."
        )
    size = m * n * (48 + n // 2) if order is None else sets * (8 * m + n)
    if size > MAX_FEATURE_BYTES:
        raise LimitError(
            f"The features of {m:,} records with {n:,} attributes at order {order} would take "
            f"{size / 1e9:.1f} GB, past the limit of {MAX_FEATURE_BYTES / 1e9:g} GB. "
            "Use a lower order, fewer attributes or a sample of the records."
        )
