"""The cells of CSV, TSV and other delimited text.

pandas splits them. It knows no line numbers, and older versions fail on some uneven rows.
So a first pass counts the separators and line breaks outside quotation marks, and fills short rows.
"""

import io
import re
import warnings
from collections import Counter
from collections.abc import Callable, Collection
from itertools import islice

import numpy as np
import pandas as pd

from marginlab.errors import InputError, LimitError
from marginlab.files.source import suffix_of
from marginlab.files.tables.cells import Cells, check_size, tidy_column
from marginlab.files.tables.columns import Column
from marginlab.files.tables.layout import HEAD_ROWS, find_start

MAX_LINE_BYTES = 10_000_000

_OTHER_FORMAT = re.compile(rb'\s*(\{\s*"|\[\s*[\[{]|<(\?xml|!doctype|html|table)|%PDF)', re.I)
_STATED = re.compile(rb'"?sep=([^\w\n"\x80-\xff])"?[,;\t ]*(?=\n)', re.IGNORECASE)
_QUOTED_COMMA = re.compile(rb'"[^",\n]*[0-9],[0-9]')
_LOOSE_COMMA = re.compile(rb"(?<![0-9]),|,(?![0-9])")
# Before 3.1, pandas gets the last digit of some floats wrong unless it is asked.
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
_EXACT = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}


def read_delimited(
    data: bytes,
    source: str,
    header: bool,
    decimal: str | None,
    text: Callable[[list[str]], set[int]],
) -> Cells:
    """Split the UTF-8 lines of the file ``source`` into cells.

    In a long file, pandas also converts the columns that begin with plain numbers, except those
    that ``text`` picks from the table's first row.
    """
    if _OTHER_FORMAT.match(data[:200]):
        raise InputError(f"{source} is not a table in CSV, TSV, xlsx, ods or XMCDA (*.xml).")
    data = data if data.endswith(b"\n") else data + b"\n"
    if len(data) > MAX_LINE_BYTES and max(map(len, io.BytesIO(data))) > MAX_LINE_BYTES:
        raise LimitError(
            f"{source} has a line of more than {MAX_LINE_BYTES:,} bytes, the limit. "
            "A table has one row on each line."
        )
    if stated := _STATED.match(data):
        separator, data = stated[1].decode(), data[stated.end() :]
    else:
        separator = _find_separator(data, spaces=suffix_of(source) not in (".csv", ".tsv"))
    lines, widths = _measure_rows(data, separator, source)
    width = int(widths.max()) or 1
    check_size(len(lines), width, source)
    if widths.min() < width:
        data = _filled(data, separator, lines, width - widths)

    def split(rows: slice, numeric: Collection[int] = (), mark: str = ".") -> Cells:
        stream = io.BytesIO(data)
        for _ in range(lines[rows.start] - 1 if rows.start else 0):
            stream.readline()
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                stream,
                sep=r"\s+" if separator == " " else separator,
                names=range(width),
                nrows=rows.stop,
                dtype={j: object for j in range(width) if j not in numeric},
                decimal=mark,
                keep_default_na=False,
                na_values={j: [""] for j in numeric},
                skipinitialspace=True,
                skip_blank_lines=False,
                **_EXACT,
            )
        columns = [
            c.to_numpy(float) if c.dtype.kind in "fiu" else tidy_column(c.to_numpy(object))
            for _, c in frame.items()
        ]
        return Cells(source, columns, lines[rows], separator)

    if len(lines) <= 4 * HEAD_ROWS:
        return split(slice(None))
    head = split(slice(3 * HEAD_ROWS))
    used = [row for row in range(len(head.lines)) if any(head.row(row))][:HEAD_ROWS]
    head.keep(np.array(used, dtype=int))
    start = find_start(head, header) if len(used) == HEAD_ROWS else HEAD_ROWS
    if (body := start + header) > HEAD_ROWS // 2:  # too few rows to judge the columns by
        return split(slice(None))

    numeric, marks, mark = _plain_columns(head, body, text(head.row(start)), decimal, data)
    cells = split(slice(used[body], None), numeric, mark)
    cells.marks = marks
    cells.set_header(head, start)
    return cells


def _plain_columns(
    head: Cells, body: int, text: set[int], decimal: str | None, data: bytes
) -> tuple[set[int], set[str], str]:
    """The columns that pandas can convert, the decimal marks seen, and the one to tell pandas."""
    samples = {j: Column.read(c[body:], str) for j, c in enumerate(head.columns) if j not in text}
    marks = set().union(*(c.marks for c in samples.values() if not c.holds_words()))
    # With no sign of a mark, one that no file has leaves all but whole numbers as text.
    mark = decimal or (min(marks) if len(marks) == 1 else "\1")
    if mark == "\1" and head.separator == "," and not (b'"' in data and _QUOTED_COMMA.search(data)):
        mark = "."
    plain = re.compile(rf"[-+]?[0-9]*[{mark}]?[0-9]*([eE][-+]?[0-9]+)?")
    numeric = {j for j, c in samples.items() if all(map(plain.fullmatch, c.distinct[~c.absent]))}
    return numeric, marks, mark


def _measure_rows(data: bytes, separator: str, source: str | None) -> tuple[np.ndarray, np.ndarray]:
    """The line on which each row starts, and its number of cells. A sample has no ``source``."""
    inner_lines: list[int] = []
    if b'"' in data:
        ends = re.escape(b" \t\n" if separator == " " else separator.encode() + b"\n")
        text, line, counted = b"\n" + data, 0, 0

        def emptied(cell: re.Match[bytes]) -> bytes:
            nonlocal line, counted
            if breaks := cell[2].count(b"\n"):
                line, counted = line + text.count(b"\n", counted, cell.end(1)), cell.end(1)
                if source and not cell[3]:  # a stray quotation mark must not swallow rows
                    raise InputError(
                        f"{source}, line {line}: a quotation mark opens a cell and does not "
                        "close it."
                    )
                inner_lines.extend(range(line, line + breaks))
            return cell[1] + (b"_" if cell.end() < len(text) else b"_\n")

        # Only the quoted cells that hold a separator or a line break matter.
        inside = rb'[^"E]*+(?:""[^"E]*+)*+[E][^"]*+(?:""[^"]*+)*+'
        pattern = rb'([E]) *+"(' + inside + rb')(?:("(?= *[E]))|")?'
        data = re.sub(pattern.replace(b"E", ends), emptied, text)[1:]
    if separator == " ":
        widths = np.array([len(row.split()) for row in io.BytesIO(data)])
    else:
        others = bytes(set(range(256)) - {ord(separator), ord("\n")})
        marks = np.frombuffer(data.translate(None, others), np.uint8)
        widths = np.diff(np.flatnonzero(marks == ord("\n")), prepend=-1)
    return np.delete(np.arange(1, 1 + len(widths) + len(inner_lines)), inner_lines), widths


def _filled(data: bytes, separator: str, lines: np.ndarray, lacking: np.ndarray) -> bytes:
    """Add the empty cells that each row lacks, on its last line."""
    cell = b' ""' if separator == " " else separator.encode()
    text, ends = data.split(b"\n"), np.append(lines[1:] - 2, -2)
    for row in np.flatnonzero(lacking):
        text[ends[row]] += cell * lacking[row]
    return b"\n".join(text)


def _find_separator(data: bytes, spaces: bool) -> str:
    """The separator that gives most of the first lines one width. A comma loses a tie."""
    lines = list(islice(filter(bytes.strip, io.BytesIO(data)), HEAD_ROWS))

    def agreeing(separator: str) -> int:
        sample = lines
        if separator == ",":  # the commas of "a;1,5" say nothing
            sample = [s for s in lines if _LOOSE_COMMA.search(s) or not re.search(b"[;\t|]", s)]
        widths = _measure_rows(b"".join(sample), separator, None)[1]
        return max(Counter(widths[widths > 1].tolist()).values(), default=0)

    scores = {separator: agreeing(separator) for separator in "\t;|,"}
    best = max(scores, key=scores.__getitem__)
    if spaces and scores[best] <= len(lines) / 2 < agreeing(" "):
        return " "
    return best if scores[best] else ","
