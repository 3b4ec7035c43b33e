"""A central critical value b, for fits whose own b is missing or one of many."""

import numpy as np

from marginlab_models import Vector

from .records import Records


def hinge_threshold(scores: Vector, records: Records) -> float:
    """The b that minimises Σ c max(0, 1 − y(score − b)); the middle one, where several do.

    The slope in b starts at minus the weight of the side −1, and rises by cⱼ at each scoreⱼ − yⱼ.
    """
    kinks = scores - records.y
    order = np.argsort(kinks)
    slope = np.cumsum(records.weights[order]) - records.weights[records.y < 0].sum()
    flat = 1e-12 * records.weights.sum()
    ends = np.minimum(np.searchsorted(slope, [-flat, flat]), len(order) - 1)
    return float(kinks[order[ends]].mean())
