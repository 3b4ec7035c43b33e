"""Cones, as people write them, reach Clarabel and end as proved global optima."""

import math

import cvxpy as cp
import numpy as np
import pyomo.environ as pyo
import pytest

import marginlab as ml
import marginlab_models as mm
from installed import COMMERCIAL, if_installed
from instances import model_of, solved, values
from marginlab.solving import compile_model, least_norm, solved_class

rng = np.random.default_rng(0)
A, B, COST = rng.normal(size=(6, 3)), rng.normal(size=6), np.array([0.3, -0.5, 0.2])
S = A.T @ A


def residuals(w):
    return [mm.dot(a, w) - b for a, b in zip(A.tolist(), B.tolist(), strict=True)]


def squares(terms):
    return sum(term**2 for term in terms)


def form(w):
    return sum(S[i, j] * w[i] * w[j] for i in range(3) for j in range(3))


#: Each as a Pyomo row in w, t ≥ 0 and s ≥ 0, and as CVXPY has it.
ROWS = {
    "squares": (lambda w, t, s: squares(w) <= t**2, lambda w, t, s: cp.norm(w) <= t),
    "turned round": (
        lambda w, t, s: 4 * t * t - sum(x * x for x in w) >= 1,
        lambda w, t, s: cp.norm(cp.hstack([w, 1])) <= 2 * t,
    ),
    "centred": (
        lambda w, t, s: squares(x - 1 for x in w) <= (t + 0.5) ** 2,
        lambda w, t, s: cp.norm(w - 1) <= t + 0.5,
    ),
    "residuals": (
        lambda w, t, s: squares(residuals(w)) <= t**2,
        lambda w, t, s: cp.norm(A @ w - B) <= t,
    ),
    "matrix": (lambda w, t, s: form(w) <= t**2, lambda w, t, s: cp.norm(A @ w) <= t),
    "root": (
        lambda w, t, s: pyo.sqrt(squares(residuals(w))) <= t + 2 * s - w[0],
        lambda w, t, s: cp.norm(A @ w - B) <= t + 2 * s - w[0],
    ),
    "root of a matrix": (
        lambda w, t, s: (form(w) + 2) ** 0.5 + abs(w[1]) <= t,
        lambda w, t, s: cp.norm(cp.hstack([A @ w, 2**0.5])) + cp.abs(w[1]) <= t,
    ),
    "rotated": (
        lambda w, t, s: squares(w) <= 2 * t * (s + 1),
        lambda w, t, s: cp.quad_over_lin(w, s + 1) <= 2 * t,
    ),
    "quotient": (
        lambda w, t, s: squares(residuals(w)) / s <= t,
        lambda w, t, s: cp.quad_over_lin(A @ w - B, s) <= t,
    ),
    "hyperbola": (lambda w, t, s: t * s >= 3, lambda w, t, s: 3 * cp.inv_pos(s) <= t),
    "geometric mean": (
        lambda w, t, s: pyo.sqrt(t * s) >= w[0],
        lambda w, t, s: cp.geo_mean(cp.hstack([t, s])) >= w[0],
    ),
    "norm to a power": (
        lambda w, t, s: squares(w) ** 0.75 + 1 / s <= t,
        lambda w, t, s: cp.norm(w) ** 1.5 + cp.inv_pos(s) <= t,
    ),
    "negative power": (lambda w, t, s: s**-1.5 <= t, lambda w, t, s: cp.power(s, -1.5) <= t),
    "entropy": (
        lambda w, t, s: s * pyo.log(s / 3) + (w[0] + 1) * (pyo.log(w[0] + 1) - 1) + 2 <= t,
        lambda w, t, s: cp.rel_entr(s, 3) - cp.entr(w[0] + 1) - w[0] + 1 <= t,
    ),
    "log-sum-exp": (
        lambda w, t, s: pyo.log(2 + sum(3 * pyo.exp(x) for x in w)) <= t + pyo.log(s),
        lambda w, t, s: cp.log_sum_exp(cp.hstack([math.log(2), w + math.log(3)])) <= t + cp.log(s),
    ),
}


def model_with(row, unit=1.0):
    m = pyo.ConcreteModel()
    m.w = pyo.Var(range(3), bounds=(-4, 4))
    m.t, m.s = pyo.Var(within=pyo.NonNegativeReals), pyo.Var()
    m.sign = pyo.Constraint(expr=m.s >= 0)
    m.total = pyo.Constraint(expr=sum(m.w.values()) == 2)
    m.cone = pyo.Constraint(expr=row(list(m.w.values()), m.t, m.s))
    m.objective = pyo.Objective(expr=unit * (m.t + 0.7 * m.s + mm.dot(COST, m.w.values()) + 5))
    return m


def by_cvxpy(row):
    w, t, s = cp.Variable(3), cp.Variable(nonneg=True), cp.Variable(nonneg=True)
    rows = [cp.abs(w) <= 4, cp.sum(w) == 2, row(w, t, s)]
    return cp.Problem(cp.Minimize(t + 0.7 * s + COST @ w + 5), rows).solve("CLARABEL")


@pytest.mark.parametrize("name", ROWS)
@pytest.mark.parametrize("unit", [1, 1e7])
def test_each_way_of_writing_matches_cvxpy(name, unit):
    m = model_with(ROWS[name][0], unit)
    solution = solved(m)
    assert (solution.solver, solution.message) == ("clarabel", "")
    expected = unit * by_cvxpy(ROWS[name][1])
    found = [solution.objective, solution.bound, pyo.value(m.objective)]
    assert found == pytest.approx([expected] * 3, rel=1e-6)
    assert min(m.cone.lslack(), m.cone.uslack()) > -1e-6


@pytest.mark.parametrize("name", ["centred", "root", "rotated", "entropy"])
@pytest.mark.parametrize("solver", ["ipopt", "scip"])
def test_other_solvers_get_the_same_cones(name, solver):
    expected = by_cvxpy(ROWS[name][1])
    assert solved(model_with(ROWS[name][0]), solver).objective == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("name", ["centred", "root", "rotated"])
@pytest.mark.parametrize("solver", if_installed(*COMMERCIAL))
def test_commercial_solvers_get_them_too_and_give_duals(name, solver):
    ours, theirs = model_with(ROWS[name][0]), model_with(ROWS[name][0])
    expected, found = solved(ours), solved(theirs, solver)
    assert found.objective == pytest.approx(expected.objective, rel=1e-6)
    assert found.duals[theirs.cone] == pytest.approx(expected.duals[ours.cone], rel=1e-4)


@pytest.mark.parametrize("solver", ["scip", "highs_oa", *if_installed(*COMMERCIAL)])
@pytest.mark.parametrize("square", [False, True])
def test_integers_in_a_cone_or_a_quadratic(solver, square):
    m = model_with((lambda w, t, s: squares(residuals(w)) <= t) if square else ROWS["residuals"][0])
    for w in m.w.values():
        w.domain = pyo.Integers
    points = [(a, b, 2 - a - b) for a in range(-4, 5) for b in range(-4, 5) if abs(2 - a - b) <= 4]
    best = min(np.linalg.norm(A @ w - B) ** (1 + square) + COST @ w + 5 for w in points)
    solution = solved(m, solver)
    assert (solution.problem_class, solution.objective) == ("MIQCP", pytest.approx(best))


@pytest.mark.parametrize(
    ("row", "bounds"),
    [
        (lambda x, y: x**2 <= y**2, (None, None)),
        (lambda x, y: x**2 <= y**2 + 1, (0, None)),
        (lambda x, y: x**2 + x <= y**2, (0, None)),
        (lambda x, y: x**2 <= (y - 1) ** 2, (0, None)),
        (lambda x, y: x**2 == y**2, (0, None)),
        (lambda x, y: x**2 + y**2 >= 1, (0, None)),
        (lambda x, y: x * y >= 1, (-1, None)),
        (lambda x, y: x * y <= 1, (0, None)),
        (lambda x, y: pyo.sqrt(x**2 + y**2) >= 1, (0, None)),
        (lambda x, y: pyo.sqrt(x**2 - 1) <= y, (0, None)),
        (lambda x, y: pyo.sqrt(x * y) <= 1, (0, None)),
        (lambda x, y: 1 / x <= y, (None, None)),
        (lambda x, y: x * pyo.log(x) >= y, (0, None)),
        (lambda x, y: x * pyo.log(x + 1 + y) <= 1, (0, None)),
    ],
)
def test_look_alikes_are_not_taken_for_cones(row, bounds):
    program = compile_model(model_of(lambda x, y: x + y, row, bounds=bounds)).program
    assert solved_class(program) == "general NLP"


@pytest.mark.parametrize("sense", [pyo.minimize, pyo.maximize])
@pytest.mark.parametrize("turned", [1, -1])
def test_a_cones_dual_is_the_slope_in_its_limit(sense, turned):
    def solve(limit):
        def row(w, t, s):
            body = turned * (squares(w) - 3 * t * s)
            return body <= limit - 1 if turned > 0 else body >= limit + 1

        m = model_with(row, sense)
        m.objective.sense = sense
        return m, solved(m)

    m, solution = solve(0)
    slope = (solve(1e-4)[1].objective - solve(-1e-4)[1].objective) / 2e-4
    assert solution.duals[m.cone] == pytest.approx(slope, rel=1e-5)
    assert set(solution.duals) == {m.sign, m.total, m.cone}


def test_a_cone_that_vanishes_is_exactly_zero():
    m = model_of(lambda x, y: (x - 1) ** 2 + (y - 2) ** 2 + 5 * pyo.sqrt(x**2 + y**2))
    assert (solved(m).objective, abs(m.x.value) + abs(m.y.value) < 1e-14) == (
        pytest.approx(5),
        True,
    )
    m.objective.set_value((m.x - 3) ** 2 + (m.y - 4) ** 2 + 5 * pyo.sqrt(m.x**2 + m.y**2))
    solved(m)
    assert [m.x.value, m.y.value] == pytest.approx([1.5, 2], rel=1e-12)


@pytest.mark.parametrize(
    ("objective", "rows", "status"),
    [
        (lambda x, y: x, [lambda x, y: x**2 + 1 <= y**2, lambda x, y: y <= 0.9], "infeasible"),
        (lambda x, y: y - 2 * x, [lambda x, y: x**2 + 1 <= y**2], "unbounded"),
    ],
)
def test_cones_without_an_optimum_come_with_a_proof(objective, rows, status):
    solution = ml.solve(model_of(objective, *rows, bounds=(0, None)))
    assert (solution.status, solution.message) == (status, "")


def test_the_shortest_of_several_optima_on_a_ray():
    """Any point between the two has the least sum of distances."""
    m = model_of(
        lambda x, y: pyo.sqrt((x - 4) ** 2 + y**2) + pyo.sqrt(x**2 + (y - 2) ** 2),
    )
    assert least_norm(solved(m), [m.x, m.y])[1] is False
    assert [m.x.value, m.y.value] == pytest.approx([0.8, 1.6], abs=1e-6)


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_units_scale_the_answer_and_nothing_else(unit):
    m = pyo.ConcreteModel()
    m.w = pyo.Var(range(3))
    scaled = [unit * w for w in m.w.values()]
    rows = [sum(a * x for a, x in zip(row, scaled, strict=True)) for row in A.tolist()]
    m.objective = pyo.Objective(expr=pyo.sqrt(squares(r - b for r, b in zip(rows, B, strict=True))))
    solved(m)
    assert unit * values(m.w) == pytest.approx(np.linalg.lstsq(A, B)[0], rel=1e-8)


def test_a_norm_of_fixed_variables_is_a_number():
    m = model_of(lambda x, y: pyo.sqrt((y - 1) ** 2 + 9) + x, bounds=(0, None))
    m.y.fix(5)
    solution = solved(m, "highs")
    assert (solution.problem_class, solution.objective) == ("LP", pytest.approx(5))


@pytest.mark.parametrize("bad", [math.nan, math.inf])
@pytest.mark.parametrize("power", [1, 0.5])
def test_a_missing_number_in_a_square_names_its_place(bad, power):
    m = model_of(lambda x, y: x + y, lambda x, y: (x - y) ** 2 <= 4)
    m.disc = pyo.Constraint(expr=((m.x - bad) ** 2 + m.y**2) ** power <= 1)
    with pytest.raises(ml.InputError, match=r"^disc has a missing|^Cannot evaluate ..x"):
        ml.solve(m)


def test_a_norm_beside_a_concave_term_is_left_as_written():
    m = model_of(lambda x, y: pyo.sqrt((x - 1) ** 2 + y**2 + 1) - x * y, bounds=(0, 2))
    solution = solved(m, "scip")
    assert (solution.compiled.program.columns, solution.problem_class) == (2, "general NLP")
    assert solution.objective == pytest.approx(6**0.5 - 4)


def test_outer_approximation_closes_its_gap_on_cones():
    for seed in range(12):
        table = np.random.default_rng(seed).normal(size=(3, 8, 5))
        m = pyo.ConcreteModel()
        m.x = pyo.Var(range(4), bounds=(-4, 4))
        m.x[0].domain, x = pyo.Integers, list(m.x.values())
        norms = [pyo.sqrt(squares(mm.dot(a, x) + b for *a, b in rows)) for rows in table.tolist()]
        m.objective = pyo.Objective(expr=sum(norms) + m.x[1])
        found, values_by_x0 = solved(m, "highs_oa").objective, []
        for whole in range(-2, 3):
            m.x[0].fix(whole)
            values_by_x0.append(solved(m).objective)
        assert found == pytest.approx(min(values_by_x0), rel=1e-6)


def test_a_scalar_product_of_expressions_says_what_to_write():
    with pytest.raises(ml.InputError, match=r"holds x\*\*2, which is no variable"):
        ml.solve(model_of(lambda x, y: mm.dot([2.0, 3.0], [x**2, y])))
