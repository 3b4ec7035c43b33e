"""M1, M2 and M3 on one contest's scaled records: the model to solve, and what its optimum means."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from marginlab.errors import InputError, LimitError
from marginlab.measures import Measure
from marginlab.measures.integral import features_on
from marginlab.solving import WIDE, LinearGram, Solution, Status
from marginlab_models.choquet.features import choquet_features
from marginlab_models.choquet.kernels import (
    MAX_DUAL_RECORDS,
    MAX_GRAM_RECORDS,
    as_gram,
    gram_matrix,
)
from marginlab_models.choquet.m2 import m2
from marginlab_models.choquet.m3 import m3
from marginlab_models.choquet.monotone import check_monotone_size, monotone_cone
from marginlab_models.choquet.sets import SetFamily
from marginlab_models.data import Matrix, Vector
from marginlab_models.norms import Lq, Norm

from .duality import best_b, certify, solve_by_smo
from .records import Records
from .routes import Optimum, Route
from .rules import KernelScore, MeasureScore

#: A contest's score, its critical value b, and the solution behind them.
Fit = tuple[MeasureScore | KernelScore, float, Solution]


@dataclass(frozen=True)
class Primal:
    """M1, M2, or a user's builder that is called like them."""

    route: Route
    attributes: list[Hashable]
    order: int | None
    #: C and the norm, as far as the builder takes them.
    parameters: dict[str, Any]
    #: The attributes in which the measure has to be monotone.
    rising: list[Hashable]

    def __call__(self, records: Records) -> Fit:
        Z, touched = self._features(records.F)
        mobius, parameters = self.order is not None, dict(self.parameters)
        if self.rising:
            parameters["cone"] = monotone_cone(Z.columns, mobius=mobius, attributes=self.rising)
        norm: Norm | None = parameters.get("norm")
        unique = norm is not None and norm.strictly_convex and not self.route.custom

        optimum = self._through_dual(Z, records) if self._dual_is_quicker(Z, records) else None
        if optimum is None:
            optimum = self.route.optimum(Z, records, "mu", shortest=not unique, **parameters)
        mu = optimum.required(self.route.name).x
        b = best_b(Z.values @ mu, records)
        if self.route.custom:
            b = self._users_b(optimum, b)
        measure = Measure(Z.columns, mu, mobius=mobius, determined=touched)
        return MeasureScore(measure), b, optimum.solution

    def _features(self, F: Vector) -> tuple[Matrix, Any]:
        """The features and, if some columns are not touched by the data, which ones are."""
        if self.order is not None or not self.rising:
            return choquet_features(Matrix(F, self.attributes), self.order), None
        # A new record may meet any set, so monotone predictions need a value for each.
        check_monotone_size(len(self.attributes))
        sets = SetFamily.up_to(self.attributes, len(self.attributes))
        Z: Any = features_on(F, sets, mobius=False)
        return Matrix(Z, sets), np.bincount(Z.indices, minlength=len(sets)) > 0

    def _dual_is_quicker(self, Z: Matrix, records: Records) -> bool:
        plain = self.route.builder is m2 and self.parameters["norm"] == Lq(2)
        if self.route.custom or self.rising or not plain:
            return False
        m, sets = Z.shape
        if sparse.issparse(Z.values):
            return 5 * m < sets and m <= MAX_DUAL_RECORDS
        # Solvers are slow on many dense columns, so the dual wins well before it is the smaller.
        if LinearGram(Z).is_tall:
            # A mean of many records has a huge multiplier at a large C, and rounding then wins.
            stiffness = self.parameters["C"] * records.weights.sum() * Z.values[:300].var(0).sum()
            return bool(stiffness < 1e8)
        return m <= MAX_GRAM_RECORDS and (m < (8 if sets > 100 else 2) * sets or sets > WIDE)

    def _through_dual(self, Z: Matrix, records: Records) -> Optimum | None:
        """M2's optimum from linear M3, or None if M2's own objective does not confirm it."""
        K, C, route = LinearGram(Z), self.parameters["C"], replace(self.route, builder=m3)
        try:
            dual = route.optimum(K, records, "multiplier", shortest=False, C=C)
        except LimitError:  # too many records were in doubt for a dual, but perhaps not for M2
            return None
        if dual.solution.status is Status.LIMIT:
            return dual
        if dual.solution.status is not Status.OPTIMAL:
            return None
        found = certify(K, records, C, dual.x)
        figures: dict[str, Any] = {"objective": float(found.primal), "bound": float(found.dual)}
        solution = replace(
            dual.solution, message="through the dual", gap=float(found.gap), **figures
        )
        return Optimum(solution, found.multipliers * records.y @ Z.values) if found.proved else None

    def _users_b(self, optimum: Optimum, central: float) -> float:
        b = optimum.model.component("b")
        if b is None:
            raise InputError(f"{self.route.name} must return a model with the variable model.b.")
        if b.value is not None and abs(b.value - central) > 1e-7 * max(abs(central), 1):
            self.route.move_b(optimum, central)
        return float(b.value or 0.0)


@dataclass(frozen=True)
class Dual:
    """M3, or a user's builder that is called like it."""

    route: Route
    attributes: list[Hashable]
    order: int | None
    C: float
    #: The keyword arguments of ``gram_matrix``.
    kernel: dict[str, Any]

    def __call__(self, records: Records) -> Fit:
        Z = choquet_features(Matrix(records.F, self.attributes), self.order)
        multipliers, b, solution = self._solve(gram_matrix(Z, **self.kernel), records)
        coefficients = multipliers * records.y
        if self.kernel["kernel"] == "linear":
            measure = Measure(Z.columns, coefficients @ Z.values, mobius=self.order is not None)
            return MeasureScore(measure), b, solution
        used = multipliers >= 1e-12 * multipliers.max()
        score = KernelScore(
            self.attributes, records.F[used], coefficients[used], self.order, self.kernel
        )
        return score, b, solution

    def _solve(self, K: Vector, records: Records) -> tuple[Vector, float, Solution]:
        route, kernel = self.route, self.kernel["kernel"]
        doubtful = callable(kernel) or (kernel == "poly" and self.kernel["coef0"] < 0)
        if doubtful and (route.solver == "smo" or route.custom):  # otherwise m3 checks it
            as_gram(K)
        if route.solver == "smo":
            found, solution = solve_by_smo(K, records, self.C, route.options, route.deadline)
            return found.multipliers, found.b, solution

        C = {"C": self.C} if route.takes("C") else {}
        optimum = route.optimum(K, records, "multiplier", shortest=False, **C).required(route.name)
        if route.custom:
            return optimum.x, _users_dual_b(optimum, K, records), optimum.solution
        found = certify(K, records, self.C, optimum.x)
        return found.multipliers, found.b, optimum.solution


def _users_dual_b(optimum: Optimum, K: Vector, records: Records) -> float:
    """In a changed M3, b is the multiplier of the balance row, and 0 if that row is gone."""
    model = optimum.model
    balance = model.component("balance")
    if balance is None or not balance.active:
        return 0.0
    upper = np.array([np.inf if v.ub is None else v.ub for v in model.multiplier.values()])
    settled = ((optimum.x > 1e-7 * optimum.x.max()) & (optimum.x < (1 - 1e-7) * upper)).any()
    if settled and balance in optimum.solution.duals:
        return -optimum.solution.duals[balance]
    return best_b(K @ (optimum.x * records.y), records)
