"""Where a search aims some of its solves, so that an early stop leaves well-spread points.

A solve with floors inside a wide gap can cost one more in the end. With two objectives it costs
nothing if its floor lies just past a nondominated point, as the search would put one there anyway.
So the floor is moved to a point that is likely one.
"""

import time
from collections.abc import Callable, Iterator

import numpy as np
from scipy.spatial import KDTree

from marginlab.solving import Vector, current_deadline

from .search_region import SearchRegion
from .subproblem import Subproblem

#: Two objectives afford extra solves for this share of the points that are expected.
_EXTRA_SHARE = 0.055
#: With time for no more solves than this, most of a front is out of reach.
_FEW_SOLVES = 100
#: Guesses that miss less often than this are also believed where they find nothing new.
_RELIABLE = 0.25


class Spreading:
    def __init__(
        self, subproblem: Subproblem, region: SearchRegion, ranges: Vector, began: float
    ) -> None:
        self.subproblem, self.region, self.ranges, self.began = subproblem, region, ranges, began
        self.targets: list[Vector] = []
        #: With two objectives, the share of the range from each solve's floor to its point.
        self.stretches: list[float] = []
        #: The solves that aiming is expected to have added, and the aimed ones that found nothing.
        self.extra, self.misses = 0.0, 0
        self._random = np.random.default_rng(0)

    def weights(self) -> Iterator[Vector]:
        """While time is short, weights far from the earlier ones. Without floors they are quick."""
        tried = np.eye(len(self.ranges))
        W = self._random.dirichlet(np.ones(len(tried)), 300)
        while self._solves_left() < _FEW_SOLVES:
            tried = np.vstack([tried, W[KDTree(tried).query(W)[0].argmax()]])
            yield tried[-1] / self.ranges

    def may_aim(self, points: int) -> bool:
        """A little aiming is always afforded, and more once the time will not suffice anyway."""
        aimed = len(self.targets)
        if len(self.ranges) > 2:
            late = len(self.region.zones) > self._solves_left()
            return self.misses <= 2 + aimed / 3 and (aimed < 2 * np.sqrt(points) or late)
        # The stretches tell how many points there are. A few tell little, so they count as if
        # they had covered a little more.
        expected = len(self.stretches) / (sum(self.stretches) + 0.02)
        afforded = not aimed or self.extra + self._guesses_missed() <= _EXTRA_SHARE * expected
        return (afforded and aimed < 4 * np.sqrt(points)) or expected - points > self._solves_left()

    def in_zone(
        self, corner: Vector, Y: Vector, guess: Callable[[Vector], Vector | None]
    ) -> Vector | None:
        """Floors halfway up the second of two objectives, or just past the point guessed there."""
        above = Y[Y[:, 1] >= corner[1], 1]
        if not len(above) or (corner == self.subproblem.bottom).any():
            return None
        floors, extra = np.array([corner[0], (corner[1] + above.min()) / 2]), 1.0
        y = guess(floors)
        if y is not None and (y[0] >= corner[0] or self._guesses_missed() < _RELIABLE):
            floors[1], extra = y[1] + self.region.step[1], self._guesses_missed()
        was_tried = any(target[1] == floors[1] for target in self.targets)
        if was_tried or floors[1] > above.min() or self.region.is_empty(floors[None])[0]:
            return None
        self.extra += extra
        self.targets.append(floors)
        return floors

    def far_from(self, Y: Vector) -> Vector:
        """Of some midpoints between two points, the farthest from all that was found or tried."""
        middles = Y[self._random.integers(len(Y), size=(2, 300))].mean(axis=0)
        tried = KDTree(np.vstack([Y, *self.targets]) / self.ranges)
        self.targets.append(middles[tried.query(middles / self.ranges)[0].argmax()])
        return self.targets[-1]

    def _guesses_missed(self) -> float:
        return 1 - self.subproblem.guessed / (self.subproblem.feasible.solves + 1)

    def _solves_left(self) -> float:
        now, solves = time.monotonic(), self.subproblem.feasible.solves
        return (current_deadline() - now) * solves / max(now - self.began, 1e-9)
