"""From a Pyomo model to a checked solution, on any solver.

Start at ``solve``. ``reading`` turns the model into a ``Program`` of arrays, and ``rewriting`` adds
helpers where those make it convex. One of the ``adapters`` hands that to a solver, and returns its
``Claim``. ``checking`` makes a ``Check`` of the point, and ``attempt`` judges both, tries again in
other units if need be, and gives the ``Solution``.
"""

# ruff: noqa: F401
from marginlab_models import paused_collector

from .adapters.base import Claim, Settings
from .adapters.isolated import killable
from .adapters.smo import SMO, libsvm, smo_settings
from .attempt import TIME_IS_UP
from .checking.verify import SMALL_OBJECTIVE, TOLERANCE, Check, check, reduced_costs
from .editing import apply_edit
from .programs.problem_class import CONVEX, ProblemClass, classify
from .programs.program import (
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
from .programs.scaling import Units, natural_units
from .progress import progress
from .reading.compile import Compiled, compile_model
from .rewriting.cones import idle_cones
from .rewriting.reformulate import reformulate
from .runtime import one_blas_thread
from .shortest.least_norm import least_norm, shortest_optimum
from .solution import GAP_REACHED, NotOptimal, Solution, Status
from .solve import as_gap, check_options, solve, solve_program, solved_class, unchecked_point
from .solvers import (
    SOLVERS,
    Solver,
    SolverChoice,
    check_option,
    find_solver,
    preferred_solvers,
    suitable_solvers,
    what_would_work,
)
from .time_limit import (
    current_deadline,
    deadline_after,
    is_time_limit,
    limited_to,
    require_time,
    seconds_until,
    within_time_limit,
)
