"""Ways in which HiGHS and Ipopt are known to mislead, all of which we must survive."""

import itertools
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pyomo.environ as pyo
import pytest
from scipy.optimize import linprog

import marginlab as ml
import marginlab_models as mm
from instances import DIFFERENCES, model_of, simulated_differences, solved, values

two_variables = partial(model_of, bounds=(-10, 10))


def test_highs_keeps_all_rows_beside_a_huge_coefficient():
    m = two_variables(lambda x, y: x + y, lambda x, y: 1e16 * x >= 2e16, lambda x, y: y >= 3)
    assert solved(m, "highs").objective == pytest.approx(5)
    assert ml.solve(m, "highs", raw=True).status == "error"


def test_highs_keeps_a_tiny_coefficient():
    m = two_variables(
        lambda x, y: x, lambda x, y: 1e-10 * x + y >= 1, lambda x, y: y <= 0, bounds=(0, None)
    )
    assert solved(m, "highs").objective == pytest.approx(1e10)


def test_highs_regularisation_does_not_bias_a_dual_with_a_large_C():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 2))
    y = np.where(X[:, 0] + rng.normal(size=30) > 0, 1, -1)
    dual = solved(mm.m3(X @ X.T, y, C=1e5), "highs", raw=True)
    assert dual.objective == pytest.approx(solved(mm.m2(X, y, C=1e5)).objective, rel=1e-7)


def test_highs_does_not_hang_on_a_singular_hessian():
    def model():
        return two_variables(lambda x, y: x**2 / 2 + x, lambda x, y: x + y <= 30)

    named = ml.solve(model(), "highs")
    assert named.status == "limit" or named.objective == pytest.approx(-0.5)
    assert solved(model()).objective == pytest.approx(-0.5)


@pytest.mark.parametrize(
    "objective", [lambda x, y: -(x**2) + y**2, lambda x, y: x**2 + y**2 + 3 * x * y]
)
def test_highs_never_gets_a_non_convex_qp(objective):
    with pytest.raises(ml.SolverError, match="highs cannot solve a general NLP"):
        ml.solve(two_variables(objective), "highs")
    assert solved(two_variables(objective)).objective == pytest.approx(-100)


def test_highs_null_space_limit_grows_with_the_model():
    from marginlab.solving import compile_model
    from marginlab.solving.adapters import base, highs

    program = compile_model(mm.hard_margin(np.ones((1, 4500)))).program
    assert highs._defaults(program, base.Settings(1))["qp_nullspace_limit"] >= 4500


def test_highs_closes_the_mip_gap():
    rng, m = np.random.default_rng(1), pyo.ConcreteModel()
    size = rng.integers(1000, 2000, 14)
    profit = 1000 * size + rng.integers(0, 50, 14)
    m.x = pyo.Var(range(14), within=pyo.Binary)
    m.fits = pyo.Constraint(expr=mm.dot(size.tolist(), m.x.values()) <= 10_000)
    m.objective = pyo.Objective(expr=mm.dot(profit.tolist(), m.x.values()), sense=pyo.maximize)
    points = np.array(list(itertools.product([0, 1], repeat=14)))
    assert solved(m, "highs").objective == (points @ profit)[points @ size <= 10_000].max()


def test_highs_never_gets_an_miqp():
    m = two_variables(lambda x, y: (x - 0.4) ** 2 + y**2)
    m.x.domain = pyo.Integers
    with pytest.raises(ml.SolverError, match=r"MIQP.*scip"):
        ml.solve(m, "highs")
    assert solved(m).objective == pytest.approx(0.16, abs=1e-6)


def test_highs_runs_in_three_threads_and_with_changing_thread_counts():
    def objective(threads):
        options = {"threads": threads} if threads else {}
        return solved(mm.hard_margin(DIFFERENCES, norm=1), "highs", options=options).objective

    assert [objective(n) for n in (0, 1, 2, 1, 0)] == pytest.approx([1] * 5)
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(objective, [0, 1, 2] * 4)) == pytest.approx([1] * 12)


def test_highs_infeasibility_is_a_status_with_a_proof():
    solution = ml.solve(mm.hard_margin([[1, -1], [-1, 1]], norm=1), "highs")
    assert (solution.status, solution.message) == ("infeasible", "")


@pytest.mark.parametrize("name", ["ipopt", "cyipopt", "appsi_ipopt"])
def test_ipopt_never_gets_integers(name):
    m = two_variables(lambda x, y: x + y, lambda x, y: 2 * x >= 1)
    m.x.domain = pyo.Integers
    with pytest.raises(ml.SolverError, match=r"cannot solve a MILP.*highs"):
        ml.solve(m, name)


def test_ipopt_survives_a_kink_at_zero():
    m = two_variables(lambda x, y: abs(x) ** 1.5 + (y - 1) ** 2)
    m.x.value = m.y.value = 0.0
    assert ml.solve(m, "ipopt").objective == pytest.approx(0, abs=1e-8)


def test_ipopt_takes_a_fractional_power_at_its_bound():
    model = mm.hard_margin([[1, -1]], norm=1.5)
    solved(model, "ipopt", raw=True)
    assert values(model.w) == pytest.approx([1, 0], abs=1e-8)


def test_ipopt_duals_have_the_sign_of_highs():
    model = mm.hard_margin(simulated_differences(0))
    by_highs, by_ipopt = (
        solved(model, s, raw=True).duals_of(model.margin) for s in ("highs", "ipopt")
    )
    assert by_ipopt == pytest.approx(by_highs, rel=1e-5, abs=1e-5)
    assert by_highs.max() > 1


def test_ipopt_solves_hock_schittkowski_71_from_symbolic_derivatives():
    m = pyo.ConcreteModel()
    m.x = x = pyo.Var(range(4), bounds=(1, 5), initialize=dict(enumerate([1, 5, 5, 1])))
    m.product = pyo.Constraint(expr=x[0] * x[1] * x[2] * x[3] >= 25)
    m.sphere = pyo.Constraint(expr=sum(x[j] ** 2 for j in x) == 40)
    m.objective = pyo.Objective(expr=x[0] * x[3] * (x[0] + x[1] + x[2]) + x[2])
    solution = solved(m)
    assert solution.objective == pytest.approx(17.0140173)
    assert (solution.solver, solution.message, solution.bound) == ("ipopt", "a local optimum", None)


def test_ipopt_steps_back_from_an_undefined_point():
    m = two_variables(lambda x, y: x - pyo.log(x) + pyo.exp(y) - y)
    m.x.value = 8
    assert solved(m, "ipopt").objective == pytest.approx(2)


def test_ipopt_loads_after_highs_and_ignores_a_stray_options_file(tmp_path):
    (tmp_path / "ipopt.opt").write_text("max_iter 0\nprint_level 5\n")
    script = (
        "import marginlab as ml, marginlab_models as mm\n"
        "print(*(ml.solve(mm.hard_margin([[1, 2]]), s).status for s in ('highs', 'ipopt')))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, cwd=tmp_path
    )
    assert (done.stdout, done.stderr) == ("optimal optimal\n", "")


@pytest.mark.parametrize("seed", range(3, 11))
@pytest.mark.parametrize("b", [1, -1])
def test_piqp_solves_an_lp_with_repeated_free_columns(seed, b):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 4, (40, 5)).astype(float)
    X = np.c_[X, X[:, 0]]
    y = np.where(X[:, 0] + X[:, 1] + rng.normal(size=40) > 3.5, 1, -1)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    equations = np.c_[y[:, None] * X, np.eye(40), -np.eye(40)]
    bounds = [(None, None)] * 6 + [(0, None)] * 40 + [(0, 10)] * 40
    expected = linprog(
        np.repeat([0, 1, -1], [6, 40, 40]), A_eq=equations, b_eq=b * y, bounds=bounds
    )
    assert solved(mm.mclp(X, y, b=b), "piqp").objective == pytest.approx(expected.fun)


KINKS_AS_WRITTEN = """
import numpy as np, pyomo.environ as pyo
from marginlab.solving import compile_model
from marginlab.solving.adapters import base, ipopt

m = pyo.ConcreteModel()
m.x = pyo.Var(range(3))
m.objective = pyo.Objective(expr=0)
for seed in range(20):
    A = np.random.default_rng(seed).normal(size=(2, 4)).tolist()
    m.objective.set_value(sum(abs(sum(a[j] * m.x[j] for j in m.x) - a[3]) for a in A))
    ipopt.solve(compile_model(m).program, base.Settings(60, {"max_iter": 30}))
m.objective.set_value(abs(m.x[0] - m.x[1]) + pyo.sqrt(-m.x[2] ** 2))
m.x.set_values({0: 1, 1: 1, 2: 0})
print(ipopt.solve(compile_model(m).program, base.Settings(60)).status)
"""


def test_ipopt_does_not_end_the_process_on_kinks():
    """Their second derivatives are rounding errors and zeros, or not numbers at all."""
    done = subprocess.run([sys.executable, "-c", KINKS_AS_WRITTEN], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "error\n")


@pytest.mark.parametrize("verbose", [False, True])
def test_scip_does_not_block_on_a_long_log(verbose):
    script = (
        "import marginlab as ml, pyomo.environ as pyo\n"
        "m = pyo.ConcreteModel(); m.x = pyo.Var(); m.y = pyo.Var()\n"
        "m.objective = pyo.Objective(expr=(m.x - 2) ** 2 + 100 * (m.y - m.x**2) ** 2)\n"
        "options = {'display/freq': 1, 'limits/nodes': 1000}\n"
        f"print(ml.solve(m, 'scip', options=options, verbose={verbose}).status)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert done.stdout.split()[-1] == b"limit"
    a_pipe_holds = 2**16
    assert len(done.stdout) > a_pipe_holds if verbose else len(done.stdout + done.stderr) < 40
