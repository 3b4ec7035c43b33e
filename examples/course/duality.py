"""Checks for notebook 4."""

import numpy as np
import pyomo.environ as pyo
from scipy.optimize import minimize

import marginlab as ml
from marginlab_models import choquet_features, m2, m3

from .marking import call, close, exercise, need, numbers, show, solved


def records(seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (30, 2))
    y = np.where(X.min(axis=1) + rng.normal(0, 0.3, 30) > -0.3, 1, -1)
    return choquet_features(X).toarray(), y


@exercise("4.1")
def both_needed(mu_1, mu_2, mu_12, b):
    mu_1, mu_2, mu_12, b = numbers([mu_1, mu_2, mu_12, b], (4,), "four numbers")
    measure = ml.Measure.from_values({"1": mu_1, "2": mu_2, ("1", "2"): mu_12}, ["1", "2"])
    corners = np.array([[0, 0], [1, 1], [1, 0], [0, 1]])
    for f, value in zip(corners, np.asarray(measure.integral(corners)), strict=True):
        above = f[0] != f[1]
        need(
            value > b if above else value < b,
            f"At f = {f.tolist()} your integral is {value:g}, which should be "
            f"{'above' if above else 'below'} b = {b:g}. At a corner, the integral is the measure "
            "of the attributes that equal 1.",
        )
    return "The pair is worth less than either member, so no monotone measure could do this."


@exercise("4.2")
def primal_from_dual(recover):
    for seed, C in enumerate([1.0, 10.0, 3.0]):
        Z, y = records(seed)
        primal, dual = m2(Z, y, C=C), m3(Z @ Z.T, y, C=C)
        optimum = ml.solve(primal).require_optimal().objective
        ml.solve(dual).require_optimal()
        lam = np.array([v.value for v in dual.multiplier.values()])
        result = call(recover, Z, y, lam, C)
        need(isinstance(result, tuple | list) and len(result) == 2, "Return the pair (mu, b).")
        mu, b = numbers(result[0], (3,), "μ as three numbers"), numbers(result[1], (), "one b")
        need(
            close(mu, [v.value for v in primal.mu.values()], 1e-3),
            "Your μ is not M2's. Set the Lagrangian's derivative in μ to 0, and mind the labels.",
        )
        cost = mu @ mu / 2 + C * np.maximum(1 - y * (Z @ mu - b), 0).sum()
        need(
            close(cost, optimum, 1e-4),
            f"μ is right, but with b = {show(b)} M2 costs {cost:.4f} and not {optimum:.4f}. Only "
            "a record with λ strictly between 0 and C must lie on its margin, y(z·μ − b) = 1.",
        )
    return "If no λ is strictly inside its bounds, the KKT conditions give an interval for b."


@exercise("4.3")
def squared_slack_dual(builder):
    for seed, C in enumerate([2.0, 0.3]):
        Z, y = records(seed)

        def primal(x, Z=Z, y=y, C=C):
            slack = np.maximum(1 - y * (Z @ x[:-1] - x[-1]), 0)
            return x[:-1] @ x[:-1] / 2 + C * slack @ slack

        model = call(builder, Z @ Z.T, y, C)
        dual = solved(model, "convex QP").objective
        goals = model.component_data_objects(pyo.Objective, active=True)
        # Written as a minimisation, the dual has minus the primal's optimum.
        minimised = any(goal.is_minimizing() for goal in goals) and dual < 0
        dual, found = (-dual, "minus your minimum") if minimised else (dual, "your optimum")
        optimum = minimize(primal, np.zeros(4)).fun
        hint = (
            "That breaks weak duality: is Σλy = 0 there, and all that minimising over α leaves?"
            if dual > optimum
            else "A gap remains: does λ still have an upper bound, and is the factor on Σλ² right?"
        )
        need(
            close(dual, optimum, 1e-4),
            f"At C = {C:g} {found} is {dual:.4f}, and the primal's is {optimum:.4f}. {hint}",
        )
    return "It is the hard-margin dual, with 1/(2C) added to the Gram matrix's diagonal."
