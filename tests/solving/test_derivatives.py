"""Our derivatives of every Pyomo function, beside Pyomo's values and their differences."""

import math

import numpy as np
import pyomo.environ as pyo
import pytest
from pyomo.core.expr.numeric_expr import MaxExpression, MinExpression

import marginlab_models as mm
from instances import model_of, solved, values
from marginlab.solving import compile_model, least_norm
from marginlab.solving.programs import symbolic

UNARY = "exp log log10 sqrt sin cos tan sinh cosh tanh asin acos atan asinh atanh ceil floor"
TERMS = {
    **{name: lambda a, b, name=name: getattr(pyo, name)(a * b) for name in UNARY.split()},
    "acosh": lambda a, b: pyo.acosh(1 + a * b),
    "abs": lambda a, b: abs(a * b - 2) ** 3,
    "powers": lambda a, b: a**b + 2 ** (a * b) + (a - 3) ** 3 + 2 / b,
    "quotient": lambda a, b: a * a * b / (1 + pyo.exp(a - b)),
    "extremes": lambda a, b: MaxExpression((a * b, -b, a**3)) * MinExpression((a, b**2)),
    "if": lambda a, b: pyo.Expr_if(a >= 5, pyo.log(a) * b, pyo.sin(a) * b) ** 2,
    "range": lambda a, b: pyo.Expr_if(pyo.inequality(0, a, b + 1), a**3, b) * (b + 1),
    "equal": lambda a, b: pyo.Expr_if(a == b + 1, a, a * b**3),
    "long product": lambda a, b: 2 * a * b * (a + 1) * 3 * pyo.sin(b) * (b - a) * a,
    "shared": lambda a, b: (inner := pyo.tanh(a - 2 * b)) * inner + pyo.cos(inner),
}


def assert_derivatives(m):
    compiled = compile_model(m)
    program, factors = compiled.program, np.array([-0.7, 1.3])
    x, n = np.linspace(0.3, 0.6, program.columns), program.columns
    compiled.load(x)
    limit = m.row.ub - program.row_upper[0]
    assert program.evaluate(x) == pytest.approx([m.row() - limit, m.objective()], rel=1e-13)

    def differences(function):
        return np.transpose([(function(x + h) - function(x - h)) / 2e-6 for h in 1e-6 * np.eye(n)])

    def jacobian(x):
        return program.jacobian(x).dense(2, n)

    assert jacobian(x) == pytest.approx(differences(program.evaluate), rel=1e-6, abs=1e-8)
    expected = differences(lambda x: factors @ jacobian(x))
    assert program.hessian(x, factors).dense(n, n) == pytest.approx(expected, rel=1e-6, abs=1e-7)


def model_with(term):
    m = pyo.ConcreteModel()
    m.x, m.k = pyo.Var(range(4)), pyo.Var(initialize=0.5)
    m.k.fix()
    m.p = pyo.Param(initialize=0.25, mutable=True)
    m.a = pyo.Expression(expr=m.k * m.x[0] + m.p * m.x[1] + m.p)
    m.row = pyo.Constraint(expr=term(m.a, m.x[2]) - 3 * term(m.x[3], m.a) + m.x[0] <= 9)
    m.objective = pyo.Objective(expr=term(m.x[1], m.x[2]) * term(m.a, 1 - m.x[3]))
    return m


@pytest.mark.parametrize("name", TERMS)
@pytest.mark.parametrize("dense", [True, False])
def test_every_function(name, dense, monkeypatch):
    if not dense:
        monkeypatch.setattr(symbolic, "_SMALL", -1)
        monkeypatch.setattr(symbolic, "_DENSE", -1)
    assert_derivatives(model_with(TERMS[name]))


def test_an_external_function_brings_its_own():
    def fgh(args, order, fixed):
        a, c, b = args
        f = c * a * math.exp(b)
        return f, [f / a, f / c, f], [0, f / a / c, 0, f / a, f / c, f]

    owner = pyo.ConcreteModel()
    owner.f = pyo.ExternalFunction(fgh=fgh)
    assert_derivatives(model_with(lambda a, b: owner.f(a, 3.0, b)))


def test_a_branch_that_is_not_taken_may_be_undefined():
    m = model_of(lambda x, y: pyo.Expr_if(x >= 5, pyo.sqrt(x - 5) ** 3, x**3))
    program, x = compile_model(m).program, np.array([2.0])
    slope, bend = program.jacobian(x).value, program.hessian(x, np.ones(1)).value
    assert [*program.evaluate(x), *slope, *bend] == [8, 12, 12]


def test_ipopt_fits_a_tanh():
    m = model_of(
        lambda x, y: sum((y * pyo.tanh(x * t) - 2 * math.tanh(t / 2)) ** 2 for t in (1, 3))
    )
    solved(m, "ipopt")
    assert [m.x.value, m.y.value] == pytest.approx([0.5, 2], rel=1e-6)


def test_ipopt_gets_a_smooth_convex_model_as_written_and_its_optimum_is_global():
    rng = np.random.default_rng(0)
    D = rng.normal(0.3, 1, (60, 3))
    models = [mm.soft_margin(D, C=1, loss="logistic") for _ in range(2)]
    by_ipopt, by_clarabel = solved(models[0], "ipopt"), solved(models[1], "clarabel")
    assert (by_ipopt.compiled.program.columns, by_ipopt.message) == (3, "")
    assert by_ipopt.bound == pytest.approx(by_clarabel.objective, rel=1e-9)
    assert least_norm(by_ipopt, models[0].w.values())[1] is True
    assert values(models[0].w) == pytest.approx(values(models[1].w), rel=1e-7)


@pytest.mark.ipopt
def test_one_concave_term_among_its_like_makes_the_optimum_local():
    def objective(x, y):
        signs = enumerate([1, 1, -0.1, 1])
        return x**2 + sum(sign * pyo.log(1 + pyo.exp(x - k)) for k, sign in signs)

    assert solved(model_of(objective), "ipopt").message == "a local optimum"
