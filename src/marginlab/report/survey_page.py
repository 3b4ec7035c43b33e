"""The reports on a survey, and on each respondent's weights."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from marginlab.analysis import SurveyAnalysis
from marginlab.preferences import GroupFit

from . import plot
from .markup import PLOTTED, render
from .plot import canvas
from .weights_page import model_details
from .words import amount, percent

#: The most respondents that get a dot, and a row of their own in a table.
_DOTTED, _LISTED = 300, 12


def survey_page(survey: SurveyAnalysis, title: str | None, top: int) -> str:
    fit, trade_offs, shares = survey.fit, survey.trade_offs, survey.shares
    pictures = {"weights": plot.weights(fit, survey.refits, top=min(max(top, 20), PLOTTED))}
    if fit.curves is not None:
        pictures["curves"] = plot.value_curves(fit)
    return render(
        "survey.html",
        title or "What the choices show",
        survey=survey,
        problem=fit.problem,
        heaviest=fit.importance.idxmax(),
        trade_offs=None if trade_offs is None else _in_words(trade_offs, amount),
        shares=None if shares is None else _in_words(shares.rename_axis("offer"), percent),
        pictures=pictures,
        details=model_details(fit),
        **_group_parts(survey.group, top),
    )


def group_page(group: GroupFit, title: str | None, top: int) -> str:
    details = {"Solver": f"{group.solution.solver}; its answer was checked"}
    return render(
        "survey.html",
        title or "Each respondent's weights",
        survey=None,
        problem=group.problem,
        details=details,
        **_group_parts(group, top),
    )


def _in_words(table: pd.DataFrame, spell: Any) -> pd.DataFrame:
    """Its figures as text, with the ends of the interval in one column."""
    texts = table.drop(columns=["min", "max"]).map(spell)
    if table["min"].notna().any():
        ends = table[["min", "max"]].map(lambda end: spell(end) if np.isfinite(end) else "no bound")
        texts.insert(1, "interval", ends["min"] + " to " + ends["max"])
    return texts


def _group_parts(group: GroupFit | None, top: int) -> dict[str, Any]:
    if group is None:
        return {"group": None}
    dissenters = group.dissenters(min(top, 5))
    figures = ["disagreement", "own", "consensus"]
    dissenters[figures] = dissenters[figures].map(percent)
    own = group.by_criterion()[0]
    return {
        "group": group,
        "spread": _spread(group),
        "dissenters": dissenters.rename(columns={"disagreement": "would decide otherwise"}),
        "own": own.T.map(percent) if len(own) <= _LISTED else None,
        "favourites": None if group.problem.is_survey else group.favourites().iloc[:top],
    }


def _spread(group: GroupFit) -> Figure:
    own, consensus = group.by_criterion()
    order = np.argsort(-consensus.abs().to_numpy(), kind="stable")[:PLOTTED]
    dots, rows = own.to_numpy()[:: 1 + len(own) // _DOTTED, order], np.arange(len(order))
    ax = canvas.named_rows(None, consensus.index[order], 1.35)
    jitter = np.random.default_rng(0).uniform(-0.25, 0.25, dots.shape)
    ax.scatter(dots, rows + jitter, 14, canvas.BLUE, alpha=0.9 if len(dots) < 30 else 0.3, lw=0)
    ax.vlines(consensus.iloc[order], rows - 0.4, rows + 0.4, canvas.ORANGE, linewidth=2.5)
    keys = [
        Line2D([], [], color=canvas.BLUE, marker="o", linestyle="", label="a respondent"),
        Line2D([], [], color=canvas.ORANGE, linewidth=2.5, label="the consensus"),
    ]
    canvas.legend_below(ax, keys)
    ax.set_xlabel("share of the total weight")
    canvas.as_percent(ax.xaxis)
    canvas.say_part(ax, len(order), len(consensus), "The {} largest of {}")
    return canvas.figure_of(ax)
