"""Plain models with many terms in few variables, which are not taken one term at a time."""

from contextlib import suppress

import cvxpy as cp
import numpy as np
import pyomo.environ as pyo
import pytest

import marginlab as ml
from instances import least
from marginlab.solving import compile_model, deadline_after
from marginlab.solving.newton import solve_by_newton
from marginlab.solving.programs.effort import iteration_seconds

rng = np.random.default_rng(0)
A, B = rng.normal(size=(240, 7)), rng.normal(size=240)


def model_and_leads(table):
    m = pyo.ConcreteModel()
    m.w = pyo.Var(range(table.shape[1]))
    return m, [sum(a * m.w[j] for j, a in enumerate(row)) for row in table]


LOGISTIC = {
    "softplus": lambda a: pyo.log(1 + pyo.exp(-a)),
    "sigmoid": lambda a: -pyo.log(1 / (1 + pyo.exp(-a))),
    "choice": lambda a: -pyo.log(pyo.exp(a) / (1 + pyo.exp(a))),
}


@pytest.mark.parametrize("rows", [20, 240])
@pytest.mark.parametrize("spelling", LOGISTIC)
def test_a_likelihood_has_a_global_optimum_and_duals(spelling, rows):
    m, leads = model_and_leads(A[:rows])
    m.w[0].setlb(0.5)
    m.total = pyo.Constraint(expr=sum(m.w.values()) >= 2)
    m.objective = pyo.Objective(expr=-sum(map(LOGISTIC[spelling], leads)), sense=pyo.maximize)
    solution, w = ml.solve(m), cp.Variable(7)
    best = least(cp.sum(cp.logistic(-A[:rows] @ w)), total := cp.sum(w) >= 2, w[0] >= 0.5)
    assert (solution.status, solution.problem_class) == ("optimal", "convex NLP")
    assert solution.solver == ("piqp" if rows > 200 else "clarabel")
    assert solution.objective == pytest.approx(-best, rel=1e-7)
    assert solution.duals[m.total] == pytest.approx(-total.dual_value, rel=1e-3, abs=1e-6)


@pytest.mark.parametrize("case", ["collinear", "far start", "infeasible", "concave term"])
def test_what_newton_cannot_settle_goes_to_other_solvers(case):
    table = np.c_[A, A[:, 0]] if case == "collinear" else A
    m, leads = model_and_leads(table)
    m.w[1].value = 1e4 if case == "far start" else None
    m.sign = pyo.Constraint(expr=m.w[2] + m.w[3] <= 50)
    if case == "infeasible":
        m.other = pyo.Constraint(expr=m.w[2] + m.w[3] >= 51)
    extra = -LOGISTIC["softplus"](m.w[0]) if case == "concave term" else 0
    m.objective = pyo.Objective(expr=sum(map(LOGISTIC["softplus"], leads)) + extra)
    solution = ml.solve(m) if case != "concave term" else None
    if solution is None:
        assert solve_by_newton(compile_model(m).program, deadline_after(None)) is None
    elif case == "infeasible":
        assert solution.status == "infeasible"
    else:
        best = least(cp.sum(cp.logistic(-A @ cp.Variable(7))))
        assert solution.require_optimal().objective == pytest.approx(best, rel=1e-7)


@pytest.mark.parametrize("spelling", ["root", "squares"])
@pytest.mark.parametrize("case", ["plain", "collinear", "zeros", "fixed", "exact fit"])
def test_a_tall_cone_keeps_its_optimum(case, spelling):
    table = {"collinear": np.c_[A, 2 * A[:, 0]], "zeros": A * (A > -0.5)}.get(case, A)
    b = table.sum(axis=1) if case == "exact fit" else B
    (m, leads), w = model_and_leads(table), cp.Variable(table.shape[1])
    if case == "fixed":
        m.w[3].fix(0.5)
    weights, m.t = rng.uniform(0.5, 2, len(b)), pyo.Var(bounds=(0, None))
    total = sum(c * (lead - y) ** 2 for c, lead, y in zip(weights, leads, b, strict=True))
    m.cone = pyo.Constraint(expr=pyo.sqrt(total) <= m.t if spelling == "root" else total <= m.t**2)
    m.objective = pyo.Objective(expr=m.t + m.w[1])
    length = cp.norm(cp.multiply(np.sqrt(weights), table @ w - b))
    best = least(length + w[1], *[w[3] == 0.5] * (case == "fixed"))
    solution = ml.solve(m).require_optimal()
    assert solution.problem_class == "SOCP"
    assert solution.objective == pytest.approx(best, rel=1e-6)


@pytest.mark.parametrize("lower", [0, -1])
@pytest.mark.parametrize("is_rotated", [False, True])
def test_a_cone_may_end_in_sums_whose_sign_is_known(is_rotated, lower):
    m, leads = model_and_leads(A[:9, :2])
    m.t, m.u = pyo.Var(bounds=(0, 9)), pyo.Var(bounds=(lower, 1))
    total = sum((lead - y) ** 2 for lead, y in zip(leads, B, strict=False))
    m.cone = pyo.Constraint(expr=total <= (m.t * (m.u + m.t) if is_rotated else (m.t + m.u) ** 2))
    m.objective = pyo.Objective(expr=2 * m.t + m.u / 2 + m.w[0])
    if lower:
        with suppress(ml.SolverError):  # unless a solver for general models is installed
            assert ml.solve(m, time_limit=1).problem_class == "general NLP"
        return
    w, t, u = cp.Variable(2), cp.Variable(nonneg=True), cp.Variable(nonneg=True)
    r = A[:9, :2] @ w - B[:9]
    cone = cp.quad_over_lin(r, u + t) <= t if is_rotated else cp.norm(r) <= t + u
    solution = ml.solve(m, "clarabel").require_optimal()
    assert solution.objective == pytest.approx(least(2 * t + u / 2 + w[0], cone, u <= 1), rel=1e-6)


@pytest.mark.parametrize("rows", [5, 240])
@pytest.mark.parametrize("held", ["free", "bounded", "used twice"])
def test_residuals_with_variables_of_their_own_have_values_and_duals(held, rows):
    (m, leads), w, r = model_and_leads(A[:rows]), cp.Variable(7), cp.Variable(rows)
    m.r, m.t = pyo.Var(range(rows)), pyo.Var(bounds=(0, None))
    m.fit = pyo.Constraint(range(rows), rule=lambda m, k: 2 * m.r[k] - leads[k] == -B[k])
    m.cone = pyo.Constraint(expr=sum(3 * (x - 1) ** 2 for x in m.r.values()) + 1 <= m.t**2)
    m.r[0].setub(-2 if held == "bounded" else None)
    extra = 0.2 * (held == "used twice")
    m.objective = pyo.Objective(expr=m.t + sum(x**2 for x in m.w.values()) + extra * m.r[1])
    solution, fit = ml.solve(m).require_optimal(), 2 * r - A[:rows] @ w == -B[:rows]
    length = cp.norm(cp.hstack([3**0.5 * (r - 1), 1]))
    bounds = [r[0] <= -2] if held == "bounded" else []
    best = least(length + cp.sum_squares(w) + extra * r[1], fit, *bounds)
    assert [solution.objective, m.objective()] == pytest.approx([best] * 2, rel=1e-6)
    assert [x.value for x in m.r.values()] == pytest.approx(r.value, abs=1e-3)
    assert solution.duals_of(m.fit) == pytest.approx(-fit.dual_value, abs=1e-3)


@pytest.mark.parametrize("price", [1, 12, 100])
def test_a_likelihood_with_a_group_norm_drops_whole_groups(price):
    table = A * np.sign(A[:, 0] + B)[:, None]
    (m, leads), w, groups = model_and_leads(table), cp.Variable(7), [[0, 1], [2, 3, 4], [5, 6]]
    lengths = sum(pyo.sqrt(sum(m.w[j] ** 2 for j in group)) for group in groups)
    m.objective = pyo.Objective(expr=sum(map(LOGISTIC["softplus"], leads)) + price * lengths)
    best = least(cp.sum(cp.logistic(-table @ w)) + price * sum(cp.norm(w[g]) for g in groups))
    assert ml.solve(m).require_optimal().objective == pytest.approx(best, rel=1e-7)
    assert [x.value == 0 for x in m.w.values()] == list(np.abs(w.value) < 1e-6)


@pytest.mark.parametrize("unit", [1e-3, 1, 1e3])
def test_the_smallest_circle_around_many_points_is_exact(unit):
    angles = 2 * np.pi * np.arange(3) / 3
    corners = np.c_[np.cos(angles), np.sin(angles)]
    points = unit * (np.r_[corners, rng.uniform(-0.7, 0.7, (500, 2))] + [2, 3])
    m = pyo.ConcreteModel()
    m.x, m.y, m.r = pyo.Var(), pyo.Var(), pyo.Var(bounds=(0, None))
    m.inside = pyo.ConstraintList()
    for a, b in points:
        m.inside.add((m.x - a) ** 2 + (m.y - b) ** 2 <= m.r**2)
    m.objective = pyo.Objective(expr=m.r)
    ml.solve(m).require_optimal()
    assert np.divide([m.x.value, m.y.value, m.r.value], unit) == pytest.approx([2, 3, 1], rel=1e-9)


def test_a_chain_under_a_long_row_is_known_to_be_cheap():
    """Or its solve would wait for a process of its own, which only a large fill needs."""

    def estimate(partners):
        m = pyo.ConcreteModel()
        m.x = pyo.Var(range(len(partners)))
        m.near = pyo.Constraint(
            range(len(partners)), rule=lambda m, k: m.x[k] <= 1 + sum(m.x[j] for j in partners[k])
        )
        m.total = pyo.Constraint(expr=sum(m.x.values()) == 1)
        return iteration_seconds(compile_model(m).program)

    chain = (np.arange(5000)[:, None] + [1, 2, 3]) % 5000
    assert 100 * estimate(chain.tolist()) < estimate(rng.integers(0, 5000, (5000, 3)).tolist())
