"""M1, M2 and M3 on scaled records of two sides: the model to solve, and what its optimum means."""

from collections.abc import Callable, Hashable
from itertools import compress, cycle
from typing import Any

import numpy as np

from marginlab.errors import InputError
from marginlab.measures import Measure, features_on
from marginlab.reduction import SMO, Result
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
    monotone_cone,
)

from .decision_rule import KernelScore
from .records import Records, hinge_threshold
from .trainer import Trainer

#: A binary problem's score, its critical value b, and the solve behind them.
Fit = tuple[Measure | KernelScore, float, Result]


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
        given = {"C": C, "norm": norm, "loss": as_loss(estimator.loss)}
        estimator._refuse_unused([key for key in given if not trainer.takes(key)], name)
        self.arguments = {k: v for k, v in given.items() if trainer.takes(k) and v is not None}
        self.trainer, self.attributes, self.order = trainer, attributes, estimator.order
        #: The attributes in which the measure has to be monotone, with their copies.
        self.rising = list(compress(attributes, cycle(directions)))

    def __call__(self, records: Records) -> Fit:
        Z, touched = self._features(records.F)
        trainer, mobius, arguments = self.trainer, self.order is not None, dict(self.arguments)
        if self.rising:
            arguments["cone"] = monotone_cone(Z.columns, mobius=mobius, attributes=self.rising)
        result = trainer.solve(Z, records, "mu", shortest=True, **arguments)
        result.solution.require_optimal(trainer.name)
        if (b := result.model.component("b")) is None:
            raise InputError(f"{trainer.name} must return a model with the variable model.b.")
        if not result.is_from_arrays and b.value is not None:
            central = hinge_threshold(Z.values @ result.x, records)
            if abs(b.value - central) > 1e-7 * max(abs(central), 1):
                trainer.move_b(result, central)
        measure = Measure(Z.columns, result.x, mobius=mobius, determined=touched)
        return measure, float(b.value or 0.0), result

    def to_libsvm_C(self, records: Records) -> Callable[[float], float | None]:
        """From C to the C with which libsvm solves this model; None where it would not."""
        if self.rising or "C" not in self.arguments:
            return lambda _: None
        Z = self._features(records.F)[0]
        return lambda C: self.trainer.libsvm_C(Z, records, **self.arguments | {"C": C})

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

    def __init__(
        self, estimator: Any, trainer: Trainer, attributes: list[Hashable], directions: Vector
    ) -> None:
        name = trainer.name
        if directions.any():
            raise InputError(f"monotone means nothing with {name}. Use formulation='m2'.")
        estimator._refuse_unused(["norm", "loss"], f"{name}, which is the dual of the paper's M2")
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

    def to_libsvm_C(self, records: Records) -> Callable[[float], float | None]:
        return lambda _: None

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
