"""Why a program has no optimum. Solvers' claims of infeasible and unbounded are checked here."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..programs.problem_class import CONVEX, classify, convex_side
from ..programs.program import Entries, Program, Vector, joined, totals
from ..solution import Status
from .verify import TOLERANCE, Check

#: Rows that must be missed by more than this, in natural units, cannot all hold.
_LEAST_CONFLICT = TOLERANCE / 100
#: How far a ray may leave a row, and how much curvature it may meet, relative to their terms.
#: Both grow without limit along the ray, so they are far below the usual tolerance.
_DRIFT, _FLAT = 1e-10, 1e-14
#: A ray must descend this many times as fast as its errors could explain.
_CLEAR = 100.0


@dataclass
class Diagnosis:
    """What further programs, each solved and checked, prove about one in natural units."""

    program: Program
    solve: Callable[[Program], tuple[Status, Check | None]]

    @cached_property
    def infeasible(self) -> bool:
        """Whether a convex relaxation has no point."""
        return _is_conflict(self._linear_miss) or _is_conflict(self._convex_miss)

    @cached_property
    def feasible(self) -> bool | None:
        """True if a point was found, False if there is none or a global solver says so."""
        if self.infeasible:
            return False
        constraints = self.program.without_objective()
        if classify(constraints) in CONVEX:
            return True if self._convex_miss is not None else None
        return {Status.OPTIMAL: True, Status.INFEASIBLE: False}.get(self.solve(constraints)[0])

    @cached_property
    def has_descent_ray(self) -> bool | None:
        """Whether the objective falls for ever along a line from any feasible point."""
        program = self.program
        rays = _descent_rays(program)
        found = self._descends(rays)
        if found is None and len(program.products.row):
            # Where the curvature is nearly singular, a ray in the other columns is easier to show.
            straight = np.ones(program.columns)
            straight[program.products.first] = straight[program.products.second] = 0
            rays = replace(rays, lower=rays.lower * straight, upper=rays.upper * straight)
            return self._descends(rays) or None
        return found

    def _descends(self, rays: Program) -> bool | None:
        status, ray = self.solve(rays)
        if ray is None:
            return None
        if ray.objective >= -TOLERANCE * float(np.abs(rays.cost * ray.x).sum()) - 1e-12:
            return False if status is Status.OPTIMAL else None
        if self._is_ray(rays, ray.x):
            return True
        if not len(rays.cones.row):
            return None
        # The steepest ray lies on its cones, or just outside. One half as steep can lie inside.
        used = np.flatnonzero(rays.cost)
        descent = Entries(np.full(len(used), rays.rows), used, rays.cost[used] / -ray.objective)
        milder = rays.without_objective().with_rows(np.array([-np.inf]), np.array([-0.5]), descent)
        inner = self.solve(milder)[1]
        return True if inner is not None and self._is_ray(rays, inner.x) else None

    def _is_ray(self, rays: Program, d: Vector) -> bool:
        A, values, length = rays.matrix, rays.evaluate(d), np.abs(d).max()
        terms, excess = totals(A.row, np.abs(A.value), rays.rows) * length, rays.excess(values[:-1])
        allowed = np.where(np.arange(rays.rows) < self.program.rows, _DRIFT, _FLAT) * terms
        # Beside a large cost, even that drift or mere rounding can look like a slight descent.
        drift = (excess[terms > 0] / terms[terms > 0]).max(initial=np.finfo(float).eps)
        doubt = drift * length * np.abs(rays.cost[d != 0]).sum()
        return bool((excess <= allowed).all() and -values[-1] > _CLEAR * doubt)

    @property
    def nearest_point(self) -> Vector | None:
        """A point that meets the linear constraints, or comes as near as any does."""
        return None if self._linear_miss is None else self._linear_miss.x[:-1]

    @cached_property
    def _linear_miss(self) -> Check | None:
        return self._optimum(_with_elastic_rows(_linear_constraints(self.program)))

    @cached_property
    def _convex_miss(self) -> Check | None:
        program = self.program.without_objective()
        relaxed = replace(program, integer=np.zeros(program.columns, bool), ordered_sets=())
        if not len(relaxed.curved_rows) or classify(relaxed) not in CONVEX:
            return self._linear_miss
        return self._optimum(_with_elastic_rows(relaxed))

    def _optimum(self, program: Program) -> Check | None:
        status, point = self.solve(program)
        return point if status is Status.OPTIMAL and point is not None and point.proved else None


def _is_conflict(miss: Check | None) -> bool:
    return miss is not None and miss.objective > _LEAST_CONFLICT and (miss.bound or 0.0) > 0


def _linear_constraints(program: Program) -> Program:
    curved = np.isin(np.arange(program.rows), program.curved_rows)
    return Program(
        program.lower,
        program.upper,
        np.zeros(program.columns, bool),
        np.where(curved, -np.inf, program.row_lower),
        np.where(curved, np.inf, program.row_upper),
        program.matrix,
    )


def _with_elastic_rows(program: Program) -> Program:
    """min t, where every row of these convex constraints may miss its limits by t."""
    m, n = program.rows, program.columns
    # A row with two limits is linear. It keeps the lower one, and a copy of it gets the upper.
    both = np.isfinite(program.row_lower) & np.isfinite(program.row_upper)
    both[program.cones.row] = False
    copies, count = program.matrix.where(both[program.matrix.row]), int(both.sum())
    sign = np.concatenate([np.where(np.isfinite(program.row_lower), 1.0, -1), -np.ones(count), [1]])
    sign[program.cones.row] = program.cones.is_head
    terms = [
        program.matrix,
        copies._replace(row=(np.cumsum(both) - 1 + m)[copies.row]),
        Entries(np.arange(len(sign)), np.full(len(sign), n), sign).where(sign != 0),
    ]
    return replace(
        program,
        lower=np.append(program.lower, 0.0),
        upper=np.append(program.upper, np.inf),
        integer=np.zeros(n + 1, bool),
        row_lower=np.append(program.row_lower, np.full(count, -np.inf)),
        row_upper=np.append(np.where(both, np.inf, program.row_upper), program.row_upper[both]),
        linear=joined(terms),
        start=None,
    )


def _descent_rays(program: Program) -> Program:
    """min cost·d over the directions d that stay feasible for ever and meet no curvature."""
    m, n = program.rows, program.columns
    floored, capped = np.isfinite(program.lower), np.isfinite(program.upper)
    row, column, rate, value = program.exponentials
    # An exponential may decay, where that helps its row.
    harmful = convex_side(program)[row] * value <= 0
    floored[column[harmful | (rate < 0)]] = capped[column[harmful | (rate > 0)]] = True
    ordered = [np.array(columns, dtype=np.intp) for _, columns in program.ordered_sets]
    steep = [program.powers.column, program.entropies.column]
    for still in [*steep, *(term.columns for term in program.symbolic), *ordered]:
        floored[still] = capped[still] = True

    # P·d = 0 for the matrix P of each row's products.
    row, i, j, value = program.products
    places, place = np.unique(np.append(row * n + i, row * n + j), return_inverse=True)
    flat = Entries(m + place, np.append(j, i), np.tile(value, 2))
    zeros = np.zeros(len(places))
    return Program(
        np.where(floored, 0.0, -1.0),
        np.where(capped, 0.0, 1.0),
        np.zeros(n, bool),
        np.append(np.where(np.isfinite(program.row_lower), 0.0, -np.inf), zeros),
        np.append(np.where(np.isfinite(program.row_upper), 0.0, np.inf), zeros),
        joined([program.matrix, flat]),
        cones=program.cones,
    ).plus_objective(program.cost)
