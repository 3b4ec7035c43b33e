"""A close guess at a soft margin's optimum, by Newton's method on a smoothed hinge.

The guess only chooses rows; the Pyomo model gives the answer. It takes its norm and its cone from
that same model, compiled without the margin rows, so it follows every norm and every edit.
"""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from ..adapters.base import Settings
from ..program import Entries, Indices, Program, Vector, totals
from ..scaling import Units
from .rows import MatrixRows, Rows, View

_MOST_STEPS = 120


@dataclass(frozen=True)
class Guess:
    x: Vector
    #: The half-width of the band around the hinge within which rows may still change side.
    smoothing: float


@dataclass(frozen=True)
class _State:
    """The smoothed problem at one point z, which is x with the norm's and the cone's helpers."""

    z: Vector
    views: list[View]
    loss_gradient: Vector
    gradient: Vector


class Newton:
    def __init__(
        self, base: Program, columns: Indices, fixed: Vector, cost: float, deadline: float
    ) -> None:
        """x is ``fixed``, except where ``columns`` names the column of ``base`` that holds it."""
        self.base, self.cost, self.deadline = base, cost, deadline
        self.fixed, self.moving = fixed, np.flatnonzero(columns >= 0)
        self.columns = columns[self.moving]
        P = base.curvature(base.rows)
        self.curvature = totals(P.row, P.value, base.columns)
        #: Only bounds and a diagonal quadratic, as by default: a step needs no solver.
        self.plain = not base.rows and not len(base.powers.row) and bool((P.row == P.column).all())
        self.plain &= np.array_equal(np.sort(self.columns), np.arange(base.columns))
        self.z: Vector | None = None

    def guess(self, families: Sequence[Rows], band: int) -> Guess:
        """Narrow the smoothing until about ``band`` rows are left within it."""
        smoothing = 2 * max(abs(rows.target) for rows in families) or 1.0
        size = max(5000, 100 * len(self.fixed))
        if sum(rows.count for rows in families) > 8 * size:
            # Far from the optimum, a sample points the way as well as all rows do.
            smoothing = self._descend(
                [_sample(rows, size) for rows in families], smoothing, size // 8
            )
        smoothing = self._descend(families, smoothing, band)
        return Guess(self._x(self.z), smoothing)

    def _descend(self, families: Sequence[Rows], smoothing: float, band: int) -> float:
        feasible, widest = self.z is not None, smoothing
        start = np.clip(0.0, self.base.lower, self.base.upper) if self.z is None else self.z
        state = self._state(families, start, smoothing)
        damping, previous = 1e-3, np.inf
        for _ in range(_MOST_STEPS):
            hessian, count = self._hessian(state.views, smoothing)
            step = self._step(state, hessian, damping)
            if step is None or time.monotonic() > self.deadline:
                break
            length, state = self._search(families, state, step, smoothing, feasible)
            feasible, self.z = True, state.z
            damping = float(np.clip(damping * (0.1 if length == 1 else 0.5 / length), 1e-6, 10))
            # How far the step moved the margins in the band, as a part of its half-width.
            moved = self._moved(step, hessian, count, smoothing)

            # Rows that lie on the hinge at the optimum never leave the band.
            stalled = count > 0.75 * previous and smoothing < 1e-2 * widest
            if count <= band or stalled or smoothing < 1e-10 * widest:
                if moved * max(1.0, count / band) < 0.1:
                    break
            elif moved < 0.6:
                dense = count > 30 * band
                smoothing *= max(1 / 8 if dense else 1 / 3, 0.7 * band / count)
                state, previous = self._state(families, state.z, smoothing, state.views), count
        return smoothing

    def _x(self, z: Vector | None) -> Vector:
        x = self.fixed.copy()
        if z is not None:
            x[self.moving] = z[self.columns]
        return x

    def _state(
        self, families: Sequence[Rows], z: Vector, smoothing: float, views: list[View] | None = None
    ) -> _State:
        x = self._x(z)
        views = views or [rows.at(x) for rows in families]
        pull = np.zeros(len(x))
        for view in views:
            below = view.pull(smoothing).rows
            pull += 2 * below - view.rows.total.rows if view.rows.two_sided else below
        loss_gradient = np.zeros(len(z))
        loss_gradient[self.columns] = -self.cost * pull[self.moving]
        if self.plain:
            penalty_gradient = self.base.cost + self.curvature * z
        else:
            row, column, value = self.base.jacobian(z)
            penalty_gradient = totals(column, value * (row == self.base.rows), len(z))
        return _State(z, views, loss_gradient, loss_gradient + penalty_gradient)

    def _hessian(self, views: list[View], smoothing: float) -> tuple[Vector, int]:
        """The loss's curvature in x, from the rows in the band or a sample of them."""
        n = len(self.fixed)
        hessian, count, self.band_mass = np.zeros((n, n)), 0, 0.0
        for view in views:
            rows = view.rows
            ids, inside = view.between(rows.target - smoothing, rows.target + smoothing, 60 * n)
            if inside:
                weight = rows.weights(ids) * (inside / len(ids) * (1 + rows.two_sided))
                A = rows.take(ids)
                if sparse.issparse(A):
                    hessian += (A.T @ (A * weight[:, None])).toarray()
                else:
                    A = A * np.sqrt(weight)[:, None]
                    hessian += A.T @ A
                count, self.band_mass = count + inside, self.band_mass + weight.sum()
        hessian *= self.cost / (2 * smoothing)
        if count:
            self.one_row = hessian.trace() / (n * count)
        elif not hasattr(self, "one_row"):
            self.one_row = self.cost / smoothing
        if len(self.moving) < n:
            hessian = hessian[np.ix_(self.moving, self.moving)]
        return hessian, count

    def _moved(self, step: Vector, hessian: Vector, count: int, smoothing: float) -> float:
        if not count:
            return float(np.abs(step).max() > 1e-9 * np.abs(self.z).max())
        dx = step[self.columns]
        square = max(dx @ hessian @ dx, 0.0) * 2 * smoothing / (self.cost * self.band_mass)
        return float(np.sqrt(square)) / smoothing

    def _step(self, state: _State, hessian: Vector, damping: float) -> Vector | None:
        base, columns, z = self.base, self.columns, state.z
        # With few rows in the band, nothing else limits a step where the norm is not curved.
        H, flat = hessian.copy(), self.curvature[columns] == 0
        diagonal = np.einsum("ii->i", H)
        diagonal += 1e-12 * diagonal + flat * damping * self.one_row
        if self.plain:
            diagonal += self.curvature[columns]
            room = (base.lower - z)[columns], (base.upper - z)[columns]
            dx = _bounded_step(H, state.gradient[columns], *room)
            if dx is not None:
                return totals(columns, dx, len(z))
            diagonal -= self.curvature[columns]

        cost = state.loss_gradient.copy()
        cost[columns] -= H @ z[columns]
        k = len(columns)
        model = base.plus_objective(
            cost, Entries(columns.repeat(k), np.tile(columns, k), H.ravel())
        )
        size = max(diagonal.max(), self.curvature.max())
        model = Units.ones(model).with_objective(size).apply(model)
        quadratic = not len(base.powers.row) and not (base.products.row < base.rows).any()
        adapter = import_module(f"marginlab.solving.adapters.{'piqp' if quadratic else 'clarabel'}")
        claim = adapter.solve(model, Settings(max(self.deadline - time.monotonic(), 1e-3)))
        if claim.x is None or not np.isfinite(claim.x).all():
            return None
        return np.clip(claim.x, base.lower, base.upper) - z

    def _search(
        self,
        families: Sequence[Rows],
        state: _State,
        step: Vector,
        smoothing: float,
        feasible: bool,
    ) -> tuple[float, _State]:
        """Go along the step until the slope has nearly vanished. Slopes alone are needed."""
        first = state.gradient @ step
        low, high, low_slope, length = 0.0, 1.0, first, 1.0
        for _ in range(25):
            trial = self._state(families, state.z + length * step, smoothing)
            slope = trial.gradient @ step
            if (
                not feasible
                or first >= 0
                or (slope <= -0.1 * first and (length == 1 or slope > 0.4 * first))
            ):
                break
            if slope > 0:
                high, high_slope = length, slope
            else:
                low, low_slope = length, slope
            length = low + (high - low) * np.clip(low_slope / (low_slope - high_slope), 0.1, 0.7)
        return float(length), trial


def _bounded_step(H: Vector, gradient: Vector, lower: Vector, upper: Vector) -> Vector | None:
    """min ½ dᵀHd + gradient·d within bounds, by guessing which hold. None if that never settles."""
    at_lower, at_upper = (lower >= 0) & (gradient > 0), (upper <= 0) & (gradient < 0)
    for _ in range(12):
        free = ~(at_lower | at_upper)
        if free.all():
            _, d, failed = lapack.dposv(H, -gradient)
        else:
            d, failed = np.where(at_lower, lower, np.where(at_upper, upper, 0.0)), 0
            if free.any():
                _, d[free], failed = lapack.dposv(H[free][:, free], -(gradient + H @ d)[free])
        if failed:
            return None
        slope = gradient + H @ d
        below, above = (
            (d < lower) | (at_lower & (slope > 0)),
            (d > upper) | (at_upper & (slope < 0)),
        )
        if ((below == at_lower) & (above == at_upper)).all():
            return d
        at_lower, at_upper = below, above
    return None


def _sample(rows: Rows, size: int) -> Rows:
    ids, count = rows.at(np.zeros(rows.width)).between(-np.inf, np.inf, size)
    weights = rows.weights(ids) * (count / max(len(ids), 1))
    return MatrixRows(rows.take(ids), rows.target, weights, rows.two_sided)
