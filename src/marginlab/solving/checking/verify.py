"""The check that every answer must pass, whichever solver gave it."""

import math
from dataclasses import dataclass

import numpy as np

from ..programs.program import Mask, Program, Vector, totals
from ..programs.scaling import Units

#: The most relative violation, and the most relative gap, that an optimal answer may have.
TOLERANCE = 1e-6

#: An objective below this, in natural units, is close to 0, where a relative gap means nothing.
SMALL_OBJECTIVE = 1e-2

#: The tolerance times this share of a row's terms is their rounding.
_LAST_DIGITS = 1e-8


@dataclass(frozen=True)
class Check:
    """A point, and what we ourselves found out about it."""

    x: Vector
    #: d(objective)/d(right-hand side) by row.
    y: Vector | None
    objective: float
    violation: float
    #: A lower bound on the optimum, and the relative gap to it. None without duals or a bound.
    bound: float | None = None
    gap: float | None = None
    #: The largest relative reduced cost of a variable that is off its bounds.
    residual: float = 0.0

    @property
    def roughness(self) -> float:
        """What polishing lowers. A gap can be tiny while the point is still off by its root."""
        return max(self.error, self.residual)

    @property
    def error(self) -> float:
        return max(self.violation, self.gap or 0.0)

    @property
    def feasible(self) -> bool:
        return self.violation <= TOLERANCE

    @property
    def proved(self) -> bool:
        return self.gap is not None and self.error <= TOLERANCE


def check(
    program: Program, units: Units, x: Vector, y: Vector | None = None, bound: float | None = None
) -> Check:
    """Measure x against the constraints, and against the duals y or else the solver's bound."""
    if not np.isfinite(x).all():
        return Check(x, None, math.nan, math.inf)
    # The point that users get lies exactly in its domain, so that is the one to check.
    inside = np.where(program.integer, x.round(), x).clip(program.lower, program.upper) + 0.0
    values = program.evaluate(inside)
    objective = float(values[-1])
    violation = _row_violation(program, units, inside, values)
    if (inside != x).any():
        moved = np.abs(inside - x) / np.maximum(units.column, np.abs(x) * ~program.integer)
        violation = max(violation, moved.max())
    if not np.isfinite(values).all():
        return Check(inside, None, objective, math.inf)

    size = objective_size(objective, units)
    if y is not None and np.isfinite(y).all():
        # Only a lower limit can have a positive dual, and only an upper limit a negative one.
        y = np.where(np.isfinite(np.where(y > 0, program.row_lower, program.row_upper)), y, 0.0)
        if len(rows := program.cones.row):  # a cone's duals lie in the same cone
            y[program.cones.head] = np.maximum(*program.cones.parts(y[rows]))
        distance, unpaid, residual = _duality_gap(program, units, inside, y, values[:-1])
        gap = max(distance / size, unpaid)
        return Check(inside, y, objective, violation, objective - distance, gap, residual)
    if bound is not None and math.isfinite(bound):
        return Check(inside, None, objective, violation, bound, abs(objective - bound) / size)
    return Check(inside, None, objective, violation)


def objective_size(objective: float, units: Units) -> float:
    """What a gap is relative to."""
    return max(abs(objective), SMALL_OBJECTIVE * min(1.0, units.row[-1]))


def reduced_costs(program: Program, x: Vector, y: Vector) -> tuple[Vector, Vector]:
    """∇f − Jᵀy, and by column the size of the terms that cancel in it."""
    row, column, value = program.jacobian(x)
    terms = value * np.concatenate([-y, [1.0]])[row]
    return totals(column, terms, program.columns), totals(column, np.abs(terms), program.columns)


def loose_rows(program: Program, units: Units, x: Vector) -> Mask:
    """The rows that x violates, but for the allowance that ``check`` makes for large terms."""
    values, (row, column, value) = program.evaluate(x)[:-1], program.linear
    terms = totals(row, np.abs(value * x[column]), program.rows + 1)[:-1]
    size, cones = np.maximum(np.minimum(units.row[:-1], 1.0), _LAST_DIGITS * terms), program.cones
    if len(rows := cones.row):
        np.maximum.at(size, cones.head, np.maximum(size, np.abs(values - program.row_lower))[rows])
    return program.excess(values) > TOLERANCE * size


def _row_violation(program: Program, units: Units, x: Vector, values: Vector) -> float:
    excess = program.excess(values[:-1])
    worst = 0.0
    if excess.max(initial=0.0) > 0:
        # Rounding errors grow with a row's terms, except that whole numbers are exact.
        row, column, value = program.linear
        weight = np.abs(x) * np.where(program.integer, 1e-6, 0.1)
        terms = totals(row, np.abs(value) * weight[column], program.rows + 1)
        terms[program.curved_rows] += 0.1 * np.abs(values[program.curved_rows])
        if len(rows := program.cones.row):
            np.maximum.at(terms, program.cones.head, terms[rows])
        unit = np.minimum(units.row[:-1], 1.0)
        worst = float((excess / np.maximum(unit, terms[:-1])).max())
    for allowed, columns in program.ordered_sets:
        size = np.abs(x[columns])
        worst = max(worst, size.sum() - np.convolve(size, np.ones(allowed)).max())
    return worst


def _duality_gap(
    program: Program, units: Units, x: Vector, y: Vector, rows: Vector
) -> tuple[float, float, float]:
    """The distance from the Lagrangian bound, the dual residual that it leaves out, and all."""
    limit = np.where(y > 0, program.row_lower, np.where(y < 0, program.row_upper, rows))
    r, size = reduced_costs(program, x, y)
    if not np.isfinite(r).all():
        return math.inf, math.inf, math.inf
    # A reduced cost is paid for by the way to the bound that it points at, or by curvature. Where
    # both are absent, or the bound is far away, the reduced cost has to be rounding noise instead.
    room = np.where(r > 0, x - program.lower, program.upper - x)
    signed, r, reach = r, np.abs(r), np.maximum(np.abs(x), units.column)
    scale = max((size * np.abs(x)).max(initial=0.0), min(1.0, units.row[-1]))
    noise = r / np.maximum(size, 1e-3 * scale / reach)
    bend = _separable_curvature(program, y)
    unpaid = (bend <= 0) & ((room == np.inf) | ((room > reach) & (noise <= TOLERANCE)))
    way = np.fmin(room, np.divide(r, 2 * bend, out=np.full(len(r), np.inf), where=bend > 0))
    if program.curves and not program.symbolic:
        to_least = _way_to_least(program, x, y, signed)
        unpaid &= to_least > reach
        way = np.fmin(way, to_least)
    slackness = y * (rows - limit)
    if len(in_cones := program.cones.row):
        by_cone = totals(program.cones.head, slackness[in_cones], program.rows)
        slackness[in_cones] = by_cone[in_cones]
    distance = np.abs(slackness).sum() + r @ np.where(unpaid, np.abs(x), way)
    left_out, residual = noise[unpaid].max(initial=0.0), noise[room > 0].max(initial=0.0)
    return float(distance), float(left_out), float(residual)


def _way_to_least(program: Program, x: Vector, y: Vector, r: Vector) -> Vector:
    """How far each variable must move for a curved term of its own to cancel its reduced cost.

    Near 0 a power below 2 is so curved that a tiny way cancels a large reduced cost.
    """
    powers, growth, logs = program.powers, program.exponentials, program.entropies
    j, q, k, factor = powers.column, powers.exponent, growth.column, np.append(-y, 1.0)
    with np.errstate(all="ignore"):
        root = x[j] ** (q - 1) - r[j] / (q * powers.value * factor[powers.row])
        by_power = np.maximum(root, 0) ** (1 / (q - 1)) - x[j]
        by_growth = np.log1p(-r[k] / (growth.derivative(x, 1) * factor[growth.row])) / growth.rate
        now = np.maximum(x[logs.column], 1e-100)
        by_log = now * np.expm1(-r[logs.column] / (logs.value * factor[logs.row]))
    kinds, ways = (powers, growth, logs), np.concatenate([by_power, by_growth, by_log])
    columns = np.concatenate([terms.column for terms in kinds])
    weight = np.concatenate([terms.value * factor[terms.row] for terms in kinds])
    way = np.full(program.columns, np.inf)
    np.fmin.at(way, columns, np.where(weight > 0, np.abs(ways), np.inf))
    way[columns[weight < 0]] = way[program.products.first] = way[program.products.second] = np.inf
    return way


def _separable_curvature(program: Program, y: Vector) -> Vector:
    """The Lagrangian's second derivative in each variable that appears in no cross term."""
    row, first, second, value = program.products
    if program.symbolic or not len(row):
        return np.zeros(program.columns)
    bend = totals(first, 2 * value * np.concatenate([-y, [1.0]])[row], program.columns)
    crossed = first != second
    bend[first[crossed]] = bend[second[crossed]] = 0.0
    return bend
