"""The preference graph: what was stated, and what the weights add (Carrizosa's Figures 1, 2)."""

from itertools import combinations, pairwise, permutations, product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch

from marginlab.preferences import ROUNDING, DecisionProblem, WeightsFit

from . import canvas, sources
from .canvas import BLUE, GREY, INK, ORANGE, as_name, label

#: Two rows of the table, the better one first.
Arc = tuple[int, int]

_KINDS: dict[str, dict[str, Any]] = {
    "stated": {"color": INK, "linewidth": 2.0},
    "stated equal": {"color": BLUE, "linewidth": 2.0},
    "stated, but contradicted": {"color": ORANGE, "linewidth": 2.0},
    "inferred": {"color": GREY, "linewidth": 1.1, "linestyle": ":"},
    "inferred tie": {"color": BLUE, "linewidth": 1.1, "linestyle": "--"},
}
#: With more actions than this, inferred arcs join only neighbouring ranks.
_ALL_INFERRED = 7


def preference_graph(
    result: Any, *, top: int | None = 12, actions: Any = None, ax: Axes | None = None
) -> Figure:
    """Arrows from the better action to the worse one: thick if stated, and dotted if inferred.

    A problem has only the stated ones. Of a ranking or grades, arrows join neighbouring levels.
    A fit's actions run clockwise by rank. A long table shows ``top`` of the actions that were
    compared, or the given ``actions``.
    """
    fit = None if isinstance(result, DecisionProblem) else sources.as_fit(result)
    problem = result if fit is None else fit.problem
    total = len(problem.actions)
    if actions is None:
        order = np.arange(total) if fit is None else sources.best_first(fit)
        chosen = _compared(problem, order, canvas.shown_count(top, total))
        rows = order[np.isin(order, chosen)].tolist()
    else:
        rows = sources.rows_of(problem, actions).tolist()
    arcs = graph_arcs(problem, fit, rows)

    ax = canvas.axes_for(ax, min(3.9 + 0.13 * len(rows), 12))
    angles = np.pi / 2 - 2 * np.pi * np.arange(len(rows)) / len(rows)
    places = dict(zip(rows, zip(1.15 * np.cos(angles), np.sin(angles), strict=True), strict=True))
    for row, place in places.items():
        _node(ax, place, problem.actions[row], "" if fit is None else str(fit.ranking.iloc[row]))
    for (a, b, headed), kind in arcs.items():
        # Statements about the same two actions must not hide each other.
        rivals = {(b, a, True), (a, b, not headed), (b, a, False)} & arcs.keys()
        bend = 0.14 if rivals and headed else 0.0
        _arrow(ax, places[a], places[b], headed, bend, _KINDS[kind])
    keys = [Line2D([], [], label=k, **style) for k, style in _KINDS.items() if k in arcs.values()]
    if keys:
        canvas.legend_below(ax, keys, 0.0, columns=3 if len(keys) > 4 else 4)
    ax.set(xlim=(-2.5, 2.5), ylim=(-1.4, 1.4))
    ax.set_axis_off()
    canvas.say_part(ax, len(rows), total, "{} of {} actions")
    return canvas.figure_of(ax)


def _compared(problem: DecisionProblem, order: np.ndarray, count: int) -> list[int]:
    """Early actions of ``order`` that statements name, each with one that it was compared to."""
    said, place = problem.statements, np.argsort(order)
    compared = np.arange(len(order))[problem.compared]
    if count == len(order):
        return list(range(count))
    pairs, chosen = np.r_[said.pairs, said.ties], set[int]()
    for row in compared[np.argsort(place[compared])]:
        partners = pairs[:, ::-1][pairs == row]
        for new in [row, *partners[np.argsort(place[partners])[:1]]]:
            if len(chosen) == count:
                return sorted(chosen)
            chosen.add(int(new))
    return sorted(chosen)


def graph_arcs(
    problem: DecisionProblem, fit: WeightsFit | None, rows: list[int]
) -> dict[tuple[int, int, bool], str]:
    """The kind of each arc among these rows, by its two ends and whether it has a head."""
    better, implied, equal = _statements(problem, rows)
    arcs = {(a, b, True): "stated" for a, b in sorted(better)}
    arcs |= {(a, b, False): "stated equal" for a, b in sorted(equal)}
    if fit is None:
        return arcs

    # Leads are in units of the margin, as in fit.reversed.
    unit = fit.raw_weights.sum() / (fit.margin * fit.norm_value)
    low, high = (unit * fit.score_intervals[end].to_numpy() for end in ("lower", "upper"))
    middle, rank = unit * fit.scores.to_numpy(), fit.ranking.to_numpy()
    broken = [(a, b, True) for a, b in sorted(better | implied) if low[a] - high[b] < -ROUNDING]
    broken += [(a, b, False) for a, b in equal if abs(middle[a] - middle[b]) >= 1 - ROUNDING]
    arcs |= dict.fromkeys(broken, "stated, but contradicted")

    said = {frozenset(pair) for pair in better | implied | equal}
    level = dict(zip(rows, np.unique(rank[rows], return_inverse=True)[1].tolist(), strict=True))
    reach = len(rows) if len(rows) <= _ALL_INFERRED else 1
    for a, b in permutations(rows, 2):
        if {a, b} in said:
            continue
        if 0 < level[b] - level[a] <= reach:
            arcs[a, b, True] = "inferred"
        elif level[a] == level[b] and a < b:
            arcs[a, b, False] = "inferred tie"
    return arcs


def _statements(problem: DecisionProblem, rows: list[int]) -> tuple[set[Arc], set[Arc], set[Arc]]:
    """Among these rows: preferences to draw, those that an order only implies, and ties."""

    def among(pairs: np.ndarray) -> set[Arc]:
        return {(a, b) for a, b in pairs[np.isin(pairs, rows).all(axis=1)].tolist()}

    said = problem.statements
    better, implied, equal = among(said.pairs), set[Arc](), among(np.sort(said.ties, axis=1))
    for whole in said.orders:
        order = whole.subset(np.isin(whole.actions, rows))
        levels = [sorted(order.actions[order.level == k].tolist()) for k in np.unique(order.level)]
        better |= {arc for low, high in pairwise(levels) for arc in product(high, low)}
        implied |= {arc for low, high in combinations(levels, 2) for arc in product(high, low)}
        if order.ties:
            equal |= {pair for level in levels for pair in combinations(level, 2)}
    return better, implied, equal


def _node(ax: Axes, place: tuple[float, float], name: object, rank: str) -> None:
    """A circle that holds the rank, with the name on its outer side."""
    face = ORANGE if rank == "1" else BLUE
    ax.plot(*place, "o", markersize=21, color=face, zorder=4)
    size = 9.5 if len(rank) < 3 else 7
    ax.text(*place, rank, color="white", ha="center", va="center_baseline", size=size, zorder=5)
    side = int(np.sign(round(place[0], 6)))
    offset = (16 * side, 0 if side else 15 * place[1])
    text = label(name, 24 if side else 44, 2 if side else 1)
    ax.annotate(
        text,
        place,
        offset,
        textcoords="offset points",
        ha=("center", "left", "right")[side],
        va="center" if side else "bottom" if place[1] > 0 else "top",
        **as_name(text),
    )


def _arrow(ax: Axes, start: Any, end: Any, headed: bool, bend: float, style: Any) -> None:
    shape: dict[str, Any] = {"connectionstyle": f"arc3,rad={bend}", "shrinkA": 12}
    shape |= {"zorder": style["linewidth"], "mutation_scale": 9 + 3 * style["linewidth"]}
    short = 18 if headed else 12
    ax.add_artist(FancyArrowPatch(start, end, arrowstyle="-", shrinkB=short, **shape, **style))
    if headed:  # apart from the line, whose dots would fray it
        shape |= {"color": style["color"], "linewidth": 0, "shrinkB": 12}
        head = "-|>,head_length=0.6,head_width=0.27"
        ax.add_artist(FancyArrowPatch(start, end, arrowstyle=head, **shape))
