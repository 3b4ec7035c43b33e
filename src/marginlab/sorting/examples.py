"""A decision problem's graded actions, and those among them that conflict."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from marginlab.errors import InputError, LimitError
from marginlab.preferences import DecisionProblem, FeasibilityOracle, Preference, any_conflict
from marginlab.solving import Indices

MAX_GRADES = 200


class Example(NamedTuple):
    """The statement that an action has a grade."""

    action: Hashable
    grade: Hashable

    def __repr__(self) -> str:
        return f"{self.action} {'is' if isinstance(self.grade, str) else 'has grade'} {self.grade}"


@dataclass(frozen=True)
class Examples:
    problem: DecisionProblem
    #: Every grade, worst first. An ordered Categorical may have some that no example has.
    grades: pd.Index
    #: Each example's row in the table, and the position of its grade.
    rows: Indices
    level: Indices

    @classmethod
    def of(cls, problem: DecisionProblem) -> Self:
        said = problem.statements
        if problem.grades is None:
            raise InputError("Sorting needs examples. Give grades= (--grade-column or --grades).")
        if len(said.pairs) or len(said.ties) or len(said.orders) > 1:
            raise InputError(
                "Sorting learns from grades alone. Leave out the pairs and the ranking, or use "
                "learn_weights (marginlab weights), which takes them all."
            )
        order, given = said.orders[0], problem.grades
        if not isinstance(given, pd.Series):
            given = given.iloc[:, 0] if isinstance(given, pd.DataFrame) else pd.Series(given)
        given = given.dropna() if len(given) > len(order.level) else given
        if not order.level.any():
            raise InputError("Sorting needs examples of at least two grades.")
        if isinstance(given.dtype, pd.CategoricalDtype) and given.cat.ordered:
            grades, level = given.cat.categories, given.cat.codes.to_numpy(np.intp)
        else:
            numbers = np.unique(given.to_numpy(float))
            is_whole = np.abs(numbers).max() < 1e15 and not (numbers % 1).any()
            grades, level = numbers.astype(int) if is_whole else numbers, order.level
        if len(grades) > MAX_GRADES:
            raise LimitError(
                f"There are {len(grades):,} different grades; the limit is {MAX_GRADES}. Group "
                "them, or use learn_weights (marginlab weights), which needs no thresholds."
            )
        return cls(problem, pd.Index(grades, name="grade"), order.actions, level)

    def statements(self, chosen: Indices) -> list[Example]:
        actions, grades = self.problem.actions[self.rows[chosen]], self.grades[self.level[chosen]]
        return list(map(Example, actions.tolist(), grades.tolist()))

    def conflict(self, deadline: float) -> list[Any]:
        """Examples, and restrictions, that no model honours together. Empty if there are none.

        Thresholds exist exactly if each example scores above those of a lower grade. So a conflict
        among these pairs is found, and the deletion filter removes the examples that it can spare.
        """
        problem, pairs = self.problem, any_conflict(self.problem, deadline)
        named = [action for said in pairs if isinstance(said, Preference) for action in said]
        if not named:
            return pairs
        kept = np.flatnonzero(problem.actions[self.rows].isin(named))
        for example in kept:
            fewer = problem.subset(kept[kept != example])
            if FeasibilityOracle(fewer, fewer.families(soft=False), deadline).check().w is None:
                kept = kept[kept != example]
        if problem.restrictions:
            pairs = any_conflict(problem.subset(kept), deadline)
        best_first = kept[np.argsort(-self.level[kept], kind="stable")]
        return [*self.statements(best_first), *(s for s in pairs if not isinstance(s, Preference))]
