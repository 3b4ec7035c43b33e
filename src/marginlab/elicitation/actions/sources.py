"""From what the user hands over to a set of actions."""

from typing import Any

import numpy as np
import pandas as pd
import pyomo.environ as pyo

from marginlab.errors import InputError
from marginlab.multiobjective import (
    FeasibleSet,
    Knapsack,
    SolverSettings,
    copy_with_objectives,
    knapsack_set,
    pareto_front,
    upper_profits,
)
from marginlab.preferences import DecisionProblem, Linear, as_names

from .front import FrontSpace
from .model import ModelSpace
from .space import ActionSpace
from .table import TableSpace


def action_space(
    source: Any, ranges: Any, settings: SolverSettings, described: dict[str, Any]
) -> ActionSpace:
    """``described`` holds the arguments that suit only some sources, None where not given."""
    given = {key: value for key, value in described.items() if value is not None}
    minimize, upper = as_names(given.get("minimize")), given.get("upper")
    scale = given.get("scale", "range")

    def only(what: str, *keys: str) -> None:
        if others := given.keys() - set(keys):
            raise InputError(f"{min(others)}= does not go with {what}.")

    if isinstance(source, Knapsack | pyo.Block):
        data = source if isinstance(source, Knapsack) else None
        objectives = given.get("objectives")
        if data is not None:
            only("a knapsack", "minimize", "upper", "scale", "value")
            upper = None if upper is None else upper_profits(data, upper)
            feasible = knapsack_set(data, minimize, upper, settings)
        else:
            only("a Pyomo model", "objectives", "minimize", "upper", "scale", "value")
            feasible = FeasibleSet(
                *copy_with_objectives(source, objectives, minimize, upper), settings
            )
        if isinstance(value := given.get("value", Linear()), Linear):
            return ModelSpace(feasible, data, upper if data else None, ranges, scale)
        # The front may take long, so whatever is wrong with the value model is said first.
        names = [objective.name for objective in feasible.objectives]
        DecisionProblem(pd.DataFrame(np.eye(len(names)), columns=names), value=value)
        only("value curves or a capacity here", "objectives", "minimize", "scale", "value")
        solver, options = settings.solver, settings.options or None
        front = pareto_front(source, objectives, minimize, solver, options=options)
        return FrontSpace(feasible, data, front, value, ranges, scale)
    if isinstance(source, DecisionProblem):
        only("a DecisionProblem, which has its own")
        source.criteria.require_directions("A dialogue")
        return TableSpace(source, ranges)
    if isinstance(source, pd.DataFrame):
        only("a table", "minimize", "upper", "scale", "ordinal", "value")
        return TableSpace(DecisionProblem(source, **given), ranges)
    raise InputError(
        f"Expected a Knapsack, a DataFrame, a DecisionProblem or a Pyomo model, not "
        f"{type(source).__name__}. ml.read_knapsack and ml.read_table read files."
    )
