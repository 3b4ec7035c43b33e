"""The rows of a table as actions, under any value model."""

from collections.abc import Hashable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from marginlab.errors import InputError
from marginlab.preferences import DecisionProblem, Linear, positions
from marginlab.solving import Vector, require_time

from .space import Action, ActionSpace, chosen_ranges

#: How many values are held at once while the whole table is scored.
_BLOCK = 4_000_000


class TableSpace(ActionSpace):
    kind = "table"

    def __init__(self, problem: DecisionProblem, ranges: Any) -> None:
        criteria = problem.criteria
        low, high = criteria.values(*criteria.interval_scores(problem.table, problem.upper))
        #: Each criterion's value, higher better, at the midpoints of any intervals.
        self.values = low if high is low else (low + high) / 2
        # Under a curve, a better midpoint does not make the mean of the two ends' values better.
        curved = high is not low and not isinstance(problem.value, Linear)
        #: A row that is no lower in any of these columns is at least as good under all weights.
        self.compared = np.hstack([low, high]) if curved else self.values
        optima = [self._undominated_row(int(row)) for row in self.values.argmax(axis=0)]
        self.ranges, span = _ranges(problem, self.values, optima, ranges)
        super().__init__(problem, span)

        self.has_intervals = problem.upper is not None
        self._by_row: dict[int, Action] = {}
        self._undominated: dict[int, int] = {}
        self.optima = [self.row(row) for row in optima]

    @cached_property
    def all_points(self) -> Vector:
        return self.problem.midpoints / self.unit

    def row(self, row: int) -> Action:
        if row not in self._by_row:
            scores = self.problem.features
            self._by_row[row] = self._add(row, scores.lower[row], scores.upper[row])
        return self._by_row[row]

    def _find(self, given: Any) -> Action:
        return self.row(int(positions([given], self.problem.actions)[0]))

    def optimum(self, z: Vector) -> tuple[Action, float]:
        values = self.all_points @ z
        return self.row(int(values.argmax())), float(values.max())

    def upper_bounds(self, Z: Vector) -> Vector:
        """Exact, and every winner joins the pool."""
        upper_bounds = np.empty(len(Z))
        step = max(1, _BLOCK // len(self.values))
        for start in range(0, len(Z), step):
            require_time("scoring the table")
            values = Z[start : start + step] @ self.all_points.T
            winners = values.argmax(axis=1)
            upper_bounds[start : start + step] = values[np.arange(len(values)), winners]
            for row in np.unique(winners).tolist():
                self.row(row)
        return upper_bounds

    def explore(self, Z: Vector, tolerance: float, until: float) -> None:
        self.upper_bounds(Z[: max(20, 10 * _BLOCK // len(self.values))])

    def compared_of(self, action: Action) -> Vector:
        return self.compared[action.key]

    def undominated(self, action: Action) -> Action:
        if action.key not in self._undominated:
            self._undominated[action.key] = self._undominated_row(action.key)
        return self.row(self._undominated[action.key])

    def _undominated_row(self, row: int) -> int:
        # Of the rows that are no worse on anything, nothing dominates the last in dictionary order.
        values = self.compared
        rows = np.flatnonzero((values >= values[row]).all(axis=1))
        last = int(rows[np.lexsort(values[rows].T)[-1]])
        return last if (values[last] > values[row]).any() else row

    def name_of(self, action: Action) -> Hashable:
        return self.problem.actions[[action.key]].tolist()[0]

    def objectives_of(self, action: Action) -> pd.Series:
        problem, criteria = self.problem, self.problem.criteria
        scores = problem.table.iloc[action.key].rename(action.name)
        if problem.upper is None:
            return scores
        middle = criteria.origin + criteria.unit * self.values[action.key]
        is_ordinal = scores.index.isin(list(criteria.levels))
        return scores.astype(object).where(is_ordinal, middle).infer_objects()


def _ranges(
    problem: DecisionProblem, values: Vector, optima: list[int], given: Any
) -> tuple[pd.Series, Vector]:
    """Each criterion's range in the user's units; and all of them as a difference of features."""
    criteria = problem.criteria
    bottom, top = values.min(axis=0), values.max(axis=0)
    if isinstance(problem.value, Linear):
        nadir = values[optima].min(axis=0)
        bottom = np.where(top - nadir > 1e-12 * (top - bottom), nadir, bottom)
    else:  # every piece of a curve has to count, or its weight would be unbounded
        bottom, top = np.minimum(bottom, 0.0), np.maximum(top, criteria.top)
    ordinal = np.array([name in criteria.levels for name in criteria.names])
    bottom, top = np.where(ordinal, 0.0, bottom), np.where(ordinal, criteria.top, top)
    size = np.where(top > bottom, top - bottom, 1.0) * np.abs(criteria.unit)
    ranges = chosen_ranges(pd.Series(size, criteria.names), given)
    if isinstance(problem.value, Linear):
        size = np.where(ordinal, size, ranges)
    if not np.allclose(size, ranges, rtol=1e-12, atol=0):
        raise InputError(
            "Under value curves or a capacity, and on an ordinal criterion, the range is that "
            "of the whole table or front. Leave out ranges."
        )
    ends = problem.encoding.features(np.array([bottom, bottom + size / np.abs(criteria.unit)]))
    return ranges, ends[1] - ends[0]
