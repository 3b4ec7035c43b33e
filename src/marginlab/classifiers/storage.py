"""A fitted classifier as versioned JSON. Nothing in such a file is ever evaluated."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from marginlab.errors import InputError
from marginlab.files import (
    FilePath,
    Inputs,
    match_keys,
    match_names,
    read_document,
    reading,
    require,
    write_document,
)
from marginlab.measures import Measure
from marginlab.solving import Solution
from marginlab_models import SetFamily, Vector, pack

from .base import MarginClassifier
from .choquet import ChoquetClassifier
from .choquet_cv import ChoquetClassifierCV
from .data.binary_problems import BinaryProblems
from .data.encoding import TableEncoding
from .deviation import DeviationClassifier
from .rules.decision_rule import DecisionRule, KernelScore
from .rules.effects import read_shift
from .rules.scaling import Scaling, scaled_names
from .storage_schema import Document, SavedSolution

KIND, VERSION = "classifier", 4

_ESTIMATORS = {c.__name__: c for c in (ChoquetClassifier, ChoquetClassifierCV, DeviationClassifier)}


def save_classifier(classifier: MarginClassifier, path: FilePath, *, inputs: Inputs = ()) -> None:
    """Write all that predicting and explaining need. ``path`` may not be one of ``inputs``.

    Code is not stored: of an ``edit``, a builder or a norm object, only the result is kept. A
    kernel of your own is needed to predict, so such a model cannot be saved.
    """
    kinds = [name for name, known in _ESTIMATORS.items() if isinstance(classifier, known)]
    if not kinds:
        raise InputError(f"Only {', '.join(_ESTIMATORS)} can be saved, not {type(classifier)}.")
    check_is_fitted(classifier)
    if not all(isinstance(label, str | int | float) for label in classifier.classes_.tolist()):
        raise InputError("Only labels that are text, numbers or booleans can be saved.")
    parameters = classifier.get_params(deep=False)
    chosen = getattr(classifier, "best_params_", None)
    content = {
        "estimator": kinds[0],
        "parameters": {name: _stored(value) for name, value in parameters.items()},
        "chosen": chosen and {name: _stored(value) for name, value in chosen.items()},
        "slope": getattr(classifier, "slope_", None),
        "classes": classifier.classes_.tolist(),
        "named": hasattr(classifier, "feature_names_in_"),
        "impute": classifier.encoding_.impute,
        "columns": [asdict(column) for column in classifier.encoding_.columns],
        "contests": [
            {"signs": signs} | _stored_rule(rule, solution)
            for signs, rule, solution in zip(
                classifier.binary_problems_, classifier.rules_, classifier._solutions, strict=True
            )
        ],
    }
    write_document(path, KIND, VERSION, content, inputs=inputs)


def load_classifier(path: FilePath) -> Any:
    """The classifier that ``save_classifier`` or ``marginlab fit`` wrote."""
    document = read_document(path, KIND, VERSION, Document)
    with reading(path):
        estimator = _ESTIMATORS[match_names([document["estimator"]], _ESTIMATORS, "estimator")[0]]
        parameters = match_keys(document["parameters"], estimator().get_params(), "parameter")
        classifier: Any = estimator(**{k: _restored(v) for k, v in parameters.items()})
        for column in (columns := document["columns"]):
            _numbers(column.fill, len(column.attributes) if column.fill else 0, "a column's fill")
        classifier.encoding_ = TableEncoding(columns, document["impute"])
        classifier.n_features_in_ = len(columns)
        if document["named"]:
            classifier.feature_names_in_ = np.array([c.name for c in columns], dtype=object)
        classifier.classes_ = pd.Series(document["classes"]).to_numpy()
        if document["chosen"] is not None:
            classifier.best_params_ = {k: _restored(v) for k, v in document["chosen"].items()}
        if document.get("slope"):
            classifier.slope_ = document["slope"]

        problems, attributes = document["contests"], classifier.encoding_.attributes
        require(attributes, "it has no attributes")
        classifier.binary_problems_ = _binary_problems(problems, len(classifier.classes_))
        classifier.rules_ = [_rule(problem, attributes) for problem in problems]
        classifier._solutions = [Solution(**problem["solution"]) for problem in problems]
        for rule in classifier.rules_:  # so that damage shows here, with the file's name
            rule(np.zeros((1, len(attributes))))
    return classifier


def _binary_problems(stored: list[Any], classes: int) -> BinaryProblems:
    signs = np.column_stack([_numbers(c["signs"], classes, "signs") for c in stored]).astype(int)
    if not any(isinstance(problem["b"], list) for problem in stored):
        require(all({1, -1} == set(c) - {0} for c in signs.T), "signs must include 1 and -1")
        return BinaryProblems(signs)
    levels, thresholds = signs[:, 0], np.atleast_1d(stored[0]["b"])
    one_each = sorted(levels[levels != 0]) == list(range(1, len(thresholds) + 2))
    require(len(stored) == 1 and one_each, "signs must give each class between thresholds a level")
    require((np.diff(thresholds) >= 0).all(), "the thresholds must rise")
    return BinaryProblems.between(levels > 0, levels, joint=True)


def _stored(value: Any) -> Any:
    """A parameter as JSON. Code becomes a description, which a new fit refuses."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping | pd.Series):  # JSON's own keys can only be text
        return {"items": [[_stored(key), _stored(item)] for key, item in value.items()]}
    if isinstance(value, list | tuple):
        return [_stored(item) for item in value]
    return f"<{getattr(value, '__name__', type(value).__name__)}, not stored>"


def _restored(value: Any) -> Any:
    return dict(value["items"]) if isinstance(value, dict) else value


def _stored_rule(rule: DecisionRule, solution: Solution) -> dict[str, Any]:
    # The file's key for the divisor is "spread".
    scaling = {"spread" if k == "divisor" else k: v for k, v in asdict(rule.scaling).items()}
    stored, score = (
        {"b": rule.b, "tie": rule.tie, "proved": rule.proved, "scaling": scaling},
        rule.score,
    )
    stored["solution"] = {name: getattr(solution, name) for name in SavedSolution.__annotations__}
    if isinstance(score, KernelScore):
        if callable(score.kernel["kernel"]):
            raise InputError("A kernel of your own is code, which a saved model never holds.")
        kept = ("order", "kernel", "support", "coefficients")
        return stored | {"kernel": {name: getattr(score, name) for name in kept}}
    masks = [f"{int.from_bytes(row.tobytes(), 'little'):x}" for row in score.sets.bits]
    untouched = np.flatnonzero(score.determined.find(score.sets.bits) < 0)
    form = {"mobius": score.mobius, "sets": masks, "numbers": score.numbers}
    return stored | {"measure": form | {"undetermined": untouched}}


def _rule(stored: dict[str, Any], attributes: list[Any]) -> DecisionRule:
    n, given = len(attributes), stored["scaling"]
    curves = [(np.array(x), _numbers(y, len(x), "a curve")) for x, y in given["curves"]]
    require(len(curves) in (0, n), "curves needs one for each attribute")
    centre, divisor = (_numbers(given[key], n, key) for key in ("centre", "spread"))
    scaling = Scaling(centre, divisor, curves, given["both"], given.get("shift", 0.0))
    attributes = scaled_names(attributes, scaling.both, scaling.shift)
    require(divisor.all(), "a spread is 0")
    score: KernelScore | Measure
    if kernel := stored.get("kernel"):
        support = np.array([_numbers(z, len(attributes), "support") for z in kernel["support"]])
        coefficients = _numbers(kernel["coefficients"], len(support), "coefficients")
        score = KernelScore(attributes, support, coefficients, kernel["order"], kernel["kernel"])
    else:
        require("measure" in stored, "an entry of contests has neither a measure nor a kernel")
        score = _measure(attributes, **stored["measure"])
    order = int(score.sets.sizes.max()) if isinstance(score, Measure) and score.mobius else None
    read_shift(scaling.shift, order)
    b = np.array(stored["b"]) if isinstance(stored["b"], list) else stored["b"]
    return DecisionRule(scaling, score, b, stored["tie"], stored.get("proved", True))


def _measure(
    attributes: list[Any], mobius: Any, sets: Any, numbers: Any, undetermined: Any
) -> Measure:
    width, masks = pack(np.ones((1, len(attributes)), bool)).size, [int(mask, 16) for mask in sets]
    require(min(masks) and not max(masks) >> len(attributes), "a set is empty, or too large")
    bits = np.frombuffer(b"".join(mask.to_bytes(width, "little") for mask in masks), np.uint8)
    determined = ~np.isin(np.arange(len(masks)), undetermined) if undetermined else None
    family = SetFamily(attributes, bits.reshape(-1, width))
    return Measure(family, numbers, mobius=mobius, determined=determined)


def _numbers(values: Any, count: int, what: str) -> Vector:
    require(len(values) == count, f"{what} has {len(values)} numbers, not {count}")
    require(np.isfinite(values).all(), f"{what} holds a number that is not finite")
    return np.array(values, dtype=float)
