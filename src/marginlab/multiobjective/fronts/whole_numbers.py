"""Rows of integer variables in whole numbers, where solvers' tolerances decide nothing."""

import math
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from marginlab.solving import Entries, Mask, Program, Vector, joined

#: Whole numbers below this, and their sums, are exact in floating point.
EXACT = 2.0**53
#: What the arithmetic that made a coefficient may have left, relative to its size.
_ROUNDING = 5e-14
_DECIMALS, _DENOMINATOR = 24, 10_000


class Whole(NamedTuple):
    """Numbers as ``multiples * numerator / denominator``."""

    multiples: Vector
    numerator: float = 1.0
    denominator: float = 1.0


def as_whole(values: Vector) -> Whole | None:
    """The numbers as multiples of their largest common unit, such as 0.05 or 1/3; or None."""
    if not values.any():
        return Whole(values)
    for denominator in 10.0 ** np.arange(_DECIMALS):
        if (multiples := _rounded(values * denominator)) is not None:
            common = float(np.gcd.reduce(multiples.astype(np.int64)))
            if np.abs(multiples / common).sum() < EXACT:
                return Whole(multiples / common, common, denominator)
    smallest, denominator = np.abs(values[values != 0]).min(), 1
    for ratio in np.unique(np.abs(values) / smallest).tolist():
        fraction = Fraction(min(ratio, EXACT)).limit_denominator(_DENOMINATOR)
        if (denominator := math.lcm(denominator, fraction.denominator)) > _DENOMINATOR**2:
            return None
    multiples = _rounded(values / smallest * denominator)
    if multiples is None or np.abs(multiples).sum() >= EXACT:
        return None
    return Whole(multiples, smallest, denominator)


def _rounded(values: Vector) -> Vector | None:
    """The nearest whole numbers, if only rounding keeps these from being whole."""
    whole, size = np.round(values), np.abs(values)
    # In a large number, no more than its last bits may be amiss.
    allowed = np.clip(4e-16 * size, np.minimum(_ROUNDING * size, 1e-6), 1e-2)
    return whole if (np.abs(values - whole) <= allowed).all() and size.max() < EXACT else None


def whole_rows(program: Program) -> tuple[Program, Mask]:
    """The same linear program with each row of integers in whole numbers; and those rows."""
    A = program.A
    lower, upper = program.row_lower.copy(), program.row_upper.copy()
    is_whole = abs(A) @ ~program.integer == 0
    for i in np.flatnonzero(is_whole):
        terms = A.data[A.indptr[i] : A.indptr[i + 1]]
        if (whole := as_whole(terms)) is None:
            is_whole[i] = False
            continue
        terms[:] = whole.multiples
        lower[i], upper[i] = -_floor(-lower[i], whole), _floor(upper[i], whole)
    return replace(program, row_lower=lower, row_upper=upper, linear=_entries(A)), is_whole


def _floor(limit: float, whole: Whole) -> float:
    """The most units within a limit, so that 0.1 + 0.2 fits into 0.3."""
    units = limit * whole.denominator / whole.numerator
    near = np.round(units)
    rounding = math.isfinite(units) and abs(units - near) <= min(_ROUNDING * abs(units), 1e-2)
    return float(near if rounding else np.floor(units))


def with_carries(program: Program, is_whole: Mask, base: float) -> Program:
    """The same constraints, with no coefficient above ``base`` in the rows that are whole.

    A solver takes 1 − 10⁻⁸ for 1, so a coefficient of 10⁹ lets it miss a limit by 10. Such a row
    is therefore added up digit by digit, as by hand: with a = B·h + r, the row a·x ≥ B·p + q holds
    exactly when some integer carry c has r·x − B·c ≥ q and h·x + c ≥ p. Carries are new columns.
    """
    large = np.zeros(program.rows, bool)
    large[program.matrix.row[np.abs(program.matrix.value) > base]] = True
    large &= is_whole
    if not large.any():
        return program
    A = program.A
    parts, limits = [program.matrix.where(~large[program.matrix.row])], list[float]()
    ends = np.c_[program.lower, program.upper].tolist()
    for i in np.flatnonzero(large):
        own = slice(A.indptr[i], A.indptr[i + 1])
        for sign, limit in ((1, program.row_lower[i]), (-1, -program.row_upper[i])):
            terms, used = sign * A.data[own], A.indices[own]
            if not math.isfinite(limit):
                continue
            while np.abs(terms).max() > base:
                higher, carried = np.round(terms / base), round(limit / base)
                digits, digit = terms - base * higher, limit - base * carried
                ends.append(np.floor((reach(digits, [ends[j] for j in used]) - digit) / base))
                used = np.append(used, len(ends) - 1)
                row = np.full(len(used), program.rows + len(limits))
                parts.append(Entries(row, used, np.append(digits, -base)))
                limits.append(digit)
                terms, limit = np.append(higher, 1.0), carried
            parts.append(Entries(np.full(len(used), program.rows + len(limits)), used, terms))
            limits.append(limit)
    lower, upper = np.transpose(ends)
    entries = joined(parts)
    return Program(
        lower,
        upper,
        np.append(program.integer, np.ones(len(ends) - program.columns, bool)),
        np.append(np.where(large, -np.inf, program.row_lower), limits),
        np.append(np.where(large, np.inf, program.row_upper), np.full(len(limits), np.inf)),
        entries.where(entries.value != 0),
    )


def reach(terms: Vector, ends: ArrayLike) -> Vector:
    """The least and the most that terms·x can be, where each x lies between its two ends."""
    products = terms[terms != 0, None] * np.reshape(ends, (-1, 2))[terms != 0]
    return np.asarray(np.sort(products, axis=1).sum(axis=0))


def in_integer_variables(program: Program, objectives: Vector) -> tuple[Vector, Vector]:
    """Coefficients and constants of objectives, with variables that equations define put in.

    An objective that is a variable, with ``cost == Σ cⱼxⱼ``, thus shows that its values are whole.
    One that would still hold a continuous variable stays as it is.
    """
    equations = np.flatnonzero(program.row_lower == program.row_upper)
    A = program.A[equations]
    A.eliminate_zeros()
    unknown, rounds = ~program.integer, []
    while len(rows := np.flatnonzero((A != 0) @ unknown.astype(float) == 1)):
        entries = _entries(A[rows])
        entries = entries.where(unknown[entries.column])
        columns, first = np.unique(entries.column, return_index=True)
        rounds.append((rows[entries.row[first]], columns, entries.value[first]))
        unknown[columns] = False
    terms, constants = objectives.copy(), np.zeros(len(objectives))
    for rows, columns, pivots in reversed(rounds):
        factors = terms[:, columns] / pivots
        terms -= factors @ A[rows]
        terms[:, columns] = 0.0
        constants += factors @ program.row_lower[equations[rows]]
    stays = terms[:, ~program.integer].any(axis=1)
    return np.where(stays[:, None], objectives, terms), np.where(stays, 0.0, constants)


def _entries(matrix: sparse.csr_array) -> Entries:
    found = matrix.tocoo()
    return Entries(found.row.astype(np.intp), found.col.astype(np.intp), found.data)
