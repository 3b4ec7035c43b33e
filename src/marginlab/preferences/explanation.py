"""Leads, slacks and duals by statement, for the whole problem however it was solved."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from marginlab.errors import LimitError
from marginlab.solving.program import Indices, Vector
from marginlab.solving.reduction.row_model import Result
from marginlab.solving.reduction.rows import View

from .agreement import PREFERENCE_STATES, ROUNDING, lead_ranges
from .problem import DecisionProblem
from .statements import in_words

MAX_LISTED_PAIRS = 5_000_000


@dataclass
class Explanation:
    problem: DecisionProblem
    result: Result
    #: The weights, scaled so that the margin is a lead of 1.
    w: Vector
    #: What turns the model's duals into units of the reported objective.
    dual_unit: float
    hard: bool

    @cached_property
    def _views(self) -> list[View]:
        return [batch.rows.at(self.w) for batch in self.result.batches]

    def counts(self) -> dict[str, int]:
        return {
            state: sum(
                view.between(*ends, 1)[1]
                for view in self._views
                for ends in lead_ranges(view.rows, state)
            )
            for state in PREFERENCE_STATES
        }

    def _ids(self, state: str, most: int | None = None) -> Iterator[tuple[int, Indices]]:
        for k, view in enumerate(self._views):
            found = [np.zeros(0, np.intp)]
            for ends in lead_ranges(view.rows, state):
                if most is None:
                    _check_listable(view.between(*ends, 1)[1])
                found.append(view.between(*ends, most or MAX_LISTED_PAIRS)[0])
            yield k, np.sort(np.concatenate(found))

    def _words(self, k: int, ids: Indices) -> list[Any]:
        return in_words(self.problem.actions, self._views[k].rows, ids)

    def in_state(self, state: str, most: int | None = None) -> list[Any]:
        return [s for k, ids in self._ids(state, most) for s in self._words(k, ids)][:most]

    def binding(self) -> pd.DataFrame:
        statements, duals = [], []
        for k, ids in self._ids("binding"):
            statements += self._words(k, ids)
            duals += self._duals(k, ids).tolist()

        names, first = self.problem.encoding.names, len(self.problem.encoding.cone.rows)
        for restriction in self.problem.restrictions:
            Q = self.problem.encoding.cone.extend(restriction.rows).matrix(names)
            Q = Q[-len(restriction.rows) :, : len(names)]
            if (Q @ self.w <= ROUNDING * np.abs(Q).max(axis=1) * np.abs(self.w).sum()).any():
                statements.append(restriction)
                duals.append(self._duals_of("cone", first, len(Q)).sum() * self.dual_unit)
            first += len(Q)
        return pd.DataFrame({"statement": _objects(statements), "dual": np.array(duals, float)})

    def table(self) -> pd.DataFrame:
        _check_listable(sum(view.rows.count for view in self._views))
        parts = []
        for k, view in enumerate(self._views):
            ids = view.rows.all_ids()
            lead, state = view.margins(ids), np.empty(len(ids), object)
            for name in PREFERENCE_STATES:
                for low, high in lead_ranges(view.rows, name):
                    state[(lead >= low) & (lead < high)] = name
            columns = {
                "statement": _objects(self._words(k, ids)),
                "lead": lead,
                "slack": np.where(state == "binding", 0.0, np.maximum(view.shortfalls(ids), 0)),
                "dual": self._duals(k, ids),
                "state": state,
            }
            parts.append(pd.DataFrame(columns))
        return pd.concat(parts, ignore_index=True)

    def _duals(self, k: int, ids: Indices) -> Vector:
        return self.result.batches[k].spread(self._batch_duals[k], ids) * self.dual_unit + 0.0

    @cached_property
    def _batch_duals(self) -> list[Vector]:
        sizes = np.array([len(batch.weights) for batch in self.result.batches])
        tied = int(sizes[[batch.rows.two_sided for batch in self.result.batches]].sum())
        strict = self._duals_of("margin", 0, int(sizes.sum()) - tied)
        if self.hard:
            ties = self._duals_of("cone", len(self.problem.cone.rows), tied)
        else:
            ties = self._duals_of("tie", 0, 2 * tied).reshape(-1, 2) @ np.array([1.0, -1.0])
        return self.result.by_batch(np.concatenate([strict, ties]))

    def _duals_of(self, name: str, start: int, count: int) -> Vector:
        """Part of a constraint's duals; NaN if an edit or a formulation has no such rows."""
        duals = self._model_duals.get(name, np.zeros(0))[start : start + count]
        return duals if len(duals) == count else np.full(count, np.nan)

    @cached_property
    def _model_duals(self) -> dict[str, Vector]:
        model, solution = self.result.model, self.result.solution
        # Beside the planes that integer edits bring, a row's own dual is only a part of its price.
        names = () if hasattr(model, "loss_cuts") else ("margin", "tie", "cone")
        duals = {}
        for name in names:
            if (rows := model.component(name)) is not None:
                # Pyomo stores `lead >= 1 - slack` with an upper limit, and tightening lowers that.
                signs = [1.0 if row.has_lb() else -1.0 for row in rows.values()]
                duals[name] = solution.duals_of(rows) * signs
        return duals

    def detached(self, result: Result) -> Explanation:
        """A copy that no longer needs the Pyomo model."""
        copy = replace(self, result=result)
        copy._model_duals = self._model_duals
        return copy


def _objects(statements: list[Any]) -> pd.Series:
    return pd.Series(np.fromiter(statements, object, len(statements)), dtype=object)


def _check_listable(count: int) -> None:
    if count > MAX_LISTED_PAIRS:
        raise LimitError(
            f"That would list {count:,} pairs; the limit is {MAX_LISTED_PAIRS:,}. "
            "`fit.counts` counts them, and `fit.examples` gives some."
        )
