"""The weighted sum as a value model."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from marginlab.solving import Vector
from marginlab_models import Cone

from .criteria import Criteria
from .encoding import Encoding, Terms, ValueModel


@dataclass(frozen=True)
class Linear(ValueModel):
    """The paper's weighted sum. An ordinal or nominal criterion gets one weight a level."""

    def encode(self, criteria: Criteria) -> Encoding:
        return _LinearEncoding(criteria)


class _LinearEncoding(Encoding):
    def __init__(self, criteria: Criteria) -> None:
        self.criteria, self.cone = criteria, Cone()
        names: list[Hashable] = []
        source = []
        for j, name in enumerate(criteria.names):
            levels = [f"{name}={level}" for level in criteria.levels.get(name, [])]
            order = list(range(len(levels)))
            if levels and name not in criteria.nominal:
                # Weight on the worst level moves every score alike, and would pad the total.
                self.cone = self.cone.ordinal(levels).zero(levels[0])
                order.reverse()
            names += [levels[k] for k in order] or [name]
            source += [(j, k) for k in order or [-1]]
        #: ``level`` is each weight's, or −1.
        self.names, (self.owner, self.level) = names, np.array(source).T
        self.cone = self._free_cone()

    def features(self, values: Vector) -> Vector:
        if not self.criteria.levels:
            return values
        columns = values[:, self.owner]
        return np.where(self.level < 0, columns, columns == self.level)

    @cached_property
    def importance(self) -> Vector:
        # An ordinal criterion's first weight is that of its best level.
        counted = np.diff(self.owner, prepend=-1) | np.isin(self.owner, self.criteria.undirected)
        return (self.owner == np.arange(len(self.criteria.names))[:, None]) * counted.astype(float)

    def terms(self) -> Terms:
        terms: Terms = {str(n): {n: 1.0} for n in self.names}
        for name, levels in self.criteria.levels.items():
            terms[str(name)] = f"{name} has one weight a level, such as {name}={levels[-1]}"
        return terms

    @cached_property
    def offset(self) -> Vector:
        return (self.criteria.origin / self.criteria.unit)[self.owner]
