"""Named objectives, and those of a user's Pyomo model, copied so that theirs is never changed."""

from collections.abc import Hashable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import pyomo.environ as pyo
from pyomo.core.expr.visitor import identify_variables

from marginlab.errors import InputError, LimitError, suggestion
from marginlab.files import match_keys, match_names
from marginlab.preferences import as_names

MAX_OBJECTIVES = 50


@dataclass(frozen=True)
class Objective:
    name: Hashable
    #: Pyomo expressions for both ends of its interval; one and the same if it is exact.
    low: Any
    high: Any
    minimize: bool = False

    @property
    def gain(self) -> Any:
        """Its midpoint, turned so that higher is better."""
        middle = self.low if self.high is self.low else 0.5 * (self.low + self.high)
        return -middle if self.minimize else middle


def check_objective_count(objectives: int) -> None:
    if objectives > MAX_OBJECTIVES:
        raise LimitError(
            f"There are {objectives:,} objectives; the limit is {MAX_OBJECTIVES}. Is the data "
            "transposed? If not, merge some of them."
        )


def copy_with_objectives(
    model: Any, objectives: Any, minimize: Any, upper: Any
) -> tuple[Any, list[Objective]]:
    """An Objective keeps its sense; an expression is maximised unless ``minimize`` names it."""
    if not model.is_constructed():
        raise InputError("The model is abstract. Give it data first, with create_instance.")
    if (taken := model.component("best_action")) is not None and not hasattr(taken, "score"):
        raise InputError("The search adds a block named best_action. Rename that in your model.")
    named = _named(model, objectives)
    if len(named) < 2:
        raise InputError(
            f"A choice needs two or more objectives, and the model has {len(named)}. Name them: "
            'objectives={"cost": model.cost, "time": model.time}, minimize=["cost", "time"].'
        )
    minimized = match_names(as_names(minimize), named, "objective")
    if not isinstance(upper, Mapping | None):
        raise InputError("upper must give objectives' upper ends by name, as Pyomo expressions.")
    ends = match_keys(upper or {}, named, "objective")

    memo: dict[Any, Any] = {}
    clone = model.clone(memo)

    def copied(name: Any, given: Any) -> Any:
        expression = _component(model, given)
        if not getattr(expression, "is_numeric_type", bool)():
            raise InputError(f"The objective {name!r} must be one Pyomo expression, not {given!r}.")
        for variable in identify_variables(expression):
            if id(variable) not in memo:
                raise InputError(f"The objective {name!r} uses {variable.name} of another model.")
        return deepcopy(expression.expr if _sense(expression) else expression, memo)

    found = []
    for name, given in named.items():
        low, sense = copied(name, given), _sense(_component(model, given))
        if sense == pyo.maximize and name in minimized:
            raise InputError(f"The model maximises {name!r}, but minimize names it. Drop one.")
        high = copied(name, ends[name]) if name in ends else low
        found.append(Objective(name, low, high, name in minimized or sense == pyo.minimize))
    return clone, found


def _named(model: Any, objectives: Any) -> dict[Any, Any]:
    if isinstance(objectives, Mapping):
        return dict(objectives)
    if objectives is None:
        return {o.name: o for o in model.component_data_objects(pyo.Objective)}
    several = isinstance(objectives, list | tuple)
    named: dict[Any, Any] = {}
    for given in objectives if several else [objectives]:
        component = _component(model, given)
        if not getattr(component, "is_component_type", bool)():
            entries = [(f"f{len(named) + 1}", component)]
        elif component.is_indexed():
            entries = [(e.name if several else str(k), e) for k, e in component.items()]
        else:
            entries = [(component.name, component)]
        for name, entry in entries:
            if name in named:
                raise InputError(f"Two objectives are named {name!r}.")
            named[name] = entry
    return named


def _component(model: Any, given: Any) -> Any:
    if not isinstance(given, str):
        return given
    kinds = (pyo.Objective, pyo.Expression, pyo.Var)
    known = {component.name: component for component in model.component_objects(kinds)}
    if given not in known:
        known |= {entry.name: entry for entry in model.component_data_objects(kinds)}
    if given not in known:
        raise InputError(f"The model has no objective {given!r}. {suggestion(given, known)}")
    return known[given]


def _sense(component: Any) -> Any:
    """A Pyomo Objective's sense; None for any other expression."""
    is_objective = getattr(component, "ctype", None) is pyo.Objective
    return component.sense if is_objective and not component.is_indexed() else None
