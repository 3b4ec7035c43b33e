"""What the decision maker said, one step at a time."""

import math
from dataclasses import dataclass, field
from typing import Any, Self

import pandas as pd

from marginlab.preferences import Encoding, parse_restrictions

from .actions.space import Action, Question, plain
from .stage import Stage
from .statements import Statement, comparisons

ANSWERS = ("first", "second", "indifferent")


@dataclass(eq=False, repr=False)
class Step:
    """One entry of a dialogue's history, with the state of things after it."""

    #: "answer", "prefer", "indifferent", "rank" or "restrict".
    kind: str
    statements: tuple[Statement, ...]
    #: The actions that it names, from the best down, with equally good ones together.
    levels: list[list[Action]] = field(default_factory=list)
    question: Question | None = None
    answer: str | None = None
    #: Its place in the history, from 1.
    number: int = 0
    stage: Stage = field(init=False)
    #: Figures from a saved file. They are shown again, but prove nothing.
    recorded: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def ordering(cls, kind: str, levels: list[list[Action]]) -> Self:
        return cls(kind, tuple(comparisons(levels, ties=True)), levels)

    @classmethod
    def answering(cls, question: Question, answer: str) -> Self:
        first, second = question[::-1] if answer == "second" else question
        levels = [[first, second]] if answer == "indifferent" else [[first], [second]]
        said = comparisons(levels, ties=True, answered=True)
        return cls("answer", tuple(said), levels, question, answer)

    @classmethod
    def restricting(cls, text: str, encoding: Encoding) -> Self:
        return cls("restrict", tuple(parse_restrictions([text], encoding)))

    @property
    def actions(self) -> list[Action]:
        return [action for level in self.levels for action in level]

    @property
    def weights(self) -> pd.Series:
        return self._figure("weights")

    @property
    def best(self) -> Action:
        return self._figure("best")

    @property
    def max_regret(self) -> float:
        return self._figure("max_regret")

    @property
    def confidence(self) -> float | None:
        return self._figure("confidence")

    def _figure(self, name: str) -> Any:
        from_file = name in self.recorded and not self.stage.assessed
        return self.recorded[name] if from_file else getattr(self.stage, name)

    @property
    def has_figures(self) -> bool:
        """Whether ``best`` and ``max_regret`` are at hand, with no search of the feasible set."""
        return bool(self.recorded) or self.stage.assessed

    def to_dict(self, figures: bool = True) -> dict[str, Any]:
        """What was said and, with ``figures``, the state of things after it."""
        entry: dict[str, Any] = {"kind": self.kind}
        if self.question is not None:
            entry |= {"question": [str(a.name) for a in self.question], "answer": self.answer}
        elif self.levels:
            entry["order"] = [[str(a.name) for a in level] for level in self.levels]
        else:
            entry["text"] = str(self)
        if figures:
            entry |= {"weights": plain(self.weights), "best": str(self.best.name)}
            entry["max_regret"] = finite(self.max_regret)
            if self.stage.guided and self.stage.bayesian.mistakes:
                entry["confidence"] = self.confidence
        return entry

    def __repr__(self) -> str:
        order = (" ~ ".join(str(action.name) for action in level) for level in self.levels)
        return " > ".join(order) or str(self.statements[0])


def finite(bound: float) -> float | None:
    """JSON has no infinity, so a bound that is lost is null."""
    return bound if math.isfinite(bound) else None
