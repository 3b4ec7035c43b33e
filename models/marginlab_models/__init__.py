"""The formulations: each builder takes arrays or DataFrames and returns an unsolved Pyomo model."""

from .analysis.conflict_certificate import conflict_certificate
from .analysis.hitting_set import hitting_set
from .analysis.weight_bound import weight_bound
from .choquet.features import choquet_features
from .choquet.kernels import gram_matrix
from .choquet.m1 import m1
from .choquet.m2 import m2
from .choquet.m3 import m3
from .choquet.monotone import monotone_cone
from .choquet.ramp_m2 import ramp_m2
from .choquet.sets import AttributeSet, SetFamily
from .cone import Cone, ConeRow, add_weights, indifference
from .data import LazyMatrix, Matrix, as_matrix, check_model_size, dot
from .elicitation.best_action import best_action
from .errors import InputError, LimitError, MarginlabError
from .knapsack import knapsack
from .losses import as_loss, hinge, huber, logistic, loss_name
from .norms import GroupNorm, Lq, Norm, Polyhedral, PolyhedralHull, Weighted, add_norm, as_norm
from .quadratic import add_multipliers, linear_form, quadratic_form
from .rows import RowSet, Rule, add_rows
from .separation.hard_svm import hard_svm
from .separation.mclp import mclp
from .separation.mcqp import mcqp
from .separation.mmd import mmd
from .separation.msd import msd
from .separation.ordered_margin import ordered_margin
from .separation.soft_svm import soft_svm
from .weights.ellipsoidal_margin import ellipsoidal_margin
from .weights.group_margin import group_margin
from .weights.hard_margin import hard_margin
from .weights.interval_margin import interval_margin, worst_differences
from .weights.max_margin import max_margin
from .weights.ramp_margin import ramp_margin
from .weights.soft_margin import soft_margin
from .weights.sparse_margin import sparse_margin

# isort: split
# What only the driver needs is importable from here, but stays out of `__all__`.
# ruff: noqa: F401
from .choquet.features import (
    RESOLUTION,
    ROUNDING,
    chains,
    check_feature_size,
    count_sets,
    merge_close,
    mobius_features,
    mobius_sets,
    without_rounding,
)
from .choquet.kernels import MAX_GRAM_RECORDS, Gram, as_gram
from .choquet.monotone import check_monotone_size
from .choquet.sets import Flags, Positions, pack, singletons
from .cone import Weights
from .data import Vector, as_positive, paused_collector, row_weight_array, same_columns
from .deadline import DEADLINE, GRACE, TIME_IS_UP, TimeUp, check_time, enforced, is_late
from .deferred import Part, deferring, unbuilt_part
from .errors import suggestion
from .knapsack import knapsack_data
from .norms import one_weight
from .quadratic import MAX_QUADRATIC_VARIABLES, Multipliers, QuadraticForm, check_quadratic_size
from .separation.constants import as_critical_value, as_nonnegative

__all__ = [
    "AttributeSet",
    "Cone",
    "ConeRow",
    "GroupNorm",
    "InputError",
    "LazyMatrix",
    "LimitError",
    "Lq",
    "MarginlabError",
    "Matrix",
    "Norm",
    "Polyhedral",
    "PolyhedralHull",
    "RowSet",
    "Rule",
    "SetFamily",
    "Weighted",
    "add_multipliers",
    "add_norm",
    "add_rows",
    "add_weights",
    "as_loss",
    "as_matrix",
    "as_norm",
    "best_action",
    "check_model_size",
    "choquet_features",
    "conflict_certificate",
    "dot",
    "ellipsoidal_margin",
    "gram_matrix",
    "group_margin",
    "hard_margin",
    "hard_svm",
    "hinge",
    "hitting_set",
    "huber",
    "indifference",
    "interval_margin",
    "knapsack",
    "linear_form",
    "logistic",
    "loss_name",
    "m1",
    "m2",
    "m3",
    "max_margin",
    "mclp",
    "mcqp",
    "mmd",
    "monotone_cone",
    "msd",
    "ordered_margin",
    "quadratic_form",
    "ramp_m2",
    "ramp_margin",
    "soft_margin",
    "soft_svm",
    "sparse_margin",
    "weight_bound",
    "worst_differences",
]
