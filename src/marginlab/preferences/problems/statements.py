"""What the decision maker said: pairs, indifferences, a ranking and grades, by row of the table."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from marginlab.errors import LimitError
from marginlab.reduction import Features, OrderedRows, PairRows
from marginlab.solving import Indices, Vector

MAX_LISTED_PAIRS = 5_000_000

Family = PairRows | OrderedRows
#: The kinds of statement, as ``Statements._split`` numbers them. Order k is ``_ORDERS + k``.
_PAIRS, _TIES, _ORDERS = range(3)


class _Pair(tuple[Hashable, Hashable]):
    """Equal to the plain tuple that the user wrote, but not to a statement of another kind."""

    __slots__ = ()
    sign = ""

    def __new__(cls, first: Hashable, second: Hashable) -> Self:
        return super().__new__(cls, (first, second))

    def __getnewargs__(self) -> tuple[Hashable, Hashable]:
        return self[0], self[1]

    def __repr__(self) -> str:
        return f"{self[0]} {self.sign} {self[1]}"

    def __eq__(self, other: object) -> bool:
        return getattr(other, "sign", self.sign) == self.sign and tuple(self) == other

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = tuple.__hash__


class Preference(_Pair):
    """The first action is better than the second."""

    __slots__ = ()
    sign = ">"


class Indifference(_Pair):
    """The two actions are equally good."""

    __slots__ = ()
    sign = "~"


@dataclass(frozen=True)
class Order:
    """Actions on levels 0, 1, 2, …, higher better. In a ranking, a shared level is a tie."""

    actions: Indices
    level: Indices
    ties: bool

    def subset(self, keep: Any) -> "Order":
        """The order among some of its actions, given as a mask or as positions."""
        level = np.unique(self.level[keep], return_inverse=True)[1]
        return Order(self.actions[keep], level, self.ties)


@dataclass(frozen=True)
class Statements:
    #: K × 2 rows of the table: the better action first, and two that are equally good.
    pairs: Indices
    ties: Indices
    orders: tuple[Order, ...] = ()
    #: How many times each pair and each tie counts under a soft margin; None for once.
    pair_weights: Vector | None = None
    tie_weights: Vector | None = None
    #: The respondents' labels, and the position there of who stated each pair and each tie.
    #: All three are None if nobody is named.
    respondents: Any = None
    pair_people: Any = None
    tie_people: Any = None
    #: Each pair's choice set, or the ranking that it comes from.
    pair_sets: Indices | None = None

    @property
    def is_weighted(self) -> bool:
        return self.pair_weights is not None or self.tie_weights is not None

    @property
    def has_sampling_weights(self) -> bool:
        """Whether choices are weighted only by how many people their respondent stands for."""
        if self.pair_sets is None or self.pair_weights is None or self.respondents is None:
            return False
        return bool(pd.Series(self.pair_weights).groupby(self.pair_people).nunique().max() == 1)

    @property
    def size(self) -> int:
        """How many separate judgements there are. A ranked or graded action is one."""
        return len(self.pairs) + len(self.ties) + sum(len(order.actions) for order in self.orders)

    @cached_property
    def clusters(self) -> tuple[Indices, str]:
        """For each judgement, a number that it shares with those that it depends on, and a noun.

        Folds and resamples take whole clusters. One respondent alone gives nothing to draw from.
        """
        if self.respondents is not None and len(self.respondents) > 1:
            known, noun = np.r_[self.pair_people, self.tie_people], "respondents"
        elif self.pair_sets is not None and np.ptp(self.pair_sets):
            known, noun = self.pair_sets, "choice sets"
        else:
            return np.arange(self.size), "judgements"
        others = known.max() + 1 + np.arange(self.size - len(known))
        return np.unique(np.r_[known, others], return_inverse=True)[1], noun

    @cached_property
    def choices(self) -> Indices:
        """For each pair, its choice: one offer over the rest of its set, or over those below it."""
        if self.pair_sets is None:
            return np.arange(len(self.pairs))
        keys = self.pair_sets * (self.pairs.max(initial=0) + 1) + self.pairs[:, 0]
        return np.unique(keys, return_inverse=True)[1]

    @property
    def choice_weights(self) -> Vector:
        """How many times each choice counts. Its pairs all have its weight."""
        return np.bincount(self.choices, self.pair_weights) / np.bincount(self.choices)

    def _split(self, chosen: Indices) -> list[Indices]:
        """Positions below ``size`` as positions among the pairs, the ties and each order."""
        sizes = [len(self.pairs), len(self.ties), *(len(order.actions) for order in self.orders)]
        starts = np.cumsum([0, *sizes])
        part = np.searchsorted(starts, chosen, "right") - 1
        return [chosen[part == k] - starts[k] for k in range(len(sizes))]

    def subset(self, chosen: Indices) -> "Statements":
        """Some of the judgements, by position below ``size``. Repeats count again."""
        pairs, ties, *orders = self._split(chosen)
        return Statements(
            self.pairs[pairs],
            self.ties[ties],
            tuple(order.subset(keep) for order, keep in zip(self.orders, orders, strict=True)),
            _taken(self.pair_weights, pairs),
            _taken(self.tie_weights, ties),
            self.respondents,
            _taken(self.pair_people, pairs),
            _taken(self.tie_people, ties),
            _taken(self.pair_sets, pairs),
        )

    def families(
        self, scores: Features, middle: Features, soft: bool, weighted: bool = False
    ) -> list[Family]:
        """Every pair that the statements imply: strict ones first, then the indifferent ones."""
        found = self._families(scores, middle, soft)
        weights = {_PAIRS: self.pair_weights, _TIES: self.tie_weights} if weighted else {}
        return [
            family if (own := weights.get(kind)) is None else family.weighted(own)  # type: ignore[union-attr]
            for kind, family in found
        ]

    def counts(self, scores: Features, soft: bool, chosen: Indices | None) -> list[Vector]:
        """How many times each preference, and each indifference, counts among the ``chosen``."""
        parts = self._split(np.arange(self.size) if chosen is None else chosen)
        counts = [np.zeros(0), np.zeros(0)]
        for kind, family in self._families(scores, scores, soft):
            if kind < _ORDERS:
                own = (self.pair_weights, self.tie_weights)[kind] if soft else None
                drawn = np.bincount(parts[kind], minlength=family.count).astype(float)
                drawn *= 1.0 if own is None else own
            else:
                actions = self.orders[kind - _ORDERS].actions[parts[kind]]
                drawn = np.bincount(actions, minlength=len(scores.lower)).astype(float)
                better, worse = family.pairs(family.all_ids())
                drawn = drawn[better] * drawn[worse]
            counts[family.two_sided] = np.append(counts[family.two_sided], drawn)
        return counts

    def _families(self, scores: Features, middle: Features, soft: bool) -> list[tuple[int, Family]]:
        """Each with the kind of statement that it comes from.

        Where indifference is exact, a chain through each tied group says all that its pairs do.
        """
        strict: list[tuple[int, Family]] = [(_PAIRS, PairRows(scores, *self.pairs.T))]
        ties = PairRows(middle, self.ties[:, 0], self.ties[:, 1], tie=True)
        tied: list[tuple[int, Family]] = [(_TIES, ties)]
        for kind, order in enumerate(self.orders, _ORDERS):
            strict.append((kind, OrderedRows(scores, order.actions, order.level)))
            if not order.ties or len(order.level) == order.level.max(initial=-1) + 1:
                continue
            by_level = np.argsort(order.level, kind="stable")
            actions, group = order.actions[by_level], order.level[by_level]
            if soft:
                place = np.searchsorted(group, group, "right") - 1 - np.arange(len(group))
                tied.append((kind, OrderedRows(middle, actions, place, group, tie=True)))
            else:
                same = np.flatnonzero(np.diff(group) == 0)
                tied.append((kind, PairRows(middle, actions[same], actions[same + 1], tie=True)))
        return [(kind, family) for kind, family in strict + tied if family.count]


def _taken(values: Any, positions: Indices) -> Any:
    return None if values is None else values[positions]


def as_statements(actions: pd.Index, family: Any, ids: Indices) -> list[Any]:
    """These rows of a family, as statements about the user's own labels."""
    first, second = (actions[rows].tolist() for rows in family.pairs(ids))
    return list(map(Indifference if family.two_sided else Preference, first, second))


def check_listable(count: int) -> None:
    if count > MAX_LISTED_PAIRS:
        raise LimitError(
            f"That would list {count:,} pairs; the limit is {MAX_LISTED_PAIRS:,}. "
            "`fit.counts` counts them, and `fit.examples` gives some."
        )
