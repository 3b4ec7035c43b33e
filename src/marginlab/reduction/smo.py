"""Sequential minimal optimization (Platt, 1998), by libsvm. Its answers are unchecked here."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from marginlab.errors import InputError, suggestion
from marginlab.solving import Vector, seconds_until

SMO = "smo"

_DEFAULTS = {"tol": 1e-6, "max_iter": 1_000_000, "shrinking": True, "cache_size": 200}
#: libsvm cannot be interrupted. An iteration takes about this long for each variable.
_SECONDS_A_VARIABLE = 4e-9


def smo_settings(options: Mapping[str, Any] | None, size: int, deadline: float) -> dict[str, Any]:
    """libsvm's options, with no more iterations than there is time for."""
    settings: dict[str, Any] = _DEFAULTS | dict(options or {})
    if unknown := sorted(settings.keys() - _DEFAULTS.keys()):
        raise InputError(f"smo has no option {unknown[0]!r}. {suggestion(unknown[0], _DEFAULTS)}")
    if not isinstance(most := settings["max_iter"], int) or most < 1:
        raise InputError(f"max_iter must be a whole number of at least 1, not {most!r}.")
    affordable = min(seconds_until(deadline) / (_SECONDS_A_VARIABLE * size) + 1, 2**31 - 1)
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
