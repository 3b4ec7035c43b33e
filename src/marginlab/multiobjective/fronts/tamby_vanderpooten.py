"""The nondominated points of a discrete model, after Tamby and Vanderpooten (2021).

To search a zone, maximise one objective with the zone's corner as floors on the others, which
break ties. A known point is feasible there. The optimum is a nondominated point, new or not, and
its value shows this zone and often others to be empty beyond it. Two things are ours:

- Where a solver's bound is too coarse to settle one unit, the zone gets all its floors, and only
  infeasibility closes it.
- Some solves aim at wide gaps between the points so far, where ``spreading`` says.
"""

import time
from collections.abc import Iterator

import moocore
import numpy as np

from marginlab.solving import TOLERANCE, NotOptimal, Vector

from .method import Method, ranges_of
from .search_region import SearchRegion
from .spreading import Spreading
from .subproblem import BOUND_ERROR, Answer, Subproblem

#: Where the front is a continuum, the share of each range between points, by objectives.
_RESOLUTIONS = {2: 0.005, 3: 0.05, 4: 0.1}
#: Solvers tell decisions apart whose values differ by this share.
_TOLD_APART = 1e-10


class TambyVanderpooten(Method):
    name = "Tamby and Vanderpooten's search"

    def __init__(self, subproblem: Subproblem, share: float | None) -> None:
        self.subproblem, self.share = subproblem, share
        self.count = len(subproblem.whole)
        self.bottom, self.top = subproblem.bottom, subproblem.top.copy()
        self.step = subproblem.whole.astype(float)
        #: Values that differ by less are equal.
        self.noise = self.resolution = np.zeros(self.count)
        self.region = SearchRegion(self.bottom, self.step)
        #: Each new point, and whether its own solve showed that nothing dominates it.
        self.points: list[tuple[Answer, bool]] = []

    def steps(self) -> Iterator[str]:
        began = time.monotonic()
        optima = []
        for k in range(self.count):
            optima.append(optimum := self._best_on(k))
            self.points.append((optimum[0], self._breaks_ties(*optimum)))
            yield f"Found the best on {k + 1} of {self.count} objectives"
        for k, optimum in enumerate(optima):
            self.points[k] = self._undominated(*optimum), True
        self._set_steps([end for end, _ in self.points])
        for end, _ in self.points:
            self.region.add_point(end.y)
        self.spreading = Spreading(self.subproblem, self.region, self.ranges, began)
        for w in self.spreading.weights():
            answer = self._solve(w, np.full(self.count, -np.inf))
            if not self._record(self._undominated(answer, w), True):
                break
            yield f"{len(self.points):,} supported points"
        while len(self.region.zones):
            if not (self.spreading.may_aim(len(self.points)) and self._aim_at_a_gap()):
                self._search_a_zone()
            yield f"{len(self.points):,} points; {len(self.region.zones):,} zones left to search"
        self.finished = True

    def found(self) -> list[Answer]:
        points = [
            answer
            for answer, proved in self.points
            if self.finished or proved or self.region.is_empty(answer.y + np.diag(self.step)).all()
        ]
        Y = np.array([answer.y for answer in points]).reshape(-1, self.count)
        kept = moocore.is_nondominated(Y, maximise=True)
        if self.noise.any():
            for i in np.flatnonzero(kept):
                kept[i] = (Y[kept] >= Y[i] - self.noise).all(axis=1).sum() == 1
        return [points[i] for i in np.flatnonzero(kept)]

    def _best_on(self, k: int) -> tuple[Answer, Vector]:
        """The optimum of one objective, and the weights that found it."""
        floors = np.full(self.count, -np.inf)
        answer, w = self._maximise_one(k, floors)
        others = (w > 0) & (np.arange(self.count) != k)
        top = answer.bound + answer.error - w[others] @ self.bottom[others]
        self.top[k] = np.floor(top) if self.subproblem.whole[k] else top
        self.region.add_bound(floors, np.eye(self.count)[k], self.top[k])
        return answer, w

    def _set_steps(self, ends: list[Answer]) -> None:
        whole, self.ranges = self.subproblem.whole, ranges_of(ends)
        # With one continuous objective at most, the others leave only finitely many points.
        continuum = ~self.subproblem.discrete & (np.count_nonzero(~self.subproblem.discrete) > 1)
        share = self.share or _RESOLUTIONS[min(self.count, 4)] * continuum
        self.size = np.maximum(np.abs([end.y for end in ends]).max(axis=0), self.ranges)
        self.noise = np.where(whole, 0.0, TOLERANCE / 2 * self.size)
        step = np.maximum(share * self.ranges, 2 * self.noise)
        self.step = self.region.step = np.where(whole, np.floor(step) + 1, step)
        self.resolution = self.step - whole + self.noise

    def _search_a_zone(self) -> None:
        zone, k = self._next_zone()
        corner = self.region.zones[zone].copy()
        if BOUND_ERROR * self.size[k] < self.step[k] / 2:
            answer, w = self._maximise_one(k, corner)
            self._record(answer, self._breaks_ties(answer, w))
        if (self.region.zones == corner).all(axis=1).any():
            answer = self._solve(self._even_weights(), corner)
            if answer.x is not None and not self._record(answer, True):
                raise NotOptimal("The solver returned a point outside the zone it was given.")

    def _next_zone(self) -> tuple[int, int]:
        """The zone and the objective whose floors leave the most room, as that settles most."""
        zones = self.region.zones
        if self.count == 2:  # any order takes one solve a point, so the widest gap comes first
            Y = np.array([answer.y for answer, _ in self.points])
            Y = Y[np.argsort(Y[:, 0])]
            after = np.minimum(np.searchsorted(Y[:, 0], zones[:, 0]), len(Y) - 1)
            widths = np.abs(Y[after] - Y[np.maximum(after - 1, 0)]) @ (1 / self.ranges)
            # Beyond the two ends there is nothing to find, and the proof of that can take long.
            zone = int(np.where((zones == self.bottom).any(axis=1), 0.0, widths).argmax())
            return zone, int(zones[zone, 0] == self.bottom[0])
        sides = np.log(np.minimum((self.top - zones + self.step) / self.ranges, 1e3))
        # Without a floor on it, an objective has no known point to improve on.
        room = sides.sum(axis=1)[:, None] - sides - 1e3 * (zones == self.bottom)
        return divmod(int(room.argmax()), self.count)

    def _aim_at_a_gap(self) -> bool:
        """Solve with floors inside a wide gap. False if there is no such place."""
        Y, spreading = np.array([answer.y for answer, _ in self.points]), self.spreading
        if self.count == 2:
            k, corner = 0, self.region.zones[self._next_zone()[0]]
            floors = spreading.in_zone(
                corner, Y, lambda at: self.subproblem.guess(*self._weights_and_floors(0, at))
            )
        else:
            floors, k = spreading.far_from(Y), len(spreading.targets) % self.count
        if floors is None:
            return False
        answer, w = self._maximise_one(k, np.where(self.subproblem.whole, np.ceil(floors), floors))
        spreading.extra += not self._breaks_ties(answer, w)
        if answer.x is None or not self._record(self._undominated(answer, w), True):
            spreading.misses += 1
        return True

    def _weights_and_floors(self, k: int, corner: Vector) -> tuple[Vector, Vector]:
        """To maximise objective k, with the corner as floors on the others."""
        floors = np.where(np.arange(self.count) == k, -np.inf, corner)
        # The others get so little weight that together they add half a step.
        room = np.maximum(self.top - np.maximum(floors, self.bottom), 0) + self.step
        w = self.step[k] / 2 / (self.count - 1) / np.where(room > 0, room, np.inf)
        w[k] = 1.0
        return w, floors

    def _maximise_one(self, k: int, corner: Vector) -> tuple[Answer, Vector]:
        """The answer, and the weights that found it."""
        w, floors = self._weights_and_floors(k, corner)
        answer = self._solve(w, floors)
        if self.count == 2 and answer.x is not None and corner[1 - k] > self.bottom[1 - k]:
            self.spreading.stretches.append(((answer.y - corner + self.step) / self.ranges)[1 - k])
        return answer, w

    def _even_weights(self) -> Vector:
        return 1 / ranges_of([answer for answer, _ in self.points])

    def _breaks_ties(self, answer: Answer, w: Vector) -> bool:
        return bool((w * self.step).min() > _TOLD_APART * answer.error / BOUND_ERROR)

    def _undominated(self, answer: Answer, w: Vector) -> Answer:
        """A second solve, where the weights were too small to break ties."""
        if self._breaks_ties(answer, w):
            return answer
        floors = answer.y - np.where(self.subproblem.whole, 0.0, 1e-9 * np.abs(answer.y))
        better = self._solve(self._even_weights(), floors)
        return answer if better.x is None else better

    def _solve(self, w: Vector, floors: Vector) -> Answer:
        answer = self.subproblem.maximise(w, floors)
        checkable = answer.x is not None and self.subproblem.is_global and self.step.all()
        if checkable and self.region.is_empty((answer.y - self.noise)[None])[0]:
            raise NotOptimal("The solver found a point where it had said that there is none.")
        self.region.add_bound(floors, w, answer.bound + answer.error)
        return answer

    def _record(self, answer: Answer, proved: bool) -> bool:
        """Whether the point is new."""
        if answer.x is None or not self.region.holds(answer.y + self.noise):
            return False
        self.points.append((answer, proved))
        self.region.add_point(answer.y)
        return True
