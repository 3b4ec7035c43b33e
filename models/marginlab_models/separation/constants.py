"""Checks on the constants that the deviation models take as given."""

import math
from numbers import Real
from typing import Any

from ..errors import InputError


def as_critical_value(b: Any) -> float:
    """Check b. At 0, w = 0 would put every record on the boundary at no cost."""
    if not isinstance(b, Real) or not 0 < abs(float(b)) < math.inf:
        raise InputError(f"b must be a finite number other than 0, not {b!r}.")
    return float(b)


def as_nonnegative(value: Any, what: str) -> float:
    """Check a finite parameter that may be 0."""
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise InputError(f"{what} must be a finite number of at least 0, not {value!r}.")
    return float(value)
