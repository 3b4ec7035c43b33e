"""``robustness``: what holds for all the weights that are compatible with the statements.

This is robust ordinal regression (Greco, Mousseau and Słowiński, 2008), together with SMAA.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from marginlab.errors import InputError, LimitError
from marginlab.preferences import (
    DecisionProblem,
    InconsistentPreferences,
    Linear,
    any_conflict,
    as_count,
    as_seed,
    check_problem,
    display,
)
from marginlab.solving import Vector, deadline_after, within_time_limit

from .compatible import share_ranges
from .compatible.acceptability import SampledScores
from .compatible.polytope import Polytope
from .compatible.potential_optimality import can_be_best
from .compatible.relations import Relations
from .compatible.sampling import MAX_SAMPLED_WEIGHTS, Sample, check_sample_size, sample_weights

#: The most actions in the tables that have a column for each action or rank.
MAX_COMPARED_ACTIONS = 3_000


T = TypeVar("T")


def _result(method: Callable[[Any], T]) -> cached_property[T]:
    """Worked out when it is first asked for, within the time limit."""
    return cached_property(within_time_limit(method))


class Question(NamedTuple):
    first: Hashable
    second: Hashable
    #: The share of the sampled weights under which ``first`` is the better one.
    share: float

    def __str__(self) -> str:
        return f"{self.first} or {self.second}?"


def robustness(
    problem: DecisionProblem,
    *,
    samples: int = 10_000,
    seed: int = 0,
    time_limit: float | None = None,
) -> Robustness:
    """Conclusions over all weights in the cone that give each preference a lead.

    Indifferences hold exactly, and intervals are compared at their midpoints. With no statements it
    covers the whole cone. At the time limit a result raises NotOptimal.

    Tolerances are relative to the scores' range without outliers. Scores within 10⁻¹³ are equal,
    and a lead below about 10⁻⁹ is a tie, or less between nearly equal actions. In the draws, a
    weight that cannot vary by 10⁻⁹ is fixed, unless an outlier or its unit makes it so small.

    Args:
        samples, seed: How many weights to draw for the acceptabilities, and from which seed.
        time_limit: Seconds for each result. They are worked out when they are first asked for.
    """
    check_problem(problem)
    problem.criteria.require_directions("The robustness analysis", nominal=False)
    if as_count(samples, "samples") < 100:
        raise InputError(f"samples must be at least 100 to give a sampling error, not {samples}.")
    check_sample_size(samples)
    seed = as_seed(seed)
    problem.check_outliers(slice(None))
    if conflict := any_conflict(problem, deadline_after(time_limit)):
        raise InconsistentPreferences(conflict)
    return Robustness(problem, int(samples), seed, time_limit)


@dataclass(eq=False, repr=False)
class Robustness(display.Shown):
    """Each result is worked out when it is first asked for. Tables keep the problem's order."""

    problem: DecisionProblem
    samples: int
    seed: int
    time_limit: float | None

    @property
    def small(self) -> bool:
        """Whether the tables with a column for each action or rank are within the limit."""
        return len(self.problem.actions) <= MAX_COMPARED_ACTIONS

    @_result
    def necessary(self) -> pd.DataFrame:
        """``loc[a, b]``: a is at least as good as b under all the compatible weights."""
        return self._relation("necessary")

    @_result
    def possible(self) -> pd.DataFrame:
        """``loc[a, b]``: a is at least as good as b under some compatible weights."""
        return self._relation("possible")

    @_result
    def weight_ranges(self) -> pd.DataFrame:
        """Each weight's ``min`` and ``max`` share. An end may be approached but never reached."""
        ranges = share_ranges.weight_ranges(self.problem)
        return display.ranges_table(ranges, self.problem.encoding.names)

    @_result
    def importance_ranges(self) -> pd.DataFrame:
        """The same for each criterion's weight, the rise of its curve or its Shapley value."""
        ranges = share_ranges.importance_ranges(self.problem, lambda: self.weight_ranges.to_numpy())
        return display.ranges_table(ranges, self.problem.criteria.names)

    @_result
    def can_be_best(self) -> list[Hashable]:
        """The actions that some compatible weights put first, alone or tied. This is exact."""
        # The oracle's weights need not give a nominal criterion's worst level 0.
        is_nominal = self.problem.criteria.nominal
        box = Polytope.of(self.problem).ranges() if is_nominal else self.weight_ranges.to_numpy()
        return self.problem.actions[can_be_best(self.problem, box)].tolist()

    @_result
    def sampled_weights(self) -> pd.DataFrame:
        """Uniform draws from the compatible weights."""
        names = list(self.problem.encoding.names)
        weights = self._sample.weights
        if self.problem.criteria.nominal:
            weights = self.problem.from_worst_levels(weights)
            weights /= weights.sum(axis=1, keepdims=True)
        return pd.DataFrame(weights, columns=names, copy=False)

    @_result
    def rank_acceptability(self) -> pd.DataFrame:
        """The share of the draws in which each action takes each rank. Ties share the better."""
        return self._by_rank(self._rank_shares[0])

    @_result
    def acceptability_error(self) -> pd.DataFrame:
        """The standard error of each acceptability, from the variance between the chains."""
        return self._by_rank(self._rank_shares[1])

    @_result
    def sampling_error(self) -> float:
        """The largest standard error of any acceptability."""
        return float(self._rank_shares[1].max())

    @_result
    def best_share(self) -> pd.Series:
        """The acceptability of rank 1, for a table of any length."""
        return pd.Series(self._first_places[0], self.problem.actions, name="best share")

    @_result
    def next_question(self) -> Question | None:
        """The comparison that would tell most, or None if the draws find none that is open."""
        if (found := self._scores.question(*self._first_places)) is None:
            return None
        first, second = self.problem.actions[list(found[:2])].tolist()
        return Question(first, second, found[2])

    def sections(self, shown: int = display.SHOWN) -> list[display.Section]:
        """Headings with their tables, and sentences without."""
        linear = isinstance(self.problem.value, Linear)
        ranges = self.weight_ranges if linear else self.importance_ranges
        best = self.can_be_best
        names = ", ".join(map(str, best[:shown]))
        parts: list[display.Section] = [
            (f"{'Weights' if linear else 'Importance'} that the statements allow", ranges),
            (f"{display.heading('Can be best', min(shown, len(best)), len(best))}: {names}", None),
        ]
        if self.problem.upper is not None:
            parts.append(("Actions are compared at the midpoints of their intervals.", None))
        if self.small:
            settled = np.triu(self.necessary.to_numpy() | self.necessary.to_numpy().T, 1).sum()
            pairs = len(self.necessary) * (len(self.necessary) - 1) // 2
            parts.append((f"All these weights agree on {settled:,} of {pairs:,} pairs.", None))
        else:
            limit = f"{MAX_COMPARED_ACTIONS:,}"
            parts.append((f"Relations and ranks are left out above {limit} actions.", None))
        if self._can_sample:
            parts += self._sampled_sections(shown)
        return parts

    def _sampled_sections(self, shown: int) -> list[display.Section]:
        table, error = self.best_share.to_frame("first"), ""
        if self.small:
            shares, worse = self.rank_acceptability, self.necessary & ~self.necessary.T
            table["mean rank"] = shares @ shares.columns.to_numpy()
            table["surely as good as"] = self.necessary.sum(axis=1) - 1
            table["surely behind"] = worse.sum(axis=0)
            table = table.sort_values("mean rank", kind="stable")
            error = f" A share's standard error is at most {self.sampling_error:.2g}."
        top = table.sort_values("first", ascending=False, kind="stable").iloc[:shown]
        parts: list[display.Section] = [
            (display.heading("Under sampled weights", len(top), len(table)), top),
            (f"{self.samples:,} weights were drawn uniformly, with seed {self.seed}.{error}", None),
        ]
        if question := self.next_question:
            split = f"{question.share:.0%} of the weights choose {question.first}"
            parts.append((f"Most worth asking next: {question} {split}.", None))
        return parts

    def to_dict(self) -> dict[str, Any]:
        """The results as plain data. A relation lists, for each action, those it is as good as."""
        document: dict[str, Any] = {
            "weight_ranges": display.by_row(self.weight_ranges),
            "importance_ranges": display.by_row(self.importance_ranges),
            "can_be_best": list(map(str, self.can_be_best)),
        }
        names = np.array(list(map(str, self.problem.actions)), dtype=object)
        for key in ("necessary", "possible") if self.small else ():
            rows = getattr(self, key).to_numpy()
            document[key] = {a: names[row].tolist() for a, row in zip(names, rows, strict=True)}
        if not self._can_sample:
            return document
        question = self.next_question
        document |= {
            "samples": self.samples,
            "seed": self.seed,
            "best_share": display.by_name(self.best_share[self.best_share > 0]),
            "next_question": question
            and {"first": str(question[0]), "second": str(question[1]), "share": question.share},
        }
        if self.small:
            shares = self.rank_acceptability.to_numpy().tolist()
            document["rank_acceptability"] = dict(zip(names, shares, strict=True))
            document["sampling_error"] = self.sampling_error
        return document

    @property
    def _can_sample(self) -> bool:
        return len(self.problem.encoding.names) <= MAX_SAMPLED_WEIGHTS

    @cached_property
    def _relations(self) -> Relations:
        return Relations(self.problem)

    @cached_property
    def _sample(self) -> Sample:
        return sample_weights(Polytope.of(self.problem), self.samples, self.seed)

    @cached_property
    def _scores(self) -> SampledScores:
        return SampledScores(self.problem.midpoints, self._sample, self.problem.usual_spans())

    @cached_property
    def _first_places(self) -> tuple[Vector, np.ndarray]:
        return self._scores.first_places()

    @cached_property
    def _rank_shares(self) -> tuple[Vector, Vector]:
        self._check_small("rank_acceptability")
        return self._scores.rank_shares()

    def _check_small(self, what: str) -> None:
        if not self.small:
            raise LimitError(
                f"`{what}` is limited to {MAX_COMPARED_ACTIONS:,} actions, and the table has "
                f"{len(self.problem.actions):,}. `weight_ranges`, `can_be_best`, `best_share` and "
                "`next_question` still work. Or keep only the compared actions and a shortlist."
            )

    def _relation(self, name: str) -> pd.DataFrame:
        self._check_small(name)
        relation = getattr(self._relations, name)
        return pd.DataFrame(relation, self.problem.actions, self.problem.actions, copy=True)

    def _by_rank(self, table: Vector) -> pd.DataFrame:
        ranks = pd.RangeIndex(1, len(table) + 1, name="rank")
        return pd.DataFrame(table, self.problem.actions, ranks, copy=False)
