"""Which rows, and how many, go into a reduced model. This affects speed, never the answer."""

import itertools
import time
from collections.abc import Sequence

import numpy as np

from marginlab.solving import Indices, Mask, Vector, unchecked_point

from ..generation import generate_rows
from ..programs.assembly import Assembly
from ..programs.batch import Batch
from ..programs.row_program import Family, RowProgram
from ..rows.source import Rows, View, evenly_spaced, union

NO_ROWS = np.zeros(0, np.intp)

#: A lead this close to a breakpoint, as a share of the family's ``lead_scale``, is on it.
ROUNDING = 1e-9
#: Of very many violated rows, only this many of the worst are ranked.
_RANKED = 1000
#: The most rows on a breakpoint that are looked at, among which few are distinct.
_ON_BREAKPOINT = 20_000
#: Rows with room are dropped between rounds, which could cycle. This many rounds are plenty.
_MOST_ROUNDS = 60
#: An interior-point solver's leads are right to about this share of their scale.
_PRECISION = 1e-6


def worth_reducing(count: int, width: int, hard: bool) -> bool:
    """Whether there are more rows than a few rounds would take. The constants are measured."""
    return count > (200 + 4 * width if hard else 150 + 3 * width)


def rows_a_round(problem: RowProgram) -> int:
    """How many violated rows to add at a time. At most ``freedom`` of them will bind."""
    # Each row then brings cones with it, so fewer are quicker.
    return problem.freedom + 10 if problem.is_mostly_lengths else 3 * problem.freedom + 30


def band_size(count: int, width: int) -> int:
    """How many rows the guess may leave undecided. At most ``width`` distinct ones bind."""
    few = min(width + 10, max(count // 12, 30))
    # With very many rows, another pass over them costs more than a larger model does.
    return max(few, min(count // (400 * width), 10_000 // width))


def united(first: Sequence[Indices], second: Sequence[Indices]) -> list[Indices]:
    return [union(*pair) for pair in zip(first, second, strict=True)]


def first_rows(problem: RowProgram) -> list[Indices]:
    """Under hard limits: the rows that are tightest along the mean row, a fair first direction."""
    direction = np.zeros(problem.base.columns)
    for family in problem.families:
        side = np.isfinite([family.loss.lower, family.loss.upper]) @ [1.0, -1.0]
        direction += side * family.in_base(family.rows.total.rows, len(direction))
    most, kept = rows_a_round(problem), []
    for family in problem.families:
        # A limit that hardly any lead meets ranks the rows.
        far = 2 * float(np.abs(family.x(direction)) @ family.rows.column_sizes) + 1
        limits = (far, np.inf) if family.loss.lower > -np.inf else (-np.inf, -far)
        kept.append(union(violated_rows(family.at(direction), *limits, NO_ROWS, most)))
    return kept


def binding_rows(problem: RowProgram, kept: list[Indices], deadline: float) -> list[Indices]:
    """A guess at the rows that bind under hard limits, by row generation with unchecked solves.

    A few that nearly bind come too. If a solve fails, it returns the rows of that solve.
    """
    families, most, rounds = problem.families, rows_a_round(problem), itertools.count()

    def solve(kept: list[Indices]) -> list[View] | None:
        if next(rounds) > _MOST_ROUNDS:
            return None
        assembly = Assembly(problem.base)
        for family, ids in zip(families, kept, strict=True):
            assembly.add_batch(Batch.plain(family, ids), family.loss.linear_program)
        seconds = max(deadline - time.monotonic(), 1e-3)
        z = unchecked_point(assembly.program(), seconds, only_optimal=True)
        return None if z is None else problem.views(z)

    def tightest(views: list[View], kept: list[Indices], room: int) -> list[Indices]:
        return [
            tightest_rows(view, family.loss.lower, family.loss.upper, ids, room)
            for family, view, ids in zip(families, views, kept, strict=True)
        ]

    def separate(views: list[View] | None, kept: list[Indices]) -> list[Indices] | None:
        if views is None:
            return None
        added = []
        for family, view, ids in zip(families, views, kept, strict=True):
            slack, loss = _PRECISION * family.lead_scale, family.loss
            limits = loss.lower - slack, loss.upper + slack
            added.append(violated_rows(view, *limits, ids, most, thorough=False))
        if not any(map(len, added)):
            return None
        return united(tightest(views, kept, most), added)

    views, kept, _ = generate_rows(kept, solve, separate, deadline)
    return kept if views is None else tightest(views, kept, problem.freedom + 2)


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
            chosen = _distinct(view.rows, ids[: 2 * most])
            return (chosen if len(chosen) >= most else _distinct(view.rows, ids))[:most]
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
    new = _distinct(rows, np.concatenate([kept, *on]))
    new = new[~among(new, kept)]
    return new[evenly_spaced(len(new), 20 * rows.width)]


def rows_near_breakpoints(
    problem: RowProgram, centres: Sequence[View], smoothing: float, converged: bool
) -> tuple[list[Indices], float]:
    """The rows to keep around a guess, and the smoothing with which to split the others.

    That is 0 unless very many rows lie on a kink. Then the guess's shares stand in for their
    duals, and a sample of them absorbs the error.
    """
    most = 3 * max(problem.width + 20, band_size(problem.count, problem.width))
    most, kept, split = most if converged else 50 * most, [], 0.0
    for family, view in zip(problem.families, centres, strict=True):
        near = [NO_ROWS]
        for point in family.loss.breakpoints:
            ids, count = view.between(point - 1.5 * smoothing, point + 1.5 * smoothing, most)
            if count > most:
                ids, count = view.between(point - smoothing, point + smoothing, 20 * most)
            if count > most:
                ids, split = _distinct(view.rows, ids), smoothing
            near.append(ids[evenly_spaced(len(ids), most)])
        kept.append(union(*near))
    return kept, split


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


def among(ids: Indices, ordered: Indices) -> Mask:
    return np.append(ordered, -1)[np.searchsorted(ordered, ids)] == ids


def _distinct(rows: Rows, ids: Indices) -> Indices:
    """The first of each set of equal rows, in the given order."""
    fingerprints = rows.take(ids) @ np.cos(np.arange(1.0, rows.width + 1) ** 2)
    return ids[np.sort(np.unique(fingerprints.astype(np.float32), return_index=True)[1])]
