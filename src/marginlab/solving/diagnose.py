"""Why a program has no optimum. Solvers' claims of infeasible and unbounded are checked here."""

from dataclasses import replace
from enum import Enum, auto

import numpy as np

from .adapters.base import Settings
from .problem_class import CONVEX, ProblemClass
from .program import Entries, Program, Vector, joined
from .scaling import Units
from .verify import TOLERANCE, Check, check


class Finding(Enum):
    INFEASIBLE = auto()
    UNBOUNDED = auto()
    HAS_OPTIMUM = auto()


def diagnose(program: Program, problem_class: ProblemClass, seconds: float) -> Finding | None:
    """What two checked LPs prove about a program in natural units, if anything.

    They leave out curved constraints and integrality, which keeps a proof of infeasibility valid.
    """
    relaxed = _linear_constraints(program)
    found = _solved(_with_elastic_rows(relaxed), seconds)
    if found is None or not found.proved:
        return None
    if found.objective > TOLERANCE / 100:
        return Finding.INFEASIBLE
    if problem_class not in CONVEX or (program.curved_rows < program.rows).any():
        return None

    rays = _descent_rays(program, relaxed)
    if (ray := _solved(rays, seconds)) is None or not ray.feasible:
        return None
    steep = ray.objective < -TOLERANCE * float(np.abs(rays.cost * ray.x).sum()) - 1e-12
    return Finding.UNBOUNDED if steep else Finding.HAS_OPTIMUM


def feasible_point(program: Program, seconds: float) -> Vector | None:
    """A point that meets the linear constraints, or comes as near as any does."""
    found = _solved(_with_elastic_rows(_linear_constraints(program)), seconds)
    return None if found is None else found.x[:-1]


def _solved(lp: Program, seconds: float) -> Check | None:
    from .adapters import highs  # most solves never get here

    claim = highs.solve(lp, Settings(seconds))
    return None if claim.x is None else check(lp, Units.ones(lp), claim.x, claim.y)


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
    capped = np.isfinite(program.upper)
    capped[program.powers.column] = True
    return replace(
        constraints,
        lower=np.where(np.isfinite(program.lower), 0.0, -1.0),
        upper=np.where(capped, 0.0, 1.0),
        row_lower=np.append(np.where(np.isfinite(program.row_lower), 0.0, -np.inf), np.zeros(n)),
        row_upper=np.append(np.where(np.isfinite(program.row_upper), 0.0, np.inf), np.zeros(n)),
        linear=joined([program.matrix, P._replace(row=P.row + m)]),
    ).plus_objective(program.cost)
