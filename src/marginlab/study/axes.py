"""The entries of a study, in which every list is an axis of the grid."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import product
from numbers import Real
from typing import Any

from marginlab.errors import InputError, LimitError
from marginlab.files import name_key

#: The most runs in a study.
MAX_RUNS = 200_000


def as_axis(value: Any) -> Any:
    return value if isinstance(value, list | range) else [value]


def with_keys(entry: Mapping[str, Any], *known: str) -> dict[str, Any]:
    """A copy in which these keys are found in any letter case. Settings keep theirs."""
    return {name_key(key) if name_key(key) in known else key: value for key, value in entry.items()}


def expand(entry: Mapping[str, Any]) -> list[dict[str, Any]]:
    """One entry for each combination of the values in its lists."""
    axes = {key: as_axis(value) for key, value in entry.items()}
    if empty := [key for key, values in axes.items() if not len(values)]:
        raise InputError(f"The list of {empty[0]!r} is empty.")
    check_count(math.prod(map(len, axes.values())))
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def check_count(runs: int) -> None:
    if runs > MAX_RUNS:
        raise LimitError(
            f"A study is limited to {MAX_RUNS:,} runs, and this one has {runs:,} or more. Shorten "
            "its lists, or split it."
        )


def label(stem: str, name: Any, entry: Mapping[str, Any], chosen: Mapping[str, Any]) -> str:
    """``stem`` with all its settings; or the user's ``name`` with those that vary."""
    shown = [
        f"{key}={as_word(value)}"
        for key, value in chosen.items()
        if name is None or len(as_axis(entry[key])) > 1
    ]
    return (stem if name is None else str(name)) + (f"({', '.join(shown)})" if shown else "")


def as_word(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Real):
        return f"{value:.12g}"
    if isinstance(value, list | tuple):
        return f"[{' '.join(map(as_word, value))}]"
    # Most objects print their address, which differs from one process to the next.
    text = getattr(value, "__name__", None) or str(value)
    is_readable = isinstance(value, str) or (len(text) < 40 and "0x" not in text)
    return text if is_readable else type(value).__name__


def as_cell(value: Any) -> Any:
    """A setting as the table of results holds it."""
    if isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value):
        return int(float(value)) if float(value).is_integer() else float(value)
    return as_word(value)


def check_distinct(names: Iterable[str], what: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"Two {what} are called {name!r}. Drop one, or give each a name.")


def check_flag(value: Any, what: str) -> bool:
    if not isinstance(value, bool):
        raise InputError(f"{what} must be true or false, not {value!r}.")
    return value
