"""Folds for cross-validation, as weights on one table of distinct records."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from marginlab.errors import InputError
from marginlab_models import Vector

from .records import Records

#: Candidates are compared on at most this many records of a binary problem.
_MOST_RECORDS = 2_500

Split = tuple[np.ndarray, np.ndarray]


def read_groups(groups: Any, count: int) -> np.ndarray | None:
    """A number for each record's group."""
    if groups is None:
        return None
    if np.shape(groups) != (count,):
        raise InputError(f"groups must name a group for each of {count} records.")
    codes = pd.factorize(pd.Series(groups))[0]
    if (absent := np.flatnonzero(codes < 0)).size:
        row = groups.index[absent[0]] if isinstance(groups, pd.Series) else absent[0]
        raise InputError(f"The group in row {row} is missing.")
    if not codes.any():
        raise InputError("All records are in one group, so none can be held out.")
    return codes


def stratified_splits(
    labels: np.ndarray, folds: int, seed: Any, groups: np.ndarray | None = None
) -> list[Split]:
    """Shuffled folds that share out each class evenly, however few records it has.

    A group stays in one fold, and counts as a record of its rarest class.
    """
    # Classes in order of appearance, so that their names do not matter.
    classes = pd.factorize(labels)[0]
    if groups is not None:
        rarest_first = np.argsort(np.bincount(classes)[classes], kind="stable")
        classes = classes[rarest_first[np.unique(groups[rarest_first], return_index=True)[1]]]
    shuffled = check_random_state(seed).permutation(len(classes))
    fold = np.argsort(shuffled[np.argsort(classes[shuffled], kind="stable")]) % folds
    fold = fold if groups is None else fold[groups]
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)]


@dataclass(frozen=True)
class Folds:
    """Distinct records, and in a column for each fold their weights in training and held out."""

    records: Records
    train: Vector
    test: Vector

    @classmethod
    def of(cls, records: Records, splits: Iterable[Split]) -> "Folds":
        first, place = records.distinct

        def weights(rows: Any) -> Vector:
            return np.bincount(place[rows], records.weights[rows], len(first))

        train, test = np.transpose([[weights(a), weights(b)] for a, b in splits], (1, 2, 0))
        return cls(Records(records.F[first], records.y[first], weights(slice(None))), train, test)

    def __len__(self) -> int:
        return self.train.shape[1]

    def training(self, fold: int, F: Vector) -> Records:
        """One fold's training records, with the attributes F."""
        weights = self.train[:, fold]
        return Records(F, self.records.y, weights)[weights > 0]

    def __getitem__(self, folds: slice) -> "Folds":
        return Folds(self.records, self.train[:, folds], self.test[:, folds])

    def of_problem(self, label_of_class: np.ndarray) -> "Folds":
        """The folds of one binary problem, on a sample of its records if they are many."""
        records = self.records.sides(label_of_class)
        factors = records.sampling_factors(_MOST_RECORDS)
        kept = factors > 0
        records = Records(records.F, records.y, records.weights * factors)[kept]
        train, test = ((part * factors[:, None])[kept] for part in (self.train, self.test))
        for label in np.unique(records.y):  # a class that a fold's training lacks is not held out
            block = np.ix_(own := records.y == label, ~train[own].any(axis=0))
            train[block], test[block] = records.weights[own, None], 0.0
        return Folds(records, train[:, test.any(axis=0)], test[:, test.any(axis=0)])
