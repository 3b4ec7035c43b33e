"""Calling a user's edit of a model."""

from collections.abc import Callable
from typing import Any

from pyomo.core.base.component import Component
from pyomo.core.expr.base import ExpressionBase

from marginlab.errors import InputError


def apply_edit(edit: Callable[[Any], Any], block: Any) -> None:
    """An edit works in place. One that returns its row, as a Pyomo rule does, would be ignored."""
    if not callable(edit):
        raise InputError(f"An edit must be a function that takes the model, not {edit!r}.")
    returned = edit(block)
    for item in returned if isinstance(returned, list | tuple) else [returned]:
        loose = isinstance(item, Component) and item.model() is not block.model()
        if loose or isinstance(item, ExpressionBase):
            raise InputError(
                "The edit returned something that is not part of the model, so it would have no "
                "effect. Change the model in place, as in model.mine = pyo.Constraint(expr=…)."
            )
