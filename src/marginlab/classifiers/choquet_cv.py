"""``ChoquetClassifierCV``: M2 with its order, C, scaling and shift chosen by cross-validation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cache, partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import check_cv
from sklearn.utils import check_random_state

from marginlab.errors import InputError
from marginlab_models.data import Vector, as_positive

from . import selection
from .base import Learner, MarginClassifier
from .candidates import Candidate, candidates
from .choquet import ChoquetClassifier, read_directions
from .encoding import Encoding
from .labels import as_input_errors
from .records import Records
from .selection import Fold, Group, Trial

#: A shifted model is the best guess on an unknown table, so another has to beat it by this factor.
_HEAD_START = 0.97


class ChoquetClassifierCV(MarginClassifier):
    """A ``ChoquetClassifier`` that tunes itself, only among models that have a measure.

    Args:
        orders: The orders to try. By default 1 to 3, as far as they stay quick to fit.
        Cs: The values of C to try. By default half-decades, until they stop helping.
        scales: The scalings to try. By default "range", "zscore", "learned" and "blend".
        orient: As in ``ChoquetClassifier``. By default it is chosen along with the scaling.
        cv: A number of stratified folds, a scikit-learn splitter, or a list of splits.
        random_state: Shuffles the folds.
        shift: As in ``ChoquetClassifier``. By default it is chosen too, unless ``orient`` is set.

    The other parameters and fitted attributes are those of ``ChoquetClassifier``.

    Attributes:
        best_params_: The chosen arguments of ``ChoquetClassifier``.
        cv_results_: A DataFrame of the candidates, best first. Its figures chose the model, so
            they flatter it: cross-validate this estimator for an honest score.
    """

    def __init__(
        self,
        orders: Sequence[int | None] | None = None,
        Cs: Sequence[float] | None = None,
        scales: Sequence[str] | None = None,
        orient: bool | str | None = None,
        monotone: Any = False,
        cv: Any = 5,
        random_state: Any = 0,
        solver: str | None = None,
        time_limit: float | None = None,
        options: Mapping[str, Any] | None = None,
        class_weight: Any = None,
        missing: str = "error",
        shift: float | None = None,
    ) -> None:
        self.orders = orders
        self.Cs = Cs
        self.scales = scales
        self.orient = orient
        self.monotone = monotone
        self.cv = cv
        self.random_state = random_state
        self.solver = solver
        self.time_limit = time_limit
        self.options = options
        self.class_weight = class_weight
        self.missing = missing
        self.shift = shift

    def _learner(self, encoding: Encoding, records: Records, deadline: float) -> Learner:
        distinct = records.merged()
        orders, scales, given = (_listed(self, name) for name in ("orders", "scales", "Cs"))
        directions = read_directions(self.monotone, encoding)
        models = list(
            candidates(len(distinct), directions, orders, scales, self.orient, self.shift)
        )
        Cs = sorted(as_positive(C, "Each of Cs") for C in given)
        if contests := self._folds(records):
            sides = distinct.sides(self.contests_.signs[:, 0])
            # Every order takes the same scalings, and a learned one is slow to fit.
            groups = cache(partial(selection.scaled_groups, contests, sides, directions))
            tried = [
                asdict(model) | rung
                for model in models
                for rung in self._try(
                    model, Cs, encoding, groups(model.scale, model.turned), deadline
                )
            ]
            tried.sort(key=lambda row: row["loss"])
        else:  # too few records to hold any out
            tried = [asdict(models[0]) | {"C": Cs[-1] if Cs else 1.0}]
        self.cv_results_ = pd.DataFrame(tried)
        chosen = ("order", "C", "scale", "orient", "shift")
        self.best_params_ = {name: tried[0][name] for name in chosen}
        return self._model(**self.best_params_)._learner(encoding, records, deadline)

    def _try(
        self,
        model: Candidate,
        Cs: list[float],
        encoding: Encoding,
        groups: list[Group],
        deadline: float,
    ) -> list[dict[str, float]]:
        groups = [(folds, model.with_copies(scaling)) for folds, scaling in groups]
        folds = [fold for sharing, _ in groups for fold in sharing]
        if read_directions(self.monotone, encoding).any():  # libsvm cannot hold a cone
            trials = [self._exact_trial(model, encoding, fold, deadline) for fold in folds]
        else:
            trials = [t for group in groups for t in selection.rough_trials(*group, model.order)]
        ladder = Cs or selection.default_Cs(folds[0].fitted, groups[0][1], model.order)
        rungs = list(selection.climb(folds, trials, ladder, bool(Cs), deadline))
        factor = _HEAD_START if model.shift else 1.0
        return [
            rung | {"loss": factor * rung["loss"]}
            for rung in (rungs if Cs else selection.steadied(rungs))
        ]

    def _model(self, **chosen: Any) -> ChoquetClassifier:
        shared = {name: getattr(self, name) for name in ("monotone", "solver", "options")}
        return ChoquetClassifier(**shared, **chosen)

    def _folds(self, records: Records) -> list[list[Fold]]:
        if isinstance(self.cv, Integral):
            if int(self.cv) < 2:
                raise InputError(f"cv must be at least 2 folds, not {self.cv}.")
            # On few records the draw of the folds decides too much, and a second draw is cheap.
            draws = 2 if len(records) < 600 and not self._is_monotone() else 1
            random = check_random_state(self.random_state)
            splits = [
                split
                for _ in range(draws)
                for split in selection.stratified_splits(records.y, int(self.cv), random)
            ]
        else:
            with as_input_errors():
                splits = list(
                    check_cv(self.cv, records.y, classifier=True).split(records.F, records.y)
                )
        return selection.make_folds(records, splits, self.contests_.signs)

    def _exact_trial(
        self, model: Candidate, encoding: Encoding, fold: Fold, deadline: float
    ) -> Trial:
        def trial(C: float) -> Vector:
            learn = self._model(**asdict(model), C=C)._learner(encoding, fold.fitted, deadline)
            return learn(fold.fitted)[0](fold.judged.F)

        return trial


def _listed(estimator: ChoquetClassifierCV, what: str) -> list[Any]:
    """The values that were given for a parameter, if any."""
    if (values := getattr(estimator, what)) is None:
        return []
    if np.ndim(values) != 1 or not len(values):
        raise InputError(f"{what} must be a list of the values to try, not {values!r}.")
    return values.tolist() if isinstance(values, np.ndarray) else list(values)
