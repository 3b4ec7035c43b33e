"""Where a result goes: to the screen as text or JSON, into a file of tables, and into a report."""

import argparse
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import marginlab as ml
from marginlab import files, preferences, report

from ..output import print_json


def add_json_argument(parser: Any) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON instead of tables")


def add_report_arguments(parser: Any) -> None:
    parser.add_argument(
        "--report", type=Path, metavar="FILE.html", help="write a page that a manager can read"
    )
    parser.add_argument("--title", metavar="TEXT", help="the report's title")


def add_output_arguments(parser: argparse.ArgumentParser, first_table: str) -> None:
    """The options of ``present``, and those of a report."""
    output = parser.add_argument_group("output")
    add_json_argument(output)
    output.add_argument("--top", type=_rows, default=15, metavar="N", help="rows of long tables")
    written = f"write all tables to .xlsx or .json, or {first_table} to .csv or .tsv"
    output.add_argument("--output", "-o", type=Path, metavar="FILE", help=written)
    add_report_arguments(output)


def _rows(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of rows")
    return max(int(text), 1)


def check_report(arguments: argparse.Namespace, inputs: list[Any]) -> None:
    """Refuse a bad path now, before the long work."""
    if arguments.report:
        report.check_report(arguments.report, inputs)
    elif arguments.title:
        raise ml.InputError("--title is the title of a report, so give --report FILE.html as well.")


def check_outputs(arguments: argparse.Namespace, inputs: list[Any]) -> None:
    if arguments.output:
        files.check_tables(arguments.output, inputs)
    check_report(arguments, inputs)


def present(
    results: Sequence[Any],
    document: Callable[[], Any],
    tables: Callable[[], dict[str, Any]],
    arguments: argparse.Namespace,
    inputs: list[Any],
) -> None:
    """Print the ``results``, or with --json their ``document``; with --output, write ``tables``."""
    with ml.progress():  # a result works out its analyses as they are read
        written = tables() if arguments.output else {}
        printed = document() if arguments.json else [r.sections(arguments.top) for r in results]
    # Neither a closed pipe nor a full disk may cost the result in the other place.
    try:
        if written:
            ml.write_tables(arguments.output, written, inputs=inputs)
    finally:
        if arguments.json:
            print_json(printed)
        else:
            print("\n\n".join(map(preferences.display.text_of, printed)))


def write_report(
    result: Any, arguments: argparse.Namespace, inputs: list[Any], **settings: Any
) -> None:
    """Write the page, if one was asked for."""
    if arguments.report:
        with ml.progress():
            report.write_report(
                result, arguments.report, title=arguments.title, inputs=inputs, **settings
            )
        print(f"Wrote the report {arguments.report}.", file=sys.stderr)
