"""Choice data in wide form: a row for each choice set, with columns such as price_A and price_B."""

import re
from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from marginlab.errors import InputError
from marginlab.files import match_names, name_key

#: The ways in which a heading joins a criterion and an offer. One file uses one of them.
_HEADINGS = [
    *(
        pattern.format(mark)
        for mark in (r"[\s_.:-]", "_", r"\.")
        for pattern in (
            "(?P<stub>.+){}(?P<offer>.+)",
            "(?P<stub>.+?){}(?P<offer>.+)",
            r"(?i:alt|option)?(?P<offer>.+?){}(?P<stub>.+)",
            "(?P<offer>.+?){}(?P<stub>.+)",
        )
    ),
    r"(?P<stub>.+?)[(\[](?P<offer>.+)[)\]]",
    r"(?P<stub>.*\D)(?P<offer>\d+)",
    r"(?P<stub>.+)(?P<offer>[A-Za-z])",
]


def label_key(label: Hashable) -> str:
    """As ``name_key``, but a whole number is the same however it is spelt."""
    with suppress(ValueError, TypeError):
        return name_key(float(str(label).replace(",", ".").replace("−", "-")))
    return name_key(label)


@dataclass(frozen=True)
class WideForm:
    #: A row for each offer and a column for each criterion. It holds the file's headings.
    headings: pd.DataFrame
    #: The criteria that the user asked to leave out.
    ignored: list[str]

    @classmethod
    def find(cls, columns: Iterable[Any], offers: set[str], stub: Any, ignore: set[str]) -> Any:
        """The form that gives most columns to these offers, or else to this ``stub``; or None."""

        def known(found: list[tuple[str, str, Any]]) -> list[tuple[str, str, Any]]:
            return [p for p in found if label_key(p[1]) in offers or name_key(p[0]) == stub]

        def fit(found: list[tuple[str, str, Any]]) -> tuple[int, int]:
            return len({label_key(p[1]) for p in known(found)}), len(known(found))

        names = list(columns)
        parts = max(([*_split(pattern, names)] for pattern in _HEADINGS), key=fit)
        offers = {
            label_key(p[1]) for p in known(parts)
        }  # a stub leads to its offers' other columns
        stubs = {name_key(p[0]) for p in known(parts)} - ignore
        used = [p for p in parts if name_key(p[0]) in stubs]
        # An offer's label may hold the very mark that joins it, as in travel_time_light_rail.
        longest = sorted({re.escape(p[0]) for p in used}, key=len, reverse=True) or ["(?!)"]
        others = set(names) - {p[2] for p in (*used, *known(parts))}
        pattern = rf"(?P<stub>{'|'.join(longest)})[\s_.:-](?P<offer>.+)"
        used += _split(pattern, [name for name in names if name in others])
        # Each name is spelt as where it first appears.
        stub_names = {name_key(p[0]): p[0] for p in reversed(used)}
        offer_names = {label_key(p[1]): p[1] for p in reversed(used)}
        table: dict[str, dict[str, Any]] = {}
        for name, offer, column in used:
            own = table.setdefault(stub_names[name_key(name)], {})
            if own.setdefault(offer_names[label_key(offer)], column) != column:
                raise InputError(f"Two columns hold {name} of offer {offer}; one is {column!r}.")
        headings = pd.DataFrame(table, dtype=object)
        if len(headings) < 2:
            return None
        if (gaps := np.argwhere(headings.isna())).size:
            offer, name = headings.index[gaps[0, 0]], headings.columns[gaps[0, 1]]
            raise InputError(
                f"There is a column {headings[name].dropna().iloc[0]!r}, but none for {name} of "
                f"offer {offer}. Add one, of zeros if it does not apply, or ignore {name!r}."
            )
        return cls(headings, [p[0] for p in parts if name_key(p[0]) in ignore])

    def long(self, frame: pd.DataFrame, offer: Hashable) -> pd.DataFrame:
        """A row for each offer, set by set. The other columns repeat, and ``offer`` names it."""
        count, columns = len(self.headings), {}
        for name, headings in self.headings.items():
            own = frame[match_names(headings, frame.columns, "column")]
            columns[name] = own.to_numpy().ravel()
        columns[offer] = np.tile(self.headings.index, len(frame))
        rest = frame.columns.difference([*self.headings.to_numpy().ravel(), *columns], sort=False)
        long = frame[rest].iloc[np.arange(len(frame)).repeat(count)]
        long.index = pd.MultiIndex.from_arrays([long.index.to_flat_index(), columns[offer]])
        for name, cells in columns.items():
            long[name] = cells
        return long


def _split(pattern: str, columns: list[Any]) -> Iterable[tuple[str, str, Any]]:
    for column in columns:
        if found := re.fullmatch(pattern, str(column).strip()):
            yield found["stub"].strip(" _.:-"), found["offer"].strip(" _.:-"), column
