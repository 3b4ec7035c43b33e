"""All rows of a model as one linear map and one smooth loss, for several weightings at once.

Families that share a table, as the thresholds of ordered classes do, share its scores too. Kinks
are rounded off (Chapelle, 2007), so a loss without any is kept exactly.
"""

from typing import Any

import numpy as np
from scipy import sparse

from marginlab.solving import Vector

from ..losses.loss import Loss
from ..programs.row_program import RowProgram
from ..route import NotReducible
from ..rows.listed import MatrixRows
from ..rows.source import share, stacked

#: Each kink is rounded off over this share of the margin, to either side.
_SMOOTHING = 0.25


class StackedRows:
    """leads = onto_leads @ [table @ z[columns], z[beside]] + constants.

    Arrays of leads and of weights have a row for each of the model's rows, and a column for each
    weighting.
    """

    def __init__(self, problem: RowProgram) -> None:
        families: Any = problem.families
        if not (families and problem.is_convex) or problem.base.symbolic:
            raise NotReducible("it is not a convex model with rows")
        if any(not isinstance(f.rows, MatrixRows) or f.loss.limits for f in families):
            raise NotReducible("its rows are unlisted, or limit the lead")
        in_table = [f.moving < f.rows.own for f in families]
        self.problem, self.columns = problem, families[0].columns[in_table[0]]
        moving, pairs = families[0].moving[in_table[0]], list(zip(families, in_table, strict=True))
        if not len(moving) or any(not np.array_equal(f.columns[t], self.columns) for f, t in pairs):
            raise NotReducible("its rows do not share their weights")
        self.beside = np.unique(np.concatenate([f.columns[~t] for f, t in pairs]))

        #: The distinct tables, as the builder gave them to ``add_rows``.
        self.tables = list({id(f.rows.matrix): f.rows.matrix for f in families}.values())
        self._moving = moving
        self.has_fixed_weights = any(f.fixed[: f.rows.own].any() for f in families)
        self.table = self.joined(self.tables)
        self.onto_leads = self._onto_leads(pairs)
        self.from_leads = self.onto_leads.T
        self.constants = np.concatenate(
            [f.rows.times(f.fixed) if f.fixed.any() else np.zeros(f.rows.count) for f in families]
        )[:, None]
        self.weights = np.concatenate([f.rows.weights(f.rows.all_ids()) for f in families])[:, None]
        margin = max(np.abs(f.loss.kinks).max(initial=0.0) for f in families)
        self.smoothing = _SMOOTHING * (margin or 1.0)
        #: Runs of rows with one loss.
        self.runs: list[tuple[slice, Loss]] = []
        for family in families:
            start = end = self.runs[-1][0].stop if self.runs else 0
            if self.runs and _alike(self.runs[-1][1], family.loss):
                start = self.runs.pop()[0].start
            self.runs.append((slice(start, end + family.rows.count), family.loss))

    def joined(self, tables: list[Any]) -> Any:
        """Tables like ``tables`` as one, without the columns of fixed weights."""
        if [table.shape for table in tables] != [table.shape for table in self.tables]:
            raise NotReducible("its tables differ in shape from fold to fold")
        whole = stacked(tables)
        return whole if len(self._moving) == whole.shape[1] else whole[:, self._moving]

    def _onto_leads(self, pairs: list[tuple[Any, Any]]) -> Any:
        """Each lead has its sign at its row of the table, and a factor for each variable beside."""
        ends = np.cumsum([0, *(table.shape[0] for table in self.tables)])
        first = dict(zip(map(id, self.tables), ends, strict=False))
        values, places = [], []
        for family, in_table in pairs:
            rows = family.rows
            signs = np.ones(rows.count) if rows.signs is None else rows.signs
            beside = ends[-1] + np.searchsorted(self.beside, family.columns[~in_table])
            own = first[id(rows.matrix)] + rows.all_ids()
            values.append(
                np.column_stack([signs, rows.extra[:, family.moving[~in_table] - rows.own]])
            )
            places.append(np.column_stack([own, np.tile(beside, (rows.count, 1))]))
        starts = np.cumsum(np.concatenate([[0], *(np.full(len(v), v.shape[1]) for v in values)]))
        entries = (np.concatenate([part.ravel() for part in parts]) for parts in (values, places))
        return sparse.csr_array((*entries, starts), (len(starts) - 1, ends[-1] + len(self.beside)))

    def leads(self, z: Vector, table: Any = None) -> Vector:
        """Without the constants, so that this serves for a step too."""
        scores = (self.table if table is None else table) @ z[self.columns]
        return self.onto_leads @ np.vstack([scores, z[self.beside]])

    def derivatives(self, leads: Vector, weights: Vector) -> tuple[Vector, Vector]:
        """The slope and the curvature of each row's weighted cost."""
        slopes, curvatures, h = np.zeros(leads.shape), np.zeros(leads.shape), self.smoothing
        for rows, loss in self.runs:
            t = leads[rows]
            slopes[rows] = loss.slope
            for kink, jump in zip(loss.kinks, loss.jumps, strict=True):
                slopes[rows] -= jump * share(t, kink, h)
                curvatures[rows] += jump / (2 * h) * (np.abs(t - kink) < h)
            for curve in loss.curves:
                inside = np.clip(t, curve.low, curve.high)
                _, slope, curvature = curve.function.derivatives(inside, 2)
                slopes[rows] += slope
                curvatures[rows] += curvature * (inside == t)
        return slopes * weights, curvatures * weights

    def cost(self, leads: Vector, weights: Vector) -> float:
        """The weighted sum of the rows' costs."""
        total, h = 0.0, self.smoothing
        for rows, loss in self.runs:
            t = leads[rows]
            costs = loss.intercept + loss.slope * t + sum(curve.values(t) for curve in loss.curves)
            for kink, jump in zip(loss.kinks, loss.jumps, strict=True):
                costs += jump * (h * share(t, kink, h) ** 2 + np.maximum(kink - h - t, 0))
            total += np.vdot(costs, weights[rows])
        return float(total)


def _alike(first: Loss, second: Loss) -> bool:
    fields = ("intercept", "slope", "kinks", "jumps", "curves")
    return all(np.array_equal(getattr(first, name), getattr(second, name)) for name in fields)
