"""A Pyomo model of a program, for solvers that go through Pyomo and need the reformulated one."""

import math
from typing import Any

import pyomo.environ as pyo
from pyomo.core.expr.numeric_expr import MonomialTermExpression
from pyomo.core.expr.visitor import replace_expressions

from marginlab_models import check_time

from ..compile import Compiled
from ..program import Program


def rebuilt(program: Program) -> Compiled:
    """A model that minimises, with a variable for each column and a constraint for each row."""
    model = pyo.ConcreteModel()
    model.x = pyo.Var(range(program.columns))
    x = list(model.x.values())
    for j, variable in enumerate(x):
        variable.domain = pyo.Integers if program.integer[j] else pyo.Reals
        variable.bounds = float(program.lower[j]), float(program.upper[j])
        if program.start is not None and math.isfinite(program.start[j]):
            variable.set_value(float(program.start[j]), skip_validation=True)

    # Pyomo refuses a row without a variable, even one that holds.
    terms: list[list[Any]] = [[MonomialTermExpression((0, x[0]))] for _ in range(program.rows + 1)]
    kinds: list[tuple[Any, Any]] = [
        (program.linear, lambda j, value: value * x[j]),
        (program.products, lambda i, j, value: value * x[i] * x[j]),
        (program.powers, lambda j, q, value: value * x[j] ** q),
        (program.exponentials, lambda j, rate, value: value * pyo.exp(rate * x[j])),
    ]
    for parts, term in kinds:
        for row, *fields in zip(*(part.tolist() for part in parts), strict=True):
            check_time()
            terms[row].append(term(*fields))
    for other in program.symbolic:
        places = {id(v): x[j] for v, j in zip(other.variables, other.columns, strict=True)}
        terms[other.row].append(replace_expressions(other.expression, places))

    model.row = pyo.ConstraintList()
    limits = zip(program.row_lower.tolist(), program.row_upper.tolist(), strict=True)
    for (lower, upper), row in zip(limits, terms, strict=False):
        check_time()
        model.row.add(sum(row) == lower if lower == upper else (lower, sum(row), upper))
    model.objective = pyo.Objective(expr=sum(terms[-1]) + float(program.constant))
    for k, (level, columns) in enumerate(program.ordered_sets):
        members = [x[j] for j in columns]
        model.add_component(f"sos_{k}", pyo.SOSConstraint(rule=lambda _, m=members: m, sos=level))
    return Compiled(model, program, x, list(model.row.values()), 1)
