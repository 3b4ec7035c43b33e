"""``ChoquetClassifierCV``: M2 with its order, C and scaling chosen by cross-validation."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import check_cv
from sklearn.utils import check_random_state

from marginlab.errors import InputError
from marginlab_models.choquet.features import check_feature_size
from marginlab_models.data import Vector, as_positive

from . import selection
from .base import Learner, MarginClassifier
from .choquet import ChoquetClassifier, check_orient, read_directions
from .encoding import Encoding
from .labels import as_input_errors
from .records import Records
from .scaling import MAX_LEARNED_ATTRIBUTES
from .selection import Fold, Trial


class ChoquetClassifierCV(MarginClassifier):
    """A ``ChoquetClassifier`` that tunes itself, only among models that have a measure.

    Args:
        orders: The orders to try. By default 1 to 3, as far as they stay quick to fit.
        Cs: The values of C to try. By default half-decades, until they stop helping.
        scales: The scalings to try. By default "range", "zscore" and "learned".
        orient: As in ``ChoquetClassifier``. By default it is chosen along with the scaling.
        cv: A number of stratified folds, a scikit-learn splitter, or a list of splits.
        random_state: Shuffles the folds.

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

    def _learner(self, encoding: Encoding, records: Records, deadline: float) -> Learner:
        directions = read_directions(self.monotone, encoding)
        candidates = list(self._candidates(len(records.merged()), directions))
        given = [] if self.Cs is None else _listed(self.Cs, "Cs")
        Cs = sorted(as_positive(C, "Each of Cs") for C in given)
        if folds := self._folds(records):
            tried = [
                candidate | row
                for candidate in candidates
                for row in self._try(candidate, Cs, encoding, folds, deadline)
            ]
            tried.sort(key=lambda row: row["loss"])
        else:  # too few records to hold any out
            tried = [candidates[0] | {"C": Cs[-1] if Cs else 1.0}]
        self.cv_results_ = pd.DataFrame(tried)
        self.best_params_ = {name: tried[0][name] for name in ("order", "C", "scale", "orient")}
        return self._model(**self.best_params_)._learner(encoding, records, deadline)

    def _try(
        self,
        candidate: dict[str, Any],
        Cs: list[float],
        encoding: Encoding,
        folds: list[Fold],
        deadline: float,
    ) -> list[dict[str, float]]:
        directions, order = read_directions(self.monotone, encoding), candidate["order"]
        scaled = [
            fold.scaled(candidate["scale"], directions, candidate["orient"]) for fold in folds
        ]
        if directions.any():  # libsvm cannot hold a cone
            trials = [self._exact_trial(candidate, encoding, fold, deadline) for fold in folds]
        else:
            trials = [selection.rough_trial(fold, order) for fold in scaled]
        ladder = Cs or selection.default_Cs(scaled[0], order)
        rungs = list(selection.climb(folds, trials, ladder, bool(Cs), deadline))
        return rungs if Cs else selection.steadied(rungs, len(folds[0].fitted))

    def _model(self, **chosen: Any) -> ChoquetClassifier:
        shared = {name: getattr(self, name) for name in ("monotone", "solver", "options")}
        return ChoquetClassifier(**shared, **chosen)

    def _candidates(self, m: int, directions: Vector) -> Iterator[dict[str, Any]]:
        """Simpler models come first, and so win ties."""
        n, monotone = len(directions), bool(directions.any())
        usual = ["range", "zscore", "learned"][: 2 + (n <= MAX_LEARNED_ATTRIBUTES)]
        scales = usual if self.scales is None else _listed(self.scales, "scales")
        orders = (
            [1, 2, 3][: 3 - monotone] if self.orders is None else _listed(self.orders, "orders")
        )
        for order, scale in product(orders, scales):
            ways = [self.orient]
            if self.orient is None:
                # An additive model has nothing to gain from turning attributes round.
                plain = monotone or order in (1, None) or scale == "range"
                ways = [False] if plain else ["both", True]
            for orient in ways:
                check_orient(orient, directions)
                width = 2 * n if orient == "both" else n
                last_resort = self.orders is not None and orient is ways[-1]
                if last_resort or order in selection.default_orders(m, width):
                    check_feature_size(m, width, order)
                    yield {"order": order, "scale": scale, "orient": orient}
                    break

    def _folds(self, records: Records) -> list[Fold]:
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
        self, candidate: Any, encoding: Encoding, fold: Fold, deadline: float
    ) -> Trial:
        def trial(C: float) -> Vector:
            learn = self._model(**candidate, C=C)._learner(encoding, fold.fitted, deadline)
            return learn(fold.fitted)[0](fold.judged.F)

        return trial


def _listed(values: Any, what: str) -> list[Any]:
    if np.ndim(values) != 1 or not len(values):
        raise InputError(f"{what} must be a list of the values to try, not {values!r}.")
    return values.tolist() if isinstance(values, np.ndarray) else list(values)
