"""Scales on which attributes can be compared. The integral takes minima, so the scale matters."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import isotonic_regression
from scipy.special import expit

from marginlab.errors import InputError, LimitError, suggestion
from marginlab_models import RESOLUTION, ROUNDING, Vector, merge_close

from ..data.records import Records, weighted_quantiles

SCALES = ("range", "zscore", "none", "quantile", "blend", "learned")
#: The learned curves are fitted together, in a dense system.
MAX_LEARNED_ATTRIBUTES = 500

_SEGMENTS = {"quantile": 8, "learned": 6, "learned for ordered classes": 12}
#: Enough records to settle a curve of a few segments.
_SAMPLE = 10_000
#: A class with fewer records than this in that sample gets more than its share.
_RARE = 100
#: A larger difference between scaled values is never rounding: huge whole numbers may be exact.
_MOST_ROUNDING = 1e-5
#: Rounding above this is large enough for a solver to fit even where it is left by a cancellation.
_COARSE = 1e-11

#: Knots, and the values there. A curve is linear between its knots and flat beyond them.
Curve = tuple[Vector, Vector]


@dataclass(frozen=True)
class Scaling:
    """f ↦ (curve(f) − centre) / divisor for each attribute. A negative divisor turns it round."""

    centre: Vector
    divisor: Vector
    curves: list[Curve] = field(default_factory=list)
    #: Whether the scaled attributes are followed by their negatives.
    both: bool = False
    #: Unless this is 0, all of those follow once more, raised by it.
    shift: float = 0.0

    def __call__(self, F: Vector) -> Vector:
        return self.copies(self.once(F))

    def once(self, F: Vector) -> Vector:
        """One column for each attribute. Values that differ only by rounding come out equal."""
        if self.curves:
            F = np.column_stack([np.interp(f, *c) for f, c in zip(F.T, self.curves, strict=True)])
        scaled, error = (F - self.centre) / self.divisor, self._rounding
        if not self.curves and (error > _COARSE).any():
            scaled = _with_exact_dependence(scaled, error)
        return merge_close(scaled, error, error + ROUNDING)

    @cached_property
    def _rounding(self) -> Vector:
        """The rounding in each scaled attribute. It is large where the offset dwarfs the range."""
        error = ROUNDING * np.abs(self.centre)
        for j, (knots, values) in enumerate(self.curves):
            sizes = np.maximum(np.abs(knots[:-1]), np.abs(knots[1:]))
            slopes = np.abs(np.diff(values) / np.diff(knots))
            error[j] += ROUNDING * (sizes * slopes).max(initial=0.0) + RESOLUTION * np.ptp(values)
        return np.minimum(error / np.abs(self.divisor), _MOST_ROUNDING)

    def copies(self, scaled: Vector) -> Vector:
        scaled = np.hstack([scaled, -scaled]) if self.both else scaled
        return np.hstack([scaled, scaled + self.shift]) if self.shift else scaled


def _with_exact_dependence(scaled: Vector, error: Vector) -> Vector:
    """Make a column an exact affine function of more precise ones, if it is one up to its error.

    With the dates of a start and an end, and the duration, end − start − duration is rounding.
    """
    order = np.argsort(error, kind="stable")
    columns = np.column_stack([np.ones(len(scaled)), scaled[:, order]])
    some = columns[:: 1 + len(columns) // (4 * columns.shape[1])]
    if len(some) <= columns.shape[1]:
        return scaled
    # In a QR factorisation the diagonal holds what the earlier columns leave unexplained.
    left = np.abs(np.linalg.qr(some, mode="r").diagonal()[1:]) / np.sqrt(len(some))
    for k in np.flatnonzero((left <= error[order]) & (error[order] > _COARSE)) + 1:
        fitted = columns[:, :k] @ np.linalg.lstsq(columns[:, :k], columns[:, k])[0]
        if np.abs(fitted - columns[:, k]).max() <= error[order[k - 1]]:
            columns[:, k] = fitted
    return columns[:, 1 + np.argsort(order)]


def scaled_names(attributes: Sequence[Hashable], both: bool, shift: float) -> list[Hashable]:
    """The names of a scaling's results."""
    names = [*attributes, *(f"−{name}" for name in attributes if both)]
    return [*names, *(f"{name}+{shift:g}" for name in names if shift)]


def reads_labels(scale: str, orient: bool | str) -> bool:
    return scale == "learned" or orient not in (False, "both")


def fit_scaling(
    scale: str, records: Records, directions: Vector, orient: bool | str, shift: float = 0.0
) -> Scaling:
    """The scaling for one problem.

    An attribute with a direction of −1 is turned round. With ``orient=True``, one without a
    direction is turned to rise towards the side +1 if others have directions or the classes are
    ordered, and else towards the smaller side, so that the labels' names do not matter.
    """
    if scale not in SCALES:
        raise InputError(f"Unknown scale {scale!r}. {suggestion(scale, SCALES)}")
    towards = 1 if directions.any() or records.y.min() >= 0 else -records.larger_side
    part = records.taking_part
    if scale == "learned":
        scaling = _learned(_sample(part), directions)
        divisor = towards * scaling.divisor
    else:
        scaling = _unsupervised(scale, records.F, records.weights)
        if orient and orient != "both":
            centred_y = towards * part.weights * (part.y - np.average(part.y, weights=part.weights))
            falls = centred_y @ scaling(part.F) < -1e-9 * part.weights.sum()
            directions = np.where(directions == 0, np.where(falls, -1, 1), directions)
        divisor = np.where(directions < 0, -scaling.divisor, scaling.divisor)
    return replace(scaling, divisor=divisor, both=orient == "both", shift=shift)


def _unsupervised(scale: str, F: Vector, weights: Vector) -> Scaling:
    zeros, ones = np.zeros(F.shape[1]), np.ones(F.shape[1])
    if scale == "none":
        return Scaling(zeros, ones)
    if scale == "quantile":
        return Scaling(zeros, ones, [_rank_curve(f, weights) for f in F.T])
    if scale == "blend":
        zscore, ranks = (_unsupervised(part, F, weights) for part in ("zscore", "quantile"))
        # Uniform ranks have the variance 1/3.
        curves = [
            (knots, ((knots - centre) / divisor + 3**0.5 * rank) / 2)
            for (knots, rank), centre, divisor in zip(
                ranks.curves, zscore.centre, zscore.divisor, strict=True
            )
        ]
        return Scaling(zeros, ones, curves)
    low, high = F.min(axis=0), F.max(axis=0)
    half_range = np.where(high > low, high / 2 - low / 2, 1.0)
    if scale == "range":
        # A constant attribute goes to −1. At 0 it would put a kink into every other attribute.
        return Scaling(low + half_range, half_range)
    mean = np.clip(np.average(F, axis=0, weights=weights), low, high)  # exact for a constant
    variance = np.average(((F - mean) / half_range) ** 2, axis=0, weights=weights)
    return Scaling(mean, np.where(high > low, half_range * np.sqrt(variance), 1.0))


def _knots(f: Vector, weights: Vector, scale: str) -> Vector:
    return np.unique(weighted_quantiles(f, weights, np.linspace(0, 1, _SEGMENTS[scale] + 1)))


def _rank_curve(f: Vector, weights: Vector) -> Curve:
    """At each knot, the share of the records below it minus the share above it."""
    knots = _knots(f, weights, "quantile")
    return knots, np.sign(knots[:, None] - f) @ weights / weights.sum()


def _sample(records: Records) -> Records:
    first = records[:_SAMPLE]
    if len(records) <= _SAMPLE or all((first.y == k).sum() >= _RARE for k in np.unique(records.y)):
        return first
    weights = records.weights * records.sampling_factors(_SAMPLE)
    return replace(records, weights=weights)[weights > 0]


def _learned(records: Records, directions: Vector) -> Scaling:
    """Each attribute's curve in an additive logistic model, so that all are in log-odds."""
    F, weights = records.F, records.weights
    if F.shape[1] > MAX_LEARNED_ATTRIBUTES:
        raise LimitError(
            f"scale='learned' is limited to {MAX_LEARNED_ATTRIBUTES} attributes. Use 'quantile'."
        )
    kind = "learned" if len(np.unique(records.y)) == 2 else "learned for ordered classes"
    knots = [_knots(f, weights, kind) for f in F.T]
    ramps = [
        np.clip((f[:, None] - k[:-1]) / np.diff(k), 0, 1) for f, k in zip(F.T, knots, strict=True)
    ]
    sizes = [len(k) - 1 for k in knots]
    rises = _penalised_logistic(np.hstack(ramps), records, block_diag(*map(_roughness, sizes)))

    curves = []
    for k, rise, way in zip(knots, np.split(rises, np.cumsum(sizes)[:-1]), directions, strict=True):
        values = np.r_[0.0, np.cumsum(rise)]
        if way:
            values = isotonic_regression(values, increasing=way > 0).x
        curves.append((k, values if np.ptp(values) > 1e-6 else np.zeros(len(k))))
    log_odds = Scaling(np.zeros(len(knots)), np.ones(len(knots)), curves)(F)
    mean = np.clip(np.average(log_odds, axis=0, weights=weights), log_odds.min(0), log_odds.max(0))
    deviation = np.sqrt(np.average((log_odds - mean) ** 2, axis=0, weights=weights))
    # Halfway between equal deviations and the fitted ones: a weak attribute stays weak, but can
    # still be the minimum of a set.
    divisor = 2 * np.sqrt(deviation * deviation.max())
    # A falling curve is kept as a rising one that is turned round, so that indices get its sign.
    way = np.where(weights @ ((log_odds - mean) * (F - F.mean(axis=0))) < 0, -1.0, 1.0)
    rising = [(k, sign * values) for (k, values), sign in zip(curves, way, strict=True)]
    return Scaling(way * mean, way * np.where(deviation > 1e-9, divisor, 1.0), rising)


def _roughness(segments: int) -> Vector:
    """A prior on a curve's rises: small, and above all like their neighbours."""
    bends = np.diff(np.eye(segments), axis=0)
    return bends.T @ bends + 0.1 * np.eye(segments)


def _penalised_logistic(A: Vector, records: Records, penalty: Vector) -> Vector:
    """Logistic regression under a quadratic penalty, with an intercept for each cut between
    classes, by Newton's method. scikit-learn's has neither.
    """
    y, width = records.sides_of_cuts, A.shape[1]
    weights = records.weights[:, None] / min(records.weights.mean(), 1.0)  # weights may sum to 1
    # Any penalty on the intercepts would give a column and its negative different curves.
    penalty = np.pad(penalty, (0, y.shape[1]))

    def leads(w: Vector) -> Vector:
        return y * ((A @ w[:width])[:, None] + w[width:])

    def loss(w: Vector) -> float:
        return float((weights * np.logaddexp(0, -leads(w))).sum() + w @ penalty @ w / 2)

    w = np.zeros(len(penalty))
    for _ in range(12):
        miss = expit(-leads(w))
        slope, curvature = -weights * y * miss, weights * miss * (1 - miss)
        rooted, across = A * np.sqrt(curvature.sum(axis=1))[:, None], A.T @ curvature
        hessian = np.block([[rooted.T @ rooted, across], [across.T, np.diag(curvature.sum(0))]])
        gradient = penalty @ w + np.append(slope.sum(axis=1) @ A, slope.sum(axis=0))
        step, before = np.linalg.solve(hessian + penalty, gradient), loss(w)
        while loss(w - step) > before:
            step /= 2
        w = w - step
        if gradient @ step < 1e-4 * before:
            break
    return w[:width]
