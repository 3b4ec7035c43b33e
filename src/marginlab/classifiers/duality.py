"""M3's multipliers judged by the primal: b from the KKT conditions, the gap, and SMO."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.svm import SVC

from marginlab.errors import InputError, suggestion
from marginlab.solving import (
    TOLERANCE,
    LinearGram,
    NotOptimal,
    ProblemClass,
    Solution,
    Status,
    seconds_until,
)
from marginlab_models.data import Vector

from .labels import as_input_errors
from .records import Records

_SMO_OPTIONS = {"tol": 1e-6, "max_iter": 1_000_000, "shrinking": True, "cache_size": 200}


def best_b(scores: Vector, records: Records) -> float:
    """The b that minimises Σ c max(0, 1 − y(score − b)); the middle one, where several do.

    The slope in b starts at minus the weight of the side −1, and rises by cⱼ at each scoreⱼ − yⱼ.
    """
    kinks = scores - records.y
    order = np.argsort(kinks)
    slope = np.cumsum(records.weights[order]) - records.weights[records.y < 0].sum()
    flat = 1e-12 * records.weights.sum()
    ends = np.minimum(np.searchsorted(slope, [-flat, flat]), len(order) - 1)
    return float(kinks[order[ends]].mean())


@dataclass(frozen=True)
class Certificate:
    """Multipliers, and the two objectives that enclose the optimum."""

    multipliers: Vector
    b: float
    dual: float
    primal: float
    violation: float

    @property
    def gap(self) -> float:
        return abs(self.primal - self.dual) / self.primal

    @property
    def proved(self) -> bool:
        return max(self.gap, self.violation) <= TOLERANCE


def certify(K: Vector | LinearGram, records: Records, C: float, multipliers: Vector) -> Certificate:
    """Check multipliers against M2's objective.

    A large C magnifies rounding in them, and libsvm keeps K in single precision. So where the
    check fails, the records on the margin are put exactly on it, and the check is repeated.
    """
    y, upper = records.y, C * records.weights
    lam = np.clip(multipliers, 0.0, upper)
    best = None
    for _ in range(3):
        scores = K @ (lam * y)
        b, half_square = best_b(scores, records), lam * y @ scores / 2
        primal = half_square + upper @ np.maximum(0.0, 1 - y * (scores - b))
        found = Certificate(
            lam, b, lam.sum() - half_square, primal, abs(lam @ y) / (lam.sum() or 1)
        )
        if best is None or found.proved or found.gap < best.gap:
            best = found
        if best.proved:
            break
        free = np.flatnonzero((lam > 1e-9 * lam.max()) & (lam < upper * (1 - 1e-9)))
        block = K.among(free) if isinstance(K, LinearGram) else K[np.ix_(free, free)]
        system = np.pad(block, (0, 1), constant_values=1.0)
        system[np.diag_indices(len(system))] *= 1 + 1e-13
        system[-1, -1] = -1e-13
        step = np.linalg.solve(system, np.r_[y[free] - scores[free] + b, -lam @ y])
        lam = lam.copy()
        lam[free] = np.clip(lam[free] + y[free] * step[:-1], 0.0, upper[free])
    assert best is not None
    return best


class _Libsvm(SVC):
    def _warn_from_fit_status(self) -> None:
        """The answer is checked instead. Filtering the warning would not be safe in threads."""


def libsvm(K: Vector, records: Records, C: float, **options: Any) -> tuple[Vector, int]:
    """M3's multipliers as libsvm leaves them, unchecked, and its number of iterations."""
    with config_context(assume_finite=True):
        machine = _Libsvm(kernel="precomputed", C=C, **options).fit(K, records.y, records.weights)
    multipliers = np.zeros(len(K))
    multipliers[machine.support_] = np.abs(machine.dual_coef_[0])
    return multipliers, int(machine.n_iter_[0])


def solve_by_smo(
    K: Vector, records: Records, C: float, options: Mapping[str, Any] | None, deadline: float
) -> tuple[Certificate, Solution]:
    """M3 by sequential minimal optimization, as the paper proposes, and checked."""
    start, settings = time.monotonic(), _SMO_OPTIONS | dict(options or {})
    for name in settings.keys() - _SMO_OPTIONS.keys():
        raise InputError(f"smo has no option {name!r}. {suggestion(name, _SMO_OPTIONS)}")
    # libsvm cannot be interrupted. An iteration takes a few nanoseconds a record.
    affordable = min(seconds_until(deadline) / (4e-9 * len(K)) + 1, 2**31 - 1)
    if not isinstance(most := settings["max_iter"], int) or most < 1:
        raise InputError(f"max_iter must be a whole number of at least 1, not {most!r}.")
    settings["max_iter"] = min(most, int(affordable))
    with as_input_errors():
        multipliers, iterations = libsvm(K, records, C, **settings)
    in_solver = time.monotonic() - start

    found = certify(K, records, C, multipliers)
    stopped = Status.LIMIT if iterations >= settings["max_iter"] else Status.INACCURATE
    status = Status.OPTIMAL if found.proved else stopped
    solution = Solution(
        status,
        "smo",
        ProblemClass.QP,
        objective=float(found.dual),
        bound=float(found.primal),
        violation=float(found.violation),
        gap=float(found.gap),
        iterations=iterations,
        seconds=time.monotonic() - start,
        solver_seconds=in_solver,
        attempts=(("smo", status),),
    )
    if not found.proved:
        raise NotOptimal(
            f"SMO (libsvm) did not converge at C = {C:g}: after {iterations:,} iterations the "
            f"relative gap is {found.gap:.1e}, and at most {TOLERANCE:g} is accepted. "
            "Use solver='piqp', an interior-point solver, which a large C does not slow.",
            solution,
        )
    return found, solution
