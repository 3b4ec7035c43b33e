"""What becomes of the affine expressions within squares, products and norms."""

from dataclasses import replace

import numpy as np

from ..programs.forms import Forms, add_cones, fewest_forms, multiplied_out, stacked
from ..programs.problem_class import convex_side
from ..programs.program import Entries, Indices, Mask, Products, Program, Vector, joined, totals
from ..rewriting.intervals import implied_bounds
from .terms import IN_NORM, LEFT, RIGHT, SQUARED

#: Multiplied out, a few squares of so many terms would fill the objective's matrix.
_LONG = 100


def with_products(
    program: Program, forms: Forms, part: Indices, weight: Vector, helpers: bool
) -> Program:
    """Multiply out, but for the squares that ``helpers`` allows a variable of their own."""
    if not helpers or not (is_square := part == SQUARED).any():
        left = forms.times(weight).where((part != IN_NORM) & (part != RIGHT))
        return _plus(program, left, forms.where((part != IN_NORM) & (part != LEFT)))
    if (part == LEFT).any():
        program = _plus(
            program, forms.times(weight).where(part == LEFT), forms.where(part == RIGHT)
        )
    squares = forms.where(is_square).times(np.sqrt(np.abs(weight[is_square])))
    by_sign = squares._replace(owner=2 * squares.owner + (weight[is_square] < 0))
    by_sign, is_spare, _ = fewest_forms(by_sign)
    by_sign = by_sign.where(~is_spare)
    squares, sign = (
        by_sign._replace(owner=by_sign.owner // 2),
        np.where(by_sign.owner % 2, -1.0, 1.0),
    )
    if not (kept := _needs_helper(squares, program.rows)).all():
        program = _plus(program, squares.times(sign).where(~kept), squares.where(~kept))
    return _with_helpers(program, squares.where(kept), sign[kept]) if kept.any() else program


def _needs_helper(squares: Forms, objective: int) -> Mask:
    """In a constraint, multiplying out loses half of the digits, and makes a sparse cone dense."""
    length = np.bincount(squares.terms.row, minlength=len(squares.owner))
    is_long = (squares.owner == objective) & (length > _LONG)
    is_compound = (length > 1) | ((length == 1) & (squares.constant != 0))
    return np.where(squares.owner < objective, is_compound, is_long & (length > 2 * is_long.sum()))


def _plus(program: Program, left: Forms, right: Forms) -> Program:
    products, linear, constants = multiplied_out(left, right, program.rows + 1)
    return replace(
        program,
        row_lower=program.row_lower - constants[:-1],
        row_upper=program.row_upper - constants[:-1],
        linear=joined([program.linear, linear]),
        products=joined([program.products, products]),
        constant=program.constant + constants[-1],
    )


def _with_helpers(program: Program, squares: Forms, sign: Vector) -> Program:
    """A column for each form, and an equation that defines it."""
    (row, column, value), count = squares.terms, len(sign)

    def at(x: Vector) -> Vector:
        return squares.constant + totals(row, value * x, count)

    lower, upper = np.full(count, -np.inf), np.full(count, np.inf)
    # The larger side of a cone, as in Σx² ≤ (t + u)², must show its sign.
    if (is_head := convex_side(program)[squares.owner] * sign < 0).any():
        low, high = (bounds[column] for bounds in implied_bounds(program))
        lower[is_head & (at(np.where(value > 0, low, high)) >= 0)] = 0.0
        upper[is_head & (at(np.where(value > 0, high, low)) <= 0)] = 0.0
    assert program.start is not None
    start = at(np.nan_to_num(program.start).clip(program.lower, program.upper)[column])
    new, equation = program.columns + np.arange(count), program.rows + np.arange(count)
    wider = replace(
        program.with_columns(lower, upper),
        products=joined([program.products, Products(squares.owner, new, new, sign)]),
        start=np.append(program.start, start),
    )
    terms = joined([Entries(equation[row], column, -value), Entries(equation, new, np.ones(count))])
    return wider.with_rows(squares.constant, squares.constant, terms)


def with_norms(
    program: Program, norms: list[tuple[int, float]], tails: Forms, objective: int
) -> Program:
    """A column and a cone for each norm, given its row and its factor."""
    row, factor = map(np.array, zip(*norms, strict=True))
    norm, zeros = np.arange(len(row)), np.zeros(len(row))
    row, column = np.where(row == objective, program.rows, row), program.columns + norm
    wider = replace(
        program.with_columns(zeros - np.inf, zeros + np.inf),
        linear=joined([program.linear, Entries(row, column, factor.astype(float))]),
    )
    return add_cones(wider, stacked([Forms.in_one_variable(norm, zeros, column, zeros + 1), tails]))
