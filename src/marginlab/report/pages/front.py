"""The report on a Pareto front: what can be had, and what is proved about the list."""

from typing import Any

import numpy as np
import pandas as pd

from marginlab.multiobjective import ParetoFront

from .. import plot
from ..markup import figures_by_name, listed
from ..page import render
from ..words import amount

#: The most parts of one decision that are listed, and the most points of the long table.
_PARTS, _LISTED = 12, 1000


def front_page(front: ParetoFront, title: str | None, top: int) -> str:
    several = front.points.shape[1] > 2
    return render(
        "front.html",
        title or "The efficient choices",
        front=front,
        proved=np.isfinite(front.resolution).all(),
        within=figures_by_name(front.resolution[front.resolution > 0], "{:.3g}"),
        continuous=front.kind in ("linear", "curved"),
        scatter=plot.front(front) if len(front) else None,
        parallel=plot.parallel_coordinates(front) if len(front) and several else None,
        ranges=_ranges(front),
        some=_points(front, front.spread(top)),
        many=_points(front, front.spread(_LISTED)),
        details={
            "Method": front.method,
            "Solves": f"{front.solves:,}, each checked" if front.solves else "",
            "Less is better": listed(front.minimize),
        },
    )


def _ranges(front: ParetoFront) -> pd.DataFrame:
    rows = [
        [str(name), *(amount(column.iloc[row], 8) for row in (gains.argmax(), gains.argmin()))]
        for (name, column), gains in zip(front.points.items(), front.gains.T, strict=True)
        if len(front)
    ]
    return pd.DataFrame(rows, columns=["objective", "best", "worst on the front"])


def _points(front: ParetoFront, rows: np.ndarray) -> pd.DataFrame:
    table = front.points.iloc[rows].map(lambda value: amount(value, 8))
    added: dict[str, Any] = {"supported": front.support_in_words()[rows]}
    if front.decisions is not None:
        chosen = (row[row != 0] for _, row in front.decisions.iloc[rows].iterrows())
        added["items" if front.kind == "knapsack" else "decision"] = list(map(_decision, chosen))
    for heading, column in added.items():
        table.insert(table.shape[1], heading, column, allow_duplicates=True)
    return table.set_axis(table.index.to_flat_index().map(str))


def _decision(chosen: pd.Series) -> str:
    parts = [
        f"{name}" if x == 1 else f"{name} = {x:.6g}" for name, x in chosen.iloc[:_PARTS].items()
    ]
    rest = len(chosen) - len(parts)
    return (", ".join(parts) or "none") + (f" and {rest:,} more" if rest else "")
