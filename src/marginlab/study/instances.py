"""Instances: from a generator, a file, a decision problem, a model or the user's own arrays."""

import glob
import inspect
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyomo.environ as pyo

from marginlab.catalog import ModelFile, find_builder, model_format
from marginlab.errors import InputError
from marginlab.files import (
    TABLE_SUFFIXES,
    as_path,
    check_types,
    match_keys,
    match_names,
    reading,
    suffix_of,
)
from marginlab.preferences import DecisionProblem, read_problem
from marginlab.reduction import Builder, builder_name, takes
from marginlab_models import Matrix

from . import inputs
from .axes import as_axis, as_cell, as_word, expand, label, with_keys
from .fingerprint import Pickled
from .generators import GENERATORS, KINDS, Data, check_generator_settings

_ENTRY_KEYS = ("name", "generator", "file", "data", "model", "kind")
_PREFERENCE_FILES = ("prefer", "indifferent", "ranking", "grades", "upper")
_RECORD_KEYS = {
    **dict.fromkeys(["label", "id", "sheet"], str | int),
    **dict.fromkeys(["ignore", "text"], str | int | list[str | int]),
    **dict.fromkeys(["scale", "decimal", "encoding"], str),
    "positive": str | float | bool,
}


@dataclass(frozen=True)
class Instance:
    name: str
    #: A function that returns the data. Where a study may have many and large ones, it is pickled.
    source: Callable[[], Data] | Pickled
    holds: Collection[str]
    #: The name of the entry that it came from, by which a formulation can choose it.
    group: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict)
    files: Collection[Path] = ()

    @classmethod
    def of(cls, name: Any, data: Data, files: Collection[Path] = ()) -> Self:
        return cls(str(name), partial(dict, data), tuple(data), str(name), files=files)

    def make(self) -> Data:
        return (self.source.load() if isinstance(self.source, Pickled) else self.source)()

    def pickled(self) -> Pickled:
        if isinstance(self.source, Pickled):
            return self.source
        return Pickled.of(self.source, f"The instance {self.name}")


def build_instance(instance: Any, formulation: Any = None, **settings: Any) -> Any:
    """The whole, unsolved model of an instance, each given as in a ``Study``.

    Without a ``formulation``, it is the usual one for that kind of instance.
    """
    chosen = instance if isinstance(instance, Instance) else read_instance(instance)
    builder = find_builder(formulation or _usual(chosen, settings), inputs.OWN)
    if not inputs.fits(builder, chosen.holds, settings):
        raise InputError(mismatch(builder_name(builder), builder, settings, [chosen]))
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


def mismatch(name: str, builder: Any, settings: Collection[str], instances: list[Instance]) -> str:
    needed = ", ".join(inputs.input_names(builder, instances[0].holds, settings))
    kinds = [kind for kind, held in KINDS.items() if inputs.fits(builder, held, settings)]
    where = instances[0].name if len(instances) == 1 else "any of its instances"
    advice = f"{instances[0].name} holds ({', '.join(map(str, instances[0].holds))})."
    if kinds:
        advice += f" The builder takes instances of {kinds[0]}."
    return f"{name} needs ({needed}), which it cannot get from {where}. {advice}"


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
        yield from _from_files(entries, name, spec, folder)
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


def kind_of_file(path: Path, keys: Collection[str]) -> str:
    if model_format(path):
        return "model"
    suffix = suffix_of(path)
    stated = {*_PREFERENCE_FILES, "rank_column", "grade_column"}.intersection(keys)
    if stated or suffix in (".toml", ".xml", ".xmcda") or path.is_dir():
        return "preferences"
    is_table = suffix in (*TABLE_SUFFIXES, ".ods", ".xls", ".xlsm") or "label" in keys
    return "records" if is_table else "knapsack"


def _from_files(entries: Any, name: Any, spec: Data, folder: Path) -> Iterator[Instance]:
    """Each file, with those that a pattern such as "miplib/*.mps" matches in the order of names."""
    groups: dict[Any, str] = {}
    for entry in entries:
        found, path = [entry], as_path(entry)
        if re.search(r"[*?]", str(path)) and not (folder / path).exists():
            found = sorted(glob.glob(str(path), root_dir=folder, recursive=True))  # noqa: PTH207
            if not found:
                raise InputError(f"No file matches {folder / path}.")
        groups |= dict.fromkeys(found, str(name or entry))
    for file, group in groups.items():
        title = f"{name}({file})" if name and len(groups) > 1 else str(name or file)
        yield replace(_from_file(folder / as_path(file), title, dict(spec), folder), group=group)


def _from_file(path: Path, name: str, spec: Data, folder: Path) -> Instance:
    kind = spec.pop("kind", None) or kind_of_file(path, spec)
    kind = match_names([kind], ["preferences", "records", "knapsack", "model"], "kind of file")[0]
    if kind == "model":
        match_names(spec, ["file", "name", "kind"], "key for a model,")
        source = Pickled.of(partial(_model_data, ModelFile.read(path)), str(path))
        return Instance(name, source, KINDS[kind], files=[path])
    if kind == "preferences":
        spec |= {k: folder / spec[k] for k in _PREFERENCE_FILES if isinstance(spec.get(k), str)}
        loaded = read_problem(path, **spec)
        return Instance.of(name, problem_data(loaded.problem), loaded.inputs)
    known = _RECORD_KEYS if kind == "records" else {"importance": list[float]}
    spec = match_keys(spec, known, f"key for {kind},")
    check_types(spec, known)
    return Instance.of(name, (_records if kind == "records" else _knapsack)(path, **spec), [path])


def _model_data(file: ModelFile) -> Data:
    return {"model": file.model()}


def problem_data(problem: DecisionProblem) -> Data:
    """The rows and the cone that ``learn_weights`` would solve for, ties included."""
    names, differences = problem.encoding.names, problem.differences()
    if differences.empty:
        raise InputError(
            "No action is said to be better than another. Give pairs, ranks or grades."
        )
    families = problem.families(soft=False)
    pairs = [np.transpose(f.pairs(f.all_ids())) for f in families if not f.two_sided]
    data = {
        "differences": differences,
        "lower": Matrix(problem.features.lower, names),
        "upper": Matrix(problem.features.upper, names),
        "pairs": np.vstack(pairs),
        "cone": problem.cone,
    }
    if chain := [f.take(f.all_ids()) for f in families if f.two_sided]:
        ties = [f.take(f.all_ids()) for f in problem.families(soft=True) if f.two_sided]
        data |= {
            "tie_chain": np.vstack(chain),
            "ties": pd.DataFrame(np.vstack(ties), columns=list(names)),
        }
    if (said := problem.statements).respondents is not None and not said.orders:
        data["respondents"] = said.pair_people
    if problem.statements.is_weighted:
        weighted = problem.families(soft=True, weighted=True)
        for key, tied in (("pair_weights", False), ("tie_weights", True)):
            if weights := [f.weights(f.all_ids()) for f in weighted if f.two_sided == tied]:
                data[key] = np.concatenate(weights)
    return data


def _records(path: Path, positive: Any = None, scale: str = "range", **how: Any) -> Data:
    """A table as the classifiers read and scale it."""
    from marginlab.classifiers import Records, TableEncoding, fit_scaling, read_training_table

    how |= {key: as_axis(how[key]) for key in ("ignore", "text") if key in how}
    table, labels = read_training_table(path, identifier=how.pop("id", None), **how)
    with reading(path):
        classes = sorted(labels.unique().tolist())
        if len(classes) < 2 or (len(classes) > 2 and positive is None):
            raise InputError(
                f"The label {labels.name!r} has {len(classes)} values, and a model needs two. Name "
                "the column as label, or one class as positive; or give preferences."
            )
        chosen = classes[-1] if positive is None else match_names([positive], classes, "class")[0]
        y, ones = np.where(labels == chosen, 1, -1), np.ones(len(labels))
        encoding = TableEncoding.fit(table, ones, impute=True)
        F = encoding.apply(table)
        scaling = fit_scaling(scale, Records(F, y, ones), np.zeros(F.shape[1]), False)
    return {"X": pd.DataFrame(scaling(F), columns=encoding.attributes), "y": y}


def _knapsack(path: Path, importance: Any = None) -> Data:
    from marginlab.multiobjective import read_knapsack

    knapsack = read_knapsack(path)
    data = {name: getattr(knapsack, name) for name in ("profits", "weights", "capacity")}
    return data | {"importance": importance or [1.0] * len(knapsack.profits)}
