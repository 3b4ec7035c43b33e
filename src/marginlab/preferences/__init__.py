"""Weights from preferences: decision problems, their margin models, and what the result means."""

from .fit import WeightsFit
from .irreducible import InconsistentPreferences
from .learn import ZeroWeights, learn_weights
from .problem import DecisionProblem
from .problem_file import read_problem
from .statements import Indifference, Preference
from .value import Linear

__all__ = [
    "DecisionProblem",
    "InconsistentPreferences",
    "Indifference",
    "Linear",
    "Preference",
    "WeightsFit",
    "ZeroWeights",
    "learn_weights",
    "read_problem",
]
