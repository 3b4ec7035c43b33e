"""Written restrictions on the weights, such as ``C4 <= 5*C3`` or ``10% <= price <= 30%``.

They are parsed, never evaluated. The weights as shown sum to 1, so a bare number is a share of
their total, and every restriction is a homogeneous row of the cone.
"""

import re
import unicodedata
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from marginlab.errors import InputError, LimitError, suggestion
from marginlab.files import match_names
from marginlab.solving import Vector
from marginlab_models import ConeRow

from .encoding import Encoding

MAX_RESTRICTION_LENGTH = 10_000
MAX_RESTRICTION_NESTING = 20

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_SIGNS = str.maketrans({"≤": "<=", "≥": ">=", "−": "-", "×": "*", "·": "*", "“": '"', "”": '"'})
_RELATIONS = {"<=": -1, "=<": -1, ">=": 1, "=>": 1, "==": 0, "=": 0}

#: A sum, and what it is divided by.
Side = tuple[Vector, Vector | None]


class Restriction(str):
    """A restriction in the user's words, with the rows of the cone that it stands for."""

    rows: tuple[ConeRow, ...]


def parse_restrictions(texts: Any, encoding: Encoding) -> list[Restriction]:
    if not (texts := [texts] if isinstance(texts, str) else list(texts or [])):
        return []
    parser, parsed = _Parser(encoding), []
    for text in texts:
        if not isinstance(text, str):
            raise InputError(f'A restriction is text such as "price >= 20%", not {text!r}.')
        if len(text) > MAX_RESTRICTION_LENGTH:
            raise LimitError(
                f"A restriction has {len(text):,} characters; the limit is "
                f"{MAX_RESTRICTION_LENGTH:,}. Write several shorter ones."
            )
        restriction = Restriction(text)
        try:
            restriction.rows = parser.parse(text)
        except InputError as error:
            raise type(error)(f"In the restriction {text[:200]!r}: {error}") from None
        parsed.append(restriction)
    return parsed


def _normal(text: str) -> str:
    return unicodedata.normalize("NFC", text).translate(_SIGNS)


class _Parser:
    """Recursive descent. Names may hold spaces and signs, so the longest known name wins.

    A sum is an array: each weight's coefficient, and last a constant, which multiplies their total.
    """

    def __init__(self, encoding: Encoding) -> None:
        self.encoding = encoding
        self.divisor: Vector | None = None
        self.terms = {_normal(name): term for name, term in encoding.terms().items()}
        self.criteria = {_normal(str(name)): name for name in encoding.criteria.names}
        # A name that reads as a number is one, unless it is quoted.
        names = {
            n for n in (*self.terms, *self.criteria) if n.strip() and not re.fullmatch(_NUMBER, n)
        }
        loose = [
            r"\s*=\s*".join(r"\s+".join(map(re.escape, part.split())) for part in name.split("="))
            for name in sorted(names, key=len, reverse=True)
        ]
        self.token = re.compile(
            rf"\s*(?:(?P<function>(?:shapley|interaction)\s*\()"
            rf"|(?P<name>(?:{'|'.join(loose) or '(?!)'})(?!\w))"
            rf"|(?P<quoted>\"[^\"]*\"|'[^']*'|`[^`]*`)"
            rf"|(?P<number>{_NUMBER})(?P<percent>\s*%)?"
            r"|(?P<sign><=|=<|>=|=>|==|[-+*/(),<>=])|(?P<word>\w+|\S))",
            re.IGNORECASE,
        )

    @np.errstate(all="ignore")  # an overflow is reported at the end
    def parse(self, text: str) -> tuple[ConeRow, ...]:
        self.tokens = list(self.token.finditer(_normal(text).strip()))[::-1]
        self.depth = 0
        left, rows = self._side(), []
        while self.tokens:
            relation, right = self._relation(), self._side()
            rows.append(self._row(_difference(left, right) * (relation or 1), relation == 0))
            left = right
        if not rows:
            raise InputError("it compares nothing. Write, say, price >= 20%.")
        return tuple(rows)

    def _row(self, terms: Vector, equality: bool) -> ConeRow:
        if not np.isfinite(terms).all():
            raise InputError("a number is too large.")
        if _is_number(terms):
            raise InputError("it restricts no weight. Put a name that is a number in quotes.")
        if (total := abs(terms[-1])) > np.abs(terms[:-1]).sum():
            raise InputError(
                f"the weights sum to 1, so {total:g} is out of reach. Is a % sign missing?"
            )
        if total and self.encoding.criteria.free:
            raise InputError(
                "beside a free criterion a share is no linear restriction. Compare two weights, "
                "or a weight with 0."
            )
        named = {n: c for n, c in zip(self.encoding.names, terms.tolist(), strict=False) if c}
        return ConeRow(named, float(terms[-1]) + 0.0, equality)

    def _array(self, terms: Mapping[Hashable, float], constant: float = 0.0) -> Vector:
        return np.array([*(terms.get(name, 0.0) for name in self.encoding.names), constant])

    def _peek(self, group: str = "sign") -> str | None:
        return self.tokens[-1][group] if self.tokens else None

    def _relation(self) -> int:
        found = self.tokens.pop()[0].strip()
        if found in ("<", ">"):
            raise InputError(
                f"weights cannot be held strictly apart. Write {found}=, perhaps with a factor "
                "such as 1.1."
            )
        if found == ",":
            raise InputError(
                "unexpected comma. Write decimals with a point, and each restriction by itself."
            )
        if found not in _RELATIONS:
            raise InputError(f"expected <=, >= or = before {found!r}.")
        return _RELATIONS[found]

    def _side(self) -> Side:
        """A sum, or the ratio of two weights."""
        before, self.divisor = len(self.tokens), None
        total = self._sum()
        if self.divisor is not None and (before - len(self.tokens) != 3):
            raise InputError("a ratio of weights must stand alone, as in price/time >= 2.")
        return total, self.divisor

    def _sum(self) -> Vector:
        total = self._product()
        while self._peek() in ("+", "-"):
            total = total + self._product()
        return total

    def _product(self) -> Vector:
        result = self._factor()
        while True:
            # A number may stand right before what it multiplies, as in 5 C3.
            implied = _is_number(result) and (
                self._peek() == "(" or any(map(self._peek, ("name", "quoted", "function", "word")))
            )
            if not implied and self._peek() not in ("*", "/"):
                return result
            divide = not implied and self.tokens.pop()["sign"] == "/"
            other = self._factor()
            if divide and not _is_number(other):
                self._check_divisor(other)
                self.divisor = other
            elif divide and other[-1] == 0:
                raise InputError("it divides by zero.")
            elif _is_number(other):
                result = result / other[-1] if divide else result * other[-1]
            elif _is_number(result):
                result = other * result[-1]
            else:
                raise InputError("it multiplies two weights, but must be linear.")

    def _check_divisor(self, terms: Vector) -> None:
        """Multiplying a ratio out keeps the inequality's direction only if this is not negative."""
        signed = (self.encoding.names[k] for k in np.flatnonzero(terms[:-1]).tolist())
        if self.encoding.criteria.free and self.encoding.cone.free_names.intersection(signed):
            raise InputError("it divides by a free weight, whose sign is open. Multiply it out.")

    def _factor(self) -> Vector:
        sign = 1.0
        while self._peek() in ("+", "-"):
            sign *= -1 if self.tokens.pop()["sign"] == "-" else 1
        if not self.tokens:
            raise InputError("it ends too soon.")
        token = self.tokens.pop()
        if token["number"]:
            return self._array({}, sign * float(token["number"]) / (100 if token["percent"] else 1))
        if token["function"]:
            return sign * self._array(self._call(token["function"].rstrip("( \t").lower()))
        if token["sign"] != "(":
            if isinstance(term := self.terms[self._name(token, self.terms)], str):
                raise InputError(f"{term}.")
            return sign * self._array(term)
        self.depth += 1
        if self.depth > MAX_RESTRICTION_NESTING:
            raise LimitError(
                f"brackets nest past the limit of {MAX_RESTRICTION_NESTING}. Multiply them out."
            )
        inner = self._sum()
        self._close()
        self.depth -= 1
        return sign * inner

    def _call(self, function: str) -> Mapping[Hashable, float]:
        arguments: list[Hashable] = []
        while self.tokens:
            arguments.append(self.criteria[self._name(self.tokens.pop(), self.criteria)])
            if self._peek() != ",":
                break
            self.tokens.pop()
        self._close()
        return self.encoding.function(function, arguments)

    def _close(self) -> None:
        if self._peek() != ")":
            raise InputError("a bracket is not closed.")
        self.tokens.pop()

    def _name(self, token: re.Match[str], known: Mapping[str, Any]) -> str:
        if token["sign"]:
            raise InputError(f"expected a weight or a number before {token['sign']!r}.")
        name = token["quoted"][1:-1] if token["quoted"] else token[0].strip()
        tight = {re.sub(r"\s*=\s*", "=", key): key for key in known}
        if token["word"] and not token["word"][0].isalnum():
            raise InputError(f"unexpected {name!r}. {suggestion(name, known)}")
        return tight[match_names([re.sub(r"\s*=\s*", "=", name)], tight, "weight")[0]]


def _is_number(terms: Vector) -> bool:
    return not terms[:-1].any()


def _difference(left: Side, right: Side) -> Vector:
    """left − right, with a ratio multiplied out."""
    if left[1] is right[1] is None:
        return left[0] - right[0]
    (top, divisor), (bound, other) = (right, left) if left[1] is None else (left, right)
    if divisor is None or other is not None or not _is_number(bound) or top[-1]:
        raise InputError("a ratio of weights can be compared only with a number.")
    return (top - bound[-1] * divisor) * (-1 if left[1] is None else 1)
