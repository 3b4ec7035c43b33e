"""The classifiers beside libsvm, liblinear, CVXPY, pyfmtools and plain Pyomo, and their memory.

pyfmtools is optional: CPPFLAGS="-include string.h" pip install pyfmtools

    python benchmarks/classifiers.py [PART ...]
"""

import importlib.util
import sys
import time
import warnings

import cvxpy as cp
import numpy as np
import pandas as pd
import pyomo.environ as pyo
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVC, LinearSVC

from harness import DATA, isolated, report, timed
from marginlab.classifiers import ChoquetClassifier
from marginlab_models import choquet_features

CAP = 30.0


def read(name, rows=None):
    table = pd.read_csv(DATA / "classification" / f"{name}.csv")[:rows]
    return table.iloc[:, :-1], np.where(table["class"] == table["class"].max(), 1, -1)


def features(X, order):
    Z = choquet_features(minmax_scale(X, (-1, 1)), order).values
    if order is not None:
        return np.ascontiguousarray(Z)
    return sparse.csr_array(
        (Z.data, Z.indices.astype(np.int32), Z.indptr.astype(np.int32)), Z.shape
    )


def ours(X, y, expected=None, **parameters):
    """Seconds from the DataFrame to the fitted estimator, and its objective."""
    seconds, fit = timed(lambda: ChoquetClassifier(**parameters).fit(X, y))
    assert expected is None or abs(fit.objective_ / expected - 1) < 1e-6, fit.objective_
    return seconds, fit.objective_


def compare(work, seconds, peer, peer_seconds, target, reached=True):
    ratio, more = peer_seconds / seconds, "" if reached else "over "
    measured = f"{seconds:.3g} s; {peer} {more}{peer_seconds:.3g} s: {more}{ratio:.3g}×"
    report(work, measured, f"{target:.2g}×", ratio >= target)


def svm_run(machine, Z, y, C):
    """Seconds to fit, and M2's objective at the answer."""
    start = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        machine.fit(Z, y)
    seconds = time.perf_counter() - start
    mu = machine.coef_.toarray()[0] if sparse.issparse(machine.coef_) else machine.coef_[0]
    return seconds, mu @ mu / 2 + C * np.maximum(0, 1 - y * (Z @ mu + machine.intercept_[0])).sum()


def time_to_reach(machines, Z, y, C, goal):
    """Seconds for the first of these ever more exact machines to reach the goal, if one does."""
    longest = 0.0
    for machine in machines:
        run, _ = isolated(svm_run, machine, Z, y, C, cap=CAP + 3)  # 3 s are for imports
        if run is None:
            return CAP, False
        if run[1] <= goal:
            return run[0], True
        longest = max(longest, run[0])
    return longest, False


def large_C():
    X, y = read("pima")
    seconds, optimum = ours(X, y, 30872057.22, order=None, C=1e5)
    machines = (SVC(kernel="linear", C=1e5, tol=tol) for tol in (1, 0.3, 0.1, 1e-3))
    theirs, reached = time_to_reach(machines, features(X, None), y, 1e5, 1.01 * optimum)
    compare("M2 on Pima, C = 1e5", seconds, "libsvm to within 1%", theirs, 50, reached)


def magic():
    X, y = read("magic")
    for order, expected in ((2, 7221.549733), (None, 7506.20166)):
        seconds, optimum = ours(X, y, expected, order=order)
        Z, goal, work = features(X, order), (1 + 1e-4) * optimum, f"M2 on magic, order {order}"
        machines = (SVC(kernel="linear", tol=tol, cache_size=2000) for tol in (0.1, 0.01, 1e-3))
        theirs, reached = time_to_reach(machines, Z, y, 1, goal)
        compare(work, seconds, "libsvm", theirs, 5, reached)
        if order == 2:
            theirs, reached = by_liblinear(Z, y, 1, goal)
            compare(work, seconds, "liblinear", theirs, 2, reached)


def by_liblinear(Z, y, C, goal):
    """It penalises b, which centred features keep small."""
    settings = {"loss": "hinge", "max_iter": 10**6, "random_state": 0, "intercept_scaling": 2}
    machines = (LinearSVC(C=C, tol=tol, **settings) for tol in (1, 0.3, 0.1, 0.03, 0.01, 1e-3))
    return time_to_reach(machines, Z - Z.mean(axis=0), y, C, goal)


def shifted():
    X, y = read("magic")
    C, settings = 0.01, {"scale": "blend", "orient": "both", "shift": 1.5}
    seconds, fit = timed(lambda: ChoquetClassifier(C=C, **settings).fit(X, y))
    Z, goal = (
        np.ascontiguousarray(choquet_features(fit.scaled(X), 2).values),
        1.0001 * fit.objective_,
    )
    work = f"M2 on magic, shifted ({Z.shape[1]} sets), C = {C}"
    theirs, reached = time_to_reach(
        [SVC(kernel="linear", C=C, tol=0.01, cache_size=2000)], Z, y, C, goal
    )
    compare(work, seconds, "libsvm", theirs, 5, reached)
    theirs, reached = by_liblinear(Z, y, C, goal)
    compare(work, seconds, "liblinear", theirs, 2, reached)


def by_cvxpy(Z, y, solver):
    mu, b, slack = cp.Variable(Z.shape[1]), cp.Variable(), cp.Variable(len(y), nonneg=True)
    objective = cp.Minimize(cp.sum_squares(mu) / 2 + cp.sum(slack))
    return cp.Problem(objective, [cp.multiply(y, Z @ mu - b) + slack >= 1]).solve(solver)


def cvxpy():
    for name, expected in (("pima", 445.660825), ("australian", 203.757685)):
        X, y = read(name)
        Z, (seconds, _) = features(X, None), ours(X, y, expected, order=None)
        runs = {s: timed(lambda: by_cvxpy(Z, y, s)) for s in ("PIQP", "CLARABEL")}  # noqa: B023
        best = min((s for s in runs if abs(runs[s][1] / expected - 1) < 1e-6), key=runs.get)
        compare(f"M2 on {name}, full measure", seconds, f"CVXPY with {best}", runs[best][0], 1)


def naive_m3(K, y):
    model, J = pyo.ConcreteModel(), range(len(y))
    lam = model.lam = pyo.Var(J, bounds=(0, 1))
    square = sum(lam[i] * lam[j] * y[i] * y[j] * K[i][j] for i in J for j in J)
    model.objective = pyo.Objective(expr=square / 2 - sum(lam[j] for j in J))
    model.balance = pyo.Constraint(expr=sum(lam[j] * y[j] for j in J) == 0)
    pyo.SolverFactory("highs").solve(model)
    return -pyo.value(model.objective)


def naive_pyomo():
    X, y = read("pima", 700)
    K = rbf_kernel(features(X, None), gamma=1).tolist()
    theirs, expected = timed(lambda: naive_m3(K, y.tolist()))
    seconds, _ = ours(X, y, expected, formulation="m3", order=None, kernel="rbf")
    compare("M3 as a Pyomo model, 700 records, RBF", seconds, "plain Pyomo", theirs, 10)


def by_libsvm(X, y, order):
    K = rbf_kernel(features(X, order), gamma=1)
    machine = SVC(kernel="precomputed", tol=1e-3).fit(K, y)
    return K[np.ix_(machine.support_, machine.support_)], machine.dual_coef_[0]


def smo():
    for name, rows, order in (
        ("pima", None, None),
        ("australian", None, None),
        ("sonar", None, 2),
        ("magic", 4, None),
    ):
        X, y = read(name)
        X, y = X[::rows], y[::rows]
        theirs, (K, coefficients) = timed(lambda: by_libsvm(X, y, order))  # noqa: B023
        seconds, objective = ours(X, y, formulation="m3", order=order, kernel="rbf", solver="smo")
        reached = np.abs(coefficients).sum() - coefficients @ K @ coefficients / 2
        assert abs(reached / objective - 1) < 1e-4
        peer = f"Gram matrix by hand and libsvm {theirs:.3g} s"
        measured = f"{seconds:.3g} s; {peer}: {seconds / theirs:.2f} times as long"
        report(
            f"M3 by SMO, {len(y):,} records of {name}",
            measured,
            "at most 1.5",
            seconds <= 1.5 * theirs,
        )


def monotone_records(n, count, seed):
    """Labels from a random monotone order-2 integral, with noise."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(count, n))
    terms = [
        rng.choice([np.min, np.max, np.mean])(X[:, rng.choice(n, 2, False)], axis=1)
        for _ in range(n)
    ]
    score = rng.dirichlet(np.ones(n)) @ terms
    score += rng.normal(0, 0.2 * score.std(), count)
    return X, (score > np.median(score)).astype(float)


def by_pyfmtools(X, y, new):
    """Seconds to fit, and the new records' classes at the cut that is best in training."""
    import pyfmtools

    # It fits values, not classes. Of five gaps between the two targets, this one served it best.
    n, table = X.shape[1], np.c_[X, 0.35 + 0.3 * y]
    seconds, masses = timed(
        lambda: pyfmtools.FuzzyMeasureFit2Additive(len(y), n, 0, None, None, 0, None, table)
    )
    known, unseen = (
        np.array([pyfmtools.Choquet2addMob(f, masses, n) for f in F]) for F in (X, new)
    )
    cut = max(known, key=lambda cut: np.mean((known > cut) == y))
    return seconds, unseen > cut


def monotone():
    if importlib.util.find_spec("pyfmtools") is None:
        return report("Monotone order 2", "not run: pyfmtools is not installed")
    for n in (10, 14, 30):
        X, y = monotone_records(n, 6000, seed=n)
        model = ChoquetClassifier(monotone=True)
        seconds, _ = timed(lambda: model.fit(X[:1000], y[:1000]))  # noqa: B023
        run, _ = isolated(by_pyfmtools, X[:1000], y[:1000], X[1000:], cap=2 * CAP)
        work = f"Monotone order 2, 1,000 records × {n}"
        compare(work, seconds, "pyfmtools", run[0] if run else 2 * CAP - 3, 2, bool(run))
        if run:
            accuracy, theirs = model.score(X[1000:], y[1000:]), np.mean(run[1] == y[1000:])
            report(
                work,
                f"held out {accuracy:.1%}; pyfmtools {theirs:.1%}",
                "higher",
                bool(accuracy > theirs),
            )


def noisy_records(m, n):
    rng = np.random.default_rng(1)
    X = rng.random((m, n))
    value = X @ rng.normal(size=n) + X[:, :2].min(axis=1)
    value += rng.normal(0, 0.3 * value.std(), m)
    return X, np.where(value > np.median(value), 1, -1)


def m1_by_cvxpy(Z, y, solver):
    """The LP alone. We also choose the shortest of its many optima."""
    mu, b, slack = cp.Variable(Z.shape[1]), cp.Variable(), cp.Variable(len(y), nonneg=True)
    rows = [cp.multiply(y, Z @ mu - b) + slack >= 1]
    return timed(lambda: cp.Problem(cp.Minimize(cp.sum(slack)), rows).solve(solver))


def defaults():
    X, y = noisy_records(5000, 8)
    theirs, (K, coefficients) = timed(lambda: by_libsvm(X, y, 2))
    seconds, objective = ours(X, y, formulation="m3", kernel="rbf")
    reached = np.abs(coefficients).sum() - coefficients @ K @ coefficients / 2
    assert abs(reached / objective - 1) < 1e-4
    compare("RBF M3, 5,000 records × 8", seconds, "Gram matrix and libsvm", theirs, 1 / 1.5)
    for n in (10, 12):
        X, y = noisy_records(3000, n)
        seconds, objective = ours(X, y, formulation="m1", order=None)
        right = {}
        for solver in ("PIQP", "CLARABEL", "HIGHS"):
            run, _ = isolated(m1_by_cvxpy, features(X, None), y, solver, cap=CAP / 2)
            if run and abs(run[1] - objective) < 1e-4 * max(objective, 1):
                right[solver] = run[0]
        best = min(right, key=right.get)
        work = f"M1, full measure, 3,000 records × {n}"
        compare(work, seconds, f"CVXPY with {best}", right[best], 1 / 1.5)


def fit_random(m, n, order, settings=None):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(m, n))
    y = np.minimum(X[:, 0], X[:, 1]) + X[:, 2:10].mean(axis=1) + rng.normal(0, 0.5, m) > -0.5
    start = time.perf_counter()
    ChoquetClassifier(order=order, **settings or {}).fit(X, y).predict(X)
    return time.perf_counter() - start


def memory():
    for m, n, order in ((500, 500, None), (2000, 100, 2)):
        seconds, peak = isolated(fit_random, m, n, order, cap=120)
        measured = f"{peak:.0f} MB in {seconds:.3g} s" if seconds else "did not finish"
        report(f"M2, {m:,} records × {n}, order {order}", measured, "under 1 GB", peak < 1000)
    rbf = {"formulation": "m3", "kernel": "rbf"}
    seconds, peak = isolated(fit_random, 20_000, 8, 2, rbf, cap=300)
    measured = f"{peak:.0f} MB in {seconds:.3g} s" if seconds else "did not finish"
    report("RBF M3, 20,000 records × 8", measured, "under 6 GB", peak < 6000)


def main(names=()):
    for part in (large_C, magic, shifted, cvxpy, naive_pyomo, smo, defaults, monotone, memory):
        if not names or part.__name__ in names:
            part()


if __name__ == "__main__":
    main(sys.argv[1:])
