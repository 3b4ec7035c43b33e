import cvxpy as cp
import numpy as np
import pytest

from marginlab.errors import InputError
from marginlab.solving import Status, solve
from marginlab_models import mclp, mcqp, mmd, msd

RNG = np.random.default_rng(1)
X = RNG.uniform(-1, 1, (50, 3))
SEPARABLE = np.where(X @ [2, -1, 0.5] > 0.4, 1, -1)
NOISY = np.where(RNG.random(50) < 0.15, -SEPARABLE, SEPARABLE)
c = RNG.uniform(0.5, 2, 50)
w, alpha, beta = cp.Variable(3), cp.Variable(50, nonneg=True), cp.Variable(50, nonneg=True)


def check(model, objective, constraints):
    expected = cp.Problem(objective, constraints).solve("CLARABEL")
    assert abs(expected) > 0.1
    assert solve(model).require_optimal().objective == pytest.approx(expected, rel=1e-6)


def test_mmd_needs_separable_classes_and_the_right_sign_of_b():
    model = mmd(X, SEPARABLE, b=2, beta_max=3, row_weights=c)
    check(model, cp.Maximize(c @ beta), [cp.multiply(SEPARABLE, X @ w - 2) >= beta, beta <= 3])
    assert solve(mmd(X, SEPARABLE, b=-2)).status is Status.INFEASIBLE
    assert solve(mmd(X, NOISY)).status is Status.INFEASIBLE


@pytest.mark.parametrize("b", [2, -0.5])
def test_the_others_agree_with_cvxpy(b):
    lead = cp.multiply(NOISY, X @ w - b)
    model = msd(X, NOISY, b=b, alpha_min=0.05, row_weights=c)
    check(model, cp.Minimize(c @ alpha), [lead >= -alpha, alpha >= 0.05])
    model = mclp(X, NOISY, b=b, beta_max=7, row_weights=c)
    check(model, cp.Minimize(c @ (alpha - beta)), [lead == beta - alpha, beta <= 7])
    model = mcqp(X, NOISY, b=b, alpha_weight=2, beta_weight=0.3, row_weights=c)
    objective = cp.sum_squares(w) / 2 + 2 * c @ cp.square(alpha) - 0.3 * c @ beta
    check(model, cp.Minimize(objective), [lead == beta - alpha])


@pytest.mark.parametrize("builder", [mmd, msd, mclp, mcqp])
def test_b_cannot_be_zero(builder):
    with pytest.raises(InputError, match="other than 0"):
        builder(X, NOISY, b=0)
