"""Coordinate hit-and-run on many chains at once.

The walk runs in the polytope's own affine hull, so flat ones need nothing special, and along axes
that make it round, so thin ones mix as fast as any.
"""

from __future__ import annotations

import logging
from typing import NamedTuple

import numpy as np

from marginlab.solving.program import Indices, Mask, Vector

from .time_limit import check_time

log = logging.getLogger("marginlab")

CHAINS = 200
#: A polytope thinner than this is flat.
FLAT = 1e-9


class Folds(NamedTuple):
    """limits·ω + factors·max(0, −floors·ω) ≥ 0, which stands for very many walls."""

    floors: Vector
    limits: Vector
    factors: Vector

    def hold(self, leads: Vector) -> Mask:
        """For each column of ``leads``, which holds floors·ω and then limits·ω."""
        floors, limits = leads[: len(self.floors)], leads[len(self.floors) :]
        return (limits - self.factors @ np.minimum(floors, 0.0)).min(axis=0) >= -1e-12


def worst_row(weights: Vector, rows: Vector) -> Indices:
    """For each point, the row that it fails most, or −1."""
    worst = np.full(len(weights), -1)
    step = max(1, 2_000_000 // max(len(rows), 1))
    for start in range(0, len(weights) if len(rows) else 0, step):
        check_time("sampling weights")
        leads = weights[start : start + step] @ rows.T
        worst[start : start + step] = np.where(leads.min(axis=1) < -1e-13, leads.argmin(axis=1), -1)
    return worst


class Walk:
    """Chains in the hull of ``corners``, with walls·ω ≥ 0. ``points`` has a column for each."""

    def __init__(
        self,
        corners: Vector,
        walls: Vector,
        folds: Folds | None,
        random: np.random.Generator,
    ) -> None:
        self.folds, self.random = folds, random
        self.dimension = len(corners) - 1
        self.hull = np.linalg.qr((corners[1:] - corners[0]).T)[0]
        self.walls = walls[:0]
        self._add_walls(walls)
        self.points = corners.T @ random.dirichlet(np.ones(len(corners)), CHAINS).T
        self.start = self.points.copy()
        self._make_round(corners.T)
        #: With folds, the length of the stretch of each axis on which a step is looked for.
        self.window = np.ones(self.dimension)

    def settle(self, others: Vector) -> None:
        """Forget the start, and take in those of the ``others`` that turn many draws away."""
        calm = 0
        while calm < 5 + self.dimension // 10:
            log.info("Sampling weights, within %d walls", len(self.walls))
            trail = [self._sweep(adapt=True) for _ in range(8 + min(self.dimension, 40) // 2)]
            self._make_round(np.hstack(trail[len(trail) // 2 :]))
            failed, calm = worst_row(self.points.T, others), calm + 1
            if (failed >= 0).mean() > 0.3:
                self._add_walls(others[np.unique(failed[failed >= 0])])
                # Chains that are now outside start again from a place that is surely inside.
                self.points[:, failed >= 0] = self.start[:, failed >= 0]
                calm = 0

    def draw(self, rounds: int) -> Vector:
        """A row for each chain, ``rounds`` times over."""
        thinning = min(2 + self.dimension // 8, 4)
        return np.hstack([[self._sweep() for _ in range(thinning)][-1] for _ in range(rounds)]).T

    def _add_walls(self, rows: Vector) -> None:
        # A row that is constant on the hull is an equality, or is never reached.
        slope = np.linalg.norm(rows @ self.hull, axis=1)
        felt = slope > FLAT * np.linalg.norm(rows, axis=1)
        self.walls = np.vstack([self.walls, rows[felt] / slope[felt, None]])

    def _make_round(self, cloud: Vector) -> None:
        centred = self.hull.T @ (cloud - cloud.mean(axis=1, keepdims=True))
        # Unlike the covariance, its triangular factor loses no thin direction to rounding.
        self.axes = np.linalg.qr(centred.T, mode="r") @ self.hull.T / np.sqrt(cloud.shape[1])

    def _sweep(self, adapt: bool = False) -> Vector:
        """Along each axis in turn, move every chain to a uniform point of its chord."""
        walls, steps = len(self.walls), np.empty((self.dimension, CHAINS))
        rows = np.vstack([self.walls, *(self.folds or ())[:2]])
        leads = rows @ self.points
        room = leads[:walls]
        for k, slope in enumerate((self.axes @ rows.T)[:, :, None]):
            check_time("sampling weights")
            ratio = slope[:walls] / np.maximum(room, 1e-200, out=room)
            low, high = -1 / ratio.max(0, initial=1e-200), -1 / ratio.min(0, initial=-1e-200)
            if self.folds is None:
                steps[k] = low + (high - low) * self.random.random(CHAINS)
            else:
                steps[k] = self._slice_step(leads[walls:], slope[walls:], low, high, self.window[k])
            leads += slope * steps[k]
        if adapt:
            self.window = np.maximum(8 * np.abs(steps).mean(axis=1), self.window / 10)
        self.points = self.points + self.axes.T @ steps
        return self.points

    def _slice_step(
        self, leads: Vector, slope: Vector, low: Vector, high: Vector, window: float
    ) -> Vector:
        """Slice sampling in a window placed at random: a miss shortens it for a second try."""
        assert self.folds is not None
        place, first, second = self.random.random((3, CHAINS))
        low, high = np.maximum(low, -place * window), np.minimum(high, (1 - place) * window)
        step = low + (high - low) * first
        out = np.flatnonzero(~self.folds.hold(leads + slope * step))
        missed = step[out]
        again = missed + (np.where(missed < 0, high[out], low[out]) - missed) * second[out]
        step[out] = again * self.folds.hold(leads[:, out] + slope * again)
        return step
