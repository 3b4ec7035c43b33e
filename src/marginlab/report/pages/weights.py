"""The report on weights and a ranking, and the one on statements that conflict."""

from typing import Any

import numpy as np
import pandas as pd
from rich.cells import cell_len

from marginlab.analysis import Conflicts
from marginlab.preferences import Linear, WeightsFit, display

from .. import plot
from ..certainty import Certainty, verdict
from ..page import render
from ..plot import sources
from ..words import aligned, amount, percent
from . import parts

#: How many letters the criteria's columns may take in the ranking's table. Wider ones are left out.
_ROOM = 48


def weights_page(fit: WeightsFit, sure: Certainty, title: str | None, top: int) -> str:
    problem, order = fit.problem, sources.best_first(fit)
    winners = order[: int((fit.ranking == 1).sum())]
    pictures = parts.value_pictures(fit, top, sure.ranged)
    pictures |= parts.robust_pictures(sure, problem.actions[order], top)
    pictures["ranking"] = plot.ranking(fit, top=min(top, parts.PLOTTED))
    few = len(problem.actions[problem.compared]) <= parts.GRAPHED
    pictures["graph"] = plot.preference_graph(fit, top=parts.GRAPHED) if few else None
    return render(
        "weights.html",
        title or "Weights and ranking",
        fit=fit,
        problem=problem,
        sure=sure,
        winners=problem.actions[winners],
        verdict=verdict(fit, sure, winners),
        **_heaviest(fit, sure),
        pairs=sum(fit.counts.values()),
        reversed=fit.examples("reversed", min(top, 8)),
        binding=_binding(fit, min(top, 8)),
        pictures=pictures,
        ranking=_ranking_table(fit, sure, order[:top]),
        trade_offs=_trade_offs(fit, top),
        details=parts.fit_details(fit) | parts.certainty_details(sure),
        raw=pd.DataFrame({"share": fit.weights, "raw weight": fit.raw_weights}).round(12) + 0.0,
    )


def conflicts_page(found: Conflicts, title: str | None, top: int) -> str:
    return render("conflicts.html", title or "A check of the statements", found=found, top=top)


def _heaviest(fit: WeightsFit, sure: Certainty) -> dict[str, Any]:
    largest = fit.importance.max()
    names = fit.importance.index[fit.importance > largest - 1e-6]
    span = None
    if (ranged := sure.ranged) and len(names) == 1:
        ends = sure.attempt("the range of the heaviest weight", lambda: ranged.importance_ranges)
        span = None if ends is None else ends.iloc[fit.importance.argmax()].tolist()
    return {"heaviest": names, "largest": largest, "span": span}


def _ranking_table(fit: WeightsFit, sure: Certainty, rows: np.ndarray) -> pd.DataFrame:
    problem, ranks = fit.problem, fit.ranking.to_numpy()[rows]
    tied = np.bincount(fit.ranking)[ranks] > 1
    extent = float(np.ptp(fit.scores.iloc[rows]) or np.ptp(fit.scores))
    places = [f"tied {rank}" if tie else str(rank) for rank, tie in zip(ranks, tied, strict=True)]
    columns = [
        (problem.actions.name or "action", list(map(str, problem.actions[rows]))),
        ("rank", places),
        ("score", aligned(fit.scores.iloc[rows].tolist(), extent)),
    ]
    if sure.first is not None:
        columns.append(("comes first", list(map(percent, sure.first.iloc[rows]))))
    if problem.upper is not None:
        ends = (
            aligned(end.tolist(), extent) for end in fit.score_intervals.iloc[rows].to_numpy().T
        )
        columns.append(("score's interval", list(map("{} to {}".format, *ends))))
    elif len(problem.criteria.names) < _ROOM:
        table = problem.table.iloc[rows]
        scores = [(name, [amount(v, 4) for v in column]) for name, column in table.items()]
        if sum(3 + max(map(cell_len, [*str(n).split(), *texts])) for n, texts in scores) <= _ROOM:
            columns += scores
    # A criterion may itself be called "score", so the headings cannot be keys.
    headings, cells = zip(*columns, strict=True)
    return pd.DataFrame(zip(*cells, strict=True), columns=list(map(str, headings)))


def _trade_offs(fit: WeightsFit, top: int) -> dict[str, Any] | None:
    """What a unit of each criterion is worth in units of the heaviest one."""
    if not isinstance(fit.problem.value, Linear):
        return None
    numeric = fit.weights[fit.weights.index.isin(fit.scaling.index)].abs()
    numeric = numeric[numeric > 1e-9].sort_values(ascending=False, kind="stable")[: top + 1]
    if len(numeric) < 2:
        return None
    worth = fit.unit_weights.reindex(numeric.index).abs()
    return {"unit": worth.index[0], "rates": list((worth.iloc[1:] / worth.iloc[0]).items())}


def _binding(fit: WeightsFit, most: int) -> list[Any]:
    """The statements that hold the weights in place, the firmest first."""
    if fit.C is not None or fit.counts["binding"] > display.LISTED:
        return []
    firm = fit.binding[~(fit.binding["dual"].abs() < 1e-9)]
    return firm.sort_values("dual", key=abs, ascending=False)["statement"].tolist()[:most]
