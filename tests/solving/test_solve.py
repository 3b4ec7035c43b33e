"""One set of tests for every solver: statuses, duals, limits and options mean the same for all."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pyomo.environ as pyo
import pytest
from scipy.optimize import linprog

import marginlab as ml
import marginlab_models as mm
from installed import COMMERCIAL, if_installed
from instances import (
    DIFFERENCES,
    checked_as_it_stands,
    model_of,
    simulated_differences,
    solved,
    values,
)
from marginlab.solving import least_norm, solvers
from marginlab.solving.adapters import piqp

FREE = ["highs", "piqp", "clarabel", "ipopt", "scip", "glpk"]
ALL = [*FREE, *if_installed("cbc", *COMMERCIAL)]
MIXED = ["highs", "scip", "glpk", *if_installed("cbc", *COMMERCIAL)]
QUADRATIC = ["clarabel", "ipopt", *if_installed(*COMMERCIAL)]


def small_lp(sense=pyo.minimize, limits=(4, 1, 3)):
    m = pyo.ConcreteModel()
    m.x = pyo.Var(range(3), within=pyo.NonNegativeReals)
    m.demand = pyo.Constraint(expr=m.x[0] + m.x[1] + m.x[2] >= limits[0])
    m.cap = pyo.Constraint(expr=m.x[0] <= limits[1])
    m.blend = pyo.Constraint(expr=m.x[1] + 2 * m.x[2] == limits[2] + 1)
    m.objective = pyo.Objective(expr=sense * (m.x[0] + 4 * m.x[1] + 3 * m.x[2] + 7), sense=sense)
    return m


def hard_knapsack(items=70, rows=8):
    rng, m = np.random.default_rng(0), pyo.ConcreteModel()
    size = rng.integers(1, 1000, (rows, items))
    m.x = pyo.Var(range(items), within=pyo.Binary)
    m.fits = pyo.Constraint(
        range(rows), rule=lambda m, i: mm.dot(size[i].tolist(), m.x.values()) <= size[i].sum() // 2
    )
    m.objective = pyo.Objective(
        expr=mm.dot(size.sum(axis=0).tolist(), m.x.values()), sense=pyo.maximize
    )
    return m


@pytest.mark.parametrize("solver", ALL)
@pytest.mark.parametrize("sense", [pyo.minimize, pyo.maximize])
def test_duals_are_the_objectives_slope_in_each_limit(solver, sense, capfd):
    m = small_lp(sense)
    m.dual = pyo.Suffix(direction=pyo.Suffix.IMPORT)
    solution = solved(m, solver)
    for k, row in enumerate([m.demand, m.cap, m.blend]):
        moved = small_lp(sense, np.array([4.0, 1, 3]) + 0.01 * np.eye(3)[k])
        slope = (solved(moved).objective - solution.objective) / 0.01
        assert solution.duals[row] == pytest.approx(slope, abs=1e-6)
        assert m.dual[row] == solution.duals[row]
    assert solution.objective == pytest.approx(sense * 19)
    assert solution.bound == pytest.approx(solution.objective)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("solver", [*ALL, None])
def test_infeasible_and_unbounded_are_told_apart(solver, capfd):
    m = small_lp(limits=(40, 1, 3))
    assert ml.solve(m, solver).status == "infeasible"
    assert m.x[0].value is None
    m.cap.deactivate()
    m.objective.sense = pyo.maximize
    assert ml.solve(m, solver).status == "unbounded"
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("solver", MIXED)
def test_integer_models_without_an_optimum(solver):
    m = pyo.ConcreteModel()
    m.x, m.y = pyo.Var(within=pyo.Integers), pyo.Var(within=pyo.Integers, bounds=(0, 9))
    m.half = pyo.Constraint(expr=2 * m.y == 2)
    m.objective = pyo.Objective(expr=m.x + m.y)
    assert ml.solve(m, solver).status == "unbounded"
    m.half.set_value(2 * m.y == 1)
    assert ml.solve(m, solver).status == "infeasible"


@pytest.mark.parametrize("solver", MIXED)
def test_a_time_limit_gives_the_best_point_and_no_claim(solver):
    m = hard_knapsack()
    solution = ml.solve(m, solver, time_limit=0.7)
    assert solution.status == "limit"
    with pytest.raises(ml.NotOptimal, match="limit"):
        solution.require_optimal()
    if solution.objective is not None:
        assert solution.objective == pytest.approx(pyo.value(m.objective))
        assert solution.bound is None or solution.bound >= solution.objective


@pytest.mark.parametrize("solver", FREE[:4])
def test_continuous_solvers_stop_at_a_time_limit(solver):
    model = mm.soft_margin(simulated_differences(0, 2000, 10, noise=0.3), C=1)
    assert ml.solve(model, solver, time_limit=1e-4).status == "limit"


def test_piqp_gives_the_same_answer_from_its_own_process(monkeypatch):
    monkeypatch.setattr(piqp, "_LONGEST_BLOCK", 0.0)
    assert solved(small_lp(), "piqp").objective == pytest.approx(19)


@pytest.mark.parametrize("solver", QUADRATIC)
@pytest.mark.parametrize("sense", [pyo.minimize, pyo.maximize])
def test_quadratic_rows_and_ranges_have_their_slopes_as_duals(solver, sense):
    def model(ball=4.0, band=0.5):
        m = model_of(
            lambda x, y: sense * ((x - 3) ** 2 + (y - 3) ** 2 + x * y / 2),
            lambda x, y: x**2 + x * y + 2 * y**2 + x <= ball,
            lambda x, y: pyo.inequality(-band, x - y, 9),
            lambda x, y: pyo.inequality(-9, x - y, band - 0.4),
        )
        m.objective.sense = sense
        return m

    duals = solved(m := model(), solver, raw=True).duals_of(m.rows)
    slopes = [
        (solved(model(*up)).objective - solved(model(*down)).objective) / 2e-4
        for up, down in [((4.0001, 0.5), (3.9999, 0.5)), ((4, 0.5001), (4, 0.4999))]
    ]
    assert duals == pytest.approx([slopes[0], 0, slopes[1]], rel=1e-3, abs=1e-5)
    assert min(map(abs, slopes)) > 0.1


@pytest.mark.parametrize("solver", ["scip", *if_installed("cbc", *COMMERCIAL)])
def test_ordered_sets(solver):
    m = pyo.ConcreteModel()
    m.x = pyo.Var(range(4), bounds=(0, 1))
    m.neighbours = pyo.SOSConstraint(var=m.x, sos=2)
    m.room = pyo.Constraint(expr=sum(m.x.values()) <= 3)
    m.objective = pyo.Objective(expr=-mm.dot([5, 1, 3, 4], m.x.values()))
    assert solved(m, solver).objective == pytest.approx(-7)


@pytest.mark.parametrize("solver", ["scip", *if_installed("gurobi", "xpress")])
def test_a_non_convex_quadratic_gets_its_global_optimum(solver):
    m = model_of(lambda x, y: x * y + x / 2, lambda x, y: x**2 + y**2 >= 1, bounds=(-1, 2))
    solution = solved(m, solver)
    assert [solution.objective, solution.bound] == pytest.approx([-2.5, -2.5])


@pytest.mark.parametrize("solver", [*FREE, *if_installed(*COMMERCIAL)])
def test_an_unknown_option_is_an_error(solver, capfd):
    with pytest.raises(ml.InputError, match="no_such_option"):
        ml.solve(small_lp(), solver, options={"no_such_option": 1})
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("solver", "option"),
    [
        ("highs", "qp_iteration_limit"),
        ("piqp", "max_iter"),
        ("clarabel", "max_iter"),
        ("ipopt", "max_iter"),
        *if_installed(("gurobi", "BarIterLimit"), ("cplex", "barrier_limits_iteration")),
        *if_installed(("xpress", "bariterlimit")),
    ],
)
def test_options_reach_the_solver_for_one_solve_only(solver, option):
    model = mm.soft_margin(simulated_differences(0, noise=0.3), C=1)
    stopped = ml.solve(model, solver, options={option: 1})
    assert (stopped.status, stopped.attempts) == ("limit", ((solver, "limit"),))
    solved(model, solver)


def test_a_wrong_optimal_is_caught_and_the_next_solver_tried(monkeypatch):
    honest = piqp.solve
    monkeypatch.setattr(piqp, "solve", lambda *given: replace(honest(*given), x=np.full(6, -5.0)))
    model = mm.hard_margin(DIFFERENCES)
    assert ml.solve(model, "piqp").status == "inaccurate"
    assert model.w["C2"].value is None
    assert solved(model).attempts == (("piqp", "inaccurate"), ("clarabel", "optimal"))


def test_a_false_infeasible_and_a_crash_are_survived(monkeypatch):
    honest = piqp.solve
    monkeypatch.setattr(
        piqp, "solve", lambda *given: replace(honest(*given), status=ml.Status.INFEASIBLE)
    )
    assert "an optimum exists" in ml.solve(mm.hard_margin(DIFFERENCES), "piqp").message
    monkeypatch.setattr(piqp, "solve", lambda *_: 1 / 0)
    assert solved(mm.hard_margin(DIFFERENCES)).attempts[0] == ("piqp", "error")


def test_a_feasible_point_that_is_not_optimal_fails_the_gap():
    m = small_lp()
    duals = solved(m).duals
    assert checked_as_it_stands(m, duals).proved
    for x, value in zip(m.x.values(), (0, 4, 0), strict=True):
        x.value = value
    judged = checked_as_it_stands(m, duals)
    assert (judged.proved, judged.violation) == (False, 0)
    assert judged.gap == pytest.approx(4 / 23)


@pytest.mark.ipopt
def test_messages_say_what_would_work(monkeypatch):
    with pytest.raises(ml.SolverError, match="Did you mean 'highs'"):
        ml.solve(small_lp(), "higs")
    with pytest.raises(ml.SolverError, match=r"highs cannot solve a convex QCP.*clarabel, ipopt"):
        ml.solve(mm.max_margin(DIFFERENCES), "highs")
    with pytest.raises(ml.SolverError, match=r"baron is not installed.*highs"):
        ml.solve(small_lp(), "baron")
    with pytest.raises(ml.InputError, match="name it"):
        ml.solve(small_lp(), options={"presolve": "off"})
    absent = ("scip", *COMMERCIAL)
    monkeypatch.setattr(solvers, "_version", lambda solver: None if solver.name in absent else "1")
    m = hard_knapsack(4, 1)
    m.objective.set_value(m.x[0] * m.x[1])
    with pytest.raises(ml.SolverError, match="pip install pyscipopt"):
        ml.solve(m)


def test_any_pyomo_model_is_read_as_pyomo_means_it():
    m = pyo.ConcreteModel()
    m.price = pyo.Param(initialize=2.0, mutable=True)
    m.x, m.k = pyo.Var(range(3), bounds=(-5, 5)), pyo.Var(initialize=3)
    m.k.fix()
    m.twice = pyo.Expression(expr=m.x[0] + m.x[0] - m.x[1] / m.price)
    m.part = pyo.Block(range(2))
    m.part[0].range = pyo.Constraint(expr=pyo.inequality(-1, m.twice + m.k, m.price * 2))
    m.part[1].ignored = pyo.Constraint(expr=m.x[0] >= 99)
    m.part[1].deactivate()
    m.sides = pyo.Constraint(expr=m.k * m.x[2] - 1 >= np.float64(2) * (m.x[1] - m.price * m.k))
    m.times = pyo.Constraint(expr=m.x[0] * mm.dot([2.0], [m.k]) <= 12)
    m.objective = pyo.Objective(expr=-(m.price * m.x[0] + m.x[1] - m.x[2]) + m.k**2)
    A = [[2, -0.5, 0], [-2, 0.5, 0], [0, 2, -3], [6, 0, 0]]
    expected = linprog([-2, -1, 1], A, [1, 4, 11, 12], bounds=(-5, 5))
    assert solved(m).objective == pytest.approx(expected.fun + 9)
    assert pyo.value(m.objective) == pytest.approx(expected.fun + 9)


def test_a_piecewise_function_goes_to_a_solver_that_reads_sos():
    m = pyo.ConcreteModel()
    m.x, m.y = pyo.Var(bounds=(0, 3)), pyo.Var()
    m.curve = pyo.Piecewise(m.y, m.x, pw_pts=[0, 1, 2, 3], f_rule=[0, 2, 1, 3], pw_constr_type="EQ")
    m.at = pyo.Constraint(expr=m.x == 1.5)
    m.objective = pyo.Objective(expr=m.y)
    assert solved(m).objective == pytest.approx(1.5)


def test_models_that_cannot_be_solved_as_they_stand():
    m = small_lp()
    m.other = pyo.Objective(expr=m.x[0])
    with pytest.raises(ml.InputError, match="objective, other"):
        ml.solve(m)
    m.other.deactivate()
    m.bad = pyo.Constraint(expr=float("nan") * m.x[0] >= 0)
    with pytest.raises(ml.InputError, match="bad has a missing"):
        ml.solve(m)
    m.bad.deactivate()
    m.yes = pyo.BooleanVar()
    m.logic = pyo.LogicalConstraint(expr=m.yes)
    with pytest.raises(ml.InputError, match="transformation"):
        ml.solve(m)


def test_a_model_with_nothing_left_to_choose():
    m = small_lp()
    m.x.fix(4 / 3)
    assert ml.solve(m).status == "infeasible"
    m.cap.deactivate()
    assert solved(m).objective == pytest.approx(7 + 32 / 3)


@pytest.mark.parametrize("unit", [1e-9, 1e12])
@pytest.mark.parametrize("norm", [1, 2, 3])
def test_extreme_units_scale_the_answer_and_nothing_else(unit, norm):
    D = simulated_differences(3)
    plain, scaled = mm.hard_margin(D, norm=norm), mm.hard_margin(D * unit, norm=norm)
    solved(plain), solved(scaled)
    assert values(scaled.w) * unit == pytest.approx(values(plain.w), rel=1e-7)


@pytest.mark.parametrize(("seed", "norm"), [(0, 4), (1, 4), (2, 3), (3, 5)])
def test_clarabel_alone_solves_high_powers_of_large_weights(seed, norm):
    D = simulated_differences(seed, 300, 15) / 30
    shortest = solved(mm.hard_margin(D, norm=norm), "clarabel").objective ** (1 / norm)
    assert 1 / shortest == pytest.approx(solved(mm.max_margin(D, norm=norm)).objective, rel=1e-6)


@pytest.mark.parametrize("tiny", [1e-12, 1e-17])
def test_a_tiny_column_does_not_loosen_the_rows_that_hold_its_variable(tiny):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 3)) * [1, 1, tiny]
    y = np.where(X[:, 0] - X[:, 1] + rng.normal(size=60) > 0, 1, -1)
    cone = mm.Cone().free().add([0, 1, -1]).add([0, 0, 1])
    exact = solved(mm.m1(X * [1, 1, 0], y, cone=cone)).objective
    assert solved(mm.m1(X, y, cone=cone)).objective == pytest.approx(exact)


@pytest.mark.parametrize("solver", ALL)
def test_least_norm_picks_the_centre_of_a_flat_optimum(solver):
    model = mm.hard_margin([[1, 1, 0.5]], norm=1)
    _, unique = least_norm(solved(model, solver), model.w.values())
    assert (values(model.w), unique) == (pytest.approx([0.5, 0.5, 0]), False)
    model = mm.hard_margin([[1, 2, 0.5]], norm=1)
    assert least_norm(solved(model, solver), model.w.values())[1] is True


@pytest.mark.ipopt
def test_threads_give_the_answers_of_one():
    names = [*FREE, *(name for name in COMMERCIAL if solvers.find_solver(name).version)]

    def answer(k):
        model = mm.soft_margin(simulated_differences(k, noise=0.3), C=1, norm=1)
        return solved(model, names[k % len(names)]).objective

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(answer, range(18))) == list(map(answer, range(18)))


def test_a_solution_pickles_without_its_model():
    copy = pickle.loads(pickle.dumps(solved(mm.hard_margin(DIFFERENCES))))
    assert (copy.status, copy.objective) == ("optimal", pytest.approx(1 / 3))
