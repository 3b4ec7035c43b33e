"""Every stage stops at the deadline. A clock that jumps stands in for a slow machine."""

import itertools
import threading
import time

import numpy as np
import pyomo.environ as pyo
import pytest

import marginlab as ml
import marginlab_models as mm
from instances import simulated_differences, solved
from marginlab.solving import compile_model
from marginlab.solving.adapters import external, isolated
from marginlab.solving.adapters.base import Settings
from marginlab.solving.runtime import interruptible
from marginlab_models.deadline import TimeUp, enforced


def rows():
    return mm.soft_margin(simulated_differences(0, 600, noise=0.3), C=1)


def terms(function):
    m = pyo.ConcreteModel()
    m.x = pyo.Var(range(5))
    A = np.random.default_rng(0).normal(size=(100, 5)).tolist()
    m.objective = pyo.Objective(expr=sum(function(mm.dot(a, m.x.values()) - 1) for a in A))
    return m


@pytest.mark.parametrize(
    ("model", "limit"),
    [
        (rows, 3),
        (lambda: terms(abs), 3),
        (lambda: terms(lambda a: pyo.sin(9 * pyo.sin(9 * pyo.sin(a)))), 3),
    ],
    ids=["reading", "reformulating", "derivatives for ipopt"],
)
def test_our_own_loops_stop(monkeypatch, model, limit):
    model, ticks = model(), itertools.count()
    monkeypatch.setattr(time, "monotonic", lambda: next(ticks) / 50)
    solution = ml.solve(model, time_limit=limit)
    assert solution.status == "limit"
    assert solution.objective is None or solution.objective == pytest.approx(model.objective())
    assert limit <= solution.seconds <= limit + 1


def test_native_code_that_ignores_the_clock_is_left_behind():
    release = threading.Event()
    with pytest.raises(TimeUp), enforced(time.monotonic() - 1):
        interruptible(lambda: release.wait(60), cancel=release.set)
    assert release.is_set()


@pytest.mark.parametrize("solver", ["clarabel", "ipopt"])
def test_a_long_factorisation_runs_in_a_process_that_can_be_ended(monkeypatch, solver):
    expected = solved(rows()).objective
    monkeypatch.setattr(isolated, "iteration_seconds", lambda _: 1e9)
    monkeypatch.setattr(f"marginlab.solving.adapters.{solver}.solve", None)
    assert solved(rows(), solver).objective == pytest.approx(expected)
    with pytest.raises(ml.InputError, match="no_such_option"):
        ml.solve(rows(), solver, options={"no_such_option": 1})
    monkeypatch.setattr(isolated, "_CHILD", "import time; time.sleep(600)")
    assert isolated.solve(solver, compile_model(rows()).program, Settings(0.1)).status == "limit"


def test_a_hand_over_that_would_outlast_the_limit_is_not_begun(monkeypatch):
    model = mm.hard_margin([[1, 2]], norm=1)
    solved(model, "glpk")
    monkeypatch.setitem(external._SECONDS_A_TERM, "other", 10.0)
    solution = ml.solve(model, "glpk", time_limit=30)
    assert (solution.status, solution.solver_seconds) == ("limit", 0)
