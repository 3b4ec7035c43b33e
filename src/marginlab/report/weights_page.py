"""The report on weights and a ranking, and the one on statements that conflict."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from marginlab.preferences import Conflicts, Linear, WeightsFit, display

from . import plot
from .certainty import Certainty
from .layout import PLOTTED, render
from .plot import sources
from .words import aligned, amount, percent

#: The most actions in a graph, and the most criteria in the ranking's table.
_GRAPHED, _CRITERIA_LISTED = 12, 6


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
        runners_up=problem.actions[np.flatnonzero(fit.ranking == len(winners) + 1)],
        **_standing(fit, sure, winners),
        question=question,
        **_heaviest(fit),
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


def _standing(fit: WeightsFit, sure: Certainty, winners: np.ndarray) -> dict[str, Any]:
    """How often the fit's winner comes first, who else does, and the word for that."""
    problem, features = fit.problem, fit.problem.middle.lower
    alike = bool((features[winners] == features[winners[0]]).all())
    won = set(problem.actions[winners])
    settled = alike and sure.contenders is not None and set(sure.contenders) <= won
    share, leader, rival = None, winners[0], None
    if sure.first is not None:
        first = sure.first.to_numpy()
        leader = winners[first[winners].argmax()]
        others = np.where((features == features[leader]).all(axis=1), 0.0, first)
        share = float(first[leader])
        if others.any():
            rival = {"name": problem.actions[others.argmax()], "share": float(others.max())}
    level = "unknown" if share is None else "likely" if share >= 0.8 else "open"
    return {
        "level": "settled" if settled else level,
        "leader": problem.actions[leader],
        "share": share,
        "rival": rival,
        "alike": alike,
    }


def _heaviest(fit: WeightsFit) -> dict[str, Any]:
    importance = fit.importance
    largest = importance.max()
    return {"heaviest": importance.index[importance > largest - 1e-6], "largest": largest}


def _pictures(fit: WeightsFit, sure: Certainty, top: int) -> dict[str, Any]:
    problem, robust = fit.problem, sure.robust
    best = problem.actions[sources.best_first(fit)[: min(top, _GRAPHED)]]
    pictures: dict[str, Any] = {
        "weights": plot.weights(fit, sure.ranged, top=max(top, 20)),
        "ranking": plot.ranking(fit, top=top),
    }
    if fit.curves is not None:
        pictures["curves"] = plot.value_curves(fit)
    if fit.measure is not None and fit.measure.sets.sizes.max() > 1:
        pictures["interactions"] = plot.interactions(fit)
    named = problem.statements.named(len(problem.actions))
    if len(problem.actions if named is None else named) <= _GRAPHED:
        pictures["graph"] = plot.preference_graph(fit, top=_GRAPHED)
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
    spread = float(np.ptp(fit.scores.iloc[rows]) or np.ptp(fit.scores))
    columns = [
        (problem.actions.name or "action", list(map(str, problem.actions[rows]))),
        ("rank", [f"{'tied ' * bool(tie)}{rank}" for rank, tie in zip(ranks, tied, strict=True)]),
        ("score", aligned(fit.scores.iloc[rows].tolist(), spread)),
    ]
    if sure.first is not None:
        columns.append(("comes first", [percent(share) for share in sure.first.iloc[rows]]))
    if problem.upper is not None:
        ends = (
            aligned(end.tolist(), spread) for end in fit.score_intervals.iloc[rows].to_numpy().T
        )
        columns.append(("score's interval", list(map("{} to {}".format, *ends))))
    elif len(problem.criteria.names) <= _CRITERIA_LISTED:
        table = problem.table.iloc[rows]
        columns += [(name, [amount(v, 5) for v in c.tolist()]) for name, c in table.items()]
    # A criterion may itself be called "score", so the headings cannot be keys.
    headings, cells = zip(*columns, strict=True)
    return pd.DataFrame(zip(*cells, strict=True), columns=list(map(str, headings)))


def _trade_offs(fit: WeightsFit, top: int) -> dict[str, Any] | None:
    """What a unit of each criterion is worth in units of the heaviest one."""
    if not isinstance(fit.problem.value, Linear):
        return None
    numeric = fit.weights[fit.weights.index.isin(fit.scaling.index)]
    numeric = numeric[numeric > 1e-9].sort_values(ascending=False, kind="stable")[: top + 1]
    if len(numeric) < 2:
        return None
    worth = fit.unit_weights.reindex(numeric.index)
    return {"unit": worth.index[0], "rates": list((worth.iloc[1:] / worth.iloc[0]).items())}


def _binding(fit: WeightsFit, most: int) -> list[Any]:
    """The statements that hold the weights in place, the firmest first."""
    if fit.C is not None or fit.counts["binding"] > display.LISTED:
        return []
    firm = fit.binding[~(fit.binding["dual"].abs() < 1e-9)]
    return firm.sort_values("dual", key=abs, ascending=False)["statement"].tolist()[:most]


def _details(fit: WeightsFit, sure: Certainty) -> dict[str, str]:
    problem, recipe, solution = fit.problem, fit.recipe, fit.solution
    margin = "hard margin" if fit.C is None else f"soft margin, C = {fit.C:g}"
    margin += " (chosen)" * (fit.C_trials is not None) + f", p = {recipe.p:g}" * (recipe.p != 1)
    details = {
        "Model": f"Carrizosa (2006), {margin}, {recipe.norm} norm",
        "Value model": repr(problem.value),
        "Scaling": display.scaling_sentence(fit),
        "Less is better": ", ".join(map(str, problem.criteria.minimized)),
        "Restrictions": "; ".join(map(str, problem.restrictions)),
        "Objective": f"{fit.objective:.6g}, with a margin of {fit.margin:.6g}",
        "Optimum": "not unique: these are the optimal weights of least Euclidean norm"
        * (fit.unique is False),
        "Pairs": ", ".join(f"{count:,} {state}" for state, count in fit.counts.items() if count),
        "Solver": f"{solution.solver}; its answer was checked",
    }
    if refits := sure.refits:
        details["Bootstrap"] = f"{refits.resamples:,} resamples of the judgements, at the same C"
        if refits.without_weights:
            details["Bootstrap"] += f"; {refits.without_weights:,} more gave no weights"
    elif (robust := sure.robust) and sure.first is not None:
        details["Sampling"] = f"{robust.samples:,} weights drawn uniformly, with seed {robust.seed}"
        if robust.small:
            error = f"; a share's standard error is at most {percent(robust.sampling_error, 1)}"
            details["Sampling"] += error
    return details
