"""The report on all the weights that statements allow, which needs no fit and no statement."""

from marginlab.analysis import Robustness

from ..certainty import assess_robustness
from ..page import render
from ..words import percent
from . import parts


def robustness_page(robust: Robustness, title: str | None, top: int) -> str:
    problem, sure = robust.problem, assess_robustness(robust)
    first = None if sure.first is None else sure.first.sort_values(ascending=False, kind="stable")
    leading = problem.actions if first is None else first.index
    pictures = parts.robust_pictures(sure, leading, top)
    pictures["weights"] = sure.ranged and parts.weights_picture(robust, top)
    return render(
        "robustness.html",
        title or "What holds for all the weights",
        problem=problem,
        sure=sure,
        first=first,
        shares=None if first is None else first.iloc[:top].map(percent).to_frame("comes first"),
        pictures=pictures,
        details=parts.problem_details(problem) | parts.certainty_details(sure),
    )
