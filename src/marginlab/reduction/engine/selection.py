"""Which rows, and how many, to add to a reduced model. This affects speed, never the answer."""

import itertools

import numpy as np

from marginlab.solving import Indices, Vector

from ..programs.batch import Batch
from ..programs.row_program import Family, RowProgram
from ..rows.ids import NO_ROWS, among, evenly_spaced, union
from ..rows.source import Rows, View

#: A lead this close to a breakpoint, as a share of the family's ``lead_scale``, is on it.
ROUNDING = 1e-9
#: Of very many violated rows, only this many of the worst are ranked.
_RANKED = 1000
#: The most rows on a breakpoint that are looked at, among which few are distinct.
_ON_BREAKPOINT = 20_000


def worth_reducing(count: int, width: int, hard: bool) -> bool:
    """Whether there are more rows than a few rounds would take. The constants are measured."""
    return count > (200 + 4 * width if hard else 150 + 3 * width)


def rows_a_round(problem: RowProgram) -> int:
    """How many violated rows to add at a time. At most ``freedom`` of them will bind."""
    # Each row then brings cones with it, so fewer are quicker.
    return problem.freedom + 10 if problem.is_mostly_lengths else 3 * problem.freedom + 30


def excess(leads: Vector, lower: float, upper: float) -> Vector:
    """How far each lead is past its limits; negative where it has room."""
    return lower - leads if upper == np.inf else np.maximum(lower - leads, leads - upper)


def violated_rows(
    view: View, lower: float, upper: float, known: Indices, most: int, thorough: bool = True
) -> Indices:
    """The rows that are furthest past the limits, worst first, other than the rising ``known``.

    Unless ``thorough``, only the likeliest of implied pairs are looked at.
    """
    for ids in itertools.islice(view.outside(lower, upper, len(known)), None if thorough else 1):
        past, ranked = excess(view.leads(ids), lower, upper), _RANKED + len(known)
        if len(ids) > ranked:
            # The worst may all be copies of one row, so a sample of the others comes too.
            top = np.argpartition(past, -ranked)[-ranked:]
            top = union(top, evenly_spaced(len(ids), 4 * most))
            ids, past = ids[top], past[top]
        new = ~among(ids, known)
        if len(ids := ids[new][np.argsort(-past[new], kind="stable")]):
            if len(ids) <= most:
                return ids
            chosen = distinct_rows(view.rows, ids[: 2 * most])
            return (chosen if len(chosen) >= most else distinct_rows(view.rows, ids))[:most]
    return NO_ROWS


def tightest_rows(view: View, lower: float, upper: float, ids: Indices, room: int) -> Indices:
    """Of these rows, the ``room`` with the least to spare, and any others that bind."""
    past = excess(view.leads(ids), lower, upper)
    edge = np.sort(past)[-room] if len(ids) > room else -np.inf
    return ids[past >= min(edge, 1e3 * ROUNDING * past.min(initial=0.0))]


def rows_on_breakpoints(family: Family, view: View, kept: Indices) -> Indices:
    """Rows left out at a kink or a limit. They may pin down an optimum that looks free."""
    rows, reach = family.rows, ROUNDING * family.lead_scale
    if len(kept) >= 60 * rows.width:  # so many would have pinned it down
        return NO_ROWS
    on = (view.between(p - reach, p + reach, _ON_BREAKPOINT)[0] for p in family.loss.breakpoints)
    new = distinct_rows(rows, np.concatenate([kept, *on]))
    new = new[~among(new, kept)]
    return new[evenly_spaced(len(new), 20 * rows.width)]


def misplaced_rows(view: View, batch: Batch) -> Indices:
    """Rows that went into the mean of one segment, and now lie on another."""
    centre, kinks = batch.centre, batch.family.loss.kinks
    if centre is None or not len(kinks):
        return NO_ROWS
    ids = view.near(kinks)
    if len(ids) < view.rows.count:
        ids = union(ids, centre.near(kinks))
    ids = ids[~among(ids, batch.ids)]
    leads, error = view.leads(ids), np.zeros(len(ids))
    for kink in kinks:
        below = centre.shares(ids, kink, batch.smoothing)
        error += np.where(leads > kink, below, below - 1) * (leads - kink)
    wrong = error > ROUNDING * batch.family.lead_scale
    ids, error = ids[wrong], error[wrong]
    # The optimum lies between the guess and here, so those nearest a kink at the guess are the
    # likeliest to matter. The worst ones stop the next solve from straying.
    most = max(len(batch.ids), view.rows.width, 20)
    nearest = np.argsort(np.abs(centre.leads(ids)[:, None] - kinks).min(axis=1))[:most]
    return union(ids[nearest], ids[np.argsort(-error)[: most // 2]])


def distinct_rows(rows: Rows, ids: Indices) -> Indices:
    """The first of each set of equal rows, in the given order."""
    fingerprints = rows.take(ids) @ np.cos(np.arange(1.0, rows.width + 1) ** 2)
    return ids[np.sort(np.unique(fingerprints.astype(np.float32), return_index=True)[1])]
