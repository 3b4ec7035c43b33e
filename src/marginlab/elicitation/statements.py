"""What a decision maker can state: a comparison of two actions, or a restriction on the weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np

from marginlab.errors import LimitError
from marginlab.preferences import Restriction
from marginlab.solving import Vector

from .actions.space import Action, ActionSpace
from .actions.table import TableSpace

MAX_GIVEN_COMPARISONS = 20_000


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The first action is better than the second or, with ``tie``, as good."""

    first: Action
    second: Action
    tie: bool = False
    #: Whether it answers a question, and so may be a slip.
    answered: bool = False

    @property
    def at_midpoints(self) -> bool:
        """Whether it speaks of the midpoints of any intervals, not of the worst case as in 4.2."""
        return self.tie or self.answered

    @property
    def pair(self) -> frozenset[Action]:
        return frozenset((self.first, self.second))

    @property
    def lead(self) -> Vector:
        """Under weights z, the first action is worth z · lead more than the second."""
        points = self.first.space.points
        return points[self.first.index] - points[self.second.index]

    def __repr__(self) -> str:
        return f"{self.first.name} {'~' if self.tie else '>'} {self.second.name}"


Statement = Comparison | Restriction


def split_answers(
    statements: Sequence[Statement],
) -> tuple[tuple[Statement, ...], list[Comparison]]:
    """Restrictions and the decision maker's own statements; and answers to questions."""
    firm = tuple(s for s in statements if not (isinstance(s, Comparison) and s.answered))
    return firm, [s for s in statements if isinstance(s, Comparison) and s.answered]


def comparisons(levels: list[list[Action]], ties: bool, answered: bool = False) -> list[Comparison]:
    """Each level against the next one down, which implies the rest."""
    found = [
        Comparison(first, second, False, answered)
        for upper, lower in pairwise(levels)
        for first, second in product(upper, lower)
    ]
    tied = (pair for level in levels for pair in pairwise(level)) if ties else ()
    return found + [Comparison(first, second, True, answered) for first, second in tied]


def given_statements(space: ActionSpace) -> list[Statement]:
    """What a DecisionProblem says already."""
    if not isinstance(space, TableSpace):
        return []
    said = space.problem.statements
    sizes = [np.bincount(order.level) for order in said.orders]
    count = len(said.pairs) + len(said.ties) + sum(int(n[1:] @ n[:-1]) for n in sizes)
    if count > MAX_GIVEN_COMPARISONS:
        raise LimitError(
            f"The problem states {count:,} comparisons, and a dialogue starts from at most "
            f"{MAX_GIVEN_COMPARISONS:,}. With so many, use learn_weights."
        )
    found: list[Statement] = list(space.problem.restrictions)
    for pairs, tie in ((said.pairs, False), (said.ties, True)):
        found += [Comparison(space.row(a), space.row(b), tie) for a, b in pairs.tolist()]
    for order in said.orders:
        rows = (order.actions[order.level == k].tolist() for k in np.unique(order.level)[::-1])
        found += comparisons([list(map(space.row, level)) for level in rows], order.ties)
    return found
