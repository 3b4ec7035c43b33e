"""Plots of lines: value curves, the regret bound by question, and the weights over C."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from marginlab import elicitation
from marginlab.errors import InputError
from marginlab.preferences import WeightPath

from ..words import amount
from . import canvas, sources
from .canvas import BLUE, GREY, ORANGE, WIDTH, as_name, label

#: With the first two, Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = (BLUE, ORANGE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", GREY)
_DASHES = ("-", "--", ":")


def value_curves(fit: Any, criteria: Any = None, *, top: int | None = 12, ax: Any = None) -> Figure:
    """A panel for each curve of a Piecewise fit, in the user's units, the most important first.

    ``criteria`` picks some by name. ``ax`` is one Axes for each panel.
    """
    fit = sources.as_value(fit)
    if fit.curves is None:
        raise InputError("Only a fit with value=ml.Piecewise() has curves. Use plot.weights.")
    if criteria is None:
        names = fit.importance.sort_values(ascending=False, kind="stable").index.tolist()
        names = names[: canvas.shown_count(top, len(names))]
    else:
        names = sources.picked(criteria, list(fit.curves), "criteria", "criterion")

    columns = 2 if len(names) == 4 else min(len(names), 3)
    if ax is None:
        rows = math.ceil(len(names) / columns)
        figure = canvas.picture(0.1 + 2.3 * rows, min(WIDTH, 4.0 * columns))
        figure.set_layout_engine("constrained", hspace=0.1, wspace=0.06)
        panels = [figure.add_subplot(rows, columns, k + 1) for k in range(len(names))]
        if criteria is None and len(names) < len(fit.curves):
            part = f"The {len(names)} most important of {len(fit.curves):,} criteria"
            figure.suptitle(part, x=0.01, ha="left", fontsize=10, color=GREY)
    else:
        panels = [canvas.axes_for(panel, 0) for panel in np.ravel(ax)]
        if len(panels) < len(names):
            raise InputError(
                f"{len(names)} curves need as many axes, not {len(panels)}. "
                "Pass a list as ax, or pick one curve with criteria=."
            )
    highest = fit.importance.max()
    for k, (name, panel) in enumerate(zip(names, panels, strict=False)):
        _curve(canvas.tidy(panel), fit.curves[name], name in fit.problem.criteria.levels)
        title = label(name, 26)
        panel.set_title(title, **as_name(title))
        panel.set_ylim(-0.04 * highest, 1.06 * highest)
        if k % columns == 0:
            panel.set_ylabel("adds to the score")
    return canvas.figure_of(panels[0])


def _curve(ax: Axes, curve: pd.Series, ordinal: bool) -> None:
    places = np.arange(len(curve)) if ordinal else curve.index.to_numpy(float)
    ax.fill_between(places, curve.to_numpy(), color=BLUE, alpha=0.1, linewidth=0)
    ax.plot(places, curve.to_numpy(), "o-", color=BLUE, markersize=5 if len(curve) < 15 else 0)
    if ordinal:
        ticks = np.unique(np.linspace(0, len(curve) - 1, min(len(curve), 5)).round().astype(int))
        levels = [label(level, 27 // len(ticks)) for level in curve.index[ticks]]
        canvas.name_ticks(ax.xaxis, ticks, levels, 8.5)
    else:
        ax.xaxis.set_major_locator(MaxNLocator(3 if np.abs(places).max() >= 1e4 else 4))
        ax.xaxis.set_major_formatter(lambda score, _: amount(float(score), 8))


def regret(dialogue: Any, *, ax: Axes | None = None) -> Figure:
    """The most that the recommendation could lose, after each step of a dialogue."""
    history = sources.expect(dialogue, elicitation.Elicitation, "ml.Elicitation").history
    steps = np.arange(1, len(history) + 1) if history else np.zeros(1, int)
    bounds = np.array([step.max_regret for step in history[:-1]] + [dialogue.max_regret])
    lost = np.isinf(bounds)
    ax = canvas.tidy(canvas.axes_for(ax, 3.4))
    known = np.where(lost, np.nan, bounds)
    ax.fill_between(steps, known, color=BLUE, alpha=0.1, linewidth=0)
    ax.plot(steps, known, "o-", color=BLUE, ms=5, clip_on=False, label="regret bound")
    if dialogue.tolerance:
        ax.axhline(dialogue.tolerance, color=GREY, linestyle="--", label="tolerance")
    y_max = 1.08 * np.nanmax([*known, dialogue.tolerance]) or 0.01
    if lost.any():
        conflict = "no bound: the statements conflict"
        heights = np.full(lost.sum(), y_max)
        ax.plot(steps[lost], heights, "x", color=ORANGE, clip_on=False, label=conflict)
    if dialogue.tolerance or lost.any():
        canvas.legend_below(ax)
    asked = all(step.kind == "answer" for step in history)
    ax.set_xlabel("questions answered" if asked else "steps")
    canvas.percent_axis(ax.yaxis, "most that could be lost,\nas a share of the ranges")
    ax.set(xlim=(steps[0] - 0.5, steps[-1] + 0.5), ylim=(0, y_max))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return canvas.figure_of(ax)


def weight_path(path: WeightPath, *, top: int | None = 12, ax: Axes | None = None) -> Figure:
    """Each criterion's importance as C rises, for the ``top`` that get the most."""
    table = sources.expect(path, WeightPath, "ml.weight_path").importance
    names = table.max().sort_values(ascending=False, kind="stable").index
    ax = canvas.tidy(canvas.axes_for(ax, 3.8))
    ax.set_prop_cycle(color=_COLOURS * len(_DASHES), linestyle=np.repeat(_DASHES, len(_COLOURS)))
    for name in names[: canvas.shown_count(top, len(names))]:
        ax.plot(table.index, table[name], marker="o", ms=3, label=label(name, 22, 1))
    canvas.legend_below(ax)
    ax.set(xscale="log", xlabel="C, the price of falling short")
    ax.set_ylim(bottom=0)
    canvas.percent_axis(ax.yaxis, "importance")
    return canvas.figure_of(ax)
