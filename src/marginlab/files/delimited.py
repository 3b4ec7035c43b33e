"""The cells of CSV, TSV and other delimited text.

The csv module defines what a file says: it gives each row's line, takes rows of any length, and
finds stray quotation marks. pandas does none of that, but is ten times as fast. So it splits the
body of a long file whose rows are even, and the tests hold it to the same result.
"""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np
import pandas as pd

from marginlab.errors import InputError, LimitError
from marginlab.files.cells import MAX_SHEET_CELLS, Cells, check_size, columns_of, tidy_column
from marginlab.files.columns import Column
from marginlab.files.layout import HEAD_ROWS, find_start

#: Given the first row of a table, the positions of the columns that must stay text.
TextColumns = Callable[[list[str]], set[int]]

MAX_LINE_CHARACTERS = 1_000_000

_STATED = re.compile(rb'"?sep=([^\w\r\n"\x80-\xff])"?[,;\t ]*(?=[\r\n])', re.IGNORECASE)
_QUOTED_COMMA = re.compile(rb'"[^",\n]*[0-9],[0-9]')
_LOOSE_COMMA = re.compile(r"(?<![0-9]),|,(?![0-9])")
# Before 3.1, pandas gets the last digit of some floats wrong unless it is asked.
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
_EXACT = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}


def read_delimited(
    data: bytes, source: str, header: bool, decimal: str | None, text: TextColumns, spaces: bool
) -> Cells:
    """Split UTF-8 bytes into cells. With ``spaces``, these may be what separates the columns."""
    if stated := _STATED.match(data):
        separator, data = stated[1].decode(), data[stated.end() :]
    else:
        separator = _find_separator(data, source, spaces)
    records = _records(data, separator, source)
    found = list(islice(records, 2 * HEAD_ROWS))
    if len(found) == 2 * HEAD_ROWS:
        head = _cells(found[:HEAD_ROWS], separator, source)
        if cells := _read_long(data, head, header, decimal, text):
            return cells
        width = len(head.columns)
        for record in records:
            found.append(record)
            width = max(width, len(record[1]))
            check_size(len(found), width, source, MAX_SHEET_CELLS)
    return _cells(found, separator, source)


def _cells(records: list[tuple[int, list[str]]], separator: str, source: str) -> Cells:
    lines = np.array([line for line, _ in records], dtype=int)
    return Cells(source, columns_of([row for _, row in records], source), lines, separator)


def _lines(data: bytes, source: str) -> Iterator[str]:
    stream = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8")
    while line := stream.readline(MAX_LINE_CHARACTERS + 1):
        if len(line) > MAX_LINE_CHARACTERS:
            raise LimitError(
                f"{source} has a line of more than {MAX_LINE_CHARACTERS:,} characters, the limit. "
                "A table has one row on each line."
            )
        yield line


def _records(data: bytes, separator: str, source: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, each with the line that it starts on."""
    raw: list[str] = []

    def remembered() -> Iterator[str]:
        for line in _lines(data, source):
            raw.append(line.replace("\t", " ").strip() + "\n" if separator == " " else line)
            yield raw[-1]
        raw.append("")  # a row that gets this far has a quotation mark open

    line = 1
    try:
        for row in csv.reader(remembered(), delimiter=separator, skipinitialspace=True):
            if len(raw) > 1:  # a stray quotation mark must not swallow rows
                next(csv.reader(raw, delimiter=separator, skipinitialspace=True, strict=True))
            if "".join(row).strip():
                yield line, row
            line += len(raw)
            raw.clear()
    except csv.Error:
        raise InputError(
            f"{source}, line {line}: a quotation mark opens a cell and does not close it, "
            f"or a cell has more than {csv.field_size_limit():,} characters."
        ) from None


def _find_separator(data: bytes, source: str, spaces: bool) -> str:
    """The separator that gives most of the first lines one width. A comma loses a tie."""
    lines = list(islice(filter(str.strip, _lines(data, source)), HEAD_ROWS))

    def agreeing(separator: str) -> int:
        sample = [line.strip() + "\n" for line in lines] if separator == " " else lines
        if separator == ",":  # the commas of "a;1,5" say nothing
            sample = [s for s in lines if _LOOSE_COMMA.search(s) or not re.search("[;\t|]", s)]
        try:
            rows = list(csv.reader(sample, delimiter=separator, skipinitialspace=True))
        except csv.Error:
            return int(any(separator in line for line in lines))
        return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)

    scores = {separator: agreeing(separator) for separator in "\t;|,"}
    best = max(scores, key=scores.__getitem__)
    if (
        2 * scores[best] <= len(lines)
        and spaces
        and agreeing(" ") > max(scores[best], len(lines) / 2)
    ):
        return " "
    return best if scores[best] else ","


def _read_long(
    data: bytes, head: Cells, header: bool, decimal: str | None, text: TextColumns
) -> Cells | None:
    """Let pandas split a long file, and convert the columns that begin with plain numbers.

    Whatever it leaves as text takes the usual way. None means that the rows are too uneven.
    """
    rows = [head.row(row) for row in range(len(head.lines))]
    if head.separator == " " or not all(map(any, rows)):
        return None
    start = find_start(rows, head.lines.tolist(), header)
    body = start + header
    if body > HEAD_ROWS // 2:
        return None
    width, skipped = len(head.columns), int(head.lines[body]) - 1
    count = (data.count(b"\n") or data.count(b"\r")) + (data[-1] not in b"\r\n") - skipped
    check_size(count, width, head.source)

    kept = text(rows[start])
    samples = {j: Column.read(c[body:], str) for j, c in enumerate(head.columns) if j not in kept}
    marks = set().union(*(c.marks for c in samples.values() if not c.holds_words()))
    # With no sign of a mark, one that no file has leaves all but whole numbers as text.
    mark = decimal or (min(marks) if len(marks) == 1 else "\1")
    if mark == "\1" and head.separator == "," and not (b'"' in data and _QUOTED_COMMA.search(data)):
        mark = "."
    plain = re.compile(rf"[-+]?[0-9]*[{mark}]?[0-9]*([eE][-+]?[0-9]+)?")
    numeric = [
        j
        for j, sample in samples.items()
        if all(
            plain.fullmatch(str(cell))
            for cell, gap in zip(sample.distinct, sample.absent, strict=True)
            if not gap
        )
    ]
    stream = io.BytesIO(data)
    for ending in islice(re.finditer(rb"\r\n?|\n", data), skipped):
        stream.seek(ending.end())
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                stream,
                sep=head.separator,
                names=range(width),
                dtype=dict.fromkeys(set(range(width)) - set(numeric), object),
                decimal=mark,
                keep_default_na=False,
                na_values={j: [""] for j in numeric},
                skipinitialspace=True,
                skip_blank_lines=False,
                **_EXACT,
            )
    except (ValueError, OverflowError):
        return None
    if len(frame) != count:  # cells that span lines
        return None
    columns = []
    for _, column in frame.items():
        number = column.dtype.kind in "fiu"
        columns.append(column.to_numpy(float) if number else tidy_column(column.to_numpy(object)))
    lines = np.arange(skipped + 1, skipped + 1 + count)
    return Cells(
        head.source, columns, lines, head.separator, marks, rows[start], int(head.lines[start])
    )
