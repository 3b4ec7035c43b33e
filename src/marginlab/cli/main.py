"""The ``marginlab`` program: finds the command, and turns errors into messages and exit codes."""

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

import marginlab as ml
from marginlab import __version__

COMMANDS = {
    "weights": "learn criteria weights and a ranking from a table and preferences",
    "sort": "learn thresholds from graded examples, and grade the other actions",
    "fit": "fit a Choquet classifier to a table, and save it",
    "predict": "classify a table with a saved model",
    "elicit": "find the best action by asking 'this or that?'",
    "front": "list the Pareto front of a knapsack, a table or a Pyomo model",
    "study": "compare solvers over a grid of instances",
    "show": "list the formulations, or print one's mathematics or an instance's size",
    "export": "write an instance as an LP, MPS or NL file",
    "reproduce": "print the papers' figures beside ours",
    "solvers": "list the solvers, and what each can solve",
}


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A console that lacks ω or a user's script must not cost them the result.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Loading the numerical libraries makes no garbage, and collecting takes a fifth of its time.
    gc.set_threshold(100_000)
    try:
        try:
            return _run(_parser(words[0] if words else None).parse_args(words))
        finally:
            sys.stdout.flush()  # a failure shows here, and not as Python exits
    except KeyboardInterrupt:
        print("\nmarginlab: stopped.", file=sys.stderr)
        return 130
    except BrokenPipeError:
        _discard_output()  # the reader (`head`, say) has left
        return 141
    except OSError as error:  # such as a full disk under `> file`
        _discard_output()
        place = f" ({error.filename})" if error.filename else ""
        print(f"marginlab: stopped: {error.strerror or error}{place}.", file=sys.stderr)
        return 1


def _discard_output() -> None:
    """Drop what cannot be written, or Python would complain again as it exits."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="marginlab",
        description="Criteria weights and Choquet classifiers by margin optimization.",
    )
    parser.add_argument("--version", action="version", version=f"marginlab {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name == chosen:
            module = import_module(f"marginlab.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


def _run(arguments: argparse.Namespace) -> int:
    try:
        return arguments.run(arguments) or 0
    except ml.MarginlabError as error:
        print(f"marginlab: {error}", file=sys.stderr)
        return 1
