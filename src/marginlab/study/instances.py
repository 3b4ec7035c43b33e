"""Instances: from a generator, a file, a decision problem or the user's own arrays."""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from marginlab.catalog import find_builder
from marginlab.errors import InputError
from marginlab.files import TABLE_SUFFIXES, as_path, check_types, match_keys, match_names, reading
from marginlab.preferences import DecisionProblem, read_problem
from marginlab.reduction import builder_name
from marginlab_models import Matrix

from . import inputs
from .axes import as_axis, as_cell, expand, label, with_keys
from .generators import GENERATORS, KINDS, Data, check_generator_settings

_ENTRY_KEYS = ("name", "generator", "file", "data", "kind")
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
    #: Returns the data. A generator's is made where it is needed, and a file's is read at once.
    make: Callable[[], Data]
    holds: Collection[str]
    #: The name of the entry that it came from, by which a formulation can choose it.
    group: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict)
    files: Collection[Path] = ()

    @classmethod
    def of(cls, name: Any, data: Data, files: Collection[Path] = ()) -> Self:
        return cls(str(name), partial(dict, data), tuple(data), str(name), files=files)


def build_instance(instance: Any, formulation: Any = None, **settings: Any) -> Any:
    """The whole, unsolved model of an instance, each given as in a ``Study``.

    Without a ``formulation``, it is the usual one for that kind of instance.
    """
    chosen = instance if isinstance(instance, Instance) else read_instance(instance)
    builder = find_builder(formulation or _usual(chosen, settings), {})
    if not inputs.fits(builder, chosen.holds, settings):
        raise InputError(mismatch(builder_name(builder), builder, settings, [chosen]))
    inputs.check_settings(builder, chosen.holds, settings)
    return inputs.built(builder, *inputs.arguments_for(builder, chosen.make(), settings))


def _usual(instance: Instance, settings: Collection[str]) -> str:
    if "differences" in instance.holds:
        return "soft_margin" if "C" in settings else "hard_margin"
    if "X" in instance.holds:
        return "m3" if "kernel" in settings else "m2"
    return "hitting_set" if "conflicts" in instance.holds else "knapsack"


def mismatch(name: str, builder: Any, settings: Collection[str], instances: list[Instance]) -> str:
    needed = ", ".join(inputs.input_names(builder, (), settings))
    kinds = [kind for kind, held in KINDS.items() if inputs.fits(builder, held, settings)]
    where = instances[0].name if len(instances) == 1 else "any of its instances"
    advice = f"It takes instances of {kinds[0]}." if kinds else "Give them as an instance's data."
    return f"{name} needs ({needed}), which it cannot get from {where}. {advice}"


def read_instance(entry: Any) -> Instance:
    instance, *others = read_instances(entry)
    if others:
        raise InputError("That is several instances. Give one value for each setting.")
    return instance


def read_instances(entry: Any, folder: Path = Path(), number: int = 1) -> list[Instance]:
    """The instances that one entry of a study stands for. Files are relative to ``folder``."""
    if isinstance(entry, str | PathLike):
        entry = {"generator" if entry in GENERATORS else "file": entry}
    spec = with_keys(entry if isinstance(entry, Mapping) else {"data": entry}, *_ENTRY_KEYS)
    name = spec.pop("name", None)
    if sum(key in spec for key in ("generator", "file", "data")) != 1:
        raise InputError(f"Instance {number} needs one of the keys generator, file and data.")
    if "generator" in spec:
        return _generated(spec.pop("generator"), name, spec)
    if "file" in spec:
        files = as_axis(spec.pop("file"))
        if name is not None and len(files) > 1:
            raise InputError(f"The name {name!r} cannot stand for several files.")
        return [_from_file(file, name, dict(spec), folder) for file in files]
    match_names(spec, ["data", "name"], "key")
    data = problem_data(spec["data"]) if isinstance(spec["data"], DecisionProblem) else spec["data"]
    if not isinstance(data, Mapping):
        raise InputError(
            f"Instance {number} is a {type(data).__name__}. Name its arrays as the builder does: "
            '{"data": {"X": X, "y": y}}.'
        )
    return [Instance.of(name or f"instance {number}", dict(data))]


def _generated(kind: Any, name: Any, spec: dict[str, Any]) -> list[Instance]:
    kind = match_names([kind], GENERATORS, "generator")[0]
    known = inspect.signature(GENERATORS[kind]).parameters
    spec = match_keys(spec, known, f"setting of {kind},")
    instances = []
    for chosen in expand(spec):
        check_generator_settings(chosen)
        settings = {key: as_cell(chosen.get(key, p.default)) for key, p in known.items()}
        make, title = partial(GENERATORS[kind], **chosen), label(kind, name, spec, chosen)
        instances.append(Instance(title, make, KINDS[kind], str(name or kind), settings))
    return instances


def kind_of_file(path: Path, keys: Collection[str]) -> str:
    suffix = path.suffix.lower()
    stated = {*_PREFERENCE_FILES, "rank_column", "grade_column"}.intersection(keys)
    if stated or suffix in (".toml", ".xml", ".xmcda") or path.is_dir():
        return "preferences"
    is_table = suffix in (*TABLE_SUFFIXES, ".ods", ".xls", ".xlsm") or "label" in keys
    return "records" if is_table else "knapsack"


def _from_file(file: Any, name: Any, spec: dict[str, Any], folder: Path) -> Instance:
    path, name = folder / as_path(file), name or str(file)
    kind = spec.pop("kind", None) or kind_of_file(path, spec)
    kind = match_names([kind], ["preferences", "records", "knapsack"], "kind of file")[0]
    if kind == "preferences":
        spec |= {k: folder / spec[k] for k in _PREFERENCE_FILES if isinstance(spec.get(k), str)}
        loaded = read_problem(path, **spec)
        return Instance.of(name, problem_data(loaded.problem), loaded.inputs)
    known = _RECORD_KEYS if kind == "records" else {"importance": list[float]}
    spec = match_keys(spec, known, f"key for {kind},")
    check_types(spec, known)
    return Instance.of(name, (_records if kind == "records" else _knapsack)(path, **spec), [path])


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
