"""The pairs that choices and rankings imply, each within its own set."""

import numpy as np
import pandas as pd

from marginlab.errors import InputError, LimitError
from marginlab.solving import Indices, Vector

from ..problems.statements import Statements

MAX_CHOICE_PAIRS = 20_000_000


def check_pair_count(count: float) -> None:
    if count > MAX_CHOICE_PAIRS:
        raise LimitError(
            f"These choices and rankings imply {count:,.0f} pairs; the limit is "
            f"{MAX_CHOICE_PAIRS:,}. Use a sample of the respondents."
        )


def statements_within_sets(
    actions: Indices,
    sets: Indices,
    merit: Vector,
    people: tuple[Indices, pd.Index] | None = None,
    weights: Vector | None = None,
) -> Statements:
    """Each action is preferred to those of its set with less merit. NaN and ties say nothing.

    All arrays have an entry for each member of a set. ``people`` is as ``as_labels`` gives it.
    """
    order = np.lexsort((-merit, sets))
    order = order[~np.isnan(merit[order])]
    own, place = sets[order], np.arange(len(order))
    level = np.cumsum((np.diff(own, prepend=-1) != 0) | (np.diff(merit[order], prepend=0) != 0))
    first_worse = np.searchsorted(level, level, "right")
    counts = np.searchsorted(own, own, "right") - first_worse
    check_pair_count(total := int(counts.sum()))
    if not total:
        raise InputError(
            "No offer is preferred to another of its set, so there is nothing to learn."
        )
    better = order[place.repeat(counts)]
    worse = order[np.arange(total) + (first_worse - np.cumsum(counts) + counts).repeat(counts)]
    none = np.zeros(0, np.intp)
    return Statements(
        np.array([actions[better], actions[worse]]).T,
        none.reshape(0, 2),
        pair_weights=None if weights is None else weights[better],
        respondents=people and people[1],
        pair_people=people and people[0][better],
        tie_people=people and none,
        pair_sets=sets[better],
    )
