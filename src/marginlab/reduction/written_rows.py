"""What a solved Pyomo model's own rows say: how far each is from binding, and its dual."""

from typing import Any

import numpy as np

from marginlab.solving import Solution, Vector, totals


def row_duals(solution: Solution, constraint: Any) -> Vector:
    """The rate at which the objective worsens as each row is tightened. NaN where unknown."""
    # Pyomo stores `lead >= 1 - slack` with an upper limit, and tightening lowers that.
    signs = [1.0 if row.has_lb() else -1.0 for row in constraint.values()]
    sense = solution.compiled.sense if solution.compiled else 1
    return sense * solution.duals_of(constraint) * signs


def row_shortfalls(solution: Solution, constraint: Any, weights: Any) -> Vector:
    """How far each row would miss its limit if the variables that only it has cost least.

    Negative where it has room, and NaN where it is inactive, not linear, or rewards any lead.
    """
    compiled, point = solution.compiled, solution.point
    assert compiled is not None and point is not None
    program, place = compiled.program, {id(row): i for i, row in enumerate(compiled.constraints)}
    rows = np.array([place.get(id(row), program.rows) for row in constraint.values()], np.intp)
    mine = np.zeros(program.rows + 1, bool)
    mine[rows] = True
    A = program.matrix.where(mine[program.matrix.row])
    own = np.bincount(A.column, minlength=program.columns) == 1
    for j in np.flatnonzero(own).tolist():
        component = compiled.variables[j].parent_component()
        is_alone = not component.is_indexed() and len(rows) == 1
        own[j] = component is not weights and not is_alone
    # A slack rests at 0. A reward, such as MMD's distance, is taken in full.
    cheapest = np.select([program.cost > 0, program.cost < 0], [program.lower, program.upper])
    cheapest = np.nan_to_num(cheapest, posinf=np.nan, neginf=0.0)
    rest = np.clip(cheapest, program.lower, program.upper)
    x = np.where(own, rest, point.x)
    value = totals(A.row, A.value * x[A.column], program.rows)
    lower, upper = program.row_lower, program.row_upper
    short = np.append(np.where(lower > -np.inf, lower - value, value - upper), np.nan)
    short[program.curved_rows] = np.nan
    return short[rows]
