"""Checks for notebook 3."""

import numpy as np

import marginlab as ml
from marginlab_models import hard_margin, soft_margin

from .margin import consistent_differences
from .marking import call, close, exercise, need, numbers, show


@exercise("3.1")
def certificate(D, multipliers):
    u = numbers(multipliers, (len(D),), f"{len(D)} multipliers")
    need(u.min() >= 0, "A negative multiplier would turn its inequality round.")
    need(u.max() > 0, "With all multipliers 0 you have only proved that 0 ≥ 0.")
    total = u @ np.asarray(D)
    need(
        total.max() <= 1e-9 * u.max(),
        f"Your rows add up to {show(total)}·ω ≥ {u.sum():g}, which a large weight on a positive "
        "entry satisfies. No entry may be positive.",
    )
    return f"{show(total)}·ω ≥ {u.sum():g} is impossible for ω ≥ 0."


@exercise("3.2")
def exact_penalty(threshold):
    for seed in range(3):
        D = consistent_differences(seed, rows=12)
        C = float(numbers(call(threshold, D), (), "one number"))
        need(C > 0, f"C must be positive, and you give {C:.4g}.")
        hard = ml.solve(hard_margin(D)).require_optimal().objective
        at, below = (ml.solve(soft_margin(D, C=c)).objective for c in (C, 0.97 * C))
        need(
            close(at, hard, 1e-6),
            f"At your C = {C:.4g} the soft margin still buys slack: its optimum is {at:.4f}, "
            f"against {hard:.4f}. Which row would gain most from a unit of slack?",
        )
        need(
            not close(below, hard, 1e-6),
            f"Your C = {C:.4g} is enough, but so is a smaller one. Each row has a slack of its "
            "own, and buys it only if that row's shadow price is above C.",
        )
    return "The hinge is an exact penalty: a finite C gives the hard margin itself."


@exercise("3.3")
def widest_intervals(half_width):
    for seed in range(3):
        D = consistent_differences(seed)
        delta = float(numbers(call(half_width, D), (), "one number"))
        narrower, wider = (ml.solve(hard_margin(D - 2 * f * delta, norm=1)) for f in (0.99, 1.01))
        need(
            narrower.status == "optimal",
            f"Just below your δ = {delta:.4g} no weights fit any more. Both actions of a pair "
            "move, and an error in every score at once is measured in ℓ∞.",
        )
        need(
            wider.status == "infeasible",
            f"Weights still fit above your δ = {delta:.4g}. Write out ω·(d − 2δ) > 0, and see "
            "which norm of ω appears.",
        )
    return "Interval data and the margin are one idea: the margin is the error that you can bear."
