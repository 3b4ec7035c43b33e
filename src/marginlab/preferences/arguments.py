"""Checks of plain arguments: names, counts and seeds."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from marginlab.errors import InputError
from marginlab.files import match_names, name_key
from marginlab.solving import Indices


def as_names(names: Any) -> list[Any]:
    """A list of names, where a lone one need not be wrapped in a list."""
    if names is None:
        return []
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]


def known_names(names: Any, known: Iterable[Any], what: str) -> list[Any]:
    """As ``match_names``, but a name that a command line split at its commas is joined again."""
    if not (parts := as_names(names)):
        return []
    known = list(known)
    for name in (n for n in known if isinstance(n, str) and "," in n):
        pieces = [name_key(piece) for piece in name.split(",")]
        if not set(pieces) <= set(map(name_key, known)):
            for k in reversed(range(len(parts))):
                if list(map(name_key, parts[k : k + len(pieces)])) == pieces:
                    parts[k : k + len(pieces)] = [name]
    return match_names(parts, known, what)


def as_labels(cells: Any) -> tuple[Indices, pd.Index]:
    """Each cell's number among the distinct labels, in any letter case. An empty cell has −1."""
    codes, found = pd.factorize(np.asarray(cells, dtype=object))
    found = [int(n) if isinstance(n, float) and n.is_integer() else n for n in found.tolist()]
    alike, keys = pd.factorize(np.array([name_key(n) or None for n in found], dtype=object))
    first = np.unique(alike, return_index=True)[1][len(set(alike)) - len(keys) :]
    return np.append(alike, -1)[codes], pd.Index([found[k] for k in first], tupleize_cols=False)


def as_count(value: Any, what: str) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise InputError(f"{what} must be a whole number of at least 1, not {value!r}.")
    return int(value)


def as_seed(seed: Any) -> int:
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise InputError(f"seed must be a whole number of at least 0, not {seed!r}.")
    return int(seed)
