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
from marginlab.solving import Status, one_blas_thread
from marginlab_models import choquet_features, count_sets

from .base import MarginClassifier
from .choquet_cv import ChoquetClassifierCV
from .data.encoding import UnseenLevelWarning
from .data.folds import Split, read_groups, stratified_splits
from .data.labels import class_ranks, read_classes, record_weights
from .rules.decision_rule import DecisionRule
from .rules.scaling import scaled_names
from .rules.scorecard import Scorecard
from .tuning.candidates import most_sets


@dataclass(frozen=True)
class ClassesOff:
    """For ordered classes: how many classes lie between a prediction and the truth, on average."""

    model: float
    baseline: float
    #: If the median class is always chosen.
    median: float
    #: The share of the model's predictions that are at most one class off.
    within_one: float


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
    #: With ``ordered=True``.
    classes_off: ClassesOff | None = None
    #: With ``max_terms``: by fold, those of the same model without that limit.
    full_accuracies: list[float] | None = None

    @property
    def full_accuracy(self) -> float | None:
        return float(np.mean(self.full_accuracies)) if self.full_accuracies else None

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
        given = self.classifier.get_params() | getattr(self.classifier, "best_params_", {})
        shown = {"m1": "order", "m3": "order C kernel"}.get(
            str(given["formulation"]).lower(), "b order C norm"
        )
        shown += {"poly": " gamma degree coef0", "rbf": " gamma"}.get(given.get("kernel", ""), "")
        settings = {
            name: given[name] for name in ["formulation", *shown.split(), "scale"] if name in given
        }
        extras = ("orient", "shift", "loss", "max_terms", "ordered", "monotone", "class_weight")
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
    def scorecards(self) -> dict[str, Scorecard]:
        """By binary problem, for a model with ``max_terms``."""
        if not self.classifier.max_terms:
            return {}
        cards = self.classifier.scorecard()
        return cards if isinstance(cards, dict) else dict.fromkeys(self.measured, cards)

    @property
    def solvers(self) -> str:
        return ", ".join(sorted({solution.solver for solution in self.classifier._solutions}))

    @property
    def caveat(self) -> str:
        """What to say if a search stopped before it had proved its optimum; otherwise nothing."""
        stopped = [s for s in self.classifier._solutions if s.status is not Status.OPTIMAL]
        return max(stopped, key=lambda s: s.gap or np.inf).verdict() if stopped else ""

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
    if name in ("monotone", "ordered"):
        return name
    if name == "max_terms":
        return f"at most {value} terms" if value > 1 else "one term"
    if isinstance(value, float):
        return f"{name} {value:.3g}"
    return f"{name} {'full' if value is None else getattr(value, '__name__', value)}"


def assess(
    classifier: MarginClassifier,
    X: pd.DataFrame,
    y: pd.Series,
    *,
    folds: int = 5,
    seed: int = 0,
    groups: Any = None,
    on_step: Callable[[], Any] = lambda: None,
) -> Assessment:
    """Fit a copy to all records, and cross-validate unless ``folds`` is 0.

    Records of one of the ``groups`` are held out together, in tuning too. ``on_step`` is called
    after the first fit and after each fold.
    """
    if folds < 0 or folds == 1:
        raise InputError(f"Cross-validation needs at least 2 folds, or 0 for none, not {folds}.")
    if not 0 <= seed < 2**32:
        raise InputError(f"The seed must be a whole number from 0 to 2³² − 1, not {seed}.")
    classes, labels = read_classes(y, len(X))
    X, y = pd.DataFrame(X), pd.Series(y)
    if classifier.ordered:  # lowest first
        order = class_ranks(y, classes).argsort()
        classes, labels = classes[order], order.argsort()[labels]
    sizes = np.bincount(labels)
    if folds and sizes.min() < 2:
        raise InputError(
            f"The class {classes.tolist()[sizes.argmin()]!r} has only one record, so it cannot be "
            "cross-validated. Correct its label, or turn cross-validation off (--folds 0)."
        )
    groups = read_groups(groups, len(X))

    def fit(model: Any, rows: Any) -> Any:
        tunes = groups is not None and isinstance(model, ChoquetClassifierCV)
        more = {"groups": groups[rows]} if tunes else {}
        return clone(model).fit(X.iloc[rows], y.iloc[rows], **more)

    fitted, validation = fit(classifier, slice(None)), None
    on_step()
    if folds:
        splits = stratified_splits(labels, folds, seed, groups)
        validation = _validate(classifier, fit, X, classes, labels, splits, on_step)
    counts, absent = pd.Series(sizes, classes, name=y.name), X.isna().sum()
    return Assessment(fitted, counts, absent[absent > 0], fitted.score(X, y), validation)


def _unlimited(classifier: Any, records: int, attributes: int) -> Any:
    """The model without ``max_terms``, at an order whose sets can all be listed."""
    full = clone(classifier).set_params(max_terms=None)
    if isinstance(full, ChoquetClassifierCV):
        return full.set_params(orders=None)
    width = len(scaled_names(range(attributes), full.orient == "both", full.shift))
    most = most_sets(records, may_be_wide=not (full.ordered or full._is_monotone()))
    suited = [k for k in range(2, full.order + 1) if count_sets(width, k) <= most]
    return full.set_params(order=max(suited, default=1))


def _validate(
    classifier: Any,
    fit: Callable[[Any, np.ndarray], Any],
    X: pd.DataFrame,
    classes: np.ndarray,
    labels: np.ndarray,
    splits: list[Split],
    on_step: Callable[[], Any],
) -> Validation:
    ours, theirs, full = np.zeros((3, len(X)), int)
    sets, position = np.zeros(2, int), pd.Index(classes).get_indexer
    for train, test in splits:
        fitted = fit(classifier, train)
        # A rare level may fall wholly into one fold, which is no fault of the user's table.
        with warnings.catch_warnings(action="ignore", category=UnseenLevelWarning):
            F = fitted.encoding_.apply(X)
            ours[test] = position(fitted.predict(X.iloc[test]))
            if classifier.max_terms:
                longer = fit(_unlimited(classifier, *F.shape), train)
                full[test] = position(longer.predict(X.iloc[test]))
        known, places = np.unique(labels[train], return_inverse=True)
        weights = record_weights(None, classifier.class_weight, classes[known], places)
        baseline = make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000))
        with one_blas_thread():
            baseline.fit(F[train], labels[train], logisticregression__sample_weight=weights)
        theirs[test] = baseline.predict(F[test])
        sets += _sets_met(fitted, F, classes[labels], train, test)
        on_step()

    def by_fold(predicted: np.ndarray) -> list[float]:
        return [float(np.mean(predicted[test] == labels[test])) for _, test in splits]

    median = np.quantile(labels, 0.5, method="lower")
    gaps = [np.abs(predicted - labels) for predicted in (ours, theirs, median)]
    off = ClassesOff(*(float(gap.mean()) for gap in (*gaps, gaps[0] <= 1)))
    return Validation(
        by_fold(ours),
        by_fold(theirs),
        float(np.bincount(labels).max() / len(X)),
        pd.DataFrame(confusion_matrix(labels, ours), classes, classes),
        sets_met=int(sets[1]),
        sets_seen=int(sets[0]),
        classes_off=off if classifier.ordered else None,
        full_accuracies=by_fold(full) if classifier.max_terms else None,
    )


def _sets_met(fitted: Any, F: Any, labels: Any, train: Any, test: Any) -> np.ndarray:
    """How many of the held-out records' sets training had seen, and how many they touch."""
    counts = np.zeros(2, int)
    for rule, sign in zip(fitted.rules_, fitted.binary_problems_, strict=True):
        takes_part = np.isin(labels, fitted.classes_[sign != 0])
        known, unseen = (rule.scaling(F[rows[takes_part[rows]]]) for rows in (train, test))
        if not isinstance(measure := rule.score, Measure):
            sets = choquet_features(known, rule.score.order).columns
            measure = Measure(sets, np.zeros(len(sets)), mobius=rule.score.order is not None)
        counts += measure.coverage(unseen)
    return counts
