"""Coordinate hit-and-run with rounding (CHRR; Haraldsdóttir et al., 2017), on many chains at once.

The chains move in the polytope's own affine hull, so flat ones need nothing special, and along axes
fitted to its covariance, so thin ones mix as fast as any. Under piecewise-linear constraints a step
is one of slice sampling (Neal, 2003).
"""

import logging
from typing import NamedTuple

import numpy as np

from marginlab.solving import Indices, Mask, Vector, require_time

log = logging.getLogger("marginlab")

CHAINS = 200
#: A polytope thinner than this is flat.
FLAT = 1e-9


class ConcaveRows(NamedTuple):
    """linear·ω + factors·max(0, −hinges·ω) ≥ 0, in place of very many linear rows."""

    hinges: Vector
    linear: Vector
    factors: Vector

    def hold(self, leads: Vector) -> Mask:
        """For each column of ``leads``, which holds hinges·ω and then linear·ω."""
        hinges, linear = leads[: len(self.hinges)], leads[len(self.hinges) :]
        return (linear - self.factors @ np.minimum(hinges, 0.0)).min(axis=0) >= -1e-12


def worst_row(weights: Vector, rows: Vector) -> Indices:
    """For each point, the row that it fails most, or −1."""
    worst = np.full(len(weights), -1)
    step = max(1, 2_000_000 // max(len(rows), 1))
    for start in range(0, len(weights) if len(rows) else 0, step):
        require_time("sampling weights")
        leads = weights[start : start + step] @ rows.T
        worst[start : start + step] = np.where(leads.min(axis=1) < -1e-13, leads.argmin(axis=1), -1)
    return worst


class HitAndRun:
    """Chains ω with inequalities·ω ≥ 0, in the affine hull of ``vertices``: a column each."""

    def __init__(
        self,
        vertices: Vector,
        inequalities: Vector,
        concave: ConcaveRows | None,
        random: np.random.Generator,
    ) -> None:
        self.concave, self.random = concave, random
        self.dimension = len(vertices) - 1
        self.hull = np.linalg.qr((vertices[1:] - vertices[0]).T)[0]
        self.inequalities = inequalities[:0]
        self._add_inequalities(inequalities)
        self.points = vertices.T @ random.dirichlet(np.ones(len(vertices)), CHAINS).T
        self.start = self.points.copy()
        self._fit_axes(vertices.T)
        #: With concave rows, the width of the slice sampler's window along each axis.
        self.window = np.ones(self.dimension)

    def burn_in(self, others: Vector) -> None:
        """Mix the chains, and add those of the ``others`` that reject many draws."""
        unchanged = 0
        while unchanged < 5 + self.dimension // 10:
            log.info("Sampling weights, within %d inequalities", len(self.inequalities))
            history = [self._sweep(adapt=True) for _ in range(8 + min(self.dimension, 40) // 2)]
            self._fit_axes(np.hstack(history[len(history) // 2 :]))
            failed, unchanged = worst_row(self.points.T, others), unchanged + 1
            if (failed >= 0).mean() > 0.3:
                self._add_inequalities(others[np.unique(failed[failed >= 0])])
                # Chains that are now outside start again from a place that is surely inside.
                self.points[:, failed >= 0] = self.start[:, failed >= 0]
                unchanged = 0

    def draw(self, rounds: int) -> Vector:
        """A row for each chain, ``rounds`` times over."""
        thinning = min(2 + self.dimension // 8, 4)
        return np.hstack([[self._sweep() for _ in range(thinning)][-1] for _ in range(rounds)]).T

    def _add_inequalities(self, rows: Vector) -> None:
        # A row that is constant on the hull is an equality, or is never reached.
        slope = np.linalg.norm(rows @ self.hull, axis=1)
        varies = slope > FLAT * np.linalg.norm(rows, axis=1)
        self.inequalities = np.vstack([self.inequalities, rows[varies] / slope[varies, None]])

    def _fit_axes(self, points: Vector) -> None:
        centred = self.hull.T @ (points - points.mean(axis=1, keepdims=True))
        # Unlike the covariance, its triangular factor loses no thin direction to rounding.
        self.axes = np.linalg.qr(centred.T, mode="r") @ self.hull.T / np.sqrt(points.shape[1])

    def _sweep(self, adapt: bool = False) -> Vector:
        """Along each axis in turn, move every chain to a uniform point of its chord."""
        count, steps = len(self.inequalities), np.empty((self.dimension, CHAINS))
        rows = np.vstack([self.inequalities, *(self.concave or ())[:2]])
        leads = rows @ self.points
        slack = leads[:count]
        for k, slope in enumerate((self.axes @ rows.T)[:, :, None]):
            require_time("sampling weights")
            ratio = slope[:count] / np.maximum(slack, 1e-200, out=slack)
            low, high = -1 / ratio.max(0, initial=1e-200), -1 / ratio.min(0, initial=-1e-200)
            if self.concave is None:
                steps[k] = low + (high - low) * self.random.random(CHAINS)
            else:
                steps[k] = self._slice_step(leads[count:], slope[count:], low, high, self.window[k])
            leads += slope * steps[k]
        if adapt:
            self.window = np.maximum(8 * np.abs(steps).mean(axis=1), self.window / 10)
        self.points = self.points + self.axes.T @ steps
        return self.points

    def _slice_step(
        self, leads: Vector, slope: Vector, low: Vector, high: Vector, window: float
    ) -> Vector:
        """Slice sampling in a window placed at random: a miss shortens it for a second try."""
        assert self.concave is not None
        place, first, second = self.random.random((3, CHAINS))
        low, high = np.maximum(low, -place * window), np.minimum(high, (1 - place) * window)
        step = low + (high - low) * first
        out = np.flatnonzero(~self.concave.hold(leads + slope * step))
        missed = step[out]
        again = missed + (np.where(missed < 0, high[out], low[out]) - missed) * second[out]
        step[out] = again * self.concave.hold(leads[:, out] + slope * again)
        return step
