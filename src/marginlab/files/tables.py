"""One table from a user's file: named rows, named columns, and each column of one type."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from marginlab.errors import InputError
from marginlab.files.cells import Cells, as_text, filled
from marginlab.files.columns import Column, as_floats, words
from marginlab.files.delimited import read_delimited
from marginlab.files.documents import reading
from marginlab.files.layout import trim
from marginlab.files.names import match_names, name_key, quoted
from marginlab.files.numerals import MISSING, check_decimal, is_number, read_numeral
from marginlab.files.source import MAX_FILE_BYTES, FilePath, decode, is_xmcda, read_bytes, suffix_of
from marginlab.files.workbooks import SIGNATURES, read_sheet

#: Given the names in the header, the columns that stay text, by name or by position.
Picker = Callable[[list[str]], Iterable[str | int]]

_OTHER_FORMAT = re.compile(rb'\s*(\{\s*"|\[\s*[\[{]|<(\?xml|!doctype|html|table)|%PDF)', re.I)
_TOTALS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "συνολο"}
_IDENTIFIER = re.compile(
    r"(.*[ _.-])?(id|no|nr|num|number|name|code|label|key|index|ref|version|year)\.?|[#№]|n°?|row"
    r"|action|alternative|option|item|variant|"
)


class NoNames(InputError):
    """The first column holds scores."""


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
        sheet: A workbook's sheet, by name or by number from 1. Needed if several are in use.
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
    data = read_bytes(path, MAX_FILE_BYTES)
    if data.startswith(SIGNATURES):  # exports often carry the wrong suffix
        cells = read_sheet(data, str(path), sheet)
    elif sheet is not None:
        raise InputError(f"{path} is not a workbook, so it has no sheet {quoted(sheet)}.")
    else:
        data = decode(data, path, encoding).encode(errors="replace")
        if _OTHER_FORMAT.match(data[:200]):
            raise InputError(f"{path} is not a table in CSV, TSV, xlsx, ods or XMCDA (*.xml).")
        spaces = suffix_of(path) not in (".csv", ".tsv")
        maybe_text = partial(_maybe_text, lambda names: [*pick(names), *named], index is True)
        cells = read_delimited(data, str(path), header, decimal, maybe_text, spaces)
    del data
    stated = trim(cells, header, index)
    names = _column_names(cells, header, index is True, check=text is not True)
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
        _check_names(cells, first, names[first])
    labels = _row_names(cells, first, names.pop(first)) if index or unnamed else None

    def where(column: int, row: int) -> str:
        name = quoted(names[column]) if header else column + 1
        return f"{cells.source}, {cells.place(row, column)}, column {name}"

    values: dict[int, Any] = {}
    unread = {}
    for j in names:
        column = cells.columns[j]
        if j in kept:
            values[j] = words(column, missing)
        elif (floats := as_floats(column, partial(where, j), missing)) is not None:
            values[j] = floats
        elif (read := Column.read(column, partial(where, j))).holds_words():
            values[j] = words(column, missing)
        else:
            values[j], unread[j] = None, read
    marks = cells.marks.union(*(column.marks for column in unread.values()))
    usual = marks.pop() if len(marks) == 1 else None
    for j, read in unread.items():
        values[j] = read.numbers(decimal, usual, missing, cells.separator == ",")
    table = pd.DataFrame({names[j]: column for j, column in values.items()}, labels, copy=False)
    if index:
        _check_total(table, cells, first)
    if minimize := [names[j] for j in names if stated.directions.get(j) == -1]:
        table.attrs["minimize"] = minimize
        stated.remarks.append(f"The table says that less is better on {', '.join(minimize)}.")
    if stated.remarks:
        table.attrs["remarks"] = stated.remarks
    return table


def _picker(text: Iterable[str | int] | bool | Picker) -> Picker:
    if callable(text):
        return text
    if isinstance(text, bool):
        return lambda names: range(len(names) if text else 0)
    listed = [text] if isinstance(text, str) else list(text)
    return lambda _: listed


def _xmcda_table(path: FilePath, index: bool, pick: Picker, missing: bool) -> pd.DataFrame:
    from .xmcda.parts import read_xmcda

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
    named = list(pick([_title(row[j]) for j in used]))
    places = [place % len(row) for place in named if isinstance(place, int)]
    if places and len(used) < len(row):
        return set(range(len(row)))
    keys = set(map(name_key, named))
    return {*range(used[0] + index), *places, *(j for j in used if name_key(row[j]) in keys)}


def _column_names(cells: Cells, header: bool, index: bool, check: bool) -> dict[int, Any]:
    """The name of each column in use, by its place in the file."""
    top = [_title(cell) for cell in cells.header or ()]
    used = [j for j, column in enumerate(cells.columns) if top[j] or filled(column).any()]
    if not header:
        return {j: number for number, j in enumerate(used)}
    if check:
        _check_header(cells, {j: top[j] for j in used}, index)
    seen = set()
    for j in used:
        if not top[j] and j != used[0]:
            row = int(filled(cells.columns[j]).argmax())
            hint = " Name the column, or delete it."
            if cells.separator == "," and not any(top[j:]):
                hint += " A cell that holds a comma needs quotation marks."
            raise InputError(
                f"{cells.source}, {cells.place(row, j)}: {quoted(as_text(cells.columns[j][row]))} "
                f"is in column {j + 1}, which has no name in the header ({cells.place(None, j)})."
                + hint
            )
        if top[j] in seen:
            raise InputError(
                f"{cells.source}, {cells.place(None, j)}: two columns are named {quoted(top[j])}."
            )
        seen.add(top[j])
    return {j: top[j] for j in used}


def _check_header(cells: Cells, names: dict[int, str], index: bool) -> None:
    """A file without a header would lose its first row. Years and counts can be names, though."""
    titles = list(names.values())[index:]
    if not titles:
        raise InputError(
            f"{cells.source} has only one column, {quoted(next(iter(names.values())))}. "
            "Separate the columns by commas, semicolons or tabs."
        )
    if all(re.fullmatch("(19|20)[0-9][0-9]", title) for title in titles) and len(titles) > 1:
        return
    counted = any(titles == [str(n + k) for n in range(len(titles))] for k in (0, 1))
    if counted and (len(titles) > 2 or "" in names.values()):
        return
    # Words may head any column; a number above numbers is most likely one of them.
    below = cells.row(0) if len(cells.lines) else [""] * len(cells.columns)
    above_numbers = [j for j in list(names)[index:] if is_number(below[j])]
    numbers = [j for j in above_numbers if is_number(names[j])]
    if numbers and all(j in numbers or names[j].lower() in MISSING for j in above_numbers):
        j = numbers[0]
        raise InputError(
            f"{cells.source}, {cells.place(None, j)}: {quoted(names[j])} is a number, so the "
            "header seems to be missing. Add a first row that names the columns."
        )


def names_rows(heading: object) -> bool:
    """Whether a heading, such as "id" or "order no.", says that its numbers are names."""
    spaced = re.sub("(?<=[a-z])(?=I[Dd]$)", " ", str(heading or ""))
    return bool(_IDENTIFIER.fullmatch(name_key(spaced)))


def _check_names(cells: Cells, column: int, title: Any) -> None:
    """Numbers can be names if they are whole and differ. Others are measurements."""
    sample = [as_text(cell) for cell in cells.columns[column][:1000].tolist()]
    sample = [cell for cell in sample if cell.lower() not in MISSING]
    numerals = {cell: numeral for cell in sample if (numeral := read_numeral(cell))}
    numbers = [cell for cell in sample if cell in numerals]
    if 2 * len(numbers) <= len(sample) or title == 0 or names_rows(title):
        return
    # "1st" and "2nd" are names, but "62 m²" and "70 m²" are not.
    if len({numeral.unit for numeral in numerals.values()}) > 1:
        return
    if len(numerals) < len(numbers) or not all(map(str.isdecimal, numbers)):
        raise NoNames(
            f"{cells.source}: the first column, {quoted(title)}, holds measurements, not the names "
            f"of the rows. Add a column of names, or pass index=False or index={quoted(title)}."
        )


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


def _title(cell: Any) -> str:
    """A heading on one line, however it was wrapped."""
    return " ".join(part.strip() for part in as_text(cell).splitlines())


def _row_names(cells: Cells, column: int, title: Any) -> pd.Index:
    names = words(cells.columns[column], missing=False)
    labels = pd.Index(names, name=title or None)
    if (empty := names == "").any():
        place = cells.place(int(empty.argmax()), column)
        raise InputError(f"{cells.source}, {place}: the row has no name in its first column.")
    if not labels.is_unique:
        second = int(labels.duplicated().argmax())
        first = int((names == names[second]).argmax())
        raise InputError(
            f"{cells.source}, {cells.place(second, column)}: the name {quoted(names[second])} is "
            f"also in {cells.place(first, column)}. The first column must name each row once."
        )
    return labels


def _check_total(table: pd.DataFrame, cells: Cells, column: int) -> None:
    """A row of totals would pass for the best action, and stretch every range."""
    if len(table) > 2 and name_key(table.index[-1]).rstrip(":") in _TOTALS:
        numbers = table.select_dtypes(float).to_numpy()
        if np.isclose(np.nansum(numbers[:-1], axis=0), numbers[-1], rtol=1e-3).any():
            raise InputError(
                f"{cells.source}, {cells.place(len(table) - 1, column)}: "
                f"{quoted(table.index[-1])} adds up the rows above it. Delete that row."
            )
