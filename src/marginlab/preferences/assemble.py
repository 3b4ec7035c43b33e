"""From a decision problem to the inputs of a formulation."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyomo.environ as pyo

from marginlab.errors import InputError
from marginlab.solving import apply_edit
from marginlab.solving.reduction.batch import Batch
from marginlab.solving.reduction.builders import unit_margin_point
from marginlab.solving.reduction.row_model import RowModel
from marginlab_models import ConeRow, Matrix, Norm, hard_margin, max_margin, soft_margin

from .problem import DecisionProblem


@dataclass(frozen=True)
class Recipe:
    """Which model to build for a problem, and how to change it."""

    norm: Norm
    C: float | None = None
    p: float = 1.0
    formulation: Callable[..., Any] | None = None
    edit: Callable[[Any], Any] | None = None
    edit_weights: Callable[[Any], Any] | None = None

    @property
    def builder(self) -> Callable[..., Any]:
        return self.formulation or (hard_margin if self.C is None else soft_margin)

    @property
    def reducible(self) -> bool:
        """Whether the model is one of ours, with rows that nobody else has touched."""
        ours = (hard_margin, max_margin) if self.C is None else (soft_margin,)
        return self.edit is None and self.builder in ours

    @property
    def plain(self) -> bool:
        return self.formulation is None and self.edit is None and self.edit_weights is None


def row_model(problem: DecisionProblem, recipe: Recipe) -> RowModel:
    families = problem.families(soft=recipe.C is not None)
    if not families or families[0].two_sided:
        raise InputError(
            "No action is said to be better than another, so there is nothing to learn from. "
            "Give pairs, a ranking or grades."
        )
    names = problem.encoding.names

    def weights(model: Any) -> list[Any]:
        return [model.w[name] for name in names]

    return RowModel(
        families,
        lambda batches: _build(problem, recipe, batches),
        weights,
        recipe.C,
        recipe.p,
        shortest=None if recipe.plain and recipe.norm.strictly_convex else weights,
        point=unit_margin_point if recipe.builder is max_margin and recipe.reducible else None,
    )


def _build(problem: DecisionProblem, recipe: Recipe, batches: Sequence[Batch]) -> Any:
    strict = [batch for batch in batches if not batch.rows.two_sided]
    tied = batches[len(strict) :]
    arguments: dict[str, Any] = {"cone": problem.cone, "norm": recipe.norm}

    def table(parts: Sequence[Batch], weights_name: str) -> Any:
        matrix = Matrix(np.concatenate([part.matrix for part in parts]), problem.encoding.names)
        if any(part.sides or part.rows.count > len(part.ids) for part in parts) and recipe.C:
            arguments[weights_name] = np.concatenate([part.weights for part in parts])
        return matrix if recipe.reducible else matrix.to_frame()

    if recipe.C is not None:
        arguments.update(C=recipe.C, p=recipe.p)
        if tied:
            arguments["indifferent"] = table(tied, "indifferent_weights")
    elif tied:
        ties = (ConeRow(row, equality=True) for part in tied for row in part.matrix.tolist())
        arguments["cone"] = problem.cone.extend(ties)
    differences = table(strict, "row_weights")
    try:
        model = recipe.builder(differences, **arguments)
    except TypeError as error:
        if error.__traceback__ and error.__traceback__.tb_next:
            raise
        raise InputError(
            f"The formulation must take (differences, *, {', '.join(arguments)}): {error}"
        ) from None
    if not isinstance(model, pyo.Block) or not hasattr(model, "w"):
        raise InputError("The formulation must return a Pyomo model with a variable w by name.")

    if recipe.edit_weights is not None:
        model.edits = pyo.Block()
        model.edits.w = pyo.Reference(model.w)
        apply_edit(recipe.edit_weights, model.edits)
    if recipe.edit is not None:
        apply_edit(recipe.edit, model)
    return model
