"""The models that ``ChoquetClassifierCV`` chooses among, for a table of a given size."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from marginlab_models import Vector, check_feature_size, count_sets

from .choquet import check_orient, read_shift
from .scaling import MAX_LEARNED_ATTRIBUTES, Scaling, scaled_names

#: In standard deviations, roughly. Anything from 1 to 1.6 predicts as well.
_SHIFT = 1.5
#: Beyond these many sets, or sets times records, a fit is slow.
_MOST_SETS, _MOST_FEATURES = 50_000, 2e7
#: The same where libsvm cannot make the trials, so that each is an exact solve.
_MOST_EXACT_SETS = 1_000
#: The orders at which each scale is worth trying.
_DEFAULT_ORDERS = {"range": (1, 2, 3), "zscore": (1, 2), "learned": (1, 2), "blend": (2, 3)}


@dataclass(frozen=True)
class Candidate:
    """The arguments of ``ChoquetClassifier``, but for C."""

    order: int | None
    scale: str
    orient: bool | str
    shift: float

    @property
    def turned(self) -> bool:
        """Whether the labels decide which attributes are turned round."""
        return self.orient not in (False, "both")

    def with_copies(self, scaling: Scaling) -> Scaling:
        return replace(scaling, both=self.orient == "both", shift=self.shift)

    def width(self, n: int) -> int:
        """How many attributes the measure has, if the table has n."""
        return len(scaled_names(range(n), self.orient == "both", self.shift))

    def suits(self, m: int, n: int, exact: bool) -> bool:
        """Whether it is worth trying, unasked, on m records of n attributes."""
        if self.order is None or self.order == 1:
            return True
        most = min(_MOST_EXACT_SETS if exact else _MOST_SETS, _MOST_FEATURES / m)
        if self.order > 2 and self.scale != "blend":
            most = min(
                most, 400, m / 3
            )  # with fewer records a set, it could only win by overfitting
        width = self.width(n)
        return self.order <= width and count_sets(width, self.order) <= most


def candidates(
    m: int,
    directions: Vector,
    orders: Sequence[int | None],
    scales: Sequence[str],
    orient: bool | str | None,
    shift: float | None,
    exact: bool,
) -> Iterator[Candidate]:
    """What is empty or None is chosen here. Simpler models come first, and so win ties."""
    n, monotone = len(directions), bool(directions.any())
    left_out = {"learned": n > MAX_LEARNED_ATTRIBUTES, "blend": monotone}
    for order in orders:
        check_feature_size(0, n, order)
    usual = [scale for scale in _DEFAULT_ORDERS if not left_out.get(scale)]
    for order, scale in product(orders or ([1, 2] if monotone else [1, 2, 3]), scales or usual):
        if not (orders or scales or order in _DEFAULT_ORDERS[scale]):
            continue
        forms = _forms(order, scale, monotone, orient, shift)
        check_orient(forms[0].orient, directions)
        suited = [form for form in forms if form.suits(m, n, exact)]
        if suited or orders:  # an order that was asked for is tried, if only in its smallest form
            form = suited[0] if suited else forms[-1]
            check_feature_size(m, form.width(n), order)
            yield form


def _forms(order: Any, scale: str, monotone: bool, orient: Any, shift: Any) -> list[Candidate]:
    """The richest first, then those for a table that is too large for it."""
    form = Candidate(order, scale, False, 0.0 if shift is None else read_shift(shift, order))
    if orient is not None:
        return [replace(form, orient=orient)]
    # An additive model has nothing to gain from turning attributes round.
    if monotone or order in (1, None) or scale == "range":
        return [form]
    forms = [replace(form, orient="both"), replace(form, orient=True)]
    if scale == "blend" and shift is None and order <= 3:
        forms.insert(0, replace(forms[0], shift=_SHIFT))
    return forms
