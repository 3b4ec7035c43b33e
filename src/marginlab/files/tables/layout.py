"""Where the table is among titles, empty rows and notes."""

import re
from collections import Counter

import numpy as np

from marginlab.errors import InputError
from marginlab.files.numerals import MISSING, is_number
from marginlab.files.tables.cells import Cells, filled
from marginlab.files.tables.directions import Stated, header_below, take_stated

#: How many rows that are not empty decide the layout.
HEAD_ROWS = 60

_NOTE = re.compile(r"```|[#*]+\s|(notes?|sources?|quelle|fuente|fonte|πηγή)\s?:", re.IGNORECASE)


def find_start(cells: Cells, header: bool) -> int:
    """The position of the table's first row, among rows of which none is empty."""
    lines = cells.lines[:HEAD_ROWS]
    rows = list(map(cells.row, range(len(lines))))
    if header and (start := header_below(rows)) is not None:
        return start
    used = [{place for place, cell in enumerate(row) if cell != ""} for row in rows]
    counts = Counter(map(len, used))
    width = max(counts, key=lambda count: (count > 1, counts[count], count))
    if width == 1:
        return 0
    body = next(places for places in reversed(used) if len(places) == width)
    needed = body - {min(body)}  # the corner above the names of the rows may be empty

    def has_numbers(row: int) -> bool:
        return any(is_number(cell) for cell in rows[row])

    def is_heading(row: int) -> bool:
        words = all(str(rows[row][place]).lower() not in MISSING for place in needed & used[row])
        return words and needed <= used[row] and not has_numbers(row)

    def is_title(row: int) -> bool:
        first = rows[row][min(used[row])]
        if len(used[row]) == 1:
            # Without a header, a lone name that the table uses too is half a statement.
            known = not header and any(first in other for other in rows[row + 1 :])
            return not known and (used[row] != needed or is_heading(row + 1))
        if not header:
            return bool(_NOTE.match(str(first)))
        # Several cells are a title only if a better header follows them.
        if needed <= used[row]:
            apart = lines[row + 1] > lines[row] + 1 or bool(_NOTE.match(str(first)))
            return apart and is_heading(row + 1) and has_numbers(-1)
        below = next((r for r in range(row + 1, len(rows)) if needed <= used[r]), row)
        return is_heading(below) and any(map(has_numbers, range(below + 1, len(rows))))

    return next((row for row in range(len(rows) - 1) if not is_title(row)), len(rows) - 1)


def trim(cells: Cells, header: bool, index: bool | str) -> Stated:
    """Set apart the header and what is said about the columns. Drop empty rows and notes."""
    counts = _filled_cells(cells)
    if not counts.any():
        raise InputError(f"{cells.source} is empty.")
    if not counts.all():
        cells.keep(counts > 0)
    if cells.header is None:
        cells.set_header(cells, start := find_start(cells, header))
        cells.keep(slice(start + header, None))
    stated = take_stated(cells, index) if header else Stated(cells.source)
    cells.keep(slice(_find_end(cells, header)))
    return stated


def _filled_cells(cells: Cells, rows: slice = slice(None)) -> np.ndarray:
    return sum((filled(column[rows]) for column in cells.columns), np.zeros(1, dtype=np.int32))


def _find_end(cells: Cells, header: bool) -> int:
    """A last row that merely lacks its values is no note: it stays, and is reported."""
    width = _filled_cells(cells, slice(HEAD_ROWS)).max(initial=0)
    end = len(cells.lines)
    for row in range(end - 1, max(0, end - HEAD_ROWS), -1):
        first, *others = (cell for cell in cells.row(row) if cell != "")
        marked = bool(_NOTE.match(str(first)))
        if any(map(is_number, others)) and not (marked and len(others) + 1 < width):
            break
        prose = not others or " " in str(first) or str(first).endswith(":")
        if not marked and (is_number(first) or (len(others) + 1) * 2 > width or not prose):
            break
        if not header and any(
            first in column[:row] for column in cells.columns if column.dtype == object
        ):
            break
        if marked or cells.lines[row] > cells.lines[row - 1] + 1:
            end = row
    return end
