"""A measure on shifted copies of the attributes, read in terms of the attributes themselves.

Many such measures have the same integral, so their own masses say little. What the integral gains
as a set of attributes moves from one point to another does not depend on which of them was found.
Those gains form a measure on the attributes, of the same order.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import product

import numpy as np
import pandas as pd
from scipy import sparse

from marginlab.measures import Measure, in_blocks
from marginlab_models import Positions, SetFamily, Vector, singletons

from .scaling import Scaling

#: A set of k copies is evaluated at 2ᵏ corners for each record.
MAX_SHIFTED_ORDER = 4


@dataclass(frozen=True)
class Effects:
    #: In Möbius form, on ``scaling.copies`` of the attributes.
    measure: Measure
    scaling: Scaling

    @property
    def attributes(self) -> list[Hashable]:
        return self.measure.attributes[: len(self.scaling.divisor)]

    def overall(self) -> Measure:
        """Half the gain from −1 to 1. For a measure without copies, that is the measure itself."""
        ones = np.ones((1, len(self.attributes)))
        masses = self._dividends(-ones, ones) @ self._onto_sets / 2
        return Measure(self._sets, masses[0], mobius=True)

    def contributions(self, scaled: Vector, by: str) -> pd.DataFrame:
        """Each record's gain over the origin: the masses by set, or their Shapley values."""
        if by == "attribute":
            shares = sparse.csr_array(self._sets.members()) / self._sets.sizes[:, None]
            onto, columns = self._onto_sets @ shares, pd.Index(self.attributes)
        else:
            onto, columns = self._onto_sets, pd.Index(list(self._sets), dtype=object)
        origin = np.zeros((1, scaled.shape[1]))
        parts = in_blocks(lambda B: self._dividends(origin, B) @ onto, scaled, onto.shape[0])
        return pd.DataFrame(parts, columns=columns)

    @cached_property
    def _sets(self) -> SetFamily:
        return SetFamily.up_to(self.attributes, int(self.measure.sets.sizes.max()))

    def _dividends(self, start: Vector, end: Vector) -> Vector:
        """For each set of copies and each non-empty part of it: what moving that part from
        ``start`` to ``end`` adds to the set's minimum, beyond what its own parts add.
        """
        ends = np.broadcast_arrays(self.scaling.copies(start).T, self.scaling.copies(end).T)
        dividends = []
        for _, members in self.measure.sets.by_size:
            choices = [(ends[0][column], ends[1][column]) for column in members.T]
            least = np.array([reduce(np.minimum, corner) for corner in product(*choices)])
            for position in range(members.shape[1]):  # the Möbius transform
                halves = least.reshape(2**position, 2, -1)
                halves[:, 1] -= halves[:, 0]
            dividends.append(least[1:].reshape(-1, len(end)))
        return np.concatenate(dividends).T

    @cached_property
    def _onto_sets(self) -> sparse.csr_array:
        """From a dividend to the attributes that its copies stand for, times its set's mass."""
        masses, targets = map(np.concatenate, zip(*self._parts(), strict=True))
        shape = (len(masses), len(self._sets))
        return sparse.csr_array((masses, (np.arange(len(masses)), targets)), shape)

    def _parts(self) -> Iterator[tuple[Vector, Positions]]:
        n = len(self.attributes)
        single = singletons(n)
        for rows, members in self.measure.sets.by_size:
            for moved in list(product((False, True), repeat=members.shape[1]))[1:]:
                bits = np.bitwise_or.reduce(single[members[:, list(moved)] % n], axis=1)
                yield self.measure.numbers[rows], self._sets.find(bits)
