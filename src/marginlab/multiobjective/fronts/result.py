"""A Pareto front as users see it."""

import time
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from marginlab.preferences import display
from marginlab.solving import Vector

from ..feasible_set import apply_decision
from .weight_space import is_supported


@dataclass(frozen=True, eq=False)
class EfficientAction:
    """One point of a front, and a decision that reaches it."""

    name: Hashable
    objectives: pd.Series
    #: 0 or 1 by item, or the value of each variable by name. None for a row of a table.
    decision: pd.Series | None

    def apply(self, model: Any) -> None:
        """Put the decision into the variables of the Pyomo model that it belongs to."""
        apply_decision(self.name, self.decision, model)


@dataclass(frozen=True, eq=False, repr=False)
class ParetoFront(display.Shown):
    """What ``pareto_front`` found. ``ml.write_tables(path, front.tables())`` saves it."""

    #: A row for each nondominated point, the best on the first objective first.
    points: pd.DataFrame
    #: For each point, 0 or 1 by item, or each variable's value. None for a table.
    decisions: pd.DataFrame | None
    minimize: list[Hashable]
    #: "table", "knapsack", "discrete", "linear" or "curved". The last two are continuous.
    kind: str
    #: By objective: no feasible point is ahead of every listed one by more than this on some
    #: objective. For a continuous model, mixtures of the points count as listed. It is 0 where the
    #: front is exact, and infinite where nothing is proved.
    resolution: pd.Series
    method: str
    #: The subproblems that went to a solver, not counting LP relaxations.
    solves: int
    #: Why the search ended early; empty if it did not.
    stopped: str
    #: The points as an array with higher better, each objective shifted and in a unit of its own.
    gains: Vector
    #: How long ``supported`` may take.
    seconds_left: float = np.inf

    @property
    def complete(self) -> bool:
        """Whether it is proved that no nondominated point is missing; for an LP, no extreme one."""
        return not self.resolution.any()

    @cached_property
    def supported(self) -> pd.Series:
        """Whether some positive weights make each point the best of these, alone or tied.

        Sums within 10⁻¹⁰ of the ranges tie. Unless the front is complete, a missing point may yet
        beat one that is marked. It is worked out on first use, and is ``pd.NA`` where the time
        limit leaves it undecided.
        """
        convex, until = self.kind in ("linear", "curved"), time.monotonic() + self.seconds_left
        marks = np.ones(len(self)) if convex else is_supported(self.gains, until)
        dtype = "boolean" if np.isnan(marks).any() else bool
        return pd.Series(marks, self.points.index, name="supported").astype(dtype)

    @cached_property
    def actions(self) -> list[EfficientAction]:
        """Each point with its decision, in the order of ``points``."""
        decisions = self.decisions
        return [
            EfficientAction(name, point, None if decisions is None else decisions.iloc[i])
            for i, (name, point) in enumerate(self.points.iterrows())
        ]

    def __len__(self) -> int:
        return len(self.points)

    def verdict(self) -> str:
        """A few sentences on what the points are, and what is proved about them."""
        noun = {"table": "efficient action", "linear": "extreme point"}.get(self.kind, "point")
        count = f"{len(self):,} {noun}{'' if len(self) == 1 else 's'}"
        if self.complete:
            text = f"The front is complete, with {count}."
        elif self.stopped:
            text = f"The front is incomplete, with {count} so far. {self.stopped}"
        elif np.isinf(self.resolution).any():
            text = f"Found {count}, by local optima that prove nothing. SCIP searches globally."
        else:
            sizes = (f"{size:.3g} in {name}" for name, size in self.resolution.items() if size)
            text = f"The front is approximated by {count}, to within {', '.join(sizes)}."
        if self.kind in ("linear", "curved"):
            return f"{text} Mixtures of them fill in the rest." if len(self) > 1 else text
        among = "" if self.complete else " among these"
        undecided = self.supported.isna().sum()
        rest = f", and {undecided:,} undecided at the time limit" if undecided else ""
        return f"{text} Supported{among}: {self.supported.sum():,}{rest}." if len(self) else text

    def spread(self, count: int) -> np.ndarray:
        """The rows of so many points: the best on each objective, then each farthest from those."""
        if count >= len(self):
            return np.arange(len(self))
        Y = self.gains / np.maximum(np.ptp(self.gains, axis=0), 1e-300)
        best, rows, distance = Y.argmax(axis=0).tolist(), set[int](), np.full(len(Y), np.inf)
        while len(rows) < count:
            rows.add(row := best.pop(0) if best else int(distance.argmax()))
            distance = np.minimum(distance, np.linalg.norm(Y - Y[row], axis=1))
            distance[row] = -1.0
        return np.array(sorted(rows))

    def support_in_words(self) -> np.ndarray:
        """For each point, "yes", "no" or "undecided"."""
        return self.supported.map({True: "yes", False: "no"}).fillna("undecided").to_numpy()

    def sections(self, shown: int = display.SHOWN) -> list[display.Section]:
        rows = self.spread(shown)
        table = self.points.iloc[rows].map(_printed)
        marks = self.support_in_words()[rows]
        table.insert(table.shape[1], "supported", marks, allow_duplicates=True)
        title = display.heading("Points", len(rows), len(self))
        return [(self.verdict(), None), *([(title, table)] if len(self) else [])]

    def tables(self) -> dict[str, pd.DataFrame]:
        """The points with their decisions, and what is proved, for ``write_tables``."""
        parts = [self.points, self.supported]
        if self.decisions is not None:
            taken = {*self.points.columns, "supported"}
            parts.append(
                self.decisions.rename(columns=lambda n: f"{n} (decision)" if n in taken else n)
            )
        senses = ["min" if name in self.minimize else "max" for name in self.points.columns]
        about = {"complete": self.complete, "verdict": self.verdict(), "method": self.method}
        objectives = pd.DataFrame({"sense": senses, "resolution": self.resolution})
        return {
            "front": pd.concat(parts, axis=1),
            "objectives": objectives.rename_axis("objective"),
            "search": pd.DataFrame([about | {"solves": self.solves}]),
        }

    def to_dict(self) -> dict[str, Any]:
        """Plain data for JSON. A decision lists what is not 0. What is unknown is None."""
        points = []
        for action, supported in zip(self.actions, self.supported.tolist(), strict=True):
            point = {"name": str(action.name), "objectives": display.by_name(action.objectives)}
            if (decision := action.decision) is not None:
                point["decision"] = display.by_name(decision[decision != 0])
            points.append(point | {"supported": None if supported is pd.NA else supported})
        known = np.isfinite(self.resolution).all()
        return {
            "complete": self.complete,
            "stopped": self.stopped or None,
            "resolution": display.by_name(self.resolution) if known else None,
            "method": self.method,
            "solves": self.solves,
            "minimize": list(map(str, self.minimize)),
            "points": points,
        }


def _printed(value: Any) -> str:
    """Points of a front can differ in their last digit, so none is left out."""
    return f"{value:z.15g}" if isinstance(value, float) else str(value)
