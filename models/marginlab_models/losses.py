"""Losses: what a row costs, given its lead. Each is a rule for ``add_rows``, and so is yours."""

from typing import Any

import pyomo.environ as pyo

from .errors import InputError, suggestion
from .rows import Rule


def hinge(row: pyo.Block, lead: Any) -> Any:
    """The shortfall η = max(0, 1 − lead)."""
    row.slack = pyo.Var(within=pyo.NonNegativeReals)
    row.margin = pyo.Constraint(expr=lead + row.slack >= 1)
    return row.slack


def huber(row: pyo.Block, lead: Any) -> Any:
    """η²/2 for a shortfall η up to 1, and η − ½ beyond: smooth, yet tolerant of gross errors."""
    row.small = pyo.Var(within=pyo.NonNegativeReals)
    row.large = pyo.Var(within=pyo.NonNegativeReals)
    row.margin = pyo.Constraint(expr=lead + row.small + row.large >= 1)
    return row.small**2 / 2 + row.large


def logistic(row: pyo.Block, lead: Any) -> Any:
    """log(1 + exp(−lead)), the negative log-likelihood of a logit model."""
    return pyo.log(1 + pyo.exp(-lead))


LOSSES: dict[str, Rule] = {"hinge": hinge, "huber": huber, "logistic": logistic}


def as_loss(loss: str | Rule | None, p: float = 1) -> Rule | None:
    """A rule from its name, or the rule itself. None stands for the builder's own, with power p."""
    if loss is not None and p != 1:
        raise InputError("p is the power of the paper's own loss, so give p or loss, not both.")
    if loss is None or callable(loss):
        return loss
    if (name := str(loss).strip().lower()) not in LOSSES:
        raise InputError(
            f"loss must be a function (row, lead) or a name, and {loss!r} is unknown. "
            f"{suggestion(loss, LOSSES)}"
        )
    return LOSSES[name]


def loss_name(loss: str | Rule) -> str:
    """What to call a loss in a result."""
    return getattr(as_loss(loss), "__name__", "your own")


def both_ways(loss: Rule) -> Rule:
    """A loss for an indifference: a gap to either side costs what that shortfall would."""

    def tie(row: pyo.Block, gap: Any) -> Any:
        row.ahead, row.behind = pyo.Block(), pyo.Block()
        costs = loss(row.ahead, 1 - gap), loss(row.behind, 1 + gap)
        return sum(cost for cost in costs if cost is not None)

    return tie
