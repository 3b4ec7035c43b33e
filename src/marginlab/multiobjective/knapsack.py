"""The multi-objective 0-1 knapsack (Carrizosa 2006, model 3.2), as data and as a Pyomo model."""

from typing import Any

import numpy as np
import pandas as pd

from marginlab.errors import InputError, LimitError
from marginlab.files import match_names
from marginlab.preferences import as_names
from marginlab_models import Matrix, knapsack, knapsack_data, same_columns

from .objectives import Objective, check_objective_count

MAX_ITEMS = 100_000
MAX_CAPACITY_ROWS = 1_000


class Knapsack:
    """Items with a profit on each objective, of which those may be chosen that fit.

    Args:
        profits: Objectives × items. A DataFrame names them; otherwise they are f1, f2, … and
            0, 1, …
        weights: What each item uses up: one row, or a row for each capacity.
        capacity: A number, or one for each row of ``weights``.
    """

    def __init__(self, profits: Any, weights: Any, capacity: Any) -> None:
        names, R, D, limits = knapsack_data(profits, weights, capacity)
        check_knapsack_size(R.shape[1], len(R), len(D))
        items = pd.Index(R.columns, tupleize_cols=False)
        rows = weights.index if isinstance(weights, pd.DataFrame) else None
        self.profits = pd.DataFrame(
            R.values, pd.Index(names, tupleize_cols=False), items, copy=True
        )
        self.weights = pd.DataFrame(D.values, rows, items, copy=True)
        self.capacity = pd.Series(limits, self.weights.index, name="capacity")

    def model(self, importance: Any) -> Any:
        """The Pyomo model 3.2, under these weights on the objectives."""
        return knapsack(self.profits, self.weights, self.capacity.tolist(), importance=importance)

    def __repr__(self) -> str:
        (objectives, items), rows = self.profits.shape, len(self.weights)
        limits = "1 capacity" if rows == 1 else f"{rows:,} capacities"
        return f"<Knapsack: {items:,} items, {objectives} objectives, {limits}>"


def check_knapsack_size(items: int, objectives: int, rows: int) -> None:
    check_objective_count(objectives)
    if items > MAX_ITEMS or rows > MAX_CAPACITY_ROWS:
        raise LimitError(
            f"The knapsack has {items:,} items and {rows:,} capacity rows. The limits are "
            f"{MAX_ITEMS:,} and {MAX_CAPACITY_ROWS:,}; leave out items that are never worth taking."
        )


def knapsack_objectives(
    data: Knapsack, chosen: list[Any] | None, minimize: Any, upper: Matrix | None
) -> tuple[Any, list[Objective]]:
    """A new Pyomo model of the knapsack, and its objectives: all, or the ``chosen`` ones."""
    names = data.profits.index.tolist()
    model = data.model(np.ones(len(names)))
    low = list(model.profit.values())
    high = low if upper is None else upper.times(model.x)
    minimized = match_names(as_names(minimize), names, "objective")
    return model, [
        Objective(names[k], low[k], high[k], names[k] in minimized)
        for k in map(names.index, chosen or names)
    ]


def upper_profits(data: Knapsack, upper: Any) -> Matrix:
    """The upper ends of interval profits, checked against the lower ones."""
    profits = data.profits
    if isinstance(upper, pd.DataFrame):  # objectives that it leaves out are known exactly
        named = upper.set_axis(match_names(upper.index, profits.index, "objective"))
        upper = pd.concat([named, profits.drop(named.index)]).loc[profits.index]
    ends = same_columns(upper, Matrix(profits.to_numpy(), profits.columns.tolist()), "upper")
    if ends.shape != profits.shape:
        raise InputError(
            f"upper must have the shape of profits, {profits.shape}, not {ends.shape}."
        )
    if len(reversed_ := np.argwhere(ends.values < profits.to_numpy())):
        k, j = reversed_[0]
        raise InputError(
            f"The interval of item {profits.columns[j]} on {profits.index[k]} is reversed: its "
            f"lower end {profits.iat[k, j]:g} is above its upper end {ends.values[k, j]:g}."
        )
    return ends
