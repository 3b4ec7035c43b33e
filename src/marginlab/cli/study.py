"""``marginlab study``: run a grid of instances, formulations and solvers, and compare them."""

import argparse
from pathlib import Path
from typing import Any

import marginlab as ml
from marginlab import study

from .options.instance import add_builder_argument, load_builders
from .options.words import given_options, name_list, refuse_options
from .output import print_json, print_table, progress_bar, remark

#: Options that replace keys of the study file.
_OVERRIDES = ("solvers", "time_limit", "gap", "repeats")
_FOR_RUNNING = ("builder", *_OVERRIDES, "scheduler", "fresh", "retry", "dry_run")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument(
        "source", nargs="?", type=Path, metavar="STUDY", help="a TOML file, or a folder of results"
    )
    source.add_argument(
        "--ready", action="store_true", help="every formulation on every installed solver"
    )
    add_builder_argument(parser)

    runs = parser.add_argument_group("runs")
    runs.add_argument(
        "--solvers", type=name_list, metavar="A,B", help="in place of the study's own"
    )
    runs.add_argument("--time-limit", type=float, metavar="SECONDS", help="for each run")
    runs.add_argument("--gap", type=float, help="at which an integer search is done, such as 0.01")
    runs.add_argument("--repeats", type=int, metavar="N")
    runs.add_argument("--workers", type=int, metavar="N", help="runs at once (default: one a core)")
    runs.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    runs.add_argument("--fresh", action="store_true", help="repeat the runs that are stored")
    runs.add_argument(
        "--retry", action="store_true", help="repeat those that crashed or were killed"
    )
    runs.add_argument("--dry-run", action="store_true", help="check the study and count its runs")

    output = parser.add_argument_group("output")
    output.add_argument(
        "--output", "-o", type=Path, metavar="FOLDER", help="default: STUDY-results"
    )
    output.add_argument(
        "--by",
        type=name_list,
        default="problem_class",
        metavar="A,B",
        help="columns to group the summary by",
    )
    output.add_argument(
        "--compare",
        type=name_list,
        metavar="A,B",
        help="in place of the solvers: formulation, norm, or any setting or option",
    )
    output.add_argument("--measure", default="time", choices=("time", "iterations", "nodes"))
    output.add_argument(
        "--time",
        default="seconds",
        choices=("seconds", "solve_seconds", "total_seconds"),
        help="hand-over and solve (default); inside the solver; or with building too",
    )
    output.add_argument("--json", action="store_true", help="print JSON instead of tables")


def run(arguments: argparse.Namespace) -> None:
    source = arguments.source
    if source is not None and (source.is_dir() or source.suffix == ".jsonl"):
        given = {key: value for key, value in vars(arguments).items() if value}
        refuse_options(given, _FOR_RUNNING, "needs a study file, not its results")
        results = ml.read_results(source)
    elif (results := _run_study(arguments)) is None:
        return
    how = {key: getattr(arguments, key) for key in ("by", "time", "compare", "measure")}
    _print(results, results.summary(**how), arguments.json)
    written = results.write(arguments.output, **how)
    remark(f"Wrote {', '.join(path.name for path in written)} in {written[0].parent}")


def _run_study(arguments: argparse.Namespace) -> Any:
    overrides = {k: v for k, v in given_options(arguments).items() if k in _OVERRIDES}
    overrides["builders"] = load_builders(arguments.builder)
    source = arguments.source
    plan = ml.read_study(source, **overrides) if source else ml.ready_study(**overrides)
    folder = arguments.output or plan.folder
    # A wrong column is refused now, and not after hours of runs.
    study.check_comparison(plan.tasks, arguments.by, arguments.compare)
    if arguments.dry_run:
        if arguments.json:
            print_json({"runs": [dict(task.labels) for task in plan.tasks]})
        else:
            print(f"{len(plan):,} runs, to be stored in {folder}")
        return None

    remark(f"{len(plan):,} runs, stored in {folder}. If stopped, the same command resumes.")
    with progress_bar("", len(plan)) as advance:
        results = plan.run(
            folder,
            workers=arguments.workers,
            scheduler=arguments.scheduler,
            fresh=arguments.fresh,
            retry=arguments.retry,
            on_row=lambda _row, done, _total: advance(done),
        )
    if results.reused:
        remark(f"{len(plan):,} runs, {results.reused:,} of them stored already.")
    return results


def _print(results: Any, summary: Any, as_json: bool) -> None:
    if as_json:
        tables = {"summary": summary.reset_index(), "runs": results.table}
        print_json({name: study.as_records(table) for name, table in tables.items()})
        return
    print(study.headline(results), end="\n\n")
    shown = study.for_people(summary)
    print_table(list(shown), shown.to_numpy(object, na_value="").tolist())

    # A solver that took nothing is most likely not installed, which the summary cannot show.
    table = results.table
    idle = (table["status"] == "unsuitable").groupby(table["solver"]).transform("all")
    failed = table[idle | table.index.isin(results.failures().index)]
    if len(failed):
        kinds = failed.groupby(["solver", "status"], sort=False)["message"].agg(["size", "first"])
        print()
        cells = kinds.reset_index().to_numpy(object).tolist()
        print_table(["solver", "status", "runs", "for example"], cells)
