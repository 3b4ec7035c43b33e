"""What the methods share. Each works in short steps, so that it can be stopped after any."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from marginlab.solving import Vector

from .subproblem import Answer


class Method(ABC):
    #: How the result names it.
    name: str
    #: Whether it has run to its end.
    finished = False
    #: By objective, the most that any feasible point can be ahead of the finished result.
    resolution: Vector

    @abstractmethod
    def steps(self) -> Iterator[str]:
        """Do the work, and say after each step how far it is."""

    @abstractmethod
    def found(self) -> list[Answer]:
        """The nondominated points so far."""


def ranges_of(answers: list[Answer]) -> Vector:
    """Each objective's range over some points. Where there is none, its size, and then 1.

    No range is so small beside its values that rounding would be a noticeable share of it.
    """
    Y = np.array([answer.y for answer in answers])
    extent, size = np.ptp(Y, axis=0), np.abs(Y).max(axis=0)
    return np.where(
        extent > 1e-13 * size, np.maximum(extent, 1e-7 * size), np.where(size > 1e-12, size, 1.0)
    )
