"""How a builder is called on an instance: by the names of its parameters."""

import inspect
from collections.abc import Collection, Mapping
from itertools import takewhile
from typing import Any

import numpy as np
import pyomo.environ as pyo

from marginlab.errors import InputError, suggestion
from marginlab.reduction import Builder, builder_name, takes
from marginlab_models import Cone, ConeRow, as_matrix, choquet_features, gram_matrix, knapsack

from .generators import KINDS, Data
from .instance import Instance

_KERNEL = ("kernel", "gamma", "degree", "coef0")
#: Inputs that are worked out from another: which one, and the settings that they take.
_DERIVED = {
    "Z": ("X", ("order",)),
    "gram": ("X", ("order", *_KERNEL)),
    "objective": ("differences", ()),
    **dict.fromkeys(["model", "objectives"], ("profits", ())),
}
_STANDARD = {*_DERIVED, *(name for names in KINDS.values() for name in names)}
#: With names of its own, a builder is called as the driver and the estimators would call it.
_BY_COUNT = {1: [["differences"], ["model"]], 2: [["Z", "y"]]}
#: What a builder gets if it requires one of these, and the study gives none.
_DEFAULTS = {"C": 1.0, "norm": 2, "cone": None}
#: Under a soft margin, the parameter that takes each of these.
_SOFT_STATEMENTS = {
    "ties": "indifferent",
    "pair_weights": "row_weights",
    "tie_weights": "indifferent_weights",
}


def as_given(model: Any) -> Any:
    """The formulation of an instance that is a whole model already."""
    return model


#: The builders that a study knows beside the catalogue's.
OWN: dict[str, Builder] = {"as_given": as_given}


def _inputs(builder: Builder, held: Collection[str], settings: Collection[str]) -> dict[str, str]:
    """By required parameter, the input that it gets from an instance that holds these."""
    names = [
        p.name
        for p in inspect.signature(builder).parameters.values()
        if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)
        and p.default is p.empty
        and p.name not in (*settings, *_DEFAULTS)
    ]
    is_known = all(name in held or name in _STANDARD for name in names)
    usual = [] if is_known else _BY_COUNT.get(len(names), [])
    # A knapsack gives its model only to a builder that asks for one by name.
    inputs = next((u for u in usual if u[0] in held or (u[0] == "Z" and "X" in held)), names)
    return dict(zip(names, inputs, strict=True))


def suited(
    title: str, builder: Builder, settings: Collection[str], instances: list[Instance]
) -> list[Instance]:
    """The instances that hold the builder's inputs. There must be one."""
    if found := [instance for instance in instances if _fits(builder, instance.holds, settings)]:
        return found
    first = instances[0]
    needed = ", ".join(_inputs(builder, first.holds, settings).values())
    kinds = [kind for kind, held in KINDS.items() if _fits(builder, held, settings)]
    where = first.name if len(instances) == 1 else "any of its instances"
    advice = f"{first.name} holds ({', '.join(map(str, first.holds))})."
    if kinds:
        advice += f" The builder takes instances of {kinds[0]}."
    raise InputError(f"{title} needs ({needed}), which it cannot get from {where}. {advice}")


def _fits(builder: Builder, held: Collection[str], settings: Collection[str]) -> bool:
    needed = _inputs(builder, held, settings).values()
    return all(name in held or (name in _DERIVED and _DERIVED[name][0] in held) for name in needed)


def check_settings(builder: Builder, held: Collection[str], settings: Collection[str]) -> None:
    """Refuse a setting that the builder would not get, and the lack of one that it needs."""
    inputs = _inputs(builder, held, settings)
    own = [p for p in inspect.signature(builder).parameters.values() if p.name not in inputs]
    known = [p.name for p in own]
    known += [s for name in inputs.values() if name in _DERIVED for s in _DERIVED[name][1]]
    title = builder_name(builder)
    for name in settings:
        if name not in known and not takes(builder, name):
            hint = suggestion(name, known) if known else "It takes none."
            raise InputError(f"{title} has no setting {name!r}. {hint}")
    for p in own:
        required = p.default is p.empty and p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
        if required and p.name not in (*settings, *held, *_DEFAULTS):
            raise InputError(f"{title} needs a value for {p.name!r}.")


def arguments_for(
    builder: Builder, data: Data, settings: Mapping[str, Any]
) -> tuple[list[Any], dict[str, Any]]:
    """The positional and the keyword arguments of ``builder`` for this instance."""
    inputs, keywords, data = _inputs(builder, data, settings), dict(settings), dict(data)
    for name in inputs.values():
        if name not in data:
            data[name] = _derive(name, data, keywords)
    parameters = inspect.signature(builder).parameters
    # A setting may stand before an input, as in (demand, M, capacity).
    leading = list(takewhile(inputs.__contains__, parameters))
    for p in list(parameters.values())[len(leading) :]:
        if (name := inputs.get(p.name, p.name)) in data:
            keywords.setdefault(p.name, data[name])
        elif p.default is p.empty and name in _DEFAULTS:
            keywords.setdefault(name, _DEFAULTS[name])

    statements = _statements(data, is_soft="C" in keywords)
    for name in statements:
        if not takes(builder, name) or name in settings:
            raise InputError(
                "The instance has restrictions, ordinal levels, indifferences or weights, so the "
                f"builder needs a parameter {name!r} that is left for them."
            )
    return [data[inputs[name]] for name in leading], keywords | statements


def _statements(data: Data, is_soft: bool) -> dict[str, Any]:
    """What a decision problem says beside its pairs, under the builders' names for it."""
    said, cone = {}, data.get("cone", Cone())
    if is_soft:
        said = {name: data[held] for held, name in _SOFT_STATEMENTS.items() if held in data}
    elif "ties" in data:
        cone = cone.extend(ConeRow(row, equality=True) for row in data["tie_chain"].tolist())
    return said if cone == Cone() else {"cone": cone, **said}


def built(builder: Builder, positional: list[Any], keywords: Mapping[str, Any]) -> Any:
    model = builder(*positional, **keywords)
    if not isinstance(model, pyo.Block):
        raise InputError(f"The builder must return a Pyomo model, not {type(model).__name__}.")
    return model


def _derive(name: str, data: Data, keywords: dict[str, Any]) -> Any:
    """Work out an input, and take its settings out of ``keywords``."""
    if _DERIVED[name][0] == "X":
        order = keywords.pop("order", None)
        Z = choquet_features(data["X"], None if order == "full" else order)
        kernel = {key: keywords.pop(key) for key in _DERIVED[name][1] if key in keywords}
        return Z if name == "Z" else gram_matrix(Z, **kernel)
    if name == "model":
        inputs = (data[key] for key in ("profits", "weights", "capacity"))
        return knapsack(*inputs, importance=data["importance"])
    if name == "objectives":
        return list(data["model"].profit.values())
    # For weight_bound: the largest share that the first weight can have.
    return -np.eye(1, as_matrix(data["differences"], "differences").shape[1])[0]
