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

from ..dual import lagrangian as dual
from ..generation import generate_rows
from ..losses.parametric import NotReducible
from ..newton import smoothed as newton
from ..newton.linearised_cones import guess_by_tangents
from ..programs.answer import Answer, SolvedRows, SolveOptions
from ..programs.assembly import Assembly
from ..programs.batch import Batch
from ..programs.row_program import RowProgram
from ..programs.taylor import Taylor, curved_cost
from ..rows.source import View
from . import selection

log = logging.getLogger("marginlab")

#: The relative error on all rows that counts as none: for the kinked costs, and the curved ones.
_EXACT_KINKS, _EXACT_CURVES = 1e-13, 1e-10
#: Among very many rows some always lie closer to a kink than a solver can resolve. So each round
#: accepts this many times the error of the one before, up to ``_ROUGHEST``.
_PATIENCE, _ROUGHEST = 30.0, 1e-8
#: Rounds end once they have had this share of the rows: up to the second round, and later.
_BUDGET = 0.7, 0.3
#: Without a converged guess, rounds pay only with more rows a column than this.
_TALL = 15
#: Newton's method that needs more rounds than this has failed.
_MOST_STEPS = 100

Kept = list[Indices]


def solve_rows(
    problem: RowProgram,
    how: SolveOptions,
    shortest: Indices | None = None,
    start: Kept | None = None,
) -> Answer:
    """The optimum over all rows. If the base has integers, see ``outer_approximation``.

    Among several optima it takes the one whose columns ``shortest`` have the least norm. The rows
    ``start`` are known to matter.
    """
    rounds = _Rounds(problem, how, shortest)
    answer, _, accepted = generate_rows(
        rounds.first(start), rounds.solve, rounds.separate, how.deadline
    )
    answer = rounds.priced if accepted else answer.too_late()
    if not answer.is_optimal and rounds.checked is not None:
        answer = rounds.checked  # only the choice among equal optima failed
    return replace(answer, reason=rounds.reason).with_solution(solver_seconds=rounds.seconds)


class _Rounds:
    def __init__(self, problem: RowProgram, how: SolveOptions, shortest: Indices | None) -> None:
        self.problem, self.how, self.shortest = problem, how, shortest
        self.can_be_written = all(family.written for family in problem.families)
        self.terms_a_row = max(family.rows.terms_a_row for family in problem.families)
        self.count, self.seconds, self.spent, self.reason = 0, 0.0, 0.0, ""
        #: Where the rows that are not kept are split into means, and whether that is near enough.
        self.centres: list[View] = []
        self.smoothing, self.is_centred = 0.0, True
        #: Where the Taylor model is made, and the least objective so far.
        self.point = np.minimum(np.maximum(0.0, problem.base.lower), problem.base.upper)
        self.best, self.lead_sizes = np.inf, np.zeros(len(problem.families))
        #: The last answer with its figures over all rows, and the first that was found optimal.
        self.priced: Answer
        self.checked: Answer | None = None
        self.tries_dual = shortest is None and dual.applies(problem)

    def every_row(self, reason: str) -> Kept:
        self.reason = reason
        check_model_size(self.problem.count, self.terms_a_row)
        return [family.rows.all_ids() for family in self.problem.families]

    def first(self, start: Kept | None) -> Kept:
        problem, count, width = self.problem, self.problem.count, self.problem.width
        deadline = self.how.deadline
        if self.tries_dual and dual.suits_all_rows(problem):
            return [family.rows.all_ids() for family in problem.families]
        self.tries_dual = self.tries_dual and dual.suits_few_rows(problem)
        if not (problem.is_convex or problem.is_hard):
            return self._give_up("the model is not convex apart from its rows")
        worthwhile = selection.worth_reducing(count, problem.freedom, problem.is_hard)
        few = "it has few rows for its number of variables"
        if not worthwhile and self.can_be_written:
            return self.every_row(few)
        if problem.is_hard:
            kept = selection.first_rows(problem)
            kept = selection.united(kept, start) if start else kept
            return selection.binding_rows(problem, kept, deadline) if problem.is_convex else kept
        mostly_lengths = problem.is_mostly_lengths
        width = problem.freedom if mostly_lengths else width
        if width > newton.WIDEST and problem.is_kinked:
            return self.every_row(f"it has over {newton.WIDEST:,} variables")
        is_sparse = not mostly_lengths and newton.is_too_sparse(problem)
        if is_sparse and problem.is_kinked:
            return self.every_row("each row has few of its variables")
        if is_sparse or width > max(newton.WIDEST, min(count, newton.WIDEST_SMOOTH)):
            if is_sparse and problem.base.start is not None:
                start_values = np.nan_to_num(problem.base.start)
                self.point = np.clip(start_values, problem.base.lower, problem.base.upper)
            self.centres = problem.views(self.point)  # the rounds take Newton's steps themselves
            return [selection.NO_ROWS] * len(problem.families)

        log.info("Looking for the rows that matter among %s", f"{count:,}")
        guess = (guess_by_tangents if mostly_lengths else newton.newton_guess)(problem, deadline)
        self.point, self.is_centred = guess.z, guess.converged
        if problem.is_kinked and not (worthwhile and (guess.converged or count > _TALL * width)):
            return self.every_row("no good guess at its optimum was found" if worthwhile else few)
        self.centres = problem.views(guess.z)
        kept, self.smoothing = selection.rows_near_breakpoints(
            problem, self.centres, guess.smoothing, guess.converged
        )
        return self._within_budget(kept)

    def _within_budget(self, kept: Kept) -> Kept:
        """Once the rounds have cost a good part of what the whole model does, take that."""
        # A dual has a term for each pair of rows.
        self.spent += (sum(map(len, kept)) / self.problem.count) ** (1 + self.tries_dual)
        if self.spent > _BUDGET[self.count >= 2] and not self.problem.is_hard:
            return self.every_row("most of its rows matter")
        return kept

    def solve(self, kept: Kept) -> Answer:
        problem, self.count = self.problem, self.count + 1
        check_time()
        size = sum(map(len, kept))
        log.info("Solve %d, on %s of %s rows", self.count, f"{size:,}", f"{problem.count:,}")
        batches = [
            Batch.with_means(family, ids, self.centres[k], self.smoothing)
            if self.centres
            else Batch.plain(family, ids)
            for k, (family, ids) in enumerate(zip(problem.families, kept, strict=True))
        ]
        self.taylor = None
        if self.tries_dual:
            if (answer := dual.solve(problem, batches, self.how)) is not None:
                self.seconds += answer.solution.solver_seconds
                return answer
            self.tries_dual = False
        check_model_size(size, self.terms_a_row)

        assembly, as_written = Assembly(problem.base), size == problem.count and self.can_be_written
        self.places = [
            assembly.add_batch(batch, *batch.family.written)
            if as_written and batch.family.written
            else assembly.add_batch(batch, batch.family.loss.linear_program)
            for batch in batches
        ]
        if problem.is_curved and not as_written:
            self.taylor = Taylor.at(problem, self.point)
            assembly.add_taylor(self.taylor)
        program = assembly.program()
        solution = self.how.solve(program)
        self.seconds += solution.solver_seconds
        answer = self._read(Answer(solution, batches, program=program), solution)
        return self._shortened(answer) if self.checked and answer.is_optimal else answer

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
        if not answer.is_optimal:
            return self._after_failure(answer, kept)
        following = self._check(answer, kept)
        if following is None and self.shortest is not None and self.checked is None:
            self.checked = self.priced
            following = self._check(self._shortened(answer), kept)
        return following

    def _after_failure(self, answer: Answer, kept: Kept) -> Kept | None:
        status, problem = answer.solution.status, self.problem
        exact = answer.is_whole and self.taylor is None
        self.priced = answer if exact else answer.without_figures()
        if exact or self.checked or status in (Status.INFEASIBLE, Status.LIMIT):
            return None
        if status is Status.UNBOUNDED and not answer.is_whole and self.taylor is None:
            # The rows that were left out may hold it back, so a larger sample of them is added.
            size = 4 * max(*map(len, kept), problem.width)
            return selection.united(kept, [family.rows.sample(size) for family in problem.families])
        try:
            return self._give_up("a reduced model could not be solved")
        except LimitError:
            self.priced = self.priced.with_solution(status=Status.INACCURATE)
            return None

    def _give_up(self, reason: str) -> Kept:
        if not self.can_be_written:
            raise NotReducible(reason)
        return self.every_row(reason)

    def _check(self, answer: Answer, kept: Kept) -> Kept | None:
        """Price the answer on all rows. Returns the next round's rows, unless it is optimal."""
        self.priced = answer
        if answer.is_whole and self.taylor is None:
            return None
        views = [rows.view for rows in answer.families]
        violated = [self._violated(k, view, kept[k]) for k, view in enumerate(views)]
        kinks_exact, curves_exact = self._price(answer, views)
        added = violated
        if not kinks_exact:
            misplaced = list(map(selection.misplaced_rows, views, answer.batches))
            added = selection.united(added, misplaced)
        if not any(map(len, added)) and curves_exact and answer.unique is False:
            added = list(map(selection.rows_on_breakpoints, self.problem.families, views, kept))
        if not any(map(len, added)) and curves_exact:
            if (self.priced.solution.gap or 0.0) <= TOLERANCE or self.problem.is_hard:
                return None
            return self._give_up("rounding hides the optimum of a reduced model")
        if self.taylor is not None and self.count > _MOST_STEPS:
            self.priced = self.checked or self.priced
            return None if self.checked else self._give_up("Newton's method did not converge")

        self._move_centres(answer, views, is_feasible=not any(map(len, violated)))
        if not any(map(len, added)):
            return kept
        return self._within_budget(selection.united(kept, added))

    def _violated(self, k: int, view: View, kept: Indices) -> Indices:
        family = self.problem.families[k]
        if not family.loss.limits or len(kept) == family.rows.count:
            return selection.NO_ROWS
        # Rounding follows the limit or, where that is 0, the terms that cancel in a lead.
        self.lead_sizes[k] = max(self.lead_sizes[k], np.abs(view.x) @ family.rows.column_sizes)
        lower, upper = family.loss.lower, family.loss.upper
        limit = max(map(abs, family.loss.limits))
        rounding = selection.ROUNDING * max(limit, self.lead_sizes[k] * (1e-5 if limit else 1e-2))
        # No row can be asked to hold better than those that the solver was given.
        rounding = max(rounding, selection.excess(view.leads(kept), lower, upper).max(initial=0.0))
        most = selection.rows_a_round(self.problem)
        return selection.violated_rows(view, lower - rounding, upper + rounding, kept, most)

    def _price(self, answer: Answer, views: list[View]) -> tuple[bool, bool]:
        """Give ``priced`` its figures over all rows. Returns whether each part of them is exact."""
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
        bent = 0.0
        if self.taylor is not None:
            value, gradient = curved_cost(self.problem, z, views)
            objective, bent = objective + value, self.taylor.error(z, value, gradient)
        size = max(abs(objective), SMALL_OBJECTIVE)
        gap = (solution.gap or 0.0) + (excess + bent) / size
        bound = solution.bound
        if bound is not None and self.taylor is not None:
            bound = objective - (solution.objective - bound) - excess - bent
        if not np.isfinite(gap):
            return False, False
        self.priced = answer.with_solution(objective=objective, bound=bound, gap=float(gap))

        patience = _PATIENCE ** min(self.count - 1, 9)
        kinks = min(_EXACT_KINKS * max(1, self.problem.count / 1e5) * patience, _ROUGHEST)
        curves = min(_EXACT_CURVES * 1.5**self.count, TOLERANCE / 10)
        return excess <= min(rounding, TOLERANCE / 10 * size) + kinks * size, bent <= curves * size

    def _move_centres(self, answer: Answer, views: list[View], is_feasible: bool) -> None:
        solution = self.priced.solution
        reached = np.inf if solution.objective is None else solution.objective
        # A guess that did not converge gives way to each better point that a solve finds.
        improved = is_feasible and reached < self.best
        if improved and not self.is_centred and (solution.gap or 0) < 0.1:
            self.centres, self.smoothing = views, 0.0
        start, step = self.point, answer.z - self.point
        self.point = answer.z
        if self.taylor is not None and reached > self.best + 1e-12 * abs(self.best):
            # The Taylor model overshot. Both ends meet the base's constraints, so all between do.
            found = minimize_scalar(
                lambda share: self.problem.objective(start + share * step),
                bounds=(0, 1),
                options={"xatol": 1e-9},
            )
            self.point, reached = start + found.x * step, found.fun
        self.best = min(self.best, reached) if is_feasible else self.best
