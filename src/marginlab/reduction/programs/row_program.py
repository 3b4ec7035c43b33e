"""A margin model in arrays: a base program, and families of rows with the loss of each."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from marginlab.solving import CONVEX, Indices, Program, Vector, classify, idle_cones, totals

from ..losses.loss import Loss
from ..rows.ids import Kept
from ..rows.source import Rows, View


@dataclass(frozen=True, eq=False)
class Family:
    """Rows that share a loss. Their x is made of the base's variables z, and of constants."""

    rows: Rows
    loss: Loss
    #: x[moving] = z[columns], and the other entries of x are those of ``fixed``.
    moving: Indices
    columns: Indices
    fixed: Vector
    #: One row as its rule writes it, and that cost's factor. None if no program holds the rule.
    written: tuple[Program, float] | None = None

    def x(self, z: Vector) -> Vector:
        x = self.fixed.copy()
        x[self.moving] = z[self.columns]
        return x

    def at(self, z: Vector) -> View:
        return self.rows.at(self.x(z))

    def in_base(self, gradient: Vector, size: int) -> Vector:
        """A gradient in x as one in z."""
        return totals(self.columns, gradient[self.moving], size)

    def rows_in_base(self, matrix: Any, size: int) -> Any:
        """Some of its rows, with a column for each variable of the base."""
        if len(self.fixed) == size and np.array_equal(self.columns, np.arange(size)):
            return matrix
        if sparse.issparse(matrix):
            entries = np.ones(len(self.moving)), (self.moving, self.columns)
            return matrix @ sparse.csr_array(entries, (len(self.fixed), size))
        source = np.full(size, -1)
        source[self.columns] = self.moving
        rows = matrix.take(source, axis=1)
        rows[:, source < 0] = 0.0
        return rows

    @cached_property
    def lead_scale(self) -> float:
        """The size of lead at which the loss changes its course; 1 if nothing sets one."""
        sizes = [abs(end) for end in (*self.loss.breakpoints, *self.loss.curve_ends)]
        if self.fixed.any():
            sizes.append(np.abs(self.fixed) @ self.rows.column_sizes)
        return float(max(sizes, default=0.0)) or 1.0


@dataclass(frozen=True, eq=False)
class RowProgram:
    """min base(z) + Σ weight · loss(lead), over the base's constraints and the losses' limits."""

    base: Program
    families: Sequence[Family]

    @cached_property
    def count(self) -> int:
        return sum(family.rows.count for family in self.families)

    @property
    def terms_a_row(self) -> float:
        return max(family.rows.terms_a_row for family in self.families)

    @property
    def can_be_written(self) -> bool:
        """Whether a program can hold every rule as it was written, unlike a logistic one."""
        return all(family.written for family in self.families)

    def all_ids(self) -> Kept:
        return [family.rows.all_ids() for family in self.families]

    @cached_property
    def columns(self) -> Indices:
        """The base's variables that some lead depends on."""
        used = np.zeros(self.base.columns, bool)
        for family in self.families:
            used[family.columns] = True
        return used.nonzero()[0]

    @cached_property
    def is_convex(self) -> bool:
        return classify(self.base) in CONVEX

    @cached_property
    def curvatures(self) -> Vector:
        """The diagonal of the Hessian of the products in the base's objective."""
        row, first, second, value = self.base.products
        squares = (row == self.base.rows) & (first == second)
        return totals(first, 2 * value * squares, self.base.columns)

    @property
    def is_separable(self) -> bool:
        """Whether those squares are the base's only terms that are not linear."""
        base, (row, first, second, _) = self.base, self.base.products
        return not (base.symbolic or base.curves or ((row < base.rows) | (first != second)).any())

    @property
    def origin(self) -> Vector:
        """The point within the base's bounds that is nearest to 0."""
        return np.minimum(np.maximum(0.0, self.base.lower), self.base.upper)

    @property
    def width(self) -> int:
        return len(self.columns)

    @cached_property
    def freedom(self) -> int:
        """The width, less the variables that only stand for the length of others in a cone."""
        if not len(self.base.cones.row):
            return self.width
        return self.width - int(np.isin(idle_cones(self.base)[1].column, self.columns).sum())

    @property
    def is_mostly_lengths(self) -> bool:
        """Whether most variables stand for lengths, as with an ellipsoid for each action."""
        return self.width > 2 * self.freedom

    @property
    def lead_scale(self) -> float:
        return max(family.lead_scale for family in self.families)

    @property
    def is_hard(self) -> bool:
        return all(family.loss.is_hard for family in self.families)

    @property
    def is_kinked(self) -> bool:
        return any(len(family.loss.breakpoints) for family in self.families)

    @property
    def is_curved(self) -> bool:
        return any(family.loss.curves for family in self.families)

    def views(self, z: Vector) -> list[View]:
        return [family.at(z) for family in self.families]

    def loss_gradient(self, views: list[View], smoothing: float = 0.0) -> Vector:
        """That of all rows' costs, with each kink rounded off over ± ``smoothing``."""
        gradient = np.zeros(self.base.columns)
        for family, view in zip(self.families, views, strict=True):
            gradient += family.in_base(view.gradient(family.loss, smoothing), len(gradient))
        return gradient

    def objective(self, z: Vector) -> float:
        total = self.base.evaluate(z)[-1]
        with np.errstate(over="ignore", invalid="ignore"):
            for family, view in zip(self.families, self.views(z), strict=True):
                total += view.linear_cost(family.loss)[0]
                total += sum(map(view.curve_cost, family.loss.curves))
        return float(total)

    def add_moments(self, into: Vector, family: Family, moments: Vector) -> None:
        """Add a matrix in a family's x to one in ``columns``."""
        places = np.searchsorted(self.columns, family.columns)
        if len(places) == len(moments) == len(into) and (np.diff(places) == 1).all():
            into += moments
        else:
            into[np.ix_(places, places)] += moments[np.ix_(family.moving, family.moving)]
