"""Every feature, through Python and the command line, at a small and a large size.

Most have no peer. Their times show where to look next, and what a user should expect to wait.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import marginlab as ml
import marginlab_models as mm
from harness import report, timed
from weights import instance


def decision(pairs, criteria, noise=0.0, **settings):
    table, prefer = instance(pairs, criteria, noise)
    named = np.unique(prefer)
    return ml.DecisionProblem(table.loc[named].add_prefix("c"), prefer, **settings)


def few_statements(actions, criteria=8):
    table, _ = instance(10 * actions, criteria)
    table = table[:actions].add_prefix("c")
    return ml.DecisionProblem(table, ranking=-table[:15].sum(axis=1))


def records(rows, columns):
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    return X, (X.iloc[:, :2].min(axis=1) + X.mean(axis=1) + rng.normal(0, 0.5, rows) > -0.5).rename(
        "class"
    )


def knapsack(items, objectives):
    numbers = np.random.default_rng(1).integers(1, 300, (objectives + 1, items))
    return ml.Knapsack(numbers[1:], numbers[0], numbers[0].sum() // 2)


def elicited(source):
    dialogue = ml.Elicitation(source, tolerance=0.01)
    ml.SimulatedDecisionMaker(dialogue, np.linspace(1, 2, len(dialogue.ranges))).play()


def row(work, call, sizes):
    """``sizes`` maps a description to a function that makes the argument of ``call``."""
    times = []
    for size, make in sizes.items():
        given = make()
        times.append(f"{size}: {timed(lambda given=given: call(given), 2)[0]:.2g} s")
    report(work, "; ".join(times))


def python(folder):
    noisy = {
        "100 pairs × 5": lambda: decision(100, 5, 0.5),
        "100,000 × 10": lambda: decision(100_000, 10, 0.5),
    }
    actions = {"20 actions": lambda: few_statements(20), "1,000": lambda: few_statements(1000)}
    labelled = {
        "300 records × 8": lambda: records(300, 8),
        "20,000 × 10": lambda: records(20_000, 10),
    }
    rows = {
        "100 × 5": lambda: decision(100, 5, 0.5).differences(),
        "20,000 × 20": lambda: decision(20_000, 20, 0.5).differences(),
    }
    row("build `soft_margin`", lambda D: mm.soft_margin(D, C=1), rows)
    row("build it and `ml.solve` it whole", lambda D: ml.solve(mm.soft_margin(D, C=1)), rows)
    row(
        "build it and export it as LP",
        lambda D: ml.export(mm.soft_margin(D, C=1), folder / "m.lp"),
        rows,
    )
    row('`C="auto"`', lambda problem: ml.learn_weights(problem, C="auto"), noisy)
    row("soft margin, ℓ3", lambda problem: ml.learn_weights(problem, 3, 1), noisy)
    row("soft margin, p = 2", lambda problem: ml.learn_weights(problem, C=1, p=2), noisy)
    for value in (ml.Piecewise(3), ml.Choquet(2)):
        sizes = {
            "100 pairs × 5": lambda v=value: decision(100, 5, 0.5, value=v),
            "100,000 × 10": lambda v=value: decision(100_000, 10, 0.5, value=v),
        }
        row(
            f"soft margin, {type(value).__name__}",
            lambda problem: ml.learn_weights(problem, C=1),
            sizes,
        )
    row("an irreducible conflict", lambda problem: ml.conflicts(problem).irreducible, noisy)
    row("rank acceptability", lambda problem: ml.robustness(problem).rank_acceptability, actions)
    row(
        "fit and write a report",
        lambda p: ml.write_report(ml.learn_weights(p), folder / "r.html"),
        actions,
    )
    row(
        "`ChoquetClassifier`, fit and predict",
        lambda d: ml.ChoquetClassifier().fit(*d).predict(d[0]),
        labelled,
    )
    row("`ChoquetClassifierCV`", lambda data: ml.ChoquetClassifierCV().fit(*data), labelled)
    row("`DeviationClassifier`", lambda data: ml.DeviationClassifier().fit(*data), labelled)
    sources = {
        "20 items × 3": lambda: knapsack(20, 3),
        "100,000 actions × 6": lambda: instance(10**6, 6)[0],
    }
    row("a simulated dialogue, to 1%", elicited, sources)


def command_line(folder):
    def run(words):
        subprocess.run(
            [Path(sys.executable).with_name("marginlab"), *words.split()],
            cwd=folder,
            check=True,
            capture_output=True,
        )

    def command(work, words, sizes):
        row(work, run, {size: lambda n=n: words.format(n=n) for size, n in sizes.items()})

    for n in (300, 20_000):
        pd.concat(records(n, 10), axis=1).to_csv(folder / f"r{n}.csv", index=False)
        table, pairs = instance(n, 10, 0.5)
        table.add_prefix("c").add_prefix("a", axis=0).to_csv(folder / f"t{n}.csv")
        ("a" + pd.DataFrame(pairs, columns=["better", "worse"]).astype(str)).to_csv(
            folder / f"p{n}.csv", index=False
        )
    rows, pairs = ({f"{n:,} {what}": n for n in (300, 20_000)} for what in ("records", "pairs"))
    problem = "t{n}.csv --prefer p{n}.csv --C 1"
    command("`marginlab weights --report`", f"weights {problem} --report r.html", pairs)
    command("`marginlab show`", f"show {problem}", pairs)
    command("`marginlab export`", f"export {problem} --output m.mps", pairs)
    command("`marginlab fit`, tuned in 5 folds", "fit r{n}.csv --output m{n}.json", rows)
    command("`marginlab predict`", "predict m{n}.json r{n}.csv", rows)
    command(
        "`marginlab elicit --simulate`",
        "elicit t{n}.csv --tolerance 0.01 --simulate 1,2,3,4,5,6,7,8,9,10",
        {"300 actions × 10": 300},
    )
    command("`marginlab reproduce`", "reproduce", {"without data": 0})


def main(names=()):
    with tempfile.TemporaryDirectory() as folder:
        for part in (python, command_line):
            if not names or part.__name__ in names:
                part(Path(folder))


if __name__ == "__main__":
    main(sys.argv[1:])
