"""Whether an optimum is the only one in some variables, and a fair choice where it is not."""

from dataclasses import replace

import numpy as np

from marginlab.solving import Indices, Program, Vector

from ..programs.answer import Answer
from ..programs.row_program import RowProgram
from . import selection


def is_strictly_convex(problem: RowProgram, columns: Indices) -> bool:
    """Whether the base's objective alone makes these columns the same at every optimum."""
    base = problem.base
    row, first, second, _ = base.products
    if (first != second)[row == base.rows].any() or not problem.is_convex:
        return False
    curved = (base.lower == base.upper) | (problem.curvatures > 0)
    curved[base.powers.column[base.powers.row == base.rows]] = True
    return bool(curved[columns].all())


def centred(problem: RowProgram, answer: Answer, column: int) -> Answer:
    """The optimum with this column in the middle of the range over which nothing else changes."""
    base, z = problem.base, answer.z
    mine = base.linear.column == column
    held, rates = base.linear.row[mine], base.linear.value[mine]
    if not (_is_only_in_linear_rows(base, column, held) and rates.all()):
        return answer
    up, down = (_flat_distance(answer, column, way) for way in (1, -1))
    up, down = min(up, base.upper[column] - z[column]), min(down, z[column] - base.lower[column])
    if len(held):  # rows of the base, such as the order of thresholds
        ends = np.array([base.row_lower[held], base.row_upper[held]])
        steps = (ends - base.evaluate(z)[held]) / rates
        up, down = min(up, steps.max(axis=0).min()), min(down, -steps.min(axis=0).max())
    if up == down or not np.isfinite(up + down):
        return answer
    z = z + (np.arange(len(z)) == column) * (up - down) / 2
    families = [replace(rows, x=rows.batch.family.x(z)) for rows in answer.families]
    return replace(answer, z=z, families=families)


def _is_only_in_linear_rows(base: Program, column: int, held: Indices) -> bool:
    """Whether nothing but the limits of the rows ``held`` restricts or prices the column."""
    others = [base.products.first, base.products.second, base.powers.column]
    others += [np.array(columns) for _, columns in base.ordered_sets]
    if base.symbolic or base.integer[column] or any(column in columns for columns in others):
        return False
    # The limits of a cone's rows are only its offsets.
    return not any(row == base.rows or row in base.cones.row for row in held)


def _flat_distance(answer: Answer, column: int, way: int) -> float:
    """How far the column can move this way before the rows' cost changes."""
    slope, size, distance = 0.0, 0.0, np.inf
    for rows in answer.families:
        family, loss = rows.batch.family, rows.batch.family.loss
        if column not in family.columns:
            continue
        ids, unit = family.rows.all_ids(), np.zeros(family.rows.width)
        unit[family.moving[family.columns == column]] = way
        rates: Vector = family.rows.at(unit).leads(ids)
        ids, rates = ids[rates != 0], rates[rates != 0]
        now = rows.view.leads(ids)
        leads = now + np.sign(rates) * 1e2 * selection.ROUNDING * family.lead_scale
        outside = selection.excess(leads, loss.lower, loss.upper) > 0
        if outside.any() or any(curve.curvatures(leads).any() for curve in loss.curves):
            return 0.0
        terms = family.rows.weights(ids) * rates * loss.slopes(leads)
        slope, size = slope + terms.sum(), size + np.abs(terms).sum()
        ends = np.sort([-np.inf, *loss.breakpoints, *loss.curve_ends, np.inf])
        ahead = ends[np.searchsorted(ends, leads) - (rates < 0)]
        distance = min(distance, ((ahead - now) / rates).min(initial=np.inf))
    return distance if slope <= 1e-12 * size else 0.0
