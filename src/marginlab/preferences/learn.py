"""``learn_weights``: solve a decision problem's margin model, and refuse a doubtful answer."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from marginlab.errors import InputError, MarginlabError
from marginlab.files import fold
from marginlab.solving import (
    TOLERANCE,
    NotOptimal,
    Status,
    deadline_after,
    paused_collector,
    seconds_until,
)
from marginlab.solving.reduction.engine import solve_rows
from marginlab.solving.reduction.row_model import Result, RowModel
from marginlab_models import Lq, Norm, as_norm, max_margin
from marginlab_models.data import as_positive

from .assemble import Recipe, row_model
from .choose_cost import choose_cost
from .fit import WeightsFit
from .irreducible import InconsistentPreferences, irreducible_conflict
from .problem import DecisionProblem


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
) -> WeightsFit:
    """The weights that honour the statements with the widest margin.

    Args:
        norm: The norm on the weights: a number of at least 1, ``math.inf`` or a Norm.
        C: None holds every statement. A number is the price of falling short of the margin, and
            "auto" chooses one.
        p: The power of each shortfall under a soft margin.
        solver, options: As in ``solve``.
        time_limit: Seconds for the whole call.
        edit: Called with the whole model before it is solved, to change anything.
        edit_weights: Called with a block that has only ``w``, to add variables and constraints.
            Unlike ``edit``, it keeps row reduction.
        formulation: A builder to call in place of ``hard_margin`` or ``soft_margin``.
    """
    if not isinstance(problem, DecisionProblem):
        raise InputError(f"Expected a DecisionProblem, not {type(problem).__name__}.")
    deadline = deadline_after(time_limit)
    recipe = Recipe(as_norm(norm), None, as_positive(p, "p", 1), formulation, edit, edit_weights)

    def solved(instance: DecisionProblem, cost: float | None) -> tuple[RowModel, Result]:
        rows = row_model(instance, replace(recipe, C=cost))
        reduce = replace(recipe, C=cost).reducible
        return rows, solve_rows(
            rows, solver, time_limit=seconds_until(deadline), options=options, reduce=reduce
        )

    def weights_for(instance: DecisionProblem, cost: float) -> np.ndarray:
        result = solved(instance, cost)[1]
        result.solution.require_optimal(f"the soft margin at C = {cost:g}")
        return result.x

    trials = None
    if isinstance(C, str) and fold(C) == "auto":
        C, trials = choose_cost(problem, recipe.norm, weights_for)
    elif C is not None:
        C = as_positive(C, 'C (None, "auto" or a number)')
    elif p != 1:
        raise InputError("p belongs to the soft margin, so give C as well.")

    with paused_collector():
        rows, result = solved(problem, C)
    fit = WeightsFit(problem, replace(recipe, C=C), rows, result, trials)
    _require_sound(fit, result, deadline)
    return fit


def _require_sound(fit: WeightsFit, result: Result, deadline: float) -> None:
    solution, soft = result.solution, fit.C is not None
    if solution.status is not Status.INFEASIBLE:
        solution.require_optimal("the weights' model")
    if solution.status is Status.INFEASIBLE or fit.is_zero():
        # A soft margin can give way on every statement, but not on a restriction.
        if conflict := irreducible_conflict(fit.problem, [] if soft else result.batches, deadline):
            raise InconsistentPreferences(conflict)
        if solution.status is Status.INFEASIBLE:
            cause = "Your edit or formulation makes" if not fit.recipe.plain else "Rounding makes"
            raise NotOptimal(f"{cause} the model infeasible; the statements agree.", solution)
        raise ZeroWeights(_why_zero(fit))

    norm = fit.recipe.norm
    if not isinstance(norm, Lq) and fit.recipe.reducible:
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
        and objective
        and objective - (bound or objective) > TOLERANCE * objective * 10
    ):
        raise NotOptimal(
            "The optimum is lost in rounding, because C or the scores' units are extreme. "
            'Use a smaller C, or scale="range".',
            solution,
        )


def _why_zero(fit: WeightsFit) -> str:
    pull = sum(rows.total.rows for rows in fit.rows.families if not rows.two_sided)
    against = [
        str(n) for n, t in zip(fit.problem.encoding.names, np.ravel(pull), strict=True) if t < 0
    ]
    if np.max(pull) <= 0 and against:
        cause = (
            f"the preferred actions score lower on {', '.join(against[:12])}. If less is better "
            "there, list those criteria under `minimize`"
        )
    elif np.max(pull) <= 0:
        cause = "the preferences cancel out, or compare actions with equal scores"
    elif fit.recipe.builder is max_margin:
        cause = "no weights that your edit allows honour every statement"
    elif fit.recipe.edit or fit.recipe.formulation or fit.C is None:
        cause = "your edit or formulation gives them no reason to be anything else"
    else:
        cause = (
            f"at C = {fit.C:g} no admissible weights gain more than they cost. Raise C, or check "
            "`minimize`, the restrictions and the indifferences"
        )
    return f"The best weights are all zero, so they rank nothing: {cause}."
