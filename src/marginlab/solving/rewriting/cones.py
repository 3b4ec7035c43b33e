"""Second-order cones: finding them among quadratic rows, and writing them as such rows again.

See Lobo, Vandenberghe, Boyd and Lebret, Applications of Second-Order Cone Programming (1998).
"""

import math
from collections import defaultdict
from dataclasses import replace

import numpy as np

from marginlab_models import check_time

from ..programs.expressions import Sum
from ..programs.forms import Forms, add_cones, distinct, stacked
from ..programs.problem_class import convex_limit, convex_side
from ..programs.program import (
    Cones,
    Entries,
    Indices,
    Mask,
    Products,
    Program,
    Vector,
    joined,
    totals,
    where,
)
from .intervals import implied_bounds

#: The coefficient of each product of two variables, by their keys in order.
Quadratic = dict[tuple[int, int], float]

#: What completing squares leaves of a 0, relative to the terms that cancel.
_ROUNDING = 1e-12
#: However large those are, a constant above this is part of the model.
_NEGLIGIBLE = 1e-8
#: The most variables in cross terms whose matrix is factorised, which takes about a second.
_LARGEST = 2000


def with_cones(program: Program) -> tuple[Program, Indices, Indices]:
    """Quadratic rows such as Σx² ≤ t² and Σx² ≤ y·z as cones, where bounds settle the signs.

    Returns the program, the rows that it has emptied, and the first row of each one's cone.
    """
    side, none = convex_side(program), np.zeros(0, np.intp)
    eligible = np.append(side[:-1] != 0, False)
    eligible[[term.row for term in program.symbolic]] = False
    for terms in program.curves:
        eligible[terms.row] = False
    products = where(program.products, eligible[program.products.row])
    row, first, second, value = products
    if not ((first != second) | (side[row] * value < 0)).any():
        return program, none, none
    rows = _QuadraticRows(program, products, side)
    if not rows.fits.any():
        return program, none, none
    forms = stacked([*rows.heads(), *rows.tails()])
    if not len(emptied := np.flatnonzero(rows.fits)):
        return program, none, none
    without = program.with_terms(
        lambda terms: where(terms, ~rows.fits[terms.row]),
        row_lower=np.where(rows.fits[:-1], -np.inf, program.row_lower),
        row_upper=np.where(rows.fits[:-1], np.inf, program.row_upper),
    )
    whole = add_cones(without, forms.where(rows.fits[forms.owner]))
    return whole, emptied, whole.cones.row[whole.cones.is_head][-len(emptied) :]


class _QuadraticRows:
    """Rows as products + linear terms + constant ≤ 0, from which squares are taken out.

    A cone's row has one concave product, in variables that are in no other. ``fits`` holds the
    rows that may still be cones. A *slot* is one variable in one row.
    """

    def __init__(self, program: Program, products: Products, side: Indices) -> None:
        self.program, n, size = program, program.columns, program.rows + 1
        row, first, second, value = products
        A = program.linear.where((np.bincount(row, minlength=size) > 0)[program.linear.row])
        places = [row * n + first, row * n + second, A.row * n + A.column]
        keys, slot = distinct(np.concatenate(places))
        i, j, k = np.split(slot, [len(row), 2 * len(row)])
        #: By slot: its row and column, and the coefficients of its linear term and of its square.
        self.row, self.column = np.divmod(keys, n)
        self.linear = totals(k, side[A.row] * A.value, len(keys))
        self.square = totals(i[i == j], (side[row] * value)[i == j], len(keys))
        pairs, pair = distinct((np.minimum(i, j) * len(keys) + np.maximum(i, j))[i != j])
        merged = totals(pair, (side[row] * value)[i != j], len(pairs))
        crossed = Entries(*np.divmod(pairs, len(keys)), merged).where(merged != 0)
        self.constant = -convex_limit(program, side)
        #: The size of the terms that cancel in each constant.
        self.scale = np.abs(self.constant)

        negative = np.flatnonzero(self.square < 0)
        is_bare = (self.square[crossed.row] == 0) | (self.square[crossed.column] == 0)
        concave = joined(
            [Entries(negative, negative, self.square[negative]), crossed.where(is_bare)]
        )
        self.fits = np.bincount(self.row[concave.row], minlength=size) == 1
        self.concave, self.crossed = concave, crossed.where(~is_bare)
        self.in_head, self.is_crossed = np.zeros((2, len(keys)), bool)
        self.in_head[concave.row] = self.in_head[concave.column] = True
        self.is_crossed[self.crossed.row] = self.is_crossed[self.crossed.column] = True
        self.fits[self.row[self.in_head & (self.is_crossed | (self.square > 0))]] = False

    def heads(self) -> list[Forms]:
        """With its linear terms the concave product is −p·q, less a constant, for p, q ≥ 0."""
        y, z, value = self.concave.where(self.fits[self.row[self.concave.row]])
        row, c, slots = self.row[y], -value, np.array([y, z])
        centres = self.linear[slots[::-1]] / (c * (1 + (y == z)))
        self.constant[row] += c * centres.prod(axis=0)
        self.scale[row] += np.abs(c * centres.prod(axis=0))
        columns, slack = self.column[slots], _ROUNDING * np.abs(centres)
        lower, upper = implied_bounds(self.program)
        signs = np.where(
            lower[columns] >= centres - slack, 1, -1 * (upper[columns] <= centres + slack)
        )
        self.fits[row[c * signs.prod(axis=0) <= 0]] = False

        # The head is (p + q) / 2, and (p − q) / 2 joins the tail.
        halves, numbers = signs * np.sqrt(np.abs(c)) / 2, np.tile(np.arange(len(row)), 2)
        head, tail = (
            Forms(
                row, -(part * centres).sum(axis=0), Entries(numbers, columns.ravel(), part.ravel())
            )
            for part in (halves, halves * [[1], [-1]])
        )
        alone = Forms.in_one_variable(row, head.constant, columns[0], 2 * halves[0])
        return [alone.where(y == z), head.where(y != z), tail.where(y != z)]

    def tails(self) -> list[Forms]:
        """Forms whose squares add up to the rest of each row."""
        rest = self.fits[self.row] & ~self.in_head & ~self.is_crossed
        self.fits[self.row[rest & (self.square == 0) & (self.linear != 0)]] = False
        alone = rest & (self.square > 0)
        root = np.sqrt(self.square[alone])
        shift = self.linear[alone] / (2 * root)
        parts = [Forms.in_one_variable(self.row[alone], shift, self.column[alone], root)]
        squares = stacked(parts + self._factored_tails())
        left = self.constant - totals(squares.owner, squares.constant**2, len(self.constant))
        rounding = np.minimum(_ROUNDING * (self.scale + np.abs(self.constant)), _NEGLIGIBLE)
        self.fits &= left >= -rounding
        row = np.flatnonzero(self.fits & (left > rounding / 100))
        return [squares, Forms(row, np.sqrt(left[row]), Entries())]

    def _factored_tails(self) -> list[Forms]:
        crossed, slots, parts = self.crossed, np.flatnonzero(self.is_crossed), []
        owners, places = self.row[crossed.row], self.row[slots]
        for row in np.unique(owners[self.fits[owners]]).tolist():
            check_time()
            own = slots[slice(*places.searchsorted([row, row + 1]))]
            i, j, value = (part[slice(*owners.searchsorted([row, row + 1]))] for part in crossed)
            factored = None
            if len(own) <= _LARGEST:
                P = np.diag(self.square[own])
                P[own.searchsorted(i), own.searchsorted(j)] = value
                factored = _factored((P + P.T) / 2, self.linear[own])
            if factored is None:
                self.fits[row] = False
                continue
            i, j = factored[:, :-1].nonzero()
            terms = Entries(i, self.column[own[j]], factored[i, j])
            parts.append(Forms(np.full(len(factored), row), factored[:, -1], terms))
        return parts


def rotated(p: Sum, q: Sum, tail: list[Sum]) -> list[Sum]:
    """The cone ‖tail‖² ≤ p·q with p, q ≥ 0."""
    return [0.5 * (p + q), 0.5 * (p - q), *tail]


def as_squares(quadratic: Quadratic, rest: Sum) -> list[Sum] | None:
    """Affine sums whose squares add up to quadratic + rest; None if that can be negative."""
    linear = defaultdict(float, {key: value for key, value in rest.linear.items() if value})
    crossed = list({key: None for pair in quadratic if pair[0] != pair[1] for key in pair})
    place, squares = {key: k for k, key in enumerate(crossed)}, []
    if len(crossed) > _LARGEST:
        return None
    P = np.zeros((len(crossed),) * 2) if crossed else None
    for (i, j), value in quadratic.items():
        if P is not None and i in place:
            P[place[i], place[j]] += value
        elif value > 0:
            root = math.sqrt(value)
            squares.append(Sum(linear.pop(i, 0.0) / (2 * root), {i: root}, []))
        elif value:
            return None
    if P is not None:
        factored = _factored((P + P.T) / 2, np.array([linear.pop(key, 0.0) for key in crossed]))
        if factored is None:
            return None
        squares += [Sum(f, dict(zip(crossed, F, strict=True))) for *F, f in factored.tolist()]
    constant = rest.constant - sum(square.constant**2 for square in squares)
    rounding = _ROUNDING * abs(rest.constant)
    if linear or constant < -rounding:
        return None
    return [*squares, Sum(math.sqrt(constant))] if constant > rounding / 100 else squares


def _factored(P: Vector, q: Vector) -> Vector | None:
    """[F f] such that ‖Fx + f‖² is xᵀPx + q·x plus a constant."""
    if P.diagonal().min() <= 0:
        return None
    unit = np.sqrt(P.diagonal())
    values, vectors = np.linalg.eigh(P / unit / unit[:, None])
    along, bent = vectors.T @ (q / unit), values > _ROUNDING * values[-1]
    if values[0] < -1e3 * _ROUNDING * values[-1]:
        return None
    if np.abs(along[~bent]).max(initial=0.0) > 1e3 * _ROUNDING * np.abs(along).max():
        return None
    roots = np.sqrt(values[bent])
    return np.c_[roots[:, None] * vectors.T[bent] * unit, along[bent] / (2 * roots)]


def as_quadratic(program: Program) -> Program:
    """For solvers without cones: a new column s for each row of a cone, and Σ s² ≤ s₀², s₀ ≥ 0.

    The rows that define s have the cones' duals.
    """
    m, n, (rows, _), is_head = program.rows, program.columns, program.cones, program.cones.is_head
    s, count = n + np.arange(len(rows)), int(is_head.sum())
    wider = program.with_columns(np.where(is_head, 0.0, -np.inf), np.full(len(s), np.inf))
    links = Entries(rows, s, -np.ones(len(s)))
    whole = wider.with_rows(np.full(count, -np.inf), np.zeros(count), links)
    squares = Products(m + np.cumsum(is_head) - 1, s, s, np.where(is_head, -1.0, 1.0))
    return replace(whole, products=joined([whole.products, squares]), cones=Cones())


def idle_cones(program: Program) -> tuple[Mask, Entries]:
    """Cones that hold nothing back, as their first row has a variable of its own that may rise.

    Returns which of the cones' rows those have, and the terms of these variables.
    """
    cones, A = program.cones, program.linear
    is_own = (np.bincount(A.column, minlength=program.columns) == 1) & ~program.curved_columns
    is_own &= (program.upper == np.inf) & ~program.integer
    is_head, is_idle = np.zeros((2, program.rows + 1), bool)
    is_head[cones.head] = True
    rising = A.where(is_own[A.column] & (A.value > 0) & is_head[A.row])
    is_idle[rising.row] = True
    return is_idle[cones.head], rising
