"""A measure with ``max_terms``: the best choice of sets if choices are few, else a greedy one."""

from collections.abc import Hashable, Sequence
from functools import partial
from itertools import combinations, compress
from math import comb
from numbers import Integral
from typing import Any

import numpy as np

from marginlab.errors import InputError, LimitError
from marginlab.reduction import NotReducible
from marginlab_models import (
    Matrix,
    SetFamily,
    Vector,
    check_feature_size,
    count_sets,
    mobius_features,
    without_rounding,
)

from ..data.encoding import TableEncoding
from ..data.records import Records
from .forward_selection import Choice, ForwardSelection
from .learner import ChoquetLearner, Fit
from .primal import Primal
from .trainer import Trainer, minimised

#: Each term costs a solve, and nobody reads more than these.
MAX_TERMS = 200
#: The most choices of sets that are all solved, which proves the best.
_MOST_CHOICES = 100
#: Sets are chosen on about this many records, and then fitted to all.
_SAMPLE = 10_000


class FewTerms(Primal):
    def __init__(self, estimator: Any, trainer: Trainer, encoding: TableEncoding) -> None:
        _check_max_terms(estimator.max_terms, estimator.order)
        super().__init__(estimator, trainer, encoding)
        self.choices = _every_choice(self.attributes, self.order, self.max_terms)
        self.is_exhaustive = bool(self.choices)

    def fit(self, records: Records) -> Fit:
        F = without_rounding(records.F)
        fits = (
            self._solve(records, Matrix(mobius_features(F, sets), sets))
            for sets in self.choices or [self._selected(records)[-1].sets]
        )
        return min(fits, key=lambda fit: minimised(fit[2].solution))

    # Each fold chooses its own sets, so the folds cannot be solved side by side.
    fold_scores = ChoquetLearner.fold_scores

    def _scores(self, training: Records, F: Vector) -> Vector:
        scores = [choice.leads(F) for choice in self._selected(training)]
        return np.array(scores + scores[-1:] * (self.max_terms - len(scores)))

    def _selected(self, records: Records) -> list[Choice]:
        sample = self._scrambled(records).sample(_SAMPLE) if len(records) > _SAMPLE else records
        rising = np.array([name in self.rising for name in self.attributes])
        build = partial(self._build, sample)
        search = ForwardSelection(sample, self.attributes, self.order, rising, build, self.symbol)
        try:
            return search.best_by_size(self.max_terms)
        except NotReducible as reason:
            raise InputError(
                f"max_terms cannot choose sets for {self.trainer.name}, because {reason}."
            ) from None

    def _arguments(self, sets: Any) -> dict[str, Any]:
        if self.rising:  # only the attributes that the sets hold need rows
            sets = SetFamily.of(sets, list(compress(sets.names, sets.members().any(axis=0))))
        return super()._arguments(sets)


def _check_max_terms(most: Any, order: Any) -> None:
    if isinstance(most, bool) or not isinstance(most, Integral) or most < 1:
        raise InputError(f"max_terms must be a whole number of at least 1, not {most!r}.")
    if int(most) > MAX_TERMS:
        raise LimitError(f"max_terms is limited to {MAX_TERMS}. Leave it out for all masses.")
    if order is None:
        raise InputError("max_terms counts Möbius masses, so it needs an order, such as 5.")
    check_feature_size(0, 1, order)


def _every_choice(names: Sequence[Hashable], order: int, size: int) -> list[SetFamily]:
    """All choices of ``size`` sets, or none if they are too many to solve."""
    count = count_sets(len(names), order)
    if count > max(size, _MOST_CHOICES) or comb(count, min(size, count)) > _MOST_CHOICES:
        return []
    sets = SetFamily.up_to(names, order)
    return [sets[list(choice)] for choice in combinations(range(count), min(size, count))]
