"""The interactive method: find the best action from a decision maker's answers, and prove it."""

from .actions import Action, Question
from .dialogue import Elicitation
from .knapsack import Knapsack
from .knapsack_file import read_knapsack
from .simulated import SimulatedDecisionMaker
from .steps import Contradiction, Step

__all__ = [
    "Action",
    "Contradiction",
    "Elicitation",
    "Knapsack",
    "Question",
    "SimulatedDecisionMaker",
    "Step",
    "read_knapsack",
]
