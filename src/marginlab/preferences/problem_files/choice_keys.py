"""The keys of a problem file that speak of many people's choices or rankings."""

from typing import Any

from marginlab import files
from marginlab.errors import InputError

from ..problems.problem import DecisionProblem
from ..surveys.choices import choice_problem, label_columns
from ..surveys.preflib import is_preflib, read_preflib
from .actions import ActionTable
from .source import Source
from .statement_files import BY_PAIR

#: Each of these keys names a column.
COLUMN_KEYS = ("choice_set", "chosen", "respondent", "offer", "weight", "available")
_NOT_WITH_CHOICES = ("prefer", "indifferent", "ranking", "grades", "grade_levels", "upper")


def has_choices(source: Source) -> bool:
    by_person = "respondent" in source.keys and source.given("rank_column", "grade_column")
    own = source.given("choice_set", "chosen", "rankings", "offer", "available")
    return bool(by_person or own or source.keys.get("differences")) or is_preflib(
        source.keys["table"]
    )


def read_choices(source: Source) -> DecisionProblem:
    keys, roles = source.keys, source.given(*COLUMN_KEYS)
    if stray := list(source.given(*_NOT_WITH_CHOICES, *BY_PAIR, "assign")):
        raise InputError(f"Choices and many people's rankings cannot be combined with {stray[0]}.")
    if "rank_column" in keys:
        roles["rank"] = keys["rank_column"]
    if is_preflib(keys["table"]) or "rankings" in keys:
        table = (
            _rankings(source, "table") if is_preflib(keys["table"]) else ActionTable(source).table
        )
        rankings = _rankings(source, "rankings") if "rankings" in keys else None
        return choice_problem(table, rankings=rankings, **roles, **source.settings())

    text = label_columns(roles, keys.get("ignore"))
    frame = source.read(keys["table"], sheet=keys.get("sheet"), index=False, text=text)
    if "grade_column" in keys:
        if roles.keys() & {"chosen", "rank"}:
            raise InputError("Give only one of chosen, rank_column and grade_column.")
        name = files.match_names([keys["grade_column"]], frame.columns, "column")[0]
        if frame[name].dtype.kind == "f" and not frame[name].dropna().isin([0, 1]).all():
            roles["rank"], frame[name] = name, frame[name].rank(method="dense", ascending=False)
        else:
            roles["chosen"] = name
    how = source.given("ignore", "differences") | source.settings()
    return choice_problem(frame, **roles, **how)


def _rankings(source: Source, key: str) -> Any:
    if is_preflib(name := source.keys[key]):
        return read_preflib(source.input(name), source.keys.get("encoding"))
    return source.read(name, index=False, text=True)
