from typing import Any

import numpy as np
import pyomo.environ as pyo
from numpy.typing import ArrayLike

from .data import Matrix, Vector, as_matrix, dot, same_columns
from .errors import InputError


def knapsack(
    profits: Any, weights: Any, capacity: ArrayLike, *, importance: ArrayLike
) -> pyo.ConcreteModel:
    """The items that fit and are worth most, under given weights on the objectives.

    Source: Carrizosa (2006), 3.2.

        max   Σₖ ωₖ (rₖ·x)
        s.t.  dᵢ·x ≤ cᵢ    for i ∈ R
              x ∈ {0, 1}ⁿ

    ``profits`` has a row rₖ for each objective and a column for each item. ``weights`` is one row
    d, or a row dᵢ for each ``capacity`` cᵢ, and ``importance`` is ω. Objective k is the expression
    ``model.profit[k]``, named by the index of ``profits`` or else f1, f2, …
    """
    names, R, D, c = knapsack_data(profits, weights, capacity)
    omega = _numbers(importance, names, "importance", "objective")

    model = pyo.ConcreteModel("knapsack")
    model.K = pyo.Set(initialize=names)
    model.R = pyo.RangeSet(0, len(D) - 1)
    model.x = pyo.Var(R.columns, within=pyo.Binary)
    model.profit = pyo.Expression(
        model.K, initialize=dict(zip(names, R.times(model.x), strict=True))
    )
    load = D.times(model.x)

    model.objective = pyo.Objective(
        expr=dot((omega @ R.values).tolist(), model.x.values()), sense=pyo.maximize
    )

    @model.Constraint(model.R)
    def capacity_row(model: pyo.Block, i: int) -> Any:
        return load[i] <= float(c[i])

    return model


def knapsack_data(
    profits: Any, weights: Any, capacity: ArrayLike
) -> tuple[list[Any], Matrix, Matrix, Vector]:
    """The objectives' names, and the profits, weights and capacities, checked."""
    R = as_matrix(_rows(profits), "profits")
    names = _labels(profits) or [f"f{k + 1}" for k in range(len(R))]
    if not names or len(set(names)) < len(names):
        raise InputError(f"profits needs a row for each objective, each with its own name: {names}")
    D = as_matrix(rows := _rows(weights), "weights")
    if D.shape[1] != R.shape[1]:
        raise InputError(
            f"profits has {R.shape[1]} items and weights has {D.shape[1]}. Each needs a column for "
            "every item; is one of them transposed?"
        )
    D = same_columns(rows if _labels(rows, "columns") else D.values, R, "weights")
    c = _numbers(capacity, _labels(rows) or list(range(len(D))), "capacity", "row of weights")
    return names, Matrix(R.toarray(), R.columns), Matrix(D.toarray(), D.columns), c


def _rows(data: Any) -> Any:
    """A lone row as a table of one row."""
    if hasattr(data, "to_frame") and getattr(data, "ndim", 2) == 1:
        return data.to_frame().T
    flat = isinstance(data, list | tuple | np.ndarray) and len(data) and np.ndim(data[0]) == 0
    return [data] if flat else data


def _labels(data: Any, axis: str = "index") -> list[Any]:
    """A pandas object's labels, unless they only count from 0."""
    labels: list[Any] = getattr(getattr(data, axis, None), "tolist", list)()
    return [] if labels == list(range(len(labels))) else labels


def _numbers(given: Any, names: list[Any], what: str, each: str) -> Vector:
    """One finite number for each name, given by name or in order."""
    if isinstance(given, dict) or _labels(given):
        if set(given.keys()) != set(names):
            raise InputError(f"{what} must name {names}, not {list(given.keys())}.")
        given = [given[name] for name in names]
    values = as_matrix([np.ravel(np.asarray(given, dtype=object))], what).values[0]
    if len(values) != len(names):
        raise InputError(f"{what} needs {len(names)} numbers, one a {each}, not {len(values)}.")
    return values
