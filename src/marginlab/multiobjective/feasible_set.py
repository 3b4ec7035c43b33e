"""A Pyomo model with several objectives, solved by weighted-sum scalarisation."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyomo.environ as pyo

from marginlab.errors import InputError
from marginlab.preferences import current_deadline
from marginlab.solving import (
    Compiled,
    NotOptimal,
    ProblemClass,
    Settings,
    Solution,
    SolverChoice,
    Status,
    Vector,
    check,
    compile_model,
    natural_units,
    seconds_until,
    solve,
    solve_program,
    where,
)
from marginlab_models import best_action

from .objectives import Objective
from .relaxation import Relaxation


@dataclass(frozen=True)
class SolverSettings:
    solver: SolverChoice = None
    #: Seconds for a solve, unless the call that it is part of has less left.
    time_limit: float | None = None
    options: Mapping[str, Any] = field(default_factory=dict)


class FeasibleSet:
    """It changes ``model``, so give it a copy. A point x holds the values of ``variables``."""

    def __init__(
        self, model: Any, objectives: Sequence[Objective], settings: SolverSettings
    ) -> None:
        self.model, self.objectives, self.settings = model, objectives, settings
        self.sign = np.array([-1.0 if objective.minimize else 1.0 for objective in objectives])
        self.gains = [objective.gain for objective in objectives]
        self.solves = 0

        # With floors of 0, both ends of every objective are rows, which the compiler reads for us.
        ends = [o.low for o in objectives] + [o.high for o in objectives]
        zeros = [0.0] * len(ends)
        compiled = compile_model(best_action(model, ends, zeros, at_least=zeros))
        row = {id(constraint): i for i, constraint in enumerate(compiled.constraints)}
        self._rows = np.array([row[id(floor)] for floor in model.best_action.floor.values()])
        self._compiled, program = compiled, compiled.program
        self._constants = -program.row_lower[self._rows]
        self.variables = compiled.variables
        is_floor = np.isin(np.arange(program.rows), self._rows)
        self._constraints = replace(
            program.without_objective(),
            row_lower=np.where(is_floor, -np.inf, program.row_lower),
            linear=where(program.matrix, ~is_floor[program.matrix.row]),
        )

        #: Where everything is linear, the model is compiled once and only its objective changes.
        self.relaxation: Relaxation | None = None
        self.curved = bool(len(np.setdiff1d(program.curved_rows, [program.rows])))
        if not self.curved and not program.ordered_sets and program.columns:
            terms = program.matrix.csr(program.rows, program.columns)[self._rows].toarray()
            self._coefficients = self.sign[:, None] * sum(np.split(terms, 2)) / 2
            self._offsets = self.sign * sum(np.split(self._constants, 2)) / 2
            self.relaxation = Relaxation(self._constraints, self._coefficients, self._offsets)

    def ends(self, x: Vector) -> tuple[Vector, Vector]:
        """The lower and the upper end of each objective."""
        low, high = np.split(self._compiled.program.evaluate(x)[self._rows] + self._constants, 2)
        return low, high

    def gain(self, x: Vector) -> Vector:
        return self.sign * sum(self.ends(x)) / 2

    def maximise(self, w: Vector, reached: float = -np.inf) -> tuple[Vector | None, float]:
        """The x with the largest w·gain, and an upper bound on that; infinite for a local optimum.

        ``reached`` is the value of a known action. x is None if the relaxation shows that nothing
        beats it.
        """
        if self.relaxation is None:
            return self._solve(w)
        program = self._constraints
        if program.integer.any() and reached > -np.inf:
            if (upper_bound := self.relaxed(w)) <= reached + 1e-11:
                return None, upper_bound
            program = self.relaxation.narrowed(w, reached)
        # Solvers' tolerances are absolute, so large coefficients make them count for less.
        weighted = w @ self._coefficients
        factor = 1e3 / (np.abs(weighted).max() or 1.0)
        self.solves += 1
        solution = solve_program(
            program.with_objective(-factor * weighted),
            current_deadline(self.settings.time_limit),
            self.settings.solver,
            Settings(0.0, self.settings.options),
        )
        x, slack = _optimum(solution)
        return x, float(weighted @ x + w @ self._offsets + slack / factor)

    def relaxed(self, w: Vector) -> float:
        if self.relaxation is None or not self._constraints.integer.any():
            return np.inf
        return self.relaxation.solve(w, current_deadline(self.settings.time_limit))

    def improve(self, x: Vector, w: Vector) -> Vector:
        """The best point under w > 0 among those that are no worse than x on any objective."""
        gain = self.gain(x)
        return self._solve(w, gain - 1e-14 * np.abs(gain))[0]

    def _solve(self, w: Vector, at_least: Any = None) -> tuple[Vector, float]:
        # Where an objective has no weight, its variables may drop out, and keep these values.
        program = self._constraints
        self._compiled.load(np.clip(0.0, program.lower, program.upper))
        best_action(self.model, self.gains, w.tolist(), at_least=at_least)
        settings = self.settings
        self.solves += 1
        seconds = seconds_until(current_deadline(settings.time_limit))
        solution = solve(self.model, settings.solver, time_limit=seconds, options=settings.options)
        slack = _optimum(solution)[1]
        x = np.array([variable.value for variable in self.variables], dtype=float)
        return x, float(w @ self.gain(x) + slack)

    def require_feasible(self, x: Vector, what: str) -> Vector:
        """x, with whole numbers rounded; or an error that names what it violates."""
        program = self._constraints
        point = check(program, natural_units(program), x)
        if point.feasible:
            return point.x
        moved = np.nan_to_num(np.abs(point.x - x), nan=np.inf)
        if moved.max(initial=0.0) > 1e-6:
            j = int(moved.argmax())
            raise InputError(
                f"{what} is not feasible: {self.variables[j].name} cannot be {x[j]:g}."
            )
        values = program.evaluate(point.x)[:-1]
        excess = np.maximum(program.row_lower - values, values - program.row_upper)
        if excess.max(initial=0.0) <= 0:
            raise InputError(f"{what} is not feasible in the model.")
        name = self._compiled.constraints[int(excess.argmax())].name
        raise InputError(f"{what} is not feasible: it breaks {name} by {excess.max():g}.")

    def declared(self) -> tuple[list[Any], Any]:
        return declared_variables(self._compiled)


def declared_variables(compiled: Compiled) -> tuple[list[Any], Any]:
    """The variables that matter, in the model's order, and their columns; −1 if fixed."""
    variables = list(compiled.model.component_data_objects(pyo.Var))
    columns = compiled.columns_of(variables)
    used = (columns >= 0) | np.array([variable.fixed for variable in variables], dtype=bool)
    return [v for v, keep in zip(variables, used, strict=True) if keep], columns[used]


def apply_decision(action: Hashable, decision: pd.Series | None, model: Any) -> None:
    """Put an action's decision into a model's variables, by name."""
    variables = {variable.name: variable for variable in model.component_data_objects(pyo.Var)}
    if decision is None or not variables.keys() >= set(decision.index):
        raise InputError(f"{action} is not an action of this model.")
    for name, value in decision.items():
        variables[name].set_value(value, skip_validation=True)


def _optimum(solution: Solution) -> tuple[Vector, float]:
    """A solution's point, and by how much another could still be better."""
    if solution.status in (Status.INFEASIBLE, Status.UNBOUNDED):
        solution.require_optimal("the model")
    if solution.status is not Status.OPTIMAL:
        raise NotOptimal(
            f"The search for the best action ended short of optimal, so it proves nothing: "
            f"{solution.message} No answer is lost; try a longer time limit or another solver.",
            solution,
        )
    assert solution.point is not None and solution.objective is not None
    if solution.bound is not None:
        return solution.point.x, abs(solution.objective - solution.bound)
    # Without a bound we have the solver's word, which is for a global optimum in these classes.
    local = solution.problem_class in (ProblemClass.NLP, ProblemClass.MINLP)
    return solution.point.x, np.inf if local else 0.0
