"""From a decision problem to a formulation's model, and its solution."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyomo.environ as pyo

from marginlab.errors import InputError
from marginlab.reduction import (
    Result,
    RowTable,
    SolveOptions,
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
    deferring,
    hard_margin,
    indifference,
    loss_name,
    soft_margin,
)

from ..problems.problem import DecisionProblem
from .model_rows import STRICT, TIED, matching_rows

#: The arguments that the driver itself gives to a builder.
_SET_BY_DRIVER = ("cone", "norm", "C", "p", "loss", "indifferent")
_DEFAULTS = {"cone": Cone(), "norm": Lq(2), "p": 1}


@dataclass(frozen=True)
class ModelSpec:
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
        check_parameters(self.builder, self.parameters, _SET_BY_DRIVER)
        given = {"cone": cone, "norm": self.norm, "C": self.C, "loss": self.loss}
        arguments: dict[str, Any] = {k: v for k, v in given.items() if v is not None}
        if self.C is not None:
            arguments["p"] = self.p
        for name, default in _DEFAULTS.items() if self.formulation else ():
            if arguments.get(name) == default and not takes(self.builder, name):
                del arguments[name]
        return {**arguments, **self.parameters}


class ModelInstance:
    """A ModelSpec with one problem's data. ``chosen`` are the judgements of a fold or a resample.

    The builder gets every statement, in the order of ``problem.differences()``, so data of
    its own for each pair stays in line. A fold then says how often each row counts.
    """

    def __init__(
        self, problem: DecisionProblem, spec: ModelSpec, chosen: Indices | None = None
    ) -> None:
        self.problem, self.spec, self.chosen = problem, spec, chosen
        self.soft, self.names = spec.C is not None, problem.encoding.names
        self.families = problem.families(self.soft)
        #: The preferences and the indifferences.
        self.tables = _tables(self.families)
        #: The sides that the builder gets. ``build`` itself adds a hard margin's indifferences.
        self._given = [STRICT, TIED] if self.soft and self.tables[TIED].parts else [STRICT]
        if not self.tables[STRICT].parts:
            raise InputError(
                "No action is said to be better than another, so there is nothing to learn from. "
                "Give pairs, a ranking or grades, or for choice data name the column `chosen`."
            )

    def solve(self, how: SolveOptions) -> Result:
        """Among several optima, the weights ``model.w`` of least Euclidean norm."""
        return solve_model(self.build, lambda model, _: (model.w, self.names), how, shortest=True)

    def treats_rows_alike(self) -> bool:
        """Whether the statements reach the model only unread, with no data of the builder's own."""
        with deferring() as parts:
            self.build(parts)
        unread = [
            not part.built
            and part.weights is part.signs is None
            and getattr(part.data, "source", None) in self.tables
            for part in parts
            if isinstance(part, RowSet)
        ]
        return bool(unread) and all(unread) and not any(t.was_listed for t in self.tables)

    def build(self, parts: list[Any]) -> Any:
        """The builder's model, with edits. ``parts`` collects its unbuilt calls of add_rows."""
        model = self._call([table.frame(self.names) for table in self.tables])
        weighted = self.soft and self.problem.statements.is_weighted
        if weighted or self.chosen is not None:
            # A builder that derives constants from the rows' weights has to be given them.
            needs_weights = getattr(model, "needs_row_weights", False)
            if needs_weights or not self._set_row_counts(model, parts):
                model = self._call_on_counted_rows(model, weighted or needs_weights)
        if not self.soft and self.tables[TIED].parts:
            ties = self.tables[TIED].frame(self.names)
            add_rows(model, ties, model.w, indifference, index="indifferences")
            if self.chosen is not None:
                self._set_counts(parts[-1], TIED, None)

        if self.spec.edit_weights is not None:
            model.edits = pyo.Block()
            model.edits.w = pyo.Reference(model.w)
            apply_edit(self.spec.edit_weights, model.edits)
        if self.spec.edit is not None:
            apply_edit(self.spec.edit, model)
        return model

    def _call(self, frames: list[Any], **more: Any) -> Any:
        arguments = self.spec.arguments(self.problem.cone) | more
        if TIED in self._given:
            arguments["indifferent"] = frames[TIED]
        try:
            model = self.spec.builder(frames[STRICT], **arguments)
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
        return self.problem.statements.counts(self.problem.ends, self.soft, self.chosen)

    @cached_property
    def _drawn(self) -> list[RowTable]:
        drawn = self.problem if self.chosen is None else self.problem.subset(self.chosen)
        return _tables(drawn.families(self.soft, weighted=self.soft))

    def _set_row_counts(self, model: Any, parts: list[Any]) -> bool:
        """Say how often each row counts, if all are still unbuilt and can be told apart."""
        row_sets = [p for p in parts if isinstance(p, RowSet) and p.block.model() is model]
        if any(part.built for part in row_sets):
            return False
        found = [matching_rows(row_sets, self.tables, side) for side in self._given]
        if not all(found):
            return False
        for side, matches in enumerate(found):
            for part, positions in matches:
                self._set_counts(part, side, positions)
        return True

    def _set_counts(self, part: RowSet, side: int, positions: Indices | None) -> None:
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
            # A preference has one row, and an indifference two.
            for side in self._given:
                for k in np.flatnonzero(counts[side].repeat(1 + side) == 0).tolist():
                    rows[side][k].deactivate()
            return model
        # Its rows cannot be told apart, so it gets only those drawn, under their own index.
        return self._call([frames[side][counts[side] > 0] for side in self._given])


def _tables(families: list[Any]) -> list[RowTable]:
    return [RowTable([f for f in families if f.two_sided == tied]) for tied in (False, True)]
