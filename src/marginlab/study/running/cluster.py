"""Runs on a Dask cluster. Each thread of a Dask worker watches a process of its own."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from marginlab.errors import MarginlabError

from ..results.store import Row
from .isolation import Workers
from .machine import environment
from .run import Task

_CONNECT_SECONDS = 15
_FIRST_WORKER_SECONDS = 600

#: On a Dask worker: its processes, by study.
_workers: dict[str, Workers] = {}


class Cluster:
    def __init__(self, scheduler: Any) -> None:
        try:
            import distributed
        except ImportError:
            raise MarginlabError(
                "A cluster needs Dask. In marginlab's folder, run: pip install '.[cluster]'"
            ) from None
        self.dask, self.study = distributed, uuid.uuid4().hex
        self.borrowed = isinstance(scheduler, distributed.Client)
        try:
            self.client = (
                scheduler
                if self.borrowed
                else distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
            )
        except (OSError, ValueError, TypeError) as error:
            raise MarginlabError(f"No Dask scheduler answers at {scheduler}: {error}") from None

    def machines(self, solver: str) -> list[Row]:
        """For each machine that may get a run, what it would run this solver with."""
        try:
            self.client.wait_for_workers(1, timeout=_FIRST_WORKER_SECONDS)
            return list(self.client.run(environment, solver).values())
        except Exception as error:
            raise MarginlabError(
                f"The cluster needs workers with marginlab installed: {error!r}"
            ) from error

    def rows(self, tasks: Sequence[Task]) -> Iterator[tuple[Task, Row]]:
        """Each task with its row, as it ends. Dask hands a lost worker's runs to the others."""
        waiting = iter(tasks)
        sent: dict[Any, Task] = {}
        pending = self.dask.as_completed(loop=self.client.loop)

        def send() -> None:
            # Tasks carry their data, so the scheduler gets only enough to keep every thread busy.
            room = 2 * sum(self.client.nthreads().values()) + 2 - len(sent)
            for task in islice(waiting, max(room, 0)):
                future = self.client.submit(_run, self.study, task, pure=False)
                sent[future] = task
                pending.add(future)

        try:
            send()
            for future in pending:
                task = sent.pop(future)
                try:
                    row = future.result()
                except self.dask.KilledWorker:
                    row = {"status": "crash", "message": "each Dask worker that took it died"}
                yield task, row
                send()
        except (OSError, self.dask.CancelledError) as error:
            raise MarginlabError(
                f"The cluster was lost ({error}). Run the study again to resume it."
            ) from error

    def close(self) -> None:
        with suppress(Exception):  # if the scheduler is gone, the processes leave once idle
            if self.client.status == "running":
                self.client.run(_close_workers, self.study, on_error="ignore")
        if not self.borrowed:
            self.client.close()


def _run(study: str, task: Task) -> Row:
    return _workers.setdefault(study, Workers()).run(task)


def _close_workers(study: str) -> None:
    _workers.pop(study, Workers()).close()
