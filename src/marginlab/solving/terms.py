"""Read Pyomo expressions as sums of terms.

The few shapes that make up nearly all of a large model (scalar products, their multiples, a
variable times one) are read directly. Any other goes through the tree of ``expressions``.
"""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.core.base.var import ScalarVar, VarData
from pyomo.core.expr import numeric_expr as expr

from marginlab.errors import InputError
from marginlab_models import check_time

from .expressions import Parser, Sum, may_vary, quadratic_factors
from .program import Entries, Powers, Products, Program, Vector
from .symbolic import SymbolicTerm

_NUMBERS: frozenset[Any] = frozenset({int, float})
_VARIABLES = frozenset({VarData, ScalarVar})
#: So many terms or variables take a few hundredths of a second.
_SLICE = 50_000
#: A bound such as 0.1 * 30 is this near to the whole number that it means.
_NEARLY_WHOLE = 1e-9


class TermReader:
    """Collects terms row by row. Terms hold Pyomo variables until ``program`` numbers them."""

    def __init__(self, *, expand_squares: bool = True) -> None:
        #: Whether (a·x + b)² and (a·x)(b·x) become products, rather than symbolic terms.
        self.expands_squares = expand_squares
        self.parser = Parser()
        self.row = 0
        self.constant = 0.0
        # Runs of terms: (row, factor, length, the variable that multiplies them or None).
        self.runs: list[tuple[int, float, int, Any]] = []
        self.coefficients: list[Any] = []
        self.variables: list[Any] = []
        self.powers: list[tuple[int, Any, float, float]] = []
        self.symbolic: list[tuple[int, Any, Sum, dict[int, Any]]] = []
        #: By their variables' keys: those variables, and this row's squares after the first.
        self.squares: dict[tuple[int, ...], tuple[dict[int, Any], list[list[float]]]] = {}

    def read_constraint(self, constraint: Any) -> tuple[float, float]:
        try:
            lower, body, upper = constraint.to_bounded_expression()
        except AttributeError:  # the rows of a MatrixConstraint hold no expression
            lower, body, upper = constraint.lower, constraint.body, constraint.upper
        constant = self.read_row(body, 1.0)
        return (
            -math.inf if lower is None else _number(lower) - constant,
            math.inf if upper is None else _number(upper) - constant,
        )

    def read_row(self, body: Any, factor: float) -> float:
        check_time()
        self.constant = 0.0
        self._read(body, factor)
        while self.squares:
            self._add_squares(*self.squares.popitem())
        self.row += 1
        return self.constant

    def _read(self, node: Any, factor: float) -> None:
        kind = node.__class__
        if kind is expr.LinearExpression:
            self._read_linear(node.args, factor, None)
        elif kind in _VARIABLES:
            self._add(factor, node)
        elif kind is expr.MonomialTermExpression:
            self._read_linear([node], factor, None)
        elif kind in _NUMBERS or not hasattr(node, "is_potentially_variable"):
            self.constant += factor * node
        elif kind is expr.SumExpression:
            self._read_sum(node.args, factor)
        elif kind is expr.NegationExpression:
            self._read(node.args[0], -factor)
        elif kind is expr.ProductExpression and node.args[0].__class__ in _NUMBERS:
            self._read(node.args[1], factor * node.args[0])
        elif node.is_named_expression_type():
            self._read(node.expr, factor)
        elif not self._read_curved(node, factor):
            self._read_any(node, factor)

    def _read_sum(self, terms: list[Any], factor: float) -> None:
        for term in terms:
            check_time()
            if term.__class__ is expr.PowExpression:
                x, power = term.args
                if x.__class__ in _VARIABLES and power.__class__ in _NUMBERS and power == 2:
                    self._add(factor, x, x)
                    continue
            self._read(term, factor)

    def _add(self, coefficient: float, variable: Any, times: Any = None) -> None:
        self.coefficients.append(1.0)
        self.variables.append(variable)
        self.runs.append((self.row, coefficient, 1, times))

    def _read_linear(self, terms: list[Any], factor: float, times: Any) -> None:
        coefficients, variables = self.coefficients, self.variables
        before = len(variables)
        monomial = expr.MonomialTermExpression
        for term in terms:
            if term.__class__ is monomial:
                coefficient, variable = term.args
            elif not hasattr(term, "is_potentially_variable") or not term.is_potentially_variable():
                if times is None:
                    self.constant += factor * _number(term)
                    continue
                coefficient, variable = term, None
            else:
                coefficient, variable = 1.0, term
            coefficients.append(coefficient)
            variables.append(variable)
        self.runs.append((self.row, factor, len(variables) - before, times))

    def _read_curved(self, node: Any, factor: float) -> bool:
        """Read x · (scalar product), x² or a convex power of x ≥ 0. False for others."""
        if node.__class__ not in (expr.ProductExpression, expr.PowExpression):
            return False
        left, right = node.args
        if left.__class__ not in _VARIABLES or left.fixed:
            return False
        if node.__class__ is expr.ProductExpression:
            if right.__class__ is not expr.LinearExpression or not self.expands_squares:
                return False
            self._read_linear(right.args, factor, left)
        elif right.__class__ not in _NUMBERS:
            return False
        elif right == 2:
            self._add(factor, left, left)
        elif right > 1 and left.lb is not None and left.lb >= 0:
            self.powers.append((self.row, left, right, factor))
        else:
            return False
        return True

    def _read_any(self, node: Any, factor: float) -> None:
        try:
            if multiple := _as_multiple(node):
                self._read(multiple[1], factor * multiple[0])
                return
            tree, variables = self.parser.read_term(node, factor)
        except (ArithmeticError, ValueError) as error:
            raise InputError(f"Cannot evaluate {node}: {error}") from None
        pairs = [pair for _, call in tree.calls if (pair := quadratic_factors(call))]
        is_kept = not self.expands_squares and any(
            a is b or len(a.linear) + len(b.linear) > 2 for a, b in pairs
        )
        if len(pairs) < len(tree.calls) or is_kept:
            # Multiplied out, it would no longer look convex.
            if self.symbolic and variables.keys() == (last := self.symbolic[-1][-1]).keys():
                variables = last  # so that they are numbered once
            self.symbolic.append((self.row, factor * node, tree, variables))
            return
        self.constant += tree.constant
        if len(pairs) == 1 and (a := pairs[0][0]) is pairs[0][1] and not tree.linear:
            if (keys := tuple(a.linear)) in self.squares and len(keys) == len(variables):
                self.squares[keys][1].append([tree.calls[0][0], a.constant, *a.linear.values()])
                return
            if len(keys) > 2:
                self.squares.setdefault(keys, (variables, []))
        # A variable that has cancelled out still needs a value.
        self._add_run(1.0, dict.fromkeys(variables, 0.0) | tree.linear, variables)
        for (value, _), (a, b) in zip(tree.calls, pairs, strict=True):
            self._read_product(value, a, b, variables)

    def _read_product(self, factor: float, a: Sum, b: Sum, variables: dict[int, Any]) -> None:
        self.constant += factor * a.constant * b.constant
        for one, other in ((a, b), (b, a)):
            if one.constant:
                self._add_run(factor * one.constant, other.linear, variables)
        # In a square, each variable multiplies those before it twice.
        coefficients, members = list(b.linear.values()), [variables[key] for key in b.linear]
        for k, (key, value) in enumerate(a.linear.items()):
            length, times = k if a is b else len(members), 2 if a is b else 1
            self.coefficients += coefficients[:length]
            self.variables += members[:length]
            self.runs.append((self.row, times * factor * value, length, variables[key]))
            if a is b:
                self._add(factor * value**2, members[k], members[k])

    def _add_squares(self, keys: tuple[int, ...], found: tuple[Any, list[list[float]]]) -> None:
        """Many squares in the same variables, as in least squares, through their Gram matrix."""
        variables, squares = found
        if not squares:
            return
        table, members = np.array(squares), [variables[key] for key in keys]
        first, *others = ((table[:, 0] * table[:, 1:].T) @ table[:, 1:]).tolist()
        self.constant += first[0]
        self._add_run(2.0, dict(zip(keys, first[1:], strict=True)), variables)
        for k, (_, *products) in enumerate(others):
            self.coefficients += [*products[:k], products[k] / 2]
            self.variables += members[: k + 1]
            self.runs.append((self.row, 2.0, k + 1, members[k]))

    def _add_run(self, factor: float, linear: dict[int, float], variables: Any) -> None:
        self.coefficients += linear.values()
        self.variables += map(variables.__getitem__, linear)
        self.runs.append((self.row, factor, len(linear), None))

    def program(
        self, limits: list[tuple[float, float]], constant: float, ordered_sets: list[Any]
    ) -> tuple[Program, list[Any]]:
        rows, factors, lengths, times = zip(*self.runs, strict=True) if self.runs else [()] * 4
        members = [[v for v, _ in sorted(s.get_items(), key=lambda m: m[1])] for s in ordered_sets]
        groups = {id(term[-1]): term[-1] for term in self.symbolic}
        nonlinear = {key: v for used in groups.values() for key, v in used.items()}
        others = [*times, *(term[1] for term in self.powers), *nonlinear.values()]
        columns = _Columns([*self.variables, *others], [v for group in members for v in group])

        counts = np.array(lengths, dtype=np.intp)
        row = np.array(rows, dtype=np.intp).repeat(counts)
        value = _numbers(self.coefficients) * np.array(factors).repeat(counts)
        size = len(self.variables)
        first, second = columns.found[:size], columns.found[size : size + len(times)].repeat(counts)
        if columns.fixed_values.size > 1 or (first < 0).any():
            # A fixed variable is a number; column −1 stands for the number 1.
            for column in (first, second):
                value[column < 0] *= columns.fixed_values[column[column < 0]]
            first, second = np.maximum(first, second), np.minimum(first, second)
        shift = np.bincount(row[first < 0], value[first < 0], len(limits) + 1)
        used = value != 0
        curved = used & (second >= 0)

        bounds = np.array(limits, dtype=float).reshape(-1, 2) - shift[:-1, None]
        powers = [(r, columns.number[id(x)], q, c) for r, x, q, c in self.powers if c]
        places = {key: (list(group), columns.of(group)) for key, group in groups.items()}
        program = Program(
            *columns.domains(),
            row_lower=bounds[:, 0].copy(),
            row_upper=bounds[:, 1].copy(),
            linear=Entries(row, first, value).where(used & (first >= 0) & (second < 0)),
            products=Products(row[curved], first[curved], second[curved], value[curved]),
            powers=Powers(*map(np.array, zip(*powers, strict=True))),
            symbolic=[
                SymbolicTerm(r, written, tree, *places[id(used)])
                for r, written, tree, used in self.symbolic
            ],
            constant=constant + shift[-1],
            ordered_sets=[
                (s.level, columns.of(map(id, group)).tolist())
                for s, group in zip(ordered_sets, members, strict=True)
            ],
            start=np.array([v.value for v in columns.variables], dtype=float),
        )
        return program, columns.variables


class _Columns:
    """Numbers the free variables in order of appearance, and the fixed ones from −2 downwards."""

    def __init__(self, occurrences: list[Any], always: list[Any]) -> None:
        distinct: dict[int, Any] = {}
        keys = []
        for part in _slices(occurrences):
            keys.append(list(map(id, part)))
            distinct.update(zip(keys[-1], part, strict=True))
        distinct.pop(id(None), None)
        kept = {id(v): v for v in always}
        fixed = [v for key, v in distinct.items() if v.fixed and key not in kept]
        self.variables = list(({k: v for k, v in distinct.items() if not v.fixed} | kept).values())
        self.number = {id(v): j for j, v in enumerate(self.variables)}
        self.number.update({id(v): -2 - k for k, v in enumerate(fixed)})
        self.number[id(None)] = -1
        found = []
        for part in keys:
            check_time()
            found.append(np.fromiter(map(self.number.__getitem__, part), np.intp, len(part)))
        self.found = np.concatenate(found)
        self.fixed_values = np.array([*(v.value for v in reversed(fixed)), 1.0], dtype=float)

    def of(self, keys: Iterable[int]) -> np.ndarray:
        return np.fromiter(map(self.number.__getitem__, keys), np.intp)

    def domains(self) -> tuple[Vector, Vector, np.ndarray]:
        variables = self.variables
        pairs = [
            (v.value, v.value) if v.fixed else v.bounds for part in _slices(variables) for v in part
        ]
        lower, upper = np.array(pairs, dtype=float).reshape(-1, 2).T
        whole = {key: _is_integer(v) for key, v in {id(v.domain): v for v in variables}.items()}
        integer = np.array([whole[id(v.domain)] for v in variables], dtype=bool)
        if any(whole.values()):
            # An integer's bounds are whole, or a point that is moved onto one would be fractional.
            inward = integer & np.array([not v.fixed for v in variables], dtype=bool)
            lower[inward] = np.ceil(lower[inward] - _NEARLY_WHOLE) + 0.0
            upper[inward] = np.floor(upper[inward] + _NEARLY_WHOLE)
        return np.fmax(lower, -np.inf), np.fmin(upper, np.inf), integer


def _as_multiple(node: Any) -> tuple[float, Any] | None:
    """The number and the expression, if ``node`` is such a product or quotient."""
    if isinstance(node, expr.ProductExpression) and any(map(_is_number, node.args)):
        number, other = node.args if _is_number(node.args[0]) else node.args[::-1]
        return _number(number), other
    if isinstance(node, expr.DivisionExpression) and _is_number(node.args[1]):
        return 1 / _number(node.args[1]), node.args[0]
    return None


def _is_number(node: Any) -> bool:
    return not may_vary(node) or (node.__class__ in _VARIABLES and node.fixed)


def _is_integer(variable: Any) -> bool:
    if not (variable.is_integer() or variable.is_continuous()):
        raise InputError(f"The domain of {variable.name} is neither an interval nor integers.")
    return variable.is_integer()


def _number(value: Any) -> float:
    return value if value.__class__ in _NUMBERS else float(pyo.value(value))


def _numbers(values: list[Any]) -> Vector:
    parts = []
    for part in _slices(values):
        plain = set(map(type, part)) <= _NUMBERS
        parts.append(np.array(part if plain else list(map(_number, part)), dtype=float))
    return np.concatenate(parts)


def _slices(items: list[Any]) -> Iterator[list[Any]]:
    """A list in one or more parts, with a look at the clock before each."""
    for start in range(0, len(items) or 1, _SLICE):
        check_time()
        yield items[start : start + _SLICE]
