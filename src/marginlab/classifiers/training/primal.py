"""M1, M2, or a user's builder that is called like them: a measure on the Choquet features."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, cycle
from typing import Any

import numpy as np

from marginlab.errors import InputError
from marginlab.measures import Measure, features_on
from marginlab.reduction import SMO, Build, NotReducible, ReadModel, solve_path
from marginlab.solving import Status
from marginlab_models import (
    Matrix,
    SetFamily,
    Vector,
    as_loss,
    as_norm,
    check_monotone_size,
    choquet_features,
    monotone_cone,
)

from ..data.encoding import TableEncoding
from ..data.folds import Folds
from ..data.records import Records, hinge_threshold
from .learner import ChoquetLearner, Fit
from .trainer import Trainer


def is_ramp(estimator: Any) -> bool:
    """The ramp loss is no rule for one row, but a formulation with integers."""
    return str(estimator.loss).lower() == "ramp"


class Primal(ChoquetLearner):
    def __init__(self, estimator: Any, trainer: Trainer, encoding: TableEncoding) -> None:
        super().__init__(estimator, trainer, encoding)
        name = trainer.name
        if estimator.kernel != "linear":
            raise InputError(f"A kernel needs formulation='m3'; {name} takes none.")
        if trainer.how.solver == SMO:
            raise InputError(f"solver='smo' solves only formulation='m3', and not {name}.")
        if self.directions.any() and not trainer.takes("cone"):
            raise InputError(f"monotone needs a parameter cone, which {name} lacks.")
        estimator._refuse_unused(("gamma", "degree", "coef0"), f"{name}, which has no kernel")
        self.arguments: dict[str, Any] = {"norm": as_norm(estimator.norm)}
        if not is_ramp(estimator) and (loss := as_loss(estimator.loss)):
            self.arguments["loss"] = loss
        estimator._refuse_unused([k for k in ("C", *self.arguments) if not trainer.takes(k)], name)
        #: The attributes in which the measure has to be monotone, with their copies.
        self.rising = list(compress(self.attributes, cycle(self.directions)))
        self.ordered, self.symbol = estimator.ordered, "w" if estimator.ordered else "mu"
        #: A new record may meet any set, so a monotone full measure needs a value for each.
        self.has_every_set = self.order is None and bool(self.rising)

    def fit(self, records: Records) -> Fit:
        return self._solve(records, self._features(records.F))

    def _solve(self, records: Records, Z: Matrix) -> Fit:
        trainer, arguments = self.trainer, self._arguments(Z.columns)
        result = trainer.solve(Z, records, self.symbol, shortest=True, **arguments)
        is_optimal = trainer.how.require(result.solution, trainer.name).status is Status.OPTIMAL
        count, b = int(records.y.max()) - 1 if self.ordered else 1, result.model.component("b")
        if b is None or len(b) != count:
            wanted = f"model.b, of {count} thresholds" if self.ordered else "model.b"
            raise InputError(f"{trainer.name} must return a model with the variable {wanted}.")
        # The engine centres b only where it solved the rows itself.
        if is_optimal and not (self.ordered or result.is_from_arrays) and b.value is not None:
            central = hinge_threshold(Z.values @ result.x, records)
            if abs(b.value - central) > 1e-7 * max(abs(central), 1):
                trainer.move_b(result, central)
        touched = abs(Z.values).sum(axis=0) > 0 if self.has_every_set else None
        measure = Measure(Z.columns, result.x, mobius=self.order is not None, determined=touched)
        values = [float(member.value or 0.0) for member in b.values()]
        return measure, np.sort(values) if self.ordered else values[0], result

    def _features(self, F: Vector) -> Matrix:
        if not self.has_every_set:
            return choquet_features(Matrix(F, self.attributes), self.order)
        check_monotone_size(len(self.attributes))
        sets = SetFamily.up_to(self.attributes, len(self.attributes))
        return Matrix(features_on(F, sets, mobius=False), sets)

    def _arguments(self, sets: Any) -> dict[str, Any]:
        """The builder's keywords, for a measure on these sets."""
        arguments = self.arguments | {"C": self.C}
        if rising := [name for name in self.rising if name in sets.names]:
            mobius = self.order is not None
            arguments["cone"] = monotone_cone(sets, mobius=mobius, attributes=rising)
        return arguments

    def _build(self, records: Records, Z: Matrix) -> Build:
        return self.trainer.build(Z, records, **self._arguments(Z.columns))

    def may_be_wide(self, records: Records) -> bool:
        try:
            model = ReadModel.of(self._build(records, self._features(records.F)))
        except NotReducible:
            return False
        return model.may_be_wide and (
            self.trainer.how.solver is None or model.rows.problem.is_kinked
        )

    def fold_scores(self, folds: Folds, tables: list[Vector], Cs: Sequence[float]) -> Vector:
        """Rough ones, warm-started along C, if the engine can follow the model's path."""
        first = self._features(tables[0])
        Zs = [first if F is tables[0] else self._features(F) for F in tables]
        arguments = self._arguments(first.columns)

        def build(C: float, Z: Matrix = first, weights: Vector = folds.records.weights) -> Build:
            records = replace(folds.records, weights=weights)
            return self.trainer.build(Z, records, **arguments | {"C": C})

        try:
            builds = [build(Cs[0], Z, c) for Z, c in zip(Zs, folds.train.T, strict=True)]
            model, points = solve_path(build, Cs, builds, self.trainer.how.deadline)
            z = np.hstack(list(points))  # a column for each C and fold
            masses, b = model.values(z, self.symbol, first.columns), model.values(z, "b")
        except (NotReducible, InputError):  # the latter from a builder that cannot take weights
            return super().fold_scores(folds, tables, Cs)
        by_fold = [Z.values @ masses[:, k :: len(Zs)] for k, Z in enumerate(Zs)]
        return np.transpose(by_fold, (2, 0, 1))[..., None] - b.T.reshape(len(Cs), len(Zs), 1, -1)
