"""Where on its cones a point lies, as rows that the polish and the choice among optima can use."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from .program import Cones, Entries, Mask, Program, Vector, joined, totals, where

#: The most entries of the cones' curvature, which is dense in each cone's variables.
_MOST_ENTRIES = 16e6
#: A length this far below the point's is rounding.
_ROUNDING = 1e-12
#: A dual that is nearer than this share of its size to its cone's boundary lies on it.
_ON_BOUNDARY = 1e-6


def tangent_program(program: Program, x: Vector, y: Vector) -> tuple[Program, Mask] | None:
    """A program without cones that has the same Newton step from x and y; None if it is too large.

    A cone at its apex becomes equations, and one with room goes. Any other touches: its first row
    becomes its tangent plane, and the objective gets its curvature. The mask holds its other rows.
    """
    cones, m, n = program.cones, program.rows, program.columns
    s = program.evaluate(x)[cones.row] - program.row_lower[cones.row]
    (s0, s1), (z0, z1) = cones.parts(s), cones.parts(y[cones.row])
    has_room = s0 - s1 > z0 + z1
    at_apex = ~has_room & ((z0 - z1 > s0 + s1) | (s1 == 0))
    touches = ~has_room & ~at_apex
    tail = touches & ~cones.is_head
    direction = np.where(tail, s / np.where(tail, s1, 1.0), 0.0)
    A, bend = program.A, np.sqrt(np.where(tail, np.maximum(z0, 0) / np.where(tail, s1, 1.0), 0.0))
    across = Entries(cones.row, cones.row, bend).where(tail).csr(m, m) @ A
    along = Entries(cones.head, cones.row, bend * direction).where(tail).csr(m, m) @ A
    if (np.diff(along.indptr).astype(float) ** 2).sum() > _MOST_ENTRIES:
        return None
    H = (across.T @ across - along.T @ along).tocoo()
    mixed = _mixed(program, Entries(cones.head, cones.row, -direction).where(tail))
    freed = np.zeros(m, bool)
    freed[cones.row[tail | has_room]] = True
    flat = replace(
        mixed,
        row_lower=np.where(freed, -np.inf, mixed.row_lower),
        row_upper=np.where(freed, np.inf, mixed.row_upper),
        cones=Cones(),
    )
    curvature = Entries(H.row.astype(np.intp), H.col.astype(np.intp), H.data)
    return flat.plus_objective(-(H @ x).reshape(n), curvature), totals(cones.row, 1.0 * tail, m) > 0


def normal_duals(program: Program, x: Vector, y: Vector, tails: Mask) -> Vector:
    """y, with the ``tails`` of touching cones set so that each dual is normal to its cone at x."""
    cones, y = program.cones, y.copy()
    s = program.evaluate(x)[cones.row] - program.row_lower[cones.row]
    y[tails] = (-y[cones.head] * s / cones.parts(s)[1])[tails[cones.row]]
    return y


def on_faces(program: Program, x: Vector, y: Vector, noise: float) -> Program:
    """The program with each cone cut down to the face that its dual leaves: apex, ray or all.

    ``y`` is in natural units, where ``noise`` is the size of its rounding errors.
    """
    cones, z = program.cones, y[program.cones.row]
    z0, z1 = cones.parts(z)
    s = program.evaluate(x)[cones.row] - program.row_lower[cones.row]
    s1 = cones.parts(s)[1]
    stays = z0 <= noise
    on_ray = ~stays & (z0 - z1 <= np.maximum(noise, _ON_BOUNDARY * z0))
    # The point itself gives the direction that it lies on exactly.
    with np.errstate(all="ignore"):
        direction = np.where(s1 > _ROUNDING * np.abs(x).max(), s / s1, -z / z1)
    tail = on_ray & ~cones.is_head
    face = _mixed(program, Entries(cones.row, cones.head, -direction).where(tail))
    upper = face.row_upper.copy()
    upper[cones.row[on_ray & cones.is_head]] = np.inf
    return replace(face, row_upper=upper, cones=where(cones, stays))


def _mixed(program: Program, multiples: Entries) -> Program:
    """The program with multiples of some rows of cones added to others, limits included."""
    T = multiples.csr(program.rows, program.rows)
    more, shift = sparse.coo_array(T @ program.A), T @ np.nan_to_num(program.row_lower, neginf=0)
    added = Entries(more.row.astype(np.intp), more.col.astype(np.intp), more.data)
    merged = joined([program.linear, added]).csr(program.rows + 1, program.columns).tocoo()
    return replace(
        program,
        linear=Entries(merged.row.astype(np.intp), merged.col.astype(np.intp), merged.data),
        row_lower=program.row_lower + shift,
        row_upper=program.row_upper + shift,
    )
