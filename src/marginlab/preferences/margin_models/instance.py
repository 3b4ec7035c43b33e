"""From a decision problem to a formulation's model, and its solution."""

from functools import cached_property
from typing import Any

import numpy as np
import pyomo.environ as pyo

from marginlab.errors import InputError
from marginlab.reduction import Result, RowTable, SolveOptions, solve_model
from marginlab.solving import Indices, Vector, apply_edit
from marginlab_models import RowSet, add_rows, deferring, indifference

from ..problems.problem import DecisionProblem
from .model_rows import STRICT, TIED, matching_rows
from .spec import ModelSpec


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
        self._is_weighted = self.soft and problem.statements.is_weighted
        self.families = problem.families(self.soft)
        #: The rows d of the preferences (``STRICT``) and of the indifferences (``TIED``).
        self.differences = _differences(self.families)
        if not self.differences[STRICT].parts:
            raise InputError(
                "No action is said to be better than another, so there is nothing to learn from. "
                "Give pairs, a ranking or grades, or for choice data name the column `chosen`."
            )
        self._has_ties = bool(self.differences[TIED].parts)
        #: The sides that the builder gets. ``build`` itself adds a hard margin's indifferences.
        self._given = [STRICT, TIED] if self.soft and self._has_ties else [STRICT]

    def solve(self, how: SolveOptions) -> Result:
        """Among several optima, the weights ``model.w`` of least Euclidean norm."""
        return solve_model(self.build, lambda model, _: (model.w, self.names), how, shortest=True)

    def build(self, parts: list[Any]) -> Any:
        """The builder's model, with edits. ``parts`` collects its unbuilt calls of add_rows."""
        model = self._call_builder(self._frames())
        if self._is_weighted or self.chosen is not None:
            model = self._with_row_counts(model, parts)
        if self._has_ties and not self.soft:
            add_rows(model, self._frames()[TIED], model.w, indifference, index="indifferences")
            if self.chosen is not None:
                self._set_counts(parts[-1], TIED, None)

        if self.spec.edit_weights is not None:
            model.edits = pyo.Block()
            model.edits.w = pyo.Reference(model.w)
            apply_edit(self.spec.edit_weights, model.edits)
        if self.spec.edit is not None:
            apply_edit(self.spec.edit, model)
        return model

    def _frames(self) -> list[Any]:
        return [rows.frame(self.names) for rows in self.differences]

    def _call_builder(self, frames: list[Any], **more: Any) -> Any:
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

    # The rest serves only where rows count other than once: weights, folds and resamples.

    def treats_rows_alike(self) -> bool:
        """Whether the statements reach the model only unread, with no data of the builder's own."""
        with deferring() as parts:
            self.build(parts)
        unread = [
            not part.built
            and part.weights is part.signs is None
            and getattr(part.data, "source", None) in self.differences
            for part in parts
            if isinstance(part, RowSet)
        ]
        return bool(unread) and all(unread) and not any(t.was_listed for t in self.differences)

    @cached_property
    def _counts(self) -> list[Vector]:
        """For each side, how many times each row counts."""
        return self.problem.statements.counts(self.problem.ends, self.soft, self.chosen)

    @cached_property
    def _drawn(self) -> list[RowTable]:
        drawn = self.problem if self.chosen is None else self.problem.subset(self.chosen)
        return _differences(drawn.families(self.soft, weighted=self.soft))

    def _with_row_counts(self, model: Any, parts: list[Any]) -> Any:
        # A builder that derives constants from the rows' weights has to be given them.
        needs_weights = getattr(model, "needs_row_weights", False)
        if not needs_weights and self._set_row_counts(model, parts):
            return model
        frames, counts = self._frames(), self._counts
        if needs_weights or self._is_weighted:
            names = ("row_weights", "indifferent_weights")
            return self._call_builder(frames, **{names[side]: counts[side] for side in self._given})
        # It wrote its rows one by one: a preference has one, and an indifference two.
        rows = [list(getattr(model, name, {}).values()) for name in ("margin", "tie")]
        if all(len(rows[side]) == (1 + side) * len(counts[side]) for side in self._given):
            for side in self._given:
                for k in np.flatnonzero(counts[side].repeat(1 + side) == 0).tolist():
                    rows[side][k].deactivate()
            return model
        # Its rows cannot be told apart, so it gets only those drawn, under their own index.
        return self._call_builder([frames[side][counts[side] > 0] for side in self._given])

    def _set_row_counts(self, model: Any, parts: list[Any]) -> bool:
        """Say how often each row counts, if all are still unbuilt and can be told apart."""
        row_sets = [p for p in parts if isinstance(p, RowSet) and p.block.model() is model]
        if any(part.built for part in row_sets):
            return False
        found = [matching_rows(row_sets, self.differences, side) for side in self._given]
        if not all(found):
            return False
        for side, matches in enumerate(found):
            for part, positions in matches:
                self._set_counts(part, side, positions)
        return True

    def _set_counts(self, part: RowSet, side: int, positions: Indices | None) -> None:
        part.counts = lambda: self._counts[side][slice(None) if positions is None else positions]
        part.drawn = self._drawn[side]


def _differences(families: list[Any]) -> list[RowTable]:
    return [RowTable([f for f in families if f.two_sided == tied]) for tied in (False, True)]
