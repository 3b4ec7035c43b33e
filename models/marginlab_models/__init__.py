"""The formulations: each builder takes arrays or DataFrames and returns an unsolved Pyomo model."""

from .cone import Cone, ConeRow, add_weights
from .data import Matrix, as_matrix, dot
from .errors import InputError, MarginlabError
from .norms import Lq, Norm, Polyhedral, PolyhedralHull, Weighted, add_norm, as_norm
from .separation.hard_svm import hard_svm
from .separation.soft_svm import soft_svm
from .weights.hard_margin import hard_margin
from .weights.interval_margin import interval_margin, worst_differences
from .weights.max_margin import max_margin
from .weights.soft_margin import soft_margin

__all__ = [
    "Cone",
    "ConeRow",
    "InputError",
    "Lq",
    "MarginlabError",
    "Matrix",
    "Norm",
    "Polyhedral",
    "PolyhedralHull",
    "Weighted",
    "add_norm",
    "add_weights",
    "as_matrix",
    "as_norm",
    "dot",
    "hard_margin",
    "hard_svm",
    "interval_margin",
    "max_margin",
    "soft_margin",
    "soft_svm",
    "worst_differences",
]
