"""A candidate's scores on held-out records, at each C and each number of terms."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from marginlab.errors import SolverError
from marginlab_models import DEADLINE, Vector, choquet_features

from ..data.folds import Folds
from ..rules.scaling import reads_labels
from ..training.learner import ChoquetLearner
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
    learner: ChoquetLearner, Cs: Sequence[float], problems: list[Folds]
) -> Iterator[dict[str, Any]]:
    """For each setting: the held-out Brier score and accuracy, and the slope that calibrates it."""
    sizes = [{"max_terms": k + 1} for k in range(learner.max_terms or 0)] or [{}]
    margins, weights = [], []
    for whole in problems:
        for folds in (whole[k : k + _AT_ONCE] for k in range(0, len(whole), _AT_ONCE)):
            if time.monotonic() > DEADLINE.get():
                raise SolverError("The time limit was reached while the model was being chosen.")
            tables = _scaled(learner, folds)
            Cs = Cs or _default_Cs(learner, tables[0], folds.records.weights)
            records, fold = np.nonzero(folds.test)
            scores = learner.fold_scores(folds, tables, Cs)[:, fold, records]
            margins.append(scores * folds.records.sides_of_cuts[records])
            weights.append(folds.test[records, fold])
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


def _scaled(learner: ChoquetLearner, folds: Folds) -> list[Vector]:
    """The records on each fold's scales. A scaling that reads labels sees only its training."""
    F = folds.records.F
    if reads_labels(learner.scale, learner.orient):
        return [learner.scaling(folds.training(k, F))(F) for k in range(len(folds))]
    return [learner.scaling(folds.records)(F)] * len(folds)


def _default_Cs(learner: ChoquetLearner, F: Vector, weights: Vector) -> list[float]:
    """From a C at which the norm outweighs the records, to one at which they outweigh it."""
    if learner.max_terms:
        return [float(f"{_FEW_TERMS_C / weights.mean():.1g}")]
    Z = choquet_features(F[:_SAMPLE], learner.order).values
    variance = (Z * Z).sum() / Z.shape[0] - (Z.mean(axis=0) ** 2).sum()
    first = int(np.ceil(2 * np.log10(_LEAST_PRICE / (max(variance, 1e-9) * weights.sum()))))
    return [10 ** (k / 2) for k in range(first, first + _HALF_DECADES)]
