"""What each page shows of a dialogue."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from operator import eq
from typing import Any

import numpy as np

from marginlab import report
from marginlab.elicitation import Action, Elicitation, percent_down, percent_up

from . import comparison
from .session import Session, field_text

#: The most rows of a table, items or variables that a page lists. Others can be named.
_LISTED = 300
#: The most capacities of a knapsack that get a column.
_RESOURCES = 12


@dataclass
class _Field:
    """Variable j of the proposal. An item of a knapsack also has its figures."""

    j: int
    label: Any
    text: str
    is_binary: bool
    profits: Sequence[float] = ()
    uses: Sequence[float] = ()


def render(session: Session, name: str, number: int = 0, **given: Any) -> str:
    """The page of this name, unless a conflict has to be settled first or no question is left."""
    dialogue, shown, asking = session.dialogue, dict[str, Any](), name == "question"
    if name not in ("finished", "stuck"):
        session.prepare(asking)
        if session.conflict is not None:
            name = "conflict"
        elif asking and dialogue.next_question() is None:
            name = "result"
        shown = {"weights": session.weight_ranges, "doubtful": dialogue.doubtful}
    if name == "improve":
        shown |= _editor(dialogue.best)
    elif name == "result":
        shown |= _reasons(dialogue) | {"ended": asking, "settled": dialogue.proved}
    return report.render(
        f"{name}.html",
        session.title or "Find your best choice",
        package=__package__,
        page=name,
        session=session,
        dialogue=dialogue,
        kind=dialogue.space.kind,
        step=session.answer_at(number),
        compare=comparison,
        bound=lambda regret: None if math.isinf(regret) else percent_up(regret, digits=2),
        chance=percent_down,
        most=_LISTED,
        **{"problem": "", "form": None, "own": None} | shown | given,
    )


def _reasons(dialogue: Elicitation) -> dict[str, Any]:
    """The actions that lost to the recommendation, and the best one on each objective."""
    doubtful = dialogue.doubtful
    beaten = [
        action.name
        for step in dialogue.history
        if step.levels and dialogue.best in step.levels[0] and step not in doubtful
        for level in step.levels[1:]
        for action in level
    ]
    extremes: dict[Action, list[Any]] = {}
    for objective, action in zip(dialogue.ranges.index, dialogue.space.optima, strict=True):
        scores = (a.objectives[objective] for a in (action, dialogue.best))
        extremes.setdefault(dialogue.best if eq(*scores) else action, []).append(objective)
    return {"beaten": list(dict.fromkeys(beaten)), "extremes": list(extremes.items())}


def _editor(proposal: Action) -> dict[str, Any]:
    """The rows to choose from, or the parts of the decision to change: first those in use."""
    space: Any = proposal.space
    if (decision := proposal.decision) is None:
        table = space.problem.table
        return {"rows": table.iloc[:_LISTED], "unlisted": max(len(table) - _LISTED, 0)}
    listed = np.sort(np.argsort(decision.to_numpy() == 0, kind="stable")[:_LISTED]).tolist()
    fields = [
        _Field(j, decision.index[j], field_text(decision.iloc[j]), variable.is_binary())
        for j in listed
        if not (variable := space.feasible.variables[j]).fixed
    ]
    limits, objectives = comparison.resources([proposal])[:_RESOURCES], []
    if space.kind == "knapsack":
        profits, weights = space.knapsack.profits, space.knapsack.weights.iloc[:_RESOURCES]
        objectives = profits.index.tolist()
        for part in fields:
            part.profits, part.uses = (t.iloc[:, part.j].tolist() for t in (profits, weights))
    unlisted = len(decision) - len(listed)
    return {"fields": fields, "unlisted": unlisted, "objectives": objectives, "limits": limits}
