"""``DecisionProblem``: a table and what is known about preferences, checked and scaled."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from marginlab.errors import InputError, LimitError
from marginlab.files import match_names, quoted
from marginlab.reduction import Features, RowTable
from marginlab.solving import Indices, Vector
from marginlab_models import Cone

from ..values.criteria import Criteria, as_table, check_unique
from ..values.encoding import ValueModel
from ..values.linear import Linear
from ..values.restrictions import parse_restrictions
from .reading import GivenPairs, read_statements
from .statements import Family, Statements

#: One person's statements seldom fall into this many separate sets.
_MANY_SETS = 20
#: A score is an outlier if it lies this many usual deviations from the median.
_OUTLYING = 1000
#: The most that one may lie from it, in that unit, where an LP has to compare actions.
MAX_OUTLIER = 1e11


class DecisionProblem:
    """Actions scored on criteria, and statements about which are better.

    Labels match in any letter case, if that is unambiguous. A pair that is stated twice counts
    twice. A ranking or grades may leave actions out, and stand for every pair that they imply.

    Args:
        table: A row for each action, named by the index, and a column for each criterion.
        prefer: Pairs of labels, the better action first; also a K × 2 array, or a DataFrame, whose
            headings may say otherwise, as "worse", "better" do.
        ranking: Ranks by action, 1 the best, where equal ranks are indifferent. Or a list from the
            best action down.
        grades: Grades by action, higher better, where equal grades say nothing.
        indifferent: Pairs of actions that are equally good.
        minimize: The criteria on which less is better, beside any that the table's file marks so.
        ordinal: The levels of each criterion that is not a number, worst first. A level gets a
            weight such as "C1=High". The worst is held at 0, since weight there moves all scores
            alike.
        free: Criteria whose weight may have either sign. Under Piecewise their curves may peak.
        nominal: Criteria whose levels have no order. Each gets a weight, such as "brand=North".
        restrictions: Text such as "C4 <= 5*C3" or "price >= 20%", about the weights as shown. They
            are linear, may be chained ("10% <= a <= 30%", "a/b <= 5"), and are parsed, never
            evaluated. Quote a name that is a number. < and > are refused, as no best weights would
            exist.
        upper: The upper ends of scores that are intervals. ``table`` then holds the lower ends.
            Columns left out are exact. Preferences hold in the worst case; scores, rankings and
            indifferences use midpoints.
        missing: "range" takes a missing score as an interval over its column's range.
        scale: "range" divides each criterion by its range over the actions that statements name.
            "none" leaves scores as they are. A mapping gives divisors, and the range for the rest.
            A range spans all intervals. If it is 0, the table's range serves, and then 1.
        value: The value model; a weighted sum by default.
        prefer_weights, indifferent_weights: How many times each pair counts under a soft margin.
        prefer_respondents, indifferent_respondents: Who stated each pair. Folds and resamples then
            take whole respondents, and ``learn_group`` can be used. A DataFrame of pairs may hold
            these and the weights as further columns: give their headings, unless those are
            "respondent" or "person", and "weight" or "count".
    """

    #: What was left out in reading the data.
    remarks: Sequence[str] = ()

    #: Set where the model itself allows for the intervals, as the ellipsoidal one does.
    compares_midpoints = False

    def __init__(
        self,
        table: pd.DataFrame,
        prefer: Any = None,
        *,
        ranking: Any = None,
        grades: Any = None,
        indifferent: Any = None,
        minimize: Iterable[Any] = (),
        ordinal: Mapping[Any, Iterable[Any]] | None = None,
        restrictions: Iterable[str] = (),
        upper: pd.DataFrame | None = None,
        scale: str | Mapping[Any, float] = "range",
        value: ValueModel | None = None,
        prefer_weights: Any = None,
        indifferent_weights: Any = None,
        prefer_respondents: Any = None,
        indifferent_respondents: Any = None,
        free: Iterable[Any] = (),
        nominal: Iterable[Any] = (),
        missing: str | None = None,
    ) -> None:
        self.table, self.upper = as_table(table), upper
        self.grades, self.missing = grades, missing
        self.actions: pd.Index = self.table.index
        check_unique(self.actions, "actions")
        criteria = Criteria.of(self.table, minimize, ordinal, free, nominal)
        if missing is not None:
            match_names([missing], ["range"], "treatment of missing scores")
            self.table, self.upper = criteria.with_gaps_filled(self.table, upper)
        low, high = criteria.interval_scores(self.table, self.upper)

        if isinstance(prefer, Statements):  # as choice_problem makes them
            self.statements = prefer
        else:
            better = GivenPairs(prefer, prefer_respondents, prefer_weights)
            equal = GivenPairs(indifferent, indifferent_respondents, indifferent_weights)
            self.statements = read_statements(self.actions, better, equal, ranking, grades)

        # The scaling goes by the actions that are compared, so it has to follow the statements.
        self.criteria = criteria.fitted(low, high, self.compared, scale)
        self.scale = dict(scale) if isinstance(scale, pd.Series) else scale

        self.value = value or Linear()
        if not isinstance(self.value, ValueModel):
            raise InputError(f"value must be a value model, such as ml.Linear(), not {value!r}.")
        self.encoding = self.value.encode(self.criteria)
        if len(set(self.encoding.names)) < len(self.encoding.names):
            check_unique(pd.Index(self.encoding.names), "weights")
        #: Every action's features, at the worst and at the best end of its intervals.
        self.features = self._encoded(low, high)
        self.restrictions = parse_restrictions(restrictions, self.encoding)

    def __repr__(self) -> str:
        return (
            f"<DecisionProblem: {len(self.actions):,} actions, "
            f"{len(self.criteria.names)} criteria, "
            f"{self.statements.size:,} judgements, {len(self.restrictions)} restrictions>"
        )

    @property
    def cone(self) -> Cone:
        """Ω: the value model's own rows, then the restrictions'. No indifference is in it."""
        return self.encoding.cone.extend(row for text in self.restrictions for row in text.rows)

    @cached_property
    def midpoints(self) -> Vector:
        """Every action's features at the midpoints of its intervals."""
        return midpoints(self.features)

    def families(self, soft: bool, weighted: bool = False) -> list[Family]:
        """The rows of the margin models: one for each pair that a statement implies."""
        middle = Features(self.midpoints, self.midpoints)
        return self.statements.families(self.ends, middle, soft, weighted)

    @property
    def ends(self) -> Features:
        """The features that preferences compare."""
        if self.compares_midpoints:
            return Features(self.midpoints, self.midpoints)
        return self.features

    @property
    def compared(self) -> Indices | slice:
        """The rows of the actions that statements name; all rows if they name none."""
        said, named = self.statements, np.zeros(len(self.actions), bool)
        for rows in (said.pairs, said.ties, *(order.actions for order in said.orders)):
            named[rows] = True
        return slice(None) if named.all() or not named.any() else np.flatnonzero(named)

    def feature_spans(self) -> Vector:
        """How far each feature varies over the compared actions. Never 0."""
        rows = self.compared
        spans = self.features.upper[rows].max(axis=0) - self.features.lower[rows].min(axis=0)
        varies = spans > 1e-15 * spans.max()
        return np.where(varies, spans, spans[varies].min() if varies.any() else 1.0)

    def usual_spans(self) -> Vector:
        """The same without outliers, beside which the other scores would look like rounding."""
        usual, spans = _usual_values(self.midpoints[self.compared])[1], self.feature_spans()
        return np.where(usual > 1e-13 * spans, np.minimum(spans, _OUTLYING * usual), spans)

    def check_outliers(self, rows: Indices | slice) -> None:
        """Refuse a score beside which the differences among these actions are lost in rounding."""
        scores = self.criteria.scores(self.table)[rows]
        median, usual = _usual_values(scores)
        is_real = usual > 1e-9 * np.maximum(np.abs(median), 1.0)
        distances = np.abs(scores - median)
        if (lost := is_real & (distances.max(axis=0) > MAX_OUTLIER * usual)).any():
            k = distances[:, j := lost.argmax()].argmax()
            raise LimitError(
                f"{quoted(self.actions[rows][k])} scores {scores[k, j]:g} on "
                f"{quoted(self.criteria.names[j])}, where others differ by about {usual[j]:.2g}. "
                f"Past {MAX_OUTLIER:g} times that, rounding hides those differences. Correct the "
                "score, cap it, or leave the action out."
            )

    def differences(self) -> pd.DataFrame:
        """Ψ(a) − Ψ(a′) for every strict preference, as the builders take it."""
        strict = [family for family in self.families(soft=False) if not family.two_sided]
        names = list(self.encoding.names)
        rows = RowTable(strict).listed() if strict else np.zeros((0, len(names)))
        return pd.DataFrame(rows, columns=names)

    @property
    def is_survey(self) -> bool:
        """Whether respondents each saw offers of their own, so that ranking those says nothing."""
        said = self.statements
        if said.pair_people is None or not len(said.pairs) or not np.ptp(said.pair_people):
            return False
        seen_by = np.empty(len(self.actions), np.intp)
        seen_by[said.pairs] = said.pair_people[:, None]
        return bool((seen_by[said.pairs] == said.pair_people[:, None]).all())

    @property
    def repeats_offers(self) -> bool:
        """Whether the pairs form many separate sets, in which the same offers recur by other names.

        Such is a survey that names no respondents.
        """
        pairs, count = self.statements.pairs, len(self.actions)
        if self.statements.orders or len(np.unique(pairs)) < max(count, 2 * _MANY_SETS):
            return False
        from scipy.sparse import coo_array, csgraph

        graph = coo_array((np.ones(len(pairs)), tuple(pairs.T)), (count, count))
        sets = csgraph.connected_components(graph, directed=False)[1]
        if np.bincount(sets).max() * _MANY_SETS > count:
            return False
        return bool(pd.DataFrame(self.midpoints).duplicated(keep=False).mean() > 0.5)

    def from_worst_levels(self, weights: Vector) -> Vector:
        """A copy in which each nominal criterion's worst level has 0, which changes no lead.

        A restriction speaks of shares, which that would change, so with any they stay as they are.
        """
        weights = weights.copy()
        if not self.restrictions:
            for levels in self.encoding.nominal_levels:
                weights[..., levels] -= weights[..., levels].min(axis=-1, keepdims=True)
        return weights

    def offers_in(self, table: pd.DataFrame) -> pd.DataFrame:
        """Further data in the form of this problem's own, with a row for each action."""
        return as_table(table)

    def pair_leads(self, w: Vector) -> Vector:
        """ω·d for each listed preference, at the midpoints of any intervals."""
        scores = self.midpoints @ w
        return scores[self.statements.pairs[:, 0]] - scores[self.statements.pairs[:, 1]]

    @property
    def has_preference(self) -> bool:
        said = self.statements
        return bool(len(said.pairs)) or any(order.level.any() for order in said.orders)

    def subset(self, chosen: Indices) -> Self:
        """The same problem with some of its judgements, by position. Repeats count again."""
        return self.with_statements(self.statements.subset(chosen))

    def with_statements(self, statements: Statements) -> Self:
        """The same table, scaling and restrictions, with other statements."""
        other = copy(self)
        other.statements = statements
        return other

    def encode(self, table: pd.DataFrame, upper: pd.DataFrame | None = None) -> Features:
        """The features of other actions, on the ranges that were fitted here."""
        if self.missing is not None:
            known = np.vstack(self.criteria.interval_scores(self.table, self.upper))
            table, upper = self.criteria.with_gaps_filled(table, upper, known)
        return self._encoded(*self.criteria.interval_scores(table, upper))

    def _encoded(self, low: Vector, high: Vector) -> Features:
        low, high = self.criteria.values(low, high)
        worst = self.encoding.features(low)
        return Features(worst, worst if high is low else self.encoding.features(high))


def midpoints(ends: Features) -> Vector:
    return ends.lower if ends.upper is ends.lower else (ends.lower + ends.upper) / 2


def check_problem(problem: Any) -> None:
    if not isinstance(problem, DecisionProblem):
        raise InputError(f"Expected a DecisionProblem, not {type(problem).__name__}.")


def _usual_values(table: Vector) -> tuple[Vector, Vector]:
    """Each column's median and usual deviation from it, with equal values counted once."""
    some = np.sort(table[:: 1 + len(table) // 1000], axis=0)
    some[1:][some[1:] == some[:-1]] = np.inf
    count, columns = np.isfinite(some).sum(axis=0), np.arange(some.shape[1])
    median = np.sort(some, axis=0)[count // 2, columns]
    return median, np.sort(np.abs(some - median), axis=0)[3 * (count - 1) // 5, columns]
