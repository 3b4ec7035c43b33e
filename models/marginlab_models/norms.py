"""Norms γ on the weights: how to evaluate each, how to write it in Pyomo, and its dual.

A model never minimises γ itself but the penalty R = γ ** degree, which has the same minimiser and
keeps ℓ2 quadratic. Distances between actions or records are measured in the dual norm.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyomo.environ as pyo
from numpy.typing import ArrayLike

from .cone import Weights
from .criteria import Groups, as_groups, criteria_of, weights_of
from .data import Vector, as_matrix, as_positive, dot
from .deferred import unbuilt_part
from .errors import InputError, suggestion

Coordinates = Mapping[Hashable, Any]


class Norm(ABC):
    """Subclass this for a norm of your own: write ``__call__`` and ``penalty``.

    The ramp loss and a limit on criteria also need ``dual``.
    """

    #: ``penalty`` gives γ to this power.
    degree: float = 1.0
    #: Whether the unit ball has no flat piece, which makes the optimal weights unique.
    strictly_convex: bool = False
    #: Whether ``penalty`` is a sum of one and the same term for each weight.
    separable: bool = False

    def __init_subclass__(cls) -> None:
        # A subclass with a penalty of its own must not inherit that claim.
        if "penalty" in vars(cls) and "separable" not in vars(cls):
            cls.separable = False

    @abstractmethod
    def __call__(self, w: ArrayLike) -> float:
        """γ(w), for a vector of numbers."""

    @abstractmethod
    def penalty(self, block: pyo.Block, w: Coordinates) -> Any:
        """An expression whose least value is R(w), for Pyomo variables ``w`` by name.

        Helper variables and their constraints go on ``block``.
        """

    def dual(self) -> Norm:
        """The norm γ°(d) = max {w·d : γ(w) ≤ 1}."""
        raise InputError(f"{type(self).__name__} does not define dual().")


@dataclass(frozen=True)
class Lq(Norm):
    """(Σ|wⱼ|^q)^(1/q) for q ≥ 1, and max |wⱼ| for q = ∞."""

    q: float

    def __post_init__(self) -> None:
        if self.q != math.inf:
            object.__setattr__(self, "degree", as_positive(self.q, "A norm's q", at_least=1))
        object.__setattr__(self, "strictly_convex", 1 < self.q < math.inf)

    @property
    def separable(self) -> bool:  # type: ignore[override]
        return self.q < math.inf

    def __str__(self) -> str:
        return "ℓ∞" if self.q == math.inf else f"ℓ{self.q:g}"

    def __call__(self, w: ArrayLike) -> float:
        size = np.abs(np.asarray(w, dtype=float))
        largest = size.max()  # taken out first, so that a high power cannot overflow
        return float(largest * np.linalg.norm(size / largest, self.q)) if largest else 0.0

    def penalty(self, block: pyo.Block, w: Coordinates) -> Any:
        if self.q == 2:
            return pyo.quicksum(w[j] ** 2 for j in w)
        if self.q == math.inf:
            return _largest_magnitude(block, w)
        return pyo.quicksum(u**self.q for u in _magnitudes(block, w))

    def dual(self) -> Norm:
        if self.q in (1, math.inf):
            return Lq(math.inf if self.q == 1 else 1)
        return Lq(self.q / (self.q - 1))


class Weighted(Norm):
    """γ(s₁w₁, …, sₙwₙ): a larger factor sⱼ makes weight j dearer.

    ``factors`` is a sequence in column order, or a mapping by name in which absent names get 1.
    """

    def __init__(self, factors: Any, norm: float | Norm = 2) -> None:
        self.by_name = isinstance(factors, Mapping | pd.Series)
        named = factors.items() if self.by_name else enumerate(factors)
        self.factors = {j: as_positive(s, f"The norm's factor for {j!r}") for j, s in named}
        self.norm = as_norm(norm)
        self.degree, self.strictly_convex = self.norm.degree, self.norm.strictly_convex

    def __repr__(self) -> str:
        return f"weighted {self.norm}"

    def __call__(self, w: ArrayLike) -> float:
        if isinstance(w, pd.Series):
            return self.norm(w * self._factors_for(list(w.index)))
        values = np.asarray(w, dtype=float)
        # Unnamed weights are 0, 1, 2, … Other names can only go by the order of the factors.
        by_position = self.factors.keys() <= set(range(len(values)))
        names = range(len(values)) if by_position else list(self.factors)
        _check_size(len(names), len(values))
        return self.norm(values * self._factors_for(names))

    def penalty(self, block: pyo.Block, w: Coordinates) -> Any:
        scaled = {j: s * w[j] for j, s in zip(w, self._factors_for(list(w)), strict=True)}
        return self.norm.penalty(block, scaled)

    def dual(self) -> Norm:
        inverse = {j: 1 / s for j, s in self.factors.items()}
        return Weighted(inverse if self.by_name else list(inverse.values()), self.norm.dual())

    def _factors_for(self, names: Sequence[Hashable]) -> list[float]:
        if not self.by_name:
            _check_size(len(self.factors), len(names))
            return list(self.factors.values())
        if unknown := self.factors.keys() - set(names):
            name = unknown.pop()
            raise InputError(f"The norm weighs an unknown {name!r}. {suggestion(name, names)}")
        return [self.factors.get(name, 1.0) for name in names]


class _Polytope(Norm):
    """A norm given by the rows of a matrix. A DataFrame's columns are matched by name."""

    def __init__(self, rows: Any) -> None:
        self.given = rows
        self.matrix = as_matrix(rows, "A polyhedral norm's matrix")
        if np.linalg.matrix_rank(self.matrix.toarray()) < self.matrix.shape[1]:
            raise InputError("A polyhedral norm's rows must span the space, or it is no norm.")

    def __repr__(self) -> str:
        return "polyhedral"

    def _rows_for(self, w: Any) -> Vector:
        _check_size(self.matrix.shape[1], len(w))
        if not (isinstance(self.given, pd.DataFrame) and hasattr(w, "keys")):
            return self.matrix.toarray()
        if unknown := set(w.keys()) - set(self.matrix.columns):
            raise InputError(f"The polyhedral norm has no column for {unknown.pop()!r}.")
        return self.given[list(w.keys())].to_numpy(dtype=float)


class Polyhedral(_Polytope):
    """maxₖ |aₖ·w|: the rows aₖ are the facets of the unit ball."""

    def __call__(self, w: ArrayLike) -> float:
        return float(np.abs(self._rows_for(w) @ np.asarray(w, dtype=float)).max())

    def penalty(self, block: pyo.Block, w: Coordinates) -> Any:
        facets = self._rows_for(w).tolist()
        heights = [sum(a * w[j] for a, j in zip(facet, w, strict=True)) for facet in facets]
        return _largest_magnitude(block, dict(enumerate(heights)))

    def dual(self) -> Norm:
        return PolyhedralHull(self.given)


class PolyhedralHull(_Polytope):
    """min {Σ|λₖ| : Σ λₖvₖ = w}: the unit ball is the convex hull of the rows ±vₖ."""

    def __call__(self, w: ArrayLike) -> float:
        from scipy.optimize import linprog

        V, point = self._rows_for(w).T, np.asarray(w, dtype=float)
        size = np.abs(point).max() or 1.0
        return size * linprog(np.ones(2 * V.shape[1]), A_eq=np.c_[V, -V], b_eq=point / size).fun

    def penalty(self, block: pyo.Block, w: Coordinates) -> Any:
        rows = self._rows_for(w)
        V = dict(zip(w, np.r_[rows, -rows].T.tolist(), strict=True))
        block.share = pyo.Var(range(2 * len(rows)), within=pyo.NonNegativeReals)
        block.hull = _for_each(w, lambda j: dot(V[j], block.share.values()) == w[j])
        return pyo.quicksum(block.share.values())

    def dual(self) -> Norm:
        return Polyhedral(self.given)


class GroupNorm(Norm):
    """Σ s_g ‖w_g‖₂ over groups g, the group lasso: it sets whole groups of weights to 0.

    Args:
        groups: Lists of names, or a mapping from a label to each list. They may overlap. A name is
            a weight's, or a criterion's and then stands for all of its weights: its levels, its
            pieces, or the sets that hold it. Any weight left out is grouped by its criterion.
        factors: The s_g, in the groups' order or by label; 1 by default.
    """

    def __init__(self, groups: Any = (), factors: Any = None) -> None:
        self.groups = as_groups(groups)
        if not isinstance(factors, Mapping | pd.Series | None):
            if np.shape(factors) != (len(self.groups),):
                raise InputError(f"factors needs a number for each of {len(self.groups)} groups.")
            factors = dict(zip(self.groups, factors, strict=True))
        given = {} if factors is None else factors
        self.factors = {g: as_positive(s, f"The factor of group {g!r}") for g, s in given.items()}
        #: Each criterion's weights, where they are known better than their names tell.
        self.criteria: Groups | None = None

    def __repr__(self) -> str:
        return "group"

    def __call__(self, w: ArrayLike) -> float:
        values = _by_name(w)
        return sum(s * math.hypot(*(values[j] for j in g)) for s, g in self.resolve(list(values)))

    def penalty(self, block: pyo.Block, w: Coordinates) -> Any:
        groups = self.resolve(list(w))
        cones = [(s, group) for s, group in groups if len(group) > 1]
        alone = [(s, group[0]) for s, group in groups if len(group) == 1]
        block.length = t = pyo.Var(range(len(cones)), within=pyo.NonNegativeReals)
        block.cone = pyo.Constraint(
            range(len(cones)), rule=lambda _, g: sum(w[j] ** 2 for j in cones[g][1]) <= t[g] ** 2
        )
        singles = {j: w[j] for _, j in alone}
        size = dict(zip(singles, _magnitudes(block, singles), strict=True))
        return sum(s * t[g] for g, (s, _) in enumerate(cones)) + sum(s * size[j] for s, j in alone)

    def dual(self) -> Norm:
        return _LargestGroup(self)

    def by_criteria(self, criteria: Groups) -> GroupNorm:
        """The same norm, told which weights each criterion has."""
        norm = copy(self)
        norm.criteria = criteria
        return norm

    def resolve(self, names: Sequence[Hashable]) -> list[tuple[float, list[Hashable]]]:
        """Each group's factor and weights."""
        criteria = criteria_of(names, self.criteria)
        known = {**{name: [name] for name in names}, **criteria}
        groups = {
            label: list(dict.fromkeys(j for name in group for j in weights_of(name, known)))
            for label, group in self.groups.items()
        }
        taken = {j for group in groups.values() for j in group}
        rest = [(c, [j for j in group if j not in taken]) for c, group in criteria.items()]
        labelled = [*groups.items(), *((c, group) for c, group in rest if group)]
        if unknown := [g for g in self.factors if g not in groups and g not in criteria]:
            hint = suggestion(unknown[0], [label for label, _ in labelled])
            raise InputError(f"The norm has a factor for an unknown group {unknown[0]!r}. {hint}")
        return [(self.factors.get(label, 1.0), group) for label, group in labelled]


class _LargestGroup(Norm):
    """max ‖w_g‖₂ / s_g: the dual of a group norm whose groups do not overlap."""

    def __init__(self, primal: GroupNorm) -> None:
        self.primal = primal

    def __repr__(self) -> str:
        return "largest group"

    def __call__(self, w: ArrayLike) -> float:
        values = _by_name(w)
        return max(math.hypot(*(values[j] for j in g)) / s for s, g in self._groups(list(values)))

    def penalty(self, block: pyo.Block, w: Coordinates) -> Any:
        block.largest = t = pyo.Var(within=pyo.NonNegativeReals)
        block.cone = pyo.ConstraintList()
        for s, group in self._groups(list(w)):
            block.cone.add(sum(w[j] ** 2 for j in group) <= s**2 * t**2)
        return t

    def dual(self) -> Norm:
        return self.primal

    def _groups(self, names: Sequence[Hashable]) -> list[tuple[float, list[Hashable]]]:
        groups = self.primal.resolve(names)
        if sum(len(group) for _, group in groups) > len(names):
            raise InputError("This needs the norm's dual, which overlapping groups do not give.")
        return groups


def as_norm(norm: Any) -> Norm:
    """A Norm from a number q ≥ 1, from text, from lists of names that are groups, or from a Norm.

    Text is "2", "inf", "group" for a group by criterion, or groups as in "group: a, b; c, d".
    """
    if isinstance(norm, Norm):
        return norm
    if isinstance(norm, list | tuple | Mapping) and len(norm):
        return GroupNorm(norm)
    word, _, groups = str(norm).partition(":")
    if word.strip().lower() == "group":
        lists = [[name.strip() for name in group.split(",")] for group in groups.split(";")]
        return GroupNorm([names for group in lists if (names := list(filter(None, group)))])
    try:
        if isinstance(norm, Real | str) and not isinstance(norm, bool):
            return Lq(float(str(norm).lower().lstrip("lℓ").replace("∞", "inf")))
    except ValueError:
        pass
    raise InputError(f'norm must be a number of at least 1, inf, "group" or a Norm, not {norm!r}.')


def add_norm(model: pyo.Block, w: pyo.Var, norm: float | Norm) -> None:
    """Add ``model.penalty`` = R(w) and ``model.norm_value`` = γ(w), helpers in ``model.norm``."""
    gamma = as_norm(norm)
    block = model.norm = pyo.Block()

    def penalty() -> Any:
        return gamma.penalty(block, dict(w.items()))

    if isinstance(weights := unbuilt_part(w), Weights) and _needs_no_helper(gamma, weights):
        weights.norms.append(gamma)
        model.penalty = pyo.Expression(expr=weights.expression(penalty))
    else:
        model.penalty = pyo.Expression(expr=penalty())
    model.norm_value = pyo.Expression(expr=model.penalty ** (1 / gamma.degree))


def reach(norm: Norm, penalty: float, directions: Vector, names: Sequence[Hashable]) -> Vector:
    """For each row d, a bound on ω·d where R(ω) ≤ penalty: Hölder's γ(ω)·γ°(d)."""
    dual, index = norm.dual(), pd.Index(list(names), tupleize_cols=False)
    rows = directions if isinstance(dual, Lq) else (pd.Series(d, index) for d in directions)
    return penalty ** (1 / norm.degree) * np.array([dual(d) for d in rows])


def one_weight(norm: Norm, weights: Weights) -> pyo.ConcreteModel:
    """The term of a separable penalty, as a model of a single weight."""
    model = pyo.ConcreteModel()
    model.w, model.norm = pyo.Var(within=weights.domain), pyo.Block()
    model.penalty = pyo.Expression(expr=norm.penalty(model.norm, {0: model.w}))
    return model


def _by_name(w: Any) -> dict[Hashable, float]:
    return dict(w.items() if isinstance(w, pd.Series) else enumerate(np.ravel(w).tolist()))


def _needs_no_helper(norm: Norm, weights: Weights) -> bool:
    return norm.separable and not list(one_weight(norm, weights).norm.component_objects())


def _is_nonnegative(entry: Any) -> bool:
    return entry.is_variable_type() and entry.lb is not None and entry.lb >= 0


def _for_each(names: Iterable[Hashable], row: Callable[[Any], Any]) -> pyo.Constraint:
    """A constraint by name. Pyomo would hand a rule the parts of a name that is a tuple."""
    rows = {name: row(name) for name in names}
    return pyo.Constraint(list(rows), rule=rows)


def _magnitudes(block: pyo.Block, w: Coordinates) -> list[Any]:
    """Variables uⱼ ≥ |wⱼ|. Solvers cannot differentiate abs() at 0, and many cannot read it."""
    signed = [j for j in w if not _is_nonnegative(w[j])]
    if not signed:
        return list(w.values())
    block.magnitude = pyo.Var(signed, within=pyo.NonNegativeReals)
    block.above = _for_each(signed, lambda j: w[j] - block.magnitude[j] <= 0)
    block.below = _for_each(signed, lambda j: w[j] + block.magnitude[j] >= 0)
    return [block.magnitude[j] if j in block.magnitude else w[j] for j in w]


def _largest_magnitude(block: pyo.Block, w: Coordinates) -> Any:
    """A variable u ≥ |wⱼ| for every j."""
    signed = [j for j in w if not _is_nonnegative(w[j])]
    block.largest = pyo.Var(within=pyo.NonNegativeReals)
    block.above = _for_each(w, lambda j: w[j] - block.largest <= 0)
    block.below = _for_each(signed, lambda j: w[j] + block.largest >= 0)
    return block.largest


def _check_size(expected: int, given: int) -> None:
    if expected != given:
        raise InputError(f"The norm is made for {expected} weights, but there are {given}.")
