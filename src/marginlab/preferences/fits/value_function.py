"""Learnt weights as a function that scores actions, in the terms of its value model."""

from collections.abc import Hashable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from marginlab.errors import InputError
from marginlab.measures import Measure
from marginlab.reduction import Result
from marginlab.solving import Vector

from ..problems.problem import midpoints
from ..values.choquet import ChoquetEncoding
from ..values.linear import Linear
from ..values.piecewise import PiecewiseEncoding

#: A weight with less than this share of the effect on the scores is 0.
_ROUNDING = 1e-12


class ValueFunction:
    """What follows from a DecisionProblem ``problem`` and its model's ``result``."""

    problem: Any
    result: Result

    @cached_property
    def _omega(self) -> Vector:
        """The solver's weights, with those that are only rounding set to 0."""
        omega = self.result.x
        effects = np.abs(omega) * self._spans
        if omega[effects < _ROUNDING * effects.sum()].any():  # perhaps only beside an outlier
            effects = np.abs(omega) * np.minimum(self._spans, self.problem.usual_spans())
        return np.where(effects < _ROUNDING * effects.sum(), 0.0, omega)

    @cached_property
    def _spans(self) -> Vector:
        return self.problem.feature_spans()

    @cached_property
    def _shares(self) -> Vector:
        return self._omega / self.problem.encoding.total(self._omega)

    @cached_property
    def raw_weights(self) -> pd.Series:
        """ω as the model has it."""
        return pd.Series(self._omega, list(self.problem.encoding.names), name="raw weight")

    @cached_property
    def weights(self) -> pd.Series:
        """The weights as shares of their total, in which a free criterion counts by its size."""
        return pd.Series(self._shares, list(self.problem.encoding.names), name="weight")

    @cached_property
    def importance(self) -> pd.Series:
        """By criterion: its weight, the whole range of its values, or its Shapley value."""
        shares = self.problem.encoding.importance_of(self._shares)
        return pd.Series(shares, self.problem.criteria.names, name="importance")

    @cached_property
    def curves(self) -> dict[Hashable, pd.Series] | None:
        """Under Piecewise, each criterion's value by breakpoint, in the user's units."""
        encoding = self.problem.encoding
        return encoding.curves(self._shares) if isinstance(encoding, PiecewiseEncoding) else None

    @cached_property
    def measure(self) -> Measure | None:
        """Under Choquet, the capacity, which gives all criteria together a measure of 1."""
        encoding = self.problem.encoding
        return encoding.measure(self._shares) if isinstance(encoding, ChoquetEncoding) else None

    @cached_property
    def unit_weights(self) -> pd.Series:
        """The score that one unit of each numeric criterion is worth. Ratios are trade-offs."""
        if not isinstance(self.problem.value, Linear):
            raise InputError("Under this value model a unit has no single worth.")
        units = self.scaling.reindex(self.weights.index).fillna(1.0)
        return (self.weights / units).rename("per unit")

    @property
    def scaling(self) -> pd.Series:
        """What each numeric criterion was divided by."""
        criteria = self.problem.criteria
        divisors = pd.Series(np.abs(criteria.unit), criteria.names, name="divided by")
        return divisors.drop(list(criteria.levels))

    @cached_property
    def scores(self) -> pd.Series:
        """Each action's value under ``weights``, at the midpoints of any intervals."""
        return self._scored(self.problem.midpoints, self.problem.actions)

    @cached_property
    def score_intervals(self) -> pd.DataFrame:
        """Each action's least and greatest value."""
        ends = {"lower": self.problem.features.lower, "upper": self.problem.features.upper}
        return pd.DataFrame({end: self._scored(f, self.problem.actions) for end, f in ends.items()})

    def score(self, table: pd.DataFrame, upper: pd.DataFrame | None = None) -> pd.Series:
        """The values of other actions, on the fitted ranges. Further columns are ignored."""
        table = self.problem.offers_in(table)
        return self._scored(midpoints(self.problem.encode(table, upper)), table.index)

    def _scored(self, features: Vector, actions: pd.Index) -> pd.Series:
        values = features @ self._shares + self.problem.encoding.offset @ self._shares
        return pd.Series(values, actions, name="score")
