"""What an LP or MPS file holds: the program that ``solve`` solves, in forms that all readers share.

Readers differ on ranges, on an objective's constant, on empty rows and on fractional bounds of
integers. None of these is left here.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyomo.environ as pyo
from scipy import sparse

from marginlab.solving import Compiled, Program

from .names import plain

#: A column fixed at 1, which carries the objective's constant. Pyomo's writers call it this too.
ONE = "ONE_VAR_CONSTANT"
#: An integer's bound this near a whole number is that number, as it is for the solvers.
_INTEGRALITY = 1e-9


class Column(NamedTuple):
    name: str
    lower: float
    upper: float
    integer: bool


class Row(NamedTuple):
    name: str
    #: ">=", "<=" or "=".
    relation: str
    limit: float
    #: Its row of ``linear``, and its key in ``quadratic``.
    function: int


@dataclass(frozen=True)
class NamedProgram:
    title: str
    objective: str
    #: Whether the model maximises. The objective here is then minus the model's.
    maximises: bool
    columns: list[Column]
    rows: list[Row]
    #: The linear terms of each function. The last is the objective, to be minimised.
    linear: sparse.csr_array
    #: By function, its terms value · x[i] · x[j] as (i, j, value), with i ≤ j.
    quadratic: dict[int, list[tuple[int, int, float]]]
    #: Each special ordered set's name, type, and columns in order.
    ordered_sets: list[tuple[str, int, list[int]]]
    #: The Pyomo component that each name stands for.
    components: dict[str, Any]


def name_program(compiled: Compiled, name_of: Callable[[Any], str]) -> NamedProgram:
    program, model = compiled.program, compiled.model
    components = {name_of(variable): variable for variable in compiled.variables}
    columns = _columns(program, list(components))

    rows = []
    limits = zip(program.row_lower.tolist(), program.row_upper.tolist(), strict=True)
    for i, (lower, upper) in enumerate(limits):
        constraint = compiled.constraints[i] if i < len(compiled.constraints) else None
        stem = f"added#{i}" if constraint is None else name_of(constraint)
        for prefix, relation, limit in _sides(lower, upper):
            rows.append(Row(f"{prefix}_{stem}_", relation, limit + 0.0, i))
            if constraint is not None:
                components[rows[-1].name] = constraint

    objective = "objective#0"
    for component in model.component_data_objects(pyo.Objective, active=True):
        components[objective := name_of(component)] = component

    ordered_sets = []
    stated = {
        (sos.level, frozenset(map(id, sos.get_variables()))): sos
        for sos in model.component_data_objects(pyo.SOSConstraint, active=True)
    }
    for kind, members in program.ordered_sets:
        if members:
            component = stated[kind, frozenset(id(compiled.variables[j]) for j in members)]
            components[name := name_of(component)] = component
            ordered_sets.append((name, kind, members))

    shape = program.rows + 1, program.columns
    linear = program.linear.csr(*shape)
    if program.constant or not rows or not columns:
        columns.append(Column(ONE, 1.0, 1.0, False))
        rows.append(Row(f"c_e_{ONE}", "=", 1.0, program.rows))
        linear = sparse.block_array(
            [[linear[:-1], None], [None, [[1.0]]], [linear[[-1]], [[program.constant]]]],
            format="csr",
        )
    linear.eliminate_zeros()
    return NamedProgram(
        plain(model.local_name) or "model",
        objective,
        compiled.sense < 0,
        columns,
        rows,
        linear,
        _quadratic(program, objective=linear.shape[0] - 1),
        ordered_sets,
        components,
    )


def _columns(program: Program, names: list[str]) -> list[Column]:
    """``names`` are those of the model's variables. Compiling added any later column."""
    names = names + [f"added#{j}" for j in range(len(names), program.columns)]
    lower = np.where(program.integer, np.ceil(program.lower - _INTEGRALITY), program.lower) + 0.0
    upper = np.where(program.integer, np.floor(program.upper + _INTEGRALITY), program.upper) + 0.0
    return list(map(Column, names, lower.tolist(), upper.tolist(), program.integer.tolist()))


def _sides(lower: float, upper: float) -> list[tuple[str, str, float]]:
    """The prefix, relation and limit of each row that these limits become."""
    if lower == upper:
        return [("c_e", "=", lower)]
    kind = "r" if lower > -np.inf and upper < np.inf else "c"
    sides = [(f"{kind}_l", ">=", lower), (f"{kind}_u", "<=", upper)]
    return [side for side in sides if abs(side[2]) < np.inf]


def _quadratic(program: Program, objective: int) -> dict[int, list[tuple[int, int, float]]]:
    row, first, second, value = program.products
    pair = np.minimum(first, second) * program.columns + np.maximum(first, second)
    terms = sparse.coo_array((value, (row, pair)), (program.rows + 1, program.columns**2 + 1))
    terms.sum_duplicates()
    terms.eliminate_zeros()
    found: dict[int, list[tuple[int, int, float]]] = {}
    for i, pair, total in zip(*(a.tolist() for a in (*terms.coords, terms.data)), strict=True):
        function = objective if i == program.rows else i
        found.setdefault(function, []).append((*divmod(pair, program.columns), total))
    return found
