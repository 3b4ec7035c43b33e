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
from .quadratic import Multipliers as Multipliers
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
from .choquet.features import RESOLUTION as RESOLUTION
from .choquet.features import ROUNDING as ROUNDING
from .choquet.features import chains as chains
from .choquet.features import check_feature_size as check_feature_size
from .choquet.features import count_sets as count_sets
from .choquet.features import merge_close as merge_close
from .choquet.features import mobius_features as mobius_features
from .choquet.features import mobius_sets as mobius_sets
from .choquet.features import without_rounding as without_rounding
from .choquet.kernels import MAX_GRAM_RECORDS as MAX_GRAM_RECORDS
from .choquet.kernels import Gram as Gram
from .choquet.kernels import as_gram as as_gram
from .choquet.monotone import check_monotone_size as check_monotone_size
from .choquet.sets import Flags as Flags
from .choquet.sets import Positions as Positions
from .choquet.sets import pack as pack
from .choquet.sets import singletons as singletons
from .cone import Weights as Weights
from .data import Vector as Vector
from .data import as_positive as as_positive
from .data import paused_collector as paused_collector
from .data import row_weight_array as row_weight_array
from .data import same_columns as same_columns
from .deadline import DEADLINE as DEADLINE
from .deadline import GRACE as GRACE
from .deadline import TIME_IS_UP as TIME_IS_UP
from .deadline import TimeUp as TimeUp
from .deadline import check_time as check_time
from .deadline import enforced as enforced
from .deadline import is_late as is_late
from .deferred import Part as Part
from .deferred import deferring as deferring
from .deferred import unbuilt_part as unbuilt_part
from .errors import suggestion as suggestion
from .knapsack import knapsack_data as knapsack_data
from .norms import one_weight as one_weight
from .quadratic import MAX_QUADRATIC_VARIABLES as MAX_QUADRATIC_VARIABLES
from .quadratic import QuadraticForm as QuadraticForm
from .quadratic import check_quadratic_size as check_quadratic_size
from .separation.constants import as_critical_value as as_critical_value
from .separation.constants import as_nonnegative as as_nonnegative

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
