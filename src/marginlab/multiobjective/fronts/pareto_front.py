"""``pareto_front``: from a source to its method, and from the method's points to the result."""

import logging
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import moocore
import numpy as np
import pandas as pd

from marginlab.errors import InputError
from marginlab.files import match_names
from marginlab.preferences import DecisionProblem, as_names
from marginlab.solving import (
    TIME_IS_UP,
    NotOptimal,
    ProblemClass,
    SolverChoice,
    Status,
    check_options,
    current_deadline,
    is_time_limit,
    limited_to,
    one_blas_thread,
    require_time,
    seconds_until,
)
from marginlab_models import as_positive

from ..feasible_set import FeasibleSet
from ..knapsack import Knapsack
from ..objectives import check_objective_count
from .dual_benson import DualBenson
from .dynamic_program import DynamicProgram
from .linear_subproblem import LinearSubproblem
from .method import Method, ranges_of
from .result import ParetoFront
from .subproblem import Answer, Subproblem
from .tamby_vanderpooten import TambyVanderpooten
from .weight_space import TIE

log = logging.getLogger("marginlab")

INTERRUPTED = "It was interrupted."
#: The seconds that a dynamic program has to itself, and the points that are worth half of the time.
_HEAD_START, _FIRST_POINTS = 1.0, 50
#: ``supported`` gets at least this long, which is enough for all but very large fronts.
_LEAST_SECONDS = 1.0


def pareto_front(
    source: Any,
    objectives: Any = None,
    minimize: Any = (),
    solver: SolverChoice = None,
    time_limit: float | None = None,
    *,
    resolution: float | None = None,
    options: Mapping[str, Any] | None = None,
) -> ParetoFront:
    """The points that no feasible point beats on one objective without losing on another.

    An integer model gives all of them, a linear continuous one its extreme points, and any other an
    approximation with a stated error. A time limit or Ctrl-C returns the points so far. Inside
    ``with ml.progress():`` it shows how far it is.

    An integer model's objectives are counted in their largest common unit, such as 0.05 or 1/3.
    That is exact up to 15 digits, though a decimal coefficient's 14th is taken for rounding, and
    in a nonlinear model for coefficients up to 10⁶ units. Past that, the result states its
    resolution. A solver's bound is trusted to seven digits, and beyond them only infeasibility is.
    Rows with coefficients over 10⁷ units are split into digits, at four or more solves a point.

    Args:
        source: A Knapsack, a DataFrame with a row for each action, a DecisionProblem, or a Pyomo
            model, which is left as it is.
        objectives: The names of those to use; all by default. For a model also its components, or
            expressions by name.
        minimize: The objectives on which less is better. A Pyomo Objective keeps its own sense.
        solver: For the subproblems. Without one, a plain knapsack goes to a dynamic program.
        time_limit: In seconds, for the whole call. ``supported`` gets what is left of them, and
            at least a tenth of them, or a second.
        resolution: Settle for an approximation within this share of each objective's range. Where
            the front is a continuum, the default is 0.001 for a convex model with two objectives,
            and 0.01 with more. For other models it is 0.005, 0.05 with three, and 0.1 with more.
        options: For the named solver.
    """
    check_options(solver, options)
    if resolution is not None and as_positive(resolution, "resolution") >= 1:
        raise InputError(f"resolution is a share of each range, such as 0.01, not {resolution}.")
    with limited_to(time_limit), one_blas_thread():
        if isinstance(source, pd.DataFrame | DecisionProblem):
            front = _of_table(source, objectives, minimize)
        else:
            if isinstance(source, Knapsack):
                objectives = _chosen(objectives, source.profits.index.tolist())
            feasible = FeasibleSet(source, objectives, minimize, None, solver, options)
            front = front_of(feasible, resolution and float(resolution))
        if time_limit is None:
            return front
        left = max(seconds_until(current_deadline()), float(time_limit) / 10, _LEAST_SECONDS)
        return replace(front, seconds_left=left)


def front_of(feasible: FeasibleSet, share: float | None = None) -> ParetoFront:
    """By the method that suits the model. ``share`` is the resolution to settle for."""
    subproblem = (LinearSubproblem if feasible.is_linear else Subproblem)(feasible)
    method = (DualBenson if subproblem.is_convex else TambyVanderpooten)(subproblem, share)
    dynamic = None if feasible.solver or share else DynamicProgram.of(subproblem)
    stopped = _run(method, dynamic)
    if dynamic and dynamic.finished:
        return _result(subproblem, dynamic, dynamic.found(), "")
    answers = method.found() + (dynamic.found() if dynamic and not method.finished else [])
    return _result(subproblem, method, answers, stopped)


def _chosen(objectives: Any, names: list[Any]) -> list[Any]:
    if objectives is not None:
        names = list(dict.fromkeys(match_names(as_names(objectives), names, "objective")))
    if len(names) < 2:
        raise InputError(f"A front needs two or more objectives, not {len(names)}.")
    return names


def _of_table(source: Any, objectives: Any, minimize: Any) -> ParetoFront:
    if isinstance(source, pd.DataFrame):
        names = _chosen(objectives, source.columns.tolist())
        minimized = match_names(as_names(minimize), source.columns, "objective")
        table = source if objectives is None else source[names]
        source = DecisionProblem(table, minimize=[name for name in minimized if name in names])
    elif as_names(minimize):
        raise InputError("minimize= does not go with a DecisionProblem, which has its own.")
    criteria, table = source.criteria, source.table
    if source.upper is not None:
        raise InputError("A front needs exact scores, and this table has intervals.")
    names = _chosen(objectives, criteria.names)
    check_objective_count(len(names))
    if undirected := [name for name in names if name in (*criteria.free, *criteria.nominal)]:
        raise InputError(
            f"{undirected[0]!r} has no better direction, so it cannot be an objective."
        )
    columns = [criteria.names.index(name) for name in names]
    gains = (criteria.scores(table) * np.sign(criteria.unit))[:, columns]
    rows = np.flatnonzero(moocore.is_nondominated(gains, maximise=True, keep_weakly=True))
    rows = rows[np.lexsort(-gains[rows].T[::-1])]
    points = table.iloc[rows, columns]
    minimized = [name for name in names if name in criteria.minimized]
    exact = pd.Series(0.0, points.columns, name="resolution")
    return ParetoFront(points, None, minimized, "table", exact, "comparison", 0, "", gains[rows])


def _run(method: Method, dynamic: Method | None) -> str:
    """Step until one of them has finished. Returns why not, if neither has.

    A dynamic program may have no points before its end, or give up. So once it takes long, the
    other method gets half of the time for its first points, and then a tenth.
    """
    steps, others = method.steps(), dynamic and dynamic.steps()
    owed = -min(_HEAD_START, (current_deadline() - time.monotonic()) / 4)
    searched = 0
    try:
        while not (method.finished or (dynamic and dynamic.finished)):
            require_time("searching")
            began = time.monotonic()
            if others and owed < 0:
                if (state := next(others, None)) is None:
                    others = None
                owed += time.monotonic() - began
            else:
                state, searched = next(steps, None), searched + 1
                owed -= (time.monotonic() - began) * (1 if searched < _FIRST_POINTS else 9)
            if state:
                log.info(state)
    except KeyboardInterrupt:
        return INTERRUPTED
    except NotOptimal as error:
        if (error.solution is None and is_time_limit(error)) or TIME_IS_UP in str(error):
            return "The time limit was reached."
        status = error.solution and error.solution.status
        if status in (Status.INFEASIBLE, Status.UNBOUNDED) or not method.found():
            raise
        return str(error)
    return ""


def _result(
    subproblem: Subproblem, method: Method, answers: list[Answer], stopped: str
) -> ParetoFront:
    # Rounding must not decide the order of points that tie on the first objective.
    grain = np.where(subproblem.whole, 1.0, TIE * ranges_of(answers)) if answers else 1.0
    by_point = {tuple(-np.round(answer.y / grain)): answer for answer in answers}
    answers = [by_point[point] for point in sorted(by_point)]
    feasible = subproblem.feasible
    names = pd.Index(feasible.names, tupleize_cols=False)
    index = pd.RangeIndex(len(answers), name="point")
    Y = np.array([answer.y for answer in answers]).reshape(len(index), len(names))
    X = np.array([answer.x for answer in answers]).reshape(len(index), subproblem.program.columns)
    linear = subproblem.problem_class is ProblemClass.LP
    kind = "linear" if linear else "curved" if subproblem.is_convex else "discrete"
    proved = method.finished and subproblem.is_global
    return ParetoFront(
        pd.DataFrame(subproblem.in_users_units(Y), index, names),
        pd.DataFrame(feasible.decisions(X), index, feasible.labels),
        feasible.minimize,
        "knapsack" if feasible.knapsack else kind,
        pd.Series(
            method.resolution * subproblem.unit if proved else np.inf, names, name="resolution"
        ),
        method.name,
        feasible.solves,
        "" if method.finished else stopped,
        Y,
    )
