"""``learn_weights`` beside its peers, from DataFrame to weights. Name parts to run only those."""

import math
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import marginlab as ml
import weights_peers as peers
from harness import DATA, isolated, report, timed

NORMS = {2: "ℓ2", 1: "ℓ1", math.inf: "ℓ∞"}
#: A peer that has not finished after this long is reported as taking at least this long.
CAP = 100


def instance(pairs, criteria=20, noise=0.0, kind="uniform", seed=2027):
    """A table, and pairs ordered by a simulated decision maker whose errors have this spread."""
    rng, actions = np.random.default_rng(seed), max(pairs // 10, min(pairs, 1000))
    scores = rng.random((actions, criteria))
    if kind == "correlated":
        scores = 0.25 * scores + rng.random((actions, 1))
    elif kind == "integer":
        scores = np.floor(4 * scores)
    value = scores @ rng.uniform(0.2, 1, criteria)
    chosen = rng.integers(0, actions, (pairs + pairs // 5, 2))
    lead = (value[chosen[:, 0]] - value[chosen[:, 1]]) / value.std() + noise * rng.normal(
        size=len(chosen)
    )
    keep = (chosen[:, 0] != chosen[:, 1]) & (np.abs(lead) > 0.01)
    return pd.DataFrame(scores), np.where(lead[:, None] > 0, chosen, chosen[:, ::-1])[keep][:pairs]


def ours(table, pairs, norm, C):
    return ml.learn_weights(ml.DecisionProblem(table, pairs), norm, C).raw_weights.to_numpy()


def measure(rival, settings, norm, C, *extra):
    """Seconds and weights, after a small call that pays for imports."""
    rival(*instance(400, noise=0.3 * bool(C)), norm, C and 0.01, *extra)
    data = instance(**settings)
    return timed(lambda: rival(*data, norm, C, *extra), budget=1.0)


def compare(work, settings, norm, C, rivals, memory=None, cap=CAP):
    """One row for each group of rivals: our time against the fastest of them that is accurate."""
    (seconds, w), megabytes = isolated(measure, ours, settings, norm, C, cap=600)
    D = peers.differences(*instance(**settings))
    reached = peers.objective(D, w, norm, C)
    if memory:
        report(f"{work}: peak memory", f"{megabytes:.0f} MB", f"< {memory} MB", megabytes < memory)
    for group, (target, variants) in rivals.items():
        best, name, limit = math.inf, "", cap
        for label, rival, *extra in variants:
            outcome, peak = isolated(measure, rival, settings, norm, C, *extra, cap=limit + 6)
            if outcome is None or outcome[1] is None:
                continue
            theirs = peers.objective(D, outcome[1], norm, C)
            # liblinear has no cone, so it may do better where a weight wants to be negative.
            assert reached <= theirs * (1 + 1e-6) or outcome[1].min() < -1e-9, (work, label)
            if theirs <= reached * (1 + 1e-4) and outcome[0] < best:
                best, name, limit = (
                    outcome[0],
                    f"{label}, {peak:.0f} MB",
                    min(limit, 1.2 * outcome[0] + 2),
                )
        ratio = min(best, cap) / seconds
        theirs = f"{best:.3g} s ({name})" if name else f"none done in {cap} s"
        report(
            work,
            f"{seconds:.3g} s; {group} {theirs}: {'' if name else '> '}{ratio:.1f}×",
            f"{target}×",
            ratio >= target,
        )


def cvxpy(*solvers):
    return [(solver, peers.cvxpy, solver) for solver in solvers]


def direct(norm):
    return [("PIQP dense", peers.piqp_dense), *[("HiGHS", peers.highs_simplex)] * (norm != 2)]


LIBLINEAR = [(f"tol {tolerance:g}", peers.liblinear, tolerance) for tolerance in (1.0, 0.1, 0.01)]


def paper():
    import cvxpy as cp

    from marginlab.cli.reproduce.carrizosa import PREFER, TABLE, example

    def in_cvxpy(solver):
        levels = TABLE["C1"].to_numpy()[:, None] == np.array(["High", "Average", "Low"])
        scores = np.c_[levels, TABLE[["C2", "C3", "C4"]].to_numpy()]
        rows = TABLE.index.get_indexer(np.ravel(PREFER))
        w = cp.Variable(6, nonneg=True)
        constraints = [(scores[rows[::2]] - scores[rows[1::2]]) @ w >= 1, w[:2] >= w[1:3]]
        cp.Problem(cp.Minimize(cp.sum_squares(w)), constraints).solve(solver)
        return w.value / w.value.sum()

    seconds, weights = timed(lambda: ml.learn_weights(example()).weights)
    best, theirs = min(
        (timed(lambda s=s: in_cvxpy(s)) for s in ("PIQP", "CLARABEL", "OSQP")),
        key=lambda run: run[0],
    )
    assert np.allclose(weights, theirs, atol=1e-3)
    report(
        "the paper's example",
        f"{1e3 * seconds:.2f} ms; CVXPY {1e3 * best:.2f} ms: {best / seconds:.2f}×",
        "1×",
        seconds <= best,
    )


def small():
    for norm, name in NORMS.items():
        rivals = {"CVXPY": (1, cvxpy("PIQP dense", "PIQP", "CLARABEL"))}
        compare(f"hard, 2,000 × 20, {name}", {"pairs": 2000}, norm, None, rivals)
    compare(
        "soft, 2,000 × 20",
        {"pairs": 2000, "noise": 0.5},
        2,
        1.0,
        {"CVXPY": (2, cvxpy("PIQP", "CLARABEL"))},
    )


def hard():
    for norm, name in NORMS.items():
        rivals = {"CVXPY": (30, cvxpy("PIQP dense", "PIQP")), "direct": (10, direct(norm))}
        compare(
            f"hard, 1,000,000 × 20, {name}", {"pairs": 1_000_000}, norm, None, rivals, memory=500
        )


def soft():
    for pairs in (200_000, 1_000_000):
        rivals = {"CVXPY": (20, cvxpy("PIQP")), "liblinear": (2, LIBLINEAR)}
        compare(f"soft, {pairs:,} × 20", {"pairs": pairs, "noise": 0.5}, 2, 1.0, rivals)


def variations():
    """Other shapes of input. The hard margin stands beside its fastest peer, the direct call."""
    shapes = [
        ("5 criteria", {"criteria": 5}),
        ("100 criteria", {"criteria": 100}),
        ("correlated", {"kind": "correlated"}),
        ("5 integer criteria", {"criteria": 5, "kind": "integer"}),
    ]
    for name, shape in shapes:
        rivals = {"CVXPY": (30, cvxpy("PIQP dense")), "direct": (10, direct(2))}
        compare(f"hard, 1,000,000, {name}", {"pairs": 1_000_000, **shape}, 2, None, rivals, cap=30)
    for name, shape, C in [
        *((*s, 1.0) for s in shapes),
        ("C = 0.01", {}, 0.01),
        ("C = 1e5", {}, 1e5),
    ]:
        rivals = {"CVXPY": (20, cvxpy("PIQP")), "liblinear": (2, LIBLINEAR)}
        compare(
            f"soft, 200,000, {name}",
            {"pairs": 200_000, "noise": 0.5, **shape},
            2,
            C,
            rivals,
            cap=15,
        )


def busy():
    """With another process spinning on the other core."""
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as spinner:
        try:
            compare(
                "busy core: hard, 1,000,000 × 20",
                {"pairs": 1_000_000},
                2,
                None,
                {"direct": (10, direct(2))},
            )
            compare(
                "busy core: soft, 200,000 × 20",
                {"pairs": 200_000, "noise": 0.5},
                2,
                1.0,
                {"liblinear": (2, LIBLINEAR)},
            )
        finally:
            spinner.kill()


def graded(actions, C, levels=5):
    rng = np.random.default_rng(2027)
    table = pd.DataFrame(rng.random((actions, 20)))
    value = table @ rng.uniform(0.2, 1, 20) + 0.3 * bool(C) * rng.normal(size=actions)
    grades = pd.qcut(value, levels, labels=False) if levels else value
    return timed(lambda: ml.learn_weights(ml.DecisionProblem(table, grades=grades), C=C).ranking)[0]


def grades():
    for name, C in (("hard", None), ("soft", 1.0)):
        seconds, megabytes = isolated(graded, 100_000, C, cap=600)
        report(
            f"100,000 actions in 5 grades, {name}",
            f"{seconds:.2f} s, {megabytes:.0f} MB",
            "< 10 s, < 1 GB",
            seconds < 10 and megabytes < 1000,
        )
    seconds, megabytes = isolated(graded, 100_000, 1.0, None, cap=600)
    report("100,000 actions fully ranked, soft", f"{seconds:.2f} s, {megabytes:.0f} MB")


def growth():
    for name, C in (("hard", None), ("soft", 1.0)):
        sizes = ({"pairs": pairs, "noise": 0.5 * bool(C)} for pairs in (100_000, 1_000_000))
        ((t1, _), m1), ((t2, _), m2) = (
            isolated(measure, ours, size, 2, C, cap=600) for size in sizes
        )
        report(
            f"{name}, 100,000 → 1,000,000 pairs",
            f"{t2 / t1:.1f}× time, {m2 / m1:.1f}× memory",
            "≤ 12×",
            max(t2 / t1, m2 / m1) <= 12,
        )


def no_help():
    """Where most rows matter, the default against the same call on the whole model."""
    cases = {
        "p = 2, nearly all rows short": ({"pairs": 5000, "noise": 3.0}, {"C": 1, "p": 2}),
        "p = 2, half of the rows short": ({"pairs": 5000, "noise": 0.5}, {"C": 1, "p": 2}),
        "p = 2, a quarter short": ({"pairs": 5000, "noise": 0.2}, {"C": 1, "p": 2}),
        "300 criteria, 1,100 pairs": ({"pairs": 1100, "criteria": 300, "noise": 0.5}, {"C": 1e5}),
        "100 criteria, 400 pairs": ({"pairs": 400, "criteria": 100, "noise": 0.5}, {"C": 1e5}),
        "100 criteria, 500 pairs": ({"pairs": 500, "criteria": 100, "noise": 0.5}, {"C": 1e5}),
    }
    for name, (settings, how) in cases.items():
        problem = ml.DecisionProblem(*instance(**settings))
        default = timed(lambda p=problem, h=how: ml.learn_weights(p, **h), 3)[0]
        whole = timed(
            lambda p=problem, h=how: ml.learn_weights(p, **h, edit=lambda m: len(m.margin)), 3
        )[0]
        report(
            name,
            f"{default:.3g} s; whole model {whole:.3g} s: {default / whole:.2f} of it",
            "≤ 1.2",
            default <= 1.2 * whole,
        )


def command_line():
    def seconds(*words):
        command = [Path(sys.executable).with_name("marginlab"), *words]
        return timed(lambda: subprocess.run(command, check=True, capture_output=True), 4)[0]

    took = seconds("--help")
    report("`marginlab --help`", f"{took:.3f} s", "< 0.3 s", took < 0.3)
    if DATA.is_dir():
        trips, pairs = (
            DATA / "preferences" / f"dutch_train_{name}.csv" for name in ("trips", "pairs")
        )
        took = seconds(
            "weights",
            trips,
            "--prefer",
            pairs,
            "--minimize",
            "price,time,change,comfort",
            "--C",
            "1",
        )
        report("`marginlab weights`, Dutch survey", f"{took:.2f} s", "< 3 s", took < 3)
    with tempfile.TemporaryDirectory() as folder:
        table, pairs = instance(1_000_000, noise=0.5)
        table.add_prefix("c").add_prefix("a", axis=0).to_csv(f"{folder}/t.csv", float_format="%.6f")
        ("a" + pd.DataFrame(pairs, columns=["better", "worse"]).astype(str)).to_csv(
            f"{folder}/p.csv", index=False
        )
        took = seconds("weights", f"{folder}/t.csv", "--prefer", f"{folder}/p.csv", "--C", "1")
    report("`marginlab weights`, 1,000,000 pairs in CSV files", f"{took:.2f} s")


PARTS = [paper, small, hard, soft, grades, growth, variations, busy, no_help, command_line]


def main(names=()):
    for part in PARTS:
        if not names or part.__name__ in names:
            part()


if __name__ == "__main__":
    main(sys.argv[1:])
