"""Sets of attributes: one as a label, and many as rows of bits, for any number of attributes."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence, Set
from functools import cached_property
from itertools import chain, combinations, compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError, suggestion

Bits = NDArray[np.uint8]
Positions = NDArray[np.intp]
Flags = NDArray[np.bool_]

_DIGIT_TO_FLAG = bytes.maketrans(b"01", b"\0\1")


class AttributeSet(Set):
    """The label of a Choquet feature. It equals the frozenset of its names, so that
    ``model.mu[frozenset({"age", "income"})]`` finds a variable.

    Pyomo would flatten a tuple. A real frozenset prints in another order in each run, and the sets
    of 500 records with 500 attributes would take gigabytes.
    """

    __slots__ = ("_hashed", "_mask", "_names")

    def __init__(self, names: Sequence[Hashable], mask: int) -> None:
        self._names, self._mask, self._hashed = names, mask, 0

    def __iter__(self) -> Iterator[Hashable]:
        return compress(self._names, f"{self._mask:b}".encode().translate(_DIGIT_TO_FLAG)[::-1])

    def __len__(self) -> int:
        return self._mask.bit_count()

    def __contains__(self, name: object) -> bool:
        return name in iter(self)

    def __hash__(self) -> int:
        if not self._hashed:
            self._hashed = hash(frozenset(self))
        return self._hashed

    def __eq__(self, other: object) -> bool:
        if isinstance(other, AttributeSet) and other._names is self._names:
            return other._mask == self._mask
        return isinstance(other, Set) and frozenset(self) == frozenset(other)

    def __repr__(self) -> str:
        return "{" + ", ".join(map(str, self)) + "}"

    def __reduce__(self) -> tuple[Any, ...]:
        return AttributeSet, (self._names, self._mask)  # another process hashes text differently

    @classmethod
    def _from_iterable(cls, names: Iterable[Any]) -> frozenset[Any]:
        return frozenset(names)


class SetFamily(Sequence[AttributeSet]):
    """Distinct sets of the attributes ``names``. Bit j of a row of ``bits`` stands for name j.

    Labels are made only when asked for.
    """

    is_distinct = True

    def __init__(self, names: Iterable[Hashable], bits: Bits) -> None:
        self.names, self.bits = tuple(names), bits

    @classmethod
    def up_to(cls, names: Sequence[Hashable], order: int) -> SetFamily:
        """Every non-empty set of at most ``order`` attributes, the smaller ones first."""
        single, n = singletons(len(names)), len(names)
        by_size, count = [], 0
        for size in range(1, min(order, n) + 1):
            flat = np.fromiter(chain.from_iterable(combinations(range(n), size)), np.intp)
            by_size.append((np.arange(count, count + len(flat) // size), flat.reshape(-1, size)))
            count += len(flat) // size
        family = cls(names, np.concatenate([np.bitwise_or.reduce(single[m.T]) for _, m in by_size]))
        family.by_size = by_size  # known already, and slow to read back from the bits
        return family

    @classmethod
    def of(cls, sets: Iterable[Iterable[Hashable]], names: Sequence[Hashable]) -> SetFamily:
        """The given sets of names, in the given order."""
        position, listed = {name: j for j, name in enumerate(names)}, list(sets)
        members = np.zeros((len(listed), len(names)), dtype=bool)
        for row, subset in zip(members, listed, strict=True):
            for name in subset:
                if name not in position:
                    raise InputError(f"Unknown attribute {name!r}. {suggestion(name, names)}")
                row[position[name]] = True
        return cls(names, pack(members))

    @classmethod
    def distinct(cls, names: Sequence[Hashable], bits: Bits) -> tuple[SetFamily, Positions]:
        """The distinct sets among ``bits``, the smaller first, and where each row of it went."""
        keys, inverse = np.unique(_keys(bits), return_inverse=True)
        found = keys.view(np.uint8).reshape(-1, bits.shape[1])
        order = np.argsort(np.bitwise_count(found).sum(axis=1), kind="stable")
        return cls(names, found[order]), np.argsort(order)[inverse]

    def __len__(self) -> int:
        return len(self.bits)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, int | np.integer):
            return self._label(self.bits[index])
        return SetFamily(self.names, self.bits[index])

    def __iter__(self) -> Iterator[AttributeSet]:
        return iter(self._labels)

    def __repr__(self) -> str:
        return f"[{', '.join(map(str, self[:20]))}{', …' if len(self) > 20 else ''}]"

    def __reduce__(self) -> tuple[Any, ...]:
        return SetFamily, (self.names, self.bits)

    @cached_property
    def sizes(self) -> Positions:
        return np.bitwise_count(self.bits).sum(axis=1, dtype=np.intp)

    def members(self) -> Flags:
        """A row a set, a column an attribute."""
        flags = np.unpackbits(self.bits, axis=1, count=len(self.names), bitorder="little")
        return flags.view(bool)

    @cached_property
    def by_size(self) -> list[tuple[Positions, Positions]]:
        """For each size: where the sets of that size are, and their attributes' positions."""
        groups = [np.flatnonzero(self.sizes == size) for size in np.unique(self.sizes)]
        return [
            (rows, np.nonzero(self[rows].members())[1].reshape(len(rows), -1)) for rows in groups
        ]

    def find(self, bits: Bits) -> Positions:
        """Where each row of ``bits`` is in this family, or −1."""
        if not len(self):
            return np.full(len(bits), -1)
        (order, known), wanted = self._sorted, _keys(bits)
        nearest = np.minimum(np.searchsorted(known, wanted), len(self) - 1)
        return np.where(known[nearest] == wanted, order[nearest], -1)

    @cached_property
    def _sorted(self) -> tuple[Positions, NDArray[Any]]:
        order = np.argsort(keys := _keys(self.bits))
        return order, keys[order]

    @cached_property
    def _labels(self) -> list[AttributeSet]:
        return list(map(self._label, self.bits))

    def _label(self, row: Bits) -> AttributeSet:
        return AttributeSet(self.names, int.from_bytes(row.tobytes(), "little"))


def pack(members: Flags) -> Bits:
    """Rows of flags as rows of bits, padded to whole 64-bit words."""
    bits = np.packbits(members, axis=1, bitorder="little")
    padded = np.zeros((len(bits), -(-bits.shape[1] // 8) * 8), dtype=np.uint8)
    padded[:, : bits.shape[1]] = bits
    return padded


def singletons(n: int) -> Bits:
    """The bits of {0}, {1}, …, {n − 1}."""
    return pack(np.eye(n, dtype=bool))


def _keys(bits: Bits) -> NDArray[Any]:
    """One sortable value a row. Integers sort several times as fast as strings of bytes."""
    width = bits.shape[1]
    return np.ascontiguousarray(bits).view("<u8" if width == 8 else f"V{width}").ravel()
