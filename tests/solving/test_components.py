"""Every component of a model is read once, or refused."""

import numpy as np
import pyomo.environ as pyo
import pytest
from pyomo.core.base.block import BlockData, declare_custom_block
from pyomo.core.base.matrix_constraint import MatrixConstraint
from pyomo.dae import ContinuousSet, DerivativeVar, Integral
from pyomo.gdp import Disjunction
from pyomo.network import Arc, Port

import marginlab as ml
from instances import solved


@pytest.mark.parametrize("solver", ["highs", "piqp", "glpk"])
def test_rows_that_references_reach_keep_their_duals(solver):
    m = pyo.ConcreteModel()
    m.x, m.part = pyo.Var([0, 1]), pyo.Block([0, 1])
    for i in (0, 1):
        m.part[i].floor = pyo.Constraint(expr=m.x[i] >= 1)
    m.floors, m.parts = pyo.Reference(m.part[:].floor), pyo.Reference(m.part[:])
    m.objective = pyo.Objective(expr=5 * m.x[0] + 2 * m.x[1])
    m.same = pyo.Reference(m.objective)
    assert solved(m, solver).duals_of(m.floors) == pytest.approx([5, 2])


@pytest.mark.parametrize("solver", ["highs", "clarabel", "glpk"])
@pytest.mark.parametrize("sense", [pyo.minimize, pyo.maximize])
def test_reduced_costs_are_the_objectives_slope_in_each_bound(solver, sense):
    m = pyo.ConcreteModel()
    m.x, m.rc = pyo.Var(range(3), bounds=(0, 2)), pyo.Suffix(direction=pyo.Suffix.IMPORT)
    m.demand = pyo.Constraint(expr=sum(m.x.values()) >= 3)
    m.objective = pyo.Objective(expr=sense * (m.x[0] + 3 * m.x[1] + 7 * m.x[2]), sense=sense)
    solved(m, solver)
    assert [m.rc[x] for x in m.x.values()] == pytest.approx(sense * np.array([-2, 0, 4]), abs=1e-7)


def arc(m):
    m.y = pyo.Var(bounds=(4, 9))
    m.source, m.sink = Port(initialize={"flow": m.y}), Port(initialize={"flow": m.x})
    m.pipe = Arc(source=m.source, destination=m.sink)


def derivative(m):
    m.t = ContinuousSet(bounds=(0, 1))
    m.y = pyo.Var(m.t, bounds=(0, 9))
    m.slope = DerivativeVar(m.y)
    m.growth = pyo.Constraint(m.t, rule=lambda m, t: m.slope[t] == 4)
    m.end = pyo.Constraint(expr=m.x >= m.y[1])


def integral(m):
    m.t = ContinuousSet(bounds=(0, 1))
    m.y = pyo.Var(m.t, bounds=(4, 9))
    m.area = Integral(m.t, wrt=m.t, rule=lambda m, t: m.y[t])
    m.end = pyo.Constraint(expr=m.x >= m.area)


def disjunction(m):
    m.either = Disjunction(expr=[[m.x >= 4], [m.x >= 6]])


def logic(m):
    m.yes = pyo.BooleanVar()
    m.logic = pyo.LogicalConstraint(expr=m.yes)
    m.floor = pyo.Constraint(expr=m.x >= 4)


@pytest.mark.parametrize("add", [arc, derivative, integral, disjunction, logic])
def test_a_refusal_names_the_transformation_that_helps(add):
    m = pyo.ConcreteModel()
    m.x = pyo.Var(bounds=(0, 9))
    m.objective = pyo.Objective(expr=m.x)
    add(m)
    with pytest.raises(ml.InputError, match="TransformationFactory") as refusal:
        ml.solve(m)
    pyo.TransformationFactory(str(refusal.value).split("'")[1]).apply_to(m)
    assert solved(m).objective == pytest.approx(4)


@declare_custom_block(name="Oracle", new_ctype=True)
class OracleData(BlockData):
    """A block of a kind that may mean anything."""


def test_an_unknown_kind_is_refused_unless_it_is_deactivated():
    m = pyo.ConcreteModel()
    m.x = pyo.Var(bounds=(1, 9))
    m.objective = pyo.Objective(expr=m.x)
    m.oracle = globals()["Oracle"]()
    with pytest.raises(ml.InputError, match="oracle is of the kind Oracle"):
        ml.solve(m)
    m.oracle.deactivate()
    assert solved(m).objective == 1


def test_a_matrix_constraint_is_read():
    m = pyo.ConcreteModel()
    m.x = pyo.Var([0, 1], bounds=(0, 9))
    m.rows = MatrixConstraint([1.0, 2.0], [0, 1], [0, 2], [3.0], [None], list(m.x.values()))
    m.objective = pyo.Objective(expr=m.x[0] + m.x[1])
    assert solved(m).objective == pytest.approx(1.5)
