"""Checks for notebook 1."""

import numpy as np
import pandas as pd
from scipy.optimize import linprog, nnls

from .marking import call, close, exercise, need, numbers, show, solved


def consistent_differences(seed, rows=8, columns=3):
    """Random pairs, ordered by hidden weights so that a hard margin exists."""
    rng = np.random.default_rng(seed)
    D = rng.uniform(-1, 1, (rows, columns))
    D *= np.sign(D @ rng.uniform(0.2, 1, columns))[:, None]
    return pd.DataFrame(D + 0.05, columns=[f"c{j + 1}" for j in range(columns)])


@exercise("1.1")
def shares(D, lowest, highest):
    ends = numbers([lowest, highest], (2,), "two numbers")
    need(0 <= ends[0] < ends[1] <= 1, "Shares lie between 0 and 1, the lowest first.")
    for share in ends:
        leads = D @ [share, 1 - share]
        need(
            leads.min() > -0.01,
            f"At a share of {share:.3f}, {leads.idxmin()} is contradicted: its lead is "
            f"{leads.min():.3f}. The weights are (s, 1 − s), with s the share of space.",
        )
        need(
            leads.min() < 0.01,
            f"At a share of {share:.3f} every lead is still positive, so you can go further.",
        )
    need(ends[1] - ends[0] > 0.01, "Those are the same end twice. The cone has another edge.")
    return "Any share strictly between the two explains every statement."


@exercise("1.2")
def largest_weight(builder):
    for seed in range(3):
        D = consistent_differences(seed, columns=2 + seed)
        solution = solved(call(builder, D), "LP")
        # The widest margin in the unit box, whose reciprocal is the optimum.
        rows, n = D.shape
        box = [(0, 1)] * n + [(None, None)]
        widest = linprog([0] * n + [-1], np.c_[-D, np.ones(rows)], np.zeros(rows), bounds=box)
        need(
            close(solution.objective, -1 / widest.fun),
            f"On a table with {n} criteria your optimum is {solution.objective:.4f}, and the least "
            f"largest weight is {-1 / widest.fun:.4f}. Minimise one variable that is at least "
            "each weight, and keep every lead at 1 or more.",
        )
    return "A maximum in a minimised objective costs one variable and a row for each term."


@exercise("1.3")
def by_hand(D, weights):
    w, D = numbers(weights, (2,), "two weights"), D.drop("B > E")
    leads = D @ w
    need(
        leads.min() > 0.99 and w.min() >= 0,
        f"These weights are not feasible: the leads are {show(leads)}, and each must reach 1.",
    )
    tight = D[leads < 1.01].to_numpy()
    need(
        len(tight), "No lead equals 1, so shorter weights would do. Do not scale them to sum to 1."
    )
    need(
        nnls(tight.T, w)[1] < 0.01,
        "Feasible, but not the shortest: ω is no nonnegative combination of the binding "
        "differences. Which rows does a growing circle touch once B > E is gone?",
    )
    return "B > E excluded no direction, and yet it moved the answer: a margin depends on lengths."
