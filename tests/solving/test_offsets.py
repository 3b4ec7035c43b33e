"""Squares of expressions keep their digits beside large offsets, and their sparsity."""

import cvxpy as cp
import numpy as np
import pyomo.environ as pyo
import pytest

import marginlab as ml
import marginlab_models as mm
from instances import solved, values
from marginlab.solving import compile_model, solved_class

FAR = 5e6
SPELLINGS = {
    "squares": lambda e, t: sum(a**2 for a in e) <= t**2,
    "products": lambda e, t: sum(2 * a * (a + 0) for a in e) <= 2 * t * t,
    "root": lambda e, t: pyo.sqrt(sum(a**2 for a in e)) <= t,
}


def with_length(size):
    m = pyo.ConcreteModel()
    m.x, m.t = pyo.Var(range(size)), pyo.Var(bounds=(0, None))
    return m, list(m.x.values())


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("rows", [8, 200])
@pytest.mark.parametrize("level", [1e4, FAR])
def test_a_regression_at_a_high_level_has_its_least_squares_error(level, rows, spelling):
    rng, (m, x) = np.random.default_rng(0), with_length(3)
    A = np.c_[rng.normal(size=(rows, 2)), np.ones(rows)]
    noise = 0.01 * rng.normal(size=rows)
    errors = [mm.dot(a, x) - b for a, b in zip(A.tolist(), A @ [3, 2, level] + noise, strict=True)]
    m.cone = pyo.Constraint(expr=SPELLINGS[spelling](errors, m.t))
    m.objective = pyo.Objective(expr=m.t)
    assert solved(m).objective == pytest.approx(np.linalg.lstsq(A, noise)[1][0] ** 0.5, rel=1e-5)


def test_a_far_point_lies_within_its_cone():
    for seed in range(40):
        rng, (m, x) = np.random.default_rng(seed), with_length(5)
        A, centre = rng.normal(size=(120, 5)), FAR + 100 * rng.normal(size=5)
        cost, b = 0.1 * rng.normal(size=5), A @ centre
        errors = [mm.dot(a, x) - y for a, y in zip(A.tolist(), b, strict=True)]
        m.cone = pyo.Constraint(expr=SPELLINGS["root"](errors, m.t))
        m.objective = pyo.Objective(expr=mm.dot(cost, x) - cost @ centre + 5 * m.t + 1)
        assert solved(m).objective == pytest.approx(1, abs=1e-5)
        assert np.linalg.norm(A @ values(m.x) - b) <= m.t.value + 1e-5


def test_a_small_disc_far_away():
    m, (x, y) = with_length(2)
    m.disc = pyo.Constraint(expr=(x - FAR - 0.37) ** 2 + (y - FAR - 0.11) ** 2 <= 1.21)
    m.objective = pyo.Objective(expr=x - FAR)
    solution = solved(m)
    assert (solution.problem_class, solution.objective) == ("convex QCP", pytest.approx(-0.73))
    assert solution.duals[m.disc] == pytest.approx(-1 / 2.2, rel=1e-5)


def test_a_constant_that_is_small_beside_the_offsets_still_counts():
    m, (x, y) = with_length(2)
    x.setlb(FAR + 10)
    m.row = pyo.Constraint(expr=(x - FAR) ** 2 + (y - FAR) ** 2 <= m.t**2 + 49)
    m.objective = pyo.Objective(expr=m.t)
    assert solved_class(compile_model(m).program) == "general NLP"
    solution = ml.solve(m)
    assert solution.status in ("optimal", "inaccurate")
    assert solution.objective == pytest.approx(51**0.5, rel=1e-4)


def test_squares_that_are_convex_only_together():
    m, (x, y) = with_length(2)
    m.row = pyo.Constraint(expr=(x - y) ** 2 + (x + y) ** 2 - x**2 <= 2)
    m.objective = pyo.Objective(expr=x + y)
    solution = solved(m)
    assert (solution.problem_class, solution.objective) == ("convex QCP", pytest.approx(-(3**0.5)))


@pytest.mark.parametrize("place", ["cone", "limit", "objective"])
def test_a_factor_model_of_risk_stays_sparse(place):
    rng, (m, x), w = np.random.default_rng(0), with_length(400), cp.Variable(400, nonneg=True)
    F, own, gain = 0.1 * rng.normal(size=(5, 400)), rng.uniform(0.05, 0.25, 400), rng.random(400)
    m.x.setlb(0)
    m.total = pyo.Constraint(expr=sum(x) == 1)
    risk = sum(mm.dot(f, x) ** 2 for f in F.tolist())
    risk += sum((s * v) ** 2 for s, v in zip(own, x, strict=True))
    length, rows = cp.norm(cp.hstack([F @ w, cp.multiply(own, w)])), [cp.sum(w) == 1]
    if place == "objective":
        ours, theirs = 9 * risk, 9 * length**2
    else:
        m.risk = pyo.Constraint(expr=risk <= (m.t**2 if place == "cone" else 0.03**2))
        ours, theirs = (m.t, length) if place == "cone" else (0, 0)
        rows += [length <= 0.03] if place == "limit" else []
    m.objective = pyo.Objective(expr=ours - mm.dot(gain, x))
    solution, best = solved(m), cp.Problem(cp.Minimize(theirs - gain @ w), rows).solve("CLARABEL")
    assert solution.objective == pytest.approx(best, rel=1e-6)
    assert solution.compiled.program.nonzeros < 10 * 400


def test_single_precision_constants_do_not_round_a_limit():
    m, (x, y) = with_length(2)
    m.row = pyo.Constraint(expr=x**2 + np.float32(0.25) - y <= -FAR - 0.1)
    m.objective = pyo.Objective(expr=y - FAR)
    assert solved(m).objective == pytest.approx(0.35, abs=1e-5)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_builders_cone_keeps_its_digits_on_few_rows(spelling):
    def near_a_far_point(differences):
        m, x = with_length(3)
        errors = [x[0] - FAR - 0.37, x[1] - FAR + 0.11, x[2] - FAR - 0.9]
        m.cone = pyo.Constraint(expr=SPELLINGS[spelling](errors, m.t))
        m.w, m.least = pyo.Reference(m.x), pyo.Constraint(expr=x[0] >= FAR + 0.67)
        mm.add_rows(m, mm.as_matrix(differences, "d"), m.x, pair)
        m.objective = pyo.Objective(expr=m.t)
        return m

    def pair(row, lead):
        row.margin = pyo.Constraint(expr=lead >= 1)

    found = ml.solve_reduced(near_a_far_point, np.random.default_rng(0).random((3000, 3)))
    assert found.solution.objective == pytest.approx(0.3, rel=1e-6)
