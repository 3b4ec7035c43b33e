"""M1, M2 and M3 on scaled records of two sides: the model to solve, and what its optimum means."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import compress, cycle
from typing import Any

import numpy as np

from marginlab.errors import InputError
from marginlab.measures import Measure, features_on
from marginlab.reduction import SMO, Build, NotReducible, ReadModel, Result, solve_path
from marginlab.solving import NotOptimal, Status
from marginlab_models import (
    Gram,
    Matrix,
    SetFamily,
    Vector,
    as_gram,
    as_loss,
    as_norm,
    as_positive,
    check_monotone_size,
    choquet_features,
    gram_matrix,
    mobius_features,
    monotone_cone,
    without_rounding,
)

from ..data.folds import Folds
from ..data.records import Records, hinge_threshold, sampling_factors
from ..rules.decision_rule import KernelScore
from .few_terms import Choice, ForwardSelection, every_choice
from .trainer import Trainer, minimised

#: The sets of a short measure are chosen on about this many records, and then fitted to all.
_SELECTION_SAMPLE = 10_000

#: A binary problem's score, its critical value b, and the solve behind them.
Fit = tuple[Measure | KernelScore, float | Vector, Result]


def is_ramp(estimator: Any) -> bool:
    """The ramp loss is no rule for one row, but a formulation with integers."""
    return str(estimator.loss).lower() == "ramp"


class Primal:
    """M1, M2, or a user's builder that is called like them."""

    def __init__(
        self, estimator: Any, trainer: Trainer, attributes: list[Hashable], directions: Vector
    ) -> None:
        name = trainer.name
        if estimator.kernel != "linear":
            raise InputError(f"A kernel needs formulation='m3'; {name} takes none.")
        if trainer.how.solver == SMO:
            raise InputError(f"solver='smo' solves only formulation='m3', and not {name}.")
        if directions.any() and not trainer.takes("cone"):
            raise InputError(f"monotone needs a parameter cone, which {name} lacks.")
        estimator._refuse_unused(("gamma", "degree", "coef0"), f"{name}, which has no kernel")
        C, norm = as_positive(estimator.C, "C"), as_norm(estimator.norm)
        given = {
            "C": C,
            "norm": norm,
            "loss": None if is_ramp(estimator) else as_loss(estimator.loss),
        }
        unused = [key for key, v in given.items() if v is not None and not trainer.takes(key)]
        estimator._refuse_unused(unused, name)
        self.arguments = {k: v for k, v in given.items() if trainer.takes(k) and v is not None}
        self.trainer, self.attributes, self.order = trainer, attributes, estimator.order
        #: The attributes in which the measure has to be monotone, with their copies.
        self.rising = list(compress(attributes, cycle(directions)))
        self.ordered, self.symbol = estimator.ordered, "w" if estimator.ordered else "mu"
        self.max_terms = estimator.max_terms
        self.choices = (
            every_choice(attributes, self.order, self.max_terms) if self.max_terms else []
        )
        self.is_exhaustive = not self.max_terms or bool(self.choices)

    def __call__(self, records: Records) -> Fit:
        if not self.max_terms:
            return self._solve(records, *self._features(records.F))
        F = without_rounding(records.F)
        fits = (
            self._solve(records, Matrix(mobius_features(F, sets), sets))
            for sets in self.choices or [self._selected(records)[-1].sets]
        )
        return min(fits, key=lambda fit: minimised(fit[2].solution))

    def _solve(self, records: Records, Z: Matrix, touched: Any = None) -> Fit:
        trainer = self.trainer
        result = trainer.solve(Z, records, self.symbol, shortest=True, **self._arguments(Z))
        is_optimal = trainer.how.require(result.solution, trainer.name).status is Status.OPTIMAL
        count, b = int(records.y.max()) - 1 if self.ordered else 1, result.model.component("b")
        if b is None or len(b) != count:
            wanted = f"model.b, of {count} thresholds" if self.ordered else "model.b"
            raise InputError(f"{trainer.name} must return a model with the variable {wanted}.")
        if is_optimal and not (self.ordered or result.is_from_arrays) and b.value is not None:
            central = hinge_threshold(Z.values @ result.x, records)
            if abs(b.value - central) > 1e-7 * max(abs(central), 1):
                trainer.move_b(result, central)
        measure = Measure(Z.columns, result.x, mobius=self.order is not None, determined=touched)
        values = [float(member.value or 0.0) for member in b.values()]
        return measure, np.sort(values) if self.ordered else values[0], result

    def _arguments(self, Z: Matrix) -> dict[str, Any]:
        sets: Any = Z.columns
        rising = self.rising
        if rising and self.max_terms:  # only the attributes that the sets hold need rows
            held = list(compress(sets.names, sets.members().any(axis=0)))
            sets, rising = SetFamily.of(sets, held), [name for name in rising if name in held]
        if not rising:
            return self.arguments
        cone = monotone_cone(sets, mobius=self.order is not None, attributes=rising)
        return self.arguments | {"cone": cone}

    def may_be_wide(self, records: Records) -> bool:
        """Whether many sets would be quick to solve, as far as the model on these records shows."""
        Z = self._features(records.F)[0]
        try:
            model = ReadModel.of(self.trainer.build(Z, records, **self._arguments(Z)))
        except NotReducible:
            return False
        return model.may_be_wide and (
            self.trainer.how.solver is None or model.rows.problem.is_kinked
        )

    def scores_along_C(self, folds: Folds, tables: list[Vector], Cs: Sequence[float]) -> Vector:
        """Rough scores less each threshold, by C, fold, record and threshold.

        ``tables`` holds the records as each fold scales them.
        """
        features = {id(F): self._features(F)[0] for F in {id(F): F for F in tables}.values()}
        Zs, trainer = [features[id(F)] for F in tables], self.trainer
        arguments = self._arguments(Zs[0])

        def build(C: float, Z: Matrix = Zs[0], weights: Vector = folds.records.weights) -> Build:
            priced = arguments | {"C": C} if "C" in arguments else arguments
            return trainer.build(Z, replace(folds.records, weights=weights), **priced)

        try:
            builds = [build(Cs[0], Z, c) for Z, c in zip(Zs, folds.train.T, strict=True)]
            model, points = solve_path(build, Cs, builds, trainer.how.deadline)
        except InputError as error:  # such as a builder that cannot take weights
            raise NotReducible(str(error)) from None
        z = np.hstack(list(points))  # a column for each C and fold
        masses, b = model.values(z, self.symbol, Zs[0].columns), model.values(z, "b")
        if len(features) == 1:
            scores = Zs[0].values @ masses
        else:
            scores = np.stack(
                [Z.values @ masses[:, k :: len(Zs)] for k, Z in enumerate(Zs)], axis=2
            )
        leads = scores.reshape(len(Zs[0]), -1).T[:, :, None] - b.T[:, None, :]
        return leads.reshape(len(Cs), len(Zs), len(Zs[0]), -1)

    def scores_by_size(self, records: Records, F: Vector) -> Vector:
        """Rough scores of F less each threshold, by number of terms, record and threshold."""
        scores = [
            (mobius_features(F, choice.sets) @ choice.masses)[:, None]
            - choice.optimum.model.values(choice.optimum.z, "b").T
            for choice in self._selected(records)
        ]
        return np.array(scores + scores[-1:] * (self.max_terms - len(scores)))

    def _selected(self, records: Records) -> list[Choice]:
        # The sample keeps the whole weight, so that C means the same.
        weights = records.weights * sampling_factors(records, _SELECTION_SAMPLE)
        sample = replace(records, weights=weights * (records.weights.sum() / weights.sum()))
        sample = sample[weights > 0]

        def build(Z: Matrix) -> Build:
            return self.trainer.build(Z, sample, **self._arguments(Z))

        rising = np.array([name in self.rising for name in self.attributes])
        settings = self.order, rising, build, self.symbol, self.trainer.how.deadline
        try:
            return ForwardSelection(sample, self.attributes, *settings).best_by_size(self.max_terms)
        except NotReducible as reason:
            raise InputError(
                f"max_terms cannot choose sets for {self.trainer.name}, because {reason}."
            ) from None

    def _features(self, F: Vector) -> tuple[Matrix, Any]:
        """The features and, if some columns are not touched by the data, which ones are."""
        if self.order is not None or not self.rising:
            return choquet_features(Matrix(F, self.attributes), self.order), None
        # A new record may meet any set, so monotone predictions need a value for each.
        check_monotone_size(len(self.attributes))
        sets = SetFamily.up_to(self.attributes, len(self.attributes))
        Z: Any = features_on(F, sets, mobius=False)
        return Matrix(Z, sets), np.bincount(Z.indices, minlength=len(sets)) > 0


class Dual:
    """M3, or a user's builder that is called like it."""

    is_exhaustive = True

    def __init__(
        self, estimator: Any, trainer: Trainer, attributes: list[Hashable], directions: Vector
    ) -> None:
        name = trainer.name
        if directions.any():
            raise InputError(f"monotone means nothing with {name}. Use formulation='m2'.")
        estimator._refuse_unused(["norm", "loss"], f"{name}, which is the dual of the paper's M2")
        estimator._refuse_unused(["max_terms", "ordered"], f"{name}, which has no masses")
        if estimator.kernel != "linear":
            estimator._refuse_unused(
                ["shift"], "a nonlinear kernel, which itself bends the boundary"
            )
        self.trainer, self.attributes, self.order = trainer, attributes, estimator.order
        self.C = as_positive(estimator.C, "C")
        self.kernel = {
            key: getattr(estimator, key) for key in ("kernel", "gamma", "degree", "coef0")
        }

    def __call__(self, records: Records) -> Fit:
        Z = choquet_features(Matrix(records.F, self.attributes), self.order)
        K = gram_matrix(Z, **self.kernel)
        result = self._solve(K, records)
        multipliers, b = result.x, _critical_value(result, K, records)
        coefficients = multipliers * records.y
        if self.kernel["kernel"] == "linear":
            mobius = self.order is not None
            return Measure(Z.columns, coefficients @ Z.values, mobius=mobius), b, result
        used = multipliers >= 1e-12 * multipliers.max()
        score = KernelScore(
            self.attributes, records.F[used], coefficients[used], self.order, self.kernel
        )
        return score, b, result

    def _solve(self, K: Vector, records: Records) -> Result:
        trainer, kernel = self.trainer, self.kernel["kernel"]
        maybe_indefinite = callable(kernel) or (kernel == "poly" and self.kernel["coef0"] < 0)
        C = {"C": self.C} if trainer.takes("C") else {}
        try:
            in_place = K.flags.owndata and K.flags.writeable
            gram = as_gram(K, overwrite=in_place) if maybe_indefinite else Gram.of(K)
            result = trainer.solve(gram, records, "multiplier", shortest=False, **C)
        except ValueError as error:
            if "read-only" not in str(error):
                raise
            # The builder changes the matrix in place, which a copy allows.
            result = trainer.solve(K.copy(), records, "multiplier", shortest=False, **C)
        if result.solution.solver == SMO and result.solution.status is not Status.OPTIMAL:
            raise NotOptimal(result.solution.message, result.solution)
        result.solution.require_optimal(trainer.name)
        return result


def _critical_value(result: Result, K: Vector, records: Records) -> float:
    """b is the multiplier of the balance row, and 0 if that row is gone."""
    model, x = result.model, result.x
    balance = model.component("balance")
    if balance is None or not balance.active:
        return 0.0
    dual = result.solution.duals.get(balance)
    if dual is not None and result.reduced_costs is not None:  # the engine's multiplier is central
        return -dual
    upper = np.array([np.inf if v.ub is None else v.ub for v in model.multiplier.values()])
    if dual is not None and ((x > 1e-7 * x.max()) & (x < (1 - 1e-7) * upper)).any():
        return -dual
    return hinge_threshold(K @ (x * records.y), records)
