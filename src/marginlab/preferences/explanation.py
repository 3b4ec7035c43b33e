"""Leads, slacks and duals by statement, for the whole problem however it was solved."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from marginlab.errors import LimitError
from marginlab.reduction import View, evenly_spaced
from marginlab.solving import Indices, Vector

from .agreement import HELD, ROUNDING, STATES, lead_ranges
from .model_rows import ModelRows
from .problem import DecisionProblem
from .statements import as_statements

MAX_LISTED_PAIRS = 5_000_000


@dataclass
class _FamilyStates:
    """Statements whose state follows from their lead or, where margins differ, from their rows."""

    source: ModelRows
    view: View
    margin: float
    #: The size of lead that rounding is measured against.
    unit: float

    def _ranges(self, state: str) -> list[tuple[float, float]]:
        return lead_ranges(state, self.source.rows.two_sided, self.margin, self.unit)

    @cached_property
    def _listed_states(self) -> np.ndarray | None:
        short = self.source.shortfalls
        if short is None or self.source.rows.two_sided or not np.isnan(self.margin):
            return None
        rounding, leads = ROUNDING * self.unit, self.view.leads(self.source.rows.all_ids())
        tests = [short < -rounding, short < rounding, leads < -rounding, short >= rounding]
        return np.select(tests, ["clear", "binding", "reversed", "inside margin"], HELD)

    def count(self, state: str) -> int:
        if self._listed_states is not None:
            return int((self._listed_states == state).sum())
        return sum(self.view.between(*ends, 1)[1] for ends in self._ranges(state))

    def ids(self, state: str, most: int) -> Indices:
        if self._listed_states is not None:
            ids = np.flatnonzero(self._listed_states == state)
            return ids[evenly_spaced(len(ids), most)]
        found = (self.view.between(*ends, most)[0] for ends in self._ranges(state))
        return np.sort(np.concatenate([np.zeros(0, np.intp), *found]))

    def states(self, leads: Vector) -> np.ndarray:
        if self._listed_states is not None:
            return self._listed_states.astype(object)
        states = np.empty(len(leads), object)
        for state in (*STATES, HELD):
            for low, high in self._ranges(state):
                states[(leads >= low) & (leads < high)] = state
        return states

    def slacks(self, leads: Vector) -> Vector:
        if self.source.rows.two_sided:
            return np.abs(leads)
        short = self.source.shortfalls
        return np.maximum(self.margin - leads if short is None else short, 0)


@dataclass
class Explanation:
    problem: DecisionProblem
    sources: list[ModelRows]
    w: Vector
    #: The lead that the model asks of every preference, or NaN; and a typical lead.
    margin: float
    typical_lead: float
    cone_duals: Vector
    #: What turns the model's duals into the rate at which the reported objective rises.
    dual_unit: float

    @cached_property
    def _families(self) -> list[_FamilyStates]:
        unit = self.margin if self.margin > 0 else self.typical_lead
        return [_FamilyStates(s, s.rows.at(self.w), self.margin, unit) for s in self.sources]

    def counts(self) -> dict[str, int]:
        counts = {state: sum(f.count(state) for f in self._families) for state in (*STATES, HELD)}
        return {state: count for state, count in counts.items() if count or state != HELD}

    def _ids(self, state: str, most: int | None = None) -> list[tuple[_FamilyStates, Indices]]:
        if most is None:
            _check_listable(sum(family.count(state) for family in self._families))
        return [(f, f.ids(state, most or MAX_LISTED_PAIRS)) for f in self._families]

    def _statements(self, family: _FamilyStates, ids: Indices) -> list[Any]:
        return as_statements(self.problem.actions, family.source.rows, ids)

    def _duals(self, family: _FamilyStates, ids: Indices) -> Vector:
        return family.source.duals(ids) * self.dual_unit + 0.0

    def in_state(self, state: str, most: int | None = None) -> list[Any]:
        found = (self._statements(family, ids) for family, ids in self._ids(state, most))
        return [statement for part in found for statement in part][:most]

    def binding(self) -> pd.DataFrame:
        statements, duals = [], []
        for family, ids in self._ids("binding"):
            statements += self._statements(family, ids)
            duals += self._duals(family, ids).tolist()

        names, first = self.problem.encoding.names, len(self.problem.encoding.cone.rows)
        for restriction in self.problem.restrictions:
            Q = self.problem.encoding.cone.extend(restriction.rows).matrix(names)
            Q = Q[-len(restriction.rows) :, : len(names)]
            if (Q @ self.w <= ROUNDING * np.abs(Q).max(axis=1) * np.abs(self.w).sum()).any():
                own = self.cone_duals[first : first + len(Q)]
                statements.append(restriction)
                duals.append(own.sum() * self.dual_unit if len(own) == len(Q) else np.nan)
            first += len(Q)
        return pd.DataFrame({"statement": _objects(statements), "dual": np.array(duals, float)})

    def table(self) -> pd.DataFrame:
        _check_listable(sum(source.rows.count for source in self.sources))
        parts = []
        for family in self._families:
            ids = family.source.rows.all_ids()
            states = family.states(leads := family.view.leads(ids))
            columns = {
                "statement": _objects(self._statements(family, ids)),
                "lead": leads,
                "slack": np.where(states == "binding", 0.0, family.slacks(leads)),
                "dual": self._duals(family, ids),
                "state": states,
            }
            parts.append(pd.DataFrame(columns))
        return pd.concat(parts, ignore_index=True)


def _objects(statements: list[Any]) -> pd.Series:
    return pd.Series(np.fromiter(statements, object, len(statements)), dtype=object)


def _check_listable(count: int) -> None:
    if count > MAX_LISTED_PAIRS:
        raise LimitError(
            f"That would list {count:,} pairs; the limit is {MAX_LISTED_PAIRS:,}. "
            "`fit.counts` counts them, and `fit.examples` gives some."
        )
