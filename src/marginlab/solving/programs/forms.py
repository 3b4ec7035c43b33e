"""Many affine functions at once, and the two things made of them: products, and cones."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from marginlab_models import check_time

from .program import Cones, Entries, Indices, Mask, Products, Program, Vector, joined, totals

#: Forms with up to this many places for each entry are multiplied as dense matrices.
_DENSE = 4
#: No machine multiplies out more terms in a second.
_PRODUCTS_A_SECOND = 1e9


class Forms(NamedTuple):
    """Affine functions. The row of a term is the number of its function."""

    #: The row, or the cone, that each belongs to.
    owner: Indices
    constant: Vector
    terms: Entries

    @classmethod
    def in_one_variable(
        cls, owner: Indices, constant: Vector, column: Indices, value: Vector
    ) -> Forms:
        return cls(owner, constant, Entries(np.arange(len(owner)), column, value))

    def where(self, keep: Mask) -> Forms:
        if keep.all():
            return self
        terms = self.terms.where(keep[self.terms.row])
        renumbered = terms._replace(row=(keep.cumsum() - 1)[terms.row])
        return Forms(self.owner[keep], self.constant[keep], renumbered)

    def times(self, factors: Vector) -> Forms:
        terms = self.terms._replace(value=self.terms.value * factors[self.terms.row])
        return Forms(self.owner, self.constant * factors, terms)


def stacked(parts: list[Forms]) -> Forms:
    starts = np.cumsum([0, *(len(part.owner) for part in parts[:-1])])
    terms = [p.terms._replace(row=p.terms.row + k) for p, k in zip(parts, starts, strict=True)]
    owner, constant, _ = zip(*parts, strict=True)
    return Forms(np.concatenate(owner), np.concatenate(constant), joined(terms))


def add_cones(program: Program, forms: Forms) -> Program:
    """With a cone for each owner, in their order: its first form is at least the others' length."""
    order = forms.owner.argsort(kind="stable")
    owner, new = forms.owner[order], program.rows + np.arange(len(order))
    place = np.empty_like(new)
    place[order] = new
    limits = -forms.constant[order]
    whole = program.with_rows(limits, limits, forms.terms._replace(row=place[forms.terms.row]))
    return replace(whole, cones=joined([program.cones, Cones(new, new[owner.searchsorted(owner)])]))


def multiplied_out(left: Forms, right: Forms, rows: int) -> tuple[Products, Entries, Vector]:
    """For each owner, Σ left · right over its forms: as products, linear terms and a constant."""
    linear = [
        Entries(left.owner[row], column, value * other.constant[row])
        for (row, column, value), other in ((left.terms, right), (right.terms, left))
    ]
    # Each owner gets columns of its own, so that one product of matrices serves for all.
    width = 1 + max(terms.column.max(initial=0) for terms in linear)
    keys, slot = distinct(np.concatenate([terms.row * width + terms.column for terms in linear]))
    owner, column = np.divmod(keys, width)
    count, shape = len(left.terms.row), (len(left.owner), len(keys))
    L, R = left.terms._replace(column=slot[:count]), right.terms._replace(column=slot[count:])
    lengths = [np.bincount(terms.row, minlength=shape[0]) for terms in (L, R)]
    check_time(float(lengths[0] @ lengths[1]) / _PRODUCTS_A_SECOND)
    if shape[0] * shape[1] <= _DENSE * count and (owner == owner[:1]).all():
        G = L.dense(*shape).T @ R.dense(*shape)
        i, j = np.tril(G + G.T).nonzero()
        value = G[i, j] + G[j, i]
    else:
        G = L.csr(*shape).T @ R.csr(*shape)
        G = sparse.tril(G + G.T)
        i, j, value = G.row, G.col, G.data
    products = Products(owner[i], column[i], column[j], np.where(i == j, value / 2, value))
    slopes = totals(slot, np.concatenate([terms.value for terms in linear]), len(keys))
    constants = totals(left.owner, left.constant * right.constant, rows)
    return products, Entries(owner, column, slopes).where(slopes != 0), constants


def distinct(keys: Indices) -> tuple[Indices, Indices]:
    """The distinct keys in order, and each key's place among them. Close keys need no sorting."""
    low = keys.min(initial=keys[0] if len(keys) else 0)
    if keys.max(initial=low) - low > _DENSE * len(keys):
        return np.unique(keys, return_inverse=True)
    is_used = np.bincount(keys - low) > 0
    return is_used.nonzero()[0] + low, (is_used.cumsum() - 1)[keys - low]
