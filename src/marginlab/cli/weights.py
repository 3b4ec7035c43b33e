"""``marginlab weights``: a table and preferences in, weights and a ranking out."""

import argparse
import sys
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
        help="a table whose first column names the actions, a TOML problem file, or XMCDA",
    )
    add_problem_arguments(parser)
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
        "--seed", type=int, default=0, help="for the draws of --robust and --report"
    )
    output = parser.add_argument_group("output")
    output.add_argument("--json", action="store_true", help="print JSON instead of tables")
    output.add_argument("--top", type=int, default=15, metavar="N", help="rows of long tables")
    output.add_argument(
        "--output", "-o", type=Path, metavar="FILE", help="write .csv (the ranking), .xlsx or .json"
    )
    add_report_arguments(output)


def run(arguments: argparse.Namespace) -> int:
    from marginlab.preferences import display

    loaded = load_problem(arguments.source, arguments)
    if arguments.output:
        files.check_output(arguments.output, loaded.inputs)
    check_report(arguments, loaded.inputs)
    shown = max(arguments.top, 1)
    with ml.progress():
        fit, analyses = _results(loaded.problem, loaded.settings, arguments)
        # The analyses are worked out as they are read, so they are read while progress shows.
        if arguments.json:
            document = fit.to_dict() if fit else {}
            document |= {name: result.to_dict() for name, result in analyses.items()}
        else:
            results = [*([fit] if fit else []), *analyses.values()]
            texts = [display.text_of(result.sections(shown)) for result in results]

    if arguments.json:
        print_json(document)
    else:
        print("\n\n".join(texts))
    if fit is None:
        write_report(analyses["conflicts"], arguments, loaded.inputs, top=shown)
        advice = "Drop statements, or allow some disagreement with --C auto"
        print(f"marginlab: No weights honour all the statements. {advice}.", file=sys.stderr)
        return 1
    if arguments.output:
        ml.write_tables(arguments.output, _tables(fit, analyses), inputs=loaded.inputs)
    write_report(
        fit,
        arguments,
        loaded.inputs,
        top=shown,
        analyses=[result for name, result in analyses.items() if name != "conflicts"],
        seed=arguments.seed,
        time_limit=loaded.settings.get("time_limit"),
    )
    return 0


def _results(
    problem: Any, settings: dict[str, Any], arguments: argparse.Namespace
) -> tuple[Any, dict[str, Any]]:
    """The fit and the analyses by name. There is no fit if --conflicts shows why not."""
    limit, analyses = settings.get("time_limit"), dict[str, Any]()
    if arguments.conflicts:
        analyses["conflicts"] = ml.conflicts(problem, time_limit=limit)
    try:
        fit = ml.learn_weights(problem, **settings)
    except ml.InconsistentPreferences:
        if not arguments.conflicts:
            raise
        return None, analyses
    if arguments.robust and fit.C is None:
        analyses["robustness"] = ml.robustness(problem, seed=arguments.seed, time_limit=limit)
    elif arguments.robust:
        analyses["bootstrap"] = ml.bootstrap(fit, seed=arguments.seed, time_limit=limit)
    return fit, analyses


def _tables(fit: Any, analyses: dict[str, Any]) -> dict[str, Any]:
    from marginlab.preferences import summary

    tables = {"ranking": summary.ranking_table(fit), "weights": summary.weights_table(fit)}
    tables |= {title.lower(): table for title, table in summary.value_tables(fit).items()}
    tables["weights"] = tables["weights"].rename(index=str)
    if result := analyses.get("robustness") or analyses.get("bootstrap"):
        tables["weight ranges"] = result.weight_ranges.rename(index=str).rename_axis("weight")
    return tables
