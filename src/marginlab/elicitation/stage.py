"""The state of a dialogue after some statements. Each figure is worked out when it is asked for."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from marginlab.preferences import InconsistentPreferences, WeightsFit
from marginlab.solving import NotOptimal, Vector, is_time_limit, within_time_limit

from .actions.space import Action, Question
from .margin import MarginModel
from .mistakes.bayesian import Bayesian, Belief
from .regret.minimax_regret import Recommendation
from .regret.region import Region
from .statements import Comparison, Statement, split_answers


class Stage:
    def __init__(
        self,
        bayesian: Bayesian,
        margin: MarginModel,
        before: Stage | None,
        added: Sequence[Statement],
        answered: bool = False,
    ) -> None:
        self.bayesian, self.minimax, self.space = bayesian, bayesian.minimax, bayesian.space
        self.margin, self.before, self.added = margin, before, tuple(added)
        self.encoding = self.space.problem.encoding
        #: Whether we choose the questions. Until then the recommendation is the paper's proposal.
        self.guided: bool = answered or (before is not None and before.guided)
        #: Statements that cannot all hold, if there are any.
        self.conflict: list[Statement] = before.conflict if before else []
        #: The last stage that was reached other than by an answer.
        self.last_stated: Stage = before.last_stated if answered and before else self
        self._recommendations: dict[tuple[bool, float], Recommendation] = {}
        self._beliefs: dict[float, Belief] = {}

    @property
    def time_limit(self) -> float | None:
        return self.minimax.time_limit

    @cached_property
    def statements(self) -> tuple[Statement, ...]:
        """All so far. Listing them for each step of a long file would take quadratic memory."""
        stages = [self]
        while stages[-1].before is not None:
            stages.append(stages[-1].before)
        return tuple(said for stage in reversed(stages) for said in stage.added)

    @property
    def _allows_slips(self) -> bool:
        """After a conflict nothing is proved, so there is nothing that a slip could spoil."""
        return self.bayesian.mistakes > 0 and self.guided and not self.conflict

    @property
    def kept(self) -> tuple[Statement, ...]:
        """The statements, without the answers that are set aside."""
        return self._kept if self._allows_slips else self.statements

    @cached_property
    @within_time_limit
    def _kept(self) -> tuple[Statement, ...]:
        has_answers = split_answers(self.statements)[1]
        return self.bayesian.kept(self.statements) if has_answers else self.statements

    @property
    def doubtful(self) -> list[Comparison]:
        kept = set(split_answers(self.kept)[1])
        return [answer for answer in split_answers(self.statements)[1] if answer not in kept]

    def use(self, margin: MarginModel) -> None:
        """Have the weights come from another margin model."""
        if margin != self.margin:
            self.margin = margin
            for figure in ("fit", "weights", "proposal", "_consistent"):
                vars(self).pop(figure, None)
            self._recommendations = {
                k: o for k, o in self._recommendations.items() if k[0] and not self.conflict
            }

    @within_time_limit
    def has_conflict(self) -> bool:
        """Look for one. Answers that may be slips are set aside instead."""
        if self.statements and not self.conflict:
            try:
                firm, answers = split_answers(self.statements)
                fallible = self._allows_slips and answers
                if fallible and firm:
                    self.margin.fit(self.encoding, firm, soft=False)
                if not fallible or self.space.has_intervals:
                    _ = self._hard_fit
            except InconsistentPreferences as error:
                self.conflict = error.conflict
            except NotOptimal as error:
                self._without_margin(error)
        return bool(self.conflict)

    def is_refused(self) -> bool:
        """Whether it holds a conflict from which the margin model cannot go on."""
        if self.has_conflict() and self.margin.C is not None:
            try:
                _ = self.fit
                return False
            except InconsistentPreferences as error:  # the restrictions alone
                self.conflict = error.conflict
        return bool(self.conflict)

    def _without_margin(self, error: NotOptimal) -> pd.Series:
        """Weights, where answers have left so little room that the margin is lost in rounding."""
        if not self.guided or is_time_limit(error):
            raise error
        if (z := self.minimax.inner_point(self.kept)) is None:
            raise error
        omega = z / self.space.unit
        return pd.Series(omega / omega.sum(), list(self.encoding.names), name="weight")

    @cached_property
    def _hard_fit(self) -> WeightsFit:
        return self.margin.fit(self.encoding, self.kept, soft=False)

    @cached_property
    @within_time_limit
    def fit(self) -> WeightsFit:
        if self.margin.C is None:
            return self._hard_fit
        return self.margin.fit(self.encoding, self.kept, soft=True)

    @cached_property
    @within_time_limit
    def weights(self) -> pd.Series:
        try:
            return self.fit.weights
        except NotOptimal as error:
            return self._without_margin(error)

    @property
    def _z(self) -> Vector:
        z = self.weights.to_numpy() * self.space.unit
        return z / (z @ self.space.normal)

    @cached_property
    @within_time_limit
    def proposal(self) -> Action:
        return self.space.undominated(self.space.optimum(self._z)[0])

    @cached_property
    def _consistent(self) -> tuple[Statement, ...]:
        """After a conflict, questions go by what the soft weights honour, and by later answers."""
        if not self.conflict:
            return self.kept
        if (stated := self.last_stated) is not self and stated.conflict:
            return stated._consistent + self.statements[len(stated.statements) :]
        z = self._z

        def honoured(said: Statement) -> bool:
            if not isinstance(said, Comparison):
                return True
            lead = said.lead @ z
            return bool(np.abs(lead) < 1e-12 if said.tie else lead > 1e-7)

        return tuple(filter(honoured, self.statements))

    @property
    def assessed(self) -> bool:
        """Whether ``best`` and ``max_regret`` are at hand."""
        if self.conflict:
            return "proposal" in vars(self)
        if (belief := self._beliefs.get(self.minimax.tolerance)) and not belief.fits:
            return True
        return (self.guided, self.minimax.tolerance) in self._recommendations

    @property
    @within_time_limit
    def _recommendation(self) -> Recommendation:
        key = self.guided, self.minimax.tolerance
        if key not in self._recommendations:
            known, before = list(self._recommendations.values()), self.before
            # Where the weights have only narrowed, a bound from before still holds.
            if before and before._recommendations and self._narrows(before):
                known[:0] = before._recommendations.values()
            about = (
                self._belief.best if self._allows_slips else None if self.guided else self.proposal
            )
            self._recommendations[key] = self.minimax.assess(
                self._consistent, about, known, self.guided
            )
        return self._recommendations[key]

    def _narrows(self, before: Stage) -> bool:
        return not self.conflict and set(map(id, before.kept)) <= set(map(id, self.kept))

    @property
    @within_time_limit
    def _belief(self) -> Belief:
        tolerance = self.minimax.tolerance
        if tolerance not in self._beliefs:
            self._beliefs[tolerance] = self.bayesian.assess(self.statements, self.doubtful)
        return self._beliefs[tolerance]

    @property
    def best(self) -> Action:
        if self._allows_slips:
            return self._belief.best
        return self._recommendation.best if self.guided and not self.conflict else self.proposal

    @property
    def max_regret(self) -> float:
        return self._recommendation.bound if self.fits else math.inf

    @property
    def proved(self) -> bool:
        if self._allows_slips and not self._belief.settled:
            return False
        return self.max_regret <= self.minimax.tolerance

    @property
    @within_time_limit
    def confidence(self) -> float | None:
        if not self.fits:
            return None
        if self._allows_slips:
            return self._belief.confidence
        return 1.0 if self.proved else self.bayesian.confidence(self.statements, self.best)

    @property
    def fits(self) -> bool:
        return self._belief.fits if self._allows_slips else not self.conflict

    @property
    @within_time_limit
    def weight_ranges(self) -> Vector:
        """The least and the greatest share of each row of ``shown_weights``."""
        region, per = Region(self.space).extended(self._consistent), 1 / self.space.unit
        rows = self.space.shown_weights.to_numpy() * per
        ends = [[sign * region.highest(sign * row, per)[0] for sign in (-1, 1)] for row in rows]
        return np.clip(np.sort(ends), 0.0, 1.0) + 0.0

    @within_time_limit
    def ask(self) -> Question | None:
        self.guided = True
        if self._allows_slips and not self._belief.settled:
            return self._belief.question
        question = self._recommendation.question
        return None if question and self.bayesian.is_futile(question, self.doubtful) else question
