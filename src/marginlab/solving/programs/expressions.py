"""Nonlinear Pyomo expressions as trees of two kinds of node: sums, and calls of a function.

Constants are folded and sums are flat, so one look shows whether a part is constant or affine.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.core.expr import numeric_expr as expr
from pyomo.core.expr.relational_expr import InequalityExpression

NUMBERS: frozenset[Any] = frozenset({int, float, np.float64})
#: A scalar product of so many terms is read at once, rather than term by term.
_LONG = 6
#: A longer product is regrouped in halves, since each level of a tree is a pass over arrays.
_LONGEST_CHAIN = 4
_COMMON = frozenset(
    {expr.LinearExpression, expr.SumExpression, expr.PowExpression, expr.UnaryFunctionExpression}
)
_NAMES = {
    expr.ProductExpression: "product",
    expr.DivisionExpression: "quotient",
    expr.PowExpression: "power",
    expr.MaxExpression: "max",
    expr.MinExpression: "min",
    expr.Expr_ifExpression: "if",
}
_BUILDERS: dict[str, Callable[..., Any]] = {
    "product": operator.mul,
    "quotient": operator.truediv,
    "power": operator.pow,
    "variable power": operator.pow,
    "abs": abs,
    "max": lambda *args: expr.MaxExpression(args),
    "min": lambda *args: expr.MinExpression(args),
    "if": pyo.Expr_if,
    "at most": operator.le,
    "below": operator.lt,
}


@dataclass(slots=True, eq=False)
class Sum:
    """constant + Σ linear[key] · variable + Σ factor · call. A Pyomo variable's key is its id."""

    constant: float = 0.0
    linear: dict[int, float] = field(default_factory=dict)
    calls: list[tuple[float, Call]] = field(default_factory=list)

    @property
    def is_constant(self) -> bool:
        return not (self.linear or self.calls)

    @property
    def only_call(self) -> tuple[float, Call] | None:
        """The factor and the call, if there is nothing else."""
        is_alone = len(self.calls) == 1 and not (self.constant or self.linear)
        return self.calls[0] if is_alone else None

    def add(self, other: Sum, factor: float = 1.0) -> Sum:
        """Add a multiple of another sum in place."""
        self.constant += factor * other.constant
        linear = self.linear
        for key, value in other.linear.items():
            linear[key] = linear.get(key, 0.0) + factor * value
        if other.calls:
            self.calls += [(factor * value, call) for value, call in other.calls]
        return self

    def __add__(self, other: Sum) -> Sum:
        return Sum(self.constant, dict(self.linear), list(self.calls)).add(other)

    def __sub__(self, other: Sum) -> Sum:
        return Sum(self.constant, dict(self.linear), list(self.calls)).add(other, -1.0)

    def __rmul__(self, factor: float) -> Sum:
        linear = {key: factor * value for key, value in self.linear.items()}
        return Sum(factor * self.constant, linear, [(factor * v, call) for v, call in self.calls])

    def ratio_to(self, other: Sum) -> float | None:
        """The k with which this is k times ``other``, if both are affine."""
        mine, theirs = (
            {key: value for key, value in [*s.linear.items(), (None, s.constant)] if value}
            for s in (self, other)
        )
        if self.calls or other.calls or not mine or mine.keys() != theirs.keys():
            return None
        first, *rest = (mine[key] / theirs[key] for key in mine)
        return first if all(math.isclose(k, first, rel_tol=1e-12) for k in rest) else None

    def keys(self) -> list[int]:
        """Its variables, at any depth."""
        keys = dict.fromkeys(self.linear)
        for call in calls_in([self]):
            for argument in call.args:
                keys.update(dict.fromkeys(argument.linear))
        return list(keys)


class Call:
    """A function of sums. A "power" has a constant exponent."""

    __slots__ = ("args", "depth", "has_kink", "name", "node")

    def __init__(self, name: str, args: tuple[Sum, ...], node: Any = None) -> None:
        #: ``node`` is the Pyomo expression of an "external" function or another "condition".
        self.name, self.args, self.node, self.depth = name, args, node, 0
        self.has_kink = name in ("abs", "max", "min")
        for argument in args:
            for _, inner in argument.calls:
                self.depth = max(self.depth, inner.depth + 1)
                self.has_kink |= inner.has_kink


def call(name: str, *args: Sum) -> Sum:
    return Sum(0.0, {}, [(1.0, Call(name, args))])


def quadratic_factors(call: Call) -> tuple[Sum, Sum] | None:
    """The two affine sums whose product this is, if it is such a product or a square."""
    a, b = call.args[0], call.args[-1]
    if call.depth:
        return None
    return (a, b) if call.name == "product" else (a, a) if is_square(call) else None


def is_square(call: Call) -> bool:
    return call.name == "power" and call.args[1].constant == 2


def calls_in(sums: Iterable[Sum]) -> list[Call]:
    """Every call at any depth, once."""
    found = list({inner: None for total in sums for _, inner in total.calls})
    seen = set(found)
    for outer in found:  # the list grows as it is read
        for argument in outer.args:
            for _, inner in argument.calls:
                if inner not in seen:
                    seen.add(inner)
                    found.append(inner)
    return found


class Parser:
    """Reads Pyomo expressions, and collects their free variables by key."""

    def __init__(self) -> None:
        self.variables: dict[int, Any] = {}
        self._known: dict[int, Sum] = {}
        #: The variables of the last scalar product: in order, and by key.
        self._order: tuple[Any, ...] = ()
        self._by_key: dict[int, Any] = {}

    def read_term(self, node: Any, factor: float) -> tuple[Sum, dict[int, Any]]:
        """A tree that shares nothing with earlier ones, and its variables."""
        self.variables, self._known = {}, {}
        return self.read(node, factor), self.variables

    def read(self, node: Any, factor: float = 1.0) -> Sum:
        if node.__class__ in NUMBERS:
            return Sum(factor * _value(node), {}, [])
        self._add(total := Sum(0.0, {}, []), (node,), factor)
        return total

    def _add(self, total: Sum, nodes: Iterable[Any], outer: float) -> None:
        linear, variables = total.linear, self.variables
        for node in nodes:
            factor = outer
            if node.__class__ is expr.MonomialTermExpression:
                coefficient, node = node.args
                factor *= coefficient if coefficient.__class__ is float else _value(coefficient)
            elif node.__class__ in _COMMON:
                self._add_expression(total, node, factor)
                continue
            elif node.__class__ in NUMBERS or not may_vary(node):
                total.constant += factor * _value(node)
                continue
            elif node.is_expression_type():
                self._add_expression(total, node, factor)
                continue
            if node.fixed:
                total.constant += factor * _value(node)
                continue
            variables[key := id(node)] = node
            if factor:
                linear[key] = linear.get(key, 0.0) + factor

    def _add_expression(self, total: Sum, node: Any, factor: float) -> None:
        if node.__class__ is expr.LinearExpression and node.nargs() >= _LONG and factor:
            self._add(total, self._add_monomials(total, node.args, factor), factor)
        elif isinstance(node, expr.SumExpression) or node.is_named_expression_type():
            self._add(total, node.args, factor)
        elif node.__class__ is expr.ProductExpression and node.args[0].__class__ in NUMBERS:
            self._add(total, node.args[1:], factor * _value(node.args[0]))
        elif isinstance(node, expr.NegationExpression):
            self._add(total, node.args, -factor)
        else:
            if (found := self._known.get(id(node))) is None:
                found = self._known[id(node)] = self._function(node)
            if factor:
                total.add(found, factor)

    def _add_monomials(self, total: Sum, terms: list[Any], factor: float) -> list[Any]:
        """Add the plain multiples of distinct free variables at once. Returns the other terms."""
        monomial = expr.MonomialTermExpression
        pairs = [term.args for term in terms if term.__class__ is monomial]
        if not pairs or total.linear:
            return terms
        values, order = zip(*pairs, strict=True)
        if not (NUMBERS.issuperset(map(type, values)) and math.isfinite(sum(values))):
            return terms
        # The rows of a table of data all have the same variables.
        if len(order) != len(self._order) or not all(map(operator.is_, order, self._order)):
            by_key = dict(zip(map(id, order), order, strict=True))
            if len(by_key) < len(order) or any(variable.fixed for variable in order):
                return terms
            self._order, self._by_key = order, by_key
        self.variables.update(self._by_key)
        scaled = values if factor == 1 else [factor * value for value in values]
        found = zip(self._by_key, scaled, strict=True)
        total.linear.update(found if all(scaled) else (pair for pair in found if pair[1]))
        return [] if len(pairs) == len(terms) else [t for t in terms if t.__class__ is not monomial]

    def _function(self, node: Any) -> Sum:
        name = _name(node)
        if name == "product" and len(factors := _factors(node)) > _LONGEST_CHAIN:
            return _balanced_product([self.read(factor) for factor in factors])
        if name == "if" and (test := self.read(node.args[0])).is_constant:
            return self.read(node.args[1 if test.constant else 2])
        given = filter(may_vary, node.args) if name == "external" else node.args
        args = tuple(map(self.read, given))
        if not args or (args[0].is_constant and all(a.is_constant for a in args)):
            values = all_arguments(Call(name, args, node), (a.constant for a in args))
            return Sum(_value(node._apply_operation(list(map(pyo.value, values)))))
        first, last = args[0], args[-1]
        if name == "product":
            return _balanced_product(args)
        if name == "quotient" and last.is_constant:
            return 1 / last.constant * first
        if name == "quotient" and first.is_constant:
            return first.constant * call("power", last, Sum(-1.0))
        if name == "power" and last.is_constant and last.constant in (0, 1):
            return first if last.constant else Sum(1.0)
        if name == "power" and not last.is_constant:
            if first.is_constant and first.constant > 0:
                return call("exp", math.log(first.constant) * last)
            name = "variable power"
        if name == "log" and (parts := _logarithm_in_parts(first)):
            return parts
        if name in ("max", "min") and len(args) == 1:
            return first
        if name == "if" and (extreme := _as_extreme(*args)):
            return extreme
        return Sum(0.0, {}, [(1.0, Call(name, args, node))])


def as_pyomo(total: Sum, variables: dict[int, Any]) -> Any:
    """The Pyomo expression in these variables, by key."""
    terms = [value * variables[key] for key, value in total.linear.items()]
    for factor, inner in total.calls:
        args = [as_pyomo(argument, variables) for argument in inner.args]
        if inner.name in ("external", "condition"):
            built = inner.node.create_node_with_local_data(tuple(all_arguments(inner, args)))
        else:
            built = (_BUILDERS.get(inner.name) or getattr(pyo, inner.name))(*args)
        terms.append(built if factor == 1 else factor * built)
    return terms[0] if len(terms) == 1 and not total.constant else sum(terms, total.constant)


def all_arguments(inner: Call, values: Iterable[Any]) -> list[Any]:
    """The arguments of its Pyomo node. An external function's constants, such as text, are kept."""
    given = iter(values)
    return [next(given) if inner.name != "external" or may_vary(a) else a for a in inner.node.args]


def varying_places(inner: Call) -> list[int]:
    return [k for k, argument in enumerate(inner.node.args) if may_vary(argument)]


def _factors(node: Any) -> list[Any]:
    """Those of a product such as a·b·c·d, which Pyomo nests to the left."""
    factors = []
    while node.__class__ is expr.ProductExpression:
        node, last = node.args
        factors.append(last)
    return [node, *reversed(factors)]


def _balanced_product(factors: Sequence[Sum]) -> Sum:
    if len(factors) == 1:
        return factors[0]
    half = len(factors) // 2
    a, b = _balanced_product(factors[:half]), _balanced_product(factors[half:])
    if not (a.is_constant or b.is_constant):
        return call("product", a, b)
    number, other = (a, b) if a.is_constant else (b, a)
    return number.constant * other if number.constant else Sum()


def _logarithm_in_parts(total: Sum) -> Sum | None:
    """The log of a product, quotient or power of sums of exponentials, as a sum of their logs.

    A likelihood such as log(exp(a) / Σ exp(b)) shows its curvature only in that form.
    """
    if not total.only_call or total.calls[0][0] <= 0:
        return None
    factor, inner = total.calls[0]
    a, b, result = inner.args[0], inner.args[-1], Sum(math.log(factor))
    if inner.name == "exp":
        return result.add(a)
    powers = {
        "product": [(a, 1.0), (b, 1.0)],
        "quotient": [(a, 1.0), (b, -1.0)],
        "power": [(a, b.constant)],
    }
    for base, exponent in powers.get(inner.name, ()):
        is_positive = not base.linear and base.constant >= 0
        is_positive &= all(c > 0 and term.name == "exp" for c, term in base.calls)
        if not (part := _logarithm_in_parts(base) or (is_positive and call("log", base))):
            return None
        result.add(part, exponent)
    return result if inner.name in powers else None


def _name(node: Any) -> str:
    if node.__class__ in _NAMES:
        return _NAMES[node.__class__]
    if isinstance(node, expr.UnaryFunctionExpression):
        return node.getname()
    if isinstance(node, InequalityExpression):
        return "below" if node.strict else "at most"
    return "external" if hasattr(node, "_fcn") else "condition"


def _as_extreme(test: Sum, a: Sum, b: Sum) -> Sum | None:
    """a if low ≤ high, else b: an extreme of a and b, if a − b is a multiple of high − low."""
    if test.only_call and (condition := test.calls[0][1]).name in ("at most", "below"):
        low, high = condition.args
        if ratio := (a - b).ratio_to(high - low):
            return call("max" if ratio > 0 else "min", a, b)
    return None


def may_vary(node: Any) -> bool:
    return hasattr(node, "is_potentially_variable") and node.is_potentially_variable()


def _value(node: Any) -> float:
    value = node if node.__class__ in NUMBERS else pyo.value(node)
    if isinstance(value, complex) or not math.isfinite(value):
        raise ValueError("a number in it is missing, infinite or not real")
    return float(value)
