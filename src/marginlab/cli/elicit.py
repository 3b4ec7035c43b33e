"""``marginlab elicit``: find the best action of a table or a knapsack, in a dialogue."""

from __future__ import annotations

import argparse
import inspect
import sys
from pathlib import Path
from typing import Any

import marginlab as ml
from marginlab import elicitation, files, preferences

from .options.problem import (
    TABLE_OPTIONS,
    add_capacity_argument,
    add_problem_arguments,
    load_knapsack,
    load_problem,
    model_settings,
    reading_options,
)
from .options.results import add_report_arguments, check_report, write_report
from .options.words import given_options, numbers, refuse_options
from .output import print_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source",
        type=Path,
        metavar="FILE",
        help="a table of actions, a TOML problem file, a knapsack, or a knapsack's saved dialogue",
    )
    talk = parser.add_argument_group("dialogue")
    talk.add_argument(
        "--tolerance", metavar="SHARE", help="stop at this regret, such as 1%%; default 0"
    )
    talk.add_argument(
        "--mistakes",
        metavar="SHARE",
        help="the share of answers that may be slips; default 10%%. "
        "A simulated decision maker makes this many, and by default none",
    )
    talk.add_argument(
        "--save",
        type=Path,
        metavar="FILE",
        help="save here, and resume from here; default NAME.dialogue.json",
    )
    talk.add_argument(
        "--paper", action="store_true", help="the paper's way: you improve on proposals"
    )
    talk.add_argument(
        "--simulate",
        metavar="WEIGHTS",
        help="a simulated decision maker's worth of one unit of each objective: 1,3,2 or a=1,b=3",
    )
    add_capacity_argument(talk)
    talk.add_argument(
        "--weights-solver", metavar="NAME", help="for the margin model, beside --solver"
    )
    talk.add_argument("--seed", type=int, help="for the choice of questions; default 0")
    talk.add_argument("--json", action="store_true", help="print the result as JSON")
    add_report_arguments(talk)
    page = parser.add_argument_group("in the browser")
    page.add_argument("--web", action="store_true", help="ask on a page, served to this machine")
    page.add_argument("--port", type=int, default=0, help="the page's port; by default a free one")
    page.add_argument("--no-browser", action="store_true", help="only print the page's address")
    add_problem_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    from .elicit_terminal import Terminal

    if arguments.paper and arguments.simulate:
        raise ml.InputError("A simulated decision maker only answers questions. Leave out --paper.")
    if arguments.web and arguments.simulate:
        raise ml.InputError("A simulation needs no page. Leave out --web or --simulate.")
    if not arguments.web and (arguments.port or arguments.no_browser):
        raise ml.InputError("--port and --no-browser go with --web.")
    with ml.progress():
        dialogue = _open(arguments)
    terminal = Terminal(dialogue, arguments.paper)
    if arguments.web:
        page = {key: getattr(arguments, key) for key in ("title", "paper", "port")}
        ml.ask_in_browser(dialogue, open_browser=not arguments.no_browser, **page)
    elif arguments.simulate is None:
        terminal.talk()
    else:
        slips = dialogue.mistakes if arguments.mistakes else 0.0
        worth = numbers(arguments.simulate)
        terminal.watch(ml.SimulatedDecisionMaker(dialogue, worth, slips, arguments.seed or 0))
    _finish(dialogue, arguments)


def _open(arguments: argparse.Namespace) -> ml.Elicitation:
    path, saved = arguments.source, arguments.source.suffix.lower() == ".json"
    # A simulation leaves no file unless asked, so that it never answers in a person's place.
    usual = path if saved else Path(f"{path.resolve().stem}.dialogue.json")
    save = arguments.save or (None if arguments.simulate else usual)
    source, settings, inputs = _read(arguments)
    for key in ("weights_solver", "seed", "tolerance", "mistakes"):
        if (given := getattr(arguments, key)) is not None:
            settings[key] = files.parse_number(given) if key in ("tolerance", "mistakes") else given
    if save is not None:
        files.check_output(save, inputs)
    if arguments.report or not arguments.web:  # the page has a title too
        check_report(arguments, [path, *inputs, save])
    if arguments.simulate and save and save.exists():
        raise ml.InputError(f"{save} exists, and a simulation is saved only to a new file.")
    earlier = path if saved else save if save and save.exists() else None
    if earlier is None:
        if arguments.simulate:
            settings.setdefault("mistakes", 0.0)
        return ml.Elicitation(source, autosave=save, **settings)
    dialogue = ml.Elicitation.load(earlier, source, autosave=save, **settings)
    print(f"Resumed after step {len(dialogue.history)}, from {earlier}.", file=sys.stderr)
    return dialogue


def _read(arguments: argparse.Namespace) -> tuple[Any, dict[str, Any], list[Path]]:
    """The source, the settings that go with it, and the files that were read."""
    path = arguments.source
    if path.suffix.lower() == ".json":  # a saved dialogue, which holds its knapsack
        return None, _knapsack_settings(arguments), []
    if (knapsack := load_knapsack(path, arguments)) is None:
        loaded = load_problem(path, arguments)
        taken = inspect.signature(ml.Elicitation).parameters
        if keys := [key for key in loaded.settings if key not in taken]:
            raise ml.InputError(f"A dialogue has no {keys[0]}, so leave it out of [fit].")
        return loaded.problem, loaded.settings, loaded.inputs

    settings = _knapsack_settings(arguments)
    if arguments.upper:
        reading = reading_options(arguments)
        del reading["sheet"]  # that is the knapsack's
        settings["upper"] = ml.read_table(arguments.upper, **reading).T
    return knapsack, settings, [path, arguments.upper]


def _knapsack_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    given = given_options(arguments)
    for_tables = (option for option in TABLE_OPTIONS if option != "value")
    refuse_options(given, for_tables, "is for a table of actions, not a knapsack")
    settings = model_settings(arguments)
    if "value" in given:
        settings["value"] = preferences.value_model(given["value"])
    if "scale" in given:
        settings["scale"] = numbers(given["scale"]) if "=" in given["scale"] else given["scale"]
    keys = {"minimize": "minimize", "restrict": "restrictions"}
    return settings | {key: given[option] for option, key in keys.items() if option in given}


def _finish(dialogue: ml.Elicitation, arguments: argparse.Namespace) -> None:
    with ml.progress():
        result = dialogue.to_dict() if arguments.json else elicitation.result_sections(dialogue)
    if dialogue.autosave is not None and dialogue.history:
        dialogue.save(dialogue.autosave)
        print(f"Saved in {dialogue.autosave}. The same command resumes it.\n", file=sys.stderr)
    if isinstance(result, dict):
        print_json(result)
    else:
        print(preferences.display.text_of(result))
    if arguments.report and arguments.simulate:
        title = arguments.title or "The recommended action"
        arguments.title = f"{title} (for a simulated decision maker)"
    write_report(dialogue, arguments, [arguments.source, dialogue.autosave])
