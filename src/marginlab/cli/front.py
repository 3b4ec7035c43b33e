"""``marginlab front``: the Pareto front of a knapsack, a table or a Pyomo model."""

import argparse
from pathlib import Path
from typing import Any

import marginlab as ml
from marginlab import files, multiobjective

from .options import problem
from .options.instance import import_file
from .options.results import add_output_arguments, check_outputs, present, write_report
from .options.words import NAMES, given_options, refuse_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source",
        metavar="FILE",
        help="a knapsack, a table of actions, or FILE.py:NAME, which runs that file and takes its "
        "Pyomo model, or the function that builds one",
    )
    what = parser.add_argument_group("objectives")
    what.add_argument("--objectives", **NAMES, help="those to use; all by default")
    problem.add_column_arguments(what)
    problem.add_capacity_argument(what)
    problem.add_reading_arguments(what)
    search = parser.add_argument_group("search")
    search.add_argument("--solver", help="see `marginlab solvers`; chosen if left out")
    search.add_argument("--time-limit", metavar="SECONDS", help="then give the points so far")
    search.add_argument(
        "--resolution", metavar="SHARE", help="settle for an approximation, such as 1%%"
    )
    add_output_arguments(parser, "the points")


def run(arguments: argparse.Namespace) -> int:
    """After Ctrl-C the points so far are printed and written, and the exit code is 130."""
    given = given_options(arguments)
    source, inputs = _read(arguments)
    check_outputs(arguments, inputs)
    settings: dict[str, Any] = {
        key: files.parse_number(given[key]) for key in ("time_limit", "resolution") if key in given
    }
    if not isinstance(source, ml.DecisionProblem):
        settings["minimize"] = arguments.minimize
    with ml.progress():
        front = ml.pareto_front(source, arguments.objectives, solver=arguments.solver, **settings)
    present([front], front.to_dict, front.tables, arguments, inputs)
    write_report(front, arguments, inputs, top=arguments.top)
    return 130 if front.stopped == multiobjective.INTERRUPTED else 0


def _read(arguments: argparse.Namespace) -> tuple[Any, list[Path]]:
    """The source, and the files that were read."""
    given, path = given_options(arguments), Path(arguments.source)
    script, _, name = arguments.source.rpartition(":")
    if path.suffix.lower() == ".py":
        raise ml.InputError(f"Name the model in that file, as in {path}:model. The file is run.")
    if script.endswith(".py"):
        refuse_options(given, ("ignore", "ordinal", "capacity"), "is for a table, not a model")
        return _model(script, name), [Path(script)]
    if (knapsack := problem.load_knapsack(path, arguments)) is None:
        loaded = problem.load_problem(path, arguments)
        return loaded.problem, loaded.inputs
    refuse_options(given, ["ordinal"], "is for a table of actions, not a knapsack")
    return knapsack, [path]


def _model(script: str, name: str) -> Any:
    module = import_file(script, "marginlab_model")
    try:
        found = getattr(module, name)
        return found if hasattr(found, "is_constructed") else found()
    except Exception as error:
        raise ml.InputError(f"{script} gave no model {name!r}: {error!r}") from error
