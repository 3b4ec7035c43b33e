"""Outliers and nearly equal actions, against exact geometry: three weights form a polygon."""

from fractions import Fraction
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import marginlab as ml


def clipped(polygon, row):
    corners = []
    for p, q in pairwise([*polygon, *polygon[:1]]):
        a, b = row @ p, row @ q
        corners += [p] if a >= 0 else []
        corners += [(a * q - b * p) / (a - b)] if a * b < 0 else []
    return corners


def compatible(strict, weak=()):
    """The corners of the weights with these leads, in fractions. Empty if there are none."""
    polygon = list(np.eye(3, dtype=int) * Fraction(1))
    for row in [*strict, *weak]:
        polygon = clipped(polygon, row)
    return polygon if all(any(row @ p > 0 for p in polygon) for row in strict) else []


def exact_scores(problem):
    fractions = np.vectorize(Fraction, otypes=[object])
    return fractions(problem.table.to_numpy()) / fractions(problem.criteria.unit)


def odd_table(seed, oddity, size, count=8):
    """Row 0 has an outlier, or row 1 is nearly the best of the others. Also their true scores."""
    random = np.random.default_rng(seed)
    scores, weights = random.random((count, 3)), random.dirichlet([3, 3, 3])
    if oddity == "outlier":
        scores[0, 0] = size
    else:
        top = 2 + (scores[2:] @ weights).argmax()
        scores[[2, top]] = scores[[top, 2]]
        scores[1] = scores[2] + size * random.normal(size=3)
    return pd.DataFrame(scores, columns=list("xyz")), scores @ weights


@pytest.mark.parametrize("ranked", [False, True])
@pytest.mark.parametrize("seed", [0, 5, 10, 16, 23])
@pytest.mark.parametrize(
    ("oddity", "size"), [("outlier", 1e9), ("outlier", -1e9), ("near", 1e-10), ("near", 1e-12)]
)
def test_who_can_be_best_and_the_draws(oddity, size, seed, ranked):
    table, worth = odd_table(seed, oddity, size)
    some = [sorted(pair, key=lambda a: -worth[a]) for pair in [(0, 3), (4, 5), (2, 6), (1, 7)]]
    pairs = list(pairwise(np.argsort(-worth))) if ranked else some
    problem = ml.DecisionProblem(table, pairs)
    X, robust = exact_scores(problem), ml.robustness(problem, samples=200)
    strict = [X[a] - X[b] for a, b in pairs]
    assert robust.can_be_best == [a for a in range(8) if compatible(strict, X[a] - X)]
    assert (robust.sampled_weights @ problem.differences().T > 0).all(axis=None)
    assert robust.rank_acceptability.sum().to_numpy() == pytest.approx(1)  # no two actions tie


@pytest.mark.parametrize("size", [1e9, -1e9])
def test_draws_are_uniform_where_an_outlier_makes_the_other_weights_tiny(size):
    table, worth = odd_table(1, "outlier", size, count=30)
    grades = pd.Series(worth).rank() // 6
    problem = ml.DecisionProblem(table, grades=grades)
    X, steps = exact_scores(problem), np.argwhere(np.subtract.outer(*[grades.to_numpy()] * 2) == 1)
    corners = np.array(compatible([X[a] - X[b] for a, b in steps]), float)[:, 1:]
    triangles = np.array([[corners[0], p, q] for p, q in pairwise(corners[1:])])
    areas = np.abs(np.linalg.det(triangles[:, 1:] - corners[0]))
    centroid = np.average(triangles.mean(axis=1), axis=0, weights=areas)
    draws = ml.robustness(problem, samples=4000).sampled_weights[["y", "z"]]
    assert centroid.max() < 1e-7
    assert (abs(draws.mean() - centroid) < 0.1 * draws.std()).all()


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("seed", range(3))
def test_an_outliers_size_changes_no_repair(seed, sign):
    sizes = []
    for size in (1e3, 1e9):
        table, worth = odd_table(seed, "outlier", sign * size, count=30)
        order, grades = np.argsort(worth), pd.Series(worth).rank() // 6
        ties = [(order[k], order[k + 1]) for k in (9, 14, 20)]
        problem = ml.DecisionProblem(table, grades=grades[[0, *order[8:23]]], indifferent=ties)
        found = ml.conflicts(problem)
        sizes.append(len(found.smallest_repair))
        assert found.proved
    assert sizes[0] == sizes[1] > 0


def assert_exact(table, pairs):
    problem, actions = ml.DecisionProblem(table, pairs), range(len(table))
    X, robust = exact_scores(problem), ml.robustness(problem, samples=200)
    strict = [X[a] - X[b] for a, b in pairs]
    best, corners = [a for a in actions if compatible(strict, X[a] - X)], compatible(strict)
    necessary = [  # a lead below 10⁻⁹ of its terms is a tie
        [all((x - y) @ w >= -1e-9 * (abs(x - y) @ w) for w in corners) for y in X] for x in X
    ]
    assert robust.can_be_best == best
    assert set(np.flatnonzero(robust.best_share)) <= set(best)
    assert robust.necessary.to_numpy().tolist() == necessary
    assert (robust.sampled_weights @ problem.differences().T > 0).all(axis=None)
    assert robust.rank_acceptability.sum().to_numpy() == pytest.approx(1)


def honoured(worth, pairs=((0, 3), (4, 5), (2, 6), (1, 7))):
    return [sorted(pair, key=lambda a: -worth[a]) for pair in pairs]


@pytest.mark.parametrize(
    ("oddity", "size", "seed"),
    [("outlier", -1e10, 6), ("outlier", -1e10, 21), ("near", 1e-12, 18), ("near", 1e-12, 27)],
)
def test_scores_close_to_what_arithmetic_can_tell_apart(oddity, size, seed):
    table, worth = odd_table(seed, oddity, size)
    assert_exact(table, honoured(worth))
    assert_exact(table, list(pairwise(np.argsort(-worth))))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("rows", "score"), [(slice(3, 8), 0.5), (slice(3, 7), -1e9)])
def test_an_outlier_shows_though_most_scores_are_equal(rows, score, seed):
    table = odd_table(seed, "outlier", -1e9)[0]
    table.iloc[rows, 0] = score
    worth = table.to_numpy() @ [3, 2, 1]
    assert_exact(table, honoured(worth))
    assert_exact(table, list(pairwise(np.argsort(-worth))))


@pytest.mark.parametrize("size", [1e13, -1e16, 9.99e99])
@pytest.mark.parametrize("analysis", [ml.robustness, ml.conflicts])
def test_an_outlier_that_hides_the_other_scores_is_refused(analysis, size):
    table, worth = odd_table(0, "outlier", size)
    with pytest.raises(ml.LimitError, match=r"scores .*e\+.* on 'x', where others differ"):
        analysis(ml.DecisionProblem(table, honoured(worth)))


def test_rounding_beside_a_few_real_scores_is_no_outlier():
    table = odd_table(0, "outlier", 1.0)[0]
    table.iloc[1:, 0] = 1e-17 * np.arange(7)
    assert ml.robustness(ml.DecisionProblem(table, honoured(table @ [3, 2, 1]))).can_be_best


@pytest.mark.parametrize("size", [1e12, -1e12])
def test_weights_that_an_outlier_makes_tiny_still_rank(size):
    table, worth = odd_table(0, "outlier", size)
    order = np.argsort(-worth)
    fit = ml.learn_weights(ml.DecisionProblem(table, list(pairwise(order))))
    assert fit.ranking[order].tolist() == list(range(1, 9))
