"""A problem's table of actions, and which of its columns names them, if any does."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from marginlab import files
from marginlab.errors import InputError

from ..arguments import as_names, known_names
from .source import Source, is_among
from .xmcda import problem_settings

#: Statements that name actions, and so will fail if the first column is not what they name.
_NAMING = ("prefer", "indifferent", "ranking", "grades", "rankings")
#: Weights that were rounded to two decimals may miss a total of 1 by this much.
_ROUNDED = 0.011


class ActionTable:
    """``table`` has its actions named by a column, or else numbered from 1."""

    def __init__(self, source: Source) -> None:
        self.source = source
        #: Where the names are, as ``read_table`` takes it.
        self.index: bool | str = True
        name = source.keys["table"]
        if isinstance(name, str | Path) and files.is_xmcda(path := source.path(name)):
            table = self._from_xmcda(path)
        else:
            table = self._from_table(name)
            source.remarks += table.attrs.pop("remarks", [])
        self.table = table.drop(columns=self._ignored(table.columns))
        self._remark_on_weights()

    def _named(self, *keys: str) -> list[Any]:
        """The columns that these keys speak of."""
        return [name for key in keys for name in as_names(self.source.keys.get(key))]

    def _ignored(self, headings: Any) -> list[Any]:
        return known_names(self._named("ignore"), headings, "column")

    def _from_xmcda(self, path: Path) -> pd.DataFrame:
        """What it says beside the scores is added to the keys."""
        source, content = self.source, files.read_xmcda(path)
        graded = "grade_levels" in source.keys
        stated, source.remarks = problem_settings(content, source.keys.get("value"), graded)
        source.inputs += [path, *content.files]
        restrictions = [*stated["restrictions"], *self._named("restrictions")]
        source.keys = stated | source.keys | {"restrictions": restrictions}
        return stated["table"]

    def _from_table(self, name: Any) -> pd.DataFrame:
        source, column = self.source, self.source.keys.get("name_column")
        read = partial(source.read, name, sheet=source.keys.get("sheet"), text=self._ignored)
        if column is None:
            is_named = bool(source.given(*_NAMING))
            with suppress(files.NoNames):
                table = read(text=lambda names: [*self._ignored(names), 0]) if is_named else read()
                if self._first_column_has_names(table, is_named):
                    return table
        elif files.name_key(column) != "none":
            self.index = str(column)
            return read(index=self.index)
        table = read(index=False)
        if column is None and (found := self._column_of_names(table)) is not None:
            self.index = found
            source.remarks.append(f"The column {found!r} names the actions.")
            return read(index=found)
        self.index = False
        source.remarks.append("The table names no actions, so its rows are numbered from 1.")
        return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="row"))

    def _first_column_has_names(self, table: pd.DataFrame, is_named: bool) -> bool:
        title, labels = table.index.name, table.index
        for label in [*labels[:1], *labels[-1:]]:
            if files.names_weights(label):
                raise InputError(f"The row {label!r} looks like weights, not an action. Delete it.")
        used = self._named("rank_column", "grade_column", "minimize", "free", "nominal")
        if title and is_among(title, pd.Index(used)):
            return False
        if files.names_rows(title) or not all(map(str.isdecimal, labels)):
            return True
        numbers = np.array(labels, dtype=float)
        if (np.diff(numbers) == 1).all() or any(name != "0" and name[0] == "0" for name in labels):
            return True
        if is_named:  # a column of words could be no criterion, so it would have to hold the names
            return self._column_of_names(table) is None
        raise InputError(
            f"The first column, {title!r}, could hold names or scores. Say which: --name-column "
            f"{title!r} or --name-column none (name_column in a problem file)."
        )

    def _column_of_names(self, table: pd.DataFrame) -> str | None:
        """The only column of distinct words for which the keys have no other use."""
        used = self._named("rank_column", "grade_column", "ignore", "nominal", "ordinal")
        taken, words = set(map(files.name_key, used)), table.select_dtypes(exclude="number")
        found = [n for n in words if files.name_key(n) not in taken and words[n].is_unique]
        return found[0] if len(found) == 1 else None

    def _remark_on_weights(self) -> None:
        """Among fractions, nothing tells weights from an action whose scores add up to 1."""

        def add_up(rows: pd.DataFrame) -> pd.Series:
            scores = rows.select_dtypes("float")
            return (abs(scores.sum(axis=1) - 1) < _ROUNDED) & ((scores > 0).sum(axis=1) > 1)

        ends = add_up(pd.concat([self.table.head(1), self.table.tail(1)]))
        if ends.any() and add_up(self.table).sum() == 1:
            self.source.remarks.append(
                f"The scores of {ends.index[ends].item()!r}, and no others, add up to 1. It is "
                "taken as an action; if it is a row of weights, delete it."
            )

    def with_further(self, name: str | Path) -> pd.DataFrame:
        """The table, and below it the actions of another that has its criteria."""
        table = self.table
        numbers = set(map(files.name_key, table.select_dtypes("number")))

        def text(headings: list[str]) -> list[str]:
            return [heading for heading in headings if files.name_key(heading) not in numbers]

        more = self.source.read(name, index=self.index, text=text)
        with files.reading(self.source.inputs[-1]):
            more = more[files.match_names(table.columns, more.columns, "column")]
        if not self.index:
            more.index = pd.RangeIndex(len(table) + 1, len(table) + len(more) + 1)
        both = pd.concat([table, more.set_axis(table.columns, axis=1)])
        both.attrs = table.attrs
        return both.rename_axis(table.index.name)

    def upper_ends(self, name: Any) -> pd.DataFrame:
        """Their rows are named as the table's are, and only criteria are kept."""
        upper = self.source.read(name, index=self.index, text=[0] if self.index is True else ())
        others = set(map(files.name_key, self._named("ignore", "rank_column", "grade_column")))
        upper = upper[[heading for heading in upper if files.name_key(heading) not in others]]
        return upper if self.index else upper.set_axis(range(1, len(upper) + 1))
