"""Among many optima, take the one of least Euclidean norm, which no solver's path can change."""

from __future__ import annotations

import time
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from .polish import active_limits
from .problem_class import CONVEX
from .program import Entries, Indices, Mask, Program, Vector, totals, where
from .scaling import Units, natural_units
from .solution import Solution, Status
from .solve import deadline_after, solve_program
from .verify import Check, check, reduced_costs


def least_norm(
    solution: Solution, variables: Iterable[Any], *, time_limit: float | None = None
) -> tuple[Solution, bool | None]:
    """Load the optimum at which ``variables`` are shortest, and say whether they were unique.

    Integer variables keep their values, and so do those in which the objective is curved. The flag
    is None where that leaves uniqueness open. This stage always runs on the embedded solvers.
    """
    start, deadline = time.monotonic(), deadline_after(time_limit)
    compiled, first = solution.require_optimal().compiled, solution.point
    assert compiled is not None and first is not None
    program, mixed = compiled.program, bool(compiled.program.integer.any())
    if mixed:
        program = program.with_integers_fixed(first.x)
    elif solution.problem_class not in CONVEX:
        return solution, None
    if program.symbolic or program.ordered_sets:
        return solution, None
    if first.y is None:
        first = solve_program(program, deadline).require_optimal().point
        assert first is not None

    columns = compiled.columns_of(variables)
    columns = columns[columns >= 0]
    units = natural_units(program)
    face = _optimal_face(program, units, first)
    best, unique = first, _equations_settle(face, columns)
    if not unique:
        best = check(program, units, _shortest_point(face, columns, first.x, deadline), first.y)
        if not best.proved:
            message = "the shortest of the optima failed the check."
            replace(solution, status=Status.INACCURATE, message=message).require_optimal()
        unique = _is_same(best.x, first.x, columns) and _is_single_point(
            face, columns, first.x, deadline
        )
    compiled.load(best.x)
    updated = replace(
        solution,
        objective=compiled.sense * best.objective + 0.0,
        violation=float(best.violation),
        gap=solution.gap if mixed else best.gap,
        point=best,
        seconds=solution.seconds + time.monotonic() - start,
    )
    return updated, None if mixed and unique else unique


def _optimal_face(program: Program, units: Units, optimum: Check) -> Program:
    """The set of optima: by complementary slackness, what has a multiplier stays at its limit."""
    x, y = optimum.x, optimum.y
    assert y is not None
    r, size = reduced_costs(program, x, y)
    r = np.where(np.abs(r) > 1e-9 * size, r, 0.0) * units.column / units.row[-1]
    y = y / units.dual
    noise = max(1e-10, 1e-14 * np.abs(y).max(initial=0.0))
    values = program.evaluate(x)[:-1]

    def held(value: Vector, lower: Vector, upper: Vector, unit: Vector, price: Vector) -> Vector:
        price = np.where(np.abs(price) > noise, price, 0.0)
        limit = active_limits(value / unit, lower / unit, upper / unit, price) * unit
        return np.where(price != 0, limit, np.nan)

    column_at = held(x, program.lower, program.upper, units.column, r)
    row_at = held(values, program.row_lower, program.row_upper, units.row[:-1], y)
    # A strictly convex term has the same value at every optimum, in the objective or a tight row.
    tight = np.append(~np.isnan(row_at), True)
    products, powers = program.products, program.powers
    for curved in (products.first, products.second):
        column_at[curved[tight[products.row]]] = x[curved[tight[products.row]]]
    column_at[powers.column[tight[powers.row]]] = x[powers.column[tight[powers.row]]]
    face = program.without_objective()
    row_at[face.curved_rows] = np.nan
    return replace(
        face,
        lower=np.where(np.isnan(column_at), program.lower, column_at),
        upper=np.where(np.isnan(column_at), program.upper, column_at),
        row_lower=np.where(np.isnan(row_at), program.row_lower, row_at),
        row_upper=np.where(np.isnan(row_at), program.row_upper, row_at),
    )


def _shortest_point(face: Program, columns: Indices, x: Vector, deadline: float) -> Vector:
    size = float(x[columns] @ x[columns]) or 1.0
    length = Entries(columns, columns, np.full(len(columns), 2 / size))
    program = face.plus_objective(np.zeros(face.columns), length)
    free = face.lower < face.upper
    if not len(face.curved_rows):
        # Interior-point solvers need room around every variable that they are given.
        program = _with_values(program, ~free)
    found = solve_program(program, deadline).require_optimal("the choice among equal optima").point
    assert found is not None
    if len(found.x) == face.columns:
        return found.x
    shortest = np.where(free, 0.0, face.lower)
    shortest[free] = found.x
    return shortest


def _with_values(program: Program, fixed: Mask) -> Program:
    """The program without its fixed variables, and without the rows that hold nothing else."""
    A = program.matrix
    taken = totals(A.row, A.value * np.where(fixed, program.lower, 0.0)[A.column], program.rows)
    empty = np.bincount(A.row[~fixed[A.column]], minlength=program.rows) == 0
    moved = replace(
        program,
        row_lower=program.row_lower - taken,
        row_upper=program.row_upper - taken,
        products=where(program.products, ~fixed[program.products.first]),
    )
    return moved.without(np.flatnonzero(empty).tolist(), np.flatnonzero(fixed))[0]


def _is_same(first: Vector, second: Vector, columns: Indices) -> bool:
    return bool(
        np.abs(first - second)[columns].max() <= 1e-7 * (np.abs(second[columns]).max() or 1.0)
    )


def _is_single_point(face: Program, columns: Indices, x: Vector, deadline: float) -> bool:
    """Whether the face has no extent in these columns. If it has, a random direction sees it."""
    direction = np.zeros(face.columns)
    direction[columns] = np.random.default_rng(0).normal(size=len(columns))
    direction /= np.abs(x[columns]).max() or 1.0
    for sign in (1, -1):
        far = solve_program(face.plus_objective(sign * direction), deadline)
        if (
            far.status is not Status.OPTIMAL
            or far.point is None
            or not _is_same(far.point.x, x, columns)
        ):
            return False
    return True


def _equations_settle(face: Program, columns: Indices) -> bool:
    """The usual case, which needs no solve: the face's equations alone leave no freedom."""
    free, equal = face.lower < face.upper, face.row_lower == face.row_upper
    if not free[columns].any():
        return True
    A = face.matrix
    A = A.where(equal[A.row] & free[A.column])
    # A row with a slack of its own says nothing about the other variables.
    own = np.bincount(A.column, minlength=face.columns) == 1
    own[columns] = False
    equal[A.row[own[A.column]]] = False
    A = A.where(equal[A.row])
    used = np.bincount(A.column, minlength=face.columns) > 0
    used[columns] |= free[columns]
    rows, width = int(equal.sum()), int(used.sum())
    if not width <= rows <= 2000:
        return False
    A = Entries((np.cumsum(equal) - 1)[A.row], (np.cumsum(used) - 1)[A.column], A.value)
    return bool(np.linalg.matrix_rank(A.dense(rows, width), rtol=1e-9) == width)
