"""Runs on this machine's cores."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

import psutil

from ..results.store import Row
from .isolation import Workers
from .machine import environment
from .run import Task


class Local:
    def __init__(self, count: int | None, memory_limit: float) -> None:
        room = int(psutil.virtual_memory().available / 1e6 // memory_limit)
        self.threads = ThreadPoolExecutor(count or max(min(_usable_cores(), room), 1))
        self.workers = Workers()

    def machines(self, solver: str) -> list[Row]:
        """For each machine that may get a run, what it would run this solver with."""
        return [environment(solver)]

    def rows(self, tasks: Sequence[Task]) -> Iterator[tuple[Task, Row]]:
        """Each task with its row, as it ends."""
        sent = {self.threads.submit(self.workers.run, task): task for task in tasks}
        return ((sent[future], future.result()) for future in as_completed(sent))

    def close(self) -> None:
        self.threads.shutdown(wait=False, cancel_futures=True)
        self.workers.close()


def _usable_cores() -> int:
    """Real cores only: two runs on the threads of one core would slow each other."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(allowed or 1, psutil.cpu_count(logical=False) or allowed or 1)
