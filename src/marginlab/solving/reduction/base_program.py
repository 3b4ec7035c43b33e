"""A formulation without its margin rows: what the guesses optimise over.

It is compiled from the Pyomo model itself, so guesses follow every norm, cone and edit. A guess
only chooses rows; the Pyomo model gives the answer.
"""

from __future__ import annotations

import time
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

import numpy as np

from ..adapters.base import Claim, Settings
from ..compile import compile_model
from ..problem_class import CONVEX, classify
from ..program import Indices, Powers, Products, Program, Vector, joined
from ..solution import Solution


@dataclass(frozen=True)
class BaseProgram:
    """Its variables z are x together with the helpers of the norm and the cone."""

    program: Program
    #: x[moving] = z[columns], and the other entries of x stay at their values in ``fixed``.
    moving: Indices
    columns: Indices
    fixed: Vector
    deadline: float

    @classmethod
    def of(
        cls, model: Any, variables: list[Any], deadline: float, integers_from: Solution | None
    ) -> BaseProgram | None:
        """Integer variables are relaxed, or fixed as in a solution. None if it is not convex."""
        compiled = compile_model(model)
        program = compiled.program
        if integers_from is not None and integers_from.compiled is not None:
            chosen = {v.name: v.value for v in integers_from.compiled.variables if v.is_integer()}
            values = [chosen.get(v.name, 0.0) for v in compiled.variables]
            program = program.with_integers_fixed(np.array(values))
        margins = {id(row) for row in members(model, "margin", "tie")}
        base, place = replace(program, integer=np.zeros(program.columns, bool)).without(
            rows=[i for i, row in enumerate(compiled.constraints) if id(row) in margins],
            columns=compiled.columns_of(members(model, "slack", "tie_slack")),
        )
        if program.symbolic or classify(base) not in CONVEX:
            return None
        columns = compiled.columns_of(variables)
        moving = np.flatnonzero(columns >= 0)
        return cls(base, moving, place[columns[moving]], values_of(variables), deadline)

    def x(self, z: Vector) -> Vector:
        x = self.fixed.copy()
        x[self.moving] = z[self.columns]
        return x

    @property
    def is_late(self) -> bool:
        return time.monotonic() > self.deadline

    def around(self, z: Vector) -> Program:
        """The program in the step d from z, with powers replaced by their quadratic models."""
        program = self.program
        values = program.evaluate(z)[:-1]
        row, column, q, value = program.powers
        base = np.maximum(z[column], 1e-3 * z[column].max(initial=0.0) or 1.0)
        squares = Products(row, column, column, value * q * (q - 1) / 2 * base ** (q - 2))
        return replace(
            program,
            lower=program.lower - z,
            upper=program.upper - z,
            row_lower=program.row_lower - values,
            row_upper=program.row_upper - values,
            linear=program.jacobian(z),
            products=joined([program.products, squares]),
            powers=Powers(),
        )

    def solve(self, extended: Program) -> Claim:
        """A solver's unchecked word on this program with more rows or objective terms."""
        conic = len(extended.powers.row) or (extended.products.row < extended.rows).any()
        adapter = import_module(f"marginlab.solving.adapters.{'clarabel' if conic else 'piqp'}")
        return adapter.solve(extended, Settings(max(self.deadline - time.monotonic(), 1e-3)))


def members(model: Any, *names: str) -> list[Any]:
    """The entries of those of these indexed components that the model has."""
    return [entry for name in names for entry in getattr(model, name, {}).values()]


def values_of(variables: list[Any]) -> Vector:
    """The variables' values. One that the model never mentions is set as near 0 as it may be."""
    for variable in variables:
        if variable.value is None:
            lower, upper = variable.bounds
            variable.set_value(
                max(0.0, lower or 0.0) + min(0.0, upper or 0.0), skip_validation=True
            )
    return np.array([variable.value for variable in variables], dtype=float)
