"""``ChoquetClassifierCV``: a model's order, C, scaling and shift, chosen by cross-validation."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.model_selection import check_cv
from sklearn.utils.metaestimators import available_if

from marginlab.errors import InputError
from marginlab.reduction import parameter_grid
from marginlab.solving import SolverChoice
from marginlab_models import Norm, Vector, as_positive

from .base import MarginClassifier
from .choquet import ChoquetClassifier
from .data.folds import Folds, read_groups, stratified_splits
from .data.labels import as_input_errors
from .data.records import Records
from .tuning.calibration import class_probabilities, with_winner_first
from .tuning.candidates import candidates, most_sets
from .tuning.cross_validation import cross_validate

#: The parameters that every candidate gets as they are.
_SHARED = (
    *("formulation", "norm", "loss", "edit", "parameters", "monotone", "solver", "options"),
    *("max_terms", "ordered"),
)
#: Among many classes, a sample of this many binary problems ranks the candidates; fewer where
#: each must choose its sets.
_MOST_PROBLEMS, _MOST_SHORT_PROBLEMS = 10, 3


def _is_calibrated(estimator: Any) -> bool:
    if estimator.__sklearn_is_fitted__() and not hasattr(estimator, "slope_"):
        raise AttributeError("This model was saved without probabilities. Fit it again for them.")
    return True


@dataclass(eq=False, repr=False)
class ChoquetClassifierCV(MarginClassifier):
    """A ``ChoquetClassifier`` that tunes itself, and gives probabilities.

    Each candidate's held-out scores are calibrated, and the least Brier score wins. What you set
    replaces its part of these candidates, which are given by scale and order:

    - By default: "range" 1; "learned" 2 in both directions; "blend" 3 in both, with shift 1.5.
    - If monotone: "learned" 1; "range" 2; "learned" 2 with shift 0.4.
    - With ``max_terms``, at one C: "zscore" 5; "zscore" 3 in both directions, with shift 1.5. If
      monotone too: "zscore" 2, with and without that shift.

    A candidate with too many sets falls to order 2, then loses its shift, then its second
    direction, and last falls to order 1. It may have 50,000 sets and 20 million sets × records,
    but 3,000 sets at order 3 or on a learned scale. Where a solver needs a column for each set, as
    in a monotone model, it may have 500, or 250 with shifted or negated attributes.

    Args:
        orders: The orders to try. By default up to 3, as far as they stay quick to fit.
        Cs: The values of C to try. By default seven half-decades that suit the features' size.
        scales: The scalings to try. By default each order has its own.
        orient: As in ``ChoquetClassifier``. By default it is chosen along with the scaling.
        cv: A number of stratified folds, a scikit-learn splitter, or a list of splits.
        random_state: Shuffles the folds.
        shift: As in ``ChoquetClassifier``. By default it is chosen too, unless ``orient`` is set.
        loss: By default "logistic". With a ``formulation``, ``norm``, ``edit`` or ``solver`` of
            your choice, it is the formulation's own.
        grid: A list of values to try for some of the builder's own ``parameters``.
        max_terms: The most masses. Each number up to it is tried, at orders up to 5.

    The other parameters and fitted attributes are those of ``ChoquetClassifier``.

    Attributes:
        best_params_: The chosen arguments of ``ChoquetClassifier``.
        slope_: The log-odds that a unit of score stands for.
        cv_results_: A DataFrame of the candidates, best first, with the Brier score as ``loss``.
            Its figures chose the model, so they flatter it: cross-validate this estimator for an
            honest score.
    """

    orders: Sequence[int | None] | None = None
    Cs: Sequence[float] | None = None
    scales: Sequence[str] | None = None
    orient: bool | str | None = None
    monotone: Any = False
    cv: Any = 5
    random_state: Any = 0
    solver: SolverChoice = None
    time_limit: float | None = None
    options: Mapping[str, Any] | None = None
    class_weight: Any = None
    missing: str = "error"
    shift: float | None = None
    formulation: str | Callable[..., Any] = "m2"
    norm: float | Norm = 2
    loss: str | Callable[..., Any] | None = None
    edit: Callable[[Any], Any] | None = None
    parameters: Mapping[str, Any] | None = None
    grid: Mapping[str, Sequence[Any]] | None = None
    max_terms: int | None = None
    ordered: bool = False

    def fit(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: Any = None
    ) -> Self:
        """Tune, then learn from all records. Those of one of the ``groups``, such as one patient's
        visits, are held out together.
        """
        return self._fit(X, y, sample_weight, groups)

    @available_if(_is_calibrated)
    def predict_proba(self, X: Any) -> Vector:
        """Each class's probability, calibrated on held-out records under the training weights.

        ``predict`` gives the likeliest class or, for ordered classes, one near the middle: with
        ``ordered=True`` the median.
        """
        scores, problems = self._scores(self._attributes(X)), self.binary_problems_
        probabilities = class_probabilities(problems, self.slope_ * scores)
        if problems.are_cuts:
            return probabilities
        return with_winner_first(probabilities, problems.votes(scores).argmax(axis=1))

    def _tuned(self, records: Records, groups: Any) -> ChoquetClassifier:
        orders, scales, given = (_listed(self, name) for name in ("orders", "scales", "Cs"))
        Cs = sorted(as_positive(C, "Each of Cs") for C in given)
        points = [
            {"parameters": {**(self.parameters or {}), **p}} for p in parameter_grid(self.grid)
        ]
        is_plain = (self.norm, self.loss, self.edit, self.solver) == (2, None, None, None)
        loss = {"loss": "logistic"} if is_plain and str(self.formulation).lower() == "m2" else {}
        problems, encoding = self._problems(records, groups), self.encoding_

        linear = self._model(order=1, **points[0], **loss)._learner(encoding)
        if not linear.trainer.takes("C"):
            self._refuse_unused(["Cs"], linear.trainer.name)
            Cs = [1.0]
        most = most_sets(len(records.distinct[0]), linear.may_be_wide(problems[0].records))
        models = [
            asdict(form) | point
            for form in candidates(self, orders, scales, len(encoding.attributes), most)
            for point in (points if self.grid else [{}])
        ]
        if problems := [problem for problem in problems if len(problem)]:
            tried: list[dict[str, Any]] = [
                model | row
                for model in models
                for row in cross_validate(
                    self._model(**model, **loss)._learner(encoding), Cs, problems
                )
            ]
            tried.sort(key=lambda row: row["loss"])
        else:  # too few records to hold any out
            tried = [models[0] | {"C": Cs[-1] if Cs else 1.0, "slope": 1.0}]
        self.cv_results_, self.slope_ = pd.DataFrame(tried), tried[0]["slope"]
        chosen = ("order", "C", "scale", "orient", "shift", "parameters", "max_terms")
        self.best_params_ = {name: tried[0][name] for name in chosen if name in tried[0]} | loss
        return self._model(**self.best_params_)

    def _model(self, **chosen: Any) -> ChoquetClassifier:
        return ChoquetClassifier(**{name: getattr(self, name) for name in _SHARED} | chosen)

    def _problems(self, records: Records, groups: Any) -> list[Folds]:
        """The folds of each binary problem that the candidates are compared on."""
        folds = Folds.of(records, self._splits(records, read_groups(groups, len(records))))
        labels = np.random.default_rng(0).permutation(list(self.binary_problems_))
        most = _MOST_SHORT_PROBLEMS if self.max_terms else _MOST_PROBLEMS
        return [folds.of_problem(label) for label in labels[:most]]

    def _splits(self, records: Records, groups: np.ndarray | None) -> list[Any]:
        if not isinstance(self.cv, Integral):
            with as_input_errors():
                splitter = check_cv(self.cv, records.y, classifier=True)
                if splits := list(splitter.split(records.F, records.y, groups)):
                    return splits
            raise InputError("cv gives no splits. A generator of them can be used only once.")
        if int(self.cv) < 2:
            raise InputError(f"cv must be at least 2 folds, not {self.cv}.")
        return stratified_splits(records.y, int(self.cv), self.random_state, groups)


def _listed(estimator: ChoquetClassifierCV, what: str) -> list[Any]:
    """The values that were given for a parameter, if any."""
    if (values := getattr(estimator, what)) is None:
        return []
    if np.ndim(values) != 1 or not len(values):
        raise InputError(f"{what} must be a list of the values to try, not {values!r}.")
    return values.tolist() if isinstance(values, np.ndarray) else list(values)
