"""The selections of a knapsack's items as actions."""

from typing import Any

import pandas as pd

from marginlab.multiobjective import Knapsack, SolverSettings, knapsack_set, upper_profits

from .model import ModelSpace
from .space import Action


class KnapsackSpace(ModelSpace):
    kind = "knapsack"

    def __init__(
        self,
        data: Knapsack,
        minimize: Any,
        upper: Any,
        settings: SolverSettings,
        ranges: Any,
        scale: Any,
    ) -> None:
        self.data, self.upper = data, None if upper is None else upper_profits(data, upper)
        super().__init__(knapsack_set(data, minimize, self.upper, settings), ranges, scale)
        self.labels = data.profits.columns

    def decision_of(self, action: Action) -> pd.Series:
        return super().decision_of(action).astype(int)

    def _find(self, given: Any) -> Action:
        """Also "0110…", as the paper writes actions, and a collection of items' names."""
        if isinstance(given, str) and set(given.replace(" ", "")) <= set("01"):
            given = list(map(int, given.replace(" ", "")))
        elif isinstance(given, set | frozenset) or (
            isinstance(given, list | tuple) and all(isinstance(item, str) for item in given)
        ):
            given = dict.fromkeys(given, 1)
        return super()._find(given)
