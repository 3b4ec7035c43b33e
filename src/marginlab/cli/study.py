"""``marginlab study``: run a grid of instances, formulations and solvers, and compare them."""

import argparse
from pathlib import Path
from typing import Any

from .instance_arguments import add_builder_argument, load_builders

_FOR_RUNNING = (
    "builder",
    "solvers",
    "time_limit",
    "repeats",
    "scheduler",
    "fresh",
    "retry",
    "dry_run",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument(
        "source",
        nargs="?",
        type=Path,
        metavar="STUDY",
        help="a TOML file; or a folder of results, to report on",
    )
    source.add_argument(
        "--ready", action="store_true", help="every formulation on every installed solver"
    )
    add_builder_argument(parser)

    runs = parser.add_argument_group("runs")
    runs.add_argument("--solvers", metavar="A,B", help="in place of the study's own")
    runs.add_argument("--time-limit", type=float, metavar="SECONDS", help="for each run")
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
        "--by", default="problem_class", metavar="A,B", help="columns to group the summary by"
    )
    output.add_argument(
        "--time",
        default="seconds",
        choices=("seconds", "solve_seconds", "total_seconds"),
        help="hand-over and solve (default); inside the solver; or with building too",
    )
    output.add_argument("--json", action="store_true", help="print JSON instead of tables")


def run(arguments: argparse.Namespace) -> None:
    from marginlab.errors import InputError
    from marginlab.study import read_results

    source = arguments.source
    if source is not None and (source.is_dir() or source.suffix == ".jsonl"):
        for name in _FOR_RUNNING:
            if getattr(arguments, name):
                raise InputError(f"--{name.replace('_', '-')} needs a study file, not its results.")
        results = read_results(source)
    elif (results := _run_study(arguments)) is None:
        return
    by = _words(arguments.by)
    _print(results, by, arguments)
    written = results.write(arguments.output, by, arguments.time)
    _remark(f"Wrote {', '.join(path.name for path in written)} in {written[0].parent}")


def _run_study(arguments: argparse.Namespace) -> Any:
    import sys

    from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

    from marginlab.files import match_names
    from marginlab.study import COLUMNS, read_study, ready_study

    from .output import console, print_json

    given = {
        "solvers": _words(arguments.solvers or ""),
        "time_limit": arguments.time_limit,
        "repeats": arguments.repeats,
    }
    overrides = {key: value for key, value in given.items() if value not in (None, [])}
    overrides["builders"] = load_builders(arguments.builder)
    study = (
        ready_study(**overrides) if arguments.ready else read_study(arguments.source, **overrides)
    )
    folder = arguments.output or study.folder
    settings = {name for task in study.tasks for name in task.labels["settings"]}
    match_names(_words(arguments.by), [*COLUMNS, *settings], "column")  # now, not after hours
    if arguments.dry_run:
        if arguments.json:
            print_json({"runs": [dict(task.labels) for task in study.tasks]})
        else:
            print(f"{len(study):,} runs, to be stored in {folder}")
        return None

    _remark(f"{len(study):,} runs, stored in {folder}. If stopped, the same command resumes.")
    columns = Progress.get_default_columns()[1], MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(
        *columns, console=console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    ) as bar:
        line = bar.add_task("", total=len(study))
        results = study.run(
            folder,
            workers=arguments.workers,
            scheduler=arguments.scheduler,
            fresh=arguments.fresh,
            retry=arguments.retry,
            on_row=lambda _row, done, _total: bar.update(line, completed=done),
        )
    if results.reused:
        _remark(f"{len(study):,} runs, {results.reused:,} of them stored already.")
    return results


def _print(results: Any, by: list[str], arguments: argparse.Namespace) -> None:
    from marginlab.study import as_records, for_people, headline

    from .output import print_json, print_table

    summary = results.summary(by, arguments.time)
    if arguments.json:
        print_json(
            {"summary": as_records(summary.reset_index()), "runs": as_records(results.table)}
        )
        return
    print(headline(results), end="\n\n")
    shown = for_people(summary)
    print_table(list(shown), shown.to_numpy(object).tolist())

    # A solver that took nothing is most likely not installed, which the summary cannot show.
    table = results.table
    idle = (table["status"] == "unsuitable").groupby(table["solver"]).transform("all")
    failed = table[idle | table.index.isin(results.failures().index)]
    if len(failed):
        kinds = failed.groupby(["solver", "status"], sort=False)["message"].agg(["size", "first"])
        print()
        print_table(
            ["solver", "status", "runs", "for example"],
            kinds.reset_index().to_numpy(object).tolist(),
        )


def _words(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]


def _remark(text: str) -> None:
    from .output import console

    console(stderr=True).print(text)
