"""Fronts of integer models, against enumeration and against published fronts."""

import logging
from dataclasses import replace
from itertools import count as counter
from itertools import product

import numpy as np
import pyomo.environ as pyo
import pytest
from scipy.optimize import linprog

import marginlab as ml
from front_oracles import COEFFICIENTS, generated, nondominated
from marginlab.multiobjective import feasible_set
from marginlab.multiobjective.fronts import dynamic_program, spreading
from marginlab.multiobjective.fronts.weight_space import is_supported

SHAPES = ("knapsack", "assignment", "integers")


def random_knapsack(seed, items, objectives, rows=1, least=1, most=100):
    random = np.random.default_rng(seed)
    weights = random.integers(least, most, (rows, items))
    profits = random.integers(least, most, (objectives, items))
    return ml.Knapsack(profits, weights, np.abs(weights).sum(axis=1) // 3)


def enumerated(knapsack):
    X = np.array(list(product((0, 1), repeat=knapsack.profits.shape[1])))
    fits = (knapsack.capacity.to_numpy() >= X @ knapsack.weights.to_numpy().T).all(axis=1)
    return nondominated(X[fits] @ knapsack.profits.to_numpy().T)[::-1]


@pytest.mark.parametrize("solver", ["highs", "scip"])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("kind", COEFFICIENTS)
def test_the_front_is_that_of_enumeration(kind, shape, solver):
    count = 3 if kind in ("plain", "ties") and shape != "integers" else 2
    model, expected = generated(len(kind + shape), shape, kind, count)
    front = ml.pareto_front(model, solver=solver)
    assert front.complete and not front.resolution.any()
    np.testing.assert_allclose(front.points, expected, rtol=1e-15)
    for action in front.actions:
        action.apply(model)
        np.testing.assert_allclose([f() for f in model.f.values()], action.objectives, 1e-12, 1e-14)
        assert all(row.slack() >= -1e-14 * abs(row.upper) for row in model.rows.values())


@pytest.mark.parametrize("kind", COEFFICIENTS)
def test_the_dynamic_program_agrees_with_enumeration(kind):
    for seed in range(4):
        model, expected = generated(seed, "knapsack", kind, 2 + seed)
        front = ml.pareto_front(model)
        assert (front.method, front.solves, front.complete) == ("dynamic programming", 0, True)
        np.testing.assert_allclose(front.points, expected, rtol=1e-15)


@pytest.mark.parametrize("seed", range(12))
def test_the_dynamic_program_in_parts(seed, monkeypatch):
    monkeypatch.setattr(dynamic_program, "_FEW_ITEMS", 0)
    monkeypatch.setattr(dynamic_program, "_ITEMS_A_STEP", 3)
    least, most = [(1, 100), (-4, 9), (0, 3), (1, 10**13)][seed % 4]
    knapsack = random_knapsack(seed, 11, 2 + seed // 6, 1 + seed % 3, least, most)
    front = ml.pareto_front(knapsack)
    assert front.solves == 0 and front.points.to_numpy().tolist() == enumerated(knapsack).tolist()
    assert (front.decisions @ knapsack.profits.T == front.points).all(axis=None)
    assert (front.decisions @ knapsack.weights.T <= knapsack.capacity).all(axis=None)


def test_the_search_takes_over_where_the_states_are_too_many(monkeypatch):
    monkeypatch.setattr(dynamic_program, "_MAX_BYTES", 200)
    front = ml.pareto_front(knapsack := random_knapsack(0, 10, 2))
    assert front.solves and front.complete and (front.points == enumerated(knapsack)).all(axis=None)


@pytest.mark.parametrize(
    ("items", "objectives", "most"), [(45, 2, 1.1), (18, 3, 3), (13, 4, 7)], ids=str
)
def test_few_solves_a_point(items, objectives, most):
    knapsack = random_knapsack(0, items, objectives)
    front = ml.pareto_front(knapsack, solver="highs")
    assert front.points.equals(ml.pareto_front(knapsack).points)
    assert len(front) >= 15 and front.solves <= most * len(front)


@pytest.mark.parametrize(
    "name", ["2KP50-11.dat", *(f"random_{n}_1.in" for n in ("2D_100", "3D_20", "3D_30", "4D_20"))]
)
def test_published_fronts(shared_data, name):
    path = shared_data / "knapsack" / name
    knapsack = ml.read_knapsack(path)
    if name.endswith(".in"):
        published = np.loadtxt(path, skiprows=knapsack.profits.shape[1] + 3)
    else:
        published = np.loadtxt(path.with_suffix(".min"))
    front = ml.pareto_front(knapsack)
    assert sorted(front.points.to_numpy().tolist()) == sorted(published.tolist())
    assert name.endswith(".in") or front.supported.sum() == 10


@pytest.mark.parametrize("count", [2, 3, 4, 7])
def test_a_point_is_supported_unless_a_mixture_dominates_it(count):
    random = np.random.default_rng(count)
    Y = random.integers(0, {2: 30, 7: 4}.get(count, 7), (300 if count == 2 else 70, count))
    Y = nondominated(Y[(Y**2).sum(axis=1) <= np.quantile((Y**2).sum(axis=1), 0.7)]).astype(float)
    best = [-linprog(-Y.sum(axis=1), -Y.T, -y, [np.ones(len(Y))], [1]).fun for y in Y]
    expected = best <= Y.sum(axis=1) + 1e-7
    assert 0 < expected.sum() < len(Y) and (is_supported(Y) == expected).all()


def test_points_that_tie_are_supported_but_not_under_a_weight_of_0_only():
    assert is_supported(np.array([[0.0, 4], [1, 3], [2, 2], [4, 0]])).all()
    flat = np.array([[1.0, 4, 0], [1, 0, 4], [1, 1, 1], [0, 5, 5]])
    assert is_supported(flat).tolist() == [True, True, False, True]


def test_objectives_that_equations_define_are_whole_too():
    knapsack = random_knapsack(1, 9, 2)
    model = knapsack.model([1, 1])
    model.part, model.total = pyo.Var(["f1", "f2"]), pyo.Var(["f1", "f2"])
    model.parts = pyo.Constraint(model.K, rule=lambda m, k: 4 * m.part[k] == m.profit[k])
    model.totals = pyo.Constraint(model.K, rule=lambda m, k: m.total[k] == m.part[k] + 10**9)
    front = ml.pareto_front(model, model.total)
    assert front.complete and (front.points == enumerated(knapsack) / 4 + 10**9).all(axis=None)


def test_a_small_difference_counts_beside_a_large_coefficient_and_rounding_does_not():
    profits = [[1e6, 1.00000001, 1, 10.1 - 10, 0.1], [0, 1, 2, 4, 3]]
    front = ml.pareto_front(ml.Knapsack(profits, [1] * 5, 1))
    assert front.complete and front.points["f1"].tolist() == [1e6, 1.00000001, 1, 0.1]


def test_integers_without_bounds():
    model = pyo.ConcreteModel()
    model.x, model.y = pyo.Var(within=pyo.Integers), pyo.Var(within=pyo.Integers)
    model.rows = pyo.ConstraintList()
    for row in (2 * model.x + 3 * model.y <= 12, model.x <= 5, model.y <= 4):
        model.rows.add(row)
    front = ml.pareto_front(model, [model.x, model.y])
    assert front.complete
    assert front.points.to_numpy().tolist() == [[5, 0], [4, 1], [3, 2], [1, 3], [0, 4]]


@pytest.mark.parametrize("solver", ["highs", "scip"])
def test_integers_with_fractional_bounds_stay_whole_where_they_have_no_weight(solver):
    model = pyo.ConcreteModel()
    model.x = pyo.Var(within=pyo.Integers, bounds=(-3.5, -1.3))
    model.y = pyo.Var(within=pyo.Integers, bounds=(0.5, 0.1 * 30))
    model.z = pyo.Var(within=pyo.Integers)
    model.limit = pyo.Constraint(expr=(0, model.z, 0))
    front = ml.pareto_front(model, [model.x + model.y + model.z, -model.y], solver=solver)
    assert front.complete and front.points.to_numpy().tolist() == [[1, -3], [0, -2], [-1, -1]]


def test_a_quadratic_objective_of_integers_is_exact():
    Q, c = np.random.default_rng(0).integers(-9, 10, (6, 6)), np.arange(1, 7)
    model = pyo.ConcreteModel()
    model.x = pyo.Var(range(6), within=pyo.Binary)
    x = np.array(list(model.x.values()))
    front = ml.pareto_front(model, {"synergy": x @ Q @ x / 10, "cost": c @ x}, "cost")
    X = np.array(list(product((0, 1), repeat=6)))
    expected = nondominated(np.c_[((X @ Q) * X).sum(axis=1), -X @ c])[::-1] / [10, -1]
    assert front.complete and front.points.to_numpy().tolist() == expected.tolist()


def test_irrational_coefficients_state_a_resolution_and_keep_their_ties():
    whole = random_knapsack(2, 9, 2, most=6)
    roots = np.sqrt([2, 3, 5] * 3)
    knapsack = ml.Knapsack(
        whole.profits * np.array([roots, np.ones(9)]), whole.weights, whole.capacity
    )
    front = ml.pareto_front(knapsack)
    np.testing.assert_allclose(front.points, nondominated(enumerated(knapsack).round(9))[::-1])
    assert not front.complete and 0 < front.resolution["f1"] < 1e-4 and front.resolution["f2"] == 0


def test_a_coarse_front_covers_the_whole_one_within_its_resolution():
    knapsack = random_knapsack(5, 30, 3)
    whole, coarse = ml.pareto_front(knapsack), ml.pareto_front(knapsack, resolution=0.15)
    reach = (coarse.points + coarse.resolution).to_numpy()
    assert not coarse.complete and len(coarse) < len(whole) / 3
    assert all((reach >= y).all(axis=1).any() for y in whole.points.to_numpy())


@pytest.mark.parametrize(("items", "objectives"), [(150, 2), (34, 3)])
def test_ctrl_c_leaves_true_points_that_are_well_spread(items, objectives, caplog, monkeypatch):
    knapsack = random_knapsack(0, items, objectives)
    whole = ml.pareto_front(knapsack).points.to_numpy()
    solve, calls = feasible_set.solve_program, iter(range(20))

    def interrupted(*arguments, **keywords):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return solve(*arguments, **keywords)

    monkeypatch.setattr(feasible_set, "solve_program", interrupted)
    with caplog.at_level(logging.INFO, "marginlab"):
        front = ml.pareto_front(knapsack, solver="highs")
    assert not front.complete and "interrupted" in str(front) and "zones left" in caplog.text
    Y = front.points.to_numpy()
    assert 10 < len(Y) < len(whole) / 4 and set(map(tuple, Y)) <= set(map(tuple, whole))
    behind = ((whole[:, None] - Y) / np.ptp(whole, axis=0)).max(axis=2).min(axis=1)
    assert behind.max() < {2: 0.06, 3: 0.2}[objectives]


@pytest.mark.parametrize(("items", "objectives"), [(30, 2), (12, 3)])
def test_weighted_sums_come_first_when_time_is_short(items, objectives, caplog, monkeypatch):
    monkeypatch.setattr(spreading, "_FEW_SOLVES", np.inf)
    knapsack = random_knapsack(0, items, objectives)
    with caplog.at_level(logging.INFO, "marginlab"):
        front = ml.pareto_front(knapsack, solver="highs", time_limit=600)
    assert "supported points" in caplog.text
    assert front.complete and front.points.equals(ml.pareto_front(knapsack).points)


@pytest.mark.parametrize("kind", ["plain", "large"])
def test_a_search_that_always_aims_at_gaps_still_ends(kind, monkeypatch):
    monkeypatch.setattr(spreading.Spreading, "may_aim", lambda *_: True)
    model, expected = generated(1, "assignment", kind, 2)
    front = ml.pareto_front(model, time_limit=600)
    assert front.complete and front.points.to_numpy().tolist() == expected.tolist()


def test_an_interrupted_dynamic_program_gives_only_what_it_has_proved(monkeypatch):
    knapsack = random_knapsack(0, 120, 2)
    whole = set(map(tuple, ml.pareto_front(knapsack).points.to_numpy()))
    tabulate, parts = dynamic_program.DynamicProgram._tabulate, counter()

    def interrupted(*arguments):
        if next(parts) == 20:
            raise KeyboardInterrupt
        return tabulate(*arguments)

    monkeypatch.setattr(dynamic_program.DynamicProgram, "_tabulate", interrupted)
    front = ml.pareto_front(knapsack)
    assert not front.complete and len(front) > 10
    assert set(map(tuple, front.points.to_numpy())) < whole


def test_a_time_limit_is_no_error():
    front = ml.pareto_front(random_knapsack(0, 300, 4), time_limit=1e-6)
    assert not front.complete and not len(front) and "time limit" in front.stopped
    assert front.to_dict()["resolution"] is None and front.decisions.shape == (0, 300)


def test_a_false_claim_of_infeasibility_is_noticed_and_mended(monkeypatch):
    knapsack, solve, calls = random_knapsack(3, 25, 2), feasible_set.solve_program, counter()

    def careless(*arguments, **keywords):
        solution = solve(*arguments, **keywords)
        return replace(solution, status=ml.Status.INFEASIBLE) if next(calls) == 4 else solution

    monkeypatch.setattr(feasible_set, "solve_program", careless)
    front = ml.pareto_front(knapsack, solver="highs")
    assert next(calls) > 5 and front.points.equals(ml.pareto_front(knapsack).points)


def test_a_solver_that_stops_at_a_gap_completes_nothing():
    knapsack = random_knapsack(3, 25, 2)
    front = ml.pareto_front(knapsack, solver="highs", options={"mip_rel_gap": 0.05})
    assert not front.complete and "No checked optimum" in front.stopped
