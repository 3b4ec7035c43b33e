"""Values and derivatives of general nonlinear terms, from Pyomo's own expressions.

This stands in for the ASL library, which no pip or conda install ships.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyomo.core.expr.calculus.diff_with_pyomo import reverse_sd
from pyomo.core.expr.numvalue import is_constant

from marginlab_models import check_time


@dataclass(eq=False)
class SymbolicTerm:
    row: int
    expression: Any
    variables: list[Any]
    columns: NDArray[np.intp]

    def moved(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> SymbolicTerm:
        return replace(self, row=int(rows[self.row]), columns=columns[self.columns])

    def value(self, x: NDArray[np.float64]) -> float:
        return self._evaluate([self.expression], x)[0]

    def gradient(self, x: NDArray[np.float64]) -> NDArray[np.float64]:
        return self._derivatives(self._first, x)

    def hessian(self, x: NDArray[np.float64]) -> tuple[Any, Any, NDArray[np.float64]]:
        i, j, expressions = self._second
        return self.columns[i], self.columns[j], self._derivatives(expressions, x)

    @cached_property
    def _first(self) -> list[Any]:
        derivatives = _differentiated(self.expression)
        return [derivatives.get(variable, 0) for variable in self.variables]

    @cached_property
    def _second(self) -> tuple[list[int], list[int], list[Any]]:
        found = [
            (i, j, derivatives[variable])
            for i, first in enumerate(self._first)
            if not is_constant(first) and (derivatives := _differentiated(first))
            for j, variable in enumerate(self.variables)
            if variable in derivatives
        ]
        return [f[0] for f in found], [f[1] for f in found], [f[2] for f in found]

    def _derivatives(self, expressions: list[Any], x: NDArray[np.float64]) -> NDArray[np.float64]:
        values = self._evaluate(expressions, x)
        if np.isnan(values).any():
            # At a kink, such as abs(x) ** 1.5 at 0, the derivative just beside it serves.
            values = self._evaluate(expressions, x + 1e-14 * (1 + np.arange(len(x))))
        return values

    def _evaluate(self, expressions: list[Any], x: NDArray[np.float64]) -> NDArray[np.float64]:
        """NaN where an expression is undefined. The variables keep the values that they had."""
        before = [variable.value for variable in self.variables]
        self._load(x[self.columns].tolist())
        try:
            return np.array([_value(expression) for expression in expressions])
        except (ArithmeticError, ValueError, TypeError):
            return np.full(len(expressions), np.nan)
        finally:
            self._load(before)

    def _load(self, values: list[Any]) -> None:
        for variable, value in zip(self.variables, values, strict=True):
            variable.set_value(value, skip_validation=True)


def _differentiated(expression: Any) -> Any:
    check_time()
    return reverse_sd(expression)


def _value(expression: Any) -> float:
    check_time()
    return float(expression() if callable(expression) else expression)
