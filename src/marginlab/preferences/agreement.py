"""How weights stand to the statements: which bind, which are held weakly, which are reversed."""

from collections.abc import Sequence

import numpy as np

from marginlab.reduction import Rows
from marginlab.solving import Vector

#: A lead that is closer to a threshold than this share of the margin is on it.
ROUNDING = 1e-6

STATES = ("reversed", "inside margin", "binding", "clear")
#: The state of a preference that is not reversed, where the model is not known to have a margin.
HELD = "held"


def lead_ranges(state: str, tied: bool, margin: float, unit: float) -> list[tuple[float, float]]:
    """The leads ω·d that put a statement in a state. ``unit`` is the margin, if that is above 0."""
    r, inf = ROUNDING * unit, np.inf
    if tied:
        ranges = {
            "reversed": [(-inf, r - unit), (unit - r, inf)],
            "inside margin": [(r - unit, -r), (r, unit - r)],
            "binding": [(-r, r)],
        }
    elif np.isnan(margin):
        ranges = {"reversed": [(-inf, -r)], HELD: [(-r, inf)]}
    else:
        ranges = {
            "reversed": [(-inf, min(margin, 0) - r)],
            "inside margin": [(-r, margin - r)] if margin > 0 else [],
            "binding": [(margin - r, margin + r)],
            "clear": [(margin + r, inf)],
        }
    return ranges.get(state, [])


def weight_right(families: Sequence[Rows], w: Vector) -> tuple[float, float]:
    """The weight of the strict preferences that w gets right, a tie counting half, and of all."""
    right, total, tie = 0.0, 0.0, 1e-9 * min(np.abs(w).max(), 1.0) or 1e-300
    for rows in (rows for rows in families if not rows.two_sided):
        view = rows.at(w)
        whole, wrong, not_right = map(view.weight_below, (np.inf, -tie, tie))
        right, total = right + whole - (wrong + not_right) / 2, total + whole
    return right, total


def share_right(families: Sequence[Rows], w: Vector) -> float:
    right, total = weight_right(families, w)
    return right / (total or 1.0)
