"""``learn_weights``: solve a decision problem's margin model, and refuse a doubtful answer."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from marginlab.errors import InputError, MarginlabError
from marginlab.files import name_key
from marginlab.reduction import Solving
from marginlab.solving import TOLERANCE, Indices, NotOptimal, Status, Vector, deadline_after
from marginlab_models import Lq, Norm, Rule, as_loss, as_norm
from marginlab_models.data import as_positive

from .assemble import Instance, Recipe
from .fit import WeightsFit
from .irreducible import InconsistentPreferences, irreducible_conflict
from .problem import DecisionProblem
from .validation import choose


class ZeroWeights(MarginlabError):
    """The best weights are all zero, so they rank nothing."""


def learn_weights(
    problem: DecisionProblem,
    norm: float | Norm = 2,
    C: float | str | None = None,
    p: float = 1,
    solver: str | None = None,
    time_limit: float | None = None,
    options: Mapping[str, Any] | None = None,
    edit: Callable[[Any], Any] | None = None,
    edit_weights: Callable[[Any], Any] | None = None,
    formulation: Callable[..., Any] | None = None,
    *,
    loss: str | Rule | None = None,
    parameters: Mapping[str, Any] | None = None,
    grid: Mapping[str, Sequence[Any]] | None = None,
) -> WeightsFit:
    """The weights that honour the statements with the widest margin.

    Args:
        norm: The norm on the weights: a number of at least 1, ``math.inf`` or a Norm.
        C: None holds every statement. A number is the price of falling short of the margin, and
            "auto" chooses one.
        p: The power of each shortfall under a soft margin.
        solver, options: As in ``solve``.
        time_limit: Seconds for the whole call.
        edit: Called with the model before it is solved, to change anything. Rows are still
            reduced, unless it reads or changes them.
        edit_weights: Called with a block that has only ``w``, to add variables and constraints.
        formulation: A builder to call in place of ``hard_margin`` or ``soft_margin``.
        loss: What a preference costs under a soft margin: "hinge", "huber", "logistic", or a rule
            ``(row, lead)`` of your own.
        parameters: Further keyword arguments of the builder.
        grid: A list of values for some of those. The best are chosen as ``C="auto"`` chooses C.
    """
    require_problem(problem)
    how, p = Solving(deadline_after(time_limit), solver, options), as_positive(p, "p", 1)
    automatic = isinstance(C, str) and name_key(C) == "auto"
    cost = None if C is None or automatic else as_positive(C, 'C (None, "auto" or a number)')
    as_loss(loss, p)
    if C is None and (p != 1 or (loss is not None and formulation is None)):
        raise InputError(
            f"{'p' if p != 1 else 'loss'} belongs to the soft margin, so give C as well."
        )
    own = {} if parameters is None else parameters
    recipe = Recipe(as_norm(norm), cost, p, formulation, edit, edit_weights, loss, own)

    def weights_for(candidate: Recipe, chosen: Indices | None) -> Vector:
        result = Instance(problem, candidate, chosen).solve(how)
        result.solution.require_optimal(f"the model ({candidate})")
        return result.x

    trials = None
    if automatic or grid:
        recipe, trials = choose(problem, recipe, automatic, grid, weights_for)
    instance = Instance(problem, recipe)
    fit = WeightsFit(instance, instance.solve(how), trials, automatic)
    _require_sound(fit, how.deadline)
    return fit


def require_problem(problem: Any) -> None:
    if not isinstance(problem, DecisionProblem):
        raise InputError(f"Expected a DecisionProblem, not {type(problem).__name__}.")


def _require_sound(fit: WeightsFit, deadline: float) -> None:
    solution, result = fit.solution, fit.result
    if solution.status is not Status.INFEASIBLE:
        solution.require_optimal("the weights' model")
    if solution.status is Status.INFEASIBLE or fit.is_zero():
        # A soft margin can give way on every statement, but not on a restriction.
        families = fit.instance.families if fit.C is None else []
        if conflict := irreducible_conflict(fit.problem, families, deadline, result):
            raise InconsistentPreferences(conflict)
        if solution.status is Status.INFEASIBLE:
            cause = "Your edit or formulation makes" if not fit.recipe.plain else "Rounding makes"
            raise NotOptimal(f"{cause} the model infeasible; the statements agree.", solution)
        raise ZeroWeights(_why_zero(fit))

    norm = fit.recipe.norm
    if not isinstance(norm, Lq) and fit.recipe.formulation is fit.recipe.edit is None:
        modelled, called = result.model.penalty(), fit.norm_value**norm.degree
        if abs(modelled - called) > 1e-4 * max(modelled, called) + TOLERANCE * abs(
            solution.objective or 0
        ):
            raise InputError(
                f"{type(norm).__name__} disagrees with itself: at the optimum its penalty is "
                f"{modelled:.6g}, but its value to the power `degree` is {called:.6g}."
            )

    # Near 0 the solver layer measures gaps absolutely, but these objectives are never 0.
    objective, bound = solution.objective, solution.bound
    if (
        fit.recipe.plain
        and fit.recipe.loss is None
        and objective
        and objective - (bound or objective) > TOLERANCE * objective * 10
    ):
        raise NotOptimal(
            "The optimum is lost in rounding, because C or the scores' units are extreme. "
            'Use a smaller C, or scale="range".',
            solution,
        )


def _why_zero(fit: WeightsFit) -> str:
    total = sum(rows.total.rows for rows in fit.instance.tables[0].parts)
    against = [
        str(n) for n, t in zip(fit.problem.encoding.names, np.ravel(total), strict=True) if t < 0
    ]
    if np.max(total) <= 0 and against:
        cause = (
            f"the preferred actions score lower on {', '.join(against[:12])}. If less is better "
            "there, list those criteria under `minimize`"
        )
    elif np.max(total) <= 0:
        cause = "the preferences cancel out, or compare actions with equal scores"
    elif fit.C is None and fit.solution.compiled and fit.solution.compiled.sense < 0:
        cause = "no weights that your edit allows honour every statement"
    elif fit.recipe.edit or fit.recipe.formulation or fit.C is None:
        cause = "your edit or formulation gives them no reason to be anything else"
    else:
        cause = (
            f"at C = {fit.C:g} no admissible weights gain more than they cost. Raise C, or check "
            "`minimize`, the restrictions and the indifferences"
        )
    return f"The best weights are all zero, so they rank nothing: {cause}."
