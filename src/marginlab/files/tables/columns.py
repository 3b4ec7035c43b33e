"""Whether a column holds numbers or words, and which decimal mark its numbers have."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from marginlab.errors import InputError
from marginlab.files.names import quoted
from marginlab.files.numerals import MISSING, Numeral, is_currency, read_numeral
from marginlab.files.tables.cells import as_text

#: Names the cell in a given row of a column, for a message.
Where = Callable[[int], str]

_NO_NUMBER = Numeral(np.nan, np.nan)
_TO_SHAPE = bytes.maketrans(b"23456789", b"11111111")
_NOT_DIGITS = bytes(set(range(256)) - set(b"0123456789\0"))
# The division is exact up to 15 digits, if none of them is in an exponent or a unit, or is wide.
_NOT_BY_SHAPE = re.compile(r"[01][^01]*[^01.,\s\x27’][^01]*[01]|^(?:[^01]*[01]){16}|[０-９]")
_SET_DECIMAL = "State the decimal mark: --decimal , or --decimal . (decimal= in Python)."


@dataclass
class Column:
    """A column's distinct cells, each read under both decimal marks."""

    codes: np.ndarray  # for each row, its place among the distinct cells
    distinct: np.ndarray
    point: np.ndarray
    comma: np.ndarray
    units: np.ndarray
    absent: np.ndarray
    where: Where

    @classmethod
    def read(cls, cells: np.ndarray, where: Where) -> "Column":
        codes, found = pd.factorize(cells)
        typed = np.array([isinstance(cell, str) for cell in found])
        readings = np.empty((2, len(found)))
        units, absent = np.full(len(found), "", dtype=object), np.zeros(len(found), dtype=bool)
        readings[:, ~typed] = found[~typed]
        if typed.any():
            readings[:, typed], units[typed], absent[typed] = _read_texts(found[typed])
        readings[np.isinf(readings)] = np.nan
        return cls(codes, found, readings[0], readings[1], units, absent, where)

    @property
    def numeric(self) -> np.ndarray:
        return ~(np.isnan(self.point) & np.isnan(self.comma))

    @property
    def marks(self) -> set[str]:
        """The decimal marks that some cell cannot do without."""
        lacking = {".": np.isnan(self.comma), ",": np.isnan(self.point)}
        return {mark for mark in lacking if (lacking[mark] & self.numeric).any()}

    def holds_words(self) -> bool:
        """True if fewer than a third of the values are numbers. More, and the words are stray."""
        units = set(self.units[self.numeric])
        if len(units) > 1 and all(unit[:1].isalpha() and not is_currency(unit) for unit in units):
            return True  # levels such as "1 star" and "2 stars"
        counts = np.bincount(self.codes)
        return 3 * counts[self.numeric].sum() < counts[~self.absent].sum()

    def numbers(
        self, decimal: str | None, usual: str | None, missing: bool, commas: bool = False
    ) -> np.ndarray:
        """The values under ``decimal``; else under the column's own mark; else the ``usual`` one.

        ``commas`` says that they separate the file's cells, so that 1.234 needs no other evidence.
        """
        self._refuse(
            ~self.numeric & ~self.absent,
            "{} is not a number, though other cells of the column are. Correct it or, if the "
            "column holds levels or codes, declare it as such.",
        )
        if not missing:
            self._refuse(self.absent, "{} where a number is needed. Fill it in, or delete the row.")
        self._check_units()
        marks = self.marks
        if not decimal and len(marks) == 2:
            pointed, commaed = (
                self.numeric & np.isnan(other) for other in (self.comma, self.point)
            )
            odd, common = sorted((commaed, pointed), key=np.count_nonzero)
            example = quoted(self.distinct[common.argmax()])
            self._refuse(odd, f"{{}} has another decimal mark than {example}. Use only one.")
        mark = decimal or (marks.pop() if marks else usual)
        if mark is None:
            unclear = self.numeric & (self.point != self.comma)
            if commas:
                unclear &= abs(self.point) > abs(self.comma)
            low, high = sorted((self.point[unclear.argmax()], self.comma[unclear.argmax()]))
            self._refuse(unclear, f"{{}} could be {low:g} or {high:g}. {_SET_DECIMAL}")
        values = self.comma if mark == "," else self.point
        self._refuse(self.numeric & np.isnan(values), f"{{}} lacks the decimal mark {mark!r}.")
        return values[self.codes]

    def _check_units(self) -> None:
        """Among prices a bare number is a price too, but 5 among percentages could be either."""
        units = set(self.units) - {""}
        if units:
            first = (self.units != "").argmax()
            unit = self.units[first]
            other = self.numeric & (self.units != unit) & (self.point != 0)
            if is_currency(unit):
                other &= self.units != ""
            example = quoted(self.distinct[first])
            self._refuse(other, f"{{}} is not in the unit of {example}. Use one unit in a column.")

    def _refuse(self, faulty: np.ndarray, message: str) -> None:
        if faulty.any():
            code = faulty.argmax()
            cell = as_text(self.distinct[code])
            said = message.replace("{}", quoted(cell) if cell else "an empty cell", 1)
            raise InputError(f"{self.where(int((self.codes == code).argmax()))}: {said}")


def _read_texts(texts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Both readings of each text, its unit, and whether it stands for no value.

    A long column has few shapes, such as "1.101,10 €". Each shape is parsed once, and tells by
    which power of ten the bare digits of its cells are to be divided.
    """
    joined = "\0".join(texts).encode(errors="replace")
    codes, found = pd.factorize(np.array(joined.translate(_TO_SHAPE).split(b"\0"), dtype=object))
    shapes = [shape.decode() for shape in found]
    numerals = [read_numeral(shape) or _NO_NUMBER for shape in shapes]
    units = np.array([numeral.unit for numeral in numerals], dtype=object)[codes]
    absent = np.array([shape.lower() in MISSING for shape in shapes])[codes]
    readings = np.array([numeral[:2] for numeral in numerals]).T
    numeric = ~np.isnan(readings).all(axis=0)
    if not numeric.any():
        return readings[:, codes], units, absent

    def bare_digits(text: bytes) -> np.ndarray:
        numbers = text.translate(None, _NOT_DIGITS).replace(b"\0", b" 0")
        return np.array(list(map(float, (b"0" + numbers).split())))

    with np.errstate(all="ignore"):
        divisors = np.where(readings == 0, 1, bare_digits(b"\0".join(found)) / readings)
        divisors = np.copysign(10 ** np.log10(abs(divisors)).round(), divisors)
        readings = bare_digits(joined) / divisors[:, codes]
    uneven = [k for k in np.flatnonzero(numeric) if _NOT_BY_SHAPE.search(shapes[k])]
    for row in np.flatnonzero(np.isin(codes, uneven)):
        readings[0, row], readings[1, row], units[row] = read_numeral(texts[row]) or _NO_NUMBER
    return readings, units, absent


def as_floats(cells: np.ndarray, where: Where, missing: bool) -> np.ndarray | None:
    """A column that its reader has made numbers already, checked. None for any other."""
    if pd.api.types.infer_dtype(cells) not in ("floating", "integer", "mixed-integer-float"):
        return None
    values = cells.astype(float, copy=False)
    faulty = np.isinf(values) if missing else ~np.isfinite(values)
    if faulty.any():
        row = int(faulty.argmax())
        cell = np.array(["" if np.isnan(values[row]) else str(values[row])], dtype=object)
        Column.read(cell, lambda _: where(row)).numbers(None, None, missing)
    return values


def words(cells: np.ndarray, missing: bool) -> np.ndarray:
    """A column as text, with NaN for absent values if ``missing``."""
    if pd.api.types.infer_dtype(cells) != "string":
        cells = np.array([as_text(cell) for cell in cells.tolist()], dtype=object)
    if not missing:
        return cells
    codes, distinct = pd.factorize(cells)
    # "None" is a fair level, and so is "-" on a scale that has "+".
    levels = {"none", "-", "--", "---", "−"} if "+" in distinct else {"none"}
    spellings = MISSING - levels
    distinct[[cell.lower() in spellings for cell in distinct]] = np.nan
    return distinct[codes]
