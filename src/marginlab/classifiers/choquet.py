"""``ChoquetClassifier``: the models M1, M2 and M3 as a scikit-learn estimator."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from marginlab.errors import InputError
from marginlab.reduction import Builder, keywords
from marginlab.solving import SolverChoice
from marginlab_models import Norm, m1, m2, m3, ordered_margin, ramp_m2

from .base import MarginClassifier
from .data.encoding import TableEncoding
from .training.dual import Dual
from .training.few_terms import FewTerms
from .training.learner import ChoquetLearner
from .training.primal import Primal, is_ramp
from .training.trainer import Trainer

FORMULATIONS: dict[str, Builder] = {"m1": m1, "m2": m2, "m3": m3}
_ORDERED: dict[str, Builder] = {"m2": partial(ordered_margin, reach=np.inf)}
_RAMP: dict[str, Builder] = {"m2": ramp_m2}


@dataclass(eq=False, repr=False)
class ChoquetClassifier(MarginClassifier):
    """Compare a record's Choquet integral, under a learned signed measure, with a threshold.

    A text column gives a 0/1 attribute a level (one for two levels), and an ordered Categorical its
    rank. An unseen level counts as an average one. A sample weight of 2 is a repeated record.
    Several classes get a model for each pair and a vote or, if monotone, a model for each cut
    between ranks. A parameter that the formulation lacks is an error.

    Attributes are tied if they differ by 10⁻¹⁴ of the unscaled number, and at most 10⁻⁵ once
    scaled. Under "range" and "zscore", a column with a large offset that is affine in others up to
    rounding is made exactly so. Under the curved scales, a column and its negative can have knots
    one record apart, which M1 fits with large masses, so leave one of them out.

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
        solver: None chooses one. "smo" hands M3's Gram matrix to libsvm, with the ``options`` tol,
            max_iter, shrinking and cache_size. It follows any edit that keeps M3's form, and raises
            an error if a large C keeps it from a gap of 10⁻⁶.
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

    def _learner(self, encoding: TableEncoding) -> ChoquetLearner:
        if self.ordered and str(self.formulation).lower() in ("m1", "m3"):
            raise InputError(f"ordered=True extends M2, and not {self.formulation!r}.")
        if is_ramp(self) and (self.ordered or str(self.formulation).lower() != "m2"):
            raise InputError("loss='ramp' is only for formulation='m2', without ordered.")
        builders = _RAMP if is_ramp(self) else _ORDERED if self.ordered else FORMULATIONS
        trainer = Trainer(self, builders)
        if next(iter(keywords(trainer.builder)), "") == "gram":
            return Dual(self, trainer, encoding)
        return (Primal if self.max_terms is None else FewTerms)(self, trainer, encoding)
