"""A guess at the rows that bind under hard limits, by row generation with unchecked solves."""

from __future__ import annotations

import time

from marginlab.solving import Indices, Vector, unchecked_point

from . import selection
from .assembly import Assembly
from .batch import Batch
from .family import RowProgram
from .generation import generate_rows
from .rows import View

#: Rows with room are dropped between rounds, which could cycle. This many rounds are plenty.
_MOST_ROUNDS = 60
#: An interior-point solver's leads are right to about this share of their scale.
_PRECISION = 1e-6


def binding_rows(problem: RowProgram, kept: list[Indices], deadline: float) -> list[Indices]:
    """The rows that bind and a few that nearly do; or those on which a solve fails."""
    families, most, rounds = problem.families, selection.rows_a_round(problem.width), 0

    def solve(kept: list[Indices]) -> list[View] | None:
        assembly = Assembly(problem.base)
        for family, ids in zip(families, kept, strict=True):
            assembly.add_batch(Batch.plain(family, ids), family.loss.linear_program)
        seconds = max(deadline - time.monotonic(), 1e-3)
        z: Vector | None = unchecked_point(assembly.program(), seconds, only_optimal=True)
        return None if z is None else problem.views(z)

    def tightest(views: list[View], kept: list[Indices], room: int) -> list[Indices]:
        return [
            selection.tightest_rows(view, family.loss.lower, family.loss.upper, ids, room)
            for family, view, ids in zip(families, views, kept, strict=True)
        ]

    def separate(views: list[View] | None, kept: list[Indices]) -> list[Indices] | None:
        nonlocal rounds
        if views is None or (rounds := rounds + 1) > _MOST_ROUNDS:
            return None
        added = []
        for family, view, ids in zip(families, views, kept, strict=True):
            slack, loss = _PRECISION * family.lead_scale, family.loss
            limits = loss.lower - slack, loss.upper + slack
            added.append(selection.violated_rows(view, *limits, ids, most, thorough=False))
        return (
            selection.united(tightest(views, kept, most), added) if any(map(len, added)) else None
        )

    views, kept, _ = generate_rows(kept, solve, separate, deadline)
    return (
        kept if views is None or rounds > _MOST_ROUNDS else tightest(views, kept, problem.width + 2)
    )
