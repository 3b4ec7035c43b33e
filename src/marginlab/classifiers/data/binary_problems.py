"""Any number of classes as binary problems, and back by voting.

Unordered classes go one against one. Ordered ones go by the cumulative splits of Frank and Hall
(2001): each class and those above it against the rest. With ``joint``, one model has them all.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from marginlab.errors import InputError, LimitError
from marginlab_models import Vector

MAX_CLASSES = 100


@dataclass(frozen=True)
class BinaryProblems:
    """``signs[k, c]`` is the side of class k in problem c: +1, −1, or 0 if it is left out."""

    signs: np.ndarray
    #: Whether the problems are cuts between ranks that share one score, and differ by threshold.
    joint: bool = False

    @classmethod
    def between(
        cls, present: np.ndarray, ranks: np.ndarray | None = None, joint: bool = False
    ) -> BinaryProblems:
        """Each pair of the classes that are ``present`` or, with ``ranks``, each class and those
        above it against the rest. Then a prediction can only rise with the problems' scores.
        """
        classes = np.flatnonzero(present)
        if len(classes) < 2:
            raise InputError("Training needs at least two classes, and there is only one class.")
        if len(classes) > MAX_CLASSES:
            raise LimitError(
                f"{len(classes):,} classes are past the limit of {MAX_CLASSES}. "
                "Is the label a name or a measurement?"
            )
        if ranks is not None:
            cuts = np.sort(ranks[classes])[1:]
            return cls(np.where(ranks[:, None] >= cuts, 1, -1) * present[:, None], joint)
        unit = np.eye(len(present), dtype=int)
        return cls(np.column_stack([unit[b] - unit[a] for a, b in combinations(classes, 2)]))

    def __iter__(self) -> Any:
        """For each model, the label that it gives each class: its side or, if joint, its level."""
        if self.joint:
            return iter([self.signs.any(axis=1) + (self.signs > 0).sum(axis=1)])
        return iter(self.signs.T)

    @property
    def are_cuts(self) -> bool:
        """Whether each problem has every class on one of its sides."""
        return bool(self.signs[self.signs.any(axis=1)].all())

    def sides(self, classes: np.ndarray) -> list[list[str]]:
        """For each model, the classes that it tells apart, from the lowest score to the highest."""
        return [
            [", ".join(map(str, classes[labels == side])) for side in np.unique(labels) if side]
            for labels in self
        ]

    def names(self, classes: np.ndarray) -> list[str]:
        """Such as "good vs bad": the side that a higher score favours comes first."""
        return [f"{sides[-1]} vs {sides[0]}" for sides in self.sides(classes)]

    def votes(self, scores: Vector) -> Vector:
        """For each record and class: wins minus losses, with the scores to break ties."""
        lead = scores / (1 + np.abs(scores)) / (2 * self.signs.shape[1])
        votes = (np.sign(scores) + lead) @ self.signs.T
        return np.where(self.signs.any(axis=1), votes, -len(self.signs))

    def deciding(self, scores: Vector) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each record: the winner, the problem that it won most narrowly, and the rival."""
        votes = self.votes(scores)
        winner = votes.argmax(axis=1)
        side = self.signs[winner]
        lead = side * scores
        problem = np.where(lead > 0, lead, np.where(side != 0, 1e300, np.inf)).argmin(axis=1)
        opposed = self.signs.T[problem] == -self.signs[winner, problem][:, None]
        return winner, problem, np.where(opposed, votes, -np.inf).argmax(axis=1)
