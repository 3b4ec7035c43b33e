"""Solvers or formulations compared on a table of runs: shifted geometric means, and profiles.

The profiles are those of Dolan and Moré (2002).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from marginlab import files
from marginlab.errors import InputError
from marginlab.solving import CONVEX
from marginlab_models import as_positive

from .competitors import check_axes, competitors, problem_names, problem_numbers
from .table import PROBLEM, RUN, TIMES, WORK, tidy_table

#: Seconds added before a geometric mean, so that differences among very quick runs count less.
SHIFT = 0.01
#: The same for iterations and nodes.
WORK_SHIFT = 10
#: No clock here tells shorter times apart.
_SHORTEST = 1e-5
_HEADINGS = {
    "problem_class": "class",
    "success": "success, %",
    "mean_seconds": "mean, s",
    "mean_iterations": "iterations",
    "mean_nodes": "nodes",
    "relaxation_gap": "LP gap, %",
    "final_gap": "final gap, %",
}

#: One column of the runs, or several.
Axes = str | Sequence[str]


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

    @property
    def solvers(self) -> list[str]:
        return self.table["solver"].unique().tolist()

    def times(
        self, time: str = "seconds", by: Axes = "solver", measure: str = "time"
    ) -> pd.DataFrame:
        """A row for each problem and a column for each value of ``by``: the median of the repeats.

        It is infinite if a repeat failed, and NaN if the solver is unsuitable or has not run.
        """
        return self.matrix(self._reported(time, measure), self.axes(by))

    def profile(
        self, time: str = "seconds", by: Axes = "solver", measure: str = "time"
    ) -> pd.DataFrame:
        """Dolan–Moré: by factor τ, the share of problems solved within τ times the best.

        Runs are rivals if they differ in ``by`` alone. A problem that a rival cannot take counts as
        unsolved, and a count of 0 as 1.

        Args:
            time: The column of seconds, such as "solve_seconds".
            by: What is compared: "solver", "formulation", "norm", a setting or a solver's option;
                or a list of these, for each combination.
            measure: "time", "iterations" or "nodes".
        """
        return performance_profile(self.times(time, by, measure))

    def summary(
        self,
        by: Axes | None = "problem_class",
        time: str = "seconds",
        shift: float | None = None,
        compare: Axes | None = None,
        measure: str = "time",
    ) -> pd.DataFrame:
        """For each solver and group: the success rate, a shifted geometric mean, and its ratio.

        ``ratio`` is to the best rival's mean, on the problems that both met. Problems that a solver
        cannot take are left out, so solvers are comparable only within a problem class. Integer
        models add the mean ``relaxation_gap`` and ``final_gap``; the latter is at most 1, which is
        also what a run without an answer has.

        Args:
            by: The columns that make the groups. Rows on the same instances are rivals, as two
                formulations are, unless ``by`` separates their problem classes.
            shift: By default 0.01 s, or 10 iterations or nodes.
            compare: The one axis, or the axes, in which rivals may differ. With "formulation", each
                solver has its own best formulation, of whichever class.
            measure: "time", for which a failure counts as the time limit; or "iterations" or
                "nodes", for which it counts as the most that any rival took.
        """
        column, groups = self._reported(time, measure), self._columns(by or [])
        shift = default_shift(column) if shift is None else as_positive(shift, "shift")
        compared = self.axes(compare or "solver")
        if "solver" not in compared:
            groups = [name for name in groups if name != "problem_class"]
        outer = [name for name in dict.fromkeys([*groups, "solver"]) if name not in compared]
        levels, runs = [*outer, *compared], self._merged(column)
        runs = runs[competitors(runs, compared).notna()].reset_index(drop=True)
        rivalry = compared if compare else [name for name in levels if name != "instance"]
        problem = problem_numbers(runs, rivalry, instances=bool(compare))

        failure = _most_work(runs, problem) if column in WORK else runs["time_limit"]
        runs["log"] = np.log(runs["time"].mask(np.isinf(runs["time"]), failure) + shift)
        runs["row"] = runs.groupby(levels, dropna=False).ngroup()
        final_gap = runs["gap"].clip(upper=1).fillna(1.0 - runs["solved"])
        runs["final_gap"] = final_gap.mask(runs["problem_class"].isin(CONVEX))
        mean = f"mean_{column if column in WORK else 'seconds'}"
        gaps = ["relaxation_gap", "final_gap"] if runs["relaxation"].count() else []
        rows = runs.dropna(subset="time").groupby(levels, dropna=False)
        summary = rows.agg(
            problems=("solved", "size"),
            solved=("solved", "sum"),
            inaccurate=("inaccurate", "sum"),
            success=("solved", "mean"),
            **{mean: ("log", "mean")},
            ratio=("row", "first"),
            **{name: (name, "mean") for name in gaps},
        )
        summary[mean] = np.exp(summary[mean]) - shift
        summary["ratio"] = summary["ratio"].map(_ratios(runs, problem, shift)).astype(float)
        return summary.sort_values([*outer, "ratio"])

    def problems(self, time: str = "seconds") -> pd.DataFrame:
        """The suitable runs with their repeats merged into one row, and the column ``time``."""
        return self._merged(measured(time)).dropna(subset="time")

    def axes(self, by: Axes) -> list[str]:
        """The columns that ``by`` names, if runs can be compared along them."""
        check_axes(self.table, axes := self._columns(by))
        return axes

    def matrix(self, column: str, axes: list[str]) -> pd.DataFrame:
        """``times``, for a column and axes that are known to be sound."""
        runs = self._merged(column)
        rival = competitors(runs, axes).dropna()
        names = problem_names(runs.loc[rival.index], axes).drop(columns=axes, errors="ignore")
        names["rival"], names["time"] = rival, runs["time"]
        index = list(names.columns[:-2])
        found = names.groupby([*index, "rival"], sort=False)["time"].max().unstack("rival")
        order = pd.MultiIndex.from_frame(names[index].drop_duplicates())
        return found.reindex(index=order, columns=pd.Index(rival.unique(), name=", ".join(axes)))

    def failures(self) -> pd.DataFrame:
        """The runs of suitable solvers that gave no checked answer."""
        failed = ~self.table["solved"] & (self.table["status"] != "unsuitable")
        return self.table.loc[failed, [*PROBLEM, "solver", "status", "message"]]

    def _merged(self, column: str) -> pd.DataFrame:
        """One row for a run's repeats. ``time`` is NaN where there is nothing to compare."""
        runs = self.table.assign(reached=self.table[column].astype(float))
        repeats = runs.groupby(RUN, sort=False)
        solved = repeats["solved"].transform("all").astype(bool)
        least = 1 if column in WORK else _SHORTEST
        reached = repeats["reached"].transform("median").clip(lower=least)
        counts = runs["status"] != "unsuitable"
        if column in WORK:  # not every solver tells
            counts &= runs.groupby(["solver", "problem_class"])["reached"].transform("count") > 0
        return runs.assign(
            solved=solved,
            inaccurate=(runs["status"] == "inaccurate").groupby(repeats.ngroup()).transform("any"),
            gap=repeats["gap"].transform("median"),
            reached=reached,
            time=reached.where(solved, np.inf).where(counts),
        ).drop_duplicates(RUN)

    def _reported(self, time: str, measure: str) -> str:
        if (column := measured(time, measure)) in WORK and not self.table[column].count():
            raise InputError(f"No run of this study reports its {column}.")
        return column

    def _columns(self, names: Axes) -> list[str]:
        return files.match_names([names] if isinstance(names, str) else names, self.table, "column")


def check_comparison(tasks: Sequence[Any], by: Axes, compare: Axes | None) -> None:
    """Refuse what a summary would refuse, before any run is made."""
    planned = Runs(tidy_table([task.labels for task in tasks]), "", len(tasks))
    planned._columns(by)
    planned.axes(compare or "solver")


def measured(time: str, measure: str = "time") -> str:
    """The column of the runs that these arguments name."""
    chosen = files.match_names([measure], ["time", *WORK, *TIMES], "measure")[0]
    return files.match_names([time], TIMES + WORK, "time")[0] if chosen == "time" else chosen


def default_shift(column: str) -> float:
    return WORK_SHIFT if column in WORK else SHIFT


def performance_profile(times: pd.DataFrame) -> pd.DataFrame:
    times = times.dropna(how="all").fillna(np.inf)
    ratios = times.div(times.min(axis=1), axis=0).fillna(np.inf)
    values = ratios.to_numpy(float)
    factors = pd.Index(np.unique(np.append(values[np.isfinite(values)], 1.0)), name="factor")
    shares = {
        name: np.searchsorted(np.sort(ratio), factors, "right") / max(len(ratio), 1)
        for name, ratio in ratios.items()
    }
    return pd.DataFrame(shares, factors)


def _most_work(runs: pd.DataFrame, problem: pd.Series) -> pd.Series:
    """By run, the largest count that any rival reached on its problem."""
    most = runs["reached"].reindex(problem.index).groupby(problem.to_numpy()).transform("max")
    return most.groupby(level=0).max()


def _ratios(runs: pd.DataFrame, problem: pd.Series, shift: float) -> pd.Series:
    """By row of a summary, its mean over the best rival's, on the problems that both met."""
    met = runs.loc[problem.index]
    if not met["log"].count():
        return pd.Series(dtype=float)

    def by_problem(values: pd.Series) -> sparse.csr_array:
        return sparse.csr_array((values.to_numpy(float), (problem, met["row"])))

    # Entry (a, b) covers row a's runs on the problems that row b was given.
    given = by_problem(met["log"].notna() | (met["status"] == "unsuitable")).sign()
    counts = by_problem(met["log"].notna()).T @ given
    sums = by_problem(met["log"].fillna(0)).T @ given
    a, b = counts.multiply(counts.T).nonzero()
    own, other = (np.exp(sums[i, j] / counts[i, j]) - shift for i, j in ((a, b), (b, a)))
    return pd.Series(own / other).groupby(a).max()


def headline(results: Runs) -> str:
    table = results.table
    runs = f"{len(table):,}" + (f" of {results.planned:,}" if len(table) < results.planned else "")
    unsuitable = (table["status"] == "unsuitable").sum()
    # Runs are carried over from an earlier release, whose hand-over may be slower or faster.
    ours = table["versions"].dropna().map(lambda text: text.split(",")[0]).value_counts()
    mixed = ", ".join(f"{count:,} by {version}" for version, count in ours.items())
    return (
        f"{runs} runs on {len(table.drop_duplicates(PROBLEM)):,} problems: "
        f"{table['solved'].sum():,} solved, {len(results.failures()):,} failed, "
        f"{unsuitable:,} unsuitable."
    ) + (f" The runs were made {mixed}." if len(ours) > 1 else "")


def for_people(summary: pd.DataFrame) -> pd.DataFrame:
    """A summary with plain headings, and no more digits than timings have."""
    shown = summary.copy()
    for column in shown.columns.intersection(["success", "relaxation_gap", "final_gap"]):
        shown[column] = (100 * shown[column]).round(1 if column == "success" else 2)
    for column in shown.filter(regex="^mean_|^ratio$"):
        shown[column] = [float(f"{value:.3g}") for value in shown[column]]
    return shown.reset_index().rename(columns=_HEADINGS)
