"""An estimator's labels and weights, checked."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import column_or_1d

from marginlab.errors import InputError, MarginlabError, suggestion
from marginlab_models import Vector, as_nonnegative, row_weight_array


@contextmanager
def as_input_errors() -> Iterator[None]:
    """Raise the complaints of scikit-learn and NumPy as ours, which are ValueErrors too."""
    try:
        yield
    except MarginlabError:
        raise
    except ValueError as error:
        raise InputError(str(error)) from None


def read_classes(y: Any, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted labels, and each record's place among them."""
    if y is None:
        raise InputError("A classifier requires y to be passed, but the target y is None.")
    with as_input_errors():
        labels = np.asarray(y)
        labels = labels if labels.ndim == 1 else column_or_1d(labels, warn=True)
        if len(labels) != count:
            raise InputError(
                f"y must hold one label for each of {count} records, not {len(labels)}."
            )
        codes, found = pd.factorize(labels)
        if (absent := np.flatnonzero(codes < 0)).size:
            row = y.index[absent[0]] if isinstance(y, pd.Series) else absent[0]
            raise InputError(f"The label in row {row} is missing: y contains NaN.")
        if found.dtype == object and not all(isinstance(label, str) for label in found):
            found = pd.Series(found).infer_objects().to_numpy()
        if found.dtype.kind == "f" and not (np.isfinite(found) & (found == found.round())).all():
            raise InputError("Unknown label type: continuous. Use text or whole numbers as labels.")
    try:
        order = np.argsort(found)
    except TypeError:
        raise InputError(f"The labels mix text and numbers: {found[:6].tolist()}.") from None
    return found[order], np.argsort(order)[codes]


def class_ranks(y: Any, classes: np.ndarray) -> np.ndarray:
    """The order of the classes, for a monotone or ordered model."""
    dtype = getattr(y, "dtype", None)
    if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
        return dtype.categories.get_indexer(classes)
    if len(classes) > 2 and classes.dtype.kind in "OUS":
        raise InputError(
            f"This model needs the order of the classes {classes[:6].tolist()}. Number "
            "them, or pass y as an ordered Categorical, lowest first (--classes)."
        )
    return np.arange(len(classes))


def record_weights(
    given: Any, class_weight: Any, classes: np.ndarray, labels: np.ndarray
) -> Vector:
    try:
        weights = row_weight_array(given, len(labels))
    except ValueError as error:
        raise InputError(str(error).replace("row_weights", "sample_weight")) from None
    weights = np.array(weights)
    if isinstance(class_weight, Mapping):
        known = classes.tolist()
        # A training fold may lack a class, so extra names are a mistake only beside absent ones.
        if (extra := class_weight.keys() - set(known)) and set(known) - class_weight.keys():
            name = min(extra, key=str)
            raise InputError(
                f"class_weight names an unknown class {name!r}. {suggestion(name, known)}"
            )
        factors = [
            as_nonnegative(class_weight.get(k, 1), f"The weight of class {k!r}") for k in known
        ]
        weights = weights * np.array(factors)[labels]
    elif isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(labels, weights)
        divisors = np.where(totals > 0, totals * np.count_nonzero(totals), 1)
        weights = weights * totals.sum() / divisors[labels]
    elif class_weight is not None:
        raise InputError(f"class_weight must be a dict, 'balanced' or None, not {class_weight!r}.")
    if not weights.any():
        raise InputError("Every record's weight is zero.")
    return weights
