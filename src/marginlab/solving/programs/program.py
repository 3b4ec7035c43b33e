"""A Pyomo model as arrays: what the adapters hand to solvers, and what answers are checked against.

    min  f(x)   s.t.  row_lower ≤ g(x) ≤ row_upper,  lower ≤ x ≤ upper

Every function is a sum of terms. A term belongs to a row, and the objective is the last row.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .symbolic import SymbolicTerm, Tape

Vector = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

_NO_INDICES, _NO_VALUES = np.zeros(0, np.intp), np.zeros(0)
#: Up to so many places, a dense matrix is the quicker way to sort entries.
_SMALL_MATRIX = 5000
#: The fields of a Program that hold terms in arrays.
TERMS = ("linear", "products", "powers", "exponentials", "entropies")


class Entries(NamedTuple):
    """Entries of a sparse matrix, or linear terms. Those in the same place add up."""

    row: Indices = _NO_INDICES
    column: Indices = _NO_INDICES
    value: Vector = _NO_VALUES

    def where(self, keep: Mask) -> Entries:
        kept = keep.nonzero()[0]  # several times as quick as indexing by the mask
        return Entries(self.row[kept], self.column[kept], self.value[kept])

    def dense(self, rows: int, columns: int) -> Vector:
        flat = totals(self.row * columns + self.column, self.value, rows * columns)
        return flat.reshape(rows, columns)

    def csr(self, rows: int, columns: int) -> sparse.csr_array:
        return sparse.csr_array((self.value, (self.row, self.column)), shape=(rows, columns))

    def csc(self, rows: int, columns: int) -> sparse.csc_matrix:
        return sparse.csc_matrix((self.value, (self.row, self.column)), shape=(rows, columns))

    def by_column(self, rows: int, columns: int) -> tuple[Indices, Indices, Vector]:
        """The three arrays of ``csc``, without SciPy's checks where those take most of the time."""
        if rows * columns > _SMALL_MATRIX:
            A = self.csc(rows, columns)
            return A.indptr, A.indices, A.data
        by_columns = self.dense(rows, columns).T
        column, row = by_columns.nonzero()
        return column.searchsorted(np.arange(columns + 1)), row, by_columns[column, row]


class Products(NamedTuple):
    """Terms value · x[first] · x[second]."""

    row: Indices = _NO_INDICES
    first: Indices = _NO_INDICES
    second: Indices = _NO_INDICES
    value: Vector = _NO_VALUES


class Powers(NamedTuple):
    """Terms value · x[column] ** exponent, with x[column] ≥ 0 and exponent > 1."""

    row: Indices = _NO_INDICES
    column: Indices = _NO_INDICES
    exponent: Vector = _NO_VALUES
    value: Vector = _NO_VALUES

    def derivative(self, x: Vector, order: int) -> Vector:
        q = self.exponent
        # Below an exponent of 2, the second derivative is infinite at 0.
        base = np.maximum(x[self.column], 1e-14 if order == 2 else 0)
        return self.value * (1, q, q * (q - 1))[order] * base ** (q - order)


class Exponentials(NamedTuple):
    """Terms value · exp(rate · x[column]). Only ``reformulate`` makes them."""

    row: Indices = _NO_INDICES
    column: Indices = _NO_INDICES
    rate: Vector = _NO_VALUES
    value: Vector = _NO_VALUES

    def derivative(self, x: Vector, order: int) -> Vector:
        return self.value * self.rate**order * np.exp(self.rate * x[self.column])


class Entropies(NamedTuple):
    """Terms value · x · log(rate · x), with x = x[column] ≥ 0. Only ``reformulate`` makes them."""

    row: Indices = _NO_INDICES
    column: Indices = _NO_INDICES
    rate: Vector = _NO_VALUES
    value: Vector = _NO_VALUES

    def derivative(self, x: Vector, order: int) -> Vector:
        base = np.maximum(x[self.column], 1e-100)
        log = np.log(self.rate * base)
        return self.value * (base * log, log + 1, 1 / base)[order]


class Cones(NamedTuple):
    """Rows that lie in second-order cones.

    Such a row is linear and has two equal limits, but need not meet them. With s for the rows'
    values less those limits, the s of a cone's first row is at least the length of its others.
    """

    row: Indices = _NO_INDICES
    #: The first row of the same cone. A cone's rows follow each other.
    head: Indices = _NO_INDICES

    @property
    def is_head(self) -> Mask:
        return self.row == self.head

    def parts(self, s: Vector) -> tuple[Vector, Vector]:
        """For each of the rows: its cone's first value, and the length of the others."""
        is_head = self.is_head
        cone = np.cumsum(is_head) - 1
        return s[is_head][cone], np.sqrt(np.bincount(cone, np.where(is_head, 0.0, s) ** 2))[cone]


def joined(parts: Sequence[Any]) -> Any:
    """Several sets of terms of one kind, as one."""
    if len(parts) == 1:
        return parts[0]
    return type(parts[0])(*map(np.concatenate, zip(*parts, strict=True)))


def where(terms: Any, keep: Mask) -> Any:
    """Some of the terms, of any kind."""
    kept = keep.nonzero()[0]
    return type(terms)(*(part[kept] for part in terms))


def moved(terms: Any, rows: Indices, columns: Indices) -> Any:
    """The terms, given the new place of each row and each column."""
    places = {"row": rows, "head": rows, "column": columns, "first": columns, "second": columns}
    return terms._replace(**{k: places[k][v] for k, v in terms._asdict().items() if k in places})


def refilled(values: Vector, removed: Indices) -> Vector:
    """The values in their old places, with 0 for those that were removed."""
    whole = np.zeros(len(values) + len(removed))
    whole[np.delete(np.arange(len(whole)), removed)] = values
    return whole


def totals(index: Indices, values: Vector, size: int) -> Vector:
    """The sum of the values at each index."""
    return np.bincount(index, values, size).astype(float, copy=False)


@dataclass(frozen=True, eq=False)
class Program:
    """A model as a solver gets it. It always minimises, and an absent limit is infinite.

    An LP or QP, with or without integers, is min ½ xᵀQx + cost·x + constant, subject to
    row_lower ≤ Ax ≤ row_upper and lower ≤ x ≤ upper. Other classes have further terms.
    """

    lower: Vector
    upper: Vector
    #: Which columns must be whole numbers.
    integer: Mask
    row_lower: Vector
    row_upper: Vector
    linear: Entries
    products: Products = field(default_factory=Products)
    powers: Powers = field(default_factory=Powers)
    symbolic: Sequence[SymbolicTerm] = ()
    constant: float = 0.0
    #: Special ordered sets: the type, and the columns in order.
    ordered_sets: Sequence[tuple[int, list[int]]] = ()
    start: Vector | None = None
    exponentials: Exponentials = field(default_factory=Exponentials)
    entropies: Entropies = field(default_factory=Entropies)
    cones: Cones = field(default_factory=Cones)

    @property
    def columns(self) -> int:
        return len(self.lower)

    @property
    def rows(self) -> int:
        return len(self.row_lower)

    @property
    def nonzeros(self) -> int:
        return sum(len(getattr(self, kind).row) for kind in TERMS)

    @property
    def curves(self) -> list[Powers | Exponentials | Entropies]:
        """The curved terms in one variable, of the kinds that there are."""
        return [t for t in (self.powers, self.exponentials, self.entropies) if len(t.row)]

    @property
    def is_algebraic(self) -> bool:
        """Whether its terms are all linear, products or powers."""
        return not (self.symbolic or len(self.exponentials.row) or len(self.entropies.row))

    @cached_property
    def _tape(self) -> Tape:
        return Tape(self.symbolic, self.rows + 1, self.columns)

    @cached_property
    def matrix(self) -> Entries:
        """The constraints' linear terms."""
        return self.linear.where(self.linear.row < self.rows)

    @property
    def A(self) -> sparse.csr_array:
        """The constraints' linear coefficients."""
        return self.matrix.csr(self.rows, self.columns)

    @property
    def Q(self) -> sparse.csr_array:
        """The symmetric matrix of the objective's quadratic terms, ½ xᵀQx."""
        return self.curvature(self.rows).csr(self.columns, self.columns)

    @cached_property
    def cost(self) -> Vector:
        """The objective's linear coefficients."""
        terms = self.linear.where(self.linear.row == self.rows)
        return totals(terms.column, terms.value, self.columns)

    @cached_property
    def curved_rows(self) -> Indices:
        """The rows that are not linear, the objective included."""
        curved = np.zeros(self.rows + 1, bool)
        for terms in (self.products, self.cones, *self.curves):
            curved[terms.row] = True
        if self.symbolic:
            curved[[term.row for term in self.symbolic]] = True
        return curved.nonzero()[0]

    @property
    def curved_columns(self) -> Mask:
        """The variables that are in any term but a linear one, or in an ordered set."""
        curved = np.zeros(self.columns, bool)
        groups = [*self.products[1:3], *(terms.column for terms in self.curves)]
        groups += {id(term.columns): term.columns for term in self.symbolic}.values()
        groups += [np.array(members, np.intp) for _, members in self.ordered_sets]
        for columns in groups:
            curved[columns] = True
        return curved

    def curvature(self, row: int) -> Entries:
        """The symmetric P with which the row's products are ½ xᵀPx."""
        mine = self.products.row == row
        _, i, j, value = (part[mine] for part in self.products)
        return Entries(np.concatenate([i, j]), np.concatenate([j, i]), np.concatenate([value] * 2))

    def evaluate(self, x: Vector) -> Vector:
        """g(x), followed by f(x)."""
        size = self.rows + 1
        row, column, value = self.linear
        result = totals(row, value * x[column], size)
        if len(self.products.row):
            row, i, j, value = self.products
            result += totals(row, value * x[i] * x[j], size)
        for terms in self.curves:
            result += totals(terms.row, terms.derivative(x, 0), size)
        if self.symbolic:
            result += self._tape.values(x)
        result[-1] += self.constant
        return result

    def objective(self, x: Vector) -> float:
        """f(x), without the work that the constraints' symbolic terms would need."""
        own = [term for term in self.symbolic if term.row == self.rows]
        program = self if len(own) == len(self.symbolic) else replace(self, symbolic=own)
        return float(program.evaluate(x)[-1])

    def excess(self, values: Vector) -> Vector:
        """How far g(x) is outside each row's limits. A cone's excess is in its first row."""
        excess = np.maximum(self.row_lower - values, values - self.row_upper)
        if len(rows := self.cones.row):
            head, tail = self.cones.parts(values[rows] - self.row_lower[rows])
            excess[rows] = np.where(self.cones.is_head, tail - head, 0.0)
        return excess

    def jacobian(self, x: Vector) -> Entries:
        """First derivatives of every row. Their places do not depend on x."""
        parts = [self.linear]
        if len(self.products.row):
            row, i, j, value = self.products
            parts += [Entries(row, i, value * x[j]), Entries(row, j, value * x[i])]
        parts += [Entries(t.row, t.column, t.derivative(x, 1)) for t in self.curves]
        if self.symbolic:
            parts.append(Entries(*self._tape.jacobian(x)))
        return joined(parts)

    def hessian(self, x: Vector, factors: Vector) -> Entries:
        """Second derivatives of Σ factors · rows, both triangles. Places do not depend on x."""
        row, i, j, value = self.products
        parts = [Entries(i, j, factors[row] * value), Entries(j, i, factors[row] * value)]
        for t in self.curves:
            parts.append(Entries(t.column, t.column, factors[t.row] * t.derivative(x, 2)))
        if self.symbolic:
            parts.append(Entries(*self._tape.hessian(x, factors)))
        return joined(parts)

    def with_terms(self, change: Callable[[Any], Any], **fields: Any) -> Program:
        """A copy with these fields, and with ``change`` applied to each other kind of term."""
        present = ((kind, getattr(self, kind)) for kind in TERMS if kind not in fields)
        return replace(self, **{kind: change(t) for kind, t in present if len(t.row)}, **fields)

    def with_rows(self, lower: Vector, upper: Vector, terms: Entries | None = None) -> Program:
        """With further rows after its own, and further linear terms in the new numbering."""
        m, last = self.rows, self.rows + len(lower)
        taller = self.with_terms(
            lambda old: old._replace(row=np.where(old.row == m, last, old.row)),
            row_lower=np.append(self.row_lower, lower),
            row_upper=np.append(self.row_upper, upper),
            symbolic=[replace(term, row=last) if term.row == m else term for term in self.symbolic],
        )
        return taller if terms is None else replace(taller, linear=joined([taller.linear, terms]))

    def with_columns(self, lower: Vector, upper: Vector, integer: Any = False) -> Program:
        return replace(
            self,
            lower=np.append(self.lower, lower),
            upper=np.append(self.upper, upper),
            integer=np.append(self.integer, np.zeros(len(lower), bool) | integer),
            start=None if self.start is None else np.append(self.start, lower * np.nan),
        )

    def with_objective(self, cost: Vector) -> Program:
        return self.without_objective().plus_objective(cost)

    def without_objective(self) -> Program:
        return self.with_terms(
            lambda terms: where(terms, terms.row < self.rows),
            linear=self.matrix,
            symbolic=[term for term in self.symbolic if term.row < self.rows],
            constant=0.0,
        )

    def plus_objective(self, cost: Vector, curvature: Entries | None = None) -> Program:
        used = np.flatnonzero(cost)
        linear = joined([self.linear, Entries(np.full(len(used), self.rows), used, cost[used])])
        i, j, value = curvature or Entries()
        products = joined([self.products, Products(np.full(len(i), self.rows), i, j, value / 2)])
        return replace(self, linear=linear, products=products)

    def with_integers_fixed(self, x: Vector) -> Program:
        """The continuous program that is left once the integer variables take their values in x."""
        return replace(
            self,
            lower=np.where(self.integer, x, self.lower),
            upper=np.where(self.integer, x, self.upper),
            integer=np.zeros(self.columns, bool),
        )

    def without(self, rows: Sequence[int] | Indices, columns: Indices) -> tuple[Program, Indices]:
        """Without these linear rows or cones, and linear variables; and each column's place."""
        kept, stays = np.ones(self.columns, bool), np.ones(self.rows + 1, bool)
        kept[columns], stays[rows] = False, False
        place, row_place = np.cumsum(kept) - 1, np.cumsum(stays) - 1
        linear = self.linear.where(stays[self.linear.row] & kept[self.linear.column])
        smaller = replace(self, linear=linear).with_terms(
            lambda terms: moved(terms, row_place, place),
            lower=self.lower[kept],
            upper=self.upper[kept],
            integer=self.integer[kept],
            row_lower=self.row_lower[stays[:-1]],
            row_upper=self.row_upper[stays[:-1]],
            symbolic=[t.moved(row_place, place) for t in self.symbolic],
            ordered_sets=[(level, place[group].tolist()) for level, group in self.ordered_sets],
            start=None if self.start is None else self.start[kept],
            cones=moved(where(self.cones, stays[self.cones.row]), row_place, place),
        )
        return smaller, place
