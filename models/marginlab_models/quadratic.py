"""The parts of a dual such as M3, which the driver can take as arrays: multipliers and forms."""

from __future__ import annotations

from operator import mul
from typing import Any

import numpy as np
import pyomo.environ as pyo
from numpy.typing import ArrayLike
from scipy import sparse

from .data import Matrix, Vector, dot
from .deferred import Part, unbuilt_part
from .errors import InputError, LimitError

#: A form has a term for each two variables, and this many take 3.5 GB.
MAX_QUADRATIC_VARIABLES = 7_000


def add_multipliers(model: pyo.Block, upper: ArrayLike) -> pyo.Var:
    """Add the variable ``model.multiplier``, with 0 ≤ λⱼ ≤ upperⱼ for j in ``model.J``."""
    part = Multipliers(model, np.array(upper, dtype=float))
    if part.upper.ndim != 1 or not (part.upper >= 0).all():
        raise InputError("upper must hold a bound of 0 or more for each multiplier.")
    model.J = pyo.RangeSet(0, len(part.upper) - 1)
    return part.add("multiplier", pyo.Var(model.J, bounds=lambda _, j: (0, part.upper.item(j))))


def linear_form(variable: pyo.Var, factors: ArrayLike = 1.0) -> Any:
    """Σⱼ fⱼxⱼ over an indexed variable."""
    f = np.full(_size(variable), factors, dtype=float)
    if isinstance(part := unbuilt_part(variable), Multipliers):
        part.forms.append(f)
        return part.expression(lambda: dot(f.tolist(), variable.values()))
    return dot(f.tolist(), variable.values())


def quadratic_form(
    model: pyo.Block, K: Any, variable: pyo.Var, *, factors: ArrayLike | None = None
) -> Any:
    """Σᵢ Σⱼ (fᵢxᵢ) Kᵢⱼ (fⱼxⱼ) over an indexed variable, for a symmetric K. By default f is 1."""
    form = QuadraticForm(model, K, variable, factors)
    if form.built:
        form.check_size()
    return form.expression(form.written_out)


class Multipliers(Part):
    """The variable that ``add_multipliers`` adds, and the linear forms in it."""

    def __init__(self, block: Any, upper: Vector) -> None:
        super().__init__(block)
        self.upper = upper
        #: For each placeholder, the factors of the linear form that it stands for.
        self.forms: list[Vector] = []


class QuadraticForm(Part):
    """What one call of ``quadratic_form`` was given."""

    def __init__(self, block: Any, K: Any, variable: Any, factors: Any) -> None:
        super().__init__(block)
        size = _size(variable)
        # The builder may go on to change its array.
        is_read_only = isinstance(K, np.ndarray) and not K.flags.writeable
        self.K = K if self.built or is_read_only else np.array(K, dtype=float)
        self.factors: Vector = np.ones(size) if factors is None else np.array(factors, dtype=float)
        self.variable = variable
        if np.shape(K) != (size, size) or self.factors.shape != (size,):
            raise InputError(f"A form in {size} variables needs a {size} × {size} matrix.")

    def check_size(self) -> None:
        check_quadratic_size(len(self.factors))

    def written_out(self) -> Any:
        x, K, f = list(self.variable.values()), np.asarray(self.K), self.factors
        # Each pair i < j is written once, and the diagonal as it is.
        upper = sparse.csr_array((np.triu(K) + np.triu(K.T, 1)) * f * f[:, None])
        return pyo.quicksum(map(mul, x, Matrix(upper, range(len(x))).times(x)))


def _size(variable: Any) -> int:
    if getattr(variable, "ctype", None) is not pyo.Var:
        raise InputError(f"A form needs an indexed Pyomo variable, not {type(variable).__name__}.")
    part = unbuilt_part(variable)
    return len(part.upper if isinstance(part, Multipliers) else variable)


def check_quadratic_size(variables: int) -> None:
    if variables > MAX_QUADRATIC_VARIABLES:
        raise LimitError(
            f"A dense quadratic is limited to {MAX_QUADRATIC_VARIABLES:,} variables, and this one "
            f"needs {variables:,}. Use M2 of a lower order, or a sample of the records."
        )
