"""The Pareto front of a knapsack or an integer model as actions, under any value model.

Value curves and capacities never fall as an objective improves, so the front holds a best action,
which need not be supported. Their weights have too many vertices for a solve at each. With the
front at hand, regret takes one LP for each rival, as in a table.
"""

from typing import Any

import numpy as np
import pandas as pd

from marginlab.errors import InputError
from marginlab.multiobjective import INTERRUPTED, FeasibleSet, ParetoFront, front_of
from marginlab.preferences import DecisionProblem, ValueModel
from marginlab.solving import NotOptimal, Vector, one_blas_thread

from .decisions import DecisionSpace
from .space import NOISE, Action
from .table import TableSpace


class FrontSpace(DecisionSpace, TableSpace):
    def __init__(self, feasible: FeasibleSet, value: ValueModel, ranges: Any, scale: Any) -> None:
        # The front may take long, so whatever is wrong with the value model is said first.
        names = feasible.names
        DecisionProblem(pd.DataFrame(np.eye(len(names)), columns=names), value=value)
        with one_blas_thread():
            _require_complete(front := front_of(feasible))
        self._open(feasible)
        self._decisions = np.asarray(front.decisions)
        problem = DecisionProblem(front.points, minimize=front.minimize, scale=scale, value=value)
        TableSpace.__init__(self, problem, ranges)

    def row(self, row: int) -> Action:
        if row not in self._by_row:
            self._by_row[row] = self.at(self.feasible.point_of(self._decisions[row]))
        return self._by_row[row]

    def compared_of(self, action: Action) -> Vector:
        scores = self.feasible.ends(action.key)[0][None]
        return self.problem.criteria.values(scores, scores)[0][0]

    def undominated(self, action: Action) -> Action:
        """An action that the decision maker named may lie behind the front."""
        gains = self.values - self.compared_of(action)
        row = int(gains.min(axis=1).argmax())
        return self.row(row) if gains[row].max() > NOISE else action


def _require_complete(front: ParetoFront) -> None:
    need = "Under value curves or a capacity a dialogue needs the whole Pareto front"
    if front.stopped == INTERRUPTED:
        raise KeyboardInterrupt
    if front.stopped:
        raise NotOptimal(
            f"{need}, and has only {len(front):,} points of it. {front.stopped} Allow more time, "
            "or use a weighted sum, which needs no front."
        )
    if not front.complete or front.kind not in ("knapsack", "discrete"):
        raise InputError(
            f"{need}, and this model's cannot be listed exactly. Use a weighted sum, or hold the "
            "dialogue on the table ml.pareto_front(model, resolution=0.01).points."
        )
