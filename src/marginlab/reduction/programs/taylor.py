"""The curved part of the rows' costs, as its second-order Taylor model at one point."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse import csgraph

from marginlab.solving import Vector, totals

from ..rows.source import View
from .row_program import RowProgram

#: A direction whose curvature is below this share of its columns' own is flat.
_FLAT = 1e-13
#: The most columns in a block of a Hessian that is factorised block by block.
_BLOCK = 200


@dataclass(frozen=True)
class Taylor:
    """value + gradient·d + ½‖factor·d‖², for the step d from ``centre``.

    On quadratic pieces it is exact, as long as no row changes its piece.
    """

    centre: Vector
    value: float
    gradient: Vector
    factor: sparse.coo_array

    @classmethod
    def at(cls, problem: RowProgram, z: Vector) -> Taylor:
        views = problem.views(z)
        return cls(z, *curved_cost(problem, z, views), _hessian_factor(problem, z, views))

    def error(self, z: Vector, value: float, gradient: Vector) -> float:
        """How far from optimal z, the model's optimum, is for the true cost and its gradient there.

        z is optimal for the true cost less a linear term, the error in the gradient. So by
        convexity no point gains more than that error times its distance, which is taken to be the
        size of z or of the centre.
        """
        R, step = self.factor, z - self.centre
        image = np.atleast_1d(R @ step)
        error = gradient - self.gradient - R.T @ image
        size = np.maximum(np.abs(z), np.abs(self.centre))
        norms = np.sqrt(totals(R.col, R.data**2, len(z)))
        # A variable at 0 could move as far as makes it count like the others.
        natural = np.divide(size @ norms / len(z), norms, np.full(len(z), np.inf), where=norms > 0)
        distance = np.maximum(size, np.minimum(natural, size.max()))
        missed = value - (self.value + self.gradient @ step + image @ image / 2)
        return float(max(np.abs(error) @ distance, abs(missed)))


def curved_cost(problem: RowProgram, z: Vector, views: list[View]) -> tuple[float, Vector]:
    """The sum of all rows' curves, and its gradient."""
    value, gradient = 0.0, np.zeros(len(z))
    for family, view in zip(problem.families, views, strict=True):
        for curve in family.loss.curves:
            value += view.curve_cost(curve)
            gradient += family.in_base(view.curve_gradient(curve), len(z))
    return value, gradient


def _block_factor(R: sparse.coo_array) -> sparse.coo_array:
    """A factor of RᵀR with fewer rows, if its columns fall into small blocks that share no row."""
    # Linking each row's columns in a chain finds the blocks without forming RᵀR.
    rows, n = R.tocsr(), R.shape[1]
    rows.eliminate_zeros()
    same = np.diff(np.arange(rows.shape[0]).repeat(np.diff(rows.indptr))) == 0
    links = np.ones(same.sum(), bool), (rows.indices[:-1][same], rows.indices[1:][same])
    block = csgraph.connected_components(sparse.coo_array(links, (n, n)), directed=False)[1]
    sizes = np.bincount(block)[block]
    if sizes.max() > _BLOCK:
        return R
    H, parts = (rows.T @ rows).tocsr(), []
    units = np.sqrt(np.maximum(H.diagonal(), np.finfo(float).tiny))
    order = np.argsort(block, kind="stable")
    for size in np.unique(sizes).tolist():
        columns = order[sizes[order] == size].reshape(-1, size)
        i, j = np.broadcast_arrays(columns[:, :, None], columns[:, None, :])
        blocks = H[i.ravel(), j.ravel()].reshape(i.shape) / (units[i] * units[j])
        values, vectors = np.linalg.eigh(blocks)
        kept = values > _FLAT
        factor = vectors.transpose(0, 2, 1)[kept] * np.sqrt(values[kept, None]) * units[j[kept]]
        # Entries that are only rounding would mislead the scaling of the program.
        k, place = np.nonzero(np.abs(factor) > _FLAT * units.max())
        entries = factor[k, place], (k, j[kept][k, place])
        parts.append(sparse.coo_array(entries, (len(factor), n)))
    return sparse.vstack(parts, format="coo")


def _hessian_factor(problem: RowProgram, z: Vector, views: list[View]) -> sparse.coo_array:
    """R with RᵀR the Hessian: the rows themselves or, if that is smaller, a Cholesky factor."""
    curved = [pair for pair in zip(problem.families, views, strict=True) if pair[0].loss.curves]
    n = problem.width
    if sum(family.rows.count * family.rows.terms_a_row for family, _ in curved) <= n * n:
        parts = []
        for family, view in curved:
            ids = family.rows.all_ids()
            leads = view.leads(ids)
            second = family.rows.weights(ids) * sum(c.curvatures(leads) for c in family.loss.curves)
            rows = family.rows_in_base(family.rows.take(ids[second > 0]), len(z))
            parts.append(sparse.coo_array(rows * np.sqrt(second[second > 0])[:, None]))
        R = sparse.vstack(parts, format="coo")
        return _block_factor(R) if R.shape[0] > 2 * n else R

    H = np.zeros((n, n))
    for family, view in curved:
        problem.add_moments(H, family, sum(map(view.curve_hessian, family.loss.curves)))  # type: ignore[arg-type]
    units = np.sqrt(np.maximum(H.diagonal(), 0))
    units[units <= _FLAT**0.5 * _FLAT * units.max()] = np.inf
    upper, order, rank, _ = lapack.dpstrf(H / np.outer(units, units), tol=_FLAT)
    order = order - 1
    R = sparse.coo_array(np.triu(upper[:rank]) * np.nan_to_num(units, posinf=0.0)[order])
    return sparse.coo_array((R.data, (R.row, problem.columns[order[R.col]])), (rank, len(z)))
