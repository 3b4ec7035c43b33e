"""``learn_weights``: solve a decision problem's margin model, and refuse a doubtful answer."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from marginlab.errors import InputError, MarginlabError
from marginlab.files import name_key
from marginlab.reduction import SolveOptions
from marginlab.solving import TOLERANCE, NotOptimal, SolverChoice, Status, as_gap, deadline_after
from marginlab_models import Lq, Norm, Rule, as_loss, as_norm, as_positive

from .conflicts.irreducible import InconsistentPreferences, irreducible_conflict
from .conflicts.simple import criteria_values
from .fits.fit import WeightsFit
from .margin_models.instance import ModelInstance, ModelSpec
from .margin_models.variants import is_ramp, with_variant
from .problems.problem import DecisionProblem, check_problem
from .time_limit import limited_to
from .validation import cross_validate
from .values.criteria import Criteria


class ZeroWeights(MarginlabError):
    """The best weights are all zero, so they rank nothing."""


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
    p = as_positive(p, "p", 1)
    automatic = isinstance(C, str) and name_key(C) == "auto"
    fixed_C = None if C is None or automatic else as_positive(C, 'C (None, "auto" or a number)')
    as_loss("hinge" if is_ramp(loss) else loss, p)  # refuses a wrong loss before any work
    if C is None and (p != 1 or (loss is not None and formulation is None)):
        raise InputError(
            f"{'p' if p != 1 else 'loss'} belongs to the soft margin, so give C as well."
        )
    own = {} if parameters is None else parameters
    spec = ModelSpec(as_norm(norm), fixed_C, p, formulation, edit, edit_weights, loss, own)
    if loss or max_criteria is not None or uncertainty != "box" or not isinstance(spec.norm, Lq):
        problem, spec = with_variant(problem, spec, C is not None, max_criteria, uncertainty)

    trials = None
    if automatic or grid:
        with limited_to(time_limit):
            spec, trials = cross_validate(problem, spec, automatic, grid, how)
    instance = ModelInstance(problem, spec)
    fit = WeightsFit(instance, instance.solve(how), trials, automatic)
    _check_nonzero_optimum(fit, how)
    if fit.solution.status is Status.OPTIMAL:
        _check_own_norm(fit)
        _check_relative_gap(fit)
    return fit


def _check_nonzero_optimum(fit: WeightsFit, how: SolveOptions) -> None:
    solution = fit.solution
    if solution.status is not Status.INFEASIBLE:
        how.require(solution, "the weights' model")
    if solution.status is Status.LIMIT and fit.is_zero():
        raise NotOptimal(f"The search stopped at weights of 0: {solution.message}", solution)
    if solution.status is Status.INFEASIBLE or fit.is_zero():
        # A soft margin can give way on every statement, but not on a restriction.
        families = fit.instance.families if fit.C is None else []
        if conflict := irreducible_conflict(fit.problem, families, how.deadline, fit.result):
            raise InconsistentPreferences(conflict)
        if solution.status is Status.INFEASIBLE:
            cause = "Your edit or formulation makes" if not fit.spec.plain else "Rounding makes"
            cause = "The ellipsoids' size makes" if fit.problem.compares_midpoints else cause
            raise NotOptimal(f"{cause} the model infeasible; the statements agree.", solution)
        raise ZeroWeights(_why_zero(fit))


def _check_own_norm(fit: WeightsFit) -> None:
    """A user's norm is written twice, as a model and as a function, and the two must agree."""
    norm = fit.spec.norm
    if not isinstance(norm, Lq) and fit.spec.formulation is fit.spec.edit is None:
        modelled, called = fit.result.model.penalty(), fit.norm_value**norm.degree
        tolerance = 1e-4 * max(modelled, called) + TOLERANCE * abs(fit.solution.objective or 0)
        if abs(modelled - called) > tolerance:
            raise InputError(
                f"{type(norm).__name__} disagrees with itself: at the optimum its penalty is "
                f"{modelled:.6g}, but its value to the power `degree` is {called:.6g}."
            )


def _check_relative_gap(fit: WeightsFit) -> None:
    """Near 0 the solver layer measures gaps absolutely, but our own objectives are never 0."""
    objective, bound = fit.solution.objective, fit.solution.bound
    ours = fit.spec.plain and fit.spec.loss is None
    if ours and objective and objective - (bound or objective) > 10 * TOLERANCE * objective:
        raise NotOptimal(
            "The optimum is lost in rounding, because C or the scores' units are extreme. "
            'Use a smaller C, or scale="range".',
            fit.solution,
        )


def _advice_on_directions(against: list[Any], criteria: Criteria) -> str:
    advice: dict[str, list[str]] = {}
    for name in against[:12]:
        if name in criteria.minimized:
            text = "score higher on {}. If more is better there, stop minimising those"
        elif name in criteria.levels:
            text = "have earlier levels of {}. List the levels worst first"
        else:
            text = "score lower on {}. If less is better there, list those under `minimize`"
        advice.setdefault(text, []).append(str(name))
    sentences = (text.format(", ".join(names)) for text, names in advice.items())
    return "the preferred actions " + ". They ".join(sentences)


def _why_zero(fit: WeightsFit) -> str:
    criteria, values = fit.problem.criteria, criteria_values(fit.problem)
    families = fit.problem.statements.families(values, values, soft=False, weighted=True)
    total = sum(rows.total.rows for rows in families if not rows.two_sided)
    against = [name for name, t in zip(criteria.names, np.ravel(total), strict=False) if t < 0]
    if np.max(total) <= 0 and against:
        cause = _advice_on_directions(against, criteria)
    elif np.max(total) <= 0:
        cause = "the preferences cancel out, or compare actions with equal scores"
    elif fit.C is None and fit.solution.compiled and fit.solution.compiled.sense < 0:
        cause = "no weights that your edit allows honour every statement"
    elif fit.spec.edit or fit.spec.formulation or fit.C is None:
        cause = "your edit or formulation gives them no reason to be anything else"
    else:
        cause = (
            f"at C = {fit.C:g} no admissible weights gain more than they cost. Raise C, or check "
            "`minimize`, the restrictions and the indifferences"
        )
    return f"The best weights are all zero, so they rank nothing: {cause}."
