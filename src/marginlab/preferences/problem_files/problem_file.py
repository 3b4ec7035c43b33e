"""A decision problem from files: one TOML problem file, or the same settings one by one."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from marginlab import files
from marginlab.errors import InputError
from marginlab.solving import check_option

from ..arguments import as_names, known_names
from ..problems.headings import is_worse_first, words_of
from ..problems.problem import DecisionProblem
from ..values.criteria import positions
from ..values.names import value_model
from .choice_keys import COLUMN_KEYS, has_choices, read_choices, without_people
from .xmcda import problem_settings

FORMAT_VERSION = 1

_CRITERIA_KEYS = ("minimize", "free", "nominal", "ordinal", "missing", "restrictions", "scale")
_BY_PAIR = [f"{a}_{b}" for a in ("prefer", "indifferent") for b in ("weights", "respondents")]
_NAMING = ("prefer", "indifferent", "ranking", "grades", "rankings")
_Cell = str | float | bool
_Names = _Cell | list[_Cell]
#: The type of each key in a file. ``DecisionProblem`` checks the rest, as it does in Python.
_KEYS = {
    **dict.fromkeys(["format", "version", "value", *_BY_PAIR], Any),
    **dict.fromkeys(["table", "upper"], str | dict[Any, _Names | dict[Any, _Cell]]),
    **dict.fromkeys(["prefer", "indifferent"], str | list[Any]),
    **dict.fromkeys(["ranking", "grades"], str | list[Any] | dict[Any, Any]),
    **dict.fromkeys(["rank_column", "grade_column", "name_column", "sheet"], str | int),
    **dict.fromkeys(COLUMN_KEYS, str | int),
    "differences": bool,
    **dict.fromkeys(["grade_levels", "ignore", "minimize", "free", "nominal"], _Names),
    "restrictions": str | list[str],
    **dict.fromkeys(["decimal", "encoding", "missing", "rankings", "assign"], str),
    "ordinal": dict[Any, list[Any]],
    "scale": str | dict[Any, Any],
    "fit": dict[str, Any],
}
_FIT_KEYS = dict.fromkeys(["norm", "C", "p", "loss", "time_limit", "options"], Any) | {
    **dict.fromkeys(["solver", "uncertainty"], str),
    "max_criteria": int,
    "gap": float,
    "accept_limit": bool,
}


@dataclass
class ProblemFile:
    problem: DecisionProblem
    #: Arguments for ``learn_weights``, from the [fit] table.
    settings: dict[str, Any] = field(default_factory=dict)
    #: Every file that was read, so that no output replaces one.
    inputs: list[Path] = field(default_factory=list)
    #: What the table or XMCDA source says beside the scores, and what of that is not used.
    remarks: list[str] = field(default_factory=list)


def read_problem(path: str | PathLike[str], **overrides: Any) -> ProblemFile:
    """Read a TOML problem file, a table, or an XMCDA file or folder. Keywords are TOML keys.

    The result has ``problem``, ``remarks``, and ``settings`` for ``learn_weights``. The keys are
    the arguments of DecisionProblem, where a table or statements may be a file and ``value`` is
    text such as "piecewise:3"; ``rank_column``, ``grade_column``, ``grade_levels`` and ``ignore``;
    ``name_column``, which may be "none" to number the rows; ``assign``, a table of further actions;
    those of ``choice_problem``, with ``rank_column`` for ``rank``; and ``sheet``, ``decimal`` and
    ``encoding``. ``[fit]`` has ``norm``, ``C``, ``p``, ``loss``, ``max_criteria``, ``uncertainty``,
    ``solver``, ``time_limit``, ``gap``, ``accept_limit`` and ``options``, none of which may name a
    file or a program.
    """
    path = Path(path)
    if path.suffix.lower() != ".toml":
        return _Loader({"table": path, **overrides}, Path()).load()
    document = files.read_toml(path)
    with files.reading(path):
        files.check_version(path, document, "problem", FORMAT_VERSION, required=False)
        spec = files.match_keys(document, _KEYS, "key")
        loaded = _Loader(spec | overrides, path.parent).load()
    loaded.inputs.append(path)
    return loaded


class _Loader:
    def __init__(self, spec: dict[str, Any], folder: Path) -> None:
        self.spec, self.folder = files.match_keys(spec, _KEYS, "key"), folder
        files.check_types(self.spec, _KEYS)
        self.inputs: list[Path] = []
        self.remarks: list[str] = []
        self.index: bool | str = True
        self.labels: list[tuple[Path, pd.DataFrame]] = []

    def load(self) -> ProblemFile:
        if "table" not in self.spec:
            raise InputError('There is no table. Write table = "scores.csv".')
        if has_choices(self.spec):
            given = {key: self.spec[key] for key in _CRITERIA_KEYS if key in self.spec}
            given["value"] = value_model(self.spec.get("value", "linear"))
            problem = read_choices(self.spec, given, self._read_table, self._table, self._input)
        else:
            problem = self._problem()
        settings = files.match_keys(self.spec.get("fit", {}), _FIT_KEYS, "key")
        files.check_types(settings, _FIT_KEYS)
        if isinstance(settings.get("options"), Mapping):
            if "solver" not in settings:
                raise InputError("[fit] has options, so it must name their solver.")
            for name, value in settings["options"].items():
                check_option(settings["solver"], name, value)
        return ProblemFile(problem, settings, self.inputs, [*self.remarks, *problem.remarks])

    def _problem(self) -> DecisionProblem:
        table = self._table()
        spec = self.spec  # an XMCDA source has added to it
        self.actions = table.index
        given = {key: spec[key] for key in _CRITERIA_KEYS if key in spec}
        if spec.keys() & {"respondent", "weight"} and not isinstance(
            spec.get("prefer"), str | Path
        ):
            raise InputError(
                "respondent and weight name columns of choice data or a file of pairs."
            )
        for key, column in (("ranking", "rank_column"), ("grades", "grade_column")):
            if key in spec and column in spec:
                raise InputError(f"Give {key} or {column}, not both.")
            if column in spec:
                name = files.match_names([spec[column]], table.columns, "column")[0]
                if key == "grades" and name in table.attrs.get("minimize", ()):
                    raise InputError(f"{name!r} is marked as min, but a higher grade is better.")
                given[key] = table.pop(name)
                if files.name_key(name) in ("chosen", "choice"):
                    self.remarks.append(
                        f"{name!r} compares all rows with each other. To compare only within "
                        "choice sets, name their column with --choice-set."
                    )
            elif key in spec:
                given[key] = self._by_action(spec[key], key)
        if "grade_levels" not in spec and isinstance(given.get("grades"), pd.Series):
            if words := [g for g in given["grades"].dropna().unique() if isinstance(g, str)]:
                raise InputError(
                    f"The grades have words such as {words[0]!r}. List them worst first, with "
                    "--grade-levels (grade_levels in a problem file)."
                )
        elif "grade_levels" in spec and "grades" in given:
            grades = pd.Series(given["grades"]).replace("", None).dropna()
            levels = as_names(spec["grade_levels"])
            if len(set(map(files.name_key, levels))) < len(levels):
                raise InputError("grade_levels lists a grade twice.")
            matched = files.match_names(grades, levels, "grade")
            given["grades"] = pd.Series(pd.Categorical(matched, levels, ordered=True), grades.index)
        for key in ("prefer", "indifferent"):
            pairs = spec.get(key)
            given[key] = self._rows(pairs, key) if isinstance(pairs, str | Path) else pairs
        given |= {key: spec[key] for key in _BY_PAIR if key in spec}
        if "assign" in spec:
            table = self._with_further(table, spec["assign"])
        if "upper" in spec:
            upper = self._upper(spec["upper"])
            others = [
                *as_names(spec.get("ignore")),
                *map(spec.get, ["rank_column", "grade_column"]),
            ]
            extra = {files.name_key(name) for name in others if name}
            given["upper"] = upper[[name for name in upper if files.name_key(name) not in extra]]

        try:
            return DecisionProblem(table, value=value_model(spec.get("value", "linear")), **given)
        except InputError:
            for source, labels in self.labels:  # only now is it worth finding the file at fault
                with files.reading(source):
                    positions(labels.to_numpy().ravel(), table.index)
            raise

    def _input(self, name: str | Path) -> Path:
        self.inputs.append(self._path(name))
        return self.inputs[-1]

    def _path(self, name: str | Path) -> Path:
        """A name written in the problem file is relative to it; a Path stands as it is."""
        return name if isinstance(name, Path) else self.folder / name.replace("\\", "/")

    def _read_table(self, source: Any, **how: Any) -> pd.DataFrame:
        if isinstance(source, Mapping):
            if len({(isinstance(row, dict), np.ndim(row)) for row in source.values()}) > 1:
                raise InputError(
                    "Write all the rows of a table alike: a = { price = 1, size = 2 }."
                )
            return pd.DataFrame.from_dict(dict(source), orient="index")
        reading: dict[str, Any] = {"missing": True}
        reading |= {key: self.spec[key] for key in ("decimal", "encoding") if key in self.spec}
        if isinstance(source, str | Path) and "#" in Path(source).name:
            # book.xlsx#pairs names a sheet, unless a file is really called that.
            book, _, sheet = str(source).rpartition("#")
            if Path(book).suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods"):
                source, how["sheet"] = type(source)(book), sheet
        return files.read_table(self._input(source), **reading | how)

    def _table(self) -> pd.DataFrame:
        spec = self.spec
        source, ignored = spec["table"], as_names(spec.get("ignore"))
        if isinstance(source, str | Path) and files.is_xmcda(path := self._path(source)):
            table = self._xmcda(path)
        else:
            table = self._scores(source, ignored)
            self.remarks += table.attrs.pop("remarks", [])
        return table.drop(columns=known_names(ignored, table.columns, "column"))

    def _scores(self, source: Any, ignored: list[Any]) -> pd.DataFrame:
        """The table, with its actions named by a column or else numbered from 1."""
        spec = self.spec

        def text(headings: list[str]) -> list[Any]:
            return known_names(ignored, headings, "column")

        read = partial(self._read_table, source, sheet=spec.get("sheet"), text=text)
        if (column := spec.get("name_column")) is None:
            # Statements that name actions will fail if the first column is not what they name.
            is_named = any(key in spec for key in _NAMING)
            with suppress(files.NoNames):
                table = read(text=(lambda headings: [*text(headings), 0]) if is_named else text)
                if self._has_names(table, is_named):
                    return table
        elif files.name_key(column) != "none":
            self.index = str(column)
            return read(index=self.index)
        self.index = False
        table = read(index=False)
        if column is None and (found := self._names_in(table)) is not None:
            self.index = found
            self.remarks.append(f"The column {found!r} names the actions.")
            return read(index=found)
        self.remarks.append("The table names no actions, so its rows are numbered from 1.")
        return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="row"))

    def _names_in(self, table: pd.DataFrame) -> str | None:
        """The only column of distinct words for which the settings have no other use."""
        keys = ("rank_column", "grade_column", "ignore", "nominal")
        used = [name for key in keys for name in as_names(self.spec.get(key))]
        taken = set(map(files.name_key, [*used, *self.spec.get("ordinal", ())]))
        words = table.select_dtypes(exclude="number")
        found = [n for n in words if files.name_key(n) not in taken and words[n].is_unique]
        return found[0] if len(found) == 1 else None

    def _with_further(self, table: pd.DataFrame, source: str | Path) -> pd.DataFrame:
        """The table, and below it the actions of another that has its criteria."""
        words = set(map(files.name_key, table.select_dtypes(exclude="number")))
        numbers = set(map(files.name_key, table)) - words

        def text(headings: list[str]) -> list[str]:
            return [name for name in headings if files.name_key(name) not in numbers]

        more = self._read_table(source, index=self.index, text=text)
        with files.reading(self.inputs[-1]):
            more = more[files.match_names(table.columns, more.columns, "column")]
        if not self.index:
            more.index = pd.RangeIndex(len(table) + 1, len(table) + len(more) + 1)
        both = pd.concat([table, more.set_axis(table.columns, axis=1)])
        both.attrs = table.attrs
        return both.rename_axis(table.index.name)

    def _upper(self, source: Any) -> pd.DataFrame:
        """The upper ends, with their rows named as the table's are."""
        upper = self._read_table(source, index=self.index, text=[0] if self.index is True else ())
        return upper if self.index else upper.set_axis(range(1, len(upper) + 1))

    def _has_names(self, table: pd.DataFrame, is_named: bool) -> bool:
        title, labels = table.index.name, table.index
        for label in [*labels[:1], *labels[-1:]]:
            if files.names_weights(label):
                raise InputError(f"The row {label!r} looks like weights, not an action. Delete it.")
        used = [self.spec.get(key) for key in ("rank_column", "grade_column")]
        used += [n for key in ("minimize", "free", "nominal") for n in as_names(self.spec.get(key))]
        if title and _is_among(title, pd.Index([name for name in used if name is not None])):
            return False
        if is_named or files.names_rows(title) or not all(map(str.isdecimal, labels)):
            return True
        numbers = np.array(labels, dtype=float)
        if (np.diff(numbers) == 1).all() or any(name != "0" and name[0] == "0" for name in labels):
            return True
        raise InputError(
            f"The first column, {title!r}, could hold names or scores. Say which: --name-column "
            f"{title!r} or --name-column none (name_column in a problem file)."
        )

    def _xmcda(self, path: Path) -> pd.DataFrame:
        content = files.read_xmcda(path)
        settings, self.remarks = problem_settings(
            content, self.spec.get("value"), graded="grade_levels" in self.spec
        )
        self.inputs += [path, *content.files]
        restrictions = [*settings["restrictions"], *as_names(self.spec.get("restrictions"))]
        self.spec = settings | self.spec | {"restrictions": restrictions}
        return settings["table"]

    def _rows(self, source: str | Path, key: str) -> pd.DataFrame:
        """A file of two columns. Its first row is a header unless it names an action."""
        both = key in ("prefer", "indifferent")
        rows = self._read_table(source, text=True, index=False, header=False, missing=False)
        if both:
            rows, own = without_people(rows, self.spec, key, partial(self._read_table, source))
            self.spec |= own
        if rows.shape[1] != 2:
            second = (
                "the worse one. Name any others as respondent and weight"
                if both
                else "its rank or grade"
            )
            raise InputError(
                f"{source} has {rows.shape[1]} columns, but needs two: an action, then {second}."
            )
        first = rows.iloc[0].tolist()
        names_action = any(_is_among(name, self.actions) for name in first[: 1 + both])
        if not names_action and (both or not _is_number(first[1])):
            if not both:
                _check_heading(first[1], key, source)
            rows = rows.iloc[1:, :: -1 if key == "prefer" and is_worse_first(first, source) else 1]
        if rows.empty:
            raise InputError(f"{source} has a header, but no rows below it.")
        self.labels.append((self.inputs[-1], rows.iloc[:, : 1 + both]))
        return rows

    def _by_action(self, source: Any, key: str) -> Any:
        if not isinstance(source, str | Path):
            return source
        rows = self._rows(source, key)
        cells = pd.Series(rows.iloc[:, 1].to_numpy(), rows.iloc[:, 0].to_numpy())
        if key == "grades" and "grade_levels" in self.spec:
            return cells
        numbers = {
            cell: files.parse_number(cell) if _is_number(cell) else cell or np.nan
            for cell in cells.unique()
        }
        return cells.map(numbers)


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


def _is_among(name: str, actions: pd.Index) -> bool:
    return name in actions or files.name_key(name) in map(files.name_key, actions.tolist())


def _is_number(text: str) -> bool:
    try:
        files.parse_number(text)
    except InputError:
        return False
    return True
