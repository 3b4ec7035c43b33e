"""The result of ``learn_weights``. Everything is worked out when it is first asked for."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from marginlab.errors import InputError
from marginlab.measures import Measure
from marginlab.solving import Solution
from marginlab.solving.program import Vector
from marginlab.solving.reduction.row_model import Result, RowModel

from . import display
from .assemble import Recipe, row_model
from .choquet import ChoquetEncoding
from .criteria import as_table
from .explanation import Explanation
from .piecewise import PiecewiseEncoding
from .problem import DecisionProblem, midpoints
from .ranking import rank_actions
from .value import Linear
from .whole_model import model_values, whole_model


@dataclass(frozen=True, eq=False, repr=False)
class WeightsFit:
    problem: DecisionProblem
    recipe: Recipe
    rows: RowModel
    result: Result
    #: With ``C="auto"``, the share of preferences that each candidate got right.
    C_trials: pd.Series | None = None

    @property
    def C(self) -> float | None:
        return self.recipe.C

    @property
    def solution(self) -> Solution:
        return self.result.solution

    @property
    def unique(self) -> bool | None:
        """Whether no other weights are as good; if some are, these are the shortest of them.

        None where an edit leaves it open, as integer variables do.
        """
        return True if self.rows.shortest is None else self.result.unique

    @cached_property
    def _omega(self) -> Vector:
        values = [variable.value for variable in self.rows.variables(self.result.model)]
        omega = np.array(values, dtype=float)
        return np.where(
            np.abs(omega) * self._spans < 1e-12 * (np.abs(omega) @ self._spans), 0.0, omega
        )

    @cached_property
    def _spans(self) -> Vector:
        """Roughly how far each feature varies among the actions that were compared."""
        rows = np.concatenate([batch.matrix for batch in self.result.batches])
        spans = np.abs(rows).max(axis=0)
        return np.where(spans > 0, spans, spans.max() or 1.0)

    def is_zero(self) -> bool:
        # A tiny C makes the weights tiny without making them meaningless.
        pull, degree = min(1.0, (self.C or 1.0) * self.rows.count), self.recipe.norm.degree
        expected = pull ** (1 / (degree - 1)) if degree > 1 else 1.0
        return not np.abs(self._omega) @ self._spans > 1e-8 * expected

    @cached_property
    def _shares(self) -> Vector:
        return self._omega / self._omega.sum()

    @cached_property
    def raw_weights(self) -> pd.Series:
        """ω as the model has it."""
        return pd.Series(self._omega, list(self.problem.encoding.names), name="raw weight")

    @cached_property
    def weights(self) -> pd.Series:
        """The weights as shares of their total."""
        return pd.Series(self._shares, list(self.problem.encoding.names), name="weight")

    @cached_property
    def importance(self) -> pd.Series:
        """By criterion: its weight, the whole rise of its curve, or its Shapley value."""
        shares = self.problem.encoding.importance @ self._shares
        return pd.Series(shares, self.problem.criteria.names, name="importance")

    @cached_property
    def curves(self) -> dict[Hashable, pd.Series] | None:
        """Under Piecewise, each criterion's value by breakpoint, in the user's units."""
        encoding = self.problem.encoding
        return encoding.curves(self._shares) if isinstance(encoding, PiecewiseEncoding) else None

    @cached_property
    def measure(self) -> Measure | None:
        """Under Choquet, the capacity, which gives all criteria together a measure of 1."""
        encoding = self.problem.encoding
        return encoding.measure(self._shares) if isinstance(encoding, ChoquetEncoding) else None

    @cached_property
    def unit_weights(self) -> pd.Series:
        """The score that one unit of each numeric criterion is worth. Ratios are trade-offs."""
        if not isinstance(self.problem.value, Linear):
            raise InputError("Under this value model a unit has no single worth.")
        units = self.scaling.reindex(self.weights.index).fillna(1.0)
        return (self.weights / units).rename("per unit")

    @property
    def scaling(self) -> pd.Series:
        """What each numeric criterion was divided by."""
        criteria = self.problem.criteria
        divisors = pd.Series(np.abs(criteria.unit), criteria.names, name="divided by")
        return divisors.drop(list(criteria.levels))

    @cached_property
    def norm_value(self) -> float:
        """γ(ω)."""
        return float(self.recipe.norm(self.raw_weights))

    @cached_property
    def _minimises_norm(self) -> bool:
        """Whether the model's objective is R(ω), which an edit may have changed."""
        if self.C is not None or self.recipe.plain:
            return self.C is None
        penalty = self.norm_value**self.recipe.norm.degree
        return not hasattr(self.result.model, "t") and bool(
            np.isclose(self.solution.objective or 0, penalty, 1e-6, 0)
        )

    @property
    def objective(self) -> float:
        """γ(ω) for a hard margin; otherwise the model's own objective."""
        return self.norm_value if self._minimises_norm else float(self.solution.objective or 0.0)

    @cached_property
    def _unit_lead(self) -> float:
        """The lead that the model asks of a preference: 1, or t in 1.1."""
        t = self.result.model.component("t") if self.recipe.formulation else None
        return 1.0 if t is None or t.is_indexed() else float(t.value or 1.0)

    @property
    def margin(self) -> float:
        """The lead that the model asks of a preference, per unit of γ(ω): t* of 1.1."""
        return self._unit_lead / self.norm_value

    @cached_property
    def scores(self) -> pd.Series:
        """Each action's value under ``weights``, at the midpoints of any intervals."""
        return self._scored(self.problem.middle.lower, self.problem.actions)

    @cached_property
    def score_intervals(self) -> pd.DataFrame:
        """Each action's least and greatest value."""
        ends = {"lower": self.problem.scores.lower, "upper": self.problem.scores.upper}
        return pd.DataFrame({end: self._scored(f, self.problem.actions) for end, f in ends.items()})

    def score(self, table: pd.DataFrame, upper: pd.DataFrame | None = None) -> pd.Series:
        """The values of other actions, on the fitted ranges. Further columns are ignored."""
        table = as_table(table)
        return self._scored(midpoints(self.problem.encode(table, upper)).lower, table.index)

    def _scored(self, features: Vector, actions: pd.Index) -> pd.Series:
        values = features @ self._shares + self.problem.encoding.offset @ self._shares
        return pd.Series(values, actions, name="score")

    @cached_property
    def _is_exact(self) -> bool:
        point = self.solution.point
        return point is not None and point.y is not None and point.roughness < 1e-11

    @cached_property
    def ranking(self) -> pd.Series:
        """Each action's rank, 1 the best. Tied actions share the better rank."""
        features = self.problem.middle.lower
        # A long table has many scores that are close by chance, so it is given less room for ties.
        precision = np.clip(1e-4 / len(features), 1e-12, 1e-9 if self._is_exact else 1e-6)
        margin = abs(self._unit_lead / self._omega.sum())
        ranks = rank_actions(features, self._shares, self._spans, precision, margin)
        return pd.Series(ranks, self.problem.actions, name="rank")

    @cached_property
    def _explanation(self) -> Explanation:
        # γ = R^(1/degree), so a change in R moves γ by this factor.
        degree = self.recipe.norm.degree
        unit = self.norm_value ** (1 - degree) / degree if self._minimises_norm else 1.0
        return Explanation(
            self.problem, self.result, self._omega / self._unit_lead, unit, self.C is None
        )

    @cached_property
    def binding(self) -> pd.DataFrame:
        """The statements and restrictions that shape the weights by holding exactly.

        ``dual`` is the rate at which ``objective`` rises if one is tightened.
        """
        return self._explanation.binding()

    @cached_property
    def reversed(self) -> list[Any]:
        """Preferences that the weights contradict, and indifferences missed by a full margin."""
        return self._explanation.in_state("reversed")

    @cached_property
    def inside_margin(self) -> list[Any]:
        """The statements that the weights hold only weakly."""
        return self._explanation.in_state("inside margin")

    @cached_property
    def statements(self) -> pd.DataFrame:
        """Every pair, with its lead ω·d, its slack, its dual and its state."""
        return self._explanation.table()

    @cached_property
    def counts(self) -> dict[str, int]:
        """How many pairs are in each state. It lists none, so it suits billions of them."""
        return self._explanation.counts()

    def examples(self, state: str, most: int) -> list[Any]:
        """At most ``most`` of the pairs in a state, spread evenly over them."""
        return self._explanation.in_state(state, most)

    @cached_property
    def model(self) -> Any:
        """The whole Pyomo model, with its values."""
        if self.result.whole and self.result.model is not None:
            return self.result.model
        return whole_model(self.rows, self.result, self._model_values)

    @cached_property
    def _model_values(self) -> dict[str, dict[Any, float]]:
        return model_values(self.result)

    def __getstate__(self) -> dict[str, Any]:
        # Pyomo models with local rules do not pickle, so all that needs ours is read from it first.
        needed = ("_omega", "_is_exact", "_minimises_norm", "_unit_lead", "_model_values")
        state = {name: getattr(self, name) for name in (*needed, "problem", "recipe", "C_trials")}
        result = replace(self.result, model=None)
        return state | {"result": result, "_explanation": self._explanation.detached(result)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, rows=row_model(state["problem"], state["recipe"]))

    def to_dict(self) -> dict[str, Any]:
        """The result as plain data, ready for JSON."""
        return display.as_dict(self)

    def __repr__(self) -> str:
        return display.as_text(self)

    def _repr_html_(self) -> str:
        return display.as_html(self)
