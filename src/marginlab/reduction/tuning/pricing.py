"""A model on some of its columns, and what adding or dropping one would do to its objective.

Both are estimated by one Newton step in which the other variables adjust, as in the score test and
the Wald test of stepwise regression. The estimates leave the base's constraints out.
"""

from functools import cached_property

import numpy as np

from marginlab.solving import Vector

from ..newton.weightings import WholeSpace, minimise
from .path import ReadModel

#: Objectives are compared, so the steps go further than for a fold's scores.
_TOLERANCE = 0.03
#: A share of the Hessian's diagonal that is added to it, so that copies of a column do no harm.
_RIDGE = 1e-5


class RestrictedModel:
    """The rough optimum ``z`` of a model with few columns, found from ``start``."""

    def __init__(self, model: ReadModel, start: Vector, deadline: float) -> None:
        rows = model.rows
        self.model, self.space = model, WholeSpace(rows, [rows.table], deadline)
        self.z = minimise(self.space, start, rows.weights, _TOLERANCE)
        leads, base = rows.leads(self.z) + rows.constants, rows.problem.base
        self.objective = base.evaluate(self.z[:, 0])[-1] + rows.cost(leads, rows.weights)
        self.slopes, self.curvatures = rows.derivatives(leads, rows.weights)

    @cached_property
    def _root(self) -> Vector:
        """R, with RᵀR the inverse of the Hessian."""
        H, problem = self.space.hessian(self.curvatures[:, 0]), self.model.rows.problem
        diagonal = problem.curvatures[problem.columns] + _RIDGE * (H.diagonal().mean() or 1.0)
        return np.linalg.inv(np.linalg.cholesky(H + np.diag(diagonal)))

    @cached_property
    def _by_record(self) -> tuple[Vector, Vector]:
        """For each row of the table: its slope and its coupling to the variables; its curvature."""
        rows, count = self.model.rows, self.model.rows.table.shape[0]
        coupling = self.curvatures * self.space.matrices[0] @ self._root.T
        linear = (rows.from_leads @ np.hstack([self.slopes, coupling]))[:count]
        return linear.astype("f4"), (abs(rows.from_leads) @ self.curvatures)[:count, 0].astype("f4")

    def gains(self, columns: Vector, squares: Vector) -> Vector:
        """For each new column, given as a row, and its squares: the fall of the objective.

        It has the sign of the weight that the column would get.
        """
        linear, curvatures = self._by_record
        products, whole = columns @ linear, squares @ curvatures
        left = np.maximum(whole - np.einsum("ij,ij->i", products[:, 1:], products[:, 1:]), 0)
        norm = self.model.rows.problem.curvatures[self.model.rows.columns].min()
        slopes = products[:, 0]
        return -slopes * np.abs(slopes) / (2 * (left + norm + _RIDGE * whole) + 1e-30)

    def losses(self) -> Vector:
        """For each of the base's variables, the rise of the objective if it were 0."""
        columns, rises = self.model.rows.problem.columns, np.zeros_like(self.z)
        rises[columns, 0] = self.z[columns, 0] ** 2 / (2 * (self._root**2).sum(axis=0))
        return rises
