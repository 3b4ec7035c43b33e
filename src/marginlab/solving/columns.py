"""Numbers the Pyomo variables that a model's terms hold, and reads their domains."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count
from typing import Any

import numpy as np

from marginlab.errors import InputError
from marginlab_models import check_time

from .program import Indices, Mask, Vector

#: So many terms or variables take a few hundredths of a second.
_SLICE = 50_000
#: A bound such as 0.1 * 30 is this near to the whole number that it means.
_NEARLY_WHOLE = 1e-9


class Columns:
    """Free variables count from 0 in order of appearance, and fixed ones from −2 downwards.

    None stands for the number 1, and is −1. A variable in ``always`` gets a column even if fixed.
    """

    def __init__(self, occurrences: list[Any], always: list[Any]) -> None:
        occurrences = [None, *occurrences, *always]
        self._rank: dict[int, int] = defaultdict(count().__next__)
        ranks = np.concatenate([self._ranks(map(id, part)) for part in slices(occurrences)])
        first = np.maximum.accumulate(ranks).searchsorted(np.arange(1, len(self._rank)))
        distinct, kept = [occurrences[k] for k in first.tolist()], set(map(id, always))
        self.variables = [v for v in distinct if not v.fixed or id(v) in kept]
        self._number = np.arange(-1, len(distinct))
        #: The value of each negative number, which indexes it from the end.
        self.fixed_values = np.ones(1)
        if len(self.variables) < len(distinct):
            fixed = [v for v in distinct if v.fixed and id(v) not in kept]
            self._number[self._ranks(map(id, self.variables))] = np.arange(len(self.variables))
            self._number[self._ranks(map(id, fixed))] = -2 - np.arange(len(fixed))
            self.fixed_values = np.array([*(v.value for v in reversed(fixed)), 1.0], dtype=float)
        #: The number of each occurrence.
        self.found = self._number[ranks[1:]]

    def _ranks(self, keys: Iterable[int]) -> Indices:
        return np.fromiter(map(self._rank.__getitem__, keys), np.intp)

    def of(self, keys: Iterable[int]) -> Indices:
        """The numbers of the variables with these ids."""
        return self._number[self._ranks(keys)]

    def domains(self) -> tuple[Vector, Vector, Mask]:
        """The lower and the upper bounds, and which variables are integer."""
        variables = self.variables
        pairs = [
            (v.value, v.value) if v.fixed else v.bounds for part in slices(variables) for v in part
        ]
        lower, upper = np.array(pairs, dtype=float).reshape(-1, 2).T
        whole = {key: _is_integer(v) for key, v in {id(v.domain): v for v in variables}.items()}
        integer = np.zeros(len(variables), bool)
        if any(whole.values()):
            integer[:] = [whole[id(v.domain)] for v in variables]
            # An integer's bounds are whole, or a point that is moved onto one would be fractional.
            inward = integer & np.array([not v.fixed for v in variables], dtype=bool)
            lower[inward] = np.ceil(lower[inward] - _NEARLY_WHOLE) + 0.0
            upper[inward] = np.floor(upper[inward] + _NEARLY_WHOLE)
        return np.fmax(lower, -np.inf), np.fmin(upper, np.inf), integer


def _is_integer(variable: Any) -> bool:
    if not (variable.is_integer() or variable.is_continuous()):
        raise InputError(f"The domain of {variable.name} is neither an interval nor integers.")
    return variable.is_integer()


def slices(items: list[Any]) -> Iterator[list[Any]]:
    """A list in one or more parts, with a look at the clock before each."""
    for start in range(0, len(items) or 1, _SLICE):
        check_time()
        yield items if len(items) <= _SLICE else items[start : start + _SLICE]
