"""``solve``: any Pyomo model in, a checked Solution out."""

import time
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pyomo.environ as pyo

from marginlab.errors import InputError, SolverError
from marginlab_models import TIME_IS_UP, TimeUp, enforced, paused_collector

from .adapters.base import Settings
from .attempt import FINAL, Job
from .checking.verify import reduced_costs
from .first_try import GUESS
from .newton import solve_by_newton
from .programs.problem_class import CONVEX, ProblemClass, classify, continuous_class
from .programs.program import Program, Vector
from .reading.compile import Compiled, compile_model
from .readings import better_reading, lost_in_squares
from .rewriting.presolve import Presolved, with_balls_as_cones, with_shorter_cones
from .rewriting.reformulate import Reformulation, is_smooth_and_convex, reformulate
from .solution import GAP_REACHED, Solution, Status
from .solvers import (
    SolverChoice,
    find_solver,
    named_solver,
    preferred_solvers,
    suitable_solvers,
    what_would_work,
)
from .sum_of_norms import solve_sum_of_norms
from .time_limit import deadline_after


def solve(
    model: Any,
    solver: SolverChoice = None,
    *,
    time_limit: float | None = None,
    gap: float | None = None,
    options: Mapping[str, Any] | None = None,
    verbose: bool = False,
    raw: bool = False,
) -> Solution:
    """Solve a Pyomo model, check the answer, and load it into the model if it is feasible.

    ``solver=None`` chooses by problem class and size, and tries the next solver when one fails. A
    named solver is never replaced. It may also be an algorithm of your own: see ``Solver``.

    Args:
        time_limit: Seconds for the whole call; an hour by default.
        gap: Stop an integer search at this relative gap, such as 0.01. The status is then "limit",
            unless the gap has closed.
        options: They go to the named solver under its own names.
        verbose: Show the solver's log.
        raw: No rescaling and no polishing, so that the result shows what the solver does by itself.
    """
    start = time.monotonic()
    deadline = deadline_after(time_limit)
    check_options(solver, options)
    settings = Settings(0.0, dict(options or {}), verbose, gap=as_gap(gap))
    # An algorithm of the user's own may rely on a quadratic's matrix.
    is_own = solver is not None and find_solver(solver).adapter is not None
    try:
        with enforced(deadline):
            compiled = compile_model(model, squares="products" if is_own else "helpers", norms=True)
    except TimeUp:
        solution = _not_begun(solver)
    else:
        solution = solve_program(
            compiled.program, deadline, solver, settings, raw, compiled, may_read_again=True
        )
        if not raw and lost_in_squares(solution):
            solution = _without_expanding(solution, deadline, solver, settings)
        load(solution)
    return replace(solution, seconds=time.monotonic() - start)


def check_options(solver: SolverChoice, options: Any) -> None:
    if not isinstance(options, Mapping | None):
        raise InputError(f"options must map the solver's option names to values, not {options!r}.")
    if options and solver is None:
        raise InputError("Options belong to one solver, so name it with solver=.")


def as_gap(gap: Any) -> float:
    if gap is None:
        return 0.0
    if isinstance(gap, bool) or not isinstance(gap, Real) or not 0 <= float(gap) < 1:
        raise InputError(f"gap must be from 0 to below 1, such as 0.01 for 1%, not {gap!r}.")
    return float(gap)


def unchecked_point(program: Program, seconds: float, only_optimal: bool = False) -> Vector | None:
    """An interior-point solver's word on a convex program, for a guess that decides no answer."""
    conic = program.curves or (program.curved_rows < program.rows).any()
    settings = Settings(seconds, GUESS if len(program.cones.row) else {})
    claim = find_solver("clarabel" if conic else "piqp").solve(program, settings)
    if claim.x is None or (only_optimal and claim.status is not Status.OPTIMAL):
        return None
    return claim.x if np.isfinite(claim.x).all() else None


def _without_expanding(
    first: Solution, deadline: float, solver: SolverChoice, settings: Settings
) -> Solution:
    """Solve again, with a helper variable for each squared expression."""
    assert first.compiled is not None
    try:
        with enforced(deadline):
            compiled = compile_model(first.compiled.model, squares="symbolic")
        if not compiled.program.symbolic:
            return first
        second = solve_program(compiled.program, deadline, solver, settings, compiled=compiled)
    except (TimeUp, SolverError):  # such as a product that is convex only when multiplied out
        return first
    if second.status not in FINAL or second.problem_class not in CONVEX:
        return first
    seconds = first.solver_seconds + second.solver_seconds
    return replace(second, solver_seconds=seconds, attempts=first.attempts + second.attempts)


def solve_program(
    program: Program,
    deadline: float,
    solver: SolverChoice = None,
    settings: Settings | None = None,
    raw: bool = False,
    compiled: Compiled | None = None,
    *,
    explain: bool = True,
    may_read_again: bool = False,
) -> Solution:
    """Solve a program in arrays. ``compiled`` is the Pyomo model that it came from, if any.

    ``explain=False`` saves the solves that confirm a convex program infeasible or unbounded.
    ``may_read_again`` says that the program is all of the model, and nothing else.
    """
    try:
        with enforced(deadline), paused_collector() if program.symbolic else nullcontext():
            settings, earlier = settings or Settings(0.0), 0.0
            if program.symbolic and _is_ipopt(solver) and is_smooth_and_convex(program):
                # It is quickest without helpers, which then serve only for that proof.
                smooth = Job(program, ProblemClass.POWER, deadline, raw, explain=False)
                solution = _solve_job(smooth, solver, settings)
                if solution.status is Status.OPTIMAL or smooth.is_late:
                    return with_figures(replace(solution, compiled=compiled))
                earlier = solution.solver_seconds
            elif solver is None and not raw and (solved := solve_by_newton(program, deadline)):
                return with_figures(replace(solved, compiled=compiled))
            found = _reformulation(program, solver)
            handed = found.program if found else program
            problem_class = classify(handed)
            other = may_read_again and compiled and better_reading(compiled, handed, problem_class)
            if compiled and other:
                return solve_program(other.program, deadline, solver, settings, raw, other)
            smaller = Presolved(handed) if raw else _presolved(handed, problem_class, solver)
            job = Job(smaller.program, problem_class, deadline, raw, explain)
            if (norms := compiled.norms if compiled else 0) or found:
                job.own_objective = lambda z: _own_objective(program, smaller.point(z), norms)
            quick = solve_sum_of_norms(job) if solver is None and not raw else None
            solution = quick or _solve_job(job, solver, settings)
    except TimeUp:
        return _not_begun(solver)
    point = None if solution.status in (Status.INFEASIBLE, Status.UNBOUNDED) else solution.point
    if point is not None and smaller.program is not handed:
        y = None if point.y is None else smaller.duals(point.y)
        point = replace(point, x=smaller.point(point.x), y=y)
    if found and compiled:
        compiled = compiled.reformulated(found)
    elif found and point is not None:
        y = None if point.y is None else found.duals(found.program, point.x, point.y)
        point = replace(point, x=point.x[: program.columns], y=y)
    seconds = earlier + solution.solver_seconds
    return with_figures(replace(solution, compiled=compiled, point=point, solver_seconds=seconds))


def _presolved(program: Program, kind: ProblemClass, solver: SolverChoice) -> Presolved:
    # Other solvers would have to write the cones as quadratic rows again.
    if kind in CONVEX and (solver is None or find_solver(solver).package == "clarabel"):
        return with_balls_as_cones(program).then(with_shorter_cones)
    return with_shorter_cones(program)


def _own_objective(program: Program, x: Vector, norms: int) -> float:
    """The objective without helpers. The program's last columns stand for so many norms."""
    x, cones = x[: program.columns].copy(), program.cones
    if norms:
        s = replace(program, symbolic=()).evaluate(x)[cones.row] - program.row_lower[cones.row]
        x[-norms:] = cones.parts(s)[1][cones.is_head]
    return program.objective(x)


def solved_class(program: Program) -> ProblemClass:
    """The class that ``solver=None`` solves: with helper variables, where those ease it."""
    found = _reformulation(program, None)
    return classify(found.program if found else program)


def _not_begun(solver: SolverChoice) -> Solution:
    name = "no solver" if solver is None else find_solver(solver).name
    return Solution(Status.LIMIT, name, None, f"{TIME_IS_UP} while the model was being read.")


def _reformulation(program: Program, solver: SolverChoice) -> Reformulation | None:
    """The program with helper variables, if that removes kinks or shows it to be convex."""
    for disjunctions in (True, False):
        found = reformulate(program, disjunctions=disjunctions)
        if found and len(found.program.cones.row) and continuous_class(found.program) not in CONVEX:
            found = reformulate(program, disjunctions=disjunctions, cones=False)
        if found is None:
            break
        problem_class = classify(found.program)
        if not (found.piecewise or len(found.program.cones.row) or problem_class in CONVEX):
            break
        if solver is None:
            suits = bool(suitable_solvers(problem_class))
        else:
            suits = problem_class in find_solver(solver).classes
        # Without disjunctions, a local solver can still have the kinks as they are written.
        if suits or problem_class in CONVEX or program.integer.any():
            return found
    return None


def _is_ipopt(solver: SolverChoice) -> bool:
    return solver is not None and find_solver(solver).package == "cyipopt"


def _solve_job(job: Job, solver: SolverChoice, settings: Settings) -> Solution:
    if solver is not None:
        candidates = [named_solver(solver, job.problem_class)]
    else:
        candidates = preferred_solvers(job.problem_class, job.program)
    outcomes = job.attempts(candidates, settings)
    if not outcomes:
        raise SolverError(what_would_work(job.problem_class))
    last, message = outcomes[-1], outcomes[-1].message
    if last.status not in FINAL and message != GAP_REACHED:
        message = "; ".join(f"{o.solver} ended {o.status} ({o.message})" for o in outcomes) + "."
    if solver is not None and not (job.is_settled(last) or job.is_late):
        others = [name for name in suitable_solvers(job.problem_class) if name != last.solver]
        if others:
            message += f" With solver=None, others are tried: {', '.join(others)}."
    seconds = sum(outcome.solver_seconds for outcome in outcomes)
    attempts = tuple((outcome.solver, outcome.status) for outcome in outcomes)
    times: Any = {"solver_seconds": seconds, "reference_seconds": job.reference_seconds}
    return replace(last, message=message, attempts=attempts, **times)


def with_figures(solution: Solution) -> Solution:
    """The solution with its point's figures, in the model's own sense."""
    point, bound, figures = solution.point, solution.bound, dict[str, Any]()
    sense = solution.compiled.sense if solution.compiled else 1
    if point is not None:
        figures["violation"] = float(point.violation)
        if point.feasible or solution.status is not Status.LIMIT:
            figures |= {"objective": sense * point.objective + 0.0, "gap": point.gap}
        is_bound = point.y is None or (solution.problem_class in CONVEX and point.proved)
        bound = point.bound if is_bound and point.bound is not None else bound
    return replace(solution, bound=None if bound is None else sense * bound + 0.0, **figures)


def load(solution: Solution) -> None:
    """Put a feasible point into its model, and fill the suffixes ``dual`` and ``rc``."""
    compiled, point = solution.compiled, solution.point
    if compiled is None or point is None or not point.feasible:
        return
    compiled.load(point.x)
    for suffix in compiled.model.component_objects(pyo.Suffix, descend_into=False):
        if suffix.local_name in ("dual", "rc"):
            suffix.clear()
        if suffix.local_name == "dual":
            suffix.update(solution.duals)
        elif suffix.local_name == "rc" and point.y is not None:
            costs = compiled.sense * reduced_costs(compiled.program, point.x, point.y)[0] + 0.0
            suffix.update(zip(compiled.variables, costs.tolist(), strict=False))
