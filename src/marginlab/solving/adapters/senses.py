"""Rows as the commercial solvers take them: each with a sense and one right-hand side."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from marginlab.errors import SolverError

from ..programs.program import Indices, Products, Program, Vector, totals


class Rows(NamedTuple):
    #: The program's row behind each. One with two limits comes twice, and a free one never.
    source: Indices
    #: "E", "G" or "L".
    sense: Any
    rhs: Vector
    A: sparse.csr_array


def split_rows(solver: str, program: Program) -> tuple[Rows, Rows]:
    """The linear rows, and the quadratic ones with their linear terms."""
    if program.curves or program.symbolic:
        raise SolverError(
            f"{solver} gets only linear and quadratic terms and cones from marginlab, and this "
            "model has others. Use solver=None."
        )
    lower, upper, A = program.row_lower, program.row_upper, program.A
    kinds = {"E": lower == upper, "G": np.isfinite(lower), "L": np.isfinite(upper)}
    kinds |= {sense: kinds[sense] & ~kinds["E"] for sense in "GL"}
    source, kind = np.transpose(list(kinds.values())).nonzero()
    sense = np.array(list(kinds))[kind]
    rhs = np.where(sense == "L", upper[source], lower[source])
    curved = np.isin(source, program.curved_rows)
    linear, quadratic = (Rows(source[k], sense[k], rhs[k], A[source[k]]) for k in (~curved, curved))
    return linear, quadratic


def products_by_row(program: Program, rows: Indices) -> list[tuple[list[int], list[int], Any]]:
    """For each of these rows, its products with first ≤ second, and each pair once."""
    row, first, second, value = program.products
    keys = np.array([row, np.minimum(first, second), np.maximum(first, second)])
    places, slot = np.unique(keys, axis=1, return_inverse=True)
    merged = Products(places[0], places[1], places[2], totals(slot.ravel(), value, len(places[0])))
    ends = zip(merged.row.searchsorted(rows), merged.row.searchsorted(rows, "right"), strict=True)
    return [
        (merged.first[a:b].tolist(), merged.second[a:b].tolist(), merged.value[a:b])
        for a, b in ends
    ]


def row_duals(program: Program, linear: Rows, quadratic: Rows, duals: Any) -> Vector:
    """By row of the program, from the duals of the linear rows and then of the quadratic."""
    return totals(np.append(linear.source, quadratic.source), np.array(duals, float), program.rows)
