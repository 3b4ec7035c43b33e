"""The models that ``ChoquetClassifierCV`` chooses among, for a table of a given size."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from marginlab_models import check_feature_size, count_sets

from ..rules.effects import MAX_SHIFTED_ORDER, read_shift
from ..rules.scaling import MAX_LEARNED_ATTRIBUTES, reads_labels, scaled_names

#: In standard deviations, roughly. Anything from 1 to 1.6 predicts as well.
_SHIFT = 1.5
#: Beyond these many sets, or sets times records, a fit is slow.
_MOST_SETS, _MOST_FEATURES = 50_000, 2e7
#: The same where each set is a column for a solver, and not just part of a Gram matrix.
_MOST_COLUMNS = 500
#: There, copies of the attributes are worth their time only up to this many.
_MOST_COLUMNS_OF_COPIES = 250
#: With more sets than this, order 3 predicts no better than order 2, and a scaling that gives each
#: fold its own features is slow.
_MOST_IF_COSTLY = 3_000


@dataclass(frozen=True)
class Candidate:
    """The arguments of ``ChoquetClassifier``, but for C."""

    order: int | None
    scale: str
    orient: bool | str = False
    shift: float = 0.0

    def on_scale(self, scale: str) -> "Candidate":
        """A shift is in its scale's units, and "range" is the paper's plain measure."""
        if scale == self.scale:
            return self
        shift = _SHIFT if self.shift and scale == "blend" else 0.0
        return Candidate(self.order, scale, scale != "range" and self.orient, shift)


_PLAIN = [
    Candidate(1, "range"),
    Candidate(2, "learned", "both"),
    Candidate(3, "blend", "both", _SHIFT),
]
_MONOTONE = [Candidate(1, "learned"), Candidate(2, "range"), Candidate(2, "learned", shift=0.4)]
#: A scorecard is easiest to work out on a linear scale.
_FEW_TERMS = [Candidate(5, "zscore"), Candidate(3, "zscore", "both", _SHIFT)]
_FEW_MONOTONE_TERMS = [Candidate(2, "zscore"), Candidate(2, "zscore", shift=_SHIFT)]


def most_sets(records: int, may_be_wide: bool) -> float:
    """The most sets of a model that is tried unasked."""
    return min(_MOST_SETS if may_be_wide else _MOST_COLUMNS, _MOST_FEATURES / records)


def candidates(
    estimator: Any, orders: Sequence[int | None], scales: Sequence[str], n: int, most: float
) -> list[Candidate]:
    """The usual forms with the user's own values put in, cut down to ``most`` sets of n attributes.

    Simpler models come first, and so win ties.
    """
    monotone, few = estimator._is_monotone(), estimator.max_terms is not None
    if few:
        usual = _FEW_MONOTONE_TERMS if monotone else _FEW_TERMS
    else:
        usual = _MONOTONE if monotone else _PLAIN
    for order in orders:
        check_feature_size(0, 1 if few else n, order)
    found = []
    for form in usual:
        if form.scale == "learned" and n > MAX_LEARNED_ATTRIBUTES:
            continue
        for order, scale in product(orders or [form.order], scales or [form.scale]):
            asked = replace(form, order=order).on_scale(scale)
            forms = list(_shrinking(asked, estimator.orient, estimator.shift, bool(orders) or few))
            suited = (form for form in forms if few or _is_small(form, n, most, bool(orders)))
            found.append(next(suited, forms[-1]))
    return list(dict.fromkeys(found))


def _shrinking(form: Candidate, orient: Any, shift: Any, keep_order: bool) -> Iterator[Candidate]:
    """The form, then ever smaller ones. What the user has set stays."""
    if shift is not None:
        order = form.order if keep_order or not shift else min(form.order or 1, MAX_SHIFTED_ORDER)
        form = replace(form, shift=read_shift(shift, order))
    elif orient is not None or form.order not in range(2, MAX_SHIFTED_ORDER + 1):
        form = replace(form, shift=0.0)
    if orient is not None or form.order in (1, None):
        form = replace(form, orient=orient or False)
    yield form
    if not keep_order:
        yield (form := replace(form, order=min(form.order or 1, 2)))
    if shift is None:
        yield (form := replace(form, shift=0.0))
    if orient is None and form.orient:
        yield (form := replace(form, orient=True))
    if not keep_order:
        yield replace(form, order=1, orient=orient or False)


def _is_small(form: Candidate, n: int, most: float, order_was_given: bool) -> bool:
    if form.order is None:
        return True
    if (form.order > 2 and not order_was_given) or reads_labels(form.scale, form.orient):
        most = min(most, _MOST_IF_COSTLY)
    width = len(scaled_names(range(n), form.orient == "both", form.shift))
    if most <= _MOST_COLUMNS and width > n:
        most = min(most, _MOST_COLUMNS_OF_COPIES)
    return count_sets(width, form.order) <= most
