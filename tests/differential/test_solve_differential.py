"""``ml.solve`` against CVXPY, SciPy and enumeration, on generated problems.

MARGINLAB_CASES sets the number of cases, which are shared equally among the kinds. A problem is
written once over a set of operations, so that Pyomo, CVXPY and NumPy each evaluate it themselves.
Only our side gets it in awkward units, which leave the optimum as it is.
"""

import itertools
import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from types import SimpleNamespace

import cvxpy as cp
import numpy as np
import pyomo.environ as pyo
import pytest
from pyomo.core.expr.numeric_expr import MaxExpression
from scipy.optimize import linprog
from scipy.special import logsumexp

import marginlab as ml
from marginlab.solving import least_norm

CASES = int(os.environ.get("MARGINLAB_CASES", "220"))
#: Between nearly parallel rows the cost can fall by 1e-9 a unit, up to a point this far out.
#: That slope is below any solver's tolerance, so such a point counts against no answer.
FAR = 1e6


def each(function):
    return lambda v, *more: np.array([function(entry, *more) for entry in v], dtype=object)


PYOMO = SimpleNamespace(
    sum=sum,
    abs=each(abs),
    square=each(lambda e: e**2),
    power=each(lambda e, q: abs(e) ** q),
    positive=each(lambda e: MaxExpression((e, 0))),
    max=lambda v: MaxExpression(tuple(v)),
    exp=each(pyo.exp),
    log=each(pyo.log),
    logistic=each(lambda e: pyo.log(1 + pyo.exp(e))),
    log_sum_exp=lambda v: pyo.log(sum(map(pyo.exp, v))),
)
CVXPY = SimpleNamespace(
    sum=cp.sum,
    abs=cp.abs,
    square=cp.square,
    power=lambda v, q: cp.power(cp.abs(v), q),
    positive=cp.pos,
    max=cp.max,
    exp=cp.exp,
    log=cp.log,
    logistic=cp.logistic,
    log_sum_exp=cp.log_sum_exp,
)
NUMPY = SimpleNamespace(
    sum=np.sum,
    abs=np.abs,
    square=np.square,
    power=lambda v, q: np.abs(v) ** q,
    positive=lambda v: np.maximum(v, 0),
    max=np.max,
    exp=np.exp,
    log=np.log,
    logistic=lambda v: np.logaddexp(0, v),
    log_sum_exp=logsumexp,
)


@dataclass
class Problem:
    """min cost·x + term(x) with A x ≤ b, the first ``equations`` of them equal, and rows ≤ 0."""

    cost: np.ndarray
    A: np.ndarray
    b: np.ndarray
    equations: int
    lower: np.ndarray
    upper: np.ndarray
    #: A feasible point, unless the problem is infeasible.
    inside: np.ndarray
    term: Callable = lambda ops, x: 0.0
    rows: list[Callable] = field(default_factory=list)
    integers: int = 0
    status: str = "optimal"
    row_size: float = 1.0

    def objective(self, ops, x):
        return self.cost @ x + self.term(ops, x)

    @property
    def is_ill_posed(self):
        """Whether a row nearly repeats an equation, so that the tolerance decides what is feasible.

        An answer then has to be feasible, and a status true, but there is no one right optimum.
        """
        return self.equations > 0 and is_nearly_tied(np.c_[self.A, self.b])

    def violation(self, x):
        missed = self.A @ x - self.b
        missed[: self.equations] = np.abs(missed[: self.equations])
        size = np.maximum(1, np.abs(self.A) @ np.abs(x))
        whole = np.abs(x - np.round(x))[: self.integers]
        curved = [row(NUMPY, x) / self.row_size for row in self.rows]
        return max(0, *missed / size, *self.lower - x, *x - self.upper, *whole, *curved)


def is_nearly_tied(rows):
    distance = np.abs(rows - rows[0]).max(axis=1)
    return ((distance > 0) & (distance < 1e-4)).any()


def slopes(function, columns):
    return np.array([function(e) - function(0 * e) for e in np.eye(columns)]).T


def matrix(rng, rows, columns):
    """Often with duplicate, collinear, outlying or nearly tied rows and columns."""
    whole = rng.random() < 0.3
    A = rng.integers(-3, 4, (rows, columns)) * 1.0 if whole else rng.normal(size=(rows, columns))
    A[~A.any(axis=1), 0] = 1
    quirk = rng.integers(8)
    if quirk == 0:
        A[-1] = A[0]
    elif quirk == 1:
        A[:, -1] = A[:, 0] * rng.choice([1, 1.8, -3])
    elif quirk == 2:
        A[-1] *= 30
    elif quirk == 3:
        A[-1] = A[0] + 10.0 ** rng.integers(-12, -5) * rng.normal(size=columns)
    A[~A.any(axis=1)] = 1
    return A


def lp(rng):
    """Feasible since a point is built in, and bounded since dual multipliers are."""
    n, m = rng.integers(2, 8), rng.integers(2, 14)
    A, x, equations = matrix(rng, m, n), rng.normal(size=n), rng.integers(min(n, m, 3))
    room = rng.choice([0, 1e-9, 0.5, 2], m, p=[0.15, 0.05, 0.4, 0.4]) * (np.arange(m) >= equations)
    lower = np.where(rng.random(n) < 0.4, x - rng.choice([0, 1, 3], n), -np.inf)
    upper = np.where(rng.random(n) < 0.3, x + rng.choice([0.5, 3], n), np.inf)
    prices = rng.random(m) * (rng.random(m) < 0.5) / np.abs(A).max(axis=1)
    cost = -prices @ A + np.isfinite(lower) * rng.integers(0, 2, n)
    return Problem(cost, A, A @ x + room, equations, lower, upper, x)


def affine(rng, problem, most=8):
    """A function from x to a few residuals, which are of moderate size at the feasible point."""
    F = matrix(rng, rng.integers(2, most), len(problem.cost))
    shift = rng.normal(size=len(F)) * rng.integers(2) - F @ problem.inside
    return lambda x: F @ x + shift


def add_row(rng, problem, function):
    limit = function(NUMPY, problem.inside) + rng.choice([0.1, 1, 5])
    problem.rows.append(lambda ops, x: function(ops, x) - limit)
    problem.row_size = max(problem.row_size, abs(limit))


def qp(rng):
    problem = lp(rng)
    f = affine(rng, problem)
    problem.term = lambda ops, x: ops.sum(ops.square(f(x)))
    return problem


def qcp(rng):
    problem = rng.choice([lp, qp])(rng)
    for f in [affine(rng, problem) for _ in range(rng.integers(1, 3))]:
        add_row(rng, problem, lambda ops, x, f=f: ops.sum(ops.square(f(x))))
    return problem


def with_terms(rng, problem, terms):
    """One of the terms in the objective, and perhaps another in a row."""
    first, second = rng.choice(terms, 2)
    f, g = affine(rng, problem), affine(rng, problem)
    problem.term = lambda ops, x: first(ops, f(x))
    if rng.random() < 0.4:
        add_row(rng, problem, lambda ops, x: second(ops, g(x)))
    return problem


def power(rng):
    q = rng.choice([1.25, 1.5, 3, 4]).item()
    return with_terms(rng, lp(rng), [lambda ops, v: ops.sum(ops.power(v, q))])


def piecewise(rng):
    terms = [
        lambda ops, v: ops.sum(ops.abs(v)),
        lambda ops, v: ops.max(ops.abs(v)),
        lambda ops, v: ops.sum(ops.positive(1 - v)),
        lambda ops, v: ops.sum(ops.positive(ops.abs(v) - 0.5)) / 3,
        lambda ops, v: ops.sum(ops.square(ops.positive(v))) + ops.sum(ops.abs(v)),
    ]
    return with_terms(rng, lp(rng), terms)


def boxed(problem):
    problem.lower = np.maximum(problem.lower, np.floor(problem.inside) - 2)
    problem.upper = np.minimum(problem.upper, np.ceil(problem.inside) + 2)
    return problem


def exponential(rng):
    """Each term grows in both directions, or else has a box, so that the least value is reached."""
    terms = [
        lambda ops, v: ops.sum(ops.exp(v)) + ops.sum(ops.exp(-v)),
        lambda ops, v: ops.sum(ops.exp(v) - v),
        lambda ops, v: ops.sum(ops.logistic(v)) + ops.sum(ops.square(v)) / 100,
    ]
    if rng.random() < 0.5:
        return with_terms(rng, lp(rng), terms)
    terms += [
        lambda ops, v: ops.sum(ops.exp(v)),
        lambda ops, v: ops.sum(ops.logistic(v)),
        lambda ops, v: ops.log_sum_exp(v),
        lambda ops, v: -ops.sum(ops.log(v + 6)),
    ]
    return with_terms(rng, boxed(lp(rng)), terms)


def milp(rng):
    problem = lp(rng)
    k = problem.integers = rng.integers(1, min(len(problem.cost), 3) + 1)
    step = np.zeros(len(problem.cost))
    step[:k] = np.round(problem.inside[:k]) - problem.inside[:k]
    problem.inside, problem.b = problem.inside + step, problem.b + problem.A @ step
    problem.lower[:k], problem.upper[:k] = problem.inside[:k] - 1, problem.inside[:k] + 1
    problem.cost = problem.cost + rng.normal(size=len(step)) * (np.arange(len(step)) < k)
    return problem


def concave_abs(rng):
    """Not convex. Its reference tries each choice of signs."""
    problem = boxed(lp(rng))
    problem.residuals = affine(rng, problem, most=4)
    problem.term = lambda ops, x: -ops.sum(ops.abs(problem.residuals(x)))
    return problem


def infeasible(rng):
    problem = rng.choice([lp, qp, qcp, piecewise, exponential, milp])(rng)
    problem.status, by = "infeasible", rng.choice([0.01, 1])
    if rng.random() < 0.5 or problem.integers:
        mix = rng.random(len(problem.b)) / np.abs(problem.A).max(axis=1)
        problem.A = np.vstack([problem.A, -mix @ problem.A])
        problem.b = np.append(problem.b, -mix @ problem.b - by)
    else:
        # Two balls, or two such sets under another function, that lie apart.
        f = rng.choice([lambda ops, v: ops.square(v), lambda ops, v: ops.exp(ops.abs(v)) - 1])
        for centre in (0, 2 + by):
            problem.rows.append(lambda ops, x, c=centre: ops.sum(f(ops, x[:2] - c)) - 1)
    return problem


def unbounded(rng):
    """A new variable lowers the cost and only loosens rows."""
    old = rng.choice([lp, qp, qcp, piecewise, exponential, milp])(rng)
    column = -rng.integers(0, 3, len(old.b)) * (np.arange(len(old.b)) >= old.equations)
    return Problem(
        np.append(old.cost, -rng.choice([0.01, 1])),
        np.c_[old.A, column],
        old.b,
        old.equations,
        np.append(old.lower, rng.choice([0, -np.inf])),
        np.append(old.upper, np.inf),
        np.append(old.inside, 0),
        lambda ops, x: old.term(ops, x[:-1]),
        [lambda ops, x, row=row: row(ops, x[:-1]) for row in old.rows],
        old.integers,
        "unbounded",
    )


def by_scipy(problem, cost, lower, upper):
    k = problem.equations
    rows = problem.A[k:], problem.b[k:], problem.A[:k], problem.b[:k]
    tight = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
    return linprog(cost, *rows, bounds=np.c_[lower, upper], options=tight).x


def by_cvxpy(problem):
    x, k = cp.Variable(len(problem.cost), bounds=[problem.lower, problem.upper]), problem.equations
    rows = [problem.A @ x <= problem.b, *(row(CVXPY, x) <= 0 for row in problem.rows)]
    rows += [problem.A[:k] @ x >= problem.b[:k]] if k else []
    tight = {"tol_feas": 1e-10, "tol_gap_abs": 1e-10, "tol_gap_rel": 1e-10}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            cp.Problem(cp.Minimize(problem.objective(CVXPY, x)), rows).solve("CLARABEL", **tight)
        except cp.SolverError:
            return None
    return x.value


def rivals(kind, problem):
    """The references' answers. None of them may be feasible and better than ours."""
    cost, lower, upper = problem.cost, problem.lower, problem.upper
    if kind is lp:
        yield by_scipy(problem, cost, lower, upper)
    elif kind is milp:
        k = problem.integers
        for step in itertools.product([-1, 0, 1], repeat=k):
            at = problem.inside[:k] + step
            yield by_scipy(problem, cost, np.r_[at, lower[k:]], np.r_[at, upper[k:]])
    elif kind is concave_abs:
        F = slopes(problem.residuals, len(cost))
        for signs in itertools.product([-1, 1], repeat=len(F)):
            yield by_scipy(problem, cost - signs @ F, lower, upper)
    else:
        yield by_cvxpy(problem)


def in_pyomo(rng, problem):
    """The model, with each variable's unit and the objective's factor."""
    awkward = rng.random() < 0.5

    def units(count):
        return 10.0 ** (rng.integers(-4, 5, count) * awkward)

    unit, model = units(len(problem.cost)), pyo.ConcreteModel()
    unit[: problem.integers] = 1
    model.x = pyo.Var(
        range(len(unit)),
        bounds=lambda _, j: (problem.lower[j] / unit[j], problem.upper[j] / unit[j]),
        within=lambda _, j: pyo.Integers if j < problem.integers else pyo.Reals,
    )
    x = np.array([u * v for u, v in zip(unit.tolist(), model.x.values(), strict=True)], object)
    model.rows = pyo.ConstraintList()
    for i, size in enumerate(units(len(problem.b)).tolist()):
        body, limit = size * problem.A[i] @ x, size * problem.b[i]
        model.rows.add(body == limit if i < problem.equations else body <= limit)
    for row, size in zip(problem.rows, units(len(problem.rows)).tolist(), strict=True):
        model.rows.add(size * row(PYOMO, x) <= 0)
    factor = units(1).item() * rng.choice([1, -1]).item()
    sense = pyo.minimize if factor > 0 else pyo.maximize
    model.objective = pyo.Objective(expr=factor * problem.objective(PYOMO, x), sense=sense)
    return model, unit, factor


def point_of(model, problem, unit):
    """A variable that appears nowhere has no value, and any feasible one will do."""
    x = np.array([v.value for v in model.x.values()], dtype=float) * unit
    return np.where(np.isnan(x), problem.inside, x)


def compare(kind, seed):
    """Assert that our answer is right. Returns whether a reference had one to compare with."""
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    problem = kind(rng)
    model, unit, factor = in_pyomo(rng, problem)
    solution = ml.solve(model, time_limit=60)
    if problem.is_ill_posed and solution.status in ("inaccurate", "limit"):
        return False
    assert solution.status == problem.status, str(solution)
    if problem.status != "optimal":
        return True
    x = point_of(model, problem, unit)
    ours = problem.objective(NUMPY, x)
    allowed = 1e-5 * max(1, abs(ours))
    assert problem.violation(x) <= 1e-5, "not feasible"
    assert solution.objective / factor == pytest.approx(ours, abs=allowed)
    assert ours <= problem.objective(NUMPY, problem.inside) + allowed
    found = [z for z in rivals(kind, problem) if z is not None and problem.violation(z) <= 1e-8]
    for z in found:
        if not problem.is_ill_posed and np.abs(z).max() < FAR:
            assert ours <= problem.objective(NUMPY, z) + allowed, "not optimal"
    return bool(found)


KINDS = [lp, qp, qcp, power, piecewise, exponential, milp, concave_abs, infeasible, unbounded]
SEEDS = range(-(-CASES // (len(KINDS) + 1)))


def over_seeds(run):
    faults, compared = [], 0
    for seed in SEEDS:
        try:
            compared += run(seed)
        except (AssertionError, ml.MarginlabError) as error:
            faults.append(f"seed {seed}: {error}".splitlines()[0])
    assert not faults, "\n".join(faults)
    assert compared >= 0.8 * len(SEEDS)


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)
def test_solve_agrees_with_the_references(kind):
    over_seeds(lambda seed: compare(kind, seed))


def compare_shortest(seed):
    """The optima of min cost·x + ‖Fx + g‖² share Fx and cost·x, which gives CVXPY their set."""
    rng = np.random.default_rng([seed, len(KINDS)])
    problem = lp(rng)
    f, curved = affine(rng, problem, most=3), rng.random() < 0.4
    if curved:
        problem.term = lambda ops, x: ops.sum(ops.square(f(x)))
    model, unit, _ = in_pyomo(rng, problem)
    first = ml.solve(model, rng.choice(["piqp", "clarabel", None]))
    if first.status != "optimal":
        first = ml.solve(model)
    start = point_of(model, problem, unit)
    solution, _ = least_norm(first, model.x.values())
    x = point_of(model, problem, unit)
    best = problem.objective(NUMPY, start)
    is_doubtful = problem.is_ill_posed or np.abs(start).max() > FAR
    assert not solution.message or is_doubtful, solution.message
    assert problem.violation(x) <= 1e-5, "not feasible"
    assert problem.objective(NUMPY, x) <= best + 1e-5 * max(1, abs(best)), "not optimal"
    # CVXPY's tolerance would widen the set of optima where rows are nearly tied.
    if (unit != 1).any() or is_nearly_tied(problem.A) or is_nearly_tied(slopes(f, len(x))):
        return True
    z, k = cp.Variable(len(x), bounds=[problem.lower, problem.upper]), problem.equations
    rows = [problem.A @ z <= problem.b, problem.cost @ z <= problem.cost @ start + 1e-10]
    rows += [problem.A[:k] @ z >= problem.b[:k]] if k else []
    rows += [f(z) == f(start)] if curved else []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            cp.Problem(cp.Minimize(cp.sum_squares(z)), rows).solve("CLARABEL")
        except cp.SolverError:
            return False
    if z.value is None or problem.violation(z.value) > 1e-8:
        return False
    used = np.array([v.value is not None for v in model.x.values()])
    assert x[used] @ x[used] <= (z.value @ z.value) * (1 + 1e-4) + 1e-6, "not the shortest"
    return True


def test_least_norm_agrees_with_cvxpy():
    over_seeds(compare_shortest)
