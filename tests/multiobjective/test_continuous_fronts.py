"""Fronts of linear, curved and mixed models, against their vertices and their formulas."""

from itertools import combinations

import numpy as np
import pyomo.environ as pyo
import pytest
from scipy.optimize import linprog

import marginlab as ml


def variables(count, **how):
    model = pyo.ConcreteModel()
    model.x, model.rows = pyo.Var(range(count), **how), pyo.ConstraintList()
    return model, np.array(list(model.x.values()))


def extreme_points(A, b, C):
    """Of all the vertices of A·x ≤ b, those that no mixture of the others matches."""
    X = [
        np.linalg.solve(A[list(rows)], b[list(rows)])
        for rows in combinations(range(len(A)), A.shape[1])
        if abs(np.linalg.det(A[list(rows)])) > 0.5
    ]
    Y = np.unique(np.round([C @ x for x in X if (A @ x <= b + 1e-9).all()], 9), axis=0)
    others = [np.delete(Y, i, axis=0) for i in range(len(Y))]
    matched = [
        linprog(np.zeros(len(Z)), -Z.T, -y, [np.ones(len(Z))], [1]).success
        for y, Z in zip(Y, others, strict=True)
    ]
    return Y[~np.array(matched)]


@pytest.mark.parametrize("seed", range(12))
def test_a_linear_model_gives_its_extreme_points(seed):
    random, most = np.random.default_rng(seed), (3, 20)[seed % 2]
    A, C = random.integers(1, most, (5, 4)), random.integers(-1, most, (2 + seed % 3, 4))
    b, scales = random.integers(most, 2 * most, 5), 10.0 ** random.integers(-6, 7, len(C))
    model, x = variables(4, bounds=(0, None))
    for row, limit in zip(A, b, strict=True):
        model.rows.add(row @ x <= limit)
    front = ml.pareto_front(
        model, list(scales * (C @ x)), solver=("highs", "scip", None)[seed // 4]
    )
    expected = extreme_points(np.vstack([A, -np.eye(4)]), np.r_[b, np.zeros(4)], C)
    assert front.complete and front.supported.all()
    found = np.unique((front.points / scales).round(7), axis=0)
    assert len(front) == len(expected) and found == pytest.approx(expected, abs=1e-6)
    assert front.decisions.to_numpy() @ C.T * scales == pytest.approx(front.points.to_numpy())


def test_a_small_range_far_from_0():
    model, x = variables(3, bounds=(0, 1))
    model.x[2].bounds = 10**9, 10**9
    model.rows.add(x[0] + 2 * x[1] <= 2)
    model.rows.add(2 * x[0] + x[1] <= 2)
    assert ml.pareto_front(model, [x[0] + x[2], x[1]]).points["x[1]"].tolist() == pytest.approx(
        [0, 2 / 3, 1]
    )


def test_absolute_values_make_a_linear_model():
    model, x = variables(1)
    front = ml.pareto_front(
        model, {"a": abs(x[0]), "b": abs(x[0] - 1) + abs(x[0] - 3) / 2}, ["a", "b"]
    )
    assert front.complete and front.points.to_numpy() == pytest.approx(np.array([[0, 2.5], [1, 1]]))


@pytest.mark.parametrize("count", [2, 3])
def test_a_ball_is_approximated_within_the_stated_error(count):
    model, x = variables(count)
    model.rows.add(x @ x <= 1)
    front = ml.pareto_front(model, model.x)
    Y = front.points.to_numpy()
    assert not front.complete and Y.min() > -1e-4 and np.allclose((Y**2).sum(axis=1), 1, atol=1e-5)
    W = np.random.default_rng(0).dirichlet(np.ones(count) / 2, 3000)
    errors = (np.linalg.norm(W, axis=1) - (W @ Y.T).max(axis=1)) / (W @ front.resolution)
    assert 0.2 < errors.max() <= 1


def test_risk_and_return_of_two_assets():
    model, x = variables(2, bounds=(0, 1))
    model.rows.add(x.sum() == 1)
    goals = {"risk": 0.04 * x[0] ** 2 + 0.01 * x[1] ** 2, "return": 0.1 * x[0] + 0.05 * x[1]}
    front = ml.pareto_front(model, goals, "risk")
    ends = front.points.iloc[[0, -1]].to_numpy()
    assert ends == pytest.approx(np.array([[0.008, 0.06], [0.04, 0.1]]), rel=1e-3)


def test_a_concave_front_is_covered_though_weights_reach_only_its_ends():
    model, x = variables(2, bounds=(0, 1))
    model.rows.add(x @ x >= 1)
    front = ml.pareto_front(model, list(x), ["x[0]", "x[1]"], resolution=0.05)
    reach, angles = (front.points - front.resolution).to_numpy(), np.linspace(0, np.pi / 2, 200)
    assert all((reach <= y).all(axis=1).any() for y in np.c_[np.cos(angles), np.sin(angles)])
    assert front.supported.sum() == 2 and front.resolution.max() < 0.051


def test_a_product_is_not_concave_though_its_floor_is_a_cone():
    model, x = variables(2, bounds=(0, 1))
    front = ml.pareto_front(model, {"area": x[0] * x[1], "fence": x.sum()}, "fence", resolution=0.1)
    side = np.linspace(0, 1, 50)
    reach = (front.points * [1, -1] + front.resolution).to_numpy()
    assert all((reach >= y).all(axis=1).any() for y in np.c_[side**2, -2 * side])
    assert front.supported.sum() == 2 and front.resolution.max() < 0.21


def test_a_constraint_with_the_name_of_our_block_is_not_dropped():
    model, x = variables(2, bounds=(0, 2))
    model.best_action = pyo.Block()
    model.best_action.cap = pyo.Constraint(expr=x.sum() <= 2)
    with pytest.raises(ml.InputError, match="Rename"):
        ml.pareto_front(model, model.x)


def test_a_local_solver_proves_nothing_with_ipopt():
    model, x = variables(1, bounds=(0.1, 3), initialize=1)
    front = ml.pareto_front(model, [x[0], pyo.cos(x[0])], solver="ipopt", resolution=0.2)
    assert len(front) > 2 and np.isinf(front.resolution).all() and "local" in front.verdict()


def test_fixed_charges_beside_a_continuous_cost():
    costs = np.random.default_rng(0).uniform(1, 50, (5, 8))
    model, opened = variables(5, within=pyo.Binary)
    model.share = pyo.Var(range(5), range(8), bounds=(0, 1))
    share = np.reshape(list(model.share.values()), (5, 8))
    for j in range(8):
        model.rows.add(share[:, j].sum() == 1)
        for i in range(5):
            model.rows.add(share[i, j] <= opened[i])
    goals = {"depots": opened.sum(), "cost": (costs * share).sum()}
    front = ml.pareto_front(model, goals, list(goals))
    best = [
        min(costs[list(s)].min(axis=0).sum() for s in combinations(range(5), k))
        for k in range(1, 6)
    ]
    assert front.points["cost"].tolist() == pytest.approx(sorted(set(best), reverse=True))
    assert front.resolution["depots"] == 0 and 0 < front.resolution["cost"] < 1e-3


def test_a_mixed_model_with_a_broken_front():
    model, x = variables(2, bounds=(0, 4))
    model.switch = pyo.Var(within=pyo.Binary)
    model.rows.add(x[0] + 4 * x[1] <= 4 + 20 * model.switch)
    model.rows.add(4 * x[0] + x[1] <= 24 - 20 * model.switch)
    front = ml.pareto_front(model, model.x, resolution=0.03)
    a = np.linspace(0, 4, 101)
    edge, reach = np.c_[a, np.maximum(1 - a / 4, 4 - 4 * a)], front.points + front.resolution
    assert all((reach >= y).all(axis=1).any() for y in edge)
    first, second = front.points.to_numpy().T
    assert second == pytest.approx(np.maximum(1 - first / 4, 4 - 4 * first), abs=1e-6)


@pytest.mark.parametrize("within", [pyo.NonNegativeReals, pyo.NonNegativeIntegers], ids=str)
def test_models_without_a_front_say_why(within):
    model, x = variables(2, within=within)
    model.rows.add(x[0] <= 3)
    with pytest.raises(ml.SolverError, match="unbounded: 'b' can rise"):
        ml.pareto_front(model, {"a": x[0], "b": x[1]})
    assert ml.pareto_front(model, {"a": x[0], "b": x[1]}, "b").points.values.tolist() == [[3, 0]]
    assert ml.pareto_front(model, {"a": x[0], "b": 7 + 0 * x[1]}).points.values.tolist() == [[3, 7]]
    model.rows.add(x[0] >= 4)
    with pytest.raises(ml.SolverError, match="infeasible"):
        ml.pareto_front(model, {"a": x[0], "b": x[1]})
