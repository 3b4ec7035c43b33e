"""Among many optima, take the one of least Euclidean norm, which no solver's path can change."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from marginlab_models import TimeUp, check_time, enforced

from ..checking.verify import TOLERANCE, Check, check, objective_size
from ..programs.problem_class import CONVEX, ProblemClass, classify
from ..programs.program import Entries, Indices, Program, Vector
from ..programs.scaling import natural_units
from ..rewriting.reformulate import reformulate
from ..solution import Solution, Status
from ..solve import load, solve_program, with_figures
from ..solvers import preferred_solvers
from ..time_limit import deadline_after
from .active_set import shortest_by_active_set
from .elimination import without_equations, without_slacks
from .optimal_face import equations_settle, optimal_face

#: The weights of the squared norm beside the objective, each relative to its size at the optimum.
_PENALTIES = (1e-2, 1e-4, 1e-6, TOLERANCE / 10)
#: Points that differ by less than this, relative to their size, are one optimum.
_SAME = 1e-7
#: Columns² · (rows + columns) of a face whose dense decomposition takes about half a second.
_MOST_DENSE_WORK = 1e9

_NOT_SHORTEST = "an optimum, but not shown to be the one of least norm"


def least_norm(
    solution: Solution, variables: Iterable[Any], *, time_limit: float | None = None
) -> tuple[Solution, bool | None]:
    """Load the optimum at which ``variables`` are shortest, and say whether they were unique.

    Integer variables keep their values. The flag is None where uniqueness is left open. If time or
    precision runs out, the given optimum stays and the message says so. This stage always runs on
    the embedded solvers.
    """
    compiled = solution.require_optimal().compiled
    assert compiled is not None
    columns, deadline = compiled.columns_of(variables), deadline_after(time_limit)
    solution, unique = shortest_optimum(solution, compiled.program, columns[columns >= 0], deadline)
    load(solution)
    return solution, unique


def shortest_optimum(
    solution: Solution, program: Program, columns: Indices, deadline: float
) -> tuple[Solution, bool | None]:
    """As ``least_norm``, for some columns of a program in arrays."""
    start, first, mixed = time.monotonic(), solution.point, bool(program.integer.any())
    assert first is not None
    if mixed:
        program = program.with_integers_fixed(first.x)
    if (classify(program) if mixed else solution.problem_class) not in CONVEX:
        return solution, None

    try:
        with enforced(deadline):
            best, unique = _choose(program, first, columns, deadline)
    except TimeUp:
        best, unique = None, None
    if best is None:
        solution = replace(solution, message=_NOT_SHORTEST)
    else:
        found = with_figures(replace(solution, point=best))
        solution = replace(found, bound=solution.bound, gap=solution.gap if mixed else best.gap)
    solution = replace(solution, seconds=solution.seconds + time.monotonic() - start)
    return solution, None if mixed and unique else unique


def _choose(
    program: Program, given: Check, columns: Indices, deadline: float
) -> tuple[Check | None, bool | None]:
    if found := reformulate(program):  # its solver took the nonlinear terms as they are written
        best, unique = _choose(found.program, replace(given, y=None), columns, deadline)
        if best is None or best.y is None:
            return None, None
        y = found.duals(found.program, best.x, best.y)
        return replace(best, x=best.x[: program.columns], y=y), unique
    first = given if given.y is not None else _optimum(program, deadline)
    if first is None:
        return None, None
    search = _Search(program, first, columns, deadline)
    if equations_settle(search.face, columns):
        return first, True
    for x in search.candidates():
        if (best := search.as_optimum(x)) is not None:
            return best, search.is_first(best.x) and search.is_single_point()
    return None, None


def _optimum(program: Program, deadline: float, solver: str | None = None) -> Check | None:
    check_time()
    found = solve_program(program, deadline, solver, explain=False)
    return found.point if found.status is Status.OPTIMAL else None


@dataclass
class _Search:
    """A convex program with one checked optimum, from which to look for the shortest."""

    program: Program
    first: Check
    columns: Indices
    deadline: float

    def __post_init__(self) -> None:
        self.units = natural_units(self.program)
        self.face = optimal_face(self.program, self.units, self.first)

    def candidates(self) -> Iterator[Vector]:
        """Points that no optimum is shorter than. Any that is itself an optimum is the answer."""
        x = self.first.x
        if not x[self.columns].any():
            yield x
        yield from self._shortest_on_face()
        # The face can be empty by rounding, or too large where duals are near 0. A small multiple
        # of the norm in the objective needs neither duals nor equations, and for an LP it is exact
        # once small enough.
        size = objective_size(self.first.objective, self.units)
        for penalty in _PENALTIES:
            penalised = _plus_squares(self.program, self.columns, x, penalty * size)
            if (found := _optimum(penalised, self.deadline)) is None:
                return
            yield (x := found.x)

    def _shortest_on_face(self) -> Iterator[Vector]:
        """The face's shortest point by each of several methods, the quickest first."""
        face, stays, restore = without_slacks(self.face, self.first.x, self.columns)
        x, columns = self.first.x[stays], (np.cumsum(stays) - 1)[self.columns[stays[self.columns]]]
        program = _plus_squares(face, columns, x, 1.0)
        if (found := shortest_by_active_set(program)) is not None:
            yield restore(found.x)
        is_small = face.columns**2 * (face.rows + face.columns) <= _MOST_DENSE_WORK
        has_other_way = is_small and not len(face.curved_rows)
        solver = preferred_solvers(ProblemClass.QP, program)[0].name if has_other_way else None
        if (found := _optimum(program, self.deadline, solver)) is not None:
            yield restore(found.x)
        # Nearly dependent equations defeat every solver, but not a singular value decomposition.
        if has_other_way:
            smaller, centre, basis = without_equations(face, x)
            size = float(x[columns] @ x[columns]) or 1.0
            B, H = basis[columns], 2 / size * basis[columns].T @ basis[columns]
            i, j = np.nonzero(H)
            program = replace(
                smaller.plus_objective(2 / size * centre[columns] @ B, Entries(i, j, H[i, j])),
                constant=float(centre[columns] @ centre[columns]) / size,
            )
            if (found := _optimum(program, self.deadline)) is not None:
                yield restore(centre + basis @ found.x)

    def as_optimum(self, x: Vector) -> Check | None:
        """The point, if it is feasible and as good as the first optimum."""
        found = check(self.program, self.units, x, self.first.y)
        if not found.proved:
            # The first duals' rounding counts for more at another point, but their bound holds.
            found = check(self.program, self.units, x, bound=self.first.bound)
        return replace(found, y=self.first.y) if found.proved else None

    def is_first(self, x: Vector) -> bool:
        first = self.first.x[self.columns]
        return bool(np.abs(x[self.columns] - first).max() <= _SAME * (np.abs(first).max() or 1.0))

    def is_single_point(self) -> bool | None:
        """Whether the face has no extent in the columns. If it has, a random direction sees it."""
        direction = np.zeros(self.face.columns)
        direction[self.columns] = np.random.default_rng(0).normal(size=len(self.columns))
        direction /= np.abs(self.first.x[self.columns]).max() or 1.0
        for sign in (1, -1):
            far = solve_program(self.face.plus_objective(sign * direction), self.deadline)
            if far.status is Status.UNBOUNDED:
                return False
            if far.status is not Status.OPTIMAL or far.point is None:
                return None
            if not self.is_first(far.point.x):
                return False
        return True


def _plus_squares(program: Program, columns: Indices, x: Vector, size: float) -> Program:
    """The program with a multiple of the columns' squared norm added, which is ``size`` at x."""
    weight = size / (float(x[columns] @ x[columns]) or 1.0)
    squares = Entries(columns, columns, np.full(len(columns), 2 * weight))
    return program.plus_objective(np.zeros(program.columns), squares)
