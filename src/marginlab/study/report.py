"""A study's results for people: in words, as a page, and as a folder of files."""

from __future__ import annotations

import io
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from marginlab import files
from marginlab.errors import InputError
from marginlab.solving import TOLERANCE

from .results import SHIFT
from .table import PROBLEM, SIZES

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .results import StudyResults

_TIMES = {
    "seconds": "hand-over, solve and check",
    "total_seconds": "build, hand-over, solve and check",
    "solve_seconds": "the time inside the solver",
    "handover_seconds": "hand-over and check",
    "build_seconds": "building the model",
}


def headline(results: StudyResults) -> str:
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

    def rounded(column: pd.Series) -> pd.Series:
        return column.map(lambda value: float(f"{value:.3g}")).astype(float)

    shown = summary.assign(
        success=(100 * summary["success"]).round(1),
        mean_seconds=rounded(summary["mean_seconds"]),
        ratio=rounded(summary["ratio"]),
    )
    headings = {"problem_class": "class", "success": "success, %", "mean_seconds": "mean, s"}
    return shown.reset_index().rename(columns=headings)


def as_html(results: StudyResults, by: Any, time: str, **figures: Figure) -> str:
    from marginlab.report.page import render_page

    table = results.table
    time = files.match_names([time], _TIMES, "time")[0]
    solved = table[table["solved"]].groupby("solver", sort=False)
    steps = solved[["build_seconds", "handover_seconds", "solve_seconds"]].sum()
    outcomes = pd.crosstab(table["solver"], table["status"]).reindex(results.solvers)
    setup = ["solver", "solver_version", "raw", "reduce", "time_limit", "memory_limit"]
    runs = [*PROBLEM, "solver", "status", "objective", "violation", "gap", time, *SIZES[:2]]
    return render_page(
        "study.html",
        package=__package__,
        title=f"Solver study: {results.name}",
        headline=headline(results),
        unfinished=len(table) < results.planned,
        tolerance=TOLERANCE,
        shift=SHIFT,
        timed=_TIMES[time],
        summary=for_people(results.summary(by, time)),
        profile=figures.get("profile") or results.plot_profile(time=time),
        scaling=figures.get("scaling") or results.plot_scaling(time=time),
        outcomes=outcomes,
        steps=steps.set_axis(["build, s", "hand-over and check, s", "in the solver, s"], axis=1),
        failures=results.failures(),
        setup=table[setup].drop_duplicates().rename(columns=lambda name: name.replace("_", " ")),
        machines=table[["hardware", "versions"]].dropna().drop_duplicates(),
        runs=table.loc[table["status"] != "unsuitable", runs],
    )


def write_all(results: StudyResults, folder: Path, by: Any, time: str) -> list[Path]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from None
    written, inputs = [], results.inputs

    def path(name: str) -> Path:
        written.append(folder / name)
        return written[-1]

    files.write_tables(
        path("runs.csv"), {"runs": results.table.reset_index(drop=True)}, inputs=inputs
    )
    files.write_tables(path("summary.csv"), {"summary": results.summary(by, time)}, inputs=inputs)
    files.write_text(path("summary.tex"), results.to_latex(by, time), inputs=inputs)
    figures = {
        "profile": results.plot_profile(time=time),
        "scaling": results.plot_scaling(time=time),
    }
    for name, figure in figures.items():
        with (
            files.atomic_path(path(f"{name}.pdf"), inputs=inputs) as draft,
            warnings.catch_warnings(),
        ):
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            # Made in memory, since matplotlib's PDF writer turns a full disk into a stray error.
            figure.savefig(pdf := io.BytesIO(), format="pdf")
            draft.write_bytes(pdf.getbuffer())
        figure.set_layout_engine("none")  # laid out once, it is drawn again in half the time
    files.write_text(path("report.html"), as_html(results, by, time, **figures), inputs=inputs)
    return written
