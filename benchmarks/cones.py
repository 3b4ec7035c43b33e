"""Builders with cones beside CVXPY with Clarabel, from arrays to the answer.

python benchmarks/cones.py [PART ...]

Every answer is judged by one NumPy function before its time counts.
"""

import sys

import cvxpy as cp
import numpy as np

import marginlab as ml
import marginlab_models as mm
from harness import report, timed

BUDGET = 0.5


def differences(rows, columns=20, noise=1.0):
    """Only the first half of the columns matter."""
    rng = np.random.default_rng(0)
    D, w = (
        rng.normal(size=(rows, columns)),
        rng.random(columns) * (np.arange(columns) < columns / 2),
    )
    return D * np.sign(D @ w + noise * rng.normal(size=rows))[:, None]


def compare(work, ours, forms, judge):
    """``forms`` are CVXPY's ways to write it, of which the quickest that is right counts."""
    ours()
    seconds, found = timed(ours, BUDGET)
    runs = [timed(form, BUDGET) for form in forms]
    best = min(judge(w) for w in [found, *(w for _, w in runs)])
    assert judge(found) <= best * (1 + 1e-6), f"{work}: our answer is not the optimum"
    theirs = min((t for t, w in runs if judge(w) <= best * (1 + 1e-5)), default=np.inf)
    measured = f"{seconds:.3g} s; CVXPY {theirs:.3g} s, {theirs / seconds:.3g}×"
    report(work, measured, "1×", seconds <= theirs)


def by_cvxpy(objective, w, *rows):
    cp.Problem(cp.Minimize(objective), list(rows)).solve("CLARABEL")
    return w.value


def group_lasso(rows, loss):
    D, C, groups = differences(rows), 20 / rows, np.arange(20).reshape(5, 4).tolist()

    def ours():
        return ml.solve_reduced(mm.soft_margin, D, C=C, norm=groups, loss=loss, shortest=True).x

    def theirs():
        w = cp.Variable(20, nonneg=True)
        penalty = cp.sum(cp.norm(cp.reshape(w, (5, 4), order="C"), axis=1))
        if loss == "logistic":
            return by_cvxpy(penalty + C * cp.sum(cp.logistic(-D @ w)), w)
        slack = cp.Variable(rows, nonneg=True)
        return by_cvxpy(penalty + C * cp.sum(slack), w, D @ w + slack >= 1)

    def judge(w):
        cost = np.maximum(1 - D @ w, 0) if loss == "hinge" else np.logaddexp(0, -D @ w)
        return np.linalg.norm(w.reshape(5, 4), axis=1).sum() + C * cost.sum()

    compare(f"group lasso, {loss}, {rows:,} × 20", ours, [theirs], judge)


def groups():
    for loss in ("hinge", "logistic"):
        for rows in (2000, 20_000):
            group_lasso(rows, loss)


def ellipsoid(rows, actions, shared, C):
    rng = np.random.default_rng(0)
    X, radii = rng.random((actions, 10)), 0.01 * rng.random((1 if shared else actions, 10))
    value, pairs = X @ rng.random(10), rng.integers(0, actions, (2 * rows, 2))
    lead = value[pairs[:, 0]] - value[pairs[:, 1]] + (0.3 * rng.normal(size=2 * rows) if C else 0)
    pairs = np.where(lead[:, None] > 0, pairs, pairs[:, ::-1])[np.abs(lead) > 0.05][:rows]
    D, (a, b) = X[pairs[:, 0]] - X[pairs[:, 1]], pairs.T * (not shared)

    def ours():
        given = {"radii": radii[0]} if shared else {"radii": radii, "pairs": pairs}
        return ml.solve_reduced(mm.ellipsoidal_margin, D, C=C, **given).x

    def theirs():
        w, s = cp.Variable(10, nonneg=True), cp.Variable(len(radii))
        slack = cp.Variable(rows, nonneg=True) if C else np.zeros(rows)
        cones = cp.SOC(s, cp.multiply(radii, cp.reshape(w, (1, 10), order="C")), axis=1)
        objective = cp.sum_squares(w) + (C * cp.sum(slack) if C else 0)
        return by_cvxpy(objective, w, cones, D @ w - s[a] - s[b] + slack >= 1)

    def judge(w):
        s = np.linalg.norm(radii * w, axis=1)
        leads = D @ w - s[a] - s[b]
        return w @ w + C * np.maximum(1 - leads, 0).sum() if C else w @ w / leads.min() ** 2

    shapes = "one shape" if shared else f"{actions:,} shapes"
    work = f"ellipsoids, {'soft' if C else 'hard'}, {rows:,} × 10, {shapes}"
    compare(work, ours, [theirs], judge)


def ellipsoids():
    for C in (None, 1):
        for rows, actions in ((2000, 200), (20_000, 1000)):
            ellipsoid(rows, actions, True, C)
            ellipsoid(rows, actions, False, C)
        ellipsoid(2000, 2000, False, C)


PARTS = {part.__name__: part for part in (groups, ellipsoids)}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
