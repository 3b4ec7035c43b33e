"""A study's results for people: as a page, a LaTeX table, and a folder of files."""

from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from marginlab import files
from marginlab.catalog import escape_latex
from marginlab.files import Inputs
from marginlab.report import cell, figure_bytes, render_page
from marginlab.solving import TOLERANCE

from .comparison import SHIFT, Runs, for_people, headline
from .plots import plot_profile, plot_scaling
from .table import PROBLEM, SIZES

_TIMES = {
    "seconds": "hand-over, solve and check",
    "total_seconds": "build, hand-over, solve and check",
    "solve_seconds": "the time inside the solver",
    "handover_seconds": "hand-over and check",
    "build_seconds": "building the model",
}


def as_html(results: Runs, by: Any, time: str, figures: dict[str, Figure] | None = None) -> str:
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
        **(figures or _figures(results, time)),
        outcomes=outcomes,
        steps=steps.set_axis(["build, s", "hand-over and check, s", "in the solver, s"], axis=1),
        failures=results.failures(),
        setup=table[setup].drop_duplicates().rename(columns=lambda name: name.replace("_", " ")),
        machines=table[["hardware", "versions"]].dropna().drop_duplicates(),
        runs=table.loc[table["status"] != "unsuitable", runs],
    )


def write_all(results: Runs, folder: Path, by: Any, time: str, inputs: Inputs) -> list[Path]:
    files.make_folder(folder)
    summary = results.summary(by, time)
    for name, table in (("runs", results.table.reset_index(drop=True)), ("summary", summary)):
        files.write_tables(folder / f"{name}.csv", {name: table}, inputs=inputs)
    files.write_text(folder / "summary.tex", table_as_latex(for_people(summary)), inputs=inputs)
    figures = _figures(results, time)
    for name, figure in figures.items():
        with files.atomic_path(folder / f"{name}.pdf", inputs=inputs) as draft:
            draft.write_bytes(figure_bytes(figure, "pdf"))
        figure.set_layout_engine("none")  # laid out once, it is drawn again in half the time
    files.write_text(folder / "report.html", as_html(results, by, time, figures), inputs=inputs)
    names = "runs.csv", "summary.csv", "summary.tex", "profile.pdf", "scaling.pdf", "report.html"
    return [folder / name for name in names]


def _figures(runs: Runs, time: str) -> dict[str, Figure]:
    return {"profile": plot_profile(runs, None, time), "scaling": plot_scaling(runs, None, time)}


def table_as_latex(frame: Any) -> str:
    """A DataFrame's columns as a tabular environment, which needs the package booktabs."""
    sides = "".join("r" if dtype.kind in "fiu" else "l" for dtype in frame.dtypes)
    head, *body = (
        " & ".join(escape_latex(cell(value)) for value in row) + r" \\"
        for row in [frame.columns, *frame.itertuples(index=False)]
    )
    lines = [f"\\begin{{tabular}}{{{sides}}}", r"\toprule", head, r"\midrule", *body]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])
