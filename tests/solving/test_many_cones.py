"""Plain models with hundreds of cones have the optima and the duals that CVXPY finds."""

import cvxpy as cp
import numpy as np
import pyomo.environ as pyo
import pytest

import marginlab as ml
import marginlab_models as mm
from instances import least, solved, values
from marginlab.solving.adapters import clarabel

rng = np.random.default_rng(0)
POINTS, WEIGHTS = rng.normal(size=(250, 3)), 0.5 + rng.random(250)


def around(points):
    """A model in x, and the square of x's distance from each point."""
    m = pyo.ConcreteModel()
    m.x = pyo.Var(range(points.shape[1]))
    return m, [sum((m.x[j] - a) ** 2 for j, a in enumerate(point)) for point in points.tolist()]


def distances(points, x):
    return cp.norm(points - cp.reshape(x, (1, x.size), order="C"), axis=1)


def lengths(m, squares, spelling):
    if spelling == "roots":
        return [pyo.sqrt(square) for square in squares]
    m.t = pyo.Var(range(len(squares)), within=pyo.NonNegativeReals)
    rules = {
        "squares": lambda m, k: squares[k] <= m.t[k] ** 2,
        "multiples": lambda m, k: 3 * pyo.sqrt(squares[k]) <= 3 * m.t[k],
    }
    m.cone = pyo.Constraint(range(len(squares)), rule=rules[spelling])
    return list(m.t.values())


@pytest.mark.parametrize("spelling", ["roots", "squares"])
def test_a_sum_of_distances_is_solved_by_newton_steps(spelling):
    (m, squares), x = around(POINTS), cp.Variable(3)
    m.x[0].setlb(0.5)
    m.total = pyo.Constraint(expr=m.x[1] + m.x[2] >= 1)
    total = sum(c * t for c, t in zip(WEIGHTS, lengths(m, squares, spelling), strict=True))
    m.objective = pyo.Objective(expr=-total - 5 * m.x[1] ** 2, sense=pyo.maximize)
    solution, row = solved(m), x[1] + x[2] >= 1
    best = least(WEIGHTS @ distances(POINTS, x) + 5 * x[1] ** 2, row, x[0] >= 0.5)
    assert (solution.solver, solution.problem_class) == ("piqp", "SOCP")
    assert solution.objective == pytest.approx(-best, rel=1e-7)
    assert solution.objective == pytest.approx(m.objective(), rel=1e-12)
    assert solution.duals[m.total] == pytest.approx(-row.dual_value, rel=1e-3)
    if spelling == "squares":  # t rises by 1 / 2t for each unit on the left of its row
        expected = WEIGHTS / (2 * values(m.t))
        assert [solution.duals[cone] for cone in m.cone.values()] == pytest.approx(expected)


@pytest.mark.parametrize("spelling", ["roots", "squares", "multiples"])
@pytest.mark.parametrize("case", ["plain", "at a point", "on a line", "far away", "tiny"])
def test_the_geometric_median_is_found_where_the_sum_is_not_smooth_too(case, spelling):
    points = POINTS * ([1, 0, 0] if case == "on a line" else 1)
    weights = np.r_[1000, WEIGHTS[1:]] if case == "at a point" else WEIGHTS
    scale, shift = 1e-6 if case == "tiny" else 1, 5e6 if case == "far away" else 0
    m, squares = around(scale * points + shift)
    terms = zip(weights, lengths(m, squares, spelling), strict=True)
    m.objective = pyo.Objective(expr=sum(c * t for c, t in terms))
    best = least(weights @ distances(points, cp.Variable(3)))
    assert solved(m).objective == pytest.approx(scale * best, rel=1e-6)
    reached = weights @ np.linalg.norm(points - (values(m.x) - shift) / scale, axis=1)
    assert reached == pytest.approx(best, rel=1e-6)


def test_a_length_keeps_its_own_bound():
    (m, squares), x = around(POINTS), cp.Variable(3)
    m.objective = pyo.Objective(expr=sum(lengths(m, squares, "squares")))
    m.t.setlb(1.5)
    best = least(cp.sum(cp.maximum(distances(POINTS, x), 1.5)))
    assert solved(m).objective == pytest.approx(best, rel=1e-7)


def test_a_sum_of_distances_that_a_slope_outweighs_is_unbounded():
    m, squares = around(POINTS)
    m.objective = pyo.Objective(expr=sum(map(pyo.sqrt, squares)) - 251 * m.x[0])
    assert ml.solve(m).status == "unbounded"


@pytest.mark.parametrize("solver", [None, "clarabel"])
@pytest.mark.parametrize("sign", [1, -1])
def test_many_balls_have_their_duals_as_written(sign, solver):
    (m, squares), x = around(POINTS), cp.Variable(3)
    radii = np.linalg.norm(POINTS, axis=1) + WEIGHTS

    def inside(m, k):
        return 2 * squares[k] <= 2 * radii[k] ** 2 if sign > 0 else -2 * squares[k] >= limits[k]

    limits = -2 * radii**2
    m.inside = pyo.Constraint(range(len(radii)), rule=inside)
    m.bowl = pyo.Constraint(expr=m.x[0] ** 2 <= m.x[1] + 0.5)
    m.objective = pyo.Objective(expr=m.x[0] + m.x[1] + m.x[2])
    solution, balls = solved(m, solver), distances(POINTS, x) <= radii
    best = least(cp.sum(x), balls, x[0] ** 2 <= x[1] + 0.5)
    assert solution.objective == pytest.approx(best, rel=1e-7)
    assert solution.problem_class == "convex QCP"
    duals = [solution.duals[row] for row in m.inside.values()]
    assert duals == pytest.approx(-sign * balls.dual_value / (4 * radii), abs=1e-4)
    assert max(map(abs, duals)) > 1e-2


def test_balls_with_no_common_point_are_infeasible():
    m, squares = around(POINTS)
    m.inside = pyo.Constraint(range(len(squares)), rule=lambda m, k: squares[k] <= 4)
    m.objective = pyo.Objective(expr=m.x[0])
    assert ml.solve(m).status == "infeasible"


@pytest.fixture
def clarabel_runs(monkeypatch):
    runs, solve = [], clarabel.solve
    monkeypatch.setattr(clarabel, "solve", lambda *given: runs.append(given) or solve(*given))
    return runs


def test_an_objective_near_one_is_not_solved_again_in_the_same_units(clarabel_runs):
    rng, m, x = np.random.default_rng(0), pyo.ConcreteModel(), cp.Variable(2000, nonneg=True)
    gain, risk = rng.random(2000), 0.1 + rng.random(2000)
    m.x, m.t = pyo.Var(range(2000), bounds=(0, None)), pyo.Var(bounds=(0, None))
    m.total = pyo.Constraint(expr=sum(m.x.values()) == 1)
    m.cone = pyo.Constraint(expr=sum((risk[j] * m.x[j]) ** 2 for j in m.x) <= m.t**2)
    m.objective = pyo.Objective(expr=10 * m.t - mm.dot(gain, m.x.values()))
    best = least(10 * cp.norm(cp.multiply(risk, x)) - gain @ x, cp.sum(x) == 1)
    assert solved(m).objective == pytest.approx(best, rel=1e-6)
    assert len(clarabel_runs) == 1


def test_cones_that_nearly_bind_do_not_spoil_the_polish():
    for seed in range(30):
        rng = np.random.default_rng(seed)
        m, squares = around(points := rng.normal(size=(60, 6)))
        radii = np.linalg.norm(points, axis=1) + 0.001 * rng.random(60)
        m.inside = pyo.ConstraintList()
        for square, radius in zip(squares, radii, strict=True):
            m.inside.add(pyo.sqrt(square) <= radius)
        m.objective = pyo.Objective(expr=sum(m.x.values()))
        duals = np.array(list(solved(m).duals.values()))
        # The conditions of Karush, Kuhn and Tucker, to the last digits.
        lengths = np.linalg.norm(away := values(m.x) - points, axis=1)
        assert duals @ (away / lengths[:, None]) == pytest.approx(np.ones(6), abs=1e-10)
        assert duals @ (radii - lengths) == pytest.approx(0, abs=1e-12)
        assert duals.max() <= 0 and (lengths <= radii + 1e-12).all()


@pytest.mark.parametrize("slope", [0.05, 2])
@pytest.mark.parametrize("seed", [0, 1, 24])
def test_prices_over_many_orders_of_magnitude_neither_feign_nor_hide_a_ray(seed, slope):
    rng, m, x = np.random.default_rng(seed), pyo.ConcreteModel(), cp.Variable(3)
    A, B, prices = rng.normal(size=(3, 200, 3)), rng.normal(size=(3, 200)), rng.random(200) ** 6
    tilt = 0.1 * rng.normal(size=200)
    m.x, m.t, m.cone = pyo.Var(range(3)), pyo.Var(range(200)), pyo.ConstraintList()
    for k in m.t:
        errors = [mm.dot(a, m.x.values()) - b for a, b in zip(A[:, k], B[:, k], strict=True)]
        m.cone.add(pyo.sqrt(sum(error**2 for error in errors)) <= 2 * m.t[k] + tilt[k] * m.x[0])
    m.objective = pyo.Objective(expr=mm.dot(prices, m.t.values()) + slope * prices.sum() * m.x[1])
    norms = cp.norm(cp.vstack([a @ x - b for a, b in zip(A, B, strict=True)]), axis=0)
    solution = ml.solve(m, "clarabel")
    best = least(prices @ (norms - tilt * x[0]) / 2 + slope * prices.sum() * x[1])
    assert solution.status == ("unbounded" if best == -np.inf else "optimal")
    assert best == -np.inf or solution.objective == pytest.approx(best, rel=1e-6)
