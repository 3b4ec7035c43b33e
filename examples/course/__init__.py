"""What the notebooks share: ``check``, which marks an exercise, and ``pictures``."""

from . import duality, infeasibility, knapsack, margin, norms, solvers
from .marking import check

__all__ = ["check", "duality", "infeasibility", "knapsack", "margin", "norms", "solvers"]
