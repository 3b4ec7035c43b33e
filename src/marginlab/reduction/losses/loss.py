"""A row's cost as a convex function of its lead t: a piecewise-linear part plus a smooth one.

    φ(t) = intercept + slope·t + Σᵢ jumpᵢ · max(kinkᵢ − t, 0) + Σ curves(t),   lower ≤ t ≤ upper

It is worked out from the compiled rule, in ``parametric``. No loss is written out here.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy.optimize import brentq

from marginlab.solving import Entries, Program, Vector

from .smooth import Affine, Function, Power, Sum

#: No margin is sought beyond this lead, where an exponential has long since vanished.
_FAR = 500.0


@dataclass(frozen=True)
class Curve:
    """A convex function from ``low`` to ``high``, which goes on along its tangents outside."""

    low: float
    high: float
    function: Function
    #: The second derivative, if it is constant.
    curvature: float | None = None

    @classmethod
    def quadratic(cls, low: float, high: float, curvature: float) -> Curve:
        """It is flat at ``high`` or, if that is infinite, at ``low``."""
        flat = next(end for end in (high, low, 0.0) if np.isfinite(end))
        return cls(low, high, Sum(((curvature / 2, Power(Affine(1.0, -flat), 2)),)), curvature)

    def tangent(self, leads: Any) -> list[Any]:
        """The value and the slope at the nearest lead in its range."""
        return self.function.derivatives(np.clip(leads, self.low, self.high), 1)

    def values(self, leads: Vector) -> Vector:
        inside = np.clip(leads, self.low, self.high)
        value, slope = self.function.derivatives(inside, 1)
        return value + slope * (leads - inside)

    def curvatures(self, leads: Vector) -> Vector:
        inside = (leads >= self.low) & (leads < self.high)
        if self.curvature is not None:
            return np.where(inside, self.curvature, 0.0)
        return self.function.derivatives(np.clip(leads, self.low, self.high), 2)[2] * inside

    def times(self, factor: float) -> Curve:
        curvature = self.curvature and factor * self.curvature
        return replace(self, function=Sum(((factor, self.function),)), curvature=curvature)


@dataclass(frozen=True)
class Loss:
    lower: float = -np.inf
    upper: float = np.inf
    intercept: float = 0.0
    slope: float = 0.0
    #: Rising, and each with the rise of the slope there.
    kinks: Vector = field(default_factory=lambda: np.zeros(0))
    jumps: Vector = field(default_factory=lambda: np.zeros(0))
    curves: tuple[Curve, ...] = ()

    def times(self, factor: float) -> Loss:
        return replace(
            self,
            intercept=factor * self.intercept,
            slope=factor * self.slope,
            jumps=factor * self.jumps,
            curves=tuple(curve.times(factor) for curve in self.curves),
        )

    @property
    def is_hard(self) -> bool:
        """Whether it only limits the lead, at a cost that is the same for every lead."""
        return not (self.slope or len(self.kinks) or self.curves)

    @property
    def limits(self) -> list[float]:
        return [limit for limit in {self.lower, self.upper} if np.isfinite(limit)]

    @cached_property
    def breakpoints(self) -> Vector:
        """The kinks and the finite limits, rising: where a row's dual can take a range."""
        return np.array(sorted([*self.kinks, *self.limits]))

    @property
    def curve_ends(self) -> list[float]:
        return [end for curve in self.curves for end in (curve.low, curve.high) if np.isfinite(end)]

    @cached_property
    def segment_slopes(self) -> Vector:
        """The linear part's slope below each kink, and above the last."""
        slopes = self.slope - np.append(np.cumsum(self.jumps[::-1])[::-1], 0.0)
        return np.where(np.abs(slopes) > 1e-13 * np.abs(slopes).max(), slopes, 0.0)

    def linear_values(self, leads: Vector) -> Vector:
        shortfalls = np.maximum(self.kinks - leads[:, None], 0)
        return self.intercept + self.slope * leads + shortfalls @ self.jumps

    def curve_slopes(self, leads: Vector) -> Vector:
        return sum((curve.tangent(leads)[1] for curve in self.curves), np.zeros(len(leads)))

    def slopes(self, leads: Vector, side: Literal["left", "right"] = "left") -> Vector:
        """φ′, which at a kink is that on the given side."""
        linear = self.segment_slopes[np.searchsorted(self.kinks, leads, side)]
        return linear + self.curve_slopes(leads)

    @cached_property
    def target(self) -> float:
        """The least lead at which the cost is least: the margin. NaN if there is none."""
        points = np.unique([*self.breakpoints, *self.curve_ends])
        rounding = 2e-12 * np.abs(self.segment_slopes).max()
        falls_to = (self.slopes(points) <= rounding) | (points == self.lower)
        rises_from = (self.slopes(points, "right") >= -rounding) | (points == self.upper)
        if len(lowest := points[falls_to & rises_from]):
            return float(lowest[0])

        def slope(lead: float) -> float:  # it may pass 0 inside a curve, as for least squares
            return float(self.slopes(np.array([lead]))[0])

        low, high = max(self.lower, -_FAR), min(self.upper, _FAR)
        with np.errstate(all="ignore"):
            return brentq(slope, low, high) if slope(low) < 0 < slope(high) else np.nan

    @cached_property
    def linear_program(self) -> Program:
        """The linear part as a one-row LP. Column 0 is the lead, and each other one a segment."""
        anchor = self.breakpoints[-1] if len(self.breakpoints) else 0.0
        edges, slopes = np.array([self.lower, *self.kinks, self.upper]), self.segment_slopes
        # The way down from the anchor through each segment, and the way up in the last.
        lengths = np.append(np.diff(np.minimum(edges, anchor)), self.upper - anchor)
        signs = np.append(np.ones(len(slopes)), -1.0)
        costs = np.append(-slopes, slopes[-1])
        # A segment that is free and endless needs no variable: the row becomes an inequality.
        endless = np.isinf(lengths) & (costs == 0)
        used = (lengths > 0) & ~endless
        count, columns = int(used.sum()), np.arange(1 + used.sum())
        return Program(
            np.append(-np.inf, np.zeros(count)),
            np.append(np.inf, lengths[used]),
            np.zeros(count + 1, bool),
            np.array([-np.inf if endless[0] else anchor]),
            np.array([np.inf if endless[-1] else anchor]),
            Entries(
                np.repeat([0, 1], [count + 1, count]),
                np.append(columns, columns[1:]),
                np.concatenate([[1.0], signs[used], costs[used]]),
            ),
            constant=float(self.linear_values(np.array([anchor]))[0]),
        )
