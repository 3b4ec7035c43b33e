import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from marginlab.classifiers import ChoquetClassifier, ChoquetClassifierCV, DeviationClassifier


@pytest.mark.parametrize(
    "estimator",
    [
        ChoquetClassifier(),
        ChoquetClassifier("m1", order=None),
        ChoquetClassifier("m3", order=None, kernel="rbf", solver="smo", missing="impute"),
        ChoquetClassifierCV(cv=2, Cs=[0.3, 3], orders=[2], scales=["zscore", "learned"]),
        ChoquetClassifier(max_terms=2),
        DeviationClassifier("msd"),
        DeviationClassifier("mclp"),
        DeviationClassifier("mcqp"),
    ],
    ids=lambda estimator: getattr(estimator, "formulation", "cv"),
)
def test_scikit_learns_own_checks(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
    assert sum(result["status"] == "passed" for result in results) > 50


#: The checks that ordered classes fail by design, and what each failure says.
NO_ORDER = {"check_classifiers_classes": "needs the order of the classes"}
# The check wants the likeliest class, and the median one is fewer classes off.
MEDIAN = {"check_classifiers_train": "Arrays are not equal"}


@pytest.mark.parametrize(
    ("estimator", "expected"),
    [
        (ChoquetClassifier(ordered=True), NO_ORDER),
        (ChoquetClassifierCV([2], [0.3, 3], ["zscore"], cv=2, ordered=True), NO_ORDER | MEDIAN),
    ],
    ids=["plain", "tuned"],
)
def test_ordered_classes_pass_the_checks_that_apply_to_them(estimator, expected):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    failed = {r["check_name"]: str(r["exception"]) for r in results if r["status"] == "failed"}
    assert failed.keys() == expected.keys()
    assert all(expected[name] in message for name, message in failed.items())


def test_pipelines_grid_searches_processes_and_pickle():
    X, y = load_iris(return_X_y=True, as_frame=True)
    pipeline = make_pipeline(SimpleImputer(), ChoquetClassifier()).set_output(transform="pandas")
    grid = {"choquetclassifier__order": [1, None], "choquetclassifier__C": [1, 10]}
    one, two = (GridSearchCV(pipeline, grid, cv=3, n_jobs=n).fit(X, y) for n in (1, 2))
    assert (
        one.cv_results_["mean_test_score"].tolist() == two.cv_results_["mean_test_score"].tolist()
    )
    assert one.best_score_ > 0.9
    copy = pickle.loads(pickle.dumps(two.best_estimator_))
    assert (copy.decision_function(X) == one.decision_function(X)).all()
    assert copy[-1].attributes_ == list(X.columns)


def test_threads_give_the_same_answers_as_one():
    X, y = load_iris(return_X_y=True)
    settings = [{}, {"formulation": "m1"}, {"formulation": "m3", "solver": "smo"}, {"norm": 1}] * 2

    def scores(parameters):
        return ChoquetClassifier(**parameters).fit(X, y).decision_function(X)

    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(scores, settings)), list(map(scores, settings)))
