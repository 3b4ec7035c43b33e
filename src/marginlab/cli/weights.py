"""``marginlab weights``: a table and preferences in, weights and a ranking out."""

import argparse
from pathlib import Path

from .problem_arguments import add_problem_arguments, load_problem


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source",
        type=Path,
        metavar="TABLE",
        help="a table whose first column names the actions, a TOML problem file, or XMCDA",
    )
    add_problem_arguments(parser)
    output = parser.add_argument_group("output")
    output.add_argument("--json", action="store_true", help="print JSON instead of tables")
    output.add_argument("--top", type=int, default=15, metavar="N", help="rows of long tables")
    output.add_argument(
        "--output", "-o", type=Path, metavar="FILE", help="write .csv (the ranking), .xlsx or .json"
    )


def run(arguments: argparse.Namespace) -> None:
    from marginlab.files import check_output, write_tables
    from marginlab.preferences import display, learn_weights
    from marginlab.solving import progress

    from .output import print_json

    loaded = load_problem(arguments.source, arguments)
    if arguments.output:
        check_output(arguments.output, loaded.inputs)
    with progress():
        fit = learn_weights(loaded.problem, **loaded.settings)

    if arguments.json:
        print_json(fit.to_dict())
    else:
        print(display.as_text(fit, max(arguments.top, 1)))
    if arguments.output:
        tables = {"ranking": display.ranking_table(fit), "weights": display.weights_table(fit)}
        write_tables(arguments.output, tables, inputs=loaded.inputs)
