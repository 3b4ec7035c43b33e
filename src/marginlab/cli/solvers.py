"""``marginlab solvers``: which solvers are installed, and what each takes."""

import argparse
from typing import Any

from .options.results import add_json_argument
from .output import print_json, print_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_json_argument(parser)


def run(arguments: argparse.Namespace) -> None:
    from marginlab.solving import SOLVERS, ProblemClass

    entries: dict[str, dict[str, Any]] = {
        solver.name: {
            "version": solver.version,
            "classes": [str(kind) for kind in ProblemClass if kind in solver.classes],
            "install": None if solver.version else solver.advice,
        }
        for solver in SOLVERS.values()
    }
    if arguments.json:
        print_json(entries)
        return
    rows = [
        (name, entry["version"] or "not installed", ", ".join(entry["classes"]))
        for name, entry in entries.items()
    ]
    print_table(["solver", "version", "takes"], rows)
    print()
    for solver in SOLVERS.values():
        if not solver.version:
            print(f"To get {solver.name}: {solver.advice}")
    print("Any other solver that Pyomo knows, such as baron or mosek, works by its name there.")
