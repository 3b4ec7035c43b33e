"""Choose C, and a builder's own parameters, by cross-validation on the statements."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from marginlab.reduction import SolveOptions, parameter_grid
from marginlab.solving import Indices, NotOptimal, Vector, is_time_limit
from marginlab_models import Norm

from .fits.agreement import share_right
from .fits.fit import WeightsFit
from .margin_models.instance import ModelInstance
from .margin_models.spec import ModelSpec
from .problems.problem import DecisionProblem

#: With fewer judgements than this, held-out ones say too little.
_ENOUGH_TO_HOLD_OUT = 50
_FOLDS = 5

#: The judgements to learn from, and the problem to test on.
Split = tuple[Indices | None, DecisionProblem]


def C_unit(problem: DecisionProblem, norm: Norm) -> float:
    """Scores k times as large need weights 1/k as large, so values of C follow the units."""
    if problem.scale == "range":
        return 1.0
    features = problem.midpoints[problem.compared]
    return float(np.ptp(features, axis=0).max() or 1.0) ** -norm.degree


def cross_validate(
    problem: DecisionProblem,
    spec: ModelSpec,
    choose_C: bool,
    grid: Mapping[str, Sequence[Any]] | None,
    how: SolveOptions,
) -> tuple[ModelSpec, pd.DataFrame]:
    """The best spec, and a row for each candidate with the share of preferences it got right."""
    few = problem.statements.size < _ENOUGH_TO_HOLD_OUT
    powers = np.arange(0, 9) if few else np.arange(-2, 5)
    Cs = (C_unit(problem, spec.norm) * 10.0**powers).tolist() if choose_C else [spec.C]
    splits: list[Split] = [(None, problem)] if few else _folds(problem)
    tried: list[tuple[ModelSpec, dict[str, Any], Vector]] = []
    for point in parameter_grid(grid):
        for C in Cs:
            candidate = replace(spec, C=C, parameters={**spec.parameters, **point})
            try:
                score = _mean_score(problem, candidate, splits, how)
            except NotOptimal as error:
                # The largest C can fail numerically; the others still count.
                if not tried or is_time_limit(error):
                    raise
                continue
            tried.append((candidate, point | {"C": C}, score))
            if few and score[1] < 1e-9:
                break

    right, shortfall = np.array([score for *_, score in tried]).T
    # Among equally right candidates, the first that leaves no more shortfall than the others.
    best = right >= right.max() - 1e-12
    best &= shortfall <= shortfall[best].min() * (1 + 1e-6) + 1e-9
    table = pd.DataFrame([settings for _, settings, _ in tried])
    table["share right" if few else "share right, held out"] = right
    table["chosen"] = np.arange(len(table)) == best.argmax()
    return tried[best.argmax()][0], table


def _mean_score(
    problem: DecisionProblem, spec: ModelSpec, splits: list[Split], how: SolveOptions
) -> Vector:
    # A builder may divide by its number of rows, so if it can, it gets only a fold's.
    on_subsets = len(splits) > 1 and ModelInstance(problem, spec).treats_rows_alike()
    scores = []
    for train, test in splits:
        if on_subsets and train is not None:
            instance = ModelInstance(problem.subset(train), spec)
        else:
            instance = ModelInstance(problem, spec, train)
        result = instance.solve(how)
        how.require(result.solution, f"the model ({spec})")
        # Weights that are zero but for rounding would still rank the held-out actions.
        scores.append(_score(test, result.x * (not WeightsFit(instance, result).is_zero())))
    return np.mean(scores, axis=0)


def _folds(problem: DecisionProblem) -> list[Split]:
    """Seeded training and held-out parts. A ranked action is held out with all of its pairs."""
    cluster = problem.statements.clusters[0]
    fold = np.random.default_rng(0).permutation(cluster.max() + 1)[cluster] % _FOLDS
    sides = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(_FOLDS)]
    usable: list[Split] = [
        (train, problem.subset(test))
        for train, test in sides
        if problem.subset(train).has_preference and problem.subset(test).has_preference
    ]
    return usable or [(None, problem)]


def _score(problem: DecisionProblem, w: Vector) -> tuple[float, float]:
    """The share of preferences that w gets right, and the mean shortfall from a lead of 1."""
    families, shortfall = problem.families(soft=True, weighted=True), 0.0
    for rows in families:
        edge = 0.0 if rows.two_sided else 1.0
        below = rows.at(w).below(edge).shortfall(w, edge)
        # An indifference misses by |lead|, which is twice the part below 0 plus the lead itself.
        shortfall += 2 * below - rows.total.shortfall(w, edge) if rows.two_sided else below
    return share_right(families, w), shortfall / sum(rows.total.weight for rows in families)
