"""What the engine takes, and what it gives back."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..program import Vector
from ..solution import Solution
from . import choice
from .batch import Batch
from .rows import Rows
from .soft_guess import Guess


@dataclass(frozen=True)
class RowModel:
    """A formulation as the engine sees it: rows over a vector x, and a way to build the model."""

    families: Sequence[Rows]
    #: The Pyomo model for one batch of each family. Slacks, if any, are in the same order.
    build: Callable[[Sequence[Batch]], Any]
    #: The model's variables that make up x.
    variables: Callable[[Any], list[Any]]
    #: The price C of a unit of shortfall, or None if every row must hold.
    cost: float | None = None
    p: float = 1.0
    #: Where optima may not be unique, the variables whose Euclidean norm decides among them.
    shortest: Callable[[Any], Any] | None = None
    #: For models in which x is not a list of variables: x from a solution, and a guess at it.
    point: Callable[[Solution, Sequence[Batch]], Vector] | None = None
    guess: Callable[[], Guess] | None = None
    #: For a dual: the primal over the same rows, from which x is guessed.
    primal: RowModel | None = None

    @property
    def count(self) -> int:
        return sum(rows.count for rows in self.families)

    @property
    def width(self) -> int:
        return self.families[0].width

    def every_row(self) -> list[Batch]:
        choice.check_size(self.count, self.families)
        return [Batch.plain(rows, rows.all_ids()) for rows in self.families]


@dataclass(frozen=True)
class Result:
    """The last model and its solution, with figures that hold for all rows if it is optimal."""

    solution: Solution
    model: Any
    batches: Sequence[Batch]
    x: Vector
    unique: bool | None = None

    @property
    def whole(self) -> bool:
        return all(len(batch.ids) == batch.rows.count for batch in self.batches)

    def by_batch(self, values: Vector) -> list[Vector]:
        return np.split(values, np.cumsum([len(batch.weights) for batch in self.batches])[:-1])

    def with_solution(self, **changes: Any) -> Result:
        return replace(self, solution=replace(self.solution, **changes))
