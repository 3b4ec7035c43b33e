"""Compile the one row that a rule wrote, and learn from it the cost as a function of the lead."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from marginlab.solving import (
    CONVEX,
    Entries,
    Products,
    Program,
    Vector,
    classify,
    compile_model,
    joined,
    reformulate,
    where,
)
from marginlab_models import RowSet

from .loss import Curve, Loss
from .parametric import NotReducible, Solved, solve_for_every_lead
from .smooth import Function, read_function


@dataclass(frozen=True)
class CompiledRule:
    """A rule as a program in the lead, which is column 0, and the row's own variables."""

    solved: Solved
    #: The row's own variables and its constraints, in the program's order.
    variables: list[Any]
    constraints: list[Any]
    #: The objective counts a row's cost this many times.
    price: float
    #: Terms of the cost that no program holds, such as a logistic one.
    smooth: tuple[Function, ...]
    #: The model's own variables in the rule: what each adds to the lead, and to the cost.
    shared: list[Any]
    shifts: Vector
    shared_costs: Vector

    @cached_property
    def loss(self) -> Loss:
        """A row's part of the objective."""
        curves = tuple(Curve(-np.inf, np.inf, function) for function in self.smooth)
        loss = self.solved.loss
        loss = replace(loss, curves=loss.curves + curves) if curves else loss
        return loss if self.price == 1 else loss.times(self.price)

    @property
    def as_written(self) -> Program:
        """The program, with the lead only in linear constraints, so that a·x can replace it."""
        program = self.solved.program
        n, m = program.columns, program.rows
        if not (program.cost[0] or 0 in program.products.first or 0 in program.products.second):
            return program

        def moved(columns: Any) -> Any:
            return np.where(columns == 0, n, columns)

        row, column, value = program.linear
        link = Entries(np.array([m, m]), np.array([0, n]), np.array([1.0, -1.0]))
        products = program.products
        return Program(
            np.append(program.lower, -np.inf),
            np.append(program.upper, np.inf),
            np.zeros(n + 1, bool),
            np.append(program.row_lower, 0.0),
            np.append(program.row_upper, 0.0),
            joined([Entries(row + (row == m), moved(column), value), link]),
            Products(
                products.row + 1, moved(products.first), moved(products.second), products.value
            ),
            program.powers._replace(row=program.powers.row + 1),
            constant=program.constant,
        )


def compile_rule(
    rows: RowSet, prices: Sequence[float], is_shared: Callable[[Any], bool]
) -> CompiledRule:
    """``prices`` are the objective's coefficients on the sums that ``add_rows`` returned."""
    price = max(map(abs, prices), default=0.0) or 1.0
    cost = sum(c / price * cost for c, cost in zip(prices, rows.costs, strict=True) if c)
    compiled = compile_model(rows.row, cost)
    # Smooth terms in the lead stay apart. Any others, such as abs and max, get helper variables.
    smooth, others = [], []
    for term in compiled.program.symbolic:
        function = read_function(term.expression, rows.lead)
        if function and function.convex and term.row == compiled.program.rows:
            smooth.append(function)
        else:
            others.append(term)
    if smooth:
        compiled = replace(compiled, program=replace(compiled.program, symbolic=others))
    if others and (found := reformulate(compiled.program, disjunctions=False, cones=False)):
        compiled = compiled.reformulated(found)
    program, variables = compiled.program, compiled.variables
    shared = [j for j, v in enumerate(variables) if is_shared(v)]
    if not set(program.integer.nonzero()[0].tolist()) <= set(shared):
        raise NotReducible("the rule has integer variables, so its cost is not convex")
    if min(program.curved_rows.tolist(), default=program.rows) < program.rows:
        raise NotReducible("the rule has a nonlinear constraint")
    if not program.is_algebraic:
        raise NotReducible("the rule's cost could not be proved a convex function of the lead")
    own = [j for j, v in enumerate(variables) if j not in shared and v is not rows.lead]
    lead = int(compiled.columns_of([rows.lead])[0])
    shifts = _shifts(program, -1 if smooth else lead, shared) if shared else np.zeros(0)
    return CompiledRule(
        _solved(_Contents(program, (lead, *own))),
        [variables[j] for j in own],
        compiled.constraints,
        price,
        tuple(smooth),
        [variables[j] for j in shared],
        shifts,
        price * (program.cost[shared] - shifts * program.cost[lead]) if shared else np.zeros(0),
    )


def _shifts(program: Program, lead: int, shared: list[int]) -> Vector:
    """The factors with which shared variables come beside the lead, as t does in lead − t ≥ 0."""
    n = program.columns
    terms = np.vstack(
        [program.matrix.dense(program.rows, n), program.curvature(program.rows).dense(n, n)]
    )
    if lead >= 0 and not np.isin(program.powers.column, shared).any():
        along = terms[:, lead]
        shifts = along @ terms[:, shared] / (along @ along or 1.0)
        if np.allclose(np.outer(along, shifts), terms[:, shared], rtol=1e-13, atol=0):
            return shifts
    raise NotReducible("the rule uses a variable of the model other than as a shift of the lead")


@dataclass(eq=False)
class _Contents:
    """A program in some of its columns, which compares by value. Column −1 appears nowhere."""

    program: Program
    columns: tuple[int, ...]

    def __post_init__(self) -> None:
        p = self.program
        arrays = (p.lower, p.upper, p.row_lower, p.row_upper, *p.linear, *p.products, *p.powers)
        self.key = (self.columns, p.constant, *(array.tobytes() for array in arrays))

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Contents) and self.key == other.key


@lru_cache(maxsize=256)
def _solved(contents: _Contents) -> Solved:
    """Folds, resamples and paths solve the same rule again and again."""
    whole, columns = contents.program, list(contents.columns)
    place = np.full(whole.columns + 1, -1)
    place[columns] = np.arange(len(columns))
    linear = whole.linear._replace(column=place[whole.linear.column])
    row, first, second, value = whole.products
    products = Products(row, place[first], place[second], value)
    program = Program(
        np.append(whole.lower, -np.inf)[columns],
        np.append(whole.upper, np.inf)[columns],
        np.zeros(len(columns), bool),
        whole.row_lower,
        whole.row_upper,
        linear.where(linear.column >= 0),
        where(products, (products.first >= 0) & (products.second >= 0)),
        whole.powers._replace(column=place[whole.powers.column]),
        constant=float(whole.constant),
    )
    if classify(program) not in CONVEX:
        raise NotReducible("the rule's cost is not convex")
    return solve_for_every_lead(program)
