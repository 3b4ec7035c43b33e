"""The estimators' optima against reference values, each other, and other libraries."""

import tracemalloc
from itertools import combinations

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog
from sklearn.datasets import load_breast_cancer, load_diabetes, make_classification
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVC

from marginlab.classifiers import ChoquetClassifier, DeviationClassifier
from marginlab.errors import SolverError
from marginlab.solving import NotOptimal
from marginlab_models import choquet_features

MODELS = [
    {"formulation": "m1", "order": None},
    {"order": None},
    {"order": None, "C": 1e5},
    {"formulation": "m3", "order": None, "kernel": "rbf"},
    {"formulation": "m3", "order": None, "kernel": "poly"},
    {"order": 2},
]
# Computed with CVXPY and Clarabel and, for the kernels, with libsvm.
OBJECTIVES = {
    "pima": (307.385283, 445.660825, 30872057.22, 404.107243, 384.514208, 379.043861),
    "australian": (3.329837, 203.757685, 645491.235, 202.150563, 125.147532, 171.190893),
    "sonar": (0, 170.676517, 630.234035, 154.267513, 112.404478, 2.144709),
    "magic": (None, 7506.20166, None, None, None, 7221.549733),
}


def read(folder, name):
    table = pd.read_csv(folder / "classification" / f"{name}.csv")
    return table.iloc[:, :-1], table["class"]


@pytest.mark.parametrize("name", OBJECTIVES)
def test_reference_objectives(shared_data, name):
    X, y = read(shared_data, name)
    for parameters, expected in zip(MODELS, OBJECTIVES[name], strict=True):
        if expected is None:
            continue
        for solver in (None, "smo") if "kernel" in parameters else (None,):
            fit = ChoquetClassifier(**parameters, solver=solver).fit(X, y)
            assert fit.objective_ == pytest.approx(expected, rel=1e-6, abs=1e-9), parameters


def records(name):
    """Attributes and labels of ±1 that no measure separates. "tall" has its rows reduced."""
    if name == "cancer":
        X, y = load_breast_cancer(return_X_y=True)
        X, y = X[:300, :5], y[:300]
    elif name == "diabetes":  # one attribute has two values, so there are ties
        X, y = load_diabetes(return_X_y=True)
        X, y = X[:250, :6], y[:250] > 140
    else:
        X, y = make_classification(3000, 4, n_redundant=0, flip_y=0.1, random_state=0)
    return X, np.where(y, 1, -1)


def features_by_definition(X, order):
    """Each set's minimum or, for the full measure, the step from one sorted value to the next."""
    F, n = minmax_scale(X, (-1, 1)), X.shape[1]
    sets = [S for k in range(1, (order or n) + 1) for S in combinations(range(n), k)]
    if order:
        return np.column_stack([F[:, S].min(axis=1) for S in sets])
    Z = np.zeros((len(F), len(sets)))
    for z, f in zip(Z, F, strict=True):
        rising = np.argsort(f)
        for k, step in enumerate(np.diff(f[rising], prepend=0)):
            z[sets.index(tuple(sorted(rising[k:])))] = step
    return Z


def reference_optimum(X, y, order, formulation="m2", C=1, kernel=None):
    """M1 and M2 by CVXPY, and M3 by libsvm."""
    Z = features_by_definition(X, order)
    if kernel:
        K = pairwise_kernels(Z, metric=kernel, filter_params=True, gamma=1, degree=2, coef0=1)
        svm = SVC(kernel="precomputed", C=C, tol=1e-8).fit(K, y)
        signed, used = svm.dual_coef_[0], svm.support_
        return np.abs(signed).sum() - signed @ K[np.ix_(used, used)] @ signed / 2
    mu, b = cp.Variable(Z.shape[1]), cp.Variable()
    overlap = cp.sum(cp.pos(1 - cp.multiply(y, Z @ mu - b)))
    objective = overlap if formulation == "m1" else cp.sum_squares(mu) / (2 * C) + overlap
    return C * cp.Problem(cp.Minimize(objective)).solve("CLARABEL")


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        *((name, model) for name in ("cancer", "diabetes") for model in MODELS),
        *(("tall", model) for model in MODELS if "kernel" not in model),
    ],
    ids=str,
)
def test_optima_equal_those_of_cvxpy_and_libsvm(name, parameters):
    X, y = records(name)
    expected = reference_optimum(X, y, **parameters)
    for solver in (None, "smo") if "kernel" in parameters else (None,):
        fit = ChoquetClassifier(**parameters, solver=solver).fit(X, y)
        assert fit.objective_ == pytest.approx(expected, rel=1e-6)
        assert name != "tall" or fit.route_.kind == "reduced"


def test_smo_says_when_it_does_not_converge_and_its_advice_works():
    X, y = records("diabetes")
    model = ChoquetClassifier("m3", order=None, C=1e5, solver="smo", options={"max_iter": 50_000})
    with pytest.raises(NotOptimal, match=r"did not converge at C = 100000.*solver='piqp'"):
        model.fit(X, y)
    model.set_params(solver="piqp", options=None).fit(X, y)
    assert model.objective_ == pytest.approx(reference_optimum(X, y, None, C=1e5), rel=1e-6)


@pytest.mark.parametrize("C", [1e-3, 1, 100])
@pytest.mark.parametrize("order", [None, 2])
def test_m2_and_linear_m3_agree(bent, order, C):
    X, y, new = bent
    primal = ChoquetClassifier(order=order, C=C).fit(X, y)
    for solver in (None, "smo", "clarabel"):
        dual = ChoquetClassifier("m3", order=order, C=C, solver=solver).fit(X, y)
        assert dual.objective_ == pytest.approx(primal.objective_, rel=1e-6)
        assert dual.measure_.numbers == pytest.approx(primal.measure_.numbers, abs=1e-4)
        assert dual.decision_function(new) == pytest.approx(primal.decision_function(new), abs=1e-4)


def test_b_is_central_when_no_multiplier_is_between_its_bounds():
    X, y = [[-1.0], [-0.5], [0.7], [1.0]], [0, 0, 1, 1]
    expected = SVC(kernel="linear", C=0.01).fit(X, y).decision_function(X)
    for parameters in (
        {},
        {"formulation": "m3"},
        {"solver": "highs"},
        {"edit": lambda model: len(model.margin), "solver": "highs"},
    ):
        fit = ChoquetClassifier(C=0.01, **parameters).fit(X, y)
        assert fit.decision_function(X) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("kernel", ["rbf", "poly", lambda A, B: np.exp(A @ B.T / 2)])
def test_kernels_predict_as_libsvm_does_even_on_untouched_sets(kernel):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (90, 8))
    y = X[:60, 0] * X[:60, 1] > 0
    Z = choquet_features(X).toarray()
    assert (Z[:60] == 0).all(axis=0).any()
    theirs = SVC(kernel=kernel, gamma=1, degree=2, coef0=1, C=5, tol=1e-8).fit(Z[:60], y)
    ours = ChoquetClassifier("m3", None, 5, kernel=kernel, scale="none").fit(X[:60], y)
    assert ours.decision_function(X[60:]) == pytest.approx(
        theirs.decision_function(Z[60:]), abs=1e-4
    )


def test_order_one_is_the_linear_svm_with_class_and_sample_weights(bent):
    X, y, _ = bent
    weights, by_class = np.arange(100) % 3 + 0.5, {"yes": 3.0, "no": 0.5}
    ours = ChoquetClassifier(order=1, class_weight=by_class).fit(X, y, weights)
    scaled = minmax_scale(X, (-1, 1))
    theirs = SVC(kernel="linear", tol=1e-9, class_weight=by_class).fit(scaled, y, weights)
    assert ours.shapley_.tolist() == pytest.approx(theirs.coef_[0], abs=1e-4)
    assert ours.decision_function(X) == pytest.approx(theirs.decision_function(scaled), abs=1e-4)


def test_wide_data_goes_through_the_dual_to_the_same_optimum():
    X = np.random.default_rng(0).normal(size=(30, 12))
    wide = ChoquetClassifier(C=100).fit(X, X[:, 0] > 0)
    whole = ChoquetClassifier(C=100, edit=lambda model: len(model.margin)).fit(X, X[:, 0] > 0)
    assert "dual" in wide.solution_.message and "dual" not in whole.solution_.message
    assert wide.objective_ == pytest.approx(whole.objective_, rel=1e-6)
    assert wide.measure_.numbers == pytest.approx(whole.measure_.numbers, abs=1e-5)


@pytest.mark.parametrize("C", [1e-3, 1])
def test_tall_and_wide_data_reaches_libsvms_optimum(C):
    rng = np.random.default_rng(0)
    X, weights = rng.uniform(-1, 1, (2000, 25)), rng.integers(1, 4, 2000) / 2
    y = np.where(np.minimum(X[:, 0], X[:, 1]) + rng.normal(0, 0.2, 2000) > -0.3, 1, -1)
    fit = ChoquetClassifier(C=C, scale="none").fit(X, y, weights)
    Z = choquet_features(X, 2)
    assert fit.route_.kind == "dual" and fit.route_.rows_used < 2000
    theirs = SVC(kernel="precomputed", C=C, tol=1e-6).fit(Z.values @ Z.values.T, y, weights)
    mu = theirs.dual_coef_[0] @ Z.values[theirs.support_]
    assert fit.objective_ == pytest.approx(np.abs(theirs.dual_coef_).sum() - mu @ mu / 2, rel=1e-6)
    assert fit.measure_.numbers == pytest.approx(mu, abs=1e-3)


def test_the_full_measure_has_no_wall_at_many_attributes():
    X = np.random.default_rng(0).normal(size=(150, 300))
    tracemalloc.start()
    fit = ChoquetClassifier(order=None, C=1e5).fit(X, X[:, 0] > 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert fit.score(X, X[:, 0] > 0) == 1 and peak < 100e6
    assert fit.measure_.n_undetermined > 2**299


def test_m1_takes_the_shortest_of_its_optima():
    X = np.random.default_rng(0).uniform(-1, 1, (25, 6))
    y, Z = np.sign(X[:, 0]), choquet_features(X).toarray()
    mu, b = cp.Variable(Z.shape[1]), cp.Variable()
    cp.Problem(cp.Minimize(cp.sum_squares(mu)), [cp.multiply(y, Z @ mu - b) >= 1]).solve("CLARABEL")
    fit = ChoquetClassifier("m1", order=None, scale="none").fit(X, y)
    assert fit.measure_.numbers == pytest.approx(mu.value, abs=1e-4)


@pytest.mark.parametrize(
    "estimator",
    [
        ChoquetClassifier("m1", order=None),
        ChoquetClassifier("m1", order=2),
        ChoquetClassifier(norm=1),
        ChoquetClassifier(norm=np.inf, order=None),
        ChoquetClassifier(norm=1, orient=True),
        ChoquetClassifier(norm=1, scale="learned"),
        DeviationClassifier("msd"),
        DeviationClassifier("mclp"),
        DeviationClassifier("mmd"),
    ],
    ids=repr,
)
def test_predictions_depend_on_neither_the_solver_nor_the_labels_names(estimator):
    rng = np.random.default_rng(3)
    X = rng.integers(0, 4, (120, 5)).astype(float)
    X = np.c_[X, X[:, 0]]  # a repeated attribute leaves every LP with many optima
    y = X[:40, 0] + X[:40, 1] + rng.normal(size=40) * (estimator.formulation != "mmd") > 3.5
    first = estimator.set_params(solver="highs").fit(X[:40], y)
    scores, predictions = first.decision_function(X), first.predict(X)
    for solver, names in [("clarabel", ["no", "yes"]), ("piqp", ["z", "a"]), ("highs", [7, 3])]:
        names = np.array(names)
        other = estimator.set_params(solver=solver).fit(X[:40], names[y * 1])
        sign = 1 if names[0] < names[1] else -1
        assert sign * other.decision_function(X) == pytest.approx(scores, abs=1e-5)
        assert (other.predict(X) == names[predictions * 1]).all()


def test_msd_keeps_the_better_sign_of_b(shared_data):
    X, y = read(shared_data, "banknote")
    for labels in (y, 1 - y):
        assert DeviationClassifier().fit(X, labels).score(X, labels) == pytest.approx(
            0.992, abs=2e-3
        )


@pytest.mark.parametrize("sign", [1, -1])
def test_msd_reaches_the_lower_of_the_two_lps(sign):
    X, y = records("cancer")
    F, y = minmax_scale(X, (-1, 1)), sign * y
    cost, rows = np.r_[np.zeros(5), np.ones(len(y))], -np.c_[y[:, None] * F, np.eye(len(y))]
    bounds = [(None, None)] * 5 + [(0, None)] * len(y)
    optima = {b: linprog(cost, rows, -y * b, bounds=bounds).fun for b in (1, -1)}
    fit = DeviationClassifier().fit(X, y)
    assert max(optima.values()) > 1.1 * min(optima.values())
    assert fit.b_ == min(optima, key=optima.get)
    assert fit.objective_ == pytest.approx(optima[fit.b_], rel=1e-6)


def test_mmd_says_why_it_has_no_answer(bent):
    with pytest.raises(SolverError, match=r"either sign of b.*separates"):
        DeviationClassifier("mmd").fit(*bent[:2])


def test_msd_cannot_hide_every_record_on_the_boundary(bent):
    X, y, _ = bent
    for extra in (1.0, np.resize(["red", "green", "blue"], len(X))):
        fit = DeviationClassifier().fit(X.assign(extra=extra), y)
        assert fit.objective_ > 1 and fit.score(X.assign(extra=extra), y) > 0.75


def test_m3_takes_little_more_memory_than_its_gram_matrix():
    X = np.random.default_rng(0).random((3000, 4))
    model = ChoquetClassifier("m3", kernel="rbf").fit(X[:50], X[:50, 0] > X[:50, 1])
    tracemalloc.start()
    model.fit(X, X[:, 0] > X[:, 1])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.3 * 8 * len(X) ** 2
