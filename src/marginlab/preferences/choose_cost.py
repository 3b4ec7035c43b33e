"""``C="auto"``: the price of a shortfall, chosen from the statements themselves."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pandas as pd

from marginlab.solving import NotOptimal, Status
from marginlab.solving.program import Vector
from marginlab.solving.reduction.rows import plane_under_loss
from marginlab_models import Norm

from .agreement import agreement
from .problem import DecisionProblem

#: With fewer judgements than this, held-out ones say too little.
_ENOUGH_TO_HOLD_OUT = 50
_FOLDS = 5

Fitter = Callable[[DecisionProblem, float], Vector]


def choose_cost(problem: DecisionProblem, norm: Norm, fit: Fitter) -> tuple[float, pd.Series]:
    """C, and the share of preferences that each candidate got right."""
    # Scores k times as large need weights 1/k as large, so the candidates follow the units.
    unit = 1.0
    if problem.scale != "range":
        named = problem.statements.named(len(problem.actions))
        features = problem.middle.lower[slice(None) if named is None else named]
        unit = float(np.ptp(features, axis=0).max() or 1.0) ** -norm.degree
    few = problem.statements.size < _ENOUGH_TO_HOLD_OUT
    candidates = unit * 10.0 ** (np.arange(0, 9) if few else np.arange(-2, 5))
    trials = [(problem, problem)] if few else folds(problem)
    scores = {}
    for C in candidates.tolist():
        try:
            scores[C] = np.mean([_score(test, fit(train, C)) for train, test in trials], axis=0)
        except NotOptimal as error:
            # The largest prices can be past what the arithmetic bears; the others still count.
            if not scores or (error.solution and error.solution.status is Status.LIMIT):
                raise
        if few and C in scores and scores[C][1] < 1e-9:
            break

    right = pd.Series({C: score[0] for C, score in scores.items()}).rename_axis("C")
    right.name = "share right" if few else "share right, held out"
    # Among equally right candidates, the least one that leaves no more shortfall than the others.
    best = [C for C in scores if right[C] >= right.max() - 1e-12]
    least = min(scores[C][1] for C in best)
    return next(C for C in best if scores[C][1] <= least * (1 + 1e-6) + 1e-9), right


def folds(problem: DecisionProblem) -> list[tuple[DecisionProblem, DecisionProblem]]:
    """Seeded training and held-out parts. A ranked action is held out with all of its pairs."""
    statements = problem.statements
    fold = np.random.default_rng(0).permutation(statements.size) % _FOLDS
    parts = [
        tuple(
            problem.with_statements(statements.subset(np.flatnonzero(side)))
            for side in (fold != k, fold == k)
        )
        for k in range(_FOLDS)
    ]
    usable = [(train, test) for train, test in parts if _prefers(train) and _prefers(test)]
    return usable or [(problem, problem)]


def _prefers(problem: DecisionProblem) -> bool:
    return any(not rows.two_sided for rows in problem.families(soft=True))


def _score(problem: DecisionProblem, w: Vector) -> tuple[float, float]:
    """The share of preferences that w gets right, and the mean shortfall of all statements."""
    families = problem.families(soft=True)
    shortfall = plane_under_loss([rows.at(w) for rows in families]).at(w)
    return agreement(families, w).share_right, shortfall / sum(rows.count for rows in families)
