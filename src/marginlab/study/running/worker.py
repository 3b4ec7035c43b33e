"""The process in which runs happen: tasks come in on stdin, and findings go out as JSON lines."""

import faulthandler
import gc
import json
import os
import pickle
import queue
import signal
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from typing import IO, Any

from marginlab import solving

from ..fingerprint import Pickled
from ..results.store import Row
from .run import Task, run_task

#: Stands for the last task's instance. Sending large data again would take longer than many runs.
HELD = Pickled("", b"")
#: Seconds to make an instance's data and features, at the least. They are not part of the run.
PREPARATION_SECONDS = 60.0
#: A cluster's worker would otherwise keep this process for ever after a study is killed.
_IDLE_SECONDS = 300.0


def hard_limit(time_limit: float) -> float:
    """When a run is killed. A solver that heeds the time limit has stopped and reported by then."""
    # A limit holds to a second or 10%. The last tenth of that is left for the kill itself.
    return time_limit + 0.9 * max(1.0, 0.1 * time_limit)


def main() -> None:
    # Solvers and builders may print or read as they like, so the pipes move out of their way.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    tasks: queue.SimpleQueue[Task] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, tasks), daemon=True).start()
    solving.killable.set()  # starting another process would count in the solver's time
    gc.freeze()  # the imported modules, which each collection would otherwise walk

    def send(found: Row) -> None:
        print(json.dumps(found, default=float), file=replies, flush=True)

    held = HELD
    with suppress(queue.Empty):
        while task := tasks.get(timeout=_IDLE_SECONDS):
            # This timer needs no interpreter lock, so it ends even native code left with no parent.
            longest = PREPARATION_SECONDS + 3 * hard_limit(task.time_limit) + 10
            faulthandler.dump_traceback_later(longest, exit=True)
            send({"stage": "preparing"})
            held = held if task.instance == HELD else task.instance
            row = run_task(replace(task, instance=held), send)
            sys.stdout.flush()
            send(row | {"stage": "done"})
            faulthandler.cancel_dump_traceback_later()
            gc.collect()
    _exit()


def _listen(requests: IO[bytes], tasks: Any) -> None:
    try:
        while True:
            tasks.put(pickle.load(requests))
    finally:  # the study has ended, or was killed
        _exit()


def _exit() -> None:
    if hasattr(os, "killpg") and os.getpgrp() == os.getpid():
        os.killpg(0, signal.SIGKILL)  # with any solver program that was started from here
    os._exit(0)
