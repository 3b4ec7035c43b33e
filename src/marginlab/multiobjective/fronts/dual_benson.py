"""The front of a convex model, by the dual Benson algorithm (Ehrgott, Löhne and Shao, 2012).

The known points give a lower bound on the best weighted sum under any weights. It is furthest from
the truth at one of its vertices, so those weights are solved, until none gains more than allowed.
A linear model ends with its extreme points. At two objectives this is the dichotomic search.
"""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from marginlab.errors import LimitError
from marginlab.solving import TOLERANCE, ProblemClass, Vector

from .method import Method, ranges_of
from .subproblem import Answer, Subproblem
from .weight_space import TIE, central_weights, vertices

MAX_OBJECTIVES = 8
#: The share of each range that a curved front may lie beyond the result, at 2 or more objectives.
_RESOLUTIONS = {2: 0.001, 3: 0.01}
#: Gains below this share of the ranges are a linear solver's rounding.
_ROUNDING = 1e-8


class DualBenson(Method):
    name = "the dual Benson algorithm"

    def __init__(self, subproblem: Subproblem, share: float | None) -> None:
        self.subproblem, self.count = subproblem, len(subproblem.whole)
        if self.count > MAX_OBJECTIVES:
            raise LimitError(
                f"The front of a continuous model takes at most {MAX_OBJECTIVES} objectives, not "
                f"{self.count}. Merge some of them, or use ml.Elicitation."
            )
        self.exact = subproblem.problem_class is ProblemClass.LP and not share
        usual = _ROUNDING if self.exact else _RESOLUTIONS[min(self.count, 3)]
        self.allowed = max(share or usual, _ROUNDING if self.exact else 10 * TOLERANCE)
        self.points: list[Answer] = []
        self.resolution = np.zeros(self.count)

    def steps(self) -> Iterator[str]:
        ends = []
        for k, w in enumerate(np.eye(self.count), 1):
            ends.append(self.subproblem.maximise(w, np.full(self.count, -np.inf)))
            yield f"Found the best on {k} of {self.count} objectives"
        self.origin = np.max([end.y for end in ends], axis=0)
        # An optimum of one objective alone can be arbitrarily bad on the others.
        for _ in range(2):
            self.ranges = ranges_of(ends)
            ends = [self._undominated(*end) for end in zip(ends, np.eye(self.count), strict=True)]
        self.ranges = ranges_of(ends)
        Y = np.zeros((0, self.count))
        for end in ends:
            if not (self._scaled(end) - self.allowed <= Y).all(axis=1).any():
                self.points.append(end)
                Y = np.vstack([Y, self._scaled(end)])

        settled = np.full((1, self.count), -1.0)
        while len(W := _unsettled(Y, settled)):
            for w, height in zip(W, (W @ Y.T).max(axis=1), strict=True):
                if (Y @ w).max() > height + TIE:  # a later point has cut this vertex off
                    continue
                answer = self._solve(w)
                settled = np.vstack([settled, w])
                gap = 0.0 if self.exact else answer.bound - (w / self.ranges) @ answer.y
                self.allowed = max(self.allowed, 2 * gap)  # no finer than the solver can prove
                if w @ self._scaled(answer) + gap > height + self.allowed:
                    self.points.append(answer := self._undominated(answer, w))
                    Y = np.vstack([Y, self._scaled(answer)])
                yield f"{len(self.points):,} points"
        if not self.exact:
            self.resolution = self.allowed * self.ranges
        self.finished = True

    def found(self) -> list[Answer]:
        """Those that alone are best under some weights. The others lie on a face between them."""
        if len(self.points) < 2:
            return self.points
        Y = np.array([self._scaled(answer) for answer in self.points])
        return [
            answer
            for answer, y, w in zip(self.points, Y, central_weights(Y), strict=True)
            if np.count_nonzero(Y @ w >= y @ w - TIE / 100) == 1
        ]

    def _scaled(self, answer: Answer) -> Vector:
        return np.asarray((answer.y - self.origin) / self.ranges)

    def _solve(self, w: Vector) -> Answer:
        return self.subproblem.maximise(w / self.ranges, np.full(self.count, -np.inf))

    def _undominated(self, answer: Answer, w: Vector) -> Answer:
        """Under a weight of 0 an optimum may be dominated. Slightly more then finds a better."""
        for least in () if w.all() else self.allowed * np.array([1e2, 1, 1e-2]):
            nudged = self._solve(np.maximum(w, min(least, 1e-4)))
            if w @ (self._scaled(answer) - self._scaled(nudged)) <= self.allowed / 100:
                return nudged
        return answer


def _unsettled(Y: Vector, settled: Vector) -> Vector:
    """The vertices whose weights have not been solved yet."""
    W = vertices(Y)[0]
    W = W[np.unique(W.round(11), axis=0, return_index=True)[1]]
    return np.asarray(W[KDTree(settled).query(W)[0] > TIE])
