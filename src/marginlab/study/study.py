"""``Study``: a grid of runs that is stored as it goes, and resumes."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from marginlab.errors import InputError, LimitError
from marginlab.files import FilePath
from marginlab.preferences import as_count
from marginlab.reduction import Builder
from marginlab.solving import as_gap
from marginlab_models import as_positive

from . import grid
from .axes import check_count, check_flag
from .earlier import carried_over
from .fingerprint import Pickled
from .instances.entries import read_instances
from .instances.instance import Instance
from .results.store import Row, Store
from .results.study_results import StudyResults
from .running.cluster import Cluster
from .running.local import Local

log = logging.getLogger("marginlab")

#: A worker with its libraries takes most of this before it has done anything.
_LEAST_MEGABYTES = 300
#: The most that the models from files and the data from users' generators may take together.
MAX_DATA_BYTES = 4_000_000_000
_FAILURES = ("crash", "timeout", "memory", "error")


class Study:
    """Instances × formulations × norms × solvers × options × repeats. Any list is an axis.

    A builder gets its data by the names of its positional parameters: ``differences``; ``lower,
    upper, pairs``; ``X, y``; ``Z, y``; ``gram, y``; ``profits, weights, capacity``; or those in an
    instance's ``data``. Restrictions come as ``cone`` and, with C, ties as ``indifferent`` and the
    statements' weights as ``row_weights`` and ``indifferent_weights``.

    Args:
        instances: Files (MPS and LP among them), patterns of files, Pyomo models, DecisionProblems,
            or dicts with ``generator``, ``file``, ``model`` or ``data``. A generator of your own
            is called here, once for each combination of its settings. It returns a dict of a
            builder's inputs, a model or a DecisionProblem.
        formulations: Names, builders, or dicts with ``builder`` and its settings. Each runs on the
            instances that hold its inputs. ``instances`` names others. A required C is 1 by
            default. M1 to M3 also take ``order`` (the full measure by default), and M3 the kernel's
            settings. A builder with the parameter ``model`` changes an instance that is a whole
            model. "as_given" leaves it as it is, and is the default for such an instance.
        solvers: Names, "auto" for ``solver=None``, your own algorithms (see ``Solver``), or dicts
            with ``solver``, ``options``, ``raw``, ``reduce`` and ``name``. By default, every
            installed solver.
        norms: For the formulations that take one.
        time_limit: Seconds for a run, building included.
        memory_limit: Megabytes for a run's process.
        gap: An integer search stops at this relative gap, such as 0.01, and counts as solved.
        raw: Judge each solver's own answer, without our rescaling and polish. "auto" and reduced
            runs are never raw.
        reduce: Use row reduction instead of handing over the whole model.
        builders: The user's own builders, generators and algorithms, under the names that the
            entries use.
        base: The folder that files, and the default folder of results, are relative to.
    """

    def __init__(
        self,
        instances: Any,
        formulations: Any = None,
        solvers: Any = None,
        *,
        norms: Any = 2,
        repeats: int = 1,
        time_limit: float = 60,
        memory_limit: float = 4000,
        gap: float = 0,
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
        if gap := as_gap(gap):
            limits["gap_limit"] = gap
        own = builders or {}
        loaded = _load(_entries(instances, "instances"), Path(base), own)
        variants = []
        for entry in [] if formulations is None else _entries(formulations, "formulations"):
            variants += grid.read_variants(entry, _entries(norms, "norms"), loaded, own)
            check_count(len(variants))
        variants += grid.variants_as_given(loaded, variants)
        self.configs: list[grid.SolverConfig] = []
        for entry in _entries(grid.installed_solvers() if solvers is None else solvers, "solvers"):
            self.configs += grid.read_solver_configs(entry, check_flag(raw, "raw"), reduce, own)
            check_count(len(self.configs))
        self.tasks = grid.list_tasks(
            loaded, variants, self.configs, as_count(repeats, "repeats"), limits
        )
        self._originals: dict[Any, Any] = {instance.name: instance.source for instance in loaded}
        self._originals |= {(v.name, v.norm): (v.builder, v.settings) for v in variants}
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
            machines = {name: place.machines(name) for name in {c.software for c in self.configs}}
            found = {} if fresh else self._stored(store, machines, _FAILURES if retry else ())
            reused = {key: store.rows[line]["key"] for key, line in found.items()}
            store.begin(self.name, (reused.get(t.key, t.key) for t in self.tasks), found.values())
            waiting = [task for task in self.tasks if task.key not in reused]
            for done, (task, outcome) in enumerate(place.rows(waiting), len(reused) + 1):
                store.add(row := {"key": task.key, **task.labels, **outcome})
                log.info("Run %s of %s", f"{done:,}", f"{len(self):,}")
                if on_row is not None:
                    on_row(row, done, len(self))
        return StudyResults.of(store, reused=len(reused), inputs=self.inputs)

    def _stored(
        self, store: Store, machines: Mapping[str, list[Row]], again: Collection[str]
    ) -> dict[str, int]:
        """By a task's key, the line of the stored run that stands for it."""
        rows, lines, found = store.rows, defaultdict(list), {}
        for line, row in rows.items():
            lines[row["key"]].append(line)
        for task in self.tasks:
            for line in lines[task.key]:  # the last one counts
                if any(m.items() <= rows[line].items() for m in machines[task.software]):
                    found[task.key] = line
        found = {key: line for key, line in found.items() if rows[line]["status"] not in again}
        unfinished = {task.labels["instance"] for task in self.tasks if task.key not in found}
        waiting = [task for task in self.tasks if task.labels["instance"] in unfinished]
        standing = {line: row for line, row in rows.items() if row["status"] not in again}
        return found | carried_over(waiting, self._originals, standing, machines)


def _load(entries: list[Any], base: Path, own: Mapping[str, Builder]) -> list[Instance]:
    """The entries' instances. The limits are checked as they come, before memory runs out."""
    loaded, held = [], 0
    for number, entry in enumerate(entries, 1):
        for instance in read_instances(entry, base, number, own):
            loaded.append(instance)
            check_count(len(loaded))
            held += len(instance.source.content) if isinstance(instance.source, Pickled) else 0
            if held > MAX_DATA_BYTES:
                raise LimitError(
                    f"A study's instances are limited to {MAX_DATA_BYTES / 1e9:g} GB, which "
                    f"{instance.name} takes them past. Split the study."
                )
    return loaded


def _entries(given: Any, what: str) -> list[Any]:
    entries = list(given) if isinstance(given, list | tuple | range) else [given]
    if not entries:
        raise InputError(f"The list of {what} is empty.")
    return entries
