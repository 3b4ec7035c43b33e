"""Plots with a row for each name: weights, scores, Shapley values and accuracies."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from marginlab.analysis import Bootstrap, Robustness
from marginlab.errors import InputError

from ..words import aligned, percent
from . import sources
from .canvas import (
    BLUE,
    FAINT,
    GREY,
    INK,
    ORANGE,
    PALE,
    as_percent,
    figure_of,
    label,
    legend_below,
    named_rows,
    row_figures,
    say_part,
    shown_count,
)


def weights(
    result: Any, ranges: Any = None, *, top: int | None = 20, ax: Axes | None = None
) -> Figure:
    """The weights, largest first; under value curves or a capacity, each criterion's importance.

    Args:
        result: A fit or a dialogue. A Bootstrap brings its ranges, and a Robustness has only those.
        ranges: A Robustness, a Bootstrap, or a table with the columns ``min`` and ``max``.
    """
    if isinstance(result, Robustness | Bootstrap) and ranges is None:
        ranges = result
    fitted = None if isinstance(result, Robustness) else sources.shares(result)
    table, meaning = _with_ranges(fitted, ranges)
    count = shown_count(top, len(table))
    rows = table.sort_values(table.columns[0], ascending=False, kind="stable").iloc[:count]
    ax = named_rows(ax, rows.index, 1.35 if meaning else 1.0)
    texts = [""] * count
    if fitted is not None:
        ax.barh(range(count), rows["fitted"], 0.62, color=PALE if meaning else BLUE, label="fitted")
        texts = [percent(share, 1) for share in rows["fitted"]]
    if meaning:
        _whiskers(ax, rows["min"], rows["max"])
        spans = [f"{low:z.0%} to {high:z.0%}" for low, high in rows[["min", "max"]].to_numpy()]
        texts = [f"{a}  ({b})" if a else b for a, b in zip(texts, spans, strict=True)]
        legend_below(ax, [*ax.containers, Line2D([], [], color=INK, label=meaning)])
    row_figures(ax, texts)
    ax.set_xlabel("share of the total weight")
    as_percent(ax.xaxis)
    say_part(ax, count, len(table), "The {} largest of {}")
    return figure_of(ax)


def _with_ranges(fitted: pd.Series | None, ranges: Any) -> tuple[pd.DataFrame, str]:
    """The weights beside their ranges, and what those mean."""
    if ranges is None:
        return pd.DataFrame({"fitted": fitted}), ""
    meaning = "range"
    if isinstance(ranges, Robustness):
        ranges, meaning = sources.share_ranges(ranges), "range that the statements allow"
    elif isinstance(ranges, Bootstrap):
        ranges, meaning = sources.share_ranges(ranges), f"{100 * ranges.level:g}% bootstrap range"
    if not isinstance(ranges, pd.DataFrame) or not {"min", "max"} <= set(ranges.columns):
        raise InputError("ranges must be a Robustness, a Bootstrap or a table of min and max.")
    table = ranges[["max", "min"]].copy()
    if fitted is not None:
        if missing := [name for name in fitted.index if name not in table.index]:
            raise InputError(f"The ranges have no row for {missing[0]!r}.")
        table = table.reindex(fitted.index)
        table.insert(0, "fitted", fitted.to_numpy())
    return table, meaning


def _whiskers(ax: Axes, low: Any, high: Any, colour: str = INK) -> None:
    rows = np.arange(len(low))
    ax.hlines(rows, low, high, color=colour, linewidth=1.4)
    ax.plot([*low, *high], [*rows, *rows], "|", color=colour, ms=7, mew=1.4, clip_on=False)


def ranking(fit: Any, *, top: int | None = 15, ax: Axes | None = None) -> Figure:
    """The best actions' scores and ranks. A line spans a score that is an interval."""
    fit = sources.as_fit(fit)
    total = len(fit.scores)
    rows = sources.best_first(fit)[: shown_count(top, total)]
    scores, ranks = fit.scores.iloc[rows], fit.ranking.to_numpy()[rows]
    ax = named_rows(ax, scores.index)
    # Dots, not bars: a score's origin means nothing.
    ax.grid(axis="y", color=FAINT, linestyle=":")
    if fit.problem.upper is not None:
        ends = fit.score_intervals.iloc[rows]
        _whiskers(ax, ends["lower"], ends["upper"], GREY)
    colours = [ORANGE if rank == 1 else BLUE for rank in ranks]
    ax.scatter(scores, range(len(rows)), 70, colours, zorder=3)
    tied = np.bincount(fit.ranking) > 1
    row_figures(ax, [f"rank {r}{' (tie)' if tied[r] else ''}" for r in ranks])
    ax.set_xlabel("score (higher is better)")
    ax.ticklabel_format(axis="x", useOffset=False)
    ax.locator_params(axis="x", nbins=6)
    say_part(ax, len(rows), total, "The {} best of {} actions")
    return figure_of(ax)


def shapley(
    result: Any, contest: str | None = None, *, top: int | None = 20, ax: Axes | None = None
) -> Figure:
    """The Shapley values of a Measure, a Choquet fit, a classifier or an Assessment.

    ``contest``, such as "good vs bad", chooses among a classifier's several measures.
    """
    measure, sides = sources.measure_of(result, contest)
    every = measure.shapley("nan")
    known = every.dropna() if every.notna().any() else measure.shapley()  # which says why not
    count = shown_count(top, len(known))
    values = known.sort_values(key=abs, ascending=False, kind="stable").iloc[:count]
    ax = named_rows(ax, values.index, 1.55 if sides else 1.0)
    ax.barh(range(count), values, 0.62, color=[BLUE if v >= 0 else ORANGE for v in values])
    ax.axvline(0, color=GREY, linewidth=0.8)
    row_figures(ax, aligned(values.tolist(), values.abs().max()))
    ax.set_xlabel("Shapley value")
    if sides:
        texts = [f"a high value favours {label(side, 36, 1)}" for side in sides]
        keys = [Patch(color=c, label=text) for c, text in zip((BLUE, ORANGE), texts, strict=True)]
        legend_below(ax, keys, columns=1)
    unknown = f"; the data leaves {len(every) - len(known)} open" if len(known) < len(every) else ""
    say_part(ax, count, len(every), "The {} largest of {}" + unknown)
    return figure_of(ax)


def accuracy(assessment: Any, *, ax: Axes | None = None) -> Figure:
    """A classifier's cross-validated accuracy beside two baselines, with a dot for each fold."""
    if (held_out := getattr(assessment, "validation", None)) is None:
        raise InputError("This plot draws the result of ml.assess, with two or more folds.")
    means = [held_out.accuracy, held_out.baseline_accuracy, held_out.majority]
    ax = named_rows(ax, ["this model", "logistic regression", "always the commonest class"])
    ax.barh(range(3), means, 0.62, color=[BLUE, PALE, PALE])
    for row, folds in enumerate((held_out.accuracies, held_out.baseline_accuracies)):
        ax.plot(folds, [row] * len(folds), "o", color=INK, mec="white", ms=6, clip_on=False)
    row_figures(ax, [percent(mean, 1) for mean in means])
    ax.set(xlim=(0, 1), xlabel="held-out records classified correctly")
    as_percent(ax.xaxis)
    return figure_of(ax)
