"""The report on a dialogue: the action to choose, and the most that it could lose."""

import math

import pandas as pd

from marginlab.elicitation import Elicitation, objective_label, percent_down, percent_up
from marginlab.preferences import Linear

from .. import plot
from ..markup import figures_by_name, listed
from ..page import render
from ..words import amount
from . import parts

#: The most parts of a decision that are listed.
_LISTED = 500


def dialogue_page(dialogue: Elicitation, title: str | None, top: int) -> str:
    best, history = dialogue.best, dialogue.history
    chosen = None if best.decision is None else best.decision[best.decision != 0]
    return render(
        "dialogue.html",
        title or "The recommended action",
        dialogue=dialogue,
        best=best,
        kind=dialogue.space.kind,
        lost=bool(dialogue.stage.conflict),
        linear=isinstance(dialogue.space.problem.value, Linear),
        bound=_bound,
        chance=percent_down,
        doubtful=dialogue.doubtful,
        questions=sum(step.kind == "answer" for step in history),
        objectives=_objectives(dialogue),
        chosen=chosen,
        most=_LISTED,
        mentioned=_mentioned(dialogue),
        regret=plot.regret(dialogue) if len(history) > 1 else None,
        weights=parts.weights_picture(dialogue, top),
        details=_details(dialogue),
    )


def _bound(regret: float) -> str:
    return "no bound" if math.isinf(regret) else percent_up(regret, digits=2)


def _objectives(dialogue: Elicitation) -> pd.DataFrame:
    """The recommendation's scores, beside the best that each objective reaches on its own."""
    best, minimized = dialogue.best.objectives, dialogue.minimize
    levels = dialogue.space.problem.criteria.levels
    rows = []
    for name, score in best.items():
        reached = [action.objectives[name] for action in (*dialogue.space.optima, dialogue.best)]
        extreme = "" if name in levels else (min if name in minimized else max)(reached)
        size = "" if name in levels else dialogue.ranges[name]
        rows.append(
            (objective_label(name, minimized), *(amount(v, 6) for v in (score, extreme, size)))
        )
    return pd.DataFrame(rows, columns=["objective", "recommended", "best on its own", "range"])


def _mentioned(dialogue: Elicitation) -> pd.DataFrame:
    """The objectives of every action that the history names."""
    named = [action for step in dialogue.history for action in (*step.actions, step.best)]
    rows = {str(a.name): [amount(score, 6) for score in a.objectives] for a in named}
    return pd.DataFrame(rows.values(), list(rows), dialogue.ranges.index).rename_axis("action")


def _details(dialogue: Elicitation) -> dict[str, str]:
    margin, problem = dialogue.margin, dialogue.space.problem
    model = "hard margin" if margin.C is None else f"soft margin, C = {margin.C}"
    bound = f"{dialogue.max_regret:.6g}" if dialogue.fits else "none"
    details = {
        "Model": f"Carrizosa (2006), {model}, {margin.norm} norm",
        "Value model": repr(problem.value),
        "Restrictions": listed(dialogue.restrictions, "; "),
        "Regret": "the value lost to the best action, divided by ω · ranges, under the compatible "
        "weights ω that make it largest",
        "Regret bound": f"{bound}, with a tolerance of {dialogue.tolerance:g}",
    }
    if isinstance(problem.value, Linear):
        details["Weights per unit"] = figures_by_name(dialogue.unit_weights, "{:.4g}")
    return details
