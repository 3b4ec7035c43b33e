"""Run the ready study, and rewrite the tables of docs/solver-findings.md from it.

The rows are kept in the folder given as the argument, so a stopped run resumes. With
--extensions, only the models of that table are run, and the other tables stay.
"""

import argparse
import re
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from marginlab.report.page import cell
from marginlab.solving import SOLVERS, TOLERANCE, progress
from marginlab.study import ready_study
from marginlab.study.results.comparison import SHIFT, for_people, headline
from marginlab.study.results.table import PROBLEM

PAGE = Path(__file__).parents[1] / "docs" / "solver-findings.md"
#: The page is about the solvers that anyone can install.
COMMERCIAL = ("gurobi", "cplex", "xpress")
INSTALLED = [name for name, solver in SOLVERS.items() if solver.version and name not in COMMERCIAL]
#: Only our own adapters rescale, so these are the solvers that `solver=None` gets more out of.
EMBEDDED = [name for name in INSTALLED if SOLVERS[name].package and name != "highs_oa"]
#: By builder, the models that have a table of their own, as has any model under a group norm.
EXTENSIONS = {
    "ellipsoidal_margin": "ellipsoidal",
    "group_margin": "respondents",
    "ordered_margin": "ordered",
    "ramp_margin": "ramp",
    "ramp_m2": "ramp",
    "sparse_margin": "cardinality",
}


def extension(run):
    builder = run["formulation"].partition("(")[0]
    return "group norm" if run["norm"] == "group" else EXTENSIONS.get(builder)


def markdown(frame):
    rows = [frame.columns, ["---"] * frame.shape[1], *frame.to_numpy(object, na_value=None)]
    return "\n".join(f"| {' | '.join(map(cell, row))} |" for row in rows)


def setup(results):
    table = results.table
    solvers = table.groupby("solver", sort=False)["solver_version"].first()
    versions = ", ".join(f"{name} {version}" for name, version in solvers.items())
    machine = f"{table['hardware'].iloc[0]}; one run at a time."
    return f"- {headline(results)}\n- {machine}\n- {table['versions'].iloc[0]}.\n- {versions}."


def failures(results):
    failed = results.table.loc[results.failures().index]
    close = (failed["objective_error"] <= TOLERANCE) & (failed["violation"] <= TOLERANCE)
    kinds = failed.assign(close=close.fillna(False)).groupby(["solver", "problem_class", "status"])
    counts = kinds.agg(runs=("close", "size"), close=("close", "sum")).reset_index()
    return counts.rename(columns={"problem_class": "class", "close": "right but unproved"})


def default_choice(results):
    """`solver=None` beside the fastest solver of each problem, rescaled and polished alike."""
    times, runs = results.times(), results.table.set_index(PROBLEM)
    auto = runs[runs["solver"] == "auto"]
    rivals = times.drop(columns=["auto", *EMBEDDED]).fillna(np.inf)
    rivals.columns = rivals.columns.str.removesuffix(" helped")
    table = auto[["problem_class", "answered_by", "solved"]].assign(
        seconds=times["auto"], fastest=rivals.idxmin(axis=1), best=rivals.min(axis=1)
    )
    return table.assign(factor=(table["seconds"] + SHIFT) / (table["best"] + SHIFT))


def by_class(choices):
    def tally(names):
        return ", ".join(f"{name} {count}" for name, count in names.value_counts().items())

    def mean(factors):
        return round(float(np.exp(np.log(factors[np.isfinite(factors)]).mean())), 2)

    columns = {
        "problems": ("solved", "size"),
        "solved": ("solved", "sum"),
        "answered by": ("answered_by", tally),
        "fastest": ("fastest", tally),
        "mean factor": ("factor", mean),
    }
    return choices.groupby("problem_class").agg(**columns).rename_axis("class").reset_index()


def extension_tables(results):
    """By model and class, each solver's mean time, and how many it solved if not all."""
    results = results.select(solver=[*INSTALLED, "auto"])
    summary = results.summary(by=["model", "problem_class"])
    cells = [
        f"{run.mean_seconds:.2g}" + ("" if run.solved == run.problems else f" ({run.solved})")
        for run in summary.itertuples()
    ]
    table = pd.Series(cells, summary.index).unstack("solver").reindex(columns=results.solvers)
    table.insert(0, "problems", summary["problems"].groupby(["model", "problem_class"]).max())
    table = markdown(table.rename_axis(["model", "class"]).reset_index())
    return {"extensions": f"{table}\n\n{setup(results.select(solver=INSTALLED))}"}


def main_tables(results):
    raw, choices = results.select(solver=INSTALLED), default_choice(results)
    solved = results.summary(by=None)
    gains = [
        (name, *solved.loc[name, ["problems", "solved"]], solved.loc[f"{name} helped", "solved"])
        for name in EMBEDDED
    ]
    return {
        "setup": setup(raw),
        "summary": markdown(for_people(raw.summary())),
        "failures": markdown(failures(raw)),
        "help": markdown(
            pd.DataFrame(gains, columns=["solver", "problems", "solved alone", "with our help"])
        ),
        "default": markdown(by_class(choices)),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    usual = Path(tempfile.gettempdir(), "marginlab-findings")
    parser.add_argument("folder", nargs="?", default=usual)
    parser.add_argument("--extensions", action="store_true")
    folder, only_extensions = vars(parser.parse_args()).values()
    helped = [] if only_extensions else [{"solver": EMBEDDED, "name": "helped", "raw": False}]
    study = ready_study(solvers=[*INSTALLED, "auto", *helped])
    study.tasks = [task for task in study.tasks if extension(task.labels) or not only_extensions]
    with progress():
        results = study.run(folder, workers=1)
    table = results.table.assign(model=results.table.apply(extension, axis=1))
    parts = extension_tables(replace(results, table=table[table["model"].notna()]))
    if not only_extensions:
        parts |= main_tables(replace(results, table=table[table["model"].isna()]))

    def filled(match):
        if match[1] not in parts:
            return match[0]
        return f"<!-- {match[1]} -->\n\n{parts[match[1]]}\n\n<!-- end -->"

    page = re.sub(r"<!-- (\w+) -->.*?<!-- end -->", filled, PAGE.read_text("utf-8"), flags=re.S)
    PAGE.write_text(page, "utf-8")
    results.write()
    print(f"Rewrote the tables of {PAGE}. The rows and the report are in {folder}.")


if __name__ == "__main__":
    main()
