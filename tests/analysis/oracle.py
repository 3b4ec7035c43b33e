"""Small random problems, and answers to them from SciPy alone: every pair listed, no helpers."""

from itertools import combinations, product

import numpy as np
import pandas as pd
from scipy.optimize import linprog

import marginlab as ml

VALUES = {"linear": ml.Linear(), "piecewise": ml.Piecewise(2), "choquet": ml.Choquet(2)}
LEVELS = ["low", "mid", "high"]


def mixed_problem(seed, value, actions=7, noise=0.0):
    """Coarse scores, so that ties are common, with every kind of criterion and statement."""
    random = np.random.default_rng(seed)
    names = [f"a{i}" for i in range(actions)]
    scores = random.integers(0, [5, 5, 3], (actions, 3))
    table = pd.DataFrame({"gain": scores[:, 0] * 0.1, "cost": scores[:, 1] * 700.0}, names)
    table["size"] = [LEVELS[k] for k in scores[:, 2]]
    worth = pd.Series(scores @ [2, -1, 2] + noise * random.normal(size=actions), names).round()
    pairs = [tuple(random.choice(names, 2, replace=False).tolist()) for _ in range(4)]
    said = {
        "prefer": [
            (a, b) if worth[a] > worth[b] else (b, a) for a, b in pairs if worth[a] != worth[b]
        ],
        "indifferent": [(a, b) for a, b in pairs if worth[a] == worth[b]],
    }
    if seed % 3 == 1:
        said["ranking"] = -worth[:4]
    if seed % 3 == 2:
        said["grades"] = worth[-4:] // 3
    if seed % 2:
        said["restrictions"] = ["cost >= 60%" if noise else "10% <= gain <= 70%", "cost <= gain"]
    if seed % 5 == 4:
        said["upper"] = table[["gain"]] + 0.02 * random.integers(0, 2, (actions, 1))
    problem = ml.DecisionProblem(
        table, minimize=["cost"], ordinal={"size": LEVELS}, value=VALUES[value], **said
    )
    return problem, listed_statements(said)


def listed_statements(said):
    statements = [ml.Preference(*pair) for pair in said.get("prefer", [])]
    statements += [ml.Indifference(*pair) for pair in said.get("indifferent", [])]
    for key, sign in (("ranking", -1), ("grades", 1)):
        for (a, x), (b, y) in combinations(dict(said.get(key, {})).items(), 2):
            if x != y:
                statements.append(ml.Preference(*((a, b) if sign * (x - y) > 0 else (b, a))))
            elif key == "ranking":
                statements.append(ml.Indifference(a, b))
    return statements + said.get("restrictions", [])


class Oracle:
    def __init__(self, problem, statements):
        self.problem, names = problem, list(problem.encoding.names)
        self.width = len(names)
        self.middle = pd.DataFrame(problem.midpoints, problem.actions)
        lower = pd.DataFrame(problem.features.lower, problem.actions)
        upper = pd.DataFrame(problem.features.upper, problem.actions)
        strict, (weak, equal) = [], self._cone(names)
        for s in statements:
            if isinstance(s, ml.Preference):
                strict.append(lower.loc[s[0]] - upper.loc[s[1]])
            elif isinstance(s, ml.Indifference):
                equal.append(self.lead(*s))
            else:
                for row in next(text for text in problem.restrictions if text == s).rows:
                    q = [row.coefficients.get(name, 0) + row.total for name in names]
                    (equal if row.equality else weak).append(q)
        self.strict, self.weak, self.equal = (
            np.array(rows, float).reshape(-1, self.width).round(12)
            for rows in (strict, weak, equal)
        )

    def _cone(self, names):
        unit = dict(zip(names, np.eye(self.width), strict=True))
        if isinstance(self.problem.value, ml.Choquet):
            criteria = self.problem.criteria.names
            sets = [
                {c for c, held in zip(criteria, flags, strict=True) if held}
                for flags in product([0, 1], repeat=len(criteria))
            ]
            return [[i in T and set(T) <= S for T in names] for S in sets for i in S], []
        weak, equal = list(unit.values()), []
        if "size=low" in unit:
            weak.append(unit["size=high"] - unit["size=mid"])
            equal.append(unit["size=low"])
        return weak, equal

    def lead(self, a, b):
        return (self.middle.loc[a] - self.middle.loc[b]).to_numpy().round(12)

    def feasible(self, extra=()):
        """Whether some weights lead by 1 on each preference, and by 0 on the extra rows."""
        strict = np.vstack([self.strict, np.ones(self.width)])
        weak = np.vstack([self.weak, *extra])
        result = linprog(
            np.zeros(self.width),
            -np.vstack([strict, weak]),
            -np.r_[np.ones(len(strict)), np.zeros(len(weak))],
            self.equal,
            np.zeros(len(self.equal)),
            bounds=(None, None),
        )
        assert result.status in (0, 2)
        return result.status == 0

    def least(self, cost):
        rows = np.vstack([self.strict, self.weak])
        equal = np.vstack([self.equal, np.ones(self.width)])
        ones = np.r_[np.zeros(len(self.equal)), 1]
        return linprog(cost, -rows, np.zeros(len(rows)), equal, ones, bounds=(None, None)).fun

    def holds(self, weights):
        return (weights @ np.vstack([self.strict, self.weak]).T >= -1e-12).all(axis=1)


def consistent(problem, statements):
    return Oracle(problem, statements).feasible()


def without(statements, dropped):
    """One copy of each dropped statement is taken out. An indifference has no direction."""
    kept = list(statements)
    for s in dropped:
        kept.remove(
            ml.Indifference(*s[::-1]) if isinstance(s, ml.Indifference) and s not in kept else s
        )
    return kept


def simulated(actions, criteria, pairs, seed=0, noise=0.0):
    """A table, the scores that a simulated decision maker gives it, and some of their choices."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.random((actions, criteria))).add_prefix("c")
    worth = table @ random.dirichlet(np.ones(criteria)) + noise * random.normal(size=actions)
    drawn = random.integers(actions, size=(pairs, 2))
    drawn = drawn[drawn[:, 0] != drawn[:, 1]]
    ahead = worth.to_numpy()[drawn[:, :1]] > worth.to_numpy()[drawn[:, 1:]]
    return table, worth, np.where(ahead, drawn, drawn[:, ::-1])
