"""A huge big-M gives the optimum or claims none, and a search that is cut short has a point."""

import itertools

import numpy as np
import pyomo.environ as pyo
import pytest
from scipy.optimize import linprog

import marginlab as ml
import marginlab_models as mm
from installed import if_installed
from marginlab.solving import Status
from marginlab.solving.adapters import highs


@pytest.mark.parametrize("solver", if_installed("highs", "scip"))
@pytest.mark.parametrize("seed", range(4))
def test_ramp_loss_on_large_scores_against_enumeration(seed, solver):
    D, C, scale = np.random.default_rng(seed).normal(size=(4, 3)), 1e4, 1e6
    D[0], D[1] = -30 * D[2], -1.5 * D[2]
    best = min(
        linprog([*[1 / scale / C] * 3, *(1 - z)], -np.c_[D, np.eye(4)], -np.ones(4)).fun
        + 2 * z.sum()
        for z in np.array(list(itertools.product([0, 1], repeat=4)))
    )
    solution = ml.solve(mm.ramp_margin(scale * D, C=C, norm=1), solver)
    if solver == "highs":
        assert (solution.status, solution.bound) == ("inaccurate", None)
    else:
        assert solution.require_optimal().objective == pytest.approx(C * best, rel=1e-6)


@pytest.mark.parametrize("solver", if_installed("scip"))
@pytest.mark.parametrize(("price", "best"), [(2, -4), (7, 0)])
@pytest.mark.parametrize("form", range(4))
def test_a_fixed_charge_in_each_spelling(form, price, best, solver):
    m, M = pyo.ConcreteModel(), 2.0**34
    m.x, m.z = pyo.Var(bounds=(0, 6)), pyo.Var(within=pyo.Binary)
    used = m.z if form < 2 else 1 - m.z
    m.link = pyo.Constraint(expr=m.x - M * used <= 0 if form % 2 else M * used - m.x >= 0)
    m.objective = pyo.Objective(expr=price * used - m.x)
    assert ml.solve(m, solver).require_optimal().objective == pytest.approx(best, abs=1e-6)


def test_a_search_that_overruns_without_a_point_leaves_the_first_one(monkeypatch):
    def overrun(program, settings):
        if program.integer.any():
            raise mm.TimeUp
        return solve(program, settings)

    solve, D = highs.solve, np.random.default_rng(0).normal(size=(1200, 8)) + 0.2
    monkeypatch.setattr(highs, "solve", overrun)
    model = mm.ramp_margin(D, C=1, norm=1)
    solution, w = ml.solve(model, "highs"), np.array([w.value for w in model.w.values()])
    assert solution.status is Status.LIMIT
    assert solution.is_feasible
    assert solution.objective == pytest.approx(w.sum() + np.clip(1 - D @ w, 0, 2).sum())
    assert solution.objective < len(D)
