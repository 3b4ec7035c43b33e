"""Rankings in PrefLib's formats: those of Mattei and Walsh (2013), and their revision of 2022."""

import re
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from marginlab import files
from marginlab.errors import InputError

from .sets import check_pair_count

_SUFFIXES = (".soc", ".soi", ".toc", ".toi", ".cat")
_NAME = re.compile(r"#\s*ALTERNATIVE\s+NAME\s+(\d+)\s*:(.*)", re.IGNORECASE)
_VOTERS = re.compile(r"#\s*NUMBER\s+VOTERS\s*:\s*(\d+)", re.IGNORECASE)
_GROUP = r"(?:\d+|\{[\d,]*\})"
_ORDER = re.compile(rf"(\d{{1,12}})[:,]({_GROUP}(?:,{_GROUP})*)")


class Preflib(NamedTuple):
    #: The items' names by number.
    names: pd.Series
    #: A row for each respondent, offer (an item's number) and rank.
    votes: pd.DataFrame


def is_preflib(source: Any) -> bool:
    return isinstance(source, str | PathLike) and files.suffix_of(source) in _SUFFIXES


def read_preflib(path: Any, encoding: str | None = None) -> Preflib:
    every_line = map(str.strip, files.read_text(path, encoding=encoding).split("\n"))
    lines = {number: line for number, line in enumerate(every_line, 1) if line}
    names, voters, length = _header(list(lines.values()))
    if not names:
        raise InputError(f"{path} names no alternatives, as in '# ALTERNATIVE NAME 1: tea'.")
    counts, orders = [], []
    for number, line in list(lines.items())[length:]:
        if not line.startswith("#"):
            count, order = _order(line, names, f"{path}, line {number}")
            counts.append(count)
            orders.append(order)
    if not orders or voters not in (None, str(sum(counts))):
        stated = f", but says that it has {voters}" if voters else ""
        raise InputError(
            f"{path} holds the orders of {sum(counts):,} voters{stated}. Is it cut short?"
        )
    check_pair_count(np.dot(counts, [len(order) / 2 for order in orders]))
    lengths = np.repeat(list(map(len, orders)), counts)
    cells = [np.tile(order, (count, 1)) for order, count in zip(orders, counts, strict=True)]
    votes = pd.DataFrame(np.vstack(cells), columns=["offer", "rank"])
    votes["respondent"] = np.arange(1, len(lengths) + 1).repeat(lengths)
    return Preflib(pd.Series(names).rename(index=int), votes)


def _header(lines: list[str]) -> tuple[dict[str, str], str | None, int]:
    """The names by number, the stated number of voters, and how many lines to skip."""
    if lines and lines[0].isdecimal():  # the format before 2022
        length = int(lines[0]) + 2
        named = [line.partition(",")[::2] for line in lines[1 : length - 1]]
        voters = [line.split(",")[0].strip() for line in lines[length - 1 : length]]
    else:
        length, named = 0, [(found[1], found[2]) for found in map(_NAME.fullmatch, lines) if found]
        voters = [found[1] for found in map(_VOTERS.fullmatch, lines) if found]
    names = {k.strip(): name.strip().strip('"') for k, name in named if k.strip().isdecimal()}
    return names, voters[0] if voters else None, length


def _order(line: str, names: dict[str, str], place: str) -> tuple[int, np.ndarray]:
    """How many voters gave this order, and a row for each of its items and that one's rank."""
    if not (found := _ORDER.fullmatch(re.sub(r"\s*([:,{}])\s*", r"\1", line))):
        raise InputError(f"{place}: expected a count and an order, as in 3: 2,1,{{3,4}}.")
    groups = enumerate(re.findall(_GROUP, found[2]))
    order = [(item, rank) for rank, group in groups for item in re.findall(r"\d+", group)]
    if unknown := [item for item, _ in order if item not in names]:
        raise InputError(f"{place}: no alternative has the number {unknown[0]}.")
    return int(found[1]), np.array(order, int).reshape(-1, 2)
