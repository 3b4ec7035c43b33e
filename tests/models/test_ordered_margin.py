import math

import cvxpy as cp
import numpy as np
import pyomo.environ as pyo
import pytest
from scipy import sparse

import marginlab as ml
from marginlab_models import Cone, InputError, ordered_margin, soft_svm


def graded(count, noise, classes=4):
    random = np.random.default_rng(count)
    X = random.random((count, 5))
    score = X @ [3, 2, 1, 0.5, -1] + noise * random.normal(size=count)
    return X, np.searchsorted(np.quantile(score, np.arange(1, classes) / classes), score)


def test_three_points_on_a_line():
    # The narrower gap, from 3 to 4, must hold two margins.
    model = ordered_margin([[0], [3], [4]], [10, 20, 35])
    assert ml.solve(model).objective == pytest.approx(4)
    assert (model.w[0].value, model.b[1].value) == pytest.approx((2, 7))
    wider = ordered_margin([[0], [3], [4]], [0, 1, 2], upper=[[0], [3.5], [9]])
    assert ml.solve(wider).objective == pytest.approx(16)


def test_two_classes_are_the_soft_svm():
    X, y = graded(200, 0.5, classes=2)
    ours, svm = (
        ml.solve_reduced(builder, X, labels, C=3)
        for builder, labels in ((ordered_margin, y), (soft_svm, 2 * y - 1))
    )
    assert ours.x == pytest.approx(svm.x, abs=1e-6)


LOSSES = {
    None: lambda lead: cp.pos(1 - lead),
    "huber": lambda lead: cp.huber(cp.pos(1 - lead)) / 2,
    "logistic": lambda lead: cp.logistic(-lead),
}


@pytest.mark.parametrize("reach", [1, 2, math.inf])
@pytest.mark.parametrize(("loss", "norm"), [(None, 2), (None, 1), ("huber", 2), ("logistic", 2)])
def test_the_reduced_optimum_is_that_of_cvxpy(loss, norm, reach):
    X, y = graded(700, 0.4)
    c = np.arange(len(y)) % 3
    data = sparse.csr_array(X) if norm == 1 else X
    settings = {"C": 2, "norm": norm, "loss": loss, "row_weights": c, "reach": reach}
    found = ml.solve_reduced(ordered_margin, data, y, cone=Cone(), **settings)
    w, b, total = cp.Variable(5, nonneg=True), cp.Variable(3), 0
    for k, level in np.ndindex(3, 4):
        if abs(level - k - 0.5) < reach:
            lead = (X[y == level] @ w - b[k]) * (1 if level > k else -1)
            total += c[y == level] @ LOSSES[loss](lead)
    peer = cp.Problem(cp.Minimize(cp.sum(w**norm) + 2 * total), [cp.diff(b) >= 0])
    assert found.solution.objective == pytest.approx(peer.solve("CLARABEL"), rel=1e-6)
    assert found.route.kind == "reduced"


def test_thresholds_stay_in_order_where_a_class_is_misplaced():
    model = ordered_margin([[0], [0], [0], [9], [9], [4], [4], [4]], [0, 0, 0, 1, 1, 2, 2, 2], C=9)
    ml.solve(model)
    assert pyo.value(model.b[0]) <= pyo.value(model.b[1]) + 1e-8
    ordered = pyo.value(model.objective)
    model.order.deactivate()
    assert ml.solve(model).objective < ordered - 0.1


@pytest.mark.parametrize(
    ("y", "settings", "message"),
    [
        ([1, 1], {}, "two classes"),
        (["a", "b"], {}, "a number for each"),
        ([0, np.nan], {}, "a number for each"),
        ([0, 1], {"loss": "huber"}, "give C"),
        ([0, 1], {"reach": 0}, "reach"),
    ],
)
def test_bad_arguments_are_named(y, settings, message):
    with pytest.raises(InputError, match=message):
        ordered_margin([[0], [1]], y, **settings)
