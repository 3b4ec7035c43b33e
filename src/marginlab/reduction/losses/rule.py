"""Compile the one row that a rule wrote, and learn from it the cost as a function of the lead."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from marginlab.solving import (
    CONVEX,
    Compiled,
    Entries,
    Indices,
    Products,
    Program,
    Vector,
    classify,
    compile_model,
    reformulate,
    where,
)
from marginlab_models import RowSet

from ..route import NotReducible
from .loss import Curve, Loss
from .parametric import ParametricSolution, hessian_of, solve_for_every_lead
from .smooth import Function, read_function


@dataclass(frozen=True)
class CompiledRule:
    """A rule as a program in the lead, which is column 0, and the row's own variables."""

    solved: ParametricSolution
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

        # A new variable takes the lead's place, and a new row makes the two equal.
        free, zero, place = np.full(1, np.inf), np.zeros(1), np.append(n, np.arange(1, n))
        program = program.with_columns(-free, free).with_terms(lambda terms: _moved(terms, place))
        link = Entries(np.array([m, m]), np.array([0, n]), np.array([1.0, -1.0]))
        return program.with_rows(zero, zero, link)


def compile_rule(rows: RowSet, prices: Sequence[float], model: Any) -> CompiledRule:
    """``prices`` are the objective's coefficients on the sums that ``add_rows`` returned."""
    price = max(map(abs, prices), default=0.0) or 1.0
    cost = sum(c / price * cost for c, cost in zip(prices, rows.costs, strict=True) if c)
    compiled, smooth = _without_smooth_terms(compile_model(rows.row, cost), rows.lead)
    program, variables = compiled.program, compiled.variables
    shared = [j for j, v in enumerate(variables) if v.model() is model]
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
        _solved(_Key.of(program, (lead, *own))),
        [variables[j] for j in own],
        compiled.constraints,
        price,
        smooth,
        [variables[j] for j in shared],
        shifts,
        price * (program.cost[shared] - shifts * program.cost[lead]) if shared else np.zeros(0),
    )


def _without_smooth_terms(compiled: Compiled, lead: Any) -> tuple[Compiled, tuple[Function, ...]]:
    """Set apart the cost's smooth terms in the lead. Others, such as abs, get helper variables."""
    smooth, others = [], []
    for term in compiled.program.symbolic:
        function = read_function(term.tree, lead)
        if function and function.convex and term.row == compiled.program.rows:
            smooth.append(function)
        else:
            others.append(term)
    if smooth:
        compiled = replace(compiled, program=replace(compiled.program, symbolic=others))
    if others and (found := reformulate(compiled.program, disjunctions=False, cones=False)):
        compiled = compiled.reformulated(found).with_loose_variables()
    return compiled, tuple(smooth)


def _shifts(program: Program, lead: int, shared: list[int]) -> Vector:
    """The factors with which shared variables come beside the lead, as t does in lead − t ≥ 0."""
    terms = np.vstack([program.matrix.dense(program.rows, program.columns), hessian_of(program)])
    if lead >= 0 and not np.isin(program.powers.column, shared).any():
        along = terms[:, lead]
        shifts = along @ terms[:, shared] / (along @ along or 1.0)
        if np.allclose(np.outer(along, shifts), terms[:, shared], rtol=1e-13, atol=0):
            return shifts
    raise NotReducible("the rule uses a variable of the model other than as a shift of the lead")


@dataclass(frozen=True)
class _Key:
    """A program in some of its columns, which compares by value. Column −1 appears nowhere."""

    columns: tuple[int, ...]
    contents: tuple[Any, ...]
    program: Program = field(compare=False)

    @classmethod
    def of(cls, p: Program, columns: tuple[int, ...]) -> _Key:
        arrays = (p.lower, p.upper, p.row_lower, p.row_upper, *p.linear, *p.products, *p.powers)
        return cls(columns, (p.constant, *(array.tobytes() for array in arrays)), p)


@lru_cache(maxsize=256)
def _solved(key: _Key) -> ParametricSolution:
    """Folds, resamples and paths solve the same rule again and again."""
    whole, columns = key.program, list(key.columns)
    place = np.full(whole.columns + 1, -1)
    place[columns] = np.arange(len(columns))
    program = whole.with_terms(
        lambda terms: _moved(terms, place),
        lower=np.append(whole.lower, -np.inf)[columns],
        upper=np.append(whole.upper, np.inf)[columns],
        integer=np.zeros(len(columns), bool),
        start=None,
    )
    if classify(program) not in CONVEX:
        raise NotReducible("the rule's cost is not convex")
    return solve_for_every_lead(program)


def _moved(terms: Any, place: Indices) -> Any:
    """The terms with each column at its new place, and without those whose place is −1."""
    fields = ("first", "second") if isinstance(terms, Products) else ("column",)
    columns = {name: place[getattr(terms, name)] for name in fields}
    return where(terms._replace(**columns), np.min(list(columns.values()), axis=0) >= 0)
