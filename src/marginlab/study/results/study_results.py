"""What a study found: its runs, with their plots and reports. Matplotlib loads on first use."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from marginlab.errors import InputError
from marginlab.files import FilePath

from .comparison import Axes, Runs, for_people, headline, measured
from .store import STORE_NAME, Store
from .table import tidy_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class StudyResults(Runs):
    """A study's runs. ``table`` has a row for each, and a column for each setting.

    A setting whose name is taken, such as ``nodes`` or ``time``, is in ``nodes_setting``.
    ``proof`` says whether ``gap`` rests on checked duals or only on the solver's bound, and
    ``objective_error`` is the relative distance from any run's best answer. ``seconds`` is
    ``handover_seconds`` (compiling, passing and checking) plus ``solve_seconds``, which for a
    program such as GLPK includes starting it. ``total_seconds`` adds ``build_seconds``; making data
    is not timed. Under reduction, building counts as hand-over, and sizes are those of the last
    reduced model. ``memory_mb`` is the peak, sampled every 10 ms, of which the libraries take about
    200.

    ``bound`` is the best bound, and ``gap`` the final gap to it. ``relaxation`` is an integer
    model's optimum without integrality, as it is written: before any presolve or cut, and off the
    clock. ``relaxation_gap`` is its relative distance from the model's best answer.
    """

    folder: Path
    #: How many runs the last call of ``Study.run`` found stored.
    reused: int = 0
    inputs: Sequence[Path] = ()

    @classmethod
    def of(cls, store: Store, **more: Any) -> StudyResults:
        table = tidy_table(list(filter(None, store.planned.values())))
        return cls(table, store.name, len(store.planned), store.path.parent, **more)

    def plot_profile(
        self, ax: Any = None, time: str = "seconds", by: Axes = "solver", measure: str = "time"
    ) -> Figure:
        """Performance profiles: a panel for each class or solver, or all problems in ``ax``."""
        from .plots import plot_profile

        return plot_profile(self, ax, measured(time, measure), self.axes(by))

    def plot_scaling(
        self,
        ax: Any = None,
        time: str = "seconds",
        size: str = "nonzeros",
        by: Axes = "solver",
        measure: str = "time",
    ) -> Figure:
        """Time or work against any numeric column, in the panels of ``plot_profile``."""
        from .plots import plot_scaling

        return plot_scaling(self, ax, measured(time, measure), self.axes(by), *self._columns(size))

    def to_latex(
        self,
        by: Axes | None = "problem_class",
        time: str = "seconds",
        shift: float | None = None,
        compare: Axes | None = None,
        measure: str = "time",
    ) -> str:
        """The ``summary`` as a tabular environment, which needs the package booktabs."""
        from .report import table_as_latex

        return table_as_latex(for_people(self.summary(by, time, shift, compare, measure)))

    def to_html(
        self,
        by: Axes | None = "problem_class",
        time: str = "seconds",
        compare: Axes | None = None,
        measure: str = "time",
    ) -> str:
        """A self-contained page."""
        from .report import Report

        return Report(self, by, measured(time, measure), compare).html()

    def write(
        self,
        folder: FilePath | None = None,
        by: Axes | None = "problem_class",
        time: str = "seconds",
        compare: Axes | None = None,
        measure: str = "time",
    ) -> list[Path]:
        """Write the tables, the plots and the report, by default beside the stored rows.

        The plots have a curve for each value of ``compare``, or else for each solver.
        """
        from .report import Report

        report = Report(self, by, measured(time, measure), compare)
        return report.write(Path(folder or self.folder), self.inputs)

    def __repr__(self) -> str:
        summary = for_people(self.summary()).to_string(index=False, na_rep="")
        return f"{headline(self)}\n{summary}"


def read_results(path: FilePath) -> StudyResults:
    """The results in a study's folder or its runs.jsonl, finished or not. Nothing is run."""
    path = Path(path)
    store = Store(path / STORE_NAME if path.is_dir() else path)
    if not (finished := sum(map(bool, store.planned.values()))):
        raise InputError(f"{store.path} holds no finished run yet.")
    return StudyResults.of(store, reused=finished)
