"""The settings of a decision problem that an XMCDA source holds."""

from collections.abc import Iterator
from typing import Any

from marginlab.errors import InputError
from marginlab.files import Xmcda

from ..values.choquet import Choquet
from ..values.names import value_model
from ..values.piecewise import Piecewise


def problem_settings(
    content: Xmcda, value: Any, graded: bool = False
) -> tuple[dict[str, Any], list[str]]:
    """Keys as in a problem file, and remarks on what was left out.

    ``value`` is the user's own value model, and ``graded`` says that the user orders the grades.
    """
    if content.table is None:
        raise InputError("The XMCDA source has no performance table.")
    remarks, order = list(content.unread), content.k_additivity
    segments: Any = content.segments
    if isinstance(segments, dict):  # a criterion with levels has a weight for each instead
        numeric = set(content.table.columns) - {*content.ordinal, *content.nominal}
        segments = {name: count for name, count in segments.items() if name in numeric}
    curves = Piecewise(segments) if segments else None
    if value is None:
        interacts = content.interaction_preorder or content.interaction_intervals
        value = Choquet(order or 2) if order or interacts else curves or "linear"
    model = value_model(value)
    if order and model != Choquet(order):
        remarks.append(f"The k-additivity of {order} is not used, because the value is {model}.")
    if curves and model != curves:
        remarks.append(f"The numbers of segments are not used, because the value is {model}.")
    if content.grades and not graded:
        remarks.append("The assignments are not used. Order their categories with --grade-levels.")

    restrictions, criteria = [], list(content.table.columns)
    for text, subjects in _constraints(content, isinstance(model, Choquet)):
        names = [name for subject in subjects for name in _members(subject)]
        if unknown := [name for name in dict.fromkeys(names) if name not in criteria]:
            reason = f"the table has no criterion {' or '.join(unknown)}"
        elif len(names) > len(subjects) and getattr(model, "order", 1) < 2:
            reason = f"criteria do not interact under {model}"
        elif any(len(_members(subject)) > 2 for subject in subjects):
            reason = "only two criteria at a time have an interaction here"
        elif not isinstance(model, Choquet) and content.ordinal.keys() & names:
            reason = "an ordinal criterion has no single weight"
        else:
            restrictions.append(text)
            continue
        remarks.append(f"The constraint {text} is not used: {reason}.")

    if any(content.thresholds.values()) or content.parameters:
        given = ["thresholds of the preferences"] if any(content.thresholds.values()) else []
        remarks.append(
            f"Not used, because the margin is made as wide as it can be: "
            f"{', '.join([*given, *(f'parameter {name}' for name in content.parameters)])}."
        )
    if content.capacity or content.shapley:
        remarks.append("The stored capacity or Shapley values are not used: they are learnt anew.")

    # As in any other table, these hold beside the directions that the user gives.
    content.table.attrs["minimize"] = content.minimize
    settings = {
        "table": content.table,
        "ordinal": content.ordinal,
        "prefer": content.prefer,
        "indifferent": content.indifferent,
        "restrictions": restrictions,
        "value": model,
    }
    if content.nominal:
        settings["nominal"] = content.nominal
    if content.ranking:
        settings["ranking"] = content.ranking
    if content.grades and graded:
        settings["grades"] = content.grades
    if order and isinstance(model, Choquet) and not (content.minimize or content.ordinal):
        settings["scale"] = "none"  # a table that is meant for a capacity has one common scale
    return settings, remarks


def _constraints(content: Xmcda, capacity: bool) -> Iterator[tuple[str, list[Any]]]:
    """Each constraint as a restriction, and the criteria or pairs of them that it speaks of."""

    def term(subject: Any) -> str:
        names = ", ".join(map(_quoted, _members(subject)))
        if len(_members(subject)) > 1:
            return f"interaction({names})"
        return f"shapley({names})" if capacity else names

    for first, second, threshold, equal in content.shapley_preorder + content.interaction_preorder:
        lead = f" {'+' if threshold > 0 else '-'} {abs(threshold):.15g}" if threshold else ""
        relation = f"= {term(second)}" if equal else f">= {term(second)}{lead}"
        yield f"{term(first)} {relation}", [first, second]
    for subject, lower, upper in content.shapley_intervals + content.interaction_intervals:
        # No index of a capacity lies beyond these ends, so they restrict nothing.
        least = 0 if len(_members(subject)) == 1 else -1
        left = f"{lower:.15g} <= " if lower > least else ""
        right = f" <= {upper:.15g}" if upper < 1 else ""
        if left or right:
            yield f"{left}{term(subject)}{right}", [subject]


def _members(subject: Any) -> tuple[str, ...]:
    return (subject,) if isinstance(subject, str) else tuple(subject)


def _quoted(name: str) -> str:
    if name.isidentifier():
        return name
    quote = next((mark for mark in "\"'`" if mark not in name), "")
    return f"{quote}{name}{quote}"
