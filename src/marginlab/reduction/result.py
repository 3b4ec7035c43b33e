"""A builder's model with its solution, as the driver's callers get it."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from marginlab.solving import Solution, Vector, compile_model
from marginlab_models import Part, RowSet

from .memory import free_dropped, note_dropped
from .programs.answer import Answer, SolvedRows
from .reading.base import unbuilt_model
from .reading.row_model import Reading
from .reading.row_sets import is_unlisted
from .route import Route

#: A model with fewer bytes of arrays than this may wait for Python's own collector.
_LARGE = 100_000


@dataclass
class Result:
    """A builder's model, and what became of it."""

    solution: Solution
    #: It has every row and the optimum's values, though rows are built only when read.
    model: Any
    route: Route
    #: The weights that were asked for; NaN without an optimum.
    x: Vector
    #: Whether they are the only optimal ones. None if that was not asked, or is left open.
    unique: bool | None = None
    parts: Sequence[Part] = ()
    #: Unless the Pyomo model itself was solved: its arrays, and their solution.
    reading: Reading | None = None
    answer: Answer | None = None
    #: For a quadratic over a box, whose variables stand for rows: their reduced costs.
    reduced_costs: Vector | None = None
    #: About how many bytes of arrays the model holds.
    nbytes: int = 0
    #: The ``Build`` that made the model.
    build: Any = None

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        if self.nbytes and not is_finalizing() and self.nbytes > _LARGE:
            note_dropped(self.model, self.nbytes)
            vars(self).clear()
            free_dropped()

    @property
    def is_from_arrays(self) -> bool:
        """Whether the engine solved the rows, so that nothing read them one by one."""
        return self.answer is not None and bool(self.answer.batches)

    @property
    def row_sets(self) -> list[RowSet]:
        return [part for part in self.parts if isinstance(part, RowSet)]

    def solved_rows(self, part: RowSet) -> list[SolvedRows] | None:
        """What a call of ``add_rows`` came to, if the engine solved it."""
        if self.reading is None or self.answer is None or not self.answer.has_point:
            return None
        return self.reading.by_row_set(self.answer.families)[part]

    def is_unlisted(self, part: RowSet) -> bool:
        """Whether the engine took its rows straight from the driver's table."""
        return self.reading is not None and is_unlisted(part)

    def whole_model(self) -> Any:
        """With every row built. A detached result builds it again, and loads its values."""
        model, parts, answer = self.model, self.parts, self.answer if self.model is None else None
        if answer is not None:
            model, parts = unbuilt_model(self.build)
            if answer.families:
                Reading(model, parts).load(answer.z, answer.families, None)
        for part in parts:
            part.build()
        if answer is not None and not answer.families:
            compiled = compile_model(model)
            compiled.load(answer.z[: compiled.program.columns])
        return model

    def detached(self) -> Result:
        """A copy that can be pickled, which Pyomo models with local rules cannot."""
        if self.model is None:
            return self
        point = self.solution.point
        answer = replace(self.answer, program=None) if self.answer else None
        answer = answer or Answer(self.solution, (), np.zeros(0) if point is None else point.x)
        return replace(self, model=None, parts=(), reading=None, answer=answer, nbytes=0)


class Fitted:
    """What a fit shows of its ``result``. It can be pickled, and then rebuilds its model."""

    result: Result

    @property
    def solution(self) -> Solution:
        return self.result.solution

    @property
    def route(self) -> Route:
        """How the model was solved, and why."""
        return self.result.route

    @cached_property
    def model(self) -> Any:
        """The whole Pyomo model, with its values."""
        return self.result.whole_model()

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if name != "model"}
        return state | {"result": self.result.detached()}
