"""Ranks from weights. Two actions tie only if the error in the weights can explain their lead.

That error acts on what differs between the two. So an outlier elsewhere in the table widens no tie,
and nearly equal actions are told apart.
"""

from collections.abc import Callable

import numpy as np

from marginlab.solving import Indices, Mask, Vector

#: The relative rounding in a feature or a weight that took a few operations to make.
_ROUNDING = 4 * np.finfo(float).eps
#: In a run of near ties, all pairs among this many are compared, and the rest with both its ends.
_COMPARED = 64
#: About this many rows tell how far scores typically differ.
_SAMPLED = 1000


def rank_actions(
    features: Vector, weights: Vector, spans: Vector, precision: float, margin: float | None = None
) -> Indices:
    """Each row's rank under features·weights, 1 the best. Tied rows share the better rank.

    Args:
        spans: How far each feature varies in the statements that gave the weights. All above 0.
        precision: The relative error of the weights.
        margin: The lead that these weights were to give a preference. Half of it is never a tie.
    """
    scores = features @ weights
    order = np.argsort(-scores)
    # A weight near 0 is in doubt by as much as would move a typical score by ``precision``.
    whole = float(np.abs(weights) @ spans)
    some = features[:: 1 + len(features) // _SAMPLED]
    deviations = np.abs(some - np.median(some, axis=0)) @ np.abs(weights)
    typical = max(float(np.median(deviations)), margin or 0.0)
    least = max(precision * min(typical, whole), _ROUNDING * whole)
    error = np.maximum(precision * np.abs(weights), least / spans)

    def are_apart(first: Indices, second: Indices) -> Mask:
        """For each pair of rows, whether one surely leads the other."""
        apart, step = np.empty(len(first), bool), 1 + 1_000_000 // len(weights)
        for start in range(0, len(first), step):
            a, b = (features[rows[start : start + step]] for rows in (first, second))
            tie = np.abs(a - b) @ error + _ROUNDING * (np.abs(a) + np.abs(b)) @ np.abs(weights)
            lead = np.abs((a - b) @ weights)
            apart[start : start + step] = lead > np.minimum(tie, margin / 2 if margin else np.inf)
        return apart

    # No tie is wider than the errors of two whole scores, which settles nearly all neighbours.
    doubt = (np.abs(features) @ (error + 2 * len(weights) * _ROUNDING * np.abs(weights)))[order]
    gaps = -np.diff(scores[order])
    close = np.flatnonzero(gaps <= doubt[:-1] + doubt[1:])
    starts = np.ones(len(order), bool)
    starts[close + 1] = are_apart(order[close], order[close + 1])
    _split_chains(are_apart, order, gaps, starts)
    ranks = np.empty(len(order), np.intp)
    ranks[order] = np.maximum.accumulate(starts * np.arange(1, len(order) + 1))
    return ranks


def _split_chains(
    are_apart: Callable[..., Mask], order: Indices, gaps: Vector, starts: Mask
) -> None:
    """Neighbours may tie all along a run whose members do not. Mark more ``starts`` until they do.

    A run is cut at the widest gap between two members that are apart, which keeps true ties whole.
    """
    bounds = np.append(np.flatnonzero(starts), len(order))
    long = np.diff(bounds) > 2
    runs = list(zip(bounds[:-1][long].tolist(), bounds[1:][long].tolist(), strict=True))
    while runs:
        start, end = runs.pop()
        if end - start < 2 or not gaps[start : end - 1].any():
            continue
        first, second = start + np.array(np.triu_indices(min(end - start, _COMPARED), 1))
        apart = are_apart(order[first], order[second])
        if not apart.any() and end - start > _COMPARED:
            inner = np.arange(start + 1, end - 1)
            first = np.append(np.full(len(inner), start), inner)
            second = np.append(inner, np.full(len(inner), end - 1))
            apart = are_apart(order[first], order[second])
        if apart.any():
            nearest = np.where(apart, second - first, len(order)).argmin()
            cut = first[nearest] + 1 + int(gaps[first[nearest] : second[nearest]].argmax())
            starts[cut] = True
            runs += [(start, cut), (cut, end)]
