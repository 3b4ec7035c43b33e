"""Rewrite abs, max, min, exp, log and powers of expressions with helper columns and rows.

A convex term that the model pushes down is replaced by a variable above it (its epigraph), as in
disciplined convex programming. Any other use of abs, max or min becomes a disjunction. Both are
exact: the model's own variables keep their feasible set and their optima.
"""

import math
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.common.errors import PyomoException
from pyomo.core.expr import numeric_expr as expr
from pyomo.core.expr.numvalue import is_fixed, polynomial_degree
from pyomo.core.expr.relational_expr import InequalityExpression
from pyomo.repn import generate_standard_repn

from marginlab_models import check_time, paused_collector

from .problem_class import convex_side
from .program import TERMS, Program, joined, moved
from .terms import TermReader, as_multiple

#: What may stand for an expression: anything at least as large, at most as large, or only itself.
_ABOVE, _BELOW, _EQUAL = 1, -1, 0

#: With a larger range, a binary variable's tolerance would let both sides of a disjunction hold.
_LARGEST_BIG_M = 1e5


@dataclass(frozen=True)
class Reformulation:
    """A program whose first columns and rows are those of the original."""

    program: Program
    #: The Pyomo components behind the further columns and rows.
    variables: list[Any]
    constraints: list[Any]
    #: Whether an abs, max or min was replaced.
    piecewise: bool
    #: The block that owns the components, which hold it only weakly.
    block: Any


def reformulate(program: Program, *, disjunctions: bool = True) -> Reformulation | None:
    """The program with its symbolic terms rewritten as far as possible; None if none can be."""
    m, n = program.rows, program.columns
    side = convex_side(program)
    rewriter, reader = _Rewriter(disjunctions), TermReader(exponentials=True)
    with paused_collector():
        terms = [rewriter.rewrite(t.expression, int(side[t.row])) for t in program.symbolic]
        if not len(rewriter.block.x) + len(rewriter.block.row):
            return None
        constraints = list(rewriter.block.row.values())
        last = m + len(constraints)
        limits = [(0.0, 0.0)] * m
        reader.row = m
        limits += [reader.read_constraint(constraint) for constraint in constraints]
        constants = np.zeros(m + 1)
        for old, term in zip(program.symbolic, terms, strict=True):
            reader.row = last if old.row == m else old.row
            constants[old.row] += reader.read_row(term, 1.0)
        added, variables = reader.program(limits, constants[-1], rewriter.ordered_sets)

    known = {
        id(v): j for t in program.symbolic for v, j in zip(t.variables, t.columns, strict=True)
    }
    column = np.array([known.get(id(v), -1) for v in variables], dtype=np.intp)
    new = column < 0
    column[new] = n + np.arange(new.sum())

    old_rows, rows = np.append(np.arange(m), last), np.arange(last + 1)

    def merged(kind: str) -> Any:
        old = moved(getattr(program, kind), old_rows, np.arange(n))
        return joined([old, moved(getattr(added, kind), rows, column)])

    def limits_of(old: np.ndarray, more: np.ndarray) -> np.ndarray:
        return np.append(old + more[:m] - constants[:-1], more[m:])

    either = [(level, column[group].tolist()) for level, group in added.ordered_sets]
    assert added.start is not None
    start = np.full(n, np.nan) if program.start is None else program.start
    whole = Program(
        np.append(program.lower, added.lower[new]),
        np.append(program.upper, added.upper[new]),
        np.append(program.integer, added.integer[new]),
        limits_of(program.row_lower, added.row_lower),
        limits_of(program.row_upper, added.row_upper),
        symbolic=[term.moved(rows, column) for term in added.symbolic],
        constant=program.constant + added.constant,
        ordered_sets=[*program.ordered_sets, *either],
        start=np.append(start, added.start[new]),
        **{kind: merged(kind) for kind in TERMS},
    )
    helpers = [variable for variable, is_new in zip(variables, new, strict=True) if is_new]
    return Reformulation(whole, helpers, constraints, rewriter.piecewise, rewriter.block)


class _Rewriter:
    """Rewrites expressions, and collects the variables and rows that this needs."""

    def __init__(self, disjunctions: bool) -> None:
        self.disjunctions, self.piecewise = disjunctions, False
        self.block = pyo.ConcreteModel("reformulation")
        self.block.x, self.block.row = pyo.VarList(), pyo.ConstraintList()
        self.ordered_sets: list[Any] = []

    def rewrite(self, node: Any, side: int) -> Any:
        """An expression on that side of ``node``, which some values of the helpers make equal."""
        if not hasattr(node, "is_expression_type") or not node.is_expression_type():
            return node
        if node.is_named_expression_type():
            return self.rewrite(node.expr, side)
        if isinstance(node, expr.LinearExpression | expr.MonomialTermExpression):
            return node
        if is_fixed(node):
            return pyo.value(node)
        check_time()
        for rule in (self._arithmetic, self._piecewise, self._smooth):
            if (found := rule(node, side)) is not None:
                return found
        return node.create_node_with_local_data(tuple(self.rewrite(a, _EQUAL) for a in node.args))

    def _arithmetic(self, node: Any, side: int) -> Any:
        args = node.args
        if isinstance(node, expr.SumExpression):
            return sum(self.rewrite(arg, side) for arg in args)
        if isinstance(node, expr.NegationExpression):
            return -self.rewrite(args[0], -side)
        if (multiple := as_multiple(node)) is None:
            return None
        factor, other = multiple
        return factor * self.rewrite(other, side if factor > 0 else -side) if factor else 0.0

    def _piecewise(self, node: Any, side: int) -> Any:
        if (found := _as_extreme(node)) is None:
            return None
        sign, pieces = found  # +1 for the largest of the pieces, and −1 for the smallest
        if side == sign:
            self.piecewise = True
            bound = self._variable(node, lower=0 if isinstance(node, expr.AbsExpression) else None)
            for piece in pieces:
                self.block.row.add(sign * (bound - self.rewrite(piece, side)) >= 0)
            return bound
        if not self.disjunctions:
            return None
        self.piecewise = True
        if isinstance(node, expr.AbsExpression):
            return sum(self._parts(pieces[0]))

        def pair(a: Any, b: Any) -> Any:
            return (expr.MaxExpression if sign > 0 else expr.MinExpression)((a, b))

        # max(a, b) is b plus the positive part of a − b, and min(a, b) is b less its negative part.
        positive, negative = self._parts(reduce(pair, pieces[:-1]) - pieces[-1])
        return self.rewrite(pieces[-1], side) + (positive if sign > 0 else -negative)

    def _parts(self, node: Any) -> tuple[Any, Any]:
        """The positive and the negative part of an expression. At most one is not 0."""
        low, high = _range(node)
        positive, negative = self._variable(None, 0), self._variable(None, 0)
        self.block.row.add(self.rewrite(node, _EQUAL) - positive + negative == 0)
        if low >= 0 or high <= 0:
            (negative if low >= 0 else positive).setub(0)
        elif max(high, -low) <= _LARGEST_BIG_M:
            is_positive = self._variable(None)
            is_positive.domain = pyo.Binary
            self.block.row.add(positive - high * is_positive <= 0)
            self.block.row.add(negative + low * (1 - is_positive) <= 0)
        else:
            ordered = pyo.SOSConstraint(rule=lambda _: [positive, negative], sos=1)
            self.block.add_component(f"either_{len(self.ordered_sets)}", ordered)
            self.ordered_sets.append(ordered)
        return positive, negative

    def _smooth(self, node: Any, side: int) -> Any:
        args = node.args
        if isinstance(node, expr.UnaryFunctionExpression):
            name = node.getname()
            if name == "exp" and side == _ABOVE:
                return pyo.exp(self._argument(args[0]))
            if name in ("log", "log10") and side != _EQUAL:
                found = self._logarithm(args[0], side)
                return found if found is None or name == "log" else found / math.log(10)
            return self._power(args[0], 0.5, side) if name == "sqrt" else None
        if isinstance(node, expr.PowExpression):
            if is_fixed(args[1]):
                return self._power(args[0], float(pyo.value(args[1])), side)
            if is_fixed(args[0]) and pyo.value(args[0]) > 0 and side == _ABOVE:
                return pyo.exp(self._argument(math.log(pyo.value(args[0])) * args[1]))
        return None

    def _argument(self, node: Any, lower: float | None = None) -> Any:
        """A variable equal to an affine ``node``; else above it, for an increasing function."""
        variable = self._variable(node, lower)
        excess = variable - self.rewrite(node, _ABOVE)
        self.block.row.add(excess == 0 if polynomial_degree(node) in (0, 1) else excess >= 0)
        return variable

    def _logarithm(self, argument: Any, side: int) -> Any:
        if side == _BELOW:
            bound = self._variable(pyo.log(argument))
            self.block.row.add(pyo.exp(bound) - self.rewrite(argument, _BELOW) <= 0)
            return bound
        if (exponents := _exponents(argument)) is None:
            return None
        # log Σ exp(aᵢ) ≤ t is Σ exp(aᵢ − t) ≤ 1.
        bound = self._variable(pyo.log(argument))
        self.block.row.add(sum(pyo.exp(self._argument(a - bound)) for a in exponents) <= 1)
        return bound

    def _power(self, base: Any, exponent: float, side: int) -> Any:
        affine = polynomial_degree(base) == 1
        if exponent == 1:
            return self.rewrite(base, side)
        if 0 < exponent < 1 and side == _BELOW:
            bound = self._variable(base**exponent, 0)
            self.block.row.add(bound ** (1 / exponent) - self.rewrite(base, _BELOW) <= 0)
            return bound
        if exponent < 1 or side != _ABOVE:
            return None
        if affine and exponent == 2:
            return self._argument(base) ** 2
        # A fractional power is defined only where its base is not negative.
        if _range(base)[0] >= 0 or (affine and exponent % 1):
            return self._argument(base, lower=0) ** exponent
        if affine and exponent % 2 == 0:
            bound = self._variable(abs(base), 0)
            self.block.row.add(bound - base >= 0)
            self.block.row.add(bound + base >= 0)
            return bound**exponent
        return None

    def _variable(self, stands_for: Any, lower: float | None = None) -> Any:
        """A new variable. It starts where the model's own starting point puts it, if anywhere."""
        variable = self.block.x.add()
        variable.setlb(lower)
        try:
            start = None if stands_for is None else pyo.value(stands_for, exception=False)
        except (ArithmeticError, ValueError):
            start = None
        if isinstance(start, int | float) and math.isfinite(start):
            variable.set_value(start, skip_validation=True)
        return variable


def _as_extreme(node: Any) -> tuple[int, list[Any]] | None:
    """+1 and the pieces of a maximum, or −1 and those of a minimum; None for anything else."""
    if isinstance(node, expr.AbsExpression):
        return 1, [node.args[0], -node.args[0]]
    if isinstance(node, expr.MaxExpression | expr.MinExpression):
        pieces = list(node.args)
        return 1 if isinstance(node, expr.MaxExpression) else -1, pieces * (2 // len(pieces) or 1)
    if isinstance(node, expr.Expr_ifExpression) and isinstance(node.args[0], InequalityExpression):
        # "a if low ≤ high else b" is an extreme of a and b if a − b is a multiple of high − low.
        condition, a, b = node.args
        low, high = condition.args
        test, lead = _coefficients(high - low), _coefficients(a - b)
        if test and lead and test.keys() == lead.keys():
            ratios = [lead[key] / test[key] for key in test]
            if all(math.isclose(ratio, ratios[0], rel_tol=1e-12) for ratio in ratios):
                return 1 if ratios[0] > 0 else -1, [a, b]
    return None


def _coefficients(node: Any) -> dict[int | None, float] | None:
    """An affine expression's nonzero coefficients by variable, with its constant under None."""
    form = generate_standard_repn(node, quadratic=False)
    if not form.is_linear():
        return None
    pairs = [*zip(map(id, form.linear_vars), form.linear_coefs, strict=True), (None, form.constant)]
    return {key: value for key, value in pairs if value}


def _exponents(node: Any) -> list[Any] | None:
    """The aᵢ with which an expression is Σ exp(aᵢ), if it has that form."""
    if is_fixed(node):
        value = pyo.value(node)
        return [math.log(value)] if value > 0 else [] if value == 0 else None
    if node.is_named_expression_type():
        return _exponents(node.expr)
    if isinstance(node, expr.UnaryFunctionExpression) and node.getname() == "exp":
        return [node.args[0]]
    if isinstance(node, expr.SumExpression | expr.ProductExpression):
        parts = [part for arg in node.args if (part := _exponents(arg)) is not None]
        if len(parts) == len(node.args):
            if isinstance(node, expr.SumExpression):
                return [a for part in parts for a in part]
            return [a + b for a in parts[0] for b in parts[1]]
    return None


def _range(node: Any) -> tuple[float, float]:
    """Limits on an expression's value that follow from its variables' bounds."""
    from pyomo.contrib.fbbt.fbbt import compute_bounds_on_expr

    try:
        low, high = compute_bounds_on_expr(_with_abs(node))
    except (PyomoException, ArithmeticError, LookupError, ValueError):  # it lacks some functions
        low = high = None
    low, high = -math.inf if low is None else low, math.inf if high is None else high
    if hasattr(node, "is_expression_type") and (found := _as_extreme(node)) and found[0] > 0:
        low = max(low, *(_range(piece)[0] for piece in found[1]))
    return low, high


def _with_abs(node: Any) -> Any:
    """The expression with max and min written by abs, which Pyomo's interval arithmetic knows."""
    if not hasattr(node, "is_expression_type") or not node.is_expression_type():
        return node
    if node.is_named_expression_type():
        return _with_abs(node.expr)
    if not isinstance(node, expr.AbsExpression) and (found := _as_extreme(node)):
        sign, pieces = found
        return reduce(lambda a, b: (a + b + sign * abs(a - b)) / 2, map(_with_abs, pieces))
    return node.create_node_with_local_data(tuple(map(_with_abs, node.args)))
