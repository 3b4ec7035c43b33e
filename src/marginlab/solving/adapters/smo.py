"""Sequential minimal optimization (Platt, 1998), by libsvm: the dual of an SVM, such as M3."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from marginlab.errors import InputError, SolverError, suggestion

from ..programs.program import Program, Vector
from ..solution import Status
from .base import Claim, Settings

SMO = "smo"

_DEFAULTS = {"tol": 1e-6, "max_iter": 1_000_000, "shrinking": True, "cache_size": 200}
#: libsvm cannot be interrupted. An iteration takes about this long for each variable.
_SECONDS_A_VARIABLE = 4e-9


def solve(program: Program, settings: Settings) -> Claim:
    cost, balance = program.cost, program.A.toarray()[0] if program.rows == 1 else np.zeros(1)
    fits = (
        balance.min() == -balance.max() < 0
        and not np.ptp(np.abs(balance))
        and not (program.row_lower.any() or program.row_upper.any() or program.lower.any())
        and cost.min() == cost.max() < 0 < program.upper.min() <= program.upper.max() < np.inf
    )
    if not fits:
        raise SolverError(
            "smo solves only M3's form: max Σλ − ½ λᵀQλ, with Σλy = 0 and 0 ≤ λ ≤ C. Use "
            "solver=None."
        )
    labels, unit, Q = np.sign(balance), -cost[0], program.Q.toarray()
    options = smo_settings(settings.options, program.columns, settings.seconds)
    K = Q * labels * labels[:, None]
    multipliers, steps = libsvm(K, labels, program.upper / unit, **options)
    x = np.minimum(unit * multipliers, program.upper)
    free = (x > 0) & (x < program.upper)
    y = np.median(((Q @ x + cost) / balance)[free], keepdims=True) if free.any() else None
    if steps >= options["max_iter"]:
        return Claim(Status.LIMIT, f"{steps:,} iterations were not enough", x, y, iterations=steps)
    return Claim(Status.OPTIMAL, "", x, y, iterations=steps)


def smo_settings(options: Mapping[str, Any] | None, size: int, seconds: float) -> dict[str, Any]:
    """libsvm's options, with no more iterations than there is time for."""
    settings: dict[str, Any] = _DEFAULTS | dict(options or {})
    if unknown := sorted(settings.keys() - _DEFAULTS.keys()):
        raise InputError(f"smo has no option {unknown[0]!r}. {suggestion(unknown[0], _DEFAULTS)}")
    if not isinstance(most := settings["max_iter"], int) or most < 1:
        raise InputError(f"max_iter must be a whole number of at least 1, not {most!r}.")
    affordable = min(max(seconds, 0) / (_SECONDS_A_VARIABLE * size) + 1, 2**31 - 1)
    return settings | {"max_iter": min(most, int(affordable))}


def libsvm(K: Vector, labels: Vector, upper: Vector, **settings: Any) -> tuple[Vector, int]:
    """The λ that maximise Σλ − ½ ΣΣ λᵢλⱼyᵢyⱼKᵢⱼ, with Σλy = 0 and 0 ≤ λ ≤ upper; and iterations."""
    from sklearn import config_context

    as_default = settings | {"max_iter": 0} == _DEFAULTS | {"max_iter": 0}
    try:
        with config_context(assume_finite=True, skip_parameter_validation=as_default):
            machine = _machine()(kernel="precomputed", **settings).fit(K, labels > 0, upper)
    except ValueError as error:
        raise InputError(f"smo: {error}") from None
    multipliers = np.zeros(len(K))
    multipliers[machine.support_] = np.abs(machine.dual_coef_[0])
    return multipliers, int(machine.n_iter_[0])


@cache
def _machine() -> Any:
    from sklearn.svm import SVC  # slow to import, and of no use to most fits

    class Quiet(SVC):
        def _warn_from_fit_status(self) -> None:
            """The answer is checked instead. Filtering the warning would not be safe in threads."""

    return Quiet
