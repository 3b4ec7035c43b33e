"""``solve_reduced``: any builder, called with its own arguments, and solved on few rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyomo.environ as pyo
from pyomo.core.expr.visitor import identify_variables

from marginlab.solving import (
    Program,
    Solution,
    SolverChoice,
    Vector,
    as_gap,
    deadline_after,
)
from marginlab_models import Part, QuadraticForm, RowSet, unbuilt_part

from .driver import Members, solve_model
from .programs.answer import SolveOptions
from .result import Result
from .route import Route
from .written_rows import row_duals, row_shortfalls


@dataclass(frozen=True)
class Reduced:
    """The whole model's optimum. Rows are those of the first ``add_rows``, in the data's order."""

    solution: Solution
    #: ω or μ in column order; for M3, λ.
    x: Vector
    #: Whether x is the only optimum. None unless ``shortest`` was asked for.
    unique: bool | None
    #: How it was solved, and why.
    route: Route
    _result: Result = field(repr=False)

    @property
    def model(self) -> Any:
        """The whole Pyomo model with its values. Its rows are built when they are first read."""
        return self._result.model

    @property
    def weights(self) -> pd.Series:
        return pd.Series(self.x, list(_weights(self.model, self._result.parts)[1]))

    @property
    def program(self) -> Program | None:
        """The arrays that a solver last got, unless those were a dual's."""
        answer, compiled = self._result.answer, self.solution.compiled
        if answer is not None or self._result.reduced_costs is not None:
            return answer.program if answer else None
        return compiled.program if compiled else None

    @property
    def rows_used(self) -> int | None:
        return self.route.rows_used

    @property
    def offset(self) -> float:
        """The one variable beside the weights in a row: β, b or t. For M3, the b of its primal.

        0 if there is none, and NaN if there are several or the rows are not from ``add_rows``.
        """
        result, solution = self._result, self.solution
        if not len(self.x) or np.isnan(self.x).any():
            return np.nan
        if not result.row_sets:
            return -next(iter(solution.duals.values())) if len(solution.duals) == 1 else np.nan
        rows = result.row_sets[0]
        written = [rows.offset, *(c.body for c in rows.row.component_data_objects(pyo.Constraint))]
        found = {
            id(v): v for e in written for v in identify_variables(e) if v.model() is self.model
        }
        values = [variable.value for variable in found.values()]
        return float(sum(values)) if len(values) <= 1 else np.nan

    @cached_property
    def duals(self) -> Vector:
        """By row, the objective's change if the row asks for one more unit of lead. M3's are λ."""
        compiled = self.solution.require_optimal().compiled
        sense = compiled.sense if compiled else 1
        if solved := self._solved_rows():
            return sense * np.concatenate([rows.duals() for rows in solved])
        if (margin := self._margin()) is not None:
            return sense * row_duals(self.solution, margin)
        parts = self._result.parts
        return self.x if any(isinstance(p, QuadraticForm) for p in parts) else self._unknown()

    @cached_property
    def slacks(self) -> Vector:
        """How far each lead falls short of the margin; negative where it has room to spare.

        The margin is the least lead at which a row costs least: 1 under the hinge, and β* in MMD.
        """
        self.solution.require_optimal()
        if solved := self._solved_rows():
            return np.concatenate([rows.shortfalls() for rows in solved])
        if (margin := self._margin()) is not None:
            weights = _weights(self.model, self._result.parts)[0]
            return row_shortfalls(self.solution, margin, weights)
        costs = self._result.reduced_costs
        return self._unknown() if costs is None else -costs

    def _margin(self) -> Any:
        """The constraint with a member for each row: ``margin``, or the only one of its rule."""
        if not self._result.row_sets:
            return self.model.component("margin")
        rows = self._result.row_sets[0]
        written = [c for c in rows.components if c.ctype is pyo.Constraint]
        named = [c for c in written if c.local_name == "margin"] or written
        return named[0] if len(named) == 1 and len(named[0]) == len(rows.data) else None

    def _unknown(self) -> Vector:
        row_sets = self._result.row_sets
        return np.full(len(row_sets[0].data) if row_sets else 0, np.nan)

    def _solved_rows(self) -> Any:
        return self._result.row_sets and self._result.solved_rows(self._result.row_sets[0])


def solve_reduced(
    builder: Callable[..., Any],
    *data: Any,
    solver: SolverChoice = None,
    time_limit: float | None = None,
    gap: float | None = None,
    options: Mapping[str, Any] | None = None,
    shortest: bool = False,
    **parameters: Any,
) -> Reduced:
    """Solve ``builder(*data, **parameters)`` exactly, without building all of its rows.

    Any builder that writes its rows with ``add_rows`` is reduced. Any other is solved whole, and
    ``route`` says why. With ``shortest``, the optimum of least Euclidean norm is taken.
    """
    how = SolveOptions(deadline_after(time_limit), solver, options, as_gap(gap))
    result = solve_model(lambda _: builder(*data, **parameters), _weights, how, shortest=shortest)
    return Reduced(result.solution, result.x, result.unique, result.route, result)


def _weights(model: Any, parts: Sequence[Part]) -> Members:
    """The variable that the data multiplies or, without ``add_rows``, the model's first."""
    for part in parts:
        if isinstance(part, RowSet):
            variables, names = part.variables, part.data.columns
            if unbuilt_part(variables) is None and variables.is_reference():
                # Further variables come after the weights, as the ellipsoids' s do.
                first = variables[names[0]].parent_component()
                names = [name for name in names if variables[name].parent_component() is first]
            return variables, names
        if isinstance(part, QuadraticForm):
            variable, size = part.variable, len(part.factors)
            return variable, range(size) if unbuilt_part(variable) else list(variable)
    first = None if model is None else next(model.component_objects(pyo.Var), None)
    return first, [] if first is None else list(first)
