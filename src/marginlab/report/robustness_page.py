"""The report on all the weights that statements allow, which needs no fit and no statement."""

from typing import Any

import pandas as pd

from marginlab.analysis import Robustness

from . import plot
from .certainty import assess_robustness
from .markup import PLOTTED, listed, render
from .weights_page import firmness_pictures
from .words import percent


def robustness_page(robust: Robustness, title: str | None, top: int) -> str:
    problem, sure = robust.problem, assess_robustness(robust)
    first = None if sure.first is None else sure.first.sort_values(ascending=False, kind="stable")
    leading = problem.actions if first is None else first.index
    pictures: dict[str, Any] = firmness_pictures(sure, leading, min(top, PLOTTED))
    pictures["weights"] = sure.ranged and plot.weights(robust, top=max(top, 20))
    question, table = None, None
    if first is not None:
        question = sure.attempt("the next question", lambda: robust.next_question)
        table = pd.DataFrame({"comes first": first.iloc[:top].map(percent)})
    details = {
        "Value model": repr(problem.value),
        "Less is better": listed(problem.criteria.minimized),
        "Restrictions": listed(problem.restrictions, "; "),
        "Sampling": f"{robust.samples:,} weights drawn uniformly, with seed {robust.seed}"
        if first is not None
        else "",
    }
    return render(
        "robustness.html",
        title or "What holds for all the weights",
        problem=problem,
        sure=sure,
        first=first,
        question=question,
        shares=table,
        pictures=pictures,
        details=details,
    )
