"""Actions side by side: their scores as text and as bars, and where their decisions differ."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from marginlab.elicitation import Action
from marginlab.files import name_key
from marginlab.report import amount, counted

#: Scores get the first of these numbers of digits at which they can be told apart.
_DIGITS = 5, 7, 9, 12, 17
#: A difference below this share of an objective's range is a solver's rounding.
_ROUNDING = 1e-9
#: The share of a bar that the worst score keeps, so that it can be seen.
_SHORTEST_BAR = 0.04


@dataclass(frozen=True)
class Score:
    text: str
    #: From 0 to 1. Longer is better, whichever way the objective runs.
    bar: float
    #: By how much it beats the other action here, if it does.
    lead: str


@dataclass(frozen=True)
class Line:
    """One objective, with a score for each action."""

    name: Hashable
    direction: str
    #: The word that follows a lead: "more", "less" or "better".
    better: str
    scores: list[Score]


def lines(*actions: Action) -> list[Line]:
    """Bars run from the worst to the best score among these and the single-objective optima."""
    space = actions[0].space
    criteria, found = space.problem.criteria, []
    table = [action.objectives.tolist() for action in (*actions, *space.optima)]
    for name, scores in zip(criteria.names, zip(*table, strict=True), strict=True):
        levels, less = criteria.levels.get(name), name in criteria.minimized
        if levels:
            values = np.array([list(map(name_key, levels)).index(name_key(s)) for s in scores])
            texts, low, span = list(map(str, scores)), 0, len(levels) - 1
        else:
            values = np.array(scores, dtype=float)
            rounding = _ROUNDING * space.ranges[name]
            values[np.abs(values) < rounding] = 0.0
            texts = _texts(values[: len(actions)], rounding)
            values = -values if less else values
            low, span = values.min(), np.ptp(values)
        shown = values[: len(actions)]
        bars = 1 - (1 - _SHORTEST_BAR) * (low + span - shown) / (span or 1.0)
        leads = [""] * len(actions)
        if len(set(texts[: len(actions)])) > 1:
            gap = np.ptp(shown)
            leads[int(shown.argmax())] = counted(int(gap), "level") if levels else amount(gap, 4)
        better = "better" if levels else "less" if less else "more"
        way = f"{levels[-1]} is best" if levels else f"{better} is better"
        found.append(Line(name, way, better, list(map(Score, texts, bars.tolist(), leads))))
    return found


def _texts(values: Any, rounding: float) -> list[str]:
    if np.ptp(values) <= rounding:
        return [amount(values[0], _DIGITS[0])] * len(values)
    for digits in _DIGITS:
        if len(set(texts := [amount(value, digits) for value in values])) > 1:
            break
    return texts


def chosen(action: Action, among: Any = True) -> list[str]:
    """Its items, or its variables that are not 0. Unless all are 1, they come with their values."""
    if (decision := action.decision) is None:
        return []
    is_binary = decision.isin([0, 1]).all()
    shown = decision[(decision.abs() > _ROUNDING * decision.abs().max()) & among]
    # A bare number would not read as an item.
    prefix = "item " if action.space.kind == "knapsack" and shown.index.dtype.kind == "i" else ""
    return [f"{prefix}{k}" if is_binary else f"{k} = {amount(v, 6)}" for k, v in shown.items()]


def differences(first: Action, second: Action) -> tuple[list[list[str]], list[str]]:
    """What only each of the two decisions has, and what both have."""
    if first.decision is None or second.decision is None:
        return [], []
    same = np.isclose(first.decision, second.decision, rtol=1e-7, atol=_ROUNDING)
    return [chosen(first, ~same), chosen(second, ~same)], chosen(first, same)


def resources(actions: Sequence[Action]) -> list[tuple[Hashable, float, list[float]]]:
    """For each of a knapsack's capacities: its name, its size, and what each action uses."""
    if (data := actions[0].space.knapsack) is None:
        return []
    used = data.weights.to_numpy() @ np.array([action.decision for action in actions]).T
    names = data.capacity.index
    if names.dtype.kind == "i":
        names = ["capacity"] if len(names) == 1 else [f"capacity {k + 1}" for k in names]
    return list(zip(names, data.capacity.tolist(), used.tolist(), strict=True))
