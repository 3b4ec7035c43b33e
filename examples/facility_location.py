"""A weak and a strong formulation of uncapacitated facility location, on three solvers.

    python examples/facility_location.py                    on this machine
    python examples/facility_location.py tcp://HOST:8786    on that Dask scheduler

Both have the same integer points, but the strong one's relaxation is far tighter.
"""

import sys

import numpy as np
import pyomo.environ as pyo

import marginlab as ml


def towns(n, seed):
    """n sites and 3n customers in the unit square. Serving a customer costs the distance."""
    rng = np.random.default_rng(seed)
    sites, customers = rng.uniform(size=(n, 1, 2)), rng.uniform(size=(3 * n, 2))
    return {"opening": rng.uniform(0.5, 1, n), "serving": np.linalg.norm(sites - customers, axis=2)}


def _unlinked(opening, serving):
    """Open sites (y), and assign each customer (x). Nothing ties x to y yet."""
    m = pyo.ConcreteModel("facility_location")
    m.sites, m.customers = (pyo.RangeSet(0, size - 1) for size in serving.shape)
    m.y = pyo.Var(m.sites, within=pyo.Binary)
    m.x = pyo.Var(m.sites, m.customers, within=pyo.NonNegativeReals)
    m.served = pyo.Constraint(m.customers, rule=lambda m, j: sum(m.x[:, j]) == 1)
    m.cost = pyo.Objective(
        expr=sum(opening[i] * m.y[i] for i in m.sites) + sum(serving[k] * m.x[k] for k in m.x)
    )
    return m


def weak(opening, serving):
    """One row a site: Σⱼ xᵢⱼ ≤ (the number of customers) yᵢ."""
    m = _unlinked(opening, serving)
    m.link = pyo.Constraint(m.sites, rule=lambda m, i: sum(m.x[i, :]) <= len(m.customers) * m.y[i])
    return m


def strong(opening, serving):
    """One row for each site and customer: xᵢⱼ ≤ yᵢ."""
    m = _unlinked(opening, serving)
    m.link = pyo.Constraint(m.sites, m.customers, rule=lambda m, i, j: m.x[i, j] <= m.y[i])
    return m


if __name__ == "__main__":
    study = ml.Study(
        instances={"generator": towns, "n": [10, 15, 20], "seed": [0, 1, 2]},
        formulations=[weak, strong],
        solvers=["highs", "scip", "glpk"],  # pip install pyscipopt; apt install glpk-utils
        time_limit=10,
        name="facility location",
    )
    results = study.run(scheduler=sys.argv[1]) if sys.argv[1:] else study.run(workers=1)
    for measure in ("time", "nodes"):
        print(results.summary(compare="formulation", measure=measure).round(3).to_string(), "\n")
    print("Wrote", *results.write(compare="formulation"))
