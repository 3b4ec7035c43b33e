"""Score a candidate at each C by cross-validation, quickly.

Where the compiled model is the SVM that libsvm solves, one Gram matrix serves all C, and libsvm
solves them roughly. These fits only rank the candidates. The model that users get is solved and
checked like any other.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import expit
from sklearn import config_context
from sklearn.utils import check_random_state

from marginlab.errors import SolverError
from marginlab.reduction import libsvm
from marginlab_models.choquet.features import choquet_features
from marginlab_models.choquet.kernels import gram_matrix
from marginlab_models.data import Matrix, Vector
from marginlab_models.deadline import check_time

from .records import Records
from .scaling import Scaling, fit_scaling
from .threshold import hinge_threshold

#: A trial fits at most this many records of a fold, and is judged on at most this many in all.
_FITTED, _JUDGED = 2_000, 8_000
#: Among many classes, a sample of this many contests ranks the candidates.
_CONTESTS = 12

#: From C to the held-out records' scores.
Trial = Callable[[float], Vector]


@dataclass(frozen=True)
class Fold:
    """One contest within one fold."""

    fitted: Records
    judged: Records


#: Folds that share a scaling, and so a Gram matrix.
Group = tuple[list[Fold], Scaling]


def stratified_splits(labels: np.ndarray, folds: int, seed: Any) -> list[tuple[Any, Any]]:
    """Shuffled folds that share out each class evenly, however few records it has."""
    shuffled = check_random_state(seed).permutation(len(labels))
    # Classes in order of appearance, so that their names do not matter.
    by_class = shuffled[np.argsort(pd.factorize(labels)[0][shuffled], kind="stable")]
    fold = np.argsort(by_class) % folds
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)]


def make_folds(records: Records, splits: Any, signs: np.ndarray) -> list[list[Fold]]:
    """The folds of each contest, cut down to what is needed to rank the candidates."""
    contests = np.random.default_rng(0).permutation(signs.T)[:_CONTESTS]
    share = min(1.0, 2 / len(contests)) ** 0.5  # their Gram matrices are all held at once
    by_contest: list[list[Fold]] = [[] for _ in contests]
    judged = 0
    for train, test in splits:
        known, unseen = records[train].merged(), records[test].merged()[:_JUDGED]
        for sign, folds in zip(contests, by_contest, strict=True):
            fitted = _sample(known.sides(sign).taking_part, int(_FITTED * share))
            held_out = unseen.sides(sign).taking_part
            if len(set(fitted.y)) == 2 and len(held_out):
                folds.append(Fold(fitted, held_out))
        if (judged := judged + len(unseen)) >= _JUDGED:
            break
    return [folds for folds in by_contest if folds]


def _sample(records: Records, size: int) -> Records:
    """At most ``size`` records. A rare side keeps more than its share, at less weight each."""
    if len(records) <= size:
        return records
    kept = np.zeros(len(records))
    for side in (1, -1):
        rows = np.flatnonzero(records.y == side)
        taken = rows[: max(size * len(rows) // len(records), size // 10)]
        kept[taken] = len(rows) / max(len(taken), 1) * size / len(records)
    return replace(records, weights=records.weights * kept)[kept > 0]


def scaled_groups(
    contests: list[list[Fold]], records: Records, directions: Vector, scale: str, turned: bool
) -> list[Group]:
    """A scaling that reads labels sees one fold. Any other sees all ``records``."""
    if turned or scale == "learned":
        return [
            ([fold], fit_scaling(scale, fold.fitted, directions, turned))
            for fold in chain(*contests)
        ]
    scaling = fit_scaling(scale, records, directions, orient=False)
    return [(folds, scaling) for folds in contests]


def rough_trials(folds: Sequence[Fold], scaling: Scaling, order: int | None) -> list[Trial]:
    """M2 in each fold. The folds overlap, so their Gram matrices are cut out of one."""
    parts = [fold.fitted for fold in folds] + [fold.judged for fold in folds]
    ids = pd.factorize(np.concatenate([part.fingerprints for part in parts]))[0]
    rows = np.split(ids, np.cumsum([len(part) for part in parts])[:-1])
    fitted, judged = rows[: len(folds)], rows[len(folds) :]
    F = np.concatenate([part.F for part in parts])[np.unique(ids, return_index=True)[1]]
    Z, known = choquet_features(scaling(F), order), max(map(np.max, fitted)) + 1
    if order is not None:
        Z.values[:] -= Z.values[:known].mean(axis=0)  # the same optimum, and easier for libsvm
        Z = Matrix(Z.values.astype(np.float32), Z.columns)  # all the precision that libsvm keeps
    K = gram_matrix(Z, Matrix(Z.values[:known], Z.columns))
    return [
        _rough_trial(fold.fitted, *(K[part].take(train, axis=1) for part in (train, test)))
        for fold, train, test in zip(folds, fitted, judged, strict=True)
    ]


def _rough_trial(fitted: Records, K: Vector, across: Vector) -> Trial:
    K, across = K.astype(float), across.astype(float)
    # libsvm's path depends on which side is +1, and the result must not.
    sides = fitted.y * fitted.larger_side

    def trial(C: float) -> Vector:
        check_time()
        with config_context(skip_parameter_validation=True):
            multipliers, _ = libsvm(
                K, sides, C * fitted.weights, tol=0.05, max_iter=4_000 + 10 * len(K)
            )
        coefficients = multipliers * fitted.y
        return across @ coefficients - hinge_threshold(K @ coefficients, fitted)

    return trial


def climb(
    folds: Sequence[Fold],
    trial: Trial,
    Cs: Sequence[float],
    patient: bool,
    deadline: float,
) -> Iterator[dict[str, float]]:
    """Each C with its held-out loss and accuracy. Unless ``patient``, stop past the best."""
    y, weights = (
        np.concatenate([getattr(f.judged, name) for f in folds]) for name in ("y", "weights")
    )
    weights = weights / weights.sum()
    best, misses = np.inf, 0
    for step, C in enumerate(Cs):
        if time.monotonic() > deadline:
            raise SolverError("The time limit was reached while the model was being chosen.")
        margins = y * trial(C)
        loss = calibrated_loss(margins, weights)
        yield {"C": C, "loss": loss, "accuracy": float(weights @ (margins > 0))}
        best, misses = min(best, loss), 0 if loss < 0.998 * best else misses + 1
        if misses >= 2 and step >= 3 and not patient:
            return


def steadied(ladder: Sequence[dict[str, float]]) -> list[dict[str, float]]:
    """The default ladder of C, with losses that luck moves less.

    The best of many noisy scores tends to be a lucky one at too large a C. So a rung is averaged
    with its neighbours, and pays 1% for each decade above the lowest C.
    """
    scores, ranked = [rung["loss"] for rung in ladder], []
    for k, rung in enumerate(ladder):
        around = np.mean(scores[max(k - 1, 0) : k] + scores[k + 1 : k + 2] or scores)
        tilt = 1 + 0.01 * np.log10(rung["C"] / ladder[0]["C"])
        ranked.append(rung | {"loss": float((rung["loss"] + around) / 2 * tilt)})
    return ranked


def default_Cs(fitted: Records, scaling: Scaling, order: int | None) -> list[float]:
    """From a C at which nearly every record is inside the margin, over three and a half decades."""
    Z = choquet_features(scaling(fitted.F[:300]), order).values
    variance = (Z * Z).sum() / Z.shape[0] - (Z.mean(axis=0) ** 2).sum()
    lowest = 50 / (max(variance, 1e-9) * fitted.weights.sum())
    first = int(np.ceil(2 * np.log10(lowest)))
    return [10 ** (k / 2) for k in range(first, first + 8)]


def calibrated_loss(margins: Vector, weights: Vector) -> float:
    """The Brier score of a logistic curve fitted to the margins. It is less noisy than accuracy."""
    unit = margins / (np.sqrt(weights @ margins**2) or 1.0)

    def deviance(log_scale: float) -> float:
        return float(weights @ np.logaddexp(0, -np.exp(log_scale) * unit))

    scale = np.exp(minimize_scalar(deviance, bounds=(-3, 4), options={"xatol": 1e-3}).x)
    return round(float(weights @ expit(-scale * unit) ** 2), 9)
