"""``Study``: a grid of runs that is stored as it goes, and resumes."""

import logging
import re
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from marginlab.errors import InputError
from marginlab.files import FilePath
from marginlab.preferences import as_count
from marginlab.reduction import Builder
from marginlab_models import as_positive

from . import grid
from .axes import check_count, check_flag
from .cluster import Cluster
from .instances import read_instances
from .local import Local
from .results import StudyResults
from .store import Row, Store

log = logging.getLogger("marginlab")

#: A worker with its libraries takes most of this before it has done anything.
_LEAST_MEGABYTES = 300
_FAILURES = ("crash", "timeout", "memory", "error")


class Study:
    """Instances × formulations × norms × solvers × options × repeats. Any list is an axis.

    A builder gets its data by the names of its positional parameters: ``differences``; ``lower,
    upper, pairs``; ``X, y``; ``Z, y``; ``gram, y``; ``profits, weights, capacity``; or those in an
    instance's ``data``. Restrictions come as ``cone`` and, with C, ties as ``indifferent`` and the
    statements' weights as ``row_weights`` and ``indifferent_weights``.

    Args:
        instances: Files, DecisionProblems, or dicts with ``generator``, ``file`` or ``data``.
        formulations: Names, builders, or dicts with ``builder`` and its settings. Each runs on the
            instances that hold its inputs. ``instances`` names others. A required C is 1 by
            default. M1 to M3 also take ``order`` (the full measure by default), and M3 the kernel's
            settings.
        solvers: Names, "auto" for ``solver=None``, or dicts with ``solver``, ``options``, ``raw``,
            ``reduce`` and ``name``. By default, every installed solver.
        norms: For the formulations that take one.
        time_limit: Seconds for a run, building included.
        memory_limit: Megabytes for a run's process.
        raw: Judge each solver's own answer, without our rescaling and polish. "auto" and reduced
            runs are never raw.
        reduce: Use row reduction instead of handing over the whole model.
        builders: The user's own builders, under the names that ``formulations`` uses.
        base: The folder that files, and the default folder of results, are relative to.
    """

    def __init__(
        self,
        instances: Any,
        formulations: Any,
        solvers: Any = None,
        *,
        norms: Any = 2,
        repeats: int = 1,
        time_limit: float = 60,
        memory_limit: float = 4000,
        raw: bool = True,
        reduce: bool = False,
        name: str = "study",
        builders: Mapping[str, Builder] | None = None,
        base: FilePath = ".",
    ) -> None:
        self.name = str(name)
        self.folder = Path(base, re.sub(r"[^\w-]+", "-", self.name)[:100].strip("-") + "-results")
        limits = {
            "time_limit": min(as_positive(time_limit, "time_limit"), 1e6),
            "memory_limit": as_positive(memory_limit, "memory_limit (in MB)", _LEAST_MEGABYTES),
        }
        loaded = []
        for number, entry in enumerate(_entries(instances, "instances"), 1):
            loaded += read_instances(entry, Path(base), number)
            check_count(len(loaded))
        variants = []
        for entry in _entries(formulations, "formulations"):
            variants += grid.read_variants(entry, _entries(norms, "norms"), loaded, builders or {})
            check_count(len(variants))
        self.configs: list[grid.SolverConfig] = []
        for entry in _entries(grid.installed_solvers() if solvers is None else solvers, "solvers"):
            self.configs += grid.read_solver_configs(entry, check_flag(raw, "raw"), reduce)
            check_count(len(self.configs))
        self.tasks = grid.list_tasks(
            loaded, variants, self.configs, as_count(repeats, "repeats"), limits
        )
        #: Every file that was read, so that no output replaces one.
        self.inputs = [file for instance in loaded for file in instance.files]

    def __len__(self) -> int:
        return len(self.tasks)

    def __repr__(self) -> str:
        return f"<Study {self.name!r}: {len(self):,} runs>"

    def run(
        self,
        folder: FilePath | None = None,
        *,
        workers: int | None = None,
        scheduler: Any = None,
        fresh: bool = False,
        retry: bool = False,
        on_row: Callable[[Row, int, int], Any] | None = None,
    ) -> StudyResults:
        """Make the runs that ``folder`` does not hold yet, storing each as it ends.

        Args:
            folder: By default, the study's name and "-results".
            workers: How many runs go on at once. By default one a core, as far as memory allows.
            scheduler: The address of a Dask scheduler, or a Client, to run there instead.
            fresh: Make every run again.
            retry: Make those runs again that crashed, were killed or raised an error.
            on_row: Called with each new row, the number of runs done, and the number in all.
        """
        if scheduler is not None and workers is not None:
            raise InputError("A cluster has its own workers, so give workers or scheduler.")
        workers = None if workers is None else as_count(workers, "workers")
        store = Store.create(self.folder if folder is None else Path(folder))
        memory = self.tasks[0].memory_limit
        with closing(Local(workers, memory) if scheduler is None else Cluster(scheduler)) as place:
            machines = {name: place.machines(name) for name in {c.solver for c in self.configs}}
            solver = {task.key: task.config.solver for task in self.tasks}
            # By key, the line of the latest row that one of these machines could have made.
            stored = {
                key: line
                for line, row in store.rows.items()
                if (key := row["key"]) in solver
                and any(machine.items() <= row.items() for machine in machines[solver[key]])
            }
            again = _FAILURES if retry else ()
            reused = {k: n for k, n in stored.items() if store.rows[n]["status"] not in again}
            reused = {} if fresh else reused
            store.begin(self.name, solver, reused.values())
            waiting = [task for task in self.tasks if task.key not in reused]
            for done, (task, found) in enumerate(place.rows(waiting), len(reused) + 1):
                store.add(row := {"key": task.key, **task.labels, **found})
                log.info("Run %s of %s", f"{done:,}", f"{len(self):,}")
                if on_row is not None:
                    on_row(row, done, len(self))
        return StudyResults.of(store, reused=len(reused), inputs=self.inputs)


def _entries(given: Any, what: str) -> list[Any]:
    entries = list(given) if isinstance(given, list | tuple | range) else [given]
    if not entries:
        raise InputError(f"The list of {what} is empty.")
    return entries
