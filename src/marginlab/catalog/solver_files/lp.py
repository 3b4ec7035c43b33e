"""The CPLEX LP format."""

from collections.abc import Iterator

import numpy as np

from .named_program import NamedProgram


def lp_lines(program: NamedProgram) -> Iterator[str]:
    """One term a line, since readers limit a line's length."""
    names, linear = [column.name for column in program.columns], program.linear
    starts, columns, values = (a.tolist() for a in (linear.indptr, linear.indices, linear.data))

    def linear_terms(function: int, factor: int) -> list[str]:
        terms = range(starts[function], starts[function + 1])
        return [f"{factor * values[k]:+} {names[columns[k]]}" for k in terms]

    def quadratic_terms(function: int, factor: int, closing: str) -> list[str]:
        # SCIP reads a square only without a space after the caret.
        terms = [
            f"{factor * value:+} {names[i]} {'^2' if i == j else '* ' + names[j]}"
            for i, j, value in program.quadratic.get(function, ())
        ]
        return ["+ [", *terms, closing] if terms else []

    nothing = [f"+0 {names[0]}"]
    objective, sign = linear.shape[0] - 1, -1 if program.maximises else 1
    yield from (f"\\ {program.title}", "max" if program.maximises else "min")
    yield f"{program.objective}:"
    # Some readers know a column only once they have met it in a linear term.
    used = np.isin(np.arange(len(names)), linear[[*(r.function for r in program.rows), -1]].indices)
    unmet = [f"+0 {names[j]}" for j in np.flatnonzero(~used)]
    yield from linear_terms(objective, sign) + unmet or nothing
    yield from quadratic_terms(objective, 2 * sign, "] / 2")

    yield "\ns.t."
    for row in program.rows:
        yield f"\n{row.name}:"
        yield from linear_terms(row.function, 1) + quadratic_terms(row.function, 1, "]") or nothing
        yield f"{row.relation} {row.limit}"

    yield "\nbounds"
    for name, lower, upper, _ in program.columns:
        yield f" {lower} <= {name} <= {'+inf' if upper == np.inf else upper}"
    # Binaries are listed here too, since the section "binary" overrides bounds in some readers.
    if integers := [f" {column.name}" for column in program.columns if column.integer]:
        yield from ("general", *integers)
    if program.ordered_sets:
        yield "SOS"
    for name, kind, members in program.ordered_sets:
        yield f"{name}: S{kind}::"
        yield from (f" {names[j]}:{place}" for place, j in enumerate(members, 1))
    yield "end"
