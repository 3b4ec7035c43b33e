"""Weights drawn uniformly from a polytope, by coordinate hit-and-run on many chains at once.

The walk runs in the polytope's own affine hull, so flat ones need nothing special, and in
coordinates that make it round, so thin ones mix as fast as any.
"""

from __future__ import annotations

import logging
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import null_space

from marginlab.errors import InputError, LimitError, SolverError
from marginlab.solving import one_blas_thread
from marginlab.solving.program import Indices, Mask, Vector

from .polytope import Polytope

log = logging.getLogger("marginlab")

MAX_SAMPLED_WEIGHTS = 300
MAX_SAMPLES = 1_000_000
#: The most coefficients in the statements that may still cut the box around the weights.
MAX_SAMPLED_TERMS = 50_000_000

#: A polytope thinner than this is flat.
_FLAT = 1e-9
_CHAINS = 200


class Sample(NamedTuple):
    #: A row for each draw, and the chain that drew it. Chains are independent; their draws are not.
    weights: Vector
    chain: Indices


def check_sample_size(count: int, width: int = 1) -> None:
    if width > MAX_SAMPLED_WEIGHTS:
        raise LimitError(
            f"Sampling is limited to {MAX_SAMPLED_WEIGHTS} weights, and there are {width:,}. "
            "Ranges and relations have no such limit."
        )
    if count > MAX_SAMPLES:
        raise LimitError(f"{count:,} samples are past the limit of {MAX_SAMPLES:,}.")


def sample_weights(polytope: Polytope, count: int, seed: int = 0) -> Sample:
    """``count`` points of the polytope, uniform over its own dimension."""
    check_sample_size(count, len(polytope.names))
    corners = _spanning_corners(polytope)
    if len(corners) == 1:
        return Sample(np.repeat(corners, count, axis=0), np.arange(count) % _CHAINS)

    walls, inside = _cone_walls(polytope)
    box = None if polytope.whole and inside is None else polytope.ranges()
    if box is not None:
        # Σω = 1, so ωⱼ ≥ low is the homogeneous row ωⱼ − low · Σω ≥ 0.
        unit = np.eye(len(box))
        walls = np.vstack([walls, unit - box[:, :1], box[:, 1:] - unit])
    walls = np.vstack([walls, polytope.listed(polytope.kept, two_sided=False)])
    others = walls[:0] if box is None or polytope.whole else _rows_that_cut(polytope, box)

    with one_blas_thread():
        walk = _Walk(corners, walls, inside, np.random.default_rng(seed), polytope.deadline)
        walk.settle(others)
        parts, found = [], 0
        while found < count:
            # Uniform in a larger polytope is uniform in this one, once the rest is thrown away.
            weights = walk.draw(-(-(count - found) // _CHAINS))
            good = np.flatnonzero(_worst_row(weights, others) < 0)
            parts.append((weights[good], good % _CHAINS))
            found += len(good)
    return Sample(*(np.concatenate(part)[:count] for part in zip(*parts, strict=True)))


def _spanning_corners(polytope: Polytope) -> Vector:
    """Affinely independent points that span the polytope: two LPs for each direction."""
    width = len(polytope.names)
    corners, known = [polytope.lowest(np.zeros(width)).w], [np.ones(width)]
    for _ in range(width - 1):
        direction = null_space(np.array(known))[:, 0]
        ends = (polytope.lowest(sign * direction).w - corners[0] for sign in (1, -1))
        step = max(ends, key=lambda end: abs(end @ direction))
        if abs(step @ direction) > _FLAT:
            corners.append(corners[0] + step)
            direction = step / np.linalg.norm(step)
        known.append(direction)
    return np.array(corners)


def _cone_walls(polytope: Polytope) -> tuple[Vector, Callable[[Vector], Mask] | None]:
    """The cone's plain inequalities, and a test of those that need helper variables.

    Uniform in the lifted space would not be uniform in ω. So each helper takes its least value.
    """
    cone, width = polytope.cone, len(polytope.names)
    Q = cone.matrix(polytope.names)
    lifted = Q[:, width:].any(axis=1)
    signed = [low is not None for low, _ in cone.bounds(polytope.names).values()]
    walls = np.vstack([Q[~lifted, :width], np.eye(width)[signed]])
    if not lifted.any():
        return walls, None

    raising = (Q[:, width:] > 0).any(axis=1)
    floors, limits = Q[raising], Q[lifted & ~raising]
    if not np.array_equal(floors[:, width:], np.eye(len(cone.helpers))):
        raise InputError("To sample, each helper of the cone needs one row q·ω + helper ≥ 0.")

    def inside(w: Vector) -> Mask:
        helpers = np.maximum(-floors[:, :width] @ w, 0.0)
        return (limits[:, :width] @ w + limits[:, width:] @ helpers).min(axis=0) >= -1e-12

    return walls, inside


def _rows_that_cut(polytope: Polytope, box: Vector) -> Vector:
    """The preferences that some point of the box fails, each once."""
    centre, radius = box.mean(axis=1), (box[:, 1] - box[:, 0]) / 2
    most, parts = MAX_SAMPLED_TERMS // len(box), [np.zeros((0, len(box)))]
    for rows in polytope.families:
        if rows.two_sided:
            continue
        ids, count = rows.at(centre).between(-np.inf, polytope.spans @ radius, most)
        if count > most:
            raise LimitError(
                f"Sampling would have to test {count:,} pairs; the limit for {len(box)} weights "
                f"is {most:,}. Ranges and relations have no such limit."
            )
        D = rows.take(ids)
        parts.append(D[D @ centre - np.abs(D) @ radius < -1e-12 * (polytope.spans @ radius)])
    return np.unique(np.vstack(parts), axis=0) / polytope.spans.max()


def _worst_row(weights: Vector, rows: Vector) -> Indices:
    """For each point, the row that it fails most, or −1."""
    worst = np.full(len(weights), -1)
    step = max(1, 2_000_000 // max(len(rows), 1))
    for start in range(0, len(weights) if len(rows) else 0, step):
        leads = weights[start : start + step] @ rows.T
        worst[start : start + step] = np.where(leads.min(axis=1) < -1e-13, leads.argmin(axis=1), -1)
    return worst


class _Walk:
    """Chains in {ω = centre + axes·x : walls·ω ≥ 0}. ``points`` has a column for each."""

    def __init__(
        self,
        corners: Vector,
        walls: Vector,
        inside: Callable[[Vector], Mask] | None,
        random: np.random.Generator,
        deadline: float,
    ) -> None:
        self.inside, self.random, self.deadline = inside, random, deadline
        self.dimension = len(corners) - 1
        self.hull = np.linalg.qr((corners[1:] - corners[0]).T)[0]
        self.walls = walls[:0]
        self._add_walls(walls)
        self.points = corners.T @ random.dirichlet(np.ones(len(corners)), _CHAINS).T
        self.start = self.points.copy()
        self._make_round(corners.T)

    def settle(self, others: Vector) -> None:
        """Forget the start, and take in those of the ``others`` that turn many draws away."""
        calm = 0
        while calm < 5:
            log.info("Sampling weights, within %d walls", len(self.walls))
            trail = [self._sweep() for _ in range(8 + min(self.dimension, 40) // 2)]
            self._make_round(np.hstack(trail[len(trail) // 2 :]))
            failed, calm = _worst_row(self.points.T, others), calm + 1
            if (failed >= 0).mean() > 0.3:
                self._add_walls(others[np.unique(failed[failed >= 0])])
                # Chains that are now outside start again from a place that is surely inside.
                self.points[:, failed >= 0] = self.start[:, failed >= 0]
                calm = 0

    def draw(self, rounds: int) -> Vector:
        thinning = min(2 + self.dimension // 8, 4) * (1 if self.inside is None else 2)
        return np.hstack([[self._sweep() for _ in range(thinning)][-1] for _ in range(rounds)]).T

    def _add_walls(self, rows: Vector) -> None:
        # A row that is constant on the hull is an equality, or is never reached.
        slope = np.linalg.norm(rows @ self.hull, axis=1)
        felt = slope > _FLAT * np.linalg.norm(rows, axis=1)
        self.walls = np.vstack([self.walls, rows[felt] / slope[felt, None]])

    def _make_round(self, cloud: Vector) -> None:
        centred = self.hull.T @ (cloud - cloud.mean(axis=1, keepdims=True))
        # The triangular factor keeps the axes near the last ones, and loses no thin direction.
        self.axes = self.hull @ np.linalg.qr(centred.T, mode="r").T

    def _sweep(self) -> Vector:
        """Along each axis in turn, move every chain to a uniform point of its chord."""
        if time.monotonic() > self.deadline:
            raise SolverError("The time limit was reached while sampling weights.")
        points = self.points.copy()
        room, ratio = self.walls @ points, np.empty((len(self.walls), _CHAINS))
        for axis, slope in zip(self.axes.T, self.axes.T @ self.walls.T, strict=True):
            np.divide(slope[:, None], np.maximum(room, 1e-200, out=room), out=ratio)
            step = self._step(points, axis[:, None], -1 / ratio.max(axis=0), -1 / ratio.min(axis=0))
            points += axis[:, None] * step
            room += np.multiply(slope[:, None], step, out=ratio)
        self.points = points
        return points

    def _step(self, points: Vector, axis: Vector, low: Vector, high: Vector) -> Vector:
        step = low + (high - low) * self.random.random(_CHAINS)
        if self.inside is None:
            return step
        # Slice sampling: a point outside shortens the chord, and the draw is made again.
        out = np.flatnonzero(~self.inside(points + axis * step))
        for _ in range(3):
            below = step[out] < 0
            low[out[below]], high[out[~below]] = step[out[below]], step[out[~below]]
            step[out] = low[out] + (high[out] - low[out]) * self.random.random(len(out))
            out = out[~self.inside(points[:, out] + axis * step[out])]
        step[out] = 0.0
        return step
