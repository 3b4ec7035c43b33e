"""What the readers of CSV and of workbooks hand on: cells that know where they came from."""

import re
import unicodedata
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from marginlab.errors import LimitError
from marginlab.files.names import INVISIBLE

MAX_CELLS = 200_000_000
MAX_SHEET_CELLS = 30_000_000  # where each costs more: workbooks and XMCDA
MAX_COLUMNS = 20_000

#: Text that a spreadsheet would run. In CSV it has an apostrophe before it.
FORMULA = re.compile(r"['\s]*[-=+@]")


@dataclass
class Cells:
    """A rectangle of a file, by column.

    A column is an array of floats, NaN where empty, or of objects: tidy text, "" where empty, and
    the numbers that the file itself marks as such.
    """

    source: str  # the file, and the sheet, as messages name them
    columns: list[np.ndarray]
    lines: np.ndarray  # the line or row of the file that each row is on
    separator: str | None = None  # None in a workbook
    marks: set[str] = field(default_factory=set)  # decimal marks in the columns of floats
    header: list[Any] | None = None  # once it is found, and no longer among the rows
    header_line: int = 0
    above: dict[int, Any] = field(default_factory=dict)  # the rows above the header, by line

    def place(self, row: int | None, column: int) -> str:
        """Where a cell is, as its user would look for it. The row None is the header."""
        line = self.header_line if row is None else self.lines[row]
        if self.separator:
            return f"line {line}"
        letters = ""
        while column >= 0:
            letters = chr(ord("A") + column % 26) + letters
            column = column // 26 - 1
        return f"cell {letters}{line}"

    def row(self, row: int) -> list[Any]:
        return ["" if (cell := column[row]) != cell else cell for column in self.columns]

    def set_header(self, head: "Cells", row: int) -> None:
        self.header, self.header_line = head.row(row), head.lines[row]
        self.above = {head.lines[k]: head.row(k) for k in range(row)}

    def keep(self, rows: slice | np.ndarray) -> None:
        self.columns = [column[rows] for column in self.columns]
        self.lines = self.lines[rows]


def check_size(rows: int, columns: int, source: str, limit: int = MAX_CELLS) -> None:
    if columns > MAX_COLUMNS or rows * columns > limit:
        raise LimitError(
            f"{source} spans {rows:,} rows and {columns:,} columns. The limits are {limit:,} cells "
            f"and {MAX_COLUMNS:,} columns. Delete stray cells, and what you do not need."
        )


def filled(column: np.ndarray) -> np.ndarray:
    return column != "" if column.dtype == object else ~np.isnan(column)


def tidy_column(column: np.ndarray, escaped: bool = True) -> np.ndarray:
    """``escaped`` is for CSV, whose text may be wrapped to keep spreadsheets from changing it."""
    cells = column.tolist()
    kinds = set(map(type, cells))
    if kinds <= {str}:
        whole = "".join(cells)
        if whole.isascii() and not any(special in whole for special in "\0'="):
            return np.array(list(map(str.strip, cells)), dtype=object)
    elif kinds <= {float, int} and not escaped:
        return column
    return np.array([_tidy(cell, escaped) for cell in cells], dtype=object)


def _tidy(cell: Any, escaped: bool) -> Any:
    """A number as it is, and anything else as text without what people cannot see in it."""
    if type(cell) in (float, int):
        return cell if cell == cell else ""
    if isinstance(cell, bool):
        return str(cell).upper()
    text = str(cell)
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(INVISIBLE))
    text = text.replace("\0", "").strip()
    if escaped and text[:1] == "'" and FORMULA.match(text):
        return text[1:].strip()
    if escaped and text[:2] == '="' and text[-1] == '"' and text.count('"') == 2:  # as in ="007"
        return text[2:-1].strip()
    return text


def as_text(cell: Any) -> str:
    """A cell as a spreadsheet shows it: the number 7 is "7"."""
    return cell if isinstance(cell, str) else repr(float(cell)).removesuffix(".0")
