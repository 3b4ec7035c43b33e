"""Why a program has no optimum. Solvers' claims of infeasible and unbounded are checked here."""

from dataclasses import replace

import numpy as np

from .adapters import highs
from .adapters.base import Settings
from .problem_class import ProblemClass
from .program import Entries, Program, joined
from .scaling import Units
from .solution import Status
from .verify import TOLERANCE, check


def diagnose(program: Program, problem_class: ProblemClass, seconds: float) -> Status | None:
    """INFEASIBLE or UNBOUNDED with a checked proof, OPTIMAL if an optimum exists, else None.

    ``program`` is in natural units. Curved constraints are left out, which keeps a proof of
    infeasibility valid but rules out any other finding.
    """
    relaxed = _linear_constraints(program)
    settings = Settings(seconds)
    nearest = _with_elastic_rows(relaxed)
    claim = highs.solve(nearest, settings)
    if claim.x is None:
        return None
    found = check(nearest, Units.ones(nearest), claim.x, claim.y)
    if not found.proved:
        return None
    if found.objective > TOLERANCE / 100:
        return Status.INFEASIBLE
    if problem_class not in (ProblemClass.LP, ProblemClass.QP):
        return None

    rays = _descent_rays(program, relaxed)
    claim = highs.solve(rays, settings)
    if claim.x is None or not (ray := check(rays, Units.ones(rays), claim.x, claim.y)).feasible:
        return None
    steep = ray.objective < -TOLERANCE * float(np.abs(rays.cost * ray.x).sum()) - 1e-12
    return Status.UNBOUNDED if steep else Status.OPTIMAL


def _linear_constraints(program: Program) -> Program:
    curved = np.isin(np.arange(program.rows), program.curved_rows)
    return Program(
        program.lower,
        program.upper,
        np.zeros(program.columns, bool),
        np.where(curved, -np.inf, program.row_lower),
        np.where(curved, np.inf, program.row_upper),
        program.matrix,
    )


def _with_elastic_rows(program: Program) -> Program:
    """min t, where every row may miss its limits by t. A positive optimum proves infeasibility."""
    n = program.columns
    low, high = np.isfinite(program.row_lower), np.isfinite(program.row_upper)
    A, count = program.matrix, int(low.sum() + high.sum())
    below, above = A.where(low[A.row]), A.where(high[A.row])
    terms = [
        below._replace(row=(np.cumsum(low) - 1)[below.row]),
        Entries((np.cumsum(high) - 1 + low.sum())[above.row], above.column, -above.value),
        Entries(np.arange(count + 1), np.full(count + 1, n), np.ones(count + 1)),
    ]
    return Program(
        np.append(program.lower, 0.0),
        np.append(program.upper, np.inf),
        np.zeros(n + 1, bool),
        np.concatenate([program.row_lower[low], -program.row_upper[high]]),
        np.full(count, np.inf),
        joined(terms),
    )


def _descent_rays(program: Program, constraints: Program) -> Program:
    """min cost·d over the directions d that stay feasible for ever and meet no curvature."""
    m, n = program.rows, program.columns
    P = program.curvature(m)
    return replace(
        constraints,
        lower=np.where(np.isfinite(program.lower), 0.0, -1.0),
        upper=np.where(np.isfinite(program.upper), 0.0, 1.0),
        row_lower=np.append(np.where(np.isfinite(program.row_lower), 0.0, -np.inf), np.zeros(n)),
        row_upper=np.append(np.where(np.isfinite(program.row_upper), 0.0, np.inf), np.zeros(n)),
        linear=joined([program.matrix, P._replace(row=P.row + m)]),
    ).plus_objective(program.cost)
