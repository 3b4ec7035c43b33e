"""A study's results for people: as a page, a LaTeX table, and a folder of files."""

from pathlib import Path
from typing import Any

import pandas as pd

from marginlab import files
from marginlab.catalog import escape_latex
from marginlab.files import Inputs
from marginlab.report import cell, figure_bytes, render
from marginlab.solving import TOLERANCE

from .comparison import Axes, Runs, default_shift, for_people, headline
from .plots import plot_profile, plot_scaling
from .table import PROBLEM, SIZES, WORK

_TIMES = {
    "seconds": "hand-over, solve and check",
    "total_seconds": "build, hand-over, solve and check",
    "solve_seconds": "the time inside the solver",
    "handover_seconds": "hand-over and check",
    "build_seconds": "building the model",
}
_STEPS = ["build, s", "hand-over and check, s", "in the solver, s"]
_WRITTEN = ["runs.csv", "summary.csv", "summary.tex", "profile.pdf", "scaling.pdf", "report.html"]


class Report:
    """The summary and the plots of one comparison, on one ``column`` of the runs."""

    def __init__(self, results: Runs, by: Axes | None, column: str, compare: Axes | None) -> None:
        self.results, self.column, self.axes = results, column, results.axes(compare or "solver")
        self.summary = results.summary(by, compare=compare, measure=column)
        self.figures = {
            "profile": plot_profile(results, None, column, self.axes),
            "scaling": plot_scaling(results, None, column, self.axes),
        }

    def html(self) -> str:
        results, table = self.results, self.results.table
        solved = table[table["solved"]].groupby("solver", sort=False)
        steps = solved[["build_seconds", "handover_seconds", "solve_seconds"]].sum()
        setup = ["solver", "solver_version", "raw", "reduce", "time_limit", "memory_limit"]
        search = [n for n in ("nodes", "bound", "relaxation_gap") if table["relaxation"].count()]
        figures = dict.fromkeys(["objective", "violation", "gap", *search, self.column, *SIZES[:2]])
        suitable = table[table["status"] != "unsuitable"]
        return render(
            "study.html",
            package=__package__,
            title=f"Solver study: {results.name}",
            headline=headline(results),
            unfinished=len(table) < results.planned,
            tolerance=TOLERANCE,
            gap=table["gap_limit"].max(),
            shift=default_shift(self.column),
            measure=self.column if self.column in WORK else "time",
            timed=_TIMES.get(self.column),
            compared=" and ".join(self.axes),
            summary=for_people(self.summary),
            **self.figures,
            outcomes=pd.crosstab(table["solver"], table["status"]).reindex(results.solvers),
            steps=steps.set_axis(_STEPS, axis=1),
            failures=results.failures(),
            setup=table[setup].drop_duplicates().rename(columns=lambda n: n.replace("_", " ")),
            machines=table[["hardware", "versions"]].dropna().drop_duplicates(),
            runs=suitable[[*PROBLEM, "solver", "status", *figures]],
        )

    def write(self, folder: Path, inputs: Inputs) -> list[Path]:
        files.make_folder(folder)
        tables = {"runs": self.results.table.reset_index(drop=True), "summary": self.summary}
        for name, table in tables.items():
            files.write_tables(folder / f"{name}.csv", {name: table}, inputs=inputs)
        latex = table_as_latex(for_people(self.summary))
        files.write_text(folder / "summary.tex", latex, inputs=inputs)
        for name, figure in self.figures.items():
            with files.atomic_path(folder / f"{name}.pdf", inputs=inputs) as draft:
                draft.write_bytes(figure_bytes(figure, "pdf"))
            figure.set_layout_engine("none")  # laid out once, it is drawn again in half the time
        files.write_text(folder / "report.html", self.html(), inputs=inputs)
        return [folder / name for name in _WRITTEN]


def table_as_latex(frame: Any) -> str:
    """A DataFrame's columns as a tabular environment, which needs the package booktabs."""
    sides = "".join("r" if dtype.kind in "fiu" else "l" for dtype in frame.dtypes)
    head, *body = (
        " & ".join(escape_latex(cell(value)) for value in row) + r" \\"
        for row in [frame.columns, *frame.itertuples(index=False)]
    )
    lines = [f"\\begin{{tabular}}{{{sides}}}", r"\toprule", head, r"\midrule", *body]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])
