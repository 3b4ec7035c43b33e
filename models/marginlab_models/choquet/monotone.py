"""Monotone measures as a cone: adding an attribute to a set never lowers the set's measure."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ..cone import Cone, ConeRow
from ..errors import InputError, LimitError
from .features import count_sets
from .sets import SetFamily, singletons

#: Above order 2, each of n attributes needs 2ⁿ⁻¹ rows.
MAX_MONOTONE_ATTRIBUTES = 12


def monotone_cone(
    sets: Sequence[Any], *, mobius: bool = True, attributes: Iterable[Hashable] | None = None
) -> Cone:
    """The measures whose integral never falls when one of ``attributes`` (by default, any) rises.

    ``sets`` is ``choquet_features(X, order).columns``, and the cone's weights are Möbius masses.
    With ``mobius=False`` they are the measure's own values, and ``sets`` must hold every set.
    For an attribute where less is better, negate its column of X.

    Up to order 2 the condition is mᵢ + Σⱼ min(0, mᵢⱼ) ≥ 0, which takes O(n²) rows. Otherwise it is
    μ(S) ≥ μ(S − i) for each set S that holds i.
    """
    if not isinstance(sets, SetFamily):
        sets = SetFamily.of(sets, list(dict.fromkeys(name for S in sets for name in S)))
    chosen = sets.names if attributes is None else attributes
    rising = np.flatnonzero(SetFamily.of([chosen], sets.names).members()[0]).tolist()
    if mobius and sets.sizes.max() <= 2:
        return _pairwise_cone(sets, rising)

    check_monotone_size(len(sets.names))
    if not mobius and len(sets) < count_sets(len(sets.names), len(sets.names)):
        raise InputError("A monotone measure needs a value for every set, touched or not.")
    return Cone().free().extend(_mass_rows(sets, rising) if mobius else _value_rows(sets, rising))


def check_monotone_size(n: int) -> None:
    """Refuse more attributes than a monotone measure above order 2 can have."""
    if n > MAX_MONOTONE_ATTRIBUTES:
        raise LimitError(
            f"Above order 2 a monotone measure is limited to {MAX_MONOTONE_ATTRIBUTES} attributes, "
            f"and there are {n}. Use order 2, which has no such limit."
        )


def _pairwise_cone(sets: SetFamily, rising: list[int]) -> Cone:
    """With a helper nᵢⱼ ≥ max(0, −mᵢⱼ) for each pair, the condition is mᵢ ≥ Σⱼ nᵢⱼ."""
    labels, members = list(sets), sets.members()
    pairs = np.flatnonzero((sets.sizes == 2) & members[:, rising].any(axis=1)).tolist()
    helper = {k: ("negative part", labels[k]) for k in pairs}
    rows = [ConeRow({labels[k]: 1.0, helper[k]: 1.0}) for k in pairs]
    for i in rising:
        holding = np.flatnonzero(members[:, i]).tolist()
        rows.append(
            ConeRow({helper.get(k, labels[k]): -1.0 if k in helper else 1.0 for k in holding})
        )
    return Cone().free().lift(helper.values()).extend(rows)


def _mass_rows(sets: SetFamily, rising: list[int]) -> Iterator[ConeRow]:
    """Σ m(T) ≥ 0, over the T ⊆ S that hold i."""
    labels, masks = list(sets), sets.bits.view("<i8").ravel()
    for i in rising:
        holding = np.flatnonzero(masks >> i & 1)
        for S in range(2 ** len(sets.names)):
            if S >> i & 1 and (inside := holding[masks[holding] & ~S == 0].tolist()):
                yield ConeRow({labels[k]: 1.0 for k in inside})


def _value_rows(sets: SetFamily, rising: list[int]) -> Iterator[ConeRow]:
    """μ(S) − μ(S − i) ≥ 0, where the empty set has no variable."""
    labels, members, single = list(sets), sets.members(), singletons(len(sets.names))
    for i in rising:
        holding = np.flatnonzero(members[:, i])
        for k, without in zip(holding, sets.find(sets.bits[holding] ^ single[i]), strict=True):
            yield ConeRow({labels[k]: 1.0} | ({labels[without]: -1.0} if without >= 0 else {}))
