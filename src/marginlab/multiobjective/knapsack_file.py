"""Knapsacks from files: a table of items, or a published instance."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from marginlab import files
from marginlab.errors import InputError
from marginlab.files import FilePath, as_path, quoted
from marginlab.preferences import as_names

from .instance_formats import FORMATS, instance_reader
from .knapsack import Knapsack

_NOT_TEXT = (".xlsx", ".xlsm", ".xls", ".ods", ".xml", ".xmcda", ".toml", ".json")
_CAPACITY_ROWS = ("capacity", "capacities", "budget", "limit")


def read_knapsack(
    path: FilePath,
    capacity: float | Mapping[str, float] | None = None,
    *,
    ignore: Any = (),
    sheet: str | int | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> Knapsack:
    """Read a table of items, or an instance in a published format.

    In a table the first column names the items. A column with a capacity is a resource, and every
    other column is an objective. A row named "capacity" gives the capacities. So does ``capacity``:
    numbers by column, or one number for the only resource, or for the column named "weight".
    ``ignore`` names columns to leave out. The other arguments are those of ``read_table``.

    These published formats are recognised, and ``#`` starts a comment in them:

    - mobkp-instances: ``items objectives``, the capacity, and ``weight p1 … pm`` for each item.
      The front that follows is not read.
    - vOptLib: the counts of items, objectives and constraints, each objective's profits, and each
      constraint's weights and capacity.
    - Zitzler and Thiele: for each ``knapsack k:``, which is one objective and one constraint, its
      ``capacity:`` and each item's ``weight:`` and ``profit:``.
    - Kirlik and Sayın: the counts of objectives and items, the capacity, ``[[profits], …]`` and
      ``[weights]``.
    """
    if read := instance_reader(text := _text(path, encoding)):
        with files.reading(path):
            if capacity is not None or as_names(ignore):
                raise InputError("a benchmark file has its own capacity, and no columns to ignore.")
            return read(text)
    table = files.read_table(
        path, sheet=sheet, decimal=decimal, encoding=encoding, missing=True, text=as_names(ignore)
    )
    with files.reading(path):
        ignored = files.match_names(as_names(ignore), table.columns, "column")
        knapsack = _from_table(table.drop(columns=ignored), capacity)
        if lesser := [c for c in table.attrs.get("minimize", ()) if c in knapsack.profits.index]:
            raise InputError(
                f"it says that less is better on {quoted(lesser[0])}, and a knapsack holds no "
                "directions. Take them out of the file, and use minimize= or --minimize."
            )
        return knapsack


def _text(path: FilePath, encoding: str | None) -> str:
    """A text file's content; nothing for any other file, on which the table's reader will speak."""
    if as_path(path).suffix.lower() in _NOT_TEXT:
        return ""
    try:
        return files.read_text(path, encoding=encoding)
    except InputError:
        return ""


def is_knapsack(path: FilePath, encoding: str | None = None, **reading: Any) -> bool:
    """Whether a file is a benchmark instance or a table with a row of capacities."""
    if instance_reader(text := _text(path, encoding)):
        return True
    lower = text.lower()
    if as_path(path).suffix.lower() == ".toml" or (
        text and not any(w in lower for w in _CAPACITY_ROWS)
    ):
        return False
    try:
        table = files.read_table(path, text=True, missing=True, encoding=encoding, **reading)
    except InputError:  # whoever reads it next reports that
        return False
    return bool(_capacity_rows(table))


def _capacity_rows(table: pd.DataFrame) -> list[Any]:
    """Such a row stands first or last, and leaves the objectives' cells empty."""
    ends = dict.fromkeys(table.index[[0, -1]].tolist())
    return [
        name
        for name in ends
        if files.name_key(name).rstrip(":") in _CAPACITY_ROWS and table.loc[name].isna().any()
    ]


def _from_table(table: pd.DataFrame, capacity: Any) -> Knapsack:
    limits: dict[Any, Any] = {}
    for row in _capacity_rows(table):
        limits |= table.loc[row].dropna().to_dict()
        table = table.drop(row)
    if isinstance(capacity, Mapping | pd.Series):
        limits |= files.match_keys(capacity, table.columns, "column")
    elif capacity is not None:
        resources = list(limits) or [c for c in table if files.name_key(c) in ("weight", "weights")]
        if len(resources) != 1:
            raise InputError(
                f"say which column the capacity is for, as in {table.columns[-1]}={capacity}."
            )
        limits = {resources[0]: capacity}
    if not limits:
        raise InputError(
            'there is no capacity. Add a last row named "capacity", with a number under each '
            "resource and nothing under the objectives; or give one (capacity= or --capacity). "
            f"A file that is no table must be in the format of {FORMATS}."
        )
    if len(limits) == table.shape[1] or table.empty:
        raise InputError(
            "a knapsack needs items, and columns without a capacity as its objectives."
        )
    if worded := list(table.select_dtypes(exclude="number")):
        raise InputError(
            f"the column {quoted(worded[0])} holds words. Leave it out (ignore= or --ignore)."
        )
    if len(gaps := np.argwhere(table.isna())):
        i, j = gaps[0]
        raise InputError(f"the item {quoted(table.index[i])} has no {quoted(table.columns[j])}.")
    return Knapsack(
        table.drop(columns=list(limits)).T, table[list(limits)].T, list(limits.values())
    )
