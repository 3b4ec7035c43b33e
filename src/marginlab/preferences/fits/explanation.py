"""Leads, slacks, duals and states by statement, for the whole problem however it was solved."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from marginlab.reduction import View, evenly_spaced
from marginlab.solving import Indices, Vector

from ..margin_models.model_rows import ModelRows
from ..problems.statements import MAX_LISTED_PAIRS, as_statements

#: A lead that is closer to a threshold than this share of the margin is on it.
ROUNDING = 1e-6
#: A preference is "held" if it is not reversed, and the model is not known to have a margin.
STATES = ("reversed", "inside margin", "binding", "clear", "held")


@dataclass
class Explained:
    """A family of statements. A state follows from the lead or, if margins differ, from the row."""

    in_model: ModelRows
    actions: pd.Index
    w: Vector
    #: The lead that the model asks of every preference, or NaN.
    margin: float
    #: The size of lead that rounding is measured against.
    unit: float
    #: What turns the model's duals into the rate at which the reported objective rises.
    dual_unit: float

    @cached_property
    def _view(self) -> View:
        return self.in_model.rows.at(self.w)

    def _ranges(self, state: str) -> list[tuple[float, float]]:
        """The leads ω·d that put a statement in this state."""
        margin, unit, r, inf = self.margin, self.unit, ROUNDING * self.unit, np.inf
        if self.in_model.rows.two_sided:
            ranges = {
                "reversed": [(-inf, r - unit), (unit - r, inf)],
                "inside margin": [(r - unit, -r), (r, unit - r)],
                "binding": [(-r, r)],
            }
        elif np.isnan(margin):
            ranges = {"reversed": [(-inf, -r)], "held": [(-r, inf)]}
        else:
            ranges = {
                "reversed": [(-inf, min(margin, 0) - r)],
                "inside margin": [(-r, margin - r)] if margin > 0 else [],
                "binding": [(margin - r, margin + r)],
                "clear": [(margin + r, inf)],
            }
        return ranges.get(state, [])

    @cached_property
    def _listed_states(self) -> np.ndarray | None:
        short = self.in_model.shortfalls
        if short is None or self.in_model.rows.two_sided or not np.isnan(self.margin):
            return None
        rounding, leads = ROUNDING * self.unit, self._view.leads(self.in_model.rows.all_ids())
        tests = [short < -rounding, short < rounding, leads < -rounding, short >= rounding]
        return np.select(tests, ["clear", "binding", "reversed", "inside margin"], "held")

    def count(self, state: str) -> int:
        if self._listed_states is not None:
            return int((self._listed_states == state).sum())
        return sum(self._view.between(*ends, 1)[1] for ends in self._ranges(state))

    def ids(self, state: str, most: int = MAX_LISTED_PAIRS) -> Indices:
        if self._listed_states is not None:
            ids = np.flatnonzero(self._listed_states == state)
            return ids[evenly_spaced(len(ids), most)]
        found = (self._view.between(*ends, most)[0] for ends in self._ranges(state))
        return np.sort(np.concatenate([np.zeros(0, np.intp), *found]))

    def statements(self, ids: Indices) -> list[Any]:
        return as_statements(self.actions, self.in_model.rows, ids)

    def duals(self, ids: Indices) -> Vector:
        if self.in_model.solved is not None:
            return self.in_model.solved.duals(ids) * self.dual_unit + 0.0
        if self.in_model.duals is None:
            return np.full(len(ids), np.nan)
        return self.in_model.duals[ids] * self.dual_unit + 0.0

    def table(self) -> pd.DataFrame:
        rows, shortfalls = self.in_model.rows, self.in_model.shortfalls
        ids = rows.all_ids()
        leads, states = self._view.leads(ids), np.empty(len(ids), object)
        for state in STATES:
            for low, high in self._ranges(state):
                states[(leads >= low) & (leads < high)] = state
        if self._listed_states is not None:
            states[:] = self._listed_states
        short = self.margin - leads if shortfalls is None else shortfalls
        slacks = np.abs(leads) if rows.two_sided else np.maximum(short, 0)
        columns = {
            "statement": as_column(self.statements(ids)),
            "lead": leads,
            "slack": np.where(states == "binding", 0.0, slacks),
            "dual": self.duals(ids),
            "state": states,
        }
        return pd.DataFrame(columns)


def as_column(statements: list[Any]) -> pd.Series:
    return pd.Series(np.fromiter(statements, object, len(statements)), dtype=object)
