"""Which rows, and how many, go into a reduced model. This affects speed, never the answer."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from marginlab.errors import LimitError

from ..program import Indices
from .batch import Batch
from .rows import Rows, View, spread, union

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
    return count > (200 + 4 * width if cost is None else 150 + 3 * width)


def band_size(count: int, width: int) -> int:
    """How many rows the guess may leave undecided. At most ``width`` distinct ones bind."""
    few = min(width + 10, max(count // 12, 30))
    # With very many rows, another pass over them costs more than a larger model does.
    return max(few, min(count // (400 * width), 10_000 // width))


def newton_steps(count: int, width: int, plain: bool) -> int:
    """As many steps as cost a fifth of the whole model's solve, and enough for an easy case.

    A ``plain`` step needs no solver, so beside a solve with many columns it costs next to nothing.
    With few rows a column, though, a further guess mostly leads to rounds that are given up.
    """
    further = max(width - 100, 0) / 2 if plain and count > 4 * width else 0
    return int(np.clip(8 + count / max(width, 20) + further, 14, 200))


def united(first: Sequence[Indices], second: Sequence[Indices]) -> list[Indices]:
    return [union(*pair) for pair in zip(first, second, strict=True)]


def first_rows(families: Sequence[Rows], most: int) -> list[Indices]:
    """The rows that are tightest along the mean row, which is a fair first direction."""
    strict = [rows.total for rows in families if not rows.two_sided]
    mean = np.sum([total.rows for total in strict], axis=0) / sum(total.mass for total in strict)
    # So short an x leaves every row violated, and keeps their order.
    x = mean / (1e3 * np.dot(mean, mean) or 1.0)
    nothing = [np.zeros(0, np.intp)] * len(families)
    return united(nothing, worst_rows([rows.at(x) for rows in families], nothing, most)[0])


def worst_rows(
    views: Sequence[View], kept: Sequence[Indices], most: int
) -> tuple[list[Indices], float]:
    """The worst violated rows that are not kept yet, and their largest shortfall."""
    added, worst = [], 0.0
    for view, old in zip(views, kept, strict=True):
        ids = view.extremes()
        short = view.shortfalls(ids)
        if len(ids) > 1000 + len(old):  # spares the test below a million rows
            top = np.argpartition(short, -1000 - len(old))[-1000 - len(old) :]
            top = np.concatenate([top, spread(len(ids), 4 * most)])
            ids, short = ids[top], short[top]
        new = ~_among(ids, old)
        worst = max(worst, short[new].max(initial=0.0))
        new &= short > _ROUNDING
        ids = ids[new][np.argsort(-short[new])]
        chosen = _distinct(view.rows, ids[: 2 * most]) if len(ids) > most else ids
        added.append(
            (_distinct(view.rows, ids) if len(chosen) < most < len(ids) else chosen)[:most]
        )
    return added, float(worst)


def sampled_rows(families: Sequence[Rows]) -> list[Indices]:
    """A sample whose solve costs little beside the one that follows."""
    samples = []
    for rows in families:
        size = int(np.clip(rows.count // 25, 20, 20 * rows.width + 100))
        samples.append(union(rows.at(np.zeros(rows.width)).between(-np.inf, np.inf, size)[0]))
    return samples


def short_rows(views: Sequence[View], kept: Sequence[Indices]) -> tuple[list[Indices], float]:
    """For p ≠ 1, where every row with a shortfall is needed: those to add, and the largest."""
    added, worst = [], 0.0
    for view, old in zip(views, kept, strict=True):
        rows = view.rows
        high = np.inf if rows.two_sided else rows.target
        check_size(view.between(-np.inf, high, 1)[1] // 2, [rows])
        ids = view.between(-np.inf, high, MAX_MODEL_TERMS)[0]
        short = view.shortfalls(ids[~_among(ids, old)])
        worst = max(worst, short.max(initial=0.0))
        if short.max(initial=0.0) <= _ROUNDING:
            ids = ids[:0]
        elif len(old) < len(ids) / 80 and len(old) < 50 * rows.width + 300:
            ids = ids[spread(len(ids), 8 * len(old) + 10)]
        else:
            # Rows about to fall short save another solve of a large model. The smaller the last
            # model was beside this one, the further its margins may still move.
            reach = 0.15 if len(old) > len(ids) / 4 else 0.8
            ids = view.between(-np.inf, high + reach * abs(rows.target), MAX_MODEL_TERMS)[0]
            ids = rows.all_ids() if len(ids) > rows.count / 2 else ids
        added.append(ids)
    return added, float(worst)


def tightest_rows(views: Sequence[View], kept: Sequence[Indices], room: int) -> list[Indices]:
    """The kept rows that bind, and the next tightest while there is room."""
    result = []
    for view, ids in zip(views, kept, strict=True):
        short = view.shortfalls(ids)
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
        new = new[~_among(new, old)]
        added.append(
            new[spread(len(new), 20 * rows.width)] if len(old) < 60 * rows.width else new[:0]
        )
    return added


def rows_near_hinge(
    centres: Sequence[View], smoothing: float, converged: bool
) -> tuple[list[Indices], float]:
    """The rows to keep around a guess, and the smoothing with which to split the others.

    That is 0 unless very many rows lie on the hinge. Then the guess's shares stand in for their
    duals, and a sample of them absorbs the error.
    """
    count, width = sum(view.rows.count for view in centres), centres[0].rows.width
    most, kept, split = 3 * max(width + 20, band_size(count, width)), [], 0.0
    most = most if converged else 50 * most
    for view in centres:
        target = view.rows.target
        ids, count = view.between(target - 1.5 * smoothing, target + 1.5 * smoothing, most)
        if count > most:
            ids, count = view.between(target - smoothing, target + smoothing, 20 * most)
            if count > most:
                ids, split = _distinct(view.rows, ids), smoothing
                ids = ids[spread(len(ids), most)]
        kept.append(union(ids))
    return kept, split


def misplaced_rows(views: Sequence[View], batches: Sequence[Batch]) -> list[Indices]:
    """Rows that went into the mean of one side, and now lie on the other."""
    added = []
    for view, batch in zip(views, batches, strict=True):
        assert batch.centre is not None
        ids = view.suspects()
        if len(ids) < view.rows.count:
            ids = union(ids, batch.centre.suspects())
        ids = ids[~_among(ids, batch.ids)]
        beyond = view.margins(ids) - view.rows.target
        low = batch.centre.shares(ids, batch.smoothing)
        wrong = np.where(beyond > 0, low * beyond, (low - 1) * beyond) > _ROUNDING
        ids, beyond = ids[wrong], np.abs(beyond[wrong])
        # The optimum lies between the guess and here, so those nearest the hinge at the guess
        # are the likeliest to matter. The worst ones stop the next solve from straying.
        most = max(len(batch.ids), view.rows.width, 20)
        nearest = np.argsort(np.abs(batch.centre.margins(ids) - view.rows.target))[:most]
        added.append(union(ids[nearest], ids[np.argsort(-beyond)[: most // 2]]))
    return added


def _among(ids: Indices, ordered: Indices) -> np.ndarray:
    return np.append(ordered, -1)[np.searchsorted(ordered, ids)] == ids


def _distinct(rows: Rows, ids: Indices) -> Indices:
    """The first of each set of equal rows, in the given order."""
    fingerprints = rows.take(ids) @ np.cos(np.arange(1.0, rows.width + 1) ** 2)
    return ids[np.sort(np.unique(fingerprints.astype(np.float32), return_index=True)[1])]
