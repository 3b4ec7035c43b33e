"""How a builder is called on an instance: by the names of its parameters."""

import inspect
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pyomo.environ as pyo

from marginlab.errors import InputError, suggestion
from marginlab.reduction import Builder, builder_name, takes
from marginlab_models import Cone, ConeRow, as_matrix, choquet_features, gram_matrix, knapsack

from .generators import KINDS, Data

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


def as_given(model: Any) -> Any:
    """The formulation of an instance that is a whole model already."""
    return model


#: The builders that a study knows beside the catalogue's.
OWN: dict[str, Builder] = {"as_given": as_given}


def input_names(builder: Builder, held: Collection[str], settings: Collection[str]) -> list[str]:
    """The inputs that the builder takes by position, from an instance that holds these."""
    names = [
        p.name
        for p in inspect.signature(builder).parameters.values()
        if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)
        and p.default is p.empty
        and p.name not in (*settings, *_DEFAULTS)
    ]
    if not names or all(name in held or name in _STANDARD for name in names):
        return names
    usual = _BY_COUNT.get(len(names), [])
    # A knapsack gives its model only to a builder that asks for one by name.
    return next((u for u in usual if u[0] in held or (u[0] == "Z" and "X" in held)), names)


def fits(builder: Builder, held: Collection[str], settings: Collection[str]) -> bool:
    needed = input_names(builder, held, settings)
    return all(name in held or (name in _DERIVED and _DERIVED[name][0] in held) for name in needed)


def check_settings(builder: Builder, held: Collection[str], settings: Collection[str]) -> None:
    """Refuse a setting that the builder would not get, and the lack of one that it needs."""
    inputs = input_names(builder, held, settings)
    parameters = inspect.signature(builder).parameters
    own = list(parameters.values())[len(inputs) :]
    known = [p.name for p in own] + [s for n in inputs if n in _DERIVED for s in _DERIVED[n][1]]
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
    names, keywords = input_names(builder, data, settings), dict(settings)
    data = dict(data)
    for name in names:
        if name not in data:
            data[name] = _derive(name, data, keywords)
    for p in list(inspect.signature(builder).parameters.values())[len(names) :]:
        if p.name in data:
            keywords.setdefault(p.name, data[p.name])
        elif p.default is p.empty and p.name in _DEFAULTS:
            keywords.setdefault(p.name, _DEFAULTS[p.name])

    said: dict[str, Any] = {"cone": data.get("cone", Cone())}
    if "ties" in data and "C" in keywords:
        said["indifferent"] = data["ties"]
    elif "ties" in data:
        chain = data["tie_chain"].tolist()
        said["cone"] = said["cone"].extend(ConeRow(row, equality=True) for row in chain)
    for held, name in (("pair_weights", "row_weights"), ("tie_weights", "indifferent_weights")):
        if held in data and "C" in keywords:
            said[name] = data[held]
    if "cone" not in data or said["cone"] == Cone():
        del said["cone"]
    for name in said:
        if not takes(builder, name) or name in settings:
            raise InputError(
                "The instance has restrictions, ordinal levels, indifferences or weights, so the "
                f"builder needs a parameter {name!r} that is left for them."
            )
    return [data[name] for name in names], keywords | said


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
