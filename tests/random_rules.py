"""Random convex rules for ``add_rows``, each with its cost as a function for CVXPY."""

import cvxpy as cp
import numpy as np
import pyomo.environ as pyo

POSITIVE = {"within": pyo.NonNegativeReals}


def lines(rng):
    """The largest of some lines, one of them flat, as an epigraph."""
    count = rng.integers(1, 6)
    slopes = np.append(rng.choice([-3, -2, -1, -0.5, 0.25], count), 0).tolist()
    heights = rng.choice([-1, 0, 0.5, 1, 2], count + 1).tolist()

    def rule(row, lead):
        row.top = pyo.Var()
        row.line = pyo.Constraint(
            range(count + 1), rule=lambda r, i: r.top >= slopes[i] * lead + heights[i]
        )
        return row.top

    return rule, lambda t: cp.maximum(*(a * t + b for a, b in zip(slopes, heights, strict=True)))


def shortfalls(rng):
    """Several slacks, each with its own target, price and power. Some targets nearly coincide."""
    count = rng.integers(1, 5)
    targets = rng.choice([-0.5, 0, 1, 1.0001, 2], count).tolist()
    prices, powers = rng.uniform(0.1, 2, count).tolist(), rng.choice([1, 1, 2, 1.5], count).tolist()
    terms = list(zip(targets, prices, powers, strict=True))

    def rule(row, lead):
        row.short = pyo.Var(range(count), **POSITIVE)
        row.reach = pyo.ConstraintList()
        for i, target in enumerate(targets):
            row.reach.add(target - row.short[i] <= lead)
        return sum(c * row.short[i] ** p for i, (_, c, p) in enumerate(terms))

    return rule, lambda t: sum(c * cp.power(cp.pos(e - t), p) for e, c, p in terms)


def huber(rng):
    width = float(rng.choice([1e-3, 0.3, 1, 5]))

    def rule(row, lead):
        row.small, row.large = pyo.Var(), pyo.Var(**POSITIVE)
        row.margin = pyo.Constraint(expr=lead + row.small + row.large >= 1)
        return row.small**2 / (2 * width) + row.large

    return rule, lambda t: cp.huber(cp.pos(1 - t), width) / (2 * width)


def pinball(rng):
    tau = float(rng.uniform(0.05, 0.9))

    def rule(row, lead):
        row.under, row.over = pyo.Var(**POSITIVE), pyo.Var(**POSITIVE)
        row.margin = pyo.Constraint(expr=lead + row.under - row.over == 1)
        return row.under + tau * row.over

    return rule, lambda t: cp.pos(1 - t) + tau * cp.pos(t - 1)


def capped(rng):
    """A hinge whose slack is bounded, so that the lead has a limit too."""
    cap = float(rng.choice([1.2, 1.5, 3]))

    def rule(row, lead):
        row.slack = pyo.Var(bounds=(0, cap))
        row.margin = pyo.Constraint(expr=2 * lead + 2 * row.slack >= 2)
        return row.slack + 0.5

    return rule, lambda t: cp.pos(1 - t) + 0.5 + cp.transforms.indicator([t >= 1 - cap])


def closed_form(rng):
    """No variables of its own."""
    k = float(rng.choice([0.5, 1, 4]))
    return [
        (lambda _, t: pyo.log(1 + pyo.exp(-k * t)), lambda t: cp.logistic(-k * t)),
        (lambda _, t: pyo.exp(-k * t / 4), lambda t: cp.exp(-k * t / 4)),
        (lambda _, t: (k - t) ** 2, lambda t: cp.square(k - t)),
        (lambda _, t: abs(k - t), lambda t: cp.abs(k - t)),
        (
            lambda _, t: pyo.sqrt(1 + (k - t) ** 2) - t / 2,
            lambda t: cp.norm(cp.vstack([np.ones(t.shape), k - t]), axis=0) - t / 2,
        ),
    ][rng.integers(5)]


def mixture(rng):
    """Two rules added up, each on a block of its own."""
    (first, f), (second, g) = (_SIMPLE[rng.integers(len(_SIMPLE))](rng) for _ in range(2))

    def rule(row, lead):
        row.a, row.b = pyo.Block(), pyo.Block()
        return first(row.a, lead) + second(row.b, lead / 2) / 3

    return rule, lambda t: f(t) + g(t / 2) / 3


_SIMPLE = [lines, shortfalls, huber, pinball, closed_form]
KINDS = [*_SIMPLE, capped, mixture]


def random_rule(rng):
    return KINDS[rng.integers(len(KINDS))](rng)
