"""A set of statements that cannot all hold, and from which none can be left out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from marginlab.errors import MarginlabError
from marginlab.solving import Status, seconds_until, solve
from marginlab.solving.reduction.batch import Batch
from marginlab_models import ConeRow, Matrix, hard_margin

from .problem import DecisionProblem
from .restrictions import Restriction
from .statements import Preference, in_words


class InconsistentPreferences(MarginlabError):
    """No weights honour all the statements. ``conflict`` is an irreducible set of them."""

    def __init__(self, conflict: list[Any]) -> None:
        super().__init__(conflict)
        self.conflict = conflict

    def __str__(self) -> str:
        lines = "".join(f"\n  {statement}" for statement in self.conflict)
        if all(isinstance(statement, Restriction) for statement in self.conflict):
            return f"Only weights that are all zero meet these restrictions:{lines}"
        if len(self.conflict) == 1:
            head = "No weights can honour this statement (should a criterion be minimised?)"
            advice = "Drop it"
        else:
            head, advice = "No weights can honour all of these statements", "Drop one of them"
        return f'{head}:{lines}\n{advice}, or allow some disagreement with C="auto" (--C auto).'


def irreducible_conflict(
    problem: DecisionProblem, batches: Sequence[Batch], deadline: float
) -> list[Any]:
    """A conflict among the restrictions and these rows, or nothing if they can all hold."""
    statements: list[tuple[Any, Any]] = [(text, text.rows) for text in problem.restrictions]
    for batch in batches:
        words = in_words(problem.actions, batch.rows, batch.ids)
        statements += zip(words, batch.matrix.tolist(), strict=False)
    # The search favours what comes first: preferences that most criteria speak against.
    statements.sort(
        key=lambda s: max(s[1]) + np.mean(s[1]) if isinstance(s[0], Preference) else -np.inf
    )

    def consistent(chosen: list[tuple[Any, Any]]) -> bool:
        # A row of ones rules out ω = 0, and any other weights can be scaled up to meet it.
        cone, rows = problem.encoding.cone, [[1.0] * len(problem.encoding.names)]
        for statement, row in chosen:
            if isinstance(statement, Preference):
                rows.append(row)
            else:
                cone = cone.extend(
                    row if isinstance(statement, Restriction) else [ConeRow(row, equality=True)]
                )
        model = hard_margin(Matrix(np.array(rows), problem.encoding.names), cone=cone, norm=1)
        solution = solve(model, time_limit=seconds_until(deadline))
        if solution.status is not Status.INFEASIBLE:
            solution.require_optimal("the search for conflicting statements")
        return solution.status is Status.OPTIMAL

    if not statements or consistent(statements):
        return []
    return [statement for statement, _ in _needed([], statements, consistent)]


def _needed(
    kept: list[Any], open_: list[Any], consistent: Callable[[list[Any]], bool]
) -> list[Any]:
    """Junker's QuickXplain: a minimal part of ``open_`` that conflicts together with ``kept``."""
    if len(open_) == 1:
        return open_
    first, second = open_[: len(open_) // 2], open_[len(open_) // 2 :]
    if not consistent(kept + first):
        return _needed(kept, first, consistent)
    late = _needed(kept + first, second, consistent)
    return _needed(kept + late, first, consistent) + late if consistent(kept + late) else late
