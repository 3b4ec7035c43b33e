"""The result of ``learn_weights``. Everything is worked out when it is first asked for."""

import math
from collections.abc import Hashable
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from marginlab.errors import InputError
from marginlab.measures import Measure
from marginlab.reduction import Result, Route, restore_model, row_duals
from marginlab.solving import Solution, Vector
from marginlab_models import loss_name

from .choquet import ChoquetEncoding
from .criteria import as_table
from .display import (
    LISTED,
    SHOWN,
    Section,
    Shown,
    by_name,
    by_row,
    curves_table,
    heading,
    interactions_table,
)
from .explanation import Explanation
from .instance import ModelInstance, ModelSpec
from .model_rows import read_rows
from .piecewise import PiecewiseEncoding
from .problem import DecisionProblem, midpoints
from .ranking import rank_actions
from .value import Linear


@dataclass(frozen=True, eq=False, repr=False)
class WeightsFit(Shown):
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
    def route(self) -> Route:
        """How the model was solved, and why."""
        return self.result.route

    @property
    def C(self) -> float | None:
        return self.spec.C

    @property
    def solution(self) -> Solution:
        return self.result.solution

    @property
    def unique(self) -> bool | None:
        """Whether no other weights are as good; if some are, these are the shortest of them.

        None where an edit leaves it open, as integer variables do.
        """
        return self.result.unique

    @cached_property
    def _omega(self) -> Vector:
        omega = self.result.x
        effects = np.abs(omega) * self._spans
        return np.where(effects < 1e-12 * effects.sum(), 0.0, omega)

    @cached_property
    def _spans(self) -> Vector:
        """Roughly how far each feature varies among the actions that were compared."""
        spans = np.max([rows.column_sizes for rows in self.instance.families], axis=0)
        return np.where(spans > 0, spans, spans.max() or 1.0)

    def is_zero(self) -> bool:
        # A tiny C makes the weights tiny without making them meaningless.
        count, degree = sum(table.count for table in self.instance.tables), self.spec.norm.degree
        expected = min(1.0, (self.C or 1.0) * count) ** (1 / (degree - 1)) if degree > 1 else 1.0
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
        return self._explanation.margin / self.norm_value

    @cached_property
    def scores(self) -> pd.Series:
        """Each action's value under ``weights``, at the midpoints of any intervals."""
        return self._scored(self.problem.midpoints, self.problem.actions)

    @cached_property
    def score_intervals(self) -> pd.DataFrame:
        """Each action's least and greatest value."""
        ends = {"lower": self.problem.features.lower, "upper": self.problem.features.upper}
        return pd.DataFrame({end: self._scored(f, self.problem.actions) for end, f in ends.items()})

    def score(self, table: pd.DataFrame, upper: pd.DataFrame | None = None) -> pd.Series:
        """The values of other actions, on the fitted ranges. Further columns are ignored."""
        table = as_table(table)
        return self._scored(midpoints(self.problem.encode(table, upper)), table.index)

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
        features = self.problem.midpoints
        # A long table has many scores that are close by chance, so it is given less room for ties.
        precision = np.clip(1e-4 / len(features), 1e-12, 1e-9 if self._is_exact else 1e-6)
        asked = self._explanation.margin
        margin = abs(asked / self._omega.sum()) if asked > 0 else None
        ranks = rank_actions(features, self._shares, self._spans, precision, margin)
        return pd.Series(ranks, self.problem.actions, name="rank")

    @cached_property
    def _explanation(self) -> Explanation:
        # γ = R^(1/degree), so a change in R moves γ by this factor.
        degree = self.spec.norm.degree
        unit = self.norm_value ** (1 - degree) / degree if self._minimises_norm else 1.0
        sources, margin = read_rows(self.result, self.instance.tables, self._omega)
        cone = self.result.model.component("cone")
        return Explanation(
            self.problem,
            sources,
            self._omega,
            margin,
            float(np.abs(self._omega) @ self._spans),
            np.zeros(0) if cone is None else row_duals(self.solution, cone),
            self._sense * unit,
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
        """At most ``most`` of the pairs in a state, evenly spaced over them."""
        return self._explanation.in_state(state, most)

    @cached_property
    def model(self) -> Any:
        """The whole Pyomo model, with its values."""
        if self.result.model is None:
            return restore_model(self.instance.build, self.result)
        return self.result.whole_model()

    def __getstate__(self) -> dict[str, Any]:
        # Pyomo models with local rules do not pickle, so all that needs ours is read from it first.
        read = ("_is_exact", "_minimises_norm", "_explanation", "instance", "trials", "C_is_chosen")
        result = self.result if self.result.model is None else self.result.detached()
        return {name: getattr(self, name) for name in read} | {"result": result}

    def weights_table(self) -> pd.DataFrame:
        table = self.weights.to_frame()
        if isinstance(self.problem.value, Linear):
            minimized = set(self.problem.criteria.minimized)
            if minimized:
                table["better"] = ["less" if name in minimized else "more" for name in table.index]
            if (self.scaling != 1).any():
                table = table.assign(**{"divided by": self.scaling, "per unit": self.unit_weights})
        return table.rename_axis("criterion")

    def value_tables(self) -> dict[str, pd.DataFrame]:
        """What a person reads in place of the weights, by heading. Under Linear, the weights."""
        importance = self.importance.to_frame().rename_axis("criterion")
        if self.curves is not None:
            return {"Importance": importance, "Value curves": curves_table(self.curves)}
        if self.measure is None:
            return {"Weights": self.weights_table()}
        tables = {"Shapley values": importance}
        if self.measure.sets.sizes.max() > 1:
            tables["Interactions"] = interactions_table(self.measure)
        return tables

    def ranking_table(self) -> pd.DataFrame:
        """Best first."""
        table = pd.DataFrame({"rank": self.ranking, "score": self.scores})
        if self.problem.upper is not None:
            table = table.join(self.score_intervals)
        table.index = table.index.to_flat_index()
        return table.sort_values("rank", kind="stable").rename_axis(table.index.name or "action")

    def scaling_sentence(self) -> str:
        if self.curves is not None:
            return "Each curve spans its criterion's range over the actions compared."
        if not isinstance(self.problem.scale, str | None):
            return "Each criterion is divided by the scale given for it, or else by its range."
        if str(self.problem.scale).strip().lower() == "none":
            return "Scores are not rescaled."
        return "Each numeric criterion is divided by its range over the actions compared."

    def model_sentence(self) -> str:
        chosen = "" if self.trials is None else " (chosen)"
        return f"{self.spec}{chosen}, {self.spec.norm} norm"

    def margin_words(self) -> str:
        return "no single margin" if math.isnan(self.margin) else f"margin {self.margin:.6g}"

    def sections(self, shown: int = SHOWN) -> list[Section]:
        """Headings with their tables, and sentences without."""
        counts, model = self.counts, self.model_sentence()
        model = model.capitalize()[0] + model[1:] if self.spec.formulation is None else model
        parts: list[Section] = [
            (f"{model}: objective {self.objective:.6f}, {self.margin_words()}.", None),
            (f"Solved by {self.solution.solver} and checked. {self.scaling_sentence()}", None),
        ]
        if not self.spec.plain or self.route.kind != "whole" or callable(self.spec.loss):
            parts.append((f"The model was {self.route}.", None))
        if self.unique is False:
            least = "these are the optimal weights of least Euclidean norm"
            parts.append((f"The optimum is not unique: {least}.", None))
        for title, table in self.value_tables().items():
            if title == "Value curves":
                table["score"] = [f"{s:.6g}" if isinstance(s, float) else s for s in table["score"]]
            part = table.iloc[:shown] if title == "Interactions" else table
            parts.append((heading(title, len(part), len(table)), part))

        ranking = self.ranking_table()
        tied = ranking["rank"].duplicated(keep=False).iloc[:shown]
        top = ranking.iloc[:shown].copy()
        top["rank"] = [
            f"{rank} (tie)" if tie else str(rank)
            for rank, tie in zip(top["rank"], tied, strict=True)
        ]
        parts.append((heading("Ranking", len(top), len(ranking)), top))

        total = sum(counts.values())
        states = ", ".join(f"{count:,} {state}" for state, count in counts.items() if count)
        parts.append((f"Of {total:,} {'pair' if total == 1 else 'pairs'}: {states}.", None))
        if counts["binding"] <= LISTED and len(self.binding):
            binding = self.binding.sort_values("dual", key=abs, ascending=False, kind="stable")[
                :shown
            ]
            table = binding.set_index(
                pd.Index(list(map(str, binding["statement"])), name="statement")
            )
            parts.append(
                (heading("Binding", len(table), len(self.binding)), table[["dual"]].round(12))
            )
        if examples := self.examples("reversed", shown):
            title = heading("Reversed", len(examples), counts["reversed"])
            parts.append((f"{title}: {'; '.join(map(str, examples))}", None))
        return parts

    def to_dict(self) -> dict[str, Any]:
        """The result as plain data, ready for JSON."""

        def listed(state: str) -> list[str]:
            return list(map(str, self.examples(state, LISTED)))

        solution = self.solution
        binding = self.binding.itertuples(index=False) if self.counts["binding"] <= LISTED else []
        document = {
            "weights": by_name(self.weights),
            "ranking": by_name(self.ranking),
            "objective": self.objective,
            "margin": None if math.isnan(self.margin) else self.margin,
            "unique": self.unique,
            "norm": str(self.spec.norm),
            "C": self.C,
            "p": self.spec.p,
            "loss": self.spec.loss and loss_name(self.spec.loss),
            "route": asdict(self.route),
            "scores": by_name(self.scores),
            "raw_weights": by_name(self.raw_weights),
            "scaling": by_name(self.scaling),
            "counts": self.counts,
            "binding": [
                {"statement": str(s), "dual": None if math.isnan(d) else d} for s, d in binding
            ],
            "reversed": listed("reversed"),
            "inside_margin": listed("inside margin"),
            "solution": {
                key: getattr(solution, key) for key in ("solver", "status", "violation", "gap")
            },
        }
        if isinstance(self.problem.value, Linear):
            document["unit_weights"] = by_name(self.unit_weights)
        else:
            document["importance"] = by_name(self.importance)
        if self.curves is not None:
            document["curves"] = {
                str(name): {"breakpoints": curve.index.tolist(), "values": curve.tolist()}
                for name, curve in self.curves.items()
            }
        if self.measure is not None:
            document["shapley"] = document["importance"]
            document["interaction"] = by_row(self.measure.interaction())
        if self.problem.upper is not None:
            document["score_intervals"] = {
                end: by_name(s) for end, s in self.score_intervals.items()
            }
        return document
