"""Call a builder, read from its model how that can be solved, and solve it."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Hashable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyomo.environ as pyo

from marginlab.errors import InputError
from marginlab.solving import (
    CONVEX,
    SMO,
    TIME_IS_UP,
    Check,
    Compiled,
    Indices,
    Solution,
    Status,
    Vector,
    check_options,
    classify,
    compile_model,
    find_solver,
    least_norm,
    one_blas_thread,
    paused_collector,
    seconds_until,
    solve,
)
from marginlab_models import (
    Part,
    QuadraticForm,
    RowSet,
    TimeUp,
    deferring,
    enforced,
)

from .dual.kernel import solve_kernel
from .dual.representer import solve_in_span
from .engine.outer_approximation import solve_with_integers
from .engine.rounds import solve_rows
from .engine.selection import worth_reducing
from .engine.uniqueness import centred, is_strictly_convex
from .losses.parametric import NotReducible
from .memory import free_dropped, note_dropped
from .programs.answer import Answer, Route, SolvedRows, SolveOptions
from .programs.row_program import RowProgram
from .reading.kernel_model import KernelReading
from .reading.row_model import Reading, large_parts, resting_value

#: An indexed variable, and the names of those of its members that are meant.
Members = tuple[Any, Sequence[Hashable]]

#: From this many coefficients on, BLAS threads are worth limiting.
_LARGE = 100_000


@dataclass
class Result:
    """A builder's model, and what became of it."""

    solution: Solution
    #: It has every row and the optimum's values, though rows are built only when read.
    model: Any
    route: Route
    #: The weights that were asked for; NaN without an optimum.
    x: Vector
    #: Whether they are the only optimal ones. None if that was not asked, or is left open.
    unique: bool | None = None
    parts: Sequence[Part] = ()
    #: Unless the Pyomo model itself was solved: its arrays, and their solution.
    reading: Reading | None = None
    answer: Answer | None = None
    #: For a quadratic over a box, whose variables stand for rows: their reduced costs.
    reduced_costs: Vector | None = None
    #: About how many bytes of arrays the model holds.
    nbytes: int = 0

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        if self.nbytes and not is_finalizing() and self.nbytes > _LARGE:
            note_dropped(self.model, self.nbytes)
            vars(self).clear()
            free_dropped()

    @property
    def is_from_arrays(self) -> bool:
        """Whether the engine solved the rows, so that nothing read them one by one."""
        return self.answer is not None and bool(self.answer.batches)

    @property
    def row_sets(self) -> list[RowSet]:
        return [part for part in self.parts if isinstance(part, RowSet)]

    def solved_rows(self, part: RowSet) -> list[SolvedRows] | None:
        """What a call of ``add_rows`` came to, if the engine solved it."""
        if self.reading is None or self.answer is None or not self.answer.has_point:
            return None
        return self.reading.by_row_set(self.answer.families)[self.row_sets.index(part)]

    def is_unlisted(self, part: RowSet) -> bool:
        """Whether the engine took its rows straight from the driver's table."""
        return self.reading is not None and self.reading.rows[self.row_sets.index(part)].is_unlisted

    def whole_model(self) -> Any:
        for part in self.parts:
            part.build()
        return self.model

    def detached(self) -> Result:
        """A copy that can be pickled, which Pyomo models with local rules cannot."""
        point = self.solution.point
        answer = replace(self.answer, program=None) if self.answer else None
        answer = answer or Answer(self.solution, (), np.zeros(0) if point is None else point.x)
        return replace(self, model=None, parts=(), reading=None, answer=answer, nbytes=0)


def restore_model(build: Callable[[list[Part]], Any], detached: Result) -> Any:
    """The whole model of a detached result, built again and with its values."""
    answer = detached.answer
    assert answer is not None
    with deferring() as collected:
        model = build(collected)
        parts = [part for part in collected if part.block.model() is model]
        if answer.families:
            Reading(model, parts).load(answer.z, answer.families, None)
        for part in parts:
            part.build()
    if not answer.families:
        compiled = compile_model(model)
        compiled.load(answer.z[: compiled.program.columns])
    return model


def solve_model(
    build: Callable[[list[Part]], Any],
    weights: Callable[[Any, list[Part]], Members],
    how: SolveOptions,
    *,
    shortest: bool = False,
    central: str | None = None,
) -> Result:
    """Solve the model that ``build`` returns, on few rows where the model proves that valid.

    Args:
        build: Calls a builder and any edits. It is given the list that collects their parts.
        weights: Finds the variable of interest in the model.
        shortest: Among several optima, take the one where that has the least Euclidean norm.
        central: The name of an intercept, or of thresholds, to put in the middle of each range.
    """
    start = time.monotonic()
    check_options(how.solver, how.options)
    try:
        with paused_collector(), enforced(how.deadline), deferring() as collected:
            model = build(collected)
            if not isinstance(model, pyo.Block):
                raise InputError(
                    f"The builder must return a Pyomo model, not {type(model).__name__}."
                )
            parts = [part for part in collected if part.block.model() is model]
            members = weights(model, parts)
            try:
                result = _in_arrays(model, parts, members, how, shortest, central)
            except NotReducible as reason:
                result = _whole(model, parts, members, how, shortest, str(reason))
    except TimeUp:
        message = f"{TIME_IS_UP} before a solver had the model."
        solution = Solution(
            Status.LIMIT, find_solver(how.solver).name if how.solver else "no solver", None, message
        )
        result = Result(solution, None, Route("whole", "it could not be reduced"), np.zeros(0))
    # The loaded rows add their duals to this very object, so it is not replaced.
    object.__setattr__(result.solution, "seconds", time.monotonic() - start)
    return result


def _whole(
    model: Any, parts: list[Part], members: Members, how: SolveOptions, shortest: bool, reason: str
) -> Result:
    if how.solver == SMO:
        raise InputError(
            f"solver='smo' solves only M3's form, and cannot follow edit or a builder here: "
            f"{reason}. Use solver=None."
        )
    for part in parts:
        part.build()
    variables = [members[0][name] for name in members[1]]
    seconds = seconds_until(how.deadline)
    solution = solve(model, how.solver, time_limit=seconds, gap=how.gap, options=how.options)
    x, unique = np.full(len(variables), np.nan), None
    if how.accepts(solution):
        if shortest and solution.status is Status.OPTIMAL:
            solution, unique = least_norm(
                solution, variables, time_limit=seconds_until(how.deadline)
            )
        x = np.array(list(map(resting_value, variables)))
    rows = sum(len(part.data) for part in parts if isinstance(part, RowSet)) or None
    return Result(solution, model, Route("whole", reason, rows, rows), x, unique, parts)


def _in_arrays(
    model: Any,
    parts: list[Part],
    members: Members,
    how: SolveOptions,
    shortest: bool,
    central: str | None,
) -> Result:
    large = large_parts(model, parts)
    if len(large) == 1 and isinstance(form := large[0], QuadraticForm):
        return _by_decomposition(model, parts, form, members, how)
    if any(isinstance(part, QuadraticForm) for part in large) or how.solver == SMO:
        raise NotReducible("it has more than one dense quadratic or set of rows")

    reading = Reading(model, parts)
    problem = reading.problem
    if not problem.families or not problem.width:
        raise NotReducible("it has no rows, or no free variable in them")
    columns, values = reading.indexed_columns(*members)
    wanted = columns[columns >= 0]
    with one_blas_thread() if problem.count * problem.width > _LARGE else nullcontext():
        settled = not shortest or is_strictly_convex(problem, wanted)
        answer = _solve_rows(problem, how, None if settled else wanted)
        intercept = model.component(central) if central and answer.is_optimal else None
        if intercept is not None:
            places = reading.columns_of(list(intercept.values()))[0]
            for column in places[places >= 0]:
                answer = centred(problem, answer, column)

    compiled, point = reading.compiled, answer.solution.point
    if point is not None:
        x = (answer.z if answer.has_point else point.x)[: compiled.program.columns]
        point = replace(point, x=x, y=None if point.y is None else point.y[: compiled.program.rows])
    solution = _of_model(answer.solution, compiled, point)
    result = Result(
        solution, model, _route(problem, answer), values * np.nan, None, parts, reading, answer
    )
    result.nbytes = sum(family.rows.nbytes for family in problem.families)
    if answer.has_point:
        reading.load(answer.z, answer.families, solution)
        result.x = np.where(columns >= 0, answer.z[columns], values)
        result.unique = True if shortest and settled else answer.unique
    return result


def _solve_rows(problem: RowProgram, how: SolveOptions, shortest: Indices | None) -> Answer:
    base = problem.base
    if base.integer.any() and classify(base.with_integers_fixed(base.lower)) in CONVEX:
        smooth = not all(family.written for family in problem.families)
        if smooth or worth_reducing(problem.count, problem.width, problem.is_hard):
            return solve_with_integers(problem, how, shortest)
    if base.integer.any() and (how.gap or how.accept_limit or how.options):
        raise NotReducible("its search may stop early, at a point that must hold on every row")
    if how.solver is None and (answer := solve_in_span(problem, how.deadline)):
        return answer
    return solve_rows(problem, how, shortest)


def _of_model(solution: Solution, compiled: Compiled, point: Check | None) -> Solution:
    """Programs always minimise, and the model may maximise."""
    sense = compiled.sense
    figures = {name: getattr(solution, name) for name in ("objective", "bound")}
    signed: dict[str, Any] = {n: sense * v + 0.0 for n, v in figures.items() if v is not None}
    return replace(solution, compiled=compiled, point=point, **signed)


def _route(problem: RowProgram, answer: Answer) -> Route:
    used = sum(len(batch.weights) for batch in answer.batches)
    if answer.through_dual:
        loss = "one-kink" if problem.is_kinked else "smooth"
        reason = f"it is a separable quadratic with a {loss} loss, and has many variables"
        return Route("dual", reason, problem.count, used)
    if answer.is_whole:
        return Route("whole", answer.reason or "most of its rows matter", problem.count, used)
    return Route("reduced", "all of its rows follow one convex rule", problem.count, used)


def _by_decomposition(
    model: Any, parts: list[Part], form: QuadraticForm, members: Members, how: SolveOptions
) -> Result:
    reading = KernelReading(model, parts, form)
    kernel, (variable, names) = reading.problem, members
    with one_blas_thread():
        solution, used = solve_kernel(kernel, how)
    route = Route("reduced", "it is a convex quadratic over a box", len(kernel.cost), used)
    if used == len(kernel.cost):
        route = replace(route, kind="whole", reason="its solver took every multiplier at once")
    point = solution.point
    in_model = point and replace(point, x=reading.terms @ point.x)
    solution = _of_model(solution, reading.compiled, in_model)
    result = Result(solution, model, route, np.full(len(names), np.nan), None, parts)
    result.nbytes = kernel.K.nbytes
    if point is not None and solution.status is Status.OPTIMAL:
        prices = 0.0 if point.y is None else point.y @ kernel.E
        result.reduced_costs = kernel.gradient(point.x) - prices
        reading.load(point.x)
        if reading.box and variable is form.variable:
            result.x = point.x[np.asarray(names)]
        else:
            result.x = np.array([resting_value(variable[name]) for name in names])
    return result
