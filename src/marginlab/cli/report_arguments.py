"""``--report`` and ``--title``, for every command that can write a page on its result."""

import argparse
import sys
from pathlib import Path
from typing import Any

import marginlab as ml
from marginlab import report


def add_report_arguments(parser: Any) -> None:
    parser.add_argument(
        "--report", type=Path, metavar="FILE.html", help="write a page that a manager can read"
    )
    parser.add_argument("--title", metavar="TEXT", help="the report's title")


def check_report(arguments: argparse.Namespace, inputs: list[Any]) -> None:
    """Refuse a bad path now, before the long work."""
    if arguments.report:
        report.check_report(arguments.report, inputs)
    elif arguments.title:
        raise ml.InputError("--title is the title of a report, so give --report FILE.html as well.")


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
