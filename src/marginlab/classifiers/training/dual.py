"""M3, or a user's builder that is called like it: multipliers on a Gram matrix."""

from typing import Any

import numpy as np

from marginlab.errors import InputError
from marginlab.measures import Measure
from marginlab.reduction import SMO, Result
from marginlab.solving import NotOptimal, Status
from marginlab_models import Gram, Matrix, Vector, as_gram, choquet_features, gram_matrix

from ..data.encoding import TableEncoding
from ..data.records import Records, hinge_threshold
from ..rules.decision_rule import KernelScore
from .learner import ChoquetLearner, Fit
from .trainer import Trainer


class Dual(ChoquetLearner):
    def __init__(self, estimator: Any, trainer: Trainer, encoding: TableEncoding) -> None:
        super().__init__(estimator, trainer, encoding)
        name, refuse = trainer.name, estimator._refuse_unused
        if self.directions.any():
            raise InputError(f"monotone means nothing with {name}. Use formulation='m2'.")
        refuse(["norm", "loss"], f"{name}, which is the dual of the paper's M2")
        refuse(["max_terms", "ordered"], f"{name}, which has no masses")
        if estimator.kernel != "linear":
            refuse(["shift"], "a nonlinear kernel, which itself bends the boundary")
        self.kernel = {k: getattr(estimator, k) for k in ("kernel", "gamma", "degree", "coef0")}

    def fit(self, records: Records) -> Fit:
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
        try:
            in_place = K.flags.owndata and K.flags.writeable
            gram = as_gram(K, overwrite=in_place) if maybe_indefinite else Gram.of(K)
            result = trainer.solve(gram, records, "multiplier", shortest=False, C=self.C)
        except ValueError as error:
            if "read-only" not in str(error):
                raise
            # The builder changes the matrix in place, which a copy allows.
            result = trainer.solve(K.copy(), records, "multiplier", shortest=False, C=self.C)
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
