"""From a Pyomo model to a checked solution, on any solver.

``compile`` turns the model into a ``Program`` of arrays. An adapter hands that to a solver, and
returns its ``Claim``. ``verify`` makes a ``Check`` of the point, and ``attempt`` judges both, tries
again in other units if need be, and gives the ``Solution``.
"""

from marginlab_models import paused_collector as paused_collector

from .adapters.base import Claim as Claim
from .adapters.base import Settings as Settings
from .adapters.isolated import killable as killable
from .adapters.smo import SMO as SMO
from .adapters.smo import libsvm as libsvm
from .adapters.smo import smo_settings as smo_settings
from .attempt import TIME_IS_UP as TIME_IS_UP
from .compile import Compiled as Compiled
from .compile import compile_model as compile_model
from .cones import idle_cones as idle_cones
from .editing import apply_edit as apply_edit
from .least_norm import least_norm as least_norm
from .least_norm import shortest_optimum as shortest_optimum
from .problem_class import CONVEX as CONVEX
from .problem_class import ProblemClass as ProblemClass
from .problem_class import classify as classify
from .program import Entries as Entries
from .program import Indices as Indices
from .program import Mask as Mask
from .program import Powers as Powers
from .program import Products as Products
from .program import Program as Program
from .program import Vector as Vector
from .program import joined as joined
from .program import totals as totals
from .program import where as where
from .progress import progress as progress
from .reformulate import reformulate as reformulate
from .runtime import one_blas_thread as one_blas_thread
from .scaling import Units as Units
from .scaling import natural_units as natural_units
from .solution import GAP_REACHED as GAP_REACHED
from .solution import NotOptimal as NotOptimal
from .solution import Solution as Solution
from .solution import Status as Status
from .solve import as_gap as as_gap
from .solve import check_options as check_options
from .solve import deadline_after as deadline_after
from .solve import seconds_until as seconds_until
from .solve import solve as solve
from .solve import solve_program as solve_program
from .solve import solved_class as solved_class
from .solve import unchecked_point as unchecked_point
from .solvers import SOLVERS as SOLVERS
from .solvers import Solver as Solver
from .solvers import SolverChoice as SolverChoice
from .solvers import check_option as check_option
from .solvers import find_solver as find_solver
from .solvers import preferred_solvers as preferred_solvers
from .solvers import suitable_solvers as suitable_solvers
from .solvers import what_would_work as what_would_work
from .verify import SMALL_OBJECTIVE as SMALL_OBJECTIVE
from .verify import TOLERANCE as TOLERANCE
from .verify import Check as Check
from .verify import check as check
from .verify import reduced_costs as reduced_costs
