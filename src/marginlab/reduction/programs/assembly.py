"""Put a program together from a base, copies of one-row programs, and a Taylor model."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from marginlab.solving import Entries, Indices, Powers, Products, Program, Vector, joined, totals
from marginlab_models import check_time

from .batch import Batch
from .taylor import Taylor

#: Until the number of rows is known, terms of the objective have this row.
OBJECTIVE = -1
#: Terms that are copied between two looks at the clock.
_TERMS_A_STEP = 2_000_000


class Assembly:
    """A program that grows. The base's variables and rows keep their places."""

    def __init__(self, base: Program) -> None:
        self.base, self.columns, self.rows = base, base.columns, base.rows
        self.constant = base.constant
        self._bounds = [(base.lower, base.upper, base.integer)]
        self._limits = [(base.row_lower, base.row_upper)]
        self._terms: dict[type, list[Any]] = {Entries: [], Products: [], Powers: []}

    def add_columns(self, lower: Vector, upper: Vector, integer: Any = False) -> Indices:
        self._bounds.append((lower, upper, np.full(len(lower), integer)))
        self.columns += len(lower)
        return np.arange(self.columns - len(lower), self.columns)

    def add_rows(self, lower: Vector, upper: Vector) -> Indices:
        self._limits.append((lower, upper))
        self.rows += len(lower)
        return np.arange(self.rows - len(lower), self.rows)

    def add_terms(self, terms: Entries | Products | Powers) -> None:
        check_time()
        if len(terms.row):
            self._terms[type(terms)].append(terms)

    def add_costs(self, columns: Indices, costs: Vector) -> None:
        self.add_terms(Entries(np.full(len(columns), OBJECTIVE), columns, costs).where(costs != 0))

    def add_copies(self, one: Program, columns: Indices, weights: Vector) -> None:
        """The objective of ``one`` for each weight. ``columns[k, j]`` is copy k's column j."""

        def weighted(values: Vector) -> Vector:
            return (weights[:, None] * values).ravel()

        if len(priced := one.cost.nonzero()[0]):
            self.add_costs(columns[:, priced].ravel(), weighted(one.cost[priced]))
        _, i, j, value = one.products
        if len(value):
            first, second = columns[:, i].ravel(), columns[:, j].ravel()
            self.add_terms(Products(np.full(len(first), OBJECTIVE), first, second, weighted(value)))
        _, j, exponent, value = one.powers
        if len(value):
            column, exponents = columns[:, j].ravel(), np.tile(exponent, len(weights))
            self.add_terms(
                Powers(np.full(len(column), OBJECTIVE), column, exponents, weighted(value))
            )
        self.constant += one.constant * weights.sum()

    def add_batch(self, batch: Batch, one: Program, price: float = 1.0) -> tuple[Indices, Vector]:
        """A copy of ``one`` for each row of the batch, whose lead takes the place of column 0.

        Returns the places of each copy's rows, and the lead's coefficient in each of them.
        """
        family, count = batch.family, len(batch.weights)
        A = one.matrix
        on_lead = totals(A.row, A.value * (A.column == 0), one.rows)
        known = (batch.matrix @ family.fixed)[:, None] * on_lead
        rows = self.add_rows((one.row_lower - known).ravel(), (one.row_upper - known).ravel())
        rows = rows.reshape(count, one.rows)
        step = int(_TERMS_A_STEP / (family.rows.terms_a_row + 1)) + 1
        for start in range(0, count, step):
            k, j, value = _nonzeros(batch.matrix[start : start + step], family.moving)
            for own_row in on_lead.nonzero()[0]:
                scaled = value * on_lead[own_row]
                self.add_terms(Entries(rows[start + k, own_row], family.columns[j], scaled))
        columns = np.full((count, one.columns), -1)
        if one.columns > 1:
            own = self.add_columns(np.tile(one.lower[1:], count), np.tile(one.upper[1:], count))
            columns[:, 1:] = own.reshape(count, one.columns - 1)
            i, j, a = A.where(A.column > 0)
            self.add_terms(Entries(rows[:, i].ravel(), columns[:, j].ravel(), np.tile(a, count)))
        self.add_copies(one, columns, price * batch.weights)
        self.constant += batch.constant
        return rows, on_lead

    def add_taylor(self, taylor: Taylor) -> None:
        """Its square is in new variables, so that flat directions stay free for ``least_norm``."""
        R, z = taylor.factor, taylor.centre
        at_centre, free = totals(R.row, R.data * z[R.col], R.shape[0]), np.full(R.shape[0], np.inf)
        rows, steps = self.add_rows(at_centre, at_centre), self.add_columns(-free, free)
        self.add_terms(Entries(rows[R.row], R.col.astype(np.intp), R.data))
        self.add_terms(Entries(rows, steps, -np.ones(len(rows))))
        self.add_terms(
            Products(np.full(len(rows), OBJECTIVE), steps, steps, np.full(len(rows), 0.5))
        )
        self.add_costs(np.arange(len(z)), taylor.gradient)
        self.constant += taylor.value - float(taylor.gradient @ z)

    def program(self) -> Program:
        base, added = self.base, self.columns - self.base.columns
        grown = added or self.rows > base.rows or any(self._terms.values())
        if not grown and self.constant == base.constant:
            return base
        lower, upper, integer = map(np.concatenate, zip(*self._bounds, strict=True))
        row_lower, row_upper = map(np.concatenate, zip(*self._limits, strict=True))
        return replace(
            base,
            lower=lower,
            upper=upper,
            integer=integer,
            row_lower=row_lower,
            row_upper=row_upper,
            linear=self._joined(base.linear),
            products=self._joined(base.products),
            powers=self._joined(base.powers),
            symbolic=[
                replace(t, row=self.rows) if t.row == base.rows else t for t in base.symbolic
            ],
            constant=float(self.constant),
            start=None if base.start is None else np.append(base.start, np.full(added, np.nan)),
        )

    def _joined(self, of_base: Any) -> Any:
        """The base's terms of one kind and the added ones, with the objective as the last row."""
        kind, added = type(of_base), self._terms[type(of_base)]
        if not (added or len(of_base.row)):
            return of_base
        row = np.where(of_base.row < self.base.rows, of_base.row, OBJECTIVE)
        terms = joined([kind(row, *of_base[1:]), *added])
        terms.row[terms.row == OBJECTIVE] = self.rows
        return terms


def _nonzeros(matrix: Any, columns: Indices) -> tuple[Indices, Indices, Vector]:
    part = matrix if len(columns) == matrix.shape[1] else matrix[:, columns]
    if sparse.issparse(part):
        entries = part.tocoo()
        used = entries.data != 0
        return entries.row[used], entries.col[used], entries.data[used]
    i, j = part.nonzero()
    return i, j, part[i, j]
