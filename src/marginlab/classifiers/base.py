"""What the estimators share: reading input, a rule for each binary problem, and predicting."""

import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from marginlab.errors import InputError
from marginlab.measures import UndeterminedError
from marginlab.reduction import Result, Route, keywords
from marginlab.solving import NotOptimal, Solution, deadline_after, one_blas_thread, seconds_until
from marginlab_models import TIME_IS_UP, TimeUp, Vector, enforced

from .data.binary_problems import BinaryProblems
from .data.encoding import TableEncoding
from .data.labels import as_input_errors, class_ranks, read_classes, record_weights
from .data.records import Records
from .rules.decision_rule import DecisionRule, NoMeasureError
from .rules.scaling import scaled_names
from .rules.scorecard import Scorecard, terms

#: Fits one binary problem.
Learner = Callable[[Records], tuple[DecisionRule, Result]]
_OWN = "parameters__"


class MarginClassifier(ClassifierMixin, BaseEstimator):
    """With two classes there is one binary problem, and each fitted attribute holds one result.
    With more, each is a dict by problem, such as "virginica vs setosa".
    """

    # What holds for an estimator that lacks one of these parameters.
    monotone: Any = False
    ordered: bool = False
    max_terms: int | None = None
    gap: float | None = None
    accept_limit: bool = False

    formulation: Any
    edit: Any
    class_weight: Any
    missing: str
    parameters: Any
    time_limit: float | None
    rules_: list[DecisionRule]
    _solutions: list[Solution]

    def _learner(self, encoding: TableEncoding) -> Learner:
        """Check the parameters."""
        raise NotImplementedError

    def _tuned(self, records: Records, groups: Any) -> "MarginClassifier":
        """The estimator whose parameters are fitted. ``records`` are as the user gave them."""
        return self

    def _is_custom(self) -> bool:
        """Whether the user's code sees the model. It then gets their records, in their order."""
        return self.edit is not None or callable(self.formulation)

    def set_params(self, **params: Any) -> Self:
        """As in scikit-learn. ``parameters__delta`` sets one of the builder's own parameters."""
        own = {k.removeprefix(_OWN): params.pop(k) for k in list(params) if k.startswith(_OWN)}
        super().set_params(**params)
        if own:
            self.parameters = {**(self.parameters or {}), **own}
        return self

    def _refuse_unused(self, names: Iterable[str], where: str) -> None:
        """Refuse a parameter that was set, but would be ignored."""
        defaults = keywords(type(self).__init__)
        for name in names:
            if getattr(self, name) != defaults[name].default:
                raise InputError(f"{name}={getattr(self, name)!r} means nothing with {where}.")

    def _is_monotone(self) -> bool:
        return bool(self.monotone) if np.isscalar(self.monotone) else self.monotone is not None

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from a table with a row for each record. A weight of 2 is a repeated record."""
        return self._fit(X, y, sample_weight, None)

    def _fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None, groups: Any) -> Self:
        # A fit that fails must not leave the old one half in place.
        self.__dict__.pop("rules_", None)
        deadline = deadline_after(self.time_limit)
        if self.missing not in ("error", "impute"):
            raise InputError(f"missing must be 'error' or 'impute', not {self.missing!r}.")
        if self.ordered not in (True, False):
            raise InputError(f"ordered must be True or False, not {self.ordered!r}.")
        table = self._table(X, reset=True)
        self.classes_, labels = read_classes(y, len(table))
        weights = record_weights(sample_weight, self.class_weight, self.classes_, labels)
        self.encoding_ = TableEncoding.fit(table, weights, impute=self.missing == "impute")
        present = np.bincount(labels, weights) > 0
        ranks = class_ranks(y, self.classes_) if self.ordered or self._is_monotone() else None
        self.binary_problems_ = BinaryProblems.between(present, ranks, bool(self.ordered))

        records = Records(self.encoding_.apply(table), labels, weights)
        try:
            with one_blas_thread(), enforced(deadline):
                learn = self._tuned(records, groups)._learner(self.encoding_)
                records = records[weights > 0] if self._is_custom() else records.merged()
                problems, fits = list(self.binary_problems_), []
                for k, sign in enumerate(problems):
                    # A search that may stop early gets its share of the time left.
                    share = time.monotonic() + seconds_until(deadline) / (len(problems) - k)
                    with enforced(share if self.accept_limit else deadline):
                        fits.append(self._kept(*learn(records.sides(sign))))
        except TimeUp:
            raise NotOptimal(f"No checked optimum: {TIME_IS_UP}.") from None
        self.rules_, self._solutions, routes = map(list, zip(*fits, strict=True))
        self.route_ = self._by_problem(routes)
        return self

    def _kept(self, rule: DecisionRule, result: Result) -> tuple[DecisionRule, Solution, Route]:
        """Rows that no user's code saw are merged and scrambled, so their duals would mislead."""
        bare = replace(result.solution, compiled=None, point=None)
        return rule, result.solution if self._is_custom() else bare, result.route

    def decision_function(self, X: Any) -> Vector:
        """With two classes, the score for ``classes_[1]``. With more, each class's votes."""
        scores = self._scores(self._attributes(X))
        if len(self.classes_) == 2:
            return scores[:, 0] * self.binary_problems_.signs[1, 0]
        return self.binary_problems_.votes(scores)

    def predict(self, X: Any) -> np.ndarray:
        """Each record's class."""
        scores = self._scores(self._attributes(X))
        return self.classes_[self.binary_problems_.votes(scores).argmax(axis=1)]

    def explain(self, X: Any, by: str = "attribute") -> pd.DataFrame:
        """What each attribute, or with ``by="set"`` each set, contributed to each prediction.

        With two classes a row adds up to ``decision_function``. With more, it adds up to the
        predicted class's lead over its closest rival, and the index names both. With
        ``ordered=True`` it adds up to the score that is compared with ``thresholds_``.

        Under a shift, the parts are Shapley values (or Möbius masses) of the gain from 0 to the
        record. Under a nonlinear kernel they average 24 orders of raising the attributes.
        """
        if by not in ("attribute", "set"):
            raise InputError(f"by must be 'attribute' or 'set', not {by!r}.")
        F = self._attributes(X)
        index = X.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(len(F))
        problems = self.binary_problems_
        if problems.joint or len(self.classes_) == 2:
            sign = 1 if problems.joint else problems.signs[1, 0]
            return self.rules_[0].explain(F, by).set_axis(index) * sign
        winner, problem, rival = problems.deciding(self._scores(F))
        groups = {c: np.flatnonzero(problem == c) for c in np.unique(problem)}
        parts = [self.rules_[c].explain(F[rows], by).set_axis(rows) for c, rows in groups.items()]
        table = pd.concat(parts, sort=False).sort_index().fillna(0.0)
        levels = [index.to_flat_index(), self.classes_[winner], self.classes_[rival]]
        named = pd.MultiIndex.from_arrays(levels, names=[index.name, "predicted", "rival"])
        return table.mul(problems.signs[winner, problem], axis=0).set_axis(named)

    def scaled(self, X: Any) -> Any:
        """The attributes as ``measure_`` sees them: encoded, scaled and perhaps turned round."""
        F, index = self._attributes(X), X.index if isinstance(X, pd.DataFrame) else None
        scaling = self.rules_[0].scaling
        names = scaled_names(self.attributes_, scaling.both, scaling.shift)
        return self._each(lambda rule: pd.DataFrame(rule.scaling(F), index, names))

    @property
    def solution_(self) -> Any:
        check_is_fitted(self)
        return self._by_problem(self._solutions)

    @property
    def objective_(self) -> float:
        check_is_fitted(self)
        return sum(solution.objective or 0.0 for solution in self._solutions)

    @property
    def attributes_(self) -> list[Any]:
        """The columns, with "colour=red" for a level of a text column."""
        check_is_fitted(self)
        return self.encoding_.attributes

    @property
    def measure_(self) -> Any:
        return self._each(lambda rule: rule.measure)

    @property
    def b_(self) -> Any:
        """The threshold that the integral is compared with."""
        return self._each(lambda rule: rule.b)

    @property
    def thresholds_(self) -> pd.Series:
        """With ``ordered=True``: the score above which each class but the lowest begins."""
        check_is_fitted(self)
        if not self.binary_problems_.joint:
            raise NoMeasureError("Only a model with ordered=True has thresholds. See b_.")
        (levels,) = self.binary_problems_
        above = np.argsort(levels)[-np.size(self.b_) :]
        return pd.Series(self.b_, self.classes_[above], name="threshold")

    @property
    def terms_(self) -> Any:
        """A row for each nonzero Möbius mass, with its ``points`` in the table's own units."""
        return self._each(lambda rule: terms(rule, self.encoding_))

    def scorecard(self) -> Any:
        """``terms_``, with all else that it takes to work out a prediction by hand. Print it."""
        check_is_fitted(self)
        pairs = zip(self.rules_, self.binary_problems_.sides(self.classes_), strict=True)
        return self._by_problem([Scorecard.of(rule, self.encoding_, s) for rule, s in pairs])

    @property
    def terms_proved_(self) -> bool:
        """With ``max_terms``: True if no other choice of sets is better, False if it is greedy."""
        check_is_fitted(self)
        return all(rule.proved for rule in self.rules_)

    @property
    def shapley_(self) -> Any:
        """Above 0 where a higher value favours the later class, or the higher of ordered ones.

        A Series by attribute or, with more classes, a DataFrame with a row for each problem.
        """
        values = self._each(DecisionRule.shapley)
        return pd.DataFrame(values).T if isinstance(values, dict) else values

    @property
    def interaction_(self) -> Any:
        return self._each(DecisionRule.interaction)

    def __sklearn_is_fitted__(self) -> bool:
        return "rules_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing == "impute"
        # One score cannot separate classes whose numbers are no ranking, as in the checks' blobs.
        tags.classifier_tags.poor_score = bool(self.ordered)
        return tags

    def _each(self, result: Callable[[DecisionRule], Any]) -> Any:
        check_is_fitted(self)
        try:
            return self._by_problem([result(rule) for rule in self.rules_])
        except UndeterminedError as error:
            raise _UndeterminedIndex(*error.args) from None

    def _by_problem(self, results: list[Any]) -> Any:
        if len(results) == 1:
            return results[0]
        return dict(zip(self.binary_problems_.names(self.classes_), results, strict=True))

    def _scores(self, F: Vector) -> Vector:
        return np.column_stack([rule(F) for rule in self.rules_])

    def _attributes(self, X: Any) -> Vector:
        check_is_fitted(self)
        return self.encoding_.apply(self._table(X, reset=False))

    def _table(self, X: Any, *, reset: bool) -> pd.DataFrame:
        with as_input_errors():
            table = X
            if not isinstance(X, pd.DataFrame):
                values = check_array(X, ensure_all_finite=False, estimator=self, input_name="X")
                table = pd.DataFrame(values, columns=getattr(X, "columns", None), copy=False)
            elif X.empty:
                raise InputError(f"X needs at least one row and one column, not {X.shape}.")
            validate_data(
                self, X if hasattr(X, "shape") else table, reset=reset, skip_check_array=True
            )
        return table


class _UndeterminedIndex(UndeterminedError, NoMeasureError):
    """Also an AttributeError, so that ``hasattr`` and tools that list attributes go on."""
