"""The necessary relation against one SciPy LP a pair; conflicts and ranges on large inputs."""

import time

import numpy as np
import pandas as pd
from scipy.optimize import linprog

import marginlab as ml
from harness import DATA, report, timed


def simulated(actions, criteria, pairs, noise=0.0):
    """A table, the scores that a simulated decision maker gives it, and some of their choices."""
    random = np.random.default_rng(7)
    table = pd.DataFrame(random.random((actions, criteria)))
    worth = table.to_numpy() @ random.dirichlet(np.ones(criteria))
    worth += noise * random.normal(size=actions)
    drawn = random.integers(actions, size=(pairs, 2))
    drawn = drawn[drawn[:, 0] != drawn[:, 1]]
    return table, worth, np.where(worth[drawn[:, :1]] > worth[drawn[:, 1:]], drawn, drawn[:, ::-1])


def necessary_relation(statements, sampled=3000):
    """SciPy is timed on a random sample of the ordered pairs, on which both must agree."""
    table, _, pairs = simulated(200, 8, statements)
    ours, necessary = timed(lambda: ml.robustness(ml.DecisionProblem(table, pairs)).necessary, 2)

    problem = ml.DecisionProblem(table, pairs)
    features, D = problem.midpoints, problem.differences().to_numpy()
    every = np.argwhere(~np.eye(len(table), dtype=bool))
    some = np.random.default_rng(0).permutation(every)[:sampled]
    start = time.perf_counter()
    least = [
        linprog(features[a] - features[b], -D, np.zeros(len(D)), np.ones((1, 8)), [1]).fun
        for a, b in some
    ]
    theirs = (time.perf_counter() - start) * len(every) / len(some)
    assert ((np.array(least) > -1e-9) == necessary.to_numpy()[*some.T]).all()
    report(
        f"Necessary relation, 200 actions, 8 criteria, {statements} preferences",
        f"{ours:.2f} s, {theirs / ours:.0f}× one SciPy LP a pair ({theirs:.0f} s, extrapolated "
        f"from {sampled:,} of {len(every):,})",
        "20×",
        theirs / ours >= 20,
    )


def large_conflict(noise):
    table, _, pairs = simulated(20_000, 100, 1_000_000, noise)
    problem = ml.DecisionProblem(table, pairs)
    seconds, conflict = timed(lambda: ml.conflicts(problem).irreducible)
    report(
        f"Irreducible conflict, 100 criteria, 1,000,000 pairs, noise {noise}",
        f"{seconds:.2f} s, {len(conflict)} statements",
        "about 1 s",
        seconds < 1.5,
    )


def large_table():
    table, worth, _ = simulated(100_000, 8, 0)
    problem = ml.DecisionProblem(table, grades=pd.Series(worth * 10).round())
    seconds, _ = timed(lambda: ml.robustness(problem).weight_ranges)
    report("Weight ranges, 100,000 graded actions, 8 criteria", f"{seconds:.2f} s")


def dutch_survey(limit=10):
    trips = pd.read_csv(DATA / "preferences/dutch_train_trips.csv", index_col=0)
    pairs = pd.read_csv(DATA / "preferences/dutch_train_pairs.csv")
    problem = ml.DecisionProblem(trips, pairs, minimize=trips.columns)
    found = ml.conflicts(problem, time_limit=limit)
    seconds, repair = timed(lambda: found.smallest_repair)
    report(
        f"Repair of the Dutch survey's {len(pairs):,} choices, limit {limit} s",
        f"{seconds:.1f} s, drops {len(repair)}, bound {found.lower_bound}",
    )
    seconds, spread = timed(lambda: ml.bootstrap(ml.learn_weights(problem, C=1)))
    report(
        f"Bootstrap of the Dutch survey, {spread.resamples} resamples",
        f"{seconds:.1f} s, {spread.held_out_share:.1%} of held-out pairs right",
    )


def main():
    for statements in (5, 20, 100):
        necessary_relation(statements)
    for noise in (0.0005, 0.05):
        large_conflict(noise)
    large_table()
    if DATA.is_dir():
        dutch_survey()


if __name__ == "__main__":
    main()
