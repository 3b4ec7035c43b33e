"""What an integer search reports, and where it stops, is the same for every solver."""

import itertools

import numpy as np
import pyomo.environ as pyo
import pytest

import marginlab as ml
import marginlab_models as mm
from installed import COMMERCIAL, if_installed
from instances import solved

pytestmark = pytest.mark.parametrize(
    "solver", ["highs", "scip", "glpk", *if_installed("cbc", *COMMERCIAL)]
)
#: By solver, its own options for a gap, and for the number of nodes.
GAP = {"highs": "mip_rel_gap", "scip": "limits/gap", "glpk": "mipgap", "cbc": "ratioGap"}
GAP |= {"gurobi": "MIPGap", "cplex": "mip.tolerances.mipgap", "xpress": "miprelstop"}
NODES = {"highs": "mip_max_nodes", "scip": "limits/nodes", "cbc": "maxNodes"}
NODES |= {"gurobi": "NodeLimit", "cplex": "mip_limits_nodes", "xpress": "maxnode"}


def knapsack(items, sense=pyo.maximize, rows=5):
    """A knapsack with a constant in its objective; and its sizes, capacities and profits."""
    rng, m = np.random.default_rng(0), pyo.ConcreteModel()
    size = rng.integers(1, 1000, (rows, items))
    room, profit = size.sum(axis=1) // 2, size.sum(axis=0)
    m.x = pyo.Var(range(items), within=pyo.Binary)
    m.fits = pyo.Constraint(
        range(rows), rule=lambda m, i: mm.dot(size[i].tolist(), m.x.values()) <= room[i]
    )
    total = mm.dot(profit.tolist(), m.x.values()) + 1000
    m.objective = pyo.Objective(expr=-sense * total, sense=sense)
    return m, size, room, profit


def test_a_finished_search_has_its_counts_and_a_closed_gap(solver):
    m, size, room, profit = knapsack(14)
    points = np.array(list(itertools.product([0, 1], repeat=14)))
    best = (points @ profit)[(points @ size.T <= room).all(axis=1)].max() + 1000
    solution = solved(m, solver)
    assert [solution.objective, solution.bound] == pytest.approx([best, best], rel=1e-9)
    assert solution.nodes >= 1 and solution.iterations >= 1 and solution.duals == {}


@pytest.mark.parametrize("sense", [pyo.maximize, pyo.minimize])
@pytest.mark.parametrize("by_option", [False, True])
def test_a_requested_gap_is_stated_and_never_called_optimal(solver, sense, by_option):
    m, _, room, _ = knapsack(60, sense)
    how = {"options": {GAP[solver]: 0.05}} if by_option else {"gap": 0.05}
    solution = ml.solve(m, solver, **how)
    assert (solution.status, solution.message) == ("limit", "the requested gap was reached")
    objective, bound = -sense * solution.objective, -sense * solution.bound
    assert solution.objective == pytest.approx(pyo.value(m.objective))
    assert objective < bound <= room.sum() + 1000.01
    assert solution.gap == pytest.approx((bound - objective) / objective)
    assert solution.gap <= (0.053 if by_option else 0.05)


def test_a_node_limit_is_a_limit_with_a_bound(solver):
    if solver not in NODES:
        pytest.skip("it has no such limit")
    m, _, room, _ = knapsack(60)
    solution = ml.solve(m, solver, options={NODES[solver]: 3})
    assert (solution.status, len(solution.attempts)) == ("limit", 1)
    assert 0.99 * room.sum() < solution.bound <= room.sum() + 1000.01
    assert solution.nodes < 100
