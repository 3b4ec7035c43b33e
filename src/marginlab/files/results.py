"""Tables of results as CSV, TSV, xlsx or JSON, in which users' text stays text."""

import io
import math
import re
import tempfile
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from marginlab.errors import InputError, LimitError
from marginlab.files.documents import write_document
from marginlab.files.names import quoted
from marginlab.files.output import Inputs, atomic_path, check_output
from marginlab.files.source import FilePath, as_path
from marginlab.files.tables.cells import FORMULA

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".json")
TABLES_VERSION = 1

# Excel's own limits.
MAX_XLSX_ROWS = 1_048_575
MAX_XLSX_COLUMNS = 16_384
MAX_XLSX_TEXT = 32_767

_BLOCK_ROWS = 20_000
# A spreadsheet in another locale splits at semicolons, which could start a formula mid-name.
_NEEDS_QUOTES = re.compile(r'[,;|\t"\r\n]')
_LIKE_THOUSANDS = re.compile(r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$", re.MULTILINE)


def check_tables(path: FilePath, inputs: Inputs = ()) -> None:
    """Refuse a path that tables cannot or must not be written to. Call it before long work."""
    check_output(path, inputs)
    if as_path(path).suffix.lower() not in TABLE_SUFFIXES:
        raise InputError(f"Cannot write {path}: its name must end in {', '.join(TABLE_SUFFIXES)}.")


def write_tables(
    path: FilePath, tables: Mapping[str, pd.DataFrame | pd.Series], *, inputs: Inputs = ()
) -> None:
    """Write named tables in the format of the suffix. CSV and TSV hold only the first.

    The index becomes the first column, unless it is an unnamed count from 0.
    """
    check_tables(path, inputs)
    suffix = as_path(path).suffix.lower()
    if not tables:
        raise InputError(f"Cannot write {path}: there is no table.")
    flat = {str(name): _flat(table) for name, table in tables.items()}
    if suffix == ".json":
        content = {name: {"columns": list(t), "rows": _rows(t)} for name, t in flat.items()}
        write_document(path, "tables", TABLES_VERSION, {"tables": content})
        return
    with atomic_path(path) as draft:
        if suffix == ".xlsx":
            _write_workbook(draft, flat)
        else:
            _write_delimited(draft, next(iter(flat.values())), "," if suffix == ".csv" else "\t")


def _flat(table: pd.DataFrame | pd.Series) -> pd.DataFrame:
    """The index as the first columns, and text for every heading."""
    if isinstance(table, pd.Series):
        table = table.to_frame("value" if table.name is None else table.name)
    index, table = table.index, table.set_axis(list(map(_label, table.columns)), axis=1)
    if isinstance(index, pd.RangeIndex) and (index.name, index.start, index.step) == (None, 0, 1):
        return table
    return table.reset_index(names=list(map(_label, index.names)), allow_duplicates=True)


def _label(name: Any) -> str:
    if type(name) is tuple:
        return " ".join(map(_label, name)).strip()
    return "" if name is None else str(name)


def _values(column: pd.Series) -> list[Any]:
    """Python's numbers, booleans and text, with None where there is no value."""
    values = column.to_numpy(object, na_value=None).tolist()
    if column.dtype.kind in "fiub":
        return values
    plain = (value.item() if isinstance(value, np.generic) else value for value in values)
    return [v if v is None or isinstance(v, str | int | float) else str(v) for v in plain]


def _rows(table: pd.DataFrame) -> list[tuple[Any, ...]]:
    return list(zip(*(_values(column) for _, column in table.items()), strict=True))


def _write_delimited(path: Path, table: pd.DataFrame, separator: str) -> None:
    header, columns = list(table), [column for _, column in table.items()]

    def spelt(column: pd.Series) -> list[str]:
        if column.dtype.kind not in "fiu" or column.hasnans:
            fields = list(map(_field, _values(column)))
        else:
            fields = list(map(repr, column.tolist()))
        if separator == "\t" and column.dtype.kind == "f":  # 1.2340 cannot be taken for 1234
            fields = _LIKE_THOUSANDS.sub(r"\g<0>0", "\n".join(fields)).split("\n")
        return fields

    # Excel takes a file for UTF-8 only if it has a byte-order mark; other programs trip on one.
    texts = (column for column in columns if column.dtype.kind not in "fiub")
    plain = all("".join(map(str, list(text))).isascii() for text in (header, *texts))
    encoding = "utf-8" if plain else "utf-8-sig"
    with path.open("w", encoding=encoding, errors="backslashreplace", newline="") as file:
        file.write(separator.join(map(_field, header)) + "\n")
        for start in range(0, len(table), _BLOCK_ROWS):
            block = (spelt(column.iloc[start : start + _BLOCK_ROWS]) for column in columns)
            file.write("\n".join(map(separator.join, zip(*block, strict=True))) + "\n")


def _field(value: Any) -> str:
    if not isinstance(value, str):
        return "" if value is None else repr(value)
    if FORMULA.match(value):
        value = "'" + value
    return '"' + value.replace('"', '""') + '"' if _NEEDS_QUOTES.search(value) else value


def _write_workbook(path: Path, tables: dict[str, pd.DataFrame]) -> None:
    for name, table in tables.items():
        if table.shape[1] > MAX_XLSX_COLUMNS or len(table) > MAX_XLSX_ROWS:
            raise LimitError(
                f"The table {quoted(name)} does not fit a sheet, which holds {MAX_XLSX_ROWS:,} "
                f"rows and {MAX_XLSX_COLUMNS:,} columns. Write CSV or JSON."
            )
    taken = {"history"}  # Excel keeps this name for itself
    with _new_workbook(path) as book:
        bold = book.add_format({"bold": True})
        for name, table in tables.items():
            sheet = book.add_worksheet(_sheet_name(name, taken))
            sheet.freeze_panes(1, 1)
            rows = _rows(table)
            for j, title in enumerate(table):
                texts = [title, *(row[j] for row in rows[:200] if isinstance(row[j], str))]
                sheet.set_column(j, j, min(max(10, *map(len, texts)), 60) + 2)
                _write_cell(sheet, 0, j, title, bold)
            for i, row in enumerate(rows, 1):
                for j, value in enumerate(row):
                    _write_cell(sheet, i, j, value)


@contextmanager
def _new_workbook(path: Path) -> Iterator[Any]:
    """A workbook that is saved if the block succeeds. A full disk is an OSError, as elsewhere.

    After a failure xlsxwriter leaves its archive and its scratch files open. So the archive is
    made in memory, and the scratch files in a folder that is removed here.
    """
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    archive = io.BytesIO()
    with tempfile.TemporaryDirectory(prefix="marginlab-", ignore_cleanup_errors=True) as scratch:
        book = Workbook(archive, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        try:
            yield book
            book.close()
        except (OSError, FileCreateError) as error:
            cause = error if isinstance(error, OSError) else error.args[0]
            traceback.clear_frames(cause.__traceback__)  # closes the archive while it still can
            place = f"in the temporary folder {Path(scratch).parent}"
            raise OSError(cause.errno, f"{cause.strerror}, {place}") from None
        finally:
            for sheet in book.worksheets():
                for file in (sheet.fh, sheet.row_data_fh):
                    with suppress(OSError):
                        file.close()
    path.write_bytes(archive.getbuffer())


def _write_cell(sheet: Any, row: int, column: int, value: Any, style: Any = None) -> None:
    # The plain `write` would make formulas and links of some text.
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif isinstance(value, int | float) and math.isfinite(value):
        sheet.write_number(row, column, value)
    elif value is not None and value != "":
        text = str(value)
        if len(text) > MAX_XLSX_TEXT:
            raise LimitError(f"{quoted(text)} is too long for a cell of xlsx. Write CSV or JSON.")
        if text.startswith("<r>") and text.endswith("</r>"):  # xlsxwriter takes it for markup
            sheet.write_rich_string(row, column, text[0], text[1], text[2:])
        else:
            sheet.write_string(row, column, text, style)


def _sheet_name(name: str, taken: set[str]) -> str:
    """Excel allows 31 characters, and not every one."""
    stem = re.sub(r"[\[\]:*?/\\\x00-\x1f]", " ", name)[:31].strip("' ") or "table"
    name, number = stem, 1
    while name.lower() in taken:
        number += 1
        name = f"{stem[:26]} {number}"
    taken.add(name.lower())
    return name
