"""What a builder takes, read from its signature, and the values of its own parameters to try."""

import inspect
import math
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np

from marginlab.errors import InputError, LimitError, suggestion

Builder = Callable[..., Any]

MAX_GRID_POINTS = 10_000


def builder_name(builder: Builder) -> str:
    return getattr(getattr(builder, "func", builder), "__name__", "the formulation")


def keywords(builder: Builder) -> Mapping[str, inspect.Parameter]:
    if not callable(builder):
        raise InputError(f"formulation must be a function that builds a model, not {builder!r}.")
    return (_parameters if inspect.isfunction(builder) else _parameters.__wrapped__)(builder)


@lru_cache(maxsize=32)
def _parameters(builder: Builder) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(builder).parameters


def takes(builder: Builder, name: str) -> bool:
    parameters = keywords(builder)
    return name in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values())


def check_parameters(builder: Builder, parameters: Any, reserved: Collection[str]) -> None:
    """Refuse a parameter that the builder lacks, or that has an argument of its own."""
    if not isinstance(parameters, Mapping):
        raise InputError(f"parameters must map a builder's keywords to values, not {parameters!r}.")
    for name in parameters:
        if name in reserved:
            raise InputError(f"{name} is set for the builder already, so it cannot be a parameter.")
        if not takes(builder, name):
            own = [key for key in list(keywords(builder))[1:] if key not in reserved]
            hint = suggestion(name, own) if own else "It has none of its own."
            raise InputError(f"{builder_name(builder)} has no parameter {name!r}. {hint}")


def parameter_grid(grid: Any) -> list[dict[str, Any]]:
    """Every combination of the values that ``grid`` lists for each parameter."""
    if not isinstance(grid, Mapping | None):
        raise InputError(f"grid must map each parameter to a list of values, not {grid!r}.")
    axes = {
        name: v.tolist() if isinstance(v, np.ndarray) else v for name, v in (grid or {}).items()
    }
    for name, values in axes.items():
        if not isinstance(values, list | tuple | range) or not values:
            raise InputError(f"grid[{name!r}] must be a list of the values to try, not {values!r}.")
    if (size := math.prod(map(len, axes.values()))) > MAX_GRID_POINTS:
        raise LimitError(f"A grid of {size:,} points is past the limit of {MAX_GRID_POINTS:,}.")
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
