"""``learn_sorting`` beside CVXPY, from the same table. The benchmark checks both answers itself."""

import sys
from functools import partial

import cvxpy as cp
import numpy as np
import pandas as pd

import marginlab as ml
from harness import report, timed


def simulated(examples: int, new: int, width: int, grades: int, noise: float):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.random((examples + new, width)))
    score = table @ random.random(width) + noise * random.normal(size=len(table))
    return table, pd.qcut(score[:examples], grades, labels=False)


def signed_rows(table, level):
    """The scaled table, and the rows whose product with (w, b) is an example's lead."""
    X, level = table.to_numpy(), level.to_numpy()
    X = (X - X[: len(level)].min(axis=0)) / np.ptp(X[: len(level)], axis=0)
    cuts, graded = np.eye(level.max()), X[: len(level)]
    above, below = level > 0, level < level.max()
    return X, np.block(
        [[graded[above], -cuts[level[above] - 1]], [-graded[below], cuts[level[below]]]]
    )


def ours(table, level, C):
    sorting = ml.learn_sorting(ml.DecisionProblem(table, grades=level), C)
    return np.r_[sorting.raw_weights, [b.value for b in sorting.result.model.b.values()]]


def cvxpy(table, level, C, solver):
    A, width = signed_rows(table, level)[1], table.shape[1]
    z = cp.Variable(A.shape[1])
    rows, cost = [z[:width] >= 0, cp.diff(z[width:]) >= 0], cp.sum_squares(z[:width])
    slack = 0 if C is None else cp.Variable(len(A), nonneg=True)
    cost = cost if C is None else cost + C * cp.sum(slack)
    how = {"backend": "dense"} if solver == "PIQP dense" else {}
    cp.Problem(cp.Minimize(cost), [*rows, A @ z + slack >= 1]).solve(solver.split()[0], **how)
    return z.value


def objective(A, z, width, C):
    if z is None:
        return np.inf
    size, leads = z[:width] @ z[:width], A @ z
    if C is None:
        return size / leads.min() ** 2 if leads.min() > 0 else np.inf
    return size + C * np.maximum(1 - leads, 0).sum()


def fits(cases) -> None:
    ours(*simulated(30, 0, 4, 3, 0), 1)  # the first call pays for imports
    for examples, width, grades, C in cases:
        table, level = simulated(examples, 0, width, grades, 0.2 if C else 0)
        A, (seconds, z) = signed_rows(table, level)[1], timed(partial(ours, table, level, C), 0.5)
        best, right = objective(A, z, width, C), {}
        for solver in ["PIQP", "CLARABEL", *(["PIQP dense"] if C is None else [])]:
            try:
                took, answer = timed(partial(cvxpy, table, level, C, solver), 0.3)
            except cp.SolverError:
                continue
            assert best <= objective(A, answer, width, C) * (1 + 1e-6)
            if objective(A, answer, width, C) <= best * (1 + 1e-5):
                right[solver] = took
        work = f"{'soft' if C else 'hard'}, {examples:,} × {width}, {grades} grades"
        solver = min(right, key=right.__getitem__)
        ratio, target = right[solver] / seconds, 10 if examples > 10_000 else 2
        measured = f"{seconds:.3g} s, {ratio:.3g}× CVXPY with {solver}"
        report(work, measured, f"{target}×", ratio >= target)


def our_ends(table, level):
    new = (
        ml.learn_sorting(ml.DecisionProblem(table, grades=level)).possible[len(level) :].to_numpy()
    )
    return np.c_[new.argmax(axis=1), level.max() - new[:, ::-1].argmax(axis=1)]


def cvxpy_ends(table, level):
    """One parametrised LP, solved for each action at the thresholds outwards from its own grade."""
    (X, A), width, cuts = signed_rows(table, level), table.shape[1], np.eye(level.max())
    fitted = cvxpy(table, level, None, "PIQP")
    z, cost = cp.Variable(A.shape[1], nonneg=True), cp.Parameter(A.shape[1])
    problem = cp.Problem(cp.Maximize(cost @ z), [A @ z >= 0, cp.sum(z) == 1])

    def can_pass(x, cut, side):
        cost.value = side * np.r_[x, -cuts[cut]]
        return problem.solve("HIGHS") > 1e-9

    ends = []
    for x in X[len(level) :]:
        low = high = np.searchsorted(fitted[width:], x @ fitted[:width])
        while low > 0 and can_pass(x, low - 1, -1):
            low -= 1
        while high < len(cuts) and can_pass(x, high, 1):
            high += 1
        ends.append((low, high))
    return np.array(ends)


def possible() -> None:
    for examples, new, width in [(20, 20, 4), (30, 3_000, 5), (300, 1_000, 10)]:
        given = simulated(examples, new, width, 3, 0)
        (seconds, ends), (took, theirs) = (
            timed(partial(f, *given)) for f in (our_ends, cvxpy_ends)
        )
        assert (ends == theirs).all()
        work = f"possible grades of {new:,} actions, from {examples} examples × {width}"
        report(work, f"{seconds:.3g} s, {took / seconds:.3g}× CVXPY", "2×", took >= 2 * seconds)


PARTS = {
    "small": partial(
        fits, [(30, 4, 3, None), (30, 4, 3, 1), (1000, 10, 5, None), (1000, 10, 5, 1)]
    ),
    "large": partial(fits, [(100_000, 20, 5, None), (100_000, 20, 5, 1)]),
    "possible": possible,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
