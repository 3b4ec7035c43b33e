"""Long solves in a real terminal: they show what they do, and Ctrl-C stops them."""

import sys
import time

import pexpect
import pytest

from installed import COMMERCIAL, if_installed

PRELUDE = """
import numpy as np, pyomo.environ as pyo, marginlab as ml, marginlab_models as mm
rng = np.random.default_rng(0)
"""
#: Splitting five sums exactly in half keeps branch and bound busy for hours.
MARKET_SPLIT = """
A, model = rng.integers(0, 100, (6, 50)), pyo.ConcreteModel()
model.x = pyo.Var(range(50), within=pyo.Binary)
model.off = pyo.Var(range(6), within=pyo.NonNegativeReals)
model.half = pyo.Constraint(
    range(6), rule=lambda m, i: mm.dot(A[i].tolist(), m.x.values()) + m.off[i] == A[i].sum() // 2
)
model.objective = pyo.Objective(expr=sum(model.off.values()))
"""
DENSE_QP = """
from marginlab.solving.adapters import piqp
piqp._LONGEST_BLOCK = 0.1
model = mm.soft_margin(rng.normal(size=(1500, 700)), C=1e3)
"""


def terminal(script):
    return pexpect.spawn(sys.executable, ["-c", PRELUDE + script], encoding="utf-8", timeout=120)


@pytest.mark.parametrize(
    ("model", "solver"),
    [
        *[(MARKET_SPLIT, "highs"), (MARKET_SPLIT, "scip")],
        *[(DENSE_QP, "piqp"), (DENSE_QP, "clarabel")],
        *(pytest.param(MARKET_SPLIT, *p.values, marks=p.marks) for p in if_installed(*COMMERCIAL)),
    ],
    ids=["highs", "scip", "piqp", "clarabel", *COMMERCIAL],
)
def test_ctrl_c_stops_a_solver_and_leaves_the_process_usable(model, solver):
    child = terminal(
        f"{model}\nprint('solving', flush=True)\n"
        f"try:\n    ml.solve(model, {solver!r})\n"
        "except KeyboardInterrupt:\n    print('then', ml.solve(mm.hard_margin([[2]])).objective)"
    )
    child.expect("solving")
    time.sleep(1.2)
    child.sendintr()
    child.expect("then 0.25")
    child.expect(pexpect.EOF)
    child.close()
    assert child.exitstatus == 0


def test_progress_names_the_step():
    child = terminal(
        "import time\nwith ml.progress():\n"
        "    ml.solve_reduced(mm.soft_margin, rng.normal(0.1, 1, (5000, 3)), C=1)\n"
        "    time.sleep(0.5)"
    )
    assert child.expect(r"Solve \d+, on \d+ of 5,000 rows") == 0
    child.close()
