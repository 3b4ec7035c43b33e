"""A signed measure on sets of named attributes, held sparsely."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence, Set
from itertools import combinations
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from marginlab.errors import InputError, suggestion
from marginlab_models import Matrix, SetFamily, Vector, as_matrix, same_columns

from . import indices, lattice
from .integral import attribute_weights, features_on, in_blocks, locate

Undetermined = Literal["raise", "nan", "zero"]


class Measure:
    """A real number μ(S) for each set S of attributes, with μ(∅) = 0.

    Make one with ``from_values`` or ``from_mobius``, or from a solved model as
    ``Measure(Z.columns, numbers, mobius=order is not None)``. In Möbius form a set that is not
    listed has no mass. Otherwise it is undetermined, and counts as 0 in the integral.
    ``determined`` flags the listed sets that rest on data, by default all.
    """

    def __init__(
        self, sets: Any, numbers: ArrayLike, *, mobius: bool, determined: ArrayLike | None = None
    ) -> None:
        self.sets: SetFamily = sets if isinstance(sets, SetFamily) else _family(sets, None)
        self.numbers, self.mobius = np.asarray(numbers, dtype=float), mobius
        if self.numbers.shape != (len(self.sets),) or not np.isfinite(self.numbers).all():
            raise InputError(f"A measure needs one finite number for each of its {len(sets)} sets.")
        self.determined = (
            self.sets if determined is None else self.sets[np.asarray(determined, bool)]
        )

    @classmethod
    def from_values(cls, values: Any, attributes: Sequence[Hashable] | None = None) -> Measure:
        """From μ(S) by set: ``{"a": 0.2, "b": 0.5, ("a", "b"): 1}``."""
        return cls(*_listed(values, attributes), mobius=False)

    @classmethod
    def from_mobius(cls, masses: Any, attributes: Sequence[Hashable] | None = None) -> Measure:
        """From Möbius masses by set: ``{"a": 0.2, "b": 0.5, ("a", "b"): 0.3}``."""
        return cls(*_listed(masses, attributes), mobius=True)

    @property
    def attributes(self) -> list[Hashable]:
        return list(self.sets.names)

    def __repr__(self) -> str:
        form = "Möbius masses" if self.mobius else "values"
        return f"<Measure on {len(self.sets.names)} attributes: {len(self.sets):,} {form}>"

    def __getitem__(self, subset: Any) -> float:
        """μ(S), as ``measure["a"]`` or ``measure["a", "b"]``."""
        wanted = self._one(subset)
        if self.mobius:
            return float(self.numbers[~(self.sets.bits & ~wanted.bits).any(axis=1)].sum())
        position = self.sets.find(wanted.bits)[0]
        return float(self.numbers[position]) if position >= 0 else 0.0

    def to_series(self) -> pd.Series:
        """The listed numbers by set: masses in Möbius form, and values otherwise."""
        name = "mass" if self.mobius else "value"
        return pd.Series(self.numbers, pd.Index(list(self.sets), dtype=object), name=name)

    def to_mobius(self) -> Measure:
        """The same measure in Möbius form. It remembers which sets were undetermined."""
        return self if self.mobius else self._converted()

    def to_values(self) -> Measure:
        """The same measure with a value for every set."""
        return self._converted() if self.mobius else self

    def integral(self, X: Any) -> Any:
        """The Choquet integral of one record, or of each row of a table."""
        F = self._records(X)
        result = self._in_blocks(lambda B: features_on(B, self.sets, self.mobius) @ self.numbers, F)
        if isinstance(X, pd.DataFrame):
            return pd.Series(result, X.index, name="integral")
        return float(result[0]) if _is_one_record(X) else result

    def contributions(self, X: Any, by: Literal["attribute", "set"] = "attribute") -> pd.DataFrame:
        """Each record's integral split into a row of parts that add up to it.

        An attribute's part is its value, times what it adds to the measure of the attributes that
        rank above it. A set's part is its feature times its number.
        """
        F, rows = self._records(X), X.index if isinstance(X, pd.DataFrame) else None
        if by == "attribute":
            weights = self._in_blocks(
                lambda B: attribute_weights(B, self.sets, self.numbers, self.mobius), F
            )
            return pd.DataFrame(weights * F, rows, self.attributes)
        if by != "set":
            raise InputError(f"by must be 'attribute' or 'set', not {by!r}.")
        Z: Any = features_on(F, self.sets, self.mobius)
        used = np.arange(len(self.sets)) if self.mobius else np.unique(Z.indices)
        parts = Matrix(Z[:, used], ()).toarray() * self.numbers[used]
        return pd.DataFrame(parts, rows, pd.Index(list(self.sets[used]), dtype=object))

    def is_monotone(self, attributes: Any = None, tolerance: float = 1e-7) -> bool:
        """Whether adding one of ``attributes`` (by default, any) never lowers a set's measure.

        ``tolerance`` is relative to the largest number, and forgives a solver's rounding.
        """
        chosen = self._one(self.attributes if attributes is None else attributes)
        slack = tolerance * np.abs(self.numbers).max(initial=0.0)
        test = lattice.masses_are_monotone if self.mobius else lattice.values_are_monotone
        return test(self.sets, self.numbers, np.flatnonzero(chosen.members()[0]), slack)

    def shapley(self, undetermined: Undetermined = "raise") -> pd.Series:
        """Each attribute's mean gain over all orders of adding them. They sum to μ(all).

        A value that rests mostly on undetermined sets raises an ``UndeterminedError``. With "nan"
        it is left out instead, and with "zero" those sets are taken at their word.
        """
        return pd.Series(self._index(1, undetermined), self.attributes, name="shapley")

    def interaction(self, undetermined: Undetermined = "raise") -> pd.DataFrame:
        """Each pair's interaction index: above 0 for complements, and 0 on the diagonal."""
        return pd.DataFrame(self._index(2, undetermined), self.attributes, self.attributes)

    def support(self) -> pd.Series:
        """The share of each Shapley value that rests on determined sets."""
        return pd.Series(self._support(1), self.attributes, name="support")

    @property
    def n_undetermined(self) -> int:
        """How many sets the data left undetermined."""
        return 0 if self._is_complete() else 2 ** len(self.sets.names) - 1 - len(self.determined)

    def is_determined(self, subset: Any) -> bool:
        wanted = self._one(subset)
        known = self._is_complete() or not wanted.sizes[0]
        return bool(known or self.determined.find(wanted.bits)[0] >= 0)

    def undetermined(self) -> Iterator[Set[Hashable]]:
        """The undetermined sets one by one, the smaller first. There may be nearly 2ⁿ."""
        sizes = range(1, len(self.sets.names) + 1) if self.n_undetermined else ()
        every = (S for size in sizes for S in combinations(self.sets.names, size))
        return (self._one(list(S))[0] for S in every if not self.is_determined(list(S)))

    def coverage(self, X: Any) -> tuple[int, int]:
        """How many of the sets that these records touch are determined, and how many they touch.

        A set counts once for each record that touches it.
        """
        F = self._records(X)
        if self._is_complete() and self.mobius:
            return (len(F) * len(self.sets),) * 2

        def count(block: Vector) -> Vector:
            steps, columns = locate(block, self.determined)
            return np.c_[((columns >= 0) & (steps != 0)).sum(axis=1), (steps != 0).sum(axis=1)]

        seen, touched = self._in_blocks(count, F).sum(axis=0).tolist()
        return seen, touched

    def _is_complete(self) -> bool:
        return self.mobius and self.determined is self.sets

    def _converted(self) -> Measure:
        sets, numbers = lattice.transform(self.sets, self.numbers, to_mobius=not self.mobius)
        converted = Measure(sets, numbers, mobius=not self.mobius)
        if self.n_undetermined:
            converted.determined = self.determined
        return converted

    def _support(self, degree: int) -> Vector:
        if not self.n_undetermined:
            return np.ones((len(self.sets.names),) * degree)
        return indices.support(self.determined, degree)

    def _index(self, degree: int, undetermined: Undetermined) -> Vector:
        if undetermined not in (choices := ("raise", "nan", "zero")):
            raise InputError(
                f"Unknown choice {undetermined!r}. {suggestion(undetermined, choices)}"
            )
        support = self._support(degree)
        weak = (support < 0.5 - 1e-12) & (undetermined != "zero")
        if weak.any() and undetermined == "raise":
            worst = np.unravel_index(support.argmin(), support.shape)
            names = " and ".join(repr(self.sets.names[j]) for j in worst)
            raise indices.UndeterminedError(
                f"The {'Shapley value' if degree == 1 else 'interaction'} of {names} would rest "
                f"{1 - support.min():.0%} on sets that the data left undetermined. Fit order 2, "
                f"or ask the measure's {'shapley' if degree == 1 else 'interaction'}"
                "(undetermined='nan') for those that the data does support."
            )
        terms = indices.coefficients(self.sets, degree, self.mobius) * self.numbers
        return np.where(weak, np.nan, indices.index(self.sets, terms))

    def _one(self, subset: Any) -> SetFamily:
        return SetFamily.of([_members(subset, self.sets.names)], self.sets.names)

    def _records(self, X: Any) -> Vector:
        if _is_one_record(X):
            X = pd.DataFrame([X]) if isinstance(X, Mapping | pd.Series) else [X]
        names = self.attributes
        if not hasattr(X, "columns") and np.shape(X)[-1:] == (len(names),):
            return as_matrix(X, "X").toarray()  # by position, even where the names are numbers
        return same_columns(X, Matrix(np.empty((0, len(names))), names), "X").toarray()

    def _in_blocks(self, function: Any, F: Vector) -> Vector:
        n = len(self.sets.names)
        return in_blocks(
            function, F, int(self.sets.sizes.sum()) if self.mobius else n * (4 + n // 32)
        )


def _is_one_record(X: Any) -> bool:
    return isinstance(X, Mapping) or (not isinstance(X, Matrix) and np.ndim(X) == 1)


def _members(subset: Any, names: Sequence[Hashable] = ()) -> list[Hashable]:
    """The names in a set, which may be given as one bare name."""
    if isinstance(subset, str) or not isinstance(subset, Iterable):
        return [subset]
    return [subset] if isinstance(subset, tuple) and subset in names else list(subset)


def _family(sets: Iterable[Any], attributes: Sequence[Hashable] | None) -> SetFamily:
    listed = [_members(S, () if attributes is None else list(attributes)) for S in sets]
    if attributes is None:
        # A plain set has no order of its own, and the result must be the same in every run.
        ordered = [
            sorted(S, key=str) if isinstance(raw, set | frozenset) else S
            for raw, S in zip(sets, listed, strict=True)
        ]
        attributes = list(dict.fromkeys(name for S in ordered for name in S))
    if not len(attributes) or len(set(attributes)) < len(attributes):
        raise InputError(f"A measure needs attributes with distinct names, not {list(attributes)}.")
    family = SetFamily.of(listed, list(attributes))
    if (twice := family.find(family.bits) != np.arange(len(family))).any():
        raise InputError(f"The set {family[twice.argmax()]} is given twice.")
    return family


def _listed(numbers: Any, attributes: Sequence[Hashable] | None) -> tuple[SetFamily, Vector]:
    if not isinstance(numbers, Mapping | pd.Series):
        raise InputError("A measure is made from a mapping such as {'a': 0.2, ('a', 'b'): 1}.")
    sets = _family(list(numbers.keys()), attributes)
    given = pd.to_numeric(pd.Series([v for _, v in numbers.items()], dtype=object), errors="coerce")
    values = given.to_numpy(dtype=float)
    if (faulty := ~np.isfinite(values) | ((sets.sizes == 0) & (values != 0))).any():
        bad = faulty.argmax()
        raise InputError(f"The set {sets[bad]} needs {'a number' if sets.sizes[bad] else '0'}.")
    return sets[sets.sizes > 0], values[sets.sizes > 0]
