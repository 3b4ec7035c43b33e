"""A candidate's scores on held-out records, at each C and each number of terms."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from marginlab.errors import SolverError
from marginlab.reduction import NotReducible
from marginlab_models import Vector, choquet_features

from ..choquet import ChoquetClassifier
from ..data.encoding import TableEncoding
from ..data.folds import Folds
from ..rules.scaling import reads_labels
from ..training.learners import Primal
from .calibration import brier_score, fit_slope

#: The default Cs are half-decades. At the first, C × records × the features' variance is this.
_LEAST_PRICE, _HALF_DECADES = 150, 7
#: With few terms their number limits the model, and choosing sets is slow to repeat: one C does.
_FEW_TERMS_C = 0.5
#: Folds that are solved side by side. Each may have features of its own.
_AT_ONCE = 5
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
    sizes = [{"max_terms": k + 1} for k in range(model.max_terms or 0)] or [{}]
    margins, weights = [], []
    for whole in problems:
        for folds in (whole[k : k + _AT_ONCE] for k in range(0, len(whole), _AT_ONCE)):
            if time.monotonic() > deadline:
                raise SolverError("The time limit was reached while the model was being chosen.")
            tables = _scaled(model, folds, encoding)
            Cs = Cs or _default_Cs(model, tables[0], folds.records.weights)
            scores = _scores(model, Cs, folds, tables, encoding, deadline)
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


def _scaled(model: ChoquetClassifier, folds: Folds, encoding: TableEncoding) -> list[Vector]:
    """The records on each fold's scales. A scaling that reads labels sees only its training."""
    F = folds.records.F
    if reads_labels(model.scale, model.orient):
        return [model._scaling(folds.training(k, F), encoding)(F) for k in range(len(folds))]
    return [model._scaling(folds.records, encoding)(F)] * len(folds)


def _scores(
    model: ChoquetClassifier,
    Cs: Sequence[float],
    folds: Folds,
    tables: list[Vector],
    encoding: TableEncoding,
    deadline: float,
) -> Vector:
    """The records' scores less each threshold: by setting, fold, record and threshold."""
    fitter = model._fitter(encoding, deadline)
    if isinstance(fitter, Primal) and not model.max_terms:
        with suppress(NotReducible):  # then each fit is an exact one
            return fitter.scores_along_C(folds, tables, Cs)

    def by_size(C: float, fold: int, F: Vector) -> Vector:
        fit, training = replace(model, C=C)._fitter(encoding, deadline), folds.training(fold, F)
        if isinstance(fit, Primal) and model.max_terms:
            return fit.scores_by_size(training, F)
        score, b, _ = fit(training)
        return score.integral(F)[None, :, None] - b

    return np.concatenate(
        [np.stack([by_size(C, *fold) for fold in enumerate(tables)], axis=1) for C in Cs]
    )


def _default_Cs(model: ChoquetClassifier, F: Vector, weights: Vector) -> list[float]:
    """From a C at which the norm outweighs the records, to one at which they outweigh it."""
    if model.max_terms:
        return [float(f"{_FEW_TERMS_C / weights.mean():.1g}")]
    Z = choquet_features(F[:_SAMPLE], model.order).values
    variance = (Z * Z).sum() / Z.shape[0] - (Z.mean(axis=0) ** 2).sum()
    first = int(np.ceil(2 * np.log10(_LEAST_PRICE / (max(variance, 1e-9) * weights.sum()))))
    return [10 ** (k / 2) for k in range(first, first + _HALF_DECADES)]
