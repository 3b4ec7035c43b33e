"""Turn any Pyomo model into a Program."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pyomo.environ as pyo

from marginlab.errors import InputError
from marginlab_models import paused_collector

from ..programs.program import Program, Vector
from ..rewriting.reformulate import Reformulation
from .arrays import as_program
from .components import active_components
from .terms import TermReader

Squares = Literal["products", "helpers", "symbolic"]


@dataclass(frozen=True, eq=False)
class Compiled:
    """A program, with the Pyomo components that its columns and rows stand for."""

    model: Any
    program: Program
    variables: list[Any]
    constraints: list[Any]
    #: +1 for a minimisation and −1 for a maximisation: the program always minimises.
    sense: int
    #: The source of the last columns and rows, if they are no part of the model.
    reformulation: Reformulation | None = None
    #: So many norms were read as cones, and have the program's last columns.
    norms: int = 0

    def reformulated(self, found: Reformulation) -> Compiled:
        """With None for each further row."""
        rows = self.constraints + [None] * (found.program.rows - self.program.rows)
        return Compiled(self.model, found.program, self.variables, rows, self.sense, found)

    def with_loose_variables(self) -> Compiled:
        """With a variable outside the model for each helper's column."""
        if not (count := self.program.columns - len(self.variables)):
            return self
        loose = pyo.ConcreteModel("helpers")
        loose.x = pyo.Var(range(count))
        return replace(self, variables=self.variables + list(loose.x.values()))

    def duals(self, x: Vector, y: Vector) -> dict[Any, float]:
        """By constraint of the model, in the model's own sense."""
        own = self.reformulation.duals(self.program, x, y) if self.reformulation else y
        pairs = zip(self.constraints, (self.sense * own + 0.0).tolist(), strict=False)
        return {row: dual for row, dual in pairs if row is not None}

    def columns_of(self, variables: Any) -> np.ndarray:
        """Each variable's column; −1 for one that is fixed or appears nowhere."""
        column = {id(variable): j for j, variable in enumerate(self.variables)}
        return np.array([column.get(id(variable), -1) for variable in variables], dtype=np.intp)

    def load(self, x: Vector) -> None:
        for variable, value in zip(self.variables, x[: len(self.variables)].tolist(), strict=True):
            variable.set_value(value, skip_validation=True)


def compile_model(
    model: Any, cost: Any = 0.0, *, squares: Squares = "products", norms: bool = False
) -> Compiled:
    """Read the active objective and constraints. Fixed variables and parameters become numbers.

    Args:
        cost: What a model without an objective minimises.
        squares: What the square of an affine expression becomes: "products", by multiplying out;
            "helpers", the square of a further column, where that is safer; or a "symbolic" term.
        norms: Whether a norm that the model pushes down becomes a further column and a cone at
            once, as ``reformulate`` would make it of a symbolic term.
    """
    if not isinstance(model, pyo.Block) or not model.is_constructed():
        raise InputError(f"Expected a concrete Pyomo model, not {type(model).__name__}.")
    found = active_components(model)
    constraints, objectives = found[pyo.Constraint], found[pyo.Objective]
    if len(objectives) > 1:
        names = ", ".join(objective.name for objective in objectives)
        raise InputError(f"The model has several active objectives ({names}); keep only one.")
    sense = int(objectives[0].sense) if objectives else 1

    with paused_collector():
        reader = TermReader(len(constraints), expand_squares=squares != "symbolic", norms=norms)
        for constraint in constraints:
            reader.read_constraint(constraint)
        reader.read_objective(objectives[0].expr if objectives else cost, sense)
        program, variables = as_program(reader, found[pyo.SOSConstraint], squares == "helpers")
        count = len(reader.norms)
        del reader  # or the collector would walk its lists
    if count and _has_constant_norm(program):
        return compile_model(model, cost, squares=squares)
    bad = _first_bad_row(program, len(constraints))
    if bad is not None and program.rows > len(constraints):  # a helper's row has no name
        return compile_model(model, cost)
    if bad is not None:
        place = constraints[bad].name if bad < program.rows else "The objective"
        raise InputError(f"{place} has a missing or infinite coefficient.")
    helpers = [None] * (program.rows - len(constraints))
    return Compiled(model, program, variables, constraints + helpers, sense, norms=count)


def _first_bad_row(program: Program, own_rows: int) -> int | None:
    bad = np.isnan(np.minimum(program.row_lower, program.row_upper))
    if program.rows > own_rows:
        bad[own_rows:] = ~np.isfinite(program.row_lower[own_rows:])
    rows = bad.nonzero()[0].tolist() + ([] if math.isfinite(program.constant) else [program.rows])
    for terms in (program.linear, program.products, program.powers):
        rows += terms.row[~np.isfinite(terms.value)].tolist() if len(terms.row) else []
    return min(rows, default=None)


def _has_constant_norm(program: Program) -> bool:
    """A norm of fixed variables is a number, and must not make a linear model look conic."""
    cones, terms = program.cones, program.linear
    counts = np.bincount(terms.row, terms.value != 0, program.rows)
    return bool((np.bincount(cones.head, counts[cones.row]) == 1).any())
