"""The fast Möbius transform (Yates's algorithm), its inverse, and tests of monotonicity."""

from collections.abc import Iterable

import numpy as np

from marginlab.errors import LimitError
from marginlab_models import Flags, SetFamily, Vector, singletons

#: A table of all sets has 2ⁿ entries.
MAX_LATTICE_ATTRIBUTES = 22


def transform(sets: SetFamily, numbers: Vector, *, to_mobius: bool) -> tuple[SetFamily, Vector]:
    """Every non-empty set, the smaller first, with its Möbius mass or with its measure."""
    n = len(sets.names)
    table = _subset_sums(sets.members(), numbers, -1 if to_mobius else 1)
    masks = np.arange(1, 2**n, dtype="<u8")
    masks = masks[np.argsort(np.bitwise_count(masks), kind="stable")]
    return SetFamily(sets.names, masks.view(np.uint8).reshape(-1, 8)), table[masks]


def masses_are_monotone(sets: SetFamily, m: Vector, rising: Iterable[int], slack: float) -> bool:
    """Whether μ(S + i) − μ(S), a sum of the masses that hold i, is never below −slack."""
    members = sets.members()
    for i in rising:
        holding = members[:, i] & (m != 0)
        masses, sizes = m[holding], sets.sizes[holding]
        if masses[(sizes == 1) | (masses < 0)].sum() >= -slack:
            continue
        if sizes.max() <= 2:  # some S collects exactly the negative pairs
            return False
        partners = np.delete(members[holding], i, axis=1)
        # Only an attribute of a negative mass can lower the sum, so the rest stay out of S.
        harmful = partners[masses < 0].any(axis=0)
        inside = ~partners[:, ~harmful].any(axis=1)
        if _subset_sums(partners[inside][:, harmful], masses[inside], 1).min() < -slack:
            return False
    return True


def values_are_monotone(sets: SetFamily, mu: Vector, rising: Iterable[int], slack: float) -> bool:
    """Whether μ(S + i) ≥ μ(S) − slack, where a set that is not listed has 0."""
    padded, single = np.r_[mu, 0.0], singletons(len(sets.names))
    for i in rising:
        rise = mu - padded[sets.find(sets.bits ^ single[i])]
        holds = (sets.bits & single[i]).any(axis=1)
        if (np.where(holds, rise, -rise) < -slack).any():
            return False
    return True


def _subset_sums(members: Flags, numbers: Vector, sign: int) -> Vector:
    """For each S, by bit mask: Σ sign^|S − T| numbers[T] over the listed T ⊆ S."""
    n = members.shape[1]
    if n > MAX_LATTICE_ATTRIBUTES:
        raise LimitError(
            f"This needs all 2^{n} sets, and the limit is {MAX_LATTICE_ATTRIBUTES} attributes. "
            "The integral, single values and the indices work at any size."
        )
    table = np.zeros(2**n)
    table[np.einsum("sj,j->s", members, 2 ** np.arange(n))] = numbers
    for j in range(n):
        halves = table.reshape(-1, 2, 2**j)
        halves[:, 1] += sign * halves[:, 0]
    return table
