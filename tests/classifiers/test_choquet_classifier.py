import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError

from marginlab.classifiers import (
    ChoquetClassifier,
    DeviationClassifier,
    NoMeasureError,
    UnseenLevelWarning,
)
from marginlab.errors import InputError, LimitError, SolverError
from marginlab.measures import UndeterminedError
from marginlab_models import m2, m3, msd

EXPLAINED = [
    ChoquetClassifier(),
    ChoquetClassifier(order=None, orient=True),
    ChoquetClassifier(scale="learned", orient="both"),
    ChoquetClassifier(C=0.1, scale="blend", orient="both", shift=1.5),
    ChoquetClassifier("m3", kernel="rbf", scale="quantile"),
    DeviationClassifier("mcqp"),
]


@pytest.mark.parametrize("estimator", EXPLAINED, ids=repr)
def test_explanations_add_up_and_find_the_attributes_that_matter(bent, estimator):
    X, y, new = bent
    fit = clone(estimator).fit(X, y)
    parts = fit.explain(new)
    assert list(parts) == ["(base)", *"abcd"] and parts.index.equals(new.index)
    assert parts.sum(axis=1).tolist() == pytest.approx(fit.decision_function(new))
    assert parts[list("abcd")].std().idxmin() == "d"
    if getattr(fit, "kernel", "linear") == "linear":
        assert fit.explain(new, by="set").sum(axis=1).tolist() == pytest.approx(
            parts.sum(axis=1).tolist()
        )
        integral = fit.measure_.integral(fit.scaled(new))
        assert (integral - fit.b_).tolist() == pytest.approx(fit.decision_function(new))
        assert np.sign(fit.shapley_[["a", "b", "c"]]).tolist() == [1, 1, -1]


@pytest.mark.parametrize("orient", [False, True, "both"])
def test_indices_keep_their_sign_however_attributes_are_turned(bent, orient):
    fit = ChoquetClassifier(C=10, orient=orient).fit(*bent[:2])
    assert fit.interaction_.stack().idxmax() == ("a", "b")
    # The Shapley value is the integral's mean slope over the cube.
    points = np.random.default_rng(0).uniform(bent[0].min(), bent[0].max(), (20_000, 4))
    points = pd.DataFrame(points, columns=list("abcd"))
    rise = fit.decision_function(points.assign(c=points.c + 1e-6)) - fit.decision_function(points)
    assert fit.shapley_["c"] == pytest.approx(rise.mean() / 1e-6 * np.ptp(bent[0].c) / 2, rel=0.03)


def test_several_classes_have_a_measure_for_each_pair():
    iris = load_iris(as_frame=True)
    X, y = iris.data, iris.target_names[iris.target]
    fit = ChoquetClassifier().fit(X, y)
    assert fit.score(X, y) > 0.95 and fit.shapley_.shape == (3, 4)
    for (row, winner, rival), lead in fit.explain(X[::15]).sum(axis=1).items():
        sign, name = (1, f"{winner} vs {rival}") if winner > rival else (-1, f"{rival} vs {winner}")
        integral = fit.measure_[name].integral(fit.scaled(X)[name].loc[row])
        assert winner == y[row] and lead == pytest.approx(sign * (integral - fit.b_[name]))


def test_a_nonlinear_kernel_has_no_measure(bent):
    fit = ChoquetClassifier("m3", kernel="rbf").fit(*bent[:2])
    for ask in (lambda: fit.measure_, lambda: fit.shapley_, lambda: fit.explain(bent[2], by="set")):
        with pytest.raises(NoMeasureError, match="no measure exists"):
            ask()


def test_shapley_values_of_a_thinly_covered_measure_are_refused():
    X = np.random.default_rng(0).normal(size=(40, 20))
    fit = ChoquetClassifier(order=None).fit(X, X[:, 0] > 0)
    with pytest.raises(UndeterminedError, match="undetermined"):
        _ = fit.shapley_
    assert not hasattr(fit, "interaction_")


@pytest.mark.parametrize("scale", ["range", "learned"])
@pytest.mark.parametrize("order", [1, 2, 3, None])
@pytest.mark.parametrize("classes", [2, 3])
def test_monotone_predictions_follow_each_direction(bent, order, classes, scale):
    X, _, new = bent
    score = np.sin(4 * X.a) - X.a + X.b - X.c * X.d - X.c
    y = pd.qcut(score, classes, labels=["low", "mid", "high"][-classes:])
    directions = {"a": 1, "b": 1, "C": -1}
    settings = {"order": order, "C": 10, "scale": scale}
    fit = ChoquetClassifier(monotone=directions, **settings).fit(X[:60], y[:60])
    free = ChoquetClassifier(**settings).fit(X[:60], y[:60])

    def steepest_fall(model, name, way):
        grid = [new.assign(**{name.lower(): way * t}) for t in np.linspace(-2, 2, 9)]
        return np.diff(
            [y.cat.categories.get_indexer(model.predict(at)) for at in grid], axis=0
        ).min()

    assert steepest_fall(free, "a", 1) < 0
    assert [steepest_fall(fit, *direction) for direction in directions.items()] == [0, 0, 0]
    measures = fit.measure_.values() if classes > 2 else [fit.measure_]
    assert all(measure.is_monotone(["a", "b", "c"]) for measure in measures)


def test_range_scaling_is_fitted_on_training_and_never_clips(bent):
    X, y, _ = bent
    fit = ChoquetClassifier().fit(X * 1000 + 5, y)
    assert fit.decision_function(X * 1000 + 5) == pytest.approx(
        clone(fit).fit(X, y).decision_function(X)
    )
    beyond = (2 * X.max() - X.min()).to_frame().T * 1000 + 5
    assert fit.scaled(beyond).to_numpy() == pytest.approx(3)


def test_edit_gets_the_whole_model_in_the_users_order(bent):
    X, y, _ = bent
    X, y, seen = pd.concat([X] * 4), np.tile(y, 4), []

    def no_synergy(model):
        seen.append(model)
        model.mu[frozenset("ab")].fix(0)

    fit = ChoquetClassifier(edit=no_synergy).fit(X, y)
    assert fit.interaction_.loc["a", "b"] == 0
    hinge = np.maximum(0, 1 - np.where(y == "yes", 1, -1) * fit.decision_function(X))
    assert [slack.value for slack in seen[0].slack.values()] == pytest.approx(hinge, abs=1e-6)


def test_an_edit_of_b_is_obeyed(bent):
    def floor(model):
        model.floor = pyo.Constraint(expr=model.b >= 2)

    assert ChoquetClassifier(edit=floor).fit(*bent[:2]).b_ == pytest.approx(2)


def test_users_builders_with_a_squared_loss_agree_by_duality(bent):
    def primal(Z, y, *, C):
        model = m2(Z, y, C=C)
        model.objective.expr = model.penalty / 2 + C * sum(a**2 for a in model.slack.values())
        return model

    def dual(gram, y, *, C):
        return m3(gram + np.eye(len(y)) / (2 * C), y, C=1e4)

    X, y, new = bent
    ours, theirs = (ChoquetClassifier(builder, C=2).fit(X, y) for builder in (primal, dual))
    assert ours.objective_ == pytest.approx(theirs.objective_, rel=1e-6)
    assert ours.decision_function(new) == pytest.approx(theirs.decision_function(new), abs=1e-5)
    with pytest.raises(InputError, match="row_weights, which primal lacks"):
        ChoquetClassifier(primal, class_weight="balanced").fit(X, y)
    copy = DeviationClassifier(lambda X, y, b: msd(X, y, b=b)).fit(X, y)
    assert copy.decision_function(new) == pytest.approx(
        DeviationClassifier().fit(X, y).decision_function(new)
    )


def test_text_and_missing_values_equal_encoding_by_hand(examples):
    X = pd.read_csv(examples / "loans.csv", index_col=0)
    y = X.pop("outcome")
    with pytest.raises(InputError, match="row A005, column 'savings' is missing"):
        ChoquetClassifier().fit(X, y)
    fit = ChoquetClassifier(missing="impute").fit(X, y)
    by_hand = pd.get_dummies(X.fillna({"savings": X.savings.median()}), prefix_sep="=")
    assert fit.attributes_ == list(by_hand)
    expected = ChoquetClassifier().fit(by_hand, y).decision_function(by_hand)
    assert fit.decision_function(X.assign(housing=X.housing.str.upper())) == pytest.approx(expected)
    with pytest.warns(UnseenLevelWarning, match="'boat'"):
        fit.predict(X.assign(housing="boat"))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"kernel": "rbf"}, "needs formulation='m3'"),
        ({"formulation": "m3", "monotone": True}, "monotone means nothing"),
        ({"formulation": "m3", "norm": 1}, "norm=1 means nothing"),
        ({"formulation": "m1", "norm": 1}, "norm=1 means nothing"),
        ({"formulation": "m4"}, "Unknown formulation"),
        ({"solver": "smo"}, "only formulation='m3'"),
        (
            {"formulation": "m3", "solver": "smo", "edit": lambda m: m.balance.deactivate()},
            "cannot follow edit",
        ),
        ({"formulation": "m3", "solver": "smo", "options": {"tool": 1}}, "Did you mean 'tol'"),
        ({"formulation": "m3", "kernel": lambda A, B: -A @ B.T}, "not positive semidefinite"),
        ({"formulation": "m3", "kernel": "poly", "coef0": -1, "solver": "smo"}, "semidefinite"),
        ({"monotone": {"e": 1}}, "Unknown column 'e'"),
        ({"monotone": [1, 2, 1, 1]}, "direction of 'b'"),
        ({"monotone": True, "orient": "both"}, "means nothing with monotone"),
        ({"shift": -1}, "shift must be a number of at least 0"),
        ({"shift": np.nan}, "shift must be"),
        ({"shift": 1, "order": None}, "shift needs an order from 1 to 4"),
        ({"shift": 1, "formulation": "m3", "kernel": "rbf"}, "nothing with a nonlinear kernel"),
        ({"scale": "minmax"}, "Unknown scale"),
        ({"C": 0}, "C must be"),
        ({"class_weight": {"Yes": 2}}, "Did you mean 'yes'"),
    ],
)
def test_meaningless_settings_are_refused_and_leave_no_fit(bent, parameters, message):
    fit = ChoquetClassifier().fit(*bent[:2])
    with pytest.raises(InputError, match=message):
        fit.set_params(**parameters).fit(*bent[:2])
    with pytest.raises(NotFittedError):
        fit.predict(bent[2])


def test_bad_data_is_refused_by_place(bent):
    X, y, _ = bent
    stray = X.astype(object)
    stray.loc[7, "c"] = "n/a"
    with pytest.raises(InputError, match="row 7, column 'c' is not a number"):
        ChoquetClassifier().fit(stray, y)
    with pytest.raises(InputError, match="label in row 1 is missing"):
        ChoquetClassifier().fit(X[:3], ["a", None, "b"])
    with pytest.raises(InputError, match="order of the classes"):
        ChoquetClassifier(monotone=True).fit(X[:3], ["low", "mid", "high"])
    with pytest.raises(LimitError, match="classes are past the limit"):
        ChoquetClassifier().fit(np.zeros((101, 1)), range(101))
    with pytest.raises(SolverError, match="limit"):
        ChoquetClassifier(time_limit=1e-6).fit(X, y)
