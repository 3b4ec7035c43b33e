"""The Choquet integral as a value model: the weights are the Möbius masses of a capacity."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from marginlab.errors import InputError
from marginlab.measures import Measure, indices
from marginlab.solving import Vector
from marginlab_models import Matrix, choquet_features, count_sets, mobius_sets, monotone_cone

from ..arguments import as_count
from .criteria import Criteria
from .encoding import Encoding, Terms, ValueModel, check_width


@dataclass(frozen=True)
class Choquet(ValueModel):
    """A monotone capacity in which at most ``order`` criteria interact. Masses may be negative.

    Restrictions name ``shapley(a)``, or just ``a``, and ``interaction(a, b)``. An ordinal
    criterion's levels are evenly spaced from 0 to 1.

    Weights are labelled by ``frozenset``. A criterion starts at 0 at its worst under divisors, as
    does a minimised one under ``scale="none"``.
    """

    order: int = 2

    def __post_init__(self) -> None:
        as_count(self.order, "order")

    def encode(self, criteria: Criteria) -> Encoding:
        criteria.require_directions("A capacity")
        return ChoquetEncoding(criteria, min(int(self.order), len(criteria.names)))


class ChoquetEncoding(Encoding):
    def __init__(self, criteria: Criteria, order: int) -> None:
        check_width(count_sets(len(criteria.names), min(order, 20)), "Lower the order.")
        self.criteria, self.order = criteria, order
        self.sets = mobius_sets(criteria.names, order)
        self.names, self.cone = list(self.sets), monotone_cone(self.sets)
        ordinal = np.array([name in criteria.levels for name in criteria.names])
        self.divisor = np.where(ordinal, criteria.top, 1.0)
        # The integral compares criteria with each other, so scores that are said to share a scale
        # keep their origin. A minimised one has no place on that scale, and starts at 0.
        as_given = (criteria.unit > 0) & (not criteria.rescaled)
        self.origin = np.where(as_given, criteria.origin, 0.0)

    def features(self, values: Vector) -> Vector:
        # What all criteria share goes into `offset`, so that the differences lose no digits.
        scores = values / self.divisor + (self.origin - self.origin.min())
        return choquet_features(Matrix(scores, self.criteria.names), self.order).values

    @cached_property
    def offset(self) -> Vector:
        return np.full(len(self.names), self.origin.min())

    @cached_property
    def importance(self) -> Vector:
        return self.sets.members().T * indices.coefficients(self.sets, 1, mobius=True)[1]

    def terms(self) -> Terms:
        return {
            str(name): self._combination(row)
            for name, row in zip(self.criteria.names, self.importance, strict=True)
        }

    def function(self, name: str, criteria: Sequence[Hashable]) -> Mapping[Hashable, float]:
        degree = 1 if name == "shapley" else 2
        if len(criteria) != degree or len(set(criteria)) != degree:
            wanted = "one criterion" if degree == 1 else "two different criteria"
            raise InputError(f"{name}(…) takes {wanted}.")
        if degree > self.order:
            raise InputError("at order 1 no criteria interact. Use Choquet(order=2).")
        holds = self.sets.members()[:, list(map(self.criteria.names.index, criteria))].all(axis=1)
        return self._combination(holds * indices.coefficients(self.sets, degree, True)[degree])

    def _combination(self, row: Vector) -> dict[Hashable, float]:
        return {self.names[k]: float(row[k]) for k in np.flatnonzero(row).tolist()}

    def measure(self, weights: Vector) -> Measure:
        return Measure(self.sets, weights, mobius=True)
