"""One quantity in two units is one quantity: the rounding between them is never fitted."""

import numpy as np
import pytest
from scipy.optimize import linprog
from sklearn.preprocessing import StandardScaler

import marginlab as ml
from marginlab.classifiers.rules.scaling import Scaling
from marginlab_models import choquet_features

UNITS = {
    "fahrenheit": lambda c: 1.8 * c + 32,
    "kelvin": lambda c: c + 273.15,
    "julian days": lambda c: 2_460_000.5 + c,
    "unix seconds": lambda c: 1.7e9 + 60 * c,
    "fifteen digits": lambda c: np.array([float(f"{1.8 * x + 1032:.15g}") for x in c]),
}


def readings(seed, count=40):
    rng = np.random.default_rng(seed)
    celsius = rng.random(count)
    return celsius, celsius + rng.normal(0, 0.2, count) > 0.5


def least_overlap(x, y):
    """M1 on the one attribute x, by SciPy."""
    sign, count = np.where(y, 1.0, -1.0), len(y)
    rows = -np.c_[sign * x, -sign, np.eye(count)]
    bounds = [(None, None)] * 2 + [(0, None)] * count
    return linprog(np.r_[0, 0, np.ones(count)], rows, -np.ones(count), bounds=bounds).fun


@pytest.mark.parametrize("order", [None, 1, 2])
@pytest.mark.parametrize("unit", UNITS)
def test_m1_does_no_better_than_on_one_column(unit, order):
    for seed in range(4):
        celsius, y = readings(seed)
        model = ml.ChoquetClassifier("m1", order=order).fit(np.c_[celsius, UNITS[unit](celsius)], y)
        assert model.solution_.objective == pytest.approx(least_overlap(celsius, y), rel=1e-6)


@pytest.mark.parametrize("order", [None, 1, 2])
@pytest.mark.parametrize("unit", UNITS)
def test_a_start_an_end_and_the_duration_between_them(unit, order):
    start, y = readings(0)
    duration = np.random.default_rng(1).random(len(y))

    def overlap(convert):
        X = np.c_[convert(start), convert(start + duration), duration]
        return ml.ChoquetClassifier("m1", order=order).fit(X, y).solution_.objective

    assert overlap(UNITS[unit]) == pytest.approx(overlap(lambda c: c), rel=1e-5)


@pytest.mark.parametrize("scale", ["range", "zscore", "quantile", "blend", "learned"])
@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("unit", UNITS)
def test_the_model_is_that_of_an_exact_copy(unit, direction, scale):
    celsius, y = readings(0, 41)
    other, new = np.random.default_rng(1).random(41), np.random.default_rng(2).random((2, 200))

    def fitted(convert):
        def table(celsius, other):
            return np.c_[celsius, direction * convert(celsius), other]

        model = ml.ChoquetClassifier("m1", order=None, scale=scale).fit(table(celsius, other), y)
        return model.decision_function(table(*new)), model.explain(table(*new)).to_numpy()

    for found, expected in zip(fitted(UNITS[unit]), fitted(lambda c: c), strict=True):
        assert found == pytest.approx(expected, rel=1e-4, abs=1e-4)


def test_a_column_and_its_negative_get_one_learned_curve():
    celsius, y = readings(0, 41)
    copied, mirrored = (
        ml.ChoquetClassifier("m1", order=None, scale="learned").fit(np.c_[celsius, other], y)
        for other in (celsius, -celsius)
    )
    assert mirrored.measure_.numbers == pytest.approx(copied.measure_.numbers)


@pytest.mark.parametrize("unit", ["fahrenheit", "kelvin"])
@pytest.mark.parametrize("monotone", [False, True])
def test_columns_that_were_scaled_beforehand(unit, monotone):
    celsius, y = readings(3)
    X = StandardScaler().fit_transform(np.c_[celsius, UNITS[unit](celsius)])
    assert (X[:, 0] != X[:, 1]).any() and choquet_features(X).shape == (40, 1)
    model = ml.ChoquetClassifier("m1", order=None, scale="none", monotone=monotone).fit(X, y)
    assert model.solution_.objective == pytest.approx(least_overlap(celsius, y), rel=1e-6)


def test_small_real_differences_stay():
    X = np.array([[0.5, 0.5 + 1e-8], [-1, 1], [1, -1], [1e12, 0.25], [0.1, 0.2]])
    assert choquet_features(X).toarray()[0].tolist().count(0) == 1
    assert (choquet_features(1e-20 * X, 1).toarray() == 1e-20 * X).all()
    exact = Scaling(np.array([0, 4e15]), np.array([1.0, 8.0]))
    assert exact(np.array([[0.26, 4e15 + 2]])).tolist() == [[0.26, 0.25]]
