"""``marginlab sort``: a table with graded examples in, a grade for each other action out."""

import argparse
import inspect
from pathlib import Path
from typing import Any

import marginlab as ml
from marginlab import preferences

from .options.problem import add_problem_arguments, load_problem
from .options.results import add_output_arguments, check_outputs, present, write_report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source",
        type=Path,
        metavar="TABLE",
        help="a table in which some actions have a grade, a TOML problem file, or XMCDA",
    )
    parser.add_argument(
        "--assign", type=Path, metavar="FILE", help="a table of further actions to sort"
    )
    add_problem_arguments(parser, only_grades=True)
    add_output_arguments(parser, "the grades")


def run(arguments: argparse.Namespace) -> None:
    loaded = load_problem(arguments.source, arguments)
    if others := loaded.settings.keys() - inspect.signature(ml.learn_sorting).parameters.keys():
        raise ml.InputError(f"{min(others)} is for marginlab weights, and has no use in sorting.")
    check_outputs(arguments, inputs := loaded.inputs)
    with ml.progress():
        sorting = ml.learn_sorting(loaded.problem, **loaded.settings)
    present([sorting], sorting.to_dict, lambda: _tables(sorting), arguments, inputs)
    write_report(sorting, arguments, inputs, top=arguments.top, time_limit=sorting.time_limit)


def _tables(sorting: Any) -> dict[str, Any]:
    summary = preferences.summary
    tables = {"grades": sorting.table(), "thresholds": sorting.thresholds}
    tables |= {title.lower(): table for title, table in summary.value_tables(sorting).items()}
    return tables | {"weights": summary.weights_table(sorting).rename(index=str)}
