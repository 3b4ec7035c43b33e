"""Integer variables in the base, by outer approximation (Duran and Grossmann, 1986).

A master problem chooses the integers. It knows the rows' cost only by planes that lie under it, and
their limits only by some rows. With those integers fixed the model is convex, and the engine
solves it on all rows. Its optimum gives a plane and rows with which the master cannot underrate
that choice again.
"""

import logging
from dataclasses import replace

import numpy as np

from marginlab.solving import (
    GAP_REACHED,
    SMALL_OBJECTIVE,
    TIME_IS_UP,
    TOLERANCE,
    Entries,
    Indices,
    Program,
    Status,
    Vector,
)
from marginlab_models import TimeUp

from ..generation import generate_rows
from ..losses.loss import Loss
from ..programs.answer import Answer, SolveOptions
from ..programs.assembly import Assembly
from ..programs.batch import Batch
from ..programs.row_program import RowProgram
from ..route import NotReducible
from ..rows.ids import NO_ROWS, Kept, union
from .rounds import solve_rows

log = logging.getLogger("marginlab")

#: The relative gap at which the best choice so far is proved optimal.
_CLOSED = TOLERANCE / 10


def solve_with_integers(problem: RowProgram, how: SolveOptions, shortest: Indices | None) -> Answer:
    search = _Search(problem, how)
    first = search.convex(replace(problem.base, integer=np.zeros(problem.base.columns, bool)))
    if first.solution.status in (Status.INFEASIBLE, Status.LIMIT):
        return first
    if not first.is_optimal:
        raise NotReducible("its continuous relaxation has no optimum")
    search.bound = _value(first)
    kept = search.add_cut(first, [NO_ROWS] * len(problem.families))
    try:
        last, _, accepted = generate_rows(kept, search.master, search.separate, how.deadline)
    except TimeUp:
        last, accepted = first, False
    master, best, is_late = last.solution, search.best, search.is_late or not accepted
    if best is None or (is_late and not how.accept_limit):
        failed = last.too_late() if is_late else last.without_figures()
        return failed.with_solution(solver_seconds=search.seconds)

    is_proved = search.is_closed(TOLERANCE)
    if shortest is not None and is_proved and not is_late:
        rows = [batch.ids for batch in best.batches]
        again = search.convex(problem.base.with_integers_fixed(best.z), rows, shortest)
        best = again if again.is_optimal else best
    if not is_proved:
        limit = master.message if master.status is Status.LIMIT else f"{TIME_IS_UP}."
        best = best.with_solution(status=Status.LIMIT, message=limit if is_late else GAP_REACHED)
    objective, point = _value(best), best.solution.point
    bound = min(objective, search.bound)
    # A mixed-integer model has no duals, and another choice of integers may be as good.
    families = [replace(rows, batch_duals=rows.batch_duals * np.nan) for rows in best.families]
    return replace(best, families=families, unique=best.unique and None).with_solution(
        solver=master.solver,
        problem_class=master.problem_class,
        bound=bound,
        gap=(objective - bound) / max(abs(objective), SMALL_OBJECTIVE),
        nodes=search.nodes,
        point=point and replace(point, y=None),
        solver_seconds=search.seconds,
    )


class _Search:
    def __init__(self, problem: RowProgram, how: SolveOptions) -> None:
        self.problem, self.how, self.seconds, self.is_late = problem, how, 0.0, False
        #: Planes under the rows' cost: each has its slopes, and its height at 0.
        self.planes: list[tuple[Vector, float]] = []
        self.best: Answer | None = None
        self.bound, self.seen = -np.inf, set[bytes]()
        self.nodes = 0

    def convex(
        self, base: Program, known: Kept | None = None, shortest: Indices | None = None
    ) -> Answer:
        """The optimum over all rows, for a base whose integers are relaxed or fixed."""
        # The named solver need only suit the master, and may give no duals.
        how = SolveOptions(self.how.deadline)
        answer = solve_rows(replace(self.problem, base=base), how, shortest, known)
        self.seconds += answer.solution.solver_seconds
        return answer

    def add_cut(self, answer: Answer, kept: Kept) -> Kept:
        """Add the plane at a convex optimum. Returns ``kept`` with the limits that it needed."""
        problem, z, needed = self.problem, answer.z, [batch.ids for batch in answer.batches]
        if answer.is_optimal:
            slopes = np.zeros(len(z))
            for k, rows in enumerate(answer.families):
                slopes += rows.batch.family.in_base(rows.gradient(), len(z))
                if rows.batch.family.loss.is_hard:
                    needed[k] = needed[k][rows.batch_duals != 0][: 2 * problem.width]
            cost = _value(answer) - problem.base.evaluate(z)[-1]
            self.planes.append((slopes, cost - slopes @ z))
        lists = zip(problem.families, kept, needed, strict=True)
        return [union(old, new) if family.loss.limits else old for family, old, new in lists]

    def master(self, kept: Kept) -> Answer:
        """The base with its integers, the limits of these rows, and the planes so far."""
        assembly, families, batches = Assembly(self.problem.base), self.problem.families, []
        for family, ids in zip(families, kept, strict=True):
            limits = Loss(family.loss.lower, family.loss.upper)
            batches.append(Batch.plain(replace(family, loss=limits), ids))
            assembly.add_batch(batches[-1], limits.linear_program)
        slopes, heights = map(np.array, zip(*self.planes, strict=True))
        if self.problem.is_hard:
            assembly.constant += sum(f.loss.intercept * f.rows.total.weight for f in families)
        else:
            # In units of its own size, the cost has planes that a solver's tolerances suit.
            unit = max(np.abs(heights).max(), SMALL_OBJECTIVE)
            cost = assembly.add_columns(np.array([-np.inf]), np.array([np.inf]))
            rows = assembly.add_rows(heights / unit, np.full(len(heights), np.inf))
            i, j = slopes.nonzero()
            assembly.add_terms(Entries(rows[i], j, -slopes[i, j] / unit))
            assembly.add_terms(Entries(rows, cost.repeat(len(rows)), np.ones(len(rows))))
            assembly.add_costs(cost, np.array([unit]))
        solution = self.how.solve(assembly.program())
        self.seconds += solution.solver_seconds
        self.nodes += solution.nodes or 0
        point, size = solution.point, self.problem.base.columns
        return Answer(solution, batches, np.zeros(0) if point is None else point.x[:size])

    def separate(self, master: Answer, kept: Kept) -> Kept | None:
        """Try the master's integers on all rows, and add the cut, unless the search is over."""
        problem, solution = self.problem, master.solution
        at_gap = solution.message == GAP_REACHED  # set among the solver's own options
        self.is_late = solution.status is Status.LIMIT and not at_gap
        if solution.bound is not None:
            self.bound = max(self.bound, solution.bound)
        if self.is_late or (solution.status is Status.INFEASIBLE and self.best is None):
            return None
        if not (master.is_optimal or at_gap) or solution.objective is None:
            raise NotReducible("the master problem of its outer approximation could not be solved")
        if solution.bound is None:
            self.bound = solution.objective
        enough = max(_CLOSED, self.how.gap)
        if self.is_closed(enough):
            return None
        choice = (master.z[problem.base.integer] + 0.0).tobytes()
        if choice in self.seen:  # only the solver's tolerances let it underrate that choice again
            if at_gap or self.is_closed(TOLERANCE):
                return None
            raise NotReducible("rounding stalled its outer approximation")
        self.seen.add(choice)

        answer = self.convex(problem.base.with_integers_fixed(master.z), kept)
        self.is_late = answer.solution.status is Status.LIMIT
        if answer.is_optimal and (self.best is None or _value(answer) < _value(self.best)):
            self.best = answer
        elif not (answer.is_optimal or self.is_late or answer.solution.status is Status.INFEASIBLE):
            raise NotReducible("a convex subproblem could not be solved")
        log.info("Tried %d choices of the integers; the bound is %.6g", len(self.seen), self.bound)
        return None if self.is_late or self.is_closed(enough) else self.add_cut(answer, kept)

    def is_closed(self, gap: float) -> bool:
        if self.best is None:
            return False
        return _value(self.best) - self.bound <= gap * max(abs(_value(self.best)), SMALL_OBJECTIVE)


def _value(answer: Answer) -> float:
    return answer.solution.objective or 0.0
