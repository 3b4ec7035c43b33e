"""Random quadratics and nested terms: whatever is called convex must agree with a grid."""

import os

import numpy as np
import pyomo.environ as pyo
import pytest
from pyomo.core.expr.numeric_expr import MaxExpression, MinExpression

import marginlab as ml
from instances import model_of
from marginlab.solving import CONVEX, compile_model, reformulate, solved_class
from marginlab.solving.rewriting.intervals import value_range

CASES = int(os.environ.get("MARGINLAB_CASES", 300))


def test_a_cone_holds_the_same_points_as_its_quadratic_row():
    rng, cones = np.random.default_rng(0), 0
    for _ in range(4 * CASES):
        m = pyo.ConcreteModel()
        m.x = pyo.Var(
            range(3), bounds=lambda *_: [(0, 9), (-9, 0), (-1, 9), (1, 9)][rng.integers(4)]
        )
        x, c = list(m.x.values()), rng.choice([-2, -1, 0, 0, 0, 1, 3], 8).tolist()
        concave = [(x[0] + c[0]) ** 2, x[0] * x[1], (x[0] + c[0]) * (x[1] + c[1])][rng.integers(3)]
        body = (x[2] + c[2]) ** 2 + c[3] * x[1] ** 2 + c[4] * x[2] + c[5] - (c[6] or 1) * concave
        m.row = pyo.Constraint(expr=body <= c[7] if rng.random() < 0.5 else -body >= c[7])
        program = compile_model(m).program
        if (found := reformulate(program)) is not None:
            cones += 1
            for point in rng.uniform(program.lower, program.upper, (20, program.columns)):
                holds = [
                    (p.excess(p.evaluate(point)[:-1]) <= 0).all() for p in (program, found.program)
                ]
                assert holds[0] == holds[1], str(m.row.expr)
    assert cones > CASES / 10


#: Each function for Pyomo, and for NumPy.
FUNCTIONS = [
    (lambda a, b: abs(a), lambda a, b: np.abs(a)),
    (lambda a, b: MaxExpression((a, b)), np.maximum),
    (lambda a, b: MinExpression((a, b)), np.minimum),
    (lambda a, b: pyo.exp(a / 3), lambda a, b: np.exp(a / 3)),
    (lambda a, b: pyo.log(a), lambda a, b: np.log(a)),
    (lambda a, b: a * pyo.log(2 * a), lambda a, b: a * np.log(2 * a)),
    (lambda a, b: pyo.log(pyo.exp(a) + pyo.exp(b)), np.logaddexp),
    (lambda a, b: pyo.sqrt(a**2 + 2 * b**2), lambda a, b: np.sqrt(a**2 + 2 * b**2)),
    (lambda a, b: pyo.sqrt(a * b), lambda a, b: np.sqrt(a * b)),
    *((f, f) for f in [lambda a, b: a**2 / b, lambda a, b: a - 2 * b, lambda a, b: a + b]),
    *((lambda a, b, q=q: a**q,) * 2 for q in [2, 3, 4, 1.5, 0.5, 0.3, -1, -2, -0.5]),
]


def random_term(rng, depth):
    """A function of x, y and a side: 0 for Pyomo, and 1 for NumPy."""
    if not depth:
        a, b, c = rng.choice([-1, 0.5, 1, 1, 2], 3).tolist()
        return lambda x, y, side: a * x + b * y + c
    pair, a, b = (
        FUNCTIONS[rng.integers(len(FUNCTIONS))],
        *(random_term(rng, rng.integers(depth)) for _ in range(2)),
    )
    return lambda x, y, side: pair[side](a(x, y, side), b(x, y, side))


@np.errstate(all="ignore")
def test_what_is_called_convex_has_the_least_value_on_a_grid():
    rng, convex = np.random.default_rng(0), 0
    for case in range(CASES):
        term, sign, low = random_term(rng, 3), rng.choice([1, 1, -1]), rng.choice([-1, 0.2])
        m = model_of(lambda x, y: int(sign) * term(x, y, 0) + x / 3, bounds=(low, 2))  # noqa: B023
        X, Y = np.meshgrid(*[np.linspace(low, 2, 61)] * 2)
        grid = sign * term(X, Y, 1) + X / 3
        if not np.isfinite(grid).all():
            continue
        program = compile_model(m).program
        if len(program.symbolic) == 1:
            least, most = value_range(program.symbolic[0].tree, lambda _: (low, 2))  # noqa: B023
            point = rng.uniform(low, 2, program.columns)
            assert least - 1e-9 <= program._tape.values(point)[-1] <= most + 1e-9, case
        if solved_class(program) in CONVEX:
            convex += 1
            solution = ml.solve(m)
            assert solution.status == "optimal", (case, str(m.objective.expr))
            found = sign * term(*np.array([m.x.value, m.y.value]), 1) + m.x.value / 3
            assert abs(found - solution.objective) <= 1e-6 * max(1, abs(found)), case
            assert found <= grid.min() + 1e-6 * max(1, abs(found)), (case, str(m.objective.expr))
    assert convex > CASES / 10


def test_squares_products_and_norms_keep_the_values_that_pyomo_gives_them():
    rng = np.random.default_rng(0)

    def pick(*choices):
        return choices[rng.integers(len(choices))]()

    def number():
        return pick(lambda: int(rng.integers(3)), rng.normal, lambda: m.p, lambda: np.float64(0.5))

    def affine(depth=2):
        if not depth:
            return pick(
                lambda: m.x[int(rng.integers(4))], lambda: m.named, lambda: number() * m.x[0]
            )
        a, b = affine(depth - 1), affine(int(rng.integers(depth)))
        return pick(lambda: a + b, lambda: number() - a, lambda: a * number(), lambda: a / 3 - b)

    def norm():
        return pyo.sqrt(sum(rng.random() * affine() ** 2 for _ in range(3)) + rng.random())

    def body():
        kinds = affine, norm, lambda: affine() ** 2, lambda: affine(1) * affine(0)
        return sum(number() * pick(*kinds) for _ in range(3)) + m.x[0]

    norms = 0
    for _ in range(CASES):
        m = pyo.ConcreteModel()
        m.x = pyo.Var(range(4), initialize=lambda *_: rng.normal())
        m.p, m.named = pyo.Param(initialize=1.5, mutable=True), pyo.Expression(expr=m.x[1] - 2)
        m.x[3].fixed = rng.random() < 0.5
        m.row, m.other = pyo.Constraint(expr=body() <= 1), pyo.Constraint(expr=body() >= 2)
        m.objective = pyo.Objective(expr=body(), sense=pick(lambda: 1, lambda: -1))
        compiled = compile_model(m, norms=True)
        program, norms = compiled.program, norms + compiled.norms
        x = np.nan_to_num(program.start)
        x[len(compiled.variables) :] = program.excess(program.evaluate(x)[:-1])[
            np.unique(program.cones.head)
        ]
        values = program.evaluate(x)
        found = [*program.excess(values[:-1])[:2], compiled.sense * values[-1]]
        assert found == pytest.approx([-m.row.uslack(), -m.other.lslack(), m.objective()])
    assert norms > CASES / 2
