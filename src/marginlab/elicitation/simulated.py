"""A simulated decision maker, for trials and demonstrations."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from marginlab.errors import InputError
from marginlab.files import match_keys
from marginlab.preferences import as_seed
from marginlab.solving import limited_to
from marginlab_models import as_matrix

from .actions.space import Action, Question
from .dialogue import Elicitation, as_mistakes
from .regret.region import Region


class SimulatedDecisionMaker:
    """Answers by fixed weights, which the dialogue never sees.

    ``weights`` gives what one unit of each objective is worth, in order or by name; a minimised
    objective counts against an action. Under value curves or a capacity they are that model's own.
    A share ``mistakes`` of its answers is reversed, at random from ``seed``.
    """

    def __init__(
        self, dialogue: Elicitation, weights: Any, mistakes: float = 0.0, seed: int = 0
    ) -> None:
        self.mistakes, self._random = as_mistakes(mistakes), np.random.default_rng(as_seed(seed))
        self.dialogue, space = dialogue, dialogue.space
        names = list(map(str, space.problem.encoding.names))
        if isinstance(weights, Mapping | pd.Series):
            given = match_keys({str(k): v for k, v in weights.items()}, names, "weight")
            weights = [given.get(name, 0.0) for name in names]
        values = as_matrix([weights], "The simulated weights").values[0]
        if len(values) != len(names):
            raise InputError(f"Give {len(names)} weights ({', '.join(names)}), not {len(values)}.")
        z = values * space.feature_units * space.unit
        if not z @ space.normal > 0 or not Region(space).admits(z[None] / (z @ space.normal))[0]:
            raise InputError(
                "The simulated weights must not all be 0, and more of a good thing must never be "
                "worse. For a cost, give a positive weight and minimise it."
            )
        self._z = z / (z @ space.normal)

    def value(self, action: Action) -> float:
        """In the units of regret, from an arbitrary origin."""
        return float(self._z @ self.dialogue.space.points[action.index])

    def choose(self, question: Question) -> str:
        lead = self.value(question.first) - self.value(question.second)
        if self._random.random() < self.mistakes:
            lead = -lead
        return "indifferent" if abs(lead) < 1e-13 else "first" if lead > 0 else "second"

    def regret(self, action: Action) -> float:
        """What the action truly loses to the best one."""
        with limited_to(self.dialogue.time_limit):
            best = self.dialogue.space.optimum(self._z)[0]
        return max(self.value(best) - self.value(action), 0.0)

    def play(self) -> Elicitation:
        """Answer every question."""
        while (question := self.dialogue.next_question()) is not None:
            self.dialogue.answer(self.choose(question))
        return self.dialogue
