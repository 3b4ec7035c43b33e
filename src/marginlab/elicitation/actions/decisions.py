"""Actions that are decisions: values of a Pyomo model's variables, or a knapsack's items."""

from collections.abc import Hashable, Mapping
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
import pyomo.environ as pyo

from marginlab.errors import InputError
from marginlab.files import match_keys, match_names
from marginlab.multiobjective import FeasibleSet, Knapsack, check_objective_count
from marginlab.solving import Vector
from marginlab_models import Matrix

from .space import NOISE, Action, ActionSpace


class DecisionSpace(ActionSpace):
    """Names, scores and checks decisions. A subclass finds the good ones."""

    def _open(
        self, feasible: FeasibleSet, data: Knapsack | None, upper: Matrix | None = None
    ) -> None:
        """``data`` and ``upper`` are a knapsack's, if that is what the feasible set is."""
        self.feasible, self.data, self.upper = feasible, data, upper
        self.kind = "model" if data is None else "knapsack"
        self.names = [objective.name for objective in feasible.objectives]
        check_objective_count(len(self.names))
        self.has_intervals = any(o.high is not o.low for o in feasible.objectives)
        self.variables, self.columns = feasible.declared()
        names = pd.Index([variable.name for variable in self.variables])
        self.labels = names if data is None else data.profits.columns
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
                    f"The interval of {self.names[k]!r} is reversed for some action: its lower end "
                    f"{low[k]:g} is above its upper end {high[k]:g}."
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
        return pd.Series(sum(self.feasible.ends(action.key)) / 2, self.names, name=action.name)

    def decision_of(self, action: Action) -> pd.Series:
        pairs = zip(self.variables, self.columns, strict=True)
        values = [variable.value if j < 0 else action.key[j] for variable, j in pairs]
        decision = pd.Series(values, self.labels, dtype=float, name=action.name)
        return decision if self.data is None else decision.astype(int)

    def _find(self, given: Any) -> Action:
        if self.data is not None:
            given = _selection(given)
        if isinstance(given, str):
            self.name_of(self.optima[0])
            named = {name: action for action, name in self._names.items()}
            return named[match_names([given], named, "action")[0]]
        if hasattr(given, "component_data_objects"):
            now = {v.name: v.value for v in given.component_data_objects(pyo.Var)}
            given = {name: now[name] for name in self.labels if name in now}
        if isinstance(given, Mapping | pd.Series):
            stated = match_keys(given, self.labels, "item" if self.data else "variable")
            rest = (v.value if v.fixed else 0.0 for v in self.variables)
            given = [stated.get(*entry) for entry in zip(self.labels, rest, strict=True)]
        try:
            values = np.array(given, dtype=float).reshape(len(self.labels))
        except (TypeError, ValueError):
            raise InputError(
                f"An action is a name such as 'A1', values by name, or all {len(self.labels)} "
                f"values in order; not {str(given)[:80]}."
            ) from None
        for j in np.flatnonzero(self.columns < 0):
            if values[j] != self.variables[j].value:
                raise InputError(f"{self.labels[j]} is fixed, so it cannot be {values[j]:g}.")
        return self.at(self.feasible.require_feasible(self._x_of(values), "This action"))

    def _x_of(self, values: Vector) -> Vector:
        """The feasible set's point for a value of each of ``labels``."""
        x = np.zeros(len(self.feasible.variables))
        x[self.columns[self.columns >= 0]] = values[self.columns >= 0]
        return x


def _selection(given: Any) -> Any:
    """A knapsack also takes "0110…", as the paper writes actions, and a collection of items."""
    if isinstance(given, str) and set(given.replace(" ", "")) <= set("01"):
        return list(map(int, given.replace(" ", "")))
    if isinstance(given, set | frozenset) or (
        isinstance(given, list | tuple) and all(isinstance(item, str) for item in given)
    ):
        return dict.fromkeys(given, 1)
    return given
