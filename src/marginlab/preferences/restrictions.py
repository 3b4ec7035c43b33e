"""Written restrictions on the weights, such as ``C4 <= 5*C3`` or ``10% <= price <= 30%``.

They are parsed, never evaluated. The weights as shown sum to 1, so a bare number is a share of
their total, and every restriction is a homogeneous row of the cone.
"""

import math
import re
import unicodedata
from collections.abc import Hashable, Mapping
from itertools import pairwise
from typing import Any

from marginlab.errors import InputError, LimitError, suggestion
from marginlab.files import match_names
from marginlab_models import ConeRow

from .value import Encoding

MAX_RESTRICTION_LENGTH = 10_000
MAX_RESTRICTION_NESTING = 20

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_SIGNS = str.maketrans({"≤": "<=", "≥": ">=", "−": "-", "×": "*", "·": "*", "“": '"', "”": '"'})
_RELATIONS = {"<=": -1, "=<": -1, ">=": 1, "=>": 1, "==": 0, "=": 0}
#: The key of a sum's constant, which multiplies the total of the weights.
_TOTAL = object()

Sum = dict[Hashable, float]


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
    """Recursive descent. Names may hold spaces and signs, so the longest known name wins."""

    def __init__(self, encoding: Encoding) -> None:
        self.encoding = encoding
        self.divisor: Sum | None = None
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

    def parse(self, text: str) -> tuple[ConeRow, ...]:
        self.tokens = list(self.token.finditer(_normal(text).strip()))[::-1]
        self.depth = 0
        sides, relations = [self._side()], []
        while self.tokens:
            relations.append(self._relation())
            sides.append(self._side())
        if not relations:
            raise InputError("it compares nothing. Write, say, price >= 20%.")
        return tuple(
            _row(*pair, relation) for pair, relation in zip(pairwise(sides), relations, strict=True)
        )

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

    def _side(self) -> tuple[Sum, Sum | None]:
        """A sum, or the ratio of two weights."""
        before, self.divisor = len(self.tokens), None
        total = self._sum()
        if self.divisor is not None and (before - len(self.tokens) != 3):
            raise InputError("a ratio of weights must stand alone, as in price/time >= 2.")
        return total, self.divisor

    def _sum(self) -> Sum:
        total = self._product()
        while self._peek() in ("+", "-"):
            for key, value in self._product().items():
                total[key] = total.get(key, 0.0) + value
        return total

    def _product(self) -> Sum:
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
                self.divisor = other
            elif divide and other[_TOTAL] == 0:
                raise InputError("it divides by zero.")
            elif _is_number(other):
                result = _times(result, 1 / other[_TOTAL] if divide else other[_TOTAL])
            elif _is_number(result):
                result = _times(other, result[_TOTAL])
            else:
                raise InputError("it multiplies two weights, but must be linear.")

    def _factor(self) -> Sum:
        sign = 1.0
        while self._peek() in ("+", "-"):
            sign *= -1 if self.tokens.pop()["sign"] == "-" else 1
        if not self.tokens:
            raise InputError("it ends too soon.")
        token = self.tokens.pop()
        if token["number"]:
            return {_TOTAL: sign * float(token["number"]) / (100 if token["percent"] else 1)}
        if token["function"]:
            return _times(self._call(token["function"].rstrip("( \t").lower()), sign)
        if token["sign"] != "(":
            term = self.terms[self._name(token, self.terms)]
            if isinstance(term, str):
                raise InputError(f"{term}.")
            return _times(term, sign)
        self.depth += 1
        if self.depth > MAX_RESTRICTION_NESTING:
            raise LimitError(
                f"brackets nest past the limit of {MAX_RESTRICTION_NESTING}. Multiply them out."
            )
        inner = self._sum()
        self._close()
        self.depth -= 1
        return _times(inner, sign)

    def _call(self, function: str) -> Mapping[Hashable, float]:
        arguments: list[Hashable] = []
        while self.tokens and (
            not arguments or (self._peek() == "," and self.tokens.pop() and self.tokens)
        ):
            arguments.append(self.criteria[self._name(self.tokens.pop(), self.criteria)])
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


def _is_number(terms: Sum) -> bool:
    return terms.keys() == {_TOTAL}


def _times(terms: Mapping[Hashable, float], factor: float) -> Sum:
    return {key: value * factor for key, value in terms.items()}


def _row(left: tuple[Sum, Sum | None], right: tuple[Sum, Sum | None], relation: int) -> ConeRow:
    if left[1] is not None or right[1] is not None:
        (top, divisor), (bound, other) = (left, right) if left[1] is not None else (right, left)
        if divisor is None or other is not None or not _is_number(bound) or _TOTAL in top:
            raise InputError("a ratio of weights can be compared only with a number.")
        sides = (top, None), (_times(divisor, bound[_TOTAL]), None)
        return _row(*(sides if left[1] is not None else sides[::-1]), relation)

    sign = relation or 1
    terms = _times(left[0], sign)
    for key, value in right[0].items():
        terms[key] = terms.get(key, 0.0) - sign * value
    total = terms.pop(_TOTAL, 0.0)
    if not all(map(math.isfinite, [total, *terms.values()])):
        raise InputError("a number is too large.")
    if not any(terms.values()):
        raise InputError("it restricts no weight. Put a name that is a number in quotes.")
    if abs(total) > sum(map(abs, terms.values())):
        raise InputError(
            f"the weights sum to 1, so {abs(total):g} is out of reach. Is a % sign missing?"
        )
    return ConeRow(terms, total, equality=relation == 0)
