"""A candidate's scores on held-out records, at each C and each number of terms."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from marginlab.errors import SolverError
from marginlab.reduction import NotReducible
from marginlab_models import Vector, choquet_features

from .calibration import brier_score, fit_slope
from .choquet import ChoquetClassifier
from .encoding import TableEncoding
from .learners import Primal
from .selection import Folds

#: The default Cs are half-decades. At the first, C × records × the features' variance is this.
_LEAST_PRICE, _HALF_DECADES = 150, 7
#: With few terms their number limits the model, and choosing sets is slow to repeat: one C does.
_FEW_TERMS_C = 0.5
#: Enough records to tell the features' variance.
_SAMPLE = 100


def cross_validate(
    model: ChoquetClassifier,
    Cs: Sequence[float],
    problems: list[Folds],
    encoding: TableEncoding,
    deadline: float,
) -> Iterator[dict[str, Any]]:
    """For each setting: the held-out Brier score and accuracy, and the slope that calibrates it."""
    Cs = Cs or _default_Cs(model, problems[0], encoding)
    sizes = [{"max_terms": k + 1} for k in range(model.max_terms or 0)] or [{}]
    margins, weights = [], []
    for whole in problems:
        # A scaling that reads labels may see only one fold's. Any other sees all records.
        reads_labels = model.scale == "learned" or model.orient not in (False, "both")
        for folds in map(whole.only, range(len(whole))) if reads_labels else [whole]:
            if time.monotonic() > deadline:
                raise SolverError("The time limit was reached while the model was being chosen.")
            seen = folds.training(0) if reads_labels else folds.records
            scaled = replace(folds.records, F=model._scaling(seen, encoding)(folds.records.F))
            scores = _scores(model, Cs, replace(folds, records=scaled), encoding, deadline)
            places, sides, counts = folds.held_out()
            margins.append(scores[:, places[1], places[0]] * sides)
            weights.append(counts)
    weight = np.concatenate(weights)
    settings = [{"C": C} | size for C in Cs for size in sizes]
    for setting, margin in zip(settings, np.concatenate(margins, axis=1), strict=True):
        each = weight.repeat(margin.shape[1])
        slope = fit_slope(margin.ravel(), each)
        yield setting | {
            "loss": brier_score(slope * margin.ravel(), each),
            "accuracy": float(np.average((margin > 0).all(axis=1), weights=weight)),
            "slope": slope,
        }


def _scores(
    model: ChoquetClassifier,
    Cs: Sequence[float],
    folds: Folds,
    encoding: TableEncoding,
    deadline: float,
) -> Vector:
    """The scaled records' scores less each threshold: by setting, fold, record and threshold."""
    F, fitters = folds.records.F, (replace(model, C=C)._fitter(encoding, deadline) for C in Cs)
    trainings = [folds.training(fold) for fold in range(len(folds))]
    if model.max_terms:
        return np.concatenate(
            [np.stack([fit.scores_by_size(train, F) for train in trainings], 1) for fit in fitters]  # type: ignore[union-attr]
        )
    if isinstance(fitter := model._fitter(encoding, deadline), Primal):
        try:
            return fitter.scores_along_C(folds.records, folds.train, Cs)
        except NotReducible:
            pass  # so each fit is an exact one
    fits = [[fit(train)[:2] for train in trainings] for fit in fitters]
    return np.array([[score.integral(F)[:, None] - b for score, b in row] for row in fits])


def _default_Cs(model: ChoquetClassifier, folds: Folds, encoding: TableEncoding) -> list[float]:
    """From a C at which the norm outweighs the records, to one at which they outweigh it."""
    records = folds.records
    if model.max_terms:
        return [float(f"{_FEW_TERMS_C / records.weights.mean():.1g}")]
    Z = choquet_features(model._scaling(records, encoding)(records.F[:_SAMPLE]), model.order).values
    variance = (Z * Z).sum() / Z.shape[0] - (Z.mean(axis=0) ** 2).sum()
    first = int(np.ceil(2 * np.log10(_LEAST_PRICE / (max(variance, 1e-9) * records.weights.sum()))))
    return [10 ** (k / 2) for k in range(first, first + _HALF_DECADES)]
