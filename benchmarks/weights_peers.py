"""What a user would write instead of ``learn_weights``, each in its best form.

Every peer starts from the same DataFrame and pairs, and returns weights. The benchmark evaluates
those weights itself, so a peer that stops early or reports a wrong objective is found out.
"""

import math
import warnings

import numpy as np
from scipy import sparse


def differences(table, pairs):
    scores = table.to_numpy()
    scores = scores / np.ptp(scores[np.unique(pairs)], axis=0)
    return scores[pairs[:, 0]] - scores[pairs[:, 1]]


def objective(D, w, norm, C):
    """γ(w) once w is scaled to meet a hard margin, or 4.4's objective."""
    if C is None:
        lead = (D @ w).min()
        return np.linalg.norm(w, norm) / lead if lead > 0 else math.inf
    return w @ w + C * np.maximum(1 - D @ w, 0).sum()


def cvxpy(table, pairs, norm, C, solver):
    import cvxpy as cp

    D = differences(table, pairs)
    w = cp.Variable(D.shape[1], nonneg=True)
    penalty = {1: cp.sum, 2: cp.sum_squares, math.inf: cp.max}[norm](w)
    if C is None:
        problem = cp.Problem(cp.Minimize(penalty), [D @ w >= 1])
    else:
        slack = cp.Variable(len(D), nonneg=True)  # with cp.pos, PIQP has given wrong optima
        problem = cp.Problem(cp.Minimize(penalty + C * cp.sum(slack)), [D @ w + slack >= 1])
    dense = {"backend": "dense"} if solver == "PIQP dense" else {}
    with warnings.catch_warnings(action="ignore"):
        problem.solve(solver.split()[0], **dense)
    return w.value


def _hard_margin_arrays(D, norm):
    """Cost, rows and their lower limits. Under ℓ∞, 1.1 with w in a box is the smaller LP."""
    m, n = D.shape
    if norm == math.inf:
        return np.r_[np.zeros(n), -1], np.c_[D, -np.ones(m)], np.zeros(m), np.r_[np.ones(n), np.inf]
    return np.full(n, float(norm == 1)), D, np.ones(m), np.full(n, np.inf)


def piqp_dense(table, pairs, norm, C):
    import piqp

    cost, G, lower, upper = _hard_margin_arrays(differences(table, pairs), norm)
    P, solver = np.eye(len(cost), order="F") * (norm == 2), piqp.DenseSolver()
    solver.setup(P, cost, None, None, np.asfortranarray(G), lower, None, np.zeros(len(cost)), upper)
    solver.solve()
    return solver.result.x[: table.shape[1]].copy()


def highs_simplex(table, pairs, norm, C):
    import highspy

    cost, G, lower, upper = _hard_margin_arrays(differences(table, pairs), norm)
    highs, rows = highspy.Highs(), sparse.csr_array(G)
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("presolve", "off")  # it finds nothing in dense rows, slowly
    highs.addVars(len(cost), np.zeros(len(cost)), upper)
    highs.changeColsCost(len(cost), np.arange(len(cost)), cost)
    no_limit = np.full(len(G), np.inf)
    highs.addRows(len(G), lower, no_limit, rows.nnz, rows.indptr, rows.indices, rows.data)
    highs.run()
    return np.array(highs.getSolution().col_value[: table.shape[1]])


def liblinear(table, pairs, norm, C, tolerance):
    """The soft margin without its cone: every other pair is turned round to make two classes."""
    from sklearn.svm import LinearSVC

    D = differences(table, pairs)
    y = np.resize([1.0, -1.0], len(D))
    D *= y[:, None]
    machine = LinearSVC(
        C=C / 2, loss="hinge", fit_intercept=False, tol=tolerance, max_iter=10**8, random_state=0
    )
    return machine.fit(D, y).coef_[0]
