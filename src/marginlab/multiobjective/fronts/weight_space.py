"""Which points are best under which weights: the upper envelope of w ↦ w·y over the simplex."""

import time

import numpy as np
from scipy.optimize import linprog
from scipy.spatial import HalfspaceIntersection

from marginlab.solving import Vector

#: Weighted sums that differ by less than this share of the ranges tie.
TIE = 1e-10
#: With more objectives, the envelope of a large front has too many vertices to list.
_ENVELOPE_OBJECTIVES = 6


def vertices(Y: Vector) -> tuple[Vector, Vector]:
    """The weights at the envelope's vertices, and its height there. Y should be about 0 to 1."""
    count = Y.shape[1]
    # The variables are all weights but the last, and the height t ≤ most.
    # Each row is a·(w, t) + b ≤ 0.
    most = np.abs(Y).max() + 2
    rows = np.block(
        [
            [Y[:, :-1] - Y[:, -1:], -np.ones((len(Y), 1)), Y[:, -1:]],
            [-np.eye(count - 1), np.zeros((count - 1, 2))],
            [np.ones(count - 1), 0.0, -1.0],
            [np.zeros(count - 1), 1.0, -most],
        ]
    )
    inside = np.append(np.full(count - 1, 1 / count), most - 1)
    found = HalfspaceIntersection(rows, inside, qhull_options="Qx Q12").intersections
    found = found[found[:, -1] < most - 1]
    W = np.c_[found[:, :-1], 1 - found[:, :-1].sum(axis=1)]
    return np.where(W > TIE / 100, W, 0.0), found[:, -1]


def central_weights(Y: Vector, until: float = np.inf) -> Vector:
    """For each point, the mean of the vertices at which it is best; 0 if there is none."""
    W, heights = vertices(Y)
    sums = np.zeros(Y.shape)
    for part in np.array_split(np.arange(len(W)), 1 + len(W) * len(Y) // 2_000_000):
        sums += (heights[part] - TIE <= Y @ W[part].T) @ W[part]
        if time.monotonic() > until:
            break
    return sums / np.maximum(sums.sum(axis=1, keepdims=True), 1)


def is_supported(points: Vector, until: float = np.inf) -> Vector:
    """1 for each nondominated point that is best, alone or tied, under some positive weights.

    0 for the others, and NaN for those that are undecided at the time ``until``.
    """
    varies = np.ptp(points, axis=0) > 0 if len(points) else np.zeros(0, bool)
    if varies.sum() < 2:
        return np.ones(len(points))
    Y = points[:, varies] - points[:, varies].min(axis=0)
    Y /= Y.max(axis=0)
    if Y.shape[1] <= _ENVELOPE_OBJECTIVES:
        shown = (central_weights(Y, until) > 0).all(axis=1)
        return np.where(shown, 1.0, np.nan if time.monotonic() > until else 0.0)
    return np.array([np.nan if time.monotonic() > until else _has_weights(Y, y) for y in Y], float)


def _has_weights(Y: Vector, y: Vector) -> bool:
    """An LP for weights of 1 or more under which y is best. It takes in rivals as they win."""
    w, rivals = np.ones(len(y)), np.zeros(len(Y), bool)
    while (leads := np.where(rivals, 0.0, (Y - y) @ w)).max() > TIE * w.sum():
        rivals[np.argsort(-leads)[: 2 * len(y)]] = True
        found = linprog(np.ones(len(y)), Y[rivals] - y, np.zeros(rivals.sum()), bounds=(1, None))
        if (w := found.x) is None:
            return False
    return True
