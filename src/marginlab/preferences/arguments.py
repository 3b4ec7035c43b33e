"""Checks of plain arguments: names, counts and seeds."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

from marginlab.errors import InputError


def as_names(names: Any) -> list[Any]:
    """A list of names, where a lone one need not be wrapped in a list."""
    if names is None:
        return []
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]


def as_count(value: Any, what: str) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise InputError(f"{what} must be a whole number of at least 1, not {value!r}.")
    return int(value)


def as_seed(seed: Any) -> int:
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise InputError(f"seed must be a whole number of at least 0, not {seed!r}.")
    return int(seed)
