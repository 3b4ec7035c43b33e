"""How weights stand to the statements: which bind, which are held weakly, which are reversed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from marginlab.solving.program import Vector
from marginlab.solving.reduction.rows import Rows

#: Leads are in units of the margin, and closer than this to a threshold means on it.
ROUNDING = 1e-6

#: By state, the ranges of the lead ω·d that put a preference, or an indifference, in it.
PREFERENCE_STATES = {
    "reversed": [(-np.inf, -ROUNDING)],
    "inside margin": [(-ROUNDING, 1 - ROUNDING)],
    "binding": [(1 - ROUNDING, 1 + ROUNDING)],
    "clear": [(1 + ROUNDING, np.inf)],
}
INDIFFERENCE_STATES = {
    "reversed": [(-np.inf, -1 + ROUNDING), (1 - ROUNDING, np.inf)],
    "inside margin": [(-1 + ROUNDING, -ROUNDING), (ROUNDING, 1 - ROUNDING)],
    "binding": [(-ROUNDING, ROUNDING)],
    "clear": [],
}


def lead_ranges(rows: Rows, state: str) -> list[tuple[float, float]]:
    return (INDIFFERENCE_STATES if rows.two_sided else PREFERENCE_STATES)[state]


@dataclass(frozen=True)
class Agreement:
    """How many strict preferences the weights get right, tie, and reverse."""

    right: int
    tied: int
    wrong: int

    @property
    def share_right(self) -> float:
        """A tie counts half."""
        return (self.right + self.tied / 2) / max(self.right + self.tied + self.wrong, 1)


def agreement(families: Sequence[Rows], w: Vector) -> Agreement:
    counts, tie = np.zeros(3, np.int64), 1e-9 * min(np.abs(w).max(), 1.0) or 1e-300
    for rows in families:
        if not rows.two_sided:
            view = rows.at(w)
            tied, wrong = (view.between(*ends, 1)[1] for ends in ((-tie, tie), (-np.inf, -tie)))
            counts += (rows.count - tied - wrong, tied, wrong)
    return Agreement(*counts.tolist())
