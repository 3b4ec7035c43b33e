"""``add_rows``: one small model, written once and repeated for each pair or record."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial, reduce
from operator import add
from typing import Any

import numpy as np
import pyomo.environ as pyo
from numpy.typing import ArrayLike
from pyomo.core.base.initializer import IndexedCallInitializer
from pyomo.core.expr import SumExpression
from pyomo.core.expr.base import ExpressionBase
from pyomo.core.expr.relational_expr import RelationalExpression

from .data import (
    Matrix,
    Vector,
    as_matrix,
    check_model_size,
    dot,
    paused_collector,
    row_weight_array,
    sign_array,
)
from .deadline import check_time
from .deferred import Part, components_in, is_active, loose_variable, unbuilt_part
from .errors import InputError, suggestion

#: Writes one row's variables and constraints on a block, and returns the row's cost, if any.
Rule = Callable[[Any, Any], Any]

_REPEATED = (pyo.Var, pyo.Expression, pyo.Constraint)
_SHARED = (pyo.Block, pyo.Param, pyo.Set, pyo.RangeSet)
#: Rows that are built between two looks at the clock.
_ROWS_A_STEP = 1024


def add_rows(
    model: pyo.Block,
    data: Any,
    variables: pyo.Var,
    rule: Rule,
    *,
    weights: ArrayLike | None = None,
    offset: Any = 0.0,
    signs: ArrayLike | None = None,
    index: str = "P",
) -> Any:
    """Add ``rule(row, lead)`` for each row dₖ of ``data``, and return Σₖ weightsₖ · costₖ.

    The lead is signsₖ · (dₖ·variables + offset). The rule is called once, with a block ``row``
    and a stand-in for the lead, so all rows are alike. It may use the model's own variables. What
    it names ``row.margin`` becomes ``model.margin[k]``, and ``row.part.slack`` becomes
    ``model.part_slack[k]``.

    Args:
        data: A table with a column for each of ``variables``, by name.
        rule: Returns the row's cost, or nothing. A tuple of costs gives a tuple of sums.
        weights: How many times each row's cost counts; once by default.
        offset: A number or a linear expression, such as an intercept.
        signs: +1 or −1 for each row, such as the records' labels.
        index: The name of the set 0, 1, 2, … of rows. It is added if the model lacks it.
    """
    if not callable(rule):
        raise InputError(f"A row's rule must be a function (row, lead), not {rule!r}.")
    matrix = as_matrix(data, "data")
    # Weights that were made for these very columns can stay unbuilt.
    if getattr(unbuilt_part(variables), "names", None) is not matrix.columns:
        _check_columns(matrix, variables)
    rows = RowSet(
        model,
        matrix,
        variables,
        None if weights is None else row_weight_array(weights, len(matrix)),
        offset,
        None if signs is None else sign_array(signs, len(matrix)),
    )
    with paused_collector():
        return rows.declare(rule, index)


class RowSet(Part):
    """What one call of ``add_rows`` was given, and the one row that its rule wrote."""

    def __init__(
        self,
        block: Any,
        data: Matrix,
        variables: Any,
        weights: Vector | None,
        offset: Any,
        signs: Vector | None,
    ) -> None:
        super().__init__(block)
        # The builder may go on to change its array.
        self.data = data if self.built else data.snapshot()
        self.variables, self.weights, self.offset, self.signs = variables, weights, offset, signs
        self.row, self.lead = pyo.Block(name="row", concrete=True), loose_variable()
        self.costs: list[Any] = []
        self._written: list[Any] = []
        #: Whether the rule wrote only what can be copied: no SOS, Piecewise or Disjunct.
        self.is_plain = True
        #: Set by the driver: how often each row is drawn, as in a fold. 0 switches it off.
        self.counts: Callable[[], Vector] | None = None
        #: With that, the rows as they are drawn, if ``data`` is the driver's own unread table.
        self.drawn: Any = None
        #: By id of a member of ``row``: the model's component, and the member's own index.
        self._homes: dict[int, tuple[Any, tuple[Any, ...]]] = {}
        self._copies: dict[int, list[Any] | None] = {}

    def declare(self, rule: Rule, index: str) -> Any:
        returned = rule(self.row, self.lead)
        several = isinstance(returned, tuple)
        self.costs = _as_costs(returned)
        written = self._written = components_in(self.row)
        self.is_plain = all(c.ctype in (*_REPEATED, *_SHARED) for c in written) and all(
            type(c).__module__ == pyo.Block.__module__ for c in written if c.ctype is pyo.Block
        )
        rows = pyo.RangeSet(0, len(self.data) - 1)
        if self.block.component(index) is None:
            self.block.add_component(index, rows)
        if self.is_plain:
            for component in [c for kind in _REPEATED for c in written if c.ctype is kind]:
                self._repeat(component, rows)
        else:
            self._call_for_each_row(rule, rows, f"{index}_row")
        totals = [self.expression(partial(self._total, cost)) for cost in self.costs]
        if self.built:
            self._finish()
        else:
            self.when_built.append(self._finish)
        return tuple(totals) if several else totals[0] if totals else 0.0

    def members(self, written: Any) -> list[Any] | None:
        """For a variable or constraint of ``row``: its copy in each row. None for any other."""
        if id(written) not in self._homes:
            return None
        component, own = self._homes[id(written)]
        if not own:
            return list(component.values())
        return [component[(k, *own)] for k in range(len(self.data))]

    @property
    def has_offset(self) -> bool:
        return not isinstance(self.offset, int | float) or self.offset != 0

    def counted_weights(self) -> Vector:
        """How many times each row's cost counts: its weight, times how often it is drawn."""
        weights = np.ones(len(self.data)) if self.weights is None else self.weights
        return weights if self.counts is None else weights * self.counts()

    def check_size(self) -> None:
        check_model_size(len(self.data), self.data.terms_a_row)

    def _repeat(self, written: Any, rows: Any) -> None:
        name = written.name.replace(".", "_")
        if self.block.component(name) is not None:
            raise InputError(
                f"The rule writes row.{name}, but the model has a component {name} already. "
                "Give one of them another name."
            )
        sets = [rows, list(written)] if written.is_indexed() else [rows]
        copies: dict[Any, list[Any]] = {}

        def member(*key: Any) -> Any:
            return written[key if len(key) > 1 else key[0]] if key else written

        def in_row(_: Any, k: int, *key: Any) -> Any:
            if k % _ROWS_A_STEP == 0:
                check_time()
            if key not in copies:
                expression = member(*key).expr
                copies[key] = self._substituted(expression) or [expression] * len(self.data)
            return copies[key][k]

        if written.ctype is not pyo.Var:
            # A bare function would first have its signature inspected, which takes longer.
            copy = written.ctype(*sets, rule=IndexedCallInitializer(in_row))
        elif written.is_indexed():
            copy = pyo.Var(
                *sets,
                within=lambda _, k, *key: member(*key).domain,
                bounds=lambda _, k, *key: (member(*key).lower, member(*key).upper),
                initialize=lambda _, k, *key: member(*key).value,
            )
        else:
            bounds = written.lower, written.upper
            copy = pyo.Var(rows, within=written.domain, bounds=bounds, initialize=written.value)
        for key, entry in written.items():
            own = () if key is None else key if isinstance(key, tuple) else (key,)
            self._homes[id(entry)] = copy, own
        self.add(name, copy)

    def _call_for_each_row(self, rule: Rule, rows: Any, name: str) -> None:
        def write(block: Any, k: int) -> None:
            costs = _as_costs(rule(block, self._leads[k]))
            for cost, mine in zip(self.costs, costs, strict=True):
                self._copies.setdefault(id(cost), []).append(mine)  # type: ignore[union-attr]

        self.add(name, pyo.Block(rows, rule=write))

    @cached_property
    def _leads(self) -> list[Any]:
        if self.signs is None:
            leads, offsets = self.data.times(self.variables), [self.offset] * len(self.data)
        else:
            leads = self.data.scaled(self.signs).times(self.variables)
            signed = {1.0: self.offset, -1.0: -self.offset}
            offsets = [signed[sign] for sign in self.signs.tolist()]
        return list(map(add, leads, offsets)) if self.has_offset else leads

    def _substituted(self, node: Any) -> list[Any] | None:
        """An expression of ``row`` as it reads in each row; None if it is the same in all."""
        if id(node) not in self._copies:
            copies = self._leads if node is self.lead else self.members(node)
            if copies is None and isinstance(node, ExpressionBase):
                copies = self._rebuilt(node)
            self._copies[id(node)] = copies
        return self._copies[id(node)]

    def _rebuilt(self, node: Any) -> list[Any] | None:
        parts = [self._substituted(argument) for argument in node.args]
        if all(part is None for part in parts):
            return None
        check_time()
        count = len(self.data)
        columns = ([a] * count if p is None else p for a, p in zip(node.args, parts, strict=True))
        arguments = zip(*columns, strict=True)
        if isinstance(node, SumExpression):  # adding keeps a linear sum flat
            return [reduce(add, terms) for terms in arguments]
        return list(map(node.create_node_with_local_data, arguments))

    def _total(self, cost: Any) -> Any:
        weights = self.counted_weights()
        if (costs := self._substituted(cost)) is None:
            return float(weights.sum()) * cost
        if costs and getattr(costs[0], "is_variable_type", bool)():
            return dot(weights.tolist(), costs)
        return pyo.quicksum(c * term for c, term in zip(weights.tolist(), costs, strict=True))

    def _entries(self, kind: type) -> list[Any]:
        return [entry for c in self._written if c.ctype is kind for entry in c.values()]

    def _finish(self) -> None:
        """Carry over what the rule fixed or deactivated, and switch off rows that are not drawn."""
        off = [] if self.counts is None else np.flatnonzero(self.counts() == 0).tolist()
        for entry in self._entries(pyo.Var):
            if entry.fixed:
                for copy in self.members(entry) or []:
                    copy.fix(entry.value)
        for entry in self._entries(pyo.Constraint):
            unused = off if is_active(entry) else range(len(self.data))
            if unused and (copies := self.members(entry)):
                for k in unused:
                    copies[k].deactivate()
        if not self.is_plain:  # its only component is a block for each row
            for k in off:
                self.components[0][k].deactivate()
        self._copies.clear()


def _check_columns(data: Matrix, variables: Any) -> None:
    for name in data.columns:
        try:
            variables[name]
        except KeyError:
            hint = suggestion(name, variables)
            raise InputError(f"No variable is named like data's column {name!r}. {hint}") from None


def _as_costs(returned: Any) -> list[Any]:
    if returned is None:
        return []
    costs = list(returned) if isinstance(returned, tuple) else [returned]
    for cost in costs:
        is_row = getattr(cost, "ctype", None) is pyo.Constraint
        if is_row or cost is None or isinstance(cost, RelationalExpression | bool):
            raise InputError(
                "A row's rule returns its cost, not a constraint. Assign the constraint to the "
                "row, as in row.margin = pyo.Constraint(expr=lead >= 1)."
            )
    return costs
