"""An instance: named data, from which a builder gets its inputs."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from marginlab.errors import InputError
from marginlab.preferences import DecisionProblem
from marginlab_models import Matrix

from ..fingerprint import Pickled
from .generators import Data


@dataclass(frozen=True)
class Instance:
    name: str
    #: A function that returns the data. Where a study may have many and large ones, it is pickled.
    source: Callable[[], Data] | Pickled
    holds: Collection[str]
    #: The name of the entry that it came from, by which a formulation can choose it.
    group: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict)
    files: Collection[Path] = ()

    @classmethod
    def of(cls, name: Any, data: Data, files: Collection[Path] = ()) -> Self:
        return cls(str(name), partial(dict, data), tuple(data), str(name), files=files)

    def make(self) -> Data:
        return (self.source.load() if isinstance(self.source, Pickled) else self.source)()

    def pickled(self) -> Pickled:
        if isinstance(self.source, Pickled):
            return self.source
        return Pickled.of(self.source, f"The instance {self.name}")


def problem_data(problem: DecisionProblem) -> Data:
    """The rows and the cone that ``learn_weights`` would solve for, ties included."""
    names, differences = problem.encoding.names, problem.differences()
    if differences.empty:
        raise InputError(
            "No action is said to be better than another. Give pairs, ranks or grades."
        )
    families = problem.families(soft=False)
    pairs = [np.transpose(f.pairs(f.all_ids())) for f in families if not f.two_sided]
    data = {
        "differences": differences,
        "lower": Matrix(problem.features.lower, names),
        "upper": Matrix(problem.features.upper, names),
        "pairs": np.vstack(pairs),
        "cone": problem.cone,
    }
    if chain := [f.take(f.all_ids()) for f in families if f.two_sided]:
        ties = [f.take(f.all_ids()) for f in problem.families(soft=True) if f.two_sided]
        data |= {
            "tie_chain": np.vstack(chain),
            "ties": pd.DataFrame(np.vstack(ties), columns=list(names)),
        }
    if (said := problem.statements).respondents is not None and not said.orders:
        data["respondents"] = said.pair_people
    if problem.statements.is_weighted:
        weighted = problem.families(soft=True, weighted=True)
        for key, tied in (("pair_weights", False), ("tie_weights", True)):
            if weights := [f.weights(f.all_ids()) for f in weighted if f.two_sided == tied]:
                data[key] = np.concatenate(weights)
    return data
