"""Knapsacks from files: a table of items, or one of two benchmark formats."""

import re
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from marginlab import files
from marginlab.errors import InputError
from marginlab.files import FilePath, as_path, quoted
from marginlab.preferences import as_names

from .knapsack import Knapsack, check_knapsack_size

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
    """Read a table of items, or an instance in the format of mobkp-instances or of vOptLib.

    In a table the first column names the items. A column with a capacity is a resource, and every
    other column is an objective. A row named "capacity" gives the capacities. So does ``capacity``:
    numbers by column, or one number for the only resource, or for the column named "weight".
    ``ignore`` names columns to leave out. The other arguments are those of ``read_table``.
    """
    if _is_benchmark(text := _text(path, encoding)):
        with files.reading(path):
            if capacity is not None or as_names(ignore):
                raise InputError("a benchmark file has its own capacity, and no columns to ignore.")
            return _benchmark(text)
    table = files.read_table(
        path, sheet=sheet, decimal=decimal, encoding=encoding, missing=True, text=as_names(ignore)
    )
    with files.reading(path):
        ignored = files.match_names(as_names(ignore), table.columns, "column")
        return _from_table(table.drop(columns=ignored), capacity)


def _text(path: FilePath, encoding: str | None) -> str:
    """A text file's content; nothing for any other file, on which the table's reader will speak."""
    if as_path(path).suffix.lower() in _NOT_TEXT:
        return ""
    try:
        return files.read_text(path, encoding=encoding)
    except InputError:
        return ""


def _is_benchmark(text: str) -> bool:
    """Whether a file starts with bare counts, where a table has a header."""
    lines = list(islice(_lines(text), 3))
    if lines and not lines[0][1][0].isdecimal():  # a title
        lines = lines[1:]
    if len(lines) < 2:
        return False
    (_, counts), (_, below) = lines[:2]
    # Next comes one number or, in vOptLib's format, perhaps a whole objective.
    fits = len(below) == 1 or (len(counts) == 3 and str(len(below)) == counts[0])
    return fits and len(counts) <= 3 and all(map(str.isdecimal, counts))


def is_knapsack(path: FilePath, encoding: str | None = None, **reading: Any) -> bool:
    """Whether a file is a benchmark instance or a table with a row of capacities."""
    if _is_benchmark(text := _text(path, encoding)):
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
            "resource and nothing under the objectives; or give one (capacity= or --capacity)."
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


def _lines(text: str) -> Iterator[tuple[int, list[str]]]:
    """Each line that holds more than a comment: its number, and its words."""
    for number, line in enumerate(re.finditer(r"[^\n]*\n?", text), 1):
        words = line[0].partition("#")[0].replace(";", " ").split()
        if words := [word for word in (w.strip(",") for w in words) if word]:
            yield number, words


def _benchmark(text: str) -> Knapsack:
    """Reading stops after the items, so a front that follows them is never read."""
    lines = _lines(text)
    first = next(lines)
    if not first[1][0].isdecimal():
        first = next(lines)
    words = ((number, word) for number, line in chain([first], lines) for word in line)

    def numbers(count: int, what: str) -> np.ndarray:
        found = [_number(*entry) for entry in islice(words, count)]
        if len(found) < count:
            raise InputError(f"the file ends in {what}, after {len(found)} of {count} numbers.")
        return np.array(found)

    # vOptLib has three counts: items, objectives and capacity rows. The other format has two.
    by_item = len(first[1]) == 2
    counts = numbers(2 if by_item else 3, "the counts")
    if (counts < 1).any() or (counts % 1).any():
        raise InputError(
            f"line {first[0]}: the counts of items and objectives must be whole and above 0."
        )
    items, objectives, rows = (*map(int, counts), 1)[:3]
    check_knapsack_size(items, objectives, rows)
    if by_item:
        capacity = numbers(1, "the capacity")
        table = [_item(*line, objectives) for line in islice(lines, items)]
        if len(table) < items:
            raise InputError(f"the file ends after {len(table)} of its {items} items.")
        # A count of the front's points may follow, but nothing that looks like another item.
        for number, following in islice(lines, 1):
            if len(following) == objectives + 1:
                raise InputError(f"line {number}: there are more items than the {items} announced.")
        columns = np.array(table).T
        return Knapsack(columns[1:], columns[:1], capacity)
    profits = [numbers(items, f"objective {k + 1}") for k in range(objectives)]
    loads = np.array([numbers(items + 1, f"constraint {i + 1}") for i in range(rows)])
    if extra := next(words, None):
        number, word = extra
        raise InputError(f"line {number}: {quoted(word)} is past the end. Are the counts right?")
    return Knapsack(np.array(profits), loads[:, :-1], loads[:, -1])


def _item(line: int, words: list[str], objectives: int) -> list[float]:
    if len(words) != objectives + 1:
        raise InputError(
            f"line {line} has {len(words)} numbers, where an item has a weight and {objectives} "
            "profits. Are the counts on the first line right?"
        )
    return [_number(line, word) for word in words]


def _number(line: int, word: str) -> float:
    try:
        return float(word) if word.isdecimal() and len(word) < 18 else files.parse_number(word)
    except InputError as error:
        raise InputError(f"line {line}: {error}") from None
