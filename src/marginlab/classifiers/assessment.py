"""A classifier fitted to a table, with its cross-validated score beside a linear baseline."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from marginlab.errors import InputError
from marginlab.measures import Measure
from marginlab.solving import one_blas_thread
from marginlab_models import choquet_features

from .base import MarginClassifier
from .decision_rule import DecisionRule
from .encoding import UnseenLevelWarning
from .labels import read_classes, record_weights
from .selection import stratified_splits


@dataclass(frozen=True)
class Validation:
    """What held-out records showed. Each fold's encoding, scaling and tuning saw only its own."""

    #: By fold.
    accuracies: list[float]
    #: Of logistic regression on standardised attributes, on the same folds.
    baseline_accuracies: list[float]
    #: The share of the most common class.
    majority: float
    #: Counts, with a row for each true class and a column for each predicted one.
    confusion: pd.DataFrame
    #: The sets that held-out records touch, and how many of them training had seen. A set counts
    #: once for each record.
    sets_met: int
    sets_seen: int

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.accuracies))

    @property
    def baseline_accuracy(self) -> float:
        return float(np.mean(self.baseline_accuracies))


@dataclass(frozen=True)
class Assessment:
    """All that ``marginlab fit`` reports."""

    #: Fitted to all records.
    classifier: Any
    #: How many records each class has. Its name is that of the label.
    counts: pd.Series
    #: How many values were filled in, for each column that had any missing.
    imputed: pd.Series
    training_accuracy: float
    validation: Validation | None

    @property
    def settings(self) -> dict[str, Any]:
        """The parameters that describe the model, with the chosen values if it was tuned."""
        given = {"formulation": "m2"} | self.classifier.get_params()
        given |= getattr(self.classifier, "best_params_", {})
        shown = {"m1": "order", "m2": "order C norm", "m3": "order C kernel"}.get(
            given["formulation"], "b"
        )
        shown += {"poly": " gamma degree coef0", "rbf": " gamma"}.get(given.get("kernel", ""), "")
        settings = {
            name: given[name] for name in ["formulation", *shown.split(), "scale"] if name in given
        }
        extras = ("orient", "shift", "monotone", "class_weight")
        return settings | {name: given[name] for name in extras if given.get(name)}

    @property
    def description(self) -> str:
        """The settings in words."""
        tuned = hasattr(self.classifier, "best_params_")
        words = ", ".join(_setting(*item) for item in self.settings.items())
        return f"{words} (chosen by an inner cross-validation)" if tuned else words

    @property
    def measured(self) -> dict[str, DecisionRule]:
        """The rules that have a measure, by binary problem, such as "good vs bad"."""
        names = self.classifier.binary_problems_.names(self.classifier.classes_)
        rules = zip(names, self.classifier.rules_, strict=True)
        return {name: rule for name, rule in rules if isinstance(rule.score, Measure)}

    @property
    def solvers(self) -> str:
        return ", ".join(sorted({solution.solver for solution in self.classifier._solutions}))

    def shapley(self, problem: str) -> pd.Series:
        """By attribute, with NaN where the data does not support a value."""
        return self.measured[problem].shapley("nan")

    def strongest_interactions(self, problem: str, count: int = 10) -> pd.Series:
        """The largest interaction indices that the data supports, by pair of attributes."""
        table = self.measured[problem].interaction("nan")
        first, second = np.triu_indices(len(table), 1)
        values = np.nan_to_num(table.to_numpy()[first, second])
        best = np.argsort(-np.abs(values), kind="stable")[:count]
        best = best[np.abs(values[best]) > 1e-9]
        return pd.Series(values[best], [table.index[first[best]], table.index[second[best]]])


def _setting(name: str, value: Any) -> str:
    if name == "orient":
        return "attributes in both directions" if value == "both" else "attributes oriented"
    if name == "monotone":
        return name
    if isinstance(value, float):
        return f"{name} {value:.3g}"
    return f"{name} {'full' if value is None else value}"


def assess(
    classifier: MarginClassifier,
    X: pd.DataFrame,
    y: pd.Series,
    *,
    folds: int = 5,
    seed: int = 0,
    on_step: Callable[[], Any] = lambda: None,
) -> Assessment:
    """Fit a copy to all records, and cross-validate unless ``folds`` is 0.

    ``on_step`` is called after each of the at most ``folds + 1`` fits.
    """
    if folds < 0 or folds == 1:
        raise InputError(f"Cross-validation needs at least 2 folds, or 0 for none, not {folds}.")
    if not 0 <= seed < 2**32:
        raise InputError(f"The seed must be a whole number from 0 to 2³² − 1, not {seed}.")
    classes, labels = read_classes(y, len(X))
    sizes = np.bincount(labels)
    if folds and sizes.min() < 2:
        raise InputError(
            f"The class {classes.tolist()[sizes.argmin()]!r} has only one record, so it cannot be "
            "cross-validated. Correct its label, or turn cross-validation off (--folds 0)."
        )
    fitted = clone(classifier).fit(X, y)
    on_step()
    validation = _validate(classifier, X, y, folds, seed, on_step) if folds else None
    absent = X.isna().sum()
    counts = pd.Series(sizes, classes, name=y.name)
    return Assessment(fitted, counts, absent[absent > 0], fitted.score(X, y), validation)


def _validate(
    classifier: Any,
    X: pd.DataFrame,
    y: pd.Series,
    folds: int,
    seed: int,
    on_step: Callable[[], Any],
) -> Validation:
    classes, labels = read_classes(y, len(X))
    ours, theirs, predicted, sets = [], [], np.zeros_like(labels), np.zeros(2, int)
    for train, test in stratified_splits(labels, folds, seed):
        fitted = clone(classifier).fit(X.iloc[train], y.iloc[train])
        # A rare level may fall wholly into one fold, which is no fault of the user's table.
        with warnings.catch_warnings(action="ignore", category=UnseenLevelWarning):
            F = fitted.encoding_.apply(X)
            predicted[test] = np.searchsorted(classes, fitted.predict(X.iloc[test]))
        weights = record_weights(None, classifier.class_weight, classes, labels[train])
        baseline = make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000))
        with one_blas_thread():
            baseline.fit(F[train], labels[train], logisticregression__sample_weight=weights)
        ours.append(float(np.mean(predicted[test] == labels[test])))
        theirs.append(float(baseline.score(F[test], labels[test])))
        sets += _sets_met(fitted, F, labels, train, test)
        on_step()
    confusion = pd.DataFrame(confusion_matrix(labels, predicted), classes, classes)
    majority, (seen, met) = float(np.bincount(labels).max() / len(X)), sets.tolist()
    return Validation(ours, theirs, majority, confusion, met, seen)


def _sets_met(fitted: Any, F: Any, labels: Any, train: Any, test: Any) -> np.ndarray:
    """How many of the held-out records' sets training had seen, and how many they touch."""
    counts = np.zeros(2, int)
    for rule, sign in zip(fitted.rules_, fitted.binary_problems_, strict=True):
        known, unseen = (rule.scaling(F[rows[sign[labels[rows]] != 0]]) for rows in (train, test))
        if not isinstance(measure := rule.score, Measure):
            sets = choquet_features(known, rule.score.order).columns
            measure = Measure(sets, np.zeros(len(sets)), mobius=rule.score.order is not None)
        counts += measure.coverage(unseen)
    return counts
