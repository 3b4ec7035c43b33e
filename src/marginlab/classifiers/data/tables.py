"""Records from a user's file, for training and for a saved classifier."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import pandas as pd

from marginlab.errors import InputError
from marginlab.files import (
    FilePath,
    match_keys,
    match_names,
    name_key,
    parse_number,
    read_table,
    reading,
)


def read_training_table(
    path: FilePath,
    *,
    label: str | None = None,
    identifier: str | None = None,
    ignore: Sequence[str] = (),
    text: Sequence[str] = (),
    ordinal: Mapping[str, Sequence[str]] | None = None,
    classes: Sequence[str] = (),
    **file_options: Any,
) -> tuple[pd.DataFrame, pd.Series]:
    """The attributes and the labels, which by default are the last column.

    ``text`` names columns of codes that look like numbers. ``ordinal`` and ``classes`` list levels
    and labels, lowest first.
    """
    ordinal = ordinal or {}
    left_out = [*ignore, identifier] if identifier else list(ignore)
    as_text: list[str | int] = [label or -1, *left_out, *text, *ordinal]
    table = read_table(path, index=False, missing=True, text=as_text, **file_options)
    with reading(path):
        table = table.set_axis(_record_names(table, identifier))
        label = match_names([label], table, "column")[0] if label else table.columns[-1]
        if label in (dropped := match_names(left_out, table, "column")):
            raise InputError(
                f"The column {label!r} cannot be the label too. Name one with --label."
            )
        y, table = table[label], table.drop(columns=[label, *dropped])
        if table.columns.empty:
            raise InputError("There is no column of attributes beside the label.")
        words = [name for name, dtype in table.dtypes.items() if dtype.kind != "f"]
        table = table.astype(dict.fromkeys(words, "category"))
        for name, levels in match_keys(ordinal, table, "column").items():
            table[name] = _ordered(table[name].astype(object), levels)
        if y.hasnans:
            row = int(y.isna().argmax())
            raise InputError(
                f"Record {row + 1 if pd.isna(y.index[row]) else y.index[row]} has no label in "
                f"column {label!r}. Fill it in, or delete the row."
            )
        y = _ordered(y, classes) if classes else _tidy_labels(y)
        if y.nunique() < 2:
            raise InputError(
                f"Column {label!r} has only one class. Name the right one with --label."
            )
    return table, y


def read_new_table(
    path: FilePath, classifier: Any, *, identifier: str | None = None, **file_options: Any
) -> pd.DataFrame:
    """The columns that ``classifier`` was trained on, found by name. Others are left out."""
    columns = classifier.encoding_.columns
    names = [column.name for column in columns]

    def needed(header: list[str]) -> list[str]:
        if hasattr(classifier, "feature_names_in_"):
            present = set(map(name_key, header))
            if lacking := [name for name in names if name_key(name) not in present]:
                raise InputError(f"It lacks the model's columns {', '.join(map(repr, lacking))}.")
            return match_names(names, header, "column")
        others = [
            name for name in header if not identifier or name_key(name) != name_key(identifier)
        ]
        if len(others) != len(names):
            raise InputError(
                f"The model's {len(names)} columns have no names, so they are matched by position, "
                f"but the table has {len(others)}."
            )
        return others

    def as_text(header: list[str]) -> list[str]:
        found = zip(needed(header), columns, strict=True)
        numeric = {name for name, column in found if column.levels is None}
        return [name for name in header if name not in numeric]

    table = read_table(path, index=False, missing=True, text=as_text, **file_options)
    with reading(path):
        named = table[needed(list(table))].set_axis(names, axis=1)
        return named.set_axis(_record_names(table, identifier))


def _record_names(table: pd.DataFrame, identifier: str | None) -> pd.Index:
    if identifier:
        return pd.Index(table[match_names([identifier], table, "column")[0]])
    return pd.RangeIndex(1, len(table) + 1, name="record")


def _ordered(cells: pd.Series, levels: Sequence[str]) -> pd.Series:
    if len(set(map(name_key, levels))) < len(levels):
        raise InputError(f"The order of {cells.name!r} lists a level twice.")
    found = cells.dropna().unique()
    known = dict(zip(found, match_names(found, levels, f"level of {cells.name!r},"), strict=True))
    return cells.map(known).astype(pd.CategoricalDtype(list(levels), ordered=True))


def _tidy_labels(y: pd.Series) -> pd.Series:
    """Whole numbers as numbers, so that 10 comes after 9, and text in its commonest spelling."""
    found = y.value_counts().index
    with suppress(InputError):
        numbers = {label: parse_number(label) for label in found}
        if all(number.is_integer() and label[-1].isdigit() for label, number in numbers.items()):
            return y.map(numbers).astype(int)
    spelling = {name_key(label): label for label in found[::-1]}
    return y.map({label: spelling[name_key(label)] for label in found})
