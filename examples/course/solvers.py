"""Checks for notebook 6."""

import numpy as np
from scipy.stats import gmean

from .marking import call, close, exercise, need, numbers, show


@exercise("6.1")
def shifted_mean(mean):
    cases = [
        ([0.5, 2.0, 8.0], 1.0, "Add the shift, take the geometric mean, and subtract the shift."),
        ([0.001, 0.02, 3.0, 0.4], 0.01, "Use the shift that you are given."),
        ([0.5, np.inf, 8.0], 1.0, "A failure counts as the limit. Dropping it rewards failing."),
    ]
    for times, shift, hint in cases:
        case = f"the mean of {times}, with shift {shift:g} and limit 60"
        value = numbers(call(mean, np.array(times), shift, 60.0), (), f"a number for {case}")
        expected = gmean(np.minimum(times, 60) + shift) - shift
        need(close(value, expected), f"For {case}, you give {value:.4g}. {hint}")
    return "The time limit is part of the result, so a paper has to state it."


@exercise("6.2")
def profile(shares):
    inf = np.inf
    times = np.array([[1, 2, 8], [30, 10, inf], [4, 4, 1], [inf, inf, inf], [6, 3, 3]])
    cases = [
        (1, [1, 2, 2], "Compare within each row; solvers that tie both count."),
        (2, [2, 3, 2], "A ratio of exactly τ counts."),
        (100, [4, 4, 3], "A failure never counts, however large τ is."),
    ]
    for tau, counts, hint in cases:
        with np.errstate(invalid="ignore"):
            value = numbers(call(shares, times, tau), (3,), "a share for each solver")
        need(
            close(value, np.divide(counts, len(times))),
            f"At τ = {tau} you give {show(value)} for the times\n{times}\n{hint} A problem that "
            "nobody solved stays in the total, and counts for nobody.",
        )
    return "At τ = 1 it shows who wins, and far to the right who is reliable."


@exercise("6.3")
def reversal(times):
    times = numbers(times, (None, 3), "a row for each problem, with the times of A, B and C")
    need(times.min() > 0, "Times must be positive.")

    def within_twice(table):
        return (table <= 2 * table.min(axis=1, keepdims=True)).sum(axis=0)

    (_, b, c), (b_alone, c_alone) = within_twice(times), within_twice(times[:, 1:])
    need(b > c, f"With A, the rows within a factor of 2 are {b} for B and {c} for C. B must lead.")
    need(
        c_alone > b_alone,
        f"Without A, the rows within a factor of 2 are {b_alone} for B and {c_alone} for C. "
        "C must lead. Add problems on which C beats B by far, and A hides it.",
    )
    return (
        "A profile compares each solver with the best. To order two others, plot those two alone."
    )
