import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog
from sklearn.metrics.pairwise import pairwise_kernels

from marginlab.errors import InputError, LimitError
from marginlab.measures import Measure
from marginlab_models.choquet.features import choquet_features
from marginlab_models.choquet.kernels import as_gram, gram_matrix
from marginlab_models.choquet.monotone import monotone_cone
from marginlab_models.choquet.sets import SetFamily


def by_definition(f):
    """z[A] = max(0, min over A − max outside A), and z[all] = min f."""
    everything = frozenset(range(len(f)))
    z = {everything: min(f)}
    for size in range(1, len(f)):
        for A in map(frozenset, combinations(everything, size)):
            z[A] = max(0, min(f[i] for i in A) - max(f[i] for i in everything - A))
    return {A: value for A, value in z.items() if value}


@given(st.integers(0, 10_000), st.integers(1, 6))
def test_sparse_features_equal_the_definition_with_ties_and_negative_values(seed, n):
    F = np.random.default_rng(seed).integers(-3, 4, (8, n)) / 4
    Z = choquet_features(F)
    for f, z in zip(F, Z.toarray(), strict=True):
        assert {S: v for S, v in zip(Z.columns, z, strict=True) if v} == by_definition(f)
    assert set(Z.columns) == {S for f in F for S in by_definition(f)}


def test_attributes_are_not_bound_by_a_machine_word():
    rng = np.random.default_rng(0)
    F, weight = rng.normal(size=(20, 150)), rng.normal(size=150)
    Z = choquet_features(np.r_[F, F])
    additive = [weight[list(S)].sum() for S in Z.columns]
    assert (Z.values @ additive)[:20] == pytest.approx(F @ weight)
    assert Z.shape[1] == len(set(Z.columns)) <= 20 * 150


def test_order_k_takes_the_minimum_over_each_small_set():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(7, 4)), columns=list("dcba"))
    Z = choquet_features(table, order=3)
    assert Z.shape == (7, 4 + 6 + 4)
    assert [str(S) for S in Z.columns[3:6]] == ["{a}", "{d, c}", "{d, b}"]
    for S, column in zip(Z.columns, Z.values.T, strict=True):
        assert column.tolist() == table[list(S)].min(axis=1).tolist()
    assert choquet_features(table, order=9).shape == (7, 15)


def test_labels_stand_for_frozensets():
    labels = list(choquet_features(pd.DataFrame({"b": [1], "a": [2]}), order=2).columns)
    assert labels == pickle.loads(pickle.dumps(labels)) == [{"b"}, {"a"}, {"a", "b"}]
    assert pd.Series([1, 2, 3], labels)[frozenset("ab")] == 3
    assert labels[0] < labels[2] and labels[0] | labels[1] == labels[2] and "a" in labels[1]


@pytest.mark.parametrize("order", [0, -1, 1.5, "2", True])
def test_a_meaningless_order_is_refused(order):
    with pytest.raises(InputError, match="order must be"):
        choquet_features([[1, 2]], order)


def test_sizes_past_the_limits_are_refused():
    with pytest.raises(LimitError, match="1,000,000 sets"):
        choquet_features(np.zeros((2, 100)), order=50)
    with pytest.raises(LimitError, match="GB"):
        choquet_features(np.zeros((10_000, 500)), order=2)
    with pytest.raises(LimitError, match="20,000 records"):
        gram_matrix(np.zeros((20_001, 1)))
    with pytest.raises(LimitError, match="12 attributes"):
        monotone_cone(choquet_features(np.zeros((2, 13)), order=3).columns)


@pytest.mark.parametrize("order", [None, 2])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_kernels_equal_scikit_learns(kernel, order):
    Z = choquet_features(np.random.default_rng(0).normal(size=(60, 7)), order)
    settings = {"gamma": 0.3, "degree": 3, "coef0": 0.5}
    expected = pairwise_kernels(Z.toarray(), metric=kernel, filter_params=True, **settings)
    assert gram_matrix(Z, kernel=kernel, **settings) == pytest.approx(expected)


@pytest.mark.parametrize("gram", [[[1, 2], [2, 1]], [[1, 0.5], [0, 1]], [[-1e-6]]])
def test_a_gram_matrix_must_be_positive_semidefinite(gram):
    with pytest.raises(InputError, match="not positive semidefinite"):
        as_gram(gram)


@pytest.mark.parametrize("attributes", [None, ["b", "d"]])
@pytest.mark.parametrize(("order", "mobius"), [(1, True), (2, True), (3, True), (4, False)])
def test_the_cone_holds_exactly_the_monotone_measures(order, mobius, attributes):
    rng, sets = np.random.default_rng(0), SetFamily.up_to("abcd", order)
    Q = monotone_cone(sets, mobius=mobius, attributes=attributes).matrix(list(sets))
    on_weights, on_helpers = Q[:, : len(sets)], np.c_[Q[:, len(sets) :], np.zeros(len(Q))]
    verdicts = []
    for _ in range(40):
        centre = (sets.sizes == 1 if mobius else sets.sizes) * 1.0
        numbers = centre + rng.normal(size=len(sets)) * rng.choice([0.1, 0.4, 1.5])
        fits = linprog(np.zeros(on_helpers.shape[1]), -on_helpers, on_weights @ numbers).success
        mu, every = Measure(sets, numbers, mobius=mobius), [set(), *SetFamily.up_to("abcd", 4)]
        assert fits == all(mu[{*S, i}] >= mu[S] for S in every for i in attributes or "abcd")
        verdicts.append(fits)
    assert 3 < sum(verdicts) < 37
