"""Second-order cones: finding them among quadratic rows, and writing them as such rows again.

See Lobo, Vandenberghe, Boyd and Lebret, Applications of Second-Order Cone Programming (1998).
"""

import math
from collections import defaultdict
from dataclasses import replace
from itertools import chain, pairwise

import numpy as np

from marginlab_models import check_time

from .expressions import Sum
from .extension import Extension
from .problem_class import convex_side
from .program import Cones, Entries, Indices, Mask, Products, Program, Vector, joined, where

#: The coefficient of each product of two variables, by their keys in order.
Quadratic = dict[tuple[int, int], float]

#: What completing squares leaves of a 0, relative to the terms that cancel.
_ROUNDING = 1e-12
#: The most variables in cross terms whose matrix is factorised, which takes about a second.
_LARGEST = 2000
#: A cone gets fewer rows if it has so many for each variable, and one entry in so many is not 0.
_TALL, _DENSE = 4, 20


def with_cones(program: Program) -> tuple[Program, Indices, Indices]:
    """Quadratic rows such as Σx² ≤ t² and Σx² ≤ y·z as cones, where bounds settle the signs.

    Returns the program, the rows that it has emptied, and the first row of each one's cone.
    """
    side = convex_side(program)
    products, none = _indefinite(program, side), np.zeros(0, np.intp)
    if not len(products.row):
        return program, none, none
    whole, plain, heads = _with_plain_cones(program, products)
    if len((products := where(products, ~np.isin(products.row, plain))).row):
        whole, others, more = _with_other_cones(whole, products, side)
        plain, heads = np.append(plain, others), np.append(heads, more)
    return whole if len(plain) else program, plain, heads


def _with_plain_cones(program: Program, products: Products) -> tuple[Program, Indices, Indices]:
    """Σ a·x² ≤ c·t² with t bounded by 0, in arrays: a model may have very many of those."""
    m, (row, i, j, value) = program.rows, products
    fits = np.bincount(row[value < 0], minlength=m) == 1
    fits &= (program.row_lower == 0) | (program.row_upper == 0)
    fits[row[(i != j) | ((value < 0) & (program.lower[i] < 0))]] = fits[program.matrix.row] = False
    row, column, _, value = where(products, fits[row])
    order = np.lexsort((value > 0, row))
    row, column, value, count = row[order], column[order], value[order], len(order)
    new, is_head = m + np.arange(count), value < 0
    cones = Cones(new, new[is_head][np.cumsum(is_head) - 1])
    terms, zeros = Entries(new, column, np.sqrt(np.abs(value))), np.zeros(count)
    whole = _emptied(program, row).with_rows(zeros, zeros, terms)
    return replace(whole, cones=joined([program.cones, cones])), row[is_head], new[is_head]


def _with_other_cones(
    program: Program, products: Products, side: Indices
) -> tuple[Program, Indices, Indices]:
    rows, heads = [], []
    extension, A = Extension(program), program.A
    starts, keys, values = A.indptr.tolist(), (~A.indices).tolist(), A.data.tolist()
    pairs = list(zip((~products.second).tolist(), (~products.first).tolist(), strict=True))
    found, first = np.unique(products.row, return_index=True)
    for row, (start, end) in zip(found.tolist(), pairwise([*first, len(pairs)]), strict=True):
        check_time()
        sign, own = int(side[row]), slice(starts[row], starts[row + 1])
        limit = float(program.row_upper[row] if sign > 0 else program.row_lower[row])
        rest = sign * Sum(-limit, dict(zip(keys[own], values[own], strict=True)))
        quadratic = dict(zip(pairs[start:end], products.value[start:end].tolist(), strict=True))
        if cone := _as_cone(quadratic, rest, extension):
            rows.append(row)
            heads.append(extension.rows)
            extension.add_cone(*cone)
    emptied = np.array(rows, np.intp)
    return extension.program(_emptied(program, emptied)), emptied, np.array(heads, np.intp)


def _emptied(program: Program, rows: Indices) -> Program:
    stays = np.ones(program.rows + 1, bool)
    stays[rows] = False
    return program.with_terms(
        lambda terms: where(terms, stays[terms.row]),
        row_lower=np.where(stays[:-1], program.row_lower, -np.inf),
        row_upper=np.where(stays[:-1], program.row_upper, np.inf),
    )


def _indefinite(program: Program, side: Indices) -> Products:
    """The merged products, times ``side``, of quadratic rows that are plainly not convex."""
    n, eligible = program.columns, np.append(side[:-1] != 0, False)
    eligible[[term.row for term in program.symbolic]] = False
    for terms in program.curves:
        eligible[terms.row] = False
    row, i, j, value = where(program.products, eligible[program.products.row])
    if not len(row):
        return Products()
    places, slot = np.unique(row * n + np.minimum(i, j), return_inverse=True)
    merged = Entries(slot, np.maximum(i, j), side[row] * value).csr(len(places), n).tocoo()
    (row, i), j, value = np.divmod(places[merged.row], n), merged.col.astype(np.intp), merged.data
    has_square = np.isin(row * n + i, (row * n + i)[(i == j) & (value > 0)])
    return where(
        Products(row, i, j, value), np.isin(row, row[~has_square & (value != 0)]) & (value != 0)
    )


def _as_cone(quadratic: Quadratic, rest: Sum, extension: Extension) -> list[Sum] | None:
    """quadratic + rest ≤ 0 as a cone, head first. One product must hold all that is concave."""
    concave = [
        (i, j)
        for (i, j), value in quadratic.items()
        if (value < 0 if i == j else (i, i) not in quadratic)
    ]
    if len(concave) != 1:
        return None
    ((y, z),) = concave
    c = -quadratic.pop((y, z))
    if any(key in (y, z) for pair in quadratic for key in pair):
        return None
    # With its linear terms, that product is −c (y − y₀)(z − z₀), less a constant.
    share = 2 if y == z else 1
    y0, z0 = (rest.linear.get(key, 0.0) / (share * c) for key in (z, y))
    rest.linear = {key: value for key, value in rest.linear.items() if key not in (y, z)}
    scale = abs(rest.constant) + abs(c * y0 * z0)
    rest.constant += c * y0 * z0
    signs = [_sign(extension.bounds(key), centre) for key, centre in ((y, y0), (z, z0))]
    if c * signs[0] * signs[1] <= 0 or (tail := as_squares(quadratic, rest, scale)) is None:
        return None
    p, q = (
        sign * math.sqrt(abs(c)) * Sum(-centre, {key: 1.0})
        for sign, key, centre in zip(signs, (y, z), (y0, z0), strict=True)
    )
    return [p, *tail] if y == z else rotated(p, q, tail)


def _sign(bounds: tuple[float, float], centre: float) -> int:
    """That of x − centre, or 0 if the bounds on x leave it open."""
    slack = _ROUNDING * abs(centre)
    return 1 if bounds[0] >= centre - slack else -1 if bounds[1] <= centre + slack else 0


def rotated(p: Sum, q: Sum, tail: list[Sum]) -> list[Sum]:
    """The cone ‖tail‖² ≤ p·q with p, q ≥ 0."""
    return [0.5 * (p + q), 0.5 * (p - q), *tail]


def fewest_rows(tail: list[Sum]) -> list[Sum]:
    """Affine sums with the same sum of squares: ‖Ax + b‖ is ‖R(x, 1)‖ if [A b] = QR."""
    keys = list(chain.from_iterable(total.linear for total in tail))
    place = {key: k for k, key in enumerate(dict.fromkeys(keys))}
    m, n = len(tail), len(place) + 1
    if m < _TALL * n or m * n > _DENSE * len(keys):
        return tail
    table, rows = np.zeros((m, n)), np.arange(m).repeat([len(total.linear) for total in tail])
    values = np.fromiter(chain.from_iterable(total.linear.values() for total in tail), float)
    table[rows, np.fromiter(map(place.__getitem__, keys), np.intp)] = values
    table[:, -1] = [total.constant for total in tail]
    R = np.linalg.qr(table, mode="r")
    # What rounding leaves of a dependent column would mislead the choice of units.
    R[np.abs(R) < _ROUNDING / 100 * np.abs(R).max(axis=0)] = 0.0
    return [Sum(b, {k: v for k, v in zip(place, a, strict=True) if v}) for *a, b in R.tolist()]


def as_squares(quadratic: Quadratic, rest: Sum, scale: float = 0.0) -> list[Sum] | None:
    """Affine sums whose squares add up to quadratic + rest; None if that can be negative.

    ``scale`` is the size of the terms that have cancelled in the constant.
    """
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
    rounding = _ROUNDING * (scale + abs(rest.constant))
    if linear or constant < -rounding:
        return None
    return (
        squares + [Sum(math.sqrt(constant))] * (constant > rounding / 100)
        if constant > 0
        else squares
    )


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
    elsewhere = [*program.products[1:3], *(terms.column for terms in program.curves)]
    is_own = np.bincount(np.concatenate([A.column, *elsewhere]), minlength=program.columns) == 1
    is_own &= (program.upper == np.inf) & ~program.integer
    is_own &= not (program.symbolic or program.ordered_sets)
    is_head, is_idle = np.zeros((2, program.rows + 1), bool)
    is_head[cones.head] = True
    rising = A.where(is_own[A.column] & (A.value > 0) & is_head[A.row])
    is_idle[rising.row] = True
    return is_idle[cones.head], rising
