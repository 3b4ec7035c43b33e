"""The command-line options that describe a decision problem and its model."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import marginlab as ml
from marginlab import files

from .words import assignment, given_options, name_list

if TYPE_CHECKING:
    from marginlab.preferences import ProblemFile


#: Options that mean something only for a table of actions.
TABLE_OPTIONS = (
    *("prefer", "indifferent", "ranking", "rank_column", "grades", "grade_column"),
    *("grade_levels", "ordinal", "value", "free", "nominal", "missing", "rankings", "name_column"),
    *("choice_set", "chosen", "respondent", "offer", "weight", "available", "differences"),
)
READING_OPTIONS = ("sheet", "decimal", "encoding")
#: Options that are keys of a problem file.
_PROBLEM_KEYS = (*TABLE_OPTIONS, *READING_OPTIONS, "upper", "scale", "minimize", "ignore", "assign")


def add_problem_arguments(parser: argparse.ArgumentParser, only_grades: bool = False) -> None:
    said = parser.add_argument_group("preferences (book.xlsx#name picks a sheet)")
    if not only_grades:
        said.add_argument(
            "--prefer", type=Path, metavar="FILE", help="pairs, the better action first"
        )
        said.add_argument("--indifferent", type=Path, metavar="FILE", help="equally good pairs")
        said.add_argument(
            "--ranking", type=Path, metavar="FILE", help="actions and ranks, 1 the best"
        )
        said.add_argument("--rank-column", metavar="NAME", help="the table's column of ranks")
    said.add_argument(
        "--grades", type=Path, metavar="FILE", help="actions and grades, higher better"
    )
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
    names: dict[str, Any] = {"type": name_list, "action": "extend", "metavar": "A,B"}
    table.add_argument("--minimize", "--minimise", **names, help="where less is better")
    table.add_argument("--free", **names, help="where the weight may have either sign")
    table.add_argument("--nominal", **names, help="whose levels have no order")
    table.add_argument("--missing", choices=["range"], help="a gap spans its column's range")
    table.add_argument("--ignore", **names, help="columns that are no criteria")
    table.add_argument(
        "--ordinal", action="append", metavar="NAME=WORST,…,BEST", help="a criterion's levels"
    )
    table.add_argument("--name-column", metavar="NAME", help="names the actions; none numbers them")
    table.add_argument("--upper", type=Path, metavar="FILE", help="upper ends of interval scores")
    table.add_argument("--scale", help="range (default), none, or divisors: price=5000,time=60")
    table.add_argument("--value", help="linear (default), piecewise:SEGMENTS or choquet:ORDER")
    table.add_argument("--sheet", help="the table's sheet, in a workbook")
    table.add_argument("--decimal", choices=[".", ","], help="if the numbers leave it unclear")
    table.add_argument("--encoding", help="for text in an unusual code page")

    model = parser.add_argument_group("model")
    model.add_argument(
        "--norm", help="on the weights: 2 (default), 1, inf, any q >= 1, or group[:A,B;C,D]"
    )
    model.add_argument("--C", "-C", help="a soft margin: the price of a shortfall, or auto")
    model.add_argument("--p", help="the power of each shortfall (default 1)")
    model.add_argument("--loss", help="with --C: hinge (default), huber, logistic or ramp")
    model.add_argument("--solver", help="see `marginlab solvers`; chosen if left out")
    model.add_argument("--time-limit", metavar="SECONDS")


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
    many.add_argument(
        "--rankings", type=Path, metavar="FILE", help="a row for each person, or a PrefLib file"
    )


def load_problem(source: Path, arguments: argparse.Namespace) -> ProblemFile:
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
        spec["scale"] = {
            name: files.parse_number(unit)
            for name, unit in map(assignment, name_list(given["scale"]))
        }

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
