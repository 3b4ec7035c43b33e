"""Where further nondominated points may lie (Klamroth, Lacour and Vanderpooten, 2015).

The region is a union of zones {y : y ≥ u}, and each corner u is a local lower bound. A new point
splits the zones that it reaches into, and a proved bound closes those that it shows to be empty.
"""

import numpy as np

from marginlab.solving import Mask, Vector


class SearchRegion:
    def __init__(self, bottom: Vector, step: Vector) -> None:
        """A new point has to beat each known one by a ``step`` on some objective."""
        self.zones, self.step = bottom[None].copy(), step
        # Each bound says that no feasible y ≥ floors has weights·y above its value.
        self._floors, self._weights = np.zeros((2, 0, len(step)))
        self._values = np.zeros(0)

    def add_point(self, y: Vector) -> None:
        beyond = y + self.step
        reached = (self.zones < beyond).all(axis=1)
        parents, others = self.zones[reached], self.zones[~reached]
        parts = [others]
        for k in range(len(y)):
            children = parents.copy()
            children[:, k] = beyond[k]
            children = np.unique(children, axis=0)
            rivals = np.vstack([children, others[others[:, k] == beyond[k]]])
            # A zone inside another is redundant. Each lies inside itself.
            children = children[(rivals <= children[:, None]).all(axis=2).sum(axis=1) == 1]
            parts.append(children[~self.is_empty(children)])
        self.zones = np.vstack(parts)

    def add_bound(self, floors: Vector, weights: Vector, value: float) -> None:
        self._floors = np.vstack([self._floors, floors])
        self._weights = np.vstack([self._weights, weights])
        self._values = np.append(self._values, value)
        self.zones = self.zones[~self.is_empty(self.zones, slice(-1, None))]

    def is_empty(self, corners: Vector, bounds: slice = slice(None)) -> Mask:
        """Whether some bound shows that no feasible point reaches each corner."""
        # A finite stand-in for −∞, as a weight of 0 must cancel it.
        above = np.maximum(corners, -1e150) @ self._weights[bounds].T > self._values[bounds]
        for corner, floor in zip(corners.T, self._floors[bounds].T, strict=True):
            above &= corner[:, None] >= floor
        return np.asarray(above.any(axis=1))

    def holds(self, y: Vector) -> bool:
        return bool((self.zones <= y).all(axis=1).any())
