"""Which rows, and how many, go into a reduced model. These choices affect speed, never the answer."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from marginlab.errors import LimitError

from ..program import Indices, Vector
from .batch import Batch
from .rows import Rows, View, spread

#: The most coefficients in one Pyomo model. Each takes about 200 bytes on its way to the solver.
MAX_MODEL_TERMS = 40_000_000

#: A margin this close to its target is on it.
_ROUNDING = 1e-9


def check_size(count: int, families: Sequence[Rows]) -> None:
    # A row's own objects weigh as much as about five terms.
    if count * (max(rows.terms_a_row for rows in families) + 5) > MAX_MODEL_TERMS:
        raise LimitError(
            f"This needs a model with {count:,} rows, past the limit of {MAX_MODEL_TERMS:,} "
            "coefficients. Far fewer rows do with a hard margin or p=1, and `edit_weights` in "
            "place of `edit` or a builder of your own."
        )


def worth_reducing(count: int, width: int, cost: float | None) -> bool:
    return count > (200 + 4 * width if cost is None else 150 + 2 * width)


def band_size(count: int, width: int) -> int:
    """How many rows the guess may leave undecided. At most ``width`` distinct ones bind."""
    return min(width + 10, max(count // 12, 30))


def first_rows(families: Sequence[Rows], hard: bool) -> list[Indices]:
    """The rows that are tightest along the sum of all rows, which is a fair first direction."""
    direction = sum(
        (rows.total.rows for rows in families if not rows.two_sided), np.zeros(families[0].width)
    )
    direction = direction / (np.linalg.norm(direction) or 1.0)
    chosen = []
    for rows in families:
        # So short an x leaves every row violated, and keeps their order.
        view = rows.at(
            direction / (1e3 * np.abs(rows.total.rows).max() / max(rows.total.mass, 1) or 1)
        )
        most = 2 * rows.width + 10
        ids = view.extremes()
        if hard and not rows.two_sided:
            chosen.append(np.unique(_largest(rows, ids, view.shortfalls(ids), most)))
        else:
            chosen.append(np.unique(view.between(-np.inf, np.inf, most if hard else 10 * most)[0]))
    return chosen


def violated_rows(
    views: Sequence[View], kept: Sequence[Indices], hard: bool
) -> tuple[list[Indices], float]:
    """Rows to add, and the largest shortfall among those left out."""
    added, worst = [], 0.0
    for view, old in zip(views, kept, strict=True):
        rows = view.rows
        if hard:
            ids = view.extremes()
        else:
            high = np.inf if rows.two_sided else rows.target
            check_size(view.between(-np.inf, high, 1)[1] // 2, [rows])
            ids = view.between(-np.inf, high, MAX_MODEL_TERMS)[0]
        ids = ids[~np.isin(ids, old)] if len(ids) else ids
        short = view.shortfalls(ids)
        worst = max(worst, short.max(initial=0.0))
        ids, short = ids[short > _ROUNDING], short[short > _ROUNDING]
        if hard:
            ids = _largest(rows, ids, short, 2 * rows.width + 10)
        elif len(ids) and len(old) < len(ids) / 8:
            ids = ids[spread(len(ids), len(old) * 8 + 10)]
        elif len(ids):  # those about to be violated save another solve of a large model
            ids = view.between(-np.inf, high + 0.15 * abs(rows.target), MAX_MODEL_TERMS)[0]
        added.append(ids)
    return added, float(worst)


def tightest_rows(views: Sequence[View], kept: Sequence[Indices]) -> list[Indices]:
    """The kept rows that bind, and a few that nearly do."""
    result = []
    for view, ids in zip(views, kept, strict=True):
        short = view.shortfalls(ids)
        room = 3 * view.rows.width // 2 + 5
        edge = np.sort(short)[-room] if len(ids) > room else -np.inf
        result.append(ids[short >= min(edge, -1e-6)])
    return result


def rows_on_hinge(views: Sequence[View], kept: Sequence[Indices]) -> list[Indices]:
    """Rows at their target that were left out. They may pin down an optimum that looks free."""
    added = []
    for view, old in zip(views, kept, strict=True):
        rows = view.rows
        ids = view.between(rows.target - _ROUNDING, rows.target + _ROUNDING, 20_000)[0]
        new = _distinct(rows, np.concatenate([old, ids]))
        new = np.setdiff1d(new, old)
        added.append(
            new[spread(len(new), 20 * rows.width)] if len(old) < 60 * rows.width else new[:0]
        )
    return added


def rows_near_hinge(centres: Sequence[View], smoothing: float) -> tuple[list[Indices], float]:
    """The rows to keep around a guess, and the smoothing with which to split the others.

    That is 0 unless very many rows lie on the hinge. Then the guess's shares stand in for their
    duals, and a sample of them absorbs the error.
    """
    most, kept, split = min(4 * centres[0].rows.width + 60, 3000), [], 0.0
    for view in centres:
        target = view.rows.target
        ids, count = view.between(target - 1.5 * smoothing, target + 1.5 * smoothing, most)
        if count > most:
            ids, count = view.between(target - smoothing, target + smoothing, 20 * most)
            if count > most:
                ids, split = _distinct(view.rows, ids), smoothing
                ids = ids[spread(len(ids), most)]
        kept.append(np.unique(ids))
    return kept, split


def misplaced_rows(views: Sequence[View], batches: Sequence[Batch]) -> list[Indices]:
    """Rows that went into the mean of one side, and now lie on the other."""
    added = []
    for view, batch in zip(views, batches, strict=True):
        assert batch.centre is not None
        ids = np.setdiff1d(view.suspects(), batch.ids, assume_unique=True)
        beyond = view.margins(ids) - view.rows.target
        low = batch.centre.shares(ids, batch.smoothing)
        wrong = np.where(beyond > 0, low * beyond, (low - 1) * beyond) > _ROUNDING
        ids, beyond = ids[wrong], np.abs(beyond[wrong])
        # The optimum lies between the guess and here, so those nearest the hinge at the guess
        # are the likeliest to matter. The worst ones stop the next solve from straying.
        most = max(len(batch.ids), view.rows.width, 20)
        nearest = np.argsort(np.abs(batch.centre.margins(ids) - view.rows.target))[:most]
        added.append(np.union1d(ids[nearest], ids[np.argsort(-beyond)[: most // 2]]))
    return added


def _largest(rows: Rows, ids: Indices, size: Vector, most: int) -> Indices:
    """The ``most`` rows of largest size, no two of them equal."""
    if len(ids) <= most:
        return ids
    top = np.argpartition(-size, min(2 * most, len(ids) - 1))[: 2 * most]
    chosen = _distinct(rows, ids[top[np.argsort(-size[top])]])
    if len(chosen) < most:
        chosen = _distinct(rows, np.concatenate([chosen, ids[spread(len(ids), 4 * most)]]))
    return chosen[:most]


def _distinct(rows: Rows, ids: Indices) -> Indices:
    """The first of each set of equal rows, in the given order."""
    fingerprints = rows.take(ids) @ np.cos(np.arange(1.0, rows.width + 1) ** 2)
    return ids[np.sort(np.unique(fingerprints.astype(np.float32), return_index=True)[1])]
