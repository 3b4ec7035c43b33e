"""The result of ``learn_group``."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from marginlab.files import name_key
from marginlab.reduction import Fitted, Result
from marginlab.solving import Indices, Vector

from ..arguments import as_labels
from ..display import SHOWN, Section, Shown, by_name, by_row, heading
from ..fits.agreement import hits
from ..problems.problem import DecisionProblem, midpoints
from ..surveys.wide_form import label_key
from ..values.criteria import as_table
from ..values.linear import Linear

#: With fewer respondents than this, the spread runs from the least weight to the greatest.
_ENOUGH_FOR_DECILES = 20
#: A weight that moves no lead by this much is a solver's rounding of 0.
_NO_LEAD = 1e-7


@dataclass(frozen=True, eq=False, repr=False)
class GroupFit(Fitted, Shown):
    """What ``learn_group`` found."""

    problem: DecisionProblem
    result: Result
    _W: Vector
    _w0: Vector
    #: How far, and in which directions, the model lets people differ.
    S: pd.DataFrame
    #: The weights of the logit model, whose scale turns scores into chances.
    _logit: Vector
    _refit: Callable[[DecisionProblem], "GroupFit"]

    def _as_shares(self, W: Vector) -> Vector:
        encoding, W = self.problem.encoding, self.problem.from_worst_levels(W)
        W[np.abs(W) * self.problem.feature_spans() < _NO_LEAD] = 0.0
        total = np.asarray(encoding.total(W))[..., None]
        return W / np.where(total > 0, total, 1.0)

    def _by_respondent(self, values: Vector, columns: Any) -> pd.DataFrame:
        return pd.DataFrame(values, self.problem.statements.respondents, list(columns))

    @cached_property
    def weights(self) -> pd.DataFrame:
        """A row for each respondent, as shares of their own total."""
        return self._by_respondent(self._as_shares(self._W), self.problem.encoding.names)

    @cached_property
    def raw_weights(self) -> pd.DataFrame:
        """The same as the model has them. They are larger for those who choose more surely."""
        return self._by_respondent(self._W, self.problem.encoding.names)

    @cached_property
    def consensus(self) -> pd.Series:
        """The weights that everybody's are drawn towards, as shares."""
        return pd.Series(self._as_shares(self._w0), self.weights.columns, name="consensus")

    @cached_property
    def spread(self) -> pd.DataFrame:
        """The consensus, and the ``low`` and ``high`` ends of the middle 80% of the respondents.

        Under 20 respondents they are the extremes. Curves and capacities go by importance.
        """
        own, consensus = self.by_criterion()
        tail = 0.1 if len(own) >= _ENOUGH_FOR_DECILES else 0.0
        ends = {"low": own.quantile(tail), "high": own.quantile(1 - tail)}
        return pd.DataFrame({"consensus": consensus, **ends}).rename_axis("criterion")

    def by_criterion(self) -> tuple[pd.DataFrame, pd.Series]:
        """The respondents' and the consensus weights, or under another value model, importances."""
        if isinstance(self.problem.value, Linear):
            return self.weights, self.consensus
        names, of = self.problem.criteria.names, self.problem.encoding.importance_of
        own = self._by_respondent(of(self.weights.to_numpy()), names)
        return own, pd.Series(of(self.consensus.to_numpy()), names)

    @cached_property
    def _differences(self) -> Vector:
        pairs, features = self.problem.statements.pairs, self.problem.midpoints
        return features[pairs[:, 0]] - features[pairs[:, 1]]

    @cached_property
    def disagreement(self) -> pd.Series:
        """By respondent, most first: about what share of pairs they would decide otherwise.

        It is the angle between their weights and the consensus, over π, where lengths go by the
        leads of all stated pairs.
        """
        moments = self._differences.T @ self._differences
        W, w0 = self.weights.to_numpy(), self.consensus.to_numpy()
        lengths = np.sqrt(np.abs((W @ moments * W).sum(axis=1) * (w0 @ moments @ w0)))
        cosines = W @ moments @ w0 / np.where(lengths > 0, lengths, np.inf)
        shares = np.arccos(cosines.clip(-1, 1)) / np.pi
        series = pd.Series(shares, self.weights.index, name="disagreement")
        return series.sort_values(ascending=False, kind="stable")

    def score(self, table: pd.DataFrame) -> pd.Series:
        """Each row's value under its respondent's weights, by their column or index level.

        A new respondent gets the consensus, as do all rows if that column is absent.
        """
        table, title = as_table(table), name_key(self.weights.index.name)
        for level in table.index.names:
            if name_key(level) == title and title not in map(name_key, table):
                table = table.assign(**{str(level): table.index.get_level_values(level)})
        table, W = self.problem.offers_in(table), np.vstack([self.weights, self.consensus])
        rows = np.full(len(table), -1)
        for name, cells in table.items():
            if name_key(name) == title:
                rows = self._rows_of(cells)
        features = midpoints(self.problem.encode(table)) + self.problem.encoding.offset
        return pd.Series((features * W[rows]).sum(axis=1), table.index, name="score")

    def _rows_of(self, respondents: pd.Series) -> Indices:
        """Each one's position, or −1. A reader may have turned "007" into 7."""
        labels, (codes, found) = self.weights.index, as_labels(respondents)
        known = {name_key(label): k for k, label in enumerate(labels)}
        as_numbers = {label_key(label): k for k, label in enumerate(labels)}
        if len(as_numbers) < len(known):
            as_numbers = {}
        rows = [known.get(name_key(n), as_numbers.get(label_key(n), -1)) for n in found]
        return np.array([*rows, -1])[codes]

    def shares(self, offers: pd.DataFrame) -> pd.Series:
        """The share of the respondents who would choose each of these offers, by a logit rule."""
        offers = self.problem.offers_in(offers)
        scale = np.linalg.norm(self._leads(self._logit)) / np.linalg.norm(self._leads(self._W))
        scores = self._W @ midpoints(self.problem.encode(offers)).T
        said, people = self.problem.statements, np.ones(len(scores))
        if said.has_sampling_weights:
            people[:], people[said.pair_people] = 0.0, said.pair_weights
        shares = np.average(softmax(scale * scores, axis=1), axis=0, weights=people)
        return pd.Series(shares, offers.index, name="share")

    def _leads(self, W: Vector) -> Vector:
        return (self._differences * W[self.problem.statements.pair_people]).sum(axis=1)

    @cached_property
    def hit_rate(self) -> float | None:
        """How often a refit predicts each respondent's last choice, which it has not seen.

        None if fewer than 20 respondents made more than one choice.
        """
        said = self.problem.statements
        tasks = pd.Series(np.arange(len(said.pairs)) if said.pair_sets is None else said.pair_sets)
        own = tasks.groupby(said.pair_people)
        held = (tasks == own.transform("max")) & (tasks != own.transform("min"))
        if len(np.unique(said.pair_people[held])) < _ENOUGH_FOR_DECILES:
            return None
        kept = np.r_[np.flatnonzero(~held), len(tasks) + np.arange(len(said.ties))]
        leads = self._leads(self._refit(self.problem.subset(kept))._W)[held]
        right, total = hits(self.problem.subset(np.flatnonzero(held)), leads)
        return right / total

    def favourites(self) -> pd.DataFrame:
        """Best first: each action's score under the consensus, and how many people put it first."""
        features = self.problem.midpoints
        first = np.zeros(len(features), int)
        for w in self.weights.to_numpy():
            scores = features @ w
            first += (scores >= scores.max() - 1e-7 * np.ptp(scores)) & w.any()
        table = pd.DataFrame({"score": self.score(self.problem.table), "first for": first})
        return table.sort_values("score", ascending=False, kind="stable")

    def dissenters(self, most: int) -> pd.DataFrame:
        """Those who disagree most, each with the weight on which they are furthest off."""
        own, consensus = self.by_criterion()
        table = self.disagreement.iloc[:most].to_frame()
        rows = own.loc[table.index].to_numpy()
        furthest = np.abs(rows - consensus.to_numpy()).argmax(axis=1)
        table["most on"] = list(map(str, own.columns[furthest]))
        table["own"] = rows[np.arange(len(rows)), furthest]
        table["consensus"] = consensus.to_numpy()[furthest]
        return table

    @property
    def spread_words(self) -> str:
        many = len(self.weights) >= _ENOUGH_FOR_DECILES
        return f"{'the middle 80% of' if many else 'all'} {len(self.weights):,} respondents"

    def sections(self, shown: int = SHOWN) -> list[Section]:
        dissenters = self.dissenters(min(shown, 5))
        parts: list[Section] = [
            (f"The consensus, and the spread of {self.spread_words}", self.spread),
            (heading("Who disagrees most", len(dissenters), len(self.weights)), dissenters),
        ]
        if not self.problem.is_survey:
            top = self.favourites().iloc[:shown]
            title = heading("Ranking by the consensus", len(top), len(self.problem.actions))
            parts.append((title, top))
        parts.append((f"The group's model was solved by {self.solution.solver} and checked.", None))
        return parts

    def to_dict(self) -> dict[str, Any]:
        """The result as plain data, ready for JSON."""
        return {
            "consensus": by_name(self.consensus),
            "weights": by_row(self.weights),
            "spread": by_row(self.spread),
            "disagreement": by_name(self.disagreement),
        }
