"""Call a builder, read from its model how that can be solved, and solve it."""

import time
from collections.abc import Callable, Hashable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from marginlab.errors import InputError
from marginlab.solving import (
    CONVEX,
    SMO,
    Check,
    Compiled,
    Indices,
    Solution,
    Status,
    check_options,
    classify,
    find_solver,
    least_norm,
    one_blas_thread,
    seconds_until,
    solve,
)
from marginlab_models import (
    TIME_IS_UP,
    Part,
    QuadraticForm,
    RowSet,
    TimeUp,
    enforced,
    paused_collector,
)

from .dual.kernel import solve_kernel
from .dual.representer import solve_in_span
from .engine.outer_approximation import solve_with_integers
from .engine.rounds import solve_rows
from .engine.selection import worth_reducing
from .engine.uniqueness import centred, is_strictly_convex
from .programs.answer import Answer, SolveOptions
from .programs.row_program import RowProgram
from .reading.base import Build, large_parts, resting_value, unbuilt_model
from .reading.kernel_model import KernelReading
from .reading.row_model import Reading
from .result import Result
from .route import NotReducible, Route

#: An indexed variable, and the names of those of its members that are meant.
Members = tuple[Any, Sequence[Hashable]]

#: From this many coefficients on, BLAS threads are worth limiting.
_LARGE = 100_000


def solve_model(
    build: Build,
    weights: Callable[[Any, list[Part]], Members],
    how: SolveOptions,
    *,
    shortest: bool = False,
    central: str | None = None,
) -> Result:
    """Solve the model that ``build`` returns, on few rows where the model proves that valid.

    Args:
        weights: Finds the variable of interest, given the model and its parts.
        shortest: Among several optima, take the one where that has the least Euclidean norm.
        central: The name of an intercept, or of thresholds, to put in the middle of each range.
    """
    start = time.monotonic()
    check_options(how.solver, how.options)
    try:
        with paused_collector(), enforced(how.deadline):
            model, parts = unbuilt_model(build)
            result = _Task(model, parts, *weights(model, parts), how, shortest, central).solve()
    except TimeUp:
        solver = find_solver(how.solver).name if how.solver else "no solver"
        message = f"{TIME_IS_UP} before a solver had the model."
        route = Route("whole", "it could not be reduced")
        result = Result(Solution(Status.LIMIT, solver, None, message), None, route, np.zeros(0))
    result.build = build
    # The loaded rows add their duals to this very object, so it is not replaced.
    object.__setattr__(result.solution, "seconds", time.monotonic() - start)
    return result


@dataclass
class _Task:
    """A model, what is wanted of it, and the three ways to solve it."""

    model: Any
    parts: list[Part]
    variable: Any
    names: Sequence[Hashable]
    how: SolveOptions
    shortest: bool
    central: str | None

    def solve(self) -> Result:
        try:
            large = large_parts(self.model, self.parts)
            forms = [part for part in large if isinstance(part, QuadraticForm)]
            if forms and len(large) == 1:
                return self._by_decomposition(forms[0])
            if forms or self.how.solver == SMO:
                raise NotReducible("it has more than one dense quadratic or set of rows")
            return self._by_rows()
        except NotReducible as reason:
            return self._whole(str(reason))

    def _whole(self, reason: str) -> Result:
        """Build every part, and hand the Pyomo model to a solver."""
        model, parts, how = self.model, self.parts, self.how
        if how.solver == SMO:
            raise InputError(
                f"solver='smo' solves only M3's form, and cannot follow edit or a builder here: "
                f"{reason}. Use solver=None."
            )
        for part in parts:
            part.build()
        variables = [self.variable[name] for name in self.names]
        seconds = seconds_until(how.deadline)
        solution = solve(model, how.solver, time_limit=seconds, gap=how.gap, options=how.options)
        x, unique = np.full(len(variables), np.nan), None
        if how.accepts(solution):
            if self.shortest and solution.status is Status.OPTIMAL:
                seconds = seconds_until(how.deadline)
                solution, unique = least_norm(solution, variables, time_limit=seconds)
            x = np.array(list(map(resting_value, variables)))
        rows = sum(len(part.data) for part in parts if isinstance(part, RowSet)) or None
        return Result(solution, model, Route("whole", reason, rows, rows), x, unique, parts)

    def _by_rows(self) -> Result:
        """Read the rows as arrays, and solve on as few of them as will do."""
        reading = Reading(self.model, self.parts)
        problem, compiled = reading.problem, reading.compiled
        if not problem.families or not problem.width:
            raise NotReducible("it has no rows, or no free variable in them")
        columns, values = reading.indexed_columns(self.variable, self.names)
        wanted = columns[columns >= 0]
        with one_blas_thread() if problem.count * problem.width > _LARGE else nullcontext():
            is_unique = self.shortest and is_strictly_convex(problem, wanted)
            shortest = wanted if self.shortest and not is_unique else None
            answer = self._centred(reading, _solve_row_program(problem, self.how, shortest))

        solution = _of_model(answer.solution, compiled, _in_base(answer, compiled))
        route, x = _route(problem, answer), values * np.nan
        result = Result(solution, self.model, route, x, None, self.parts, reading, answer)
        result.nbytes = sum(family.rows.nbytes for family in problem.families)
        if answer.has_point:
            reading.load(answer.z, answer.families, solution)
            result.x = np.where(columns >= 0, answer.z[columns], values)
            result.unique = is_unique or answer.unique
        return result

    def _centred(self, reading: Reading, answer: Answer) -> Answer:
        intercept = self.model.component(self.central) if self.central else None
        if intercept is not None and answer.is_optimal:
            columns = reading.columns_of(list(intercept.values()))[0]
            for column in columns[columns >= 0]:
                answer = centred(reading.problem, answer, column)
        return answer

    def _by_decomposition(self, form: QuadraticForm) -> Result:
        """Read a dense quadratic as an array, and solve in as few of its variables as will do."""
        reading = KernelReading(self.model, self.parts, form)
        kernel = reading.problem
        with one_blas_thread():
            solution, used = solve_kernel(kernel, self.how)
        route = Route("reduced", "it is a convex quadratic over a box", len(kernel.cost), used)
        if used == len(kernel.cost):
            route = replace(route, kind="whole", reason="its solver took every multiplier at once")
        point = solution.point
        in_model = point and replace(point, x=reading.terms @ point.x)
        solution = _of_model(solution, reading.compiled, in_model)
        x = np.full(len(self.names), np.nan)
        result = Result(solution, self.model, route, x, None, self.parts, nbytes=kernel.K.nbytes)
        if point is not None and solution.status is Status.OPTIMAL:
            from_rows = 0.0 if point.y is None else point.y @ kernel.E
            result.reduced_costs = kernel.gradient(point.x) - from_rows
            reading.load(point.x)
            if reading.box and self.variable is form.variable:
                result.x = point.x[np.asarray(self.names)]
            else:
                result.x = np.array([resting_value(self.variable[name]) for name in self.names])
        return result


def _solve_row_program(problem: RowProgram, how: SolveOptions, shortest: Indices | None) -> Answer:
    base = problem.base
    if base.integer.any():
        has_many_rows = worth_reducing(problem.count, problem.width, problem.is_hard)
        is_convex = classify(base.with_integers_fixed(base.lower)) in CONVEX
        if is_convex and (has_many_rows or not problem.can_be_written):
            return solve_with_integers(problem, how, shortest)
        if how.gap or how.accept_limit or how.options:
            raise NotReducible("its search may stop early, at a point that must hold on every row")
    if how.solver is None and (answer := solve_in_span(problem, how.deadline)):
        return answer
    return solve_rows(problem, how, shortest)


def _in_base(answer: Answer, compiled: Compiled) -> Check | None:
    """The answer's point in the variables and constraints of the compiled base alone."""
    if (point := answer.solution.point) is None:
        return None
    x = (answer.z if answer.has_point else point.x)[: compiled.program.columns]
    return replace(point, x=x, y=None if point.y is None else point.y[: compiled.program.rows])


def _of_model(solution: Solution, compiled: Compiled, point: Check | None) -> Solution:
    """Programs always minimise, and the model may maximise."""
    figures = {name: getattr(solution, name) for name in ("objective", "bound")}
    signed = {name: float(compiled.sense * v + 0.0) for name, v in figures.items() if v is not None}
    return replace(solution, compiled=compiled, point=point, **signed)  # type: ignore[arg-type]


def _route(problem: RowProgram, answer: Answer) -> Route:
    used = sum(len(batch.weights) for batch in answer.batches)
    if answer.through_dual:
        loss = "one-kink" if problem.is_kinked else "smooth"
        reason = f"it is a separable quadratic with a {loss} loss, and has many variables"
        return Route("dual", reason, problem.count, used)
    if answer.is_whole:
        return Route("whole", answer.reason or "most of its rows matter", problem.count, used)
    return Route("reduced", "all of its rows follow one convex rule", problem.count, used)
