"""The feasible points of a Pyomo model or a knapsack as actions, met one solve at a time."""

import time
from collections import deque
from collections.abc import Hashable, Mapping
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
import pyomo.environ as pyo
from scipy.spatial.distance import cdist

from marginlab.errors import InputError
from marginlab.files import match_keys, match_names, name_key
from marginlab.multiobjective import (
    FeasibleSet,
    Knapsack,
    SolverSettings,
    check_objective_count,
    knapsack_set,
    upper_profits,
)
from marginlab.preferences import DecisionProblem, is_time_limit
from marginlab.solving import NotOptimal, Status, Vector

from .space import NOISE, Action, ActionSpace, chosen_ranges, require_global

#: An optimum under weights that are all above this cannot be dominated.
_POSITIVE = 1e-4
#: Exploring chooses among so many weights, and stops after so many solves, or so many in vain.
_CONSIDERED, _MOST_SOLVES, _MOST_MISSES = 100, 8, 2
#: What an unknown action typically gains, for each unit of distance from the weights of a solve.
_CURVATURE = 0.05


class ModelSpace(ActionSpace):
    kind = "model"

    def __init__(self, feasible: FeasibleSet, ranges: Any, scale: Any) -> None:
        self.feasible = feasible
        self.names = [objective.name for objective in feasible.objectives]
        check_objective_count(len(self.names))
        self.has_intervals = any(o.high is not o.low for o in feasible.objectives)
        self.variables, self.columns = feasible.declared()
        self.labels = pd.Index([variable.name for variable in self.variables])

        axes = np.eye(len(self.names))
        optima = [self._single_optimum(k) for k in range(len(axes))]
        rough = _default_ranges(np.array([feasible.gain(x) for x in optima]))
        optima = [self._improved(x, z, rough) for x, z in zip(optima, axes, strict=True)]
        gains = np.array([feasible.gain(x) for x in optima])
        self.ranges = chosen_ranges(pd.Series(_default_ranges(gains), self.names), ranges)
        self._sizes = self.ranges.to_numpy()

        if isinstance(scale, Mapping | pd.Series):
            scale = chosen_ranges(self.ranges, scale)
        elif name_key(scale) == "range":
            scale = self.ranges
        minimize = [objective.name for objective in feasible.objectives if objective.minimize]
        payoff = pd.DataFrame(gains * feasible.sign, columns=self.names)
        problem = DecisionProblem(payoff, minimize=minimize, scale=scale)
        super().__init__(problem, self._sizes / np.abs(problem.criteria.unit))
        #: A point is gain / range less this.
        self._origin = feasible.sign * problem.criteria.origin / self._sizes

        self._by_x: dict[bytes, Action] = {}
        self._names: dict[Action, str] = {}
        self._found_at: dict[Action, Vector] = {}
        self._solved_at = deque(axes, maxlen=500)
        self.optima = [self.at(x) for x in optima]
        self._undominated = {action: action for action in self.optima}

    def _single_optimum(self, k: int) -> Vector:
        try:
            x = self.feasible.maximise(np.eye(len(self.names))[k])[0]
        except NotOptimal as error:
            status = error.solution and error.solution.status
            if status is Status.INFEASIBLE:
                cause = f"The {self.kind} is infeasible: no action meets all of its constraints."
            elif status is Status.UNBOUNDED:
                way = "fall" if self.feasible.sign[k] < 0 else "rise"
                cause = (
                    f"The model is unbounded: {self.names[k]!r} can {way} without end. Bound it, "
                    "or check whether it should be minimised or maximised."
                )
            else:
                raise
            raise NotOptimal(cause, error.solution) from None
        assert x is not None
        return x

    def at(self, x: Vector) -> Action:
        """The action with these values of the variables."""
        x = x + 0.0
        if (key := x.tobytes()) not in self._by_x:
            low, high = self.feasible.ends(x)
            if (reversed_ := low - high > NOISE * self._sizes).any():
                k = int(reversed_.argmax())
                raise InputError(
                    f"The interval of {self.names[k]!r} is reversed for some action: its lower end "
                    f"{low[k]:g} is above its upper end {high[k]:g}."
                )
            worst, best = self.problem.criteria.values(low[None], high[None])
            self._by_x[key] = self._add(x, worst[0], best[0])
        return self._by_x[key]

    def optimum(self, z: Vector) -> tuple[Action, float]:
        values, shift = self.points @ z, z @ self._origin
        action = self.actions[int(values.argmax())]
        x, upper_bound = self.feasible.maximise(z / self._sizes, values.max() + shift)
        value = float(values.max())
        found = -np.inf if x is None else z @ (self.feasible.gain(x) / self._sizes) - shift
        # An action that merely ties with a known one would only lengthen the pool.
        if x is not None and found > value + NOISE / 10:
            action, value = self.at(x), float(found)
        self._found_at.setdefault(action, z)
        self._solved_at.append(z)
        if z.min() > _POSITIVE and upper_bound < np.inf:
            self._undominated[action] = action
        upper_bound = float(upper_bound - shift)
        return action, value if upper_bound < value + 10 * NOISE else upper_bound

    def upper_bounds(self, Z: Vector) -> Vector:
        if self.feasible.relaxation is None:
            return np.full(len(Z), np.inf)
        return self.feasible.relaxation.upper_bounds(Z / self._sizes) - Z @ self._origin

    def relaxed(self, z: Vector) -> float:
        return self.feasible.relaxed(z / self._sizes) - float(z @ self._origin)

    def explore(self, Z: Vector, tolerance: float, until: float) -> None:
        """An unknown winner is likeliest far from all solves, and where two known ones meet."""
        Z, misses = Z[:_CONSIDERED], 0
        for _ in range(_MOST_SOLVES):
            values = np.sort(Z @ self.points.T, axis=1)[:, -2:]
            distance = cdist(Z, np.array(self._solved_at)).min(axis=1) + NOISE
            k = int((distance**2 / (_CURVATURE * distance + np.ptp(values, axis=1))).argmax())
            require_global(upper_bound := self.optimum(Z[k])[1])
            misses += upper_bound <= values[k, -1] + tolerance / 4 + NOISE
            if misses == _MOST_MISSES or time.monotonic() > until:
                break

    def undominated(self, action: Action) -> Action:
        if action not in self._undominated:
            x = self._improved(action.key, self._found_at.get(action), self._sizes)
            better = self._undominated[action] = self.at(x)
            self._undominated[better] = better
        return self._undominated[action]

    def _improved(self, x: Vector, z: Vector | None, sizes: Vector) -> Vector:
        feasible = self.feasible
        try:
            better = feasible.improve(x, 1 / sizes)
        except NotOptimal as error:
            if z is None or not feasible.curved or is_time_limit(error):
                raise
            # On a curved frontier the lower limits leave no interior, which solvers need. Positive
            # weights next to those that found x serve as well.
            nudged = feasible.maximise((z + _POSITIVE / 10) / sizes)[0]
            return x if nudged is None else nudged
        return better if ((feasible.gain(better) - feasible.gain(x)) / sizes).max() > NOISE else x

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
        return pd.Series(values, self.labels, dtype=float, name=action.name)

    def _find(self, given: Any) -> Action:
        if isinstance(given, str):
            self.name_of(self.optima[0])
            named = {name: action for action, name in self._names.items()}
            return named[match_names([given], named, "action")[0]]
        if hasattr(given, "component_data_objects"):
            now = {v.name: v.value for v in given.component_data_objects(pyo.Var)}
            given = {name: now[name] for name in self.labels if name in now}
        if isinstance(given, Mapping | pd.Series):
            stated = match_keys(
                given, self.labels, "item" if self.kind == "knapsack" else "variable"
            )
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
        x = np.zeros(len(self.feasible.variables))
        x[self.columns[self.columns >= 0]] = values[self.columns >= 0]
        return self.at(self.feasible.require_feasible(x, "This action"))


def _default_ranges(gains: Vector) -> Vector:
    """Each objective's range over these actions. Where there is none, its size, and then 1."""
    extent, size = np.ptp(gains, axis=0), np.abs(gains).max(axis=0)
    return np.where(extent > 1e-12 * size, extent, np.where(size > 0, size, 1.0))


class KnapsackSpace(ModelSpace):
    kind = "knapsack"

    def __init__(
        self, data: Knapsack, minimize: Any, upper: Any, settings: SolverSettings, *scaling: Any
    ) -> None:
        self.data, self.upper = data, None if upper is None else upper_profits(data, upper)
        super().__init__(knapsack_set(data, minimize, self.upper, settings), *scaling)
        self.labels = data.profits.columns

    def decision_of(self, action: Action) -> pd.Series:
        return super().decision_of(action).astype(int)

    def _find(self, given: Any) -> Action:
        """Also "0110…", as the paper writes actions, and a collection of items' names."""
        if isinstance(given, str) and set(given.replace(" ", "")) <= set("01"):
            given = list(map(int, given.replace(" ", "")))
        elif isinstance(given, set | frozenset) or (
            isinstance(given, list | tuple) and all(isinstance(item, str) for item in given)
        ):
            given = dict.fromkeys(given, 1)
        return super()._find(given)
