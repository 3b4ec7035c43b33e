"""How many of the stated preferences some weights get right."""

from collections.abc import Sequence

import numpy as np

from marginlab.reduction import Rows
from marginlab.solving import Vector

from ..problems.problem import DecisionProblem


def weight_right(families: Sequence[Rows], w: Vector) -> tuple[float, float]:
    """The weight of the strict preferences that w gets right, a tie counting half, and of all."""
    right, total, tie = 0.0, 0.0, 1e-9 * min(np.abs(w).max(), 1.0) or 1e-300
    for rows in (rows for rows in families if not rows.two_sided):
        view = rows.at(w)
        whole, wrong, not_right = map(view.weight_below, (np.inf, -tie, tie))
        right, total = right + whole - (wrong + not_right) / 2, total + whole
    return right, total


def hits(problem: DecisionProblem, leads: Vector) -> tuple[float, float]:
    """The weight of the choices that these leads of the listed pairs predict, and of all.

    Offers that tie for first share the hit, so leads of 0 give what guessing would.
    """
    said, tie = problem.statements, 1e-12 * np.abs(leads).max(initial=0.0)
    beaten, tied = (np.bincount(said.choices, test) for test in (leads < -tie, abs(leads) <= tie))
    weights = said.choice_weights
    return float(weights @ ((beaten == 0) / (1 + tied))), float(weights.sum())


def share_right(families: Sequence[Rows], w: Vector) -> float:
    right, total = weight_right(families, w)
    return right / (total or 1.0)
