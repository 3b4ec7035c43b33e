"""The keys of a problem file that speak of many people: choices, rankings and who stated a pair."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from marginlab import files
from marginlab.errors import InputError

from ..problems.problem import DecisionProblem
from ..problems.statements import pair_columns
from ..surveys.choices import choice_problem, label_columns
from ..surveys.rankings import is_preflib

#: Each of these keys names a column.
COLUMN_KEYS = ("choice_set", "chosen", "respondent", "offer", "weight", "available")
_NOT_WITH_CHOICES = ("prefer", "indifferent", "ranking", "grades", "grade_levels", "upper")


def has_choices(spec: dict[str, Any]) -> bool:
    by_person = "respondent" in spec and spec.keys() & {"rank_column", "grade_column"}
    own = spec.keys() & {"choice_set", "chosen", "rankings", "offer", "available"}
    return bool(by_person or own or spec.get("differences") or is_preflib(spec.get("table")))


def read_choices(
    spec: dict[str, Any],
    settings: dict[str, Any],
    read: Callable[..., pd.DataFrame],
    actions: Callable[[], pd.DataFrame],
    locate: Callable[[Any], Path],
) -> DecisionProblem:
    """``read`` reads any table, ``actions`` the table of actions, and ``locate`` finds an input."""
    if stray := [key for key in _NOT_WITH_CHOICES if key in spec]:
        raise InputError(f"Choices and many people's rankings cannot be combined with {stray[0]}.")
    roles = {key: spec[key] for key in COLUMN_KEYS if key in spec}
    if "rank_column" in spec:
        roles["rank"] = spec["rank_column"]
    if is_preflib(spec["table"]):
        return choice_problem(locate(spec["table"]), **roles, **settings)
    if (source := spec.get("rankings")) is not None:
        rankings = locate(source) if is_preflib(source) else read(source, index=False, text=True)
        return choice_problem(actions(), rankings=rankings, **roles, **settings)

    text = label_columns(roles, spec.get("ignore"))
    frame = read(spec["table"], sheet=spec.get("sheet"), index=False, text=text)
    if "grade_column" in spec:
        if roles.keys() & {"chosen", "rank"}:
            raise InputError("Give only one of chosen, rank_column and grade_column.")
        name = files.match_names([spec["grade_column"]], frame.columns, "column")[0]
        if frame[name].dtype.kind == "f" and not frame[name].dropna().isin([0, 1]).all():
            roles["rank"], frame[name] = name, frame[name].rank(method="dense", ascending=False)
        else:
            roles["chosen"] = name
    how = {"ignore": spec.get("ignore", ()), "differences": spec.get("differences", False)}
    return choice_problem(frame, **roles, **how, **settings)


def without_people(
    rows: pd.DataFrame, spec: dict[str, Any], key: str, read: Callable[..., pd.DataFrame]
) -> tuple[pd.DataFrame, Any]:
    """A file of pairs, header included, without its respondents and weights; and those by key.

    ``rows`` is all text, so ``read`` reads the file again for the weights.
    """
    headings, found = rows.iloc[0].tolist(), {}
    respondent, weight = pair_columns(headings, spec.get("respondent"), spec.get("weight"))
    if respondent is not None:
        found[f"{key}_respondents"] = rows.pop(headings.index(respondent))[1:].rename(respondent)
    if weight is not None:
        if f"{key}_weights" in spec:
            raise InputError(f"Give {key}_weights or the column {weight!r}, not both.")
        del rows[headings.index(weight)]
        table = read(index=False, missing=False, text=lambda names: set(names) - {weight})
        found[f"{key}_weights"] = table[weight]
    return rows, found
