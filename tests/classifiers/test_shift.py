"""Measures on shifted copies, and their indices and explanations against enumeration."""

from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata, zscore
from sklearn.svm import SVC

from marginlab.classifiers import ChoquetClassifier

NAMES = list("abcd")


def gain_of(fit, start, end):
    """What the score gains as a set of attributes moves from one record's values to another's."""

    def score(moved):
        record = pd.DataFrame([np.where(np.isin(NAMES, list(moved)), end, start)], columns=NAMES)
        return fit.decision_function(record)[0]

    gains = {frozenset(S): score(S) for size in range(5) for S in combinations(NAMES, size)}
    return lambda moved: gains[frozenset(moved)] - gains[frozenset()]


def shapley_of(gain):
    turns = list(permutations(NAMES))
    return [
        np.mean([gain(t[: t.index(name) + 1]) - gain(t[: t.index(name)]) for t in turns])
        for name in NAMES
    ]


def test_it_is_the_linear_svm_on_the_minima_of_the_copies(bent):
    X, y, new = bent
    fit = ChoquetClassifier(C=2, scale="none", orient="both", shift=0.5).fit(X, y)

    def minima(table):
        copies = np.hstack([table, -table, table + 0.5, 0.5 - table]).T
        return np.array([*copies, *(np.minimum(*pair) for pair in combinations(copies, 2))]).T

    theirs = SVC(kernel="linear", C=2, tol=1e-8).fit(minima(X), y).decision_function(minima(new))
    assert fit.decision_function(new) == pytest.approx(theirs, abs=1e-3)
    assert fit.scaled(new)["−b+0.5"].tolist() == pytest.approx((0.5 - new.b).tolist())


@pytest.mark.parametrize("orient", [False, True, "both"])
@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_indices_and_explanations_are_those_of_the_score(bent, order, orient):
    X, y, new = bent
    fit = ChoquetClassifier(order=order, scale="none", orient=orient, shift=0.6).fit(X[:60], y[:60])

    way = np.sign(fit.scaled(X)[NAMES].corrwith(X))  # −1 where the scaling turned it round
    across = gain_of(fit, -way, way)
    assert fit.shapley_.to_dict() == pytest.approx((way * shapley_of(across) / 2).to_dict())
    together = [
        (across([*S, "a", "c"]) - across([*S, "a"]) - across([*S, "c"]) + across(S)) / 2
        for S in ("", "b", "d", "bd")
    ]
    expected = np.dot(together, [1 / 3, 1 / 6, 1 / 6, 1 / 3]) * way["a"] * way["c"]
    assert fit.interaction_.loc["a", "c"] == pytest.approx(expected, abs=1e-9)

    gain = gain_of(fit, 0.0, new.iloc[2].to_numpy())
    assert fit.explain(new).iloc[2, 1:].tolist() == pytest.approx(shapley_of(gain))
    by_set = fit.explain(new, by="set").iloc[2, 1:]
    for moved in ("b", "ac", "abd", "abcd"):
        assert sum(part for S, part in by_set.items() if set(moved) >= S) == pytest.approx(
            gain(moved)
        )


def test_a_monotone_model_stays_monotone_in_every_copy(bent):
    X, _, new = bent
    y = np.sin(4 * X.a) + X.b > 0
    grid = [new.assign(a=t) for t in np.linspace(-2, 2, 17)]

    def steepest_fall(monotone):
        fit = ChoquetClassifier(C=10, shift=0.5, monotone=monotone).fit(X, y)
        return np.diff([fit.decision_function(at) for at in grid], axis=0).min()

    assert steepest_fall(False) < -0.1 and steepest_fall({"a": 1}) > -1e-6


def test_blend_is_halfway_between_standardised_values_and_ranks():
    X = np.random.default_rng(0).lognormal(size=(801, 2))
    fit = ChoquetClassifier(order=1, scale="blend").fit(X, X[:, 0] > 1)
    ranks = rankdata(X, axis=0)
    at_knots = ranks % 100 == 1
    expected = (zscore(X) + zscore(ranks)) / 2
    assert fit.scaled(X).to_numpy()[at_knots] == pytest.approx(expected[at_knots], abs=0.005)
