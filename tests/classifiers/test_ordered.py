"""``ordered=True``: one measure, with a threshold between each two classes."""

import json

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold, cross_val_predict

import marginlab as ml
from marginlab_models import choquet_features

GRADES = ["poor", "fair", "good", "best"]


def graded(count, width=3):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(-1, 1, (count, width))).add_prefix("x")
    score = 2 * np.minimum(X.x0, X.x1) - X.x2 + rng.normal(0, 0.2, count)
    return X, pd.qcut(score, 4, labels=GRADES).rename("grade")


@pytest.mark.parametrize(("loss", "width"), [(None, 3), ("logistic", 3), ("logistic", 15)])
def test_the_optimum_is_that_of_cvxpy(loss, width):
    X, y = graded(80, width)
    fit = ml.ChoquetClassifier(ordered=True, scale="none", loss=loss).fit(X, y)
    Z = choquet_features(X, 2).values
    w, b = cp.Variable(Z.shape[1]), cp.Variable(3)
    leads = [cp.multiply(np.where(y.cat.codes > k, 1, -1), Z @ w - b[k]) for k in range(3)]
    costs = cp.logistic(-cp.hstack(leads)) if loss else cp.pos(1 - cp.hstack(leads))
    peer = cp.Problem(cp.Minimize(cp.sum_squares(w) + cp.sum(costs)), [cp.diff(b) >= 0])
    assert fit.objective_ == pytest.approx(peer.solve("CLARABEL"), rel=1e-6)
    assert fit.measure_.numbers == pytest.approx(w.value, abs=1e-3)
    assert list(fit.thresholds_.index) == GRADES[1:]
    scores = fit.explain(X).sum(axis=1)
    assert fit.predict(X).tolist() == [GRADES[k] for k in fit.thresholds_.searchsorted(scores)]


def test_tuning_scores_what_exact_fits_predict():
    X, y = graded(200)
    folds, settings = KFold(3), {"ordered": True, "monotone": [1, 1, -1], "loss": "logistic"}
    tuned = ml.ChoquetClassifierCV([2], [0.1, 10], ["none"], cv=folds, shift=0, **settings)
    for C, accuracy in tuned.fit(X, y).cv_results_[["C", "accuracy"]].to_numpy():
        exact = ml.ChoquetClassifier(C=C, scale="none", **settings)
        hits = cross_val_predict(exact, X, y.cat.codes, cv=folds) == y.cat.codes
        assert accuracy == pytest.approx(hits.mean(), abs=0.011)


def test_a_prediction_never_falls_as_an_attribute_improves():
    X, y = graded(1200)
    fit = ml.ChoquetClassifierCV(ordered=True, monotone=[1, 1, -1], cv=3).fit(X[:200], y[:200])
    before, after = (
        pd.Index(GRADES).get_indexer(fit.predict(T)) for T in (X, X.add([0.3, 0, -0.1]))
    )
    assert (after >= before).all() and np.abs(before - y.cat.codes)[200:].mean() < 0.25
    chances = pd.DataFrame(fit.predict_proba(X), columns=fit.classes_)[GRADES].to_numpy()
    assert ((chances.cumsum(axis=1) < 0.5).sum(axis=1) == before).all()
    assert chances[200:].mean(axis=0) == pytest.approx([0.25] * 4, abs=0.04)


@pytest.mark.parametrize("settings", [{}, {"norm": 1, "Cs": [1]}, {"max_terms": 2}])
def test_classes_of_one_record_or_of_no_weight(settings):
    x = np.arange(40.0)
    y = np.r_[0, [1] * 15, 2, [3] * 10, [4] * 12, 5]
    tuned = ml.ChoquetClassifierCV(ordered=True, cv=2, **settings).fit(x[:, None], y, y != 3)
    assert list(tuned.thresholds_.index) == [1, 2, 4, 5]
    assert tuned.predict([[8], [33]]).tolist() == [1, 4]
    assert tuned.predict_proba([[22]])[0, 3] == 0


def test_text_labels_need_their_order():
    X, y = graded(40)
    with pytest.raises(ml.InputError, match="order of the classes"):
        ml.ChoquetClassifier(ordered=True).fit(X, y.astype(str))
    with pytest.raises(ml.InputError, match="extends M2"):
        ml.ChoquetClassifier("m3", ordered=True).fit(X, y)


def test_the_commands_lead_with_classes_off_and_print_a_scorecard(marginlab, tmp_path):
    X, y = graded(120)
    table, saved, page = (tmp_path / name for name in ("t.csv", "m.json", "r.html"))
    X.rename(columns={"x0": "<i>x"}).assign(site=np.arange(120) // 6, grade=y).to_csv(
        table, index=False
    )
    words = (
        "fit",
        table,
        "--ordered",
        "--C",
        3,
        "--max-terms",
        3,
        "--folds",
        3,
        "--groups",
        "Site",
    )
    assert "--classes" in marginlab(*words)[2]
    words += ("--classes", ",".join(GRADES))
    found = json.loads(marginlab(*words, "--json", "-o", saved, "--report", page)[1])
    counts = np.array(found["cross_validation"]["confusion"])
    off = (counts * np.abs(np.subtract.outer(range(4), range(4)))).sum() / 120
    assert found["classes"] == GRADES and "site" not in found["attributes"]
    assert found["cross_validation"]["classes_off"]["model"] == pytest.approx(off)
    assert found["cross_validation"]["classes_off"]["median"] == 1
    assert f'headline">A prediction for a new record is {off:.2f} classes off' in page.read_text()
    assert "<i>" not in page.read_text()
    out = marginlab(*words)[1]
    assert out.index("classes off") < out.index("ccuracy") and "beside the full one" in out
    assert all(term["points"] in out for term in found["scorecards"]["best vs poor"]["terms"])
    answer = json.loads(marginlab("predict", saved, table, "--json")[1])
    passed = np.searchsorted(list(found["thresholds"].values()), answer["scores"])
    assert answer["predictions"] == [GRADES[k] for k in passed]
