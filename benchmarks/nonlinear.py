"""Our Ipopt bridge beside Pyomo with Ipopt's executable, from the built model.

python benchmarks/nonlinear.py
"""

import shutil

import pyomo.environ as pyo

import marginlab as ml
import marginlab_models as mm
from cones import BUDGET, differences
from harness import report, timed
from plain_cones import logistic_loss, on_table


def logistic(m, w, leads):
    return logistic_loss(leads) + sum(x**2 for x in w)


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


def main():
    if not shutil.which("ipopt"):
        report("Ipopt", "its executable is not installed")
        return
    beside_executable("Hock and Schittkowski 71", hock_schittkowski_71())
    for objective in (logistic, sigmoid, every_function):
        for rows in (200, 5000):
            work = f"{objective.__name__.replace('_', ' ')}, {rows:,} × 10"
            beside_executable(work, on_table(differences(rows, 10), objective))
    beside_executable("Rosenbrock, 1,000 variables", rosenbrock(1000))
    beside_executable("a product of 100 variables", long_product(100))
    model = mm.soft_margin(differences(3000, 10), C=1, loss="logistic")
    beside_executable("soft_margin, logistic, 3,000 × 10", model)
    for steps in (300, 5000):
        beside_executable(f"pendulum, {steps:,} steps", pendulum(steps))


if __name__ == "__main__":
    main()
