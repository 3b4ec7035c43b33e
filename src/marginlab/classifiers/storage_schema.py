"""What a saved classifier holds, in versions 1 to 3."""

from typing import Any, Literal, NotRequired, TypedDict

from marginlab.solving import ProblemClass, Status

Scalar = str | int | float | bool | None


class Items(TypedDict):
    """A mapping, since JSON's own keys can only be text."""

    items: list[tuple[Scalar, Any]]


class SavedColumn(TypedDict):
    name: Scalar
    levels: list[str] | None
    ordered: bool
    fill: list[float]


class SavedScaling(TypedDict):
    centre: list[float]
    spread: list[float]
    curves: list[tuple[list[float], list[float]]]
    both: bool
    #: Not in version 1.
    shift: NotRequired[float]


class SavedMeasure(TypedDict):
    mobius: bool
    #: Hexadecimal masks of the attributes.
    sets: list[str]
    numbers: list[float]
    undetermined: list[int]


class KernelSettings(TypedDict, total=False):
    kernel: str
    gamma: float
    degree: int | float
    coef0: float


class SavedKernel(TypedDict):
    order: int | None
    kernel: KernelSettings
    support: list[list[float]]
    coefficients: list[float]


class SavedSolution(TypedDict):
    status: Status
    solver: str
    problem_class: ProblemClass
    message: str
    objective: float | None
    bound: float | None
    violation: float | None
    gap: float | None
    iterations: int | None
    seconds: float


class SavedRule(TypedDict):
    signs: list[Literal[1, 0, -1]]
    b: float
    tie: Literal[1, -1]
    scaling: SavedScaling
    solution: SavedSolution
    #: It has one of these two.
    measure: NotRequired[SavedMeasure]
    kernel: NotRequired[SavedKernel]


class Document(TypedDict):
    estimator: str
    parameters: dict[str, Scalar | list[Any] | Items]
    chosen: dict[str, Scalar | list[Any] | Items] | None
    classes: list[str | int | float | bool]
    named: bool
    impute: bool
    columns: list[SavedColumn]
    contests: list[SavedRule]
