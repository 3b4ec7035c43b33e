"""Data that several test folders share: the paper's example, and generated preferences."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pyomo.environ as pyo

import marginlab as ml
from marginlab.solving import check, compile_model, natural_units
from marginlab_models import Cone

TABLE = pd.DataFrame(
    [
        ["High", 4, 2, 8],
        ["Low", 2, 2, 7],
        ["High", 3, 4, 3],
        ["Low", 2, 5, 2],
        ["Average", 8, 1, 1],
        ["Low", 4, 4, 4],
    ],
    index=[f"a{i}" for i in range(1, 7)],
    columns=["C1", "C2", "C3", "C4"],
)
PREFER = [("a1", "a2"), ("a1", "a4"), ("a1", "a5"), ("a1", "a6"), ("a3", "a4"), ("a5", "a4")]
LEVELS = {"C1": ["Low", "Average", "High"]}

SCORES = (
    pd.get_dummies(TABLE["C1"])[["High", "Average", "Low"]].join(TABLE.iloc[:, 1:]).astype(float)
)
DIFFERENCES = pd.DataFrame([SCORES.loc[a] - SCORES.loc[b] for a, b in PREFER])
CONE = Cone().ordinal(LEVELS["C1"])


def paper_problem(**changes):
    settings = {"prefer": PREFER, "ordinal": LEVELS, "scale": "none"} | changes
    return ml.DecisionProblem(settings.pop("table", TABLE), **settings)


def simulated_pairs(seed, actions, criteria, pairs, noise=0.0, integer=False):
    """A table, and pairs as a simulated decision maker with random weights orders them."""
    rng = np.random.default_rng(seed)
    scores = (
        rng.integers(0, 3, (actions, criteria)) / 2 if integer else rng.random((actions, criteria))
    )
    value = scores @ rng.uniform(0.2, 1, criteria)
    chosen = rng.integers(0, actions, (pairs, 2))
    lead = value[chosen[:, 0]] - value[chosen[:, 1]] + noise * rng.normal(size=pairs)
    chosen = np.where(lead[:, None] > 0, chosen, chosen[:, ::-1])
    keep = (chosen[:, 0] != chosen[:, 1]) & (np.abs(lead) > 0.02)
    return pd.DataFrame(scores, columns=[f"c{j}" for j in range(criteria)]), chosen[keep]


def simulated_differences(seed, pairs=30, criteria=4, **how):
    table, chosen = simulated_pairs(seed, max(pairs, 10), criteria, pairs, **how)
    return table.to_numpy()[chosen[:, 0]] - table.to_numpy()[chosen[:, 1]]


def values(variable):
    return np.array([entry.value for entry in variable.values()], dtype=float)


def least(objective, *rows):
    """The minimum by CVXPY with Clarabel."""
    return cp.Problem(cp.Minimize(objective), list(rows)).solve("CLARABEL")


def solved(model, solver=None, **settings):
    solution = ml.solve(model, solver, **settings)
    assert solution.status == "optimal", str(solution)
    return solution


def checked_as_it_stands(model, duals):
    """The solver layer's check of the values now in a whole model, with duals by constraint."""
    compiled = compile_model(model)
    program = compiled.program
    y = compiled.sense * np.array([duals.get(row, 0.0) for row in compiled.constraints])
    return check(program, natural_units(program), program.start, y)


def model_of(objective, *rows, bounds=(None, None)):
    """A model in x and y, from functions of the two."""
    m = pyo.ConcreteModel()
    m.x, m.y = pyo.Var(bounds=bounds), pyo.Var(bounds=bounds)
    m.rows = pyo.ConstraintList()
    for row in rows:
        m.rows.add(row(m.x, m.y))
    m.objective = pyo.Objective(expr=objective(m.x, m.y))
    return m
