"""Runs that marginlab 0.2.0 stored, carried over where they are still runs of this study.

Its keys covered our own source. ``earlier.json`` has the digests that our definitions had then.
With them the old key is worked out again from the user's data and code as these are now, and
matches only if none of that has changed.

The file also has ``same_models``: the digest of the formulations that are known to build the same
models as that release did. Once they are edited in place, nothing is carried over.
"""

import dis
import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from copy import copy
from functools import cache
from operator import itemgetter
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import marginlab_models
from marginlab.solving import SOLVERS

from .fingerprint import Digester, Pickled, definition_name, is_ours, source_of
from .grid import run_key
from .results.store import Row
from .results.table import PROBLEM
from .running.machine import DATA_SOURCES, source_digest
from .running.run import SolverConfig, Task

RECORD = json.loads(Path(__file__).with_name("earlier.json").read_bytes())


def models_digest() -> str:
    return source_digest([marginlab_models], *DATA_SOURCES)


def carried_over(
    tasks: Sequence[Task],
    originals: Mapping[Any, Any],
    rows: Mapping[int, Row],
    machines: Mapping[str, list[Row]],
) -> dict[str, int]:
    """By a task's key, the line of the run that the release made of it.

    Only an instance with all of its runs is carried over, so that no ratio sets one version's time
    against another's. ``originals`` has each instance's source by its name, and each builder with
    its settings by its name and norm.
    """
    lines = defaultdict(list)
    for line, row in rows.items():
        if str(row.get("versions")).startswith(RECORD["release"]):
            lines[row["key"]].append(line)
    if not lines or RECORD["same_models"] != models_digest():
        return {}
    old_key, problem = _old_keys(originals), itemgetter(*PROBLEM)
    found, classes = {}, {}
    for task in tasks:
        for line in lines[old_key(task)]:
            if any(_is_made_on(machine, rows[line]) for machine in machines[task.software]):
                found[task.key] = line
                classes[problem(task.labels)] = rows[line].get("problem_class")

    def is_missing(task: Task) -> bool:
        """A solver that is new since then has no time to compare, if it cannot take the model."""
        known, solver = classes.get(problem(task.labels)), SOLVERS.get(task.software)
        return task.key not in found and not (known and solver and known not in solver.classes)

    unfinished = {task.labels["instance"] for task in tasks if is_missing(task)}
    kept = (task for task in tasks if task.labels["instance"] not in unfinished)
    return {task.key: found[task.key] for task in kept if task.key in found}


def _is_made_on(machine: Row, row: Row) -> bool:
    """Whether all but marginlab is the same. "auto" lists its solvers, and now knows more."""
    then, now = (set(str(r.get("solver_version")).split(", ")) for r in (row, machine))
    same_libraries = row["versions"].split(",")[1:] == machine["versions"].split(",")[1:]
    return then <= now and same_libraries and row.get("hardware") == machine["hardware"]


def _old_keys(originals: Mapping[Any, Any]) -> Callable[[Task], str]:
    """A function from a task to the key that the release gave it."""

    def digest(value: Any) -> str:
        with ExitStack() as registered:
            return _ReleasedDigester(registered).digest(value)

    @cache
    def digest_of(name: Any, planned: str) -> str:
        # The user's code may have changed since the study was made from it.
        is_same = Pickled.of(originals[name], "The study").digest == planned
        return digest(originals[name]) if is_same else "changed"

    @cache
    def solver_digest(config: Pickled, time_limit: float, memory_limit: float) -> str:
        limits = {"time_limit": time_limit, "memory_limit": memory_limit}
        return digest((Contender(**vars(config.load())), limits))

    def key(task: Task) -> str:
        labels = task.labels
        data = digest_of(labels["instance"], task.instance.digest)
        recipe = digest_of((labels["formulation"], labels["norm"]), task.recipe.digest)
        solver = solver_digest(task.config, task.time_limit, task.memory_limit)
        return "" if task.gap_limit else run_key(labels, data, recipe, solver)

    return key


class Contender(SolverConfig):
    """The release's name for it, which is part of its digest."""


class _ReleasedDigester(Digester):
    """The release found what a function names in its instructions."""

    def digest(self, value: Any) -> str:
        if isinstance(value, ModuleType | FunctionType | type) and is_ours(self.home(value)):
            return RECORD["definitions"].get(definition_name(value), "unknown")
        return super().digest(value)

    def _parts(self, value: Any) -> Any:
        if isinstance(value, staticmethod | classmethod):
            return [value.__func__]
        if isinstance(value, property) and not value.fset:
            return [value.fget]
        if type(value) is marginlab_models.Matrix and value.index is None:  # it had no such field
            value = copy(value)
            del vars(value)["index"]
        return value.items() if type(value) is MappingProxyType else super()._parts(value)

    def _function(self, value: FunctionType) -> Iterator[Any]:
        if vars(value):  # it left attributes out, so a change in them would not show
            yield "unknown"
        yield value.__code__, value.__defaults__, value.__kwdefaults__
        yield source_of(value)
        for cell in value.__closure__ or ():
            with suppress(ValueError):  # not yet assigned
                yield cell.cell_contents
        steps = [s for s in _instructions(value.__code__) if s.opname != "EXTENDED_ARG"]
        for k, step in enumerate(steps):
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                yield value.__globals__.get(step.argval)
            elif step.opname == "IMPORT_NAME":
                level, names = steps[k - 2].argval, steps[k - 1].argval
                with suppress(ImportError):
                    yield __import__(step.argval, value.__globals__, {}, names, level)


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)
