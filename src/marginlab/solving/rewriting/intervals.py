"""Interval arithmetic: limits on an expression's value that follow from its variables' bounds."""

import math
from collections.abc import Callable

import numpy as np

from ..programs.expressions import Call, Sum
from ..programs.functions import SMOOTH, STEPS
from ..programs.program import Program, Vector

Interval = tuple[float, float]

_ANY = -math.inf, math.inf
#: The increasing functions, each with its domain.
_INCREASING: dict[str, Interval] = {
    **dict.fromkeys(["exp", "sinh", "tanh", "atan", "asinh", "ceil", "floor"], _ANY),
    **dict.fromkeys(["log", "log10", "sqrt"], (0.0, math.inf)),
    **dict.fromkeys(["asin", "atanh"], (-1.0, 1.0)),
    "acosh": (1.0, math.inf),
}
_RANGES = {"sin": (-1.0, 1.0), "cos": (-1.0, 1.0), "acos": (0.0, math.pi), "cosh": (1.0, math.inf)}


def implied_bounds(program: Program) -> tuple[Vector, Vector]:
    """The variables' bounds, with those that are written as rows, such as t >= 0."""
    A = program.linear
    alone = np.bincount(A.row, minlength=program.rows + 1) == 1
    alone[program.curved_rows] = alone[-1] = False
    row, column, value = A.where(alone[A.row] & (A.value != 0))
    ends = np.array([program.row_lower[row], program.row_upper[row]]) / value
    lower, upper = program.lower.copy(), program.upper.copy()
    np.maximum.at(lower, column, ends.min(axis=0))
    np.minimum.at(upper, column, ends.max(axis=0))
    return lower, upper


def value_range(total: Sum, bounds: Callable[[int], Interval]) -> Interval:
    terms = [(factor, bounds(key)) for key, factor in total.linear.items()]
    terms += [(factor, _call_range(inner, bounds)) for factor, inner in total.calls]
    parts = [_product((factor, factor), interval) for factor, interval in terms]
    low, high = (total.constant + sum(part[end] for part in parts) for end in (0, 1))
    return _ANY if math.isnan(low) or math.isnan(high) else (low, high)


def _call_range(call: Call, bounds: Callable[[int], Interval]) -> Interval:
    name, args = call.name, [value_range(argument, bounds) for argument in call.args]
    if name in _INCREASING:
        function = SMOOTH[name][0] if name in SMOOTH else STEPS[name]
        with np.errstate(all="ignore"):
            low, high = function(np.clip(args[0], *_INCREASING[name])).tolist()
        return low, high
    lows, highs = zip(*args, strict=True)
    match name:
        case "abs":
            return max(lows[0], -highs[0], 0.0), max(-lows[0], highs[0])
        case "max":
            return max(lows), max(highs)
        case "min":
            return min(lows), min(highs)
        case "if":
            return min(lows[1:]), max(highs[1:])
        case "product":
            return _product(*args)
        case "quotient":
            return _product(args[0], _power(args[1], -1.0))
        case "power":
            return _power(args[0], lows[1])
    return _RANGES.get(name, _ANY)


def _product(a: Interval, b: Interval) -> Interval:
    corners = [u * v if u and v else 0.0 for u in a for v in b]
    return min(corners), max(corners)


def _power(base: Interval, exponent: float) -> Interval:
    low, high = np.maximum(base, 0.0) if exponent % 1 else base
    if exponent < 0 and low < 0 <= high:
        return _ANY if exponent % 2 else (0.0, math.inf)
    with np.errstate(all="ignore"):
        values = (np.array([low + 0.0, high, np.clip(0.0, low, high)]) ** exponent).tolist()
    return min(values), max(values)
