"""A problem's statements, from files of pairs, ranks or grades, or from a column of its table."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from marginlab import files
from marginlab.errors import InputError

from ..arguments import as_names
from ..problems.headings import is_worse_first, pair_columns, words_of
from ..values.criteria import positions
from .source import Source, is_among

BY_PAIR = [f"{a}_{b}" for a in ("prefer", "indifferent") for b in ("weights", "respondents")]


class StatementFiles:
    """``arguments`` are for DecisionProblem. A column of ranks or grades leaves the table."""

    def __init__(self, source: Source, table: pd.DataFrame) -> None:
        self.source, self.table, keys = source, table, source.keys
        self.arguments = source.given("prefer", "indifferent", "ranking", "grades", *BY_PAIR)
        #: Each file, and its cells that should name actions.
        self._labels: list[tuple[Path, pd.DataFrame]] = []
        if source.given("respondent", "weight") and not isinstance(keys.get("prefer"), str | Path):
            raise InputError(
                "respondent and weight name columns of choice data or a file of pairs."
            )
        for key, column in (("ranking", "rank_column"), ("grades", "grade_column")):
            if key in keys and column in keys:
                raise InputError(f"Give {key} or {column}, not both.")
            if column in keys:
                self.arguments[key] = self._column(keys[column], key)
            elif isinstance(keys.get(key), str | Path):
                self.arguments[key] = self._by_action(key)
        if "grades" in self.arguments:
            self.arguments["grades"] = _ordered(self.arguments["grades"], keys.get("grade_levels"))
        for key in ("prefer", "indifferent"):
            if isinstance(keys.get(key), str | Path):
                self.arguments[key] = self._pairs(key)

    def check_labels(self, actions: pd.Index) -> None:
        """If a file names an unknown action, say which file it is."""
        for path, labels in self._labels:
            with files.reading(path):
                positions(labels.to_numpy().ravel(), actions)

    def _column(self, given: Any, key: str) -> pd.Series:
        name = files.match_names([given], self.table.columns, "column")[0]
        if key == "grades" and name in self.table.attrs.get("minimize", ()):
            raise InputError(f"{name!r} is marked as min, but a higher grade is better.")
        if files.name_key(name) in ("chosen", "choice"):
            self.source.remarks.append(
                f"{name!r} compares all rows with each other. To compare only within "
                "choice sets, name their column with --choice-set."
            )
        return self.table.pop(name)

    def _by_action(self, key: str) -> pd.Series:
        """A file of ranks or grades. Its first row is a header unless it has a name or a number."""
        name = self.source.keys[key]
        rows = self.source.read(name, text=True, index=False, header=False, missing=False)
        action, value = _first_row(rows, name, "its rank or grade")
        if not is_among(action, self.table.index) and not _is_number(value):
            _check_heading(value, key, name)
            rows = _below_header(rows, name)
        self._labels.append((self.source.inputs[-1], rows.iloc[:, :1]))
        cells = pd.Series(rows.iloc[:, 1].to_numpy(), rows.iloc[:, 0].to_numpy())
        if key == "grades" and "grade_levels" in self.source.keys:
            return cells
        numbers = {
            cell: files.parse_number(cell) if _is_number(cell) else cell or np.nan
            for cell in cells.unique()
        }
        return cells.map(numbers)

    def _pairs(self, key: str) -> pd.DataFrame:
        """A file of pairs. Its first row is a header unless it names an action."""
        keys, read, name = self.source.keys, self.source.read, self.source.keys[key]
        rows = read(name, text=True, index=False, header=False, missing=False)
        headings, is_empty = rows.iloc[0].tolist(), (rows == "").to_numpy()
        respondent, weight = pair_columns(headings, keys.get("respondent"), keys.get("weight"))
        if respondent is not None:
            people = rows.pop(headings.index(respondent)).iloc[1:]
            self.arguments[f"{key}_respondents"] = people.rename(respondent)
        if weight is not None:
            if f"{key}_weights" in keys:
                raise InputError(f"Give {key}_weights or the column {weight!r}, not both.")
            del rows[headings.index(weight)]
            # The rows are all text, so the file is read again for its numbers.
            table = read(name, index=False, missing=False, text=lambda names: set(names) - {weight})
            self.arguments[f"{key}_weights"] = table[weight]

        second = "the worse one. Name any others as respondent and weight"
        first = _first_row(rows, name, second)
        if not any(is_among(cell, self.table.index) for cell in first):
            is_turned = key == "prefer" and is_worse_first(first, name)
            rows = _below_header(rows.iloc[:, ::-1] if is_turned else rows, name)
        if (empty := np.argwhere(is_empty[rows.index])).size:
            place = self.source.place(name, rows.index[empty[0, 0]], empty[0, 1])
            raise InputError(f"{place}: a cell of this pair is empty. Fill it, or delete the row.")
        self._labels.append((self.source.inputs[-1], rows))
        return rows


def _first_row(rows: pd.DataFrame, name: object, second: str) -> list[str]:
    if (count := rows.shape[1]) != 2:
        columns = "one column" if count == 1 else f"{count} columns"
        raise InputError(f"{name} has {columns}, but needs two: an action, then {second}.")
    return rows.iloc[0].tolist()


def _below_header(rows: pd.DataFrame, name: object) -> pd.DataFrame:
    if len(rows) < 2:
        raise InputError(f"{name} has a header, but no rows below it.")
    return rows.iloc[1:]


def _ordered(grades: Any, given_levels: Any) -> Any:
    """Grades that are words need their levels, and then become an ordered Categorical."""
    if given_levels is None:
        found = grades.dropna().unique() if isinstance(grades, pd.Series) else ()
        if words := [grade for grade in found if isinstance(grade, str)]:
            raise InputError(
                f"The grades have words such as {words[0]!r}. List them worst first, with "
                "--grade-levels (grade_levels in a problem file)."
            )
        return grades
    grades, levels = pd.Series(grades).replace("", None).dropna(), as_names(given_levels)
    if len(set(map(files.name_key, levels))) < len(levels):
        raise InputError("grade_levels lists a grade twice.")
    matched = files.match_names(grades, levels, "grade")
    return pd.Series(pd.Categorical(matched, levels, ordered=True), grades.index)


def _check_heading(heading: str, key: str, source: object) -> None:
    """A rank is better when it is lower, and a grade or a score when it is higher."""
    words = set(words_of(heading))
    ranks = bool(words & {"rank", "ranks", "ranking", "place", "position"})
    scores = bool(words & {"score", "scores", "points", "rating", "grade", "grades", "stars"})
    if ranks != scores and ranks == (key == "grades"):
        way = "higher" if ranks else "lower"
        raise InputError(
            f"{source} has the heading {heading!r}, but as {key} its {way} numbers would be the "
            f"better ones. Give it as {'ranking' if ranks else 'grades'}, or change the heading."
        )


def _is_number(text: str) -> bool:
    try:
        files.parse_number(text)
    except InputError:
        return False
    return True
