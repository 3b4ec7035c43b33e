"""Runs that an earlier marginlab stored, carried over where they are still runs of this study.

A run's key covers our own source too, so each upgrade changes it. ``earlier.json`` has the digests
that our definitions had in earlier versions. With them the old key is worked out again from the
user's data and code as these are now, and matches only if none of that has changed.

The file also has ``same_models``: the digest of the formulations that are known to build the same
models as those versions did. Once they are edited in place, nothing is carried over.
"""

import dis
import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from copy import copy
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any, NamedTuple

import marginlab_models

from .fingerprint import Digester, Pickled, is_ours, source_of
from .grid import Variant, run_key
from .instances import Instance
from .machine import source_digest
from .run import SolverConfig, Task
from .store import Store

RECORD = Path(__file__).with_name("earlier.json")


class Sources(NamedTuple):
    """What a study's tasks were made from."""

    instances: Sequence[Instance]
    variants: Sequence[Variant]
    configs: Sequence[SolverConfig]
    limits: Mapping[str, float]


def models_digest() -> str:
    return source_digest([marginlab_models], "generators.py", "inputs.py")


def definition_name(value: Any) -> str:
    """What the record calls a module, class or function of ours, wherever it has moved."""
    if isinstance(value, ModuleType):
        return value.__name__
    return f"{value.__module__.split('.')[0]}:{value.__qualname__}"


def carried_over(
    tasks: Sequence[Task],
    sources: Sources,
    store: Store,
    stored: Collection[str],
    latest: Callable[[Task, str, str], int | None],
) -> dict[str, int]:
    """By a task's key, the line of the run that an earlier version made of it.

    Only an instance with all of its runs is carried over, so that no ratio sets one version's time
    against another's. ``latest`` finds a task's line by a key and a version.
    """
    record = json.loads(RECORD.read_bytes())
    present = {str(row.get("versions")).split(",")[0] for row in store.rows.values()}
    if present.isdisjoint(record["versions"]) or record["same_models"] != models_digest():
        return {}
    found: dict[str, int] = {}
    by_instance = defaultdict(list)
    for task in tasks:
        by_instance[task.labels["instance"]].append(task)
    for version in filter(present.__contains__, record["versions"]):
        old_key = _keys(sources, record["versions"][version])
        for runs in by_instance.values():
            if not all(task.key in stored for task in runs):
                lines = {task.key: latest(task, old_key(task), version) or 0 for task in runs}
                found |= lines if all(lines.values()) else {}
    return found


def _keys(sources: Sources, version: Mapping[str, Any]) -> Callable[[Task], str]:
    """A function from a task to the key that this version gave it."""
    values: dict[Any, Any] = {("data", i.name): i.source for i in sources.instances}
    values |= {(v.name, v.norm): (v.builder, v.settings) for v in sources.variants}
    configs = {config.name: config for config in sources.configs}
    kind = _BytecodeDigester if version["reads_bytecode"] else _EarlierDigester

    def digest(value: Any) -> str:
        with ExitStack() as registered:
            return kind(registered, version["definitions"]).digest(value)

    @cache
    def digest_of(name: Any, planned: str) -> str:
        # The user's code may have changed since the study was made from it.
        is_same = Pickled.of(values[name], "The study").digest == planned
        return digest(values[name]) if is_same else "changed"

    @cache
    def solver_digest(name: str) -> str:
        config = type(version["config_class"], (), {"__module__": __name__})()
        vars(config).update(vars(configs[name]))
        return digest((config, sources.limits))

    def key(task: Task) -> str:
        labels = task.labels
        data = digest_of(("data", labels["instance"]), task.instance.digest)
        recipe = digest_of((labels["formulation"], labels["norm"]), task.recipe.digest)
        return run_key(labels, data, recipe, solver_digest(labels["solver"]))

    return key


class _EarlierDigester(Digester):
    def __init__(self, registered: ExitStack, definitions: Mapping[str, str]) -> None:
        super().__init__(registered)
        self.definitions = definitions

    def digest(self, value: Any) -> str:
        if isinstance(value, ModuleType | FunctionType | type):
            home = value.__name__ if isinstance(value, ModuleType) else value.__module__
            if is_ours(home):
                return self.definitions.get(definition_name(value), "unknown")
        return super().digest(value)


class _BytecodeDigester(_EarlierDigester):
    """Version 0.2.0 found what a function names in its instructions."""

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
