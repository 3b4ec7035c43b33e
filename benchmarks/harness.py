"""Timing and memory for the benchmarks. Each compares rivals within one run, as a ratio."""

import multiprocessing
import resource
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

#: The public data sets, in a folder beside the checkout.
DATA = Path(__file__).parents[2] / "shared" / "data"


def timed(call: Callable[[], Any], budget: float = 1.0) -> tuple[float, Any]:
    """The median seconds of ``call``, and its result. Quick calls repeat to fill ``budget``."""
    seconds: list[float] = []
    while sum(seconds) < budget and len(seconds) < 300:
        start = time.perf_counter()
        result = call()
        seconds.append(time.perf_counter() - start)
    # The first call pays for imports, so it counts only when it is the only one.
    return statistics.median(seconds[1:] or seconds), result


def isolated(function: Callable[..., Any], *arguments: Any, cap: float) -> tuple[Any, float]:
    """Run a module-level function in a new process: its result and that process's peak MB.

    The result is None if it has not finished within ``cap`` seconds.
    """
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            return pool.apply_async(_with_peak, (function, arguments)).get(cap)
        except multiprocessing.TimeoutError:
            return None, float("nan")


def _with_peak(function: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[Any, float]:
    result = function(*arguments)
    status = Path("/proc/self/status")
    if status.exists():  # on Linux ru_maxrss starts from the parent's peak
        return result, int(status.read_text().split("VmHWM:")[1].split()[0]) / 1e3
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return result, peak / (1e6 if sys.platform == "darwin" else 1e3)


def report(work: str, measured: str, target: str = "", met: bool | None = None) -> None:
    """Print one row of a Markdown table of results."""
    verdict = {True: "met", False: "MISSED", None: ""}[met]
    print(f"| {work} | {measured} | {target} | {verdict} |", flush=True)
