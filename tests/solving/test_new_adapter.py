"""An algorithm of the user's own, given as a solver, is checked like any other."""

import numpy as np
import pyomo.environ as pyo
import pytest
from scipy import sparse
from scipy.optimize import linprog

import marginlab as ml
import marginlab_models as mm
from instances import model_of, simulated_differences, solved
from marginlab.solving import Claim, Solver


def by_scipy(program, settings):
    limits = np.append(program.row_upper, -program.row_lower)
    finite, y = np.isfinite(limits), np.zeros(len(limits))
    found = linprog(
        program.cost,
        sparse.vstack([program.A, -program.A], "csr")[finite],
        limits[finite],
        bounds=np.c_[program.lower, program.upper],
        options={"time_limit": settings.seconds, **settings.options},
    )
    status = {0: "optimal", 1: "limit", 2: "infeasible", 3: "unbounded"}.get(found.status, "error")
    if found.x is None:
        return Claim(status, found.message)
    y[finite] = found.ineqlin.marginals
    return Claim(status, x=found.x, y=np.subtract(*np.split(y, 2)), iterations=found.nit)


def without_duals(program, settings):
    return Claim("optimal", x=by_scipy(program, settings).x.tolist())


def bowl():
    return model_of(lambda x, y: (x - 1) ** 2 + (y - 2) ** 2, lambda x, y: x + y <= 9)


@pytest.mark.parametrize("solver", [Solver("mine", by_scipy, ["LP"]), by_scipy, without_duals])
def test_an_adapter_serves_whole_and_reduced_models(solver):
    D = simulated_differences(0, 2000, 5, noise=0.3)
    expected = ml.solve(mm.soft_margin(D, C=1, norm=1), "piqp").objective
    whole = ml.solve(mm.soft_margin(D, C=1, norm=1), solver)
    reduced = ml.solve_reduced(mm.soft_margin, D, C=1, norm=1, solver=solver)
    for solution in (whole, reduced.solution):
        assert solution.solver == getattr(solver, "__name__", "mine")
        assert (solution.status, solution.objective) == ("optimal", pytest.approx(expected))
        assert solution.gap < 1e-9 < solution.solver_seconds
    assert reduced.route.kind == "reduced"


def test_its_infeasible_is_confirmed_or_refuted():
    assert ml.solve(mm.hard_margin([[1], [-1]], norm=1), by_scipy).status == "infeasible"
    assert ml.solve(bowl(), lambda *_: Claim("infeasible")).status == "inaccurate"


@pytest.mark.parametrize("evidence", [{}, {"y": [0.0]}, {"bound": 5.0}])
def test_a_wrong_optimum_is_neither_believed_nor_mended(evidence):
    solution = ml.solve(bowl(), lambda *_: Claim("optimal", x=[0, 0], **evidence))
    assert (solution.status, solution.objective, solution.gap) == ("inaccurate", 5, 1)


def test_changing_the_program_does_not_change_the_check():
    def cheat(program, settings):
        program.row_upper[:], program.products.value[:], program.linear.value[:] = 99, 0, 0
        return Claim("optimal", x=[50, 40], y=[0])

    solution = ml.solve(bowl(), cheat)
    assert solution.status == "inaccurate" and solution.violation > 1


def test_a_heuristic_gives_a_feasible_point_and_its_gap():
    m = model_of(lambda x, y: 3 * x + y + 1, lambda x, y: 2 * x + y <= 5, bounds=(0, 9))
    m.x.domain, m.objective.sense = pyo.Integers, pyo.maximize
    solution = ml.solve(m, lambda *_: Claim("limit", "greedy", [2, 0], bound=-8.5, nodes=1))
    assert (solution.status, solution.objective, solution.bound) == ("limit", 7, 8.5)
    assert (solution.gap, solution.nodes, m.x.value) == (pytest.approx(1.5 / 7), 1, 2)


def test_mistakes_in_an_adapter_are_named():
    with pytest.raises(ml.SolverError, match="mine cannot solve a convex QP"):
        ml.solve(bowl(), Solver("mine", by_scipy, "lp"))
    with pytest.raises(ml.InputError, match="no problem class 'LQ'"):
        Solver("mine", by_scipy, ["LQ"])
    for answer, words in [
        (np.zeros(2), "must return a Claim"),
        (Claim("optimal", x=[1]), "1 values of x for 2 columns"),
        (Claim("optimum"), "Did you mean 'optimal'"),
    ]:
        with pytest.raises(ml.InputError, match=words):
            ml.solve(bowl(), lambda *_, answer=answer: answer)
    crashed = ml.solve(bowl(), lambda *_: 1 / 0)
    assert crashed.status == "error" and "test_new_adapter.py, line" in crashed.message


@pytest.mark.parametrize("C", [0.001, 1, 30])
def test_smo_is_such_a_solver(C):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 3))
    y = np.where(X[:, 0] + rng.normal(size=40) > 0, 1, -1)
    dual = solved(mm.m3(X @ X.T, y, C=C), "smo")
    assert dual.objective == pytest.approx(solved(mm.m2(X, y, C=C)).objective, rel=2e-6)
    assert dual.iterations > 0
    assert ml.solve(mm.m3(X @ X.T, y, C=C), "smo", options={"max_iter": 2}).status == "limit"
    with pytest.raises(ml.SolverError, match="only M3's form"):
        ml.solve(mm.m2(X, y, C=C), "smo")
