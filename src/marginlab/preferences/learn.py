"""``learn_weights``: solve a decision problem's margin model, and refuse a doubtful answer."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from marginlab.errors import InputError
from marginlab.files import name_key
from marginlab.reduction import SolveOptions
from marginlab.solving import SolverChoice, as_gap, deadline_after, limited_to
from marginlab_models import Norm, Rule, as_loss, as_norm, as_positive

from .fits.checks import check_fit
from .fits.fit import WeightsFit
from .margin_models.instance import ModelInstance
from .margin_models.spec import ModelSpec
from .margin_models.variants import is_ramp, with_variant
from .problems.problem import DecisionProblem, check_problem
from .validation import cross_validate


def learn_weights(
    problem: DecisionProblem,
    norm: float | str | Norm = 2,
    C: float | str | None = None,
    p: float = 1,
    solver: SolverChoice = None,
    time_limit: float | None = None,
    options: Mapping[str, Any] | None = None,
    edit: Callable[[Any], Any] | None = None,
    edit_weights: Callable[[Any], Any] | None = None,
    formulation: Callable[..., Any] | None = None,
    *,
    loss: str | Rule | None = None,
    parameters: Mapping[str, Any] | None = None,
    grid: Mapping[str, Sequence[Any]] | None = None,
    max_criteria: int | None = None,
    uncertainty: str = "box",
    gap: float | None = None,
    accept_limit: bool = False,
) -> WeightsFit:
    """The weights that honour the statements with the widest margin.

    Raises InconsistentPreferences if a hard margin has none, and ZeroWeights if all are zero, most
    often because a criterion has the wrong direction.

    Args:
        norm: The norm on the weights: a number of at least 1, ``math.inf``, "group" (see
            GroupNorm) or a Norm.
        C: None holds every statement. A number is the price of falling short of the margin, and
            "auto" chooses one. From 50 judgements, that is the power of ten from 0.01 to 10⁴ that
            gets most preferences right in seeded 5-fold cross-validation, which holds out whole
            respondents or choice sets. With fewer, it is the one from 1 to 10⁸ that gets most of
            them right, and the least that leaves no more shortfall.
        p: The power of each shortfall under a soft margin.
        solver, options: As in ``solve``.
        time_limit: Seconds for the whole call; an hour by default.
        edit: Called with the model before it is solved, to change anything. Rows are still
            reduced, unless it reads or changes them.
        edit_weights: Called with a block that has only ``w``, to add variables and constraints.
        formulation: A builder to call in place of ``hard_margin`` or ``soft_margin``.
        loss: What a preference costs under a soft margin: "hinge", "huber", "logistic", "ramp"
            (an integer model), or a rule ``(row, lead)`` of your own.
        parameters: Further keyword arguments of the builder.
        grid: A list of values for some of those. The best are chosen as ``C="auto"`` chooses C.
        max_criteria: With C, give weight to at most this many criteria. It is an integer model.
        uncertainty: Where an action's interval scores may lie: anywhere in their "box", or in the
            "ellipsoid" inside it. Under that, the leads that are shown are those of the midpoints.
        gap: Stop an integer model's search at this relative gap, such as 0.01.
        accept_limit: If that search runs out of time, take its best weights. Either way
            ``solution`` then has the status "limit", and states the gap.
    """
    check_problem(problem)
    how = SolveOptions(deadline_after(time_limit), solver, options, as_gap(gap), accept_limit)
    choose_C = isinstance(C, str) and name_key(C) == "auto"
    spec = ModelSpec(
        norm=as_norm(norm),
        C=None if C is None or choose_C else as_positive(C, 'C (None, "auto" or a number)'),
        p=as_positive(p, "p", 1),
        formulation=formulation,
        edit=edit,
        edit_weights=edit_weights,
        loss=loss,
        parameters={} if parameters is None else parameters,
    )
    as_loss("hinge" if is_ramp(loss) else loss, spec.p)  # refuses a wrong loss before any work
    if C is None and (spec.p != 1 or (loss is not None and formulation is None)):
        stray = "p" if spec.p != 1 else "loss"
        raise InputError(f"{stray} belongs to the soft margin, so give C as well.")
    problem, spec = with_variant(problem, spec, C is not None, max_criteria, uncertainty)

    trials = None
    if choose_C or grid:
        with limited_to(time_limit):
            spec, trials = cross_validate(problem, spec, choose_C, grid, how)
    instance = ModelInstance(problem, spec)
    result = instance.solve(how)  # builds the Pyomo model, and solves it
    fit = WeightsFit(instance, result, trials, choose_C)
    check_fit(fit, how)
    return fit
