"""Score a candidate at each C by cross-validation, quickly.

Where the compiled model is the SVM that libsvm solves, one Gram matrix serves all C, and libsvm
solves them approximately. These fits only rank the candidates. The model that users get is solved
and checked like any other.
"""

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
from marginlab_models import Matrix, Vector, check_time, choquet_features, gram_matrix

from .records import Records, hinge_threshold
from .scaling import Scaling, fit_scaling

#: A trial fits at most this many records of a fold, and is tested on at most this many in all.
_MAX_TRAIN, _MAX_TEST = 2_000, 8_000
#: Among many classes, a sample of this many binary problems ranks the candidates.
_PROBLEMS = 12

#: From C to the held-out records' scores.
Trial = Callable[[float], Vector]


@dataclass(frozen=True)
class Fold:
    """One binary problem within one fold."""

    train: Records
    test: Records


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
    """The folds of each binary problem, cut down to what is needed to rank the candidates."""
    problems = np.random.default_rng(0).permutation(signs.T)[:_PROBLEMS]
    share = min(1.0, 2 / len(problems)) ** 0.5  # their Gram matrices are all held at once
    by_problem: list[list[Fold]] = [[] for _ in problems]
    tested = 0
    for ours, others in splits:
        known, unseen = records[ours].merged(), records[others].merged()[:_MAX_TEST]
        for sign, folds in zip(problems, by_problem, strict=True):
            train = _sample(known.sides(sign).taking_part, int(_MAX_TRAIN * share))
            held_out = unseen.sides(sign).taking_part
            if len(set(train.y)) == 2 and len(held_out):
                folds.append(Fold(train, held_out))
        if (tested := tested + len(unseen)) >= _MAX_TEST:
            break
    return [folds for folds in by_problem if folds]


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
    problems: list[list[Fold]], records: Records, directions: Vector, scale: str, turned: bool
) -> list[Group]:
    """A scaling that reads labels sees one fold. Any other sees all ``records``."""
    if turned or scale == "learned":
        return [
            ([fold], fit_scaling(scale, fold.train, directions, turned))
            for fold in chain(*problems)
        ]
    scaling = fit_scaling(scale, records, directions, orient=False)
    return [(folds, scaling) for folds in problems]


def approximate_trials(folds: Sequence[Fold], scaling: Scaling, order: int | None) -> list[Trial]:
    """M2 in each fold. The folds overlap, so their Gram matrices are cut out of one."""
    parts = [fold.train for fold in folds] + [fold.test for fold in folds]
    ids = pd.factorize(np.concatenate([part.fingerprints for part in parts]))[0]
    rows = np.split(ids, np.cumsum([len(part) for part in parts])[:-1])
    train, test = rows[: len(folds)], rows[len(folds) :]
    F = np.concatenate([part.F for part in parts])[np.unique(ids, return_index=True)[1]]
    Z, known = choquet_features(scaling(F), order), max(map(np.max, train)) + 1
    if order is not None:
        Z.values[:] -= Z.values[:known].mean(axis=0)  # the same optimum, and easier for libsvm
        Z = Matrix(Z.values.astype(np.float32), Z.columns)  # all the precision that libsvm keeps
    K = gram_matrix(Z, Matrix(Z.values[:known], Z.columns))
    return [
        _approximate_trial(fold.train, *(K[part].take(ours, axis=1) for part in (ours, held_out)))
        for fold, ours, held_out in zip(folds, train, test, strict=True)
    ]


def _approximate_trial(train: Records, K: Vector, across: Vector) -> Trial:
    K, across = K.astype(float), across.astype(float)
    # libsvm's path depends on which side is +1, and the result must not.
    sides = train.y * train.larger_side

    def trial(C: float) -> Vector:
        check_time()
        with config_context(skip_parameter_validation=True):
            multipliers, _ = libsvm(
                K, sides, C * train.weights, tol=0.05, max_iter=4_000 + 10 * len(K)
            )
        coefficients = multipliers * train.y
        return across @ coefficients - hinge_threshold(K @ coefficients, train)

    return trial


def search_C(
    folds: Sequence[Fold], trial: Trial, Cs: Sequence[float], exhaustive: bool, deadline: float
) -> Iterator[dict[str, float]]:
    """Each C with its held-out loss and accuracy. Unless ``exhaustive``, stop past the best."""
    y, weights = (
        np.concatenate([getattr(f.test, name) for f in folds]) for name in ("y", "weights")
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
        if misses >= 2 and step >= 3 and not exhaustive:
            return


def smoothed(grid: Sequence[dict[str, float]]) -> list[dict[str, float]]:
    """The default grid of C, with less noise in its losses.

    The best of many noisy scores tends to be an outlier at too large a C. So each loss is averaged
    with its neighbours, and raised by 1% for each decade above the lowest C.
    """
    scores, ranked = [row["loss"] for row in grid], []
    for k, row in enumerate(grid):
        around = np.mean(scores[max(k - 1, 0) : k] + scores[k + 1 : k + 2] or scores)
        penalty = 1 + 0.01 * np.log10(row["C"] / grid[0]["C"])
        ranked.append(row | {"loss": float((row["loss"] + around) / 2 * penalty)})
    return ranked


def default_Cs(train: Records, scaling: Scaling, order: int | None) -> list[float]:
    """From a C at which nearly every record is inside the margin, over three and a half decades."""
    Z = choquet_features(scaling(train.F[:300]), order).values
    variance = (Z * Z).sum() / Z.shape[0] - (Z.mean(axis=0) ** 2).sum()
    lowest = 50 / (max(variance, 1e-9) * train.weights.sum())
    first = int(np.ceil(2 * np.log10(lowest)))
    return [10 ** (k / 2) for k in range(first, first + 8)]


def calibrated_loss(margins: Vector, weights: Vector) -> float:
    """The Brier score of the margins under Platt scaling. It is less noisy than accuracy."""
    unit = margins / (np.sqrt(weights @ margins**2) or 1.0)

    def deviance(log_scale: float) -> float:
        return float(weights @ np.logaddexp(0, -np.exp(log_scale) * unit))

    scale = np.exp(minimize_scalar(deviance, bounds=(-3, 4), options={"xatol": 1e-3}).x)
    return round(float(weights @ expit(-scale * unit) ** 2), 9)
