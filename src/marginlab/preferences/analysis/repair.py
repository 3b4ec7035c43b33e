"""The fewest statements to drop, by a hitting set over conflicts that are found as they are needed.

The hitting set bounds every repair from below. Any weights bound it from above, since dropping what
they fail is a repair. So whenever the search stops, it has a valid repair and a bound.
"""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from marginlab.errors import LimitError
from marginlab.reduction import MatrixRows, Rows, Solving
from marginlab.solving import NotOptimal, Status, paused_collector, seconds_until, solve
from marginlab.solving.program import Indices, Vector
from marginlab_models import as_norm
from marginlab_models.analysis.hitting_set import hitting_set

from ..assemble import Instance, Recipe
from ..explanation import MAX_LISTED_PAIRS
from ..problem import DecisionProblem
from ..statements import in_words
from .evidence import RESTRICTION, Evidence, Key, feature_spans
from .polytope import Polytope

log = logging.getLogger("marginlab")

#: Families up to this many coefficients are listed, to count equal rows as one.
_MERGED_TERMS = 1_000_000
#: About how long it takes to list one statement of the repair. The search leaves time for that.
_SECONDS_TO_LIST = 1e-6


class Repair(NamedTuple):
    statements: list[Any]
    #: No repair has fewer statements.
    lower_bound: int


class _MergedRows(MatrixRows):
    """Each distinct row of a family once. Its statements stand or fall together."""

    def __init__(self, family: Rows, spans: Vector) -> None:
        self.family, self.ids = family, family.all_ids()
        rows = family.take(self.ids)
        _, first, self.row_of, counts = np.unique(
            np.round(rows / spans, 13) + 0.0, True, True, True, axis=0
        )
        super().__init__(rows[first], counts.astype(float), family.two_sided)

    def originals(self, ids: Indices) -> tuple[Rows, Indices]:
        return self.family, self.ids[np.isin(self.row_of.ravel(), ids)]


def smallest_repair(problem: DecisionProblem, deadline: float) -> Repair:
    """For a problem that is known to hold a conflict."""
    search, start = _Search(problem, deadline), time.monotonic()
    steps = search.steps()
    try:
        # Most searches end at once. Those that do not need good weights to stop with.
        for _ in steps:
            if time.monotonic() > start + min(0.5, (deadline - start) / 10):
                search.look_for_good_weights(start + (deadline - start) / 3)
                break
        search.check_listable()
        for _ in steps:
            if time.monotonic() > deadline - search.size * _SECONDS_TO_LIST:
                break
    except NotOptimal as error:
        if error.solution is None or error.solution.status is not Status.LIMIT:
            raise
    with paused_collector():
        return Repair(search.in_words(), search.bound)


class _Search:
    def __init__(self, problem: DecisionProblem, deadline: float) -> None:
        spans = feature_spans(problem)
        families = [
            _MergedRows(rows, spans) if rows.count * rows.width <= _MERGED_TERMS else rows
            for rows in problem.families(soft=True)
        ]
        self.problem, self.evidence = problem, Evidence(problem, families, deadline)
        self.conflicts: list[list[Key]] = []
        self.costs: dict[Key, float] = {}
        self.bound = 1
        # Equal importance for all criteria is admissible under every value model.
        self.w = problem.encoding.importance.sum(axis=0)
        #: The size of the best repair, and its statements unless they are those that w fails.
        self.size = self._failures(self.w)
        self.dropped: set[Key] | None = None

    def steps(self) -> Iterator[None]:
        """Pause after each conflict, and end once the best repair is proved smallest."""
        evidence, dropped = self.evidence, set[Key]()
        while self.size > self.bound:
            # Each conflict charges its members what the cheapest has left, and those with nothing
            # left are dropped. From an empty start, the charges add up to a lower bound.
            left, charged, from_empty = dict[Key, float](), 0.0, not dropped
            while (verdict := evidence.judge(dropped)).w is None:
                conflict = self._note(evidence.irreducible(verdict.conflict))
                charge = min(left.setdefault(key, self.costs[key]) for key in conflict)
                left.update({key: left[key] - charge for key in conflict})
                dropped |= {key for key in conflict if not left[key]}
                charged += charge * from_empty
                self.bound = max(self.bound, round(charged))
                recent = [key for key in evidence.working if key not in dropped]
                evidence.working = recent[-(6 * len(self.w) + 30) :]
                log.info("The smallest repair has %d to %d statements", self.bound, self.size)
                yield
            self._offer(verdict.w)
            if (size := round(sum(map(self.costs.__getitem__, dropped)))) < self.size:
                self.size, self.dropped = size, dropped
            if self.size > self.bound:
                dropped = self._hitting_set()
            yield

    def _note(self, conflict: list[Key]) -> list[Key]:
        self.conflicts.append(conflict)
        for k, i in conflict:
            repeats = [1] if k == RESTRICTION else self.evidence.families[k].weights(np.array([i]))
            self.costs[k, i] = float(repeats[0])
        return conflict

    def _hitting_set(self) -> set[Key]:
        model = hitting_set(self.conflicts, costs=self.costs)
        solution = solve(model, time_limit=seconds_until(self.evidence.deadline))
        if solution.bound is not None and solution.status in (Status.OPTIMAL, Status.LIMIT):
            self.bound = max(self.bound, math.ceil(solution.bound - 1e-6))
        solution.require_optimal("the hitting set")
        return {key for key, drop in model.drop.items() if drop.value > 0.5}

    def look_for_good_weights(self, until: float) -> None:
        """The soft margin, then random steps that fail no more statements than before."""
        problem, width = self.problem, len(self.w)
        # These only speed the search up, so one that fails or runs out of time is no loss.
        with suppress(NotOptimal):
            if problem.has_preference:
                soft = Instance(problem, Recipe(as_norm(2), C=100.0)).solve(Solving(until))
                soft.solution.require_optimal()
                if np.abs(soft.x) @ self.evidence.spans > 1e-6:
                    self._offer(soft.x)

            random = np.random.default_rng(0)
            polytope = Polytope(problem.encoding.names, problem.cone, deadline=until)
            corners = [polytope.lowest(c).w for c in random.normal(size=(4 * width, width))]
            w, size = self.w / self.w.sum(), self._failures(self.w)
            for _ in range(1000 * width):
                if time.monotonic() > until:
                    break
                share = 10 ** random.uniform(-3.5, 0)
                trial = (1 - share) * w + share * corners[random.integers(len(corners))]
                if (failures := self._failures(trial)) <= size:
                    w, size = trial, failures
            self._offer(w)

    def _failures(self, w: Vector) -> int:
        """How many statements w fails."""
        count = float(len(self.evidence.broken_restrictions(w)))
        for rows in self.evidence.families:
            view = rows.at(w)
            for ends in self.evidence.broken_ranges(rows, w):
                if isinstance(rows, _MergedRows):
                    count += rows.weights(view.between(*ends, rows.count)[0]).sum()
                else:
                    count += view.between(*ends, 1)[1]
        return round(count)

    def _offer(self, w: Vector) -> None:
        if (size := self._failures(w)) <= self.size:
            self.w, self.size, self.dropped = w, size, None

    def check_listable(self) -> None:
        if self.size > MAX_LISTED_PAIRS:
            raise LimitError(
                f"The best repair found drops {self.size:,} pairs; the limit is "
                f'{MAX_LISTED_PAIRS:,}. A soft margin (C="auto") suits so much disagreement.'
            )

    def in_words(self) -> list[Any]:
        self.check_listable()
        evidence, dropped = self.evidence, self.dropped
        keys = evidence.broken_restrictions(self.w) if dropped is None else sorted(dropped)
        words = evidence.words(key for key in keys if key[0] == RESTRICTION)
        for k, rows in enumerate(evidence.families):
            if dropped is None:
                view, ranges = rows.at(self.w), evidence.broken_ranges(rows, self.w)
                ids = np.concatenate([view.between(*ends, MAX_LISTED_PAIRS)[0] for ends in ranges])
            else:
                ids = np.array([i for family, i in keys if family == k], dtype=np.intp)
            family, ids = rows.originals(ids) if isinstance(rows, _MergedRows) else (rows, ids)
            words += in_words(self.problem.actions, family, np.sort(ids))
        return words
