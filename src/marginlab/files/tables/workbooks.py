"""The cells of one sheet of a workbook."""

import io
import posixpath
import re
import zipfile
from typing import Any

import numpy as np

from marginlab.errors import InputError, LimitError, MarginlabError
from marginlab.files.documents import reading
from marginlab.files.names import match_names, quoted
from marginlab.files.tables.cells import MAX_SHEET_CELLS, Cells, check_size, tidy_column

MAX_UNPACKED_BYTES = 1_500_000_000

#: How zipped workbooks (xlsx, ods) and older ones (xls) begin.
SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

_DIMENSION = re.compile(rb'dimension ref="[A-Z]+[0-9]+:([A-Z]{1,3})([0-9]{1,9})"')
_FILLED_CELL = re.compile(rb'c r="([A-Z]{1,3})([0-9]{1,9})"[^<>/]*>')
_FORMULA_VALUE = re.compile(rb"(?:</f>|<f [^<>]*/>)\s*(<v\s*/>|<v[^<>]*>([^<]*))?")
_ODS_TAG = re.compile(rb"<table:(table|table-row|(?:covered-)?table-cell)(?=[\s/>])([^<>]*)>")
_ODS_REPEATED = re.compile(rb'-repeated="([0-9]+)"')


def read_sheet(data: bytes, path: str, sheet: str | int | None, least_columns: int) -> Cells:
    """The sheet with this name or number (from 1), or else the only one that can be the table."""
    from python_calamine import CalamineWorkbook

    try:
        if data.startswith(SIGNATURES[0]):
            _check_archive(data, path)
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            if sheet is None:
                found = _only_sheet(book, path, least_columns)
            else:
                found = _chosen_sheet(book, path, sheet)
            source = f"{path}, sheet {quoted(found.name)}"
            last_row, last_column = found.end or (0, 0)
            check_size(last_row + 1, last_column + 1, source, MAX_SHEET_CELLS)
            if data.startswith(SIGNATURES[0]):
                _check_calculated(data, found.name, source)
            rows = found.to_python(skip_empty_area=False)
    except (MarginlabError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in calamine is no Exception
        raise InputError(
            f"{path} cannot be opened as a workbook ({error}). "
            "Save it again as xlsx, ods or CSV, without a password."
        ) from None
    columns = [tidy_column(column, escaped=False) for column in np.array(rows, dtype=object).T]
    return Cells(source, columns, np.arange(1, len(rows) + 1))


def _chosen_sheet(book: Any, path: str, sheet: str | int) -> Any:
    names = book.sheet_names
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    if sheet not in names and str(sheet) in numbered:
        sheet = numbered[str(sheet)]
    with reading(path):
        [name] = match_names([sheet], names, "sheet")
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _only_sheet(book: Any, path: str, least_columns: int) -> Any:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    used = [
        found
        for about in book.sheets_metadata
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
        if (found := book.get_sheet_by_name(about.name, load_merged_cells=False)).height
    ]
    if not used:
        raise InputError(f"{path} is empty.")
    used = [found for found in used if found.width >= least_columns] or used  # others hold notes
    if len(used) > 1:
        names = ", ".join(quoted(found.name) for found in used[:12])
        raise InputError(f"{path} has several sheets: {names}. Choose one (--sheet or sheet=).")
    return used[0]


def _check_archive(data: bytes, path: str) -> None:
    """Calamine allots a sheet's whole rectangle, so one far-off cell could end the process."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise LimitError(
                f"{path} unpacks to more than the limit of {MAX_UNPACKED_BYTES / 1e6:,g} MB. "
                "Save the sheet as CSV."
            )
        if "content.xml" in archive.namelist():
            _check_ods(archive.read("content.xml"), f"A sheet of {path}")
        for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()):
            with archive.open(name) as member:
                block = member.read(4096)
                rows, columns = _extent(_DIMENSION.findall(block))
                if 0 < rows * columns <= MAX_SHEET_CELLS:
                    continue
                # The stated extent counts cells that are only coloured, and may be absent.
                extent = (0, 0)
                while block := block + member.read(1 << 22):
                    below = _extent(_FILLED_CELL.findall(block))
                    extent = max(extent[0], below[0]), max(extent[1], below[1])
                    check_size(*extent, f"A sheet of {path}", MAX_SHEET_CELLS)
                    block = block[-200:] if len(block) > 200 else b""


def _check_calculated(data: bytes, sheet: str, source: str) -> None:
    """A program that writes formulas stores no value, or 0 and a request to calculate on load."""
    from defusedxml.ElementTree import fromstring

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return
        book = fromstring(archive.read("xl/workbook.xml"))
        entry = next(e for e in book.iterfind(".//{*}sheet") if e.get("name") == sheet)
        link = next(value for key, value in entry.items() if key.endswith("}id"))
        links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        target = next(e.get("Target") for e in links if e.get("Id") == link)
        content = archive.read(posixpath.normpath(posixpath.join("/xl", target))[1:])
    if b"</f>" not in content:
        return
    formulas = list(_FORMULA_VALUE.finditer(content))
    asked = any(e.get("fullCalcOnLoad") in ("1", "true") for e in book.iterfind("{*}calcPr"))
    stale = asked and all(formula[2] in (None, b"", b"0") for formula in formulas)
    if first := next((formula for formula in formulas if stale or not formula[1]), None):
        cell = _FILLED_CELL.search(content, content.rfind(b"<c ", 0, first.start()))
        place = f", cell {(cell[1] + cell[2]).decode()}" if cell else ""
        raise InputError(
            f"{source}{place}: the formula was never calculated. Open the workbook in a "
            "spreadsheet program, recalculate it, and save it."
        )


def _check_ods(content: bytes, source: str) -> None:
    """This format counts its rows and cells, in runs of equal ones, rather than name them."""
    rows = columns = widest = 0
    for tag in _ODS_TAG.finditer(content):
        repeated = _ODS_REPEATED.search(tag[2])
        count = int(repeated[1]) if repeated else 1
        if tag[1] == b"table":
            rows = widest = 0
        elif tag[1] == b"table-row":
            rows, columns = rows + count, 0
        else:
            columns += count
            if b"value-type" in tag[2]:
                widest = max(widest, columns)
                check_size(rows, widest, source, MAX_SHEET_CELLS)


def _extent(references: list[tuple[bytes, bytes]]) -> tuple[int, int]:
    column = 0
    for letter in max({letters.rjust(3) for letters, _ in references}, default=b"").strip():
        column = 26 * column + letter - ord("A") + 1
    return max((int(row) for _, row in references), default=0), column
