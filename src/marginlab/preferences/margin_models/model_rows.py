"""Which rows of a model stand for which statements, and what those rows ask."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyomo.environ as pyo

from marginlab.reduction import Result, Rows, RowTable, SolvedRows, row_duals, row_shortfalls
from marginlab.solving import Indices, Vector
from marginlab_models import RowSet

#: The two sides, as positions in a list of tables: the preferences and the indifferences.
STRICT, TIED = 0, 1
#: Statements whose required leads agree this closely, relative to the leads, have one margin.
_SAME = 1e-7
#: With more rows than this, listing them to match each with its statement takes too much memory.
_MOST_LISTED = 5_000_000


class ModelRows(NamedTuple):
    """One family of statements in the solved model."""

    rows: Rows
    #: The engine's result for these very rows; or else, by row, how far each falls short of what
    #: the model asks, and its dual. Those are NaN where no row of the model is known to match.
    solved: SolvedRows | None = None
    shortfalls: Vector | None = None
    duals: Vector | None = None


def matching_rows(
    row_sets: Sequence[RowSet], tables: Sequence[RowTable], side: int
) -> list[tuple[RowSet, Indices | None]]:
    """The row sets that were made from one of the tables, each with its rows' positions there.

    The positions are None where a row set has all of the table's rows, in order.
    """
    table, other = tables[side], tables[1 - side]
    sources = [getattr(part.data, "source", None) for part in row_sets]
    unread = [part for part, source in zip(row_sets, sources, strict=True) if source is table]
    changed = [
        p for p, s in zip(row_sets, sources, strict=True) if s is not table and s is not other
    ]
    found = [(part, _positions(part, table)) for part in changed if table.was_listed]
    matches = [(part, positions) for part, positions in found if positions is not None]
    if table.count == other.count and not any(source is other for source in sources):
        # Only their order tells the two tables' rows apart.
        matches = matches[:1] if side == STRICT else matches[1:][-1:]
    in_order = np.arange(table.count if matches else 0)
    return [
        *((part, None) for part in unread),
        *((part, None if np.array_equal(at, in_order) else at) for part, at in matches),
    ]


def _positions(part: RowSet, table: RowTable) -> Indices | None:
    """A changed table goes by its index. A part of one must also hold the rows that it names."""
    data, count = part.data, table.count
    index = np.arange(len(data)) if data.index is None else np.asarray(data.index)
    is_index = index.dtype.kind in "iu" and ((index >= 0) & (index < count)).all()
    if len(data) == count:
        return index if is_index and len(np.unique(index)) == count else np.arange(count)
    if not (is_index and len(data) and data.shape[1] == table.parts[0].width):
        return None
    return index if np.array_equal(data.toarray(), table.listed()[index]) else None


def read_rows(
    result: Result, tables: Sequence[RowTable], w: Vector
) -> tuple[list[ModelRows], float]:
    """Each family's rows, and the lead that every preference is asked for; NaN if there is none."""
    found = [_table_rows(result, tables, side) for side in (STRICT, TIED) if tables[side].parts]
    return [rows for side in found for rows in side], _required_lead(found[STRICT], w)


def _table_rows(result: Result, tables: Sequence[RowTable], side: int) -> list[ModelRows]:
    table = tables[side]
    matches = [
        (p, at, result.solved_rows(p)) for p, at in matching_rows(result.row_sets, tables, side)
    ]
    if len(matches) == 1 and (solved := matches[0][2]) and result.is_unlisted(matches[0][0]):
        return [ModelRows(rows, mine) for rows, mine in zip(table.parts, solved, strict=True)]
    if result.reading is not None and all(len(part.data) > _MOST_LISTED for part, *_ in matches):
        return [ModelRows(rows) for rows in table.parts]

    # A statement with several rows falls short by the most of any, and has the sum of their duals.
    shortfalls, duals = np.full((2, table.count), np.nan)
    found = [(at, _listed(result, part, solved)) for part, at, solved in matches]
    if not found:  # without ``add_rows``, the rows are found by their public names
        named = result.model.component(("margin", "tie")[side])
        found = [(None, _written(result, named, table.count))]
    for positions, (short, dual) in found:
        at = np.arange(table.count) if positions is None else positions
        np.fmax.at(shortfalls, at, short)
        duals[at] = np.nan_to_num(duals[at]) + dual
    ends = np.cumsum([rows.count for rows in table.parts])[:-1]
    by_family = zip(table.parts, np.split(shortfalls, ends), np.split(duals, ends), strict=True)
    return [ModelRows(rows, None, short, dual) for rows, short, dual in by_family]


def _listed(result: Result, part: Any, solved: list[SolvedRows] | None) -> tuple[Any, Any]:
    if solved:
        shortfalls = [rows.shortfalls() for rows in solved]
        return np.concatenate(shortfalls), np.concatenate([rows.duals() for rows in solved])
    written = [c for c in part.components if c.ctype is pyo.Constraint]
    named = [c for c in written if c.local_name in ("margin", "tie")] or written
    return _written(result, named[0] if len(named) == 1 else None, len(part.data))


def _written(result: Result, constraint: Any, count: int) -> tuple[Any, Any]:
    size = len(constraint) if getattr(constraint, "ctype", None) is pyo.Constraint else 0
    if size == 2 * count and constraint.dim() == 2:  # an indifference's two rows, +1 and −1
        return np.nan, row_duals(result.solution, constraint).reshape(-1, 2) @ [1.0, -1.0]
    if size != count:
        return np.nan, np.nan
    short = row_shortfalls(result.solution, constraint, result.model.w)
    return short, row_duals(result.solution, constraint)


def _required_lead(families: list[ModelRows], w: Vector) -> float:
    if (solved := families[0].solved) is not None:
        rows, target = solved.batch.family.rows, solved.batch.family.loss.target
        if len(solved.x) == len(w):
            return target
        # The engine's lead is ω·d plus a shift that is the same in all rows, such as −t.
        return float(target - rows.take(rows.sample(1))[0, len(w) :] @ solved.x[len(w) :])
    if families[0].shortfalls is None:
        return np.nan
    leads = np.concatenate([f.rows.at(w).leads(f.rows.all_ids()) for f in families])
    short = np.concatenate([f.shortfalls for f in families if f.shortfalls is not None])
    leads, short = leads[~np.isnan(short)], short[~np.isnan(short)]
    if not len(leads):
        return np.nan
    # The model's rows may be the statements' times a factor, as with ``differences / 2``.
    centred, size = leads - leads.mean(), np.abs(leads).max()
    factor = -(centred @ short) / (centred @ centred) if np.ptp(leads) > 1e-4 * size else 1.0
    required = leads + short / factor if factor > 0 else np.array([-np.inf, np.inf])
    if not np.ptp(required) <= _SAME * size:
        return np.nan
    return float(np.median(required)) if abs(np.median(required)) > _SAME * size else 0.0
