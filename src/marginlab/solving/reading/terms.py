"""Read Pyomo expressions as sums of terms.

The few shapes that make up nearly all of a large model (scalar products, their multiples, products
and squares, and lengths) go straight into arrays. Any other goes through the tree of
``expressions``.
"""

import math
from typing import Any

import pyomo.environ as pyo
from pyomo.core.base.constraint import ConstraintData
from pyomo.core.base.var import ScalarVar, VarData
from pyomo.core.expr import EqualityExpression, InequalityExpression
from pyomo.core.expr import numeric_expr as expr

from marginlab.errors import InputError
from marginlab_models import check_time

from ..programs.expressions import NUMBERS, Parser, Sum, may_vary, quadratic_factors
from .columns import timed

_VARIABLES = frozenset({VarData, ScalarVar})
_AFFINE = frozenset({expr.LinearExpression, expr.MonomialTermExpression, *_VARIABLES, *NUMBERS})
_RELATIONS = frozenset({EqualityExpression, InequalityExpression})
#: The part that a form plays in its term.
SQUARED, LEFT, RIGHT, IN_NORM = range(4)


class TermReader:
    """Collects the terms of so many constraints, and then those of the objective.

    Terms hold Pyomo variables until ``as_program`` numbers them. An affine expression within a
    product or a norm is a *form*, and is read like a further row after the objective.
    """

    def __init__(self, rows: int, *, expand_squares: bool, norms: bool) -> None:
        #: Whether (a·x + b)² and (a·x)(b·x) become products, rather than symbolic terms.
        self.expands_squares, self.makes_cones = expand_squares, norms
        self.parser, self.rows = Parser(), rows
        #: The constraints' limits, less their constants; and the objective's constant.
        self.limits: list[tuple[float, float]] = []
        self.constant = 0.0
        #: +1 if the row at hand must be convex, −1 if concave; 0 if its norms stay symbolic.
        self.side = 0
        #: Runs of terms: row, factor, length, and the variable that multiplies them or None.
        self.runs: list[tuple[int, float, int, Any]] = []
        self.coefficients: list[Any] = []
        self.variables: list[Any] = []
        self.powers: list[tuple[int, Any, float, float]] = []
        self.symbolic: list[tuple[int, Any, Sum, dict[int, Any]]] = []
        #: For each form: its part, the row or norm that it is in, its weight, and its constant.
        self.forms: list[tuple[int, int, float, float]] = []
        #: For each norm: its row and its factor.
        self.norms: list[tuple[int, float]] = []

    def read_constraint(self, constraint: Any) -> None:
        check_time()
        lower, left, right, upper = _sides(constraint)
        self.side = self.makes_cones and (upper < math.inf) - (lower > -math.inf)
        constant = self._read(left, 1.0, len(self.limits))
        if right is not None:
            constant += self._read(right, -1.0, len(self.limits))
        self.limits.append((lower - constant, upper - constant))

    def read_objective(self, body: Any, sense: int) -> None:
        self.side = int(self.makes_cones)
        self.constant = self._read(body, sense, self.rows)

    def _read(self, node: Any, factor: float, row: int) -> float:
        """Add a multiple of the node's terms to a row. Returns its constant, as the others do."""
        kind = node.__class__
        if kind is expr.LinearExpression:
            return self._read_linear(node.args, factor, row)
        if kind in _VARIABLES:
            return self._add(factor, row, node)
        if kind is expr.MonomialTermExpression:
            return self._read_linear([node], factor, row)
        if kind is expr.SumExpression:
            total = 0.0
            for term in timed(node.args):
                total += self._read(term, factor, row)
            return total
        if kind is expr.NegationExpression:
            return self._read(node.args[0], -factor, row)
        if kind is expr.PowExpression:
            constant = self._read_power(node.args, factor, row)
        elif kind is expr.ProductExpression:
            constant = self._read_product(node.args, factor, row)
        elif kind is expr.UnaryFunctionExpression and node.getname() == "sqrt":
            constant = self._read_power((node.args[0], 0.5), factor, row)
        elif not hasattr(node, "is_potentially_variable"):
            return factor * float(node)
        elif node.is_named_expression_type():
            return self._read(node.expr, factor, row)
        else:
            constant = None
        return self._read_any(node, factor, row) if constant is None else constant

    def _add(self, coefficient: float, row: int, variable: Any, times: Any = None) -> float:
        self.coefficients.append(1.0)
        self.variables.append(variable)
        self.runs.append((row, coefficient, 1, times))
        return 0.0

    def _read_linear(self, terms: list[Any], factor: float, row: int, times: Any = None) -> float:
        coefficients, variables, constant = self.coefficients, self.variables, 0.0
        before, monomial = len(variables), expr.MonomialTermExpression
        for term in terms:
            if term.__class__ is monomial:
                coefficient, variable = term.args
            elif term.__class__ in NUMBERS and times is None:
                constant += term
                continue
            elif term.__class__ in _VARIABLES or may_vary(term):
                coefficient, variable = 1.0, term
            elif times is None:
                constant += as_number(term)
                continue
            else:
                coefficient, variable = term, None
            coefficients.append(coefficient)
            variables.append(variable)
        self.runs.append((row, factor, len(variables) - before, times))
        return factor * constant

    def _read_product(self, args: Any, factor: float, row: int) -> float | None:
        """Read a multiple, or a variable times a variable or a scalar product. None for others."""
        left, right = args
        if left.__class__ in NUMBERS:
            return self._read(right, factor * left, row)
        if left.__class__ in _VARIABLES and self.expands_squares:
            if right.__class__ in _VARIABLES:
                return self._add(factor, row, right, left)
            if right.__class__ is expr.LinearExpression:
                return self._read_linear(right.args, factor, row, left)
        return None

    def _read_power(self, args: Any, factor: float, row: int) -> float | None:
        """Read an affine square, a norm, or a convex power of x ≥ 0. None for others."""
        base, exponent = args
        if exponent.__class__ not in NUMBERS:
            return None
        if base.__class__ in _VARIABLES:
            if exponent == 2:
                return self._add(factor, row, base, base)
            if exponent <= 1 or base.fixed or base.lb is None or base.lb < 0:
                return None
            self.powers.append((row, base, exponent, factor))
        elif exponent == 2 and self.expands_squares and _is_affine(base):
            self._read_form(base, SQUARED, row, factor)
        elif exponent == 0.5 and self.side * factor > 0 and (squares := _squares(base, 1.0)):
            for weight, form in timed(squares):
                self._read_form(form, IN_NORM, len(self.norms), weight)
            self.norms.append((row, factor))
        else:
            return None
        return 0.0

    def _read_form(self, form: Any, part: int, owner: int, weight: float) -> None:
        row = self.rows + 1 + len(self.forms)
        self.forms.append((part, owner, weight, self._read(form, 1.0, row)))

    def _read_any(self, node: Any, factor: float, row: int) -> float:
        check_time()
        try:
            if multiple := _as_multiple(node):
                return self._read(multiple[1], factor * multiple[0], row)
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
            self.symbolic.append((row, factor * node, tree, variables))
            return 0.0
        # A variable that has cancelled out still needs a value.
        self._add_run(row, dict.fromkeys(variables, 0.0) | tree.linear, variables)
        for (value, _), (a, b) in zip(tree.calls, pairs, strict=True):
            ratio = 1.0 if a is b else a.ratio_to(b)
            parts = [(SQUARED, value * ratio, b)] if ratio else [(LEFT, value, a), (RIGHT, 1.0, b)]
            for part, weight, form in parts:
                self._add_run(self.rows + 1 + len(self.forms), form.linear, variables)
                self.forms.append((part, row, weight, form.constant))
        return tree.constant

    def _add_run(self, row: int, linear: dict[int, float], variables: dict[int, Any]) -> None:
        self.coefficients += linear.values()
        self.variables += map(variables.__getitem__, linear)
        self.runs.append((row, 1.0, len(linear), None))


def _sides(constraint: Any) -> tuple[float, Any, Any, float]:
    """The constraint as lower ≤ left − right ≤ upper, where right may be None."""
    # Pyomo's own way, below, takes as long as reading ten terms.
    if constraint.__class__ is ConstraintData and constraint.expr.__class__ in _RELATIONS:
        relation = constraint.expr
        (left, right), is_equation = relation.args, relation.__class__ is EqualityExpression
        if right.__class__ in NUMBERS:
            return float(right) if is_equation else -math.inf, left, None, float(right)
        if left.__class__ in NUMBERS:
            return float(left), right, None, float(left) if is_equation else math.inf
        if may_vary(right) and may_vary(left):
            return 0.0 if is_equation else -math.inf, left, right, 0.0
    try:
        lower, body, upper = constraint.to_bounded_expression()
    except AttributeError:  # the rows of a MatrixConstraint hold no expression
        lower, body, upper = constraint.lower, constraint.body, constraint.upper
    lower = -math.inf if lower is None else as_number(lower)
    return lower, body, None, math.inf if upper is None else as_number(upper)


def _is_affine(node: Any) -> bool:
    if (kind := node.__class__) in _AFFINE or not may_vary(node):
        return True
    if kind in (expr.SumExpression, expr.NegationExpression):
        return all(map(_is_affine, node.args))
    if kind in (expr.ProductExpression, expr.DivisionExpression):
        left, right = node.args
        if not may_vary(right):
            return _is_affine(left)
        return kind is expr.ProductExpression and not may_vary(left) and _is_affine(right)
    return node.is_named_expression_type() and _is_affine(node.expr)


def _squares(node: Any, weight: float) -> list[tuple[float, Any]] | None:
    """The weights c ≥ 0 and the affine a with which the node is Σ c·a², if it has that shape."""
    found = []
    for term in node.args if node.__class__ is expr.SumExpression else [node]:
        if term.__class__ is expr.PowExpression:
            base, exponent = term.args
            if exponent.__class__ not in NUMBERS or exponent != 2 or not _is_affine(base):
                return None
            found.append((weight, base))
        elif term.__class__ in NUMBERS and term >= 0:
            found.append((weight * term, 1.0))
        elif term.__class__ is expr.ProductExpression and term.args[0].__class__ in NUMBERS:
            factor, rest = term.args
            if not (factor >= 0 and (more := _squares(rest, weight * factor))):
                return None
            found += more
        else:
            return None
    return found


def _as_multiple(node: Any) -> tuple[float, Any] | None:
    """The number and the expression, if ``node`` is such a product or quotient."""
    if isinstance(node, expr.ProductExpression) and any(map(_is_number, node.args)):
        number, other = node.args if _is_number(node.args[0]) else node.args[::-1]
        return as_number(number), other
    if isinstance(node, expr.DivisionExpression) and _is_number(node.args[1]):
        return 1 / as_number(node.args[1]), node.args[0]
    return None


def _is_number(node: Any) -> bool:
    return not may_vary(node) or (node.__class__ in _VARIABLES and node.fixed)


def as_number(value: Any) -> float:
    """NaN for a parameter without a value, so that the error can name its row."""
    number = value if value.__class__ in NUMBERS else pyo.value(value, exception=False)
    return math.nan if number is None else float(number)
