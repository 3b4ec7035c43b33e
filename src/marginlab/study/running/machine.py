"""The software and hardware of a run. A row is reused only where both are still the same."""

import os
import platform
import re
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path
from typing import Any

import psutil

import marginlab_models
from marginlab import __version__, reduction, solving

from ..fingerprint import digest

#: The name under which a study runs ``solver=None``.
AUTO = "auto"
OWN_ALGORITHM = "your own"
#: The files that decide what a builder is called with.
DATA_SOURCES = ("instances/generators.py", "instances/inputs.py")


def environment(solver: str) -> dict[str, str | None]:
    """The columns that say what a run of this solver is made with on this machine."""
    ours = f"marginlab {__version__} ({_code_digest()})"
    libraries = (f"{name} {metadata.version(name)}" for name in ("pyomo", "numpy", "scipy"))
    return {
        "solver_version": _version(solver),
        "versions": ", ".join([ours, f"Python {platform.python_version()}", *libraries]),
        "hardware": _hardware(),
    }


def source_digest(packages: Iterable[Any], *beside: str) -> str:
    """Of these packages' files, and of some in the folder ``study``."""
    files = [Path(__file__).parents[1] / name for name in beside]
    for package in packages:
        files += sorted(Path(package.__path__[0]).rglob("*.py"))
    return digest(file.read_bytes() for file in files)[:8]


def _version(solver: str) -> str | None:
    if solver == OWN_ALGORITHM:
        return solver
    if solver != AUTO:
        return solving.find_solver(solver).version
    # A second method on one package is our own code, and no further software.
    by_package: dict[str, Any] = {}
    for known in solving.SOLVERS.values():
        by_package.setdefault(known.package or known.name, known)
    return ", ".join(f"{s.name} {s.version}" for s in by_package.values() if s.version)


def _code_digest() -> str:
    """People edit the formulations in place, which no version number shows."""
    packages = marginlab_models, solving, reduction
    return source_digest(packages, *DATA_SOURCES, "running/run.py")


def _hardware() -> str:
    details = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", details.read_text()) if details.exists() else None
    processor = named[1] if named else platform.processor() or platform.machine()
    memory = psutil.virtual_memory().total / 2**30
    return f"{processor}, {os.cpu_count()} threads, {memory:.0f} GiB, {platform.system()}"
