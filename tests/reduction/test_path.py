"""Warm-started rough optima, and wide smooth models, against scikit-learn and exact solves."""

import math

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import marginlab as ml
import marginlab_models as mm
from marginlab.reduction import NotReducible, solve_path


def records(count, width):
    rng = np.random.default_rng(0)
    Z = rng.normal(3, 1, (count, width))
    return Z, np.where(Z[:, 0] - Z[:, 1] + rng.normal(size=count) > 0.5, 1, -1)


@pytest.mark.parametrize(
    ("width", "settings"),
    [
        (4, {"loss": "logistic"}),
        (150, {"loss": "logistic"}),
        (150, {"loss": "huber"}),
        (6, {"loss": "logistic", "cone": mm.Cone()}),
        (6, {"loss": "huber", "norm": 1}),
    ],
)
def test_each_point_of_a_path_is_near_its_folds_own_optimum(width, settings):
    Z, y = records(90, width)
    Cs, weights = [0.1, 0.3, 1], [(np.arange(90) % 3 != k) * (1.0 + k) for k in range(3)]

    def build(C, row_weights=None):
        return lambda _: mm.m2(Z, y, C=C, row_weights=row_weights, **settings)

    model, points = solve_path(build, Cs, [build(1, c) for c in weights], math.inf)
    for i, k in np.ndindex(3, 3):
        exact = ml.solve_reduced(mm.m2, Z, y, C=Cs[i], row_weights=weights[k], **settings)
        z = points[i][:, [k]]
        scores = Z @ model.values(z, "mu")[:, 0] - model.values(z, "b")[0]
        errors = scores - (Z @ exact.x - exact.model.b.value)
        assert np.sqrt(np.mean(errors**2)) < 0.05 * scores.std()


def test_a_C_that_does_more_than_price_the_loss_is_noticed():
    Z, y = records(30, 2)

    def build(C):
        return lambda _: mm.m2(Z, y, C=C**2)

    with pytest.raises(NotReducible, match="more than the price"):
        solve_path(build, [1, 2], [build(1)], math.inf)


@pytest.mark.parametrize("C", [1e-4, 1, 1e3])
def test_a_wide_logistic_model_is_solved_in_the_span_of_its_rows(C):
    Z, y = records(60, 400)
    found = ml.solve_reduced(mm.m2, Z, y, C=C, loss="logistic")
    peer = LogisticRegression(tol=1e-12, solver="newton-cholesky").fit(Z, y, np.full(60, C))
    assert found.route.kind == "dual" and found.x == pytest.approx(peer.coef_[0], abs=1e-6)
    assert found.model.b.value == pytest.approx(-peer.intercept_[0], abs=1e-4)


def test_its_duals_and_slacks_are_those_of_a_solver():
    Z, y = records(40, 120)
    ours, theirs = (
        ml.solve_reduced(mm.m2, Z, y, C=0.02, loss="huber", solver=s) for s in (None, "piqp")
    )
    assert (ours.solution.solver, theirs.solution.solver) == ("newton", "piqp")
    for k in range(40):
        assert ours.model.small[k].value == pytest.approx(theirs.model.small[k].value, abs=1e-4)
        duals = [found.solution.duals[found.model.margin[k]] for found in (ours, theirs)]
        assert duals[0] == pytest.approx(duals[1], abs=1e-6)


def test_a_tall_logistic_model_of_hundreds_of_weights():
    Z, y = records(6500, 310)
    found = ml.solve_reduced(mm.m2, Z, y, C=1, loss="logistic")
    peer = LogisticRegression(tol=1e-10, solver="newton-cholesky").fit(Z, y)
    assert found.route.kind == "reduced" and found.x == pytest.approx(peer.coef_[0], abs=1e-4)
