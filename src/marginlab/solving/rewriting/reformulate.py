"""Rewrite kinks, norms, exp, log and powers of expressions with helper columns, rows and cones.

A convex term that the model pushes down is replaced by a variable above it (its epigraph), as in
disciplined convex programming. Any other use of abs, max or min becomes a disjunction. Both are
exact: the model's own variables keep their feasible set and their optima.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from marginlab_models import check_time

from ..programs.expressions import Call, Sum, call, is_square, quadratic_factors
from ..programs.problem_class import ProblemClass, classify, convex_side
from ..programs.program import Indices, Program, Vector
from .cones import Quadratic, as_squares, rotated, with_cones
from .extension import Extension
from .intervals import value_range

#: What may stand for an expression: anything at least as large, at most as large, or only itself.
_ABOVE, _BELOW, _EQUAL = 1, -1, 0

#: With a larger range, a binary variable's tolerance would let both sides of a disjunction hold.
_LARGEST_BIG_M = 1e5


@dataclass(frozen=True)
class Reformulation:
    """A program whose first columns and rows are those of the original."""

    program: Program
    original: Program
    #: Whether an abs, max or min was replaced.
    piecewise: bool
    #: The quadratic rows that became cones, and the first row of each one's cone.
    emptied: Indices
    heads: Indices

    def duals(self, program: Program, x: Vector, y: Vector) -> Vector:
        """Those of the original's rows, from a point of a program that has this one's rows.

        At a cone's apex the slope is infinite, and the dual is NaN.
        """
        own = y[: self.original.rows].copy()
        if len(self.heads):
            height = (program.evaluate(x)[:-1] - program.row_lower)[self.heads]
            with np.errstate(all="ignore"):
                slope = np.where(height > 1e-12 * np.abs(x).max(), y[self.heads] / height, np.nan)
            side = convex_side(self.original)[self.emptied]
            own[self.emptied] = np.where(y[self.heads] > 0, -side * slope / 2, 0.0)
        return own


def reformulate(
    program: Program, *, disjunctions: bool = True, cones: bool = True
) -> Reformulation | None:
    """The program with its terms rewritten as far as possible; None if none can be."""
    if not (program.symbolic or (cones and (program.products.row < program.rows).any())):
        return None
    extension, side = Extension(program), convex_side(program).tolist()
    rewriter = _Rewriter(extension, disjunctions, cones)
    has_kink = any(inner.has_kink for term in program.symbolic for _, inner in term.tree.calls)
    for term in program.symbolic:
        check_time()
        extension.add_to(term.row, rewriter.rewrite(term.tree, side[term.row]))
        if rewriter.is_general and not has_kink:  # no helper can then make it any easier
            return None
    whole = program if extension.is_empty else extension.program(replace(program, symbolic=()))
    none = np.zeros(0, np.intp)
    whole, emptied, heads = with_cones(whole) if cones else (whole, none, none)
    own = emptied < program.rows
    found = Reformulation(whole, program, rewriter.piecewise, emptied[own], heads[own])
    return None if whole is program else found


def is_smooth_and_convex(program: Program) -> bool:
    """Whether helpers would show it to be convex, though it has neither a kink nor a cone."""
    # A sum of thousands of logistic terms needs the proof for one of them.
    shapes = {(term.row, _shape(term.tree) or id(term)): term for term in program.symbolic}
    found = reformulate(replace(program, symbolic=list(shapes.values())))
    if found is None or found.piecewise or len(found.program.cones.row):
        return False
    return classify(found.program) is ProblemClass.POWER


def _shape(total: Sum) -> Any:
    """All that the rules for exp and log look at; None if there is any other function."""
    if not total.calls:
        return "affine"
    parts = [
        (c > 0, f.name, f.name in ("exp", "log") and _shape(f.args[0])) for c, f in total.calls
    ]
    is_known = all(shape for _, _, shape in parts)
    return (total.constant >= 0, not total.linear, *parts) if is_known else None


class _Rewriter:
    """Rewrites sums, and puts the variables and rows that this needs on an extension."""

    def __init__(self, extension: Extension, disjunctions: bool, cones: bool) -> None:
        self.disjunctions, self.cones, self.piecewise = disjunctions, cones, False
        self.extension, self.variable, self.add_row = (
            extension,
            extension.variable,
            extension.add_row,
        )
        #: Whether a term had to stay that is not even quadratic.
        self.is_general = False
        self._known: dict[tuple[Call, int], Sum] = {}

    def rewrite(self, total: Sum, side: int) -> Sum:
        """A sum on that side of ``total``, which some values of the helpers make equal."""
        if not total.calls:
            return total
        result = Sum(total.constant, dict(total.linear), [])
        for factor, inner in total.calls:
            key = inner, side if factor > 0 else -side
            if key not in self._known:
                self._known[key] = self._rule(*key) or self._as_written(inner)
            result.add(self._known[key], factor)
        return result

    def _as_written(self, inner: Call) -> Sum:
        self.is_general |= quadratic_factors(inner) is None
        args = tuple(self.rewrite(argument, _EQUAL) for argument in inner.args)
        return Sum(0.0, {}, [(1.0, Call(inner.name, args, inner.node))])

    def _rule(self, inner: Call, side: int) -> Sum | None:
        a, b = inner.args[0], inner.args[-1]
        if side == _BELOW and (pair := quadratic_factors(inner)) and (head := self._head(*pair)):
            return head
        match inner.name:
            case "abs" | "max" | "min":
                return self._piecewise(inner, side)
            case "exp" if side == _ABOVE:
                return call("exp", self._argument(a))
            case "cosh" if side == _ABOVE and not a.calls:
                return 0.5 * (call("exp", u := self._argument(a)) + call("exp", -1 * u))
            case "log" | "log10" if side != _EQUAL:
                found = self._logarithm(a, side)
                return found and (found if inner.name == "log" else 1 / math.log(10) * found)
            case "sqrt":
                return self._power(a, 0.5, side)
            case "power":
                return self._power(a, b.constant, side)
            case "quotient" if side == _ABOVE:
                return self._quotient(a, b)
            case "product" if side != _EQUAL:
                return self._entropy(a, b, side) or self._entropy(b, a, side)
        return None

    def _range(self, total: Sum) -> tuple[float, float]:
        return value_range(total, self.extension.bounds)

    def _head(self, a: Sum, b: Sum) -> Sum | None:
        """a·b with a variable for each factor, if it can be a cone's larger side, as (t + u)²."""
        signs = [1 if low >= 0 else -(high <= 0) for low, high in map(self._range, (a, b))]
        if not self.cones or len(a.linear) + len(b.linear) <= 2 or signs[0] * signs[1] <= 0:
            return None
        p = self._argument(signs[0] * a, lower=0.0)
        return call("product", p, p if a is b else self._argument(signs[1] * b, lower=0.0))

    def _piecewise(self, inner: Call, side: int) -> Sum | None:
        sign, pieces = -1 if inner.name == "min" else 1, list(inner.args)
        if side != sign and not self.disjunctions:
            return None
        self.piecewise = True
        if side == sign:
            is_abs = inner.name == "abs"
            bound = self.variable(0.0 if is_abs else -math.inf)
            for piece in [*pieces, -1 * pieces[0]] if is_abs else pieces:
                self.add_row(sign * (bound - self.rewrite(piece, side)), lower=0.0)
            return bound
        if inner.name == "abs":
            positive, negative = self._parts(pieces[0])
            return positive + negative
        # max(a, b) is b plus the positive part of a − b, and min(a, b) is b less its negative part.
        others = pieces[0] if len(pieces) == 2 else call(inner.name, *pieces[:-1])
        positive, negative = self._parts(others - pieces[-1])
        return self.rewrite(pieces[-1], side) + (positive if sign > 0 else -1 * negative)

    def _parts(self, total: Sum) -> tuple[Sum, Sum]:
        """The positive and the negative part of a sum. At most one is not 0."""
        low, high = self._range(total)
        positive = self.variable(0.0, 0.0 if high <= 0 else math.inf)
        negative = self.variable(0.0, 0.0 if low >= 0 else math.inf)
        self.add_row(self.rewrite(total, _EQUAL) - positive + negative, 0.0, 0.0)
        if low < 0 < high and max(high, -low) <= _LARGEST_BIG_M:
            is_positive = self.variable(0.0, 1.0, whole=True)
            self.add_row(positive - high * is_positive, upper=0.0)
            self.add_row(negative - low * is_positive, upper=-low)
        elif low < 0 < high:
            self.extension.add_either(positive, negative)
        return positive, negative

    def _argument(self, total: Sum, lower: float = -math.inf) -> Sum:
        """A variable equal to an affine sum; else above it, for an increasing function."""
        variable = self.variable(lower)
        excess = self.rewrite(total, _ABOVE) - variable
        self.add_row(excess, -math.inf if total.calls else 0.0, 0.0)
        return variable

    def _logarithm(self, argument: Sum, side: int) -> Sum | None:
        if side == _BELOW:
            bound = self.variable()
            self.add_row(call("exp", bound) - self.rewrite(argument, _BELOW), upper=0.0)
            return bound
        if (exponents := _exponents(argument)) is None:
            return None
        # log Σ exp(aᵢ) ≤ t is Σ exp(aᵢ − t) ≤ 1.
        bound, total = self.variable(), Sum()
        for a in exponents:
            if a.is_constant:
                total.add(call("exp", -1 * bound), math.exp(a.constant))
            else:
                total.add(call("exp", self._argument(a - bound)))
        self.add_row(total, upper=1.0)
        return bound

    def _power(self, base: Sum, exponent: float, side: int) -> Sum | None:
        if 0 < exponent < 1 and side == _BELOW:
            bound = self.variable(0.0)
            self.add_row(_raised(bound, 1 / exponent) - self.rewrite(base, _BELOW), upper=0.0)
            return bound
        if side != _ABOVE or 0 < exponent < 0.5:
            return None
        if exponent == -1:
            return self._quotient(Sum(1.0), base)
        if exponent < 0:
            is_positive = exponent % 1 or self._range(base)[0] >= 0
            exponential = call("exp", exponent * call("log", base))
            return self.rewrite(exponential, _ABOVE) if is_positive else None
        if exponent < 1:
            if (tail := self._squares(base)) is None:
                return None
            self.extension.add_cone(norm := self.variable(0.0), *tail)
            return _raised(norm, 2 * exponent)
        if exponent == 2 and not base.calls:
            return _raised(self._argument(base), 2)
        # A fractional power is defined only where its base is not negative.
        if (exponent % 1 and not base.calls) or self._range(base)[0] >= 0:
            return _raised(self._argument(base, lower=0.0), exponent)
        if exponent % 2 == 0 and not base.calls:
            bound = self.variable(0.0)
            self.add_row(bound - base, lower=0.0)
            self.add_row(bound + base, lower=0.0)
            return _raised(bound, exponent)
        return None

    def _quotient(self, numerator: Sum, denominator: Sum) -> Sum | None:
        """A sum of squares over something positive is at most t in a rotated cone."""
        if self._range(denominator)[0] < 0 or (tail := self._squares(numerator)) is None:
            return None
        if denominator.calls:
            below = self.variable(0.0)
            self.add_row(below - self.rewrite(denominator, _BELOW), upper=0.0)
            denominator = below
        self.extension.add_cone(*rotated(bound := self.variable(0.0), denominator, tail))
        return bound

    def _squares(self, total: Sum) -> list[Sum] | None:
        """Affine sums whose squares add up to ``total`` or, where helpers stand in, to more."""
        if not self.cones:
            return None
        is_plain = not total.linear and total.constant >= 0
        if is_plain and all(factor > 0 and is_square(inner) for factor, inner in total.calls):
            bases = [(math.sqrt(factor), inner.args[0]) for factor, inner in total.calls]
            if any(base.calls and self._range(base)[0] < 0 for _, base in bases):
                return None
            affine = [(root, self._argument(b) if b.calls else b) for root, b in bases]
            tail = [b if root == 1 else root * b for root, b in affine]
            return [*tail, Sum(math.sqrt(total.constant))] if total.constant else tail
        quadratic: Quadratic = defaultdict(float)
        rest = Sum(total.constant, dict(total.linear))
        for factor, inner in total.calls:
            if (pair := quadratic_factors(inner)) is None:
                return None
            a, b = pair
            for i, u in a.linear.items():
                for j, v in b.linear.items():
                    quadratic[min(i, j), max(i, j)] += factor * u * v
            rest.add(a, factor * b.constant).add(Sum(0.0, b.linear), factor * a.constant)
        return as_squares(quadratic, rest)

    def _entropy(self, a: Sum, b: Sum, side: int) -> Sum | None:
        """a · (c·log(k·a) + something affine), for an affine a."""
        if len(b.calls) != 1 or (logarithm := b.calls[0][1]).name != "log":
            return None
        c, k = b.calls[0][0], logarithm.args[0].ratio_to(a)
        if k is None or c * k * side < 0:
            return None
        sign = math.copysign(1, k)
        term = c * sign * call("entropy", self._argument(sign * a, lower=0.0), Sum(abs(k)))
        return term + (
            call("product", a, Sum(b.constant, b.linear)) if b.linear else b.constant * a
        )


def _raised(base: Sum, exponent: float) -> Sum:
    return base if exponent == 1 else call("power", base, Sum(exponent))


def _exponents(total: Sum) -> list[Sum] | None:
    """The aᵢ with which a sum is Σ exp(aᵢ), if it has that form."""
    if total.linear or total.constant < 0:
        return None
    found = [Sum(math.log(total.constant))] if total.constant else []
    for factor, inner in total.calls:
        parts: list[Sum] | None = [inner.args[0]] if inner.name == "exp" else None
        if inner.name == "product":
            left, right = map(_exponents, inner.args)
            parts = left and right and [a + b for a in left for b in right]
        if not parts or factor <= 0:
            return None
        found += parts if factor == 1 else [a + Sum(math.log(factor)) for a in parts]
    return found
