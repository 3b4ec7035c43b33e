"""The scores of a sorting, grade by grade, between its thresholds."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from marginlab.reduction import evenly_spaced
from marginlab.sorting import Sorting

from . import sources
from .canvas import BLUE, GREY, ORANGE, figure_of, legend_below, named_rows, say_part

#: More dots than this only hide each other.
_DOTS = 3_000


def grades(sorting: Any, *, ax: Axes | None = None) -> Figure:
    """Each example's score in the row of its stated grade, and the other actions' in theirs."""
    sorting = sources.expect(sorting, Sorting, "ml.learn_sorting")
    assigned, scores = sorting.assignments.cat.codes.to_numpy(), sorting.scores.to_numpy()
    level, is_example = assigned.copy(), np.zeros(len(scores), bool)
    level[sorting.examples.rows], is_example[sorting.examples.rows] = sorting.examples.level, True
    ax = named_rows(ax, sorting.grades[::-1], 1.5)
    shown = evenly_spaced(len(scores), _DOTS)
    scatter = np.random.default_rng(0).uniform(-0.2, 0.2, len(scores))
    height, size = len(sorting.grades) - 1 - level + scatter, 45 if len(scores) < 200 else 10
    for label, among, face, edge in (
        ("example", is_example & (level == assigned), BLUE, "none"),
        ("misassigned example", level != assigned, ORANGE, "none"),
        ("assigned", ~is_example, "none", GREY),
    ):
        if len(rows := shown[among[shown]]):
            ax.scatter(scores[rows], height[rows], size, face, edgecolors=edge, label=label)
    for k, threshold in enumerate(sorting.thresholds):
        ax.axvline(threshold, color=GREY, linestyle="--", label=None if k else "threshold")
    ax.grid(False)
    ax.set_xlabel("score (higher is better)")
    ax.ticklabel_format(axis="x", useOffset=False)
    legend_below(ax, columns=4)
    say_part(ax, len(shown), len(scores), "A sample of {} of {} actions")
    return figure_of(ax)
