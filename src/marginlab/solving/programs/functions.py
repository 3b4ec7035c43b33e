"""Every function that Pyomo has, with its first and second derivatives, on arrays."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyomo.environ as pyo

from .expressions import Call, all_arguments, varying_places

#: The values; the derivatives by argument; and by pair of arguments i ≤ j, unless they are 0.
Jet = tuple[Any, Sequence[Any], dict[tuple[int, int], Any]]

_LOG_10 = math.log(10)
#: The function, and its two derivatives from the argument a and the value v.
SMOOTH: dict[str, tuple[Any, Callable[[Any, Any], tuple[Any, Any]]]] = {
    "exp": (np.exp, lambda a, v: (v, v)),
    "log": (np.log, lambda a, v: (1 / a, -1 / a**2)),
    "log10": (np.log10, lambda a, v: (1 / a / _LOG_10, -1 / a**2 / _LOG_10)),
    "sqrt": (np.sqrt, lambda a, v: (0.5 / v, -0.25 / (a * v))),
    "sin": (np.sin, lambda a, v: (np.cos(a), -v)),
    "cos": (np.cos, lambda a, v: (-np.sin(a), -v)),
    "tan": (np.tan, lambda a, v: (1 + v**2, 2 * v * (1 + v**2))),
    "sinh": (np.sinh, lambda a, v: (np.cosh(a), v)),
    "cosh": (np.cosh, lambda a, v: (np.sinh(a), v)),
    "tanh": (np.tanh, lambda a, v: (1 - v**2, -2 * v * (1 - v**2))),
    "asin": (np.arcsin, lambda a, v: ((1 - a**2) ** -0.5, a * (1 - a**2) ** -1.5)),
    "acos": (np.arccos, lambda a, v: (-((1 - a**2) ** -0.5), -a * (1 - a**2) ** -1.5)),
    "atan": (np.arctan, lambda a, v: (1 / (1 + a**2), -2 * a / (1 + a**2) ** 2)),
    "asinh": (np.arcsinh, lambda a, v: ((a**2 + 1) ** -0.5, -a * (a**2 + 1) ** -1.5)),
    "acosh": (np.arccosh, lambda a, v: ((a**2 - 1) ** -0.5, -a * (a**2 - 1) ** -1.5)),
    "atanh": (np.arctanh, lambda a, v: (1 / (1 - a**2), 2 * a / (1 - a**2) ** 2)),
}
#: Functions whose derivative is 0 wherever they have one.
STEPS = {"ceil": np.ceil, "floor": np.floor, "at most": np.less_equal, "below": np.less}


def jet(calls: list[Call], args: Any) -> Jet:
    """Calls of one function. ``args`` has a row for each argument, and a column for each call."""
    name, a, b = calls[0].name, args[0], args[-1]
    if name in SMOOTH:
        function, derivatives = SMOOTH[name]
        first, second = derivatives(a, value := function(a))
        return value, [first], {(0, 0): second}
    if name in STEPS:
        return STEPS[name](*args), 0 * args, {}
    match name:
        case "abs":
            return np.abs(a), [np.where(a < 0, -1.0, 1.0)], {}
        case "product":
            return a * b, [b, a], {(0, 1): np.ones(len(a))}
        case "quotient":
            return a / b, [1 / b, -a / b**2], {(0, 1): -1 / b**2, (1, 1): 2 * a / b**3}
        case "power":
            b = b if np.ptp(b) else b[0]  # NumPy is far quicker with one exponent
            return a**b, [b * a ** (b - 1), np.zeros(len(a))], {(0, 0): b * (b - 1) * a ** (b - 2)}
        case "variable power":
            v, log = a**b, np.log(a)
            both = v / a * (1 + b * log)
            second = {(0, 0): b * (b - 1) * v / a**2, (0, 1): both, (1, 1): v * log**2}
            return v, [b * v / a, v * log], second
        case "max" | "min":
            chosen = args.argmax(axis=0) if name == "max" else args.argmin(axis=0)
            return args[chosen, np.arange(len(a))], np.arange(len(args))[:, None] == chosen, {}
        case "if":
            return np.where(a != 0, args[1], b), [0 * a, a != 0, a == 0], {}
        case "external":
            return _external(calls, args)
    held = [c.node._apply_operation(v) for c, v in zip(calls, args.T.tolist(), strict=True)]
    return held, 0 * args, {}


def _external(calls: list[Call], args: Any) -> Jet:
    """An ExternalFunction brings its own derivatives, the second as a packed upper triangle."""
    pairs = [(i, j) for j in range(len(args)) for i in range(j + 1)]
    values, first, second = [], [], []
    for call, given in zip(calls, args.T.tolist(), strict=True):
        whole, at = [pyo.value(a) for a in all_arguments(call, given)], varying_places(call)
        try:
            f, g, h = call.node._fcn.evaluate_fgh(whole)
        except (ArithmeticError, ValueError):  # outside its domain
            f, g, h = np.nan, [np.nan] * len(whole), [np.nan] * len(whole) ** 2
        values.append(f)
        first.append([g[i] for i in at])
        second.append([h[at[i] + at[j] * (at[j] + 1) // 2] for i, j in pairs])
    return values, list(np.transpose(first)), dict(zip(pairs, np.transpose(second), strict=True))
