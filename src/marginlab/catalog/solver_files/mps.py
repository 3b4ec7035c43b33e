"""The free MPS format. It always minimises: CBC ignores OBJSENSE, and GLPK refuses it."""

from collections.abc import Iterator
from math import inf

from .named_program import Column, NamedProgram

_ROW_TYPES = {">=": "G", "<=": "L", "=": "E"}


def mps_lines(program: NamedProgram) -> Iterator[str]:
    names = [column.name for column in program.columns]
    if program.maximises:
        yield f"* The model maximises {program.objective}. This file minimises its negative."
    # Without the last word, CBC reads a line of short names by its fixed columns.
    yield f"NAME {program.title} FREE"
    yield from ("ROWS", f" N {program.objective}")
    yield from (f" {_ROW_TYPES[row.relation]} {row.name}" for row in program.rows)
    yield "COLUMNS"
    yield from _columns(program)
    yield "RHS"
    yield from (f" RHS {row.name} {row.limit}" for row in program.rows)
    yield "BOUNDS"
    for column in program.columns:
        yield from _bounds(column)

    if program.ordered_sets:
        yield "SOS"
    for name, kind, members in program.ordered_sets:
        yield f" S{kind} {name}"
        yield from (f"    {names[j]} {place}" for place, j in enumerate(members, 1))

    # QUADOBJ holds one triangle of Q in ½ xᵀQx, and QCMATRIX all of Q in xᵀQx.
    if terms := program.quadratic.get(program.linear.shape[0] - 1):
        yield "QUADOBJ"
        for i, j, value in terms:
            yield f" {names[i]} {names[j]} {2 * value if i == j else value}"
    for row in program.rows:
        if terms := program.quadratic.get(row.function):
            yield f"QCMATRIX {row.name}"
            for i, j, value in terms:
                yield f" {names[i]} {names[j]} {value if i == j else value / 2}"
                if i != j:
                    yield f" {names[j]} {names[i]} {value / 2}"
    yield "ENDATA"


def _columns(program: NamedProgram) -> Iterator[str]:
    row_names = [program.objective, *(row.name for row in program.rows)]
    matrix = program.linear[[-1, *(row.function for row in program.rows)]].tocsc()
    starts, rows, values = (a.tolist() for a in (matrix.indptr, matrix.indices, matrix.data))
    among_integers = False
    for j, (name, _, _, integer) in enumerate(program.columns):
        if integer != among_integers:
            yield f" MARKER 'MARKER' '{'INTORG' if integer else 'INTEND'}'"
            among_integers = integer
        if starts[j] == starts[j + 1]:  # a column exists only if it has an entry
            yield f" {name} {program.objective} 0"
        for k in range(starts[j], starts[j + 1]):
            yield f" {name} {row_names[rows[k]]} {values[k]}"
    if among_integers:
        yield " MARKER 'MARKER' 'INTEND'"


def _bounds(column: Column) -> list[str]:
    """Both bounds, since readers differ on an integer's defaults and on a negative upper bound."""
    name, lower, upper, _ = column
    if lower == upper:
        return [f" FX BOUND {name} {lower}"]
    if (lower, upper) == (-inf, inf):
        return [f" FR BOUND {name}"]
    return [
        f" MI BOUND {name}" if lower == -inf else f" LO BOUND {name} {lower}",
        f" PL BOUND {name}" if upper == inf else f" UP BOUND {name} {upper}",
    ]
