"""Weights from preferences: decision problems, their margin models, and what the result means."""

from .analysis.conflict_result import Conflicts, conflicts
from .analysis.resampling import Bootstrap, bootstrap
from .analysis.robust_result import Robustness, robustness
from .choquet import Choquet
from .fit import WeightsFit
from .irreducible import InconsistentPreferences
from .learn import ZeroWeights, learn_weights
from .path import WeightPath, weight_path
from .piecewise import Piecewise
from .problem import DecisionProblem
from .problem_file import read_problem
from .statements import Indifference, Preference
from .value import Linear

__all__ = [
    "Bootstrap",
    "Choquet",
    "Conflicts",
    "DecisionProblem",
    "InconsistentPreferences",
    "Indifference",
    "Linear",
    "Piecewise",
    "Preference",
    "Robustness",
    "WeightPath",
    "WeightsFit",
    "ZeroWeights",
    "bootstrap",
    "conflicts",
    "learn_weights",
    "read_problem",
    "robustness",
    "weight_path",
]
