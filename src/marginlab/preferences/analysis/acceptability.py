"""What sampled weights say about the ranks (SMAA), and which question would say the most."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from scipy.special import entr

from marginlab.solving.program import Vector

from .evidence import TIE
from .sampling import Sample

#: The chains are pooled in this many independent groups, whose spread gives the standard error.
_GROUPS = 20
#: How many of the leading actions are considered for the next question.
_CONTENDERS = 30


class SampledScores:
    def __init__(self, features: Vector, sample: Sample, spans: Vector) -> None:
        self.features, self.sample = features, sample
        self.tie = TIE * (np.abs(sample.weights) @ spans)[:, None]

    def _blocks(self, draws: np.ndarray) -> Iterator[tuple[Vector, Vector]]:
        """Scores with a row for each of these draws, and the width of a tie, a block at a time."""
        step = max(8, 1_000_000 // len(self.features))
        for start in range(0, len(draws), step):
            rows = draws[start : start + step]
            yield self.sample.weights[rows] @ self.features.T, self.tie[rows]

    def rank_shares(self) -> tuple[Vector, Vector]:
        """By action and rank, the share of the draws and its standard error. Ties share a rank."""
        n, group = len(self.features), self.sample.chain % _GROUPS
        counts, squares = np.zeros((2, n * n))
        for g in (groups := np.unique(group)):
            draws, cells = np.flatnonzero(group == g), []
            for scores, tie in self._blocks(draws):
                order = np.argsort(-scores, axis=1)
                drops = -np.diff(np.take_along_axis(scores, order, axis=1), prepend=np.inf) > tie
                cells.append(order * n + np.maximum.accumulate(drops * np.arange(n), axis=1))
            cell, count = np.unique_counts(np.concatenate(cells))
            counts[cell] += count
            squares[cell] += count * (count / len(draws))
        shares = counts / len(group)
        variance = np.maximum(squares / len(group) - shares**2, 0.0) / max(len(groups) - 1, 1)
        return shares.reshape(n, n), np.sqrt(variance).reshape(n, n)

    def first_places(self) -> tuple[Vector, np.ndarray]:
        """Each action's share of the draws in which it comes first, and a winner of each draw."""
        wins, winners = np.zeros(len(self.features)), []
        for scores, tie in self._blocks(np.arange(len(self.tie))):
            first = scores >= scores.max(axis=1, keepdims=True) - tie
            wins += np.count_nonzero(first, axis=0)
            winners.append(first.argmax(axis=1))
        return wins / len(self.tie), np.concatenate(winners)

    def question(self, wins: Vector, winners: np.ndarray) -> tuple[int, int, float] | None:
        """The pair whose answer tells most about the winner, and how often the first one wins.

        Once the winner is settled, it is the most evenly split pair among near neighbours.
        """
        weights, tie = self.sample.weights, self.tie[:, 0]
        order = np.lexsort([-self.features @ weights.mean(axis=0), -wins])
        label = np.unique(winners, return_inverse=True)[1]
        if label.any():
            pairs = list(combinations(order[:_CONTENDERS].tolist(), 2))
        else:
            top = order[:500].tolist()
            pairs = [(a, b) for k, a in enumerate(top) for b in top[k + 1 : k + 4]]

        best, most = None, (0.0, 0.0)
        for a, b in pairs:
            first = weights @ (self.features[a] - self.features[b]) > tie
            second = weights @ (self.features[b] - self.features[a]) > tie
            if not first.any() or not second.any():
                continue
            joint = np.bincount(2 * label + first, minlength=2 * label.max() + 2) / len(first)
            share = float(first.mean())
            evenness = entr(share) + entr(1 - share)
            information = (
                evenness + entr(joint.reshape(-1, 2).sum(axis=1)).sum() - entr(joint).sum()
            )
            if (worth := (round(information, 12), evenness)) > most:
                best, most = (a, b, share), worth
        return best
