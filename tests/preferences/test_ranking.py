"""Actions tie when the weights cannot tell them apart, and only then."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import marginlab as ml
from marginlab.preferences import rank_actions
from marginlab.report.certainty import first_places
from marginlab.report.plot.necessary import necessary_among

CARRIZOSA = Path(__file__).parents[2] / "examples" / "carrizosa.toml"
ODDITIES = [("outlier", 1e6), ("outlier", -1e6), ("outlier", 1e9), ("near", 1e-7), ("near", 1e-9)]


def ranked(seed, oddity, size):
    """A problem that states a whole ranking, and that ranking."""
    table = pd.DataFrame(np.random.default_rng(seed).random((8, 3)), columns=list("xyz"))
    if oddity == "outlier":
        table.iloc[0, 0] = size
    else:
        table.iloc[1] = table.iloc[2] + size * np.array([1, -0.7, 0.1])
    stated = (table @ [0.2, 0.5, 0.3]).rank(ascending=False).astype(int)
    return ml.DecisionProblem(table, ranking=stated), stated.to_numpy()


@pytest.mark.parametrize(("oddity", "size"), ODDITIES)
@pytest.mark.parametrize("seed", [0, 3, 4])
def test_a_stated_ranking_comes_back_whole(seed, oddity, size):
    problem, stated = ranked(seed, oddity, size)
    assert ml.learn_weights(problem).ranking.tolist() == stated.tolist()

    robust, as_good = ml.robustness(problem, samples=400), stated[:, None] <= stated
    assert (robust.necessary.to_numpy() == as_good).all()
    assert (robust.possible.to_numpy() == as_good).all()
    assert (necessary_among(robust, np.arange(7)) == as_good[:7, :7]).all()
    assert (robust.rank_acceptability.to_numpy() == np.eye(8)[stated - 1]).all()


@pytest.mark.parametrize("solver", ["highs", "piqp", "clarabel", "scip", "ipopt"])
def test_the_papers_tie_stays_on_every_solver(solver):
    fit = ml.learn_weights(ml.read_problem(CARRIZOSA).problem, solver=solver)
    assert fit.ranking.tolist() == [1, 2, 5, 6, 2, 4]


@pytest.mark.parametrize("precision", [1e-9, 1e-6])
@pytest.mark.parametrize("count", [6, 400])
def test_noisy_weights_give_the_ranks_of_whole_numbers(count, precision):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        scores, weights = rng.integers(5, size=(count, 4)), np.array([3, 1, 2, 0])
        noisy = weights / 6 + precision / 30 * rng.uniform(-1, 1, 4)
        ranks = rank_actions(scores / 10 + 0.3, noisy, np.full(4, 0.4), precision, margin=1 / 60)
        assert ranks.tolist() == pd.Series(-scores @ weights).rank(method="min").tolist()


@pytest.mark.parametrize("count", [10, 300])
def test_ties_do_not_chain(count):
    """Each action is within the error of the next, but not of those further on."""
    sides = np.eye(count)
    weights = 1 - 1e-7 * np.arange(count) * (7 if count == 10 else 0.2)
    ranks = rank_actions(sides, weights, np.ones(count), 1e-6)
    assert (np.diff(ranks) >= 0).all() and 1 < len(set(ranks)) < count
    for a, b in itertools.combinations(range(count), 2):
        assert ranks[a] < ranks[b] or weights[a] - weights[b] <= 2.001e-6


def test_a_distant_action_does_not_tie_two_close_ones():
    features = np.array([[1 + 2e-10, 0], [1e-10, 1], [1, 0], [1, 0]])
    ranks = rank_actions(features, np.array([0.5, 0.5]), np.ones(2), 1e-6)
    assert ranks[0] < ranks[2] == ranks[3]


def test_a_bad_outlier_does_not_make_every_refit_a_tie():
    table = pd.DataFrame({"x": [3, 2, 1, -1e9], "y": [3, 1, 2, 0]}, list("abcd"))
    problem = ml.DecisionProblem(table, [("a", "b"), ("a", "c"), ("b", "c")])
    refits = ml.bootstrap(ml.learn_weights(problem, C=10), resamples=20)
    assert first_places(refits).tolist() == [1, 0, 0, 0]


def test_sampled_ranks_equal_a_count_over_the_draws():
    scores = np.random.default_rng(0).integers(3, size=(14, 3))
    table = pd.DataFrame(np.r_[[[2, 0, 1], [0, 2, 1]], scores] / 10, columns=list("xyz"))
    robust = ml.robustness(ml.DecisionProblem(table, indifferent=[(0, 1)]), samples=500)
    # The indifference makes x and y weigh the same, so whole numbers tell which actions tie.
    whole, weights = (table * 10).round(), robust.sampled_weights
    values = np.outer(weights["x"], whole["x"] + whole["y"]) + np.outer(weights["z"], whole["z"])
    ranks = pd.DataFrame(-values).rank(axis=1, method="min").to_numpy()
    shares = (ranks[:, :, None] == np.arange(1, 17)).mean(axis=0)
    assert robust.rank_acceptability.to_numpy() == pytest.approx(shares)
    assert robust.best_share.to_numpy() == pytest.approx(shares[:, 0])
