"""Cone models beside CVXPY with Clarabel, and our Ipopt bridge beside Ipopt's executable.

python benchmarks/cones.py [PART ...]

Builders are timed from arrays to the answer, and plain models from the built Pyomo model. Every
answer is judged by one NumPy function, or by Pyomo, before its time counts.
"""

import shutil
import sys

import cvxpy as cp
import numpy as np
import pyomo.environ as pyo

import marginlab as ml
import marginlab_models as mm
from harness import report, timed

BUDGET = 0.5


def differences(rows, columns=20, noise=1.0):
    """Only the first half of the columns matter."""
    rng = np.random.default_rng(0)
    D, w = (
        rng.normal(size=(rows, columns)),
        rng.random(columns) * (np.arange(columns) < columns / 2),
    )
    return D * np.sign(D @ w + noise * rng.normal(size=rows))[:, None]


def compare(work, ours, forms, judge):
    """``forms`` are CVXPY's ways to write it, of which the quickest that is right counts."""
    ours()
    seconds, found = timed(ours, BUDGET)
    runs = [timed(form, BUDGET) for form in forms]
    best = min(judge(w) for w in [found, *(w for _, w in runs)])
    assert judge(found) <= best * (1 + 1e-6), f"{work}: our answer is not the optimum"
    theirs = min((t for t, w in runs if judge(w) <= best * (1 + 1e-5)), default=np.inf)
    measured = f"{seconds:.3g} s; CVXPY {theirs:.3g} s, {theirs / seconds:.3g}×"
    report(work, measured, "1×", seconds <= theirs)


def by_cvxpy(objective, w, *rows):
    cp.Problem(cp.Minimize(objective), list(rows)).solve("CLARABEL")
    return w.value


def group_lasso(rows, loss):
    D, C, groups = differences(rows), 20 / rows, np.arange(20).reshape(5, 4).tolist()

    def ours():
        return ml.solve_reduced(mm.soft_margin, D, C=C, norm=groups, loss=loss, shortest=True).x

    def theirs():
        w = cp.Variable(20, nonneg=True)
        penalty = cp.sum(cp.norm(cp.reshape(w, (5, 4), order="C"), axis=1))
        if loss == "logistic":
            return by_cvxpy(penalty + C * cp.sum(cp.logistic(-D @ w)), w)
        slack = cp.Variable(rows, nonneg=True)
        return by_cvxpy(penalty + C * cp.sum(slack), w, D @ w + slack >= 1)

    def judge(w):
        cost = np.maximum(1 - D @ w, 0) if loss == "hinge" else np.logaddexp(0, -D @ w)
        return np.linalg.norm(w.reshape(5, 4), axis=1).sum() + C * cost.sum()

    compare(f"group lasso, {loss}, {rows:,} × 20", ours, [theirs], judge)


def groups():
    for loss in ("hinge", "logistic"):
        for rows in (2000, 20_000):
            group_lasso(rows, loss)


def ellipsoid(rows, actions, shared, C):
    rng = np.random.default_rng(0)
    X, radii = rng.random((actions, 10)), 0.01 * rng.random((1 if shared else actions, 10))
    value, pairs = X @ rng.random(10), rng.integers(0, actions, (2 * rows, 2))
    lead = value[pairs[:, 0]] - value[pairs[:, 1]] + (0.3 * rng.normal(size=2 * rows) if C else 0)
    pairs = np.where(lead[:, None] > 0, pairs, pairs[:, ::-1])[np.abs(lead) > 0.05][:rows]
    D, (a, b) = X[pairs[:, 0]] - X[pairs[:, 1]], pairs.T * (not shared)

    def ours():
        given = {"radii": radii[0]} if shared else {"radii": radii, "pairs": pairs}
        return ml.solve_reduced(mm.ellipsoidal_margin, D, C=C, **given).x

    def theirs():
        w, s = cp.Variable(10, nonneg=True), cp.Variable(len(radii))
        slack = cp.Variable(rows, nonneg=True) if C else np.zeros(rows)
        cones = cp.SOC(s, cp.multiply(radii, cp.reshape(w, (1, 10), order="C")), axis=1)
        objective = cp.sum_squares(w) + (C * cp.sum(slack) if C else 0)
        return by_cvxpy(objective, w, cones, D @ w - s[a] - s[b] + slack >= 1)

    def judge(w):
        s = np.linalg.norm(radii * w, axis=1)
        leads = D @ w - s[a] - s[b]
        return w @ w + C * np.maximum(1 - leads, 0).sum() if C else w @ w / leads.min() ** 2

    shapes = "one shape" if shared else f"{actions:,} shapes"
    work = f"ellipsoids, {'soft' if C else 'hard'}, {rows:,} × 10, {shapes}"
    compare(work, ours, [theirs], judge)


def ellipsoids():
    for C in (None, 1):
        for rows, actions in ((2000, 200), (20_000, 1000)):
            ellipsoid(rows, actions, True, C)
            ellipsoid(rows, actions, False, C)
        ellipsoid(2000, 2000, False, C)


def plain_model(D, objective):
    """A model as anyone would write it, with no ``add_rows`` for the driver to use."""
    m = pyo.ConcreteModel()
    m.w = pyo.Var(range(D.shape[1]), initialize=0.1)
    w = list(m.w.values())
    m.objective = pyo.Objective(expr=objective(m, w, [mm.dot(row, w) for row in D.tolist()]))
    return m


def length(terms):
    return pyo.sqrt(sum(term**2 for term in terms))


def hinge_and_norm(m, w, leads):
    m.slack = pyo.Var(range(len(leads)), within=pyo.NonNegativeReals)
    m.margin = pyo.Constraint(range(len(leads)), rule=lambda m, k: leads[k] + m.slack[k] >= 1)
    return 50 * length(w) + sum(m.slack.values())


def root_lasso(m, w, leads):
    return length(lead - 1 for lead in leads) + length(w)


def logistic(m, w, leads):
    return sum(pyo.log(1 + pyo.exp(-lead)) for lead in leads) + sum(x**2 for x in w)


def plain_cone_model(rows, objective, in_cvxpy):
    D, w = differences(rows), cp.Variable(20)

    building, m = timed(lambda: plain_model(D, objective), 0.01)

    def ours():
        for x in m.w.values():  # or each run would start at the last one's optimum
            x.set_value(0.1)
        ml.solve(m).require_optimal()
        return np.array([x.value for x in m.w.values()])

    def judge(values):
        w.value = values
        return in_cvxpy(D, w).value

    work = f"plain Pyomo, {objective.__name__.replace('_', ' ')}, {rows:,} × 20"
    work += f", after {building:.2g} s of building"
    compare(work, ours, [lambda: by_cvxpy(in_cvxpy(D, w), w)], judge)


def plain():
    for rows in (2000, 10_000):
        plain_cone_model(
            rows, hinge_and_norm, lambda D, w: 50 * cp.norm(w) + cp.sum(cp.pos(1 - D @ w))
        )
        plain_cone_model(rows, root_lasso, lambda D, w: cp.norm(D @ w - 1) + cp.norm(w))
        plain_cone_model(
            rows, logistic, lambda D, w: cp.sum(cp.logistic(-D @ w)) + cp.sum_squares(w)
        )


def sigmoid(m, w, leads):
    return sum(1 - pyo.tanh(lead) for lead in leads) + sum(x**2 for x in w)


def every_function(m, w, leads):
    names = [
        "exp",
        "sin",
        "cos",
        "tan",
        "sinh",
        "cosh",
        "tanh",
        "asin",
        "acos",
        "atan",
        "asinh",
        "atanh",
    ]
    functions = [lambda a, name=name: getattr(pyo, name)(a / 20) for name in names]
    for name in ("log", "log10", "sqrt", "acosh"):
        functions.append(lambda a, name=name: getattr(pyo, name)(20 + a))
    costs = ((functions[k % len(functions)](lead) - 1) ** 2 for k, lead in enumerate(leads))
    return sum(costs) + sum(x**2 for x in w)


def pendulum(steps):
    """Optimal control, with a sine in each of many sparse rows."""
    m, h = pyo.ConcreteModel(), 5 / steps
    m.angle, m.speed, m.force = (pyo.Var(range(steps + 1), initialize=0.5) for _ in range(3))
    m.angle[0].fix(2)
    m.speed[0].fix(0)
    m.motion = pyo.ConstraintList()
    for k in range(steps):
        m.motion.add(m.angle[k + 1] == m.angle[k] + h * m.speed[k])
        m.motion.add(m.speed[k + 1] == m.speed[k] + h * (m.force[k] - pyo.sin(m.angle[k])))
    m.objective = pyo.Objective(expr=h * sum(m.angle[k] ** 2 + m.force[k] ** 2 for k in m.angle))
    return m


def hock_schittkowski_71():
    m = pyo.ConcreteModel()
    m.x = x = pyo.Var(range(4), bounds=(1, 5), initialize=dict(enumerate([1, 5, 5, 1])))
    m.product = pyo.Constraint(expr=x[0] * x[1] * x[2] * x[3] >= 25)
    m.sphere = pyo.Constraint(expr=sum(x[j] ** 2 for j in x) == 40)
    m.objective = pyo.Objective(expr=x[0] * x[3] * (x[0] + x[1] + x[2]) + x[2])
    return m


def rosenbrock(size):
    m = pyo.ConcreteModel()
    m.x = x = pyo.Var(range(size), initialize=lambda m, i: 1 if i % 2 else -1.2)
    valleys = (100 * (x[i + 1] - x[i] ** 2) ** 2 + (1 - x[i]) ** 2 for i in range(0, size, 2))
    m.objective = pyo.Objective(expr=1 + sum(valleys))
    return m


def long_product(size):
    m = pyo.ConcreteModel()
    m.x = pyo.Var(range(size), bounds=(0.1, 3), initialize=1.2)
    m.product = pyo.Constraint(expr=pyo.prod(m.x.values()) >= 2)
    m.objective = pyo.Objective(expr=sum(m.x.values()))
    return m


def beside_executable(work, m):
    start = [(x, x.value) for x in m.component_data_objects(pyo.Var)]

    def run(solve):
        for x, value in start:
            x.set_value(value)
        solve()
        return m.objective()

    seconds, ours = timed(lambda: run(lambda: ml.solve(m, "ipopt").require_optimal()), BUDGET)
    theirs, expected = timed(lambda: run(lambda: pyo.SolverFactory("ipopt").solve(m)), BUDGET)
    assert abs(ours - expected) <= 1e-6 * abs(expected), f"{work}: {ours} and {expected}"
    measured = f"{seconds:.3g} s; the executable {theirs:.3g} s; {seconds / theirs:.2f} of its time"
    report(f"Ipopt, {work}", measured, "at most 2", seconds <= 2 * theirs)


def ipopt():
    if not shutil.which("ipopt"):
        report("Ipopt", "its executable is not installed")
        return
    beside_executable("Hock and Schittkowski 71", hock_schittkowski_71())
    for objective in (logistic, sigmoid, every_function):
        for rows in (200, 5000):
            work = f"{objective.__name__.replace('_', ' ')}, {rows:,} × 10"
            beside_executable(work, plain_model(differences(rows, 10), objective))
    beside_executable("Rosenbrock, 1,000 variables", rosenbrock(1000))
    beside_executable("a product of 100 variables", long_product(100))
    model = mm.soft_margin(differences(3000, 10), C=1, loss="logistic")
    beside_executable("soft_margin, logistic, 3,000 × 10", model)
    for steps in (300, 5000):
        beside_executable(f"pendulum, {steps:,} steps", pendulum(steps))


PARTS = {part.__name__: part for part in (groups, ellipsoids, plain, ipopt)}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
