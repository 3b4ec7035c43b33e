"""All the pairs that a ranking or grades imply, without ever listing them.

Split the levels in halves: every action in the upper half beats every action in the lower half.
Doing so again within each half gives log₂(levels) layers of such blocks, which hold each pair
once. With a block's lower side sorted by score, the partners of an action whose leads lie in a
range are a contiguous run, and sums over runs come from running totals.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np

from marginlab.errors import LimitError
from marginlab.solving import Indices, Vector, totals
from marginlab_models import check_time

from ..losses.loss import Curve
from .ids import evenly_spaced, union
from .pairs import Differences, Features, PairRows
from .source import View, WeightedRowSum

#: The most pairs on which a loss is evaluated one by one, where it is neither linear nor quadratic.
#: A fit then takes a few minutes.
MAX_CURVED_PAIRS = 200_000_000
_AT_A_TIME = 500_000
#: How many pairs stand for all those in a range of leads, where some are sought to add to a model.
_EXAMPLES = 5_000


class OrderedRows(Differences):
    """A row for each two ``actions`` of one group with different levels, the higher level first.

    A row's id is first · len(actions) + second, by position in ``actions``.
    """

    def __init__(
        self,
        features: Features,
        actions: Indices,
        level: Indices,
        group: Indices | None = None,
        tie: bool = False,
    ) -> None:
        self.features, self.actions, self.size = features, actions, len(actions)
        self.width, self.two_sided = features.lower.shape[1], tie
        self.depth = int(level.max(initial=0)).bit_length()
        group = np.zeros_like(level) if group is None else group
        #: The group in the high bits and the level in the low ones.
        self.code = (group.astype(np.int64) << self.depth) + level
        in_group, at_level = (np.unique_counts(key).counts for key in (group, self.code))
        self.count = int(in_group @ in_group - at_level @ at_level) // 2
        self.nbytes = features.lower.nbytes + self.depth * self.code.nbytes

    @cached_property
    def levels(self) -> tuple[Indices, Indices, Indices]:
        """Each action's level, numbered through all groups; those with one below, and one above."""
        codes, level = np.unique(self.code, return_inverse=True)
        joined = np.diff(codes >> self.depth) == 0
        has_below, has_above = np.append(False, joined)[level], np.append(joined, False)[level]
        return level, np.flatnonzero(has_below), np.flatnonzero(has_above)

    @cached_property
    def column_sizes(self) -> Vector:
        some = self.actions[evenly_spaced(self.size, _EXAMPLES)]
        return np.abs([self.features.lower[some], self.features.upper[some]]).max(axis=(0, 1))

    def sample(self, most: int) -> Indices:
        return np.sort(self.at(np.zeros(self.width)).between(-np.inf, np.inf, most)[0])

    def at(self, x: Vector) -> View:
        low, high = self.features.times(x)
        return _OrderedView(self, x, low[self.actions], high[self.actions])

    def pairs(self, ids: Indices) -> tuple[Indices, Indices]:
        return self.actions[ids // self.size], self.actions[ids % self.size]

    def all_ids(self) -> Indices:
        return self.sample(self.count)


@dataclass
class _Layer:
    """Blocks side by side. Both sides are sorted by block, then by score, and hold places."""

    uppers: Indices
    lowers: Indices
    #: For each upper action, block · (size + 1); for each lower one, that plus its place.
    bases: Indices
    keys: Indices

    def first_at(self, places: Indices) -> Indices:
        """For each upper action, where its partners at or past its entry in ``places`` begin."""
        return np.searchsorted(self.keys, self.bases + places[self.uppers])


@dataclass
class _OrderedView(View):
    """An action's place is its position in the order of all scores."""

    rows: OrderedRows
    x: Vector
    as_better: Vector
    as_worse: Vector

    def leads(self, ids: Indices) -> Vector:
        return self.as_better[ids // self.rows.size] - self.as_worse[ids % self.rows.size]

    def shares(self, ids: Indices, edge: float, smoothing: float) -> Vector:
        first, second = np.divmod(ids, self.rows.size)
        if not smoothing:  # rounded as in _places, so that a row on the edge has one side
            return (self.as_worse[second] > self.as_better[first] - edge).astype(float)
        half, better, worse = self._on_grid(smoothing, edge)
        return np.clip((half - better[first] + worse[second]) / (2 * half), 0, 1)

    def _on_grid(self, smoothing: float, edge: float) -> tuple[int, Indices, Indices]:
        """The band's half-width and both scores as whole numbers of a fine step.

        Running totals of floats would lose the small differences that a narrow band consists of.
        Those of integers are exact, even if they wrap around on the way.
        """
        scores = np.array([self.as_better - edge, self.as_worse])
        reach = max(np.abs(scores).max(), smoothing)
        half = max(int(min(2.0**30, 2.0**60 * smoothing / reach)), 1)
        better, worse = np.rint(scores * (half / smoothing)).astype(np.int64)
        return half, better, worse

    @cached_property
    def _order(self) -> Indices:
        return np.argsort(self.as_worse)

    @cached_property
    def _layers(self) -> list[_Layer]:
        stride, code, layers = self.rows.size + 1, self.rows.code[self._order], []
        for bit in range(self.rows.depth):
            upper = (code & (1 << bit)).astype(bool)
            sides = []
            for places in (np.flatnonzero(upper), np.flatnonzero(~upper)):
                block = code[places] >> bit + 1
                # A stable sort of 16-bit keys is a radix sort.
                keys = block.astype(np.min_scalar_type(block.max(initial=0)))
                by_block = np.argsort(keys, kind="stable")
                sides.append((places[by_block], block[by_block] * stride))
            (uppers, bases), (lowers, offsets) = sides
            layers.append(_Layer(uppers, lowers, bases, offsets + lowers))
        return layers

    def _places(self, lead: float) -> Indices:
        """By place, the place from which an action's partners have leads below this."""
        order = self._order
        return np.searchsorted(self.as_worse[order], self.as_better[order] - lead, "right")

    def below(self, edge: float, smoothing: float = 0.0) -> WeightedRowSum:
        rows, order, width = self.rows, self._order, 1
        if smoothing:
            half, better, worse = self._on_grid(smoothing, edge)
            better, worse, width = better[order], worse[order], 2 * half
            partial_from, full_from = (np.searchsorted(worse, better + d) for d in (-half, half))
        else:
            full_from = self._places(edge)

        # By place and side: the sum of an action's shares, times the band's width.
        as_better, as_worse = np.zeros((2, rows.size), np.int64)
        for layer in self._layers:
            size, full = len(layer.lowers), layer.first_at(full_from)
            end = np.searchsorted(layer.keys, layer.bases + rows.size)
            upper, lower = (end - full) * width, _covering(full, end, size) * width
            if smoothing:
                # In the band, a share is the upper action's reach plus the lower one's score.
                reach, score = half - better[layer.uppers], worse[layer.lowers]
                start = layer.first_at(partial_from)
                running = np.concatenate([[0], np.cumsum(score)])
                upper += (full - start) * reach + running[full] - running[start]
                lower += _covering(start, full, size, reach) + _covering(start, full, size) * score
            as_better[layer.uppers] += upper
            as_worse[layer.lowers] += lower

        actions, count = rows.actions[order], len(rows.features.lower)
        sides = (totals(actions, side / width, count) for side in (as_better, as_worse))
        total = rows.features.combine(*sides)
        # Among tied actions with equal scores the sum is 0, and a large C would magnify its noise.
        noise = 2e-16 * np.abs(as_better - as_worse).sum(dtype=float) / width * rows.column_sizes
        total = np.where(np.abs(total) > noise, total, 0.0)
        return WeightedRowSum(total, as_better.sum(dtype=float) / width)

    def between(self, low: float, high: float, most: int) -> tuple[Indices, int]:
        count, pairs_at = self._runs(low, high)
        first, second = pairs_at(evenly_spaced(count, most))
        return first * self.rows.size + second, count

    def _runs(self, low: float, high: float) -> tuple[int, Callable[[Indices], Any]]:
        """How many pairs have leads in a range, and a function from their numbers to the pairs."""
        first, last, offset = self._places(high), self._places(low), 0
        parts = [(np.zeros(0, np.intp),) * 4]
        for layer in self._layers:
            run = offset + layer.first_at(first), offset + layer.first_at(last)
            parts.append((*run, layer.uppers, layer.lowers))
            offset += len(layer.lowers)
        start, stop, uppers, lowers = map(np.concatenate, zip(*parts, strict=True))
        ends = np.cumsum(stop - start)

        def pairs_at(chosen: Indices) -> tuple[Indices, Indices]:
            run = np.searchsorted(ends, chosen, "right")
            return self._order[uppers[run]], self._order[lowers[stop[run] - ends[run] + chosen]]

        return int(ends[-1]) if len(ends) else 0, pairs_at

    def near(self, edges: Vector) -> Indices:
        ranges = [(e - d, e + d) for e in edges for d in (1e-6, 1e-3, 0.1)]
        ranges += [(-np.inf, edge) for edge in (*edges, np.inf)]
        return union(self._extremes(), *(self.between(a, b, _EXAMPLES)[0] for a, b in ranges))

    def outside(self, lower: float, upper: float, known: int) -> Iterator[Indices]:
        ids = self._extremes()
        leads = self.leads(ids)
        yield ids[leads < lower]
        # Leads add up along a chain of levels, so if each step is long enough, so are all.
        least = max(lower, (self.as_better - self.as_worse).max())
        if upper == np.inf and (leads >= least).all():
            return
        ranges = (-np.inf, lower), (np.nextafter(upper, np.inf), np.inf)
        yield np.concatenate([self.between(a, b, known + _EXAMPLES)[0] for a, b in ranges])

    def curve_cost(self, curve: Curve) -> float:
        if curve.curvature is None:
            return sum((v.curve_cost(curve) for v in self._listed(curve)), self._tangents(curve)[0])
        low, high, falling = self._ramp(curve)
        value, slope = curve.tangent(high)
        total, height = self.rows.total, curve.curvature * (high - low)
        squares = falling.shortfall(self.x, high) + self.below(low).shortfall(self.x, low)
        return value * total.weight - slope * total.shortfall(self.x, high) + height * squares / 2

    def curve_gradient(self, curve: Curve) -> Vector:
        if curve.curvature is None:
            inside = (view.curve_gradient(curve) for view in self._listed(curve))
            return sum(inside, self._tangents(curve)[1])
        low, high, falling = self._ramp(curve)
        slope = curve.tangent(high)[1]
        return slope * self.rows.total.rows - curve.curvature * (high - low) * falling.rows

    def curve_hessian(self, curve: Curve) -> Vector:
        if curve.curvature is None:
            return reduce(np.add, (v.curve_hessian(curve) for v in self._listed(curve)))
        rows, actions = self.rows, self.rows.actions[self._order]
        own = Features(rows.features.lower[actions], rows.features.upper[actions])
        first, last = self._places(curve.high), self._places(curve.low)
        (as_better, as_worse), partners = np.zeros((2, rows.size)), np.zeros(own.upper.shape)
        for layer in self._layers:
            start, stop = layer.first_at(first), layer.first_at(last)
            running = np.zeros((len(layer.lowers) + 1, rows.width))
            np.cumsum(own.upper[layer.lowers], axis=0, out=running[1:])
            partners[layer.uppers] += running[stop] - running[start]
            as_better[layer.uppers] += stop - start
            as_worse[layer.lowers] += _covering(start, stop, len(layer.lowers))
        return curve.curvature * own.moments(as_better, as_worse, partners)

    def _ramp(self, curve: Curve) -> tuple[float, float, WeightedRowSum]:
        """The part of a quadratic's range in which leads can lie, and the rows' shares across it.

        Its slope is linear in the lead, as a smoothed share below an edge is.
        """
        least = self.as_better.min() - self.as_worse.max()
        most = self.as_better.max() - self.as_worse.min()
        low, high = np.clip([least, most], curve.low, curve.high).tolist()
        return low, high, self.below((low + high) / 2, (high - low) / 2)

    def _listed(self, curve: Curve) -> Iterator[View]:
        """The pairs in a curve's range, some at a time. No running total gives their sums."""
        (count, pairs_at), rows = self._runs(curve.low, curve.high), self.rows
        if count > MAX_CURVED_PAIRS:
            raise LimitError(
                f"This loss has to be evaluated on each of {count:,} implied pairs, past the limit "
                f"of {MAX_CURVED_PAIRS:,}. A loss of linear and quadratic pieces has no limit, "
                'such as p=2 or loss="huber".'
            )
        for start in range(0, count or 1, _AT_A_TIME):
            check_time()
            first, second = pairs_at(np.arange(start, min(start + _AT_A_TIME, count)))
            yield PairRows(rows.features, rows.actions[first], rows.actions[second]).at(self.x)

    def _tangents(self, curve: Curve) -> tuple[float, Vector]:
        """The cost and its gradient for the pairs outside a curve's range."""
        cost, gradient = 0.0, np.zeros(self.rows.width)
        for end, before in ((curve.low, True), (curve.high, False)):
            if np.isfinite(end):
                part = self.below(end) if before else self.rows.total - self.below(end)
                value, slope = curve.tangent(end)
                cost += value * part.weight - slope * part.shortfall(self.x, end)
                gradient += slope * part.rows
        return cost, gradient

    def _extremes(self) -> Indices:
        """Each action against the closest rival of the next level down, and of the next up."""
        rows, (level, uppers, lowers) = self.rows, self.rows.levels
        best, worst = _highest(level, self.as_worse), _highest(level, -self.as_better)
        downwards = uppers * rows.size + best[level[uppers] - 1]
        return np.concatenate([downwards, worst[level[lowers] + 1] * rows.size + lowers])


def _highest(level: Indices, scores: Vector) -> Indices:
    """For each level, an action with its highest score."""
    tops = np.full(level.max() + 1, -np.inf)
    np.maximum.at(tops, level, scores)
    highest, found = np.zeros(len(tops), np.intp), np.flatnonzero(scores == tops[level])
    highest[level[found]] = found
    return highest


def _covering(start: Indices, stop: Indices, size: int, value: Indices | None = None) -> Indices:
    """At each position, how many runs from start to stop cover it, or the sum of their values."""
    if value is None:
        change = np.bincount(start, minlength=size + 1) - np.bincount(stop, minlength=size + 1)
    else:
        change = np.zeros(size + 1, np.int64)
        np.add.at(change, start, value)
        np.subtract.at(change, stop, value)
    return np.cumsum(change[:-1])
