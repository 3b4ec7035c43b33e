"""Value models: how criteria values become the features that the weights multiply."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from marginlab.errors import InputError, LimitError
from marginlab.solving import Indices, Vector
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
    #: Each weight's criterion, if the model is additive.
    owner: Indices

    @abstractmethod
    def features(self, values: Vector) -> Vector:
        """A row of features for each row of ``Criteria.values``."""

    @cached_property
    @abstractmethod
    def importance(self) -> Vector:
        """A row for each criterion: its importance as a combination of the weights."""

    @cached_property
    def nominal_levels(self) -> list[Indices]:
        """For each nominal criterion, the positions of its levels' weights."""
        names = self.criteria.names
        return [np.flatnonzero(self.owner == names.index(name)) for name in self.criteria.nominal]

    def importance_of(self, weights: Vector) -> Vector:
        """By criterion, for one ω or a row of them each. It is how far an undirected one ranges."""
        found = weights @ self.importance.T
        for j in self.criteria.undirected:
            values = weights[..., self.owner == j]
            if self.criteria.names[j] in self.criteria.free:
                values = np.insert(values.cumsum(axis=-1), 0, 0.0, axis=-1)
            found[..., j] = np.ptp(values, axis=-1)
        return found

    def total(self, weights: Vector) -> Any:
        """What shares refer to: Σω, where a free criterion counts by its importance."""
        if not self.criteria.free:
            return weights.sum(axis=-1)
        free = np.array([name in self.criteria.free for name in self.criteria.names])
        return weights @ ~free[self.owner] + self.importance_of(weights) @ free

    def _free_cone(self) -> Cone:
        free, names = self.criteria.free, self.criteria.names
        signed = (n for n, j in zip(self.names, self.owner, strict=True) if names[j] in free)
        return replace(self.cone, free_names=frozenset(signed)) if free else self.cone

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


def check_width(weights: int, advice: str) -> None:
    if weights > MAX_WEIGHTS:
        raise LimitError(
            f"This value model has {weights:,} weights; the limit is {MAX_WEIGHTS:,}. {advice}"
        )
