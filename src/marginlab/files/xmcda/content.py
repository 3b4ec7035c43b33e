"""What XMCDA files can say, as plain data."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import pandas as pd

#: One criterion, for its Shapley value, or two, for their interaction.
Subject = str | tuple[str, ...]


class Comparison(NamedTuple):
    """The index of ``first`` is at least that of ``second`` plus ``threshold``, or equals it."""

    first: Subject
    second: Subject
    threshold: float = 0.0
    equal: bool = False


class Interval(NamedTuple):
    """An end that is not stated is infinite."""

    subject: Subject
    lower: float
    upper: float


@dataclass
class Xmcda:
    """What some XMCDA files say. Everything goes by its id, and nothing inactive is in it."""

    table: pd.DataFrame | None = None
    alternatives: list[str] = field(default_factory=list)
    criteria: list[str] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)  # the longer names of ids that have one
    inactive: dict[str, set[str]] = field(default_factory=dict)  # by "alternative", "criterion"
    minimize: list[str] = field(default_factory=list)
    ordinal: dict[str, list[str]] = field(default_factory=dict)  # levels, worst first
    nominal: list[str] = field(default_factory=list)
    prefer: list[tuple[str, str]] = field(default_factory=list)  # better first
    thresholds: dict[tuple[str, str], float] = field(default_factory=dict)  # of those pairs
    indifferent: list[tuple[str, str]] = field(default_factory=list)
    ranking: dict[str, float] = field(default_factory=dict)  # 1 is best
    grades: dict[str, str] = field(default_factory=dict)  # categories, in no stated order
    capacity: dict[frozenset[str], float] = field(default_factory=dict)  # Möbius masses
    shapley: dict[str, float] = field(default_factory=dict)
    k_additivity: int | None = None
    segments: int | dict[str, int] | None = None  # of the value curves
    shapley_preorder: list[Comparison] = field(default_factory=list)
    interaction_preorder: list[Comparison] = field(default_factory=list)
    shapley_intervals: list[Interval] = field(default_factory=list)
    interaction_intervals: list[Interval] = field(default_factory=list)
    parameters: dict[str, float | str] = field(default_factory=dict)
    unread: list[str] = field(default_factory=list)  # a sentence for each part left out
    files: list[Path] = field(default_factory=list)
