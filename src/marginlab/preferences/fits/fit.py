"""The result of ``learn_weights``. Everything is worked out when it is first asked for."""

from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np
import pandas as pd

from marginlab.reduction import Fitted, Result, row_duals
from marginlab.solving import Vector
from marginlab_models import Cone

from ..display import SHOWN, Section, Shown
from ..margin_models.instance import ModelInstance
from ..margin_models.model_rows import read_rows
from ..margin_models.spec import ModelSpec
from ..problems.problem import DecisionProblem
from ..problems.statements import check_listable
from . import summary
from .explanation import ROUNDING, STATES, Explained, as_column
from .ranking import rank_actions
from .value_function import ValueFunction


@dataclass(frozen=True, eq=False, repr=False)
class WeightsFit(ValueFunction, Fitted, Shown):
    """What ``learn_weights`` found. Each part is worked out when it is first read.

    A pair is "clear" of the margin, "binding", "inside margin" or "reversed". Where the model's
    margin is unknown, one that is not reversed is "held". Statements that say the same thing may
    share a dual in any way. Lists in ``to_dict`` stop at 10,000.
    """

    instance: ModelInstance
    result: Result
    #: With ``C="auto"`` or a ``grid``: each candidate, and the share of preferences it got right.
    trials: pd.DataFrame | None = None
    C_is_chosen: bool = False

    @property
    def problem(self) -> DecisionProblem:
        return self.instance.problem

    @property
    def spec(self) -> ModelSpec:
        return self.instance.spec

    @property
    def parameters(self) -> dict[str, Any]:
        """The builder's own parameters, those chosen from a ``grid`` included."""
        return dict(self.spec.parameters)

    @property
    def C_trials(self) -> pd.Series | None:
        """With ``C="auto"``, the share of preferences that each C got right, at its best."""
        if self.trials is None or not self.C_is_chosen:
            return None
        return self.trials.groupby("C")[self.trials.columns[-2]].max()

    @property
    def C(self) -> float | None:
        return self.spec.C

    @property
    def is_survey(self) -> bool:
        """Whether hit rates and trade-offs say more about this fit than its ranking does."""
        return self.problem.is_survey or (self.C is not None and self.problem.repeats_offers)

    @property
    def unique(self) -> bool | None:
        """Whether no other weights are as good; if some are, these are the shortest of them.

        None where an edit leaves it open, as integer variables do.
        """
        return self.result.unique

    @cached_property
    def _spans(self) -> Vector:
        """Roughly how far each feature varies among the actions that were compared."""
        spans = reduce(np.maximum, (rows.column_sizes for rows in self.instance.families))
        return np.where(spans > 0, spans, spans.max() or 1.0)

    def is_zero(self) -> bool:
        # A tiny C makes the weights tiny without making them meaningless.
        count, degree = sum(rows.count for rows in self.instance.families), self.spec.norm.degree
        expected = min(1.0, (self.C or 1.0) * count) ** (1 / (degree - 1)) if degree > 1 else 1.0
        return not np.abs(self._omega) @ self._spans > 1e-8 * expected

    @cached_property
    def norm_value(self) -> float:
        """γ(ω)."""
        return float(self.spec.norm(self.raw_weights))

    @cached_property
    def _minimises_norm(self) -> bool:
        """Whether the model's objective is R(ω), which an edit may have changed."""
        if self.C is not None or self.spec.plain:
            return self.C is None
        penalty = self.norm_value**self.spec.norm.degree
        return self._sense > 0 and bool(np.isclose(self.solution.objective or 0, penalty, 1e-6, 0))

    @cached_property
    def _sense(self) -> int:
        """1 if the model minimises, −1 if it maximises."""
        return self.solution.compiled.sense if self.solution.compiled else 1

    @property
    def objective(self) -> float:
        """γ(ω) for a hard margin; otherwise the model's own objective."""
        return self.norm_value if self._minimises_norm else float(self.solution.objective or 0.0)

    @property
    def margin(self) -> float:
        """The lead that the model asks of a preference, per unit of γ(ω): t* of 1.1.

        NaN if it asks for none, as the logistic loss, or is not known to ask the same of all.
        """
        return self._explained[0].margin / self.norm_value

    @cached_property
    def _is_exact(self) -> bool:
        """Whether the optimum is known to rounding, and not just to a solver's tolerance."""
        point = self.solution.point
        return point is not None and point.y is not None and point.roughness < 1e-11

    @cached_property
    def ranking(self) -> pd.Series:
        """Each action's rank, 1 the best. Tied actions share the better rank."""
        features = self.problem.midpoints
        # A long table has many scores that are close by chance, so it is given less room for ties.
        precision = np.clip(1e-4 / len(features), 1e-12, 1e-9 if self._is_exact else 1e-6)
        asked = self._explained[0].margin
        margin = abs(asked / self.problem.encoding.total(self._omega)) if asked > 0 else None
        ranks = rank_actions(features, self._shares, self._spans, precision, margin)
        return pd.Series(ranks, self.problem.actions, name="rank")

    @cached_property
    def _explained(self) -> list[Explained]:
        w, degree = self._omega, self.spec.norm.degree
        sources, margin = read_rows(self.result, self.instance.differences, w)
        unit = margin if margin > 0 else float(np.abs(w) @ self._spans)
        # γ = R^(1/degree), so a change in R moves γ by this factor.
        factor = self.norm_value ** (1 - degree) / degree if self._minimises_norm else 1.0
        actions, dual_unit = self.problem.actions, self._sense * factor
        return [Explained(found, actions, w, margin, unit, dual_unit) for found in sources]

    @cached_property
    def _cone_duals(self) -> Vector:
        cone = self.result.model.component("cone")
        return np.zeros(0) if cone is None else row_duals(self.solution, cone)

    @cached_property
    def binding(self) -> pd.DataFrame:
        """The statements and restrictions that shape the weights by holding exactly.

        ``dual`` is the rate at which ``objective`` rises if one is tightened.
        """
        statements = self._in_state("binding")
        duals = np.concatenate([f.duals(f.ids("binding")) for f in self._explained])
        w, encoding = self._omega, self.problem.encoding
        first = len(encoding.cone.rows)
        for restriction in self.problem.restrictions:
            Q = Cone(restriction.rows).matrix(encoding.names)
            if (Q @ w <= ROUNDING * np.abs(Q).max(axis=1) * np.abs(w).sum()).any():
                own = self._cone_duals[first : first + len(Q)] * self._explained[0].dual_unit
                statements.append(restriction)
                duals = np.append(duals, own.sum() if len(own) == len(Q) else np.nan)
            first += len(Q)
        return pd.DataFrame({"statement": as_column(statements), "dual": duals})

    @cached_property
    def reversed(self) -> list[Any]:
        """Preferences that the weights contradict, and indifferences missed by a full margin."""
        return self._in_state("reversed")

    @cached_property
    def inside_margin(self) -> list[Any]:
        """The statements that the weights hold only weakly."""
        return self._in_state("inside margin")

    @cached_property
    def statements(self) -> pd.DataFrame:
        """Every pair, with its lead ω·d, its slack, its dual and its state."""
        check_listable(sum(rows.count for rows in self.instance.families))
        return pd.concat([family.table() for family in self._explained], ignore_index=True)

    @cached_property
    def counts(self) -> dict[str, int]:
        """How many pairs are in each state. It lists none, so it suits billions of them."""
        counts = {state: sum(f.count(state) for f in self._explained) for state in STATES}
        return {state: count for state, count in counts.items() if count or state != "held"}

    def examples(self, state: str, most: int) -> list[Any]:
        """At most ``most`` of the pairs in a state, evenly spaced over them."""
        return [said for f in self._explained for said in f.statements(f.ids(state, most))][:most]

    def _in_state(self, state: str) -> list[Any]:
        check_listable(count := self.counts[state])
        return self.examples(state, count) if count else []

    def __getstate__(self) -> dict[str, Any]:
        # Pyomo models with local rules do not pickle, so all that needs ours is read from it first.
        read = ("_is_exact", "_minimises_norm", "_explained", "_cone_duals")
        kept = {name: getattr(self, name) for name in (*read, "instance", "trials", "C_is_chosen")}
        return kept | {"result": self.result.detached()}

    def sections(self, shown: int = SHOWN) -> list[Section]:
        return summary.sections(self, shown)

    def to_dict(self) -> dict[str, Any]:
        """The result as plain data, ready for JSON."""
        return summary.to_dict(self)
