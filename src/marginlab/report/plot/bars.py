"""Plots with a bar for each name: weights, Shapley values and accuracies."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from marginlab.analysis import Bootstrap, Robustness
from marginlab.errors import InputError

from ..words import aligned, percent
from . import canvas, sources
from .canvas import BLUE, GREY, INK, ORANGE, PALE, label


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
    count = canvas.shown_count(top, len(table))
    sizes = table.abs().max(axis=1) if fitted is None else fitted.abs()  # a free one may be below 0
    rows = table.iloc[np.argsort(-sizes.to_numpy(), kind="stable")[:count]]
    ax = canvas.named_rows(ax, rows.index, 1.35 if meaning else 1.0)
    texts = [""] * count
    if fitted is not None:
        ax.barh(range(count), rows["fitted"], 0.62, color=PALE if meaning else BLUE, label="fitted")
        texts = [percent(share, 1) for share in rows["fitted"]]
    if meaning:
        canvas.whiskers(ax, rows["min"], rows["max"])
        spans = [f"{low:z.0%} to {high:z.0%}" for low, high in rows[["min", "max"]].to_numpy()]
        texts = [f"{a}  ({b})" if a else b for a, b in zip(texts, spans, strict=True)]
        canvas.legend_below(ax, [*ax.containers, Line2D([], [], color=INK, label=meaning)])
    canvas.row_figures(ax, texts)
    canvas.percent_axis(ax.xaxis, "share of the total weight")
    canvas.say_part(ax, count, len(table), "The {} largest of {}")
    return canvas.figure_of(ax)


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
    table = ranges[["min", "max"]].copy()
    if fitted is not None:
        if missing := [name for name in fitted.index if name not in table.index]:
            raise InputError(f"The ranges have no row for {missing[0]!r}.")
        table = table.reindex(fitted.index)
        table.insert(0, "fitted", fitted.to_numpy())
    return table, meaning


def shapley(
    result: Any, contest: str | None = None, *, top: int | None = 20, ax: Axes | None = None
) -> Figure:
    """The Shapley values of a Measure, a Choquet fit, a classifier or an Assessment.

    ``contest``, such as "good vs bad", chooses among a classifier's several measures.
    """
    measure, sides = sources.measure_of(result, contest)
    every = measure.shapley("nan")
    known = every.dropna() if every.notna().any() else measure.shapley()  # which says why not
    count = canvas.shown_count(top, len(known))
    values = known.sort_values(key=abs, ascending=False, kind="stable").iloc[:count]
    ax = canvas.named_rows(ax, values.index, 1.55 if sides else 1.0)
    ax.barh(range(count), values, 0.62, color=[BLUE if v >= 0 else ORANGE for v in values])
    ax.axvline(0, color=GREY, linewidth=0.8)
    canvas.row_figures(ax, aligned(values.tolist(), values.abs().max()))
    ax.set_xlabel("Shapley value")
    if sides:
        texts = [f"a high value favours {label(side, 36, 1)}" for side in sides]
        canvas.legend_below(ax, canvas.sign_keys(*texts), columns=1)
    unknown = f"; the data leaves {len(every) - len(known)} open" if len(known) < len(every) else ""
    canvas.say_part(ax, count, len(every), "The {} largest of {}" + unknown)
    return canvas.figure_of(ax)


def accuracy(assessment: Any, *, ax: Axes | None = None) -> Figure:
    """A classifier's cross-validated accuracy beside two baselines, with a dot for each fold."""
    if (held_out := getattr(assessment, "validation", None)) is None:
        raise InputError("This plot draws the result of ml.assess, with two or more folds.")
    means = [held_out.accuracy, held_out.baseline_accuracy, held_out.majority]
    ax = canvas.named_rows(ax, ["this model", "logistic regression", "always the commonest class"])
    ax.barh(range(3), means, 0.62, color=[BLUE, PALE, PALE])
    for row, folds in enumerate((held_out.accuracies, held_out.baseline_accuracies)):
        ax.plot(folds, [row] * len(folds), "o", color=INK, mec="white", ms=6, clip_on=False)
    canvas.row_figures(ax, [percent(mean, 1) for mean in means])
    ax.set_xlim(0, 1)
    canvas.percent_axis(ax.xaxis, "held-out records classified correctly")
    return canvas.figure_of(ax)
