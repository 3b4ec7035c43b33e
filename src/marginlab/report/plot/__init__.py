"""Pictures of results. Each takes an optional matplotlib ``ax``, and returns the Figure.

pyplot is never used, so they need no screen, and can be drawn from several threads at once.
"""

from .bars import accuracy, shapley, weights
from .dots import grades, ranking
from .fronts import front, parallel_coordinates
from .grids import interactions, rank_acceptability
from .lines import regret, value_curves, weight_path
from .necessary import hasse
from .stated import preference_graph

__all__ = [
    "accuracy",
    "front",
    "grades",
    "hasse",
    "interactions",
    "parallel_coordinates",
    "preference_graph",
    "rank_acceptability",
    "ranking",
    "regret",
    "shapley",
    "value_curves",
    "weight_path",
    "weights",
]
