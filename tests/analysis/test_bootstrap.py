import json

import numpy as np
import pandas as pd
import pytest
from sklearn.svm import LinearSVC

import marginlab as ml
from analysis.oracle import VALUES, simulated


def test_ranges_agree_with_a_bootstrap_of_another_library():
    table, _, pairs = simulated(600, 3, 300, seed=2, noise=0.1)
    problem = ml.DecisionProblem(table, pairs)
    found = ml.bootstrap(ml.learn_weights(problem, C=1), resamples=100, level=0.8)

    D, random, draws = problem.differences().to_numpy(), np.random.default_rng(5), []
    for _ in range(300):
        rows = D[random.integers(len(D), size=len(D))]
        svm = LinearSVC(C=0.25, loss="hinge", fit_intercept=False, max_iter=10**5, random_state=0)
        w = svm.fit(np.r_[rows, -rows], np.repeat([1, -1], len(D))).coef_[0]
        draws.append(w / w.sum())
    expected = np.quantile(draws, [0.1, 0.9], axis=0).T
    np.testing.assert_allclose(found.weight_ranges, expected, atol=0.2 * np.ptp(expected, 1).max())


def test_held_out_pairs_show_overfitting():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.random((60, 40)))
    fit = ml.learn_weights(ml.DecisionProblem(table, np.arange(60).reshape(-1, 2)), C=1000)
    found = ml.bootstrap(fit, resamples=40)
    assert found.training_share > 0.85 and found.held_out_share < 0.7


@pytest.mark.parametrize("value", VALUES)
def test_rankings_and_grades_are_resampled_by_action(value):
    table, worth, _ = simulated(40, 3, 0, noise=0.05)
    said = {"ranking": -worth[:15].round(1), "grades": (worth[15:] * 5).round()}
    fit = ml.learn_weights(ml.DecisionProblem(table, value=VALUES[value], **said), C=1)
    found = ml.bootstrap(fit, resamples=20, level=0.99)
    ranges = found.importance_ranges
    assert fit.importance.between(ranges["min"], ranges["max"]).all()
    assert 0.75 < found.held_out_share < 1
    assert json.loads(json.dumps(found.to_dict()))["resamples"] == 20


def test_refusals():
    table, _, pairs = simulated(10, 3, 10)
    problem = ml.DecisionProblem(table, pairs)
    with pytest.raises(ml.InputError, match=r"ml\.robustness"):
        ml.bootstrap(ml.learn_weights(problem))
    fit = ml.learn_weights(problem, C=1)
    with pytest.raises(ml.InputError, match="level"):
        ml.bootstrap(fit, level=95)
    with pytest.raises(ml.SolverError, match="time limit"):
        ml.bootstrap(fit, time_limit=1e-6)


def test_a_fit_that_stopped_at_a_gap_is_refitted_to_that_gap():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((30, 3)))
    value = (table @ [3, 2, 1]).to_numpy() + rng.normal(0, 1, 30)
    pairs = [
        (a, b) if value[a] > value[b] else (b, a)
        for a, b in rng.permutation(60).reshape(30, 2) % 30
        if a != b
    ]
    fit = ml.learn_weights(
        ml.DecisionProblem(table, pairs), 1, C=10, loss="ramp", gap=0.9, solver="highs"
    )
    assert fit.solution.status == "limit"
    ranges = ml.bootstrap(fit, resamples=20).weight_ranges.to_numpy()
    assert (ranges[:, 0] <= ranges[:, 1]).all() and 0 <= ranges.min() < ranges.max() <= 1
