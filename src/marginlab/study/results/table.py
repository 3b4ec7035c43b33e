"""Stored rows as a tidy table, in which solvers' answers are also held against each other."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from marginlab.solving import GAP_REACHED, SMALL_OBJECTIVE, TOLERANCE

#: The columns that together name one model.
PROBLEM = ["instance", "formulation", "norm"]
RUN = [*PROBLEM, "solver"]
TIMES = ["build_seconds", "handover_seconds", "solve_seconds", "seconds", "total_seconds"]
SIZES = ["variables", "constraints", "nonzeros"]
WORK = ["iterations", "nodes"]
COUNTS = [*WORK, *SIZES, "memory_mb"]
WORDS = ["problem_class", "sense", "proof", "message"]
_FIGURES = [
    *("objective", "violation", "gap", "objective_error"),
    *("bound", "relaxation", "relaxation_gap", *TIMES),
]
_LIMITS = ["time_limit", "memory_limit", "gap_limit"]
NUMBERS = _FIGURES + _LIMITS
COLUMNS = [
    *(*PROBLEM, "solver", "repeat", "status", "solved", *_FIGURES, *COUNTS, *WORDS),
    *("answered_by", "raw", "reduce", *_LIMITS),
    *("solver_version", "versions", "hardware", "finished", "key"),
]
#: The columns that a comparison adds as it works. A setting may take neither these names nor those.
_WORKING = ["time", "reached", "inaccurate", "log", "row", "rival", "final_gap"]
#: Two answers may each be a tolerance off, so a contradiction has to be clearly more.
_APART = 10 * TOLERANCE


def tidy_table(rows: Sequence[dict[str, Any]]) -> pd.DataFrame:
    """A row for each run, with a further column for each setting of a generator or builder."""
    table = pd.DataFrame(rows, columns=COLUMNS)
    table = table.astype(
        dict.fromkeys(NUMBERS + COUNTS, float) | dict.fromkeys([*WORDS, "status"], object)
    )
    # A run that was killed while building has the class that the other solvers found.
    same_model = table.groupby(PROBLEM, sort=False)
    table["problem_class"] = same_model["problem_class"].transform("first").fillna("unknown")
    table["relaxation"] = same_model["relaxation"].transform("first")
    _compare_answers(table, same_model.ngroup())
    table["message"], table["gap_limit"] = table["message"].fillna(""), table["gap_limit"].fillna(0)
    # A gap that one solver has from its own options does not count: all are judged alike.
    close_enough = (
        table["message"].map(lambda message: GAP_REACHED in message)
        & (table["gap"] <= table["gap_limit"] + TOLERANCE)
        & (table["total_seconds"] <= table["time_limit"])
    )
    table["solved"] = table["status"].isin(["optimal", "infeasible", "unbounded"]) | close_enough
    settings = pd.DataFrame([row.get("settings", {}) for row in rows], table.index)
    settings = settings.rename(columns={name: f"{name}_setting" for name in COLUMNS + _WORKING})
    return table.astype(dict.fromkeys(COUNTS, "Int64")).join(settings)


def as_records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """The rows as JSON can hold them, with all their digits."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _compare_answers(table: pd.DataFrame, model: pd.Series) -> None:
    """Measure each answer, and the relaxation, against the model's best answer.

    A solver without duals passes on its own bound, which another's answer can refute.
    """
    sign = np.where(table["sense"].groupby(model).transform("first") == "max", -1.0, 1.0)
    minimized = (sign * table["objective"]).where(table["violation"] <= TOLERANCE)
    optimal = table["status"] == "optimal"
    proved = (
        minimized.where(optimal & (table["proof"] == "duals")).groupby(model).transform("median")
    )
    best = minimized.groupby(model).transform("min")
    reference = proved.fillna(best)
    size = np.maximum(reference.abs(), SMALL_OBJECTIVE)
    table["objective_error"] = (sign * table["objective"] - reference).abs() / size
    table["relaxation_gap"] = (reference - sign * table["relaxation"]).clip(lower=0) / size
    wrong = optimal & (table["objective_error"] > _APART)
    refuted = {
        "its 'optimal' is not the objective that another run has shown": wrong,
        "its bound excludes a point that another run found": (
            (table["status"] == "limit") & (sign * table["bound"] > reference + _APART * size)
        ),
        "it reported 'infeasible', but another run found a feasible point": (
            (table["status"] == "infeasible") & best.notna()
        ),
        "it reported 'unbounded', but another run proved an optimum": (
            (table["status"] == "unbounded") & proved.notna()
        ),
    }
    for message, rows in refuted.items():
        table.loc[rows, ["status", "message"]] = "inaccurate", message
