"""Run an adapter in a process of its own, which can be ended in the middle of an iteration."""

import pickle
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from marginlab.errors import MarginlabError
from marginlab_models.deadline import GRACE

from ..effort import iteration_seconds
from ..program import Program
from ..solution import Status
from .base import Claim, Settings

#: The solvers that look at the clock only between factorisations. PIQP isolates itself.
_FACTORISING = ("clarabel", "ipopt")
#: Their setup and first iteration take up to this many times the estimate for one iteration.
_FIRST_ITERATION = 10
#: The overrun that is tolerated: in seconds, or as a share of the limit.
_OVERRUN, _OVERRUN_SHARE = 0.5, 0.05

_CHILD = f"import sys; sys.path[:] = sys.argv[2:]; import {__name__} as m; m.serve(sys.argv[1])"


def could_overrun(solver: str, program: Program, seconds: float) -> bool:
    if solver not in _FACTORISING or program.symbolic:
        return False
    return _FIRST_ITERATION * iteration_seconds(program) > max(_OVERRUN, _OVERRUN_SHARE * seconds)


def solve(solver: str, program: Program, settings: Settings) -> Claim:
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "exchange")
        path.write_bytes(pickle.dumps((solver, program, settings, time.time() + settings.seconds)))
        try:
            child = subprocess.run(
                [
                    sys.executable,
                    "-P",
                    "-W",
                    "ignore",
                    "-c",
                    _CHILD,
                    str(path),
                    *map(str, sys.path),
                ],
                stdin=subprocess.DEVNULL,
                stderr=None if settings.verbose else subprocess.DEVNULL,
                timeout=settings.seconds + GRACE / 2 - (time.monotonic() - start),
            )
        except subprocess.TimeoutExpired:
            return Claim(Status.LIMIT, "time limit reached", seconds=settings.seconds)
        if child.returncode:
            return Claim(Status.ERROR, f"{solver}'s process ended with code {child.returncode}")
        answer = pickle.loads(path.read_bytes())
    if isinstance(answer, MarginlabError):
        raise answer
    return answer


def serve(name: str) -> None:
    """The child's part: replace the task in this file by its answer."""
    solver, program, settings, end = pickle.loads(Path(name).read_bytes())
    adapter = import_module(f"{__package__}.{solver}")
    try:
        answer: Any = adapter.solve(program, replace(settings, seconds=max(end - time.time(), 0)))
    except MarginlabError as error:
        answer = error
    Path(name).write_bytes(pickle.dumps(answer))
