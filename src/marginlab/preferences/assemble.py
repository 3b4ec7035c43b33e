"""From a decision problem to a formulation's model, and its solution."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyomo.environ as pyo

from marginlab.errors import InputError
from marginlab.reduction import (
    Members,
    Result,
    Solving,
    Table,
    builder_name,
    check_parameters,
    solve_model,
    takes,
)
from marginlab.solving import Indices, Vector, apply_edit
from marginlab_models import (
    Cone,
    Lq,
    Norm,
    RowSet,
    Rule,
    add_rows,
    hard_margin,
    indifference,
    loss_name,
    soft_margin,
)

from .matching import matching_rows
from .problem import DecisionProblem

#: The arguments that the driver itself gives to a builder.
_DRIVERS = ("cone", "norm", "C", "p", "loss", "indifferent")


@dataclass(frozen=True)
class Recipe:
    """Which model to build for a problem, and how to change it."""

    norm: Norm
    C: float | None = None
    p: float = 1.0
    formulation: Callable[..., Any] | None = None
    edit: Callable[[Any], Any] | None = None
    edit_weights: Callable[[Any], Any] | None = None
    loss: str | Rule | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)

    @property
    def builder(self) -> Callable[..., Any]:
        return self.formulation or (hard_margin if self.C is None else soft_margin)

    @property
    def plain(self) -> bool:
        """Whether the user gave no code that can change the admissible weights."""
        return self.formulation is None and self.edit is None and self.edit_weights is None

    def __str__(self) -> str:
        words = ["hard margin" if self.C is None else f"soft margin, C = {self.C:g}"]
        if self.formulation is not None:
            words = [builder_name(self.formulation), *([f"C = {self.C:g}"] if self.C else [])]
        if self.p != 1:
            words.append(f"p = {self.p:g}")
        if self.loss is not None:
            words.append(f"{loss_name(self.loss)} loss")
        simple = {k: v for k, v in self.parameters.items() if isinstance(v, int | float | str)}
        return ", ".join([*words, *(f"{name} = {value}" for name, value in simple.items())])

    def arguments(self, cone: Cone) -> dict[str, Any]:
        """The builder's keywords. It need not take those that have their default."""
        check_parameters(self.builder, self.parameters, _DRIVERS)
        given = {"cone": (cone, Cone()), "norm": (self.norm, Lq(2))}
        given |= {} if self.C is None else {"p": (self.p, 1)}
        arguments: dict[str, Any] = {
            name: value
            for name, (value, default) in given.items()
            if takes(self.builder, name) or value != default
        }
        optional = {"C": self.C, "loss": self.loss}
        return (
            arguments | {k: v for k, v in optional.items() if v is not None} | {**self.parameters}
        )


class Instance:
    """A problem under a recipe. ``chosen`` are the judgements of a fold or a resample.

    The builder always gets every statement, in the order of ``problem.differences()``, so data of
    its own for each pair stays in line. A fold then says how often each row counts.
    """

    def __init__(
        self, problem: DecisionProblem, recipe: Recipe, chosen: Indices | None = None
    ) -> None:
        self.problem, self.recipe, self.chosen = problem, recipe, chosen
        self.soft, self.names = recipe.C is not None, problem.encoding.names
        self.families = problem.families(self.soft)
        #: The preferences and the indifferences.
        self.tables = _tables(self.families)
        if not self.tables[0].parts:
            raise InputError(
                "No action is said to be better than another, so there is nothing to learn from. "
                "Give pairs, a ranking or grades."
            )

    def solve(self, how: Solving) -> Result:
        return solve_model(self.build, self.weights, how, shortest=True)

    def weights(self, model: Any, _: Any = None) -> Members:
        return model.w, self.names

    def build(self, parts: list[Any]) -> Any:
        model = self._call([table.frame(self.names) for table in self.tables])
        weighted = self.soft and self.problem.statements.is_weighted
        if (weighted or self.chosen is not None) and not self._recount(model, parts):
            model = self._call_on_counted_rows(model, weighted)
        if not self.soft and self.tables[1].parts:
            ties = self.tables[1].frame(self.names)
            add_rows(model, ties, model.w, indifference, index="indifferences")
            if self.chosen is not None:
                self._count(parts[-1], 1, None)

        if self.recipe.edit_weights is not None:
            model.edits = pyo.Block()
            model.edits.w = pyo.Reference(model.w)
            apply_edit(self.recipe.edit_weights, model.edits)
        if self.recipe.edit is not None:
            apply_edit(self.recipe.edit, model)
        return model

    @property
    def _given(self) -> range:
        """The tables that the builder gets. Exact indifferences are rows of the driver's."""
        return range(2 if self.soft and self.tables[1].parts else 1)

    def _call(self, frames: list[Any], **more: Any) -> Any:
        arguments = self.recipe.arguments(self.problem.cone) | more
        if 1 in self._given:
            arguments["indifferent"] = frames[1]
        try:
            model = self.recipe.builder(frames[0], **arguments)
        except TypeError as error:
            if error.__traceback__ and error.__traceback__.tb_next:
                raise
            raise InputError(
                f"The formulation must take (differences, *, {', '.join(arguments)}): {error}"
            ) from None
        if not isinstance(model, pyo.Block) or not hasattr(model, "w"):
            raise InputError("The formulation must return a Pyomo model with a variable w by name.")
        return model

    @cached_property
    def _counts(self) -> list[Vector]:
        """For each table, how many times each row counts."""
        counts = self.problem.statements.counts(self.problem.scores, self.soft, self.chosen)
        sides = [
            [c for c, f in zip(counts, self.families, strict=True) if f.two_sided == tied]
            for tied in (False, True)
        ]
        return [np.concatenate([np.zeros(0), *side]) for side in sides]

    @cached_property
    def _drawn(self) -> list[Table]:
        drawn = self.problem if self.chosen is None else self.problem.subset(self.chosen)
        return _tables(drawn.families(self.soft, weighted=self.soft))

    def _recount(self, model: Any, parts: list[Any]) -> bool:
        """Say how often each row counts, if all are still unbuilt and can be told apart."""
        row_sets = [p for p in parts if isinstance(p, RowSet) and p.block.model() is model]
        if any(part.built for part in row_sets):
            return False
        found = [matching_rows(row_sets, self.tables, side) for side in self._given]
        for side, matches in enumerate(found if all(found) else []):
            for part, positions in matches:
                self._count(part, side, positions)
        return all(found)

    def _count(self, part: RowSet, side: int, positions: Indices | None) -> None:
        part.counts = lambda: self._counts[side][slice(None) if positions is None else positions]
        part.drawn = self._drawn[side]

    def _call_on_counted_rows(self, model: Any, weighted: bool) -> Any:
        """For a builder that writes its rows one by one."""
        frames, counts = [table.frame(self.names) for table in self.tables], self._counts
        if weighted:
            names = ("row_weights", "indifferent_weights")
            return self._call(frames, **{names[side]: counts[side] for side in self._given})
        rows = [list(getattr(model, name, {}).values()) for name in ("margin", "tie")]
        if all(len(rows[side]) == (1 + side) * len(counts[side]) for side in self._given):
            for side in self._given:
                for k in np.flatnonzero(counts[side].repeat(1 + side) == 0).tolist():
                    rows[side][k].deactivate()
            return model
        # Its rows cannot be told apart, so it gets only those drawn, under their own index.
        return self._call([frames[side][counts[side] > 0] for side in self._given])


def _tables(families: list[Any]) -> list[Table]:
    return [Table([f for f in families if f.two_sided == tied]) for tied in (False, True)]
