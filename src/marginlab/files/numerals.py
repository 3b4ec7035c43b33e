"""Numbers as people and spreadsheets spell them."""

import math
import re
from typing import NamedTuple

from marginlab.errors import InputError
from marginlab.files.names import quoted

#: Spellings of "no value", in lower case.
MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "n.a", "nan", "<na>", "null", "none", "missing", "\\n", "?", "."}
    | {"..", "-", "--", "---", "–", "—", "−", "#n/a", "#na", "#nv", "#n/d", "#n/b", "#δ/υ"}
)

_SAME = str.maketrans(
    "−–—‐‑－’‘ʼ`\xa0\u2007\u2009\u202f％．，０１２３４５６７８９", "------''''    %.,0123456789"
)
_CURRENCY = r"(?:US|R|C|A)?\$|[€£¥₹₽₩₺₪¢]|EUR|USD|GBP|CHF|JPY|kr\.?|zł|Kč"
_NUMERAL = re.compile(
    rf"""(?P<sign>[-+]?)\ ?(?P<before>{_CURRENCY}|%)?\ ?(?P<late_sign>[-+]?)
    (?P<digits>[.,]?[0-9](?:[0-9.,'\ ]*[0-9])?[.]?)(?:[eE](?P<exponent>[-+]?[0-9]{{1,4}}))?
    (?:\ ?(?P<after>{_CURRENCY}|%)|(?:\ |(?=°|[a-z]{{2}}))(?P<unit>(?:[^\W\d]|°)\S{{0,11}}))?""",
    re.VERBOSE,
)
# Thousands come in threes or, in India, in twos before the last three.
_DIGITS = {
    mark: re.compile(
        rf"([0-9]*|[1-9][0-9]{{0,2}}([{other}' ])(?:[0-9]{{3}}\2)*[0-9]{{3}}"
        rf"|[1-9][0-9]?([{other}])(?:[0-9]{{2}}\3)+[0-9]{{3}})(?:[{mark}]([0-9]*))?"
    )
    for mark, other in (".,", ",.")
}


class Numeral(NamedTuple):
    """A number under each decimal mark (NaN where it makes no sense), and its sign or unit."""

    with_point: float
    with_comma: float
    unit: str = ""


def read_numeral(text: str) -> Numeral | None:
    """Both readings of a text without outer spaces, or None if it is no finite number."""
    if len(text) > 400:
        return None
    if not text.isascii():
        text = text.translate(_SAME)
    if text[:1] == "(" and text[-1] == ")":  # as accountants write a loss
        text = "-" + text[1:-1]
    if not (match := _NUMERAL.fullmatch(text)):
        return None
    sign, before, late_sign, digits, exponent, after, unit = match.groups("")
    if (sign and late_sign) or (before and (after or unit)):
        return None
    unit = before or after or unit
    # Shifting the exponent, not dividing, makes 7.3% exactly the float 0.073.
    power = int(exponent or 0) - (2 if unit == "%" else 0)
    readings = []
    for pattern in _DIGITS.values():
        value = math.nan
        if parts := pattern.fullmatch(digits):
            whole = parts[1].replace(parts[2] or parts[3] or " ", "")
            value = float(f"{sign}{late_sign}{whole}.{parts[4] or 0}e{power}")
        readings.append(value)
    point, comma = readings
    return Numeral(point, comma, unit) if math.isfinite(point) or math.isfinite(comma) else None


def is_number(cell: object) -> bool:
    """Whether a cell holds a number, under either decimal mark."""
    return read_numeral(cell) is not None if isinstance(cell, str) else True


def is_currency(unit: str) -> bool:
    return re.fullmatch(_CURRENCY, unit) is not None


def parse_number(text: str, *, decimal: str | None = None) -> float:
    """One typed number, such as "1 200,5", "−3" or "20%" (0.2).

    Without ``decimal``, 1.234 has a decimal point, as in any program, and 1,234 is refused.
    """
    check_decimal(decimal)
    numeral = read_numeral(str(text).strip())
    # A word after the digits may well be a factor ("5 k"), and alone there is nothing to tell by.
    if numeral is None or not (numeral.unit in ("", "%") or is_currency(numeral.unit)):
        raise InputError(f"{quoted(text)} is not a number.")
    point, comma, _ = numeral
    if decimal is None and "," in str(text) and abs(point - comma) > 0:
        raise InputError(f"{quoted(text)} could be {comma:g} or {point:g}. Write one of those.")
    value = comma if decimal == "," or (decimal is None and math.isnan(point)) else point
    if not math.isfinite(value):
        raise InputError(f"{quoted(text)} is not a number with the decimal mark {decimal!r}.")
    return value


def check_decimal(decimal: str | None) -> None:
    if decimal not in (None, ".", ","):
        raise InputError(f"The decimal mark is '.' or ',', not {quoted(decimal)}.")
