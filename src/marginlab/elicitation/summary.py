"""A dialogue for people to read."""

import math
from collections.abc import Hashable, Sequence
from decimal import ROUND_CEILING, Context
from typing import Any

import pandas as pd

from marginlab.preferences import Linear, display

from .actions.space import Action
from .dialogue import Elicitation

#: A question lists the items or variables that differ, if they are at most this many.
_DECISIONS_SHOWN = 12


def side_by_side(actions: Sequence[Action], numbered: bool = False) -> pd.DataFrame:
    """A column for each action: its objectives and then, briefly, where the decisions differ."""
    space = actions[0].space
    minimized = space.problem.criteria.minimized
    table = pd.concat([action.objectives.astype(object) for action in actions], axis=1).map(_number)
    table.index = [objective_label(name, minimized) for name in space.ranges.index]
    if actions[0].decision is not None:
        decisions = pd.concat([action.decision for action in actions], axis=1)
        differs = decisions.nunique(axis=1) > 1 if len(actions) > 1 else decisions.iloc[:, 0] != 0
        shown = decisions[differs & (differs.sum() <= _DECISIONS_SHOWN)]
        if space.kind == "knapsack":
            shown = shown.map(("–", "in").__getitem__).rename("item {}".format)
        table = pd.concat([table, shown.map(_number)])
    titles = [display.printable(action.name) for action in actions]
    table.columns = [f"  ({k}) {t}" if numbered else f"  {t}" for k, t in enumerate(titles, 1)]
    return table


def objective_label(name: Hashable, minimized: list[Hashable]) -> str:
    return f"{name} (less is better)" if name in minimized else str(name)


def _number(score: Any) -> str:
    return f"{score + 0.0:,.10g}" if isinstance(score, float) else str(score)


def weights_sentence(dialogue: Elicitation) -> str:
    encoding = dialogue.space.problem.encoding
    shares = dialogue.weights
    if not isinstance(dialogue.space.problem.value, Linear):
        shares = pd.Series(encoding.importance @ shares.to_numpy(), encoding.criteria.names)
    return "Weights: " + ", ".join(f"{name} {share + 0.0:.0%}" for name, share in shares.items())


def bound_sentence(dialogue: Elicitation) -> str:
    name, bound = dialogue.best.name, dialogue.max_regret
    if bound == math.inf:
        return f"{name} is best under the soft margin. The statements conflict: the proof is lost."
    if bound == 0:
        return f"{name} is proved best, under all the weights that fit what was said."
    within = ", which is within the tolerance" if dialogue.proved else ""
    return f"Regret bound: {name} loses at most {percent_up(bound)} of the ranges{within}."


def percent_up(bound: float, digits: int = 3) -> str:
    """Rounded up, so that it is still a bound."""
    rounded = Context(digits, ROUND_CEILING).create_decimal(f"{100 * bound:.12g}")
    return f"{rounded.normalize():f}%"


def history_table(dialogue: Elicitation) -> pd.DataFrame:
    rows = [(str(step), str(step.best.name), step.max_regret) for step in dialogue.history]
    return pd.DataFrame(rows, range(1, len(rows) + 1), ["said", "recommended", "regret bound"])


def result_sections(dialogue: Elicitation) -> list[display.Section]:
    """The result, in the form of ``display.sections``."""
    space, best = dialogue.space, dialogue.best
    parts: list[display.Section] = [
        ("Recommendation", side_by_side([best]).iloc[: len(space.ranges)])
    ]
    if best.decision is not None:
        chosen = best.decision[best.decision != 0]
        if space.kind == "knapsack":
            parts.append((f"Items: {', '.join(map(str, chosen.index)) or 'none'}", None))
        else:
            parts.append(("Decision", chosen.to_frame("value")))
    weights = dialogue.weights.to_frame()
    if isinstance(space.problem.value, Linear):
        weights["per unit"], weights["divided by"] = dialogue.unit_weights, space.feature_units
    steps = len(dialogue.history)
    return [
        *parts,
        (f"{steps} step{'' if steps == 1 else 's'}. {bound_sentence(dialogue)}", None),
        ("Max-margin weights", weights),
    ]
