"""The options by which ``show``, ``export`` and ``study`` name an instance and its builder."""

import argparse
import sys
import tomllib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

import marginlab as ml
from marginlab import catalog, files, study

from .problem_arguments import READING_OPTIONS, TABLE_OPTIONS, add_problem_arguments, load_problem
from .words import assignment, given_options, refuse_options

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

        return ml.build_instance(self.instance, self.builder, **self.settings)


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
    builders: dict[str, Callable[..., Any]] = {}
    for entry in entries:
        name, _, place = entry.partition("=") if "=" in entry else ("", "", entry)
        file, _, function = place.rpartition(":")
        path = Path(file).resolve()
        spec = spec_from_file_location(f"marginlab_builder_{len(builders)}", path)
        if not function or spec is None or spec.loader is None:
            raise ml.InputError(f"Write --builder as NAME=FILE.py:FUNCTION, not {entry!r}.")
        module = sys.modules[spec.name] = module_from_spec(spec)
        sys.path.append(str(path.parent))  # for the modules beside it
        try:
            # Cached bytecode can miss an edit that is made within a second.
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
        except Exception as error:
            raise ml.InputError(f"Cannot load {file}: {type(error).__name__}: {error}") from None
        if not callable(builder := getattr(module, function, None)):
            raise ml.InputError(f"{file} has no function {function!r}.")
        builders[name or function] = builder
    return builders


def chosen_builder(arguments: argparse.Namespace) -> Any:
    """That of --formulation, or else the first --builder; None if there is neither."""
    builders = load_builders(arguments.builder)
    name = arguments.formulation or next(iter(builders), None)
    return catalog.find_builder(name, builders) if name else None


def load_instance(source: str, arguments: argparse.Namespace) -> Chosen:
    given = given_options(arguments)
    builder = chosen_builder(arguments)
    settings: dict[str, Any] = {key: _value(given[key]) for key in _SETTINGS if key in given}
    settings |= _assignments(arguments.set)
    allowed: Sequence[str] = ()
    generator, _, details = source.partition(":")
    path = Path(source)
    if generator in study.GENERATORS and not path.exists():
        entry = {"generator": generator, **_assignments(filter(None, details.split(",")))}
        kind = "a generator"
    elif (kind := study.kind_of_file(path, given)) == "preferences":
        refuse_options(given, _FOR_RECORDS, _UNUSED.format(kind))
        loaded = load_problem(path, arguments)
        stated = {key: loaded.settings[key] for key in _SETTINGS if key in loaded.settings}
        settings = stated | settings
        if settings.get("C") == "auto":
            settings["C"] = ml.learn_weights(loaded.problem, **loaded.settings).C
        instance = study.Instance.of(source, study.problem_data(loaded.problem), loaded.inputs)
        return Chosen(instance, builder, settings, loaded.problem)
    else:
        allowed = (*_FOR_RECORDS, *_FOR_TABLES) if kind == "records" else ()
        entry = {"file": path, **{key: given[key] for key in allowed if key in given}}
        if kind == "knapsack" and not path.exists():
            raise ml.InputError(f"There is no file {source}. Give {SOURCES}.")
    others = (*_FOR_RECORDS, *_FOR_TABLES, *_FOR_PREFERENCES)
    refuse_options(given, [key for key in others if key not in allowed], _UNUSED.format(kind))
    instance, *more = study.read_instances(entry)
    if more:
        raise ml.InputError(f"{source} is several instances. Give one value for each setting.")
    return Chosen(instance, builder, settings)


_SETTINGS = ("norm", "C", "p", "loss")
_FOR_RECORDS = ("label", "positive", "id")
_FOR_TABLES = ("ignore", "scale", *READING_OPTIONS)
_FOR_PREFERENCES = (*TABLE_OPTIONS, "restrict", "minimize", "upper")
_UNUSED = "means nothing for this instance, which is {}"


def _assignments(texts: Any) -> dict[str, Any]:
    return {key: _value(value) for key, value in map(assignment, texts)}


def _value(text: str) -> Any:
    """A number, a list or true and false, as TOML writes them; any other word as it is."""
    with suppress(ValueError, RecursionError):
        return tomllib.loads(f"value = {text}")["value"]
    with suppress(ml.InputError):
        return files.parse_number(text)
    return text.strip().lower() if text.strip().lower() == "auto" else text.strip()
