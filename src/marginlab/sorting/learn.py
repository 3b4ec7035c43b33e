"""``learn_sorting``: weights and thresholds from graded examples, and the choice of C."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from marginlab.errors import InputError
from marginlab.files import name_key
from marginlab.preferences import (
    C_unit,
    DecisionProblem,
    InconsistentPreferences,
    ZeroWeights,
    check_problem,
    with_variant,
)
from marginlab.reduction import SolveOptions
from marginlab.solving import NotOptimal, Status, deadline_after, is_time_limit
from marginlab_models import GroupNorm, Norm, Rule, as_loss, as_norm, as_positive

from .examples import Example, Examples
from .instance import SortingInstance, SortingSpec
from .result import Sorting

#: With fewer examples than this, held-out ones say too little.
_ENOUGH_TO_HOLD_OUT = 50
_FOLDS = 5


def learn_sorting(
    problem: DecisionProblem,
    C: float | str | None = None,
    *,
    norm: float | str | Norm = 2,
    p: float = 1,
    loss: str | Rule | None = None,
    solver: str | None = None,
    time_limit: float | None = None,
    options: Mapping[str, Any] | None = None,
    edit: Callable[[Any], Any] | None = None,
    formulation: Callable[..., Any] | None = None,
    parameters: Mapping[str, Any] | None = None,
) -> Sorting:
    """The weights and thresholds that separate a problem's graded actions by the widest margin.

    The grades are numbers, higher better, or an ordered Categorical. Actions without one are
    assigned. Raises InconsistentPreferences, which names examples, if a hard margin has no model.

    Args:
        C: None gives every example its grade. A number is the price of falling short of the margin.
            "auto" takes the least power of ten that leaves examples the fewest grades off: from
            0.01 to 10⁴ in seeded 5-fold cross-validation or, with fewer than 50 examples, from 1 to
            10⁶ on the examples themselves.
        norm, p, loss, solver, options, edit: As in ``learn_weights``, but for the ramp loss.
        time_limit: Seconds for this call, and again for each result that is worked out later.
        formulation: A builder to call in place of ``ordered_margin``.
        parameters: Further keyword arguments of the builder, such as ``reach``.
    """
    check_problem(problem)
    examples, how = Examples.of(problem), SolveOptions(deadline_after(time_limit), solver, options)
    automatic = isinstance(C, str) and name_key(C) == "auto"
    fixed_C = None if C is None or automatic else as_positive(C, 'C (None, "auto" or a number)')
    if C is None and p != 1:
        raise InputError("p belongs to the soft margin, so give C as well.")
    spec = SortingSpec(as_norm(norm), fixed_C, p, formulation, edit, None, loss, parameters or {})
    as_loss(loss, p)  # refuses a wrong loss before any work
    if isinstance(spec.norm, GroupNorm):  # it must be told which weights each criterion has
        spec = replace(spec, norm=with_variant(problem, spec, False, None, "box")[1].norm)
    trials = None
    if automatic:
        trials = _grades_off_by_C(examples, spec, how)
        spec = replace(spec, C=float(trials.idxmin()))

    instance = SortingInstance(examples, spec, np.arange(len(examples.rows)))
    result = instance.solve(how)
    in_conflict = spec.C is None and result.solution.status is Status.INFEASIBLE
    if in_conflict and (conflict := examples.conflict(how.deadline)):
        raise InconsistentPreferences(conflict)
    result.solution.require_optimal("the sorting model")
    if np.abs(result.x) @ problem.feature_spans() < 1e-7 * min(spec.C or 1.0, 1.0):
        conflict = examples.conflict(how.deadline)
        if conflict and not isinstance(conflict[0], Example):  # the restrictions alone
            raise InconsistentPreferences(conflict)
        raise ZeroWeights(
            "The best weights are all zero, so they sort nothing. Raise C, or check `minimize` "
            "and the order of the grades."
        )
    return Sorting(instance, result, trials, time_limit)


def _grades_off_by_C(examples: Examples, spec: SortingSpec, how: SolveOptions) -> pd.Series:
    """For each C, the mean number of grades by which an example's assignment is off."""
    problem, level, count = examples.problem, examples.level, len(examples.level)
    if count < _ENOUGH_TO_HOLD_OUT:
        name, powers, splits = "grades off", range(7), [(np.arange(count), np.arange(count))]
    else:
        # Dealing the examples out grade by grade gives each fold its share of each.
        dealt = np.lexsort([np.random.default_rng(0).permutation(count), level])
        folds = (dealt[k::_FOLDS] for k in range(_FOLDS))
        splits = [(np.delete(np.arange(count), test), test) for test in folds]
        splits = [(train, test) for train, test in splits if np.ptp(level[train])]
        name, powers = "grades off, held out", range(-2, 5)

    def off(C: float, train: np.ndarray, test: np.ndarray) -> np.ndarray:
        instance = SortingInstance(examples, replace(spec, C=C), train)
        result = instance.solve(how)
        result.solution.require_optimal(f"the sorting model at C = {C:g}")
        assigned = instance.rule(result).assign(problem.midpoints[examples.rows[test]])
        return np.abs(assigned - level[test])

    means: dict[float, float] = {}
    for C in (C_unit(problem, spec.norm) * 10.0**power for power in powers):
        try:
            means[C] = np.concatenate([off(C, *split) for split in splits]).mean()
        except NotOptimal as error:
            # The largest C can fail numerically; the others still count.
            if not means or is_time_limit(error):
                raise
        if means.get(C) == 0:
            break
    return pd.Series(means, name=name).rename_axis("C")
