import numpy as np
import pandas as pd
import pytest
from scipy.linalg import null_space
from scipy.stats import beta, rankdata

import marginlab as ml
from analysis.oracle import Oracle, listed_statements, simulated
from marginlab.analysis import Polytope, sample_weights
from marginlab_models import Cone


def rejection_sample(oracle, count=20_000):
    """Uniform in a box of the plane of the equalities, keeping what meets the inequalities."""
    equal = np.vstack([oracle.equal, np.ones(oracle.width)])
    origin, axes = np.linalg.pinv(equal)[:, -1], null_space(equal).T
    low, high = np.array([[oracle.least(axis), -oracle.least(-axis)] for axis in axes]).T
    random, kept = np.random.default_rng(1), np.zeros((0, oracle.width))
    while len(kept) < count:
        draws = origin + random.uniform(low, high, (100_000, len(axes))) @ axes
        kept = np.vstack([kept, draws[oracle.holds(draws)]])
    return kept


def cases():
    table, worth, pairs = simulated(6, 4, 3, seed=3)
    yield pytest.param(table, {"prefer": pairs.tolist()}, ml.Linear(), id="plain")
    yield pytest.param(table, {"indifferent": [(0, 5)]}, ml.Linear(), id="flat")
    three = table.iloc[:, :3]
    yield pytest.param(three, {"restrictions": ["c0 >= 30%"]}, ml.Piecewise(2), id="curves")
    yield pytest.param(three, {"prefer": [(4, 1)]}, ml.Choquet(2), id="capacity")
    flat = {"restrictions": ["interaction(c0, c1) = -0.1"]}
    yield pytest.param(three, flat, ml.Choquet(2), id="flat capacity")
    table, worth, _ = simulated(60, 4, 0)
    yield pytest.param(table, {"grades": (worth[:50] * 5).round()}, ml.Linear(), id="many rows")


@pytest.mark.parametrize(("table", "said", "value"), list(cases()))
def test_acceptabilities_agree_with_rejection_sampling(table, said, value):
    problem = ml.DecisionProblem(table, value=value, **said)
    oracle, found = Oracle(problem, listed_statements(said)), ml.robustness(problem)
    draws = rejection_sample(oracle)
    ranks = rankdata(-(draws @ oracle.middle.T.to_numpy()).round(10), "min", axis=1)
    expected = np.array([(ranks == r).mean(axis=0) for r in range(1, len(table) + 1)]).T
    error = np.hypot(found.acceptability_error, np.sqrt(expected * (1 - expected) / len(draws)))
    assert (abs(found.rank_acceptability - expected) <= 5 * error + 1e-3).all(axis=None)
    assert 0 < found.sampling_error < 0.015
    np.testing.assert_allclose(found.best_share, found.rank_acceptability[1])

    weights = found.sampled_weights.to_numpy()
    assert oracle.holds(weights).all() and len(weights) == 10_000
    np.testing.assert_allclose(weights @ oracle.equal.T, 0, atol=1e-10)
    np.testing.assert_allclose(weights.std(axis=0), draws.std(axis=0), rtol=0.05, atol=1e-9)


def test_the_sampling_error_matches_the_spread_over_seeds():
    table, _, pairs = simulated(6, 5, 2)
    runs = [
        ml.robustness(ml.DecisionProblem(table, pairs), samples=2000, seed=s) for s in range(12)
    ]
    spread = np.var([run.rank_acceptability for run in runs], axis=0, ddof=1).sum()
    stated = np.mean([run.acceptability_error**2 for run in runs], axis=0).sum()
    assert 0.6 < stated / spread < 1.6
    again = ml.robustness(ml.DecisionProblem(table, pairs), samples=2000, seed=0)
    assert again.rank_acceptability.equals(runs[0].rank_acceptability)


def test_a_thin_simplex_in_many_dimensions_has_the_known_marginals():
    # With ω₀ ≤ 1e-6 · ω₁ the rest is still a simplex, whose marginals are beta distributions.
    weights = sample_weights(Polytope(range(25), Cone().ratio(0, 1, 1e-6)), 5000).weights
    shares = beta(1, 24).cdf(weights[:, 2:])
    np.testing.assert_allclose(np.quantile(shares, [0.1, 0.5, 0.9]), [0.1, 0.5, 0.9], atol=0.01)
    assert (weights[:, 0] / weights[:, 1]).mean() == pytest.approx(0.5e-6, rel=0.05)


def test_equalities_that_nobody_stated_are_found():
    cone = Cone().ratio("a", "b").ratio("b", "a").share("d", upper=0)
    weights = sample_weights(Polytope(list("abcd"), cone), 4000).weights
    np.testing.assert_allclose(weights[:, 0], weights[:, 1], atol=1e-12)
    np.testing.assert_allclose(weights.mean(axis=0), [0.25, 0.25, 0.5, 0], atol=0.015)


def test_a_single_point_gives_certain_ranks_with_ties():
    table = pd.DataFrame({"x": [1, 0, 0.2], "y": [0, 1, 0.2]}, list("abc"))
    found = ml.robustness(ml.DecisionProblem(table, indifferent=[("a", "b")]))
    np.testing.assert_array_equal(found.rank_acceptability, [[1, 0, 0], [1, 0, 0], [0, 0, 1]])
    assert found.sampling_error == 0 and found.can_be_best == ["a", "b"]
