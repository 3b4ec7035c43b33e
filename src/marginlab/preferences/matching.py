"""Which rows of a model stand for which statements."""

from collections.abc import Sequence

import numpy as np

from marginlab.reduction import RowTable
from marginlab.solving import Indices
from marginlab_models import RowSet

#: The two sides, as positions in a list of tables: the preferences and the indifferences.
STRICT, TIED = 0, 1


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
