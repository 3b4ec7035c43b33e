"""The Choquet integral of many records, whole and in parts, in blocks of bounded memory."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from marginlab_models import Positions, SetFamily, Vector, chains, mobius_features, without_rounding


def in_blocks(function: Callable[[Vector], Vector], F: Vector, width: int) -> Vector:
    """Apply ``function`` to the records in blocks, if it needs ``width`` numbers for each."""
    step = max(1, 2_000_000 // max(width, 1))
    return np.concatenate([function(F[i : i + step]) for i in range(0, max(len(F), 1), step)])


def locate(F: Vector, sets: SetFamily) -> tuple[Vector, Positions]:
    """Each record's steps, and where the set of each step is among ``sets``, or −1."""
    steps, bits = chains(without_rounding(F))
    return steps, sets.find(bits.reshape(-1, bits.shape[2])).reshape(F.shape)


def features_on(F: Vector, sets: SetFamily, mobius: bool) -> Vector | sparse.csr_array:
    """The records' Choquet features, with a column for each of ``sets``."""
    if mobius:
        return mobius_features(F, sets)
    steps, columns = locate(F, sets)
    used = (columns >= 0) & (steps != 0)
    starts = np.r_[0, np.cumsum(used.sum(axis=1))]
    return sparse.csr_array((steps[used], columns[used], starts), (len(F), len(sets)))


def attribute_weights(F: Vector, sets: SetFamily, numbers: Vector, mobius: bool) -> Vector:
    """For each record, the weights w with ∫f dμ = w·f: what each attribute adds to the measure of
    those that rank above it. Tied attributes share equally what depends on their order.
    """
    weights = np.zeros(F.shape)
    if mobius:  # a mass goes to the least attribute of its set
        for rows, members in sets.by_size:
            values = F[:, members]
            least = values == values.min(axis=2, keepdims=True)
            shares = least * (numbers[rows] / least.sum(axis=2))[:, :, None]
            cells = np.arange(len(F))[:, None, None] * F.shape[1] + members
            weights += np.bincount(cells.ravel(), shares.ravel(), F.size).reshape(F.shape)
        return weights

    steps, columns = locate(F, sets)
    gains = np.diff(np.r_[numbers, 0.0][columns], axis=1, prepend=0.0).ravel()
    starts_tie = np.c_[np.ones(len(F), bool), steps[:, :-1] != 0].ravel()
    tie = np.cumsum(starts_tie) - 1
    shared = (np.bincount(tie, gains) / np.bincount(tie))[tie].reshape(F.shape)
    np.put_along_axis(weights, np.argsort(-F, axis=1, kind="stable"), shared, axis=1)
    return weights
