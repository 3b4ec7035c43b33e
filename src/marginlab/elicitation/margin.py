"""The max-margin weights for the statements so far (Carrizosa 3.1), through ``learn_weights``."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from marginlab.files import name_key
from marginlab.preferences import (
    Criteria,
    DecisionProblem,
    Encoding,
    InconsistentPreferences,
    Indifference,
    Preference,
    ValueModel,
    WeightsFit,
    ZeroWeights,
    learn_weights,
)
from marginlab.solving import current_deadline, seconds_until
from marginlab_models import Norm, Rule, as_positive

from .actions.space import Action
from .statements import Comparison, Statement


@dataclass(frozen=True)
class MarginModel:
    """Which margin model gives the weights."""

    norm: Norm
    C: float | str | None
    p: float
    solver: str | None
    formulation: Callable[..., Any] | None
    loss: str | Rule | None
    parameters: Mapping[str, Any] | None

    def fit(self, encoding: Encoding, statements: Sequence[Statement], soft: bool) -> WeightsFit:
        """Raises InconsistentPreferences with some of these very ``statements``."""
        problem, meaning = _compared(encoding, statements)
        model: dict[str, Any] = {"C": self.C, "p": self.p, "loss": self.loss} if soft else {}
        # Under a soft margin, the hard one only tells whether the statements conflict.
        if soft or self.C is None:
            model |= {"formulation": self.formulation, "parameters": self.parameters}
        seconds = seconds_until(current_deadline())
        try:
            return learn_weights(
                problem, self.norm, solver=self.solver, time_limit=seconds, **model
            )
        except InconsistentPreferences as error:
            conflict = [s if isinstance(s, str) else meaning.get(s) for s in error.conflict]
            raise InconsistentPreferences([s for s in conflict if s is not None]) from None
        except ZeroWeights:
            if not soft:
                raise
            # The preferences cancel out, so only the restrictions say anything.
            return self.fit(encoding, problem.restrictions, soft=False)


def as_C(C: Any) -> float | str | None:
    if C is None or (isinstance(C, str) and name_key(C) == "auto"):
        return C and "auto"
    return as_positive(C, 'C (None, "auto" or a number)')


def _compared(
    encoding: Encoding, statements: Sequence[Statement]
) -> tuple[DecisionProblem, dict[Any, Comparison]]:
    """A problem whose table holds the features that were compared; and what its pairs stand for."""
    row: dict[tuple[Action, str], int] = {}
    pairs, meaning = [], {}
    for said in (s for s in statements if isinstance(s, Comparison)):
        ends = [(said.first, "worst"), (said.second, "best")]
        if said.at_midpoints or not said.first.space.has_intervals:
            ends = [(action, "features") for action, _ in ends]
        kind = Indifference if said.tie else Preference
        pairs.append(kind(*(row.setdefault(end, len(row)) for end in ends)))
        meaning[pairs[-1]] = said
    features = [getattr(*end) for end in row]
    prefer = [pair for pair in pairs if isinstance(pair, Preference)]
    if not prefer:
        # With no preference to honour, the weights are the shortest that have a total of 1.
        features += [np.ones(len(encoding.names)), np.zeros(len(encoding.names))]
        prefer.append(Preference(len(row), len(row) + 1))
    problem = DecisionProblem(
        pd.DataFrame(np.array(features)),
        prefer,
        indifferent=[pair for pair in pairs if isinstance(pair, Indifference)],
        scale="none",
        value=_Encoded(encoding),
    )
    problem.restrictions = [s for s in statements if not isinstance(s, Comparison)]
    return problem, meaning


@dataclass(frozen=True)
class _Encoded(ValueModel):
    """A value model for a table that holds its features already."""

    encoding: Encoding

    def encode(self, criteria: Criteria) -> Encoding:
        encoded: Any = copy(self.encoding)
        encoded.features = lambda values: values
        return encoded
