"""Row reduction: the exact optimum of a model with very many rows, from a program with few.

``driver`` calls a builder, and ``reading`` turns its model into a base and families of rows, whose
rule ``rule`` and ``parametric`` compile. ``engine`` solves that, and checks it on all rows.

The engine's ``Answer`` is a solver's ``Solution``, with each family's ``SolvedRows``. The driver's
``Result`` ties that to the Pyomo model, and ``Reduced`` is what a user of ``solve_reduced`` sees.
"""

from marginlab.solving import SMO

from .builders import Builder, builder_name, check_parameters, keywords, parameter_grid, takes
from .driver import Members, Result, restore_model, solve_model
from .engine.selection import tightest_rows, united, violated_rows, worth_reducing
from .generation import generate_rows
from .losses.parametric import NotReducible
from .programs.answer import Route, SolvedRows, SolveOptions
from .reduced import Reduced, solve_reduced
from .rows.ordered import OrderedRows
from .rows.source import Features, MatrixRows, PairRows, Rows, View, evenly_spaced
from .rows.table import Array, RowTable
from .tuning.path import Build, ReadModel, solve_path
from .tuning.pricing import RestrictedModel
from .written_rows import row_duals, row_shortfalls

__all__ = [
    "SMO",
    "Array",
    "Build",
    "Builder",
    "Features",
    "MatrixRows",
    "Members",
    "NotReducible",
    "OrderedRows",
    "PairRows",
    "ReadModel",
    "Reduced",
    "RestrictedModel",
    "Result",
    "Route",
    "RowTable",
    "Rows",
    "SolveOptions",
    "SolvedRows",
    "View",
    "builder_name",
    "check_parameters",
    "evenly_spaced",
    "generate_rows",
    "keywords",
    "parameter_grid",
    "restore_model",
    "row_duals",
    "row_shortfalls",
    "solve_model",
    "solve_path",
    "solve_reduced",
    "takes",
    "tightest_rows",
    "united",
    "violated_rows",
    "worth_reducing",
]
