"""From the terms that were read to a Program: number the variables, and fill the arrays."""

from array import array
from typing import Any

import numpy as np

from ..programs.forms import Forms
from ..programs.program import Entries, Powers, Products, Program, Vector
from ..programs.symbolic import SymbolicTerm
from .columns import Columns, slices
from .squares import with_norms, with_products
from .terms import IN_NORM, TermReader, as_number


def as_program(
    read: TermReader, ordered_sets: list[Any], helpers: bool
) -> tuple[Program, list[Any]]:
    """The program, and its variables. Helpers for squares come after them, and then norms."""
    rows, factors, lengths, times = zip(*read.runs, strict=True) if read.runs else [()] * 4
    members = [[v for v, _ in sorted(s.get_items(), key=lambda m: m[1])] for s in ordered_sets]
    groups = {id(term[-1]): term[-1] for term in read.symbolic}
    nonlinear = {key: v for used in groups.values() for key, v in used.items()}
    others = [*times, *(term[1] for term in read.powers), *nonlinear.values()]
    columns = Columns(read.variables, others, [v for group in members for v in group])

    counts, m, size = np.array(lengths, dtype=np.intp), read.rows, len(read.variables)
    row = np.array(rows, dtype=np.intp).repeat(counts)
    value = _numbers(read.coefficients) * np.array(factors).repeat(counts)
    first, second = columns.found[:size], columns.found[size : size + len(times)].repeat(counts)
    shift = np.zeros(m + 1 + len(read.forms))
    if columns.fixed_values.size > 1 or (first < 0).any():
        # A fixed variable is a number; column −1 stands for the number 1.
        for column in (first, second):
            value[column < 0] *= columns.fixed_values[column[column < 0]]
        first, second = np.maximum(first, second), np.minimum(first, second)
        shift += np.bincount(row[first < 0], value[first < 0], len(shift))
    used = value != 0
    curved = np.flatnonzero(used & (second >= 0))
    terms, is_linear = Entries(row, first, value), used & (first >= 0) & (second < 0)

    bounds = np.array(read.limits, dtype=float).reshape(-1, 2) - shift[:m, None]
    powers = [(r, columns.of([id(x)])[0], q, c) for r, x, q, c in read.powers if c]
    places = {key: (list(group), columns.of(group)) for key, group in groups.items()}
    program = Program(
        *columns.domains(),
        row_lower=bounds[:, 0].copy(),
        row_upper=bounds[:, 1].copy(),
        linear=terms.where(is_linear & (row <= m) if read.forms else is_linear),
        products=Products(row[curved], first[curved], second[curved], value[curved]),
        powers=Powers(*map(np.array, zip(*powers, strict=True))),
        symbolic=[
            SymbolicTerm(r, written, tree, *places[id(used)])
            for r, written, tree, used in read.symbolic
        ],
        constant=read.constant + shift[m],
        ordered_sets=[
            (s.level, columns.of(map(id, group)).tolist())
            for s, group in zip(ordered_sets, members, strict=True)
        ],
        start=np.array([v.value for v in columns.variables], dtype=float),
    )
    if read.forms:
        part, owner, weight, constant = map(np.array, zip(*read.forms, strict=True))
        own = terms.where(is_linear & (row > m))
        forms = Forms(owner, constant + shift[m + 1 :], own._replace(row=own.row - (m + 1)))
        if (part != IN_NORM).any():
            program = with_products(program, forms, part, weight, helpers)
        if read.norms:
            tails = forms.where(part == IN_NORM).times(np.sqrt(weight[part == IN_NORM]))
            program = with_norms(program, read.norms, tails, m)
    return program, columns.variables


def _numbers(values: list[Any]) -> Vector:
    parts = []
    for part in slices(values):
        try:
            parts.append(array("d", part))
        except TypeError:  # mutable parameters
            parts.append(array("d", map(as_number, part)))
    return np.concatenate(parts)
