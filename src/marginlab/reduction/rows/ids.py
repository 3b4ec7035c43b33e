"""Sets of rows, as arrays of their ids."""

from collections.abc import Sequence

import numpy as np

from marginlab.solving import Indices, Mask

NO_ROWS = np.zeros(0, np.intp)
#: For each family, the rising ids of the rows that a reduced model gets.
Kept = list[Indices]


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


def united(first: Sequence[Indices], second: Sequence[Indices]) -> Kept:
    return [union(*pair) for pair in zip(first, second, strict=True)]


def among(ids: Indices, rising: Indices) -> Mask:
    """As ``np.isin``, which would sort them again."""
    return np.append(rising, -1)[np.searchsorted(rising, ids)] == ids
