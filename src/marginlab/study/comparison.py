"""Solvers compared on a table of runs: shifted geometric means, and performance profiles.

The profiles are those of Dolan and Moré (2002).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from marginlab import files
from marginlab_models import as_positive

from .table import PROBLEM, TIMES

#: Seconds added before a geometric mean, so that differences among very quick runs count less.
SHIFT = 0.01
#: No clock here tells shorter times apart.
_SHORTEST = 1e-5


@dataclass(frozen=True, eq=False, repr=False)
class Runs:
    #: A row for each run.
    table: pd.DataFrame
    name: str
    #: How many runs the study has in all.
    planned: int

    def select(self, **values: Any) -> Self:
        """The runs with these values, or lists of values: ``select(problem_class="LP")``."""
        table = self.table
        for column, value in zip(self._columns(list(values)), values.values(), strict=True):
            wanted = value if isinstance(value, list | tuple) else [value]
            known = self.table[column].dropna().unique()
            table = table[table[column].isin(files.match_names(wanted, known, column))]
        return replace(self, table=table, planned=len(table))

    def times(self, time: str = "seconds") -> pd.DataFrame:
        """A row for each problem and a column for each solver: the median over the repeats.

        It is infinite if a repeat failed, and NaN if the solver is unsuitable or has not run.
        """
        problems = self.problems(time).set_index([*PROBLEM, "solver"])["time"]
        order = pd.MultiIndex.from_frame(self.table[PROBLEM].drop_duplicates())
        return problems.unstack("solver").reindex(index=order, columns=self.solvers)

    @property
    def solvers(self) -> list[str]:
        return self.table["solver"].unique().tolist()

    def problems(self, time: str = "seconds") -> pd.DataFrame:
        """The suitable runs with their repeats merged into one row, and the column ``time``."""
        time = files.match_names([time], TIMES, "time")[0]
        runs = self.table[self.table["status"] != "unsuitable"]
        repeats = runs.groupby([*PROBLEM, "solver"], sort=False)
        solved = repeats["solved"].transform("all").astype(bool)
        median = repeats[time].transform("median").clip(lower=_SHORTEST)
        doubted = (runs["status"] == "inaccurate").groupby(repeats.ngroup()).transform("any")
        merged = runs.assign(solved=solved, inaccurate=doubted, time=median.where(solved, np.inf))
        return merged.drop_duplicates([*PROBLEM, "solver"])

    def summary(
        self,
        by: str | Sequence[str] | None = "problem_class",
        time: str = "seconds",
        shift: float = SHIFT,
    ) -> pd.DataFrame:
        """For each solver: its success rate, and the shifted geometric mean of its times.

        A failure counts as the time limit. Problems that a solver cannot take are left out, so
        means are comparable only within a problem class. ``ratio`` is to the group's best mean.
        """
        groups = [name for name in self._columns(by or []) if name != "solver"]
        shift, problems = as_positive(shift, "shift"), self.problems(time)
        charged = problems["time"].where(problems["solved"], problems["time_limit"])
        summary = (
            problems.assign(log=np.log(charged + shift))
            .groupby([*groups, "solver"], dropna=False)
            .agg(
                problems=("solved", "size"),
                solved=("solved", "sum"),
                inaccurate=("inaccurate", "sum"),
                success=("solved", "mean"),
                mean_seconds=("log", "mean"),
            )
        )
        mean = summary["mean_seconds"] = np.exp(summary["mean_seconds"]) - shift
        best = mean.groupby(level=groups, dropna=False).transform("min") if groups else mean.min()
        return summary.assign(ratio=mean / best).sort_values([*groups, "ratio"])

    def profile(self, time: str = "seconds") -> pd.DataFrame:
        """Dolan–Moré: by factor τ, the share of problems solved within τ times the best time.

        A problem that a solver cannot take counts as unsolved.
        """
        times = self.times(time).dropna(how="all").fillna(np.inf)
        ratios = times.div(times.min(axis=1), axis=0).fillna(np.inf)
        values = ratios.to_numpy()
        factors = pd.Index(np.unique(np.append(values[np.isfinite(values)], 1.0)), name="factor")
        shares = {
            solver: np.searchsorted(np.sort(ratio), factors, "right") / max(len(ratio), 1)
            for solver, ratio in ratios.items()
        }
        return pd.DataFrame(shares, factors)

    def failures(self) -> pd.DataFrame:
        """The runs of suitable solvers that gave no checked answer."""
        failed = ~self.table["solved"] & (self.table["status"] != "unsuitable")
        return self.table.loc[failed, [*PROBLEM, "solver", "status", "message"]]

    def _columns(self, names: str | Sequence[str]) -> list[str]:
        return files.match_names([names] if isinstance(names, str) else names, self.table, "column")


def headline(results: Runs) -> str:
    table = results.table
    runs = f"{len(table):,}" + (f" of {results.planned:,}" if len(table) < results.planned else "")
    unsuitable = (table["status"] == "unsuitable").sum()
    return (
        f"{runs} runs on {len(table.drop_duplicates(PROBLEM)):,} problems: "
        f"{table['solved'].sum():,} solved, {len(results.failures()):,} failed, "
        f"{unsuitable:,} unsuitable."
    )


def for_people(summary: pd.DataFrame) -> pd.DataFrame:
    """A summary with plain headings, and no more digits than timings have."""
    shown = summary.assign(success=(100 * summary["success"]).round(1))
    for column in ("mean_seconds", "ratio"):
        shown[column] = [float(f"{value:.3g}") for value in shown[column]]
    headings = {"problem_class": "class", "success": "success, %", "mean_seconds": "mean, s"}
    return shown.reset_index().rename(columns=headings)
