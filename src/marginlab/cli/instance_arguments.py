"""The options by which ``show``, ``export`` and ``study`` name an instance and its builder."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .problem_arguments import add_problem_arguments, load_problem
from .words import assignment

SOURCES = (
    "a problem file, a table with preferences or labels, a knapsack file, or a generator such as "
    "preferences:rows=500,columns=8"
)


@dataclass(frozen=True)
class Chosen:
    """An instance, and what to build from it."""

    instance: Any
    builder: Any
    settings: dict[str, Any]
    #: The decision problem, if the instance is one.
    problem: Any = None

    def model(self) -> Any:
        from marginlab.study import build_instance

        return build_instance(self.instance, self.builder, **self.settings)


def add_builder_argument(parser: Any) -> None:
    parser.add_argument(
        "--builder",
        action="append",
        default=[],
        metavar="NAME=FILE.py:FUNCTION",
        help="run this file, and offer its function as a formulation; may be repeated",
    )


def add_instance_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("formulation")
    group.add_argument(
        "--formulation", "-f", metavar="NAME", help="default: the usual one for the instance"
    )
    group.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="another setting of it, such as order=2 or kernel=rbf; may be repeated",
    )
    add_builder_argument(group)
    group = parser.add_argument_group("a table of labelled records")
    group.add_argument("--label", metavar="COLUMN", help="the class (default: the last column)")
    group.add_argument("--positive", metavar="CLASS", help="the class that is +1")
    group.add_argument("--id", metavar="COLUMN", help="a column that names the records")
    add_problem_arguments(parser)


def load_builders(entries: Sequence[str]) -> dict[str, Callable[..., Any]]:
    """Import the files that the command line names. No other way leads to a user's code."""
    from importlib.util import module_from_spec, spec_from_file_location

    from marginlab.errors import InputError

    builders: dict[str, Callable[..., Any]] = {}
    for entry in entries:
        name, _, place = entry.partition("=") if "=" in entry else ("", "", entry)
        file, _, function = place.rpartition(":")
        path = Path(file).resolve()
        spec = spec_from_file_location(f"marginlab_builder_{len(builders)}", path)
        if not function or spec is None or spec.loader is None:
            raise InputError(f"Write --builder as NAME=FILE.py:FUNCTION, not {entry!r}.")
        module = sys.modules[spec.name] = module_from_spec(spec)
        sys.path.append(str(path.parent))  # for the modules beside it
        try:
            # Cached bytecode can miss an edit that is made within a second.
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
        except Exception as error:
            raise InputError(f"Cannot load {file}: {type(error).__name__}: {error}") from None
        if not callable(builder := getattr(module, function, None)):
            raise InputError(f"{file} has no function {function!r}.")
        builders[name or function] = builder
    return builders


def load_instance(source: str, arguments: argparse.Namespace) -> Chosen:
    from marginlab.catalog import find_builder
    from marginlab.errors import InputError
    from marginlab.study import GENERATORS, Instance, kind_of_file, problem_data, read_instances

    given = {key: value for key, value in vars(arguments).items() if value is not None}
    builders = load_builders(arguments.builder)
    name = arguments.formulation or next(iter(builders), None)
    builder = name and find_builder(name, builders)
    settings: dict[str, Any] = {key: _value(given[key]) for key in _SETTINGS if key in given}
    settings |= _assignments(arguments.set)
    allowed: Sequence[str] = ()
    generator, _, details = source.partition(":")
    path = Path(source)
    if generator in GENERATORS and not path.exists():
        entry = {"generator": generator, **_assignments(filter(None, details.split(",")))}
        kind = "a generator"
    elif (kind := kind_of_file(path, given)) == "preferences":
        _refuse(given, _FOR_RECORDS, kind)
        loaded = load_problem(path, arguments)
        stated = {key: loaded.settings[key] for key in _SETTINGS if key in loaded.settings}
        settings = stated | settings
        if settings.get("C") == "auto":
            from marginlab.preferences import learn_weights

            settings["C"] = learn_weights(loaded.problem, **loaded.settings).C
        instance = Instance.of(source, problem_data(loaded.problem), loaded.inputs)
        return Chosen(instance, builder, settings, loaded.problem)
    else:
        allowed = (*_FOR_RECORDS, *_FOR_TABLES) if kind == "records" else ()
        entry = {"file": path, **{key: given[key] for key in allowed if key in given}}
        if "ignore" in entry:
            entry["ignore"] = [name.strip() for text in given["ignore"] for name in text.split(",")]
        if kind == "knapsack" and not path.exists():
            raise InputError(f"There is no file {source}. Give {SOURCES}.")
    others = (*_FOR_RECORDS, *_FOR_TABLES, *_FOR_PREFERENCES)
    _refuse(given, [key for key in others if key not in allowed], kind)
    instance, *more = read_instances(entry)
    if more:
        raise InputError(f"{source} is several instances. Give one value for each setting.")
    return Chosen(instance, builder, settings)


_SETTINGS = ("norm", "C", "p", "loss")
_FOR_RECORDS = ("label", "positive", "id")
_FOR_TABLES = ("ignore", "scale", "sheet", "decimal", "encoding")
_FOR_PREFERENCES = (
    *("prefer", "indifferent", "ranking", "rank_column", "grades", "grade_column", "grade_levels"),
    *("restrict", "minimize", "ordinal", "upper", "value"),
)


def _refuse(given: dict[str, Any], idle: Sequence[str], kind: str) -> None:
    from marginlab.errors import InputError

    for key in filter(given.__contains__, idle):
        raise InputError(
            f"--{key.replace('_', '-')} means nothing for this instance, which is {kind}."
        )


def _assignments(texts: Any) -> dict[str, Any]:
    return {key: _value(value) for key, value in map(assignment, texts)}


def _value(text: str) -> Any:
    """A number, a list or true and false, as TOML writes them; any other word as it is."""
    import tomllib
    from contextlib import suppress

    from marginlab.errors import InputError
    from marginlab.files import parse_number

    with suppress(ValueError, RecursionError):
        return tomllib.loads(f"value = {text}")["value"]
    with suppress(InputError):
        return parse_number(text)
    return text.strip().lower() if text.strip().lower() == "auto" else text.strip()
