"""Duals written with multipliers and forms, beside the same model solved whole."""

import numpy as np
import pyomo.environ as pyo
import pytest

import marginlab as ml
import marginlab_models as mm
from marginlab_models import unbuilt_part

rng = np.random.default_rng(3)
X = rng.normal(size=(40, 3))
y = np.where(X[:, 0] + rng.normal(size=40) > 0, 1.0, -1.0)
K = mm.gram_matrix(X, kernel="rbf")


def balance(model, lam):
    model.balance = pyo.Constraint(expr=mm.linear_form(lam, y) == 0)


def two_equations(model, lam):
    model.balance = pyo.Constraint(expr=2 * mm.linear_form(lam, y) == 1)
    model.total = pyo.Constraint(expr=mm.linear_form(lam) + mm.linear_form(lam, X[:, 1]) == 9)


def unused_form(model, lam):
    model.unused = pyo.Expression(expr=mm.linear_form(lam, X[:, 2]))


def inequality(model, lam):
    model.total = pyo.Constraint(expr=mm.linear_form(lam) <= 5)


def squared_form(model, lam):
    model.objective.expr -= mm.linear_form(lam, y) ** 2


def other_variable(model, lam):
    model.leeway = pyo.Var(bounds=(1, 2))
    model.balance = pyo.Constraint(expr=mm.linear_form(lam, y) == model.leeway)


def one_member(model, lam):
    balance(model, lam)
    lam[3].setub(0.01)


@pytest.mark.parametrize(
    "more",
    [balance, two_equations, unused_form, inequality, squared_form, other_variable, one_member],
)
@pytest.mark.parametrize("plain", [False, True])
def test_a_dual_has_the_whole_models_optimum(more, plain):
    def dual():
        model = pyo.ConcreteModel()
        if plain:
            lam = model.multiplier = pyo.Var(range(40, 0, -1), bounds=(0, 1.5))
        else:
            lam = mm.add_multipliers(model, np.linspace(0.5, 2, 40))
        square = mm.quadratic_form(model, K, lam, factors=y)
        model.objective = pyo.Objective(expr=mm.linear_form(lam) - square / 2, sense=pyo.maximize)
        more(model, lam)
        return model

    whole, reduced = dual(), ml.solve_reduced(dual)
    optimum = ml.solve(whole).require_optimal().objective
    assert reduced.solution.objective == pytest.approx(optimum, rel=1e-6)
    assert reduced.x == pytest.approx([v.value for v in whole.multiplier.values()], abs=1e-4)
    assert [v.value for v in reduced.model.multiplier.values()] == pytest.approx(reduced.x)
    assert pyo.value(reduced.model.objective) == pytest.approx(optimum, rel=1e-6)


def test_m3_is_solved_without_building_its_multipliers():
    assert unbuilt_part(ml.solve_reduced(mm.m3, K, y, C=1).model.multiplier) is not None


def test_bad_multipliers_are_refused():
    with pytest.raises(ml.InputError, match="0 or more"):
        mm.add_multipliers(pyo.ConcreteModel(), [1, -1])
    with pytest.raises(ml.InputError, match="indexed Pyomo variable"):
        mm.linear_form([1, 2])
