import cvxpy as cp
import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest

from marginlab.errors import InputError
from marginlab_models import choquet_features, gram_matrix, m1, m2, m3, monotone_cone

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.uniform(-1, 1, (40, 3)).round(1), columns=list("abc"))
Y = np.where(np.minimum(X.a, X.b) - X.c / 2 + RNG.normal(0, 0.3, 40) > -0.3, 1, -1)
WEIGHTS = RNG.uniform(0.5, 2, 40)


def stock_optimum(model):
    pyo.SolverFactory("highs").solve(model)
    return pyo.value(model.objective)


def by_cvxpy(Z, penalty, C, restrict=lambda mu: []):
    mu, b = cp.Variable(Z.shape[1]), cp.Variable()
    loss = WEIGHTS @ cp.pos(1 - cp.multiply(Y, Z.toarray() @ mu - b))
    return cp.Problem(cp.Minimize(penalty(mu) / 2 + C * loss), restrict(mu)).solve("CLARABEL")


@pytest.mark.parametrize("order", [None, 2])
def test_m1_and_m2_agree_with_cvxpy(order):
    Z = choquet_features(X, order)
    assert stock_optimum(m1(Z, Y, row_weights=WEIGHTS)) == pytest.approx(
        by_cvxpy(Z, lambda _: 0, 1)
    )
    for norm, penalty in {1: cp.norm1, 2: cp.sum_squares, np.inf: cp.norm_inf}.items():
        model = m2(Z, Y, C=3, norm=norm, row_weights=WEIGHTS)
        assert stock_optimum(model) == pytest.approx(by_cvxpy(Z, penalty, 3), rel=1e-6)


def test_m3_is_the_dual_of_m2():
    Z = choquet_features(X)
    primal = m2(Z, Y, C=3, row_weights=WEIGHTS)
    dual = m3(gram_matrix(Z), Y, C=3, row_weights=WEIGHTS)
    assert stock_optimum(dual) == pytest.approx(stock_optimum(primal), rel=1e-6)
    multipliers = np.array([v.value for v in dual.multiplier.values()])
    assert multipliers * Y @ Z.values == pytest.approx(
        [primal.mu[S].value for S in Z.columns], abs=1e-4
    )


def test_the_compact_cone_gives_the_monotone_optimum():
    Z = choquet_features(X, 2)  # a, b, c, ab, ac, bc

    def monotone(m):
        pairs = [(0, 3, 4), (1, 3, 5), (2, 4, 5)]
        return [
            m[i] + s * m[j] + t * m[k] >= 0 for i, j, k in pairs for s in (0, 1) for t in (0, 1)
        ]

    ours = stock_optimum(m2(Z, Y, C=3, norm=1, cone=monotone_cone(Z.columns), row_weights=WEIGHTS))
    assert ours == pytest.approx(by_cvxpy(Z, cp.norm1, 3, monotone), rel=1e-6)
    assert ours > by_cvxpy(Z, cp.norm1, 3) + 1


def test_variables_are_named_by_their_sets():
    model = m2(choquet_features(X), Y, C=1)
    assert "{a, c}" in model.mu[frozenset("ca")].name
    assert len(model.mu) == 7 and len(model.clone().margin) == 40


def test_m3_refuses_a_kernel_that_is_not_positive_semidefinite():
    with pytest.raises(InputError, match="not positive semidefinite"):
        m3(gram_matrix(choquet_features(X), kernel="poly", degree=3, coef0=-1), Y, C=1)
