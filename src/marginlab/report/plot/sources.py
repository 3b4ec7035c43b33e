"""The tables that plots draw, from each kind of result that has them."""

from typing import Any, TypeVar

import numpy as np
import pandas as pd

from marginlab.analysis import Bootstrap, Robustness
from marginlab.errors import InputError, LimitError
from marginlab.files import match_names
from marginlab.measures import Measure
from marginlab.preferences import DecisionProblem, Linear, ValueFunction, WeightsFit

from .canvas import shown_count

T = TypeVar("T")


def expect(result: Any, kind: type[T], maker: str) -> T:
    if not isinstance(result, kind):
        raise InputError(f"This plot draws the result of {maker}, not a {type(result).__name__}.")
    return result


def as_fit(result: Any) -> WeightsFit:
    fit = result.fit if isinstance(result, Bootstrap) else result
    return expect(fit, WeightsFit, "ml.learn_weights")


def as_value(result: Any) -> ValueFunction:
    """A fit or a sorting."""
    return result if isinstance(result, ValueFunction) else as_fit(result)


def shares(result: Any) -> pd.Series:
    """A fit's or a dialogue's weights or, under curves and capacities, importance by criterion."""
    if hasattr(result, "history"):
        problem, weights = result.space.problem, result.weights
    else:
        problem, weights = as_value(result).problem, as_value(result).weights
    if isinstance(problem.value, Linear):
        return weights
    importance = problem.encoding.importance_of(weights.to_numpy())
    return pd.Series(importance, problem.criteria.names, name="importance")


def share_ranges(analysis: Robustness | Bootstrap) -> pd.DataFrame:
    """The ranges that go with ``shares``."""
    problem = analysis.problem if isinstance(analysis, Robustness) else analysis.fit.problem
    linear = isinstance(problem.value, Linear)
    return analysis.weight_ranges if linear else analysis.importance_ranges


def best_first(fit: WeightsFit) -> np.ndarray:
    """The rows of the table in order of rank."""
    return np.argsort(fit.ranking.to_numpy(), kind="stable")


def likeliest_first(robust: Robustness) -> np.ndarray:
    """The rows of the table by their mean score under the sampled weights."""
    try:
        mean = robust.sampled_weights.to_numpy().mean(axis=0)
    except LimitError:  # too many weights to sample
        mean = robust.weight_ranges.to_numpy().mean(axis=1)
    return np.argsort(-robust.problem.midpoints @ mean, kind="stable")


def picked(given: Any, known: Any, argument: str, noun: str) -> list[Any]:
    """The names that a user chose, by one name or several."""
    names = match_names([given] if isinstance(given, str) else given, known, noun)
    if not shown_count(None, len(names)):
        raise InputError(f"{argument} must name at least one {noun}.")
    return list(dict.fromkeys(names))


def rows_of(problem: DecisionProblem, actions: Any) -> np.ndarray:
    names = picked(actions, problem.actions, "actions", "action")
    return np.array([problem.actions.get_loc(name) for name in names])


def measure_of(result: Any, contest: str | None) -> tuple[Any, list[str]]:
    """What has ``shapley`` and ``interaction``; and for a classifier, the sides of + and −."""
    if isinstance(result, ValueFunction | Bootstrap):
        result = as_value(result).measure
        if result is None:
            raise InputError("Only a fit with value=ml.Choquet() has a measure. Use plot.weights.")
    if isinstance(result, Measure):
        return result, []
    classifier = getattr(result, "classifier", result)
    if not hasattr(classifier, "rules_"):
        raise InputError(
            "This plot draws a Measure, a Choquet fit or a fitted classifier, not "
            f"{'an unfitted' if hasattr(result, 'predict') else 'a'} {type(result).__name__}."
        )
    names = classifier.binary_problems_.names(classifier.classes_)
    if contest is None and len(names) > 1:
        raise InputError(f"With several classes, choose one with contest=, such as {names[0]!r}.")
    k = 0 if contest is None else names.index(match_names([contest], names, "contest")[0])
    sides = classifier.binary_problems_.sides(classifier.classes_)[k]
    return classifier.rules_[k], [sides[-1], sides[0]]
