"""Big-M terms that are too large for a solver's tolerances, and the same rows without them.

Beside such a term, the rest of its row is no more than rounding to a solver, which may then
miss the optimum and still close its gap.
"""

from dataclasses import replace

import numpy as np

from ..programs.problem_class import convex_side
from ..programs.program import Entries, Mask, Program
from ..programs.scaling import Units

#: A binary variable's coefficient over its row's continuous terms. From the first, its tolerance
#: lets the row go. From the second, a solver may drop those terms, so that its bound is void.
LEAKING_RATIO, LARGEST_RATIO = 1e7, 1e9


def huge_terms(program: Program, units: Units, ratio: float) -> Mask:
    """Which linear terms are those of a big-M above this ratio, in a row with one limit."""
    row, column, value = program.linear
    size, largest = np.abs(value) * units.column[column], np.zeros(program.rows + 1)
    np.maximum.at(largest, row, size * ~program.integer[column])
    largest[:-1] *= convex_side(program)[:-1] != 0
    largest[-1] = 0.0
    is_binary = program.integer & (program.lower == 0) & (program.upper == 1)
    return is_binary[column] & (largest[row] > 0) & (size > ratio * largest[row])


def with_ordered_sets(program: Program, huge: Mask) -> Program:
    """Each M·z that eases its row becomes a column up to M, which is 0 unless 1 − z is.

    One that tightens its row is a constant and an easing M·(1 − z).
    """
    (row, z, value), m, n = program.linear.where(huge), program.rows, program.columns
    side, k, count = convex_side(program)[row], np.arange(len(row)), len(row)
    eases, room, opposite = side * value < 0, n + k, n + count + k
    shift = np.bincount(row, np.where(eases, 0.0, value), m)
    rest = replace(
        program,
        linear=program.linear.where(~huge),
        row_lower=program.row_lower - shift,
        row_upper=program.row_upper - shift,
    )
    ones = np.ones(count)
    wider = rest.with_columns(np.zeros(2 * count), np.append(np.abs(value), ones))
    terms = Entries(np.r_[row, m + k, m + k], np.r_[room, z, opposite], np.r_[-side, ones, ones])
    pairs = np.c_[room, np.where(eases, opposite, z)].tolist()
    sets = [*program.ordered_sets, *((1, pair) for pair in pairs)]
    return replace(wider.with_rows(ones, ones, terms), ordered_sets=sets)
