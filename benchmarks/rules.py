"""Users' own rules and edits beside CVXPY. Every rule is written here, and none is the package's.

python benchmarks/rules.py [PART ...]
"""

import math
import sys
import warnings

import numpy as np
import pandas as pd
import pyomo.environ as pyo
from sklearn.preprocessing import minmax_scale

import marginlab as ml
import marginlab_models as mm
from harness import DATA, isolated, report, timed
from weights import instance
from weights_peers import differences

POSITIVE = {"within": pyo.NonNegativeReals}
#: A peer that has not finished after this long is reported as taking at least this long.
CAP = 100


def huber(row, lead):
    row.small, row.large = pyo.Var(**POSITIVE), pyo.Var(**POSITIVE)
    row.margin = pyo.Constraint(expr=lead + row.small + row.large >= 1)
    return row.small**2 / 2 + row.large


def pinball(row, lead):
    row.under, row.over = pyo.Var(**POSITIVE), pyo.Var(**POSITIVE)
    row.margin = pyo.Constraint(expr=lead + row.under - row.over == 1)
    return row.under + 0.1 * row.over


def squared_hinge(row, lead):
    row.slack = pyo.Var(**POSITIVE)
    row.margin = pyo.Constraint(expr=lead + row.slack >= 1)
    return row.slack**2


def two_kinks(row, lead):
    row.weak, row.wrong = pyo.Var(**POSITIVE), pyo.Var(**POSITIVE)
    row.margin = pyo.Constraint(expr=lead + row.weak >= 1)
    row.order = pyo.Constraint(expr=lead + row.wrong >= 0)
    return row.weak + 2 * row.wrong


def logistic(row, lead):
    return pyo.log(1 + pyo.exp(-lead))


def short(t):
    return np.maximum(1 - t, 0)


#: Each rule's cost in NumPy, by which every answer is judged.
COSTS = {
    huber: lambda t: np.where(t > 0, short(t) ** 2 / 2, 0.5 - t),
    pinball: lambda t: short(t) + 0.1 * np.maximum(t - 1, 0),
    squared_hinge: lambda t: short(t) ** 2,
    two_kinks: lambda t: short(t) + 2 * np.maximum(-t, 0),
    logistic: lambda t: np.logaddexp(0, -t),
}


def cvxpy_loss(rule, lead):
    """The total and its constraints, with one row a pair and no needless variable or bound."""
    import cvxpy as cp

    if rule is logistic:
        return cp.sum(cp.logistic(-lead)), []
    free, u, v = (cp.Variable(lead.shape, nonneg=k > 0) for k in range(3))
    if rule is huber:
        return cp.sum_squares(free) / 2 + cp.sum(v), [lead + free + v >= 1]
    if rule is pinball:
        return cp.sum(u) + 0.1 * cp.sum(v), [lead + u - v == 1]
    if rule is squared_hinge:
        return cp.sum_squares(free), [lead + free >= 1]
    first = cp.Variable(lead.shape, bounds=[0, 1])
    return cp.sum(first) + 3 * cp.sum(v), [lead + first + v >= 1]


def solve_in_cvxpy(objective, constraints, solver, **options):
    import cvxpy as cp

    with warnings.catch_warnings(action="ignore"):
        try:
            cp.Problem(objective, constraints).solve(solver, **options)
        except cp.SolverError:
            return False
    return True


def by_cvxpy(table, pairs, rule, solver):
    import cvxpy as cp

    w = cp.Variable(table.shape[1], nonneg=True)
    total, rows = cvxpy_loss(rule, differences(table, pairs) @ w)
    return w.value if solve_in_cvxpy(cp.Minimize(cp.sum_squares(w) + total), rows, solver) else None


def by_us(table, pairs, rule):
    fit = ml.learn_weights(ml.DecisionProblem(table, pairs), C=1, loss=rule)
    return fit.raw_weights.to_numpy()


def measure(rival, size, *arguments):
    """Seconds and the answer, after a small call that pays for imports."""
    rival(*instance(400, noise=0.5), *arguments)
    data = instance(size, noise=0.5)
    return timed(lambda: rival(*data, *arguments))


def compare(work, ours, objective, peers, target, cap=CAP):
    """Our seconds and answer beside the fastest peer that comes within 10⁻⁴ of our objective."""
    seconds, reached, best, name = ours[0], objective(ours[1]), math.inf, ""
    for label, call in peers.items():
        outcome = isolated(*call, cap=min(cap, 1.2 * best + 2) + 6)[0]
        if outcome is not None and outcome[1] is not None:
            theirs = objective(outcome[1])
            assert reached <= theirs + 1e-6 * abs(theirs), (work, label)
            if theirs <= reached + 1e-4 * abs(reached) and outcome[0] < best:
                best, name = outcome[0], label
    ratio = min(best, cap) / seconds
    theirs = f"{best:.3g} s ({name}): " if name else f"has no right answer in {cap} s: > "
    report(work, f"{seconds:.3g} s; CVXPY {theirs}{ratio:.1f}×", f"{target}×", ratio >= target)


def losses(size, target):
    D = differences(*instance(size, noise=0.5))
    for rule, cost in COSTS.items():
        solvers = ["CLARABEL", "SCS"] if rule is logistic else ["PIQP", "CLARABEL"]
        compare(
            f"{rule.__name__.replace('_', ' ')}, {size:,} × 20",
            isolated(measure, by_us, size, rule, cap=600)[0],
            lambda w, cost=cost: (v := np.maximum(w, 0)) @ v + cost(D @ v).sum(),
            {solver: (measure, by_cvxpy, size, rule, solver) for solver in solvers},
            target,
        )


def small():
    losses(2_000, 1)


def large():
    losses(200_000, 20)


def power_by_cvxpy(solver):
    import cvxpy as cp

    table, pairs = instance(10_000, 10, 0.3)

    def fit():
        w, slack = cp.Variable(10, nonneg=True), cp.Variable(len(pairs), nonneg=True)
        objective = cp.Minimize(cp.sum_squares(w) + cp.sum(cp.power(slack, 1.5)))
        rows = [differences(table, pairs) @ w + slack >= 1]
        return w.value if solve_in_cvxpy(objective, rows, solver) else None

    return timed(fit)


def power():
    data = instance(10_000, 10, 0.3)
    D = differences(*data)
    compare(
        "p = 1.5, 10,000 × 10",
        timed(lambda: ml.learn_weights(ml.DecisionProblem(*data), C=1, p=1.5).raw_weights.values),
        lambda w: (v := np.maximum(w, 0)) @ v + (short(D @ v) ** 1.5).sum(),
        {solver: (power_by_cvxpy, solver) for solver in ("CLARABEL", "SCS")},
        1,
    )


def memory():
    for rule in COSTS:
        (seconds, _), peak = isolated(measure, by_us, 1_000_000, rule, cap=600)
        work = f"{rule.__name__.replace('_', ' ')}, 1,000,000 × 20"
        report(work, f"{seconds:.3g} s, {peak:.0f} MB", "< 1 GB", peak < 1000)


def magic_records():
    table = pd.read_csv(DATA / "classification" / "magic.csv")
    return table.iloc[:, :-1], np.where(table["class"] == table["class"].max(), 1, -1)


def magic_features():
    X, y = magic_records()
    return np.ascontiguousarray(mm.choquet_features(minmax_scale(X, (-1, 1)), 2).values), y


def m2_by_cvxpy(rule, solver):
    import cvxpy as cp

    Z, y = magic_features()

    def fit():
        mu, b = cp.Variable(Z.shape[1]), cp.Variable()
        total, rows = cvxpy_loss(rule, cp.multiply(y, Z @ mu - b))
        solved = solve_in_cvxpy(cp.Minimize(cp.sum_squares(mu) / 2 + total), rows, solver)
        return np.append(mu.value, b.value) if solved else None

    return timed(fit)


def magic():
    (X, labels), (Z, y) = magic_records(), magic_features()
    for rule in (huber, two_kinks, logistic):
        seconds, fit = timed(lambda r=rule: ml.ChoquetClassifier(loss=r).fit(X, labels))
        solvers = ["CLARABEL", "SCS"] if rule is logistic else ["PIQP", "CLARABEL"]
        compare(
            f"M2 on magic, order 2, {rule.__name__.replace('_', ' ')}",
            (seconds, np.append(fit.measure_.numbers, fit.b_)),
            lambda x, r=rule: x[:-1] @ x[:-1] / 2 + COSTS[r](y * (Z @ x[:-1] - x[-1])).sum(),
            {solver: (m2_by_cvxpy, rule, solver) for solver in solvers},
            10,
        )


def idle_edit():
    for name, C in (("hard", None), ("soft", 1.0)):
        problem = ml.DecisionProblem(*instance(100_000, noise=0.5 * bool(C)))
        plain, edited = (
            timed(lambda e=edit, C=C, p=problem: ml.learn_weights(p, C=C, edit=e))[0]
            for edit in (None, lambda _: None)
        )
        measured = f"{edited:.3g} s; without it {plain:.3g} s: {edited / plain:.2f} times as long"
        report(
            f"an edit that does nothing, {name}, 100,000 × 20",
            measured,
            "≤ 1.5",
            edited <= 1.5 * plain,
        )


MOST, LARGEST = 5, 20.0


def few_criteria(size, soft):
    """Pairs that the five most important of 20 criteria nearly explain; without noise, fully."""
    rng = np.random.default_rng(2027)
    table = pd.DataFrame(rng.random((size // 10, 20)))
    value = table.to_numpy() @ rng.permutation(0.6 ** np.arange(20))
    pairs = rng.integers(len(table), size=(3 * size, 2))
    lead = (value[pairs[:, 0]] - value[pairs[:, 1]]) / value.std()
    lead += 0.5 * soft * rng.normal(size=len(lead))
    keep = (pairs[:, 0] != pairs[:, 1]) & (np.abs(lead) > 0.5 * (not soft))
    return table, np.where(lead[:, None] > 0, pairs, pairs[:, ::-1])[keep][:size]


def limited_by_us(table, pairs, soft):
    def at_most(model):
        names, largest = list(model.w), LARGEST if soft else 1
        model.used = pyo.Var(names, within=pyo.Binary)
        model.link = pyo.Constraint(names, rule=lambda m, j: m.w[j] <= largest * m.used[j])
        model.budget = pyo.Constraint(expr=sum(model.used.values()) <= MOST)

    how = {"C": 1} if soft else {"formulation": mm.max_margin}
    problem = ml.DecisionProblem(table, pairs)
    return ml.learn_weights(problem, 1, edit=at_most, **how).raw_weights.to_numpy()


def limited_by_cvxpy(size, soft):
    import cvxpy as cp

    table, pairs = few_criteria(size, soft)

    def fit():
        D, w, used = (
            differences(table, pairs),
            cp.Variable(20, nonneg=True),
            cp.Variable(20, boolean=True),
        )
        rows = [w <= (LARGEST if soft else 1) * used, cp.sum(used) <= MOST]
        slack, t = cp.Variable(len(D), nonneg=True), cp.Variable()
        rows += [D @ w + slack >= 1] if soft else [D @ w >= t, cp.sum(w) <= 1]
        objective = cp.Minimize(cp.sum(w) + cp.sum(slack)) if soft else cp.Maximize(t)
        return w.value if solve_in_cvxpy(objective, rows, "HIGHS", mip_rel_gap=1e-6) else None

    return timed(fit)


def cardinality():
    for name, soft in (("max margin", False), ("soft margin", True)):
        data = few_criteria(100_000, soft)
        D = differences(*data)
        compare(
            f"at most {MOST} of 20 criteria, ℓ1, {name}, 100,000 pairs",
            timed(lambda d=data, s=soft: limited_by_us(*d, s)),
            lambda w, D=D, s=soft: w.sum() + short(D @ w).sum() if s else -(D @ w).min() / w.sum(),
            {"HiGHS": (limited_by_cvxpy, 100_000, soft)},
            10,
        )


def main(names=()):
    for part in (small, large, power, memory, magic, idle_edit, cardinality):
        if not names or part.__name__ in names:
            part()


if __name__ == "__main__":
    main(sys.argv[1:])
