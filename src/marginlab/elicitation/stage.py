"""The state of a dialogue after some statements. Each figure is worked out when it is asked for."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from marginlab.preferences import (
    InconsistentPreferences,
    WeightsFit,
    is_time_limit,
    within_time_limit,
)
from marginlab.solving import NotOptimal, Vector

from .actions.space import Action, Question
from .margin import MarginModel
from .regret.minimax_regret import MinimaxRegret, Recommendation
from .statements import Comparison, Statement


class Stage:
    def __init__(
        self,
        minimax: MinimaxRegret,
        margin: MarginModel,
        before: Stage | None,
        added: Sequence[Statement],
        answered: bool = False,
    ) -> None:
        self.minimax, self.space, self.margin, self.before = minimax, minimax.space, margin, before
        self.added, self.time_limit = tuple(added), minimax.time_limit
        self.encoding = self.space.problem.encoding
        #: Whether we choose the questions. Until then the recommendation is the paper's proposal.
        self.guided: bool = answered or (before is not None and before.guided)
        #: Statements that cannot all hold, if there are any.
        self.conflict: list[Statement] = before.conflict if before else []
        #: The last stage that was reached other than by an answer.
        self.anchor: Stage = before.anchor if answered and before else self
        self._recommendations: dict[tuple[bool, float], Recommendation] = {}

    @cached_property
    def statements(self) -> tuple[Statement, ...]:
        """All so far. Listing them for each step of a long file would take quadratic memory."""
        stages = [self]
        while stages[-1].before is not None:
            stages.append(stages[-1].before)
        return tuple(said for stage in reversed(stages) for said in stage.added)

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
        """Look for one."""
        if self.statements and not self.conflict:
            try:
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
        if (z := self.minimax.inner_point(self.statements)) is None:
            raise error
        omega = z / self.space.unit
        return pd.Series(omega / omega.sum(), list(self.encoding.names), name="weight")

    @cached_property
    def _hard_fit(self) -> WeightsFit:
        return self.margin.fit(self.encoding, self.statements, soft=False)

    @cached_property
    @within_time_limit
    def fit(self) -> WeightsFit:
        if self.margin.C is None:
            return self._hard_fit
        return self.margin.fit(self.encoding, self.statements, soft=True)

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
            return self.statements
        if self.anchor is not self and self.anchor.conflict:
            return self.anchor._consistent + self.statements[len(self.anchor.statements) :]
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
        return (self.guided, self.minimax.tolerance) in self._recommendations

    @property
    @within_time_limit
    def _recommendation(self) -> Recommendation:
        key = self.guided, self.minimax.tolerance
        if key not in self._recommendations:
            # The weights only narrow, so a bound from before still holds.
            known = list(self._recommendations.values())
            if self.before is not None and not self.conflict:
                known[:0] = self.before._recommendations.values()
            about = None if self.guided else self.proposal
            self._recommendations[key] = self.minimax.assess(self._consistent, about, known)
        return self._recommendations[key]

    @property
    def best(self) -> Action:
        return self._recommendation.best if self.guided and not self.conflict else self.proposal

    @property
    def max_regret(self) -> float:
        return math.inf if self.conflict else self._recommendation.bound

    def ask(self) -> Question | None:
        self.guided = True
        return self._recommendation.question
