"""Reduced solves against whole ones, and implicit pairs against listed ones."""

import math

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import marginlab as ml
import marginlab_models as mm
from instances import checked_as_it_stands, simulated_differences, solved, values
from marginlab.reduction import Features, OrderedRows, PairRows
from marginlab.reduction.losses.loss import Curve
from marginlab.reduction.newton import smoothed
from marginlab.solving import least_norm

seeds = st.integers(0, 10_000)
norms = st.sampled_from([2, 1, math.inf, 3, mm.Polyhedral(np.r_[np.eye(4), [[1, -1, 1, 1]]])])
costs = st.sampled_from([0.01, 1, 1e5])
cones = st.sampled_from([None, mm.Cone().share(0, upper=0.7).ratio(1, 2, 6)])


def records(seed, count=700, width=4, noise=0.7):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(count, width))
    score = X @ rng.normal(size=width) + noise * rng.normal(size=count) - 0.4
    keep = np.abs(score) > 0.05
    return X[keep], np.where(score[keep] > 0, 1, -1)


def assert_agrees(builder, *data, **parameters):
    """The same objective, the same shortest optimum, and duals that certify the whole model."""
    reduced = ml.solve_reduced(builder, *data, shortest=True, **parameters)
    assert reduced.solution.status == "optimal", str(reduced.solution)
    model = builder(*data, **parameters)
    weights = model.component("w") if hasattr(model, "w") else model.mu
    whole, unique = least_norm(solved(model), weights.values())
    assert reduced.solution.objective == pytest.approx(whole.objective, rel=1e-7, abs=1e-8)
    assert reduced.x == pytest.approx(values(weights), rel=1e-4, abs=1e-4)
    assert reduced.unique == unique
    return reduced, model, whole


@given(seeds, norms, cones, st.booleans(), st.sampled_from([mm.hard_margin, mm.max_margin]))
def test_hard_margins(seed, norm, cone, integer, builder):
    D = simulated_differences(seed, 900, integer=integer)
    reduced, *_ = assert_agrees(builder, D, norm=norm, cone=cone)
    assert reduced.rows_used < len(D) / 2
    assert reduced.slacks.max() == pytest.approx(0, abs=1e-8)


@settings(max_examples=40)
@given(seeds, norms, cones, costs, st.booleans(), st.sampled_from([0, 0.3]), st.booleans())
def test_soft_margins(seed, norm, cone, C, integer, noise, ties):
    D = simulated_differences(seed, 700, noise=noise, integer=integer)
    E = simulated_differences(seed + 1, 200, integer=integer) / 4 if ties else None
    counts = np.random.default_rng(seed).integers(0, 3, len(D))
    assert_agrees(mm.soft_margin, D, C=C, norm=norm, cone=cone, row_weights=counts, indifferent=E)


@given(seeds, st.booleans(), costs)
def test_spread_duals_certify_the_whole_model(seed, integer, C):
    D = simulated_differences(seed, 2000, 3, noise=0.3, integer=integer)
    reduced, model, _ = assert_agrees(mm.soft_margin, D, C=C)
    assert reduced.rows_used < 200
    duals = dict(zip(model.margin.values(), reduced.duals, strict=True))
    assert checked_as_it_stands(model, duals).gap < 1e-6


@pytest.mark.parametrize("p", [1.5, 2])
def test_other_powers_drop_the_slack_rows(p):
    D = simulated_differences(0, 3000, noise=0.03)
    reduced, *_ = assert_agrees(mm.soft_margin, D, C=100, p=p)
    assert reduced.rows_used < len(D) / 3


def test_interval_data():
    D = simulated_differences(0, 900)
    lower, pairs = np.r_[D, np.zeros((1, 4))], [(k, len(D)) for k in range(len(D))]
    assert_agrees(mm.interval_margin, lower, lower + 0.002, pairs)


@settings(max_examples=12)
@given(seeds, st.sampled_from([2, 1, math.inf]), costs)
def test_classifiers(seed, norm, C):
    X, y = records(seed)
    assert_agrees(mm.soft_svm, X, y, C=C, norm=norm)
    assert_agrees(mm.hard_svm, *records(seed, noise=0), norm=norm)
    assert_agrees(mm.msd, X, y, b=-2.0, alpha_min=0.1)
    Z = mm.choquet_features(X[:, :3], order=None)
    assert_agrees(mm.m1, Z, y)
    assert_agrees(mm.m2, Z, y, C=C, norm=norm, cone=mm.Cone())


@pytest.mark.parametrize(("kernel", "C"), [("linear", 1), ("rbf", 1), ("rbf", 1e4), ("poly", 0.01)])
@pytest.mark.parametrize("solver", [None, "piqp"])
def test_m3_by_columns(kernel, C, solver):
    X, y = records(0, 330)
    K = mm.gram_matrix(mm.choquet_features(X), kernel=kernel)
    reduced, model = ml.solve_reduced(mm.m3, K, y, C=C, solver=solver), mm.m3(K, y, C=C)
    assert reduced.solution.objective == pytest.approx(solved(model).objective, rel=1e-7)
    assert reduced.rows_used < len(y) or reduced.solution.solver == "smo"
    # Strong duality, from λ and b alone.
    beta = reduced.x * y
    primal = beta @ K @ beta / 2 + C * np.maximum(1 - y * (K @ beta - reduced.offset), 0).sum()
    assert primal == pytest.approx(reduced.solution.objective, rel=1e-6)


@pytest.mark.parametrize("solver", ["highs", "clarabel", "ipopt", "scip", "glpk"])
def test_every_solver_serves(solver):
    D = simulated_differences(0, 900, noise=0.3)
    reduced = ml.solve_reduced(mm.soft_margin, D, C=1, norm=1, solver=solver).solution
    assert reduced.solver == solver
    assert reduced.objective == pytest.approx(solved(mm.soft_margin(D, C=1, norm=1)).objective)


def test_a_useless_guess_costs_time_but_not_exactness(monkeypatch):
    guess = smoothed.Guess(np.array([9.0, 0, 0, 1]), 0.01)
    monkeypatch.setattr(smoothed, "newton_guess", lambda *_: guess)
    assert_agrees(mm.soft_margin, simulated_differences(0, 1500, noise=0.3), C=1)


def test_a_million_pairs_on_the_hinge_leave_the_optimum_exact():
    score = np.random.default_rng(0).integers(0, 3, 2500)
    problem = ml.DecisionProblem(pd.DataFrame({"a": score}), ranking=pd.Series(-score))
    assert ml.learn_weights(problem, C=100).objective == pytest.approx(4, rel=1e-9)


def b_in_a_ball(model):
    length = pyo.sqrt(sum(mu**2 for mu in model.mu.values()) + model.b**2)
    model.ball = pyo.Constraint(expr=length <= 5)


def b_in_a_norm(model):
    model.objective.expr += pyo.sqrt(1 + model.b**2)


def b_or_a_weight(model):
    model.b.bounds = (-5, 5)
    model.spare = pyo.Var(bounds=(0, 1))
    model.objective.expr -= model.spare
    model.either = pyo.SOSConstraint(rule=lambda m: ([m.b, m.spare], [1, 2]), sos=1)


@pytest.mark.parametrize("edit", [b_in_a_ball, b_in_a_norm, b_or_a_weight])
@pytest.mark.parametrize("count", [20, 400])
def test_an_intercept_that_a_cone_or_an_ordered_set_holds_stays_optimal(edit, count):
    models = []

    def remembered(model):
        edit(model)
        models.append(model)

    classifier = ml.ChoquetClassifier(order=1, norm=1, edit=remembered).fit(*records(0, count))
    b, objective = models[-1].b.value, pyo.value(models[-1].objective)
    assert objective == pytest.approx(classifier.objective_, rel=1e-6)
    assert objective == pytest.approx(solved(models[-1]).objective, rel=1e-6)
    assert edit is not b_or_a_weight or b * models[-1].spare.value == pytest.approx(0, abs=1e-7)


def test_a_model_that_is_solved_whole_has_the_duals_and_slacks_of_its_first_rows():
    def read(*data, **parameters):
        model = mm.ordered_margin(*data, **parameters)
        len(model.cut[0].margin)
        return model

    X, _ = records(0, 40)
    y = np.digitize(X[:, 0] + X[:, 1] ** 2, [0, 1])
    whole, in_arrays = (ml.solve_reduced(b, X, y, C=1) for b in (read, mm.ordered_margin))
    assert "reads" in whole.route.reason
    assert whole.duals == pytest.approx(in_arrays.duals, abs=1e-5)
    assert whole.slacks == pytest.approx(in_arrays.slacks, abs=1e-5)
    # A model without such rows has none, and its variables do not pass for duals.
    assert not len(ml.solve_reduced(mm.knapsack, [[1, 2]], [1, 1], 1, importance=[1]).duals)


@pytest.mark.parametrize("is_read", [False, True])
def test_mmds_slacks_are_measured_from_its_largest_distance(is_read):
    def builder(*data):
        model = mm.mmd(*data, beta_max=3)
        model.w[0].setub(2)
        assert not is_read or len(model.margin)
        return model

    X, y = np.array([[0.25], [1.0], [4.0]]), np.array([-1, 1, 1])
    reduced = ml.solve_reduced(builder, X, y)
    assert ("reads" in reduced.route.reason) == is_read
    assert reduced.slacks == pytest.approx(3 - y * (2 * X[:, 0] - 1))


@pytest.mark.parametrize("formulation", [mm.msd, mm.mclp, mm.mcqp])
def test_reading_the_rows_changes_no_slack(formulation):
    def read(*data):
        model = formulation(*data)
        len(model.margin)
        return model

    whole, in_arrays = (ml.solve_reduced(b, *records(0, 30)) for b in (read, formulation))
    assert "reads" in whole.route.reason
    assert whole.slacks == pytest.approx(in_arrays.slacks, abs=1e-5, nan_ok=True)


def test_outcomes_other_than_an_optimum():
    D = simulated_differences(0, 3000, noise=0.3)
    assert ml.solve_reduced(mm.hard_margin, D).solution.status == "infeasible"
    assert ml.solve_reduced(mm.max_margin, D).solution.objective == pytest.approx(0, abs=1e-9)
    stopped = ml.solve_reduced(mm.soft_margin, D, C=1, time_limit=1e-6).solution
    assert (stopped.status, stopped.objective) == ("limit", None)
    with pytest.raises(ml.InputError, match="must return a Pyomo model"):
        ml.solve_reduced(lambda D: None, D)


@given(seeds, st.integers(2, 40), st.booleans(), st.booleans(), st.sampled_from([0.0, 0.3]))
def test_implied_pairs_behave_like_listed_ones(seed, levels, grouped, intervals, smoothing):
    rng = np.random.default_rng(seed)
    lower = rng.integers(0, 5, (50, 3)) / 4
    scores = Features(lower, lower + 0.25 * intervals if intervals else lower)
    actions, level = rng.permutation(50)[:40], rng.permutation(np.arange(40) % levels)
    group = rng.integers(0, 3 if grouped else 1, 40)
    implied = OrderedRows(scores, actions, level, group)
    first, second = np.nonzero((level[:, None] > level) & (group[:, None] == group))
    listed = PairRows(scores, actions[first], actions[second])
    x = rng.integers(0, 4, 3).astype(float)

    assert implied.count == listed.count
    assert implied.all_ids().tolist() == (first * 40 + second).tolist()
    mine, theirs = implied.at(x).below(1, smoothing), listed.at(x).below(1, smoothing)
    assert (mine.rows, mine.weight) == (pytest.approx(theirs.rows), pytest.approx(theirs.weight))
    ids, count = implied.at(x).between(0.1, 1.6, 10_000)
    assert sorted(ids) == implied.all_ids()[listed.at(x).between(0.1, 1.6, 10_000)[0]].tolist()
    assert count == len(ids)
    for ends in [(-0.3, 1.1), (-np.inf, 1.1), (0.1, np.inf), (-np.inf, np.inf)]:
        for name in ("curve_cost", "curve_gradient", "curve_hessian"):
            mine, theirs = (
                getattr(r.at(x), name)(Curve.quadratic(*ends, 3)) for r in (implied, listed)
            )
            assert mine == pytest.approx(theirs, rel=1e-6, abs=1e-5)
