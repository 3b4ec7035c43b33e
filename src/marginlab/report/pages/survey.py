"""The reports on a survey, and on each respondent's weights."""

from typing import Any

import numpy as np
import pandas as pd

from marginlab.analysis import SurveyAnalysis
from marginlab.preferences import GroupFit

from ..page import render
from ..plot.dots import respondents
from ..words import amount, percent
from . import parts

#: The most respondents that get a column of their own in a table.
_LISTED = 12


def survey_page(survey: SurveyAnalysis, title: str | None, top: int) -> str:
    fit, trade_offs, shares = survey.fit, survey.trade_offs, survey.shares
    return render(
        "survey.html",
        title or "What the choices show",
        survey=survey,
        problem=fit.problem,
        heaviest=fit.importance.idxmax(),
        trade_offs=None if trade_offs is None else _in_words(trade_offs, amount),
        shares=None if shares is None else _in_words(shares.rename_axis("offer"), percent),
        pictures=parts.value_pictures(fit, top, survey.refits),
        details=parts.fit_details(fit),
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
        "spread": respondents(group, parts.PLOTTED),
        "dissenters": dissenters.rename(columns={"disagreement": "would decide otherwise"}),
        "own": own.T.map(percent) if len(own) <= _LISTED else None,
        "favourites": None if group.problem.is_survey else group.favourites().iloc[:top],
    }
