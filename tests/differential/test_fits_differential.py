"""``learn_weights`` and the classifiers against CVXPY and SciPy, on awkward generated data.

MARGINLAB_CASES sets the number of cases of each. Every answer is judged by an objective that is
written here in NumPy, so a reference that stops short cannot fail a right answer.
"""

import os
import warnings

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

import marginlab as ml
import marginlab_models as mm

CASES = int(os.environ.get("MARGINLAB_CASES", 60))
FIRST = int(os.environ.get("MARGINLAB_FIRST_SEED", 0))

#: By name: the settings, and the cost of a shortfall s = 1 − lead in NumPy and in CVXPY.
LOSSES = {
    "hinge": ({}, lambda s: np.maximum(s, 0), cp.pos),
    "square": ({"p": 2}, lambda s: np.maximum(s, 0) ** 2, lambda s: cp.square(cp.pos(s))),
    "power": ({"p": 1.5}, lambda s: np.maximum(s, 0) ** 1.5, lambda s: cp.power(cp.pos(s), 1.5)),
    "huber": (
        {"loss": "huber"},
        lambda s: np.where(s < 1, np.maximum(s, 0) ** 2 / 2, s - 0.5),
        lambda s: cp.huber(cp.pos(s)) / 2,
    ),
    "logistic": (
        {"loss": "logistic"},
        lambda s: np.logaddexp(0, s - 1),
        lambda s: cp.logistic(s - 1),
    ),
}


def pick(rng, *values):
    return values[rng.integers(len(values))]


def awkward_table(rng, rows, columns):
    X = (
        rng.integers(0, 4, (rows, columns)) / 3
        if rng.random() < 0.3
        else rng.random((rows, columns))
    )
    if rng.random() < 0.25:  # duplicates
        X[rng.integers(rows, size=rows // 3)] = X[rng.integers(rows, size=rows // 3)]
    if rng.random() < 0.25:  # collinear
        X[:, -1] = pick(rng, X[:, 0], 1.8 * X[:, 0] + 32, X[:, :-1].mean(axis=1))
    if rng.random() < 0.15:  # an outlier
        X[rng.integers(rows), rng.integers(columns)] = pick(rng, 1e2, 1e4, -1e3)
    if rng.random() < 0.2:  # nearly tied
        X[1] = X[0] + pick(rng, 1e-3, 1e-5) * rng.normal(size=columns)
    return X


def penalties(norm):
    """R in NumPy and in CVXPY."""
    if norm == np.inf:
        return lambda w: np.abs(w).max(), cp.norm_inf
    return lambda w: (np.abs(w) ** norm).sum(), lambda w: cp.sum(cp.power(cp.abs(w), norm))


def reference(objective, constraints=()):
    with warnings.catch_warnings(action="ignore"):
        try:
            cp.Problem(cp.Minimize(objective), list(constraints)).solve("CLARABEL")
        except cp.SolverError:
            return False
    return all(variable.value is not None for variable in objective.variables())


def decision_problem(rng, noisy):
    actions, width = pick(rng, 5, 12, 40, 150), pick(rng, 2, 3, 6)
    X = awkward_table(rng, actions, width)
    value = X @ rng.dirichlet(np.ones(width))
    value = value + noisy * 0.2 * rng.normal(size=actions)
    said = {}
    if actions <= 40 and rng.random() < 0.4:
        levels = pd.Series(np.round(value * pick(rng, 4, 1000)))
        said = {"grades": levels} if rng.random() < 0.6 else {"ranking": -levels}
    pairs = rng.integers(actions, size=(pick(rng, 3, 20, 500), 2))
    lead = value[pairs[:, 0]] - value[pairs[:, 1]]
    pairs = np.where(lead[:, None] > 0, pairs, pairs[:, ::-1])[np.abs(lead) > 1e-9]
    ties = [(2, 3)] if rng.random() < 0.25 else None
    restrictions = pick(rng, [], [], ["c0 >= 20%"], ["c0 <= 2*c1"])
    table = pd.DataFrame(X).add_prefix("c")
    return ml.DecisionProblem(table, pairs, indifferent=ties, restrictions=restrictions, **said)


def compare_weights(seed):
    rng = np.random.default_rng(seed)
    C, norm = pick(rng, None, None, 0.01, 1, 1, 100, 1e4), pick(rng, 2, 2, 1, np.inf, 3, 1.5)
    name = pick(rng, "hinge", *LOSSES) if C else "hinge"
    problem, (settings, cost, cvx_cost) = (
        decision_problem(rng, rng.random() < (0.7 if C else 0.1)),
        LOSSES[name],
    )
    D, (R, cvx_R) = problem.differences().to_numpy(), penalties(norm)
    if not len(D):
        return
    tied = [f.take(f.all_ids()) for f in problem.families(soft=True) if f.two_sided]
    E, Q = np.vstack([D[:0], *tied]), problem.cone.matrix(problem.encoding.names)
    w = cp.Variable(D.shape[1], nonneg=True)
    cone = [Q @ w >= 0] if len(Q) else []
    try:
        fit = ml.learn_weights(problem, norm, C, **settings)
    except ml.InconsistentPreferences:
        # The largest least lead of weights that sum to 1 is then 0, up to rounding.
        A = np.vstack([np.c_[-D, np.ones(len(D))], np.c_[-Q, np.zeros(len(Q))]])
        equal = np.vstack([np.c_[E, np.zeros(len(E))], [*np.ones(w.size), 0]])
        bounds = [(0, None)] * w.size + [(None, 1)]
        best = linprog(
            -np.eye(w.size + 1)[-1], A, np.zeros(len(A)), equal, np.eye(len(equal))[-1], bounds
        )
        assert C is None and (not best.success or -best.fun < 1e-7)
        return
    except ml.ZeroWeights:
        fit = None

    ours = np.zeros(w.size) if fit is None else fit.raw_weights.to_numpy()
    assert ours.min() >= 0 and (Q @ ours).min(initial=0) >= -1e-6 * ours.sum()
    if C is None:
        assert (D @ ours).min() >= 1 - 1e-6 * max(1, np.abs(D).max() * ours.sum() / 10)
        assert np.abs(E @ ours).max(initial=0) <= 1e-6 * ours.sum()
        assert fit.objective == pytest.approx(np.linalg.norm(ours, norm), rel=1e-9)
        if reference(cvx_R(w), [D @ w >= 1, *cone, *([E @ w == 0] if len(E) else [])]):
            feasible = np.abs(np.r_[E @ w.value, np.minimum(Q @ w.value, 0)]).max(initial=0) < 1e-9
            if feasible and (lead := (D @ w.value).min()) > 0 and w.value.min() > -1e-9:
                assert fit.objective <= np.linalg.norm(w.value / lead, norm) * (1 + 1e-5)
        return

    def objective(w):
        return R(w) + C * (cost(1 - D @ w).sum() + cost(E @ w).sum() + cost(-E @ w).sum())

    total = cp.sum(cvx_cost(1 - D @ w)) + (
        cp.sum(cvx_cost(E @ w) + cvx_cost(-E @ w)) if len(E) else 0
    )
    assert fit is None or fit.objective == pytest.approx(objective(ours), rel=2e-6)
    if reference(cvx_R(w) + C * total, cone) and (Q @ w.value).min(initial=0) > -1e-9:
        assert objective(ours) <= objective(np.maximum(w.value, 0)) * (1 + 1e-5)


def compare_classifier(seed):
    rng = np.random.default_rng(seed)
    X = awkward_table(rng, pick(rng, 8, 30, 100, 400), pick(rng, 2, 3, 5, 9))
    score = X[:, :2].min(axis=1) + pick(rng, 0, 0.2) * rng.normal(size=len(X))
    y = np.where(score > np.quantile(score, pick(rng, 0.5, 0.15)), 1, -1)
    if len(set(y)) < 2:
        return
    formulation, order = pick(rng, "m2", "m2", "m2", "m1", "m3"), pick(rng, 1, 2, 2, None)
    C, norm, name = pick(rng, 0.01, 1, 1, 100, 1e4), 2, "hinge"
    settings = {"C": C}
    if formulation == "m2":
        norm, name = pick(rng, 2, 2, 1, np.inf, 3), pick(rng, "hinge", "hinge", "huber", "logistic")
        settings |= {"norm": norm, **LOSSES[name][0]}
    elif formulation == "m1":
        C, settings = 1, {}
    weights = rng.integers(1, 4, len(X)) if rng.random() < 0.3 else np.ones(len(X))
    fit = ml.ChoquetClassifier(formulation, order, **settings).fit(X, y, weights)

    Z, (_, cost, cvx_cost) = mm.choquet_features(fit.scaled(X), order).values, LOSSES[name]
    (R, cvx_R), half = penalties(norm), 0.5 * (formulation != "m1")
    ours = half * R(fit.measure_.numbers) + C * weights @ cost(1 - y * fit.decision_function(X))
    assert fit.objective_ == pytest.approx(ours, rel=1e-5, abs=1e-4)
    mu, b = cp.Variable(Z.shape[1]), cp.Variable()
    if reference(half * cvx_R(mu) + C * weights @ cvx_cost(1 - cp.multiply(y, Z @ mu - b))):
        theirs = half * R(mu.value) + C * weights @ cost(1 - y * (Z @ mu.value - b.value))
        # Far out, M1 can gain from differences in the data's last digits.
        assert ours <= theirs * (1 + 1e-5) + 1e-5 or np.abs(mu.value).max() > 1e6


@pytest.mark.parametrize("compare", [compare_weights, compare_classifier])
@pytest.mark.parametrize("half", [0, 1])
def test_fits_agree_with_cvxpy(compare, half):
    failures = []
    for seed in range(FIRST + half, FIRST + CASES, 2):
        try:
            compare(seed)
        except (AssertionError, ml.MarginlabError) as error:
            failures.append(f"seed {seed}: {type(error).__name__}: {str(error)[:200]}")
    assert not failures, "\n".join(failures)
