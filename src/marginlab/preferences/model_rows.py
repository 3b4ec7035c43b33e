"""What the model that was solved asks of each statement, read from its own rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyomo.environ as pyo

from marginlab.reduction import Result, Rows, RowTable, SolvedRows, row_duals, row_shortfalls
from marginlab.solving import Indices, Vector

from .matching import STRICT, TIED, matching_rows

#: Statements whose required leads agree this closely, relative to the leads, have one margin.
_SAME = 1e-7
#: With more rows than this, listing them to match each with its statement takes too much memory.
_MOST_LISTED = 5_000_000


@dataclass(frozen=True)
class ModelRows:
    """One family of statements in the model."""

    rows: Rows
    #: The engine's result for these very rows; or else, by row, how far each falls short of what
    #: the model asks, and its dual. Those are NaN where no row of the model is known to match.
    solved: SolvedRows | None = None
    shortfalls: Vector | None = None
    listed_duals: Vector | None = None

    def duals(self, ids: Indices) -> Vector:
        if self.solved is not None:
            return self.solved.duals(ids)
        return np.full(len(ids), np.nan) if self.listed_duals is None else self.listed_duals[ids]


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
    for positions, (short, dual) in found or [(None, _named(result, table.count, side))]:
        at = np.arange(table.count) if positions is None else positions
        np.fmax.at(shortfalls, at, short)
        duals[at] = np.nan_to_num(duals[at]) + dual
    ends = np.cumsum([rows.count for rows in table.parts])[:-1]
    by_family = zip(table.parts, np.split(shortfalls, ends), np.split(duals, ends), strict=True)
    return [ModelRows(rows, None, short, dual) for rows, short, dual in by_family]


def _listed(result: Result, part: Any, solved: list[SolvedRows] | None) -> tuple[Any, Any]:
    if solved:
        parts = [(f, f.batch.family.loss.target, f.batch.family.rows.all_ids()) for f in solved]
        return (
            np.concatenate([target - f.view.leads(ids) for f, target, ids in parts]),
            np.concatenate([f.duals(ids) for f, _, ids in parts]),
        )
    written = [c for c in part.components if c.ctype is pyo.Constraint]
    named = [c for c in written if c.local_name in ("margin", "tie")] or written
    return _written(result, named[0] if len(named) == 1 else None, len(part.data))


def _named(result: Result, count: int, side: int) -> tuple[Any, Any]:
    """Without ``add_rows``, the rows are found by their public names."""
    return _written(result, result.model.component(("margin", "tie")[side]), count)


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
