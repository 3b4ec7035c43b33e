"""The options by which ``show``, ``export`` and ``study`` name an instance and its builder."""

import argparse
import sys
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import module_from_spec, spec_from_file_location
from inspect import isfunction
from pathlib import Path
from types import ModuleType
from typing import Any

import marginlab as ml
from marginlab import catalog, files, study

from .problem import READING_OPTIONS, TABLE_OPTIONS, add_problem_arguments, load_problem
from .words import assignment, given_options, refuse_options

SOURCES = (
    "a problem file, a table with preferences or labels, a knapsack, MPS or LP file, or a "
    "generator such as preferences:rows=500,columns=8"
)

_SETTINGS = ("norm", "C", "p", "loss")
_FOR_RECORDS = ("label", "positive", "id")
_FOR_TABLES = ("ignore", "scale", *READING_OPTIONS)
_FOR_PREFERENCES = (*TABLE_OPTIONS, "restrict", "minimize", "upper")
#: The options that each kind of file takes. Any other instance takes none of them.
_TAKES = {"preferences": _FOR_PREFERENCES + _FOR_TABLES, "records": _FOR_RECORDS + _FOR_TABLES}


def add_builder_argument(parser: Any) -> None:
    parser.add_argument(
        "--builder",
        "--code",
        action="append",
        default=[],
        metavar="[NAME=]FILE.py[:FUNCTION]",
        help="run this file, and offer this function or all of its own by name; may be repeated",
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


def load_builders(entries: Sequence[str]) -> dict[str, Any]:
    """Import the files that the command line names. No other way leads to a user's code."""
    builders: dict[str, Any] = {}
    for number, entry in enumerate(entries):
        name, _, place = entry.partition("=") if "=" in entry else ("", "", entry)
        file, _, function = (place, "", "") if place.endswith(".py") else place.rpartition(":")
        if not file.endswith(".py") or (name and not function):
            raise ml.InputError(
                f"Write --builder as FILE.py or NAME=FILE.py:FUNCTION, not {entry!r}."
            )
        module = import_file(file, f"marginlab_builder_{number}")
        if not function:
            # What the file only imports is not offered: a study file could call it.
            builders |= {
                k: v for k, v in vars(module).items() if _is_own(v, module.__name__) and k[0] != "_"
            }
        elif callable(found := getattr(module, function, None)) or _is_own(found, module.__name__):
            builders[name or function] = found
        else:
            raise ml.InputError(f"{file} has no function {function!r}.")
    return builders


def import_file(file: str, name: str) -> ModuleType:
    """Run a user's Python file as the module ``name``."""
    path = Path(file).resolve()
    spec: Any = spec_from_file_location(name, path)
    module = sys.modules[name] = module_from_spec(spec)
    sys.path.append(str(path.parent))  # for the modules beside it
    try:
        # Cached bytecode can miss an edit that is made within a second.
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except Exception as error:
        raise ml.InputError(f"Cannot load {file}: {type(error).__name__}: {error}") from None
    return module


def _is_own(value: Any, module: str) -> bool:
    return isinstance(value, ml.Solver) or (isfunction(value) and value.__module__ == module)


def chosen_builder(arguments: argparse.Namespace, own: dict[str, Any]) -> Any:
    """That of --formulation, or else the first --builder; None if there is neither."""
    if not arguments.formulation and len(own) > len(arguments.builder):
        raise ml.InputError(f"Choose a builder with --formulation. You have {', '.join(own)}.")
    generator = arguments.source.partition(":")[0]
    name = arguments.formulation or next((n for n in own if n != generator), None)
    return catalog.find_builder(name, own) if name else None


def load_model(arguments: argparse.Namespace) -> tuple[Any, Any, Any]:
    """The whole model, its instance, and the decision problem if the instance is one."""
    source, path = arguments.source, Path(arguments.source)
    given, own = given_options(arguments), load_builders(arguments.builder)
    builder = chosen_builder(arguments, own)
    settings: dict[str, Any] = {key: _value(given[key]) for key in _SETTINGS if key in given}
    settings |= _assignments(arguments.set)
    generator, _, details = source.partition(":")
    is_generated = generator in study.GENERATORS | own and not path.exists()
    kind = "a generator" if is_generated else study.kind_of_file(path, given)
    if kind == "knapsack" and not path.exists():
        raise ml.InputError(f"There is no file {source}. Give {SOURCES}.")
    taken = _TAKES.get(kind, ())
    unused = [key for keys in _TAKES.values() for key in keys if key not in taken]
    refuse_options(given, unused, f"means nothing for this instance, which is {kind}")

    problem = None
    if kind == "preferences":
        loaded = load_problem(path, arguments)
        problem, settings = loaded.problem, _builder_settings(loaded, settings)
        instance = study.Instance.of(source, study.problem_data(problem), loaded.inputs)
    elif is_generated:
        stated = _assignments(filter(None, details.split(",")))
        instance = study.read_instance({"generator": generator, **stated}, own)
    else:
        instance = study.read_instance({"file": path} | {k: given[k] for k in taken if k in given})
    return ml.build_instance(instance, builder, **settings), instance, problem


def _builder_settings(loaded: Any, given: dict[str, Any]) -> dict[str, Any]:
    """Those of the problem file's [fit], under those given; and a number for C = "auto"."""
    if chosen := sorted({"max_criteria", "uncertainty"} & loaded.settings.keys()):
        raise ml.InputError(f"With {chosen[0]} in [fit], export learn_weights(…).model instead.")
    settings = {key: value for key, value in loaded.settings.items() if key in _SETTINGS} | given
    if settings.get("C") == "auto":
        settings["C"] = ml.learn_weights(loaded.problem, **loaded.settings).C
    return settings


def _assignments(texts: Any) -> dict[str, Any]:
    return {key: _value(value) for key, value in map(assignment, texts)}


def _value(text: str) -> Any:
    """A number, a list or true and false, as TOML writes them; any other word as it is."""
    with suppress(ValueError, RecursionError):
        return tomllib.loads(f"value = {text}")["value"]
    with suppress(ml.InputError):
        return files.parse_number(text)
    return text.strip().lower() if text.strip().lower() == "auto" else text.strip()
