"""From a Pyomo model to a checked solution, on any solver."""

from marginlab_models.data import paused_collector

from .adapters.base import Settings
from .attempt import TIME_IS_UP
from .compile import Compiled, compile_model
from .editing import apply_edit
from .least_norm import least_norm, shortest_optimum
from .problem_class import CONVEX, ProblemClass, classify
from .program import (
    Entries,
    Indices,
    Mask,
    Powers,
    Products,
    Program,
    Vector,
    joined,
    totals,
    where,
)
from .progress import progress
from .reformulate import reformulate
from .runtime import one_blas_thread
from .scaling import Units
from .solution import NotOptimal, Solution, Status
from .solve import (
    check_options,
    check_solution,
    deadline_after,
    seconds_until,
    solve,
    solve_program,
    unchecked_point,
)
from .solvers import SOLVERS, find_solver, suitable_solvers
from .verify import SMALL_OBJECTIVE, TOLERANCE, Check

__all__ = [
    "CONVEX",
    "SMALL_OBJECTIVE",
    "SOLVERS",
    "TIME_IS_UP",
    "TOLERANCE",
    "Check",
    "Compiled",
    "Entries",
    "Indices",
    "Mask",
    "NotOptimal",
    "Powers",
    "ProblemClass",
    "Products",
    "Program",
    "Settings",
    "Solution",
    "Status",
    "Units",
    "Vector",
    "apply_edit",
    "check_options",
    "check_solution",
    "classify",
    "compile_model",
    "deadline_after",
    "find_solver",
    "joined",
    "least_norm",
    "one_blas_thread",
    "paused_collector",
    "progress",
    "reformulate",
    "seconds_until",
    "shortest_optimum",
    "solve",
    "solve_program",
    "suitable_solvers",
    "totals",
    "unchecked_point",
    "where",
]
