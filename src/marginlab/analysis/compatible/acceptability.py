"""Rank acceptability indices from sampled weights: SMAA-2 (Lahdelma and Salminen, 2001).

The next question is the comparison that has the most mutual information with the winner.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from scipy.special import entr

from marginlab.preferences import TIE, rank_actions
from marginlab.solving import Indices, Vector, require_time

from .sampling import BLOCK, Sample

#: The chains are pooled in this many independent groups, whose variance gives the standard error.
_GROUPS = 20
#: How many of the leading actions are considered for the next question.
_CONTENDERS = 30
#: Actions that tie under this many draws, each from another chain, do not tie by chance.
_TIE_DRAWS = 3


class SampledScores:
    """Two actions tie under all the draws or under almost none, since the draws have a density.

    So ties are found once, and each class of tied actions is scored through one of its members.
    """

    def __init__(self, features: Vector, sample: Sample, spans: Vector) -> None:
        self.features, self.sample = features, sample
        classes = np.zeros(len(features), np.intp)
        for weights in sample.weights[:_TIE_DRAWS]:
            require_time("ranking the actions under sampled weights")
            ranks = rank_actions(features, weights, spans, TIE)
            _, members, classes, sizes = np.unique(
                classes * len(features) + ranks - 1, True, True, True
            )
            if len(members) == len(features):
                break
        #: Each action's class; and each class's first member and size.
        self.classes, self.members, self.sizes = classes, members, sizes

    def _blocks(self, draws: Indices) -> Iterator[Vector]:
        """The classes' scores, with a row for each of these draws, a block at a time."""
        features = self.features[self.members]
        step = max(8, BLOCK // max(features.shape))
        for start in range(0, len(draws), step):
            require_time("ranking the actions under sampled weights")
            yield self.sample.weights[draws[start : start + step]] @ features.T

    def rank_shares(self) -> tuple[Vector, Vector]:
        """By action and rank, the share of the draws and its standard error. Ties share a rank."""
        n, group = len(self.features), self.sample.chain % _GROUPS
        counts, squares = np.zeros((2, len(self.members) * n))
        for g in (groups := np.unique(group)):
            draws, in_group = np.flatnonzero(group == g), np.zeros(len(counts), np.int32)
            for scores in self._blocks(draws):
                order = np.argsort(-scores, axis=1)
                ahead = np.cumsum(self.sizes[order], axis=1) - self.sizes[order]
                np.add.at(in_group, (order * n + ahead).ravel(), np.int32(1))
            cell = np.flatnonzero(in_group > 0)
            counts[cell] += in_group[cell]
            squares[cell] += in_group[cell] * (in_group[cell] / len(draws))
        shares = counts / len(group)
        variance = np.maximum(squares / len(group) - shares**2, 0.0) / max(len(groups) - 1, 1)
        return shares.reshape(-1, n)[self.classes], np.sqrt(variance).reshape(-1, n)[self.classes]

    def first_places(self) -> tuple[Vector, np.ndarray]:
        """Each action's share of the draws in which it comes first, and a winner of each draw."""
        blocks = self._blocks(np.arange(len(self.sample.chain)))
        winners = np.concatenate([scores.argmax(axis=1) for scores in blocks])
        wins = np.bincount(winners, minlength=len(self.members)) / len(winners)
        return wins[self.classes], self.members[winners]

    def question(self, wins: Vector, winners: np.ndarray) -> tuple[int, int, float] | None:
        """The pair whose answer tells most about the winner, and how often the first one wins.

        Once the winner is settled, it is the most evenly split pair among near neighbours.
        """
        weights = self.sample.weights
        order = np.lexsort([-self.features @ weights.mean(axis=0), -wins])
        label = np.unique(winners, return_inverse=True)[1]
        if label.any():
            pairs = list(combinations(order[:_CONTENDERS].tolist(), 2))
        else:
            top = order[:500].tolist()
            pairs = [(a, b) for k, a in enumerate(top) for b in top[k + 1 : k + 4]]

        best, most = None, (0.0, 0.0)
        for a, b in pairs:
            require_time("choosing the next question")
            first = weights @ (self.features[a] - self.features[b]) > 0
            if self.classes[a] == self.classes[b] or first.all() or not first.any():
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
