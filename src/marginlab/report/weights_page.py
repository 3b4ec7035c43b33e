"""The report on weights and a ranking, and the one on statements that conflict."""

from typing import Any

import numpy as np
import pandas as pd
from rich.cells import cell_len

from marginlab.analysis import Conflicts
from marginlab.preferences import Linear, WeightsFit, display, summary

from . import plot
from .certainty import Certainty, verdict
from .markup import PLOTTED, listed, render
from .plot import sources
from .words import aligned, amount, percent

#: The most actions in a graph.
_GRAPHED = 12
#: How many letters the criteria's columns may take in the ranking's table. Wider ones are left out.
_ROOM = 48


def weights_page(fit: WeightsFit, sure: Certainty, title: str | None, top: int) -> str:
    problem, counts = fit.problem, fit.counts
    order = sources.best_first(fit)
    winners = order[: int((fit.ranking == 1).sum())]
    question = None
    if (robust := sure.robust) and sure.first is not None:
        question = sure.attempt("the next question", lambda: robust.next_question)
    pictures = _pictures(fit, sure, min(top, PLOTTED))
    return render(
        "weights.html",
        title or "Weights and ranking",
        fit=fit,
        problem=problem,
        sure=sure,
        winners=problem.actions[winners],
        verdict=verdict(fit, sure, winners),
        question=question,
        **_heaviest(fit, sure),
        pairs=sum(counts.values()),
        reversed=fit.examples("reversed", min(top, 8)),
        binding=_binding(fit, min(top, 8)),
        pictures=pictures,
        ranking=_ranking_table(fit, sure, order[:top]),
        trade_offs=_trade_offs(fit, top),
        details=_details(fit, sure),
        raw=pd.DataFrame({"share": fit.weights, "raw weight": fit.raw_weights}).round(12) + 0.0,
    )


def conflicts_page(found: Conflicts, title: str | None, top: int) -> str:
    return render("conflicts.html", title or "A check of the statements", found=found, top=top)


def _heaviest(fit: WeightsFit, sure: Certainty) -> dict[str, Any]:
    largest = fit.importance.max()
    names = fit.importance.index[fit.importance > largest - 1e-6]
    span = None
    if sure.ranged and len(names) == 1:
        span = sure.ranged.importance_ranges.to_numpy()[fit.importance.argmax()].tolist()
    return {"heaviest": names, "largest": largest, "span": span}


def _pictures(fit: WeightsFit, sure: Certainty, top: int) -> dict[str, Any]:
    problem = fit.problem
    pictures: dict[str, Any] = {
        "weights": plot.weights(fit, sure.ranged, top=max(top, 20)),
        "ranking": plot.ranking(fit, top=top),
    }
    if fit.curves is not None:
        pictures["curves"] = plot.value_curves(fit)
    if fit.measure is not None and fit.measure.sets.sizes.max() > 1:
        pictures["interactions"] = plot.interactions(fit)
    if len(problem.actions[problem.compared]) <= _GRAPHED:
        pictures["graph"] = plot.preference_graph(fit, top=_GRAPHED)
    return pictures | firmness_pictures(sure, problem.actions[sources.best_first(fit)], top)


def firmness_pictures(sure: Certainty, best_first: pd.Index, top: int) -> dict[str, Any]:
    """The shares of ranks, and the sure comparisons among the leading actions."""
    robust, best, pictures = sure.robust, best_first[: min(top, _GRAPHED)], {}
    if robust and sure.first is not None:
        pictures["ranks"] = sure.attempt(
            "the shares of ranks", lambda: plot.rank_acceptability(robust, top=top)
        )
    if robust:
        pictures["hasse"] = sure.attempt(
            "the diagram of sure comparisons", lambda: plot.hasse(robust, actions=best)
        )
    return pictures


def _ranking_table(fit: WeightsFit, sure: Certainty, rows: np.ndarray) -> pd.DataFrame:
    problem, ranks = fit.problem, fit.ranking.to_numpy()[rows]
    tied = np.bincount(fit.ranking)[ranks] > 1
    extent = float(np.ptp(fit.scores.iloc[rows]) or np.ptp(fit.scores))
    columns = [
        (problem.actions.name or "action", list(map(str, problem.actions[rows]))),
        (
            "rank",
            [f"tied {rank}" if tie else str(rank) for rank, tie in zip(ranks, tied, strict=True)],
        ),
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


def model_details(fit: WeightsFit) -> dict[str, str]:
    problem, solution = fit.problem, fit.solution
    source = "Carrizosa (2006), " if fit.spec.formulation is None else ""
    return {
        "Model": source + summary.model_sentence(fit),
        "Value model": repr(problem.value),
        "Scaling": summary.scaling_sentence(fit),
        "Less is better": listed(problem.criteria.minimized),
        "Free in sign": listed(problem.criteria.free),
        "Restrictions": listed(problem.restrictions, "; "),
        "Objective": f"{fit.objective:.6g}; {summary.margin_words(fit)}",
        "Optimum": "not unique: these are the optimal weights of least Euclidean norm"
        if fit.unique is False
        else "",
        "Pairs": ", ".join(f"{count:,} {state}" for state, count in fit.counts.items() if count),
        "Solver": f"{solution.verdict()} The model was {fit.route}",
    }


def _details(fit: WeightsFit, sure: Certainty) -> dict[str, str]:
    details = model_details(fit)
    if refits := sure.refits:
        details["Bootstrap"] = (
            f"{refits.resamples:,} resamples of the {refits.drawn}, at the same C"
        )
        if refits.without_weights:
            details["Bootstrap"] += f"; {refits.without_weights:,} more gave no weights"
    elif (robust := sure.robust) and sure.first is not None:
        details["Sampling"] = f"{robust.samples:,} weights drawn uniformly, with seed {robust.seed}"
        if robust.small and robust.sampling_error:
            error = f"; a share's standard error is at most {percent(robust.sampling_error, 1)}"
            details["Sampling"] += error
    return details
