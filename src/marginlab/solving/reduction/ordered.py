"""All the pairs that a ranking or grades imply, without ever listing them.

Split the levels in halves: every action in the upper half beats every action in the lower half.
Doing so again within each half gives log₂(levels) layers of such blocks, which hold each pair
once. With a block's lower side sorted by score, the partners of an action whose margins lie in a
range are a contiguous run, and sums over runs come from running totals.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..program import Indices, Vector, totals
from .rows import Pull, Rows, Scores, View, spread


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

    def at(self, x: Vector) -> View:
        low, high = self.scores.times(x)
        return _OrderedView(self, low[self.actions], high[self.actions])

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
    """Blocks side by side. Both sides are sorted by block, then by score."""

    uppers: Indices
    lowers: Indices
    #: block · (size + 1) + the lower action's place in the order of all scores.
    keys: Indices
    #: block · (size + 1), for each upper action.
    bases: Indices

    def first_at(self, places: Indices | int) -> Indices:
        """For each upper action, where its partners at or past this place in the order begin."""
        offsets = places if isinstance(places, int) else places[self.uppers]
        return np.searchsorted(self.keys, self.bases + offsets)


@dataclass
class _OrderedView(View):
    rows: OrderedRows
    as_better: Vector
    as_worse: Vector

    def margins(self, ids: Indices) -> Vector:
        return self.as_better[ids // self.rows.size] - self.as_worse[ids % self.rows.size]

    def shares(self, ids: Indices, smoothing: float) -> Vector:
        if smoothing:
            return super().shares(ids, smoothing)
        # Rounded exactly as in _places, so that a row on the hinge falls on one side in both.
        first, second = np.divmod(ids, self.rows.size)
        return (self.as_worse[second] > self.as_better[first] - self.rows.target).astype(float)

    @cached_property
    def _order(self) -> Indices:
        return np.argsort(self.as_worse)

    @cached_property
    def _layers(self) -> list[_Layer]:
        return list(self._make_layers())

    def _make_layers(self) -> Iterator[_Layer]:
        stride, code = self.rows.size + 1, self.rows.code[self._order]
        place = np.arange(self.rows.size)
        for bit in range(self.rows.depth):
            keys, upper = (code >> bit + 1) * stride + place, (code >> bit) & 1 == 1
            above, below = np.sort(keys[upper]), np.sort(keys[~upper])
            uppers = above % stride
            yield _Layer(self._order[uppers], self._order[below % stride], below, above - uppers)

    def _places(self, margin: float) -> Indices:
        """For each action, the place in the order from which partners' margins are below this."""
        places = np.empty(self.rows.size, np.intp)
        order = self._order
        places[order] = np.searchsorted(
            self.as_worse[order], self.as_better[order] - margin, "right"
        )
        return places

    def pull(self, smoothing: float, edge: float | None = None) -> Pull:
        rows, edge = self.rows, self.rows.target if edge is None else edge
        full_from = self._places(edge - smoothing)
        partial_from = self._places(edge + smoothing) if smoothing else full_from
        as_better, as_worse = np.zeros((2, rows.size))
        for layer in self._layers:
            size = len(layer.lowers) + 1
            full, end = layer.first_at(full_from), layer.first_at(rows.size)

            def covering(start: Indices, stop: Indices, by: Vector, size: int = size) -> Vector:
                return np.cumsum(totals(start, by, size) - totals(stop, by, size))[:-1]

            ones = np.ones(len(full))
            upper, lower = (end - full).astype(float), covering(full, end, ones)
            if smoothing:
                # In the band, a pair's share is (reach of the upper + score of the lower) / 2δ.
                start = layer.first_at(partial_from)
                reach = (edge + smoothing - self.as_better[layer.uppers]) * (full > start)
                score = self.as_worse[layer.lowers]
                running = np.concatenate([[0.0], np.cumsum(score)])
                upper += ((full - start) * reach + running[full] - running[start]) / (2 * smoothing)
                partners = covering(start, full, ones)
                band = covering(start, full, reach) * (partners > 0) + partners * score
                lower += band / (2 * smoothing)
            as_better[layer.uppers] += upper
            as_worse[layer.lowers] += lower
        sides = (
            totals(rows.actions, side, len(rows.scores.lower)) for side in (as_better, as_worse)
        )
        return Pull(rows.scores.combine(*sides), as_better.sum())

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
        return uppers * self.rows.size + lowers, count

    def suspects(self) -> Indices:
        target = self.rows.target
        near = [self.between(target - d, target + d, 5000)[0] for d in (1e-6, 1e-3, 0.1, np.inf)]
        short = self.between(-np.inf, target, 20_000)[0]
        return np.unique(np.concatenate([self.extremes(), short, *near]))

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
