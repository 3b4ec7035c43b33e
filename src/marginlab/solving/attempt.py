"""One solver's attempt at a program: hand it over, check what comes back, and judge it."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from marginlab_models import GRACE, TIME_IS_UP, TimeUp, check_time

from .adapters.base import Claim, Settings
from .checking.diagnose import Diagnosis
from .checking.polish import polish
from .checking.second_order import is_no_minimum
from .checking.verify import TOLERANCE, Check, check, loose_rows, objective_size
from .first_try import first_try
from .programs.problem_class import CONVEX, ProblemClass, classify
from .programs.program import Program, Vector
from .programs.scaling import Units, natural_units
from .rewriting.big_m import LARGEST_RATIO, LEAKING_RATIO, huge_terms, with_ordered_sets
from .rewriting.presolve import centred
from .solution import GAP_REACHED, Solution, Status
from .solvers import Solver, preferred_solvers

#: The statuses after which there is nothing left to try.
FINAL = (Status.OPTIMAL, Status.INFEASIBLE, Status.UNBOUNDED)
#: Nothing new is begun with less time than this.
_LEAST_SECONDS = 0.05
#: A point this many times its natural size has diverged, and rounding hides what it violates.
_DIVERGED = 1e7
#: Beyond this, the check's allowance for large terms can hide a violation that matters.
_FAR = 10.0
_CENTRED = CONVEX | {ProblemClass.MIQCP}
#: An objective this small is 0, and would overflow as a unit.
_VANISHED = 1e-100
#: An objective within this factor of its unit gains nothing from another.
_LIKE_UNIT = 4.0
#: Seconds to spend on a second opinion.
_SECOND_OPINION = 0.5
#: The share of a search's time, and the most seconds, kept for completing its point.
_RESERVE_SHARE, _MOST_RESERVE = 0.05, 5.0
#: A convex solve of so many terms takes hundredths of a second.
_MANY_TERMS = 10_000
_OUTSIDE = "its 'optimal' is outside a cone"
_BIG_M = (
    f"a big-M is over {LARGEST_RATIO:.0e} times the rest of its row, which hides optima from it; "
    "lower M or C, rescale the data, or use a solver that takes SOS constraints, such as SCIP"
)
#: The solvers' own options that end an integer search at a gap.
_GAP_OPTION = re.compile(r"gap|mip(rel|abs)stop", re.IGNORECASE)


@dataclass
class Job:
    """A program to solve, with what all attempts at it share."""

    program: Program
    problem_class: ProblemClass
    deadline: float
    #: Give the solver's own answer to the model as written: no natural units and no polish.
    raw: bool = False
    #: Whether to find out why there is no optimum, which takes further solves.
    explain: bool = True
    #: For a reformulation: from its point, the objective as the model wrote it.
    own_objective: Callable[[Vector], float] | None = None

    def __post_init__(self) -> None:
        self.units, self.reference_seconds = natural_units(self.program), 0.0
        self.is_search = self.problem_class not in CONVEX and self.problem_class != ProblemClass.NLP

    @property
    def seconds_left(self) -> float:
        return max(self.deadline - time.monotonic(), 0.0)

    @property
    def is_late(self) -> bool:
        return self.seconds_left < _LEAST_SECONDS

    @cached_property
    def diagnosis(self) -> Diagnosis:
        return Diagnosis(self.units.apply(self.program), self._solve_another)

    def _solve_another(
        self, program: Program, deadline: float | None = None
    ) -> tuple[Status, Check | None]:
        job = Job(program, classify(program), deadline or self.deadline, explain=False)
        preferred = preferred_solvers(job.problem_class, program)
        outcomes = job.attempts(preferred, Settings(0.0)) if job.seconds_left else []
        return (outcomes[-1].status, outcomes[-1].point) if outcomes else (Status.ERROR, None)

    def attempts(self, solvers: list[Solver], settings: Settings) -> list[Solution]:
        """Try those of the solvers that are installed, until one settles the matter."""
        outcomes = []
        for solver in solvers:
            if solver.version is not None:
                outcomes.append(last := self.attempt(solver, settings))
                if self.is_settled(last) or last.message == TIME_IS_UP or self.is_late:
                    break
        return outcomes

    def is_settled(self, outcome: Solution) -> bool:
        """An integer search stops at no limit but the user's, which another try would meet too."""
        return outcome.status in FINAL or (outcome.status is Status.LIMIT and self.is_search)

    def attempt(self, solver: Solver, settings: Settings) -> Solution:
        """Solve, and again around the point if large offsets may have hidden a violation."""
        if (evident := self._evident(solver)) is not None:
            return evident
        program, outcome = self.program, self._in_several_ways(solver, settings)
        point, curved = outcome.point, program.curved_rows
        has_point = outcome.status in (Status.OPTIMAL, Status.INACCURATE, Status.ERROR)
        if not (has_point and point and point.violation < 1 and (curved < program.rows).any()):
            return outcome
        loose = loose_rows(program, self.units, point.x)
        is_doubtful = outcome.status is not Status.OPTIMAL or loose.any()
        may_help = not self.raw and solver.adapter is None and self.problem_class in _CENTRED
        if is_doubtful and may_help and not self.is_late and np.abs(point.x).max() > _FAR:
            second = self._around(point.x, solver, settings)
            seconds = outcome.solver_seconds + second.solver_seconds
            if second.status is Status.OPTIMAL and second.point:
                outcome, loose = second, loose_rows(program, self.units, second.point.x)
            outcome = replace(outcome, solver_seconds=seconds)
        if outcome.status is Status.OPTIMAL and loose[program.cones.head].any():
            return replace(outcome, status=Status.INACCURATE, message=_OUTSIDE)
        return outcome

    def _around(self, x: Vector, solver: Solver, settings: Settings) -> Solution:
        moved, back, _ = centred(self.program, x)
        job = Job(moved, self.problem_class, self.deadline, explain=False)
        if (own := self.own_objective) is not None:
            job.own_objective = lambda z: own(back(z))
        found = job._in_several_ways(solver, settings)
        return replace(found, point=found.point and replace(found.point, x=back(found.point.x)))

    def _in_several_ways(self, solver: Solver, settings: Settings) -> Solution:
        """Solve as written or in natural units, and if that fails, in other ways."""
        helped = solver.is_embedded and not self.raw
        ways = [Units.ones(self.program)]
        if helped and not self.units.trivial:
            # No check of ours would show that bad scaling has made a search miss the optimum.
            ways.insert(0 if self.units.extreme or self.program.integer.any() else 1, self.units)
        tries: list[Solution] = []
        spent = 0.0
        if helped and (hasty := first_try(solver.name, settings, self.program)):
            # Its failure says nothing about the program, so it is not explained.
            explain, self.explain = self.explain, False
            first, self.explain = self._run(solver, hasty, ways[0], self.units), explain
            if first.status is Status.OPTIMAL or first.message == TIME_IS_UP:
                tries.append(first)
            else:
                spent = first.solver_seconds
        for handed in [] if tries else ways:
            tries.append(self._run(solver, settings, handed, self.units))
            if self.is_settled(tries[-1]) or not self.seconds_left:
                break
        if helped and not self.is_settled(tries[-1]) and self.seconds_left:
            tries.append(self._run(solver, replace(settings, cautious=True), ways[0], self.units))

        if helped and self._is_refuted(solver, settings, ways[-1], tries[-1]):
            tries[-1] = replace(tries[-1], status=Status.INACCURATE, message="a point exists")
            tries.append(self._run(solver, replace(settings, cautious=True), ways[-1], self.units))

        conic = self.problem_class in (ProblemClass.QCP, ProblemClass.SOCP, ProblemClass.POWER)
        for k in range((3 if conic else 1) if helped else 0):
            if tries[-1].status in FINAL or not (around := self._units_around(tries[-1].point)):
                break
            tries.append(self._run(solver, replace(settings, cautious=k == 1), around, self.units))

        best, magnified = tries[-1] if self.is_settled(tries[-1]) else tries[0], self.units
        for _ in range(3 * helped):
            if best.status is not Status.OPTIMAL or not (size := self._lost_objective(best.point)):
                break
            if 1 / _LIKE_UNIT < size / magnified.row[-1] < _LIKE_UNIT:  # the same solve again
                break
            magnified = self.units.with_objective(size)
            tries.append(self._run(solver, settings, magnified, magnified))
            if tries[-1].status is not Status.OPTIMAL:
                break
            best = tries[-1]
        return replace(best, solver_seconds=spent + sum(each.solver_seconds for each in tries))

    def _is_refuted(self, solver: Solver, settings: Settings, units: Units, last: Solution) -> bool:
        """Whether a short search finds a point, where presolve or extreme units showed none."""
        is_doubtful = not last.iterations or self.units.extreme
        if last.status is not Status.INFEASIBLE or not last.message or not is_doubtful:
            return False
        deadline = min(self.deadline, time.monotonic() + _SECOND_OPINION)
        brief = Job(self.program, self.problem_class, deadline, explain=False)
        point = brief._run(solver, replace(settings, cautious=True), units, self.units).point
        return point is not None and point.feasible

    def _evident(self, solver: Solver) -> Solution | None:
        """The outcome of a program that needs no solver."""
        program, about = self.program, (solver.name, self.problem_class)
        if (program.lower > program.upper).any() or (program.row_lower > program.row_upper).any():
            return Solution(Status.INFEASIBLE, *about, "a lower bound is above its upper bound")
        if program.columns:
            return None
        point = check(program, self.units, np.zeros(0), np.zeros(program.rows))
        status = Status.OPTIMAL if point.feasible else Status.INFEASIBLE
        return Solution(status, *about, point=point)

    def _units_around(self, last: Check | None) -> Units | None:
        """Where rows nearly cancel, the answer is far larger than the coefficients suggest."""
        if self.is_late or self.problem_class not in CONVEX:
            return None
        if last is not None and last.violation < 1e-2:
            point: Vector | None = last.x / self.units.column
        else:
            point = self.diagnosis.nearest_point if self.explain else None
        # A cone magnifies any difference in size, so there a new scale is always worth a try.
        worthwhile = 1e3 if self.problem_class in (ProblemClass.LP, ProblemClass.QP) else 0
        if point is None or np.abs(point).max(initial=0.0) < worthwhile:
            return None
        column = self.units.column * 2.0 ** np.round(np.log2(np.maximum(np.abs(point), 1)))
        size = abs(self.program.evaluate(point * self.units.column)[-1]) or 1.0
        return Units(column, self.units.row).with_objective(size)

    def _lost_objective(self, point: Check | None) -> float:
        """The size of an objective that passed only because gaps near 0 are absolute, or else 0."""
        curved = self.problem_class in CONVEX - {ProblemClass.LP}
        if point is None or point.bound is None or self.is_late or not curved:
            return 0.0
        size = abs(point.objective)
        is_lost = size > _VANISHED and point.objective - point.bound > TOLERANCE / 10 * size
        return size if is_lost else 0.0

    def _run(self, solver: Solver, settings: Settings, handed: Units, units: Units) -> Solution:
        spare = None
        try:
            check_time()
            is_own, seconds = solver.adapter is not None, self.seconds_left
            is_completed = (
                self.is_search and not (self.raw or is_own) and self.program.integer.any()
            )
            if is_completed and (len(self.program.curved_rows) or self._start is not None):
                # After a long search there would be no time left to find it.
                spare = self._first_point if self.program.nonzeros > _MANY_TERMS else None
                seconds = self.seconds_left
                seconds -= min(_RESERVE_SHARE * seconds, _MOST_RESERVE)
            claim, handed, is_void = self._claim(solver, replace(settings, seconds=seconds), handed)
            point = self._checked(claim, handed, units, is_own)
            point = self._completed(claim, point, handed, units) if is_completed else point
            point = point and self._with_own_objective(point)
            status, message = self._judge(claim, point, solver.is_global, settings)
            if is_void and status is Status.OPTIMAL:
                status, message = Status.INACCURATE, _BIG_M
        except TimeUp:
            return Solution(Status.LIMIT, solver.name, self.problem_class, TIME_IS_UP, point=spare)
        searched = self.problem_class not in CONVEX
        has_bound = searched and status is Status.LIMIT and np.isfinite(claim.bound or 0.0)
        return Solution(
            status,
            solver.name,
            self.problem_class,
            message,
            bound=claim.bound and claim.bound * handed.row[-1] if has_bound else None,
            iterations=claim.iterations,
            nodes=claim.nodes if searched else None,
            solver_seconds=claim.seconds,
            point=point,
        )

    def _claim(self, solver: Solver, settings: Settings, units: Units) -> tuple[Claim, Units, bool]:
        """The solver's word, the units that it is in, and whether a big-M makes its bound void."""
        program, is_void = self.program, False
        if self.is_search and not self.units.trivial and solver.adapter is None:
            huge = huge_terms(program, self.units, LEAKING_RATIO)
            if huge.any() and ProblemClass.SOS in solver.classes and not self.raw:
                claim = solver.solve(with_ordered_sets(program, huge), settings)
                x = None if claim.x is None else claim.x[: program.columns]
                return replace(claim, x=x, y=None), Units.ones(program), False
            is_void = bool(huge.any() and huge_terms(program, self.units, LARGEST_RATIO).any())
        claim = solver.solve(units.apply(program), settings)
        return replace(claim, bound=None) if is_void else claim, units, is_void

    def _checked(self, claim: Claim, handed: Units, units: Units, is_own: bool) -> Check | None:
        if claim.x is None or claim.status in (Status.INFEASIBLE, Status.UNBOUNDED):
            return None
        convex = self.problem_class in CONVEX
        # Duals prove nothing about integers, and a convex program needs nobody's word for a bound.
        y = None if claim.y is None or self.is_search else claim.y * handed.dual
        bound = None if claim.bound is None or (convex and is_own) else claim.bound * handed.row[-1]
        with np.errstate(all="ignore"):
            point = check(self.program, units, claim.x * handed.column, y, bound)
        near = claim.status is not Status.LIMIT and point.violation < 1e-2
        if near and convex and not (self.raw or is_own):
            point = polish(self.program, units, point)
        unproved = point.gap is None or (is_own and not point.proved)
        if convex and unproved and claim.status is Status.OPTIMAL and point.feasible:
            point = self._beside_optimum(point, units)
        return point

    def _with_own_objective(self, point: Check) -> Check:
        """A helper may differ from the term that it stands for, and the term is what counts."""
        if self.own_objective is None or not point.feasible:
            return point
        objective = self.own_objective(point.x)
        if not np.isfinite(objective):
            return point
        hidden = max(objective - point.objective, 0.0) / objective_size(objective, self.units)
        gap = None if point.gap is None else point.gap + hidden
        return replace(point, objective=objective, gap=gap)

    @cached_property
    def _start(self) -> Vector | None:
        """The model's own starting point, if it has a value for every integer."""
        program = self.program
        if program.start is None or np.isnan(program.start[program.integer]).any():
            return None
        return np.clip(program.start.round(), program.lower, program.upper)

    @cached_property
    def _first_point(self) -> Check | None:
        """The best point with the start's integers or, if time is short, the start as it is."""
        if (start := self.program.start) is None or self._start is None:
            return None
        x = self._best_beside(self._start)
        if x is None:
            x = np.nan_to_num(start).clip(self.program.lower, self.program.upper)
        with np.errstate(all="ignore"):
            point = check(self.program, self.units, x)
        return point if point.feasible else None

    def _best_beside(self, x: Vector) -> Vector | None:
        """The optimum with the integers of x, if that is a convex program."""
        with suppress(TimeUp):
            if classify(fixed := self.program.with_integers_fixed(x)) in CONVEX:
                status, best = self._solve_another(fixed, self.deadline + GRACE / 2)
                return best.x if status is Status.OPTIMAL and best is not None else None
        return None

    def _completed(
        self, claim: Claim, point: Check | None, handed: Units, units: Units
    ) -> Check | None:
        """A search's point, solved again with its integers fixed where that can improve it.

        A search leaves curved terms rough, and a big-M row lets a nearly whole number leak. One
        that is cut short may not even have beaten the integers that the model starts with.
        """
        is_rough = point is not None and (len(self.program.curved_rows) or not point.feasible)
        is_near = point is not None and is_rough and np.isfinite(point.violation)
        choices = [self._best_beside(point.x)] if point and is_near else []
        if claim.status is Status.LIMIT and self._first_point:
            choices.append(self._first_point.x)
        bound = None if claim.bound is None else claim.bound * handed.row[-1]
        found = [check(self.program, units, x, bound=bound) for x in choices if x is not None]
        exact = min(found, key=lambda candidate: candidate.objective, default=None)
        if exact is None or point is None or not point.feasible:
            return exact or point
        # A point that uses its tolerances is a little lower, and may be nearer to the bound.
        is_worse = exact.objective - point.objective > TOLERANCE * abs(point.objective)
        return point if is_worse or (point.proved and not exact.proved) else exact

    def _beside_optimum(self, point: Check, units: Units) -> Check:
        """A point without usable duals, measured against those of an included solver."""
        start = time.monotonic()
        status, best = self._solve_another(self.program)
        self.reference_seconds += time.monotonic() - start
        if status is not Status.OPTIMAL or best is None or best.y is None:
            return replace(point, gap=np.inf if point.gap is None else point.gap)
        return replace(check(self.program, units, point.x, bound=best.bound), y=best.y)

    def _judge(
        self, claim: Claim, point: Check | None, is_global: bool, settings: Settings
    ) -> tuple[Status, str]:
        """The status that the evidence bears out, and a remark on it."""
        convex, believed = self.problem_class in CONVEX, claim.status is Status.OPTIMAL
        if point is not None and point.error <= TOLERANCE:
            if point.proved and (convex or point.y is None):
                return Status.OPTIMAL, ""
            if believed and not convex and is_no_minimum(self.program, self.units, point):
                return Status.INACCURATE, "its 'optimal' is stationary, but no minimum"
            if believed:
                unproved = "the solver gave no bound, so only feasibility is checked"
                return Status.OPTIMAL, "a local optimum" if point.proved else unproved
        if self.is_search and _is_at_gap(claim, point, settings):
            return Status.LIMIT, GAP_REACHED
        if claim.status is Status.LIMIT and (claim.message == TIME_IS_UP or self.is_late):
            return Status.LIMIT, TIME_IS_UP
        if claim.status is Status.LIMIT and self.is_search:
            return Status.LIMIT, claim.message
        if self.explain and (status := self._diagnosed(claim, point)):
            return status, ""
        if claim.status in (Status.INFEASIBLE, Status.UNBOUNDED):
            return self._unconfirmed(claim, is_global)
        if believed and point is not None:
            gap = "" if point.gap is None else f" and gap {point.gap:.1e}"
            return Status.INACCURATE, f"its 'optimal' has violation {point.violation:.1e}{gap}"
        return (Status.ERROR if believed else claim.status), claim.message

    def _diagnosed(self, claim: Claim, point: Check | None) -> Status | None:
        size = np.inf if point is None else np.abs(point.x / self.units.column).max(initial=0.0)
        has_point = point is not None and point.feasible and size < _DIVERGED
        if not has_point and self.diagnosis.infeasible:
            return Status.INFEASIBLE
        if claim.status is Status.INFEASIBLE and self.problem_class not in CONVEX:
            return None
        if self.diagnosis.has_descent_ray and (has_point or self.diagnosis.feasible):
            return Status.UNBOUNDED
        return None

    def _unconfirmed(self, claim: Claim, is_global: bool) -> tuple[Status, str]:
        """Only a search of the whole model stands without our own proof, if it is not convex."""
        if self.is_late and claim.status is Status.UNBOUNDED:
            return Status.LIMIT, TIME_IS_UP
        word = f"on the solver's word: {claim.message}"
        if is_global and self.problem_class not in CONVEX:
            # Such solvers often say no more than "infeasible or unbounded".
            feasible = claim.status is Status.UNBOUNDED and self.diagnosis.feasible
            if feasible is False:
                return Status.INFEASIBLE, word
            if feasible and self.problem_class not in (ProblemClass.MILP, ProblemClass.MIQP):
                return Status.UNBOUNDED, word
        if self.is_late:
            return Status.LIMIT, TIME_IS_UP
        doubt = "that could not be confirmed"
        # Under linear rows, a convex quadratic that is bounded below reaches its minimum.
        quadratic = self.explain and self.problem_class in (ProblemClass.LP, ProblemClass.QP)
        if quadratic and self.diagnosis.feasible and self.diagnosis.has_descent_ray is False:
            doubt = "an optimum exists"
        return Status.INACCURATE, f"it reported '{claim.message}', but {doubt}"


def _is_at_gap(claim: Claim, point: Check | None, settings: Settings) -> bool:
    """Whether the search ended because of a gap that the user asked for."""
    if point is None or point.gap is None or not point.feasible:
        return False
    by_option = claim.status is Status.OPTIMAL and any(map(_GAP_OPTION.search, settings.options))
    return by_option or point.gap <= settings.gap + TOLERANCE
