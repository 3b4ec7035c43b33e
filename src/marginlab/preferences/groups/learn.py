"""``learn_group``: each respondent's weights, learned together with a consensus."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from marginlab.errors import InputError, LimitError
from marginlab.files import match_names
from marginlab.reduction import SolveOptions, solve_model
from marginlab.solving import Vector, apply_edit, deadline_after, limited_to
from marginlab_models import Cone, Matrix, Rule, as_loss, as_positive, group_margin

from ..conflicts.irreducible import InconsistentPreferences, irreducible_conflict
from ..fits.checks import ZeroWeights
from ..problems.problem import DecisionProblem, check_problem
from .fit import GroupFit
from .heterogeneity import Heterogeneity, learn_heterogeneity

#: Each respondent has a matrix with a row and a column for each weight.
MAX_GROUP_TERMS = 20_000_000


def survey_C(problem: DecisionProblem) -> float:
    """A C at which the norm only keeps the weights finite where some explain every choice."""
    return 1000.0 if problem.scale == "range" else 1000.0 / problem.feature_spans().min() ** 2


def learn_group(
    problem: DecisionProblem,
    *,
    loss: str | Rule = "logistic",
    C: float | None = None,
    S: Any = None,
    solver: str | None = None,
    time_limit: float | None = None,
    options: Mapping[str, Any] | None = None,
    edit: Callable[[Any], Any] | None = None,
    formulation: Callable[..., Any] | None = None,
) -> GroupFit:
    """Solve ``group_margin``. Directions and restrictions hold for every respondent.

    How far people differ, and in which directions, is learned first, under a hierarchical logit
    model. That also weighs each pair of a choice set, by the chance that the choice falls on one of
    its two offers. So with the logistic loss, whole sets follow a multinomial logit.

    Args:
        problem: One that names its respondents, as from ``choice_problem``.
        loss: "logistic", "hinge", "huber", or a rule ``(row, lead)`` of your own.
        C: The price of the loss. By default it is 1000 on scaled criteria, which hardly restrains
            the consensus.
        S: As in ``group_margin``, in place of the learned one, which is ``group.S``.
        solver, options, time_limit, edit: As in ``learn_weights``.
        formulation: A builder to call in place of ``group_margin``.
    """
    check_problem(problem)
    _check_group(problem)
    how = SolveOptions(deadline_after(time_limit), solver, options)
    as_loss(loss)  # refuses a wrong loss before any work
    C = survey_C(problem) if C is None else as_positive(C, "C")
    if conflict := irreducible_conflict(problem, [], how.deadline):
        raise InconsistentPreferences(conflict)

    said, names = problem.statements, problem.encoding.names
    D = problem.features.lower[said.pairs[:, 0]] - problem.features.upper[said.pairs[:, 1]]
    E = problem.midpoints[said.ties[:, 0]] - problem.midpoints[said.ties[:, 1]]
    # Somebody who stands for many people has not made their choices more often.
    times = _times(None if said.has_sampling_weights else said.pair_weights, len(D))
    with limited_to(time_limit):
        logit = _heterogeneity(problem, D, E, times, C)
    settings: dict[str, Any] = {"loss": loss, "C": C, "S": S, "solver": solver, "options": options}
    refit = partial(
        learn_group, time_limit=time_limit, edit=edit, formulation=formulation, **settings
    )

    S = _by_name(2 / C * logit.covariance if S is None else S, names)
    labels, frame = said.respondents, pd.DataFrame(D, columns=list(names), copy=False)
    arguments = {"C": C, "S": S, "cone": _cone(problem), "loss": loss}
    arguments["row_weights"] = logit.pair_chances[: len(D)] * times
    if len(E):
        arguments["indifferent"] = Matrix(E, names)
        arguments["indifferent_weights"] = said.tie_weights
        arguments["indifferent_respondents"] = labels[said.tie_people]
    builder = partial(formulation or group_margin, frame, labels[said.pair_people], **arguments)
    # Respondents who stated nothing have no weights in the model.
    people = np.unique(np.r_[said.pair_people, said.tie_people])
    members = [(i, j) for i in labels[people].tolist() for j in names]
    build = partial(_build, builder, members, logit.weights[people], edit)
    result = solve_model(build, lambda model, _: (model.w, members), how)
    result.solution.require_optimal("the group's model")

    consensus = np.array([result.model.consensus.w[j].value for j in names], float)
    W = np.tile(consensus, (len(labels), 1))
    W[people] = result.x.reshape(len(people), -1)
    if not (np.abs(W) @ np.abs(D).max(axis=0)).max() > 1e-6:
        raise ZeroWeights(
            "Every respondent's weights are all zero. Check the criteria's directions."
        )
    return GroupFit(problem, result, W, consensus, S, logit.weights, refit)


def _build(builder: Callable[[], Any], members: list[Any], start: Vector, edit: Any, _: Any) -> Any:
    model = builder()
    for member, value in zip(members, start.ravel().tolist(), strict=True):
        if model.w[member].value is None:  # a start for Newton's method
            model.w[member].set_value(value, skip_validation=True)
    if edit is not None:
        apply_edit(edit, model)
    return model


def _check_group(problem: DecisionProblem) -> None:
    said = problem.statements
    if said.respondents is None or said.orders or not len(said.pairs):
        raise InputError(
            "learn_group needs preferences that each name their respondent. Give `respondent` to "
            "choice_problem, or a column 'respondent' beside the pairs. A lone ranking or grades "
            "name nobody."
        )
    people, width = len(said.respondents), len(problem.encoding.names)
    if max(people * width, len(said.pairs)) * width > MAX_GROUP_TERMS:
        raise LimitError(
            f"{people:,} respondents with {width:,} weights and {len(said.pairs):,} pairs are too "
            f"many. Respondents × weights² and pairs × weights may be {MAX_GROUP_TERMS:,}."
        )


def _times(weights: Vector | None, count: int) -> Vector:
    return np.ones(count) if weights is None else weights


def _by_name(S: Any, names: Any) -> pd.DataFrame:
    S = S if np.ndim(S) else S * np.eye(len(names))
    if np.shape(S) != (len(names), len(names)):
        raise InputError(f"S must have a row and a column for each of the {len(names)} weights.")
    if not isinstance(S, pd.DataFrame):
        return pd.DataFrame(S, names, names)
    return S.loc[match_names(names, S.index, "weight"), match_names(names, S.columns, "weight")]


def _heterogeneity(
    problem: DecisionProblem, D: Vector, E: Vector, times: Vector, C: float
) -> Heterogeneity:
    """Over the weights that are not held at 0. An indifference is a choice each way."""
    said, encoding = problem.statements, problem.encoding
    used = np.array([name not in encoding.cone.zero_names for name in encoding.names])
    tie_times = _times(said.tie_weights, len(E))
    found = learn_heterogeneity(
        np.vstack([D, E, -E])[:, used],
        np.r_[said.choices, said.choices.max() + 1 + np.arange(2 * len(E))],
        np.r_[said.pair_people, said.tie_people, said.tie_people],
        np.r_[times, tie_times, tie_times],
        C,
        len(said.respondents),
    )
    every = np.eye(len(used))[used]
    return found._replace(
        covariance=every.T @ found.covariance @ every, weights=found.weights @ every
    )


def _cone(problem: DecisionProblem) -> Cone:
    """Only differences between a nominal criterion's levels matter, so 0 need not bound them."""
    names = [problem.encoding.names[k] for own in problem.encoding.nominal_levels for k in own]
    return problem.cone.free(*names) if names and not problem.restrictions else problem.cone
