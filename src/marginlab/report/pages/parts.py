"""Pictures and details that several reports have. The captions are in ``report_parts.html``."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from marginlab.preferences import DecisionProblem, ValueFunction, WeightsFit, summary

from .. import plot
from ..certainty import Certainty
from ..markup import listed
from ..words import percent

#: The most rows of a plot on a page. Tables may go on, but a picture this long is not read.
PLOTTED = 40
#: The most actions in a graph.
GRAPHED = 12


def weights_picture(result: Any, top: int, ranges: Any = None) -> Figure:
    return plot.weights(result, ranges, top=min(max(top, 20), PLOTTED))


def value_pictures(fit: ValueFunction, top: int, ranges: Any = None) -> dict[str, Any]:
    """The weights and, if the value model has them, its curves or interactions."""
    interacts = fit.measure is not None and fit.measure.sets.sizes.max() > 1
    return {
        "weights": weights_picture(fit, top, ranges),
        "curves": None if fit.curves is None else plot.value_curves(fit),
        "interactions": plot.interactions(fit) if interacts else None,
    }


def robust_pictures(sure: Certainty, best_first: pd.Index, top: int) -> dict[str, Any]:
    """The shares of ranks, and the necessary relation among the leading actions."""
    robust, best = sure.robust, best_first[: min(top, GRAPHED)]
    ranks = hasse = None
    if robust and sure.first is not None:
        ranks = sure.attempt(
            "the shares of ranks", lambda: plot.rank_acceptability(robust, top=min(top, PLOTTED))
        )
    if robust:
        hasse = sure.attempt(
            "the diagram of sure comparisons", lambda: plot.hasse(robust, actions=best)
        )
    return {"ranks": ranks, "hasse": hasse}


def problem_details(problem: DecisionProblem) -> dict[str, str]:
    return {
        "Value model": repr(problem.value),
        "Less is better": listed(problem.criteria.minimized),
        "Free in sign": listed(problem.criteria.free),
        "Restrictions": listed(problem.restrictions, "; "),
    }


def fit_details(fit: WeightsFit) -> dict[str, str]:
    source = "Carrizosa (2006), " if fit.spec.formulation is None else ""
    tie_break = "not unique: these are the optimal weights of least Euclidean norm"
    return {
        "Model": source + summary.model_sentence(fit),
        **problem_details(fit.problem),
        "Scaling": summary.scaling_sentence(fit),
        "Objective": f"{fit.objective:.6g}; {summary.margin_words(fit)}",
        "Optimum": tie_break if fit.unique is False else "",
        "Pairs": ", ".join(f"{count:,} {state}" for state, count in fit.counts.items() if count),
        "Solver": f"{fit.solution.verdict()} The model was {fit.route}",
    }


def certainty_details(sure: Certainty) -> dict[str, str]:
    if refits := sure.refits:
        text = f"{refits.resamples:,} resamples of the {refits.drawn}, at the same C"
        if refits.without_weights:
            text += f"; {refits.without_weights:,} more gave no weights"
        return {"Bootstrap": text}
    if (robust := sure.robust) and sure.first is not None:
        text = f"{robust.samples:,} weights drawn uniformly, with seed {robust.seed}"
        if robust.small and robust.sampling_error:
            text += f"; a share's standard error is at most {percent(robust.sampling_error, 1)}"
        return {"Sampling": text}
    return {}
