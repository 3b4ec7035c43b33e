"""The report on a sorting: the grades, how sure each is, and the rule that gave them."""

import numpy as np
import pandas as pd

from marginlab.preferences import summary
from marginlab.solving import NotOptimal, is_time_limit, limited_to
from marginlab.sorting import Sorting

from .. import plot
from ..page import render
from ..words import aligned
from . import parts


def sorting_page(sorting: Sorting, title: str | None, top: int, seconds: float) -> str:
    problem, new, extent = sorting.problem, sorting.ungraded, float(np.ptp(sorting.scores))
    table, conflict, settled = sorting.assignments.iloc[new[:top]].to_frame(), None, None
    try:
        with limited_to(seconds):
            conflict = sorting.conflict
            table = sorting.table(new[:top]).drop(columns="stated")
            if not conflict:
                every = sorting.table(new)
                same = every[["lowest", "highest"]].eq(every["grade"], axis=0)
                settled = int(same.all(axis=1).sum())
    except NotOptimal as error:
        if not is_time_limit(error):
            raise
    table["score"] = aligned(sorting.scores.iloc[new[:top]].tolist(), extent)
    if "lowest" in table:
        ends = zip(table.pop("lowest"), table.pop("highest"), strict=True)
        table["possible"] = [f"only {a}" if a == b else f"{a} to {b}" for a, b in ends]

    counts = sorting.assignments.iloc[new].value_counts(sort=False)[::-1]
    least = aligned(sorting.thresholds.tolist(), extent)
    return render(
        "sorting.html",
        title or "Grades",
        sorting=sorting,
        new=len(new),
        counts=counts[counts > 0],
        assigned=table.set_axis(
            pd.Index(map(str, table.index), name=problem.actions.name or "action")
        ),
        settled=settled,
        conflict=conflict,
        examples=len(sorting.examples.rows),
        wrong=len(sorting.misassigned),
        misassigned=sorting.misassigned_table(top),
        thresholds=list(zip(sorting.thresholds.index, least, strict=True))[::-1],
        pictures=parts.value_pictures(sorting, top) | {"grades": plot.grades(sorting)},
        details={
            "Model": f"One score with ordered thresholds; {summary.model_sentence(sorting)}",
            **parts.problem_details(problem),
            "Scaling": summary.scaling_sentence(sorting),
            "Solver": f"{sorting.solution.solver}; its answer was checked. "
            f"The model was {sorting.route}",
        },
    )
