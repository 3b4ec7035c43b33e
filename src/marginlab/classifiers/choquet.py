"""``ChoquetClassifier``: the models M1, M2 and M3 as a scikit-learn estimator."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from marginlab.errors import InputError, LimitError
from marginlab.files import match_keys
from marginlab.reduction import Builder, Result, keywords
from marginlab.solving import SolverChoice, seconds_until
from marginlab_models import (
    Norm,
    Vector,
    check_feature_size,
    m1,
    m2,
    m3,
    ordered_margin,
    ramp_m2,
)

from .base import Learner, MarginClassifier
from .data.encoding import TableEncoding
from .data.records import Records
from .rules.decision_rule import DecisionRule
from .rules.effects import MAX_SHIFTED_ORDER
from .rules.scaling import Scaling, fit_scaling, scaled_names
from .training.learners import Dual, Primal, is_ramp
from .training.trainer import Trainer

#: Each term costs a solve, and nobody reads more than these.
MAX_TERMS = 200

FORMULATIONS: dict[str, Builder] = {"m1": m1, "m2": m2, "m3": m3}
_ORDERED: dict[str, Builder] = {"m2": partial(ordered_margin, reach=np.inf)}
_RAMP: dict[str, Builder] = {"m2": ramp_m2}


@dataclass(eq=False, repr=False)
class ChoquetClassifier(MarginClassifier):
    """Compare a record's Choquet integral, under a learned signed measure, with a critical value.

    A text column gives a 0/1 attribute a level (one for two levels), and an ordered Categorical its
    rank. An unseen level counts as an average one. A sample weight of 2 is a repeated record.
    Several classes get a model for each pair and a vote or, if monotone, a model for each cut
    between ranks. A parameter that the formulation lacks is an error.

    Args:
        formulation: "m1" (an LP), "m2" (a soft margin), "m3" (its dual), or your own builder. One
            whose first parameter is named ``gram`` is called like m3, and any other like m2. The
            first must have ``model.multiplier``, with b as the dual of ``model.balance``; the
            second ``model.mu`` and ``model.b``.
        order: The largest sets that may interact. None is the paper's full measure.
        C: The price of a unit of overlap.
        norm: M2's norm on the measure: a number of at least 1, inf, a Norm, or "group", the group
            lasso, which drops whole attributes.
        monotone: True if a higher value of any attribute may only favour a higher class. Or +1, −1
            or 0 (no restriction) for each column, as a list or a dict in which others get 0.
            Classes rank in sorted order, or as an ordered Categorical has them.
        kernel: For M3: "linear", "poly", "rbf", or a function of two arrays of features. It must be
            positive semidefinite on the training records.
        gamma, degree, coef0: The kernel's parameters.
        scale: "range" maps the training minimum and maximum to −1 and 1, without clipping. Also
            "zscore" and "none"; and, flat beyond the training range, "quantile" (ranks, in 8 linear
            pieces), "blend" (the mean of z-score and standardised rank, which tames outliers) and
            "learned" (an additive logistic model's curve, in 6 pieces, or 12 for ordered classes).
        solver: None chooses one. "smo" hands M3's Gram matrix to libsvm.
        time_limit: Seconds for the whole fit.
        options: For the named solver, under its own names.
        edit: A function that may change the model before it is solved. It gets the records in your
            order, once for each pair of classes.
        orient: True turns attributes round where needed, so that all rise towards one class. With
            "both" the measure has each attribute twice, as "age" and "−age".
        class_weight: A dict by label, or "balanced".
        missing: "error", or "impute" for the training median.
        shift: Above 0, the measure also has each attribute raised by this much, as "age+1.5". The
            boundary can then bend away from the centre of the data. It needs an order and no
            nonlinear kernel. Many measures then have one integral, so the indices are those of half
            the score's gain as attributes move from −1 to 1.
        loss: What a record costs in M1 and M2: "hinge", "huber", "logistic", or a rule
            ``(row, lead)`` of your own. In M2, "ramp" caps the cost, and needs an integer solver.
        parameters: Further keyword arguments of the builder. A grid search can name one as
            ``parameters__delta``.
        max_terms: At most this many nonzero Möbius masses, in each measure. The sets are chosen
            among those of up to ``order`` attributes, which need not be listed, so the order may
            be 5 on a wide table. A builder or an ``edit`` sees only the sets chosen so far.
        ordered: The classes are ranked, as for ``monotone``, and share one measure with a
            threshold between each two. The builder is ``ordered_margin``, where a record pays at
            each threshold that it crosses, or your own with ``model.w`` and ``model.b[k]``.
        gap: The relative gap at which an integer search may stop.
        accept_limit: If that search runs out of time, take its best measure. Either way
            ``solution_`` states the gap.

    Attributes:
        measure_, b_, shapley_, interaction_: The measure and its indices, by ``attributes_``. The
            score is ``measure_.integral(scaled(X)) - b_``. The indices are signed for the
            attributes as given, even if the scaling negated them. With several classes, each has an
            entry by pair.
        terms_, terms_proved_: The masses as a table, and whether their choice is proved best.
        thresholds_: With ``ordered``, where each class begins. ``b_`` holds the same numbers.
        objective_, solution_, route_: The optimum, its check, and how it was solved and why.
    """

    formulation: str | Callable[..., Any] = "m2"
    order: int | None = 2
    C: float = 1.0
    norm: float | Norm = 2
    monotone: Any = False
    kernel: str | Callable[..., Any] = "linear"
    gamma: float = 1.0
    degree: int = 2
    coef0: float = 1.0
    scale: str = "range"
    solver: SolverChoice = None
    time_limit: float | None = None
    options: Mapping[str, Any] | None = None
    edit: Callable[[Any], Any] | None = None
    orient: bool | str = False
    class_weight: Any = None
    missing: str = "error"
    shift: float = 0.0
    loss: str | Callable[..., Any] | None = None
    parameters: Mapping[str, Any] | None = None
    max_terms: int | None = None
    ordered: bool = False
    gap: float | None = None
    accept_limit: bool = False

    def _learner(self, encoding: TableEncoding, records: Records, deadline: float) -> Learner:
        fitter = self._fitter(encoding, deadline)
        waiting = list(self.binary_problems_) if self.accept_limit else []

        def learn(sides: Records) -> tuple[DecisionRule, Result]:
            fit = fitter
            if waiting:  # a search that may stop early gets its share of the time left
                fit = self._fitter(
                    encoding, time.monotonic() + seconds_until(deadline) / len(waiting)
                )
                waiting.pop()
            scaling, part = self._scaling(sides, encoding), sides.taking_part
            score, b, result = fit(replace(part, F=scaling(part.F)))
            return DecisionRule(scaling, score, b, sides.larger_side, fit.is_exhaustive), result

        return learn

    def _scaling(self, sides: Records, encoding: TableEncoding) -> Scaling:
        directions = read_directions(self.monotone, encoding)
        return fit_scaling(self.scale, sides, directions, self.orient, float(self.shift))

    def _fitter(self, encoding: TableEncoding, deadline: float) -> Primal | Dual:
        """Check the parameters, and return what fits scaled records."""
        if self.ordered and str(self.formulation).lower() in ("m1", "m3"):
            raise InputError(f"ordered=True extends M2, and not {self.formulation!r}.")
        if is_ramp(self) and (self.ordered or str(self.formulation).lower() != "m2"):
            raise InputError("loss='ramp' is only for formulation='m2', without ordered.")
        builders = _RAMP if is_ramp(self) else _ORDERED if self.ordered else FORMULATIONS
        trainer = Trainer.of(self, builders, deadline)
        directions = read_directions(self.monotone, encoding)
        check_orient(self.orient, directions)
        shift = read_shift(self.shift, self.order)
        names = scaled_names(encoding.attributes, self.orient == "both", shift)
        check_max_terms(self.max_terms, self.order)
        check_feature_size(0, len(names), 1 if self.max_terms else self.order)
        takes_gram = next(iter(keywords(trainer.builder)), "") == "gram"
        return (Dual if takes_gram else Primal)(self, trainer, names, directions)


def check_orient(orient: Any, directions: Vector) -> None:
    if orient not in (True, False, "both"):
        raise InputError(f"orient must be True, False or 'both', not {orient!r}.")
    if orient == "both" and directions.any():
        raise InputError("orient='both' means nothing with monotone, which fixes the directions.")


def check_max_terms(most: Any, order: Any) -> None:
    if most is None:
        return
    if isinstance(most, bool) or not isinstance(most, Integral) or most < 1:
        raise InputError(f"max_terms must be a whole number of at least 1, not {most!r}.")
    if int(most) > MAX_TERMS:
        raise LimitError(f"max_terms is limited to {MAX_TERMS}. Leave it out for all masses.")
    if order is None:
        raise InputError("max_terms counts Möbius masses, so it needs an order, such as 5.")
    check_feature_size(0, 1, order)


def read_shift(shift: Any, order: Any) -> float:
    if isinstance(shift, bool) or not isinstance(shift, Real) or not 0 <= float(shift) < np.inf:
        raise InputError(f"shift must be a number of at least 0, not {shift!r}.")
    if shift and order not in range(1, MAX_SHIFTED_ORDER + 1):
        raise InputError(f"shift needs an order from 1 to {MAX_SHIFTED_ORDER}, not {order!r}.")
    return float(shift)


def read_directions(monotone: Any, encoding: TableEncoding) -> Vector:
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
