"""CPLEX through its Python package: linear and convex quadratic models, with integers and SOS."""

import time
from functools import reduce
from itertools import pairwise
from typing import Any

import cplex
import numpy as np

from marginlab_models import TIME_IS_UP

from ..programs.program import Program, Vector
from ..runtime import interruptible
from ..solution import Status
from .base import Claim, Settings, bad_option
from .senses import Rows, products_by_row, row_duals, split_rows

#: By the name of CPLEX's status, less any "MIP_".
_STATUS = {
    **dict.fromkeys(["optimal", "optimal_tolerance", "optimal_infeasible"], Status.OPTIMAL),
    **dict.fromkeys(["unbounded", "infeasible_or_unbounded"], Status.UNBOUNDED),
    "num_best": Status.OPTIMAL,
    "infeasible": Status.INFEASIBLE,
}
_DEFAULTS = {
    "mip.tolerances.absmipgap": 0.0,
    "mip.tolerances.integrality": 1e-8,
    "simplex.tolerances.feasibility": 1e-8,
    "simplex.tolerances.optimality": 1e-8,
    "barrier.convergetol": 1e-10,
    "barrier.qcpconvergetol": 1e-9,
}
_CAUTIOUS = {"emphasis.numerical": 1, "preprocessing.presolve": 0}


def solve(program: Program, settings: Settings) -> Claim:
    linear, quadratic = split_rows("cplex", program)
    searched = bool(program.integer.any() or program.ordered_sets)
    with cplex.Cplex() as problem:
        for stream in () if settings.verbose else ("log", "results", "warning", "error"):
            getattr(problem, f"set_{stream}_stream")(None)
        ours = _DEFAULTS | {"timelimit": settings.seconds, "mip.tolerances.mipgap": settings.gap}
        for name, value in {**ours, **(_CAUTIOUS if settings.cautious else {})}.items():
            _set_option(problem, name, value)
        for name, value in settings.options.items():
            _set_option(problem, name, value)
        _build(problem, program, linear, quadratic)
        start, aborter = time.perf_counter(), problem.use_aborter(cplex.Aborter())
        interruptible(problem.solve, cancel=aborter.abort)
        seconds, solution = time.perf_counter() - start, problem.solution

        outcome = solution.status[solution.get_status()].removeprefix("MIP_")
        if outcome in ("abort_user", "abort_feasible", "abort_infeasible"):
            raise KeyboardInterrupt
        status = Status.LIMIT if "limit" in outcome else _STATUS.get(outcome, Status.ERROR)
        is_late = "time_limit" in outcome and "dettime" not in outcome
        x = y = None
        if solution.get_solution_type() != solution.type.none:
            x = np.array(solution.get_values())
        if x is not None and not searched and status is Status.OPTIMAL:
            duals = solution.get_dual_values() if len(linear.source) else []
            duals += _quadratic_duals(solution, program, quadratic, x)
            y = row_duals(program, linear, quadratic, duals)
        has_bound = searched and status in (Status.OPTIMAL, Status.LIMIT)
        bound = solution.MIP.get_best_objective() if has_bound else -cplex.infinity
        return Claim(
            status,
            TIME_IS_UP if is_late else solution.get_status_string(),
            x,
            y,
            bound if abs(bound) < cplex.infinity else None,
            solution.progress.get_num_iterations(),
            seconds,
            solution.progress.get_num_nodes_processed() if searched else None,
        )


def _build(problem: Any, program: Program, linear: Rows, quadratic: Rows) -> None:
    lower, upper = np.clip([program.lower, program.upper], -cplex.infinity, cplex.infinity).tolist()
    # Any types at all would make it a MIP, which has no duals.
    kinds = "".join(np.where(program.integer, "I", "C")) if program.integer.any() else ""
    problem.variables.add(program.cost.tolist(), lower, upper, kinds)
    problem.objective.set_offset(float(program.constant))
    if (Q := program.Q).nnz:
        problem.objective.set_quadratic(_pairs(Q))
    problem.linear_constraints.add(_pairs(linear.A), "".join(linear.sense), linear.rhs.tolist())
    rows = products_by_row(program, quadratic.source), _pairs(quadratic.A), *quadratic[1:3]
    for (first, second, values), terms, sense, rhs in zip(*rows, strict=True):
        products = first, second, values.tolist()
        problem.quadratic_constraints.add(terms, products, str(sense), float(rhs))
    for level, members in program.ordered_sets:
        problem.SOS.add(str(level), [members, list(range(1, len(members) + 1))])


def _pairs(matrix: Any) -> list[Any]:
    """Each row's columns and values."""
    columns, values = matrix.indices.tolist(), matrix.data.tolist()
    return [[columns[a:b], values[a:b]] for a, b in pairwise(matrix.indptr.tolist())]


def _quadratic_duals(solution: Any, program: Program, rows: Rows, x: Vector) -> list[float]:
    """CPLEX gives each only as the vector that is the dual times the row's gradient."""
    if not len(rows.source):
        return []
    J, duals = program.jacobian(x).csr(program.rows + 1, program.columns), []
    for k, row in enumerate(rows.source.tolist()):
        slack, gradient = solution.get_quadratic_dualslack(k), J[[row]].toarray()[0]
        duals.append(float(gradient[slack.ind] @ slack.val / (gradient @ gradient or 1.0)))
    return duals


def _set_option(problem: Any, name: str, value: Any) -> None:
    """Its parts may be joined by dots, or by underscores as in Pyomo."""
    try:
        parts = name.lower().replace("_", ".").replace(" ", ".").split(".")
        reduce(getattr, parts, problem.parameters).set(value)
    except AttributeError:
        known = [repr(p).removeprefix("parameters.") for p, _ in problem.parameters.get_all()]
        raise bad_option("cplex", name, value, known) from None
    except (cplex.exceptions.CplexError, TypeError, ValueError):
        raise bad_option("cplex", name, value) from None
