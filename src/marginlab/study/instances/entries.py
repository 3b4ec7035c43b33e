"""A study's entries as instances: a generator, files, a decision problem, a model or arrays."""

import inspect
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import pyomo.environ as pyo

from marginlab.catalog import find_builder
from marginlab.errors import InputError
from marginlab.files import match_keys, match_names
from marginlab.preferences import DecisionProblem
from marginlab.reduction import Builder, builder_name, takes

from ..axes import as_cell, as_word, expand, label, with_keys
from . import inputs
from .from_files import from_files
from .generators import GENERATORS, KINDS, Data, check_generator_settings
from .instance import Instance, problem_data

_ENTRY_KEYS = ("name", "generator", "file", "data", "model", "kind")


def build_instance(instance: Any, formulation: Any = None, **settings: Any) -> Any:
    """The whole, unsolved model of an instance, each given as in a ``Study``.

    Without a ``formulation``, it is the usual one for that kind of instance.
    """
    chosen = instance if isinstance(instance, Instance) else read_instance(instance)
    builder = find_builder(formulation or _usual(chosen, settings), inputs.OWN)
    inputs.suited(builder_name(builder), builder, settings, [chosen])
    inputs.check_settings(builder, chosen.holds, settings)
    return inputs.built(builder, *inputs.arguments_for(builder, chosen.make(), settings))


def _usual(instance: Instance, settings: Collection[str]) -> str:
    if "model" in instance.holds:
        return "as_given"
    if "differences" in instance.holds:
        return "soft_margin" if "C" in settings else "hard_margin"
    if "X" in instance.holds:
        return "m3" if "kernel" in settings else "m2"
    return "hitting_set" if "conflicts" in instance.holds else "knapsack"


def read_instance(entry: Any, own: Mapping[str, Builder] | None = None) -> Instance:
    instance, *others = read_instances(entry, own=own)
    if others:
        raise InputError("That is several instances. Give one value for each setting.")
    return instance


def read_instances(
    entry: Any, folder: Path = Path(), number: int = 1, own: Mapping[str, Builder] | None = None
) -> Iterator[Instance]:
    """The instances that one entry of a study stands for. Files are relative to ``folder``."""
    generators = GENERATORS | dict(own or {})
    if isinstance(entry, str | PathLike):
        entry = {"generator" if entry in generators else "file": entry}
    elif not isinstance(entry, Mapping):
        entry = {"generator" if callable(entry) and not _is_model(entry) else "data": entry}
    spec = with_keys(entry, *_ENTRY_KEYS)
    name = spec.pop("name", None)
    keys = [key for key in ("generator", "file", "data", "model") if key in spec]
    if keys[:1] == ["generator"]:  # its settings may have any other name
        for one in expand({"generator": spec.pop("generator")}):
            yield from _generated(_find_generator(one["generator"], generators, spec), name, spec)
    elif not keys and spec and all(map(_is_model, spec.values())):
        yield from (Instance.of(k, _as_data(model, f"Instance {k}")) for k, model in spec.items())
    elif len(keys) != 1:
        raise InputError(
            f"Instance {number} needs one of the keys generator, file, data and model."
        )
    elif keys == ["file"]:
        entries = [one["file"] for one in expand({"file": spec.pop("file")})]
        yield from from_files(entries, name, spec, folder)
    else:
        match_names(spec, [*keys, "name"], "key")
        given = spec[keys[0]]
        # Models from one function share their name, so the entry's number tells them apart.
        stem = given.local_name if _is_model(given) and given.name != "unknown" else "instance"
        yield Instance.of(name or f"{stem} {number}", _as_data(given, f"Instance {number}"))


def _is_model(value: Any) -> bool:
    return isinstance(value, pyo.Block)


def _as_data(given: Any, what: str) -> Data:
    if isinstance(given, DecisionProblem):
        return problem_data(given)
    if _is_model(given):
        if not given.is_constructed():
            raise InputError(f"{what} is an abstract model. Give its create_instance().")
        return {"model": given}
    if not isinstance(given, Mapping):
        raise InputError(
            f"{what} is a {type(given).__name__}. Name its arrays as the builder does, as in "
            '{"X": X, "y": y}, which a study takes as {"data": …}; or give a Pyomo model.'
        )
    return dict(given)


def _find_generator(given: Any, known: Mapping[str, Builder], spec: Data) -> tuple[str, Builder]:
    """A name only ever selects a function that is already loaded."""
    if callable(given):
        return as_word(getattr(given, "func", given)), given
    try:
        name = match_names([given], known, "generator")[0]
    except InputError as error:
        raise InputError(f"{error} Pass one of your own from Python, or with --code.") from None
    try:
        inspect.signature(known[name]).bind(**spec)
    except TypeError:  # the user's function of this name may be a builder, such as knapsack
        return name, GENERATORS.get(name, known[name])
    return name, known[name]


def _generated(found: tuple[str, Builder], name: Any, spec: Data) -> Iterator[Instance]:
    stem, generator = found
    parameters = inspect.signature(generator).parameters
    defaults = {key: p.default for key, p in parameters.items() if p.default is not p.empty}
    known = [*parameters, *spec] if takes(generator, "**") else parameters
    spec = match_keys(spec, known, f"setting of {stem},")
    for chosen in expand(spec):
        title, make = label(stem, name, spec, chosen), partial(generator, **chosen)
        if generator in GENERATORS.values():
            check_generator_settings(chosen)
            instance = Instance(title, make, KINDS[generator.__name__])
        else:
            instance = _made_once(title, make)
        settings = {key: as_cell(value) for key, value in (defaults | chosen).items()}
        yield replace(instance, group=str(name or stem), settings=settings)


def _made_once(title: str, make: Callable[[], Any]) -> Instance:
    """A user's generator may have no seed, and every solver must still get the same data."""
    try:
        made = make()
    except Exception as error:
        raise InputError(f"Cannot make {title}: {type(error).__name__}: {error}") from error
    instance = Instance.of(title, _as_data(made, f"What {title} returns"))
    return replace(instance, source=instance.pickled())
