"""Clarabel: LP, convex QP, and second-order cones, and other convex terms written as cones."""

import threading
import time
from functools import cache
from typing import Any

import clarabel
import numpy as np

from marginlab_models import check_time

from ..programs.effort import iteration_seconds
from ..programs.forms import Forms, distinct, stacked
from ..programs.problem_class import compressed, convex_side
from ..programs.program import (
    Entries,
    Entropies,
    Exponentials,
    Powers,
    Program,
    Vector,
    joined,
    totals,
    where,
)
from ..runtime import interruptible
from ..solution import Status
from .base import Claim, Settings, bad_option, set_attributes

_STATUS = {
    "Solved": Status.OPTIMAL,
    "PrimalInfeasible": Status.INFEASIBLE,
    "DualInfeasible": Status.UNBOUNDED,
    "MaxIterations": Status.LIMIT,
    "MaxTime": Status.LIMIT,
    "InsufficientProgress": Status.INACCURATE,
}
_DEFAULTS = {"tol_gap_abs": 1e-11, "tol_gap_rel": 1e-10, "tol_feas": 1e-10, "max_threads": 1}
#: Cones stall before those tolerances, and the polish supplies the last digits.
_CONIC = {"tol_gap_abs": 1e-9, "tol_gap_rel": 1e-8, "tol_feas": 1e-8}
#: Shorter steps keep the iterates central, which power and exponential cones need.
_CAUTIOUS = {"max_step_fraction": 0.8, "min_switch_step_length": 1e-2, "max_iter": 400}
#: With iterations of fewer seconds, a solve is over before Ctrl-C would be missed.
_SHORT_ITERATION = 0.01
#: An eigendecomposition cannot be interrupted, so one that would end late is not begun.
_CUBED_SIZE_A_SECOND = 1e10


def solve(program: Program, settings: Settings) -> Claim:
    options = clarabel.DefaultSettings()
    limits = {"time_limit": float(settings.seconds), "verbose": settings.verbose}
    ours = _DEFAULTS | (
        _CAUTIOUS if settings.cautious else _CONIC if len(program.cones.row) else {}
    )
    set_attributes("clarabel", options, {**ours, **limits, **settings.options})
    form = _ConicForm(program)
    arrays = form.arrays()

    start = time.perf_counter()
    stop = threading.Event()
    is_long = program.nonzeros > 5000 and iteration_seconds(program) > _SHORT_ITERATION

    def run() -> Any:
        try:
            solver = clarabel.DefaultSolver(*arrays, options)
        except Exception:
            for name, value in settings.options.items():
                raise bad_option("clarabel", name, value) from None
            raise
        if is_long:
            solver.set_termination_callback(lambda _: stop.is_set())
        return solver.solve()

    answer = interruptible(run, cancel=stop.set) if is_long else run()
    seconds = time.perf_counter() - start
    with np.errstate(invalid="ignore"):  # a breakdown can leave infinite duals
        x, y = np.fromiter(answer.x, float, program.columns), form.row_duals(answer.z)
    outcome = str(answer.status)
    status = _STATUS.get(outcome.removeprefix("Almost"), Status.ERROR)
    return Claim(status, outcome, x, y, None, answer.iterations, seconds)


class _ConicForm:
    """The program as affine functions Mx + h that lie in cones.

    Each curved term is replaced by a new variable t, and a cone says that t is at least the term.
    """

    def __init__(self, program: Program) -> None:
        self.program = program
        self.width = program.columns
        self.linear = [program.linear]
        self.blocks: list[tuple[Entries, Vector]] = []
        self.cones: list[Any] = []
        for terms in program.curves:
            self._add_curves(terms)
        if (program.products.row < program.rows).any():
            self._add_quadratics()

        self.lower = np.concatenate([program.row_lower, program.lower])
        self.upper = np.concatenate([program.row_upper, program.upper])
        equal, conic = self.lower == self.upper, np.zeros(len(self.lower), bool)
        conic[program.cones.row] = True
        self.limits = [
            (equal & ~conic, 1.0, self.lower),
            (~equal & np.isfinite(self.lower), 1.0, self.lower),
            (~equal & np.isfinite(self.upper), -1.0, self.upper),
            (conic, 1.0, self.lower),
        ]

    def _add_curves(self, terms: Powers | Exponentials | Entropies) -> None:
        k, ones = np.arange(len(terms.row)), np.ones(len(terms.row))
        t, self.width, h = self.width + k, self.width + len(k), np.zeros((len(k), 3))
        self.linear.append(Entries(terms.row, t, terms.value))
        if isinstance(terms, Powers):  # t ≥ xᑫ is (t, 1, x) in the power cone with α = 1/q
            parts, h[:, 1] = [Entries(3 * k, t, ones), Entries(3 * k + 2, terms.column, ones)], 1
            self.cones += [clarabel.PowerConeT(1 / q) for q in terms.exponent.tolist()]
        elif isinstance(terms, Exponentials):  # t ≥ exp(rate · x) is (rate · x, 1, t) in its cone
            parts = [Entries(3 * k, terms.column, terms.rate), Entries(3 * k + 2, t, ones)]
            h[:, 1] = 1
        else:  # t ≥ x · log(rate · x) is (−t, x, 1 / rate) in the exponential cone
            parts = [Entries(3 * k, t, -ones), Entries(3 * k + 1, terms.column, ones)]
            h[:, 2] = 1 / terms.rate
        if not isinstance(terms, Powers):
            self.cones += [clarabel.ExponentialConeT()] * len(k)
        self.blocks.append((joined(parts), h.ravel()))

    def _add_quadratics(self) -> None:
        """For each quadratic row: t ≥ ‖Fx‖² is (t + 1, t − 1, 2Fx) in the second-order cone."""
        program, side = self.program, convex_side(self.program)
        row, first, second, value = where(program.products, program.products.row < program.rows)
        rows, crossed = np.unique(row), np.unique(row[first != second])
        t, ones, plain = (
            self.width + np.arange(len(rows)),
            np.ones(len(rows)),
            ~np.isin(row, crossed),
        )
        keys, slot = distinct((row * program.columns + first)[plain])
        owner, column = np.divmod(keys, program.columns)
        root = np.sqrt(np.maximum(totals(slot, (side[row] * value)[plain], len(keys)), 0))
        parts = [Forms.in_one_variable(rows, sign * ones, t, ones) for sign in (1, -1)]
        parts.append(Forms.in_one_variable(owner, np.zeros(len(keys)), column, 2 * root))
        for k in crossed.tolist():
            used, P = compressed(program.curvature(k), program.columns)
            check_time(len(used) ** 3 / _CUBED_SIZE_A_SECOND)
            values, vectors = np.linalg.eigh(side[k] * P.dense(len(used), len(used)) / 2)
            F = 2 * (vectors * np.sqrt(np.maximum(values, 0))).T
            i, j = F.nonzero()
            parts.append(Forms(np.full(len(F), k), np.zeros(len(F)), Entries(i, used[j], F[i, j])))
        owner, constant, terms = stacked(parts)
        order = owner.argsort(kind="stable")
        self.width += len(rows)
        self.linear.append(Entries(rows, t, side[rows].astype(float)))
        self.blocks.append((terms._replace(row=order.argsort()[terms.row]), constant[order]))
        self.cones += map(cache(clarabel.SecondOrderConeT), np.bincount(owner)[rows].tolist())

    def arrays(self) -> tuple[Any, ...]:
        m, n = self.program.rows, self.program.columns
        linear = joined(self.linear)
        cost = linear.where(linear.row == m)
        bounds = Entries(m + np.arange(n), np.arange(n), np.ones(n))
        rows = joined([linear.where(linear.row < m), bounds])
        blocks = []
        for chosen, sign, limit in self.limits:
            row, column, value = rows.where(chosen[rows.row])
            entries = Entries((np.cumsum(chosen) - 1)[row], column, sign * value)
            blocks.append((entries, -sign * limit[chosen]))
        equal, above, below, _ = (len(h) for _, h in blocks)
        sizes = np.unique(self.program.cones.head, return_counts=True)[1].tolist()
        cones = [clarabel.ZeroConeT(equal), clarabel.NonnegativeConeT(above + below)]
        cones += [*map(cache(clarabel.SecondOrderConeT), sizes), *self.cones]

        blocks += self.blocks
        starts = np.cumsum([0, *(len(h) for _, h in blocks)])
        M = joined([M._replace(row=M.row + s) for (M, _), s in zip(blocks, starts, strict=False)])
        P = self.program.curvature(m)
        return (
            P.where(P.row <= P.column).csc(self.width, self.width),
            totals(cost.column, cost.value, self.width),
            M._replace(value=-M.value).csc(starts[-1], self.width),
            np.concatenate([h for _, h in blocks]),
            cones,
        )

    def row_duals(self, duals: list[float]) -> Vector:
        z, y, start = np.fromiter(duals, float, len(duals)), np.zeros(len(self.lower)), 0
        for chosen, sign, _ in self.limits:
            y[chosen] += sign * z[start : start + chosen.sum()]
            start += chosen.sum()
        return y[: self.program.rows]
