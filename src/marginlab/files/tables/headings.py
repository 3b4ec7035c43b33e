"""The names of a table's columns and rows, and the signs that they are missing."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from marginlab.errors import InputError
from marginlab.files.names import name_key, quoted
from marginlab.files.numerals import MISSING, is_number, read_numeral
from marginlab.files.tables.cells import Cells, as_text, filled
from marginlab.files.tables.columns import words

#: Statistics that people put below a table, with the names of their rows; and how far up to look.
_SUMMARIES: dict[str, tuple[str, Callable[[pd.DataFrame], pd.Series]]] = {
    "sum": ("(grand )?totals?|sum|summe|gesamt|totale|somme|suma|συνολο", pd.DataFrame.sum),
    "mean": (
        "averages?|avg|means?|mittel(wert)?|durchschnitt|moyenne|m[eé]dia|promedio|μεσοσ οροσ|ø",
        pd.DataFrame.mean,
    ),
    "median": ("m[eé]dian[ae]?", pd.DataFrame.median),
    "minimum": ("min(imum)?", pd.DataFrame.min),
    "maximum": ("max(imum)?", pd.DataFrame.max),
    "standard deviation": (r"sd|std|st(d|andard)?\.? ?dev(iation)?", pd.DataFrame.std),
}
_LAST_ROWS = 8
_IDENTIFIER = re.compile(
    r"(.*[ _.-])?(id|no|nr|num|number|name|code|label|key|index|ref|version|year)\.?|[#№]|n°?|row"
    r"|action|alternative|option|item|variant|"
)


class NoNames(InputError):
    """The first column holds scores."""


def column_names(cells: Cells, header: bool, index: bool, check: bool) -> dict[int, Any]:
    """The name of each column in use, by its place in the file."""
    top = [one_line(cell) for cell in cells.header or ()]
    used = [j for j, column in enumerate(cells.columns) if top[j] or filled(column).any()]
    if not header:
        return {j: number for number, j in enumerate(used)}
    if check:
        _check_header(cells, {j: top[j] for j in used}, index)
    seen = set()
    for j in used:
        if not top[j] and j != used[0]:
            row = int(filled(cells.columns[j]).argmax())
            hint = " Name the column, or delete it."
            if cells.separator == "," and not any(top[j:]):
                hint += " A cell that holds a comma needs quotation marks."
            raise InputError(
                f"{cells.source}, {cells.place(row, j)}: {quoted(as_text(cells.columns[j][row]))} "
                f"is in column {j + 1}, which has no name in the header ({cells.place(None, j)})."
                + hint
            )
        if top[j] in seen:
            raise InputError(
                f"{cells.source}, {cells.place(None, j)}: two columns are named {quoted(top[j])}."
            )
        seen.add(top[j])
    return {j: top[j] for j in used}


def _check_header(cells: Cells, names: dict[int, str], index: bool) -> None:
    """A file without a header would lose its first row. Years and counts can be names, though."""
    titles = list(names.values())[index:]
    if not titles:
        raise InputError(
            f"{cells.source} has only one column, {quoted(next(iter(names.values())))}. "
            "Separate the columns by commas, semicolons or tabs."
        )
    if all(re.fullmatch("(19|20)[0-9][0-9]", title) for title in titles) and len(titles) > 1:
        return
    counted = any(titles == [str(n + k) for n in range(len(titles))] for k in (0, 1))
    if counted and (len(titles) > 2 or "" in names.values()):
        return
    # Words may head any column; a number above numbers is most likely one of them.
    below = cells.row(0) if len(cells.lines) else [""] * len(cells.columns)
    above_numbers = [j for j in list(names)[index:] if is_number(below[j])]
    numbers = [j for j in above_numbers if is_number(names[j])]
    if numbers and all(j in numbers or names[j].lower() in MISSING for j in above_numbers):
        j = numbers[0]
        raise InputError(
            f"{cells.source}, {cells.place(None, j)}: {quoted(names[j])} is a number, so the "
            "header seems to be missing. Add a first row that names the columns."
        )


def names_rows(heading: object) -> bool:
    """Whether a heading, such as "id" or "order no.", says that its numbers are names."""
    spaced = re.sub("(?<=[a-z])(?=I[Dd]$)", " ", str(heading or ""))
    return bool(_IDENTIFIER.fullmatch(name_key(spaced)))


def check_names(cells: Cells, column: int, title: Any) -> None:
    """Numbers can be names if they are whole and differ. Others are measurements."""
    sample = [as_text(cell) for cell in cells.columns[column][:1000].tolist()]
    sample = [cell for cell in sample if cell.lower() not in MISSING]
    numerals = {cell: numeral for cell in sample if (numeral := read_numeral(cell))}
    numbers = [cell for cell in sample if cell in numerals]
    if 2 * len(numbers) <= len(sample) or title == 0 or names_rows(title):
        return
    # "1st" and "2nd" are names, but "62 m²" and "70 m²" are not.
    if len({numeral.unit for numeral in numerals.values()}) > 1:
        return
    if len(numerals) < len(numbers) or not all(map(str.isdecimal, numbers)):
        raise NoNames(
            f"{cells.source}: the first column, {quoted(title)}, holds measurements, not the names "
            f"of the rows. Add a column of names, or pass index=False or index={quoted(title)}."
        )


def one_line(cell: Any) -> str:
    """A heading on one line, however it was wrapped."""
    return " ".join(part.strip() for part in as_text(cell).splitlines())


def row_names(cells: Cells, column: int, title: Any) -> pd.Index:
    names = words(cells.columns[column], missing=False)
    labels = pd.Index(names, name=title or None)
    if (empty := names == "").any():
        place = cells.place(int(empty.argmax()), column)
        raise InputError(
            f"{cells.source}, {place}: the row has no name in its first column. Name it or, if it "
            "holds units or remarks, delete it."
        )
    if not labels.is_unique:
        second = int(labels.duplicated().argmax())
        first = int((names == names[second]).argmax())
        raise InputError(
            f"{cells.source}, {cells.place(second, column)}: the name {quoted(names[second])} is "
            f"also in {cells.place(first, column)}. The first column must name each row once."
        )
    return labels


def check_summaries(table: pd.DataFrame, cells: Cells, column: int) -> None:
    """A row of totals would pass for the best action, and one of means for a compromise.

    An action may have such a name, so its numbers must show it too.
    """
    for row in range(max(len(table) - _LAST_ROWS, 2), len(table)):
        key = name_key(table.index[row]).rstrip(":.")
        for what, (names, statistic) in _SUMMARIES.items():
            if re.fullmatch(names, key):
                numbers = table.select_dtypes(float)
                given, found = numbers.iloc[row], statistic(numbers.iloc[:row])
                rounded = [np.isclose(given, found.round(digits)) for digits in range(5)]
                agree = np.isclose(given, found, rtol=1e-3) | np.any(rounded, axis=0)
                # Some columns may make no sense to add up, and a sum seldom agrees by chance.
                if agree.sum() > (0 if what == "sum" else given.count() / 2):
                    raise InputError(
                        f"{cells.source}, {cells.place(row, column)}: {quoted(table.index[row])} "
                        f"holds the {what} of the rows above it. Delete that row or, if it is "
                        "one of them, rename it."
                    )
