"""Instances from files: preferences, labelled records, knapsacks, and models as MPS or LP."""

import glob
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from marginlab import files
from marginlab.catalog import ModelFile, model_format
from marginlab.errors import InputError
from marginlab.files import as_path, match_names
from marginlab.preferences import read_problem

from ..axes import as_axis
from ..fingerprint import Pickled
from .generators import KINDS, Data
from .instance import Instance, problem_data

_PREFERENCE_FILES = ("prefer", "indifferent", "ranking", "grades", "upper")
_RECORD_KEYS = {
    **dict.fromkeys(["label", "id", "sheet"], str | int),
    **dict.fromkeys(["ignore", "text"], str | int | list[str | int]),
    **dict.fromkeys(["scale", "decimal", "encoding"], str),
    "positive": str | float | bool,
}


def kind_of_file(path: Path, keys: Collection[str]) -> str:
    if model_format(path):
        return "model"
    suffix = files.suffix_of(path)
    stated = {*_PREFERENCE_FILES, "rank_column", "grade_column"}.intersection(keys)
    if stated or suffix in (".toml", ".xml", ".xmcda") or path.is_dir():
        return "preferences"
    is_table = suffix in (*files.TABLE_SUFFIXES, ".ods", ".xls", ".xlsm") or "label" in keys
    return "records" if is_table else "knapsack"


def from_files(entries: Any, name: Any, spec: Data, folder: Path) -> Iterator[Instance]:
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
    spec = files.match_keys(spec, known, f"key for {kind},")
    files.check_types(spec, known)
    return Instance.of(name, (_records if kind == "records" else _knapsack)(path, **spec), [path])


def _model_data(file: ModelFile) -> Data:
    return {"model": file.model()}


def _records(path: Path, positive: Any = None, scale: str = "range", **how: Any) -> Data:
    """A table as the classifiers read and scale it."""
    from marginlab.classifiers import Records, TableEncoding, fit_scaling, read_training_table

    how |= {key: as_axis(how[key]) for key in ("ignore", "text") if key in how}
    table, labels = read_training_table(path, identifier=how.pop("id", None), **how)
    with files.reading(path):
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
