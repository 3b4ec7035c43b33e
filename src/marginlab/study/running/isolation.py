"""Reusable worker processes, with limits on time and memory. Any outcome becomes a row."""

import json
import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import IO, Any

import psutil

from marginlab.errors import MarginlabError

from ..fingerprint import Pickled
from ..results.store import Row
from .machine import environment
from .run import Task
from .worker import HELD, PREPARATION_SECONDS, hard_limit

# multiprocessing would import the user's script again, and so need a main guard in it.
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__package__}.worker import main; main()"
_ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "RAYON")}
_START_SECONDS = 120.0
_POLL_SECONDS = 0.01
#: Between searches for solver programs, each of which looks at every process on the machine.
_SEARCH_SECONDS = 0.2


class Workers:
    """A process for each thread that brings tasks. One that dies, hangs or grows is replaced."""

    def __init__(self) -> None:
        self._processes: dict[int, _Process] = {}
        self._lock, self._closed = threading.Lock(), False
        self._environment = cache(environment)

    def run(self, task: Task) -> Row:
        thread = threading.get_ident()
        # A process that has waited long for work may leave just as it gets some.
        for _ in range(2):
            with self._lock:
                if self._closed:
                    raise MarginlabError("The study was stopped.")
                process = self._processes[thread] = self._processes.get(thread) or _Process()
            row, healthy = process.watch(task)
            with self._lock:
                if not healthy and not self._closed:
                    self._processes.pop(thread).stop()
            if row.pop("stage", None):
                row["finished"] = datetime.now(UTC).isoformat(timespec="seconds")
                return row | self._environment(task.software)
        raise MarginlabError(f"A study's worker process could not start: {row['message']}")

    def close(self) -> None:
        """End the processes, from any thread."""
        with self._lock:
            self._closed = True
            for process in self._processes.values():
                process.stop()


class _Process:
    def __init__(self) -> None:
        # Pyomo's files for solver programs go here too, so that a killed run leaves none behind.
        self.folder = tempfile.TemporaryDirectory(prefix="marginlab-", ignore_cleanup_errors=True)
        self.log = Path(self.folder.name, "log")
        with self.log.open("ab") as log:
            self.popen = subprocess.Popen(
                [sys.executable, "-c", _START, *map(str, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env={**os.environ, **_ONE_THREAD, "TMPDIR": self.folder.name},
                start_new_session=True,  # Ctrl-C stops the study, and is no crash of a run
            )
        self.requests: Any = self.popen.stdin
        #: The instance of the last task, which the process keeps.
        self.held: Pickled | None = None
        self.processes = [psutil.Process(self.popen.pid)]
        self.searched = time.monotonic()
        self.first_mb: float | None = None
        self.replies: queue.SimpleQueue[Row | None] = queue.SimpleQueue()
        threading.Thread(target=self._listen, args=(self.popen.stdout,), daemon=True).start()

    def watch(self, task: Task) -> tuple[Row, bool]:
        """The run's row, and whether this process is fit for another."""
        is_held, self.held = task.instance == self.held, task.instance
        with suppress(OSError, ValueError):  # its death is found below
            os.truncate(self.log, 0)
            pickle.dump(replace(task, instance=HELD) if is_held else task, self.requests)
            self.requests.flush()
        row: Row = {}
        deadline, peak, limit = time.monotonic() + _START_SECONDS, 0.0, task.memory_limit
        # In each verdict ``row`` comes last: an outcome stands, whatever befalls its relaxation.
        while (found := self._reply()) is not None:
            now, peak = time.monotonic(), max(peak, self._megabytes())
            if "status" not in row:
                row["memory_mb"] = round(peak)

            stage, entered = row.get("stage"), found.get("stage")
            if entered == "preparing":
                deadline = now + max(PREPARATION_SECONDS, task.time_limit)
                self.first_mb = self.first_mb or peak
            elif entered == "relaxing" or (entered and stage == "preparing"):
                deadline = now + hard_limit(task.time_limit)
            if peak > limit:
                message = f"killed while {stage or 'starting'}, at the limit of {limit:g} MB"
                return {"status": "memory", "message": message, "stage": entered} | row, False
            row |= found
            if entered == "done":
                # Memory that one run leaves behind must not count against the next.
                first = self.first_mb or 0.0
                return row, peak - first < (limit - first) / 10
            if now > deadline:
                late = f"past the time limit of {task.time_limit:g} s"
                message = f"killed while {row.get('stage', 'starting')}, {late}"
                return {"status": "timeout", "message": message} | row, False
        return {"status": "crash", "message": self._exit_message()} | row, False

    def stop(self) -> None:
        with suppress(OSError, AttributeError):  # Windows has no process groups
            os.killpg(self.popen.pid, signal.SIGKILL)
        for process in self.processes:
            with suppress(psutil.Error):
                process.kill()
        self.popen.wait()
        with suppress(OSError):
            self.requests.close()
        self.folder.cleanup()

    def _listen(self, pipe: IO[Any]) -> None:
        with pipe, suppress(ValueError):  # a kill may cut a line short
            for line in pipe:
                self.replies.put(json.loads(line))
        self.replies.put(None)

    def _reply(self) -> Row | None:
        """The process's next findings, which may be none yet; None once it has ended."""
        try:
            return self.replies.get(timeout=_POLL_SECONDS)
        except queue.Empty:
            return {}

    def _megabytes(self) -> float:
        if time.monotonic() > self.searched + _SEARCH_SECONDS:
            self.searched = time.monotonic()
            with suppress(psutil.Error):
                self.processes[1:] = self.processes[0].children(recursive=True)
        total = 0
        for process in self.processes:
            with suppress(psutil.Error):
                total += process.memory_info().rss
        return total / 1e6

    def _exit_message(self) -> str:
        code, lines = None, []
        with suppress(subprocess.TimeoutExpired):
            code = self.popen.wait(5)
        with suppress(OSError), self.log.open("rb") as log:
            log.seek(max(self.log.stat().st_size - 400, 0))
            lines = log.read().decode(errors="replace").strip().splitlines()
        how = signal.strsignal(-code) if code and code < 0 else f"exit code {code}"
        return ": ".join([f"the process ended ({how})", *lines[-1:]])
