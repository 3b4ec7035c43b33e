"""Many affine functions at once, and the two things made of them: products, and cones."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from marginlab_models import check_time

from .program import Cones, Entries, Indices, Mask, Products, Program, Vector, joined, totals

#: Forms with up to this many places for each entry are multiplied as dense matrices.
_DENSE = 4
#: No machine multiplies out more terms in a second.
_PRODUCTS_A_SECOND = 1e9
#: Forms become fewer if there are so many, so many a variable, and one entry in so many is not 0.
_MANY_FORMS, _TALL, _FILLED = 30, 4, 20
#: An entry this far below the largest in its column is what rounding left of a 0.
_ROUNDING = 1e-14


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


def fewest_forms(forms: Forms) -> tuple[Forms, Mask, list[tuple[Indices, Vector]]]:
    """Forms with the same sum of squares for each owner: ‖Ax + b‖ is ‖R(x, 1)‖ if [A b] = QR.

    The rows of R take the places of an owner's first forms. Also returns which forms are then
    spare, and each shortened owner's forms and Q. Those of the owner −1 stay as they are.
    """
    owner, constant, terms = forms
    sizes, is_spare = np.bincount(owner + 1, minlength=1), np.zeros(len(owner), bool)
    sizes[0] = 0
    if sizes.max() <= _MANY_FORMS:
        return forms, is_spare, []
    long = terms.where((sizes > _MANY_FORMS)[owner + 1][terms.row])
    group, width = owner[long.row] + 1, long.column.max(initial=0) + 1
    keys, slot = distinct(group * width + long.column)
    n, count = (np.bincount(k, minlength=len(sizes)) for k in (keys // width, group))
    is_tall = (sizes >= _TALL * (n + 1)) & (sizes * (n + 1) <= _FILLED * count)
    if not is_tall.any():
        return forms, is_spare, []
    by_entry, by_form = group.argsort(kind="stable"), owner.argsort(kind="stable")
    entry_end, key_end, form_end = count.cumsum(), n.cumsum(), sizes.cumsum() + (owner < 0).sum()
    parts, constant = [terms.where(~is_tall[owner + 1][terms.row])], constant.copy()
    place, bases = np.zeros(len(owner), np.intp), []
    for g in np.flatnonzero(is_tall).tolist():
        check_time()
        own = by_entry[entry_end[g] - count[g] : entry_end[g]]
        members, first = by_form[form_end[g] - sizes[g] : form_end[g]], key_end[g] - n[g]
        place[members] = np.arange(sizes[g])
        entries = Entries(slot[own] - first, place[long.row[own]], long.value[own])
        table = entries.dense(n[g] + 1, sizes[g]).T
        table[:, -1] = constant[members]
        Q, R = linalg.qr(table, overwrite_a=True, mode="economic", check_finite=False)
        # What rounding leaves of a dependent column would mislead the choice of units.
        R[np.abs(R) < _ROUNDING * np.abs(R).max(axis=0)] = 0.0
        i, j = R[:, :-1].nonzero()
        parts.append(Entries(members[i], keys[first + j] % width, R[i, j]))
        constant[members[: len(R)]], is_spare[members[len(R) :]] = R[:, -1], True
        bases.append((members, Q))
    return Forms(owner, constant, joined(parts)), is_spare, bases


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
