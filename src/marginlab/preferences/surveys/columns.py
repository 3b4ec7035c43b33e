"""Columns of choice data that only label rows, offers, sets or people, and so are no criteria."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

from marginlab.solving import Indices, Vector

from ..problems.headings import RESPONDENT_HEADINGS, words_of

_OFFER_HEADING = re.compile(r"(alt|alternative|concept|offer|option) ?(id|no|nr|number)?")
#: Whole numbers that rise this many times in a row, and never fall, count something.
_LONG_RISE = 20


def labels_offers(heading: Hashable) -> bool:
    return bool(_OFFER_HEADING.fullmatch(" ".join(words_of(str(heading)))))


def _is_identifier(heading: Hashable) -> bool:
    return words_of(str(heading))[-1:] == ["id"]


def may_name_people(heading: Hashable) -> bool:
    words = set(words_of(str(heading)))
    return words == {"id"} or bool(words & {*RESPONDENT_HEADINGS, "resp", "subject", "participant"})


def counts_rows(cells: pd.Series, within: Indices | None = None) -> bool:
    """Whether a column is an identifier, or keeps rising, perhaps anew ``within`` each group."""
    if _is_identifier(cells.name) or cells.dtype.kind not in "fiu":
        return _is_identifier(cells.name)
    numbers = pd.Series(cells.to_numpy(float, na_value=np.nan))
    steps = (numbers if within is None else numbers.groupby(within)).diff().dropna()
    return len(steps) >= _LONG_RISE and bool((steps > 0).all()) and not (numbers % 1).any()


def is_numbering(cells: pd.Series, place: Indices, is_first: bool) -> bool:
    """Whether a column labels each set's offers, counts the rows, or is first and names them."""
    if labels_offers(cells.name) or counts_rows(cells):
        return True
    if cells.dtype.kind not in "fiu":
        return is_first and cells.is_unique
    numbers = cells.to_numpy(float, na_value=np.nan)
    in_order = np.sort(numbers)
    if (np.diff(in_order) == 1).all() and (is_first or in_order[0] in (0, 1)):
        return True
    # In sets of two, 0 and 1 in turn are more likely a property that only the second offer has.
    return bool((numbers == place + 1).all() or (place.max() > 1 and (numbers == place).all()))


def separates_rankings(cells: pd.Series, sets: Indices, ranks: Vector) -> bool:
    """Whether the rows that share a set and this column's value are nearly always a ranking."""
    rows = pd.DataFrame({"set": sets, "cell": pd.factorize(cells)[0], "rank": ranks}).dropna()
    parts = rows.groupby(["set", "cell"])["rank"].agg(["min", "size", "nunique"])
    is_whole = (parts["min"] == 1) & (parts["size"] == parts["nunique"]) & (parts["size"] > 1)
    return len(parts) >= 2 * rows["set"].nunique() and is_whole.mean() > 0.9
