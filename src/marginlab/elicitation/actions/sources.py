"""From what the user hands over to a set of actions."""

from typing import Any

import pandas as pd

from marginlab.errors import InputError
from marginlab.multiobjective import FeasibleSet, Knapsack
from marginlab.preferences import DecisionProblem, Linear

from .front import FrontSpace
from .model import ModelSpace
from .space import ActionSpace
from .table import TableSpace


def action_space(
    source: Any, ranges: Any, solver: str | None, options: Any, described: dict[str, Any]
) -> ActionSpace:
    """``described`` holds the arguments that suit only some sources, None where not given."""
    given = {key: value for key, value in described.items() if value is not None}

    def only(what: str, *keys: str) -> None:
        if others := given.keys() - set(keys):
            raise InputError(f"{min(others)}= does not go with {what}.")

    if isinstance(source, DecisionProblem):
        only("a DecisionProblem, which has its own")
        source.criteria.require_directions("A dialogue")
        return TableSpace(source, ranges)
    if isinstance(source, pd.DataFrame):
        only("a table", "minimize", "upper", "scale", "ordinal", "value")
        return TableSpace(DecisionProblem(source, **given), ranges)
    if isinstance(source, Knapsack):
        only("a knapsack", "minimize", "upper", "scale", "value")
    objectives, minimize, upper = map(given.get, ("objectives", "minimize", "upper"))
    feasible = FeasibleSet(source, objectives, minimize, upper, solver, options)
    only("a Pyomo model", "objectives", "minimize", "upper", "scale", "value")
    scale, value = given.get("scale", "range"), given.get("value", Linear())
    if isinstance(value, Linear):
        return ModelSpace(feasible, ranges, scale)
    only("value curves or a capacity here", "objectives", "minimize", "scale", "value")
    return FrontSpace(feasible, value, ranges, scale)
