"""From scores to probabilities, by Platt scaling (1999) without an intercept.

So a score of 0 stays the point of even odds, and probabilities agree with predictions.
"""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from marginlab_models import Vector

from ..data.binary_problems import BinaryProblems

#: The most log-odds that a score of typical size may stand for.
_STEEPEST = 1e3


def fit_slope(margins: Vector, weights: Vector) -> float:
    """The log-odds for each unit of score that make held-out margins likeliest.

    As in Platt's method a label is slightly in doubt, so that the slope is finite without errors.
    """
    size, doubt = np.sqrt(np.average(margins**2, weights=weights)), 1 / (len(margins) + 2)

    def derivative(slope: float) -> float:
        return float(weights @ (margins * (expit(-slope * margins) - doubt)))

    least, most = np.array([1 / _STEEPEST, _STEEPEST]) / (size or 1.0)
    if derivative(least) <= 0 or derivative(most) >= 0:
        return float(least if derivative(least) <= 0 else most)
    return float(np.exp(brentq(lambda t: derivative(np.exp(t)), *np.log([least, most]), xtol=1e-4)))


def brier_score(log_odds: Vector, weights: Vector) -> float:
    """The mean squared probability of the wrong side, from the log-odds of the right one."""
    return round(float(np.average(expit(-log_odds) ** 2, weights=weights)), 9)


def class_probabilities(problems: BinaryProblems, log_odds: Vector) -> Vector:
    """A row for each record and a column for each class, from a column for each problem."""
    signs = problems.signs
    present = signs.any(axis=1)
    if problems.are_cuts:  # a class lies between two of them
        at_least = np.sort(expit(log_odds), axis=1)[:, ::-1]
        by_rank = -np.diff(at_least, axis=1, prepend=1.0, append=0.0) + 0.0
        return by_rank[:, (signs > 0).sum(axis=1)] * present
    # Pairs of classes are coupled as by Price, Knerr, Personnaz and Dreyfus (1995).
    odds = np.exp(np.clip(log_odds, -500, 500))
    shares = present / (1 + (1 / odds) @ (signs > 0).T + odds @ (signs < 0).T)
    return shares / shares.sum(axis=1, keepdims=True)


def with_winner_first(probabilities: Vector, winners: np.ndarray) -> Vector:
    """Where a close vote chose another class than the likeliest, the two change places."""
    rows, likeliest = np.arange(len(winners)), probabilities.argmax(axis=1)
    agreed = probabilities.copy()
    agreed[rows, likeliest] = probabilities[rows, winners]
    agreed[rows, winners] = probabilities[rows, likeliest]
    return agreed
