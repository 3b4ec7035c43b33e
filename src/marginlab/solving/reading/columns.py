"""Numbers the Pyomo variables that a model's terms hold, and reads their domains."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, count
from typing import Any

import numpy as np
import pandas as pd

from marginlab.errors import InputError
from marginlab_models import check_time

from ..programs.program import Indices, Mask, Vector

#: A table of this many variables fits in the processor's cache. It grows if there are more.
_USUAL_COUNT = 4000
#: So many terms or variables take a few hundredths of a second.
_SLICE = 50_000
#: So few items are not worth an array, or a look at the clock.
_FEW = 300
#: A bound such as 0.1 * 30 is this near to the whole number that it means.
_NEARLY_WHOLE = 1e-9


class Columns:
    """Free variables count from 0 in order of appearance, and fixed ones from −2 downwards.

    None stands for the number 1, and is −1. A variable in ``always`` gets a column even if fixed.
    """

    def __init__(self, terms: list[Any], others: list[Any], always: list[Any]) -> None:
        distinct, ranks = _ranked([None, *terms, *others, *always])
        kept = set(map(id, always))
        try:
            self._fixed = [v for v in distinct[1:] if v.fixed and id(v) not in kept]
        except AttributeError as error:
            raise InputError(
                f"A linear expression holds {error.obj}, which is no variable. `dot` takes only "
                "variables, so write a sum of other terms with `sum`."
            ) from None
        self.variables = distinct[1:]
        #: The number of each occurrence.
        self.found = ranks[1:] - 1
        if self._fixed:
            self.variables = [v for v in self.variables if not v.fixed or id(v) in kept]
            self.found = self.of(map(id, distinct))[ranks[1:]]
        #: The value of each negative number, which indexes it from the end.
        self.fixed_values = np.array([*(v.value for v in reversed(self._fixed)), 1.0], dtype=float)

    @cached_property
    def _by_key(self) -> dict[int, int]:
        in_order = [*reversed(self._fixed), None, *self.variables]
        return dict(zip(map(id, in_order), count(-1 - len(self._fixed))))

    def of(self, keys: Iterable[int]) -> Indices:
        """The numbers of the variables with these ids."""
        return np.fromiter(map(self._by_key.__getitem__, keys), np.intp)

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


def _ranked(items: list[Any]) -> tuple[list[Any], Indices]:
    """The distinct objects in order of appearance, and each item's place among them."""
    if len(items) < _FEW:
        distinct = dict(zip(keys := list(map(id, items)), items, strict=True))
        place = dict(zip(distinct, count()))
        return list(distinct.values()), np.array([place[key] for key in keys], np.intp)
    # An array of objects holds their addresses, which tell millions of them apart at once.
    objects = np.fromiter(items, object, len(items))
    check_time()
    ranks = pd.factorize(np.frombuffer(objects.tobytes(), np.intp), size_hint=_USUAL_COUNT)[0]
    highest = np.maximum.accumulate(ranks)
    return objects[highest.searchsorted(np.arange(highest[-1] + 1))].tolist(), ranks


def _is_integer(variable: Any) -> bool:
    if not (variable.is_integer() or variable.is_continuous()):
        raise InputError(f"The domain of {variable.name} is neither an interval nor integers.")
    return variable.is_integer()


def slices(items: list[Any], size: int = _SLICE) -> Iterator[list[Any]]:
    """A list in one or more parts, with a look at the clock before each."""
    for start in range(0, len(items) or 1, size):
        check_time()
        yield items if len(items) <= size else items[start : start + size]


def timed(items: list[Any]) -> Iterable[Any]:
    """The items, with a look at the clock now and then if they are many."""
    return items if len(items) < _FEW else chain.from_iterable(slices(items, _FEW))
