"""``marginlab reproduce``: the papers' figures beside ours, with the errata."""

import argparse
import textwrap
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from marginlab import files

from ..options.results import add_json_argument
from ..output import print_json, print_table

#: Each part has a module, which is loaded only if it is asked for.
PARTS = {"weights": "carrizosa", "knapsack": "knapsack", "classifiers": "yan"}


@dataclass(frozen=True)
class Section:
    """A table of figures, and remarks on it. A part's ``reproduce`` returns a list of them."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    #: Errata, and what the figures show.
    notes: Sequence[str] = ()
    #: Whether our figures agree with the paper's, errata aside. None if it prints none.
    agrees: bool | None = None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("part", nargs="?", choices=PARTS, help="one part only; by default all")
    parser.add_argument(
        "--data", type=Path, metavar="DIR", help="a folder with pima.csv and australian.csv"
    )
    parser.add_argument("--figures", type=Path, metavar="DIR", help="draw the papers' figures here")
    add_json_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    """The exit code is 1 if one of our figures departs from a paper's, errata aside."""
    if arguments.figures:
        files.make_folder(arguments.figures)
    sections = []
    for part in [arguments.part] if arguments.part else PARTS:
        module = import_module(f"{__package__}.{PARTS[part]}")
        sections += (found := module.reproduce(data=arguments.data, figures=arguments.figures))
        for section in [] if arguments.json else found:
            verdict = {True: ": agrees with the paper", False: ": DIFFERS from the paper", None: ""}
            print_table(section.header, section.rows, section.title + verdict[section.agrees])
            print(*(textwrap.fill(note, 100) for note in section.notes), "", sep="\n")
    if arguments.json:
        print_json([asdict(section) for section in sections])
    return int(any(section.agrees is False for section in sections))
