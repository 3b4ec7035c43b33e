"""Losses, builders and their parameters in the estimators."""

import gc
import weakref

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_score
from sklearn.svm import LinearSVC

import marginlab as ml
import marginlab_models as mm
from marginlab.classifiers.training import dual
from marginlab.reduction import memory


def records(count, width):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (count, width))
    return X, X[:, :2].min(axis=1) + rng.normal(0, 0.3, count) > -0.3


@pytest.mark.parametrize(
    ("count", "width", "order"), [(25, 3, 2), (2000, 5, 2), (60, 60, 2), (120, 20, None)]
)
def test_m2_with_the_logistic_loss_is_logistic_regression(count, width, order):
    X, y = records(count, width)
    weights = np.arange(count) % 3 + 0.5
    fit = ml.ChoquetClassifier(order=order, C=2, loss="logistic", scale="none").fit(X, y, weights)
    Z = mm.choquet_features(X, order).toarray()
    theirs = LogisticRegression(tol=1e-10, max_iter=10_000).fit(Z, y, 2 * weights)
    assert fit.decision_function(X) == pytest.approx(theirs.decision_function(Z), abs=1e-4)
    assert fit.solution_.solver != "ipopt"


def squared(row, lead):
    row.slack = pyo.Var()
    row.margin = pyo.Constraint(expr=lead + row.slack >= 1)
    return row.slack**2


def through_the_origin(Z, y, *, C, target=1.0):
    model = pyo.ConcreteModel()
    mm.add_weights(model, Z.columns, mm.Cone().free(), symbol="mu")
    mm.add_norm(model, model.mu, 2)
    model.b = pyo.Var(bounds=(0, 0))
    total = mm.add_rows(model, Z, model.mu, lambda row, lead: squared(row, lead / target), signs=y)
    model.objective = pyo.Objective(expr=model.penalty / 2 + C * total)
    return model


def test_a_users_builder_is_reduced_and_needs_no_parameter_for_weights():
    X, y = records(3000, 4)
    fit = ml.ChoquetClassifier(through_the_origin, scale="none", class_weight="balanced").fit(X, y)
    Z = mm.choquet_features(X, 2).values
    theirs = LinearSVC(fit_intercept=False, tol=1e-10, dual=False, class_weight="balanced").fit(
        Z, y
    )
    assert fit.measure_.numbers == pytest.approx(theirs.coef_[0], abs=1e-5)
    assert fit.route_.kind == "reduced"


def test_a_builders_parameters_can_be_grid_searched():
    X, y = records(300, 3)
    estimator = ml.ChoquetClassifier(through_the_origin, C=1)
    search = GridSearchCV(estimator, {"parameters__target": [1e3, 1.0]}, cv=3).fit(X, y)
    assert search.best_estimator_.parameters == {"target": 1.0} and estimator.parameters is None
    tuned = ml.ChoquetClassifierCV(
        [2], [1], ["range"], formulation=through_the_origin, grid={"target": [1e3, 1.0]}
    ).fit(X, y)
    assert tuned.best_params_["parameters"] == {"target": 1.0}


@pytest.mark.parametrize(
    "settings",
    [{"norm": 1}, {"loss": squared}, {"loss": "logistic"}, {"formulation": through_the_origin}],
)
def test_tuning_scores_the_users_own_model(settings):
    X, y = records(240, 3)
    folds = PredefinedSplit(np.arange(len(y)) % 3)
    tuned = ml.ChoquetClassifierCV([2], [0.02, 1], ["none"], False, cv=folds, **settings).fit(X, y)
    for C, accuracy in tuned.cv_results_[["C", "accuracy"]].itertuples(index=False):
        model = ml.ChoquetClassifier(C=C, scale="none", **settings)
        assert accuracy == pytest.approx(cross_val_score(model, X, y, cv=folds).mean(), abs=0.01)
    best = ml.ChoquetClassifier(**tuned.best_params_, **settings).fit(X, y)
    assert tuned.objective_ == pytest.approx(best.objective_)


def test_an_edit_of_wide_weights_is_followed():
    X, y = records(60, 20)

    def no_first(model):
        model.mu[frozenset([0, 1])].fix(0)

    free, edited = (ml.ChoquetClassifier(edit=e).fit(X, y) for e in (lambda _: None, no_first))
    assert (free.route_.kind, edited.interaction_.iloc[0, 1]) == ("dual", 0)
    assert edited.objective_ > free.objective_ and free.interaction_.iloc[0, 1] > 0.1


@pytest.mark.parametrize("settings", [{"scale": "learned"}, {"max_terms": 3, "order": 3}])
def test_an_edit_does_not_make_a_long_sorted_table_learn_from_its_top(settings):
    X, y = records(30_000, 5)
    rows = np.lexsort([X[:, 0], y])
    plain, edited = (
        ml.ChoquetClassifier(loss="logistic", edit=edit, **settings).fit(X[rows], y[rows])
        for edit in (None, lambda _: None)
    )
    assert edited.objective_ == pytest.approx(plain.objective_, rel=1e-4)


def test_an_assessment_takes_arrays_and_names_a_users_builder():
    model = ml.ChoquetClassifier(through_the_origin, C=2)
    described = ml.assess(model, *records(40, 2), folds=2).description
    assert described.startswith("formulation through_the_origin, order 2, C 2")


def test_a_builder_may_change_its_gram_matrix_in_place():
    def ridge(gram, y, *, C):
        gram[np.diag_indices(len(y))] += 1 / (2 * C)
        return mm.m3(gram, y, C=1e4)

    X, y = records(80, 3)
    primal, kernel = (
        ml.ChoquetClassifier(loss=squared).fit(X, y),
        ml.ChoquetClassifier(ridge).fit(X, y),
    )
    assert kernel.objective_ == pytest.approx(primal.objective_, rel=1e-6)


def test_gram_matrices_do_not_pile_up_in_a_loop_of_fits(monkeypatch):
    X = np.random.default_rng(0).random((150, 3))
    made = []

    def gram_matrix(*arguments, **kernel):
        K = mm.gram_matrix(*arguments, **kernel)
        made.append(weakref.ref(K))
        return K

    monkeypatch.setattr(dual, "gram_matrix", gram_matrix)
    monkeypatch.setattr(memory, "_WORTH_FULL", 50_000)
    gc.disable()
    try:
        for _ in range(3):
            ml.ChoquetClassifier("m3", kernel="rbf").fit(X, X[:, 0] > X[:, 1])
        assert [K() for K in made] == [None] * 3
    finally:
        gc.enable()


def test_the_ramp_loss_is_not_swayed_by_far_outliers():
    x = np.r_[-6:0, 1:7, 40, 41.0]
    y = (x > 0) & (x < 10)
    hinge, ramp = (
        ml.ChoquetClassifier(order=1, norm=1, scale="none", loss=loss).fit(x[:, None], y)
        for loss in (None, "ramp")
    )
    # The unit slope costs ½, and each outlier 2.
    assert ramp.objective_ == pytest.approx(4.5) and hinge.score(x[:12, None], y[:12]) < 1
    assert ramp.score(x[:12, None], y[:12]) == 1


def test_a_search_that_stops_early_says_so():
    X, y = records(60, 3)
    model = ml.ChoquetClassifier(norm=1, loss="ramp", C=10, gap=0.99)
    result = ml.assess(model, pd.DataFrame(X), pd.Series(y), folds=0)
    assert "not proved best" in result.caveat and 0 < result.classifier.solution_.gap <= 0.99
