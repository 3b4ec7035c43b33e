"""A knapsack or a Pyomo model with several objectives, solved by weighted-sum scalarisation.

Every solve is one of ``best_action``, with weights and perhaps floors. It maximises *gains*: the
objectives, at the midpoints of any intervals, turned so that higher is better.
"""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyomo.environ as pyo

from marginlab.errors import InputError
from marginlab.solving import (
    Entries,
    NotOptimal,
    ProblemClass,
    Program,
    Settings,
    Solution,
    SolverChoice,
    Status,
    Vector,
    check,
    compile_model,
    current_deadline,
    find_solver,
    natural_units,
    seconds_until,
    solve,
    solve_program,
)
from marginlab_models import best_action

from .knapsack import Knapsack, knapsack_objectives, upper_profits
from .objectives import check_objective_count, copy_with_objectives

#: The classes in which a solver's optimum may be a local one.
LOCAL = (ProblemClass.NLP, ProblemClass.MINLP)
#: A knapsack's relaxation all but solves it, so most of HiGHS's heuristics only cost time.
_FEW_HEURISTICS = {
    "mip_heuristic_effort": 0.0,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_detect_symmetry": False,
    "mip_pscost_minreliable": 0,
    "mip_pool_soft_limit": 1,
}
#: With so few integers left free, branching ends before HiGHS's cuts and heuristics pay off.
_FEW_INTEGERS = 500
BRANCH_ONLY = _FEW_HEURISTICS | {
    "mip_heuristic_run_rens": False,
    "mip_allow_restart": False,
    "mip_allow_cut_separation_at_nodes": False,
    "threads": 1,
}


class FeasibleSet:
    """It works on a copy of a model. A point x holds the values of ``compiled.variables``."""

    def __init__(
        self,
        source: Any,
        objectives: Any,
        minimize: Any,
        upper: Any,
        solver: SolverChoice,
        options: Mapping[str, Any] | None,
    ) -> None:
        self.solver, self.options, self.solves = solver, options or {}, 0
        self.knapsack = source if isinstance(source, Knapsack) else None
        if self.knapsack:
            self.upper = None if upper is None else upper_profits(source, upper)
            self.model, found = knapsack_objectives(source, objectives, minimize, self.upper)
        elif isinstance(source, pyo.Block):
            self.model, found = copy_with_objectives(source, objectives, minimize, upper)
        else:
            raise InputError(
                f"Expected a Knapsack, a DataFrame, a DecisionProblem or a Pyomo model, not "
                f"{type(source).__name__}. ml.read_knapsack and ml.read_table read files."
            )
        check_objective_count(len(found))
        self.names, self.gains = [o.name for o in found], [o.gain for o in found]
        self.minimize = [o.name for o in found if o.minimize]
        self.sign = np.array([-1.0 if o.minimize else 1.0 for o in found])
        self.has_intervals = any(o.high is not o.low for o in found)
        self._compile(
            [o.low for o in found] + [o.high for o in found] if self.has_intervals else []
        )
        self._list_variables()

    def _compile(self, ends: list[Any]) -> None:
        # With floors of 0, the gains and the intervals' ends are rows, which the compiler reads.
        zeros = [0.0] * len(scores := self.gains + ends)
        self.compiled = compile_model(best_action(self.model, scores, zeros, at_least=zeros))
        self.program = program = self.compiled.program
        row = {id(constraint): i for i, constraint in enumerate(self.compiled.constraints)}
        self._floors = np.array([row[id(floor)] for floor in self.model.best_action.floor.values()])
        #: The gains are these rows of ``program``, plus these constants.
        self.rows = self._floors[: len(self.gains)]
        self.constants = -program.row_lower[self.rows]
        #: If so, the gains are ``terms @ x + constants``, subject to ``constraints``.
        self.is_linear = not len(program.curved_rows) and not program.ordered_sets
        if self.is_linear:
            self.terms = program.A[self.rows].toarray()
            unscored = program.without_objective()
            self.constraints = unscored.without(self._floors.tolist(), self.rows[:0])[0]

    def _list_variables(self) -> None:
        """A decision has a value for each item, or for each variable that is used or fixed."""
        variables = list(self.model.component_data_objects(pyo.Var))
        columns = self.compiled.columns_of(variables)
        fixed = np.array([variable.fixed for variable in variables], bool)
        listed = np.flatnonzero((columns >= 0) | fixed | bool(self.knapsack))
        self.variables, self._columns = [variables[j] for j in listed], columns[listed]
        #: The values of the fixed variables, and 0 for the others.
        self.fixed_values = np.array([v.value if v.fixed else 0 for v in self.variables], float)
        names = pd.Index([variable.name for variable in self.variables])
        self.labels = self.knapsack.profits.columns if self.knapsack else names

    def decisions(self, X: Vector) -> Vector:
        """For each row of X, a value for each of ``labels``."""
        values = np.tile(self.fixed_values, (len(X), 1))
        values[:, self._columns >= 0] = X[:, self._columns[self._columns >= 0]]
        return values.astype(int) if self.knapsack else values

    def point_of(self, decision: Vector) -> Vector:
        x = np.zeros(self.program.columns)
        x[self._columns[self._columns >= 0]] = decision[self._columns >= 0]
        return x

    def gain(self, x: Vector) -> Vector:
        return self.program.evaluate(x)[self.rows] + self.constants

    def ends(self, x: Vector) -> tuple[Vector, Vector]:
        """The lower and the upper end of each objective."""
        if not self.has_intervals:
            scores = self.sign * self.gain(x) + 0.0
            return scores, scores.copy()
        rows = self._floors[len(self.rows) :]
        low, high = np.split(self.program.evaluate(x)[rows] - self.program.row_lower[rows], 2)
        return low, high

    def require_feasible(self, x: Vector, what: str) -> Vector:
        """x, with whole numbers rounded; or an error that names what it violates."""
        is_floor = np.isin(np.arange(self.program.rows), self._floors)
        program = replace(
            self.program.without_objective(),
            row_lower=np.where(is_floor, -np.inf, self.program.row_lower),
            linear=self.program.matrix.where(~is_floor[self.program.matrix.row]),
        )
        point = check(program, natural_units(program), x)
        if point.feasible:
            return point.x
        moved = np.nan_to_num(np.abs(point.x - x), nan=np.inf)
        if moved.max(initial=0.0) > 1e-6:
            name = self.compiled.variables[j := int(moved.argmax())].name
            raise InputError(f"{what} is not feasible: {name} cannot be {x[j]:g}.")
        excess = program.excess(program.evaluate(point.x)[:-1])
        if excess.max(initial=0.0) <= 0:
            raise InputError(f"{what} is not feasible in the model.")
        name = self.compiled.constraints[int(excess.argmax())].name
        raise InputError(f"{what} is not feasible: it breaks {name} by {excess.max():g}.")

    def maximise(
        self, w: Vector, floors: Vector | None = None, within: Program | None = None
    ) -> tuple[Vector, float]:
        """The optimal x under w, and by how much another could be better: ∞ for a local optimum.

        ``within`` may stand in for the ``constraints`` of a linear model.
        """
        floors = np.full(len(w), -np.inf) if floors is None else floors
        if self.is_linear:
            program = with_floors(within or self.constraints, self.terms, floors - self.constants)
            ours = {"highs": highs_options(program) or _FEW_HEURISTICS} if self.knapsack else {}
            solution, x, gap = self.solve_linear(program, w @ self.terms, ours)
        else:
            solution, x, gap = self.solve_model(w, floors, self.solver)
        self.require_solvable(solution, w, floors)
        if solution.status is not Status.OPTIMAL:
            raise NotOptimal(
                f"The search for the best action ended short of optimal, so it proves nothing: "
                f"{solution.message} No answer is lost; try a longer time limit or another solver.",
                solution,
            )
        return x, np.inf if solution.bound is None and solution.problem_class in LOCAL else gap

    def solve_model(
        self, w: Vector, floors: Vector, solver: SolverChoice
    ) -> tuple[Solution, Vector, float]:
        """Solve through Pyomo. If there is a point, x is that, and the gap is in w·gain."""
        best_action(self.model, self.gains, w.tolist(), at_least=np.nan_to_num(floors).tolist())
        for k in np.flatnonzero(np.isinf(floors)).tolist():
            self.model.best_action.floor[k].deactivate()
        # Where an objective has no weight, its variables may drop out, and keep these values.
        self.compiled.load(np.clip(0.0, self.program.lower, self.program.upper))
        self.solves += 1
        seconds = seconds_until(current_deadline())
        solution = solve(self.model, solver, time_limit=seconds, options=self.options)
        x = np.array([variable.value for variable in self.compiled.variables], dtype=float)
        return solution, x, _gap(solution)

    def solve_linear(
        self, program: Program, cost: Vector, ours: dict[str, dict[str, Any]], explain: bool = True
    ) -> tuple[Solution, Vector, float]:
        """As ``solve_model``, for cost·x on linear constraints, which need no compiling again.

        ``ours`` holds options by solver. If there are any, HiGHS is the default.
        """
        solver, options = self.solver, dict(self.options)
        if ours:
            options = ours.get(find_solver(solver := solver or "highs").name, {}) | options
        # Solvers' tolerances are absolute, so large coefficients make them count for less.
        factor = 1e3 / (np.abs(cost).max(initial=0.0) or 1.0)
        self.solves += 1
        settings = Settings(0.0, options, warm_start=bool(ours))
        program = program.with_objective(-factor * cost)
        solution = solve_program(program, current_deadline(), solver, settings, explain=explain)
        x = solution.point.x[: len(cost)] if solution.point else np.zeros(0)
        return solution, x, _gap(solution) / factor

    def require_solvable(self, solution: Solution, w: Vector, floors: Vector) -> None:
        """Name the cause, if a solve shows that the model itself is infeasible or unbounded."""
        if solution.status is Status.INFEASIBLE and not np.isfinite(floors).any():
            kind = "knapsack" if self.knapsack else "model"
            cause = f"The {kind} is infeasible: no action meets all of its constraints."
            raise NotOptimal(cause, solution)
        if solution.status is Status.UNBOUNDED:
            name = self.names[int(w.argmax())]
            raise NotOptimal(
                f"The model is unbounded: {name!r} can "
                f"{'fall' if name in self.minimize else 'rise'} without end. Bound it, or check "
                "whether it should be minimised or maximised.",
                solution,
            )


def with_floors(program: Program, terms: Vector, floors: Vector) -> Program:
    """With the rows ``terms @ x >= floors``, for the floors that are finite."""
    if not (used := np.isfinite(floors)).any():
        return program
    row, column = np.nonzero(terms := terms[used])
    entries = Entries(program.rows + row, column, terms[row, column])
    return program.with_rows(floors[used], np.full(len(terms), np.inf), entries)


def highs_options(program: Program) -> dict[str, Any]:
    free = np.count_nonzero(program.integer & (program.lower < program.upper))
    return BRANCH_ONLY if free <= _FEW_INTEGERS else {}


def _gap(solution: Solution) -> float:
    """By how much another point could be better. Without a bound we have the solver's word."""
    if solution.bound is None or solution.objective is None:
        return 0.0
    return abs(solution.objective - solution.bound)


def apply_decision(action: Hashable, decision: pd.Series | None, model: Any) -> None:
    """Put an action's decision into a model's variables, by name."""
    variables = {variable.name: variable for variable in model.component_data_objects(pyo.Var)}
    if decision is None or not variables.keys() >= set(decision.index):
        raise InputError(f"{action} is not an action of this model.")
    for name, value in decision.items():
        variables[name].set_value(value, skip_validation=True)
