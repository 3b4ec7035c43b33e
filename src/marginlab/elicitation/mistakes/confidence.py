"""The action that is likeliest to be within the tolerance, and that chance, by Monte Carlo.

Against the known actions alone the chance would be too high. So solves at some of the particles try
to refute it, and each one that does brings a better action.
"""

import numpy as np

from marginlab.solving import Mask, require_time

from ..actions.space import NOISE, Action, halfway
from .posterior import Posterior

#: Of this many particles, the most unusual is the one that is tried.
_DRAWS = 6


class Confidence:
    """For one state of the posterior. It keeps its solves, so a time limit loses none."""

    def __init__(self, posterior: Posterior, tolerance: float) -> None:
        self.space, self.Z, self.tolerance = posterior.prior.space, posterior.weights, tolerance
        self.allowed = np.maximum(posterior.ignored(), tolerance) + NOISE
        self._explored = False
        #: By particle that was tried, an upper bound on the best value.
        self._upper_bounds: dict[int, float] = {}

    def estimate(self, confirmations: int, about: Action | None = None) -> tuple[Action, float]:
        """The likeliest action, or ``about``, and its chance.

        It must stand up to ``confirmations`` solves, unless as many refute it.
        """
        space, Z, tried = self.space, self.Z, self._upper_bounds
        if not self._explored:
            space.explore(Z, self.tolerance, halfway())
            self._explored = True
        unusual, known = np.square(Z - Z.mean(axis=0)).sum(axis=1), 0
        while True:
            require_time("estimating the confidence")
            if known < len(space.actions):
                best, within = self._likeliest(about)
                known, enough = len(space.actions), Z @ space.points[best.index] + self.allowed
            confirmed = sum(bound <= enough[k] for k, bound in tried.items())
            drawn = np.flatnonzero(within[_DRAWS * len(tried) :])[:_DRAWS] + _DRAWS * len(tried)
            drawn = np.setdiff1d(drawn, list(tried))
            if confirmed >= confirmations or len(tried) >= 2 * confirmations or not len(drawn):
                return best, float(within.mean())
            k = int(drawn[unusual[drawn].argmax()])
            bound = space.relaxed(Z[k])
            tried[k] = bound if bound <= enough[k] else space.optimum(Z[k])[1]

    def _likeliest(self, about: Action | None) -> tuple[Action, Mask]:
        """Among the known actions; and the particles under which it is within the tolerance."""
        space, Z = self.space, self.Z
        parts = np.array_split(space.points, 1 + len(space.actions) // 1000)  # to bound the memory
        needed = np.max([(P @ Z.T).max(axis=0) for P in parts], axis=0) - self.allowed
        if about is None:
            counts = np.concatenate([(needed <= P @ Z.T).sum(axis=1) for P in parts])
            # Of equally likely ones, that with the highest expected value.
            order = np.lexsort([space.points @ Z.mean(axis=0), counts])
            about = space.undominated(space.actions[order[-1]])
        return about, needed <= Z @ space.points[about.index]
