"""The feasible points of a Pyomo model or a knapsack as actions, met one solve at a time."""

import time
from collections import deque
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from marginlab.files import name_key
from marginlab.multiobjective import FeasibleSet, Relaxation
from marginlab.preferences import DecisionProblem
from marginlab.solving import NotOptimal, Vector, is_time_limit

from .decisions import DecisionSpace
from .space import NOISE, Action, chosen_ranges, require_global

#: An optimum under weights that are all above this cannot be dominated.
_POSITIVE = 1e-4
#: Exploring chooses among so many weights, and stops after so many solves, or so many in vain.
_CONSIDERED, _MOST_SOLVES, _MOST_MISSES = 100, 8, 2
#: What an unknown action typically gains, for each unit of distance from the weights of a solve.
_CURVATURE = 0.05


class ModelSpace(DecisionSpace):
    def __init__(self, feasible: FeasibleSet, ranges: Any, scale: Any) -> None:
        self._open(feasible)
        axes = np.eye(len(feasible.names))
        optima = [feasible.maximise(w)[0] for w in axes]
        rough = _default_ranges(np.array([feasible.gain(x) for x in optima]))
        optima = [self._improved(x, z, rough) for x, z in zip(optima, axes, strict=True)]
        gains = np.array([feasible.gain(x) for x in optima])
        self.ranges = chosen_ranges(pd.Series(_default_ranges(gains), feasible.names), ranges)
        self._sizes = self.ranges.to_numpy()

        if isinstance(scale, Mapping | pd.Series):
            scale = chosen_ranges(self.ranges, scale)
        elif name_key(scale) == "range":
            scale = self.ranges
        payoff = pd.DataFrame(gains * feasible.sign, columns=feasible.names)
        problem = DecisionProblem(payoff, minimize=feasible.minimize, scale=scale)
        super().__init__(problem, self._sizes / np.abs(problem.criteria.unit))
        #: A point is gain / range less this.
        self._origin = feasible.sign * problem.criteria.origin / self._sizes
        self._relaxation = None
        if feasible.is_linear and feasible.program.columns:
            terms, offsets = feasible.terms / self._sizes[:, None], feasible.constants / self._sizes
            self._relaxation = Relaxation(feasible.constraints, terms, offsets - self._origin)

        self._found_at: dict[Action, Vector] = {}
        self._solved_at = deque(axes, maxlen=500)
        self.optima = [self.at(x) for x in optima]
        self._undominated = {action: action for action in self.optima}

    def optimum(self, z: Vector) -> tuple[Action, float]:
        values = self.points @ z
        action, value = self.actions[int(values.argmax())], float(values.max())
        if (upper_bound := self.relaxed(z)) > value + NOISE / 100:
            within = None
            if self._relaxation:
                within = replace(self._relaxation.narrowed(z, value), start=action.key)
            x, gap = self.feasible.maximise(z / self._sizes, within=within)
            found = float(z @ (self.feasible.gain(x) / self._sizes - self._origin))
            upper_bound = found + gap
            # An action that merely ties with a known one would only lengthen the pool.
            if found > value + NOISE / 10:
                action, value = self.at(x), found
        self._found_at.setdefault(action, z)
        self._solved_at.append(z)
        if z.min() > _POSITIVE and upper_bound < np.inf:
            self._undominated[action] = action
        return action, value if upper_bound < value + 10 * NOISE else upper_bound

    def upper_bounds(self, Z: Vector) -> Vector:
        return self._relaxation.upper_bounds(Z) if self._relaxation else np.full(len(Z), np.inf)

    def relaxed(self, z: Vector) -> float:
        is_quicker = self.feasible.program.integer.any()
        return self._relaxation.solve(z) if self._relaxation and is_quicker else np.inf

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
        """The best point among those that are no worse than x on any objective. z found x."""
        feasible, gain = self.feasible, self.feasible.gain(x)
        try:
            better = feasible.maximise(1 / sizes, floors=gain - 1e-14 * np.abs(gain))[0]
        except NotOptimal as error:
            if z is None or not len(feasible.program.curved_rows) or is_time_limit(error):
                raise
            # On a curved frontier the floors leave no interior, which solvers need. Positive
            # weights next to those that found x serve as well.
            return feasible.maximise((z + _POSITIVE / 10) / sizes)[0]
        return better if ((feasible.gain(better) - gain) / sizes).max() > NOISE else x


def _default_ranges(gains: Vector) -> Vector:
    """Each objective's range over these actions. Where there is none, its size, and then 1."""
    extent, size = np.ptp(gains, axis=0), np.abs(gains).max(axis=0)
    return np.where(extent > 1e-12 * size, extent, np.where(size > 0, size, 1.0))
