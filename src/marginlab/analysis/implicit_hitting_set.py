"""The fewest statements to drop: the implicit hitting set method (Moreno-Centeno and Karp, 2013).

A minimum hitting set of the conflicts found so far bounds every repair from below. Any weights
bound it from above, since dropping what they violate is a repair. So whenever the search stops, it
has a valid repair and a bound.
"""

import logging
import math
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from marginlab.errors import LimitError
from marginlab.preferences import (
    MAX_LISTED_PAIRS,
    RESTRICTION,
    DecisionProblem,
    FeasibilityOracle,
    Key,
    ModelInstance,
    ModelSpec,
    as_statements,
)
from marginlab.reduction import MatrixRows, Rows, SolveOptions
from marginlab.solving import (
    Indices,
    NotOptimal,
    Status,
    Vector,
    is_time_limit,
    paused_collector,
    seconds_until,
    solve,
)
from marginlab_models import as_norm, hitting_set

from .compatible.polytope import Polytope

log = logging.getLogger("marginlab")

#: Families up to this many coefficients are listed, to count equal rows as one.
_MERGED_TERMS = 1_000_000
#: About how long it takes to find one row of the repair. The search leaves time for that.
_SECONDS_A_ROW = 2e-7


class Repair(NamedTuple):
    """Rows to drop. Millions take seconds to turn into statements, so that is done on request."""

    restrictions: list[Any]
    rows: list[tuple[Rows, Indices]]
    #: No repair has fewer statements.
    lower_bound: int

    @property
    def size(self) -> int:
        return len(self.restrictions) + sum(len(ids) for _, ids in self.rows)

    def statements(self, problem: DecisionProblem, most: int) -> list[Any]:
        listed = self.restrictions[:most]
        with paused_collector():  # it would take six times as long
            for family, ids in self.rows:
                listed += as_statements(problem.actions, family, ids[: most - len(listed)])
        return listed


class _MergedRows(MatrixRows):
    """Each distinct row of a family once. Its statements hold or fail together."""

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
        # Most searches end at once. Those that do not need a good incumbent.
        for _ in steps:
            if time.monotonic() > start + min(0.5, (deadline - start) / 10):
                search.local_search(start + (deadline - start) / 3)
                break
        search.check_listable()
        for _ in steps:
            if time.monotonic() > deadline - search.size * _SECONDS_A_ROW:
                break
    except NotOptimal as error:
        if not is_time_limit(error):
            raise
    return search.repair()


class _Search:
    def __init__(self, problem: DecisionProblem, deadline: float) -> None:
        spans = problem.feature_spans()
        families = [
            _MergedRows(rows, spans) if rows.count * rows.width <= _MERGED_TERMS else rows
            for rows in problem.families(soft=True)
        ]
        self.problem, self.oracle = problem, FeasibilityOracle(problem, families, deadline)
        self.conflicts: list[list[Key]] = []
        self.costs: dict[Key, float] = {}
        self.bound = 1
        # Equal importance for all criteria is admissible under every value model.
        self.w = problem.encoding.importance.sum(axis=0)
        #: The size of the best repair, and its statements unless they are those that w fails.
        self.size = self._violations(self.w)
        self.dropped: set[Key] | None = None

    def steps(self) -> Iterator[None]:
        """Pause after each conflict, and end once the best repair is proved smallest."""
        oracle, dropped = self.oracle, set[Key]()
        while self.size > self.bound:
            # The local-ratio step: a conflict's least residual cost is taken from all its members,
            # and those at 0 are dropped. From an empty start, the total is a lower bound.
            residual, total, from_empty = dict[Key, float](), 0.0, not dropped
            while (found := oracle.check(dropped)).w is None:
                conflict = self._add_conflict(oracle.irreducible(found.conflict))
                least = min(residual.setdefault(key, self.costs[key]) for key in conflict)
                residual.update({key: residual[key] - least for key in conflict})
                dropped |= {key for key in conflict if not residual[key]}
                total += least
                if from_empty:
                    self.bound = max(self.bound, round(total))
                recent = [key for key in oracle.working if key not in dropped]
                oracle.working = recent[-(6 * len(self.w) + 30) :]
                log.info("The smallest repair has %d to %d statements", self.bound, self.size)
                yield
            self._update_incumbent(found.w)
            if (size := round(sum(map(self.costs.__getitem__, dropped)))) < self.size:
                self.size, self.dropped = size, dropped
            if self.size > self.bound:
                dropped = self._hitting_set()
            yield

    def _add_conflict(self, conflict: list[Key]) -> list[Key]:
        self.conflicts.append(conflict)
        for k, i in conflict:
            repeats = [1] if k == RESTRICTION else self.oracle.families[k].weights(np.array([i]))
            self.costs[k, i] = float(repeats[0])
        return conflict

    def _hitting_set(self) -> set[Key]:
        model = hitting_set(self.conflicts, costs=self.costs)
        solution = solve(model, time_limit=seconds_until(self.oracle.deadline))
        if solution.bound is not None and solution.status in (Status.OPTIMAL, Status.LIMIT):
            self.bound = max(self.bound, math.ceil(solution.bound - 1e-6))
        solution.require_optimal("the hitting set")
        return {key for key, drop in model.drop.items() if drop.value > 0.5}

    def local_search(self, until: float) -> None:
        """The soft margin, then random steps that fail no more statements than before."""
        problem, width = self.problem, len(self.w)
        # These only speed the search up, so one that fails or runs out of time is no loss.
        with suppress(NotOptimal):
            if problem.has_preference:
                soft = ModelInstance(problem, ModelSpec(as_norm(2), C=100.0)).solve(
                    SolveOptions(until)
                )
                soft.solution.require_optimal()
                if np.abs(soft.x) @ self.oracle.spans > 1e-6:
                    self._update_incumbent(soft.x)

            random = np.random.default_rng(0)
            polytope = Polytope(problem.encoding.names, problem.cone, deadline=until)
            vertices = [polytope.minimize(c).w for c in random.normal(size=(4 * width, width))]
            w, size = self.w / self.w.sum(), self._violations(self.w)
            for _ in range(1000 * width):
                if time.monotonic() > until:
                    break
                share = 10 ** random.uniform(-3.5, 0)
                trial = (1 - share) * w + share * vertices[random.integers(len(vertices))]
                if (violations := self._violations(trial)) <= size:
                    w, size = trial, violations
            self._update_incumbent(w)

    def _violations(self, w: Vector) -> int:
        """How many statements w fails."""
        count = float(len(self.oracle.violated_restrictions(w)))
        for rows in self.oracle.families:
            view = rows.at(w)
            for ends in self.oracle.violating_leads(rows, w):
                if isinstance(rows, _MergedRows):
                    count += rows.weights(view.between(*ends, rows.count)[0]).sum()
                else:
                    count += view.between(*ends, 1)[1]
        return round(count)

    def _update_incumbent(self, w: Vector) -> None:
        if (size := self._violations(w)) <= self.size:
            self.w, self.size, self.dropped = w, size, None

    def check_listable(self) -> None:
        if self.size > MAX_LISTED_PAIRS:
            raise LimitError(
                f"The best repair found drops {self.size:,} pairs; the limit is "
                f'{MAX_LISTED_PAIRS:,}. A soft margin (C="auto") suits so much disagreement.'
            )

    def repair(self) -> Repair:
        self.check_listable()
        oracle, dropped = self.oracle, self.dropped
        keys = oracle.violated_restrictions(self.w) if dropped is None else sorted(dropped)
        words = oracle.statements(key for key in keys if key[0] == RESTRICTION)
        found = []
        for k, rows in enumerate(oracle.families):
            if dropped is None:
                view, ranges = rows.at(self.w), oracle.violating_leads(rows, self.w)
                ids = np.concatenate([view.between(*ends, MAX_LISTED_PAIRS)[0] for ends in ranges])
            else:
                ids = np.array([i for family, i in keys if family == k], dtype=np.intp)
            family, ids = rows.originals(ids) if isinstance(rows, _MergedRows) else (rows, ids)
            found.append((family, np.sort(ids)))
        return Repair(words, found, self.bound)
