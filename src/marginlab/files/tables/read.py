"""One table from a user's file: named rows, named columns, and each column of one type."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from marginlab.errors import InputError
from marginlab.files.documents import reading
from marginlab.files.names import match_names, name_key, quoted
from marginlab.files.numerals import check_decimal
from marginlab.files.source import MAX_FILE_BYTES, FilePath, decode, is_xmcda, read_bytes
from marginlab.files.tables import headings
from marginlab.files.tables.cells import Cells, as_text
from marginlab.files.tables.columns import Column, as_floats, words
from marginlab.files.tables.delimited import read_delimited
from marginlab.files.tables.layout import trim
from marginlab.files.tables.workbooks import SIGNATURES, read_sheet

#: Given the names in the header, the columns that stay text, by name or by position.
Picker = Callable[[list[str]], Iterable[str | int]]


def read_table(
    path: FilePath,
    *,
    sheet: str | int | None = None,
    index: bool | str = True,
    header: bool = True,
    text: Iterable[str | int] | bool | Picker = (),
    decimal: str | None = None,
    encoding: str | None = None,
    missing: bool = False,
) -> pd.DataFrame:
    """Read CSV, TSV, a workbook or an XMCDA performance table, as people really save them.

    Each column comes out as floats or, if it holds words or codes, as text. Whatever is unclear
    raises an InputError that names the cell. The file may be packed as .gz, .bz2, .xz or .zip.

    A row or a block of directions is no action. It gives ``attrs["minimize"]``, the columns on
    which less is better, and ``attrs["remarks"]`` says what was used or left out.

    Args:
        sheet: A workbook's sheet, by name or by number from 1. Needed if several hold a table.
        index: Whether the first column names the rows, or the heading of the column that does.
            The names stay text, and must differ. A first column with no heading always names them.
        header: Whether the first row names the columns. If not, they are numbered from 0.
        text: Columns that stay text, by name or by position (-1 is the last); True for all; or a
            function that picks them from the names in the header.
        decimal: "." or ",". By default the file's own numbers must show which it is.
        encoding: For a text file whose letters come out wrong.
        missing: Whether empty cells, NA, ? and the like become NaN. If not, they are errors among
            numbers, and stay as they are among text.
    """
    check_decimal(decimal)
    pick, named = _picker(text), [index] if isinstance(index, str) else []
    if is_xmcda(path):
        return _xmcda_table(path, bool(index), pick, missing)
    maybe_text = partial(_maybe_text, lambda names: [*pick(names), *named], index is True)
    cells = _cells(path, sheet, bool(index), header, decimal, encoding, maybe_text)
    stated = trim(cells, header, index)
    names = headings.column_names(cells, header, index is True, check=text is not True)
    if not len(cells.lines):
        raise InputError(f"{cells.source} has no rows below its header, {cells.place(None, 0)}.")
    first = next(iter(names))
    unnamed = names[first] == "" and index is not True
    with reading(cells.source):
        kept = _text_columns(dict(list(names.items())[unnamed:]), pick)
        if named:
            names = {j: name for j, name in names.items() if name != ""}
            [first] = _text_columns(names, lambda _: named)
    if index is True and first not in kept:
        headings.check_names(cells, first, names[first])
    labels = headings.row_names(cells, first, names.pop(first)) if index or unnamed else None
    values = _values(cells, names, kept, decimal, missing)
    table = pd.DataFrame({names[j]: values[j] for j in names}, labels, copy=False)
    if index:
        headings.check_summaries(table, cells, first)
    if minimize := [names[j] for j in names if stated.directions.get(j) == -1]:
        table.attrs["minimize"] = minimize
        stated.remarks.append(f"The table says that less is better on {', '.join(minimize)}.")
    if stated.remarks:
        table.attrs["remarks"] = stated.remarks
    return table


def place_of_cell(path: FilePath, row: int, column: int, **how: Any) -> str:
    """For a message: where a cell is, of a table that was read with no header and no index."""
    sheet, decimal, encoding = map(how.get, ("sheet", "decimal", "encoding"))
    cells = _cells(path, sheet, False, False, decimal, encoding, lambda top: set(range(len(top))))
    trim(cells, False, False)
    used = list(headings.column_names(cells, False, False, check=False))
    return f"{cells.source}, {cells.place(row, used[column])}"


def _cells(
    path: FilePath,
    sheet: str | int | None,
    index: bool,
    header: bool,
    decimal: str | None,
    encoding: str | None,
    maybe_text: Callable[[list[str]], set[int]],
) -> Cells:
    data = read_bytes(path, MAX_FILE_BYTES)
    if data.startswith(SIGNATURES):  # exports often carry the wrong suffix
        return read_sheet(data, str(path), sheet, least_columns=2 if index else 1)
    if sheet is not None:
        raise InputError(f"{path} is not a workbook, so it has no sheet {quoted(sheet)}.")
    data = decode(data, path, encoding).encode(errors="replace")
    return read_delimited(data, str(path), header, decimal, maybe_text)


def _values(
    cells: Cells, names: dict[int, Any], text: set[int], decimal: str | None, missing: bool
) -> dict[int, np.ndarray]:
    """Each column as floats or as text, by its place in the file."""

    def where(column: int, row: int) -> str:
        name = names[column]  # without a header it is a number from 0
        shown = quoted(name) if isinstance(name, str) else column + 1
        return f"{cells.source}, {cells.place(row, column)}, column {shown}"

    values, numerals = {}, {}
    for j in names:
        column = cells.columns[j]
        if j not in text and (floats := as_floats(column, partial(where, j), missing)) is not None:
            values[j] = floats
        elif j in text or (read := Column.read(column, partial(where, j))).holds_words():
            values[j] = words(column, missing)
        else:
            numerals[j] = read
    # A column that could have either decimal mark gets that of the others.
    marks = cells.marks.union(*(column.marks for column in numerals.values()))
    usual = marks.pop() if len(marks) == 1 else None
    commas = cells.separator == ","
    return values | {j: c.numbers(decimal, usual, missing, commas) for j, c in numerals.items()}


def _picker(text: Iterable[str | int] | bool | Picker) -> Picker:
    if callable(text):
        return text
    if isinstance(text, bool):
        return lambda names: range(len(names) if text else 0)
    listed = [text] if isinstance(text, str) else list(text)
    return lambda _: listed


def _xmcda_table(path: FilePath, index: bool, pick: Picker, missing: bool) -> pd.DataFrame:
    from marginlab.files.xmcda.parts import read_xmcda

    content = read_xmcda(path)
    table = content.table
    if table is None or table.empty:
        raise InputError(f"{path} holds no <performanceTable> with values.")
    if not missing and (gaps := np.argwhere(table.isna())).size:
        row, column = table.index[gaps[0, 0]], table.columns[gaps[0, 1]]
        raise InputError(f"{path}: {quoted(row)} has no value on {quoted(column)}.")
    if content.minimize:
        table.attrs["minimize"] = content.minimize
    names = dict(enumerate([table.index.name, *table.columns]))
    with reading(path):
        for j in _text_columns(names, pick) - {0}:
            table[names[j]] = table[names[j]].map(as_text, na_action="ignore")
        return table if index else table.reset_index()


def _maybe_text(pick: Picker, index: bool, row: list[str]) -> set[int]:
    """The columns that may have to stay text, going by the first row. One too many costs time."""
    used = [j for j, name in enumerate(row) if name]
    named = list(pick([headings.one_line(row[j]) for j in used]))
    places = [place % len(row) for place in named if isinstance(place, int)]
    if places and len(used) < len(row):
        return set(range(len(row)))
    keys = set(map(name_key, named))
    return {*range(used[0] + index), *places, *(j for j in used if name_key(row[j]) in keys)}


def _text_columns(names: dict[int, Any], pick: Picker) -> set[int]:
    places = list(names)
    by_name = {name: j for j, name in names.items()}
    kept = set()
    for column in pick(list(by_name)):
        if isinstance(column, int) and -len(places) <= column < len(places):
            kept.add(places[column])
        else:
            kept.add(by_name[match_names([column], by_name, "column")[0]])
    return kept
