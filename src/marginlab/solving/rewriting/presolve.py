"""Smaller or better-scaled programs with the same optima. Each comes with the way back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..programs.forms import Forms, add_cones, fewest_forms, stacked
from ..programs.problem_class import convex_limit, convex_side
from ..programs.program import (
    Entries,
    Products,
    Program,
    Vector,
    refilled,
    totals,
    where,
)
from .cones import idle_cones

#: With fewer squares in all balls together, rewriting them takes longer than it saves.
_MANY_SQUARES = 100


class Presolved(NamedTuple):
    program: Program
    #: From its point, and from its duals, those of the program that it was made from.
    point: Callable[[Vector], Vector] = np.asarray
    duals: Callable[[Vector], Vector] = np.asarray

    def then(self, step: Callable[[Program], Presolved]) -> Presolved:
        """After a further step."""
        program, point, duals = step(self.program)
        return Presolved(program, lambda x: self.point(point(x)), lambda y: self.duals(duals(y)))


def with_shorter_cones(program: Program) -> Presolved:
    """A norm of thousands of residuals, however written, gets a row for each variable."""
    if not len(program.cones.row):
        return Presolved(program)
    return _without_definitions(program).then(_with_fewest_rows)


def with_balls_as_cones(program: Program) -> Presolved:
    """Rows Σ cx² ≤ r² as ‖√c·x‖ ≤ r, in which a helper x can give way to its definition."""
    m, (row, first, second, value) = program.rows, program.products
    if len(row) < _MANY_SQUARES:
        return Presolved(program)
    side = convex_side(program)
    room = convex_limit(program, side)
    is_ball = (np.bincount(row, minlength=m + 1) > 0) & (room > 0)
    is_ball[row[(first != second) | (side[row] * value < 0)]] = False
    for terms in (program.linear, *program.curves):
        is_ball[terms.row] = False
    if (own := is_ball[row]).sum() < _MANY_SQUARES:
        return Presolved(program)
    balls, sizes = np.flatnonzero(is_ball), np.sqrt(np.abs(value[own]))
    radii = np.sqrt(room[balls])
    tails = Forms.in_one_variable(row[own], 0.0 * sizes, first[own], sizes)
    rest = replace(program, products=where(program.products, ~own))
    conic = add_cones(rest, stacked([Forms(balls, radii, Entries()), tails]))
    heads = conic.cones.row[conic.cones.is_head][-len(balls) :]

    def duals(z: Vector) -> Vector:
        y = refilled(z, balls)
        y[balls] = -side[balls] * y[heads] / (2 * radii)
        return y[:m]

    return Presolved(conic.without(balls, balls[:0])[0], duals=duals)


def centred(program: Program, x: Vector) -> Presolved:
    """The program in the distances from x, in which large offsets no longer cancel."""
    centre = np.where(program.integer, x.round(), x)
    # Only linear terms and products can be moved exactly.
    centre[replace(program, products=Products()).curved_columns] = 0.0
    quadratic = program.with_terms(
        lambda terms: type(terms)(), linear=program.linear, products=program.products, symbolic=()
    )
    values = quadratic.evaluate(centre)
    moved = replace(
        program,
        lower=program.lower - centre,
        upper=program.upper - centre,
        row_lower=program.row_lower - values[:-1],
        row_upper=program.row_upper - values[:-1],
        linear=quadratic.jacobian(centre),
        constant=values[-1],
        start=None,
    )
    return Presolved(moved, lambda z: (z + centre).clip(program.lower, program.upper))


def without_idle_cones(program: Program) -> Presolved:
    """An interior-point method would let the variable of an idle cone grow without limit."""
    is_idle, rising = idle_cones(program)
    if not len(idle := program.cones.row[is_idle]):
        return Presolved(program)

    def point(z: Vector) -> Vector:
        x = refilled(z, rising.column)
        x[rising.column] = np.clip(0.0, program.lower, program.upper)[rising.column]
        missing = program.excess(program.evaluate(x)[:-1])[rising.row]
        x[rising.column] += np.maximum(missing, 0) / rising.value
        return x

    return Presolved(program.without(idle, rising.column)[0], point, lambda y: refilled(y, idle))


def _without_definitions(program: Program) -> Presolved:
    """Substitute each free variable that one equation defines and one row of a cone uses."""
    A, m, n = program.linear, program.rows, program.columns
    in_cone = np.zeros(m + 1, bool)
    is_equation = np.append(program.row_lower == program.row_upper, False)
    in_cone[program.cones.row], is_equation[program.curved_rows] = True, False
    if not is_equation.any():
        return Presolved(program)
    is_free = np.isinf(program.lower) & np.isinf(program.upper) & ~program.integer
    is_free &= ~program.curved_columns & (np.bincount(A.column, minlength=n) == 2)
    own = A.where(is_free[A.column] & (A.value != 0))
    uses = own.where(in_cone[own.row])
    user, factor = np.full(n, -1), np.zeros(n)
    user[uses.column], factor[uses.column] = uses.row, uses.value
    found = own.where(is_equation[own.row] & (user[own.column] >= 0))
    last = np.full(m, -1)
    np.maximum.at(last, found.row, found.column)
    equation, column, value = found.where(found.column == last[found.row])
    if not len(equation):
        return Presolved(program)

    # A multiple of the equation is added to the cone's row, where the variable then cancels.
    user, multiple = user[column], -factor[column] / value
    target, scale = np.arange(m + 1), np.ones(m + 1)
    target[equation], scale[equation] = user, multiple
    shift = totals(user, multiple * program.row_lower[equation], m)
    added = replace(
        program,
        linear=Entries(target[A.row], A.column, A.value * scale[A.row]),
        row_lower=program.row_lower + shift,
        row_upper=program.row_upper + shift,
    )

    def point(z: Vector) -> Vector:
        x = refilled(z, column)
        x[column] = (program.row_lower - program.evaluate(x)[:-1])[equation] / value
        return x

    def duals(z: Vector) -> Vector:
        y = refilled(z, equation)
        y[equation] = multiple * y[user]
        return y

    return Presolved(added.without(equation, column)[0], point, duals)


def _with_fewest_rows(program: Program) -> Presolved:
    cones, owner = program.cones, np.full(program.rows + 1, -1)
    owner[cones.row] = np.where(cones.is_head, -1, cones.head)
    rows = Forms(owner, np.append(-program.row_lower, 0.0), program.linear)
    (_, constant, terms), is_spare, bases = fewest_forms(rows)
    if not bases:
        return Presolved(program)
    spare, limits = np.flatnonzero(is_spare), -constant[:-1]
    upper = np.where(owner[:-1] < 0, program.row_upper, limits)
    shorter = replace(program, linear=terms, row_lower=limits, row_upper=upper)

    def duals(z: Vector) -> Vector:
        y = refilled(z, spare)
        for members, Q in bases:
            y[members] = Q @ y[members[: Q.shape[1]]]
        return y

    return Presolved(shorter.without(spare, spare[:0])[0], duals=duals)
