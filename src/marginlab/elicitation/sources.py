"""From what the user hands over to a set of actions, and the statements that come with it."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
import pyomo.environ as pyo

from marginlab.errors import InputError, LimitError
from marginlab.preferences import DecisionProblem
from marginlab.preferences.criteria import as_names

from .actions import ActionSpace
from .feasible_set import FeasibleSet, Solving
from .knapsack import Knapsack, KnapsackSpace
from .model_space import ModelSpace
from .steps import Comparison, Statement, comparisons
from .table_space import TableSpace
from .user_model import copy_with_objectives

MAX_GIVEN_COMPARISONS = 20_000


def action_space(source: Any, ranges: Any, solving: Solving, **described: Any) -> ActionSpace:
    """``described`` holds the arguments that suit only some sources, None where not given."""
    given = {key: value for key, value in described.items() if value is not None}
    minimize, upper = as_names(given.get("minimize")), given.get("upper")
    scale = given.get("scale", "range")

    def only(what: str, *keys: str) -> None:
        for key in sorted(given.keys() - set(keys)):
            raise InputError(f"{key}= does not go with {what}.")

    if isinstance(source, Knapsack):
        only("a knapsack", "minimize", "upper", "scale")
        return KnapsackSpace(source, minimize, upper, solving, ranges, scale)
    if isinstance(source, pyo.Block):
        only("a Pyomo model", "objectives", "minimize", "upper", "scale")
        model, objectives = copy_with_objectives(source, given.get("objectives"), minimize, upper)
        return ModelSpace(FeasibleSet(model, objectives, solving), ranges, scale)
    if isinstance(source, DecisionProblem):
        only("a DecisionProblem, which has its own")
        return TableSpace(source, ranges)
    if isinstance(source, pd.DataFrame):
        only("a table", "minimize", "upper", "scale", "ordinal", "value")
        return TableSpace(DecisionProblem(source, **given), ranges)
    raise InputError(
        f"Expected a Knapsack, a DataFrame, a DecisionProblem or a Pyomo model, not "
        f"{type(source).__name__}. ml.read_knapsack and ml.read_table read files."
    )


def given_statements(space: ActionSpace) -> list[Statement]:
    """What a DecisionProblem says already."""
    if not isinstance(space, TableSpace):
        return []
    said = space.problem.statements
    sizes = [np.bincount(order.level) for order in said.orders]
    count = len(said.pairs) + len(said.ties) + sum(int(n[1:] @ n[:-1]) for n in sizes)
    if count > MAX_GIVEN_COMPARISONS:
        raise LimitError(
            f"The problem states {count:,} comparisons, and a dialogue starts from at most "
            f"{MAX_GIVEN_COMPARISONS:,}. With so many, use learn_weights."
        )
    found: list[Statement] = list(space.problem.restrictions)
    for pairs, tie in ((said.pairs, False), (said.ties, True)):
        found += [Comparison(space.row(a), space.row(b), tie, tie) for a, b in pairs.tolist()]
    for order in said.orders:
        rows = (order.actions[order.level == k].tolist() for k in np.unique(order.level)[::-1])
        found += comparisons([list(map(space.row, level)) for level in rows], order.ties)
    return found
