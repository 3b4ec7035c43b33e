"""``ChoquetClassifierCV``: a model's order, C, scaling and shift, chosen by cross-validation."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import check_cv
from sklearn.utils import check_random_state

from marginlab.errors import InputError
from marginlab.reduction import parameter_grid
from marginlab_models import Norm, Vector, as_positive

from . import selection
from .base import Learner, MarginClassifier
from .candidates import Candidate, candidates
from .choquet import ChoquetClassifier, read_directions
from .encoding import TableEncoding
from .labels import as_input_errors
from .records import Records
from .selection import Fold, Group

#: A shifted model is the best guess on an unknown table, so another has to beat it by this factor.
_SHIFT_DISCOUNT = 0.97
#: The parameters that every candidate gets as they are.
_SHARED = ("formulation", "norm", "loss", "edit", "parameters", "monotone", "solver", "options")


@dataclass(eq=False, repr=False)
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
        grid: A list of values to try for some of the builder's own ``parameters``.

    The other parameters and fitted attributes are those of ``ChoquetClassifier``.

    Attributes:
        best_params_: The chosen arguments of ``ChoquetClassifier``.
        cv_results_: A DataFrame of the candidates, best first. Its figures chose the model, so
            they flatter it: cross-validate this estimator for an honest score.
    """

    orders: Sequence[int | None] | None = None
    Cs: Sequence[float] | None = None
    scales: Sequence[str] | None = None
    orient: bool | str | None = None
    monotone: Any = False
    cv: Any = 5
    random_state: Any = 0
    solver: str | None = None
    time_limit: float | None = None
    options: Mapping[str, Any] | None = None
    class_weight: Any = None
    missing: str = "error"
    shift: float | None = None
    formulation: str | Callable[..., Any] = "m2"
    norm: float | Norm = 2
    loss: str | Callable[..., Any] | None = None
    edit: Callable[[Any], Any] | None = None
    parameters: Mapping[str, Any] | None = None
    grid: Mapping[str, Sequence[Any]] | None = None

    def _learner(self, encoding: TableEncoding, records: Records, deadline: float) -> Learner:
        distinct = records.merged()
        orders, scales, given = (_listed(self, name) for name in ("orders", "scales", "Cs"))
        directions = read_directions(self.monotone, encoding)
        Cs = sorted(as_positive(C, "Each of Cs") for C in given)
        points = [
            {"parameters": {**(self.parameters or {}), **p}} for p in parameter_grid(self.grid)
        ]
        sides = distinct.sides(self.binary_problems_.signs[:, 0])
        linear = self._model(order=1, **points[0])._fitter(encoding, deadline)
        if not linear.trainer.takes("C"):
            self._refuse_unused(["Cs"], linear.trainer.name)
            Cs = [1.0]
        exact = linear.to_libsvm_C(sides.taking_part)(1.0) is None
        settings = orders, scales, self.orient, self.shift, exact
        models = list(candidates(len(distinct), directions, *settings))
        points = points if self.grid else [{}]
        if problems := self._folds(records):
            # Every order takes the same scalings, and a learned one is slow to fit.
            groups = cache(partial(selection.scaled_groups, problems, sides, directions))
            tried: list[dict[str, Any]] = [
                asdict(model) | point | row
                for model in models
                for point in points
                for row in self._evaluate(
                    model, point, Cs, encoding, groups(model.scale, model.turned), deadline
                )
            ]
            tried.sort(key=lambda row: row["loss"])
        else:  # too few records to hold any out
            tried = [asdict(models[0]) | points[0] | {"C": Cs[-1] if Cs else 1.0}]
        self.cv_results_ = pd.DataFrame(tried)
        chosen = ("order", "C", "scale", "orient", "shift", *points[0])
        self.best_params_ = {name: tried[0][name] for name in chosen}
        return self._model(**self.best_params_)._learner(encoding, records, deadline)

    def _evaluate(
        self,
        model: Candidate,
        point: dict[str, Any],
        Cs: list[float],
        encoding: TableEncoding,
        groups: list[Group],
        deadline: float,
    ) -> list[dict[str, float]]:
        groups = [(folds, model.with_copies(scaling)) for folds, scaling in groups]
        folds = [fold for sharing, _ in groups for fold in sharing]
        first, scaling = folds[0].train, groups[0][1]
        estimator = partial(self._model, **asdict(model), **point)
        scaled = replace(first, F=scaling(first.F))
        libsvm_C = estimator()._fitter(encoding, deadline).to_libsvm_C(scaled)

        @cache
        def approximate() -> list[selection.Trial]:
            return [
                t for group in groups for t in selection.approximate_trials(*group, model.order)
            ]

        def scores(C: float) -> Vector:
            if (equivalent := libsvm_C(C)) is not None:
                return np.concatenate([trial(equivalent) for trial in approximate()])
            learn = estimator(C=C)._learner(encoding, first, deadline)
            return np.concatenate([learn(fold.train)[0](fold.test.F) for fold in folds])

        tried = Cs or selection.default_Cs(first, scaling, model.order)
        rows = list(selection.search_C(folds, scores, tried, bool(Cs), deadline))
        rows = rows if Cs else selection.smoothed(rows)
        factor = _SHIFT_DISCOUNT if model.shift else 1.0
        return [row | {"loss": factor * row["loss"]} for row in rows]

    def _model(self, **chosen: Any) -> ChoquetClassifier:
        return ChoquetClassifier(**{name: getattr(self, name) for name in _SHARED} | chosen)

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
                splitter = check_cv(self.cv, records.y, classifier=True)
                splits = list(splitter.split(records.F, records.y))
        return selection.make_folds(records, splits, self.binary_problems_.signs)


def _listed(estimator: ChoquetClassifierCV, what: str) -> list[Any]:
    """The values that were given for a parameter, if any."""
    if (values := getattr(estimator, what)) is None:
        return []
    if np.ndim(values) != 1 or not len(values):
        raise InputError(f"{what} must be a list of the values to try, not {values!r}.")
    return values.tolist() if isinstance(values, np.ndarray) else list(values)
