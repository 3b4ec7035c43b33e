"""The polyhedral cone Ω = {ω ≥ 0 : Qω ≥ 0} of admissible weights (Carrizosa 1.5–1.9)."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyomo.environ as pyo

from .data import Vector, dot
from .deferred import Part, is_deferring
from .errors import InputError, suggestion

#: Beyond this many weights, making a Pyomo variable for each takes a noticeable part of a fit.
_MANY_WEIGHTS = 100


@dataclass(frozen=True)
class ConeRow:
    """Σ coefficients[j] ωⱼ + total · Σω ≥ 0, or = 0. A sequence goes by column position."""

    coefficients: Mapping[Hashable, float] | Sequence[float]
    total: float = 0.0
    equality: bool = False


@dataclass(frozen=True)
class Cone:
    """Nonnegative weights to start with. Each method returns a new cone, so calls chain:

    ``Cone().ratio("price", "time", 2).share("comfort", lower=0.1)``
    """

    rows: tuple[ConeRow, ...] = ()
    all_free: bool = False
    free_names: frozenset[Hashable] = frozenset()
    zero_names: frozenset[Hashable] = frozenset()
    helpers: tuple[Hashable, ...] = ()

    def free(self, *names: Hashable) -> Cone:
        """Lift the sign constraint 1.5 from these weights, or from all if none is named."""
        if not names:
            return replace(self, all_free=True)
        return replace(self, free_names=self.free_names.union(names))

    def zero(self, *names: Hashable) -> Cone:
        """Hold these weights at 0."""
        return replace(self, zero_names=self.zero_names.union(names))

    def ratio(self, name: Hashable, other: Hashable, at_most: float = 1.0) -> Cone:
        """1.6: ω[name] ≤ at_most · ω[other]."""
        if name == other:
            raise InputError(f"A ratio needs two different weights, not {name!r} twice.")
        return self.add({other: at_most, name: -1.0})

    def share(self, name: Hashable, lower: float = 0.0, upper: float = 1.0) -> Cone:
        """1.7: lower · Σω ≤ ω[name] ≤ upper · Σω."""
        if not 0 <= lower <= upper <= 1:
            raise InputError(f"The share of {name!r} needs 0 ≤ lower ≤ upper ≤ 1.")
        cone = self.add({name: 1.0}, total=-lower) if lower > 0 else self
        return cone.add({name: -1.0}, total=upper) if upper < 1 else cone

    def indifferent(self, difference: Any) -> Cone:
        """1.8: ω·d = 0, for the difference d between two actions' scores."""
        return self.add(difference, equality=True)

    def ordinal(self, levels: Sequence[Hashable]) -> Cone:
        """1.9: of these 0/1 columns, worst level first, each weighs at least the one before."""
        return self.extend(
            ConeRow({better: 1.0, worse: -1.0}) for worse, better in pairwise(levels)
        )

    def add(self, coefficients: Any, *, total: float = 0.0, equality: bool = False) -> Cone:
        """Any row q·ω + total · Σω ≥ 0 (or = 0), with q by name or by position."""
        by_name = isinstance(coefficients, Mapping | pd.Series)
        row = dict(coefficients.items()) if by_name else tuple(coefficients)
        return self.extend([ConeRow(row, total, equality)])

    def extend(self, rows: Iterable[ConeRow]) -> Cone:
        """Many rows at once."""
        return replace(self, rows=(*self.rows, *rows))

    def lift(self, helpers: Iterable[Hashable]) -> Cone:
        """Declare nonnegative helper variables for rows to name. Ω is then the projection on ω.

        A few lifted rows can stand for exponentially many plain ones.
        """
        return replace(self, helpers=(*self.helpers, *helpers))

    def bounds(self, names: Sequence[Hashable]) -> dict[Hashable, tuple[Any, Any]]:
        """Each weight's lower and upper bound, None where it has none."""
        bounds: dict[Hashable, tuple[Any, Any]]
        bounds = dict.fromkeys(names, (None if self.all_free else 0, None))
        if unknown := (self.free_names | self.zero_names) - bounds.keys():
            raise _unknown(next(iter(unknown)), names)
        bounds.update(dict.fromkeys(self.free_names, (None, None)))
        bounds.update(dict.fromkeys(self.zero_names, (0, 0)))
        return bounds

    def resolve(self, names: Sequence[Hashable]) -> list[dict[Hashable, float]]:
        """Each row's coefficients by name, checked, with its factor on Σω added to each."""
        known = {*names, *self.helpers}
        resolved = []
        for row in self.rows:
            if isinstance(row.coefficients, Mapping):
                q = {j: float(c) for j, c in row.coefficients.items()}
            elif len(row.coefficients) == len(names):
                q = dict(zip(names, map(float, row.coefficients), strict=True))
            else:
                size = len(row.coefficients)
                raise InputError(f"A cone row has {size} entries for {len(names)} weights.")
            if unknown := q.keys() - known:
                raise _unknown(unknown.pop(), names)
            if row.total:
                q.update({j: q.get(j, 0.0) + row.total for j in names})
            if not q or not all(map(math.isfinite, q.values())):
                raise InputError(f"A cone row is empty, or has a missing or infinite entry: {q}")
            resolved.append(q)
        return resolved

    def matrix(self, names: Sequence[Hashable]) -> Vector:
        """Q, with a column for each of ``names`` and then one for each helper."""
        position = {name: j for j, name in enumerate([*names, *self.helpers])}
        Q = np.zeros((len(self.rows), len(position)))
        for i, q in enumerate(self.resolve(names)):
            Q[i, [position[name] for name in q]] = list(q.values())
        return Q


class Weights(Part):
    """Many weights in an orthant or all of space. ``add_norm`` may add a separable penalty."""

    def __init__(self, block: Any, names: Sequence[Hashable], free: bool) -> None:
        super().__init__(block)
        self.names, self.domain = names, pyo.Reals if free else pyo.NonNegativeReals
        #: For each placeholder, the norm whose penalty it stands for.
        self.norms: list[Any] = []


def add_weights(
    model: pyo.Block, names: Sequence[Hashable], cone: Cone | None, symbol: str = "w"
) -> pyo.Var:
    """Add ω ∈ Ω: the variable ``model.w`` by name, and the rows ``model.cone`` by position."""
    if not isinstance(cone, Cone | None):
        raise InputError(f"cone must be a Cone, such as Cone().ratio('a', 'b', 2), not {cone!r}.")
    omega = cone or Cone()
    restricted = omega.rows or omega.free_names or omega.zero_names
    if is_deferring() and len(names) > _MANY_WEIGHTS and not restricted:
        part = Weights(model, names, omega.all_free)
        return part.add(symbol, pyo.Var(pyo.Set(initialize=lambda _: names), within=part.domain))
    w = pyo.Var(
        pyo.SetOf(list(names)), within=pyo.Reals if omega.all_free else pyo.NonNegativeReals
    )
    model.add_component(symbol, w)
    for name in omega.free_names | omega.zero_names:
        if name not in w:
            raise _unknown(name, names)
        w[name].domain = pyo.Reals
        if name in omega.zero_names:
            w[name].bounds = (0, 0)
    if not omega.rows:
        return w

    variable = dict(w.items())
    if omega.helpers:
        model.cone_helper = pyo.Var(range(len(omega.helpers)), within=pyo.NonNegativeReals)
        variable.update(zip(omega.helpers, model.cone_helper.values(), strict=True))
    Qw = [dot(q.values(), [variable[j] for j in q]) for q in omega.resolve(names)]
    rows = [q == 0 if row.equality else q >= 0 for q, row in zip(Qw, omega.rows, strict=True)]
    model.cone = pyo.Constraint(pyo.SetOf(list(range(len(rows)))), rule=dict(enumerate(rows)))
    return w


def indifference(row: pyo.Block, gap: Any) -> None:
    """1.8 as a rule for ``add_rows``: ω·e = 0."""
    row.indifferent = pyo.Constraint(expr=gap == 0)


def _unknown(name: Hashable, names: Sequence[Hashable]) -> InputError:
    return InputError(f"The cone names an unknown weight {name!r}. {suggestion(name, names)}")
