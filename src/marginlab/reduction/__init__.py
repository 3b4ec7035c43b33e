"""Row reduction: the exact optimum of a model with very many rows, from a program with few.

Start at ``driver.solve_model``. It calls a builder, whose ``add_rows`` only records its rule.

1. ``reading`` turns the model into a ``RowProgram``: a base, and families of rows. Each family has
   its data as one of the sources in ``rows``, and its rule as a cost of the lead, from ``losses``.
2. ``engine`` solves that on few rows, checks the answer on all, and adds rows until it holds.
   ``newton`` guesses which rows matter, and ``programs`` puts together what the solver gets. A
   model with more weights than rows goes to ``dual`` instead.
3. The ``Answer`` is loaded into the Pyomo model, and ``Result`` holds both. ``Reduced`` is what a
   user of ``solve_reduced`` sees of that.

Any step may raise ``NotReducible``, and the model is then built and solved whole. Apart from all
this, ``tuning`` gives the classifiers rough optima by which to choose a model.
"""

# ruff: noqa: F401
from marginlab.solving import SMO

from .builders import Builder, builder_name, check_parameters, keywords, parameter_grid, takes
from .driver import Members, solve_model
from .engine.selection import tightest_rows, violated_rows, worth_reducing
from .generation import generate_rows
from .programs.answer import SolvedRows, SolveOptions
from .reading.base import Build
from .reduced import Reduced, solve_reduced
from .result import Fitted, Result
from .route import NotReducible, Route
from .rows.ids import evenly_spaced, united
from .rows.listed import MatrixRows
from .rows.ordered import OrderedRows
from .rows.pairs import Features, PairRows
from .rows.source import Rows, View
from .rows.table import Array, RowTable
from .tuning.path import ReadModel, solve_path
from .tuning.pricing import RestrictedModel
from .written_rows import row_duals, row_shortfalls
