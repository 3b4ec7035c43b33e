"""A Pyomo model of a program, for the solvers that go through Pyomo."""

import math
from itertools import pairwise
from typing import Any

import pyomo.environ as pyo
from pyomo.core.expr.numeric_expr import MonomialTermExpression as Monomial

from marginlab_models import check_time, dot

from ..programs.expressions import as_pyomo
from ..programs.program import Program
from ..programs.symbolic import columns_by_key


def rebuilt(program: Program) -> pyo.ConcreteModel:
    """A model that minimises, with a variable for each column and a constraint for each row."""
    model = pyo.ConcreteModel()
    model.x = pyo.Var(range(program.columns))
    x = list(model.x.values())
    for j, variable in enumerate(x):
        variable.domain = pyo.Integers if program.integer[j] else pyo.Reals
        variable.bounds = float(program.lower[j]), float(program.upper[j])
        if program.start is not None and math.isfinite(program.start[j]):
            variable.set_value(float(program.start[j]), skip_validation=True)

    A = program.linear.csr(program.rows + 1, program.columns)
    terms: list[list[Any]] = []
    for start, end in pairwise(A.indptr.tolist()):
        check_time()
        members = [x[j] for j in A.indices[start:end].tolist()]
        # Pyomo refuses a row without a variable, even one that holds.
        terms.append([dot(A.data[start:end].tolist(), members) if members else Monomial((0, x[0]))])
    kinds: list[tuple[Any, Any]] = [
        (program.products, lambda i, j, value: value * x[i] * x[j]),
        (program.powers, lambda j, q, value: value * x[j] ** q),
        (program.exponentials, lambda j, rate, value: value * pyo.exp(rate * x[j])),
        (program.entropies, lambda j, rate, value: value * x[j] * pyo.log(rate * x[j])),
    ]
    for parts, term in kinds:
        for row, *fields in zip(*(part.tolist() for part in parts), strict=True):
            check_time()
            terms[row].append(term(*fields))
    by_key = {key: x[j] for key, j in columns_by_key(program.symbolic).items()}
    for other in program.symbolic:
        check_time()
        terms[other.row].append(as_pyomo(other.tree, by_key))

    model.row = pyo.ConstraintList(starting_index=0)
    limits = zip(program.row_lower.tolist(), program.row_upper.tolist(), strict=True)
    for (lower, upper), row in zip(limits, terms, strict=False):
        body = sum(row)
        model.row.add(body == lower if lower == upper else (lower, body, upper))
    model.objective = pyo.Objective(expr=sum(terms[-1]) + float(program.constant))
    for k, (level, columns) in enumerate(program.ordered_sets):
        members = [x[j] for j in columns]
        model.add_component(f"sos_{k}", pyo.SOSConstraint(rule=lambda _, m=members: m, sos=level))
    return model
