"""All the pairs that a ranking or grades imply, without ever listing them.

Split the levels in halves: every action in the upper half beats every action in the lower half.
Doing so again within each half gives log₂(levels) layers of such blocks, which hold each pair
once. With a block's lower side sorted by score, the partners of an action whose margins lie in a
range are a contiguous run, and sums over runs come from running totals.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..program import Indices, Vector, totals
from .rows import Pull, Rows, Scores, View, spread, union


class OrderedRows(Rows):
    """A row for each two ``actions`` of one group with different levels, the higher level first.

    A row's id is first · len(actions) + second, by position in ``actions``.
    """

    def __init__(
        self,
        scores: Scores,
        actions: Indices,
        level: Indices,
        group: Indices | None = None,
        tie: bool = False,
    ) -> None:
        self.scores, self.actions, self.size = scores, actions, len(actions)
        self.width, self.target, self.two_sided = scores.lower.shape[1], float(not tie), tie
        self.depth = int(level.max(initial=0)).bit_length()
        group = np.zeros_like(level) if group is None else group
        #: The group in the high bits and the level in the low ones.
        self.code = (group.astype(np.int64) << self.depth) + level
        in_group, at_level = (np.unique_counts(key).counts for key in (group, self.code))
        self.count = int(in_group @ in_group - at_level @ at_level) // 2

    @cached_property
    def feature_sizes(self) -> Vector:
        return np.abs(self.scores.upper[self.actions[spread(self.size, 2000)]]).max(axis=0)

    def at(self, x: Vector) -> View:
        low, high = self.scores.times(x)
        return _OrderedView(self, x, low[self.actions], high[self.actions])

    def take(self, ids: Indices) -> Vector:
        return self.scores.differences(*self.pairs(ids))

    def pairs(self, ids: Indices) -> tuple[Indices, Indices]:
        return self.actions[ids // self.size], self.actions[ids % self.size]

    def all_ids(self) -> Indices:
        if self.size > 300:
            return np.sort(self.at(np.zeros(self.width)).between(-np.inf, np.inf, self.count)[0])
        first, second = self.code[:, None], self.code[None, :]
        return np.flatnonzero((first > second) & (first >> self.depth == second >> self.depth))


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

    def margins(self, ids: Indices) -> Vector:
        return self.as_better[ids // self.rows.size] - self.as_worse[ids % self.rows.size]

    def shares(self, ids: Indices, smoothing: float) -> Vector:
        first, second = np.divmod(ids, self.rows.size)
        if not smoothing:  # rounded as in _places, so that a row on the hinge has one side
            return (self.as_worse[second] > self.as_better[first] - self.rows.target).astype(float)
        half, better, worse = self._on_grid(smoothing, self.rows.target)
        return np.clip((half - better[first] + worse[second]) / (2 * half), 0, 1)

    def _on_grid(self, smoothing: float, edge: float) -> tuple[int, Indices, Indices]:
        """The band's half-width and both scores as whole numbers of a fine step.

        Running totals of floats would lose the small differences that a narrow band consists of.
        Those of integers are exact, even if they wrap around on the way.
        """
        reach = max(
            np.abs(self.as_better).max() + abs(edge), np.abs(self.as_worse).max(), smoothing
        )
        half = max(int(min(2.0**30, 2.0**60 * smoothing / reach)), 1)
        better, worse = (
            np.rint(s * (half / smoothing)) for s in (self.as_better - edge, self.as_worse)
        )
        return half, better.astype(np.int64), worse.astype(np.int64)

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
                by_block = np.argsort(
                    block.astype(np.min_scalar_type(block.max(initial=0))), kind="stable"
                )
                sides.append((places[by_block], block[by_block] * stride))
            (uppers, bases), (lowers, offsets) = sides
            layers.append(_Layer(uppers, lowers, bases, offsets + lowers))
        return layers

    def _places(self, margin: float) -> Indices:
        """By place, the place from which an action's partners have margins below this."""
        return np.searchsorted(
            self.as_worse[self._order], self.as_better[self._order] - margin, "right"
        )

    def pull(self, smoothing: float, edge: float | None = None) -> Pull:
        rows, order, edge = self.rows, self._order, self.rows.target if edge is None else edge
        width = 1
        if smoothing:
            half, better, worse = self._on_grid(smoothing, edge)
            better, worse, width = better[order], worse[order], 2 * half
            partial_from, full_from = (np.searchsorted(worse, better + d) for d in (-half, half))
        else:
            full_from = self._places(edge)

        # By place and side: the sum of an action's shares, times the band's width.
        as_better, as_worse = np.zeros((2, rows.size), np.int64)
        for layer in self._layers:
            size = len(layer.lowers)
            full, end = (
                layer.first_at(full_from),
                np.searchsorted(layer.keys, layer.bases + rows.size),
            )
            upper, lower = (end - full) * width, _covering(full, end, size) * width
            if smoothing:
                # In the band, a share is the upper action's reach plus the lower one's score.
                start, reach, score = (
                    layer.first_at(partial_from),
                    half - better[layer.uppers],
                    worse[layer.lowers],
                )
                running = np.concatenate([[0], np.cumsum(score)])
                upper += (full - start) * reach + running[full] - running[start]
                lower += _covering(start, full, size, reach) + _covering(start, full, size) * score
            as_better[layer.uppers] += upper
            as_worse[layer.lowers] += lower

        actions, count = rows.actions[order], len(rows.scores.lower)
        total = rows.scores.combine(
            *(totals(actions, side / width, count) for side in (as_better, as_worse))
        )
        # Among tied actions with equal scores the sum is 0, and a large C would magnify its noise.
        noise = 2e-16 * np.abs(as_better - as_worse).sum(dtype=float) / width * rows.feature_sizes
        return Pull(np.where(np.abs(total) > noise, total, 0.0), as_better.sum(dtype=float) / width)

    def between(self, low: float, high: float, most: int) -> tuple[Indices, int]:
        first, last = self._places(high), self._places(low)
        layers = self._layers
        if not layers:
            return np.zeros(0, np.intp), 0
        offsets = np.cumsum([0, *(len(layer.lowers) for layer in layers)])
        start, stop = (
            np.concatenate(
                [layer.first_at(p) + o for layer, o in zip(layers, offsets, strict=False)]
            )
            for p in (first, last)
        )
        ends = np.cumsum(stop - start)
        count = int(ends[-1]) if len(ends) else 0
        chosen = spread(count, most)
        run = np.searchsorted(ends, chosen, "right")
        uppers = np.concatenate([layer.uppers for layer in layers])[run]
        lowers = np.concatenate([layer.lowers for layer in layers])[stop[run] - ends[run] + chosen]
        return self._order[uppers] * self.rows.size + self._order[lowers], count

    def suspects(self) -> Indices:
        target = self.rows.target
        near = [self.between(target - d, target + d, 5000)[0] for d in (1e-6, 1e-3, 0.1, np.inf)]
        short = self.between(-np.inf, target, 20_000)[0]
        return union(self.extremes(), short, *near)

    def extremes(self) -> Indices:
        """Each action against the most dangerous one of the next level down, and of the next up.

        If these rows hold, then by transitivity all do.
        """
        rows = self.rows
        codes, level = np.unique(rows.code, return_inverse=True)
        best, worst = np.empty((2, len(codes)), np.intp)
        best[level[self._order]] = self._order
        falling = np.argsort(-self.as_better)
        worst[level[falling]] = falling
        joined = np.diff(codes >> rows.depth) == 0
        uppers = np.flatnonzero(np.append(False, joined)[level])
        lowers = np.flatnonzero(np.append(joined, False)[level])
        downwards = uppers * rows.size + best[level[uppers] - 1]
        return np.concatenate([downwards, worst[level[lowers] + 1] * rows.size + lowers])


def _covering(start: Indices, stop: Indices, size: int, value: Indices | None = None) -> Indices:
    """At each position, how many runs from start to stop cover it, or the sum of their values."""
    if value is None:
        change = np.bincount(start, minlength=size + 1) - np.bincount(stop, minlength=size + 1)
    else:
        change = np.zeros(size + 1, np.int64)
        np.add.at(change, start, value)
        np.subtract.at(change, stop, value)
    return np.cumsum(change[:-1])
