"""Performance profiles and scaling plots. A competitor looks the same in every panel."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter, PercentFormatter

from marginlab.errors import InputError
from marginlab.report import picture, plot_text

from .comparison import Runs, performance_profile
from .competitors import competitors, problem_names
from .table import PROBLEM, WORK

# Okabe and Ito's colours, which the colour-blind can tell apart.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES = ("-", "--", "-.", ":")
_PLAIN = FuncFormatter(lambda value, _: f"{value:,.10g}")

Styles = dict[Any, dict[str, Any]]


def plot_profile(results: Runs, ax: Any, column: str, by: list[str]) -> Figure:
    def draw(part: Runs, axes: Any, styles: Styles) -> None:
        times = part.matrix(column, by).dropna(how="all", axis=1)
        profile = performance_profile(times)
        end = max(2.0, 1.5 * profile.index[-1])
        for name, shares in profile.items():
            axes.step(
                [*profile.index, end], [*shares, shares.iloc[-1]], where="post", **styles[name]
            )
        best = f"fewest {column}" if column in WORK else f"fastest {' and '.join(by)}"
        axes.set(xlabel=plot_text(f"factor over the {best}"), ylabel="problems solved")
        axes.set_xscale("log", base=2 if end < 100 else 10)
        axes.set(xlim=(1, end), ylim=(-0.02, 1.03))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.xaxis.set_major_formatter(_PLAIN)

    return _panels(results, ax, column, by, draw)


def plot_scaling(
    results: Runs, ax: Any, column: str, by: list[str], size: str = "nonzeros"
) -> Figure:
    if results.table[size].dtype.kind not in "fiu":
        raise InputError(f"The column {size!r} holds no numbers to plot against.")

    def draw(part: Runs, axes: Any, styles: Styles) -> None:
        # Under row reduction a solver sees less than the whole model, so take the largest.
        sizes = part.table.groupby(PROBLEM)[size].max().astype(float).rename("x_")
        points = part.problems(column).join(sizes, on=PROBLEM)
        points = points[points["x_"] > 0]
        for name, runs in points.groupby(competitors(points, by), sort=False):
            colour, failed = styles[name]["color"], runs[~runs["solved"]]
            reached = failed["reached" if column in WORK else "time_limit"]
            axes.plot(failed["x_"], reached, "x", color=colour, markersize=5)
            solved = runs[runs["solved"]]
            axes.plot(solved["x_"], solved["time"], ".", color=colour, alpha=0.35, markersize=5)
            logs = np.log10(solved[["x_", "time"]])
            means = 10 ** logs.groupby((2 * logs["x_"]).round()).mean()
            axes.plot(means["x_"], means["time"], **styles[name])
        axes.set(xlabel=plot_text(size), ylabel=column.replace("_", " "))
        if len(points):
            axes.set(xscale="log", yscale="log")
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_formatter(_PLAIN)
            low, high = axes.get_xlim()
            axes.set_xlim(min(low, high / 12), high)  # wide enough to hold a labelled tick
            axes.xaxis.set_minor_formatter(NullFormatter())

    return _panels(results, ax, column, by, draw)


def _panels(
    results: Runs, ax: Any, column: str, by: list[str], draw: Callable[[Runs, Any, Styles], None]
) -> Figure:
    table = results.table
    styles = {
        name: {
            "color": _COLOURS[k % len(_COLOURS)],
            "linestyle": _DASHES[k % len(_DASHES)],
            "label": plot_text(name if isinstance(name, str) else f"{by[0]} = {name:g}"),
        }
        for k, name in enumerate(competitors(table, by).dropna().unique())
    }
    if ax is not None:
        draw(results, ax, styles)
        ax.legend()
        return ax.figure

    # Where the solvers are not what is compared, each gets a panel.
    by_solver = set(problem_names(table, by)["solver"]) == set(results.solvers)
    panel = "solver" if by_solver else "problem_class"
    met = results.problems(column)[panel]
    names = sorted(set(met if len(met) else table[panel]))
    across = 2 if len(names) == 4 else min(len(names), 3)
    down = math.ceil(len(names) / across)
    figure = picture(height=2.9 * down + 0.6, width=max(3.3 * across, 6.5))
    lines: dict[Any, Any] = {}
    for k, name in enumerate(names):
        part, axes = results.select(**{panel: name}), figure.add_subplot(down, across, k + 1)
        draw(part, axes, styles)
        count = len(problem_names(part.table, by).drop_duplicates())
        axes.set_title(
            plot_text(f"{name} ({count} problem{'' if count == 1 else 's'})"), fontsize=11
        )
        axes.grid(alpha=0.25)
        lines |= {line.get_label(): line for line in axes.get_legend_handles_labels()[0]}
    if lines:
        columns = max(1, int(11 * figure.get_figwidth() // (max(map(len, lines)) + 7)))
        figure.legend(
            handles=lines.values(), loc="outside lower right", ncols=columns, frameon=False
        )
    return figure
