"""Many smooth convex terms in few variables, under linear rows and cones, by Newton's method.

Each step solves the Taylor quadratic under the rows, and backtracks (Boyd and Vandenberghe, Convex
Optimization, 9.5). As cones, a likelihood would need several variables for each of its terms.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from .adapters.base import Settings
from .attempt import Job
from .checking.polish import polish
from .checking.verify import TOLERANCE, check
from .programs.problem_class import ProblemClass
from .programs.program import Cones, Entries, Mask, Program, Vector, totals
from .programs.scaling import Units
from .rewriting.reformulate import is_smooth_and_convex
from .solution import Solution, Status
from .solvers import find_solver

#: The fewest terms, in all and for each variable, and the most variables for a dense Hessian.
_MANY_TERMS, _TERMS_A_COLUMN, _MOST_COLUMNS = 200, 4, 300
_MOST_STEPS, _MOST_HALVINGS = 25, 30
#: A step this far below the point's size leaves an error of about its square.
_SHORT_STEP = 1e-6
#: A change this far below the objective is rounding.
_ROUNDING = 1e-13
#: With a unit diagonal, a Hessian whose least eigenvalue is above this has only one minimum.
_DEFINITE = 1e-8


class Smooth:
    """A smooth convex objective under the rows ``rest``: here, that of a program as it stands."""

    def __init__(self, program: Program) -> None:
        self.program, self.rest = program, replace(program, symbolic=())

    def value(self, x: Vector) -> float:
        return float(self.program.evaluate(x)[-1])

    def derivatives(self, x: Vector) -> tuple[Vector, Vector]:
        """The gradient and the dense Hessian."""
        m, n, slopes = self.program.rows, self.program.columns, self.program.jacobian(x)
        slopes = slopes.where(slopes.row == m)
        H = self.program.hessian(x, np.append(np.zeros(m), 1.0)).dense(n, n)
        return totals(slopes.column, slopes.value, n), H

    def in_whole(self, x: Vector, y: Vector) -> tuple[Vector, Vector]:
        """A point and duals of ``rest``, as those of the program that is to be solved."""
        return x, y


def has_many_terms(terms: int, columns: int) -> bool:
    return terms >= max(_MANY_TERMS, _TERMS_A_COLUMN * columns) and 0 < columns <= _MOST_COLUMNS


def solve_by_newton(program: Program, deadline: float) -> Solution | None:
    """The checked optimum; None if the method does not suit, or does not get there."""
    if not _suits(program):
        return None
    return minimise(Smooth(program), Job(program, ProblemClass.POWER, deadline))


def minimise(smooth: Smooth, job: Job) -> Solution | None:
    """The optimum, checked on the job's own program; None if the steps do not get there."""
    rest, has_cones = smooth.rest, len(smooth.rest.cones.row) > 0
    solver, units = find_solver("clarabel" if has_cones else "piqp"), Units.ones(rest)
    # Only these need curvature: the length of a cone follows from them.
    own = smooth.program.curved_columns | (not has_cones)
    start = np.zeros(rest.columns) if rest.start is None else np.nan_to_num(rest.start)
    x, seconds = start.clip(rest.lower, rest.upper), 0.0
    with np.errstate(all="ignore"):
        for count in range(1, _MOST_STEPS + 1):
            if (taylor := _taylor(smooth, x, own)) is None:
                return None
            claim = solver.solve(taylor, Settings(job.seconds_left))
            if claim.status is not Status.OPTIMAL or claim.x is None:
                return None
            # Clarabel leaves a cone's apex rough, so only a polished step can be short there.
            exact, seconds = check(taylor, units, claim.x, claim.y), seconds + claim.seconds
            exact = polish(taylor, units, exact) if has_cones else exact
            step = exact.x - x
            if np.abs(step[own]).max() <= _SHORT_STEP * np.abs(x[own]).max():
                if (exact := polish(taylor, units, exact)).y is None:
                    return None
                point = check(job.program, job.units, *smooth.in_whole(exact.x, exact.y))
                if not point.proved or point.error > TOLERANCE / 100:
                    return None
                figures: Any = {"iterations": count, "solver_seconds": seconds, "point": point}
                about = Status.OPTIMAL, solver.name, job.problem_class
                return Solution(*about, attempts=((solver.name, Status.OPTIMAL),), **figures)
            # The first step may have to go all the way, to meet the rows.
            is_inside = count > 1 or check(rest, units, x).feasible
            if not (length := _length(smooth, x, step) if is_inside else 1.0):
                return None
            x = x + length * step
    return None


def _suits(program: Program) -> bool:
    if not has_many_terms(len(program.symbolic), program.columns):
        return False
    if program.curves or len(np.setdiff1d(program.curved_rows[:-1], program.cones.row)):
        return False
    if program.curved_rows[-1] < program.rows:
        return False
    program = replace(program, cones=Cones())
    # One term shows a sum of kinks or norms for what it is.
    sample = replace(program, symbolic=program.symbolic[:1])
    return is_smooth_and_convex(sample) and is_smooth_and_convex(program)


def _taylor(smooth: Smooth, x: Vector, own: Mask) -> Program | None:
    """The rows with the objective's Taylor quadratic at x, if strictly convex in ``own``."""
    gradient, H = smooth.derivatives(x)
    balanced = (H / np.sqrt(np.outer(H.diagonal(), H.diagonal())))[np.ix_(own, own)]
    if not (np.isfinite(balanced).all() and np.isfinite(gradient).all()):
        return None
    if np.linalg.eigvalsh(balanced)[0] < _DEFINITE:
        return None
    i, j = H.nonzero()
    return smooth.rest.without_objective().plus_objective(gradient - H @ x, Entries(i, j, H[i, j]))


def _length(smooth: Smooth, x: Vector, step: Vector) -> float:
    """The longest of 1, ½, ¼, … that does not raise the objective."""
    now = smooth.value(x)
    lengths = (0.5**k for k in range(_MOST_HALVINGS))
    most = now + _ROUNDING * abs(now)
    return next((t for t in lengths if smooth.value(x + t * step) <= most), 0.0)
