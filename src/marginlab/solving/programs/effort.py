"""How long an iteration of an interior-point method is likely to take."""

from weakref import WeakKeyDictionary

import numpy as np

from .program import Entries, Program, joined

#: A column in so few rows, tied to so few others of its kind, is as cheap to eliminate as a slack.
_FEW_ROWS, _FEW_COLUMNS = 4, 10
#: The fill among fewer shared columns than this is too small to look at closely.
_CHEAP_CORE = 300
#: Orderings put a row or column last if it has this many times √(rows + columns) entries.
_DENSE = 10

_known: WeakKeyDictionary[Program, float] = WeakKeyDictionary()


def iteration_seconds(program: Program) -> float:
    return min(factorisation_seconds(program))


def factorisation_seconds(program: Program) -> tuple[float, float]:
    """Rough times of the dense and the sparse factorisation."""
    n, m = program.columns, program.rows
    dense = n * n * (m + n / 3) / 2e10
    if dense < 1e-5:
        return dense, 1e-5
    if program not in _known:
        _known[program] = (_fill(program) + 100 * (len(program.matrix.row) + n + m)) / 2e9
    return dense, _known[program]


def _fill(program: Program) -> float:
    """The operations of a sparse factorisation. Slacks cost nothing; shared columns fill in."""
    nonzeros, m = len(program.matrix.row), program.rows
    crossed = np.count_nonzero(program.products.first != program.products.second)

    def among(shared: int) -> float:
        core, a_row = min(shared, m), max(1, nonzeros / max(m, 1))
        return min(nonzeros * a_row + core**3 / 10, nonzeros * core + core**3) + crossed**1.5

    count = np.bincount(program.matrix.column, minlength=program.columns)
    if (shared := int((count > 1).sum())) < _CHEAP_CORE:
        return among(shared)
    if (banded := _in_a_band(program)) <= among(_CHEAP_CORE):
        return banded
    return min(banded, among(shared - _in_small_groups(program, count)))


def _in_a_band(program: Program) -> float:
    """The operations in reverse Cuthill–McKee order, which suits chains such as time series."""
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    A, n, size = program.matrix, program.columns, program.columns + program.rows
    i = np.concatenate([A.column, program.products.first, n + program.cones.row])
    j = np.concatenate([n + A.row, program.products.second, n + program.cones.head])
    links = joined([Entries(i, j, np.ones(len(i))), Entries(j, i, np.ones(len(i)))])
    is_dense = np.bincount(links.row, minlength=size) > _DENSE * size**0.5
    links = links.where(~is_dense[links.row] & ~is_dense[links.column])
    place = np.empty(size, np.intp)
    place[reverse_cuthill_mckee(links.csr(size, size), symmetric_mode=True)] = np.arange(size)
    width = np.zeros(size, np.intp)
    np.maximum.at(width, links.row, place[links.row] - place[links.column])
    return float(np.square(width + is_dense.sum(), dtype=float).sum())


def _in_small_groups(program: Program, count: np.ndarray) -> int:
    """The columns such as the t of t ≥ a·x and t ≥ −a·x."""
    from scipy.sparse.csgraph import connected_components

    A, m, n = program.matrix, program.rows, program.columns
    light = (count > 1) & (count <= _FEW_ROWS)
    A = A.where(light[A.column])
    links = Entries(A.column, n + A.row, np.ones(len(A.row))).csr(n + m, n + m)
    group = connected_components(links, directed=False)[1][:n][light]
    return int((np.bincount(group)[group] <= _FEW_COLUMNS).sum())
