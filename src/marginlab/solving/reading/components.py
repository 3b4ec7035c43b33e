"""Which components of a Pyomo model are read, which can be passed over, and which are refused."""

from typing import Any

import pyomo.environ as pyo

from marginlab.errors import InputError

_READ = (pyo.Constraint, pyo.Objective, pyo.SOSConstraint)

#: Kinds that restrict nothing by themselves. They go by name, to import no Pyomo extension.
_PASSIVE = frozenset(
    {
        *("Var", "BooleanVar", "Param", "Expression", "ExternalFunction", "Suffix"),
        *("Set", "RangeSet", "SetOf", "ContinuousSet", "BuildAction", "BuildCheck"),
        *("Port", "Connector"),
    }
)

#: The Pyomo transformation that turns each other known kind into constraints.
_TRANSFORMATIONS = {
    "Disjunct": "gdp.bigm",
    "Disjunction": "gdp.bigm",
    "LogicalConstraint": "core.logical_to_linear",
    "Complementarity": "mpec.simple_nonlinear",
    "Arc": "network.expand_arcs",
    "DerivativeVar": "dae.finite_difference",
    "Integral": "dae.finite_difference",
    "PiecewiseLinearFunction": "contrib.piecewise.multiple_choice",
}


def active_components(model: Any) -> dict[type, list[Any]]:
    """The active constraints, objectives and SOS constraints, by kind.

    Each comes once, however many References reach it.
    """
    found: dict[type, dict[int, Any]] = {kind: {} for kind in _READ}
    blocks, seen = [model], {id(model)}
    while blocks:
        for component in blocks.pop().component_map(active=True).values():
            kind = component.ctype
            if kind in found:
                found[kind].update({id(data): data for data in component.values() if data.active})
            elif kind is pyo.Block or kind is pyo.Piecewise:
                new = {id(b): b for b in component.values() if b.active and id(b) not in seen}
                seen.update(new)
                blocks.extend(new.values())
            elif kind is pyo.Suffix and component.local_name == "sosno" and len(component):
                raise InputError("The suffix sosno is not read. Declare an SOSConstraint instead.")
            elif kind.__name__ not in _PASSIVE and _has_active_part(component):
                raise _refusal(component)
    return {kind: list(entries.values()) for kind, entries in found.items()}


def _has_active_part(component: Any) -> bool:
    parts = component.values() if component.is_indexed() else [component]
    return any(getattr(part, "active", True) for part in parts)


def _refusal(component: Any) -> InputError:
    kind = component.ctype.__name__
    advice = "Rewrite it as variables and constraints, or deactivate it."
    if kind in _TRANSFORMATIONS:
        call = f"TransformationFactory({_TRANSFORMATIONS[kind]!r}).apply_to(model)"
        advice = f"Apply a Pyomo transformation first, such as {call}."
    return InputError(
        f"{component.name} is of the kind {kind}, which no solver reads directly. {advice}"
    )
