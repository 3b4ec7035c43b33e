"""From a Pyomo model to a checked solution, on any solver."""

from marginlab_models.data import paused_collector

from .compile import compile_model
from .editing import apply_edit
from .least_norm import least_norm
from .problem_class import ProblemClass, classify
from .progress import progress
from .reduction.builders import REDUCIBLE, Reduced, solve_reduced
from .reduction.linear_gram import WIDE, LinearGram
from .runtime import one_blas_thread
from .solution import NotOptimal, Solution, Status
from .solve import check_solution, deadline_after, seconds_until, solve
from .solvers import SOLVERS, find_solver, suitable_solvers
from .verify import TOLERANCE

__all__ = [
    "REDUCIBLE",
    "SOLVERS",
    "TOLERANCE",
    "WIDE",
    "LinearGram",
    "NotOptimal",
    "ProblemClass",
    "Reduced",
    "Solution",
    "Status",
    "apply_edit",
    "check_solution",
    "classify",
    "compile_model",
    "deadline_after",
    "find_solver",
    "least_norm",
    "one_blas_thread",
    "paused_collector",
    "progress",
    "seconds_until",
    "solve",
    "solve_reduced",
    "suitable_solvers",
]
