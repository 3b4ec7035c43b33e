"""A fitted classifier as versioned JSON. Nothing in such a file is ever evaluated."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from marginlab.errors import InputError
from marginlab.files import read_document, reading, write_document
from marginlab.files.output import Inputs
from marginlab.files.source import FilePath
from marginlab.measures import Measure
from marginlab.solving import ProblemClass, Solution, Status
from marginlab_models.choquet.sets import SetFamily, pack
from marginlab_models.data import Vector

from .base import MarginClassifier
from .choquet import ChoquetClassifier, read_shift
from .choquet_cv import ChoquetClassifierCV
from .contests import Contests
from .deviation import DeviationClassifier
from .encoding import Column, Encoding
from .rules import KernelScore, MeasureScore, Rule
from .scaling import Scaling, scaled_names

KIND, VERSION = "classifier", 3

_ESTIMATORS = {c.__name__: c for c in (ChoquetClassifier, ChoquetClassifierCV, DeviationClassifier)}
_FIGURES = ("message", "objective", "bound", "violation", "gap", "iterations", "seconds")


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
    solutions = classifier.solution_
    solutions = solutions.values() if isinstance(solutions, dict) else [solutions]
    parameters, chosen = (
        classifier.get_params(deep=False),
        getattr(classifier, "best_params_", None),
    )
    content = {
        "estimator": kinds[0],
        "parameters": {name: _stored(value) for name, value in parameters.items()},
        "chosen": chosen and {name: _stored(value) for name, value in chosen.items()},
        "classes": classifier.classes_.tolist(),
        "named": hasattr(classifier, "feature_names_in_"),
        "impute": classifier.encoding_.impute,
        "columns": [asdict(column) for column in classifier.encoding_.columns],
        "contests": [
            {"signs": signs, **_stored_rule(rule), "solution": _stored_solution(solution)}
            for signs, rule, solution in zip(
                classifier.contests_, classifier.rules_, solutions, strict=True
            )
        ],
    }
    write_document(path, KIND, VERSION, content, inputs=inputs)


def load_classifier(path: FilePath) -> Any:
    """The classifier that ``save_classifier`` or ``marginlab fit`` wrote."""
    document = read_document(path, KIND, VERSION)
    with reading(path):
        if document["version"] == 1:  # it had no shifts
            for contest in document["contests"]:
                contest["scaling"]["shift"] = 0.0
        parameters = {name: _restored(value) for name, value in document["parameters"].items()}
        classifier: Any = _ESTIMATORS[document["estimator"]](**parameters)
        columns = [_column(**column) for column in document["columns"]]
        classifier.encoding_ = Encoding(columns, bool(document["impute"]))
        classifier.n_features_in_ = len(columns)
        if document["named"]:
            classifier.feature_names_in_ = np.array([c.name for c in columns], dtype=object)
        classifier.classes_ = pd.Series(document["classes"]).to_numpy()
        if document["chosen"] is not None:
            classifier.best_params_ = {k: _restored(v) for k, v in document["chosen"].items()}

        contests, attributes = document["contests"], classifier.encoding_.attributes
        signs = np.column_stack([_numbers(c["signs"], len(classifier.classes_)) for c in contests])
        if not (np.isin(signs, (1, 0, -1)).all() and (np.ptp(signs, axis=0) == 2).all()):
            raise ValueError("each contest needs classes with the signs 1 and -1")
        classifier.contests_ = Contests(signs.astype(int))
        rules = [_rule(contest, attributes) for contest in contests]
        classifier._adopt(
            list(zip(rules, (_solution(**c["solution"]) for c in contests), strict=True))
        )
        for rule in rules:  # so that damage shows here, with the file's name
            rule(np.zeros((1, len(attributes))))
    return classifier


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


def _stored_solution(solution: Solution) -> dict[str, Any]:
    names = ("status", "solver", "problem_class", *_FIGURES)
    return {name: getattr(solution, name) for name in names}


def _solution(status: str, problem_class: str, **figures: Any) -> Solution:
    return Solution(status=Status(status), problem_class=ProblemClass(problem_class), **figures)


def _column(name: Any, levels: Any, ordered: Any, fill: Any) -> Column:
    column = Column(name, levels and [str(level) for level in levels], bool(ordered), fill)
    _numbers(fill, len(column.attributes) if fill else 0)
    hash(name)
    return column


def _stored_rule(rule: Rule) -> dict[str, Any]:
    stored, score = {"b": rule.b, "tie": rule.tie, "scaling": asdict(rule.scaling)}, rule.score
    if isinstance(score, KernelScore):
        if callable(score.kernel["kernel"]):
            raise InputError("A kernel of your own is code, which a saved model never holds.")
        kept = ("order", "kernel", "support", "coefficients")
        return stored | {"kernel": {name: getattr(score, name) for name in kept}}
    measure = score.measure
    masks = [f"{int.from_bytes(row.tobytes(), 'little'):x}" for row in measure.sets.bits]
    untouched = np.flatnonzero(measure.determined.find(measure.sets.bits) < 0)
    form = {"mobius": measure.mobius, "sets": masks, "numbers": measure.numbers}
    return stored | {"measure": form | {"undetermined": untouched}}


def _rule(stored: dict[str, Any], attributes: list[Any]) -> Rule:
    n, given = len(attributes), stored["scaling"]
    curves = [
        (_numbers(knots, -1), _numbers(values, len(knots))) for knots, values in given["curves"]
    ]
    centre, spread = _numbers(given["centre"], n), _numbers(given["spread"], n)
    shift = float(_numbers([given["shift"]], 1)[0])
    scaling = Scaling(centre, spread, curves, bool(given["both"]), shift)
    attributes = scaled_names(attributes, scaling.both, shift)
    if not scaling.spread.all() or stored["tie"] not in (1, -1):
        raise ValueError("a spread is 0, or a tie goes to neither side")
    score: KernelScore | MeasureScore
    if kernel := stored.get("kernel"):
        coefficients = _numbers(kernel["coefficients"], -1)
        support = _numbers(kernel["support"], len(coefficients), len(attributes))
        score = KernelScore(attributes, support, coefficients, kernel["order"], kernel["kernel"])
    else:
        score = MeasureScore(_measure(attributes, **stored["measure"]))
    if shift:
        measure = score.measure if isinstance(score, MeasureScore) else None
        read_shift(shift, int(measure.sets.sizes.max()) if measure and measure.mobius else None)
    return Rule(scaling, score, float(_numbers([stored["b"]], 1)[0]), stored["tie"])


def _measure(
    attributes: list[Any], mobius: Any, sets: Any, numbers: Any, undetermined: Any
) -> Measure:
    width, masks = pack(np.ones((1, len(attributes)), bool)).size, [int(mask, 16) for mask in sets]
    if min(masks) < 1 or max(masks) >> len(attributes):
        raise ValueError("a set is empty, or names an attribute that does not exist")
    bits = np.frombuffer(b"".join(mask.to_bytes(width, "little") for mask in masks), np.uint8)
    determined = ~np.isin(np.arange(len(masks)), undetermined) if undetermined else None
    family = SetFamily(attributes, bits.reshape(-1, width))
    return Measure(family, numbers, mobius=bool(mobius), determined=determined)


def _numbers(values: Any, *shape: int) -> Vector:
    array = np.array(values, dtype=float).reshape(shape)
    if not np.isfinite(array).all():
        raise ValueError("a number is missing or infinite")
    return array
