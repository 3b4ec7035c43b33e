"""Fits that are refused, each with its cause: no weights, zero weights, or a doubtful optimum."""

from typing import Any

import numpy as np

from marginlab.errors import InputError, MarginlabError
from marginlab.reduction import SolveOptions
from marginlab.solving import TOLERANCE, NotOptimal, Status
from marginlab_models import Lq

from ..conflicts.irreducible import InconsistentPreferences, irreducible_conflict
from ..conflicts.simple import criteria_values
from ..values.criteria import Criteria
from .fit import WeightsFit


class ZeroWeights(MarginlabError):
    """The best weights are all zero, so they rank nothing."""


def check_fit(fit: WeightsFit, how: SolveOptions) -> None:
    solution = fit.solution
    if solution.status is Status.INFEASIBLE:
        _raise_any_conflict(fit, how)
        cause = "Rounding" if fit.spec.plain else "Your edit or formulation"
        cause = "The ellipsoids' size" if fit.problem.compares_midpoints else cause
        raise NotOptimal(f"{cause} makes the model infeasible; the statements agree.", solution)
    how.require(solution, "the weights' model")
    if fit.is_zero():
        if solution.status is Status.LIMIT:
            raise NotOptimal(f"The search stopped at weights of 0: {solution.message}", solution)
        _raise_any_conflict(fit, how)
        raise ZeroWeights(_why_zero(fit))
    if solution.status is Status.OPTIMAL:
        _check_own_norm(fit)
        _check_relative_gap(fit)


def _raise_any_conflict(fit: WeightsFit, how: SolveOptions) -> None:
    # A soft margin can give way on every statement, but not on a restriction.
    families = fit.instance.families if fit.C is None else []
    if conflict := irreducible_conflict(fit.problem, families, how.deadline, fit.result):
        raise InconsistentPreferences(conflict)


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
