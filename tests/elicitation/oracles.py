"""Independent answers for the elicitation tests: enumeration, and SciPy's LPs."""

from itertools import product

import numpy as np
from scipy.optimize import linprog

from marginlab.multiobjective import Knapsack


def random_knapsack(seed, objectives, items=12, rows=1, low=1, high=60):
    random = np.random.default_rng(seed)
    weights = random.integers(1, 30, (rows, items))
    return Knapsack(
        random.integers(low, high, (objectives, items)), weights, weights.sum(axis=1) // 2
    )


def outcomes(knapsack):
    """The objectives of every feasible point."""
    every = np.array(list(product((0, 1), repeat=knapsack.profits.shape[1])))
    fits = (every @ knapsack.weights.to_numpy().T <= knapsack.capacity.to_numpy()).all(axis=1)
    return every[fits] @ knapsack.profits.to_numpy().T


def is_dominated(point, points):
    return bool(((points >= point).all(axis=1) & (points > point + 1e-9).any(axis=1)).any())


def scores(action):
    return action.objectives.to_numpy(float)


def play(dialogue, weights, points, most=150):
    """Answer by signed weights, and check after each answer that the bound is true and falls."""
    weights, bounds = np.asarray(weights, float), [np.inf]
    unit = np.abs(weights) @ dialogue.ranges
    while True:
        question = dialogue.next_question()
        regret = ((points @ weights).max() - weights @ scores(dialogue.best)) / unit
        assert regret - 1e-9 <= dialogue.max_regret <= bounds[-1]
        # Where slips are allowed for, the recommendation is not the one with the least bound.
        bounds.append(np.inf if dialogue.mistakes else dialogue.max_regret)
        if question is None:
            return regret
        assert len(bounds) < most
        lead = weights @ (scores(question.first) - scores(question.second)) / unit
        dialogue.answer("indifferent" if abs(lead) < 1e-13 else "first" if lead > 0 else "second")


def max_regret(dialogue, points):
    """The recommendation's worst regret under nonnegative weights: one LP for each rival."""
    rows = [np.zeros(points.shape[1])]
    for said in (said for step in dialogue.history for said in step.statements):
        rows += [scores(said.second) - scores(said.first)]
        rows += [-rows[-1]] * said.tie
    return max(
        -linprog(-lead, rows, np.zeros(len(rows)), [dialogue.ranges], [1]).fun
        for lead in points - scores(dialogue.best)
    )
