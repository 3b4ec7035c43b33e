"""The weights that are still possible, in the coordinates of a space's points."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from marginlab.analysis import Polytope, sample_weights
from marginlab.reduction import Features, PairRows
from marginlab.solving import Mask, Vector
from marginlab_models import Cone, ConeRow

from ..actions.space import NOISE, ActionSpace
from ..statements import Comparison, Statement


class Region:
    """{z in the value model's cone : z·normal = 1, rows·z ≥ 0, or = 0 where ``equal``}.

    It includes the weights under which a preference is a tie, which can only raise a regret bound.
    """

    def __init__(self, space: ActionSpace) -> None:
        self.space, self.normal = space, space.normal
        self.statements: tuple[Statement, ...] = ()
        self.rows, self.equal = np.zeros((0, len(self.normal))), np.zeros(0, bool)

    def extended(self, statements: Sequence[Statement]) -> Region:
        """The part of it that also meets these statements."""
        found = [row for statement in statements for row in self._rows_of(statement)]
        region = Region(self.space)
        region.statements = (*self.statements, *statements)
        region.rows = np.vstack([self.rows, *(row / np.linalg.norm(row) for row, _ in found)])
        region.equal = np.append(self.equal, np.array([equal for _, equal in found], bool))
        return region

    def _rows_of(self, statement: Statement) -> list[tuple[Vector, bool]]:
        space = self.space
        if isinstance(statement, Comparison):
            # The difference between two equal actions is rounding, which has no direction.
            return [(statement.lead, statement.tie)] if np.abs(statement.lead).max() > 1e-13 else []
        Q = Cone(statement.rows).matrix(space.problem.encoding.names) / space.unit
        return [(q, row.equality) for q, row in zip(Q, statement.rows, strict=True) if q.any()]

    def slack(self, Z: Vector) -> Vector:
        """By point and row, how far the point is on the right side."""
        leads = Z @ self.rows.T
        return np.where(self.equal, -np.abs(leads), leads)

    def holds(self, Z: Vector) -> Mask:
        return self.slack(Z).min(axis=1, initial=0.0) >= -NOISE / 100

    def admits(self, Z: Vector) -> Mask:
        """Whether each row of Z is in the region, the value model's own cone included."""
        own, lifted = self._cone_rows
        leads = own @ Z.T
        # Each helper has one row q·ω + helper ≥ 0, and takes the least value that this allows.
        leads += lifted @ np.maximum(-leads[(lifted > 0).any(axis=1)], 0.0)
        return np.vstack([leads, self.slack(Z).T]).min(axis=0) >= -NOISE

    def near(self, Z: Vector) -> Region:
        """The region without the rows that stay far from this sample of it."""
        parts = [self.slack(part) for part in np.array_split(Z, 20)]
        least = np.min([part.min(axis=0) for part in parts], axis=0)
        close = ~self.equal & (least <= np.max([part.max(axis=0) for part in parts], axis=0) / 2)
        region = Region(self.space)
        region.rows, region.equal = self.rows[close], self.equal[close]
        return region

    def allows(self, said: Comparison) -> bool:
        """Whether it can hold together with the statements, every preference strictly."""
        most = self.highest(said.lead)[0]
        if not said.tie:
            return most > NOISE
        least = -self.highest(-said.lead)[0]
        return min(most, -least) > NOISE or max(most, -least) <= NOISE

    def highest(self, direction: Vector, per: Vector | None = None) -> tuple[float, Vector]:
        """The largest z·direction, and where it is. For a rival's lead, that is pairwise regret.

        With ``per``, z is scaled to z·per = 1.
        """
        normal = self.normal if per is None else per
        # The polytope has Σz = 1. Where that is not z·normal = 1, Dinkelbach's steps get the ratio.
        value, z = -np.inf, self._polytope.minimize(-direction).w
        while (ratio := z @ direction / (z @ normal)) > value + 1e-13:
            value, found = float(ratio), z / (z @ normal)
            if (normal != 1).any():
                z = self._polytope.minimize(value * normal - direction).w
        return value, found

    def sample(self, count: int, seed: int) -> Vector:
        Z = sample_weights(self._polytope, count, seed).weights
        return Z / (Z @ self.normal)[:, None]

    def sample_between(self, vertices: Vector, seed: int) -> Vector:
        """Those points of a box around the vertices that fall inside.

        In a few dimensions that is many of them, and it takes a tenth of the time of ``sample``.
        """
        centred = vertices - vertices.mean(axis=0)
        _, extent, axes = np.linalg.svd(centred, full_matrices=False)
        axes = axes[extent > NOISE / 1000]
        if len(axes) > 5 or self.space.problem.encoding.cone.rows:
            return vertices[:0]
        along, shape = centred @ axes.T, (600 * 2 ** len(axes), len(axes))
        box = np.random.default_rng(seed).uniform(along.min(axis=0), along.max(axis=0), shape)
        Z = vertices.mean(axis=0) + box @ axes
        Z = Z[Z.min(axis=1) > -NOISE / 1000]
        for row in self.rows[~self.equal][::-1]:
            Z = Z[Z @ row > -NOISE / 1000]
        return np.maximum(Z, 0.0)

    @cached_property
    def _cone_rows(self) -> tuple[Vector, Vector]:
        """The value model's inequalities, signs included: their terms in z, and in its helpers."""
        cone, names = self.space.problem.encoding.cone, self.space.problem.encoding.names
        axes, Q = np.eye(len(names), len(names) + len(cone.helpers)), cone.matrix(names)
        Q[:, : len(names)] /= self.space.unit
        lower, upper = np.array(list(cone.bounds(names).values())).T == 0
        equal = np.array([row.equality for row in cone.rows], bool)
        Q = np.vstack([Q, -Q[equal], axes[lower], -axes[upper]])
        return Q[:, : len(names)], Q[:, len(names) :]

    @cached_property
    def _polytope(self) -> Polytope:
        cone, names = self.space.problem.encoding.cone, self.space.problem.encoding.names
        unit = dict(zip(names, self.space.unit.tolist(), strict=True))
        own = (
            ConeRow({j: c / unit.get(j, 1.0) for j, c in q.items()}, equality=row.equality)
            for q, row in zip(cone.resolve(names), cone.rows, strict=True)
        )
        ends = np.vstack([self.rows, np.zeros(len(self.normal))])
        families = [
            PairRows(Features(ends, ends), chosen, np.full(len(chosen), len(self.rows)), tie=tie)
            for tie in (False, True)
            if len(chosen := np.flatnonzero(self.equal == tie))
        ]
        return Polytope(names, replace(cone, rows=tuple(own)), families)
