"""Convex MIQP and MIQCP on included solvers, by outer approximation (Duran and Grossmann, 1986).

HiGHS solves a MILP in which tangent planes stand for the curved terms, which gives a bound and the
integers. Clarabel solves the rest for those integers, which gives a point and further planes.
"""

import time
from dataclasses import replace

import numpy as np

from ..checking.verify import SMALL_OBJECTIVE, TOLERANCE
from ..programs.problem_class import convex_side
from ..programs.program import Cones, Entries, Products, Program, Vector, joined, totals, where
from ..solution import Status
from . import clarabel, highs
from .base import Claim, Settings

#: A coefficient this far below a plane's largest is what an interior-point method left of a 0.
_NOISE = 1e-9
_EXACT = {"mip_feasibility_tolerance": 1e-9, "primal_feasibility_tolerance": 1e-9}


def solve(program: Program, settings: Settings) -> Claim:
    start, master = time.monotonic(), _Master(program)

    def left(**changes: object) -> Settings:
        seconds = max(start + settings.seconds - time.monotonic(), 0.0)
        return replace(settings, seconds=seconds, **changes)  # type: ignore[arg-type]

    relaxed = clarabel.solve(replace(program, integer=program.integer & False), left(options={}))
    if relaxed.status is not Status.OPTIMAL or relaxed.x is None:
        return Claim(relaxed.status, relaxed.message, seconds=relaxed.seconds)
    master.add_planes(relaxed.x)
    best, least, bound, iterations, nodes = None, np.inf, -np.inf, 0, 0
    seen: list[bytes] = []
    exact: dict[str, float] = {}
    while True:
        found = highs.solve(master.program(), left(options={**exact, **settings.options}))
        iterations, nodes = iterations + (found.iterations or 0), nodes + (found.nodes or 0)
        bound = bound if found.bound is None else max(bound, found.bound)
        if found.x is None or found.status not in (Status.OPTIMAL, Status.LIMIT):
            break
        x = found.x[: program.columns]
        x[program.integer] = x[program.integer].round() + 0.0
        # Even after the limit: this is quick, and turns the last integers into a point.
        fixed = clarabel.solve(program.with_integers_fixed(x), Settings(settings.seconds))
        master.add_planes(x)
        if fixed.status is Status.OPTIMAL and fixed.x is not None:
            master.add_planes(fixed.x, fixed.y)
            seen.append(x[program.integer].tobytes())
            if (value := program.evaluate(fixed.x)[-1]) < least:
                best, least = fixed.x, value
        enough = max(settings.gap, TOLERANCE / 10) * max(abs(least), SMALL_OBJECTIVE)
        # With its planes in place, only tolerances let a choice come back underrated.
        visits = seen.count(seen[-1]) if seen else 0
        exact, is_stalled = _EXACT if visits > 1 else exact, visits > 3
        if found.status is Status.LIMIT or is_stalled or least - bound <= enough < np.inf:
            break
    seconds = time.monotonic() - start
    return Claim(
        found.status, found.message, best, None, min(bound, least), iterations, seconds, nodes
    )


class _Master:
    """The program with a new column for each square, and for the products of each other row."""

    def __init__(self, program: Program) -> None:
        row, first, second, value = program.products
        crossed = np.isin(row, row[first != second])
        # A square of its own gets far tighter planes than a sum of them.
        n = program.columns
        keys = np.where(crossed, (row + 1) * (n + 1), row * (n + 1) + first + 1)
        _, member, part = np.unique(keys, return_index=True, return_inverse=True)
        side = convex_side(program)[row].astype(float)
        self.base, self.parts = program, Products(part, first, second, side * value)
        self.count = len(member)
        self.linear = joined(
            [program.linear, Entries(row[member], n + np.arange(self.count), side[member])]
        )
        #: Each plane is Σ terms ≥ limit.
        self.planes: list[Entries] = []
        self.limits: Vector = np.zeros(0)

    def add_planes(self, x: Vector, y: Vector | None = None) -> None:
        base, n = self.base, self.base.columns
        x = np.where(np.abs(x) > _NOISE * np.abs(x).max(), x, 0.0)
        part, i, j, value = self.parts
        own = np.arange(self.count)
        slopes = Entries(np.tile(part, 2), np.append(i, j), -np.append(value * x[j], value * x[i]))
        tangents = joined([slopes, Entries(own, n + own, np.ones(self.count))])
        self._add(tangents, -totals(part, value * x[i] * x[j], self.count))
        if len(rows := base.cones.row):
            s, is_head = base.evaluate(x)[rows] - base.row_lower[rows], base.cones.is_head
            # An interior point's duals give its bound far more exactly than its own direction does.
            tails = -s if y is None else y[rows]
            head, length = base.cones.parts(tails)
            size = length if y is None else np.maximum(head, length)
            normal = np.where(is_head, 1.0, tails / np.maximum(size, 1e-300))
            T = Entries(np.cumsum(is_head) - 1, rows, normal).csr(int(is_head.sum()), base.rows)
            planes = (T @ base.A).tocoo()
            limits = T @ np.nan_to_num(base.row_lower, neginf=0.0)
            self._add(Entries(planes.row.astype(np.intp), planes.col, planes.data), limits)

    def _add(self, terms: Entries, limits: Vector) -> None:
        terms = where(terms, terms.value != 0)
        self.planes.append(terms._replace(row=self.base.rows + len(self.limits) + terms.row))
        self.limits = np.append(self.limits, limits)

    def program(self) -> Program:
        base, in_cone = self.base, np.isin(np.arange(self.base.rows), self.base.cones.row)
        flat = replace(
            base.with_columns(np.zeros(self.count), np.full(self.count, np.inf)),
            row_lower=np.where(in_cone, -np.inf, base.row_lower),
            row_upper=np.where(in_cone, np.inf, base.row_upper),
            linear=self.linear,
            products=Products(),
            cones=Cones(),
        )
        return flat.with_rows(self.limits, np.full(len(self.limits), np.inf), joined(self.planes))
