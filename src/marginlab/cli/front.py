"""``marginlab front``: the Pareto front of a knapsack, a table or a Pyomo model."""

import argparse
import runpy
from pathlib import Path
from typing import Any

import marginlab as ml
from marginlab import files, multiobjective

from .output import print_json
from .problem_arguments import READING_OPTIONS, load_problem
from .report_arguments import add_report_arguments, check_report, write_report
from .words import assignment, given_options, name_list, refuse_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source",
        metavar="FILE",
        help="a knapsack, a table of actions, or FILE.py:NAME, which runs that file and takes its "
        "Pyomo model, or the function that builds one",
    )
    what = parser.add_argument_group("objectives")
    names: dict[str, Any] = {"type": name_list, "action": "extend", "metavar": "A,B"}
    what.add_argument("--objectives", **names, help="those to use; all by default")
    what.add_argument("--minimize", "--minimise", **names, help="where less is better")
    what.add_argument("--ignore", **names, help="columns that are no objectives")
    what.add_argument(
        "--ordinal", action="append", metavar="NAME=WORST,…,BEST", help="a column's levels"
    )
    what.add_argument(
        "--capacity",
        metavar="NAME=LIMIT,…",
        help="the table lists items, to be chosen within these limits",
    )
    what.add_argument("--sheet", help="the table's sheet, in a workbook")
    what.add_argument("--decimal", choices=[".", ","], help="if the numbers leave it unclear")
    what.add_argument("--encoding", help="for text in an unusual code page")
    search = parser.add_argument_group("search")
    search.add_argument("--solver", help="see `marginlab solvers`; chosen if left out")
    search.add_argument("--time-limit", metavar="SECONDS", help="then give the points so far")
    search.add_argument(
        "--resolution", metavar="SHARE", help="settle for an approximation, such as 1%%"
    )
    output = parser.add_argument_group("output")
    output.add_argument("--json", action="store_true", help="print JSON instead of a table")
    output.add_argument("--top", type=int, default=15, metavar="N", help="the points to print")
    output.add_argument(
        "--output", "-o", type=Path, metavar="FILE", help="write all to .csv, .xlsx or .json"
    )
    add_report_arguments(output)


def run(arguments: argparse.Namespace) -> int:
    """After Ctrl-C the points so far are printed and written, and the exit code is 130."""
    from marginlab.preferences import display

    given = given_options(arguments)
    source, inputs = _read(arguments)
    if path := arguments.output:
        files.check_output(path, inputs)
        if path.suffix.lower() not in files.TABLE_SUFFIXES:
            raise ml.InputError(f"{path} must end in {', '.join(files.TABLE_SUFFIXES)}.")
    check_report(arguments, inputs)
    settings: dict[str, Any] = {
        key: files.parse_number(given[key]) for key in ("time_limit", "resolution") if key in given
    }
    if not isinstance(source, ml.DecisionProblem):
        settings["minimize"] = arguments.minimize
    shown = max(arguments.top, 1)
    with ml.progress():
        front = ml.pareto_front(source, arguments.objectives, solver=arguments.solver, **settings)
        result = front.to_dict() if arguments.json else front.sections(shown)
    if path:  # first, so that a closed pipe cannot cost the result
        ml.write_tables(path, front.tables(), inputs=inputs)
    if isinstance(result, dict):
        print_json(result)
    else:
        print(display.text_of(result))
    write_report(front, arguments, inputs, top=shown)
    return 130 if front.stopped == multiobjective.INTERRUPTED else 0


def _read(arguments: argparse.Namespace) -> tuple[Any, list[Path]]:
    """The source, and the files that were read."""
    given, path = given_options(arguments), Path(arguments.source)
    script, _, name = arguments.source.rpartition(":")
    if path.suffix.lower() == ".py":
        raise ml.InputError(f"Name the model in that file, as in {path}:model. The file is run.")
    if script.lower().endswith(".py"):
        refuse_options(given, ("ignore", "ordinal", "capacity"), "is for a table, not a model")
        return _model(Path(script), name), [Path(script)]
    reading = {key: given.get(key) for key in READING_OPTIONS}
    if "capacity" not in given and not multiobjective.is_knapsack(path, **reading):
        loaded = load_problem(path, arguments)
        return loaded.problem, loaded.inputs
    refuse_options(given, ["ordinal"], "is for a table of actions, not a knapsack")
    capacity = _capacity(given["capacity"]) if "capacity" in given else None
    return ml.read_knapsack(path, capacity, ignore=arguments.ignore, **reading), [path]


def _capacity(text: str) -> Any:
    if "=" not in text:
        return files.parse_number(text)
    parts = text.split(";") if ";" in text else name_list(text)
    return {name: files.parse_number(limit) for name, limit in map(assignment, parts)}


def _model(path: Path, name: str) -> Any:
    try:
        found = runpy.run_path(str(path))[name]
        return found if hasattr(found, "is_constructed") else found()
    except Exception as error:
        raise ml.InputError(f"{path} gave no model {name!r}: {error!r}") from error
