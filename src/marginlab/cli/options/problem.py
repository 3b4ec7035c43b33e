"""The options that describe a decision problem or a knapsack, and its model."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import Any

import marginlab as ml
from marginlab import files, multiobjective, preferences

from .words import NAMES, assignment, given_options, name_list, numbers

#: Options that mean something only for a table of actions.
TABLE_OPTIONS = (
    *("prefer", "indifferent", "ranking", "rank_column", "grades", "grade_column"),
    *("grade_levels", "ordinal", "value", "free", "nominal", "missing", "rankings", "name_column"),
    *("choice_set", "chosen", "respondent", "offer", "weight", "available", "differences"),
)
READING_OPTIONS = ("sheet", "decimal", "encoding")
#: Options that are keys of a problem file.
_PROBLEM_KEYS = (*TABLE_OPTIONS, *READING_OPTIONS, "upper", "scale", "minimize", "ignore", "assign")
_FILE: dict[str, Any] = {"type": Path, "metavar": "FILE"}


def add_problem_arguments(parser: argparse.ArgumentParser, only_grades: bool = False) -> None:
    said = parser.add_argument_group("preferences (book.xlsx#name picks a sheet)")
    if not only_grades:
        said.add_argument("--prefer", **_FILE, help="pairs, the better action first")
        said.add_argument("--indifferent", **_FILE, help="equally good pairs")
        said.add_argument("--ranking", **_FILE, help="actions and ranks, 1 the best")
        said.add_argument("--rank-column", metavar="NAME", help="the table's column of ranks")
    said.add_argument("--grades", **_FILE, help="actions and grades, higher better")
    said.add_argument("--grade-column", metavar="NAME", help="the table's column of grades")
    said.add_argument(
        "--grade-levels", type=name_list, metavar="WORST,…,BEST", help="if the grades are words"
    )
    said.add_argument(
        "--restrict",
        action="append",
        metavar="TEXT",
        help="such as 'price >= 20%%' or 'C4 <= 5*C3'; may be repeated",
    )

    if not only_grades:
        _add_survey_arguments(parser)

    table = parser.add_argument_group("criteria")
    add_column_arguments(table)
    table.add_argument("--free", **NAMES, help="where the weight may have either sign")
    table.add_argument("--nominal", **NAMES, help="whose levels have no order")
    table.add_argument("--missing", choices=["range"], help="a gap spans its column's range")
    table.add_argument("--name-column", metavar="NAME", help="names the actions; none numbers them")
    table.add_argument("--upper", **_FILE, help="upper ends of interval scores")
    table.add_argument("--scale", help="range (default), none, or divisors: price=5000,time=60")
    table.add_argument("--value", help="linear (default), piecewise:SEGMENTS or choquet:ORDER")
    add_reading_arguments(table)

    model = parser.add_argument_group("model")
    model.add_argument(
        "--norm", help="on the weights: 2 (default), 1, inf, any q >= 1, or group[:A,B;C,D]"
    )
    model.add_argument("--C", "-C", help="a soft margin: the price of a shortfall, or auto")
    model.add_argument("--p", help="the power of each shortfall (default 1)")
    model.add_argument("--loss", help="with --C: hinge (default), huber, logistic or ramp")
    model.add_argument("--solver", help="see `marginlab solvers`; chosen if left out")
    model.add_argument("--time-limit", metavar="SECONDS")


def add_column_arguments(group: Any) -> None:
    group.add_argument("--minimize", "--minimise", **NAMES, help="where less is better")
    group.add_argument("--ignore", **NAMES, help="columns to leave out")
    group.add_argument(
        "--ordinal", action="append", metavar="NAME=WORST,…,BEST", help="a column's levels"
    )


def add_reading_arguments(group: Any) -> None:
    group.add_argument("--sheet", help="the table's sheet, in a workbook")
    group.add_argument("--decimal", choices=[".", ","], help="if the numbers leave it unclear")
    group.add_argument("--encoding", help="for text in an unusual code page")


def add_capacity_argument(group: Any) -> None:
    meaning = "the table lists items, to be chosen within these limits"
    group.add_argument("--capacity", metavar="NAME=LIMIT,…", help=meaning)


def _add_survey_arguments(parser: argparse.ArgumentParser) -> None:
    many = parser.add_argument_group("many people's choices and rankings")
    for option, meaning in (
        ("--chosen", "marks the chosen offer, or names it"),
        ("--choice-set", "names each offer's choice set; in wide form, optional"),
        ("--respondent", "names who chose; also in a file of pairs"),
        ("--offer", "labels the offers of a set"),
        ("--weight", "says how many times a set or a pair counts"),
        ("--available", "says which offers could be chosen"),
    ):
        many.add_argument(option, metavar="NAME", help=f"the column that {meaning}")
    many.add_argument(
        "--differences", action="store_true", default=None, help="a row is one offer minus another"
    )
    many.add_argument("--rankings", **_FILE, help="a row for each person, or a PrefLib file")


def reading_options(arguments: argparse.Namespace) -> dict[str, Any]:
    return {key: getattr(arguments, key) for key in READING_OPTIONS}


def load_knapsack(source: Path, arguments: argparse.Namespace) -> ml.Knapsack | None:
    """None if neither the file nor the options give a capacity."""
    reading = reading_options(arguments)
    if arguments.capacity is None and not multiobjective.is_knapsack(source, **reading):
        return None
    capacity = numbers(arguments.capacity) if arguments.capacity else None
    if isinstance(capacity, list):
        if len(capacity) != 1:
            raise ml.InputError("Name each capacity's column, as in --capacity cost=100,hours=40.")
        capacity = capacity[0]
    return ml.read_knapsack(source, capacity, ignore=arguments.ignore, **reading)


def load_problem(source: Path, arguments: argparse.Namespace) -> preferences.ProblemFile:
    """The problem that ``source`` and the options describe. Options override a TOML file."""
    given = given_options(arguments)
    spec = {key: given[key] for key in _PROBLEM_KEYS if key in given}
    if "restrict" in given:
        spec["restrictions"] = given["restrict"]
    if "ordinal" in given:
        spec["ordinal"] = {
            name: name_list(levels) for name, levels in map(assignment, given["ordinal"])
        }
    if "=" in given.get("scale", ""):
        spec["scale"] = numbers(given["scale"])

    loaded = ml.read_problem(source, **spec)
    settings = model_settings(arguments)
    if settings.get("solver", loaded.settings.get("solver")) != loaded.settings.get("solver"):
        loaded.settings.pop("options", None)  # they were written for the file's own solver
    loaded.settings.update(settings)
    for remark in loaded.remarks:
        print(f"marginlab: {remark}", file=sys.stderr)
    return loaded


def model_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    """The model's options that were given, as ``learn_weights`` takes them."""
    given = given_options(arguments)
    settings: dict[str, Any] = {
        key: given[key] for key in ("norm", "loss", "solver") if key in given
    }
    for key in {"C", "p", "time_limit"} & given.keys():
        settings[key] = (
            "auto" if files.name_key(given[key]) == "auto" else files.parse_number(given[key])
        )
    return settings
