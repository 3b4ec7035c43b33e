"""The first round's rows, from a guess at the optimum. This affects speed, never the answer."""

import itertools
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from marginlab.solving import Vector, unchecked_point

from ..generation import generate_rows
from ..newton.linearised_cones import guess_by_tangents
from ..newton.smoothed import WIDEST, Guess, band_size, newton_guess
from ..programs.assembly import Assembly
from ..programs.batch import Batch
from ..programs.row_program import RowProgram
from ..route import NotReducible
from ..rows.ids import NO_ROWS, Kept, evenly_spaced, union, united
from ..rows.source import View
from .selection import distinct_rows, rows_a_round, tightest_rows, violated_rows, worth_reducing

log = logging.getLogger("marginlab")

#: Without a converged guess, rounds pay only with more rows a column than this.
_TALL = 15
#: As ``WIDEST``, for a loss without kinks, whose every round needs a Newton step anyway.
_WIDEST_SMOOTH = 5000
#: Up to this many variables, or this many for each term of a row, a dense Hessian wastes little.
_NARROW, _SPARSE = 100, 20
#: Rows with room are dropped between rounds, which could cycle. This many rounds are plenty.
_MOST_ROUNDS = 60
#: An interior-point solver's leads are right to about this share of their scale.
_PRECISION = 1e-6

_FEW_ROWS = "it has few rows for its number of variables"


@dataclass(frozen=True)
class Start:
    #: Where the first Taylor model is made.
    point: Vector
    kept: Kept | None = None
    #: Where the other rows are split into means, and with what smoothing. Limits need no means.
    centres: Sequence[View] = ()
    smoothing: float = 0.0
    #: Whether those centres are near enough to the optimum to stay.
    converged: bool = True
    #: If ``kept`` is None, why the solver should get every row.
    reason: str = ""


def choose_start(problem: RowProgram, known: Kept | None, deadline: float) -> Start:
    """The rows ``known`` are those that mattered in a similar problem."""
    if not (problem.is_convex or problem.is_hard):
        reason = "the model is not convex apart from its rows"
        if not problem.can_be_written:
            raise NotReducible(reason)
        return Start(problem.origin, reason=reason)
    has_many_rows = worth_reducing(problem.count, problem.freedom, problem.is_hard)
    if not has_many_rows and problem.can_be_written:
        return Start(problem.origin, reason=_FEW_ROWS)
    if not problem.is_hard:
        return _start_with_costs(problem, has_many_rows, deadline)
    kept = _tightest_along_mean(problem)
    kept = united(kept, known) if known else kept
    kept = _binding_rows(problem, kept, deadline) if problem.is_convex else kept
    return Start(problem.origin, kept)


def _start_with_costs(problem: RowProgram, has_many_rows: bool, deadline: float) -> Start:
    """From a guess by Newton's method, where its steps are cheap."""
    base, count, lengths = problem.base, problem.count, problem.is_mostly_lengths
    width = problem.freedom if lengths else problem.width
    # Each step would hand a solver a dense Hessian that is nearly all zeros.
    is_sparse = base.rows and not lengths and width > max(_NARROW, _SPARSE * problem.terms_a_row)
    if problem.is_kinked and width > WIDEST:
        return Start(problem.origin, reason=f"it has over {WIDEST:,} variables")
    if problem.is_kinked and is_sparse:
        return Start(problem.origin, reason="each row has few of its variables")
    if is_sparse or width > max(WIDEST, min(count, _WIDEST_SMOOTH)):
        point = problem.origin  # the rounds take Newton's steps themselves
        if is_sparse and base.start is not None:
            point = np.clip(np.nan_to_num(base.start), base.lower, base.upper)
        return Start(point, [NO_ROWS] * len(problem.families), problem.views(point))

    log.info("Looking for the rows that matter among %s", f"{count:,}")
    guess = (guess_by_tangents if lengths else newton_guess)(problem, deadline)
    if problem.is_kinked and not has_many_rows:
        return Start(guess.z, reason=_FEW_ROWS)
    if problem.is_kinked and not (guess.converged or count > _TALL * width):
        return Start(guess.z, reason="no good guess at its optimum was found")
    return _around(guess, problem)


def _around(guess: Guess, problem: RowProgram) -> Start:
    """The rows that lie near a kink or a limit at the guess. The others are split into means.

    The smoothing of that split is 0 unless very many rows lie on a kink. Then the guess's shares
    stand in for their duals, and a sample of them absorbs the error.
    """
    centres, smoothing = problem.views(guess.z), guess.smoothing
    most = 3 * max(problem.width + 20, band_size(problem.count, problem.width))
    most, kept, split = most if guess.converged else 50 * most, [], 0.0
    for family, view in zip(problem.families, centres, strict=True):
        near = [NO_ROWS]
        for point in family.loss.breakpoints:
            ids, count = view.between(point - 1.5 * smoothing, point + 1.5 * smoothing, most)
            if count > most:
                ids, count = view.between(point - smoothing, point + smoothing, 20 * most)
            if count > most:
                ids, split = distinct_rows(view.rows, ids), smoothing
            near.append(ids[evenly_spaced(len(ids), most)])
        kept.append(union(*near))
    return Start(guess.z, kept, centres, split, guess.converged)


def _tightest_along_mean(problem: RowProgram) -> Kept:
    """Under hard limits: the rows that are tightest along the mean row, a fair first direction."""
    direction = np.zeros(problem.base.columns)
    for family in problem.families:
        side = np.isfinite([family.loss.lower, family.loss.upper]) @ [1.0, -1.0]
        direction += side * family.in_base(family.rows.total.rows, len(direction))
    most, kept = rows_a_round(problem), []
    for family in problem.families:
        # A limit that hardly any lead meets ranks the rows.
        far = 2 * float(np.abs(family.x(direction)) @ family.rows.column_sizes) + 1
        limits = (far, np.inf) if family.loss.lower > -np.inf else (-np.inf, -far)
        kept.append(union(violated_rows(family.at(direction), *limits, NO_ROWS, most)))
    return kept


def _binding_rows(problem: RowProgram, kept: Kept, deadline: float) -> Kept:
    """A guess at the rows that bind under hard limits, by row generation with unchecked solves.

    A few that nearly bind come too. If a solve fails, it returns the rows of that solve.
    """
    families, most, rounds = problem.families, rows_a_round(problem), itertools.count()

    def solve(kept: Kept) -> list[View] | None:
        if next(rounds) > _MOST_ROUNDS:
            return None
        assembly = Assembly(problem.base)
        for family, ids in zip(families, kept, strict=True):
            assembly.add_batch(Batch.plain(family, ids), family.loss.linear_program)
        seconds = max(deadline - time.monotonic(), 1e-3)
        z = unchecked_point(assembly.program(), seconds, only_optimal=True)
        return None if z is None else problem.views(z)

    def tightest(views: list[View], kept: Kept, room: int) -> Kept:
        return [
            tightest_rows(view, family.loss.lower, family.loss.upper, ids, room)
            for family, view, ids in zip(families, views, kept, strict=True)
        ]

    def separate(views: list[View] | None, kept: Kept) -> Kept | None:
        if views is None:
            return None
        added = []
        for family, view, ids in zip(families, views, kept, strict=True):
            slack, loss = _PRECISION * family.lead_scale, family.loss
            limits = loss.lower - slack, loss.upper + slack
            added.append(violated_rows(view, *limits, ids, most, thorough=False))
        if not any(map(len, added)):
            return None
        return united(tightest(views, kept, most), added)

    views, kept, _ = generate_rows(kept, solve, separate, deadline)
    return kept if views is None else tightest(views, kept, problem.freedom + 2)
