"""``DeviationClassifier``: the linear baselines MMD, MSD, MCLP and MCQP."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from marginlab.errors import InputError
from marginlab.measures import Measure
from marginlab.reduction import Builder, Result
from marginlab.solving import TOLERANCE, NotOptimal, SolverChoice, Status
from marginlab_models import Matrix, as_critical_value, mclp, mcqp, mmd, mobius_sets, msd

from .base import Learner, MarginClassifier
from .data.encoding import TableEncoding
from .data.records import Records
from .rules.decision_rule import DecisionRule
from .rules.scaling import Scaling, fit_scaling
from .training.trainer import Trainer, minimised

FORMULATIONS: dict[str, Builder] = {"mmd": mmd, "msd": msd, "mclp": mclp, "mcqp": mcqp}

_PARAMETERS = ("beta_max", "alpha_min", "alpha_weight", "beta_weight")


@dataclass(eq=False, repr=False)
class DeviationClassifier(MarginClassifier):
    """Compare a weighted sum w·f with a given critical value.

    The sign of b decides which class holds the origin. So the model is solved with b and with −b,
    and the better optimum is kept.

    Where some w would put every record on the boundary, as a constant or text column allows, the
    origin moves to the records' mean. MCLP and MCQP reward distance, which tilts the boundary into
    a class, so they have scikit-learn's ``poor_score`` tag.

    Args:
        formulation: "mmd" (for separable classes), "msd", "mclp", "mcqp", or your own builder. That
            is called like ``msd``, and must have ``model.w``.
        b: The critical value, up to its sign.
        beta_max: β*, in MMD and MCLP.
        alpha_min: α*, in MSD.
        alpha_weight, beta_weight: Wα and Wβ, in MCQP.

    The other parameters and the fitted attributes are those of ``ChoquetClassifier``. The measure
    is additive, so ``shapley_`` holds the weights w.
    """

    formulation: str | Callable[..., Any] = "msd"
    b: float = 1.0
    beta_max: float = 10.0
    alpha_min: float = 0.0
    alpha_weight: float = 1.0
    beta_weight: float = 0.1
    scale: str = "range"
    solver: SolverChoice = None
    time_limit: float | None = None
    options: Mapping[str, Any] | None = None
    edit: Callable[[Any], Any] | None = None
    class_weight: Any = None
    missing: str = "error"
    parameters: Mapping[str, Any] | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # Their reward for distance tilts the boundary into a class, however much that class weighs.
        tags.classifier_tags.poor_score = self.formulation in ("mclp", "mcqp")
        return tags

    def _learner(self, encoding: TableEncoding) -> Learner:
        trainer, size = Trainer(self, FORMULATIONS), abs(as_critical_value(self.b))
        self._refuse_unused([name for name in _PARAMETERS if not trainer.takes(name)], trainer.name)
        if not trainer.takes("b"):
            raise InputError(f"{trainer.name} must take the critical value as a parameter b.")
        parameters = {name: getattr(self, name) for name in _PARAMETERS}
        names = encoding.attributes

        def learn(sides: Records) -> tuple[DecisionRule, Result]:
            part = sides.taking_part
            scaling = _centred_if_degenerate(
                fit_scaling(self.scale, sides, np.zeros(len(names)), False), part
            )
            X = Matrix(scaling(part.F), names)
            # The first puts the origin on the larger side, and wins if nothing else decides.
            optima = {
                b: trainer.solve(X, part, "w", shortest=True, b=b, **parameters)
                for b in (-size * sides.larger_side, size * sides.larger_side)
            }
            b = _better_sign(optima, trainer)
            measure = Measure(mobius_sets(names, 1), optima[b].x, mobius=True)
            return DecisionRule(scaling, measure, b, sides.larger_side), optima[b]

        return learn


def _centred_if_degenerate(scaling: Scaling, records: Records) -> Scaling:
    """Move the origin to the mean if some w has w·f = b on every record.

    A constant column does that, and so do a text column's 0/1 attributes. Every record would then
    lie on the boundary, with no deviation and no meaning.
    """
    F, ones = scaling(records.F), np.ones(len(records))
    if not np.allclose(F @ np.linalg.lstsq(F, ones)[0], 1.0, atol=1e-6):
        return scaling
    mean = np.average(F, axis=0, weights=records.weights)
    return replace(scaling, centre=scaling.centre + mean * scaling.divisor)


def _better_sign(optima: dict[float, Result], trainer: Trainer) -> float:
    """The b with the better objective or, where they are equal, with the shorter weights."""
    feasible = {b: o for b, o in optima.items() if o.solution.status is not Status.INFEASIBLE}
    if not feasible:
        hint = " A model without slacks needs classes that a hyperplane separates: use 'msd'."
        solution = next(iter(optima.values())).solution
        raise NotOptimal(f"{trainer.name} is infeasible with either sign of b.{hint}", solution)
    keys: dict[float, tuple[Any, Any]] = {
        b: (minimised(optimum.solution.require_optimal(trainer.name)), optimum.x @ optimum.x)
        for b, optimum in feasible.items()
    }
    first, last = next(iter(keys)), next(reversed(keys))  # the same, if only one is feasible
    for ours, theirs in zip(keys[first], keys[last], strict=True):
        if not np.isclose(ours, theirs, rtol=TOLERANCE, atol=1e-9):
            return first if ours < theirs else last
    return first
