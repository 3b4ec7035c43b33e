from itertools import product

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest

from marginlab.errors import InputError
from marginlab.solving import solve
from marginlab_models.elicitation.best_action import best_action
from marginlab_models.knapsack import knapsack


@pytest.mark.parametrize(("objectives", "rows"), [(1, 1), (3, 1), (4, 3)])
def test_the_optimum_is_that_of_enumeration(objectives, rows):
    random = np.random.default_rng(objectives)
    profits, weights = random.integers(-5, 20, (objectives, 11)), random.integers(1, 9, (rows, 11))
    capacity, importance = weights.sum(axis=1) // 2, random.random(objectives)
    every = np.array(list(product((0, 1), repeat=11)))
    values = every[(every @ weights.T <= capacity).all(axis=1)] @ profits.T @ importance

    model = knapsack(profits, weights, capacity, importance=importance)
    solution = solve(model).require_optimal()
    assert solution.objective == pytest.approx(values.max()) == solution.bound
    named = [pyo.value(model.profit[f"f{k + 1}"]) for k in range(objectives)]
    assert importance @ named == pytest.approx(values.max())


def test_a_stock_solver_takes_it_and_names_are_matched():
    profits = pd.DataFrame({"a": [5, 0], "b": [0, 4], "c": [1, 1]}, index=["fun", "use"])
    weights = pd.Series({"c": 1, "b": 3, "a": 2})
    model = knapsack(profits, weights, 3, importance={"use": 1, "fun": 0.1})
    pyo.SolverFactory("highs").solve(model)
    assert {item: round(x.value) for item, x in model.x.items()} == {"a": 0, "b": 1, "c": 0}
    assert pyo.value(model.profit["use"]) == pytest.approx(4)


@pytest.mark.parametrize(
    ("arguments", "importance", "message"),
    [
        (([[1, 2], [3, 4], [5, 6]], [1, 1, 1], 2), [1, 1, 1], "transposed"),
        (([[1, 2], [3, np.nan]], [1, 1], 2), [1, 1], "row 1, column 1"),
        (([[1, 2], [3, 4]], [[1, 1], [2, 2]], 2), [1, 1], "capacity needs 2"),
        (([[1, 2], [3, 4]], [1, 1], "much"), [1, 1], "capacity must hold only numbers"),
        (([[1, 2], [3, 4]], [1, 1], 2), [1], "importance needs 2"),
    ],
)
def test_bad_data_is_named(arguments, importance, message):
    with pytest.raises(InputError, match=message):
        knapsack(*arguments, importance=importance)


def test_best_action_replaces_the_objective_and_keeps_to_its_floors():
    model = knapsack([[3, 3, 0], [0, 1, 9]], [1, 1, 1], 1, importance=[1, 0])
    scores = list(model.profit.values())
    assert solve(best_action(model, scores, [1, 1])).objective == 9
    assert solve(best_action(model, scores, [1, 1], at_least=[3, 0])).objective == 4
