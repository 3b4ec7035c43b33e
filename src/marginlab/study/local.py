"""Runs on this machine's cores."""

import queue
from collections.abc import Collection, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

import psutil

from .isolation import Worker
from .machine import environment, usable_cores
from .run import Task
from .store import Row


class Local:
    def __init__(self, workers: int | None) -> None:
        self.workers = workers

    def machines(self, solvers: Collection[str]) -> list[dict[str, Row]]:
        """For each machine that may get a run, what it would run each solver with."""
        return [environment(solvers)]

    def rows(self, tasks: Sequence[Task]) -> Generator[tuple[Task, Row]]:
        """Each task with its row, as it ends. Closing this stops the runs under way."""
        room = psutil.virtual_memory().available / 1e6 // tasks[0].memory_limit
        count = min(self.workers or max(min(usable_cores(), int(room)), 1), len(tasks))
        here = environment({task.config.solver for task in tasks})
        workers = [Worker() for _ in range(count)]
        idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
        for worker in workers:
            idle.put(worker)

        def run(task: Task) -> tuple[Task, Row]:
            worker = idle.get()
            try:
                return task, worker.run(task) | here[task.config.solver]
            finally:
                idle.put(worker)

        threads = ThreadPoolExecutor(count)
        try:
            for future in as_completed([threads.submit(run, task) for task in tasks]):
                yield future.result()
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
            for worker in workers:
                worker.close()

    def close(self) -> None:
        """Nothing outlives ``rows``."""
