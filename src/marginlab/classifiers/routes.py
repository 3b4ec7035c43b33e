"""The way from a builder and one contest's data to a checked optimum. Every solve passes here."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from marginlab.errors import InputError, LimitError, suggestion
from marginlab.solving import (
    REDUCIBLE,
    TOLERANCE,
    Solution,
    Status,
    apply_edit,
    least_norm,
    seconds_until,
    solve,
    solve_reduced,
)
from marginlab_models.data import Matrix, Vector

from .records import Records

#: The most coefficients in a model that is built whole. Each costs Pyomo about 140 bytes.
MAX_WHOLE_TERMS = 25_000_000

Builder = Callable[..., Any]


@dataclass(frozen=True)
class Optimum:
    solution: Solution
    #: μ, w or λ, if the solution is optimal.
    x: Vector
    #: The model itself, if it was built whole.
    model: Any = None
    #: −1 if the objective was maximised.
    sense: int = 1

    def required(self, what: str) -> Optimum:
        self.solution.require_optimal(what)
        return self


@dataclass(frozen=True)
class Route:
    """An estimator's choice of builder and solver."""

    builder: Builder
    solver: str | None
    options: Mapping[str, Any] | None
    edit: Callable[[Any], Any] | None
    deadline: float
    #: Whether the user's own code builds or changes the model.
    custom: bool

    @classmethod
    def of(cls, estimator: Any, formulations: Mapping[str, Builder], deadline: float) -> Route:
        builder, solver, edit = estimator.formulation, estimator.solver, estimator.edit
        if not callable(builder) and (builder := formulations.get(str(builder).lower())) is None:
            hint = suggestion(estimator.formulation, formulations)
            raise InputError(f"Unknown formulation {estimator.formulation!r}. {hint}")
        if not (edit is None or callable(edit)):
            raise InputError(f"edit must be a function that takes the model, not {edit!r}.")
        solver = "smo" if str(solver).lower() in ("smo", "libsvm") else solver
        return cls(builder, solver, estimator.options, edit, deadline, estimator._is_custom())

    @property
    def name(self) -> str:
        return getattr(self.builder, "__name__", "the formulation")

    def takes(self, parameter: str) -> bool:
        parameters = inspect.signature(self.builder).parameters
        return parameter in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values())

    def optimum(
        self, data: Any, records: Records, symbol: str, *, shortest: bool, **parameters: Any
    ) -> Optimum:
        """Solve ``builder(data, y, **parameters)`` for the variable named ``symbol``.

        With ``shortest``, take the optimum of least Euclidean norm.
        """
        if (records.weights != 1).any():
            if not self.takes("row_weights"):
                raise InputError(f"Weights need a parameter row_weights, which {self.name} lacks.")
            parameters["row_weights"] = records.weights
        if self.custom or self.builder not in REDUCIBLE:
            return self._whole(data, records, symbol, shortest, parameters)
        reduced = solve_reduced(
            self.builder, data, records.y, shortest=shortest, **self._settings(), **parameters
        )
        return Optimum(_without_model(reduced.solution), reduced.x)

    def move_b(self, optimum: Optimum, b: float) -> None:
        """Put a whole model's ``model.b`` at b, if the model allows that at no cost."""
        model, solution = optimum.model, optimum.solution
        if model.b.fixed or not _within_bounds(model.b, b):
            return
        model.b.set_value(b)
        held = [v for v in [*model.mu.values(), model.b] if not v.fixed and v.value is not None]
        for variable in held:
            variable.fix()
        trial = solve(model, **self._settings())
        for variable in held:
            variable.unfix()
        same = np.isclose(trial.objective or 0.0, solution.objective or 0.0, TOLERANCE / 100)
        if not (same and trial.status is Status.OPTIMAL):
            assert solution.compiled is not None and solution.point is not None
            solution.compiled.load(solution.point.x)

    def _settings(self) -> dict[str, Any]:
        limit = seconds_until(self.deadline)
        return {"solver": self.solver, "time_limit": limit, "options": self.options}

    def _whole(
        self, data: Any, records: Records, symbol: str, shortest: bool, parameters: dict[str, Any]
    ) -> Optimum:
        terms = data.values.size if isinstance(data, Matrix) else data.size // 2
        if terms > MAX_WHOLE_TERMS:
            raise LimitError(
                f"The whole model would have {terms:,} coefficients, past the limit of "
                f"{MAX_WHOLE_TERMS:,}. Use a lower order, or a sample of the records."
            )
        model = self.builder(data, records.y, **parameters)
        if self.edit is not None:
            apply_edit(self.edit, model)
        if not hasattr(model, symbol):
            raise InputError(f"{self.name} must return a model with the variable model.{symbol}.")
        names = data.columns if isinstance(data, Matrix) else range(len(records))
        try:
            variables = [model.component(symbol)[name] for name in names]
        except KeyError as error:
            raise InputError(f"model.{symbol} of {self.name} is wrongly indexed: {error}") from None

        solution = solve(model, **self._settings())
        if shortest and solution.status is Status.OPTIMAL:
            solution, _ = least_norm(solution, variables, time_limit=seconds_until(self.deadline))
        x = np.array([variable.value or 0.0 for variable in variables])
        sense = solution.compiled.sense if solution.compiled else 1
        return Optimum(solution if self.custom else _without_model(solution), x, model, sense)


def _within_bounds(variable: Any, value: float) -> bool:
    low, high = variable.bounds
    inside = (low is None or low <= value) and (high is None or value <= high)
    return inside and variable.is_continuous()


def _without_model(solution: Solution) -> Solution:
    """Its rows are merged, scrambled and perhaps reduced, so its duals would only mislead."""
    return replace(solution, compiled=None, point=None)
