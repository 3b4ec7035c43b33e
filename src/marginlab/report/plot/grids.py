"""Plots that are coloured tables: rank acceptability and interactions."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from rich.cells import cell_len

from marginlab.analysis import Robustness
from marginlab.errors import InputError

from ..words import aligned, percent
from . import canvas, sources
from .canvas import BLUE, INK, ORANGE, as_name, label

_COLOURS = LinearSegmentedColormap.from_list("signed", [ORANGE, "#f6f7f9", BLUE], 255)
_RANKS_SHOWN = 12
_NUMBERED_COLUMNS = 14


def rank_acceptability(
    robust: Robustness, *, top: int | None = 15, actions: Any = None, ax: Axes | None = None
) -> Figure:
    """How often each action takes each rank, under weights drawn from all the compatible ones.

    It shows the ``top`` actions that most often come first, or the given ``actions``. Where the
    table is too long for all ranks to be counted, it shows the first place alone.
    """
    problem = sources.expect(robust, Robustness, "ml.robustness").problem
    total, first = len(problem.actions), robust.best_share.to_numpy()
    if actions is None:
        rows = sources.likeliest_first(robust)
        rows = rows[np.argsort(-first[rows], kind="stable")][: canvas.shown_count(top, total)]
    else:
        rows = sources.rows_of(problem, actions)
    ax = canvas.named_rows(ax, problem.actions[rows])
    which = "The {} likeliest winners of {} actions" if actions is None else "{} of {} actions"
    canvas.say_part(ax, len(rows), total, which)
    if not robust.small:
        ax.barh(range(len(rows)), first[rows], 0.62, color=BLUE)
        canvas.row_figures(ax, list(map(percent, first[rows])))
        canvas.percent_axis(ax.xaxis, "share of the weights under which it comes first")
        return canvas.figure_of(ax)

    shares = robust.rank_acceptability.to_numpy()[rows]
    ranks = [str(rank) for rank in range(1, total + 1)]
    if total > _RANKS_SHOWN + 1:
        shares = np.c_[shares[:, :_RANKS_SHOWN], shares[:, _RANKS_SHOWN:].sum(axis=1)]
        ranks[_RANKS_SHOWN:] = [f"{_RANKS_SHOWN + 1}+"]
    _grid(ax, shares, lambda share: percent(share) if share else "")
    ax.set_xticks(range(len(ranks)), ranks)
    ax.set_xlabel("rank")
    return canvas.figure_of(ax)


def interactions(
    result: Any, contest: str | None = None, *, top: int | None = 10, ax: Axes | None = None
) -> Figure:
    """The interaction index of each pair, among the ``top`` attributes that interact most.

    It takes what ``shapley`` takes. A pair that the data leaves open has a question mark.
    """
    measure, sides = sources.measure_of(result, contest)
    table = measure.interaction("nan")
    if len(table) < 2:
        raise InputError("An interaction needs two attributes, and this measure has one.")
    count = max(canvas.shown_count(top, len(table)), 2)
    strength = table.abs().max().fillna(0.0).to_numpy()
    kept = np.sort(np.argsort(-strength, kind="stable")[:count])
    values = table.to_numpy()[np.ix_(kept[1:], kept[:-1])].round(12)
    below = table.index[kept[:-1]]
    columns = [label(name, 60 // len(below), 3) for name in below]
    slanted = len(below) > 4 and any("\n" in text for text in columns)
    if slanted:
        columns = [label(name, 22, 1) for name in below]
        drop = 0.3 + 0.055 * max(map(cell_len, columns))
    else:
        drop = 0.25 + 0.16 * max(text.count("\n") for text in columns)
    ax = canvas.named_rows(ax, table.index[kept[1:]], 0.7 + drop)
    largest = np.nanmax(np.abs(values), initial=0.0)
    hidden = np.triu(np.ones_like(values, bool), 1)
    _grid(ax, values, lambda v: "?" if np.isnan(v) else aligned([v], largest)[0], hidden)
    slant: Any = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    canvas.name_ticks(ax.xaxis, range(len(columns)), columns, 9.5, **slant)
    meanings = [f"together they favour {label(side, 16, 1)}" for side in sides]
    meanings = meanings or ["complement each other", "stand in for each other"]
    canvas.legend_below(ax, canvas.sign_keys(*meanings), drop)
    canvas.say_part(ax, count, len(table), "The {} of {} that interact most")
    return canvas.figure_of(ax)


def _grid(ax: Axes, values: np.ndarray, text: Callable[[float], str], hidden: Any = False) -> None:
    cells = np.ma.masked_array(np.nan_to_num(values), hidden)
    largest = np.abs(cells).max() or 1.0
    edges = (np.arange(size + 1) - 0.5 for size in values.shape[::-1])
    ax.pcolormesh(*edges, cells, cmap=_COLOURS, vmin=-largest, vmax=largest, ec="white", lw=1.5)
    ax.grid(False)
    ax.spines["bottom"].set_visible(False)
    ax.tick_params(length=0)
    if values.shape[1] > _NUMBERED_COLUMNS:
        ax.figure.colorbar(ax.collections[-1], ax=ax)
        return
    for row, column in np.argwhere(~np.ma.getmaskarray(cells)):
        if words := text(values[row, column]):
            colour = "white" if abs(cells[row, column]) > 0.7 * largest else INK
            style: Any = as_name(size=8.5 if values.shape[1] > 7 else 9.5) | {"color": colour}
            ax.text(column, row, words, ha="center", va="center", in_layout=False, **style)
