"""The feasible points of a Pyomo model or a knapsack as actions, met one solve at a time."""

import time
from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from marginlab.files import name_key
from marginlab.multiobjective import FeasibleSet, Knapsack
from marginlab.preferences import DecisionProblem, is_time_limit
from marginlab.solving import NotOptimal, Status, Vector
from marginlab_models import Matrix

from .decisions import DecisionSpace
from .space import NOISE, Action, chosen_ranges, require_global

#: An optimum under weights that are all above this cannot be dominated.
_POSITIVE = 1e-4
#: Exploring chooses among so many weights, and stops after so many solves, or so many in vain.
_CONSIDERED, _MOST_SOLVES, _MOST_MISSES = 100, 8, 2
#: What an unknown action typically gains, for each unit of distance from the weights of a solve.
_CURVATURE = 0.05


class ModelSpace(DecisionSpace):
    def __init__(
        self,
        feasible: FeasibleSet,
        data: Knapsack | None,
        upper: Matrix | None,
        ranges: Any,
        scale: Any,
    ) -> None:
        self._open(feasible, data, upper)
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


def _default_ranges(gains: Vector) -> Vector:
    """Each objective's range over these actions. Where there is none, its size, and then 1."""
    extent, size = np.ptp(gains, axis=0), np.abs(gains).max(axis=0)
    return np.where(extent > 1e-12 * size, extent, np.where(size > 0, size, 1.0))
