"""What a saved classifier holds, in versions 1 to 4."""

from typing import Annotated, Any, Literal, NotRequired, TypedDict

from msgspec import Meta

from marginlab.solving import ProblemClass, Status

from .data.binary_problems import MAX_CLASSES
from .data.encoding import Column

Scalar = str | int | float | bool | None
Finite = Annotated[float, Meta(ge=-1e308, le=1e308)]
Finites = Annotated[list[Finite], Meta(min_length=1)]


class Items(TypedDict):
    """A mapping, since JSON's own keys can only be text."""

    items: list[tuple[Scalar, Any]]


class SavedScaling(TypedDict):
    centre: Finites
    spread: Finites
    curves: list[tuple[Finites, Finites]]
    both: bool
    #: Not in version 1.
    shift: NotRequired[Finite]


class SavedMeasure(TypedDict):
    mobius: bool
    #: Hexadecimal masks of the attributes.
    sets: Annotated[list[Annotated[str, Meta(pattern=r"^[0-9a-f]+\Z")]], Meta(min_length=1)]
    numbers: Finites
    undetermined: list[int]


class KernelSettings(TypedDict, total=False):
    kernel: str
    gamma: float
    degree: int | float
    coef0: float


class SavedKernel(TypedDict):
    order: int | None
    kernel: KernelSettings
    support: list[Finites]
    coefficients: Finites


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
    #: Each class's side and one b or, for ordered classes, its level and their thresholds.
    signs: list[Annotated[int, Meta(ge=-1, le=MAX_CLASSES)]]
    b: Finite | Finites
    proved: NotRequired[bool]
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
    columns: Annotated[list[Column], Meta(min_length=1)]
    contests: Annotated[list[SavedRule], Meta(min_length=1)]
    #: From version 4, for a model with probabilities.
    slope: NotRequired[Annotated[float, Meta(gt=0, le=1e300)] | None]
