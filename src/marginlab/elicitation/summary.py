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
    shares = dialogue.importance.items()
    return "Weights: " + ", ".join(f"{name} {share + 0.0:.0%}" for name, share in shares)


def bound_sentence(dialogue: Elicitation) -> str:
    name, bound = dialogue.best.name, dialogue.max_regret
    if dialogue.stage.conflict:
        return f"{name} is best under the soft margin. The statements conflict: the proof is lost."
    if not dialogue.fits:
        return f"{name} is only a guess, and nothing is proved."
    said = "the answers that are kept" if dialogue.doubtful else "what was said"
    if bound == 0 and dialogue.proved:
        return f"{name} is proved best, under all the weights that fit {said}."
    within = ", which is within the tolerance" if dialogue.proved else ""
    if bound <= dialogue.tolerance and not dialogue.proved:
        within = ", unless an answer was a slip"
    return f"Regret bound: {name} loses at most {percent_up(bound)} of the ranges{within}."


def confidence_sentence(dialogue: Elicitation) -> str:
    """Empty unless answers were given that may be slips, and fit some weights."""
    answered = any(step.kind == "answer" for step in dialogue.history)
    if not (dialogue.mistakes and answered and dialogue.fits):
        return ""
    goal = "is within the tolerance" if dialogue.tolerance else "is the best"
    return (
        f"Confidence: {percent_down(dialogue.confidence or 0.0)} that {dialogue.best.name} {goal}."
    )


def doubt_sentence(dialogue: Elicitation) -> str:
    """Which answers are set aside, and whether slips explain them. Empty if there are none."""
    if not (steps := dialogue.doubtful):
        return ""
    listed = "; ".join(f"step {step.number} ({step})" for step in steps)
    if dialogue.fits:
        return f"No weights fit all the answers. Set aside as likely slips: {listed}."
    return (
        "No weights fit these answers: they conflict more than slips can explain. Correct them, or "
        f"try another value model. In doubt: {listed}."
    )


def percent_down(chance: float) -> str:
    """Rounded down, and never to the 100% that a sample cannot show."""
    return f"{min(math.floor(100 * chance + 1e-9), 99)}%"


def percent_up(bound: float, digits: int = 3) -> str:
    """Rounded up, so that it is still a bound."""
    rounded = Context(digits, ROUND_CEILING).create_decimal(f"{100 * bound:.12g}")
    return f"{rounded.normalize():f}%"


def history_table(dialogue: Elicitation) -> pd.DataFrame:
    rows = [(str(step), str(step.best.name), step.max_regret) for step in dialogue.history]
    table = pd.DataFrame(rows, range(1, len(rows) + 1), ["said", "recommended", "regret bound"])
    table.loc[[step.number for step in dialogue.doubtful], "said"] += " (set aside)"
    return table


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
    assumption = dialogue.assumption if dialogue.fits else ""
    notes = confidence_sentence(dialogue), doubt_sentence(dialogue), assumption
    return [
        *parts,
        (f"{steps} step{'' if steps == 1 else 's'}. {bound_sentence(dialogue)}", None),
        *((note, None) for note in notes if note),
        ("Max-margin weights", weights),
    ]
