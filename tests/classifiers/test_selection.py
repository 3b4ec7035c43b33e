import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.datasets import load_wine, make_circles
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, KFold, cross_val_predict

from marginlab.classifiers import ChoquetClassifier, ChoquetClassifierCV
from marginlab.errors import InputError, LimitError, SolverError


def test_the_result_is_the_plain_classifier_with_the_chosen_parameters(bent):
    X, y, new = bent
    fit = ChoquetClassifierCV().fit(X, y)
    plain = ChoquetClassifier(**fit.best_params_).fit(X, y)
    assert (fit.decision_function(new) == plain.decision_function(new)).all()
    assert fit.best_params_["order"] > 1 and fit.cv_results_.loss.is_monotonic_increasing
    assert list(fit.shapley_.index) == list("abcd")
    swapped = ChoquetClassifierCV().fit(X, y == "no")
    assert swapped.decision_function(new) == pytest.approx(-fit.decision_function(new), abs=1e-6)


def test_it_learns_what_the_plain_scale_cannot():
    X, y = make_circles(600, noise=0.1, factor=0.5, random_state=0)
    assert ChoquetClassifier(C=100).fit(X[:200], y[:200]).score(X[200:], y[200:]) < 0.8
    assert ChoquetClassifierCV().fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.95


def test_it_follows_a_boundary_that_bends_away_from_the_centre():
    X = np.random.default_rng(0).uniform(-1, 1, (1500, 2))
    y = X[:, 1] * np.cos(np.pi * X[:, 0]) > 0
    fit, unshifted = (ChoquetClassifierCV(shift=s).fit(X[:400], y[:400]) for s in (None, 0))
    assert fit.score(X[400:], y[400:]) > 0.9 > unshifted.score(X[400:], y[400:])
    integral = fit.measure_.integral(fit.scaled(X))
    assert (integral - fit.b_).tolist() == pytest.approx(fit.decision_function(X))


@pytest.mark.parametrize("settings", [{"orient": False}, {"scales": ["range"]}])
def test_a_plain_measure_can_be_asked_for(bent, settings):
    fit = ChoquetClassifierCV(cv=2, **settings).fit(*bent[:2])
    assert fit.measure_.attributes == list("abcd") and not fit.cv_results_["shift"].any()


@pytest.mark.parametrize("order", [2, None])
@pytest.mark.parametrize(("loss", "error"), [("logistic", 0.01), ("hinge", 0.04)])
def test_approximate_scores_are_those_of_exact_fits_to_each_fold(bent, order, loss, error):
    X, y, _ = bent
    X, y = pd.concat([X, X[:30]]), np.r_[y, y[:20], y[:10]]  # repeats, some with the other label
    folds, settings = KFold(4, shuffle=True, random_state=0), {"orient": False, "loss": loss}
    fit = ChoquetClassifierCV([order], [0.3, 3], ["none"], cv=folds, **settings).fit(X, y)
    for C, accuracy in fit.cv_results_[["C", "accuracy"]].to_numpy():
        exact = ChoquetClassifier(order=order, C=C, scale="none", **settings)
        hits = cross_val_predict(exact, X, y, cv=folds) == y
        assert accuracy == pytest.approx(hits.mean(), abs=error)


def test_learned_curves_never_see_the_held_out_labels():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 40)), rng.integers(2, size=200)
    fit = ChoquetClassifierCV(orders=[1], scales=["learned"]).fit(X, y)
    assert fit.cv_results_.accuracy.max() < 0.6


def test_several_classes():
    X, y = load_wine(return_X_y=True)
    assert ChoquetClassifierCV(cv=3).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.93


def test_monotone_candidates_are_monotone(bent):
    fit = ChoquetClassifierCV(monotone=[1, 1, -1, 1], cv=3, Cs=[1e-3, 10]).fit(*bent[:2])
    assert fit.measure_.is_monotone() and fit.best_params_["C"] == 10


def test_a_wide_monotone_model_stays_additive():
    X = np.random.default_rng(0).uniform(size=(40, 60))
    fit = ChoquetClassifierCV(monotone=True, cv=2, Cs=[1]).fit(X, X[:, 0] > 0.5)
    assert set(fit.cv_results_.order) == {1}


def test_orders_that_are_too_large_are_skipped_unless_they_were_asked_for():
    X = np.random.default_rng(0).uniform(size=(20, 600))
    assert ChoquetClassifierCV(cv=2).fit(X, X[:, 0] > 0.5).best_params_["order"] == 1
    with pytest.raises(LimitError, match="Order 3 on 600"):
        ChoquetClassifierCV(orders=[1, 3]).fit(X, X[:, 0] > 0.5)


def test_large_tables_are_sampled_without_losing_a_rare_class():
    X = np.random.default_rng(0).uniform(size=(20_000, 2))
    y = X.min(axis=1) > 0.96
    fit = ChoquetClassifierCV(scales=["range"], class_weight="balanced").fit(X, y)
    assert y.sum() < 50 and fit.predict(X[y]).all() and fit.score(X, y) > 0.99


@pytest.mark.parametrize("seed", range(3))
def test_learned_curves_see_a_class_that_a_plain_sample_would_miss(seed):
    X = np.random.default_rng(seed).uniform(size=(60_000, 2))
    y = X[:, 0] > np.sort(X[:, 0])[-4]
    fit = ChoquetClassifier(order=1, scale="learned", loss="logistic").fit(X, y)
    assert roc_auc_score(y, fit.decision_function(X)) > 0.95


def test_two_records_are_too_few_to_hold_out_but_enough_to_fit():
    assert ChoquetClassifierCV().fit([[0], [1]], ["a", "b"]).predict([[2]]) == ["b"]


def test_bad_settings(bent):
    for settings in (
        {"orders": 2},
        {"Cs": [-1]},
        {"cv": 1},
        {"scales": ["rnage"]},
        {"orders": [0]},
        {"orders": ["2"]},
        {"shift": "far"},
        {"max_terms": "5"},
        {"ordered": "yes"},
        {"cv": []},
    ):
        with pytest.raises(InputError):
            ChoquetClassifierCV(**settings).fit(*bent[:2])
    with pytest.raises(SolverError, match="time limit"):
        ChoquetClassifierCV(time_limit=1e-6).fit(*bent[:2])


@pytest.mark.parametrize("cv", [4, GroupKFold(4)])
def test_a_group_is_held_out_whole(cv):
    # Labels are noise, but alike within a group, whose records are near copies.
    rng = np.random.default_rng(0)
    groups = np.arange(60).repeat(4)
    X = rng.normal(size=(60, 8))[groups] + rng.normal(0, 0.01, (240, 8))
    y, model = rng.integers(2, size=60)[groups], ChoquetClassifierCV(scales=["zscore"])
    assert model.fit(X, y).cv_results_.accuracy[0] > 0.9
    model.set_params(cv=cv).fit(X, y, groups=[f"patient {k}" for k in groups])
    assert model.cv_results_.accuracy[0] < 0.7
    for wrong, message in ((groups[1:], "each of 240"), ([1] * 240, "one group")):
        with pytest.raises(InputError, match=message):
            model.fit(X, y, groups=wrong)


@pytest.mark.parametrize("loss", [None, "hinge"])
def test_probabilities_are_near_the_true_ones(loss):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (3000, 3))
    truth = expit(4 * X[:, :2].min(axis=1) - 2 * X[:, 2])
    fit = ChoquetClassifierCV(loss=loss, cv=3).fit(X[:900], rng.random(900) < truth[:900])
    assert np.abs(fit.predict_proba(X)[:, 1] - truth).mean() < 0.05


def test_probabilities_of_several_classes():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 2))
    truth = softmax(X @ [[2, 0, -1, 0], [0, 2, -1, 0]], axis=1)
    y = (rng.random((3000, 1)) > truth.cumsum(axis=1)).sum(axis=1)
    fit = ChoquetClassifierCV(orders=[1], cv=3).fit(X[:1000], y[:1000])
    chances = fit.predict_proba(X)
    assert np.abs(chances - truth).mean() < 0.03 and chances.sum(axis=1) == pytest.approx(1)
    assert (chances.argmax(axis=1) == fit.predict(X)).all()
