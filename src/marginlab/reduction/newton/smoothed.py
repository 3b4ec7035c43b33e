"""A close guess at the optimum, by Newton's method on smoothed losses (Chapelle, 2007).

Each kink is rounded off within a band. The band narrows as the steps converge, until few rows are
left in it. Gradients use all rows, and Hessians a sample. A guess only chooses rows: the answer
comes from a solver, and is checked.
"""

import time
from dataclasses import dataclass, replace

import numpy as np

from marginlab.solving import Vector

from ..programs.row_program import Family, RowProgram
from ..rows.listed import MatrixRows
from ..rows.source import View
from .step import StepSolver

#: Beyond this many variables a Newton step costs more than the rows that it saves.
WIDEST = 1200
#: The first steps are on a sample, if there are this many times as many rows, and at most so many.
_SAMPLE_RATIO, _SAMPLE_STEPS = 8, 30
#: Without kinks, how far leads may still move when the steps stop, as a share of their scale:
#: on the sample, and on all rows.
_ROUGH, _FINE = 1e-1, 1e-5
#: A step that moves the band's leads by less than these shares of its half-width lets the band
#: narrow, or ends the search.
_SETTLED, _CONVERGED = 0.6, 0.1
#: A step that moves them by less than this share is rounding, however short the search cuts it.
_NEGLIGIBLE = 1e-6
#: A band that keeps this share of its rows as it narrows holds rows that lie on a kink.
_STALLED = 0.75
#: The line search stops where the slope, as a share of the first, is between these.
_SLOPE_LEFT, _SLOPE_PAST = 0.4, -0.1
_SEARCH_TRIALS = 25
#: The slope that stands for an overflow.
_STEEPEST = 1e300
#: A step that is cut to less than this is a bad sign, and takes more of the budget.
_SHORT_STEP = 0.3
#: Levenberg–Marquardt damping, in units of one row's curvature: least, first and most.
_DAMPING = 1e-6, 1e-3, 10.0


@dataclass(frozen=True)
class Guess:
    z: Vector
    #: The half-width of the band around each kink within which rows may still change side.
    smoothing: float
    #: Whether the band is as narrow as it can get. If not, every row in it is in doubt.
    converged: bool = True


@dataclass(frozen=True)
class _State:
    """The smoothed problem at one point z of the base."""

    z: Vector
    views: list[View]
    smoothing: float
    loss_gradient: Vector
    gradient: Vector


@dataclass(frozen=True)
class _Curvature:
    hessian: Vector
    #: The sum of the rows' second derivatives, and how many rows are in a band.
    weight: float
    in_band: int


def band_size(count: int, width: int) -> int:
    """How many rows the guess may leave undecided. At most ``width`` distinct ones bind."""
    few = min(width + 10, max(count // 12, 30))
    # With very many rows, another pass over them costs more than a larger model does.
    return max(few, min(count // (400 * width), 10_000 // width))


def newton_guess(problem: RowProgram, deadline: float) -> Guess:
    problem = replace(problem, families=[_with_soft_limits(f, problem) for f in problem.families])
    count, width, steps = problem.count, problem.width, StepSolver(problem, deadline)
    scale, kinked = problem.lead_scale, problem.is_kinked
    z, smoothing, size = None, 2 * scale if kinked else _ROUGH * scale, max(5000, 100 * width)
    with np.errstate(all="ignore"):
        if count > _SAMPLE_RATIO * size:
            # Far from the optimum, a sample points the way as well as all rows do.
            sample = replace(problem, families=[_sample(f, size) for f in problem.families])
            rough = _Newton(sample, steps).descend(z, smoothing, size // 8, _SAMPLE_STEPS)
            z, smoothing = rough.z, rough.smoothing
        smoothing = smoothing if kinked else _FINE * scale
        budget = _step_budget(count, width, steps.needs_no_solver) + 20 * problem.is_curved
        return _Newton(problem, steps).descend(z, smoothing, band_size(count, width), budget)


def _step_budget(count: int, width: int, needs_no_solver: bool) -> int:
    """As many steps as cost a fifth of the whole model's solve, and enough for an easy case.

    Beside a solve with many columns, a step without a solver costs next to nothing. With few rows
    a column, though, a further guess mostly leads to rounds that are given up.
    """
    further = max(width - 100, 0) / 2 if needs_no_solver and count > 4 * width else 0
    return int(np.clip(8 + count / max(width, 20) + further, 14, 200))


def _with_soft_limits(family: Family, problem: RowProgram) -> Family:
    """Limits on the lead as steep kinks: an exact penalty, if the slope outweighs their duals."""
    loss = family.loss
    if not loss.limits:
        return family
    jump = 0.0
    for other in problem.families:
        curved = abs(other.loss.curve_slopes(np.array([-other.lead_scale]))[0])
        jump += (np.abs(other.loss.segment_slopes).max() + curved) * other.rows.total.weight
    ends = np.array([loss.lower, *loss.kinks, loss.upper])
    jumps = np.array([jump, *loss.jumps, jump])[np.isfinite(ends)]
    slope = loss.slope + (jump if loss.upper < np.inf else 0.0)
    kinks = ends[np.isfinite(ends)]
    soft = replace(loss, lower=-np.inf, upper=np.inf, slope=slope, kinks=kinks, jumps=jumps)
    return replace(family, loss=soft)


def _sample(family: Family, size: int) -> Family:
    rows, ids = family.rows, family.rows.sample(size)
    weights = rows.weights(ids) * (rows.count / len(ids))
    return replace(family, rows=MatrixRows(rows.take(ids), weights))


class _Newton:
    def __init__(self, problem: RowProgram, steps: StepSolver) -> None:
        self.problem, self.steps = problem, steps
        #: The curvature that one row adds, on average, to a diagonal entry of the Hessian.
        self.one_row = max(f.loss.jumps.max(initial=0.0) for f in problem.families) or 1.0

    def descend(self, z: Vector | None, smoothing: float, enough: int, budget: int) -> Guess:
        """Narrow the band until ``enough`` rows are left in it, or the budget of steps is spent."""
        feasible, widest = z is not None, smoothing
        state = self._state(self.problem.origin if z is None else z, smoothing)
        settled, damping, before = Guess(state.z, smoothing, False), _DAMPING[1], np.inf
        while budget > 0 and time.monotonic() < self.steps.deadline:
            found = self._curvature(state)
            if (step := self._step(state, found, damping)) is None:
                break
            length, state = self._search(state, step, feasible)
            feasible = True
            budget -= 1 if length > _SHORT_STEP else 3
            damping *= 0.1 if length == 1 else 0.5 / (length or 1)
            damping = min(max(damping, _DAMPING[0]), _DAMPING[2])

            moved = self._movement(state, step * (length > 0), found) / smoothing
            if moved > _NEGLIGIBLE and length < 0.5:  # rows outside the band cut the step short
                moved = max(moved, 1.0)
            stalled = found.in_band > _STALLED * before and smoothing < 1e-2 * widest
            if found.in_band <= enough or stalled or smoothing < 1e-10 * widest:
                if moved * max(1.0, found.in_band / enough) < _CONVERGED:
                    return Guess(state.z, smoothing)
                if not found.in_band:
                    settled = Guess(state.z, smoothing, False)
            elif moved < _SETTLED:
                settled, before = Guess(state.z, smoothing, False), found.in_band
                smoothing *= max(1 / 8 if before > 30 * enough else 1 / 3, 0.7 * enough / before)
                state = self._state(state.z, smoothing, state.views)
        return settled

    def _step(self, state: _State, found: _Curvature, damping: float) -> Vector | None:
        reach = state.smoothing if found.in_band else max(state.smoothing, self.problem.lead_scale)
        unit = reach / np.sqrt(found.hessian.trace() / found.weight) if found.weight else 1.0
        gradients = state.gradient, state.loss_gradient
        return self.steps.solve(state.z, *gradients, found.hessian, damping * self.one_row, unit)

    def _movement(self, state: _State, step: Vector, found: _Curvature) -> float:
        """How far a full step moves the leads of the rows that have curvature."""
        if not found.weight:
            return state.smoothing * float(np.abs(step).max() > 1e-9 * np.abs(state.z).max())
        dx = step[self.problem.columns]
        return float(np.sqrt(np.abs(dx @ found.hessian @ dx) / found.weight))

    def _state(self, z: Vector, smoothing: float, views: list[View] | None = None) -> _State:
        views = views or self.problem.views(z)
        gradient = self.problem.loss_gradient(views, smoothing)
        return _State(z, views, smoothing, gradient, gradient + self.steps.base_gradient(z))

    def _curvature(self, state: _State) -> _Curvature:
        n, h = self.problem.width, state.smoothing
        hessian, weight, rows, in_band = np.zeros((n, n)), 0.0, 0, 0
        sample = min(30 * n + 200, 3 * n + 3000)  # each row costs n²
        for family, view in zip(self.problem.families, state.views, strict=True):
            loss, parts = family.loss, []
            for kink, jump in zip(loss.kinks, loss.jumps, strict=True):
                ids, count = view.between(kink - h, kink + h, sample)
                parts.append((ids, count, jump / (2 * h)))
                in_band += count
            for curve in loss.curves:
                # These steps go on to many digits, and a sample's error sets their rate.
                ids, count = view.between(curve.low, curve.high, 4 * sample)
                parts.append((ids, count, curve.curvatures(view.leads(ids))))
            for ids, count, second in (part for part in parts if part[1]):
                weights = family.rows.weights(ids) * second * (count / len(ids))
                moments = family.rows.moments_of(ids, weights)
                self.problem.add_moments(hessian, family, moments)
                weight, rows = weight + weights.sum(), rows + count
        if not hessian.any():
            return _Curvature(hessian, 0.0, in_band)
        self.one_row = hessian.trace() / (n * rows)
        return _Curvature(hessian, weight, in_band)

    def _search(self, state: _State, step: Vector, feasible: bool) -> tuple[float, _State]:
        """Go along the step until the slope has nearly vanished, by regula falsi on slopes."""
        first = float(state.gradient @ step)
        if feasible and first >= 0:  # stop: the step no longer descends
            return 0.0, state
        low, high, low_slope, high_slope, length = 0.0, 1.0, first, 0.0, 1.0
        for _ in range(_SEARCH_TRIALS):
            trial = self._state(state.z + length * step, state.smoothing)
            slope = float(np.fmin(trial.gradient @ step, _STEEPEST))
            flat = slope <= _SLOPE_PAST * first and (length == 1 or slope > _SLOPE_LEFT * first)
            if flat or not feasible:
                break
            if slope > 0:
                high, high_slope = length, slope
            else:
                low, low_slope = length, slope
            length = low + (high - low) * min(max(low_slope / (low_slope - high_slope), 0.1), 0.7)
        return length, trial
