"""A guess at the optimum where most variables only stand for lengths, by successive linearisation.

With each length replaced by its tangent plane, the rows have few variables and Newton's method
needs no solver. The planes are then moved to its answer.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from marginlab.solving import Entries, Program, Vector, idle_cones

from ..programs.row_program import Family, RowProgram
from ..rows.listed import MatrixRows
from .smoothed import Guess, newton_guess

_MOST_PASSES = 6


def guess_by_tangents(problem: RowProgram, deadline: float) -> Guess:
    base, n = problem.base, problem.base.columns
    is_idle, lengths = idle_cones(base)
    smaller = base.without(base.cones.row[is_idle].tolist(), lengths.column)[0]
    others, own = np.delete(np.arange(n), lengths.column), np.arange(smaller.columns)
    listed = [family.rows.take(family.rows.all_ids()) for family in problem.families]
    in_base = [f.rows_in_base(rows, n) for f, rows in zip(problem.families, listed, strict=True)]
    z = _with_lengths(base, np.zeros(n), lengths)
    for _ in range(_MOST_PASSES):
        T = _tangents(base, z, lengths)[:, others]
        rest, families = z - T @ z[others], []
        for family, rows, A in zip(problem.families, listed, in_base, strict=True):
            matrix = np.c_[sparse.csr_array(A @ T).toarray(), A @ rest + rows @ family.fixed]
            flat = MatrixRows(matrix, family.rows.weights(family.rows.all_ids()))
            families.append(Family(flat, family.loss, own, own, np.append(0.0 * own, 1.0)))
        guess = newton_guess(RowProgram(smaller, families), deadline)
        predicted = T @ guess.z + rest
        z = _with_lengths(base, predicted, lengths)
        if max(np.abs(A @ (z - predicted)).max() for A in in_base) <= guess.smoothing / 2:
            return replace(guess, z=z)
    return replace(guess, z=z, converged=False)


def _with_lengths(base: Program, z: Vector, lengths: Entries) -> Vector:
    z = z.copy()
    z[lengths.column] += base.excess(base.evaluate(z)[:-1])[lengths.row] / lengths.value
    return z


def _tangents(base: Program, z: Vector, lengths: Entries) -> sparse.csr_array:
    """The derivative of every variable in those that are no length."""
    cones, n = base.cones, base.columns
    s = base.evaluate(z)[cones.row] - base.row_lower[cones.row]
    normals = np.where(cones.is_head, -1.0, s / np.maximum(cones.parts(s)[1], 1e-300))
    slopes = Entries(cones.head, cones.row, normals).csr(base.rows, base.rows) @ base.A
    to_lengths = Entries(lengths.column, lengths.row, 1 / lengths.value).csr(n, base.rows)
    return sparse.eye_array(n, format="csr") + to_lengths @ slopes
