"""Actions that are decisions: values of a Pyomo model's variables, or a knapsack's items."""

from collections.abc import Hashable, Mapping
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
import pyomo.environ as pyo

from marginlab.errors import InputError
from marginlab.files import match_keys, match_names
from marginlab.multiobjective import FeasibleSet
from marginlab.solving import Vector

from .space import NOISE, Action, ActionSpace


class DecisionSpace(ActionSpace):
    """Names, scores and checks decisions. A subclass finds the good ones."""

    def _open(self, feasible: FeasibleSet) -> None:
        self.feasible, self.knapsack = feasible, feasible.knapsack
        self.kind = "knapsack" if self.knapsack else "model"
        self.has_intervals = feasible.has_intervals
        self._by_x: dict[bytes, Action] = {}
        self._names: dict[Action, str] = {}

    def at(self, x: Vector) -> Action:
        """The action with these values of the variables."""
        x = x + 0.0
        if (key := x.tobytes()) not in self._by_x:
            low, high = self.feasible.ends(x)
            if (reversed_ := low - high > NOISE * self.ranges.to_numpy()).any():
                k = int(reversed_.argmax())
                raise InputError(
                    f"The interval of {self.feasible.names[k]!r} is reversed for some action: its "
                    f"lower end {low[k]:g} is above its upper end {high[k]:g}."
                )
            ends = np.vstack(self.problem.criteria.values(low[None], high[None]))
            self._by_x[key] = self._add(x, *self.problem.encoding.features(ends))
        return self._by_x[key]

    def name_of(self, action: Action) -> Hashable:
        """The single-objective optima come first."""
        for unnamed in (*self.optima, action):
            if unnamed not in self._names:
                taken = set(self._names.values())
                self._names[unnamed] = next(f"A{k}" for k in count(1) if f"A{k}" not in taken)
        return self._names[action]

    def call(self, action: Action, name: str) -> None:
        """Give an action the name that it has in a saved dialogue."""
        self._names[action] = name

    def objectives_of(self, action: Action) -> pd.Series:
        middle = sum(self.feasible.ends(action.key)) / 2
        return pd.Series(middle, self.feasible.names, name=action.name)

    def decision_of(self, action: Action) -> pd.Series:
        [values] = self.feasible.decisions(action.key[None])
        return pd.Series(values, self.feasible.labels, name=action.name)

    def _find(self, given: Any) -> Action:
        feasible, labels = self.feasible, self.feasible.labels
        if self.knapsack:
            given = _selection(given)
        if isinstance(given, str):
            self.name_of(self.optima[0])
            named = {name: action for action, name in self._names.items()}
            return named[match_names([given], named, "action")[0]]
        if hasattr(given, "component_data_objects"):
            now = {v.name: v.value for v in given.component_data_objects(pyo.Var)}
            given = {name: now[name] for name in labels if name in now}
        if isinstance(given, Mapping | pd.Series):
            stated = match_keys(given, labels, "item" if self.knapsack else "variable")
            given = list(map(stated.get, labels, feasible.fixed_values))
        try:
            values = np.array(given, dtype=float).reshape(len(labels))
        except (TypeError, ValueError):
            raise InputError(
                f"An action is a name such as 'A1', values by name, or all {len(labels)} "
                f"values in order; not {str(given)[:80]}."
            ) from None
        for variable, value in zip(feasible.variables, values, strict=True):
            if variable.fixed and value != variable.value:
                raise InputError(f"{variable.name} is fixed, so it cannot be {value:g}.")
        return self.at(feasible.require_feasible(feasible.point_of(values), "This action"))


def _selection(given: Any) -> Any:
    """A knapsack also takes "0110…", as the paper writes actions, and a collection of items."""
    if isinstance(given, str) and set(given.replace(" ", "")) <= set("01"):
        return list(map(int, given.replace(" ", "")))
    if isinstance(given, set | frozenset) or (
        isinstance(given, list | tuple) and all(isinstance(item, str) for item in given)
    ):
        return dict.fromkeys(given, 1)
    return given
