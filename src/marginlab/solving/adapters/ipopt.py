"""Ipopt through cyipopt, with our own derivatives: any smooth continuous program.

Pyomo's ``cyipopt`` interface needs a library that no install ships, and can end the process.
"""

import threading
import time
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any

import cyipopt
import numpy as np
from pyomo.common.tee import capture_output

from ..programs.program import Entries, Program, Vector, totals
from ..solution import Status
from .base import Claim, Settings, bad_option
from .external import silenced

_STATUS = {
    **dict.fromkeys([0, 1, 6], Status.OPTIMAL),
    **dict.fromkeys([5, -1, -4, -5], Status.LIMIT),
    2: Status.INFEASIBLE,
    3: Status.INACCURATE,
    4: Status.UNBOUNDED,
}
_DEFAULTS = {
    "sb": "yes",
    "option_file_name": "",
    "tol": 1e-10,
    "compl_inf_tol": 1e-10,
    # Rounding in the objective can keep the line search from ever reaching ``tol``.
    "acceptable_tol": 1e-8,
    "acceptable_compl_inf_tol": 1e-10,
    "acceptable_iter": 2,
    "max_iter": 1000,
    "mu_strategy": "adaptive",
    # Relaxed bounds would let u go below 0, where u ** q is undefined.
    "bound_relax_factor": 0.0,
    # MUMPS's weighted matching can end the process when a row of the Hessian holds only zeros.
    "mumps_permuting_scaling": 0,
}
_CAUTIOUS = {"mu_strategy": "monotone"}
#: MUMPS, Ipopt's linear solver, keeps global state.
_ONE_AT_A_TIME = threading.Lock()


def solve(program: Program, settings: Settings) -> Claim:
    n, m = program.columns, program.rows
    given = np.full(n, np.nan) if program.start is None else program.start
    # Away from 0 and unequal, since kinks and saddles tend to sit at symmetric points.
    x = np.where(np.isnan(given), np.linspace(0.5, 1, n), given)
    if settings.cautious:
        # The first start led nowhere, so this one lies in another direction from 0.
        x = np.random.default_rng(0).uniform(-2, -0.5, n) * np.where(x, np.sign(x), 1)
    x = np.clip(x, program.lower, program.upper)
    # Without an inequality there is no barrier, and adapting its weight only costs time.
    has_barrier = np.isfinite([program.lower, program.upper]).any()
    has_barrier |= (program.row_lower < program.row_upper).any()
    ours = _DEFAULTS | _CAUTIOUS if settings.cautious or not has_barrier else _DEFAULTS
    with _ONE_AT_A_TIME, np.errstate(all="ignore"):
        callbacks = _Callbacks(program, x, settings.seconds)
        problem = cyipopt.Problem(
            n, m, callbacks, program.lower, program.upper, program.row_lower, program.row_upper
        )
        for name, value in {"print_level": 5 * settings.verbose, **ours}.items():
            problem.add_option(name, value)
        for name, value in settings.options.items():
            _set_option(problem, name, value)
        start = time.perf_counter()
        try:
            x, info = problem.solve(x)
        finally:
            problem.close()
        seconds = time.perf_counter() - start

    code = info["status"]
    message = "time limit reached" if code == 5 else info["status_msg"].decode().rstrip(".")
    status = _STATUS.get(code, Status.ERROR)
    # Ipopt adds its multipliers to the objective, so they have the opposite sign to ours.
    return Claim(status, message, x, -info["mult_g"], None, callbacks.iterations, seconds)


def _set_option(problem: Any, name: str, value: Any) -> None:
    # Ipopt prints its complaints about an option whatever its print level.
    with silenced(), capture_output(capture_fd=True):
        for typed in (value, float(value)) if isinstance(value, int) else (value,):
            try:
                problem.add_option(name, typed)
                return
            except TypeError:
                continue
    raise bad_option("ipopt", name, value)


def _finite(derivatives: Vector) -> Vector:
    """Tell Ipopt of an undefined derivative, which it would otherwise pass on to MUMPS."""
    if not np.isfinite(derivatives).all():
        raise cyipopt.CyIpoptEvaluationError
    return derivatives


def _last_result(function: Callable[[Vector], Vector]) -> Callable[[Vector], Vector]:
    """Ipopt asks for the objective and for the rows at the same point, one after the other."""
    cached = lru_cache(1)(lambda point: function(np.frombuffer(point)))
    return lambda x: cached(x.tobytes())


class _Callbacks:
    """The functions that Ipopt calls. Derivatives in the same place are added up first."""

    def __init__(self, program: Program, x: Vector, seconds: float) -> None:
        self.deadline, self.iterations = time.monotonic() + seconds, 0
        n, m = program.columns, program.rows
        # The linear part never changes, so only the rest is differentiated each time.
        self.linear, self.cost = program.linear.csr(m + 1, n), program.cost
        self.program = replace(program, linear=Entries())
        self.values = _last_result(lambda x: self.linear @ x + self.program.evaluate(x))
        self.slopes = _last_result(lambda x: _finite(self.program.jacobian(x).value))
        A, J, H = program.matrix, self.program.jacobian(x), self.program.hessian(x, np.ones(m + 1))
        self.in_rows, self.in_triangle = J.row < m, H.row >= H.column
        self.objective_columns = J.column[~self.in_rows]
        keys = np.append(A.row * n + A.column, (J.row * n + J.column)[self.in_rows])
        self.J_places, slot = np.unique(keys, return_inverse=True)
        self.J_linear = totals(slot[: len(A.row)], A.value, len(self.J_places))
        self.J_slot = slot[len(A.row) :]
        keys = (H.row * n + H.column)[self.in_triangle]
        self.H_places, self.H_slot = np.unique(keys, return_inverse=True)

    def objective(self, x: Vector) -> float:
        return float(self.values(x)[-1])

    def constraints(self, x: Vector) -> Vector:
        return self.values(x)[:-1]

    def gradient(self, x: Vector) -> Vector:
        return self.cost + totals(self.objective_columns, self.slopes(x)[~self.in_rows], len(x))

    def jacobianstructure(self) -> tuple[Any, Any]:
        return np.divmod(self.J_places, self.program.columns)

    def jacobian(self, x: Vector) -> Vector:
        return self.J_linear + totals(self.J_slot, self.slopes(x)[self.in_rows], len(self.J_places))

    def hessianstructure(self) -> tuple[Any, Any]:
        return np.divmod(self.H_places, self.program.columns)

    def hessian(self, x: Vector, multipliers: Vector, objective_factor: float) -> Vector:
        values = self.program.hessian(x, np.append(multipliers, objective_factor)).value
        return _finite(totals(self.H_slot, values[self.in_triangle], len(self.H_places)))

    def intermediate(self, _mode: int, iteration: int, *_: Any) -> bool:
        self.iterations = iteration
        return time.monotonic() < self.deadline
