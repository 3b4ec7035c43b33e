"""What the decision maker said: pairs, indifferences, a ranking and grades, by row of the table."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
import pandas as pd

from marginlab.errors import InputError
from marginlab.files import match_names, name_key
from marginlab.reduction import Features, OrderedRows, PairRows
from marginlab.solving import Indices, Vector

from ..arguments import as_labels, as_names
from ..values.criteria import positions
from .headings import better_side

Family = PairRows | OrderedRows
#: The kinds of statement, as ``Statements._split`` numbers them. Order k is ``_ORDERS + k``.
_PAIRS, _TIES, _ORDERS = range(3)
RESPONDENT_HEADINGS = {"respondent", "person", "member", "judge", "expert", "voter", "user", "who"}
_WEIGHT_HEADINGS = {"weight", "count", "times", "frequency", "votes"}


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


def read_respondents(prefer: Any, indifferent: Any, pairs: int, ties: int) -> tuple[Any, Any, Any]:
    """The respondents' labels, and who stated each pair and each tie."""
    if prefer is None and indifferent is None:
        return None, None, None
    for given, count, what in ((prefer, pairs, "prefer"), (indifferent, ties, "indifferent")):
        if (count or given is not None) and np.shape(given) != (count,):
            raise InputError(
                f"{what}_respondents must name the respondent of each of the {count:,} pairs of "
                f"{what}. In a table of pairs, head their column 'respondent'."
            )
    people, labels = as_labels([*as_names(prefer), *as_names(indifferent)])
    if (people < 0).any():
        k = int(people.argmin())
        number, what = (k + 1, "prefer") if k < pairs else (k + 1 - pairs, "indifferent")
        raise InputError(f"Pair {number} of {what} has no respondent.")
    return (
        labels.rename(getattr(prefer, "name", None) or "respondent"),
        people[:pairs],
        people[pairs:],
    )


def pair_columns(headings: Iterable[Any], respondent: Any = None, weight: Any = None) -> list[Any]:
    """Which headings of a table of pairs are its respondent's and its weight's, or None."""
    headings, found = list(headings), []
    for named, usual in ((respondent, RESPONDENT_HEADINGS), (weight, _WEIGHT_HEADINGS)):
        if named is not None:
            found += match_names([named], headings, "column of the pairs")
        else:
            alike = [h for h in headings if name_key(h) in usual and h not in (respondent, weight)]
            found.append(alike[0] if len(alike) == 1 and len(headings) > 2 else None)
    return found


def split_pairs(given: Any, respondents: Any, weights: Any) -> tuple[Any, Any, Any]:
    """A table of pairs without its columns of respondents and weights, and then those two."""
    if not isinstance(given, pd.DataFrame) or given.shape[1] < 3:
        return given, respondents, weights
    own, given = [respondents, weights], given.copy()
    for k, name in enumerate(
        pair_columns(given, *(v if isinstance(v, str) else None for v in own))
    ):
        if name is not None and isinstance(own[k], str | None):
            own[k] = given.pop(name)
    return given, own[0], own[1]


def read_weights(given: Any, count: int, what: str) -> Vector | None:
    if given is None:
        return None
    if np.ndim(given) != 1 or len(given) != count:
        raise InputError(
            f"{what}_weights must hold a number for each of the {count:,} pairs of {what}."
        )
    weights = pd.to_numeric(pd.Series(list(given)), errors="coerce").to_numpy(float)
    if (wrong := np.flatnonzero(~(np.isfinite(weights) & (weights > 0)))).size:
        raise InputError(
            f"Pair {wrong[0] + 1} of {what} has the weight {list(given)[wrong[0]]}, which must "
            "be a number above 0."
        )
    return weights


def as_statements(actions: pd.Index, family: Any, ids: Indices) -> list[Any]:
    """These rows of a family, as statements about the user's own labels."""
    first, second = (actions[rows].tolist() for rows in family.pairs(ids))
    return list(map(Indifference if family.two_sided else Preference, first, second))


def read_pairs(actions: pd.Index, given: Any, what: str) -> Indices:
    if given is None or (isinstance(given, pd.DataFrame) and given.empty):
        return np.zeros((0, 2), np.intp)
    if isinstance(given, pd.DataFrame | np.ndarray) and len(given):
        if given.ndim != 2 or given.shape[1] != 2:
            raise InputError(
                f"{what} must have two columns of actions, not shape {given.shape}. Any others "
                "must be headed 'respondent' and 'weight'."
            )
        if isinstance(given, pd.DataFrame):
            order = (1, 0) if what == "prefer" and better_side(given.columns) > 0 else (0, 1)
            columns = [given.iloc[:, k] for k in order]
        else:
            columns = list(given.T)
        rows = np.array([positions(column, actions) for column in columns]).T
    else:
        pairs = [given] if isinstance(given, str) else list(given)
        if not set(map(type, pairs)) <= {tuple, list} or set(map(len, pairs)) - {2}:
            for pair in pairs:
                if isinstance(pair, str) or not hasattr(pair, "__len__") or len(pair) != 2:
                    raise InputError(
                        f'{what} must list pairs such as [("a", "b")], but holds {pair!r}.'
                    )
        rows = positions(list(chain.from_iterable(pairs)), actions).reshape(-1, 2)
    if (same := rows[:, 0] == rows[:, 1]).any():
        k = same.argmax()
        name = actions[[rows[k, 0]]].tolist()[0]
        raise InputError(f"Pair {k + 1} of {what} compares {name!r} with itself.")
    return np.asfortranarray(rows)


def read_order(actions: pd.Index, given: Any, what: str) -> Order:
    if isinstance(given, pd.DataFrame) and given.shape[1] == 1:
        given = given.iloc[:, 0]
    if isinstance(given, Mapping):
        given = pd.Series(given)
    elif not isinstance(given, pd.Series):
        if what != "ranking" or not isinstance(given, list | tuple):
            raise InputError(f"{what} must be a Series or a dict, by action.")
        # A list runs from the best action down, with tied actions in a list of their own.
        groups = [entry if isinstance(entry, list | tuple | set) else [entry] for entry in given]
        ranks = [rank for rank, group in enumerate(groups) for _ in group]
        given = pd.Series(ranks, index=list(chain.from_iterable(groups)), dtype=float)

    given = given.dropna()
    rows = positions(given.index, actions)
    if (repeated := np.flatnonzero(np.bincount(rows) > 1)).size:
        raise InputError(f"{actions[repeated[:1]].tolist()[0]!r} appears twice in the {what}.")
    ordered = isinstance(given.dtype, pd.CategoricalDtype) and given.cat.ordered
    values = pd.to_numeric(given.cat.codes if ordered else given, errors="coerce").to_numpy(float)
    if not np.isfinite(values).all():
        k = np.isfinite(values).argmin()
        raise InputError(
            f"{given.index[[k]].tolist()[0]!r} has {given.tolist()[k]!r} in the {what}, which must "
            "hold numbers (or be an ordered Categorical)."
        )
    level = np.unique(-values if what == "ranking" else values, return_inverse=True)[1]
    return Order(rows, level, ties=what == "ranking")
