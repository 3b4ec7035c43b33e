"""Smaller programs with the same optima, for those with cones. Each comes with the way back."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import linalg

from marginlab_models import check_time

from ..programs.forms import distinct
from ..programs.program import Entries, Indices, Program, Vector, joined, totals
from .cones import idle_cones

#: A cone gets fewer rows if it has so many, so many a variable, and one entry in so many is not 0.
_MANY_ROWS, _TALL, _DENSE = 30, 4, 20
#: An entry this far below the largest in its column is what rounding left of a 0.
_ROUNDING = 1e-14


class Presolved(NamedTuple):
    program: Program
    #: From its point, and from its duals, those of the program that it was made from.
    point: Callable[[Vector], Vector] = np.asarray
    duals: Callable[[Vector], Vector] = np.asarray


def with_shorter_cones(program: Program) -> Presolved:
    """A norm of thousands of residuals, however written, gets a row for each variable."""
    if not len(program.cones.row):
        return Presolved(program)
    first = _without_definitions(program)
    second = _with_fewest_rows(first.program)
    return Presolved(second.program, first.point, lambda y: first.duals(second.duals(y)))


def without_idle_cones(program: Program) -> Presolved:
    """An interior-point method would let the variable of an idle cone grow without limit."""
    is_idle, rising = idle_cones(program)
    if not len(idle := program.cones.row[is_idle]):
        return Presolved(program)

    def point(z: Vector) -> Vector:
        x = _refilled(z, rising.column)
        x[rising.column] = np.clip(0.0, program.lower, program.upper)[rising.column]
        missing = program.excess(program.evaluate(x)[:-1])[rising.row]
        x[rising.column] += np.maximum(missing, 0) / rising.value
        return x

    return Presolved(program.without(idle, rising.column)[0], point, lambda y: _refilled(y, idle))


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
    equation, column, value = found.where(np.bincount(found.row, minlength=m)[found.row] == 1)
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
        x = _refilled(z, column)
        x[column] = (program.row_lower - program.evaluate(x)[:-1])[equation] / value
        return x

    def duals(z: Vector) -> Vector:
        y = _refilled(z, equation)
        y[equation] = multiple * y[user]
        return y

    return Presolved(added.without(equation, column)[0], point, duals)


def _with_fewest_rows(program: Program) -> Presolved:
    """‖Ax + b‖ is ‖R(x, 1)‖, where [A b] = QR."""
    sizes = np.bincount(program.cones.head)
    if not len(heads := np.flatnonzero(sizes > _MANY_ROWS)):
        return Presolved(program)
    A, limits, terms, bases = program.A, program.row_lower.copy(), [], []
    is_replaced, is_spare = np.zeros((2, program.rows + 1), bool)
    for start, end in zip((heads + 1).tolist(), (heads + sizes[heads]).tolist(), strict=True):
        check_time()
        own = slice(A.indptr[start], A.indptr[end])
        used, place = distinct(A.indices[own].astype(np.intp))
        m, n = end - start, len(used) + 1
        if m < _TALL * n or m * n > _DENSE * len(place):
            continue
        table = np.zeros((m, n), order="F")
        table[np.arange(m).repeat(np.diff(A.indptr[start : end + 1])), place] = A.data[own]
        table[:, -1] = -limits[start:end]
        Q, R = linalg.qr(table, overwrite_a=True, mode="economic", check_finite=False)
        # What rounding leaves of a dependent column would mislead the choice of units.
        R[np.abs(R) < _ROUNDING * np.abs(R).max(axis=0)] = 0.0
        i, j = R[:, :-1].nonzero()
        terms.append(Entries(start + i, used[j], R[i, j]))
        bases.append((start, Q))
        limits[start : start + n] = -R[:, -1]
        is_replaced[start:end] = is_spare[start + n : end] = True
    if not bases:
        return Presolved(program)
    spare = np.flatnonzero(is_spare)
    shorter = replace(
        program,
        linear=joined([program.linear.where(~is_replaced[program.linear.row]), *terms]),
        row_lower=limits,
        row_upper=np.where(is_replaced[:-1], limits, program.row_upper),
    )

    def duals(z: Vector) -> Vector:
        y = _refilled(z, spare)
        for start, Q in bases:
            y[start : start + len(Q)] = Q @ y[start : start + Q.shape[1]]
        return y

    return Presolved(shorter.without(spare, spare[:0])[0], duals=duals)


def _refilled(values: Vector, removed: Indices) -> Vector:
    """The values in their old places, with 0 for those that were removed."""
    whole = np.zeros(len(values) + len(removed))
    whole[np.delete(np.arange(len(whole)), removed)] = values
    return whole
