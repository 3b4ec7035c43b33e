"""Plots of a Pareto front: a scatter of two objectives, and parallel coordinates of them all."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from marginlab import multiobjective
from marginlab.errors import InputError

from ..words import amount
from . import canvas, sources
from .canvas import BLUE, GREY, ORANGE, WIDTH, as_name, label

#: More lines than this only darken the picture. More names than this hide the points.
_LINES, _NAMED = 1000, 15


def front(result: Any, objectives: Any = None, *, ax: Axes | None = None) -> Figure:
    """A front's points on two ``objectives``, by default the first two, marked if supported."""
    names, values = _columns(result, objectives)
    if objectives is not None and len(names) != 2:
        raise InputError("A scatter shows two objectives. For more, use plot.parallel_coordinates.")
    ax = canvas.tidy(canvas.axes_for(ax, 4.8), "both")
    size = float(np.clip(400 / np.sqrt(len(result) + 1), 5, 45))
    if result.kind in ("linear", "curved") and result.points.shape[1] == 2:
        ax.plot(*values.T, color=ORANGE, linewidth=1.2)
    for rows, colour, text in _groups(result):
        ax.scatter(values[rows, 0], values[rows, 1], size, colour, label=text, zorder=3, lw=0)
    if result.kind == "table" and len(result) <= _NAMED:
        for text, place in zip(map(label, result.points.index), values[:, :2], strict=True):
            ax.annotate(text, place, (5, 5), textcoords="offset points", **as_name(text, size=9))
        ax.margins(0.12)
    for axis, name in zip((ax.xaxis, ax.yaxis), names, strict=False):
        text = f"{label(name, 40, 1)} ({'less' if name in result.minimize else 'more'} is better)"
        axis.set_label_text(text, **as_name(text))
        if not _is_numeric(result, name):
            levels = result.points[name].groupby(values[:, names.index(name)]).first()
            canvas.name_ticks(axis, levels.index, [label(level, 16) for level in levels])
    return _finished(ax, result, 0.55)


def parallel_coordinates(result: Any, objectives: Any = None, *, ax: Axes | None = None) -> Figure:
    """A line for each point of a front, across an axis for each objective with its best on top."""
    names, values = _columns(result, objectives)
    gains = values * [-1 if name in result.minimize else 1 for name in names]
    ax = canvas.axes_for(ax, 4.8, max(WIDTH, 0.9 * len(names)))
    shown = np.isin(np.arange(len(result)), result.spread(_LINES))
    if len(result):
        spans = np.ptp(gains, axis=0)
        heights = np.where(spans > 0, (gains - gains.min(axis=0)) / np.where(spans, spans, 1), 0.5)
        lines = np.stack(np.broadcast_arrays(np.arange(len(names)), heights), axis=-1)
        for rows, colour, text in _groups(result):
            alpha = float(np.clip(5 / np.sqrt(shown.sum()), 0.15, 0.9))
            drawn: Any = lines[rows & shown]
            ax.add_collection(LineCollection(drawn, color=colour, alpha=alpha, lw=1.2, label=text))
        for k, name in enumerate(names):
            for row, place in ((gains[:, k].argmax(), 1.05), (gains[:, k].argmin(), -0.05)):
                text = label(amount(result.points[name].iloc[row], 6), 14, 1)
                ax.text(k, place, text, ha="center", va="center", **as_name(text, size=9))
    ax.vlines(range(len(names)), 0, 1, color=GREY, linewidth=1)
    texts = [label(name, max(80 // len(names), 10), 3) for name in names]
    canvas.name_ticks(ax.xaxis, range(len(names)), texts)
    ax.set(xlim=(-0.3, len(names) - 0.7), ylim=(-0.1, 1.1), yticks=[], ylabel="worse to better")
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    canvas.say_part(ax, int(shown.sum()), len(result), "{} of {} points")
    return _finished(ax, result, 0.3 + 0.16 * max(text.count("\n") for text in texts))


def _columns(result: Any, objectives: Any) -> tuple[list[Any], np.ndarray]:
    """The chosen objectives and their values, with an ordinal one's levels as 0, 1, 2, …"""
    every = sources.expect(result, multiobjective.ParetoFront, "ml.pareto_front").points.columns
    names = list(every)
    if objectives is not None:
        names = sources.picked(objectives, names, "objectives", "objective")
    columns = [
        result.points[name] if _is_numeric(result, name) else result.gains[:, every.get_loc(name)]
        for name in names
    ]
    return names, np.array(columns, dtype=float).T


def _is_numeric(result: Any, name: Any) -> bool:
    return result.points[name].dtype.kind in "fiu"


def _groups(result: Any) -> list[tuple[np.ndarray, str, str]]:
    words = result.support_in_words()
    groups = [
        (words == "undecided", GREY, "undecided"),
        (words == "no", BLUE, "unsupported"),
        (words == "yes", ORANGE, "supported"),
    ]
    return [group for group in groups if group[0].any()]


def _finished(ax: Axes, result: Any, drop: float) -> Figure:
    if result.supported.sum() < len(result):
        canvas.legend_below(ax, drop=drop)
    if not result.complete:
        canvas.note(ax, "Incomplete" if np.isinf(result.resolution).any() else "An approximation")
    return canvas.figure_of(ax)
