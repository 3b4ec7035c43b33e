"""Run a solver in a process of its own, which can be ended in the middle of an iteration."""

import pickle
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

# The child runs this file by its path, so these imports cannot be relative.
from marginlab.errors import MarginlabError
from marginlab.solving.adapters.base import Claim, Settings
from marginlab.solving.programs.effort import iteration_seconds
from marginlab.solving.programs.program import Program
from marginlab.solving.solution import Status
from marginlab_models import GRACE, TIME_IS_UP

#: The solvers that look at the clock only between factorisations.
_FACTORISING = ("clarabel", "ipopt")
#: Their setup and first iteration take up to this many times the estimate for one iteration.
_FIRST_ITERATION = 10
#: The overrun that is tolerated: in seconds, or as a share of the limit.
_OVERRUN, _OVERRUN_SHARE = 0.5, 0.05

#: Set in a process that is itself ended if it overruns, as a study's is. It needs no second one.
killable = threading.Event()

_CHILD = """
import pathlib, pickle, runpy, sys
script, exchange, *sys.path[:] = sys.argv[1:]
path = pathlib.Path(exchange)
path.write_bytes(pickle.dumps(runpy.run_path(script)["call"](*pickle.loads(path.read_bytes()))))
"""


def in_process(script: str, arguments: tuple[Any, ...], settings: Settings) -> Any:
    """What the function ``call`` in a file of ours returns, or a Claim if it never does."""
    end = time.monotonic() + settings.seconds
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "exchange")
        path.write_bytes(pickle.dumps(arguments))
        try:
            child = subprocess.run(
                [sys.executable, "-PWignore", "-c", _CHILD, script, path, *map(str, sys.path)],
                stdin=subprocess.DEVNULL,
                stderr=None if settings.verbose else subprocess.DEVNULL,
                timeout=end - time.monotonic(),
            )
        except subprocess.TimeoutExpired:
            return Claim(Status.LIMIT, TIME_IS_UP, seconds=settings.seconds)
        if child.returncode:
            return Claim(Status.ERROR, f"its process ended with code {child.returncode}")
        return pickle.loads(path.read_bytes())


def could_overrun(solver: str, program: Program, seconds: float) -> bool:
    if solver not in _FACTORISING or program.symbolic or killable.is_set():
        return False
    return _FIRST_ITERATION * iteration_seconds(program) > max(_OVERRUN, _OVERRUN_SHARE * seconds)


def solve(solver: str, program: Program, settings: Settings) -> Claim:
    end = time.time() + settings.seconds
    # These solvers stop by themselves, and then have a point to hand over.
    longer = replace(settings, seconds=settings.seconds + GRACE / 2)
    answer = in_process(__file__, (solver, program, settings, end), longer)
    if isinstance(answer, MarginlabError):
        raise answer
    return answer


def call(solver: str, program: Program, settings: Settings, end: float) -> Claim | MarginlabError:
    adapter = import_module(f"marginlab.solving.adapters.{solver}")
    try:
        return adapter.solve(program, replace(settings, seconds=max(end - time.time(), 0)))
    except MarginlabError as error:
        return error
