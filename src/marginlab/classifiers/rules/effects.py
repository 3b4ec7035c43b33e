"""A measure on shifted copies of the attributes, read in terms of the attributes themselves.

Many such measures have the same integral, so their own masses say little. What the integral gains
as a set of attributes moves from one point to another does not depend on which of them was found.
Those gains form a measure on the attributes, of the same order.
"""

from functools import reduce
from itertools import product
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from marginlab.errors import InputError
from marginlab.measures import Measure, in_blocks
from marginlab_models import SetFamily, Vector, singletons

from .scaling import Scaling

#: A set of k copies is evaluated at 2ᵏ corners for each record.
MAX_SHIFTED_ORDER = 4


def read_shift(shift: Any, order: Any) -> float:
    if isinstance(shift, bool) or not isinstance(shift, Real) or not 0 <= float(shift) < np.inf:
        raise InputError(f"shift must be a number of at least 0, not {shift!r}.")
    if shift and order not in range(1, MAX_SHIFTED_ORDER + 1):
        raise InputError(f"shift needs an order from 1 to {MAX_SHIFTED_ORDER}, not {order!r}.")
    return float(shift)


def overall(measure: Measure, scaling: Scaling) -> Measure:
    """Half the gain from −1 to 1. For a measure without copies, that is the measure itself."""
    sets, onto = _onto_sets(measure, len(scaling.divisor))
    start, end = (scaling.copies(np.full((1, len(sets.names)), at)) for at in (-1.0, 1.0))
    return Measure(sets, (_dividends(measure, start, end) @ onto)[0] / 2, mobius=True)


def contributions(measure: Measure, scaling: Scaling, scaled: Vector, by: str) -> pd.DataFrame:
    """Each record's gain over the origin: the masses by set, or their Shapley values."""
    sets, onto = _onto_sets(measure, scaled.shape[1])
    if by == "attribute":
        onto = onto @ (sparse.csr_array(sets.members()) / sets.sizes[:, None])
    origin, ends = scaling.copies(np.zeros((1, scaled.shape[1]))), scaling.copies(scaled)
    parts = in_blocks(lambda B: _dividends(measure, origin, B) @ onto, ends, onto.shape[0])
    names = pd.Index(list(sets.names)) if by == "attribute" else pd.Index(list(sets), dtype=object)
    return pd.DataFrame(parts, columns=names)


def _dividends(measure: Measure, start: Vector, end: Vector) -> Vector:
    """For each set of copies and each non-empty part of it: what moving that part from
    ``start`` to ``end`` adds to the set's minimum, beyond what its own parts add.
    """
    ends, dividends = np.broadcast_arrays(start.T, end.T), []
    for _, members in measure.sets.by_size:
        choices = [(ends[0][column], ends[1][column]) for column in members.T]
        least = np.array([reduce(np.minimum, corner) for corner in product(*choices)])
        for position in range(members.shape[1]):  # the Möbius transform
            halves = least.reshape(2**position, 2, -1)
            halves[:, 1] -= halves[:, 0]
        dividends.append(least[1:].reshape(-1, len(end)))
    return np.concatenate(dividends).T


def _onto_sets(measure: Measure, n: int) -> tuple[SetFamily, sparse.csr_array]:
    """The sets of the n attributes, and a matrix that takes each dividend to the set that its
    copies stand for, times their mass.
    """
    single, masses, parts = singletons(n), [], []
    for rows, members in measure.sets.by_size:
        for moved in list(product((False, True), repeat=members.shape[1]))[1:]:
            masses.append(measure.numbers[rows])
            parts.append(np.bitwise_or.reduce(single[members[:, list(moved)] % n], 1))
    sets, target = SetFamily.distinct(measure.attributes[:n], np.concatenate(parts))
    mass = np.concatenate(masses)
    return sets, sparse.csr_array((mass, (np.arange(len(mass)), target)), (len(mass), len(sets)))
