"""Turn a nearly optimal point into an exact one, by Newton steps on its active constraints.

Interior-point answers are off by about the square root of their gap where a constraint only just
binds. That is enough to break a tie or to leave a weight at 1e-5 that should be 0. A polished point
replaces the solver's only if the check finds it better.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import lapack

from marginlab_models import is_late

from ..programs.program import Entries, Mask, Program, Vector, totals
from ..programs.scaling import Units
from .cone_faces import Tangents
from .verify import Check, check

#: An error this small is rounding alone.
EXACT = 1e-14

#: The largest system to factorise for an answer that already passes, and for one that does not.
_CHEAP, _WORTHWHILE = 500, 2500
#: Once its rows are out, a variable may be the slack of another: the length of a cone, say.
_SLACK_ROUNDS = 2
#: Duals that grow this much in a step show that more limits are held than can hold together.
_DUAL_GROWTH = 100.0


def polish(program: Program, units: Units, found: Check) -> Check:
    """The best of ``found`` and the points that Newton's method reaches from it."""
    flat = _flat_near_zero(program, found.x)
    if is_late() or (found.y is not None and found.roughness <= EXACT and not flat.any()):
        return found
    scaled = units.apply(program)
    if flat.any():
        pinned = replace(scaled, upper=np.where(flat, 0.0, scaled.upper))
        trial = _refined(program, pinned, units, found)
        if trial is not None and trial.roughness <= max(found.error, 100 * EXACT):
            return trial
    trial = _refined(program, scaled, units, found)
    if trial is not None and (
        trial.error <= max(found.error, 100 * EXACT) or (found.y is None and trial.proved)
    ):
        return trial
    return found


def is_cheap_to_polish(program: Program) -> bool:
    """Whether all but a few variables are in one row only, as slacks are."""
    return 2 * int((np.bincount(program.matrix.column) > 1).sum()) <= _CHEAP


def _flat_near_zero(program: Program, x: Vector) -> Mask:
    """Variables under a power above 2 whose term has vanished. Newton's method crawls on those."""
    flat = np.zeros(program.columns, bool)
    _, column, exponent, _ = program.powers
    if len(column):
        term = x[column] ** exponent
        flat[column[(exponent > 2) & (term > 0) & (term < 1e-8 * term.max())]] = True
    return flat & (program.lower == 0)


def _refined(program: Program, scaled: Program, units: Units, found: Check) -> Check | None:
    x = found.x / units.column
    y = _estimated_duals(scaled, x) if found.y is None else found.y / units.dual
    if y is None:
        return None
    best, largest = None, _CHEAP if found.proved else _WORTHWHILE
    for _ in range(8 if program.curves or len(program.cones.row) else 4):
        if is_late():
            break
        with np.errstate(all="ignore"):
            if not (step := _newton_step(scaled, x, y, largest)):
                break
            if np.abs(step[1]).max(initial=0.0) > _DUAL_GROWTH * np.abs(y).max(initial=0.0) + 1:
                y = y + _dual_ratio(scaled, x, y, step[1]) * (step[1] - y)
                continue
            x, y = step
            trial = check(program, units, x * units.column, y * units.dual)
        if trial.y is not None and (best is None or trial.roughness < best.roughness):
            best = trial
        # Rounding grows with the number of terms that are added up.
        if trial.roughness <= max(100 * EXACT, program.nonzeros * np.finfo(float).eps):
            break
    return best


def active_limits(value: Vector, lower: Vector, upper: Vector, multiplier: Vector) -> Vector:
    """The limit at which each value is held, or NaN: held where the multiplier beats the slack."""
    at_upper = np.where(-multiplier > upper - value, upper, np.nan)
    return np.where((multiplier > value - lower) | (lower == upper), lower, at_upper)


def _dual_ratio(program: Program, x: Vector, y: Vector, following: Vector) -> float:
    """The share of a dual step at which a first multiplier reaches 0: the ratio test."""
    slopes = program.jacobian(x)
    old, new = (np.append(z, _gradient(slopes, z, program.columns)) for z in (y, following))
    lower = np.append(program.row_lower, program.lower)
    upper = np.append(program.row_upper, program.upper)
    is_held = ~np.isnan(active_limits(np.append(program.evaluate(x)[:-1], x), lower, upper, old))
    is_held &= lower < upper
    is_held[program.cones.head] = old[program.cones.head] > 0
    turns = is_held & (old * new < 0)
    return float((old / (old - new))[turns].min(initial=1.0))


def _newton_step(
    program: Program, x: Vector, y: Vector, largest: int
) -> tuple[Vector, Vector] | None:
    n, m = program.columns, program.rows
    target = active_limits(program.evaluate(x)[:-1], program.row_lower, program.row_upper, y)
    held = active_limits(x, program.lower, program.upper, _gradient(program.jacobian(x), y, n))
    free = np.isnan(held)
    x = np.where(free, x, held)
    values, slopes = program.evaluate(x)[:-1], program.jacobian(x)
    planes, tails, cones = slopes, Entries(), None
    if len(program.cones.row):
        cones = Tangents(program, values, y)
        target[cones.inactive], values = np.nan, cones.room(values)
        planes = cones.planes(slopes)
        tails = slopes.where((cones.bend > 0)[slopes.row] & free[slopes.column])
    active = ~np.isnan(target)
    y = np.where(active, y, 0.0)
    H = program.hessian(x, np.append(-y, 1.0))
    H = H.where(free[H.row] & free[H.column] & (H.value != 0))

    # A slack that is off its bound settles its row's dual and absorbs its row's error. Taking
    # such pairs out first leaves a small dense system, however many rows are violated.
    is_curved = np.zeros(n, bool)
    is_curved[H.row] = is_curved[tails.column] = True
    terms, taken = planes.where(np.append(active, False)[planes.row] & free[planes.column]), []
    for _ in range(_SLACK_ROUNDS):
        uses = np.where(is_curved, np.inf, np.bincount(terms.column, minlength=n))
        free &= uses > 0
        slacks = terms.where((uses == 1)[terms.column] & (terms.value != 0))
        slacks = slacks.where(np.bincount(slacks.row, minlength=m)[slacks.row] == 1)
        if not len(slacks.row):
            break
        y[slacks.row] += _gradient(planes, y, n)[slacks.column] / slacks.value
        free[slacks.column], active[slacks.row] = False, False
        taken.append(slacks)
        terms = terms.where(active[terms.row])
    if (k := int(free.sum())) + active.sum() > largest:
        return None

    place = free.cumsum() - 1
    K = Entries(place[H.row], place[H.column], H.value).dense(k, k)
    if cones:
        K += cones.curvature(tails._replace(column=place[tails.column]), k)
    J = Entries((active.cumsum() - 1)[terms.row], place[terms.column], terms.value)
    shortfall = np.where(np.isnan(target), 0.0, target - values)
    right = np.concatenate([-_gradient(planes, y, n)[free], shortfall[active]])
    solution = _solve_kkt(K, J, right)
    if not np.isfinite(solution).all():
        return None
    step = np.zeros(n)
    step[free] = solution[:k]
    y[active] -= solution[k:]
    for slacks in reversed(taken):
        left = shortfall - totals(planes.row, planes.value * step[planes.column], m + 1)[:-1]
        step[slacks.column] = left[slacks.row] / slacks.value
    return (x + step, y) if cones is None else _on_cones(cones, x + step, y)


def _gradient(jacobian: Entries, y: Vector, columns: int) -> Vector:
    """That of the Lagrangian."""
    return totals(jacobian.column, jacobian.value * np.append(-y, 1.0)[jacobian.row], columns)


def _on_cones(cones: Tangents, x: Vector, y: Vector) -> tuple[Vector, Vector]:
    """The point after a step, with its duals normal to the cones where it now is."""
    program, A = cones.program, cones.program.linear
    if len(cones.at_apex):
        # A cone at its apex holds its variables at 0, and not at a rounding error from it.
        alone = np.zeros(program.rows + 1, bool)
        alone[cones.at_apex] = program.row_upper[cones.at_apex] == 0
        x[A.column[(alone & (np.bincount(A.row, minlength=len(alone)) == 1))[A.row]]] = 0.0
    s = (program.evaluate(x)[:-1] - program.row_lower)[cones.tails]
    y[cones.tails] = -y[cones.heads] * s / np.sqrt(np.bincount(cones.heads, s**2))[cones.heads]
    return x, y


def _solve_kkt(H: Vector, J: Entries, right: Vector) -> Vector:
    """Solve [H Jᵀ; J 0], taking the shortest step in the directions that it leaves open."""
    k, size = len(H), len(right)
    if not size:
        return right
    K = J._replace(row=J.row + k).dense(size, size)
    K += K.T
    K[:k, :k] = H
    damped = K.copy()
    damped.flat[:: size + 1] += np.array([1e-10, -1e-10]).repeat([k, size - k])
    factors, pivots, _ = lapack.dgetrf(damped.T, overwrite_a=True)
    solution = lapack.dgetrs(factors, pivots, right)[0]
    for _ in range(2):
        solution += lapack.dgetrs(factors, pivots, right - K @ solution)[0]
    return solution


def _estimated_duals(program: Program, x: Vector) -> Vector | None:
    """Multipliers for a solver that gives none: the best fit on the constraints that are tight."""
    from scipy.optimize import nnls

    n, m = program.columns, program.rows
    if (m + n) * n > _WORTHWHILE**2 / 4 or len(program.cones.row):
        return None
    jacobian = program.jacobian(x).dense(m + 1, n)
    normals = np.concatenate([jacobian[:-1], np.eye(n)])
    value = np.concatenate([program.evaluate(x)[:-1], x])
    near = 1e-4 * np.maximum(1, np.abs(value))
    low = np.flatnonzero(value - np.concatenate([program.row_lower, program.lower]) < near)
    high = np.flatnonzero(np.concatenate([program.row_upper, program.upper]) - value < near)
    tight, sign = np.concatenate([low, high]), np.repeat([1.0, -1.0], [len(low), len(high)])
    if not len(tight):
        return np.zeros(m)
    try:
        fit = nnls(normals[tight].T * sign, jacobian[-1], maxiter=30 * len(tight))[0]
    except RuntimeError:
        return None
    return totals(tight, sign * fit, m + n)[:m]
