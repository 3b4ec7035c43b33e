"""What it takes to add a solver: one function, and one entry in the list."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog

import marginlab as ml
import marginlab_models as mm
from instances import simulated_differences
from marginlab.solving import SOLVERS, ProblemClass, Status
from marginlab.solving.adapters.base import Claim
from marginlab.solving.solvers import Solver


def solve(program, settings):
    A = program.matrix.csr(program.rows, program.columns)
    limits = np.append(program.row_upper, -program.row_lower)
    finite, y = np.isfinite(limits), np.zeros(len(limits))
    found = linprog(
        program.cost,
        sparse.vstack([A, -A], "csr")[finite],
        limits[finite],
        bounds=np.c_[program.lower, program.upper],
        options={"time_limit": settings.seconds, **settings.options},
    )
    status = {0: Status.OPTIMAL, 1: Status.LIMIT, 2: Status.INFEASIBLE, 3: Status.UNBOUNDED}
    if found.x is None:
        return Claim(status.get(found.status, Status.ERROR), found.message)
    y[finite] = found.ineqlin.marginals
    return Claim(status[found.status], found.message, found.x, np.subtract(*np.split(y, 2)))


def test_a_new_adapter_serves_whole_and_reduced_models(monkeypatch):
    adapter = SimpleNamespace(solve=solve)
    monkeypatch.setitem(sys.modules, "marginlab.solving.adapters.linprog", adapter)
    entry = Solver("linprog", frozenset({ProblemClass.LP}), "pip install scipy", "scipy")
    monkeypatch.setitem(SOLVERS, "linprog", entry)

    D = simulated_differences(0, 2000, 5, noise=0.3)
    expected = ml.solve(mm.soft_margin(D, C=1, norm=1), "piqp").objective
    whole = ml.solve(mm.soft_margin(D, C=1, norm=1), "linprog")
    reduced = ml.solve_reduced(mm.soft_margin, D, C=1, norm=1, solver="linprog")
    for solution in (whole, reduced.solution):
        assert (solution.solver, solution.objective) == ("linprog", pytest.approx(expected))
        assert solution.gap < 1e-9
    assert reduced.route.kind == "reduced"
    assert ml.solve(mm.hard_margin([[1], [-1]], norm=1), "linprog").status == "infeasible"
