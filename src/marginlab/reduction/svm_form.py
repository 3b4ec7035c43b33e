"""Whether a compiled model is the linear support vector machine that libsvm solves."""

from collections.abc import Callable
from typing import Any

import numpy as np

from marginlab_models import Part, RowSet, deferring

from .dual import curvatures, has_one_kink
from .parametric import NotReducible
from .reading import Reading, large_parts


def svm_form(build: Callable[[list[Part]], Any]) -> tuple[RowSet, float] | None:
    """The rows and the C with which the model is min ½‖w‖² + C Σ c·max(0, 1 − y(w·x + b)).

    None if it is any other model, up to a factor and a constant in the objective.
    """
    with deferring() as collected:
        model = build(collected)
        parts = [part for part in collected if part.block.model() is model]
        try:
            (rows, *others) = large_parts(model, parts)
            if others or not isinstance(rows, RowSet):
                return None
            reading = Reading(model, parts)
        except NotReducible:
            return None
    read, base = reading.rows[0], reading.base
    loss, diagonal = read.rule.loss, curvatures(base)
    if diagonal is None or base.cost.any() or read.rule.shared or len(read.columns) != 1:
        return None
    on_weights, intercept = diagonal[read.data_columns], read.columns[0]
    is_hinge = has_one_kink(loss) and loss.kinks[0] == 1 and not loss.slope
    if not (is_hinge and min(intercept, read.data_columns.min()) >= 0 and not diagonal[intercept]):
        return None
    uniform = on_weights[0] > 0 and not np.ptp(on_weights)
    return (rows, float(loss.jumps[0] / on_weights[0])) if uniform else None
