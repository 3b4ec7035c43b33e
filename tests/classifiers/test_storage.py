import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone

from marginlab.classifiers import (
    ChoquetClassifier,
    ChoquetClassifierCV,
    DeviationClassifier,
    load_classifier,
    save_classifier,
)
from marginlab.errors import InputError, MarginlabError

SAMPLES = {v: Path(__file__).parents[1] / "stored" / f"classifier-{v}.json" for v in (1, 2, 3, 4)}


@pytest.mark.parametrize(
    "estimator",
    [
        ChoquetClassifier(norm=np.inf, scale="quantile", orient=True),
        ChoquetClassifier(order=None, monotone={"a": 1, "c": -1}),
        ChoquetClassifier("m3", order=None, kernel="rbf", orient="both"),
        ChoquetClassifier(order=3, scale="blend", orient="both", shift=1.5),
        ChoquetClassifierCV(cv=2, scales=["learned"], Cs=[1]),
        ChoquetClassifierCV(cv=2, orient=False, max_terms=2),
        DeviationClassifier("mcqp", class_weight="balanced"),
    ],
    ids=repr,
)
@pytest.mark.parametrize("labels", [[False, True], [10, 2, 7], ["nein", "ναι"]])
def test_a_loaded_model_predicts_and_explains_exactly_the_same(bent, tmp_path, estimator, labels):
    X, _, new = bent
    y = np.array(labels)[pd.qcut(X.a + X.b * X.c, len(labels), labels=False)]
    fit = clone(estimator).fit(X[:25], y[:25])
    save_classifier(fit, tmp_path / "model.json")
    loaded = load_classifier(tmp_path / "model.json")
    assert (loaded.decision_function(new) == fit.decision_function(new)).all()
    assert list(map(repr, loaded.predict(new).tolist())) == list(
        map(repr, fit.predict(new).tolist())
    )
    assert loaded.explain(new[:3]).equals(fit.explain(new[:3]))
    assert loaded.get_params() == fit.get_params() and loaded.objective_ == fit.objective_
    if hasattr(fit, "predict_proba"):
        assert (loaded.predict_proba(new) == fit.predict_proba(new)).all()
        assert loaded.terms_proved_ == fit.terms_proved_
    if hasattr(fit, "measure_") and len(labels) == 2:
        assert list(loaded.measure_.undetermined()) == list(fit.measure_.undetermined())


def test_code_is_never_stored(bent, tmp_path):
    X, y, new = bent
    edited = ChoquetClassifier(edit=lambda model: model.b.fix(0)).fit(X, y)
    save_classifier(edited, tmp_path / "model.json")
    loaded = load_classifier(tmp_path / "model.json")
    assert (loaded.predict(new) == edited.predict(new)).all()
    with pytest.raises(InputError, match="not stored"):
        loaded.fit(X, y)
    with pytest.raises(InputError, match="kernel of your own"):
        save_classifier(ChoquetClassifier("m3", kernel=np.inner).fit(X, y), tmp_path / "other.json")


def test_version_1_opens():
    # Its score is min(income − 1, 1 − debt) − 1/4, with 1/2 more for "own" and 1/2 less for "rent".
    table = pd.DataFrame(
        {"income": [2, 2, None], "debt": [0, 2, 0], "housing": ["own", "rent", "rent"]}
    )
    model = load_classifier(SAMPLES[1])
    assert model.decision_function(table).tolist() == [1.25, -1.75, -0.75]
    assert model.predict(table).tolist() == ["repaid", "defaulted", "defaulted"]


def test_version_2_opens():
    # Its score is min(income − 1, 2.5 − debt) − 1/4.
    table = pd.DataFrame({"income": [2, 2, 0], "debt": [0, 2, 0]})
    assert load_classifier(SAMPLES[2]).decision_function(table).tolist() == [0.75, 0.25, -1.25]


def test_version_3_opens():
    model = load_classifier(SAMPLES[3])
    assert model.decision_function(pd.DataFrame({"income": [2], "debt": [0]})).tolist() == [0.75]
    assert (model.loss, model.parameters) == ("huber", {"delta": 2})


def test_version_4_opens():
    # Its score is 2 min(income − 1, 1 − debt), with the thresholds −1 and 1, and a slope of ln 3.
    model, table = load_classifier(SAMPLES[4]), pd.DataFrame({"income": [0, 1.5, 2], "debt": 0})
    assert model.thresholds_.to_dict() == {"fair": -1, "good": 1} and not model.terms_proved_
    assert model.predict(table).tolist() == ["poor", "good", "good"]
    assert model.predict_proba(table)[1] == pytest.approx([0.4, 0.5, 0.1])  # fair, good, poor


def test_a_tuned_model_of_version_3_has_no_probabilities(tmp_path):
    older = json.loads(SAMPLES[3].read_text()) | {"estimator": "ChoquetClassifierCV"}
    (tmp_path / "old.json").write_text(json.dumps(older | {"parameters": {}}))
    assert not hasattr(load_classifier(tmp_path / "old.json"), "predict_proba")


def test_a_newer_version_is_refused(tmp_path):
    newer = json.loads(SAMPLES[2].read_text()) | {"version": 5}
    (tmp_path / "new.json").write_text(json.dumps(newer))
    with pytest.raises(InputError, match="version 5"):
        load_classifier(tmp_path / "new.json")


def places(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


@settings(max_examples=300)
@given(st.data(), st.sampled_from([None, "x", "ffff", -1, 0, 1e999, [], [[]], {}, [1, 2], True]))
def test_a_damaged_file_loads_or_is_refused(tmp_path, data, junk):
    document = json.loads(SAMPLES[data.draw(st.sampled_from([1, 2, 4]))].read_text())
    node, key = data.draw(st.sampled_from(list(places(document))))
    node[key] = junk
    (tmp_path / "damaged.json").write_text(json.dumps(document))
    try:
        model = load_classifier(tmp_path / "damaged.json")
    except MarginlabError as error:
        assert "damaged.json" in str(error)
    else:
        assert np.isfinite(model.rules_[0](np.ones((1, len(model.attributes_))))).all()
