"""``max_terms`` and the scorecard."""

import re
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import marginlab as ml
import marginlab_models as mm


def least_objective(X, y, sets):
    """By scikit-learn, on minima that are written out here."""
    Z = np.column_stack([X[:, list(S)].min(axis=1) for S in sets])
    fit = LogisticRegression(tol=1e-9).fit(Z, y)
    leads = np.where(y, 1, -1) * fit.decision_function(Z)
    return (fit.coef_**2).sum() / 2 + np.logaddexp(0, -leads).sum()


def test_a_proved_choice_is_the_best_of_all_and_a_greedy_one_says_so(bent):
    X, y = bent[0].to_numpy(), bent[1] == "yes"
    settings = {"scale": "none", "loss": "logistic"}
    fit = ml.ChoquetClassifier(max_terms=2, **settings).fit(X, y)
    sets = [S for size in (1, 2) for S in combinations(range(4), size)]
    best = min(least_objective(X, y, choice) for choice in combinations(sets, 2))
    assert fit.terms_proved_ and fit.objective_ == pytest.approx(best, rel=1e-6)
    greedy = ml.ChoquetClassifier(order=4, max_terms=3, **settings).fit(X, y)
    assert not greedy.terms_proved_ and len(greedy.terms_) == 3
    assert greedy.objective_ == pytest.approx(least_objective(X, y, greedy.terms_.index), rel=1e-6)
    assert greedy.objective_ < best


@pytest.mark.parametrize("settings", [{}, {"loss": "logistic"}, {"norm": 1}, {"formulation": "m1"}])
def test_planted_sets_are_found_among_more_than_could_be_listed(settings):
    rng = np.random.default_rng(0)
    X = rng.random((1500, 50))
    planted = {(3,): 1, (7, 20): -1.5, (1, 12, 30, 31, 44): 3}
    score = sum(mass * X[:, S].min(axis=1) for S, mass in planted.items())
    y = score + rng.normal(0, 0.1, len(X)) > np.median(score)
    with pytest.raises(ml.LimitError):
        ml.ChoquetClassifier(order=5).fit(X, y)
    fit = ml.ChoquetClassifier(order=5, max_terms=3, **settings).fit(X, y)
    assert {tuple(S): mass > 0 for S, mass in fit.terms_["mass"].items()} == {
        S: mass > 0 for S, mass in planted.items()
    }


def by_hand(card, record):
    """What a person would make of the printed scorecard."""
    text = str(card).replace("−", "-").replace("×", "*")
    values = dict(record)
    for name, ranks in re.findall(r"^(\w+) counts (.+)\.$", text, re.M):
        values[name] = int(dict(map(str.split, ranks.split(", ")))[record[name]])
    for name, table in re.findall(r"^f\((\S+)\) is (.+): linear", text, re.M):
        heights, knots = np.array([pair.split(" at ") for pair in table.split(", ")], float).T
        text = text.replace(f"f({name})", f"interp({name}, {knots.tolist()}, {heights.tolist()})")
    text = re.sub(r"\[(\w+)=(\w+)\]", lambda m: str(int(record[m[1]] == m[2])), text)
    lines = [line for line in text.splitlines() if line.startswith("  ")]
    total = sum(eval(line, values | {"interp": np.interp}) for line in lines)
    passed = [name for b, name in re.findall(r"above (\S+), (\w+)", text) if total > float(b)]
    return total, passed[0] if passed else re.search(r"otherwise (\w+)", text)[1]


@pytest.mark.parametrize(
    "settings",
    [
        {"scale": "zscore", "orient": "both", "shift": 1.5, "order": 3},
        {"scale": "learned", "orient": "both"},
        {"scale": "blend", "orient": True, "ordered": True},
        {"monotone": {"year": 1, "debt": -1, "size": 1}, "ordered": True},
    ],
)
def test_the_scorecard_gives_the_models_own_predictions(settings):
    rng = np.random.default_rng(0)
    sizes = pd.Categorical.from_codes(rng.integers(3, size=200), ["S", "M", "L"], ordered=True)
    X = pd.DataFrame({"year": rng.normal(2000, 2, 200), "debt": rng.random(200) / 1e4})
    X = X.assign(size=sizes, town=rng.choice(["Ayr", "Ely", "Rye"], 200))
    score = np.minimum(X.year - 2000, 2 - 4e4 * X.debt) + sizes.codes + 2 * (X.town == "Ely")
    names = ["poor", "fair", "good"] if "ordered" in settings else ["no", "yes"]
    y = pd.qcut(score, len(names), labels=names)
    fit = ml.ChoquetClassifier(max_terms=6, **settings).fit(X, y)
    totals, classes = zip(*(by_hand(fit.scorecard(), row) for _, row in X.iterrows()), strict=True)
    assert totals == pytest.approx(fit.measure_.integral(fit.scaled(X)).tolist(), abs=0.01)
    assert list(classes) == fit.predict(X).tolist() and fit.score(X, y) > 0.8
    assert len(fit.terms_) == np.count_nonzero(abs(fit.measure_.numbers) > 1e-6) <= 6
    assert "monotone" not in settings or fit.measure_.is_monotone(["year", "debt", "size"])


def test_an_edit_and_the_directions_steer_the_choice(bent):
    X, y, _ = bent

    def without_b(model):
        for S in model.mu:
            if "b" in S:
                model.mu[S].fix(0)

    edited = ml.ChoquetClassifier(order=3, max_terms=3, edit=without_b).fit(X, y)
    assert len(edited.terms_) == 3 and not any("b" in S for S in edited.terms_.index)
    rising = ml.ChoquetClassifier(order=3, max_terms=3, monotone=True).fit(X, y)
    assert rising.measure_.is_monotone() and {"a", "b"} in list(rising.terms_.index)


def test_tuning_keeps_no_more_terms_than_help():
    rng = np.random.default_rng(1)
    X = rng.random((600, 6))
    y = X[:, :3].min(axis=1) - X[:, 3] / 2 + rng.normal(0, 0.05, 600) > 0
    fit = ml.ChoquetClassifierCV(max_terms=5, cv=2, orient=False).fit(X, y)
    assert {frozenset([0, 1, 2]), frozenset([3])} == set(fit.terms_.index[:2])
    assert len(fit.terms_) == fit.best_params_["max_terms"]
    assert set(fit.cv_results_.max_terms) == {1, 2, 3, 4, 5}


def halved(Z, y, *, C):
    return mm.m2(mm.Matrix(Z.values / 2, Z.columns), y, C=C)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_terms": 0}, "whole number"),
        ({"max_terms": 2.5}, "whole number"),
        ({"max_terms": 10**6}, "limited to"),
        ({"max_terms": 3, "order": None}, "needs an order"),
        ({"max_terms": 3, "formulation": "m3"}, "means nothing"),
        ({"max_terms": 3, "formulation": halved}, "features as they were given"),
    ],
)
def test_bad_settings(bent, settings, message):
    with pytest.raises(ml.MarginlabError, match=message):
        ml.ChoquetClassifier(**settings).fit(*bent[:2])
