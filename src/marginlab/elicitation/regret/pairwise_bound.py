"""Maximum regret in a table as the largest pairwise regret: one LP for each rival that matters.

It lists no vertices, so it suits many weights, and the lifted cone of a capacity.
"""

import time

import numpy as np

from marginlab.solving import Vector

from ..actions.space import NOISE, Action
from ..actions.table import TableSpace
from .questions import least_regret
from .region import Region

#: How many LPs may go into a bound between questions. A proof takes as many as it needs.
_EFFORT = 100
_TIGHT_ENOUGH = 1.25


class PairwiseBound:
    def __init__(self, space: TableSpace) -> None:
        self.space = space
        #: By recent recommendation, an upper bound on each row's lead. Answers only lower those.
        self._leads: dict[Action, Vector] = {}
        self._extremes = np.zeros((0, len(space.unit)))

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

        After the time ``until``, only a proof goes on lowering a finite bound.
        """
        space, centre = self.space, samples.mean(axis=0)
        extremes = list(self._extremes[region.holds(self._extremes)][-200:])
        many_rivals = len(space.all_points) > 4 * len(centre)
        box = _box(region, samples, extremes) if many_rivals else None
        space.upper_bounds(np.array([centre, *extremes]))

        def recommended() -> tuple[Action, float]:
            return least_regret(space, np.vstack([samples[:50], *extremes]), centre, about)

        (best, seen), effort = recommended(), _EFFORT
        leads = self._leads_over(best, box)
        while True:
            if time.monotonic() > until:
                effort = 0
            rival = int(leads.argmax())
            enough = leads[rival] <= _TIGHT_ENOUGH * seen or (effort <= 0 and leads[rival] < np.inf)
            if leads[rival] <= tolerance or (enough and seen > tolerance):
                break
            effort -= 1
            leads[rival], z = region.highest(space.all_points[rival] - space.points[best.index])
            if leads[rival] > seen:
                extremes.append(z)
                space.upper_bounds(z[None])
                # Another action may now look better, but a change discards the LPs so far.
                (other, least), seen = recommended(), leads[rival]
                much_better = least <= tolerance or (effort > _EFFORT / 2 and least < 0.8 * seen)
                if other is not best and much_better:
                    best, seen, leads = other, least, self._leads_over(other, box)
        self._extremes = np.array(extremes).reshape(-1, len(centre))
        return best, max(float(leads[rival]), 0.0), self._extremes

    def _leads_over(self, action: Action, box: tuple[Vector, Vector, Vector] | None) -> Vector:
        space = self.space
        leads = self._leads.pop(action, None)
        if leads is None:
            beaten = (space.compared <= space.compared_of(action)).all(axis=1)
            leads = np.where(beaten, 0.0, np.inf)
        if box is not None:
            axes, low, high = box
            along = (space.all_points - space.points[action.index]) @ axes.T
            leads = np.fmin(leads, np.maximum(along * low, along * high).sum(axis=1) + NOISE / 10)
        self._leads = {**dict(list(self._leads.items())[-9:]), action: leads}
        return leads


def _box(region: Region, samples: Vector, extremes: list[Vector]) -> tuple[Vector, Vector, Vector]:
    """The region's extent along its principal axes, which clears most rivals without an LP."""
    axes = np.linalg.svd(samples - samples.mean(axis=0), full_matrices=False)[2]
    ends = [[region.highest(sign * axis) for axis in axes] for sign in (-1, 1)]
    extremes += [z for side in ends for _, z in side]
    low, high = (np.array([value for value, _ in side]) for side in ends)
    return axes, -low, high
