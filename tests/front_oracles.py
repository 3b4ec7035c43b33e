"""Small integer models, and their fronts by enumeration in exact fractions."""

from fractions import Fraction
from itertools import permutations, product

import numpy as np
import pyomo.environ as pyo

#: By kind, coefficients as whole numbers and their denominator.
COEFFICIENTS = {
    "plain": lambda r, shape: (r.integers(1, 100, shape), 1),
    "ties": lambda r, shape: (r.integers(0, 4, shape), 1),
    "negative": lambda r, shape: (r.integers(-30, 50, shape), 1),
    "decimals": lambda r, shape: (r.integers(1, 12, shape), 10),
    "cents": lambda r, shape: (r.integers(-(10**4), 10**7, shape), 100),
    "thirds": lambda r, shape: (r.integers(1, 30, shape), 21),
    "tiny": lambda r, shape: (r.integers(1, 50, shape), 10**11),
    "large": lambda r, shape: (r.integers(1, 10**12, shape), 1),
    # Only the last digit tells these apart.
    "close": lambda r, shape: (
        r.integers(1, 4, shape) * 10 ** int(r.integers(3, 13)) + r.integers(0, 4, shape),
        1,
    ),
    "uneven": lambda r, shape: (r.integers(1, 9, shape) * 10 ** r.integers(0, 10, shape), 1),
}


def nondominated(Y):
    Y = np.unique(Y, axis=0)
    return Y[[(y <= Y).all(axis=1).sum() == 1 for y in Y]]


def generated(seed, shape, kind, count):
    """A model, and its nondominated points in the order of a front."""
    random = np.random.default_rng(seed)
    model = pyo.ConcreteModel()
    model.rows, model.f = pyo.ConstraintList(), pyo.ObjectiveList()
    if shape == "assignment":
        X = np.array(
            [np.eye(4, dtype=int)[list(order)].ravel() for order in permutations(range(4))]
        )
        model.x = pyo.Var(range(16), within=pyo.Binary)
        for i in range(4):
            model.rows.add(sum(model.x[4 * i + j] for j in range(4)) == 1)
            model.rows.add(sum(model.x[4 * j + i] for j in range(4)) == 1)
    else:
        values, items = ((0, 1), 8) if shape == "knapsack" else ((-1, 0, 1, 2), 3)
        X = np.array(list(product(values, repeat=items)))
        model.x = pyo.Var(range(items), within=pyo.Integers, bounds=(values[0], values[-1]))
        A, denominator = COEFFICIENTS[kind](random, (random.integers(1, 4), items))
        # Some decision fills each capacity exactly, or misses it by the least amount.
        for a in A:
            limit = max(a @ X[random.integers(len(X))] - random.integers(2), np.abs(a).max())
            model.rows.add(_sum(a / denominator, model) <= limit / denominator)
            X = X[X @ a <= limit]
    C, denominator = COEFFICIENTS[kind](random, (count, X.shape[1]))
    signs = random.choice([1, 1, -1], count)
    for c, sign in zip(C, signs, strict=True):
        model.f.add(_sum(c / denominator, model), sense=pyo.maximize if sign > 0 else pyo.minimize)
    front = nondominated(X @ C.T * signs)[::-1] * signs
    return model, np.array([[float(Fraction(v, denominator)) for v in y] for y in front.tolist()])


def _sum(coefficients, model):
    return sum(c * x for c, x in zip(coefficients.tolist(), model.x.values(), strict=True))
