"""Solve a one-row program for every lead at once, by parametric quadratic programming.

For each set of active constraints, the KKT equations give the variables and duals as affine
functions of the lead. Where both are feasible, they prove that piece optimal (Bemporad, Morari, Dua
and Pistikopoulos, 2002). The programs are tiny, so the active sets are enumerated, separately for
each group of variables that share a constraint or a product.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, pairwise
from math import comb

import numpy as np
from scipy.sparse.csgraph import connected_components

from marginlab.solving import (
    Indices,
    Program,
    Status,
    Vector,
    deadline_after,
    solve_program,
    totals,
)

from ..route import NotReducible
from .loss import Curve, Loss
from .smooth import Affine, Power, Sum

#: The most active sets that are tried for one group of variables. They take about a second.
MAX_ACTIVE_SETS = 50_000
#: A number this small beside those that it was computed from is rounding.
_ROUNDING = 1e-10


@dataclass(frozen=True)
class Piece:
    """Between two leads, the optimum is start + lead · rate. Entry 0 is the lead itself."""

    low: float
    high: float
    start: Vector
    rate: Vector
    #: From the objective's gradient at the optimum to the rows' duals.
    dual_map: Vector


@dataclass(frozen=True)
class ParametricSolution:
    """A program whose column 0 is the lead, and its optimum as a function of that."""

    program: Program
    pieces: list[Piece]
    loss: Loss
    #: The rows' duals for a multiplier of 1 on the lead's lower limit, and on its upper one.
    rays: tuple[Vector, Vector]

    def points(self, leads: Vector, side: int = 1) -> tuple[Vector, Indices]:
        """A row of optimal values for each lead, and its piece. ``side`` decides at a border."""
        borders = np.array([piece.high for piece in self.pieces[:-1]])
        shifted = leads + side * 1e3 * _ROUNDING * np.abs(borders).max(initial=1.0)
        which = np.searchsorted(borders, shifted)
        start, rate = (np.array([getattr(p, n) for p in self.pieces]) for n in ("start", "rate"))
        points = start[which] + leads[:, None] * rate[which]
        return np.clip(points, self.program.lower, self.program.upper), which

    def duals(self, leads: Vector, weights: Vector, on_lead: Vector) -> Vector:
        """Each row's duals, if lowering its lead would cost ``on_lead`` a unit."""
        program, sides = self.program, []
        in_rows = program.matrix.dense(program.rows, program.columns)[:, 0]
        for side in (-1, 1):
            points, which = self.points(leads, side)
            gradients = _gradients(program, points) * weights[:, None]
            maps = np.array([piece.dual_map for piece in self.pieces])[which]
            duals = np.einsum("kij,kj->ki", maps, gradients)
            sides.append((duals, duals @ in_rows - gradients[:, 0]))
        # At a kink that cost lies between those of the two pieces, and at a limit beyond them.
        (left, most), (right, least) = sides
        apart = most - least > _ROUNDING * np.abs(most)
        share = np.divide(on_lead - least, most - least, np.zeros(len(leads)), where=apart)
        share = np.clip(share, 0, 1)
        rest = (on_lead - least - share * (most - least))[:, None]
        beyond = np.maximum(rest, 0) * self.rays[0] + np.maximum(-rest, 0) * self.rays[1]
        return right + share[:, None] * (left - right) + beyond


def hessian_of(program: Program) -> Vector:
    """That of the objective's products, as a dense matrix."""
    return program.curvature(program.rows).dense(program.columns, program.columns)


def _gradients(program: Program, points: Vector) -> Vector:
    gradients = program.cost + points @ hessian_of(program)
    for _, j, q, value in zip(*program.powers, strict=True):
        gradients[:, j] += value * q * points[:, j] ** (q - 1)
    return gradients


def solve_for_every_lead(program: Program) -> ParametricSolution:
    """For a convex program with linear rows, whose column 0 is the lead."""
    groups = [_covering(list(_Group(program, *group).pieces())) for group in _groups(program)]
    (lower, below), (upper, above) = (
        _limit(program, sign, [pieces[-(sign < 0)] for pieces in groups]) for sign in (1, -1)
    )
    borders = _distinct([p.high for pieces in groups for p in pieces[:-1]], lower, upper)
    joint = []
    for low, high in pairwise([lower, *borders, upper]):
        inside = _inside(low, high)
        chosen = [next((p for p in pieces if inside <= p.high), pieces[-1]) for pieces in groups]
        start = sum((p.start for p in chosen), np.zeros(program.columns))
        rate = sum((p.rate for p in chosen), np.eye(program.columns)[0])
        dual_map = sum((p.dual_map for p in chosen), np.zeros((program.rows, program.columns)))
        joint.append(Piece(low, high, start, rate, dual_map))
    return ParametricSolution(program, joint, _loss(program, joint), (below, above))


def _groups(program: Program) -> Iterator[tuple[Indices, Indices]]:
    """The variables other than the lead that are tied to each other, and their rows."""
    n = program.columns
    uses = program.matrix.dense(program.rows, n)[:, 1:] != 0
    tied = (uses.T @ uses) | (hessian_of(program)[1:, 1:] != 0)
    count, group = connected_components(tied) if n > 2 else (n - 1, np.zeros(n - 1))
    for k in range(count):
        yield np.flatnonzero(group == k) + 1, np.flatnonzero(uses[:, group == k].any(axis=1))


class _Group:
    """One group's program, with every row and bound as G·(lead, v) ≥ h, or = h."""

    def __init__(self, program: Program, own: Indices, rows: Indices) -> None:
        self.program, self.own, self.rows = program, own, rows
        columns = np.append(0, own)
        self.P = hessian_of(program)[np.ix_(own, columns)]
        A = program.matrix.dense(program.rows, program.columns)[np.ix_(rows, columns)]
        normals = np.vstack([A, np.eye(len(columns))[1:]])
        lower = np.append(program.row_lower[rows], program.lower[own])
        upper = np.append(program.row_upper[rows], program.upper[own])
        low, high = np.isfinite(lower), np.isfinite(upper) & (lower != upper)
        #: For each row of G: its row or bound, and the factor that gives v a largest entry of 1.
        self.origin = np.concatenate([np.flatnonzero(low), np.flatnonzero(high)])
        signs = np.repeat([1.0, -1.0], [low.sum(), high.sum()])
        self.factor = signs / np.abs(normals[self.origin, 1:]).max(1)
        self.G = normals[self.origin] * self.factor[:, None]
        self.h = np.append(lower[low], upper[high]) * self.factor
        self.equal = (lower == upper)[self.origin]

    def pieces(self) -> Iterator[Piece]:
        """Each active set's solution, over the leads at which it is optimal."""
        fixed, choices = np.flatnonzero(self.equal).tolist(), np.flatnonzero(~self.equal).tolist()
        # An LP has an optimum at a vertex, with as many active constraints as variables.
        most = len(self.own) - len(fixed)
        sizes = range(max(most - np.linalg.matrix_rank(self.P[:, 1:]), 0), most + 1)
        if sum(comb(len(choices), size) for size in sizes) > MAX_ACTIVE_SETS:
            raise NotReducible("the rule has too many variables and constraints to be analysed")
        for size in sizes:
            if sets := [[*fixed, *chosen] for chosen in combinations(choices, size)]:
                yield from self._solve(np.array(sets, dtype=np.intp))

    def _solve(self, sets: Indices) -> Iterator[Piece]:
        """Solve the KKT equations of active sets of one size, all at once."""
        P, G, h, equal = self.P, self.G, self.h, self.equal
        active, n, k, unit = G[sets], len(self.own), sets.shape[1], np.abs(P).max() or 1.0
        K = np.zeros((len(sets), n + k, n + k))
        K[:, :n, :n], K[:, n:, :n] = P[:, 1:] / unit, active[:, :, 1:]
        K[:, :n, n:] = -active[:, :, 1:].transpose(0, 2, 1)
        regular = np.linalg.cond(K) < 1 / _ROUNDING
        sets, active, inverse = sets[regular], active[regular], np.linalg.inv(K[regular])
        right = np.empty((len(sets), n + k, 2))  # the constant part, and that for a unit of lead
        right[:, :n] = -np.c_[self.program.cost[self.own], P[:, 0]] / unit
        right[:, n:, 0], right[:, n:, 1] = h[sets], -active[:, :, 0]
        inverse[np.abs(inverse) < 1e-14 * np.abs(inverse).max((1, 2), keepdims=True)] = 0.0
        solution = _without_rounding(inverse @ right, np.abs(inverse) @ np.abs(right))
        v, y = solution[:, :n], solution[:, n:] * ~equal[sets, None]
        constant = np.c_[-h, G[:, 0]]
        slack = G[:, 1:] @ v + constant
        slack = _without_rounding(slack, np.abs(G[:, 1:]) @ np.abs(v) + np.abs(constant))
        first, last = _interval(np.concatenate([slack, y], axis=1))

        # The equations leave out the powers' gradients, which are at least 0. A piece holds all the
        # same if those are 0 on it, or if they only raise the duals of active constraints.
        powers = np.isin(self.own, self.program.powers.column)
        response = -inverse[:, :, :n][:, :, powers]
        harmless = ~response[:, :n].any(1) & ((response[:, n:] >= 0) | equal[sets, None]).all(1)
        proved = (harmless | ~v[:, powers].any(2)).all(1)
        for i in np.flatnonzero(proved & (first <= last + _ROUNDING * np.abs(last))).tolist():
            start, rate = np.zeros((2, self.program.columns))
            start[self.own], rate[self.own] = v[i].T
            yield Piece(first[i], last[i], start, rate, self._dual_map(sets[i]))

    def _dual_map(self, active: Indices) -> Vector:
        duals = np.linalg.pinv(self.G[active, 1:].T) * self.factor[active, None]
        is_row = self.origin[active] < len(self.rows)
        dual_map = np.zeros((self.program.rows, self.program.columns))
        dual_map[np.ix_(self.rows[self.origin[active][is_row]], self.own)] = duals[is_row]
        return dual_map


def _without_rounding(values: Vector, sizes: Vector) -> Vector:
    return np.where(np.abs(values) > _ROUNDING * sizes, values, 0.0)


def _interval(conditions: Vector) -> tuple[Vector, Vector]:
    """The first and the last lead t at which every a + b·t is at least 0."""
    a, b = conditions[..., 0], conditions[..., 1]
    root = np.divide(-a, b, np.zeros_like(a), where=b != 0) + 0.0
    never = ((b == 0) & (a < 0)).any(axis=1)
    first = np.where(b > 0, root, -np.inf).max(axis=1, initial=-np.inf)
    last = np.where(b < 0, root, np.inf).min(axis=1, initial=np.inf)
    return np.where(never, np.inf, first), np.where(never, -1.0, last)


def _covering(pieces: list[Piece]) -> list[Piece]:
    """Few pieces that follow on from each other, and reach as far as all of them do."""
    if not pieces:
        raise NotReducible("the rule's cost could not be found for any lead")
    chosen = [min(pieces, key=lambda piece: (piece.low, -piece.high))]
    while (reach := chosen[-1].high) < np.inf:
        slack = _ROUNDING * abs(reach)
        best = max((p for p in pieces if p.low <= reach + slack), key=lambda piece: piece.high)
        if best.high <= reach + slack:
            break
        chosen.append(best)
    return chosen


def _limit(program: Program, sign: int, ends: list[Piece]) -> tuple[float, Vector]:
    """The least feasible value of sign · lead, as a lead, with the duals that prove it.

    The pieces must reach it. Otherwise one was lost to rounding, or could not be proved.
    """
    reached = max((sign * (p.low if sign > 0 else p.high) for p in ends), default=-np.inf)
    A = program.matrix
    bare = np.bincount(A.row[A.column > 0], minlength=program.rows) == 0
    on_lead = totals(A.row, A.value * (A.column == 0), program.rows) * sign
    open_row = np.where(on_lead > 0, program.row_lower, program.row_upper)
    if reached == -np.inf and (np.isinf(open_row) & (on_lead != 0))[bare].all():
        return -sign * np.inf, np.zeros(program.rows)
    lp = program.with_objective(sign * np.eye(program.columns)[0])
    solution = solve_program(lp, deadline_after(None))
    if solution.status is Status.UNBOUNDED and reached == -np.inf:
        return -sign * np.inf, np.zeros(program.rows)
    point = solution.point
    if solution.status is not Status.OPTIMAL or point is None or point.y is None:
        raise NotReducible("the rule's cost could not be found for every lead")
    if reached > point.objective + 1e3 * _ROUNDING * abs(point.objective):
        raise NotReducible("the rule's cost could not be found for every lead")
    return float(point.x[0]), point.y


def _distinct(points: list[float], lower: float, upper: float) -> list[float]:
    kept = [lower]
    for point in sorted(points):
        slack = _ROUNDING * abs(point)
        if kept[-1] + slack < point < upper - slack:
            kept.append(float(point))
    return kept[1:]


def _inside(low: float, high: float) -> float:
    if np.isfinite(low) and np.isfinite(high):
        return (low + high) / 2
    end = next(end for end in (low, high, 0.0) if np.isfinite(end))
    return end + (1 + abs(end)) * (int(np.isfinite(low)) - int(np.isfinite(high)))


def _loss(program: Program, pieces: list[Piece]) -> Loss:
    """The optimal cost. Its curved terms become curves, and what they leave is piecewise linear."""
    P, curves = hessian_of(program), []
    for piece in (piece for piece in pieces if piece.low < piece.high):
        curvature = piece.rate @ P @ piece.rate
        if curvature > _ROUNDING * (np.abs(piece.rate) @ np.abs(P) @ np.abs(piece.rate)):
            curves.append(Curve.quadratic(piece.low, piece.high, float(curvature)))
        for _, j, q, value in zip(*program.powers, strict=True):
            if piece.rate[j]:
                power = Power(Affine(piece.rate[j], piece.start[j]), q)
                curves.append(Curve(piece.low, piece.high, Sum(((value, power),))))

    leads = np.array([_inside(piece.low, piece.high) for piece in pieces])
    rates = np.array([piece.rate for piece in pieces])
    points = np.array([piece.start for piece in pieces]) + leads[:, None] * rates
    terms, curved = _gradients(program, points) * rates, Loss(curves=tuple(curves))
    size = np.abs(terms).sum(axis=1).max()
    slopes = _without_rounding(terms.sum(axis=1) - curved.curve_slopes(leads), size)
    if pieces[0].low == pieces[-1].high:
        slopes[:] = 0.0
    jumps = _without_rounding(np.diff(slopes), size)
    if (jumps < 0).any():
        raise NotReducible("the rule's cost is not convex in the lead")
    last = program.evaluate(points[-1])[-1] - sum(curve.values(leads[-1:])[0] for curve in curves)
    return Loss(
        pieces[0].low,
        pieces[-1].high,
        float(_without_rounding(last - slopes[-1] * leads[-1], size * abs(leads[-1]))),
        float(slopes[-1]),
        np.array([piece.high for piece in pieces[:-1]])[jumps > 0],
        jumps[jumps > 0],
        tuple(curves),
    )
