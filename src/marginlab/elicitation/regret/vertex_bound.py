"""Maximum regret by vertex enumeration, with an outer approximation where vertices are many.

An action's regret is convex in the weights, so it is largest at a vertex. Each vertex has an upper
bound on the best value there, and only those are lowered that decide the regret: first by the LP
relaxation, then by the model itself. Where the vertices are too many to list, those of a simpler
polytope around the weights take their place. That bound is looser, and as true.
"""

import time

import numpy as np

from marginlab.solving import Vector, require_time

from ..actions.space import NOISE, Action, ActionSpace, require_global
from .double_description import Vertices
from .questions import least_regret
from .region import Region

#: The most vertices that are listed for the weights themselves; and for a polytope around them,
#: between questions and when none is left.
_LISTED, _AROUND, _AROUND_AT_LAST = 3000, 600, 8000
#: Between questions a bound within this factor of the regret seen so far is tight enough,
_TIGHT_ENOUGH = 1.5
#: and this is the most effort for it, where a relaxation counts 1 and the model 5.
_EFFORT, _EFFORT_OUTER, _EFFORT_PROVING = 12, 400, 750
_RELAXED, _SOLVED = 1, 2


class VertexBound:
    def __init__(self, space: ActionSpace) -> None:
        self.space = space
        cone, names = space.problem.encoding.cone, space.problem.encoding.names
        axes = np.eye(len(names))
        vertices = Vertices(axes.copy())
        for q, row in zip(cone.matrix(names) / space.unit, cone.rows, strict=True):
            vertices.cut(q / np.linalg.norm(q), row.equality)
        for name in cone.zero_names:
            vertices.cut(axes[names.index(name)], equality=True)
        vertices.points /= (vertices.points @ space.normal)[:, None]
        #: The vertices of the region itself, until they are too many.
        self.listed: Vertices | None = vertices
        self._rows_taken = 0

    def follow(self, region: Region) -> Vertices | None:
        """Take in the region's new rows, and return its vertices until they are too many."""
        while self.listed is not None and self._rows_taken < len(region.rows):
            require_time("bounding the regret")
            self.listed.cut(region.rows[self._rows_taken], region.equal[self._rows_taken])
            self._rows_taken += 1
            if not 0 < len(self.listed) <= _LISTED:
                self.listed = None
        return self.listed

    def assess(
        self,
        region: Region,
        samples: Vector,
        tolerance: float,
        about: Action | None,
        thorough: bool,
        until: float,
        tight: bool,
    ) -> tuple[Action, float, Vector]:
        """An action, a bound on its regret, and extreme weights of the region.

        After the time ``until``, only a ``thorough`` proof goes on lowering a finite bound.
        A ``tight`` bound gets more effort, since no questions will lower it.
        """
        space = self.space
        if self.listed is not None:
            vertices, inside, effort = self.listed, self.listed.points, _EFFORT
        else:
            vertices, inside = self._outer_polytope(region, samples, tolerance, about, thorough)
            effort = _EFFORT_OUTER
        self._update_bounds(vertices)
        if tight:
            effort += 25 * len(space.unit)
        # Another answer shortens a long proof of a tolerance, but not one that this is the best.
        exact = tolerance <= NOISE
        least_effort = 0 if vertices is not self.listed else -np.inf if exact else -_EFFORT_PROVING
        centre, pooled = samples.mean(axis=0), 0
        while True:
            require_time("bounding the regret")
            if time.monotonic() > until:
                effort = least_effort = 0
            if pooled < len(space.actions):
                pooled = len(space.actions)
                best, seen = least_regret(space, np.vstack([inside, samples[:50]]), centre, about)
                value = vertices.points @ space.points[best.index]
            gaps = vertices.upper_bound - value
            worst = int(gaps.argmax())
            # While nothing at hand shows a regret above the tolerance, this may be the proof.
            proving = seen <= tolerance and (thorough or effort > least_effort)
            done = gaps[worst] <= max(tolerance, seen + NOISE) or vertices.effort[worst] == _SOLVED
            enough = gaps[worst] <= _TIGHT_ENOUGH * seen or (effort <= 0 and gaps[worst] < np.inf)
            if done or (enough and not proving):
                break
            effort -= self._tighten(vertices, worst, at_once=proving and exact)

        require_global(gaps[worst])
        if gaps[worst] > tolerance and vertices is not self.listed:
            # The worst vertex may lie outside, so look inside for weights that favour its winner.
            rival = space.points[(space.points @ vertices.points[worst]).argmax()]
            inside = np.vstack([inside, region.highest(rival - space.points[best.index])[1]])
        bounds = (vertices.upper_bound[:, None] - vertices.points @ space.points.T).max(axis=0)
        if about is None and gaps[worst] > tolerance:
            best = space.actions[int(bounds.argmin())]
        return best, float(bounds[best.index]), inside

    def _update_bounds(self, vertices: Vertices) -> None:
        Z, bound = vertices.points, vertices.upper_bound
        loose = np.flatnonzero(bound > (Z @ self.space.points.T).max(axis=1) + NOISE / 10)
        bound[loose] = np.fmin(bound[loose], self.space.upper_bounds(Z[loose]))

    def _tighten(self, vertices: Vertices, k: int, at_once: bool) -> int:
        """Lower one upper bound, and return the effort that it took."""
        z = vertices.points[k]
        if vertices.effort[k] < _RELAXED and not at_once:
            vertices.effort[k] = _RELAXED
            if (upper_bound := self.space.relaxed(z)) < np.inf:
                vertices.upper_bound[k] = min(vertices.upper_bound[k], upper_bound)
                self._update_bounds(vertices)
                return 1
        vertices.upper_bound[k] = min(vertices.upper_bound[k], self.space.optimum(z)[1])
        vertices.effort[k] = _SOLVED
        return 5

    def _outer_polytope(
        self,
        region: Region,
        samples: Vector,
        tolerance: float,
        about: Action | None,
        thorough: bool,
    ) -> tuple[Vertices, Vector]:
        """The simplex of each weight's least value, cut where the bound is worst.

        Also the points of the region at which each weight is least.
        """
        space, axes = self.space, np.eye(len(self.space.unit))
        least, inside = map(np.array, zip(*(region.highest(-axis) for axis in axes), strict=True))
        lowest = np.maximum(-least - NOISE / 100, 0.0)
        vertices = Vertices(lowest + (1 - lowest.sum()) * axes)
        for k in range(len(vertices)):
            self._tighten(vertices, k, at_once=True)
        # The simplex moves slowly, so its vertices alone would soon leave nothing new to ask about.
        for z in inside[len(region.rows) % 3 :: 3]:
            space.optimum(z)
        best = least_regret(space, np.vstack([inside, samples]), samples.mean(axis=0), about)[0]
        while len(vertices) < (_AROUND_AT_LAST if thorough else _AROUND) and len(region.rows):
            require_time("bounding the regret")
            gaps = vertices.upper_bound - vertices.points @ space.points[best.index]
            slack = region.slack(vertices.points)
            gaps[slack.min(axis=1) > -NOISE / 100] = -np.inf
            if gaps[worst := gaps.argmax()] <= tolerance:
                break
            row = slack[worst].argmin()
            vertices.cut(region.rows[row], region.equal[row])
        return vertices, inside
