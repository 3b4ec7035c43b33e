"""Cone models written by hand in Pyomo, with no ``add_rows``, beside CVXPY with Clarabel.

python benchmarks/plain_cones.py [MODEL ...]

We are timed from the built Pyomo model, and CVXPY from arrays, in its vectorised form. The two
take turns. Pyomo itself judges our answer, and the two optima must agree.
"""

import statistics
import sys
import time

import cvxpy as cp
import numpy as np
import pyomo.environ as pyo

import marginlab as ml
import marginlab_models as mm
from cones import differences
from harness import report, timed

SIZES, TURNS = (2000, 10_000), 7


def on_table(D, objective):
    """A model in weights w, whose objective is a function of the model, w and the leads D·w."""
    m = pyo.ConcreteModel()
    m.w = pyo.Var(range(D.shape[1]), initialize=0.1)
    w = list(m.w.values())
    m.objective = pyo.Objective(expr=objective(m, w, [mm.dot(row, w) for row in D.tolist()]))
    return m


def squares(terms):
    return sum(term**2 for term in terms)


def hinge_loss(m, leads):
    m.slack = pyo.Var(range(len(leads)), within=pyo.NonNegativeReals)
    m.margin = pyo.Constraint(range(len(leads)), rule=lambda m, k: leads[k] + m.slack[k] >= 1)
    return sum(m.slack.values())


def logistic_loss(leads):
    return sum(pyo.log(1 + pyo.exp(-lead)) for lead in leads)


def by_group(w):
    return cp.sum(cp.norm(cp.reshape(w, (5, 4), order="C"), axis=1))


# Each of these gives a Pyomo model, and a function that makes CVXPY's objective and constraints.


def hinge_with_a_norm(rows):
    D, w = differences(rows), cp.Variable(20)
    m = on_table(D, lambda m, w, leads: 50 * pyo.sqrt(squares(w)) + hinge_loss(m, leads))
    return m, lambda: [50 * cp.norm(w) + cp.sum(cp.pos(1 - D @ w))]


def hinge_with_group_cones(rows):
    def objective(m, w, leads):
        m.t = pyo.Var(range(5), within=pyo.NonNegativeReals)
        m.cone = pyo.Constraint(range(5), rule=lambda m, g: squares(w[4 * g :][:4]) <= m.t[g] ** 2)
        return 40 * sum(m.t.values()) + hinge_loss(m, leads)

    D, w = differences(rows), cp.Variable(20)
    return on_table(D, objective), lambda: [40 * by_group(w) + cp.sum(cp.pos(1 - D @ w))]


def logistic(rows):
    D, w = differences(rows), cp.Variable(20)
    m = on_table(D, lambda m, w, leads: logistic_loss(leads) + squares(w))
    return m, lambda: [cp.sum(cp.logistic(-D @ w)) + cp.sum_squares(w)]


def logistic_with_a_group_norm(rows):
    def objective(m, w, leads):
        norms = sum(pyo.sqrt(squares(w[k : k + 4])) for k in range(0, 20, 4))
        return logistic_loss(leads) + 20 * norms

    D, w = differences(rows), cp.Variable(20)
    return on_table(D, objective), lambda: [cp.sum(cp.logistic(-D @ w)) + 20 * by_group(w)]


def root_lasso(rows):
    def objective(m, w, leads):
        return pyo.sqrt(squares(lead - 1 for lead in leads)) + pyo.sqrt(squares(w))

    D, w = differences(rows), cp.Variable(20)
    return on_table(D, objective), lambda: [cp.norm(D @ w - 1) + cp.norm(w)]


def residuals_as_variables(rows):
    def objective(m, w, leads):
        m.r, m.t = pyo.Var(range(rows)), pyo.Var(within=pyo.NonNegativeReals)
        m.fit = pyo.Constraint(range(rows), rule=lambda m, k: m.r[k] == leads[k] - 1)
        m.cone = pyo.Constraint(expr=squares(m.r.values()) <= m.t**2)
        return m.t + sum(w)

    D, w = differences(rows), cp.Variable(20)
    return on_table(D, objective), lambda: [cp.norm(D @ w - 1) + cp.sum(w)]


def robust_rows(rows):
    rng, m, x = np.random.default_rng(0), pyo.ConcreteModel(), cp.Variable(10, nonneg=True)
    A, S = rng.random((rows, 10)), 0.1 * rng.random((rows, 10))
    m.x, m.safe = pyo.Var(range(10), within=pyo.NonNegativeReals), pyo.ConstraintList()
    for a, s in zip(A.tolist(), S.tolist(), strict=True):
        m.safe.add(mm.dot(a, m.x.values()) + pyo.sqrt(squares(s[j] * m.x[j] for j in m.x)) <= 1)
    m.objective = pyo.Objective(expr=-sum(m.x.values()))
    row = cp.reshape(x, (1, 10), order="C")
    return m, lambda: [-cp.sum(x), A @ x + cp.norm(cp.multiply(S, row), axis=1) <= 1]


def smallest_ball(rows):
    points, m = np.random.default_rng(0).normal(size=(rows, 3)), pyo.ConcreteModel()
    m.x, m.r, m.inside = pyo.Var(range(3)), pyo.Var(bounds=(0, None)), pyo.ConstraintList()
    for point in points.tolist():
        m.inside.add(squares(m.x[j] - point[j] for j in m.x) <= m.r**2)
    m.objective = pyo.Objective(expr=m.r)
    x, r = cp.Variable((1, 3)), cp.Variable()
    return m, lambda: [r, cp.norm(points - x, axis=1) <= r]


def sum_of_distances(rows):
    points, m = np.random.default_rng(0).normal(size=(rows, 2)), pyo.ConcreteModel()
    m.x, m.y, x = pyo.Var(), pyo.Var(), cp.Variable((1, 2))
    distances = (pyo.sqrt((m.x - a) ** 2 + (m.y - b) ** 2) for a, b in points.tolist())
    m.objective = pyo.Objective(expr=sum(distances))
    return m, lambda: [cp.sum(cp.norm(points - x, axis=1))]


def discs(rows):
    rng, m, x = np.random.default_rng(0), pyo.ConcreteModel(), cp.Variable((1, 2))
    centres = rng.normal(size=(rows, 2))
    radii = np.linalg.norm(centres, axis=1) + 1 + rng.random(rows)
    m.x, m.y, m.inside = pyo.Var(), pyo.Var(), pyo.ConstraintList()
    for (a, b), radius in zip(centres.tolist(), radii.tolist(), strict=True):
        m.inside.add((m.x - a) ** 2 + (m.y - b) ** 2 <= radius**2)
    m.objective = pyo.Objective(expr=m.x + m.y)
    return m, lambda: [cp.sum(x), cp.norm(centres - x, axis=1) <= radii]


def hyperbolas(count):
    (cost, use), m = 0.1 + np.random.default_rng(0).random((2, count)), pyo.ConcreteModel()
    m.x, m.t = (pyo.Var(range(count), within=pyo.NonNegativeReals) for _ in range(2))
    m.cone = pyo.Constraint(range(count), rule=lambda m, k: m.x[k] * m.t[k] >= 1)
    m.budget = pyo.Constraint(expr=mm.dot(use.tolist(), m.x.values()) <= count)
    m.objective = pyo.Objective(expr=mm.dot(cost.tolist(), m.t.values()))
    x = cp.Variable(count)
    return m, lambda: [cost @ cp.inv_pos(x), use @ x <= count]


def shares(count, total):
    m = pyo.ConcreteModel()
    m.x = pyo.Var(range(count), within=pyo.NonNegativeReals, initialize=total / count)
    m.total = pyo.Constraint(expr=sum(m.x.values()) == total)
    return m, list(m.x.values())


def projection(count):
    point, total = np.random.default_rng(0).normal(size=count) / count**0.5, count**0.5 / 4
    (m, shared), x = shares(count, total), cp.Variable(count, nonneg=True)
    errors = (share - a for share, a in zip(shared, point.tolist(), strict=True))
    m.objective = pyo.Objective(expr=pyo.sqrt(squares(errors)))
    return m, lambda: [cp.norm(x - point), cp.sum(x) == total]


def portfolio(count):
    rng, (m, shared) = np.random.default_rng(0), shares(count, 1)
    gain, risk, x = rng.random(count), 0.1 + rng.random(count), cp.Variable(count, nonneg=True)
    m.t = pyo.Var(within=pyo.NonNegativeReals)
    risks = (a * share for share, a in zip(shared, risk.tolist(), strict=True))
    m.cone = pyo.Constraint(expr=squares(risks) <= m.t**2)
    m.objective = pyo.Objective(expr=10 * m.t - mm.dot(gain.tolist(), shared))
    return m, lambda: [10 * cp.norm(cp.multiply(risk, x)) - gain @ x, cp.sum(x) == 1]


def entropy(count):
    a, (m, shared) = np.random.default_rng(0).random(count), shares(count, count)
    m.mean, x = pyo.Constraint(expr=mm.dot(a.tolist(), shared) == 0.3 * count), cp.Variable(count)
    m.objective = pyo.Objective(expr=sum(share * pyo.log(share) for share in shared))
    return m, lambda: [-cp.sum(cp.entr(x)), cp.sum(x) == count, a @ x == 0.3 * count]


#: Few variables over many rows of data; and many variables under one or two rows.
TALL = (
    *(hinge_with_a_norm, hinge_with_group_cones, logistic, logistic_with_a_group_norm),
    *(root_lasso, residuals_as_variables, robust_rows, smallest_ball, sum_of_distances, discs),
)
WIDE = (hyperbolas, projection, portfolio, entropy)


def compare(model, rows):
    building, (m, in_cvxpy) = timed(lambda: model(rows), 1e-9)
    start, times = [(x, x.value) for x in m.component_data_objects(pyo.Var)], []
    for _ in range(TURNS + 1):
        for x, value in start:  # or each run would start at the last one's optimum
            x.set_value(value)
        began = time.perf_counter()
        ml.solve(m).require_optimal()
        between = time.perf_counter()
        objective, *constraints = in_cvxpy()
        best = cp.Problem(cp.Minimize(objective), constraints).solve("CLARABEL")
        times.append((between - began, time.perf_counter() - between))
    slacks = [min(row.lslack(), row.uslack()) for row in m.component_data_objects(pyo.Constraint)]
    assert min(slacks, default=0) > -1e-6 and abs(m.objective() - best) < 1e-6 * abs(best)
    ours, theirs = (statistics.median(side) for side in zip(*times[1:], strict=True))
    size = f"{rows:,} {'rows' if model in TALL else 'variables'}"
    work = f"{model.__name__.replace('_', ' ')}, {size}, built in {building:.2g} s"
    report(work, f"{ours:.3g} s; CVXPY {theirs:.3g} s, {theirs / ours:.3g}×", "1×", ours <= theirs)


if __name__ == "__main__":
    for model in (*TALL, *WIDE):
        for rows in SIZES if model.__name__ in (sys.argv[1:] or [model.__name__]) else ():
            compare(model, rows)
