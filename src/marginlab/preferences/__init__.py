"""Weights from preferences: decision problems, their margin models, and what the result means.

From a table to a result:

1. ``problem`` checks and scales the table (``criteria``), turns it into features under a value
   model (``value``), and reads the ``statements`` and ``restrictions``. Each stated pair is a row
   d = Ψ(a) − Ψ(a′), and ω·d is its *lead*. A *family* is a source of such rows, perhaps too many
   to list: the given pairs, the indifferences, or all pairs that a ranking implies.
2. ``learn`` checks the arguments, and lets ``validation`` choose C if asked.
3. ``instance`` calls the builder, such as ``hard_margin``, and has ``reduction`` solve its model.
4. If that is infeasible, ``irreducible`` names a conflict. Otherwise ``fit`` is the result, and
   ``explanation`` reads each statement's slack and dual from the model.
"""

from . import display
from .agreement import ROUNDING, share_right, weight_right
from .arguments import as_count, as_names, as_seed
from .choquet import Choquet
from .criteria import Criteria, positions
from .explanation import MAX_LISTED_PAIRS
from .feasibility import RESTRICTION, TIE, FeasibilityOracle, Key, without_rounding
from .fit import WeightsFit
from .instance import ModelInstance, ModelSpec
from .irreducible import InconsistentPreferences, any_conflict
from .learn import ZeroWeights, learn_weights
from .path import WeightPath, weight_path
from .piecewise import Piecewise
from .problem import DecisionProblem, check_problem
from .problem_file import ProblemFile, read_problem
from .ranking import rank_actions
from .restrictions import Restriction, parse_restrictions
from .simple_conflicts import criteria_values
from .statements import Indifference, Preference, as_statements
from .time_limit import current_deadline, is_time_limit, limited_to, require_time, within_time_limit
from .value import Encoding, Linear, ValueModel

__all__ = [
    "MAX_LISTED_PAIRS",
    "RESTRICTION",
    "ROUNDING",
    "TIE",
    "Choquet",
    "Criteria",
    "DecisionProblem",
    "Encoding",
    "FeasibilityOracle",
    "InconsistentPreferences",
    "Indifference",
    "Key",
    "Linear",
    "ModelInstance",
    "ModelSpec",
    "Piecewise",
    "Preference",
    "ProblemFile",
    "Restriction",
    "ValueModel",
    "WeightPath",
    "WeightsFit",
    "ZeroWeights",
    "any_conflict",
    "as_count",
    "as_names",
    "as_seed",
    "as_statements",
    "check_problem",
    "criteria_values",
    "current_deadline",
    "display",
    "is_time_limit",
    "learn_weights",
    "limited_to",
    "parse_restrictions",
    "positions",
    "rank_actions",
    "read_problem",
    "require_time",
    "share_right",
    "weight_path",
    "weight_right",
    "within_time_limit",
    "without_rounding",
]
