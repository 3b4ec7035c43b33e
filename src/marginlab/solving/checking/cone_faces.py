"""Where on its cones a point lies, as rows that the polish and the choice among optima can use."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from ..programs.forms import distinct
from ..programs.program import Entries, Program, Vector, joined, totals, where

#: A length this far below the point's is rounding.
_ROUNDING = 1e-12
#: A dual that is nearer than this share of its size to its cone's boundary lies on it.
_ON_BOUNDARY = 1e-6
#: A matrix with up to this many places, or this many places an entry, is multiplied as dense.
_SMALL, _DENSE = 20_000, 4


class Tangents:
    """What the cones are to a Newton step, from the rows' values and duals. All is by row.

    A cone at its apex is a set of equations, and one with room is nothing. Any other touches: its
    first row becomes its tangent plane, and its other rows, the *tails*, give curvature.
    """

    def __init__(self, program: Program, values: Vector, y: Vector) -> None:
        self.program, cones, size = program, program.cones, program.rows + 1
        s = values[cones.row] - program.row_lower[cones.row]
        (s0, s1), (z0, z1) = cones.parts(s), cones.parts(y[cones.row])
        has_room = s0 - s1 > z0 + z1
        at_apex = ~has_room & ((z0 - z1 > s0 + s1) | (s1 == 0))
        is_tail = ~has_room & ~at_apex & ~cones.is_head
        self.tails, self.heads = cones.row[is_tail], cones.head[is_tail]
        self.at_apex, self.inactive = cones.row[at_apex], cones.row[is_tail | has_room]
        #: A tail counts in its head's row, with this factor. Any other row is its own, with 1.
        self.row, self.factor, self.bend = np.arange(size), np.ones(size), np.zeros(size)
        self.row[self.tails], self.factor[self.tails] = self.heads, -s[is_tail] / s1[is_tail]
        # With a single tail, a cone is flat where it touches.
        is_curved = np.bincount(self.heads)[self.heads] > 1
        self.bend[self.tails] = np.sqrt(is_curved * np.maximum(z0[is_tail], 0) / s1[is_tail])

    def planes(self, terms: Entries) -> Entries:
        """Linear terms with each tail's moved into its tangent plane."""
        return Entries(self.row[terms.row], terms.column, self.factor[terms.row] * terms.value)

    def room(self, values: Vector) -> Vector:
        """The rows' values, with each touching cone's head less the length of its tails."""
        s = values[self.tails] - self.program.row_lower[self.tails]
        return values + totals(self.heads, self.factor[self.tails] * s, len(values))

    def curvature(self, terms: Entries, columns: int) -> Vector:
        """The Hessian of Σ dual · length of the tails, given the tails' terms."""
        across = terms._replace(value=terms.value * self.bend[terms.row])
        return _gram(across, columns) - _gram(self.planes(across), columns)


def _gram(terms: Entries, columns: int) -> Vector:
    rows, place = distinct(terms.row)
    terms = terms._replace(row=place)
    if len(rows) * columns <= max(_SMALL, _DENSE * len(place)):
        A = terms.dense(len(rows), columns)
        return A.T @ A
    B = terms.csr(len(rows), columns)
    return (B.T @ B).toarray()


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
