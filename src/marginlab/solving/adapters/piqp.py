"""PIQP: an interior-point solver for LP and convex QP."""

from typing import Any

import numpy as np
import piqp

from ..programs.effort import factorisation_seconds
from ..programs.program import Entries, Mask, Program
from ..solution import Status
from . import piqp_call
from .base import Claim, Settings, set_attributes
from .isolated import in_process, killable

_STATUS = {
    "PIQP_SOLVED": Status.OPTIMAL,
    "PIQP_PRIMAL_INFEASIBLE": Status.INFEASIBLE,
    "PIQP_DUAL_INFEASIBLE": Status.UNBOUNDED,
    "PIQP_MAX_ITER_REACHED": Status.LIMIT,
}
_DEFAULTS = {
    "eps_abs": 1e-10,
    "eps_rel": 1e-10,
    "eps_duality_gap_abs": 1e-10,
    "eps_duality_gap_rel": 1e-10,
    "max_iter": 120,
}
#: PIQP factorises without pivoting. With free variables and equations, its usual regularisation
#: of 1e-10 can lose every digit near the optimum. A larger one is proximal, so it adds no bias.
_CAUTIOUS = {
    "reg_lower_limit": 1e-7,
    "reg_finetune_lower_limit": 1e-7,
    "iterative_refinement_always_enabled": True,
}
#: The longest that a solve may keep this process from seeing Ctrl-C.
_LONGEST_BLOCK = 5.0


def solve(program: Program, settings: Settings) -> Claim:
    set_attributes("piqp", piqp.SparseSolver().settings, settings.options)
    ours = _DEFAULTS | _CAUTIOUS if settings.cautious else _DEFAULTS
    options: dict[str, Any] = {**ours, "verbose": settings.verbose, **settings.options}
    dense_seconds, sparse_seconds = factorisation_seconds(program)
    dense = dense_seconds < sparse_seconds and "kkt_solver" not in options
    equal = program.row_lower == program.row_upper
    unequal = ~equal & (np.isfinite(program.row_lower) | np.isfinite(program.row_upper))
    arguments = dense, _arrays(program, equal, unequal, dense), options

    # PIQP has no time limit and never yields to Python, so only ending its process can stop it.
    expected = 30 * min(dense_seconds, sparse_seconds)
    if killable.is_set() or expected < min(settings.seconds / 4, _LONGEST_BLOCK):
        answer = piqp_call.call(*arguments)
    elif isinstance(answer := in_process(piqp_call.__file__, arguments, settings), Claim):
        return answer

    y = np.zeros(program.rows)
    y[equal], y[unequal] = answer["equality_duals"], answer["inequality_duals"]
    status = _STATUS.get(answer["status"], Status.ERROR)
    message = answer["status"].removeprefix("PIQP_").replace("_", " ").lower()
    return Claim(status, message, answer["x"], y, None, answer["iterations"], answer["seconds"])


def _arrays(program: Program, equal: Mask, unequal: Mask, dense: bool) -> tuple[Any, ...]:
    def matrix(entries: Entries, rows: int) -> Any:
        if dense:
            return Entries(entries.column, entries.row, entries.value).dense(n, rows).T
        return entries.csc(rows, n)

    def rows_of(chosen: Mask) -> Any:
        if not chosen.any():
            return None
        A = program.matrix
        if not chosen.all():
            A = A.where(chosen[A.row])
            A = A._replace(row=(np.cumsum(chosen) - 1)[A.row])
        return matrix(A, int(chosen.sum()))

    n = program.columns
    limits = program.row_lower[unequal], program.row_upper[unequal]
    return (
        matrix(program.curvature(program.rows), n),
        program.cost,
        rows_of(equal),
        program.row_lower[equal] if equal.any() else None,
        rows_of(unequal),
        *(limits if unequal.any() else (None, None)),
        program.lower,
        program.upper,
    )
