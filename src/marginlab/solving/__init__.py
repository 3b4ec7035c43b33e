"""From a Pyomo model to a checked solution, on any solver.

``compile`` turns the model into a ``Program`` of arrays. An adapter hands that to a solver, and
returns its ``Claim``. ``verify`` makes a ``Check`` of the point, and ``attempt`` judges both, tries
again in other units if need be, and gives the ``Solution``.
"""

from marginlab_models import paused_collector

from .adapters.base import Settings
from .attempt import TIME_IS_UP
from .compile import Compiled, compile_model
from .editing import apply_edit
from .file_options import check_option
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
from .scaling import Units, natural_units
from .solution import NotOptimal, Solution, Status
from .solve import (
    check_options,
    deadline_after,
    seconds_until,
    solve,
    solve_program,
    unchecked_point,
)
from .solvers import SOLVERS, find_solver, preferred_solvers, suitable_solvers, what_would_work
from .verify import SMALL_OBJECTIVE, TOLERANCE, Check, check, reduced_costs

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
    "check",
    "check_option",
    "check_options",
    "classify",
    "compile_model",
    "deadline_after",
    "find_solver",
    "joined",
    "least_norm",
    "natural_units",
    "one_blas_thread",
    "paused_collector",
    "preferred_solvers",
    "progress",
    "reduced_costs",
    "reformulate",
    "seconds_until",
    "shortest_optimum",
    "solve",
    "solve_program",
    "suitable_solvers",
    "totals",
    "unchecked_point",
    "what_would_work",
    "where",
]
