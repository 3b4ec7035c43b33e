"""What a saved dialogue holds, in versions 1 to 3. Actions and objectives go by name."""

from typing import NotRequired, Required, TypedDict

FORMAT_VERSION = 3


class Problem(TypedDict):
    kind: str
    objectives: list[str]
    minimize: list[str]
    weights: list[str]
    ranges: list[float]
    scale: list[float]
    unscaled: bool
    intervals: bool


class Settings(TypedDict):
    tolerance: float
    norm: str | None
    C: float | str | None
    p: float
    seed: int
    restrictions: list[str]
    #: Version 2 has these two. The second names the settings that are code.
    loss: NotRequired[str | None]
    not_stored: NotRequired[list[str]]
    #: From version 3.
    mistakes: NotRequired[float]


class SavedAction(TypedDict):
    name: str
    objectives: dict[str, int | float | bool | str]
    decision: NotRequired[dict[str, int | float]]


class SavedStep(TypedDict, total=False):
    """An answer has a question, a restriction a text, and any other step an order."""

    kind: Required[str]
    question: tuple[str, str]
    answer: str
    text: str
    order: list[list[str]]
    #: The figures after it, if they were at hand.
    weights: dict[str, float]
    best: str
    max_regret: float | None
    confidence: float | None


class SavedKnapsack(TypedDict):
    items: list[str]
    profits: list[list[float]]
    upper: list[list[float]] | None
    weights: list[list[float]]
    capacity: list[float]
    #: From version 3: those of a Choquet or a Piecewise value.
    order: NotRequired[int]
    segments: NotRequired[int | dict[str, int]]


class Document(TypedDict):
    problem: Problem
    settings: Settings
    actions: list[SavedAction]
    steps: list[SavedStep]
    knapsack: NotRequired[SavedKnapsack]
    #: From version 3, for people to read: what its bounds assume, and the steps set aside.
    assumption: NotRequired[str]
    doubtful: NotRequired[list[int]]
