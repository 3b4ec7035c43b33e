"""The front of a plain knapsack, by the dynamic program of Nemhauser and Ullmann (1969).

A state is a choice among the items so far. It is dropped if another is at least as good on every
objective and leaves at least as much room in every capacity. All of this is in whole numbers.

Many items make too many states, so the front is then found in parts, as in the two-phase method
(Visée, Teghem, Pirlot and Ulungu, 1998). Under given weights, the duals of the LP relaxation show
what each departure from its choice loses at least. Few items can change within a small loss, and
the loss allowed grows until the parts cover every zone of the search region.
"""

import time
from collections.abc import Generator, Iterator
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import moocore
import numpy as np

from marginlab.solving import Indices, Mask, Program, Vector, current_deadline

from ..relaxation import Relaxation
from .linear_subproblem import LinearSubproblem
from .method import Method
from .search_region import SearchRegion
from .subproblem import Answer, Subproblem
from .whole_numbers import whole_rows

#: With more rows, hardly any state dominates another.
_MAX_ROWS = 4
#: The memory of one table of states, in bytes. A step needs about four times as much.
_MAX_BYTES = 120_000_000
#: One table serves up to so many items, and past so many objectives the zones are too many.
_FEW_ITEMS, _OBJECTIVES_IN_PARTS = 32, 3
#: The grid of weights has one step for so many items.
_ITEMS_A_STEP, _MAX_STEPS = 8, {2: 500, 3: 30}
#: The relative rounding error of a bound, generously.
_ROUNDING = 1e-11


class _Budget(NamedTuple):
    """What changing each item loses, what a unit of unused room loses, and the loss allowed."""

    costs: Vector
    duals: Vector
    allowed: float


class _TooLarge(Exception):
    """The states would outgrow the memory or the time."""


class DynamicProgram(Method):
    """If the states grow too many, its steps end without having finished."""

    name = "dynamic programming"

    def __init__(self, program: Program, profits: Vector) -> None:
        A, limits = program.A.toarray(), np.append(program.row_upper, -program.row_lower)
        #: Each finite limit of a row is a capacity.
        self._limited = np.isfinite(limits)
        self.weights, self.capacity = np.vstack([A, -A])[self._limited], limits[self._limited]
        self.program, self.profits = program, profits
        self.resolution = np.zeros(len(profits))
        #: Weights, and the weighted sum above which each has found all that is nondominated.
        self._covered: tuple[Vector, Vector] | None = None
        shares = self.weights / np.maximum(self.capacity, 1)[:, None]
        self.loads = np.abs(shares).sum(axis=0) + 1e-30
        self.Y, self.X = np.zeros((0, len(profits))), np.zeros((0, profits.shape[1]), bool)

    @classmethod
    def of(cls, subproblem: Subproblem) -> "DynamicProgram | None":
        """For binary variables under a few inequalities, if choosing nothing is feasible."""
        if not isinstance(subproblem, LinearSubproblem) or not subproblem.whole.all():
            return None
        program = subproblem.constraints
        binary = program.integer & (program.lower == 0) & (program.upper == 1)
        if not binary.all() or program.rows > _MAX_ROWS:
            return None
        program, is_whole = whole_rows(program)
        found = cls(program, subproblem.coefficients)
        suits = is_whole.all() and (found.capacity >= 0).all()
        return found if suits and 0 < len(found.capacity) <= _MAX_ROWS else None

    def steps(self) -> Iterator[str]:
        objectives, items = self.profits.shape
        try:
            whole = items <= _FEW_ITEMS or objectives > _OBJECTIVES_IN_PARTS
            yield from self._in_one() if whole else self._in_parts()
        except _TooLarge:
            return
        self.finished = True

    def found(self) -> list[Answer]:
        """Before the end, those within the loss that some part has covered."""
        proved = np.full(len(self.Y), self.finished)
        if self._covered is not None:
            proved |= _nearest(self.Y, *self._covered)[1] <= 0
        return [Answer(x, y, 0.0) for x, y in zip(self.X[proved], self.Y[proved], strict=True)]

    def _in_one(self) -> Iterator[str]:
        # With the best items first, most states that lack them are soon dominated.
        ranks = np.argsort(np.argsort(-self.profits / self.loads))
        order = np.lexsort([ranks.sum(axis=0), ranks.max(axis=0)])
        yield from self._tabulate(np.zeros(len(order), bool), order, None)

    def _in_parts(self) -> Iterator[str]:
        objectives, items = self.profits.shape
        steps = min(items // _ITEMS_A_STEP, _MAX_STEPS[objectives])
        grid = combinations_with_replacement(range(objectives), steps)
        W = np.array([np.bincount(chosen, minlength=objectives) for chosen in grid])
        W = W / steps / np.maximum(np.abs(self.profits).mean(axis=1), 1e-9)
        duals = yield from self._duals(W)
        # Any choice is worth this bound, less |reduced| for each item that departs from
        # reduced > 0, less the duals times the room that it leaves.
        reduced = W @ self.profits - duals @ self.weights
        bounds = duals @ self.capacity + np.maximum(reduced, 0).sum(axis=1)
        slack = _ROUNDING * (W @ np.abs(self.profits) + duals @ np.abs(self.weights)).sum(axis=1)

        region = SearchRegion(np.minimum(self.profits, 0).sum(axis=1), np.ones(objectives))
        covered, allowed = np.full(len(W), -np.inf), 2 / items
        while len(region.zones):
            parts, losses = _nearest(region.zones, W, bounds)
            for i in np.unique(parts):
                loss = min(losses[parts == i].max() + slack[i], allowed)
                if loss <= covered[i]:
                    continue
                budget = _Budget(np.abs(reduced[i]), duals[i], loss + slack[i])
                order = np.argsort(budget.costs / self.loads, kind="stable")
                order = order[budget.costs[order] <= budget.allowed]
                new = yield from self._tabulate(reduced[i] > 0, order, budget)
                for y in new:
                    region.add_point(y)
                    yield f"{len(self.Y):,} candidates"
                covered[i] = loss
                self._covered = W, bounds - covered
            # A zone within the loss that a part has covered holds no further point.
            region.zones = region.zones[_nearest(region.zones, W, bounds - covered)[1] > 0]
            allowed *= 1.5

    def _duals(self, W: Vector) -> Generator[str, None, Vector]:
        """Those of the capacities under each weighting. Any that are not negative give a bound."""
        relaxation, duals, quickest = Relaxation(self.program, self.profits), [], np.inf
        for i, w in enumerate(W):
            began = time.monotonic()
            relaxation.solve(w)
            duals.append(np.append(relaxation.y, -relaxation.y)[self._limited])
            quickest = min(quickest, time.monotonic() - began)
            if i and began + (len(W) - i) * quickest > current_deadline():
                raise _TooLarge
            yield "Solving the relaxations"
        return np.maximum(duals, 0)

    def _tabulate(
        self, start: Mask, order: Indices, budget: _Budget | None
    ) -> Generator[str, None, Vector]:
        """Add the choices that change items of ``order`` from ``start``. Returns the new points."""
        objectives = len(self.profits)
        # A state holds the objectives, then the room that is left in each row.
        terms = np.vstack([self.profits, -self.weights])
        changes = (terms * np.where(start, -1, 1))[:, order].T
        states = (terms @ start + np.append(np.zeros(objectives), self.capacity))[None]
        spent, changed = np.zeros(1), np.zeros((1, len(order) // 8 + 1), np.uint8)
        frees, takes = (np.maximum(sign * changes[:, objectives:], 0) for sign in (1, -1))
        can_free, can_take = (part.sum(axis=0) - part.cumsum(axis=0) for part in (frees, takes))
        costs = budget.costs[order] if budget else np.zeros(len(order))
        seconds = 0.0
        for t in range(len(order)):
            began = time.monotonic()
            too_long = began + 3 * seconds > current_deadline()
            if too_long or states.nbytes + changed.nbytes > _MAX_BYTES:
                raise _TooLarge
            marked = changed.copy()
            marked[:, t // 8] |= 128 >> t % 8
            states, changed = np.vstack([states, states + changes[t]]), np.vstack([changed, marked])
            spent, room = np.append(spent, spent + costs[t]), states[:, objectives:]
            kept = (room + can_free[t] >= 0).all(axis=1)
            if budget:
                rest = costs[t + 1 :], frees[t + 1 :], takes[t + 1 :]
                kept &= spent + _least_loss(room, budget.duals, *rest) <= budget.allowed
            else:  # room for all the remaining items is as good as any more
                np.minimum(room, can_take[t], out=room)
            kept[kept] = moocore.is_nondominated(states[kept], maximise=True)
            states, spent, changed = states[kept], spent[kept], changed[kept]
            seconds = time.monotonic() - began
            yield f"Item {t + 1:,} of {len(order):,}, with {len(states):,} states"

        fits = (states[:, objectives:] >= 0).all(axis=1)
        Y = np.vstack([self.Y, states[fits, :objectives]])
        old, new = np.split(moocore.is_nondominated(Y, maximise=True), [len(self.Y)])
        X = np.tile(start, (new.sum(), 1))
        X[:, order] ^= np.unpackbits(changed[fits][new], axis=1, count=len(order)).astype(bool)
        self.Y, self.X = Y[np.append(old, new)], np.vstack([self.X[old], X])
        return self.Y[old.sum() :]


def _least_loss(room: Vector, duals: Vector, costs: Vector, frees: Vector, takes: Vector) -> Vector:
    """What each state has yet to lose: by the room that it leaves, or by changing more items."""
    # Too little room has to be freed, and too much taken or left, at the best rate that remains.
    freeing, taking = (
        np.divide(costs[:, None], part, np.full(part.shape, 1e100), where=part > 0).min(
            axis=0, initial=1e100
        )
        for part in (frees, takes)
    )
    by_rate = np.maximum(-room * freeing, room * np.minimum(taking, duals)).max(axis=1)
    as_it_is = np.where((room >= 0).all(axis=1), room @ duals, np.inf)
    return np.asarray(np.maximum(by_rate, np.minimum(as_it_is, costs.min(initial=np.inf))))


def _nearest(zones: Vector, W: Vector, bounds: Vector) -> tuple[Any, Vector]:
    """For each zone, the weights under which its corner loses least, and that loss."""
    blocks = np.array_split(zones, 1 + len(zones) * len(W) // 2_000_000)
    parts = np.concatenate([(bounds - block @ W.T).argmin(axis=1) for block in blocks])
    return parts, bounds[parts] - (zones * W[parts]).sum(axis=1)
