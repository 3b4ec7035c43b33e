"""Call a builder, and compile the base of its model: all that is not in an unbuilt part."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np
import pyomo.environ as pyo

from marginlab.errors import InputError
from marginlab.solving import Compiled, Vector, compile_model, reformulate
from marginlab_models import Part, QuadraticForm, RowSet, Weights, deferring

from ..route import NotReducible

#: Calls a builder and any edits. It is given the list that collects the model's parts.
Build = Callable[[list[Part]], Any]


def unbuilt_model(build: Build) -> tuple[Any, list[Part]]:
    """The model, and its parts. Those are only recorded, unless the builder has read them."""
    with deferring() as collected:
        model = build(collected)
    if not isinstance(model, pyo.Block):
        raise InputError(f"The builder must return a Pyomo model, not {type(model).__name__}.")
    return model, [part for part in collected if part.block.model() is model]


def large_parts(model: Any, parts: Sequence[Part]) -> list[Part]:
    """The model's rows and dense quadratics, as long as nothing has touched or needs them."""
    large: list[Part] = [part for part in parts if isinstance(part, RowSet | QuadraticForm)]
    if not large:
        raise NotReducible("its builder does not use add_rows")
    if not all(part.is_plain for part in large if isinstance(part, RowSet)):
        raise NotReducible("the rule has components other than variables and constraints")
    if any(part.built for part in large) or not all(part.is_in_place for part in parts):
        raise NotReducible("its builder or an edit reads or changes the rows")
    if any(suffix.import_enabled() for suffix in model.component_map(pyo.Suffix).values()):
        raise NotReducible("a suffix asks for a value from every row")
    return large


def compile_base(
    model: Any, parts: Sequence[Part], kept: Sequence[Part] = ()
) -> tuple[Compiled, dict[Part, list[float]]]:
    """The base, and for each unbuilt part the objective's coefficients on its sums: their prices.

    The sums of the unbuilt parts ``kept`` stay variables of the program.
    """
    compiled, misused = _compile(model, parts, kept)
    if unbuilt_weights := [part for part in misused if isinstance(part, Weights)]:
        for weights in unbuilt_weights:
            weights.build()
        compiled, misused = _compile(model, parts, kept)
    if misused:
        raise NotReducible("it uses the rows' total other than as a term of the objective")
    prices, sums = {}, set[int]()
    for part in (part for part in parts if not part.built):
        columns = compiled.columns_of(part.placeholders).tolist() if part.placeholders else []
        prices[part] = [compiled.program.cost[j] if j >= 0 else 0.0 for j in columns]
        sums.update(j for j in columns if j >= 0)
    if sums:
        program = compiled.program.without([], np.array(list(sums)))[0]
        variables = [v for j, v in enumerate(compiled.variables) if j not in sums]
        compiled = replace(compiled, program=program, variables=variables)
    return compiled, prices


def _compile(
    model: Any, parts: Sequence[Part], kept: Sequence[Part]
) -> tuple[Compiled, list[Part]]:
    """The model, and the parts whose sums it uses in a constraint or a nonlinear term."""
    unbuilt = [part for part in parts if not part.built]
    with ExitStack() as stack:
        for part in (*unbuilt, *kept):
            stack.enter_context(part.hidden())
        compiled = compile_model(model, squares="helpers")
    if (found := reformulate(compiled.program)) and found.program.is_algebraic:
        compiled = compiled.reformulated(found)
    compiled = compiled.with_loose_variables()
    if not any(part.placeholders for part in unbuilt):
        return compiled, []
    program, used = compiled.program, np.zeros(compiled.program.columns + 1, bool)
    for columns in (program.matrix.column, *program.products[1:3], program.powers.column):
        used[columns] = True
    for term in program.symbolic:
        used[term.columns] = True
    return compiled, [p for p in unbuilt if used[compiled.columns_of(p.placeholders)].any()]


def load_values(members: Any, values: Vector) -> None:
    for member, value in zip(members, values.tolist(), strict=True):
        member.set_value(value, skip_validation=True)


def load_when_built(part: Part, values: Vector) -> None:
    """For a part that is one variable."""
    part.when_built.append(lambda: load_values(part.components[0].values(), values))


def resting_value(variable: Any) -> float:
    """A variable's value. One that has none, as no solver saw it, is set as near 0 as it may be."""
    if variable.value is None:
        lower, upper = variable.bounds
        variable.set_value(max(0.0, lower or 0.0) + min(0.0, upper or 0.0), skip_validation=True)
    return float(variable.value)
