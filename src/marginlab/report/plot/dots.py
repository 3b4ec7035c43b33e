"""Plots with rows of dots: the scores of a ranking or a sorting, and respondents' weights."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from marginlab.preferences import GroupFit
from marginlab.reduction import evenly_spaced
from marginlab.sorting import Sorting

from . import canvas, sources
from .canvas import BLUE, FAINT, GREY, ORANGE

#: More dots than this only hide each other: of actions, and in one row of respondents.
_DOTS, _DOTS_A_ROW = 3_000, 300


def ranking(fit: Any, *, top: int | None = 15, ax: Axes | None = None) -> Figure:
    """The best actions' scores and ranks. A line spans a score that is an interval."""
    fit = sources.as_fit(fit)
    total = len(fit.scores)
    rows = sources.best_first(fit)[: canvas.shown_count(top, total)]
    scores, ranks = fit.scores.iloc[rows], fit.ranking.to_numpy()[rows]
    ax = canvas.named_rows(ax, scores.index)
    # Dots, not bars: a score's origin means nothing.
    ax.grid(axis="y", color=FAINT, linestyle=":")
    if fit.problem.upper is not None:
        ends = fit.score_intervals.iloc[rows]
        canvas.whiskers(ax, ends["lower"], ends["upper"], GREY)
    colours = [ORANGE if rank == 1 else BLUE for rank in ranks]
    ax.scatter(scores, range(len(rows)), 70, colours, zorder=3)
    tied = np.bincount(fit.ranking) > 1
    canvas.row_figures(ax, [f"rank {r}{' (tie)' if tied[r] else ''}" for r in ranks])
    _score_axis(ax)
    ax.locator_params(axis="x", nbins=6)
    canvas.say_part(ax, len(rows), total, "The {} best of {} actions")
    return canvas.figure_of(ax)


def grades(sorting: Any, *, ax: Axes | None = None) -> Figure:
    """Each example's score in the row of its stated grade, and the other actions' in theirs."""
    sorting = sources.expect(sorting, Sorting, "ml.learn_sorting")
    assigned, scores = sorting.assignments.cat.codes.to_numpy(), sorting.scores.to_numpy()
    level, is_example = assigned.copy(), np.zeros(len(scores), bool)
    level[sorting.examples.rows], is_example[sorting.examples.rows] = sorting.examples.level, True
    ax = canvas.named_rows(ax, sorting.grades[::-1], 1.5)
    shown = evenly_spaced(len(scores), _DOTS)
    scatter = np.random.default_rng(0).uniform(-0.2, 0.2, len(scores))
    height, size = len(sorting.grades) - 1 - level + scatter, 45 if len(scores) < 200 else 10
    for text, among, face, edge in (
        ("example", is_example & (level == assigned), BLUE, "none"),
        ("misassigned example", level != assigned, ORANGE, "none"),
        ("assigned", ~is_example, "none", GREY),
    ):
        if len(rows := shown[among[shown]]):
            ax.scatter(scores[rows], height[rows], size, face, edgecolors=edge, label=text)
    for k, threshold in enumerate(sorting.thresholds):
        ax.axvline(threshold, color=GREY, linestyle="--", label=None if k else "threshold")
    ax.grid(False)
    _score_axis(ax)
    canvas.legend_below(ax, columns=4)
    canvas.say_part(ax, len(shown), len(scores), "A sample of {} of {} actions")
    return canvas.figure_of(ax)


def _score_axis(ax: Axes) -> None:
    ax.set_xlabel("score (higher is better)")
    ax.ticklabel_format(axis="x", useOffset=False)


def respondents(group: GroupFit, top: int) -> Figure:
    """Each respondent's weights around the consensus, for a report."""
    own, consensus = group.by_criterion()
    order = np.argsort(-consensus.abs().to_numpy(), kind="stable")[:top]
    dots, rows = own.to_numpy()[:: 1 + len(own) // _DOTS_A_ROW, order], np.arange(len(order))
    ax = canvas.named_rows(None, consensus.index[order], 1.35)
    jitter = np.random.default_rng(0).uniform(-0.25, 0.25, dots.shape)
    ax.scatter(dots, rows + jitter, 14, BLUE, alpha=0.9 if len(dots) < 30 else 0.3, lw=0)
    ax.vlines(consensus.iloc[order], rows - 0.4, rows + 0.4, ORANGE, linewidth=2.5)
    keys = [
        Line2D([], [], color=BLUE, marker="o", linestyle="", label="a respondent"),
        Line2D([], [], color=ORANGE, linewidth=2.5, label="the consensus"),
    ]
    canvas.legend_below(ax, keys)
    canvas.percent_axis(ax.xaxis, "share of the total weight")
    canvas.say_part(ax, len(order), len(consensus), "The {} largest of {}")
    return canvas.figure_of(ax)
