"""How long an iteration of an interior-point method is likely to take."""

import numpy as np

from .program import Entries, Program

#: A column in so few rows, tied to so few others of its kind, is as cheap to eliminate as a slack.
_FEW_ROWS, _FEW_COLUMNS = 4, 10
#: The fill among fewer shared columns than this is too small to look at closely.
_CHEAP_CORE = 300


def iteration_seconds(program: Program) -> float:
    return min(factorisation_seconds(program))


def factorisation_seconds(program: Program) -> tuple[float, float]:
    """Rough times of the dense and the sparse factorisation."""
    n, m = program.columns, program.rows
    dense = n * n * (m + n / 3) / 2e10
    if dense < 1e-5:
        return dense, 1e-5
    # Slacks cost nothing to eliminate; the columns that rows share fill in.
    shared = _shared_columns(program)
    crossed = np.count_nonzero(program.products.first != program.products.second)
    core, nonzeros = min(shared, m), len(program.matrix.row)
    fill = min(nonzeros * max(1, nonzeros / max(m, 1)) + core**3 / 10, nonzeros * core + core**3)
    return dense, (fill + crossed**1.5 + 100 * (nonzeros + n + m)) / 2e9


def _shared_columns(program: Program) -> int:
    """The columns in several rows, less small groups such as the t of t ≥ a·x and t ≥ −a·x."""
    A, m, n = program.matrix, program.rows, program.columns
    count = np.bincount(A.column, minlength=n)
    if (shared := int((count > 1).sum())) < _CHEAP_CORE:
        return shared
    from scipy.sparse.csgraph import connected_components

    light = (count > 1) & (count <= _FEW_ROWS)
    A = A.where(light[A.column])
    links = Entries(A.column, n + A.row, np.ones(len(A.row))).csr(n + m, n + m)
    group = connected_components(links, directed=False)[1][:n][light]
    return shared - int((np.bincount(group)[group] <= _FEW_COLUMNS).sum())
