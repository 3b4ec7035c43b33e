"""What the primal and the dual formulations share: a scaling, then a fit to the scaled records."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from marginlab.errors import InputError
from marginlab.files import match_keys
from marginlab.measures import Measure
from marginlab.reduction import Result
from marginlab_models import Vector, as_positive, check_feature_size

from ..data.encoding import TableEncoding
from ..data.folds import Folds
from ..data.records import Records
from ..rules.decision_rule import DecisionRule, KernelScore
from ..rules.effects import read_shift
from ..rules.scaling import Scaling, fit_scaling, scaled_names
from .trainer import Trainer

#: A binary problem's score, its critical value b, and the solve behind them.
Fit = tuple[Measure | KernelScore, float | Vector, Result]


class ChoquetLearner:
    """A ``ChoquetClassifier``'s parameters, checked. Call it to fit one binary problem."""

    #: False if a greedy search chooses the measure's sets.
    is_exhaustive = True

    def __init__(self, estimator: Any, trainer: Trainer, encoding: TableEncoding) -> None:
        self.trainer, self.order, self.max_terms = trainer, estimator.order, estimator.max_terms
        self.scale, self.orient = estimator.scale, estimator.orient
        self.is_in_given_order = estimator._is_custom()
        self.C, self.shift = as_positive(estimator.C, "C"), read_shift(estimator.shift, self.order)
        self.directions = _directions(estimator.monotone, encoding)
        if self.orient not in (True, False, "both"):
            raise InputError(f"orient must be True, False or 'both', not {self.orient!r}.")
        if self.orient == "both" and self.directions.any():
            raise InputError(
                "orient='both' means nothing with monotone, which fixes the directions."
            )
        self.attributes = scaled_names(encoding.attributes, self.orient == "both", self.shift)
        check_feature_size(0, len(self.attributes), 1 if self.max_terms else self.order)

    def __call__(self, sides: Records) -> tuple[DecisionRule, Result]:
        scaling, part = self.scaling(sides), sides.taking_part
        score, b, result = self.fit(replace(part, F=scaling(part.F)))
        return DecisionRule(scaling, score, b, sides.larger_side, self.is_exhaustive), result

    def scaling(self, sides: Records) -> Scaling:
        return fit_scaling(
            self.scale, self._scrambled(sides), self.directions, self.orient, self.shift
        )

    def fit(self, records: Records) -> Fit:
        """Solve the model on records that are already scaled."""
        raise NotImplementedError

    def may_be_wide(self, records: Records) -> bool:
        """Whether many sets would be quick to tune, as far as the model on these records shows."""
        return False

    def fold_scores(self, folds: Folds, tables: list[Vector], Cs: Sequence[float]) -> Vector:
        """Scores less each threshold: by C and number of terms, by fold, record and threshold.

        ``tables`` holds the records as each fold scales them.
        """
        by_C = [
            [self._at(C)._scores(folds.training(k, F), F) for k, F in enumerate(tables)] for C in Cs
        ]
        return np.concatenate([np.stack(by_fold, axis=1) for by_fold in by_C])

    def _scores(self, training: Records, F: Vector) -> Vector:
        """One fold's scores at this C."""
        score, b, _ = self.fit(training)
        return score.integral(F)[None, :, None] - b

    def _scrambled(self, records: Records) -> Records:
        """Samples are taken from the first records, and a user's may be sorted."""
        return records.merged() if self.is_in_given_order else records

    def _at(self, C: float) -> Self:
        other = copy(self)
        other.C = C
        return other


def _directions(monotone: Any, encoding: TableEncoding) -> Vector:
    """+1, −1 or 0 for each attribute, from the ``monotone`` parameter."""
    columns, names = encoding.columns, [column.name for column in encoding.columns]
    if monotone is None or isinstance(monotone, bool | np.bool_):
        ways = dict.fromkeys(names, int(bool(monotone)))
    elif isinstance(monotone, Mapping | pd.Series):
        ways = match_keys(monotone, names, "column")
    elif np.ndim(monotone) == 1 and len(monotone) == len(columns):
        ways = dict(zip(names, monotone, strict=True))
    else:
        raise InputError(
            f"monotone must be True, False, a dict, or {len(columns)} directions, not {monotone!r}."
        )
    for column in columns:
        way = ways.setdefault(column.name, 0)
        if way not in (1, -1, 0):
            raise InputError(f"The direction of {column.name!r} must be 1, -1 or 0, not {way!r}.")
        if way and column.levels is not None and not column.ordered:
            raise InputError(
                f"The levels of {column.name!r} have no order to be monotone in. Make it an "
                "ordered Categorical, or give directions only for the other columns."
            )
    return np.array([ways[column.name] for column in columns for _ in column.attributes], float)
