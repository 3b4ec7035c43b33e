"""Further columns, rows and cones for a program, written as sums. What it has keeps its place."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ..programs.expressions import Call, Sum, quadratic_factors
from ..programs.program import TERMS, Cones, Program, Vector, joined
from ..programs.symbolic import SymbolicTerm, columns_by_key
from .intervals import implied_bounds

#: Until the number of rows is known, the objective has this one.
_OBJECTIVE = -1


class Extension:
    """Column j has the key ~j, and a variable of a symbolic term has its own key as well."""

    def __init__(self, program: Program) -> None:
        self.base, self._column = program, columns_by_key(program.symbolic)
        self._columns: list[tuple[float, float, bool]] = []
        self._limits: list[tuple[float, float]] = []
        self._sums: list[tuple[int, Sum]] = []
        self._cones: list[tuple[int, int]] = []
        self._ordered_sets: list[tuple[int, list[int]]] = []

    @property
    def rows(self) -> int:
        return self.base.rows + len(self._limits)

    @property
    def is_empty(self) -> bool:
        return not (self._columns or self._limits)

    def column(self, key: int) -> int:
        return ~key if key < 0 else self._column[key]

    def bounds(self, key: int) -> tuple[float, float]:
        j, n = self.column(key), self.base.columns
        return self._bounds[j] if j < n else self._columns[j - n][:2]

    def variable(
        self, lower: float = -math.inf, upper: float = math.inf, whole: bool = False
    ) -> Sum:
        self._columns.append((lower, upper, whole))
        return Sum(0.0, {~(self.base.columns + len(self._columns) - 1): 1.0}, [])

    def add_to(self, row: int, total: Sum) -> None:
        """Add to a row of the base, or to its objective."""
        self._sums.append((_OBJECTIVE if row == self.base.rows else row, total))

    def add_row(self, total: Sum, lower: float = -math.inf, upper: float = math.inf) -> None:
        self._sums.append((self.rows, total))
        self._limits.append((lower, upper))

    def add_cone(self, head: Sum, *tail: Sum) -> None:
        """‖tail‖ ≤ head, for affine sums."""
        first = self.rows
        for total in (head, *tail):
            self._cones.append((self.rows, first))
            self.add_row(total, 0.0, 0.0)

    def add_either(self, *variables: Sum) -> None:
        """At most one of these new variables is not 0."""
        self._ordered_sets.append((1, [~key for v in variables for key in v.linear]))

    def program(self, base: Program) -> Program:
        """The additions on ``base``, which is the first program less what they replace."""
        constants, more, symbolic = self._terms()
        lower, upper, whole = np.array(self._columns).reshape(-1, 3).T
        base = base.with_columns(lower, upper, whole > 0)
        base = base.with_rows(*np.array(self._limits).reshape(-1, 2).T)

        def merged(kind: str) -> Any:
            old = getattr(base, kind)
            new = [np.array(v, a.dtype) for v, a in zip(more[kind], old, strict=False)]
            return joined([old, type(old)(*new)])

        return replace(
            base,
            row_lower=base.row_lower - constants[:-1],
            row_upper=base.row_upper - constants[:-1],
            symbolic=[*base.symbolic, *symbolic],
            constant=base.constant + constants[-1],
            ordered_sets=[*base.ordered_sets, *self._ordered_sets],
            cones=joined([base.cones, Cones(*np.array(self._cones, np.intp).reshape(-1, 2).T)]),
            **{kind: merged(kind) for kind in TERMS},
        )

    def _terms(self) -> tuple[Vector, dict[str, Any], list[SymbolicTerm]]:
        """The sums' constants by row, the fields of their terms by kind, and their other calls."""
        size, symbolic = self.rows + 1, []
        terms: dict[str, list[tuple[Any, ...]]] = {kind: [] for kind in TERMS}
        linear: list[tuple[int, Sum]] = []
        for row, total in self._sums:
            linear.append((row := row % size, total))
            for factor, call in total.calls:
                if found := self._as_terms(call, factor):
                    kind, entries, rest = found
                    terms[kind] += [(row, *entry) for entry in entries]
                    linear += [(row, rest)] if rest else []
                else:
                    keys = (tree := Sum(0.0, {}, [(factor, call)])).keys()
                    columns = np.array(list(map(self.column, keys)), np.intp)
                    symbolic.append(SymbolicTerm(row, None, tree, keys, columns))

        rows, known = np.array([row for row, _ in linear], np.intp), self._column
        fields: dict[str, Any] = {
            kind: list(zip(*found, strict=True)) for kind, found in terms.items()
        }
        fields["linear"] = [
            rows.repeat([len(total.linear) for _, total in linear]),
            [~key if key < 0 else known[key] for _, total in linear for key in total.linear],
            [value for _, total in linear for value in total.linear.values()],
        ]
        return np.bincount(rows, [total.constant for _, total in linear], size), fields, symbolic

    def _as_terms(self, call: Call, factor: float) -> tuple[str, list[Any], Sum | None] | None:
        """A call as terms of one kind in arrays, and an affine rest; None if it fits no kind."""
        a, b = call.args[0], call.args[-1]
        if pair := quadratic_factors(call):
            a, b = pair
            products = [
                (self.column(i), self.column(j), factor * u * v)
                for i, u in a.linear.items()
                for j, v in b.linear.items()
                if u * v
            ]
            rest = (factor * b.constant * a).add(Sum(0.0, b.linear), factor * a.constant)
            return "products", products, rest if a.constant or b.constant else None
        if a.calls or a.constant or len(a.linear) != 1:
            return None
        ((key, rate),) = a.linear.items()
        if call.name == "exp" and rate:
            return "exponentials", [(self.column(key), rate, factor)], None
        if call.name == "entropy":
            return "entropies", [(self.column(key), b.constant, factor)], None
        if call.name == "power" and b.constant > 1 and rate == 1 and self._is_bounded_by_0(key):
            return "powers", [(self.column(key), b.constant, factor)], None
        return None

    def _is_bounded_by_0(self, key: int) -> bool:
        j = self.column(key)
        return (self.base.lower[j] if j < self.base.columns else self.bounds(key)[0]) >= 0

    @cached_property
    def _bounds(self) -> list[tuple[float, float]]:
        lower, upper = implied_bounds(self.base)
        return list(zip(lower.tolist(), upper.tolist(), strict=True))
