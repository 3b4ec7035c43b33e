"""From a builder and records of two sides to a checked optimum. Every solve passes here."""

from collections.abc import Mapping
from functools import cache, partial
from typing import Any

import numpy as np

from marginlab.errors import InputError, suggestion
from marginlab.reduction import (
    SMO,
    Array,
    Build,
    Builder,
    Members,
    Result,
    SolveOptions,
    builder_name,
    check_parameters,
    solve_model,
    takes,
)
from marginlab.solving import TOLERANCE, Solution, Status, apply_edit, as_gap, seconds_until, solve
from marginlab_models import DEADLINE, LazyMatrix, Matrix, RowSet, unbuilt_part

from ..data.records import Records

#: The arguments that an estimator itself gives to a builder.
_SET_BY_ESTIMATOR = ("C", "norm", "loss", "cone", "row_weights", "b")


class Trainer:
    """An estimator's choice of builder and solver."""

    def __init__(self, estimator: Any, formulations: Mapping[str, Builder]) -> None:
        builder, solver, self.edit = estimator.formulation, estimator.solver, estimator.edit
        if not callable(builder) and (builder := formulations.get(str(builder).lower())) is None:
            hint = suggestion(estimator.formulation, formulations)
            raise InputError(f"Unknown formulation {estimator.formulation!r}. {hint}")
        if not (self.edit is None or callable(self.edit)):
            raise InputError(f"edit must be a function that takes the model, not {self.edit!r}.")
        self.parameters = {} if estimator.parameters is None else estimator.parameters
        check_parameters(builder, self.parameters, _SET_BY_ESTIMATOR)
        self.builder, self.name = builder, builder_name(builder)
        self.takes = cache(partial(takes, builder))
        solver = SMO if str(solver).lower() == SMO else solver
        self._settings = solver, estimator.options, as_gap(estimator.gap), estimator.accept_limit

    @property
    def how(self) -> SolveOptions:
        return SolveOptions(DEADLINE.get(), *self._settings)

    def solve(
        self, data: Any, records: Records, symbol: str, *, shortest: bool, **arguments: Any
    ) -> Result:
        """Solve ``builder(data, y, **arguments)`` for the variable named ``symbol``.

        With ``shortest``, take the optimum of least Euclidean norm.
        """
        names = data.columns if isinstance(data, Matrix) else range(len(records))

        def variable(model: Any, _: Any) -> Members:
            if (found := model.component(symbol)) is None:
                raise InputError(
                    f"{self.name} must return a model with the variable model.{symbol}."
                )
            missing = [] if unbuilt_part(found) else [name for name in names if name not in found]
            if missing:
                raise InputError(f"model.{symbol} of {self.name} has no member {missing[0]}.")
            return found, names

        build = self.build(data, records, **arguments)
        return solve_model(build, variable, self.how, shortest=shortest, central="b")

    def build(self, data: Any, records: Records, **arguments: Any) -> Build:
        """``builder(data, y, **arguments)`` with its edit. It gets the arguments that it takes."""
        if is_weighted := (records.weights != 1).any():
            arguments["row_weights"] = records.weights
        taken = {name: value for name, value in arguments.items() if self.takes(name)}

        def build(parts: list[Any]) -> Any:
            rows = (
                LazyMatrix(Array(data.values), data.columns) if isinstance(data, Matrix) else data
            )
            model = self.builder(rows, records.y, **{**taken, **self.parameters})
            if is_weighted and "row_weights" not in taken:
                self._weigh([part for part in parts if isinstance(part, RowSet)], records)
            if self.edit is not None:
                apply_edit(self.edit, model)
            return model

        return build

    def _weigh(self, row_sets: list[RowSet], records: Records) -> None:
        """Say how often each row counts, if the rows are the records and are still unbuilt."""
        if not row_sets or any(p.built or len(p.data) != len(records) for p in row_sets):
            raise InputError(f"Weights need a parameter row_weights, which {self.name} lacks.")
        for part in row_sets:
            part.counts = lambda: records.weights

    def move_b(self, result: Result, b: float) -> None:
        """Put a solved Pyomo model's ``model.b`` at b, if the model has an optimum there."""
        model, solution = result.model, result.solution
        low, high = np.nan_to_num(np.array(model.b.bounds, float), nan=b)
        if model.b.fixed or not (model.b.is_continuous() and low <= b <= high):
            return
        model.b.set_value(b)
        held = [v for v in [*model.mu.values(), model.b] if not v.fixed and v.value is not None]
        for variable in held:
            variable.fix()
        limit = seconds_until(self.how.deadline)
        trial = solve(model, self.how.solver, time_limit=limit, options=self.how.options)
        for variable in held:
            variable.unfix()
        same = np.isclose(trial.objective or 0.0, solution.objective or 0.0, TOLERANCE / 100)
        if not (same and trial.status is Status.OPTIMAL):
            assert solution.compiled is not None and solution.point is not None
            solution.compiled.load(solution.point.x)


def minimised(solution: Solution) -> float:
    """The objective, with the sign that makes less better."""
    return (solution.compiled.sense if solution.compiled else 1) * (solution.objective or 0.0)
