"""One Newton step within the base's constraints: a small QP, which bounds alone make direct."""

import time
from dataclasses import replace

import numpy as np
from scipy.linalg import lapack

from marginlab.solving import (
    Entries,
    Powers,
    Products,
    Program,
    Units,
    Vector,
    joined,
    totals,
    unchecked_point,
)

from ..programs.row_program import RowProgram

#: A share of the diagonal that is added to it, so that a singular Hessian still factorises.
_REGULARISATION = 1e-12
#: Damping is left out where the norm alone has this share of its curvature.
_NORM_SUFFICES = 1e-3
#: The most guesses at the active bounds. They nearly always settle within five.
_ACTIVE_SET_ROUNDS = 12


class StepSolver:
    def __init__(self, problem: RowProgram, deadline: float) -> None:
        self.base, self.columns, self.deadline = problem.base, problem.columns, deadline
        self.curvature, base = problem.curvatures, problem.base
        only_bounds = problem.is_separable and not base.rows
        self.needs_no_solver = only_bounds and problem.width == base.columns

    def base_gradient(self, z: Vector) -> Vector:
        if self.needs_no_solver:
            return self.base.cost + self.curvature * z
        row, column, value = self.base.jacobian(z)
        return totals(column, value * (row == self.base.rows), len(z))

    def solve(
        self,
        z: Vector,
        gradient: Vector,
        loss_gradient: Vector,
        hessian: Vector,
        damping: float,
        unit: float,
    ) -> Vector | None:
        """The step from z, which is expected to be about ``unit`` long. None if it fails."""
        base, columns, H = self.base, self.columns, hessian.copy()
        if not (np.isfinite(H).all() and np.isfinite(gradient).all()):
            return None
        # With few rows in the band, nothing else limits a step where the norm is nearly flat.
        curvature, diagonal = self.curvature[columns], np.einsum("ii->i", H)
        diagonal += _REGULARISATION * diagonal + np.maximum(damping - curvature / _NORM_SUFFICES, 0)
        if self.needs_no_solver:
            diagonal += curvature
            if (step := _bounded_step(H, gradient, base.lower - z, base.upper - z)) is not None:
                return step
            diagonal -= curvature

        # Solvers' tolerances are absolute, so the step is sought in units of its likely size.
        largest = max(diagonal.max(), self.curvature.max())
        unit = max(unit, 1e-9, 1e-3 * np.abs(gradient[columns]).max() / largest)
        k, every = len(columns), np.arange(len(z))
        loss = Entries(columns.repeat(k), np.tile(columns, k), H.ravel())
        anchor = Entries(every, every, np.full(len(z), _REGULARISATION * largest))
        model = _around(base, z).plus_objective(loss_gradient, joined([loss, anchor]))
        units = Units(np.full(len(z), unit), np.append(np.full(base.rows, unit), largest * unit**2))
        step = unchecked_point(units.apply(model), max(self.deadline - time.monotonic(), 1e-3))
        return None if step is None else np.clip(z + step * unit, base.lower, base.upper) - z


def _around(base: Program, z: Vector) -> Program:
    """The base in the step from z, with powers replaced by their quadratic models."""
    values = base.evaluate(z)[:-1]
    row, column, q, value = base.powers
    point = np.maximum(z[column], 1e-3 * z[column].max(initial=0.0) or 1.0)
    squares = Products(row, column, column, value * q * (q - 1) / 2 * point ** (q - 2))
    return replace(
        base,
        lower=base.lower - z,
        upper=base.upper - z,
        row_lower=base.row_lower - values,
        row_upper=base.row_upper - values,
        linear=base.jacobian(z),
        products=joined([base.products, squares]),
        powers=Powers(),
    )


def _bounded_step(H: Vector, gradient: Vector, lower: Vector, upper: Vector) -> Vector | None:
    """min ½ dᵀHd + gradient·d within bounds, by the primal-dual active set method.

    None if the active set never settles.
    """
    at_lower, at_upper = (lower >= 0) & (gradient > 0), (upper <= 0) & (gradient < 0)
    for _ in range(_ACTIVE_SET_ROUNDS):
        free = ~(at_lower | at_upper)
        if free.all():
            _, d, failed = lapack.dposv(H.T, -gradient)
            if not failed and ((lower <= d) & (d <= upper)).all():
                return d
        else:
            d, failed = np.where(at_lower, lower, np.where(at_upper, upper, 0.0)), 0
            if free.any():
                _, d[free], failed = lapack.dposv(H[free][:, free], -(gradient + H @ d)[free])
        if failed:
            return None
        slope = gradient + H @ d
        below = (d < lower) | (at_lower & (slope > 0))
        above = (d > upper) | (at_upper & (slope < 0))
        if ((below == at_lower) & (above == at_upper)).all():
            return d
        at_lower, at_upper = below, above
    return None
