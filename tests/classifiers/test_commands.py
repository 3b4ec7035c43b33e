import json

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score

from marginlab.classifiers import ChoquetClassifier
from marginlab.classifiers.data.folds import stratified_splits
from marginlab.cli.reproduce.yan import reproduce


@pytest.fixture
def fit(marginlab):
    def run(*words):
        code, out, err = marginlab("fit", *words, "--json")
        assert code == 0, err
        return json.loads(out)

    return run


def test_fit_then_predict_equals_the_estimator(marginlab, fit, examples, tmp_path):
    saved = tmp_path / "model.json"
    report = fit(examples / "loans.csv", "--id", "applicant", "--C", 3, "-o", saved)
    X = pd.read_csv(examples / "loans.csv", index_col=0)
    y = X.pop("outcome")
    model = ChoquetClassifier(C=3, missing="impute").fit(X, y)
    assert report["objective"] == pytest.approx(model.objective_)
    assert report["measures"]["repaid vs defaulted"]["shapley"] == pytest.approx(
        model.shapley_.to_dict()
    )
    folds = stratified_splits(y.to_numpy(), 5, 0)
    assert (
        report["cross_validation"]["accuracies"] == cross_val_score(model, X, y, cv=folds).tolist()
    )
    assert report["imputed"] == {"savings": 4}

    new = pd.read_csv(examples / "loan_applicants.csv", index_col=0)
    retyped = new.iloc[:, ::-1].assign(housing=new.housing.str.title(), remark="1 x")
    retyped.rename(columns=str.upper).to_csv(tmp_path / "new.csv", sep=";", decimal=",")
    words = ("predict", saved, tmp_path / "new.csv", "--id", "Applicant", "--explain")
    answer = json.loads(marginlab(*words, "--json", "-o", tmp_path / "out.csv")[1])
    assert answer["records"] == list(new.index)
    assert answer["scores"] == pytest.approx(model.decision_function(new))
    assert np.sum(list(answer["contributions"].values()), axis=0) == pytest.approx(answer["scores"])
    assert pd.read_csv(tmp_path / "out.csv").prediction.tolist() == model.predict(new).tolist()
    assert "A160" in marginlab(*words)[1]


def test_the_default_tunes_and_beats_the_linear_baseline(marginlab, examples):
    code, out, _ = marginlab("fit", examples / "loans.csv", "--id", "applicant", "--folds", 3)
    ours, linear = (float(out.split(row)[1].split("%")[0]) for row in ("this model", "regression)"))
    assert code == 0 and "inner cross-validation" in out and ours > linear


def test_a_shifted_model_is_reported_by_the_tables_own_columns(marginlab, fit, examples, tmp_path):
    table, saved = examples / "loans.csv", tmp_path / "model.json"
    words = ("--scale", "blend", "--orient", "both", "--shift", 1.5, "--C", 0.03, "--folds", 2)
    report = fit(table, "--id", "applicant", *words, "-o", saved, "--report", tmp_path / "r.html")
    shapley = report["measures"]["repaid vs defaulted"]["shapley"]
    assert report["model"]["shift"] == 1.5 and list(shapley) == report["attributes"]
    assert shapley["income"] > 0 > shapley["debt"]
    words = ("predict", saved, table, "--id", "applicant", "--explain", "--json")
    answer = json.loads(marginlab(*words)[1])
    assert list(answer["contributions"]) == ["(base)", *shapley]
    assert np.sum(list(answer["contributions"].values()), axis=0) == pytest.approx(answer["scores"])


def test_held_out_sets_are_counted(fit, tmp_path):
    X = np.random.default_rng(0).normal(size=(40, 7))
    pd.DataFrame(X).add_prefix("x").assign(y=X[:, 0] > 0).to_csv(tmp_path / "t.csv", index=False)
    seen = 0
    for train, test in stratified_splits(X[:, 0] > 0, 5, 0):
        chains = [[frozenset(np.argsort(-f)[: k + 1]) for k in range(7)] for f in X]
        known = {S for i in train for S in chains[i]}
        seen += sum(S in known for i in test for S in chains[i])
    for model in ([], ["--kernel", "rbf"]):
        found = fit(tmp_path / "t.csv", "--order", "full", "--scale", "none", *model)[
            "cross_validation"
        ]
        assert (found["sets_seen"], found["sets_met"]) == (seen, 280)


def test_german_credit_with_its_text_codes(fit, shared_data):
    report = fit(
        shared_data / "classification" / "german_categorical.csv", "--C", 0.003, "--folds", 2
    )
    assert "A1=A14" in report["attributes"] and report["classes"] == [1, 2]
    assert report["cross_validation"]["accuracy"] > 0.72


def test_text_codes_become_attributes_that_predict(fit, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"A1": rng.choice(["A11", "A12", "A14"], 200), "A2": rng.random(200)})
    table["class"] = np.where(table["A1"] == "A14", 1, 2)
    table.to_csv(tmp_path / "coded.csv", index=False)
    report = fit(tmp_path / "coded.csv", "--C", 1, "--folds", 2)
    assert report["attributes"] == ["A1=A11", "A1=A12", "A1=A14", "A2"]
    assert report["classes"] == [1, 2] and report["cross_validation"]["accuracy"] == 1


def test_a_monotone_model_follows_the_stated_orders(fit, examples):
    report = fit(
        *(examples / "loans.csv", "--id", "applicant", "--order", 2, "--folds", 0, "--monotone"),
        *("--decreasing", "debt", "--ordinal", "housing=rent,family,own"),
        *("--classes", "defaulted,repaid"),
    )
    shapley = report["measures"]["repaid vs defaulted"]["shapley"]
    assert shapley.pop("debt") < 0 and min(shapley.values()) > -1e-9 and "housing" in shapley


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "--id"),
        (["--id", "applicant", "--label", "outcom"], "Did you mean 'outcome'"),
        (["--id", "applicant", "--increasing", "income"], "--classes"),
        (["--id", "applicant", "--formulation", "msd", "--order", 2], "--order means nothing"),
        (["--id", "applicant", "--label", "savings"], "A005 has no label"),
        (["--id", "applicant", "--ordinal", "housing=rent,own"], "'family'"),
    ],
)
def test_mistakes_are_named(marginlab, examples, words, message):
    code, out, err = marginlab("fit", examples / "loans.csv", *words)
    assert (code, out) == (1, "") and message in err


def test_inputs_are_never_overwritten_and_absent_columns_are_named(marginlab, fit, tmp_path):
    table, saved = tmp_path / "t.csv", tmp_path / "m.json"
    table.write_text(text := "a,b,y\n0,1,No\n1,0,yes\n2,2,YES\n3,1,yes\n")
    assert marginlab("fit", table, "-o", table)[0] == 1 and table.read_text() == text
    assert fit(table, "--C", 1, "--folds", 0, "-o", saved)["classes"] == ["No", "yes"]
    table.write_text("a,c\n0,1\n")
    assert "lacks the model's columns 'b'" in marginlab("predict", saved, table)[2]


def test_the_papers_experiments(tmp_path):
    figures, table, real = reproduce(data=None, figures=tmp_path)
    assert figures.agrees and [row[2] > 0 for row in figures.rows] == [False, True]
    accuracy = {row[0]: row[1:] for row in table.rows}
    assert min(accuracy["M3 linear"]) > max(accuracy["logistic regression"])
    assert "--data" in real.notes[0]
    assert [path.read_bytes()[1:4] for path in tmp_path.iterdir()] == [b"PNG"] * 2


def test_the_papers_second_table_reads_a_folder(bent, tmp_path):
    X, y, _ = bent
    for name in ("pima", "australian"):
        X.assign(label=y)[:40].to_csv(tmp_path / f"{name}.csv", index=False)
    rows = reproduce(data=tmp_path, figures=None)[2].rows
    assert len({row[:3] for row in rows}) == 2 * 2 * 8
    assert all(row[3] == 100 > row[4] for row in rows if row[2] == "M3 RBF")
