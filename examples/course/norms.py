"""Checks for notebook 2."""

import numpy as np
from scipy.optimize import linprog

import marginlab as ml
from marginlab_models import hard_margin

from .marking import call, close, exercise, need, numbers, show


@exercise("2.1")
def weighted_dual(dual_norm):
    for d, s in np.array([[[3, 1, 2], [4, 0.5, 2]], [[1, -6, 2], [1, 2, 5]]]):
        value = numbers(call(dual_norm, d, s), (), "one number")
        # The definition, with ω split into its positive and negative parts.
        best = -linprog(np.r_[-d, d], [np.r_[s, s]], [1]).fun
        need(
            close(value, best),
            f"For d = {show(d)} and s = {show(s)} you give {value:.4g}, but the largest ω·d in "
            f"the unit ball is {best:.4g}. Where are the ball's corners, on both sides of 0?",
        )
    return "A weight that is dear in the primal makes its criterion count for less in the dual."


@exercise("2.2")
def smallest_change(change):
    for w, d in np.array([[[1, 3, 2], [2, 1, -1]], [[5, 1, 0.5], [1, -2, 4]]]):
        e = numbers(call(change, w, d), (3,), "a change for each criterion")
        case = f"For ω = {show(w)} and d = {show(d)}"
        need(
            abs(w @ (d + e)) < 1e-6,
            f"{case}, the lead after your change is {w @ (d + e):.4g}. It should be 0.",
        )
        need(
            close(np.abs(e).max() * w.sum(), w @ d),
            f"{case}, your change makes a tie, but one with a smaller largest entry does too. "
            "In ℓ∞, moving every criterion costs no more than moving one.",
        )
    return "Its size is ω·d / ‖ω‖₁: the ℓ1 margin guards against errors in all scores at once."


@exercise("2.3")
def dense_optimum(differences):
    D = numbers(differences, (None, 2), "a list of rows, each with two numbers")
    need((D > 0).all(axis=0).any(), "No single criterion is positive in all of your rows.")
    model = hard_margin(D, norm=1)
    optimum = ml.solve(model).require_optimal().objective
    alone = min(1 / column.min() for column in D.T if column.min() > 0)
    need(
        optimum < alone * (1 - 1e-6),
        f"One criterion alone reaches the ℓ1 optimum, {optimum:.4g}. Make each criterion a poor "
        "explanation of some row, so that it needs a large weight when it is alone.",
    )
    return f"One weight alone must be {alone:.4g}, while two need only sum to {optimum:.4g}."
