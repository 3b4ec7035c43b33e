"""How long an iteration of an interior-point method is likely to take."""

import numpy as np

from .program import Program


def iteration_seconds(program: Program) -> float:
    return min(factorisation_seconds(program))


def factorisation_seconds(program: Program) -> tuple[float, float]:
    """Rough times of the dense and the sparse factorisation."""
    n, m = program.columns, program.rows
    dense = n * n * (m + n / 3) / 2e10
    if dense < 1e-5:
        return dense, 1e-5
    # Slacks cost nothing to eliminate; the columns that rows share fill in.
    shared = int((np.bincount(program.matrix.column) > 1).sum())
    crossed = np.count_nonzero(program.products.first != program.products.second)
    core, nonzeros = min(shared, m), len(program.matrix.row)
    fill = min(nonzeros * max(1, nonzeros / max(m, 1)) + core**3 / 10, nonzeros * core + core**3)
    return dense, (fill + crossed**1.5 + 100 * (nonzeros + n + m)) / 2e9
