"""From what the user hands over to a set of actions."""

from typing import Any

import pandas as pd
import pyomo.environ as pyo

from marginlab.errors import InputError
from marginlab.multiobjective import FeasibleSet, Knapsack, SolverSettings, copy_with_objectives
from marginlab.preferences import DecisionProblem, as_names

from .model import KnapsackSpace, ModelSpace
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

    if isinstance(source, Knapsack):
        only("a knapsack", "minimize", "upper", "scale")
        return KnapsackSpace(source, minimize, upper, settings, ranges, scale)
    if isinstance(source, pyo.Block):
        only("a Pyomo model", "objectives", "minimize", "upper", "scale")
        model, objectives = copy_with_objectives(source, given.get("objectives"), minimize, upper)
        return ModelSpace(FeasibleSet(model, objectives, settings), ranges, scale)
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
