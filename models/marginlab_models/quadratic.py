"""``quadratic_form``: a dense quadratic, which the driver can take as a matrix."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyomo.environ as pyo
from numpy.typing import ArrayLike

from .data import Vector, dot, paused_collector
from .deadline import check_time
from .deferred import Part
from .errors import InputError, LimitError

#: A form has a term for each two variables, and this many take 3.5 GB.
MAX_QUADRATIC_VARIABLES = 7_000


def quadratic_form(
    model: pyo.Block, K: Any, variables: Iterable[Any], *, factors: ArrayLike | None = None
) -> Any:
    """Σᵢ Σⱼ (fᵢxᵢ) Kᵢⱼ (fⱼxⱼ) for a symmetric K. The ``factors`` f are 1 by default."""
    form = QuadraticForm(model, K, list(variables), factors)
    if form.built:
        form.check_size()
    return form.expression(form.written_out)


class QuadraticForm(Part):
    def __init__(self, block: Any, K: Any, variables: list[Any], factors: Any) -> None:
        super().__init__(block)
        size = len(variables)
        self.K = K if self.built or is_read_only(K) else np.array(K, dtype=float)
        self.factors: Vector = np.ones(size) if factors is None else np.array(factors, dtype=float)
        self.variables = variables
        if np.shape(K) != (size, size) or self.factors.shape != (size,):
            raise InputError(f"A form in {size} variables needs a {size} × {size} matrix.")

    def check_size(self) -> None:
        check_quadratic_size(len(self.variables))

    def written_out(self) -> Any:
        x, f, K, terms = self.variables, self.factors, np.asarray(self.K), []
        with paused_collector():
            for i in range(len(x)):
                check_time()
                # Each pair i < j is written once, and the diagonal as it is.
                row = (K[i, i:] + K[i:, i]) * f[i:] * f[i]
                row[0] /= 2
                terms.append(x[i] * dot(row.tolist(), x[i:]))
            return pyo.quicksum(terms)


def is_read_only(K: Any) -> bool:
    return isinstance(K, np.ndarray) and not K.flags.writeable


def check_quadratic_size(variables: int) -> None:
    if variables > MAX_QUADRATIC_VARIABLES:
        raise LimitError(
            f"A dense quadratic is limited to {MAX_QUADRATIC_VARIABLES:,} variables, and this one "
            f"needs {variables:,}. Use M2 of a lower order, or a sample of the records."
        )
