"""Values and derivatives of general nonlinear terms, by automatic differentiation on arrays.

All calls of one function at one depth are evaluated together. Sparse gradients go forward and
adjoints go back, and the Hessian is GᵀWG, where G holds the gradients of the calls' arguments and
W their weighted second derivatives (Griewank and Walther, Evaluating Derivatives, 2008). This
stands in for the ASL library, which no pip or conda install of Pyomo ships.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from marginlab_models import check_time

from .expressions import Call, Sum, calls_in
from .functions import jet

Array = NDArray[Any]

#: A matrix with up to this many places, or this many places an entry, is multiplied as dense.
_SMALL, _DENSE = 20_000, 4


@dataclass(eq=False)
class SymbolicTerm:
    row: int
    #: The term as Pyomo has it. None for one that a reformulation made.
    expression: Any
    tree: Sum
    #: The tree's variables, and their columns.
    keys: list[int]
    columns: NDArray[np.intp]

    def moved(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> SymbolicTerm:
        return replace(self, row=int(rows[self.row]), columns=columns[self.columns])


def columns_by_key(terms: Sequence[SymbolicTerm]) -> dict[int, int]:
    terms = list({id(term.keys): term for term in terms}.values())
    columns = np.concatenate([np.zeros(0, np.intp), *(term.columns for term in terms)])
    return dict(zip(chain.from_iterable(t.keys for t in terms), columns.tolist(), strict=True))


class _Level(NamedTuple):
    """The sums that are arguments at one depth or, last, the program's rows."""

    sums: slice
    #: Their terms in calls: the sum's place in this level, the call, and the factor.
    place: Array
    inner: Array
    factor: Array
    #: For each function: its calls, their places, and the places of their arguments.
    groups: list[tuple[list[Call], slice, slice]]


class _Point(NamedTuple):
    x: Array
    #: By sum: its value, and its call's derivative in it.
    values: Array
    partials: Array
    #: For each group of calls in turn, its second derivatives by pair of arguments.
    second: list[Array]


class Tape:
    """The symbolic terms of a program with this many rows, the objective included, and columns."""

    def __init__(self, terms: Sequence[SymbolicTerm], rows: int, columns: int) -> None:
        self.rows, self.columns, self._last = rows, columns, None
        totals: list[Sum] = [Sum() for _ in range(rows)]
        for term in terms:
            totals[term.row].add(term.tree)
        by_depth: dict[int, dict[Any, list[Call]]] = defaultdict(lambda: defaultdict(list))
        for call in calls_in(totals):
            by_depth[call.depth][call.name, len(call.args)].append(call)

        sums: list[Sum] = []
        number: dict[Call, int] = {}
        self.levels = []
        for depth in range(len(by_depth) + 1):
            check_time()
            start, groups = len(sums), []
            for (_, arity), calls in by_depth[depth].items():
                places = slice(len(number), len(number) + len(calls))
                groups.append((calls, places, slice(len(sums), len(sums) + arity * len(calls))))
                number.update(zip(calls, range(places.start, places.stop), strict=True))
                sums += [call.args[k] for k in range(arity) for call in calls]
            sums += [] if groups else totals
            found = [(k, number[c], f) for k, s in enumerate(sums[start:]) for f, c in s.calls]
            place, inner, factor = np.array(found).reshape(-1, 3).T
            at = place.astype(np.intp), inner.astype(np.intp)
            self.levels.append(_Level(slice(start, len(sums)), *at, factor, groups))

        column, keys = columns_by_key(terms), chain.from_iterable(s.linear for s in sums)
        self.constants, self.calls = np.array([s.constant for s in sums]), len(number)
        self.linear = sparse.csr_array(
            (
                np.fromiter(chain.from_iterable(s.linear.values() for s in sums), float),
                np.fromiter(map(column.__getitem__, keys), np.intp),
                np.cumsum([0, *(len(s.linear) for s in sums)]),
            ),
            shape=(len(sums), columns),
        )
        #: By argument, its call. By call, its first argument, their number and their spacing.
        self.owner = np.zeros(len(sums) - rows, np.intp)
        self.first, self.arity, self.spacing = (np.zeros(self.calls, np.intp) for _ in range(3))
        for calls, places, arguments in self._groups():
            own, arity = np.arange(len(calls)), len(calls[0].args)
            self.owner[arguments] = np.tile(places.start + own, arity)
            self.first[places] = arguments.start + own
            self.arity[places], self.spacing[places] = arity, len(calls)

    def values(self, x: Array) -> Array:
        """By row, the total of its terms. NaN where one is undefined."""
        return self._at(x).values[-self.rows :]

    def jacobian(self, x: Array) -> tuple[Array, Array, Array]:
        """Rows, columns and values. The places do not depend on x."""
        starts, columns, _, _ = self._pattern
        begin, counts = starts[-self.rows - 1], np.diff(starts[-self.rows - 1 :])
        values = self._beside_kinks(x, lambda point: self._gradients(point)[begin:])
        return np.arange(self.rows).repeat(counts), columns[begin:], values

    def hessian(self, x: Array, factors: Array) -> tuple[Array, Array, Array]:
        """That of Σ factors · rows, with both triangles. The places do not depend on x."""
        product = self._product

        def values(point: _Point) -> Array:
            second = np.concatenate([np.zeros(0), *point.second])
            weights = _times(self._adjoints(point, factors)[product.calls], second)
            return product(self._gradients(point), weights)

        return product.row, product.column, self._beside_kinks(x, values)

    def _groups(self) -> list[tuple[list[Call], slice, slice]]:
        return [group for level in self.levels for group in level.groups]

    def _beside_kinks(self, x: Array, derivatives: Callable[[_Point], Array]) -> Array:
        """At a kink, such as abs(x) ** 1.5 at 0, the derivatives just beside it serve."""
        with np.errstate(all="ignore"):
            values = derivatives(self._at(x))
            if np.isfinite(values).all():
                return values
            return derivatives(self._at(x + 1e-14 * (1 + np.arange(len(x)))))

    def _at(self, x: Array) -> _Point:
        last: Any = self._last
        if last is not None and np.array_equal(last.x, x):
            return last
        values, results = self.linear @ x + self.constants, np.zeros(self.calls)
        partials, second = np.zeros(len(self.owner)), list[Array]()
        with np.errstate(all="ignore"):
            for sums, place, inner, factor, groups in self.levels:
                check_time()
                values[sums] += np.bincount(place, factor * results[inner], sums.stop - sums.start)
                for calls, places, arguments in groups:
                    args = values[arguments].reshape(-1, len(calls))
                    results[places], first, pairs = jet(calls, args)
                    partials[arguments] = np.ravel(first)
                    second += pairs.values()
        self._last = point = _Point(x.copy(), values, partials, second)  # type: ignore[assignment]
        return point

    @cached_property
    def _pattern(self) -> tuple[Array, Array, Array, list[tuple[Any, ...]]]:
        """The gradients of all sums as one CSR matrix, and the chain rule's steps between entries.

        Returns the row starts, the columns, the entries' linear parts, and the steps by level.
        """
        starts, columns = np.zeros(len(self.constants) + 1, np.intp), np.zeros(0, np.intp)
        linear, steps, A, n = [], [], self.linear, self.columns
        for sums, place, inner, factor, _ in self.levels:
            check_time()
            # A term in a call passes on each entry of the gradient of each of its arguments.
            term, k = _ranges(self.arity[inner])
            argument: Array = self.first[inner][term] + k * self.spacing[inner][term]
            pair, k = _ranges(starts[argument + 1] - starts[argument])
            term, argument = term[pair], argument[pair]
            source = starts[argument] + k

            ends = A.indptr[sums.start : sums.stop + 1]
            own, own_rows = slice(ends[0], ends[-1]), _ranges(np.diff(ends))[0]
            keys = np.append(own_rows * n + A.indices[own], place[term] * n + columns[source])
            places, slot = np.unique(keys, return_inverse=True)
            linear.append(np.bincount(slot[: len(own_rows)], A.data[own], len(places)))
            entries = slice(len(columns), len(columns) + len(places))
            steps.append((entries, slot[len(own_rows) :], source, argument, factor[term]))
            counts = np.bincount(places // n, minlength=len(ends) - 1)
            starts[sums.start + 1 : sums.stop + 1] = len(columns) + np.cumsum(counts)
            columns = np.append(columns, places % n)
        return starts, columns, np.concatenate(linear).astype(float), steps

    def _gradients(self, point: _Point) -> Array:
        _, _, linear, steps = self._pattern
        gradients = linear.copy()
        for entries, slot, source, argument, factor in steps[1:]:
            terms = factor * _times(point.partials[argument], gradients[source])
            gradients[entries] += np.bincount(slot, terms, entries.stop - entries.start)
        return gradients

    def _adjoints(self, point: _Point, factors: Array) -> Array:
        """By call, the derivative of Σ factors · rows in its value."""
        adjoints = np.zeros(self.calls)
        for sums, place, inner, factor, groups in reversed(self.levels[1:]):
            outer = _times(adjoints[self.owner[sums]], point.partials[sums]) if groups else factors
            adjoints += np.bincount(inner, factor * outer[place], self.calls)
        return adjoints

    @cached_property
    def _product(self) -> _Product:
        pairs = [np.zeros((2, 0), np.intp)]
        with np.errstate(all="ignore"):
            for calls, _, arguments in self._groups():
                places = np.arange(arguments.start, arguments.stop).reshape(-1, len(calls))
                used = jet(calls[:1], np.ones((len(places), 1)))[2]
                pairs += [places[[i, j]] for i, j in used]
        i, j = np.concatenate(pairs, axis=1)
        return _Product(*self._pattern[:2], i, j, self.owner[i])


class _Product:
    """GᵀWG, for a CSR matrix G and a symmetric W whose entries keep their places (i, j)."""

    def __init__(self, starts: Array, columns: Array, i: Array, j: Array, calls: Array) -> None:
        self.calls, self.halves = calls, np.where(i == j, 0.5, 1.0)
        self.used, place = np.unique(columns, return_inverse=True)
        n = len(self.used)
        #: For G's rows i and for its rows j: each entry's row, column and place in G.
        self.sides = []
        for rows in (i, j):
            row, k = _ranges(starts[rows + 1] - starts[rows])
            self.sides.append((row, place[source := starts[rows][row] + k], source))
        self.shape = len(i), n
        size = max(len(i), n) * n
        self.is_dense = size <= max(_SMALL, _DENSE * len(self.sides[0][0]))
        row, column = self._multiply(np.ones(len(columns)), np.ones(len(i))).nonzero()
        self.keys = np.sort(row.astype(np.intp) * n + column)
        self.row, self.column = (self.used[k] for k in np.divmod(self.keys, max(n, 1)))

    def __call__(self, gradients: Array, weights: Array) -> Array:
        H = self._multiply(gradients, weights * self.halves)
        if self.is_dense:
            return H.ravel()[self.keys]
        H, values = H.tocoo(), np.zeros(len(self.keys))
        values[self.keys.searchsorted(H.row.astype(np.intp) * self.shape[1] + H.col)] = H.data
        return values

    def _multiply(self, gradients: Array, weights: Array) -> Any:
        factors = []
        for (row, column, source), scale in zip(self.sides, (weights, weights != 0), strict=True):
            values = _times(scale[row], gradients[source])
            if self.is_dense:
                factors.append(np.zeros(self.shape))
                factors[-1][row, column] = values
            else:
                factors.append(sparse.csr_array((values, (row, column)), shape=self.shape))
        half = factors[0].T @ factors[1]
        return half + half.T


def _times(weights: Array, values: Array) -> Array:
    """The product, where a weight of 0 hides an undefined value, as in a branch not taken."""
    product = weights * values
    return np.where(weights == 0, 0.0, product) if np.isnan(product.sum()) else product


def _ranges(counts: Array) -> tuple[Array, Array]:
    """Each index as many times as its count, and beside it 0, 1, 2, … up to that count."""
    index = np.arange(len(counts)).repeat(counts)
    return index, np.arange(len(index)) - (np.cumsum(counts) - counts)[index]
