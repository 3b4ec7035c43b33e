"""A close guess at a soft margin's optimum, by Newton's method on a smoothed hinge.

The hinge is rounded off within a band around its kink. The band narrows as the steps converge,
until few rows are left in it. Gradients use all rows, and Hessians a sample of the band.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from ..program import Entries, Vector, joined, totals
from ..scaling import Units
from . import choice
from .base_program import BaseProgram
from .rows import MatrixRows, Rows, View, plane_under_loss


@dataclass(frozen=True)
class Guess:
    x: Vector
    #: The half-width of the band around the hinge within which rows may still change side.
    smoothing: float
    #: Whether the band is as narrow as it can get. If not, every row in it is in doubt.
    converged: bool = True


@dataclass(frozen=True)
class _State:
    """The smoothed problem at one point z of the base program."""

    z: Vector
    views: list[View]
    smoothing: float
    loss_gradient: Vector
    gradient: Vector


@dataclass(frozen=True)
class _Band:
    """The rows within the band: how many, their total weight, and Σ weight · aaᵀ."""

    count: int
    mass: float
    moments: Vector


class Newton:
    def __init__(self, base: BaseProgram, cost: float) -> None:
        self.base, self.cost, program = base, cost, base.program
        P = program.curvature(program.rows)
        self.curvature = totals(P.row, P.value, program.columns)
        #: Only bounds and a diagonal quadratic, as by default: a step needs no solver.
        self.plain = not (program.rows or len(program.powers.row) or (P.row != P.column).any())
        self.plain &= len(base.columns) == program.columns
        #: The curvature that one row in the band adds, on average, to a diagonal entry.
        self.one_row = cost

    def guess(self, families: Sequence[Rows]) -> Guess:
        count, width = sum(rows.count for rows in families), families[0].width
        smoothing = 2 * max(abs(rows.target) for rows in families) or 1.0
        z, size = None, max(5000, 100 * width)
        if count > 8 * size:
            # Far from the optimum, a sample points the way as well as all rows do.
            samples = [_sample(rows, size) for rows in families]
            z, smoothing, _ = self._descend(samples, z, smoothing, size // 8, 30)
        band, steps = choice.band_size(count, width), choice.newton_steps(count, width, self.plain)
        z, smoothing, converged = self._descend(families, z, smoothing, band, steps)
        return Guess(self.base.x(z), smoothing, converged)

    def _descend(
        self, families: Sequence[Rows], z: Vector | None, smoothing: float, enough: int, steps: int
    ) -> tuple[Vector, float, bool]:
        """Narrow the band until ``enough`` rows are left in it, or else as far as ``steps`` go."""
        program, feasible, widest = self.base.program, z is not None, smoothing
        z = np.clip(0.0, program.lower, program.upper) if z is None else z
        state = self._state(families, z, smoothing)
        settled, damping, previous = (state.z, smoothing), 1e-3, float("inf")
        while steps > 0:
            band = self._band(state)
            step = self._step(state, band, damping)
            if step is None or self.base.is_late:
                break
            length, state = self._search(families, state, step, feasible)
            feasible, steps = True, steps - (1 if length > 0.3 else 3)
            damping = min(max(damping * (0.1 if length == 1 else 0.5 / (length or 1)), 1e-6), 10)

            # How far a full step moves the margins in the band, as a part of its half-width.
            step *= length > 0
            dx = step[self.base.columns]
            moved = float(np.abs(step).max() > 1e-9 * np.abs(state.z).max())
            if band.moments.any():
                moved = float(np.sqrt(np.abs(dx @ band.moments @ dx) / band.mass)) / smoothing
            moved = max(moved, 0 < length < 0.5)  # rows from outside the band cut the step short
            # Rows that lie on the hinge at the optimum never leave the band.
            stalled = band.count > 0.75 * previous and smoothing < 1e-2 * widest
            if band.count <= enough or stalled or smoothing < 1e-10 * widest:
                if moved * max(1.0, band.count / enough) < 0.1:
                    return state.z, smoothing, True
            elif moved < 0.6:
                settled, previous = (state.z, smoothing), band.count
                smoothing *= max(
                    1 / 8 if band.count > 30 * enough else 1 / 3, 0.7 * enough / previous
                )
                state = self._state(families, state.z, smoothing, state.views)
        return *settled, False

    def _state(
        self, families: Sequence[Rows], z: Vector, smoothing: float, views: list[View] | None = None
    ) -> _State:
        base, x = self.base, self.base.x(z)
        views = views or [rows.at(x) for rows in families]
        pull = plane_under_loss(views, smoothing).slope
        loss_gradient = np.zeros(len(z))
        loss_gradient[base.columns] = -self.cost * pull[base.moving]
        if self.plain:
            penalty_gradient = base.program.cost + self.curvature * z
        else:
            row, column, value = base.program.jacobian(z)
            penalty_gradient = totals(column, value * (row == base.program.rows), len(z))
        return _State(z, views, smoothing, loss_gradient, loss_gradient + penalty_gradient)

    def _band(self, state: _State) -> _Band:
        n, moving = len(self.base.fixed), self.base.moving
        count, mass, moments = 0, 0.0, np.zeros((n, n))
        sample = min(30 * n + 200, 3 * n + 3000)  # each row costs n²
        for view in state.views:
            rows, reach = view.rows, state.smoothing
            ids, inside = view.between(rows.target - reach, rows.target + reach, sample)
            if inside:
                weight = rows.weights(ids) * (inside / len(ids) * (1 + rows.two_sided))
                A = rows.take(ids) * np.sqrt(weight)[:, None]
                moments += (A.T @ A).toarray() if sparse.issparse(A) else A.T @ A
                count, mass = count + inside, mass + weight.sum()
        if moments.any():
            self.one_row = moments.trace() / (n * count) * self.cost / (2 * state.smoothing)
        return _Band(count, mass, moments if len(moving) == n else moments[np.ix_(moving, moving)])

    def _step(self, state: _State, band: _Band, damping: float) -> Vector | None:
        program, columns, z = self.base.program, self.base.columns, state.z
        H, curvature = band.moments * (self.cost / (2 * state.smoothing)), self.curvature[columns]
        # With few rows in the band, nothing else limits a step where the norm is nearly flat.
        diagonal = np.einsum("ii->i", H)
        diagonal += 1e-12 * diagonal + np.maximum(damping * self.one_row - 1e3 * curvature, 0)
        if self.plain:
            diagonal += curvature
            room = (program.lower - z)[columns], (program.upper - z)[columns]
            if (dx := _bounded_step(H, state.gradient[columns], *room)) is not None:
                return totals(columns, dx, len(z))
            diagonal -= curvature

        # Solvers' tolerances are absolute, so the step is sought in units of its likely size.
        unit = (
            max(state.smoothing / np.sqrt(band.moments.trace() / band.mass), 1e-9)
            if band.moments.any()
            else 1.0
        )
        unit = max(unit, np.abs(state.gradient[columns]).max() / diagonal.max() * 1e-3)
        size, k, every = (
            max(diagonal.max(), self.curvature.max()) * unit**2,
            len(columns),
            np.arange(len(z)),
        )
        loss = Entries(columns.repeat(k), np.tile(columns, k), H.ravel())
        anchor = Entries(every, every, np.full(len(z), 1e-12 * size / unit**2))
        model = self.base.around(z).plus_objective(state.loss_gradient, joined([loss, anchor]))
        units = Units(np.full(len(z), unit), np.append(np.full(program.rows, unit), size))
        claim = self.base.solve(units.apply(model))
        if claim.x is None or not np.isfinite(claim.x).all():
            return None
        return np.clip(z + claim.x * unit, program.lower, program.upper) - z

    def _search(
        self, families: Sequence[Rows], state: _State, step: Vector, feasible: bool
    ) -> tuple[float, _State]:
        """Go along the step until the slope has nearly vanished. Slopes alone are needed."""
        first = float(state.gradient @ step)
        if feasible and first >= 0:  # rounding has the better of the step
            return 0.0, state
        low, high, low_slope, high_slope, length = 0.0, 1.0, first, 0.0, 1.0
        for _ in range(25):
            trial = self._state(families, state.z + length * step, state.smoothing)
            slope = float(trial.gradient @ step)
            flat = slope <= -0.1 * first and (length == 1 or slope > 0.4 * first)
            if flat or not feasible:
                break
            if slope > 0:
                high, high_slope = length, slope
            else:
                low, low_slope = length, slope
            length = low + (high - low) * min(max(low_slope / (low_slope - high_slope), 0.1), 0.7)
        return length, trial


def _bounded_step(H: Vector, gradient: Vector, lower: Vector, upper: Vector) -> Vector | None:
    """min ½ dᵀHd + gradient·d within bounds, by guessing which hold. None if that never settles."""
    at_lower, at_upper = (lower >= 0) & (gradient > 0), (upper <= 0) & (gradient < 0)
    for _ in range(12):
        free = ~(at_lower | at_upper)
        if free.all():
            _, d, failed = lapack.dposv(H.T, -gradient)
            if not failed and ((lower <= d) & (d <= upper)).all():
                return d
        else:
            d, failed = np.where(at_lower, lower, np.where(at_upper, upper, 0.0)), 0
            if free.any():
                _, d[free], failed = lapack.dposv(H[free][:, free], -(gradient + H @ d)[free])
        if failed:
            return None
        slope = gradient + H @ d
        below = (d < lower) | (at_lower & (slope > 0))
        above = (d > upper) | (at_upper & (slope < 0))
        if ((below == at_lower) & (above == at_upper)).all():
            return d
        at_lower, at_upper = below, above
    return None


def _sample(rows: Rows, size: int) -> Rows:
    ids, count = rows.at(np.zeros(rows.width)).between(-np.inf, np.inf, size)
    weights = rows.weights(ids) * (count / max(len(ids), 1))
    return MatrixRows(rows.take(ids), rows.target, weights, rows.two_sided)
