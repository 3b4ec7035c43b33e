"""From graded examples to a formulation's model, and from its solution to a rule that assigns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyomo.environ as pyo

from marginlab.errors import InputError
from marginlab.preferences import ModelSpec
from marginlab.reduction import Result, SolveOptions, solve_model, takes
from marginlab.solving import Indices, Vector, apply_edit
from marginlab_models import Matrix, ordered_margin

from .examples import Examples


class SortingSpec(ModelSpec):
    @property
    def builder(self) -> Callable[..., Any]:
        return self.formulation or ordered_margin


@dataclass(frozen=True)
class ThresholdRule:
    """An action gets the last of ``levels`` whose threshold its ω · features reaches."""

    omega: Vector
    thresholds: Vector
    #: The grades that some example has, by position. The first has no threshold.
    levels: Indices

    def assign(self, features: Vector) -> Indices:
        # Whole-number scores often lie exactly on a threshold, and rounding must not decide there.
        scores = features @ self.omega + 1e-10 * np.abs(self.thresholds).max()
        return self.levels[np.searchsorted(self.thresholds, scores, "right")]


@dataclass(frozen=True)
class SortingInstance:
    """A SortingSpec with one problem's examples, or with those of a fold."""

    examples: Examples
    spec: SortingSpec
    chosen: Indices

    def build(self, _: Any) -> Any:
        problem, spec = self.examples.problem, self.spec
        rows, names = self.examples.rows[self.chosen], problem.encoding.names
        level = np.unique(self.examples.level[self.chosen], return_inverse=True)[1]
        arguments = spec.arguments(problem.cone)
        if problem.features.upper is not problem.features.lower:
            arguments["upper"] = Matrix(problem.features.upper[rows], names)
        if lacking := [name for name in arguments if not takes(spec.builder, name)]:
            raise InputError(f"The formulation must take the keywords {', '.join(lacking)}.")
        X = Matrix(problem.features.lower[rows], names)
        model = spec.builder(X.to_frame() if spec.formulation else X, level, **arguments)
        if not (hasattr(model, "w") and len(getattr(model, "b", ())) == level.max()):
            raise InputError(
                "The formulation must return a Pyomo model with a variable w by name, and a "
                "variable b with a threshold between each two grades."
            )
        if spec.edit is not None:
            apply_edit(spec.edit, model)
        return model

    def solve(self, how: SolveOptions) -> Result:
        """Among several optima, the shortest weights, and each threshold amid its range."""
        names = self.examples.problem.encoding.names
        return solve_model(self.build, lambda m, _: (m.w, names), how, shortest=True, central="b")

    def rule(self, result: Result) -> ThresholdRule:
        # Thresholds that coincide may be out of order by rounding.
        thresholds = np.maximum.accumulate([pyo.value(b) for b in result.model.b.values()])
        return ThresholdRule(result.x, thresholds, np.unique(self.examples.level[self.chosen]))
