"""All the weights that agree with the statements, as a polytope to minimise over."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from marginlab.preferences import DecisionProblem, without_rounding
from marginlab.reduction import Rows, generate_rows, tightest_rows, united, violated_rows
from marginlab.solving import (
    Check,
    Indices,
    Mask,
    Program,
    Vector,
    compile_model,
    current_deadline,
    reduced_costs,
    solve_program,
)
from marginlab_models import Cone, Matrix, weight_bound

#: A lead below this share of the scores' range is rounding.
_ROUNDING = 1e-10
#: A feature's span below this share of another's, or of the total, calls for a change of units.
SMALL_SPAN = 1e-3


class Polytope:
    """{ω ∈ cone : Σω = 1, ω·d ≥ 0 on each family's rows, or = 0 if it is two-sided}.

    The model gets only the rows that turn out to matter, and each answer is checked on them all.
    ``spans`` bounds each row's entries, 1 by default, and ``usual_spans`` all but outliers. With
    ``balanced`` the total is usual_spans·ω, which changes no sign of a lead, and keeps one
    criterion's large units from hiding the others.
    """

    def __init__(
        self,
        names: Sequence[Hashable],
        cone: Cone,
        families: Sequence[Rows] = (),
        *,
        deadline: float | None = None,
        spans: Vector | None = None,
        usual_spans: Vector | None = None,
        balanced: bool = False,
    ) -> None:
        self.names, self.cone = names, cone
        #: If None, that of each call under way, so that a polytope can be kept.
        self.deadline = deadline
        self.families = list(families)
        self.spans = np.ones(len(names)) if spans is None else spans
        self.usual_spans = usual = self.spans if usual_spans is None else usual_spans
        self.total = np.ones(len(names))
        if balanced:
            self.total *= usual.max() if cone.all_free or cone.free_names else usual
        self._room = 100 + 4 * len(names)
        #: Whether the model holds every row.
        self.whole = sum(rows.count for rows in families) <= self._room
        self._build([rows.all_ids() if self.whole else np.zeros(0, np.intp) for rows in families])

    @classmethod
    def of(
        cls,
        problem: DecisionProblem,
        deadline: float | None = None,
        balanced: bool = False,
        cone: Cone | None = None,
    ) -> Polytope:
        """A problem's compatible weights, or those of them in a narrower ``cone``."""
        return cls(
            problem.encoding.names,
            problem.cone if cone is None else cone,
            problem.families(soft=False),
            deadline=deadline,
            spans=problem.feature_spans(),
            usual_spans=problem.usual_spans(),
            balanced=balanced,
        )

    def minimize(self, cost: Vector) -> Vertex:
        """Where cost·ω is least."""
        size = np.abs(cost / self.total).max() or 1.0

        def solve(kept: list[Indices]) -> Vertex:
            if kept is not self.kept:
                self._build(kept)
            objective = np.zeros(self._program.columns)
            objective[self._columns] = cost / size
            program = self._program.with_objective(objective)
            solution = solve_program(program, self.deadline or current_deadline())
            point = solution.require_optimal("a bound over the compatible weights").point
            assert point is not None
            w = point.x[self._columns]
            return Vertex(
                w, float(cost @ w), program, point, self._columns, self._positive, self.total
            )

        vertex = generate_rows(self.kept, solve, self._separate)[0]
        if not self.whole and sum(map(len, self.kept)) > 2 * self._room:
            self._build(self._of_each(tightest_rows, vertex.w, self._room // len(self.families)))
            self._room += self._room // 4  # so that rows which keep coming back come to stay
        return vertex

    def _separate(self, vertex: Vertex, kept: list[Indices]) -> list[Indices] | None:
        added = [] if self.whole else self._of_each(violated_rows, vertex.w, 2 * len(vertex.w) + 10)
        return united(kept, added) if any(map(len, added)) else None

    def _of_each(self, choose: Callable[..., Indices], w: Vector, most: int) -> list[Indices]:
        """Choose rows of each family by how they stand to their limits at w."""
        tie = _ROUNDING * float(np.abs(w) @ self.usual_spans)
        return [
            choose(rows.at(w), -tie, tie if rows.two_sided else np.inf, ids, most)
            for rows, ids in zip(self.families, self.kept, strict=True)
        ]

    def ranges(self, combinations: Vector | None = None) -> Vector:
        """The least and the greatest value of each weight, or of each row of ``combinations``."""
        costs = np.eye(len(self.names)) if combinations is None else combinations
        lows, highs = ([s * self.minimize(s * c).value for c in costs] for s in (1, -1))
        return np.c_[lows, np.maximum(lows, highs)] + 0.0

    def listed(self, ids: Sequence[Indices], two_sided: bool) -> Vector:
        """These rows of the one-sided families, or of the two-sided ones."""
        parts = [
            rows.take(chosen)
            for rows, chosen in zip(self.families, ids, strict=True)
            if rows.two_sided == two_sided
        ]
        rows = np.vstack([np.zeros((0, len(self.names))), *parts])
        return without_rounding(rows, self.usual_spans)

    def _build(self, kept: list[Indices]) -> None:
        self.kept = kept
        # Solvers' tolerances are absolute, so rows are scaled up where usual leads may be tiny.
        least = (self.usual_spans / self.total).min()
        factor = 1 / least if least < SMALL_SPAN else 1.0
        strict, ties = (Matrix(factor * self.listed(kept, s), self.names) for s in (False, True))
        model = weight_bound(strict, self.total, cone=self.cone, indifferent=ties, total=self.total)
        compiled = compile_model(model)
        positive = {id(row) for row in (model.total, *model.margin.values())}
        self._program = compiled.program.without_objective()
        self._columns = compiled.columns_of(model.w.values())
        self._positive = np.array([id(row) in positive for row in compiled.constraints])


@dataclass
class Vertex:
    """An optimum. The rows that prove it optimal also settle other objectives, with no new LP."""

    w: Vector
    value: float
    program: Program
    point: Check
    #: Each weight's column, and the rows that every compatible ω keeps strictly above 0.
    columns: Indices
    positive: Mask
    total: Vector

    def proves(self, cost: Vector) -> tuple[bool, bool]:
        """Whether these rows show that cost·ω ≥ 0, and that it is > 0 for all compatible weights.

        They do if ``cost`` is a combination of them in which no inequality has a negative factor.
        """
        factors, holds = self._combinations(cost[None])
        return bool(holds[0]), bool(holds[0] and factors[0, self._basis[3]].max() > 1e-7)

    def shows_nonnegative(self, costs: Vector) -> Mask:
        """The first of those answers, for each row of ``costs``."""
        return self._combinations(costs)[1]

    def _combinations(self, costs: Vector) -> tuple[Vector, Mask]:
        rows, inverse, signed, _ = self._basis
        targets = np.zeros((len(costs), rows.shape[1]))
        targets[:, self.columns] = costs / self.total
        factors = targets @ inverse
        holds = factors[:, signed].min(axis=1) >= -1e-11
        holds[holds] = np.abs(factors[holds] @ rows - targets[holds]).max(axis=1) <= 1e-11
        return factors, holds

    @cached_property
    def _basis(self) -> tuple[Vector, Vector, Mask, Mask]:
        program, x, y = self.program, self.point.x, self.point.y
        assert y is not None
        equal, fixed = program.row_lower == program.row_upper, program.lower == program.upper
        at_bound = np.abs(reduced_costs(program, x, y)[0]) > 1e-12
        used, bounds = equal | (y != 0), fixed | (at_bound & (x == program.lower))
        matrix = program.matrix.dense(program.rows, program.columns)
        rows = np.vstack([matrix[used], np.eye(program.columns)[bounds]])
        rows[:, self.columns] /= self.total
        rows /= np.maximum(np.abs(rows).max(axis=1, keepdims=True), 1e-300)
        signed = np.append((self.positive | ~equal)[used], ~fixed[bounds])
        positive = np.append(self.positive[used], np.zeros(bounds.sum(), bool))
        return rows, np.linalg.pinv(rows), signed, positive
