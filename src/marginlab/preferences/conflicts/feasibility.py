"""A feasibility oracle for statements: can they all hold, and if not, which cannot?

It solves the LP ``conflict_certificate`` by row generation. The duals of an infeasible set are a
Farkas certificate, and the deletion filter (Chinneck and Dravnieks, 1991) shrinks their support to
an irreducible infeasible subsystem.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from marginlab.reduction import Rows, generate_rows, violated_rows
from marginlab.solving import Indices, Mask, Vector, compile_model, current_deadline, solve_program
from marginlab_models import Cone, Matrix, conflict_certificate

from ..problems.problem import DecisionProblem
from ..problems.statements import as_statements

#: A statement: the number of its family of rows and its id there, or RESTRICTION and its position.
Key = tuple[int, int]
RESTRICTION = -1

#: A lead below this share of the scores' range, outliers aside, is a tie.
TIE = 1e-10
#: A row below this share of that range is scaled up, or a solver would take it for 0.
_SHORT_ROW = 1e-6
#: Scores that differ by less than this share of that range are equal.
_EQUAL_SCORES = 1e-13

_STRICT, _WEAK, _EQUAL = range(3)


class Feasibility(NamedTuple):
    #: Weights that honour everything that was asked, or None if there are none.
    w: Vector | None
    #: If there are none: statements that suffice to show it, and the duals of any extra rows.
    conflict: list[Key]
    extra_duals: Vector


def without_rounding(rows: Vector, spans: Vector) -> Vector:
    """Differences such as 0.1 + 0.2 − 0.3 become 0, since large weights could make them count.

    In a row that is only just above rounding they stay, or it would point another way.
    """
    sizes = np.abs(rows) / spans
    largest = sizes.max(axis=1, keepdims=True)
    rounding = np.where(largest < _EQUAL_SCORES, np.inf, np.minimum(largest / 1000, _EQUAL_SCORES))
    return np.where(sizes < rounding, 0.0, rows)


class FeasibilityOracle:
    """A problem's restrictions, and families of rows that may be too many to list."""

    def __init__(
        self,
        problem: DecisionProblem,
        families: Sequence[Rows],
        deadline: float | None = None,
        start: Sequence[Indices] = (),
    ) -> None:
        self.problem, self.families, self._deadline = problem, families, deadline
        self.names, self.spans = problem.encoding.names, problem.usual_spans()
        # A lead is a difference of two scores, whose rounding grows with any outlier.
        self._ties = TIE * self.spans + 1e-15 * problem.feature_spans()
        self.restrictions = [Cone(text.rows).matrix(self.names) for text in problem.restrictions]
        #: The rows that ``check`` has needed so far, the latest last.
        self.working = [(k, i) for k, ids in enumerate(start) for i in ids.tolist()]

    @property
    def deadline(self) -> float:
        """Unless one was given, that of the call under way, so that an oracle can be kept."""
        return self._deadline or current_deadline()

    def statements(self, keys: Iterable[Key]) -> list[Any]:
        """The statements as the user made them, in the order of ``keys``."""
        return [
            self.problem.restrictions[i]
            if k == RESTRICTION
            else as_statements(self.problem.actions, self.families[k], np.array([i]))[0]
            for k, i in keys
        ]

    def check(self, dropped: Collection[Key] = (), extra: Vector | None = None) -> Feasibility:
        """Whether all statements but the ``dropped`` can hold, along with ω·g ≥ 0 for ``extra``."""
        restrictions = [(RESTRICTION, i) for i in range(len(self.restrictions))]

        def solve(working: list[Key]) -> Feasibility:
            keys = [key for key in restrictions + working if key not in dropped]
            return _CertificateLP(self, keys, extra).solve()

        def separate(found: Feasibility, working: list[Key]) -> list[Key] | None:
            added = [] if found.w is None else self._violated(found.w, {*dropped, *working})
            return working + added if added else None

        found, self.working, _ = generate_rows(self.working, solve, separate)
        return found

    def irreducible(self, conflict: list[Key]) -> list[Key]:
        """The deletion filter: a part of a conflict from which nothing can be left out."""
        lp = _CertificateLP(self, conflict)
        active = np.ones(len(conflict), bool)
        for position in reversed(range(len(conflict))):
            if not active[position] or active.sum() == 1:
                continue
            found = lp.solve(active & (np.arange(len(active)) != position))
            if found.w is None:
                smaller = set(found.conflict)
                active &= [key in smaller for key in conflict]
        return [key for key, kept in zip(conflict, active, strict=True) if kept]

    def _limits(self, rows: Rows, w: Vector) -> tuple[float, float]:
        """The leads between which weights w honour a statement of this family."""
        tie = float(np.abs(w) @ self._ties) or TIE  # free weights may all be 0
        return (-tie, tie) if rows.two_sided else (tie, np.inf)

    def violating_leads(self, rows: Rows, w: Vector) -> list[tuple[float, float]]:
        """The leads at which weights w fail a statement of this family."""
        lower, upper = self._limits(rows, w)
        return [(-np.inf, lower), (upper, np.inf)] if rows.two_sided else [(-np.inf, lower)]

    def violated_restrictions(self, w: Vector) -> list[Key]:
        violated = []
        for i, Q in enumerate(self.restrictions):
            equal = [row.equality for row in self.problem.restrictions[i].rows]
            short = np.where(equal, np.abs(Q @ w), -Q @ w)
            if (short > TIE * np.abs(Q).max(axis=1) * np.abs(w).sum()).any():
                violated.append((RESTRICTION, i))
        return violated

    def _violated(self, w: Vector, known: set[Key]) -> list[Key]:
        """Some of the statements that w fails worst, other than the ``known``."""
        added, most = [], 2 * len(w) + 10
        for k, rows in enumerate(self.families):
            old = np.sort(np.array([i for family, i in known if family == k], dtype=np.intp))
            worst = violated_rows(rows.at(w), *self._limits(rows, w), old, most)
            added += [(k, i) for i in worst.tolist()]
        return added


class _CertificateLP:
    """The certificate's model for some statements, compiled once. Each can be switched off."""

    def __init__(
        self, oracle: FeasibilityOracle, keys: list[Key], extra: Vector | None = None
    ) -> None:
        self.oracle, self.keys = oracle, keys
        problem, width = oracle.problem, len(oracle.names)
        family, ids = np.array(keys, dtype=np.intp).reshape(-1, 2).T
        blocks, kinds, owners = [np.zeros((0, width))], [], []
        for k, rows in enumerate(oracle.families):
            mine = np.flatnonzero(family == k)
            blocks.append(without_rounding(rows.take(ids[mine]), oracle.spans))
            kinds += [_EQUAL if rows.two_sided else _STRICT] * len(mine)
            owners += mine.tolist()
        for position in np.flatnonzero(family == RESTRICTION).tolist():
            blocks.append(oracle.restrictions[ids[position]])
            written = problem.restrictions[ids[position]].rows
            kinds += [_EQUAL if row.equality else _WEAK for row in written]
            owners += [position] * len(written)
        if extra is not None:
            blocks.append(without_rounding(extra, oracle.spans))
            kinds += [_WEAK] * len(extra)
            owners += [-1] * len(extra)

        matrix, kind = np.vstack(blocks), np.array(kinds, dtype=np.intp)
        lengths = np.abs(matrix / oracle.spans).max(axis=1)
        self.divisors = np.where((lengths > 0) & (lengths < _SHORT_ROW), lengths, 1.0)
        matrix /= self.divisors[:, None]
        strict, weak, equal = (
            Matrix(matrix[kind == k], oracle.names) for k in (_STRICT, _WEAK, _EQUAL)
        )
        model = conflict_certificate(
            strict, cone=problem.encoding.cone, weak=weak, indifferent=equal
        )
        if problem.criteria.free:  # weights that are not zero may then have any sum
            model.nonzero.deactivate()
        elif (least := oracle.spans.min()) < _SHORT_ROW:
            # Any positive sum will do. This one keeps usual leads above a solver's tolerance.
            model.nonzero = least * sum(model.w.values()) + model.v >= 1
        compiled = compile_model(model)
        place = {id(row): i for i, row in enumerate(compiled.constraints)}
        #: For each row of a statement, then each extra row: its place in the program, and its
        #: statement's position in ``keys`` (−1 if extra).
        self.places, self.owners = np.empty(len(kind), np.intp), np.array(owners, int)
        for k, rows in enumerate((model.margin, model.at_least, model.tie)):
            self.places[kind == k] = [place[id(row)] for row in rows.values()]
        self.program, self.columns = compiled.program, compiled.columns_of(model.w.values())

    def solve(self, active: Mask | None = None) -> Feasibility:
        program = self.program
        if active is not None:
            lower, upper = program.row_lower.copy(), program.row_upper.copy()
            off = self.places[~active[self.owners]]
            lower[off], upper[off] = -np.inf, np.inf
            program = replace(program, row_lower=lower, row_upper=upper)
        solution = solve_program(program, self.oracle.deadline)
        point = solution.require_optimal("the search for conflicting statements").point
        assert point is not None and point.y is not None
        duals = point.y[self.places] / self.divisors
        if point.objective < 0.5:
            return Feasibility(point.x[self.columns], [], duals[:0])
        used = np.unique(self.owners[(duals != 0) & (self.owners >= 0)])
        return Feasibility(None, [self.keys[k] for k in used], duals[self.owners < 0])
