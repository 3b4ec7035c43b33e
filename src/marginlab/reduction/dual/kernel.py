"""A convex QP over a box, with a dense Hessian and few equations: the shape of an SVM's dual.

Most variables end at a bound. So they are fixed there, a solver gets the others, and those whose
reduced cost has the wrong sign are set free (the decomposition of Osuna, Freund and Girosi, 1997).
Where the program has libsvm's form, sequential minimal optimization gives the first point.
"""

import time
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import lapack

from marginlab.errors import InputError
from marginlab.solving import (
    SMALL_OBJECTIVE,
    SMO,
    TIME_IS_UP,
    TOLERANCE,
    Check,
    Entries,
    Indices,
    ProblemClass,
    Products,
    Program,
    Solution,
    Status,
    Vector,
    libsvm,
    seconds_until,
    smo_settings,
)
from marginlab_models import check_quadratic_size, check_time

from ..generation import generate_rows
from ..programs.answer import SolveOptions, with_point
from ..rows.ids import union

#: The gap that Newton steps aim for, and the most of those steps.
_EXACT, _POLISH_STEPS = 1e-11, 6
#: With more free variables than this, Newton steps are spent only on a point that fails the check.
_CHEAP = 1000
#: libsvm's tolerance where it only has to say which variables are free.
_ROUGH = 1e-2


@dataclass(frozen=True, eq=False)
class KernelProgram:
    """min ½·scale·(f∘x)ᵀK(f∘x) + cost·x + constant, with E·x = rhs and lower ≤ x ≤ upper."""

    K: Vector
    factors: Vector
    scale: float
    cost: Vector
    constant: float
    lower: Vector
    upper: Vector
    E: Vector
    rhs: Vector

    @cached_property
    def libsvm_unit(self) -> float | None:
        """κ, if x / κ solves libsvm's C-SVC with ``factors`` as its labels."""
        f, cost = self.factors, self.cost
        fits = (
            len(self.E) == 1
            and set(f.tolist()) == {1.0, -1.0}
            and not (self.rhs.any() or self.lower.any())
            and (self.E[0] * f == self.E[0, 0] * f[0]).all()
            and (cost == cost[0]).all()
            and cost[0] < 0 < self.upper.min() * abs(self.E[0, 0])
        )
        return -float(cost[0]) / self.scale if fits else None

    def gradient(self, x: Vector) -> Vector:
        return self.scale * self.factors * (self.K @ (self.factors * x)) + self.cost

    def hessian(self, ids: Indices) -> Vector:
        H = self.K[np.ix_(ids, ids)]
        H *= self.factors[ids] * self.scale
        H *= self.factors[ids, None]
        return H

    def gains(self, x: Vector, reduced: Vector) -> Vector:
        """Each variable's part of the duality gap: its reduced cost times its way to a bound."""
        return np.abs(reduced) * np.where(reduced > 0, x - self.lower, self.upper - x)

    def check(self, x: Vector, y: Vector | None = None) -> tuple[Check, Vector]:
        """x with its duality gap, and the reduced costs."""
        x = np.clip(x, self.lower, self.upper)
        gradient = self.gradient(x)
        y = self._central_multiplier(gradient) if len(self.E) == 1 else y
        y = np.zeros(len(self.E)) if y is None else y
        objective, reduced = (gradient + self.cost) @ x / 2 + self.constant, gradient - y @ self.E
        missed = self.E @ x - self.rhs
        distance = self.gains(x, reduced).sum() + abs(y @ missed)
        terms = np.abs(self.E) @ np.abs(x)
        violation = (np.abs(missed) / np.where(terms > 0, terms, 1.0)).max(initial=0.0)
        gap = distance / (abs(objective) or SMALL_OBJECTIVE)
        figures = map(float, (objective, violation, objective - distance, gap))
        return Check(x, y, *figures), reduced

    def _central_multiplier(self, gradient: Vector) -> Vector:
        """The multiplier with the least gap: a weighted median, the middle one if several are."""
        used = self.E[0] != 0
        e, lower, upper = self.E[0, used], self.lower[used], self.upper[used]
        if not len(e):
            return np.zeros(1)
        kinks, rises = gradient[used] / e, np.abs(e) * (upper - lower)
        order = np.argsort(kinks)
        slope = np.cumsum(rises[order]) + e @ np.where(e > 0, lower, upper) - self.rhs[0]
        flat = 1e-12 * rises.sum()
        ends = np.minimum(np.searchsorted(slope, [-flat, flat]), len(order) - 1)
        return kinks[order[ends]].mean(keepdims=True)

    def free(self, x: Vector) -> Indices:
        near = 1e-9 * np.minimum(np.abs(x).max(), self.upper - self.lower)
        return np.flatnonzero((x > self.lower + near) & (x < self.upper - near))

    def restricted(self, ids: Indices, x: Vector) -> Program:
        """The program in the variables ``ids``, with all others held at x."""
        check_quadratic_size(len(ids))
        rest = x.copy()
        rest[ids] = 0.0
        gradient, H = self.gradient(rest) if rest.any() else self.cost, self.hessian(ids)
        H[np.diag_indices(len(ids))] /= 2
        (i, j), rows = np.triu_indices(len(ids)), len(self.E)
        terms = np.vstack([self.E[:, ids], gradient[ids]])
        row, column = terms.nonzero()
        return Program(
            self.lower[ids],
            self.upper[ids],
            np.zeros(len(ids), bool),
            self.rhs - self.E @ rest,
            self.rhs - self.E @ rest,
            Entries(row, column, terms[row, column]),
            Products(np.full(len(i), rows), i, j, H[i, j]),
            constant=float((gradient + self.cost) @ rest / 2 + self.constant),
        )


def solve_kernel(
    problem: KernelProgram, how: SolveOptions, guess: bool = True
) -> tuple[Solution, int]:
    """The checked solution, and how many variables its solver got."""
    size = len(problem.cost)
    if how.solver == SMO and problem.libsvm_unit is None:
        raise InputError(
            "solver='smo' solves only M3's form, and cannot follow edit or a builder that changes "
            "it. Use solver=None."
        )
    ids: Indices = np.arange(size)
    x, seconds = problem.lower, 0.0
    if guess and problem.libsvm_unit is not None:
        first, reduced, finished = _by_smo(problem, how)
        proved = first.status is Status.OPTIMAL and how.solver is None
        if how.solver == SMO or proved or time.monotonic() > how.deadline:
            return first, size
        assert first.point is not None
        # An unfinished run says little about any variable whose reduced cost is near 0.
        near = abs(problem.cost[0]) * (2 * _ROUGH if finished else 1.0)
        x, seconds = first.point.x, first.solver_seconds
        ids = union(problem.free(x), np.flatnonzero(np.abs(reduced) < near), np.arange(1))

    def solve(ids: Indices) -> tuple[Solution, Vector]:
        nonlocal x, seconds
        solution = how.solve(problem.restricted(ids, x))
        seconds += solution.solver_seconds
        if solution.status is not Status.OPTIMAL or solution.point is None:
            return replace(solution, objective=None, bound=None, point=None), np.zeros(0)
        x = x.copy()
        x[ids] = solution.point.x
        point, reduced = _polished(problem, *problem.check(x, solution.point.y))
        if not point.proved and len(ids) == size:  # then it stands on the solver layer's check
            return solution, reduced
        return with_point(solution, point), reduced

    def separate(answer: tuple[Solution, Vector], ids: Indices) -> Indices | None:
        (solution, reduced), point = answer, answer[0].point
        if len(ids) == size or solution.status is Status.LIMIT:
            return None
        if point is None:
            return np.arange(size)
        gains = problem.gains(x, reduced)
        gains[ids] = 0.0
        wrong = np.flatnonzero(gains > _EXACT * abs(point.objective))
        if point.error <= _EXACT or (point.proved and not len(wrong)):
            return None
        worst = wrong[np.argsort(-gains[wrong])[: max(len(ids), 20)]]
        return union(ids, worst) if len(wrong) else np.arange(size)

    last, ids, accepted = generate_rows(ids, solve, separate, how.deadline)
    solution = last[0]
    if not accepted and (solution.gap or 1.0) > TOLERANCE:
        solution = replace(solution, status=Status.LIMIT, message=f"{TIME_IS_UP}.")
    return replace(solution, solver_seconds=seconds), len(ids)


def _by_smo(problem: KernelProgram, how: SolveOptions) -> tuple[Solution, Vector, bool]:
    """libsvm's point, checked; its reduced costs; and whether libsvm came to an end."""
    size, unit, start = len(problem.cost), problem.libsvm_unit or 1.0, time.monotonic()
    # An iteration costs m, and the whole model that a poor guess leads to costs m³.
    guessing: dict[str, Any] = {"max_iter": size * max(30, size // 10)}
    guessing |= {"tol": _ROUGH} if how.solver else {}
    options = how.options if how.solver == SMO else guessing
    settings = smo_settings(options, size, seconds_until(how.deadline))
    x, iterations = libsvm(problem.K, problem.factors, problem.upper / unit, **settings)
    seconds, finished = time.monotonic() - start, iterations < settings["max_iter"]
    point, reduced = problem.check(x * unit)
    if how.solver == SMO or (how.solver is None and finished):
        point, reduced = _polished(problem, point, reduced, exactly=how.solver is None)
    status = Status.OPTIMAL if point.proved else Status.INACCURATE if finished else Status.LIMIT
    message = (
        f"SMO (libsvm) did not converge at C = {problem.upper.max() / unit:g}: after "
        f"{iterations:,} iterations the relative gap is {point.gap:.1e}, and at most {TOLERANCE:g} "
        "is accepted. Use solver='piqp', an interior-point solver, which a large C does not slow."
    )
    if time.monotonic() > how.deadline or (not finished and settings["max_iter"] < 100):
        message = f"{TIME_IS_UP}. {message}"
    solution = Solution(
        status,
        SMO,
        ProblemClass.QP,
        "" if point.proved else message,
        iterations=iterations,
        solver_seconds=seconds,
        attempts=((SMO, status),),
    )
    return with_point(solution, point), reduced, finished


def _polished(
    problem: KernelProgram, point: Check, reduced: Vector, exactly: bool = True
) -> tuple[Check, Vector]:
    """Newton steps that make the free variables' reduced costs 0.

    Wide bounds magnify rounding in those, and libsvm keeps K in single precision.
    """
    best, equations = (point, reduced), len(problem.E)
    for _ in range(_POLISH_STEPS):
        x, free = point.x, problem.free(point.x)
        if best[0].error <= _EXACT or (best[0].proved and (len(free) > _CHEAP or not exactly)):
            break
        gains = problem.gains(x, reduced)
        free = union(free, np.flatnonzero(gains > max(gains[free].max(initial=0.0), 1e-300)))
        if not len(free) or len(free) > 2 * len(problem.free(x)) + 20 or point.y is None:
            break
        check_time()
        H, E = problem.hessian(free), problem.E[:, free]
        H[np.diag_indices(len(free))] += 1e-12 * H.diagonal().max() + 1e-300
        _, solved, failed = lapack.dposv(H.T, np.c_[-reduced[free], E.T], overwrite_a=True)
        if failed:
            break
        missed = problem.rhs - problem.E @ x - E @ solved[:, 0]
        change = np.linalg.lstsq(E @ solved[:, 1:], missed)[0] if equations else np.zeros(0)
        x = x.copy()
        x[free] += solved[:, 0] + solved[:, 1:] @ change
        point, reduced = problem.check(x, point.y + change)
        best = min(best, (point, reduced), key=lambda pair: pair[0].error)
    return best
