"""Actions, and what the dialogue needs from any set of them: a table, a knapsack or a model."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from marginlab.errors import InputError, SolverError
from marginlab.files import match_keys
from marginlab.multiobjective import Knapsack, apply_decision
from marginlab.preferences import DecisionProblem, Linear
from marginlab.solving import Vector, current_deadline
from marginlab_models import as_positive

#: A regret or a lead below this share of the ranges is rounding, and counts as 0.
NOISE = 1e-9


@dataclass(eq=False, repr=False)
class Action:
    """One thing that can be chosen. A dialogue has one object for each, so ``is`` compares them."""

    space: ActionSpace
    #: Its place among the actions met so far.
    index: int
    #: Its row of the table, or the values of the model's variables.
    key: Any
    #: Its features at the worst and at the best end of its intervals.
    worst: Vector
    best: Vector

    @cached_property
    def name(self) -> Hashable:
        """The table's label; otherwise A1, A2, … in the order in which they are shown."""
        return self.space.name_of(self)

    @cached_property
    def objectives(self) -> pd.Series:
        """Its scores in the user's own units; with intervals, their midpoints."""
        return self.space.objectives_of(self)

    @cached_property
    def decision(self) -> pd.Series | None:
        """0 or 1 by item, or the value of each variable by name. None for a row of a table."""
        return self.space.decision_of(self)

    @property
    def features(self) -> Vector:
        return (self.worst + self.best) / 2

    def apply(self, model: Any) -> None:
        """Put the decision into the variables of the Pyomo model that the dialogue was given."""
        apply_decision(self.name, self.decision, model)

    def to_dict(self) -> dict[str, Any]:
        described = {"name": str(self.name), "objectives": plain(self.objectives)}
        if self.decision is not None:
            described["decision"] = plain(self.decision[self.decision != 0])
        return described

    def __repr__(self) -> str:
        scores = (
            f"{k}={v:.6g}" if isinstance(v, float) else f"{k}={v}"
            for k, v in self.objectives.items()
        )
        return f"{self.name}({', '.join(scores)})"


class Question(NamedTuple):
    """This or that?"""

    first: Action
    second: Action


class ActionSpace(ABC):
    """A set of actions, and the pool of those met so far.

    Regret is worked out on ``points``, which are features divided by ``unit``, under weights z with
    z · ``normal`` = 1. A difference of z · point is then a share of ω · ranges.
    """

    kind: str
    #: Criteria, scaling and value model. For a model, its table holds the single-objective optima.
    problem: DecisionProblem
    ranges: pd.Series
    #: The best action on each objective alone.
    optima: list[Action]
    has_intervals: bool
    knapsack: Knapsack | None = None

    def __init__(self, problem: DecisionProblem, span: Vector) -> None:
        """``span`` is the ranges as a difference of features."""
        self.problem = problem
        self.unit = np.where(span != 0, np.abs(span), 1.0)
        self.normal = span / self.unit
        self.actions: list[Action] = []
        self._points = np.empty((16, len(span)))

    @property
    def points(self) -> Vector:
        return self._points[: len(self.actions)]

    @property
    def feature_units(self) -> Vector:
        """How many of the user's units make one unit of each feature; 1 where it has no unit."""
        problem = self.problem
        if not isinstance(problem.value, Linear):
            return np.ones(len(self.unit))
        units = dict(zip(problem.criteria.names, np.abs(problem.criteria.unit), strict=True))
        return np.array([units.get(name, 1.0) for name in problem.encoding.names])

    @property
    def shown_weights(self) -> pd.DataFrame:
        """What people are shown, as combinations of the weights.

        Under value curves or a capacity that is each criterion's importance.
        """
        encoding = self.problem.encoding
        if isinstance(self.problem.value, Linear):
            return pd.DataFrame(np.eye(len(self.unit)), list(encoding.names))
        return pd.DataFrame(encoding.importance, encoding.criteria.names)

    def _add(self, key: Any, worst: Vector, best: Vector) -> Action:
        action = Action(self, len(self.actions), key, worst, best)
        if action.index == len(self._points):
            self._points = np.vstack([self._points, np.empty_like(self._points)])
        self._points[action.index] = action.features / self.unit
        self.actions.append(action)
        return action

    def find(self, given: Any) -> Action:
        """The action that a user means."""
        if not isinstance(given, Action):
            return self._find(given)
        if given.space is self:
            return given
        return self._find(given.name if given.decision is None else given.decision)

    @abstractmethod
    def _find(self, given: Any) -> Action: ...

    @abstractmethod
    def optimum(self, z: Vector) -> tuple[Action, float]:
        """The best action under z, and a proved upper bound on the value of every action."""

    @abstractmethod
    def upper_bounds(self, Z: Vector) -> Vector:
        """For each row of weights, an upper bound that needs no solver, or infinity."""

    def relaxed(self, z: Vector) -> float:
        """An upper bound that is quicker than ``optimum``, and may lower later ``upper_bounds``."""
        return np.inf

    @abstractmethod
    def explore(self, Z: Vector, tolerance: float, until: float) -> None:
        """Add to the pool actions that are good under these weights, at most until that time."""

    @abstractmethod
    def undominated(self, action: Action) -> Action:
        """This action, or one that is at least as good on everything and that nothing dominates."""

    @abstractmethod
    def name_of(self, action: Action) -> Hashable: ...

    @abstractmethod
    def objectives_of(self, action: Action) -> pd.Series: ...

    def decision_of(self, action: Action) -> pd.Series | None:
        return None


def halfway() -> float:
    """When to stop work that is not strictly needed: it leaves half of the time for the rest."""
    return (time.monotonic() + current_deadline()) / 2


def require_global(upper_bound: float) -> None:
    """Refuse a solver whose optimum comes with no bound."""
    if upper_bound == np.inf:
        raise SolverError(
            "The model is not known to be convex, and its solver finds only local optima, "
            'which bound no regret. Use a global solver, such as solver="scip".'
        )


def chosen_ranges(default: pd.Series, given: Any) -> pd.Series:
    """The default ranges, with the user's in their place: by name, or all of them in order."""
    ranges = default.astype(float).rename("range")
    if given is None:
        return ranges
    if not isinstance(given, Mapping | pd.Series):
        if np.array(given, dtype=object).ndim != 1 or len(given) != len(ranges):
            raise InputError(f"ranges needs a number for each of {ranges.index.tolist()}.")
        given = dict(zip(ranges.index, given, strict=True))
    for name, size in match_keys(given, ranges.index, "objective").items():
        ranges.at[name] = as_positive(size, f"The range of {name!r}")
    return ranges


def plain(series: pd.Series) -> dict[str, Any]:
    """A Series as JSON holds it."""
    values = (v if isinstance(v, int | float) else str(v) for v in series.tolist())
    return dict(zip(map(str, series.index), values, strict=True))
