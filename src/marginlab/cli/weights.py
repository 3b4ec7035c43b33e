"""``marginlab weights``: a table and preferences in, weights and a ranking out."""

import argparse
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import marginlab as ml
from marginlab import files, preferences

from .options.problem import add_problem_arguments, load_problem
from .options.results import add_output_arguments, check_outputs, present, write_report
from .options.words import share


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source",
        type=Path,
        metavar="TABLE",
        help="a table of actions, choice data, a TOML problem file, XMCDA, or a PrefLib file",
    )
    add_problem_arguments(parser)
    further = parser.add_argument_group("ellipsoids and integer models")
    further.add_argument("--uncertainty", help="with --upper: box (default) or ellipsoid")
    further.add_argument("--max-criteria", type=int, metavar="K", help="with --C: use at most K")
    further.add_argument("--gap", type=share, help="stop the search at this gap, such as 1%%")
    further.add_argument(
        "--accept-limit",
        action="store_true",
        default=None,
        help="when the time is up, take the best weights found",
    )
    analysis = parser.add_argument_group("analysis")
    analysis.add_argument(
        "--conflicts",
        action="store_true",
        help="name statements that cannot all hold, and the fewest to drop",
    )
    analysis.add_argument(
        "--robust",
        action="store_true",
        help="what all compatible weights agree on; with --C, bootstrap ranges",
    )
    analysis.add_argument(
        "--group", action="store_true", help="each respondent's weights, and a consensus"
    )
    analysis.add_argument(
        "--unit", metavar="NAME", help="give trade-offs in this criterion, such as a price"
    )
    analysis.add_argument(
        "--offers", type=Path, metavar="FILE", help="predict the shares of these new offers"
    )
    analysis.add_argument(
        "--seed", type=int, default=0, help="for the draws of --robust and --report"
    )
    add_output_arguments(parser, "the ranking (of a survey or a group, the weights)")


def run(arguments: argparse.Namespace) -> int:
    loaded = load_problem(arguments.source, arguments)
    further = ("uncertainty", "max_criteria", "gap", "accept_limit")
    loaded.settings |= {k: v for k in further if (v := getattr(arguments, k)) is not None}
    inputs = [*loaded.inputs, arguments.offers]
    check_outputs(arguments, inputs)
    with ml.progress():
        results = _results(loaded.problem, loaded.settings, arguments)
    shown = list(results.values())
    present(shown, lambda: _document(results), lambda: _tables(results), arguments, inputs)
    if list(results) == ["conflicts"]:
        write_report(results["conflicts"], arguments, inputs, top=arguments.top)
        advice = "Drop statements, or allow some disagreement with --C auto"
        print(f"marginlab: No weights honour all the statements. {advice}.", file=sys.stderr)
        return 1
    write_report(
        next(results[name] for name in ("survey", "group", "fit", "robustness") if name in results),
        arguments,
        inputs,
        top=arguments.top,
        analyses=[results[name] for name in ("robustness", "bootstrap") if name in results],
        seed=arguments.seed,
        time_limit=loaded.settings.get("time_limit"),
    )
    return 0


def _results(
    problem: Any, settings: dict[str, Any], arguments: argparse.Namespace
) -> dict[str, Any]:
    """The fit and the analyses by name, in the order in which they are printed."""
    how = {"seed": arguments.seed, "time_limit": settings.get("time_limit")}
    results: dict[str, Any] = {}
    if arguments.conflicts:
        results["conflicts"] = ml.conflicts(problem, time_limit=how["time_limit"])
    if arguments.robust and not problem.has_preference:
        return results | {"robustness": ml.robustness(problem, **how)}
    offers = arguments.offers and _read_offers(arguments, problem)
    group = _group(problem, settings) if arguments.group else None
    is_survey = problem.is_survey or arguments.unit is not None or offers is not None
    if group and not (is_survey or arguments.robust):
        return results | {"group": group}

    try:
        results = {"fit": (fit := _fit(problem, settings, bool(group)))} | results
    except ml.InconsistentPreferences:
        if not arguments.conflicts:
            raise
        return results
    if arguments.robust and fit.C is None:
        results["robustness"] = ml.robustness(problem, **how)
    elif arguments.robust:
        results["bootstrap"] = ml.bootstrap(fit, **how)
    if group:
        results["group"] = group
    if is_survey or fit.is_survey:
        given = {"unit": arguments.unit, "offers": offers, "refits": results.get("bootstrap")}
        results = {"survey": ml.analyse_survey(fit, group=group, **given, **how)} | results
    return results


def _fit(problem: Any, settings: dict[str, Any], in_group: bool) -> Any:
    """Many people seldom all agree. If they do not, and no C is given, they get a logit model."""
    if "C" in settings or not (in_group or problem.statements.pair_sets is not None):
        return ml.learn_weights(problem, **settings)
    if not settings.keys() & {"loss", "p"}:
        with suppress(ml.InconsistentPreferences):
            return ml.learn_weights(problem, **settings)
        settings = {"loss": "logistic", **settings}
    return ml.learn_weights(problem, C=preferences.survey_C(problem), **settings)


def _read_offers(arguments: argparse.Namespace, problem: Any) -> Any:
    """Its first column names the offers, unless it is a criterion."""
    reading = {key: getattr(arguments, key) for key in ("decimal", "encoding")}
    offers = files.read_table(arguments.offers, index=False, **reading)
    first = offers.columns[0]
    is_criterion = files.name_key(first) in map(files.name_key, problem.criteria.names)
    if problem.offers_in(offers) is offers and not is_criterion:
        offers = files.read_table(arguments.offers, **reading)
    else:
        offers.index += 1
    with files.reading(arguments.offers):
        problem.encode(problem.offers_in(offers))
    return offers


def _group(problem: Any, settings: dict[str, Any]) -> Any:
    if stray := settings.keys() & {"norm", "p"}:
        raise ml.InputError(f"The group's model has no {min(stray)}, so leave it out with --group.")
    return ml.learn_group(problem, **{k: v for k, v in settings.items() if v != "auto"})


def _document(results: dict[str, Any]) -> dict[str, Any]:
    documents = {name: result.to_dict() for name, result in results.items()}
    return documents.pop("fit", {}) | documents


def _tables(results: dict[str, Any]) -> dict[str, Any]:
    """The first is the one that a CSV file gets."""
    tables, summary = {}, preferences.summary
    if group := results.get("group"):
        tables["respondents"] = group.weights.rename(columns=str)
        tables |= {"spread": group.spread, "disagreement": group.disagreement.to_frame()}
    if fit := results.get("fit"):
        if not fit.problem.is_survey:
            tables["ranking"] = summary.ranking_table(fit)
        tables["weights"] = summary.weights_table(fit).rename(index=str)
        for title, table in summary.value_tables(fit).items():
            tables.setdefault(title.lower(), table)
    if survey := results.get("survey"):
        own = {"trade-offs": survey.trade_offs, "shares": survey.shares}
        tables |= {name: table for name, table in own.items() if table is not None}
    if result := results.get("robustness") or results.get("bootstrap"):
        if not fit:
            tables["first places"] = result.best_share.sort_values(ascending=False).to_frame()
        tables["weight ranges"] = result.weight_ranges.rename(index=str).rename_axis("weight")
    return tables
