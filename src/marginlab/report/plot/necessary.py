"""The Hasse diagram of the necessary relation, in layers (Sugiyama, Tagawa and Toda 1981)."""

from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.optimize import isotonic_regression

from marginlab.analysis import Polytope, Robustness, necessary_between
from marginlab.solving import deadline_after

from . import canvas, sources
from .canvas import BLUE, GREY, WIDTH, as_name, label

_NAMES_IN_A_BOX, _SIDE_BY_SIDE = 3, 5


def hasse(
    robust: Robustness, *, top: int | None = 12, actions: Any = None, ax: Axes | None = None
) -> Figure:
    """Each action ahead of those that it is at least as good as under all the compatible weights.

    Lines that follow from others are left out, and equivalent actions share a box. It shows the
    ``top`` actions by mean score, or the given ``actions``, from a table of any length.
    """
    problem = sources.expect(robust, Robustness, "ml.robustness").problem
    total = len(problem.actions)
    if actions is not None:
        rows = sources.rows_of(problem, actions)
    elif (count := canvas.shown_count(top, total)) < total:
        rows = sources.likeliest_first(robust)[:count]
    else:
        rows = np.arange(total)
    groups, covers = covering(necessary_among(robust, rows))
    depth, across, paths = _layout(covers)

    widest, layers = int(np.bincount(depth[: len(groups)]).max()), int(depth.max()) + 1
    span = float(np.ptp(across)) + 1
    # Names are wide, so many boxes side by side read better as a column.
    sideways = widest > max(_SIDE_BY_SIDE, layers)
    columns = 1.3 * layers if sideways else span
    width = max(WIDTH, 0.95 * columns)
    letters = int(np.clip(10.5 * width / columns - 3, 7, 34))
    texts = [_box_text(problem.actions[rows[group]], letters) for group in groups]
    tall = 0.2 + 0.17 * (max(text.count("\n") for text in texts) + 1)
    height = span * tall if sideways else layers * (tall + 0.09 * min(widest, 7))
    ax = canvas.axes_for(ax, 0.5 + height, width)

    turn = -1 if sideways else 1
    for path in paths:
        line = _smooth(across[path], depth[path], 0.3 if sideways else 0.15)
        ax.plot(*line[::turn], color=GREY, linewidth=1.2)
    xs, ys = (across, depth)[::turn]
    box = {"boxstyle": "round,pad=0.4", "facecolor": "#e9f1f9", "edgecolor": BLUE}
    for x, y, text in zip(xs, ys, texts, strict=False):
        ax.text(x, y, text, ha="center", va="center", bbox=box, **as_name(text, size=9.5))
    ax.set(xlim=(xs.min() - 0.5, xs.max() + 0.5), ylim=(ys.max() + 0.5, ys.min() - 0.5))
    ax.set_axis_off()
    reading = f"Along a line, the better action is {'on the left' if sideways else 'above'}"
    none = "No comparison among these is certain" if len(groups) > 1 else ""
    canvas.note(ax, reading if paths else none)
    canvas.say_part(ax, len(rows), total, "{} of {} actions")
    return canvas.figure_of(ax)


def necessary_among(robust: Robustness, rows: np.ndarray) -> np.ndarray:
    """The necessary relation among a few actions, without paying for that of the whole table."""
    if len(rows) == len(robust.problem.actions):
        return robust.necessary.to_numpy()[np.ix_(rows, rows)]
    polytope = Polytope.of(robust.problem, deadline_after(robust.time_limit), balanced=True)
    return necessary_between(polytope, robust.problem.midpoints[rows])


def covering(relation: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    """The groups of equivalent actions, and which lies directly above which."""
    leader = (relation & relation.T).argmax(axis=1)
    leaders = np.unique(leader)
    above = (relation & ~relation.T)[np.ix_(leaders, leaders)]
    return [np.flatnonzero(leader == k) for k in leaders], above & ~(above @ above)


def _layout(covers: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[list[int]]]:
    """Each node's layer and place in it, and each line's nodes.

    A line has a hidden node in each layer that it crosses, so that it passes between the boxes.
    """
    boxes = len(covers)
    layers = np.zeros(boxes, int)
    for _ in range(boxes):
        layers = (covers * (layers[:, None] + 1)).max(axis=0)
    depths, paths = layers.tolist(), []
    for a, b in np.argwhere(covers).tolist():
        crossed = range(depths[a] + 1, depths[b])
        paths.append([a, *range(len(depths), len(depths) + len(crossed)), b])
        depths += crossed

    depth, room = np.array(depths), np.where(np.arange(len(depths)) < boxes, 1.0, 0.2)
    upper, lower = (
        np.array([step for path in paths for step in pairwise(path)], int).reshape(-1, 2).T
    )
    across, widest = np.zeros(len(depth)), np.bincount(depth, room).max() + 0.5
    # Sweeps down and up put each node near its neighbours' mean, which undoes most crossings.
    for sweep in range(9):
        own, other = (upper, lower) if sweep % 2 else (lower, upper)
        for layer in range(depth.max() + 1)[:: -1 if sweep % 2 else 1]:
            nodes = np.flatnonzero(depth == layer)
            total, count = (np.bincount(own, w, len(depth))[nodes] for w in (across[other], None))
            wanted = np.where(count > 0, total / np.maximum(count, 1), across[nodes])
            order = np.argsort(wanted, kind="stable")
            nodes, wanted = nodes[order], wanted[order]
            # Side by side, then as near to those means as keeps them in order and in view.
            packed = np.cumsum(room[nodes]) - room[nodes] / 2 - room[nodes].sum() / 2
            slack = (widest - room[nodes].sum()) / 2
            across[nodes] = packed + isotonic_regression(wanted - packed).x.clip(-slack, slack)
    return depth, across, paths


def _smooth(x: np.ndarray, y: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """A line that is straight within ``reach`` of a layer, where the boxes are, and then bends."""
    heights = np.linspace(y[0], y[-1], 48 * (len(y) - 1) + 1)
    turned = np.clip((heights % 1 - reach) / (1 - 2 * reach), 0, 1)
    return np.interp(heights // 1 + turned**2 * (3 - 2 * turned), y, x), heights


def _box_text(names: Any, letters: int) -> str:
    if len(names) == 1:
        return label(names[0], letters, 2 if letters > 20 else 3)
    kept = len(names) if len(names) <= _NAMES_IN_A_BOX else _NAMES_IN_A_BOX - 1
    lines = [label(name, letters - 2, 1) for name in names[:kept]]
    if kept < len(names):
        lines.append(f"{len(names) - kept} more")
    return "\n= ".join(lines)
