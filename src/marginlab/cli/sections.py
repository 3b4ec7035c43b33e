"""One part of ``marginlab reproduce``: a table of figures, and remarks on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Section:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    #: Errata, and what the figures show.
    notes: Sequence[str] = ()
    #: Whether our figures agree with the paper's, errata aside. None if it prints none.
    agrees: bool | None = None
