"""Newton's method on ``StackedRows``, for several weightings of the rows side by side.

The weightings share one table, or each has its own of the same shape.

Where the base is a plain sum of squares, the weights are a combination of the table's rows (the
representer theorem). The steps then come from conjugate gradients on that combination, at the cost
of one Gram matrix however many weights there are: truncated Newton (Dembo and Steihaug, 1983;
Chapelle, 2007). With any other convex base, each step is a small QP.
"""

from itertools import cycle
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import get_blas_funcs

from marginlab.solving import Vector
from marginlab_models import Matrix, check_time, gram_matrix

from ..route import NotReducible
from .stacked_rows import StackedRows
from .step import StepSolver

#: The most Newton steps, conjugate gradients within one, and trials of its length.
_MOST_STEPS, _MOST_GRADIENTS, _MOST_TRIALS = 40, 200, 20
#: Conjugate gradients stop at this share of the first residual.
_FORCING = 0.3
#: The residual bounds the weights' error, so it must also be below this share of their norm.
_WEIGHTS_ERROR = 0.05
#: A step is shortened while the slope at its end is above this share of the fall at its start.
_OVERSHOOT = 0.3
#: An intercept's least curvature, as a share of the rows' slopes.
_LEAST_CURVATURE = 1e-3
#: Rows with less than this share of the largest curvature are left out of a Hessian.
_NEGLIGIBLE = 1e-4
#: Levenberg–Marquardt damping, as a share of the Hessian's mean diagonal entry.
_DAMPING = 1e-4
#: Factors on that damping, for one try after another.
_RETRIES = (1.0, 1e2, 1e4, 1e6)


class RowSpan:
    """Steps for min ½ Σ dⱼwⱼ² + loss, with w = D⁻¹·tableᵀ·α.

    A state holds α, the table's scores and the variables beside them. Constraints on the latter
    alone, such as an order of thresholds, are left out: see ``RowSpan.is_feasible``.
    """

    @staticmethod
    def curvatures(rows: StackedRows) -> Vector | None:
        """The dⱼ, or None if the model has another form."""
        problem, base, d = rows.problem, rows.problem.base, rows.problem.curvatures
        is_plain = (
            problem.is_separable
            and problem.width == base.columns
            and not (base.cost.any() or d[rows.beside].any())
            and not np.isfinite([base.lower[rows.columns], base.upper[rows.columns]]).any()
            and np.isin(base.matrix.column, rows.beside).all()
        )
        return d[rows.columns] if is_plain and (d[rows.columns] > 0).all() else None

    def __init__(
        self, rows: StackedRows, tables: list[Any], curvatures: Vector, precision: Any = float
    ) -> None:
        self.rows, self.roots, table = rows, np.sqrt(curvatures), tables[0]
        self.count, self.precision = table.shape[0], precision
        self.size = 2 * self.count + len(rows.beside)
        beside = rows.onto_leads[:, self.count :].toarray()
        self.beside_squares = beside.T**2
        # Centring the table makes the steps better conditioned, if intercepts can take up the mean.
        level = rows.onto_leads @ (np.arange(self.size - self.count) < self.count)
        self.intercepts = np.linalg.lstsq(beside, level)[0]
        can_centre = not sparse.issparse(table) and np.allclose(beside @ self.intercepts, level)
        self.means = np.array([T.mean(axis=0) * can_centre for T in tables])
        self.tables = list(map(self._scaled, tables, self.means))
        self.transposed = [T.T for T in self.tables]
        is_wide = 2 * table.size > self.count**2
        self.grams = [gram_matrix(Matrix(T, range(T.shape[1]))) for T in self.tables if is_wide]

    def _scaled(self, table: Any, mean: Vector) -> Any:
        if sparse.issparse(table):
            return sparse.csr_array(table / self.roots)
        scaled = np.subtract(table, mean, out=np.empty_like(table, self.precision))
        if (self.roots != 1).any():
            scaled /= self.roots.astype(self.precision)
        return scaled

    def start(self, weightings: int) -> Vector:
        return np.zeros((self.size, weightings))

    def leads(self, state: Vector) -> Vector:
        return self.rows.onto_leads @ state[self.count :]

    def base_slopes(self, state: Vector, step: Vector) -> Vector:
        return _dots(state[: self.count], step[self.count : 2 * self.count])

    def step(self, state: Vector, slopes: Vector, curvatures: Vector) -> Vector:
        """By conjugate gradients, preconditioned with the Gram matrix."""
        m, rows = self.count, self.rows
        # Where few rows have curvature, an intercept gets enough to limit its step.
        own = self.beside_squares @ curvatures
        added = np.maximum(_LEAST_CURVATURE * np.abs(slopes).sum(axis=0) + 1e-100 - own, 0)
        scale = 1 / (own + added)
        residual = -(rows.from_leads @ slopes)
        residual[:m] -= state[:m]
        step, direction = np.zeros(state.shape), np.zeros(state.shape)
        before = np.full(state.shape[1], np.inf)
        for k in range(_MOST_GRADIENTS):
            scores = self._scores(residual[:m])
            preconditioned = np.concatenate([residual[:m], scores, scale * residual[m:]])
            size = _dots(residual, preconditioned[m:])
            if not k:
                error = _WEIGHTS_ERROR**2 * _dots(state[:m], state[m : 2 * m])
                enough = np.fmin(_FORCING**2 * np.abs(size), np.where(error > 0, error, np.inf))
            if not (going := size > enough).any():
                break
            direction = preconditioned + going * size / before * direction
            before = np.where(going, size, 1)
            product = rows.from_leads @ (curvatures * self.leads(direction))
            product[:m] += direction[:m]
            product[m:] += added * direction[2 * m :]
            length = going * size / np.where(going, _dots(product, direction[m:]), 1)
            step += length * direction
            residual -= length * product
        return step

    def _scores(self, combination: Vector) -> Vector:
        v = combination.astype(self.precision)
        if self.grams:  # for so few columns, BLAS is several times as fast one by one
            symv = get_blas_funcs("symv", self.grams[:1])
            return np.array([symv(1.0, K.T, x) for K, x in zip(cycle(self.grams), v.T)]).T
        return _products(self.tables, _products(self.transposed, v))

    def points(self, state: Vector) -> Vector:
        """The base's variables."""
        z = np.empty((self.rows.problem.base.columns, state.shape[1]))
        w = _products(self.transposed, state[: self.count].astype(self.precision))
        z[self.rows.columns] = w = w / self.roots[:, None]
        z[self.rows.beside] = state[2 * self.count :]
        z[self.rows.beside] -= np.outer(self.intercepts, _dots(self.means.T, w))
        return z

    def is_feasible(self, z: Vector) -> bool:
        """Whether a point meets the constraints that the steps leave out."""
        base = self.rows.problem.base
        values = np.append(z, base.evaluate(z)[:-1])
        lower, upper = np.append(base.lower, base.row_lower), np.append(base.upper, base.row_upper)
        return bool(((lower <= values) & (values <= upper)).all())


class WholeSpace:
    """Steps within any convex base. A state holds the base's variables."""

    def __init__(self, rows: StackedRows, tables: list[Any], deadline: float) -> None:
        self.rows, self.steps = rows, StepSolver(rows.problem, deadline)
        self.columns = rows.problem.columns
        units = np.eye(rows.problem.base.columns)[:, self.columns]
        #: For each table, the leads' derivatives in ``columns``.
        self.matrices = [rows.leads(units, table) for table in tables]

    def start(self, weightings: int) -> Vector:
        return np.tile(self.rows.problem.origin[:, None], weightings)

    def leads(self, state: Vector) -> Vector:
        return _products(self.matrices, state[self.columns])

    def base_slopes(self, state: Vector, step: Vector) -> Vector:
        return _dots(np.column_stack(list(map(self.steps.base_gradient, state.T))), step)

    def hessian(self, curvatures: Vector, weighting: int = 0) -> Vector:
        """The loss's, in ``columns``."""
        used = np.flatnonzero(curvatures > _NEGLIGIBLE * curvatures.max())
        matrix = self.matrices[weighting % len(self.matrices)]
        rooted = matrix[used] * np.sqrt(curvatures[used])[:, None]
        return rooted.T @ rooted

    def step(self, state: Vector, slopes: Vector, curvatures: Vector) -> Vector:
        gradients, steps = np.zeros(state.shape), []
        gradients[self.columns] = _products([A.T for A in self.matrices], slopes)
        for k, (z, gradient) in enumerate(zip(state.T, gradients.T, strict=True)):
            check_time()
            H, whole = self.hessian(curvatures[:, k], k), gradient + self.steps.base_gradient(z)
            damping = _DAMPING * H.diagonal().mean() or np.abs(gradient).max() or 1.0
            # More damping makes a shorter step, from a QP that is easier to solve.
            tries = (self.steps.solve(z, whole, gradient, H, damping * f, 1.0) for f in _RETRIES)
            if (step := next((step for step in tries if step is not None), None)) is None:
                raise NotReducible("a Newton step could not be solved")
            steps.append(step)
        return np.column_stack(steps)

    def points(self, state: Vector) -> Vector:
        return state


def minimise(
    space: RowSpan | WholeSpace, state: Vector, weights: Vector, tolerance: float
) -> Vector:
    """Step from ``state`` until a step moves the leads by at most this share of their size."""
    rows = space.rows
    leads = space.leads(state) + rows.constants
    with np.errstate(over="ignore", invalid="ignore"):
        slopes, curvatures = rows.derivatives(leads, weights)
        for _ in range(_MOST_STEPS):
            check_time()
            step = space.step(state, slopes, curvatures)
            move, length = space.leads(step), np.ones(weights.shape[1])
            fall = -_dots(slopes, move) - space.base_slopes(state, step)
            for _ in range(_MOST_TRIALS):
                slopes, curvatures = rows.derivatives(leads + length * move, weights)
                rise = _dots(slopes, move) + space.base_slopes(state + length * step, step)
                # A step that never falls is one that makes the point feasible.
                if not (far := ~(rise <= _OVERSHOOT * fall) & (fall > 0)).any():
                    break
                length[far] *= np.fmax(fall[far] / (fall + rise)[far], 0.1)  # the secant's root
            state, leads = state + length * step, leads + length * move
            # Rows of no weight count too: they are the held-out ones.
            if (_dots(move, move) <= tolerance**2 * (_dots(leads, leads) + 1e-12)).all():
                break
    if not np.isfinite(state).all():
        raise NotReducible("Newton's method overflowed")
    return state


def _products(matrices: list[Any], columns: Vector) -> Vector:
    """Each column times its own matrix, or all of them times the only one."""
    if len(matrices) == 1:
        return matrices[0] @ columns
    return np.array([A @ v for A, v in zip(matrices, columns.T.copy(), strict=True)]).T


def _dots(first: Vector, second: Vector) -> Vector:
    return np.vecdot(first.T, second.T)
