"""Kinks and exponentials are solved exactly, and a status claims only what was shown."""

import math

import numpy as np
import pyomo.environ as pyo
import pytest
from pyomo.core.expr.numeric_expr import MaxExpression, MinExpression
from sklearn.linear_model import LogisticRegression

import marginlab as ml
import marginlab_models as mm
from installed import COMMERCIAL
from instances import model_of, solved, values
from marginlab.solving import compile_model, deadline_after, solvers
from marginlab.solving.rewriting.reformulate import reformulate
from marginlab.solving.solve import solve_program


@pytest.fixture
def without_scip(monkeypatch):
    version = solvers._version
    absent = ("scip", *COMMERCIAL)
    monkeypatch.setattr(solvers, "_version", lambda s: None if s.name in absent else version(s))


@pytest.mark.parametrize("solver", [None, "highs", "piqp", "clarabel", "ipopt", "scip", "glpk"])
def test_the_median_has_the_least_absolute_deviations(solver):
    data = np.random.default_rng(0).normal(size=11)
    m = model_of(lambda x, y: sum(abs(x - value) for value in data))
    solution = solved(m, solver)
    assert (solution.problem_class, m.x.value) == ("LP", pytest.approx(np.median(data)))
    assert solution.objective == pytest.approx(np.abs(data - np.median(data)).sum())
    assert len(list(m.component_objects())) == 4


@pytest.mark.parametrize("solver", ["highs", "glpk"])
def test_a_row_with_abs_has_its_dual_in_a_maximisation(solver):
    m = model_of(lambda x, y: 3 * x + y - abs(y), lambda x, y: abs(x - 1) + 2 * abs(y) <= 4)
    m.objective.sense = pyo.maximize
    solution = solved(m, solver)
    assert (solution.objective, solution.duals) == (15, {m.rows[1]: pytest.approx(3)})


CONVEX = {
    "max": (lambda x, y: MaxExpression((x - 1, 3 - 2 * x, -9)), 1 / 3),
    "min": (lambda x, y: -MinExpression((x, 4 - x)), -2),
    "if": (lambda x, y: pyo.Expr_if(x >= 1, 3 * x - 1, 3 - x), 2),
    "nested": (lambda x, y: MaxExpression((abs(x - 5) - 1, 0)) + abs(x) / 2, 2),
    "square": (lambda x, y: (abs(x) + 1) ** 2 - 4 * x, 0),
    "fourth": (lambda x, y: (x - y) ** 4 - 4 * (x - y), -3),
    "exp": (lambda x, y: pyo.exp(abs(x - 1)) + 2**y - y * math.log(2), 2),
    "log": (lambda x, y: x - 3 * pyo.log(x), 3 - 3 * math.log(3)),
    "root": (lambda x, y: x - 4 * pyo.sqrt(x), -4),
}


@pytest.mark.parametrize("name", CONVEX)
def test_convex_terms_need_only_the_included_solvers(name):
    objective, least = CONVEX[name]
    m = model_of(objective)
    solution = solved(m)
    assert (solution.solver in ("highs", "piqp", "clarabel"), solution.message) == (True, "")
    assert [solution.objective, solution.bound] == pytest.approx([least] * 2, abs=1e-7)
    assert pyo.value(m.objective) == pytest.approx(least, abs=1e-7)


@pytest.mark.parametrize("bounds", [(-9, 9), (None, None)])
@pytest.mark.parametrize(
    ("objective", "row", "least"),
    [
        (lambda x, y: abs(x - 0.5), lambda x, y: abs(x) >= 2, 1.5),
        (lambda x, y: x, lambda x, y: abs(x - 1) == 3, -2),
        (lambda x, y: abs(abs(x) - 3) + abs(x + 1) / 2, lambda x, y: x <= 5, 1),
        (
            lambda x, y: abs(x) + abs(y),
            lambda x, y: MaxExpression((x - 1, -2 * y, y - 5)) >= 3,
            1.5,
        ),
        (lambda x, y: MinExpression((abs(x - 4) + 1, abs(x))), lambda x, y: x >= 2, 1),
    ],
)
def test_non_convex_kinks_get_their_global_optimum(objective, row, least, bounds):
    m = model_of(objective, row, bounds=bounds)
    assert [solved(m).objective, pyo.value(m.objective)] == pytest.approx([least] * 2)


def test_a_program_without_its_model_gets_a_point_of_its_own_size():
    program = compile_model(model_of(lambda x, y: abs(x - 1), lambda x, y: x >= 3)).program
    point = solve_program(program, deadline_after(None)).point
    assert (point.x.tolist(), point.y.tolist()) == ([3], [1])


@pytest.mark.parametrize("unit", [1e-4, 1, 1e4])
def test_a_logistic_loss_matches_scikit_learn_in_any_unit(unit):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3))
    y = np.where(X @ [1, -2, 0.5] + rng.logistic(size=200) > 0, 1, -1)
    m = pyo.ConcreteModel()
    m.w = pyo.Var(range(3))
    leads = [mm.dot(row, m.w.values()) for row in (unit * y[:, None] * X).tolist()]
    loss = sum(pyo.log(1 + pyo.exp(-lead)) for lead in leads)
    m.objective = pyo.Objective(expr=loss + sum((unit * w) ** 2 for w in m.w.values()) / 2)
    solved(m, "clarabel")
    expected = LogisticRegression(fit_intercept=False, solver="newton-cholesky", tol=1e-12)
    assert values(m.w) * unit == pytest.approx(expected.fit(X, y).coef_[0], rel=1e-5)


def test_squares_with_a_large_offset_keep_their_digits():
    m = model_of(lambda x, y: (x + y - 1e8) ** 2 + (x + y - 1e8 - 1) ** 2 + (x - y) ** 2)
    assert solved(m).objective == pytest.approx(0.5, rel=1e-6)


def cubic():
    """Feasible at −2.10 only. From the right, Newton's method ends in the dip at 1."""
    return model_of(lambda x, y: x**2, lambda x, y: x**3 - 3 * x + 3 == 0, bounds=(-3, 3))


def test_a_feasible_non_convex_model_is_solved():
    assert solved(cubic()).objective == pytest.approx(np.roots([1, 0, -3, 3]).real.min() ** 2)


def test_ipopt_alone_claims_no_infeasibility(without_scip):
    """The row holds only beyond ±30, and both of Ipopt's starts lead to the bump at 0."""
    m = model_of(lambda x, y: x, lambda x, y: x**4 / 900 - x**2 >= 1, bounds=(-50, 50))
    solution = ml.solve(m)
    assert solution.status == "inaccurate" or solution.objective == pytest.approx(-50)


def test_ipopt_alone_claims_no_unboundedness(without_scip):
    """The least value lies at 1e30, past the size at which Ipopt gives up."""
    m = model_of(lambda x, y: -x, lambda x, y: x * y <= 1, lambda x, y: 1e30 * y >= 1)
    m.x.setlb(0)
    assert ml.solve(m).status != "unbounded"


def test_ipopt_takes_no_inflection_for_a_minimum():
    m = model_of(lambda x, y: x**3, bounds=(-2, None))
    assert solved(m, "ipopt").objective == pytest.approx(-8)


def test_a_jump_is_not_taken_for_a_kink():
    program = compile_model(model_of(lambda x, y: pyo.Expr_if(x >= 1, x + 5, 3 - x))).program
    assert reformulate(program) is None


def test_ipopt_takes_no_maximum_for_a_minimum():
    m = model_of(lambda x, y: pyo.cos(x))
    m.x.value = 0.0
    assert solved(m, "ipopt").objective == pytest.approx(-1)


@pytest.mark.parametrize(
    ("objective", "rows", "status"),
    [
        (lambda x, y: x, [lambda x, y: x**2 + y**2 <= 1, lambda x, y: x + y >= 2], "infeasible"),
        (lambda x, y: x, [lambda x, y: pyo.exp(x) + pyo.exp(-x) <= 1.9], "infeasible"),
        (lambda x, y: x - y, [lambda x, y: x**2 <= y], "unbounded"),
        (lambda x, y: x + pyo.exp(x), [], "unbounded"),
        (lambda x, y: abs(x) - 2 * x, [], "unbounded"),
    ],
)
def test_convex_models_without_an_optimum_come_with_a_proof(objective, rows, status):
    solution = ml.solve(model_of(objective, *rows))
    assert (solution.status, solution.message) == (status, "")


def test_a_global_search_may_give_its_word():
    solution = ml.solve(model_of(lambda x, y: x, lambda x, y: x * y >= 5, bounds=(-2, 2)))
    assert (solution.status, solution.solver) == ("infeasible", "scip")
    assert "word" in solution.message
