"""The grades that some compatible model gives (UTADIS-GMS; Greco, Mousseau and Słowiński, 2010).

The compatible weights and thresholds form a polytope. An action can be above a threshold if its
lead over it is positive somewhere there, which one LP decides. Most actions need none of their
own: another's optimum shows that they can, or its basis or a box around the polytope that they
cannot. As the polytope is convex, an action can have every grade between its lowest and highest.
"""

import logging
from dataclasses import replace
from functools import cached_property

import numpy as np

from marginlab.analysis import Polytope
from marginlab.reduction import Features, MatrixRows
from marginlab.solving import Indices, Mask, Vector, one_blas_thread, require_time
from marginlab_models import Cone, ConeRow

from .examples import Examples

log = logging.getLogger("marginlab")

#: With the scores' range at about 1, a lead nearer to 0 than this is a tie.
_TIE = 1e-9


class CompatibleModels:
    """Points (ω, ω⁻, b) with a total of 1, for examples that do not conflict.

    A free criterion's weight is ω − ω⁻, so that the total stays positive. For the same reason
    scores count from that of a worst example, and a threshold below all examples counts downwards.
    """

    def __init__(self, examples: Examples) -> None:
        problem, level = examples.problem, examples.level
        names, cone, spans = list(problem.encoding.names), problem.cone, problem.feature_spans()
        self.cuts, used = len(examples.grades) - 1, np.unique(level)
        self.free = [
            j for j, n in enumerate(names) if problem.criteria.free and n in cone.free_names
        ]
        self.origin = problem.features.lower[examples.rows[level.argmin()]]
        self.units = np.where(np.arange(self.cuts) < used[0], -1.0, 1.0) * spans.max()

        families = []
        for k in range(self.cuts):
            below = examples.rows[np.isin(level, used[used <= k][-1:])]
            above = examples.rows[np.isin(level, used[used > k][:1])]
            sides = -self._leads(problem.features.upper[below], k)
            families.append(np.vstack([sides, self._leads(problem.features.lower[above], k)]))

        opposite = {names[j]: ("minus", names[j]) for j in self.free}
        self.polytope = Polytope(
            [*names, *opposite.values(), *(("threshold", k) for k in range(self.cuts))],
            _with_opposites(cone, names, opposite),
            list(map(MatrixRows, families)),
            spans=np.concatenate([spans, spans[self.free], np.abs(self.units)]),
            balanced=True,
        )

    def _leads(self, features: Vector, cut: int) -> Vector:
        """The rows whose product with a point is each action's lead over this threshold."""
        scores, threshold = features - self.origin, np.zeros((len(features), self.cuts))
        threshold[:, cut] = -self.units[cut]
        return np.hstack([scores, -scores[:, self.free], threshold])

    def extremes(self, features: Features, known: Indices | None) -> tuple[Indices, Indices]:
        """Each action's lowest and highest grade. ``known`` are those of one compatible model."""
        count = len(features.lower)
        lowest = np.full(count, self.cuts) if known is None else known.copy()
        highest = np.zeros(count, np.intp) if known is None else known.copy()
        with one_blas_thread():
            for k in range(self.cuts):
                asked = np.flatnonzero(highest == k)
                highest[asked] += self._can_be_negative(-self._leads(features.upper[asked], k))
            for k in reversed(range(self.cuts)):
                asked = np.flatnonzero(lowest == k + 1)
                lowest[asked] -= self._can_be_negative(self._leads(features.lower[asked], k))
        return lowest, highest

    @cached_property
    def _box(self) -> tuple[Vector, Vector]:
        low, high = self.polytope.ranges().T
        return (low + high) / 2, (high - low) / 2

    def _can_be_negative(self, costs: Vector) -> Mask:
        """For each row, whether its product with some point of the polytope is below 0."""
        negative, open_ = np.zeros(len(costs), bool), np.arange(len(costs))
        # The box takes two LPs for each column.
        has_box = len(costs) > 2 * costs.shape[1] or "_box" in vars(self)
        if has_box:
            centre, radius = self._box
            middle = costs @ centre
            open_ = np.flatnonzero(middle < np.abs(costs) @ radius)
            open_ = open_[np.argsort(middle[open_], kind="stable")]
        while len(open_):
            require_time("finding the possible grades")
            log.info("Finding the possible grades; %d actions to go at this threshold", len(open_))
            rows = costs[open_]
            vertex = self.polytope.minimize(rows[0])
            negative[open_] = rows @ vertex.w < -_TIE
            settled = negative[open_]
            if not settled[0]:
                settled |= vertex.shows_nonnegative(rows)
                if has_box:
                    change = rows - rows[0]
                    settled |= vertex.value + change @ centre - np.abs(change) @ radius >= -_TIE
            open_ = open_[1:][~settled[1:]]
        return negative


def _with_opposites(cone: Cone, names: list, opposite: dict) -> Cone:
    """The cone's rows on the weights alone, with each free weight as the difference of two."""
    rows = tuple(
        ConeRow(q | {other: -q[n] for n, other in opposite.items() if n in q}, 0.0, row.equality)
        for q, row in zip(cone.resolve(names), cone.rows, strict=True)
    )
    free = frozenset(names) if cone.all_free else cone.free_names
    return replace(cone, rows=rows, all_free=False, free_names=free - opposite.keys())
