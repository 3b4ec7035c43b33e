"""Solve a model on few rows, check the answer on all of them, and repeat until it holds.

Limits on the leads are added as they are violated. Kinked costs are aggregated: rows near a kink
are kept, and the others become means (Park and Klabjan, 2016). Both give a relaxation, whose
optimum is the whole model's once it costs no more on all rows. Curved costs enter as a Taylor
model, so that each round is a step of Newton's method.
"""

import logging
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize_scalar

from marginlab.errors import LimitError
from marginlab.solving import (
    SMALL_OBJECTIVE,
    TOLERANCE,
    Indices,
    Solution,
    Status,
    shortest_optimum,
)
from marginlab_models import check_model_size, check_time

from ..dual.lagrangian import has_dual, solve_dual, suits_all_rows, suits_few_rows
from ..generation import generate_rows
from ..programs.answer import Answer, SolvedRows, SolveOptions
from ..programs.assembly import Assembly
from ..programs.batch import Batch
from ..programs.row_program import RowProgram
from ..programs.taylor import Taylor, curved_cost
from ..route import NotReducible
from ..rows.ids import NO_ROWS, Kept, united
from ..rows.source import View
from . import selection
from .start import Start, choose_start

log = logging.getLogger("marginlab")

#: The relative error on all rows that counts as none: for the kinked costs, and the curved ones.
_EXACT_KINKS, _EXACT_CURVES = 1e-13, 1e-10
#: Among very many rows some always lie closer to a kink than a solver can resolve. So each round
#: accepts this many times the error of the one before, up to ``_ROUGHEST``.
_LOOSENING, _ROUGHEST = 30.0, 1e-8
#: Rounds end once they have had this share of the rows: up to the second round, and later.
_BUDGET = 0.7, 0.3
#: Newton's method that needs more rounds than this has failed.
_MOST_STEPS = 100


def solve_rows(
    problem: RowProgram,
    how: SolveOptions,
    shortest: Indices | None = None,
    known: Kept | None = None,
) -> Answer:
    """The optimum over all rows. If the base has integers, see ``outer_approximation``.

    Among several optima it takes the one whose columns ``shortest`` have the least norm. The rows
    ``known`` are likely to matter.
    """
    rounds = _Rounds(problem, how, shortest, known)
    answer, _, accepted = generate_rows(rounds.first, rounds.solve, rounds.separate, how.deadline)
    answer = rounds.evaluated if accepted else answer.too_late()
    if not answer.is_optimal and rounds.optimum is not None:
        answer = rounds.optimum  # only the choice among equal optima failed
    return replace(answer, reason=rounds.reason).with_solution(solver_seconds=rounds.seconds)


class _Rounds:
    """The two steps of row generation, ``solve`` and ``separate``, and what they hand on."""

    def __init__(
        self, problem: RowProgram, how: SolveOptions, shortest: Indices | None, known: Kept | None
    ) -> None:
        self.problem, self.how, self.shortest = problem, how, shortest
        #: The rounds so far, their solvers' time, and their cost as a share of the whole model's.
        self.count, self.seconds, self.spent = 0, 0.0, 0.0
        #: The least objective so far, and for each family the largest terms in a lead.
        self.best, self.lead_sizes = np.inf, np.zeros(len(problem.families))
        #: The last answer with its figures over all rows.
        self.evaluated: Answer
        #: The first optimum, once the shortest is being sought.
        self.optimum: Answer | None = None
        #: Why the solver gets every row, if it does.
        self.reason = ""

        self.tries_dual = shortest is None and has_dual(problem)
        if self.tries_dual and suits_all_rows(problem):
            self.start, self.first = Start(problem.origin), problem.all_ids()
            return
        self.tries_dual = self.tries_dual and suits_few_rows(problem)
        #: Where the means and the Taylor model are made. Each round may move it.
        self.start = start = choose_start(problem, known, how.deadline)
        self.first = (
            self._within_budget(start.kept) if start.kept else self._every_row(start.reason)
        )

    def _every_row(self, reason: str) -> Kept:
        self.reason = reason
        check_model_size(self.problem.count, self.problem.terms_a_row)
        return self.problem.all_ids()

    def _give_up(self, reason: str) -> Kept:
        if not self.problem.can_be_written:
            raise NotReducible(reason)
        return self._every_row(reason)

    def _within_budget(self, kept: Kept) -> Kept:
        """Once the rounds have cost a good part of what the whole model does, take that."""
        share = sum(map(len, kept)) / self.problem.count
        self.spent += share**2 if self.tries_dual else share  # a dual has a term for each two rows
        if self.spent > _BUDGET[self.count >= 2] and not self.problem.is_hard:
            return self._every_row("most of its rows matter")
        return kept

    def solve(self, kept: Kept) -> Answer:
        """The optimum of the base, these rows, and what stands for the other rows."""
        problem, start, size = self.problem, self.start, sum(map(len, kept))
        self.count += 1
        check_time()
        log.info("Solve %d, on %s of %s rows", self.count, f"{size:,}", f"{problem.count:,}")
        batches = [
            Batch.with_means(family, ids, start.centres[k], start.smoothing)
            if start.centres
            else Batch.plain(family, ids)
            for k, (family, ids) in enumerate(zip(problem.families, kept, strict=True))
        ]
        self.taylor: Taylor | None = None
        answer = solve_dual(problem, batches, self.how) if self.tries_dual else None
        if answer is None:
            self.tries_dual = False
            check_model_size(size, problem.terms_a_row)
            answer = self._solve_primal(batches, size == problem.count and problem.can_be_written)
        self.seconds += answer.solution.solver_seconds
        return self._shortened(answer) if self.optimum and answer.is_optimal else answer

    def _solve_primal(self, batches: list[Batch], as_written: bool) -> Answer:
        assembly = Assembly(self.problem.base)
        self.places = [
            assembly.add_batch(batch, *batch.family.written)
            if as_written and batch.family.written
            else assembly.add_batch(batch, batch.family.loss.linear_program)
            for batch in batches
        ]
        if self.problem.is_curved and not as_written:
            self.taylor = Taylor.at(self.problem, self.start.point)
            assembly.add_taylor(self.taylor)
        program = assembly.program()
        solution = self.how.solve(program)
        return self._read(Answer(solution, batches, program=program), solution)

    def _read(self, answer: Answer, solution: Solution) -> Answer:
        point = solution.point
        if solution.status is not Status.OPTIMAL or point is None:
            return answer
        z, families = point.x[: self.problem.base.columns], []
        for batch, (rows, on_lead) in zip(answer.batches, self.places, strict=True):
            duals = np.full(len(rows), np.nan) if point.y is None else point.y[rows] @ on_lead
            families.append(SolvedRows(batch, batch.family.x(z), duals, self.taylor is not None))
        return replace(answer, solution=solution, z=z, families=families)

    def _shortened(self, answer: Answer) -> Answer:
        assert self.shortest is not None and answer.program is not None
        solution, unique = shortest_optimum(
            answer.solution, answer.program, self.shortest, self.how.deadline
        )
        return replace(self._read(answer, solution), unique=unique)

    def separate(self, answer: Answer, kept: Kept) -> Kept | None:
        """The next round's rows; None if the answer is final."""
        if not answer.is_optimal:
            return self._after_failure(answer, kept)
        following = self._check(answer, kept)
        if following is None and self.shortest is not None and self.optimum is None:
            self.optimum = self.evaluated
            following = self._check(self._shortened(answer), kept)
        return following

    def _after_failure(self, answer: Answer, kept: Kept) -> Kept | None:
        status, problem = answer.solution.status, self.problem
        exact = answer.is_whole and self.taylor is None
        self.evaluated = answer if exact else answer.without_figures()
        if exact or self.optimum or status in (Status.INFEASIBLE, Status.LIMIT):
            return None
        if status is Status.UNBOUNDED and not answer.is_whole and self.taylor is None:
            # The rows that were left out may hold it back, so a larger sample of them is added.
            size = 4 * max(*map(len, kept), problem.width)
            return united(kept, [family.rows.sample(size) for family in problem.families])
        try:
            return self._give_up("a reduced model could not be solved")
        except LimitError:
            self.evaluated = self.evaluated.with_solution(status=Status.INACCURATE)
            return None

    def _check(self, answer: Answer, kept: Kept) -> Kept | None:
        """Evaluate the answer on all rows. Returns the next round's rows, unless it is optimal."""
        self.evaluated = answer
        if answer.is_whole and self.taylor is None:
            return None
        views = [rows.view for rows in answer.families]
        added = violated = [self._violated(k, view, kept[k]) for k, view in enumerate(views)]
        kinks_exact, curves_exact = self._evaluate(answer, views)
        if not kinks_exact:
            added = united(added, list(map(selection.misplaced_rows, views, answer.batches)))
        if _is_empty(added) and curves_exact and answer.unique is False:
            added = list(map(selection.rows_on_breakpoints, self.problem.families, views, kept))
        if _is_empty(added) and curves_exact:
            if (self.evaluated.solution.gap or 0.0) <= TOLERANCE or self.problem.is_hard:
                return None
            return self._give_up("rounding hides the optimum of a reduced model")
        if self.taylor is not None and self.count > _MOST_STEPS:
            self.evaluated = self.optimum or self.evaluated
            return None if self.optimum else self._give_up("Newton's method did not converge")
        self._move_start(answer, views, is_feasible=_is_empty(violated))
        return kept if _is_empty(added) else self._within_budget(united(kept, added))

    def _violated(self, k: int, view: View, kept: Indices) -> Indices:
        family = self.problem.families[k]
        if not family.loss.limits or len(kept) == family.rows.count:
            return NO_ROWS
        # Rounding follows the limit or, where that is 0, the terms that cancel in a lead.
        self.lead_sizes[k] = max(self.lead_sizes[k], np.abs(view.x) @ family.rows.column_sizes)
        lower, upper = family.loss.lower, family.loss.upper
        limit = max(map(abs, family.loss.limits))
        rounding = selection.ROUNDING * max(limit, self.lead_sizes[k] * (1e-5 if limit else 1e-2))
        # No row can be asked to hold better than those that the solver was given.
        rounding = max(rounding, selection.excess(view.leads(kept), lower, upper).max(initial=0.0))
        most = selection.rows_a_round(self.problem)
        return selection.violated_rows(view, lower - rounding, upper + rounding, kept, most)

    def _evaluate(self, answer: Answer, views: list[View]) -> tuple[bool, bool]:
        """Set ``evaluated``. Returns whether the means, and the Taylor model, were exact."""
        solution, z = answer.solution, answer.z
        assert solution.objective is not None
        if self.problem.is_hard:
            return True, True
        objective, excess, rounding = float(self.problem.base.evaluate(z)[-1]), 0.0, 0.0
        for view, batch in zip(views, answer.batches, strict=True):
            cost, terms = view.linear_cost(batch.family.loss)
            objective, rounding = objective + cost, rounding + 1e-14 * terms
            # A negative excess can only be rounding in the means, and counts against the gap too.
            excess += abs(cost - batch.linear_cost(view.x))
        taylor_error = 0.0
        if self.taylor is not None:
            value, gradient = curved_cost(self.problem, z, views)
            objective, taylor_error = objective + value, self.taylor.error(z, value, gradient)
        size = max(abs(objective), SMALL_OBJECTIVE)
        gap = (solution.gap or 0.0) + (excess + taylor_error) / size
        bound = solution.bound
        if bound is not None and self.taylor is not None:
            bound = objective - (solution.objective - bound) - excess - taylor_error
        if not np.isfinite(gap):
            return False, False
        self.evaluated = answer.with_solution(objective=objective, bound=bound, gap=float(gap))

        loosening = _LOOSENING ** min(self.count - 1, 9)
        kinks = min(_EXACT_KINKS * max(1, self.problem.count / 1e5) * loosening, _ROUGHEST)
        curves = min(_EXACT_CURVES * 1.5**self.count, TOLERANCE / 10)
        allowed = min(rounding, TOLERANCE / 10 * size) + kinks * size
        return excess <= allowed, taylor_error <= curves * size

    def _move_start(self, answer: Answer, views: list[View], is_feasible: bool) -> None:
        solution, start = self.evaluated.solution, self.start
        reached = np.inf if solution.objective is None else solution.objective
        # A guess that did not converge gives way to each better point that a solve finds.
        improved = is_feasible and reached < self.best
        if improved and not start.converged and (solution.gap or 0) < 0.1:
            start = replace(start, centres=views, smoothing=0.0)
        point, step = answer.z, answer.z - start.point
        if self.taylor is not None and reached > self.best + 1e-12 * abs(self.best):
            # The Taylor model overshot. Both ends meet the base's constraints, so all between do.
            found = minimize_scalar(
                lambda share: self.problem.objective(start.point + share * step),
                bounds=(0, 1),
                options={"xatol": 1e-9},
            )
            point, reached = start.point + found.x * step, found.fun
        self.start = replace(start, point=point)
        self.best = min(self.best, reached) if is_feasible else self.best


def _is_empty(rows: Kept) -> bool:
    return not any(map(len, rows))
