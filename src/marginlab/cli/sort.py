"""``marginlab sort``: a table with graded examples in, a grade for each other action out."""

import argparse
import inspect
from pathlib import Path
from typing import Any

import marginlab as ml
from marginlab import files

from .output import print_json
from .problem_arguments import add_problem_arguments, load_problem
from .report_arguments import add_report_arguments, check_report, write_report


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
    output = parser.add_argument_group("output")
    output.add_argument("--json", action="store_true", help="print JSON instead of tables")
    output.add_argument("--top", type=int, default=15, metavar="N", help="rows of long tables")
    output.add_argument(
        "--output", "-o", type=Path, metavar="FILE", help="write .csv (the grades), .xlsx or .json"
    )
    add_report_arguments(output)


def run(arguments: argparse.Namespace) -> int:
    from marginlab.preferences import display

    loaded = load_problem(arguments.source, arguments)
    if others := loaded.settings.keys() - inspect.signature(ml.learn_sorting).parameters.keys():
        raise ml.InputError(f"{min(others)} is for marginlab weights, and has no use in sorting.")
    if arguments.output:
        files.check_output(arguments.output, loaded.inputs)
    check_report(arguments, loaded.inputs)
    shown = max(arguments.top, 1)
    with ml.progress():
        sorting = ml.learn_sorting(loaded.problem, **loaded.settings)
        # Possible grades are worked out as they are read, so they are read while progress shows.
        tables = _tables(sorting) if arguments.output else {}
        result: Any = sorting.to_dict() if arguments.json else sorting.sections(shown)

    if arguments.json:
        print_json(result)
    else:
        print(display.text_of(result))
    if arguments.output:
        ml.write_tables(arguments.output, tables, inputs=loaded.inputs)
    write_report(sorting, arguments, loaded.inputs, top=shown, time_limit=sorting.time_limit)
    return 0


def _tables(sorting: Any) -> dict[str, Any]:
    from marginlab.preferences import summary

    tables = {"grades": sorting.table(), "thresholds": sorting.thresholds}
    tables |= {title.lower(): table for title, table in summary.value_tables(sorting).items()}
    return tables | {"weights": summary.weights_table(sorting).rename(index=str)}
