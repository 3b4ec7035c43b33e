"""Choice data in wide form: a row for each choice set, with columns such as price_A and price_B."""

import re
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from marginlab.errors import InputError
from marginlab.files import match_names, name_key

#: A word that may stand before an offer's label, as in price_alt2.
_OFFER = r"(?i:(?:alt|alternative|opt|option|offer|concept|product|profile)(?:[\s_.:-]|(?=\d)))?"
#: The ways in which a heading joins a criterion and an offer whose label stands apart.
_APART = [
    *(
        pattern.format(mark=mark, word=_OFFER)
        for mark in (r"[\s_.:-]", "_", r"\.")
        for pattern in (
            "(?P<stub>.+){mark}(?P<offer>.+)",
            "(?P<stub>.+?){mark}(?P<offer>.+)",
            "(?P<stub>.+?){mark}{word}(?P<offer>.+)",
            r"(?P<stub>.+){mark}{word}(?P<offer>\d+)",
            "{word}(?P<offer>.+?){mark}(?P<stub>.+)",
            "(?i:alt|option)?(?P<offer>.+?){mark}(?P<stub>.+)",
            "(?P<offer>.+?){mark}(?P<stub>.+)",
            "(?P<offer>.+){mark}(?P<stub>.+)",
        )
    ),
    r"(?P<stub>.+?)[(\[](?P<offer>.+)[)\]]",
]
#: The ways in which the label is part of a word: price1, priceA, car1_price.
_WITHIN = [
    r"(?P<stub>.*\D)(?P<offer>\d+)",
    r"(?P<stub>.+)(?P<offer>[A-Za-z])",
    r"\D+(?P<offer>\d+)(?P<stub>\D.*)",
]
#: Beside price_A and price_B, these are worked out from the offers, and are none themselves.
_DERIVED = {"mean", "avg", "average", "sum", "total", "diff", "min", "max", "chosen", "selected"}


class _Heading(NamedTuple):
    stub: str
    offer: str
    column: Any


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

        def known(found: list[_Heading]) -> list[_Heading]:
            return [p for p in found if label_key(p.offer) in offers or name_key(p.stub) == stub]

        names = list(columns)
        parts, chosen = _best_reading(names, known), offers
        # A stub leads to its offers' other columns, and an offer to its other stubs.
        offers = {label_key(p.offer) for p in known(parts)}
        stubs = {name_key(p.stub) for p in known(parts)} - ignore
        used = [p for p in parts if name_key(p.stub) in stubs]
        # An offer's label may hold the very mark that joins it, as in travel_time_light_rail.
        longest = sorted({re.escape(p.stub) for p in used}, key=len, reverse=True) or ["(?!)"]
        others = set(names) - {p.column for p in (*used, *known(parts))}
        pattern = rf"(?P<stub>{'|'.join(longest)})[\s_.:-](?P<offer>.+)"
        used += _split(pattern, [name for name in names if name in others])
        others -= {p.column for p in used}
        more = _in_another_style([name for name in names if name in others], used)
        parts, used = parts + more, used + [p for p in more if name_key(p.stub) not in ignore]
        if derived := [p for p in used if label_key(p.offer) in _DERIVED - chosen]:
            raise InputError(
                f"{derived[0].column!r} would make {derived[0].offer!r} an offer, which nobody "
                "chose. Ignore such columns (--ignore)."
            )
        # Each name is spelt as where it first appears.
        stub_names = {name_key(p.stub): p.stub for p in reversed(used)}
        offer_names = {label_key(p.offer): p.offer for p in reversed(used)}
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
        return cls(headings, [p.stub for p in parts if name_key(p.stub) in ignore])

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


def _split(pattern: str, columns: list[Any]) -> list[_Heading]:
    return [
        _Heading(found["stub"].strip(" _.:-"), found["offer"].strip(" _.:-"), column)
        for column in columns
        if (found := re.fullmatch(pattern, str(column).strip()))
    ]


def _best_reading(
    columns: list[Any], known: Callable[[list[_Heading]], list[_Heading]]
) -> list[_Heading]:
    """Of the readings that find most of the known offers, the one that places most columns.

    Where two give a column to different offers, as for alt1_x2, a label that stands apart wins.
    """
    readings = [_split(pattern, columns) for pattern in (*_APART, *_WITHIN)]
    owners = [{p.column: label_key(p.offer) for p in known(parts)} for parts in readings]
    most = max(len(set(owner.values())) for owner in owners)
    full = [k for k, owner in enumerate(owners) if len(set(owner.values())) == most]
    for rivals in (full, [k for k in full if k < len(_APART)] or full):
        best = max(rivals, key=lambda k: len(owners[k]))
        disputed = [
            (column, offer)
            for k in rivals
            for column, offer in owners[k].items()
            if owners[best].get(column, offer) != offer
        ]
        if not disputed:
            return readings[best]
    column, offer = disputed[0]
    raise InputError(
        f"The column {column!r} could belong to offer {owners[best][column]} or to offer {offer}. "
        "Head the columns as in price_1 and price_2, with the offer's label last and apart."
    )


def _in_another_style(columns: list[Any], used: list[_Heading]) -> list[_Heading]:
    """Those columns that join their names in a second way, and have one for every offer."""
    offers, by_stub = {label_key(p.offer) for p in used}, dict[str, list[_Heading]]()
    for part in _best_reading(
        columns, lambda found: [p for p in found if label_key(p.offer) in offers]
    ):
        by_stub.setdefault(name_key(part.stub), []).append(part)
    whole = (own for own in by_stub.values() if {label_key(p.offer) for p in own} == offers)
    return [part for own in whole for part in own]
