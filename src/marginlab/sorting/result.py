"""The result of ``learn_sorting``. Everything is worked out when it is first asked for."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from marginlab.preferences import (
    InconsistentPreferences,
    ValueFunction,
    display,
    midpoints,
    summary,
)
from marginlab.reduction import Features, Fitted, Result
from marginlab.solving import Indices, current_deadline, within_time_limit

from .examples import Example
from .instance import SortingInstance
from .possible import CompatibleModels


class Sorting(ValueFunction, Fitted, display.Shown):
    """What ``learn_sorting`` found: a score as in a ``WeightsFit``, and thresholds on it.

    An action gets the best grade whose threshold its score reaches, at the midpoints of any
    intervals. A grade that no example has is never assigned, though it may be possible.
    """

    def __init__(
        self,
        instance: SortingInstance,
        result: Result,
        trials: pd.Series | None,
        time_limit: float | None,
    ) -> None:
        self.instance, self.result, self.time_limit = instance, result, time_limit
        self.examples, self.spec, self.C = instance.examples, instance.spec, instance.spec.C
        self.problem, self._rule = instance.examples.problem, instance.rule(result)
        #: Every grade, worst first.
        self.grades: pd.Index = self.examples.grades
        #: With ``C="auto"``, how many grades off each C left an example, on average.
        self.trials = trials
        # Each action's stated grade, and its lowest and highest possible one; −1 if not known.
        self._stated = np.full(len(self.problem.actions), -1)
        self._stated[self.examples.rows] = self.examples.level
        self._ends = np.array([self._stated] * 2)
        #: The rows of the table that are no examples.
        self.ungraded: Indices = np.flatnonzero(self._stated < 0)

    @cached_property
    def thresholds(self) -> pd.Series:
        """The least score for each grade above the worst, in the units of ``scores``."""
        encoding = self.problem.encoding
        least = self._rule.thresholds / encoding.total(self._omega)
        least = least + encoding.offset @ self.weights.to_numpy()
        return pd.Series(least, self.grades[self._rule.levels[1:]], name="threshold")

    @cached_property
    def assignments(self) -> pd.Series:
        """The model's grade for each of the problem's actions, the examples included."""
        return self._graded(self._levels, self.problem.actions)

    def assign(self, table: pd.DataFrame, upper: pd.DataFrame | None = None) -> pd.Series:
        """The grades of other actions, on the fitted ranges. Further columns are ignored."""
        table = self.problem.offers_in(table)
        levels = self._rule.assign(midpoints(self.problem.encode(table, upper)))
        return self._graded(levels, table.index)

    @cached_property
    def possible(self) -> pd.DataFrame:
        """``loc[action, grade]``: some model that gives every example its grade gives this one.

        Such a model is any weights that the value model and the restrictions allow, with any
        thresholds. A score that is an interval may lie anywhere in it. Edits do not count. Raises
        InconsistentPreferences if the examples conflict.
        """
        lowest, highest = self._ends_of(np.arange(len(self._levels)))
        return self._between(lowest, highest, self.problem.actions)

    def possible_grades(
        self, table: pd.DataFrame, upper: pd.DataFrame | None = None
    ) -> pd.DataFrame:
        """As ``possible``, for other actions."""
        table = self.problem.offers_in(table)
        return self._between(*self._extremes(self.problem.encode(table, upper)), table.index)

    @cached_property
    def misassigned(self) -> list[Example]:
        """The examples to which a soft margin gives another grade, the furthest off first."""
        return self.examples.statements(self._wrong)

    @property
    def grades_off(self) -> float:
        """How many grades the model is off on an example, on average."""
        return float(self._off.mean())

    @cached_property
    @within_time_limit
    def conflict(self) -> list[Any]:
        """Examples, and restrictions, that no model honours together. Empty if there are none."""
        return [] if self._is_compatible else self.examples.conflict(current_deadline())

    def table(self, rows: Indices | None = None) -> pd.DataFrame:
        """Each action's grade and score, its stated grade, and its lowest and highest possible one.

        ``rows`` picks some by position. Where the examples conflict no grade is possible, and those
        two columns are left out.
        """
        rows = np.arange(len(self._levels)) if rows is None else rows
        actions = self.problem.actions[rows]
        table = pd.DataFrame(
            {"grade": self.assignments.iloc[rows], "score": self.scores.iloc[rows]}
        )
        table["stated"] = self._graded(self._stated[rows], actions)
        if not self.conflict:
            table["lowest"], table["highest"] = (
                self._graded(e, actions) for e in self._ends_of(rows)
            )
        return table.rename_axis(actions.name or "action") if actions.nlevels == 1 else table

    def misassigned_table(self, most: int | None = None) -> pd.DataFrame:
        """Each misassigned example's stated and assigned grade."""
        rows = self.examples.rows[self._wrong[:most]]
        stated = self._graded(self._stated[rows], self.problem.actions[rows])
        return pd.DataFrame({"stated": stated, "assigned": self.assignments.iloc[rows]})

    def sections(self, shown: int = display.SHOWN) -> list[display.Section]:
        """Headings with their tables, and sentences without."""
        count, wrong = len(self._off), len(self._wrong)
        model = summary.model_sentence(self)
        right = f"{count - wrong:,} of {count:,} examples get their grade"
        off = f"; on average an example is {self.grades_off:.3g} grades off" if wrong else ""
        parts: list[display.Section] = [
            (f"Sorting by {model}. Solved by {self.solution.solver} and checked.", None),
            (f"{right}{off}.", None),
        ]
        if self.held_out is not None:
            parts.append((f"Held out, an example is {self.held_out:.3g} grades off.", None))
        if total := len(self.ungraded):
            table = self.table(self.ungraded[:shown]).drop(columns="stated")
            parts.append((display.heading("Assigned", len(table), total), table.astype(object)))
            if not self.conflict:
                meaning = "Lowest and highest are over all models that fit the examples."
                parts.append((meaning, None))
        parts.append(("Least score for each grade", self.thresholds.to_frame()))
        parts += summary.value_sections(self, shown)
        if wrong:
            table = self.misassigned_table(shown).astype(object)
            parts.append((display.heading("Misassigned examples", len(table), wrong), table))
        if self.conflict:
            named = "; ".join(map(str, self.conflict))
            parts.append((f"No model fits all the examples. These conflict: {named}.", None))
        elif wrong:
            parts.append(("Another model fits all the examples. Raise C, or leave it out.", None))
        return parts

    @property
    def held_out(self) -> float | None:
        """``grades_off`` in the cross-validation that chose C, if there was one."""
        if self.trials is None or "held out" not in str(self.trials.name):
            return None
        return float(self.trials.min())

    def to_dict(self) -> dict[str, Any]:
        """The result as plain data, ready for JSON. ``possible`` is None if examples conflict."""
        return {
            "grades": self.grades.tolist(),
            "thresholds": display.by_name(self.thresholds),
            "weights": display.by_name(self.weights),
            **summary.value_dict(self),
            "assignments": display.by_name(self.assignments),
            "scores": display.by_name(self.scores),
            "possible": None if self.conflict else _listed_grades(self.possible),
            "misassigned": [str(example.action) for example in self.misassigned],
            "grades_off": self.grades_off,
            "held_out": self.held_out,
            "conflict": list(map(str, self.conflict)),
            "C": self.C,
            "norm": str(self.spec.norm),
            "objective": self.solution.objective,
        }

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in super().__getstate__().items() if k != "_compatible_models"}

    @cached_property
    def _levels(self) -> Indices:
        return self._rule.assign(self.problem.midpoints)

    @cached_property
    def _off(self) -> Indices:
        return np.abs(self._levels[self.examples.rows] - self.examples.level)

    @property
    def _wrong(self) -> Indices:
        return np.argsort(-self._off, kind="stable")[: np.count_nonzero(self._off)]

    @property
    def _is_compatible(self) -> bool:
        """Whether this model is itself known to be one of the compatible ones."""
        return self.C is None and self.spec.plain

    @cached_property
    def _compatible_models(self) -> CompatibleModels:
        return CompatibleModels(self.examples)

    @within_time_limit
    def _extremes(self, features: Features) -> tuple[Indices, Indices]:
        if self.conflict:
            raise InconsistentPreferences(self.conflict)
        if not len(features.lower):
            return np.zeros(0, np.intp), np.zeros(0, np.intp)
        known = self._rule.assign(midpoints(features)) if self._is_compatible else None
        return self._compatible_models.extremes(features, known)

    def _ends_of(self, rows: Indices) -> Indices:
        """These actions' lowest and highest possible grades, which are kept once found."""
        features, new = self.problem.features, rows[self._ends[0, rows] < 0]
        self._ends[:, new] = self._extremes(Features(features.lower[new], features.upper[new]))
        return self._ends[:, rows]

    def _graded(self, levels: Indices, actions: pd.Index) -> pd.Series:
        grades = pd.Categorical.from_codes(levels, self.grades, ordered=True)
        return pd.Series(grades, actions, name="grade")

    def _between(self, lowest: Indices, highest: Indices, actions: pd.Index) -> pd.DataFrame:
        level = np.arange(len(self.grades))
        within = (lowest[:, None] <= level) & (level <= highest[:, None])
        return pd.DataFrame(within, actions, self.grades)


def _listed_grades(possible: pd.DataFrame) -> dict[str, list[Any]]:
    grades, rows = possible.columns.to_numpy(), possible.to_numpy()
    return {str(a): grades[row].tolist() for a, row in zip(possible.index, rows, strict=True)}
