"""A guess at the rows that bind under a hard margin, by adding violated ones in plain arrays."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..program import Entries, Indices, Program, joined
from ..solution import Status
from . import choice
from .base_program import BaseProgram
from .rows import Rows


def binding_rows(base: BaseProgram, families: Sequence[Rows]) -> list[Indices]:
    """The rows that bind and a few that nearly do; or those on which a solve fails."""
    most = 3 * len(base.fixed) + 30
    kept = choice.first_rows(families, most)
    for _ in range(60):
        claim = base.solve(_with_rows(base, families, kept))
        if claim.status is not Status.OPTIMAL or claim.x is None or base.is_late:
            return kept
        views = [rows.at(base.x(claim.x)) for rows in families]
        added, violation = choice.worst_rows(views, kept, most)
        kept = choice.tightest_rows(views, kept, len(base.fixed) + 2 if violation < 1e-6 else most)
        if violation < 1e-6:
            break
        kept = choice.united(kept, added)
    return kept


def _with_rows(base: BaseProgram, families: Sequence[Rows], kept: Sequence[Indices]) -> Program:
    program, lower, upper, parts = base.program, [], [], []
    first = program.rows
    for rows, ids in zip(families, kept, strict=True):
        matrix = rows.take(ids)
        lower.append(rows.target - matrix @ (base.x(np.zeros(program.columns))))
        upper.append(lower[-1] + (0.0 if rows.two_sided else np.inf))
        matrix = matrix[:, base.moving]
        i, j = matrix.nonzero()
        parts.append(Entries(first + i, base.columns[j], matrix[i, j]))
        first += len(ids)

    linear, products, powers = (
        terms._replace(row=np.where(terms.row == program.rows, first, terms.row))
        for terms in (program.linear, program.products, program.powers)
    )
    return replace(
        program,
        row_lower=np.concatenate([program.row_lower, *lower]),
        row_upper=np.concatenate([program.row_upper, *upper]),
        linear=joined([linear, *parts]),
        products=products,  # type: ignore[arg-type]
        powers=powers,  # type: ignore[arg-type]
    )
