"""Carrizosa's formulations against the paper's values, its propositions, and CVXPY."""

import math

import cvxpy as cp
import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from hypothesis import given
from hypothesis import strategies as st

import marginlab as ml
import marginlab_models as mm
from instances import CONE, DIFFERENCES, SCORES, simulated_differences, solved, values

seeds = st.integers(0, 10_000)
NORMS = [
    1,
    2,
    math.inf,
    3,
    1.5,
    mm.Weighted([1, 2, 3, 0.5], 1.5),
    mm.Weighted([1, 2, 3, 0.5]),
    mm.Polyhedral(np.r_[np.eye(4), [[1, -2, 1, 1]]]),
    mm.PolyhedralHull(np.r_[np.eye(4), [[1, 1, 0, 0]]]),
]
norms = st.sampled_from(NORMS)

OPTIMAL_NORM = {
    False: {2: 0.577350, 1: 1, math.inf: 1 / 3, 3: 0.480750, 1.5: 0.693361},
    True: {2: 0.618358, 1: 1.068027, math.inf: 0.357143, 3: 0.514122, 1.5: 0.747163},
}
LP_SOLVERS = ["highs", "piqp", "clarabel", "ipopt", "scip", "glpk"]
SUITABLE = {
    1: LP_SOLVERS,
    math.inf: LP_SOLVERS,
    2: LP_SOLVERS[:5],
    3: LP_SOLVERS[2:5],
    1.5: LP_SOLVERS[2:5],
}


@pytest.mark.parametrize("restricted", [False, True])
@pytest.mark.parametrize(("norm", "solver"), [(q, s) for q in SUITABLE for s in SUITABLE[q]])
def test_the_examples_on_every_solver(norm, solver, restricted):
    cone = CONE.ratio("C4", "C3", 5) if restricted else CONE
    expected = OPTIMAL_NORM[restricted][norm]
    model = mm.hard_margin(DIFFERENCES, cone=cone, norm=norm)
    solved(model, solver)
    assert pyo.value(model.norm_value) == pytest.approx(expected, abs=1e-6)
    if norm != 2 or solver not in ("highs", "piqp"):
        widest = solved(mm.max_margin(DIFFERENCES, cone=cone, norm=norm), solver)
        assert 1 / widest.objective == pytest.approx(expected, abs=1e-6)


@given(seeds, norms)
def test_1_1_and_2_14_agree(seed, norm):
    D, cone = simulated_differences(seed), mm.Cone().ratio(0, 1, 6)
    shortest, widest = (build(D, cone=cone, norm=norm) for build in (mm.hard_margin, mm.max_margin))
    solved(shortest)
    gamma = mm.as_norm(norm)(values(shortest.w))
    assert solved(widest).objective == pytest.approx(1 / gamma, rel=1e-6)
    assert pyo.value(shortest.norm_value) == pytest.approx(gamma, rel=1e-6)


def test_no_separating_weights_means_a_margin_of_zero():
    assert solved(mm.max_margin([[1, -1], [-1, 1]])).objective == pytest.approx(0, abs=1e-9)


@given(seeds, st.sampled_from([2, 3, 1.5]))
def test_propositions_2_2_and_2_3(seed, norm):
    D = simulated_differences(seed)
    pairs = mm.hard_margin(D, norm=norm)
    points = mm.hard_svm(np.r_[D, -D], [1] * len(D) + [-1] * len(D), cone=mm.Cone(), norm=norm)
    solved(pairs), solved(points)
    assert points.beta.value == pytest.approx(0, abs=1e-6)
    assert values(points.w) == pytest.approx(values(pairs.w), rel=1e-5, abs=1e-5)


@given(seeds, st.sampled_from([1, 2, 1.5]))
def test_proposition_2_4_puts_the_worst_level_at_zero(seed, norm):
    rng = np.random.default_rng(seed)
    scores = np.c_[np.eye(3)[rng.integers(0, 3, 12)], rng.random((12, 2))]
    ordered = scores[np.argsort(-scores @ [0.5, 0.8, 1.5, 1, 1])]
    model = mm.hard_margin(ordered[:6] - ordered[6:], cone=mm.Cone().ordinal([0, 1, 2]), norm=norm)
    solved(model)
    assert model.w[0].value == pytest.approx(0, abs=1e-7)


def test_a_share_bound_escapes_proposition_2_4():
    cone = mm.Cone().ordinal([0, 1]).share(2, upper=0.05).ratio(1, 0, 2)
    model = mm.hard_margin([[0, 0, 1]], cone=cone)
    solved(model)
    assert model.w[0].value > 1


@given(seeds, norms)
def test_intervals_of_width_zero_and_a_large_C_give_2_14(seed, norm):
    D = simulated_differences(seed)
    hard = solved(mm.hard_margin(D, norm=norm)).objective
    scores, pairs = np.r_[D, np.zeros((1, 4))], [(k, len(D)) for k in range(len(D))]
    assert solved(mm.interval_margin(scores, scores, pairs, norm=norm)).objective == pytest.approx(
        hard
    )
    soft = [solved(mm.soft_margin(D, C=C, norm=norm)).objective for C in (0.01, 1, 10 * hard)]
    assert soft == sorted(soft)
    assert soft[-1] == pytest.approx(hard, rel=1e-6)


def test_interval_weights_hold_at_every_corner():
    upper = SCORES.assign(C2=SCORES.C2 + 0.2, C4=SCORES.C4 + 0.3)
    model = mm.interval_margin(SCORES, upper[::-1], [("a1", "a2"), ("a3", "a4")], cone=CONE)
    solved(model)
    w = values(model.w)
    leads = [(SCORES.loc[a] - upper.loc[b]) @ w for a, b in [("a1", "a2"), ("a3", "a4")]]
    assert min(leads) == pytest.approx(1)


@given(seeds, st.sampled_from([1, 2, math.inf, 3]), st.sampled_from([1, 2, 1.5]))
def test_4_4_equals_cvxpy(seed, q, p):
    D, E = simulated_differences(seed, noise=0.4), simulated_differences(seed + 1, 6)
    counts = np.arange(len(D)) % 3
    cone = mm.Cone().share(0, 0.1, 0.4).ratio(1, 2, 2)
    model = mm.soft_margin(D, C=3, p=p, cone=cone, norm=q, row_weights=counts, indifferent=E)

    w = cp.Variable(4, nonneg=True)
    penalty = cp.max(w) if q == math.inf else cp.sum(cp.power(w, q))
    loss = counts @ cp.power(cp.pos(1 - D @ w), p) + cp.sum(cp.power(cp.abs(E @ w), p))
    rows = [w[0] >= 0.1 * cp.sum(w), w[0] <= 0.4 * cp.sum(w), w[1] <= 2 * w[2]]
    expected = cp.Problem(cp.Minimize(penalty + 3 * loss), rows).solve("CLARABEL")
    assert solved(model, "clarabel").objective == pytest.approx(expected, rel=1e-6)


@given(seeds, st.sampled_from([1, 2, math.inf, 1.5]), st.sampled_from([1, 2]))
def test_4_3_equals_cvxpy_with_signed_weights(seed, q, p):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(40, 3))
    y = np.where(X @ [1, -2, 0.5] + rng.normal(size=40) > 0.5, 1, -1)
    w, beta = cp.Variable(3), cp.Variable()
    penalty = cp.norm_inf(w) if q == math.inf else cp.sum(cp.power(cp.abs(w), q))
    loss = cp.sum(cp.power(cp.pos(1 - cp.multiply(y, X @ w + beta)), p))
    expected = cp.Problem(cp.Minimize(penalty + 2 * loss)).solve("CLARABEL")
    assert solved(mm.soft_svm(X, y, C=2, p=p, norm=q)).objective == pytest.approx(
        expected, rel=1e-6
    )


def test_indifference_in_the_cone_ties_two_actions():
    gap = SCORES.loc["a3"] - SCORES.loc["a6"]
    model = mm.hard_margin(DIFFERENCES, cone=CONE.indifferent(gap))
    solved(model)
    assert gap @ values(model.w) == pytest.approx(0, abs=1e-9)


BUILDS = {
    "1.1": lambda norm: mm.max_margin(DIFFERENCES, cone=CONE, norm=norm),
    "2.14": lambda norm: mm.hard_margin(DIFFERENCES, cone=CONE, norm=norm),
    "4.2": lambda norm: mm.interval_margin(SCORES, SCORES + 0.1, [("a1", "a2")], norm=norm),
    "4.4": lambda norm: mm.soft_margin(DIFFERENCES, C=0.2, norm=norm, indifferent=SCORES[:1]),
    "2.10": lambda norm: mm.hard_svm(SCORES, [1, -1, 1, -1, 1, -1], norm=norm),
    "4.3": lambda norm: mm.soft_svm(SCORES, [1, -1, 1, -1, 1, -1], C=0.3, norm=norm),
}


@pytest.mark.parametrize("name", BUILDS)
@pytest.mark.parametrize(
    ("norm", "stock"), [(1, "glpk"), (math.inf, "highs"), (2, "scip_direct"), (3, "scip_direct")]
)
def test_stock_solvers_take_every_model(name, norm, stock):
    model = BUILDS[name](norm)
    pyo.assert_optimal_termination(pyo.SolverFactory(stock).solve(model))
    assert pyo.value(model.objective) == pytest.approx(
        solved(BUILDS[name](norm)).objective, rel=1e-4, abs=1e-5
    )


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: mm.hard_margin(pd.DataFrame({"a": [1, np.nan]})), "row 1, column 'a'"),
        (lambda: mm.hard_margin([["x"]]), "only numbers"),
        (lambda: mm.hard_margin(DIFFERENCES, norm=0.5), "at least 1"),
        (lambda: mm.hard_margin(DIFFERENCES, cone=mm.Cone().ratio("c2", "C3")), "mean 'C2'"),
        (lambda: mm.soft_margin(DIFFERENCES, C=0), "C must be"),
        (lambda: mm.soft_margin(DIFFERENCES, C=1, p=0.5), "p must be"),
        (lambda: mm.hard_svm([[1], [2]], [0, 1]), r"y\[0\] is 0"),
        (
            lambda: mm.interval_margin(SCORES, SCORES - 1, [("a1", "a2")]),
            "a1 on 'High' is reversed",
        ),
        (lambda: mm.interval_margin(SCORES, SCORES, [("a1", "b")]), "unknown action 'b'"),
        (
            lambda: mm.interval_margin(SCORES, SCORES, [("a1", "a2")], cone=mm.Cone().free()),
            "nonnegative",
        ),
    ],
)
def test_bad_input_is_named(build, message):
    with pytest.raises(ml.InputError, match=message):
        build()


def test_a_group_keeps_its_respondents_and_columns_names():
    columns = pd.MultiIndex.from_product([["a"], [1, 2]])
    D = pd.DataFrame([[1.0, -2.0], [2.0, 1.0], [-1.0, 3.0]], columns=columns)
    named = ml.solve_reduced(mm.group_margin, D, [1, "1", 1], C=1)
    assert named.x == pytest.approx(ml.solve_reduced(mm.group_margin, D.values, [0, 1, 0], C=1).x)
    assert named.model.w["1", ("a", 2)].value == pytest.approx(named.x[-1])


def test_row_weights_that_are_not_numbers_are_refused():
    with pytest.raises(ml.InputError, match="row_weights must hold only numbers"):
        mm.soft_margin(np.eye(2), C=1, row_weights=["a", "b"])
