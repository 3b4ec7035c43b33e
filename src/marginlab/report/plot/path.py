"""The path of the weights over C."""

from __future__ import annotations

from itertools import cycle

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from marginlab.preferences import WeightPath

from . import sources
from .canvas import (
    BLUE,
    GREY,
    ORANGE,
    as_percent,
    axes_for,
    figure_of,
    label,
    legend_below,
    shown_count,
    tidy,
)

#: With the first two, Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = (BLUE, ORANGE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", GREY)
_DASHES = ("-", "--", ":")


def weight_path(path: WeightPath, *, top: int | None = 12, ax: Axes | None = None) -> Figure:
    """Each criterion's importance as C rises, for the ``top`` that get the most."""
    table = sources.expect(path, WeightPath, "ml.weight_path").importance
    names = table.max().sort_values(ascending=False, kind="stable").index
    ax = axes_for(ax, 3.8)
    tidy(ax, "y")
    ax.tick_params(axis="y", length=0)
    styles, keys = cycle([(colour, dash) for dash in _DASHES for colour in _COLOURS]), []
    for name, (colour, dash) in zip(names[: shown_count(top, len(names))], styles, strict=False):
        line = ax.plot(table.index, table[name], color=colour, linestyle=dash, marker="o", ms=3)[0]
        line.set_label(label(name, 22, 1))
        keys.append(line)
    legend_below(ax, keys)
    ax.set_xscale("log")
    ax.set_xlabel("C, the price of falling short")
    ax.set_ylabel("importance")
    ax.set_ylim(bottom=0)
    as_percent(ax.yaxis)
    return figure_of(ax)
