"""Performance profiles and scaling plots. A solver looks the same in every panel."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter, PercentFormatter

from marginlab.errors import InputError
from marginlab.report import picture, plot_text

from .comparison import Runs
from .table import PROBLEM

# Okabe and Ito's colours, which the colour-blind can tell apart.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES = ("-", "--", "-.", ":")
_PLAIN = FuncFormatter(lambda value, _: f"{value:,.10g}")

Styles = dict[str, dict[str, Any]]


def plot_profile(results: Runs, ax: Any, time: str) -> Figure:
    def draw(part: Runs, axes: Any, styles: Styles) -> None:
        profile = part.profile(time)
        end = max(2.0, 1.5 * profile.index[-1])
        for solver in part.problems(time)["solver"].unique():
            shares = profile[solver].to_numpy()
            axes.step([*profile.index, end], [*shares, shares[-1]], where="post", **styles[solver])
        axes.set(xlabel="factor over the fastest solver", ylabel="problems solved")
        axes.set_xscale("log", base=2 if end < 100 else 10)
        axes.set(xlim=(1, end), ylim=(-0.02, 1.03))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.xaxis.set_major_formatter(_PLAIN)

    return _panels(results, ax, draw)


def plot_scaling(results: Runs, ax: Any, time: str, size: str = "nonzeros") -> Figure:
    if results.table[size].dtype.kind not in "fiu":
        raise InputError(f"The column {size!r} holds no numbers to plot against.")

    def draw(part: Runs, axes: Any, styles: Styles) -> None:
        # Under row reduction a solver sees less than the whole model, so take the largest.
        sizes = part.table.groupby(PROBLEM)[size].max().astype(float).rename("x_")
        points = part.problems(time).join(sizes, on=PROBLEM)
        points = points[points["x_"] > 0]
        for solver, runs in points.groupby("solver", sort=False):
            colour, failed = styles[solver]["color"], runs[~runs["solved"]]
            axes.plot(failed["x_"], failed["time_limit"], "x", color=colour, markersize=5)
            solved = runs[runs["solved"]]
            axes.plot(solved["x_"], solved["time"], ".", color=colour, alpha=0.35, markersize=5)
            logs = np.log10(solved[["x_", "time"]])
            means = 10 ** logs.groupby((2 * logs["x_"]).round()).mean()
            axes.plot(means["x_"], means["time"], **styles[solver])
        axes.set(xlabel=plot_text(size), ylabel=time.replace("_", " "))
        if len(points):
            axes.set(xscale="log", yscale="log")
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_formatter(_PLAIN)
            low, high = axes.get_xlim()
            axes.set_xlim(min(low, high / 12), high)  # wide enough to hold a labelled tick
            axes.xaxis.set_minor_formatter(NullFormatter())

    return _panels(results, ax, draw)


def _panels(results: Runs, ax: Any, draw: Callable[[Runs, Any, Styles], None]) -> Figure:
    styles = {
        solver: {
            "color": _COLOURS[k % len(_COLOURS)],
            "linestyle": _DASHES[k % len(_DASHES)],
            "label": plot_text(solver),
        }
        for k, solver in enumerate(results.solvers)
    }
    if ax is not None:
        draw(results, ax, styles)
        ax.legend()
        return ax.figure

    classes = sorted(results.table["problem_class"].unique())
    across = 2 if len(classes) == 4 else min(len(classes), 3)
    down = math.ceil(len(classes) / across)
    figure = picture(height=2.9 * down + 0.6, width=max(3.3 * across, 6.5))
    lines: dict[Any, Any] = {}
    for k, name in enumerate(classes):
        part, axes = results.select(problem_class=name), figure.add_subplot(down, across, k + 1)
        draw(part, axes, styles)
        count = len(part.table.drop_duplicates(PROBLEM))
        axes.set_title(plot_text(f"{name} ({count} problem{'s' * (count != 1)})"), fontsize=11)
        axes.grid(alpha=0.25)
        lines |= {line.get_label(): line for line in axes.get_legend_handles_labels()[0]}
    if lines:
        columns = max(1, int(11 * figure.get_figwidth() // (max(map(len, lines)) + 7)))
        figure.legend(
            handles=lines.values(), loc="outside lower right", ncols=columns, frameon=False
        )
    return figure
