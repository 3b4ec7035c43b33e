"""Value models: how criteria values become the features that the weights multiply."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from marginlab.errors import InputError, LimitError
from marginlab.solving import Vector
from marginlab_models import Cone

from .criteria import Criteria

#: The most weights that value curves or a capacity may have.
MAX_WEIGHTS = 5_000

#: What restrictions may name: each a combination of weights, or advice on what to write.
Terms = dict[str, Mapping[Hashable, float] | str]


class Encoding(ABC):
    """A value model applied to one problem's criteria. An action's score is ω · its features."""

    criteria: Criteria
    #: One name for each weight.
    names: Sequence[Hashable]
    #: What the model itself asks of the weights.
    cone: Cone

    @abstractmethod
    def features(self, values: Vector) -> Vector:
        """A row of features for each row of ``Criteria.values``."""

    @cached_property
    @abstractmethod
    def importance(self) -> Vector:
        """A row for each criterion: its importance as a combination of the weights."""

    @abstractmethod
    def terms(self) -> Terms: ...

    def function(self, name: str, criteria: Sequence[Hashable]) -> Mapping[Hashable, float]:
        """A restriction's term such as ``shapley(price)``, as a combination of weights."""
        raise InputError(
            f"{name}(…) belongs to a capacity. Use value=ml.Choquet() (--value choquet)."
        )

    @cached_property
    def offset(self) -> Vector:
        """What ``features`` leaves out of every row, because no difference depends on it."""
        return np.zeros(len(self.names))


class ValueModel(ABC):
    @abstractmethod
    def encode(self, criteria: Criteria) -> Encoding: ...


@dataclass(frozen=True)
class Linear(ValueModel):
    """The paper's weighted sum. An ordinal criterion gets one weight a level."""

    def encode(self, criteria: Criteria) -> Encoding:
        return _LinearEncoding(criteria)


class _LinearEncoding(Encoding):
    def __init__(self, criteria: Criteria) -> None:
        self.criteria, self.cone = criteria, Cone()
        names: list[Hashable] = []
        #: For each weight: its criterion, and its level or −1.
        self.source: list[tuple[int, int]] = []
        for j, name in enumerate(criteria.names):
            levels = [f"{name}={level}" for level in criteria.levels.get(name, [])]
            if levels:
                # Weight on the worst level moves every score alike, and would pad the total.
                self.cone = self.cone.ordinal(levels).zero(levels[0])
            names += levels[::-1] or [name]
            self.source += [(j, k) for k in reversed(range(len(levels)))] or [(j, -1)]
        self.names = names

    def features(self, values: Vector) -> Vector:
        if not self.criteria.levels:
            return values
        column, level = np.array(self.source).T
        return np.where(level < 0, values[:, column], values[:, column] == level)

    @cached_property
    def importance(self) -> Vector:
        # An ordinal criterion's first weight is that of its best level.
        first = np.unique([j for j, _ in self.source], return_index=True)[1]
        return (first[:, None] == np.arange(len(self.names))).astype(float)

    def terms(self) -> Terms:
        terms: Terms = {str(n): {n: 1.0} for n in self.names}
        for name, levels in self.criteria.levels.items():
            terms[str(name)] = f"{name} has one weight a level, such as {name}={levels[-1]}"
        return terms

    @cached_property
    def offset(self) -> Vector:
        return (self.criteria.origin / self.criteria.unit)[[j for j, _ in self.source]]


def check_width(weights: int, advice: str) -> None:
    if weights > MAX_WEIGHTS:
        raise LimitError(
            f"This value model has {weights:,} weights; the limit is {MAX_WEIGHTS:,}. {advice}"
        )
