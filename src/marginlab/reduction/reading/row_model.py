"""Read a Pyomo model whose large parts are unbuilt as a base program and families of rows."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.repn import generate_standard_repn

from marginlab.solving import (
    Compiled,
    Indices,
    Program,
    Solution,
    Vector,
    compile_model,
    reformulate,
)
from marginlab_models import (
    LazyMatrix,
    Multipliers,
    Part,
    QuadraticForm,
    RowSet,
    Weights,
    one_weight,
    unbuilt_part,
)

from ..losses.parametric import NotReducible
from ..losses.rule import CompiledRule, compile_rule
from ..programs.answer import SolvedRows
from ..programs.assembly import Assembly
from ..programs.row_program import Family, RowProgram
from ..rows.source import ListedRows, MatrixRows, Rows
from ..rows.table import Array, RowTable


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


class Base:
    """What a builder wrote apart from its unbuilt parts, and the price of each of their sums."""

    def __init__(self, model: Any, parts: Sequence[Part], kept: Sequence[Part] = ()) -> None:
        """The placeholders of the unbuilt parts in ``kept`` stay variables of the program."""
        self.parts, self.kept = parts, kept
        compiled, odd = self._compile(model)
        if any(isinstance(part, Weights) for part in odd):
            for weights in (part for part in odd if isinstance(part, Weights)):
                weights.build()
            compiled, odd = self._compile(model)
        if odd:
            raise NotReducible("it uses the rows' total other than as a term of the objective")
        self.prices, dropped = dict[int, list[float]](), list[int]()
        for part in (part for part in parts if not part.built):
            columns = compiled.columns_of(part.placeholders).tolist() if part.placeholders else []
            self.prices[id(part)] = [compiled.program.cost[j] if j >= 0 else 0.0 for j in columns]
            dropped += [j for j in columns if j >= 0]
        self.compiled = _without_columns(compiled, np.array(dropped)) if dropped else compiled

    def _compile(self, model: Any) -> tuple[Compiled, list[Part]]:
        """The model, and the parts whose sums it uses in a constraint or a nonlinear term."""
        unbuilt = [part for part in self.parts if not part.built]
        with ExitStack() as stack:
            for part in (*unbuilt, *self.kept):
                stack.enter_context(part.hidden())
            compiled = compile_model(model)
        if (found := reformulate(compiled.program)) and found.program.is_algebraic:
            compiled = compiled.reformulated(found)
        if not any(part.placeholders for part in unbuilt):
            return compiled, []
        program, used = compiled.program, np.zeros(compiled.program.columns + 1, bool)
        for columns in (program.matrix.column, *program.products[1:3], program.powers.column):
            used[columns] = True
        for term in program.symbolic:
            used[term.columns] = True
        return compiled, [p for p in unbuilt if used[compiled.columns_of(p.placeholders)].any()]


def _without_columns(compiled: Compiled, columns: Indices) -> Compiled:
    program, dropped = compiled.program.without([], columns)[0], set(columns.tolist())
    variables = [v for j, v in enumerate(compiled.variables) if j not in dropped]
    return replace(compiled, program=program, variables=variables)


@dataclass
class ReadRows:
    """One call of ``add_rows``, compiled."""

    part: RowSet
    rule: CompiledRule
    #: The lead's terms beside the data: columns of the base (−1 for a constant), the constants,
    #: and their factors inside and outside the sign.
    columns: Indices
    values: Vector
    signed: Vector
    unsigned: Vector
    #: The data's own columns, likewise.
    data_columns: Indices
    data_values: Vector

    @property
    def is_unlisted(self) -> bool:
        """Whether it is the driver's own table of pairs, row for row."""
        data, plain = self.part.data, self.part.signs is None
        if not (plain and isinstance(data, LazyMatrix) and isinstance(data.source, RowTable)):
            return False
        listed = all(isinstance(rows, ListedRows) for rows in data.source.parts)
        return self.part.weights is None or (listed and self.part.counts is None)

    def sources(self) -> list[Rows]:
        part, data, extra = self.part, self.part.data, self.signed + self.unsigned
        if self.is_unlisted:
            sources = list((part.drawn or data.source).parts)  # type: ignore[attr-defined]
            if part.weights is not None:
                shares = np.split(part.weights, np.cumsum([rows.count for rows in sources])[:-1])
                sources = [rows.weighted(w) for rows, w in zip(sources, shares, strict=True)]
            return [rows.with_columns(extra) for rows in sources] if len(extra) else sources
        is_array = isinstance(data, LazyMatrix) and isinstance(data.source, Array)
        matrix = data.source.values if is_array else data.values  # type: ignore[attr-defined]
        weights, signs = part.weights, part.signs
        if part.counts is not None:
            drawn = (counts := part.counts()) > 0
            weights = (counts if weights is None else counts * weights)[drawn]
            matrix, signs = matrix[drawn], None if signs is None else signs[drawn]
        beside = np.outer(np.ones(matrix.shape[0]) if signs is None else signs, self.signed)
        return [MatrixRows(matrix, weights, signs=signs, extra=beside + self.unsigned)]

    def families(self) -> list[Family]:
        columns = np.concatenate([self.data_columns, self.columns])
        fixed = np.concatenate([self.data_values, self.values])
        moving, rule = (columns >= 0).nonzero()[0], self.rule
        written = None if rule.smooth else (rule.as_written, rule.price)
        return [
            Family(rows, rule.loss, moving, columns[moving], fixed, written)
            for rows in self.sources()
            if rows.count
        ]


class Reading:
    """A model as a RowProgram, and the way back from that to the model's components."""

    def __init__(self, model: Any, parts: Sequence[Part]) -> None:
        for multipliers in (part for part in parts if isinstance(part, Multipliers)):
            multipliers.build()
        row_sets = [part for part in parts if isinstance(part, RowSet)]
        for part in row_sets:
            weights = unbuilt_part(part.variables)
            if isinstance(weights, Weights) and weights.names is not part.data.columns:
                weights.build()
        base = Base(model, parts)
        self.model, self.compiled, self._assembly = (
            model,
            base.compiled,
            Assembly(base.compiled.program),
        )
        self._column = {id(v): j for j, v in enumerate(self.compiled.variables)}
        #: Variables that the base never mentions, and unbuilt weights, with their columns.
        self._further: list[tuple[Any, int]] = []
        self._weights: list[tuple[Weights, Indices]] = []
        for unbuilt in (p for p in parts if isinstance(p, Weights) and not p.built):
            self._add_weights(unbuilt, base.prices[id(unbuilt)])
        self.rows = [self._read(part, base.prices[id(part)]) for part in row_sets]
        if any(part.built and id(part) in base.prices for part in parts):
            raise NotReducible("a rule or an offset uses the norm or the total of other rows")

    @cached_property
    def families(self) -> list[list[Family]]:
        return [rows.families() for rows in self.rows]

    @cached_property
    def base(self) -> Program:
        return self._assembly.program()

    @cached_property
    def problem(self) -> RowProgram:
        for rows, families in zip(self.rows, self.families, strict=True):
            if rows.rule.shared_costs.any():
                total = sum(family.rows.total.weight for family in families)
                columns = self.columns_of(rows.rule.shared)[0]
                self._assembly.add_costs(columns, total * rows.rule.shared_costs)
                vars(self).pop("base", None)
        return RowProgram(self.base, [family for group in self.families for family in group])

    def _add_weights(self, part: Weights, prices: list[float]) -> None:
        lower, size = part.domain.bounds()[0], len(part.names)
        bounds = np.full(size, -np.inf if lower is None else float(lower)), np.full(size, np.inf)
        columns = self._assembly.add_columns(*bounds)
        for norm, price in zip(part.norms, prices, strict=True):
            single = one_weight(norm, part)
            term = compile_model(single, single.penalty).program
            if term.symbolic or term.columns != 1:
                raise NotReducible("the norm's term for one weight is not a power")
            if price:
                self._assembly.add_copies(term, columns[:, None], np.full(size, price))
        self._weights.append((part, columns))

    def indexed_columns(self, variable: Any, names: Sequence[Hashable]) -> tuple[Indices, Vector]:
        """As ``columns_of``, for some members of an indexed variable, which may be unbuilt."""
        for part, columns in self._weights:
            if variable is part.components[0]:
                if names is not part.names:
                    place = {name: j for j, name in enumerate(part.names)}
                    columns = columns[[place[name] for name in names]]
                return columns, np.zeros(len(columns))
        return self.columns_of([variable[name] for name in names])

    def columns_of(self, variables: Sequence[Any]) -> tuple[Indices, Vector]:
        """Each variable's column or, if it has none, −1 and its value."""
        columns = [self._column.get(id(v), -1) for v in variables]
        values = [
            resting_value(v) if j < 0 else 0.0 for v, j in zip(variables, columns, strict=True)
        ]
        return np.array(columns, dtype=np.intp), np.array(values)

    def _include(self, variables: Sequence[Any]) -> None:
        new = list({id(v): v for v in variables if not (id(v) in self._column or v.fixed)}.values())
        if new:
            lower, upper = np.array([v.bounds for v in new], dtype=float).T
            columns = self._assembly.add_columns(
                np.fmax(lower, -np.inf), np.fmin(upper, np.inf), [v.is_integer() for v in new]
            ).tolist()
            self._further += zip(new, columns, strict=True)
            self._column.update(zip(map(id, new), columns, strict=True))

    def _read(self, part: RowSet, prices: list[float]) -> ReadRows:
        def is_shared(variable: Any) -> bool:
            return variable.model() is self.model

        rule = compile_rule(part, prices, is_shared)
        if unbuilt_part(part.variables) is None:
            self._include([part.variables[name] for name in part.data.columns])
        data_columns, data_values = self.indexed_columns(part.variables, part.data.columns)
        return ReadRows(
            part, rule, *self._beside(part, rule, data_columns), data_columns, data_values
        )

    def _beside(
        self, part: RowSet, rule: CompiledRule, data_columns: Indices
    ) -> tuple[Indices, Vector, Vector, Vector]:
        """The lead's terms beside the data, as ``ReadRows`` holds them."""
        if not (rule.shared or part.has_offset):
            return np.zeros(0, np.intp), np.zeros(0), np.zeros(0), np.zeros(0)
        offset = generate_standard_repn(part.offset, quadratic=False)
        if not offset.is_linear():
            raise NotReducible("the offset of its leads is not linear")
        beside = list({id(v): v for v in (*offset.linear_vars, *rule.shared)}.values())
        self._include(beside)
        columns, values = self.columns_of(beside)
        if len(columns) and np.isin(columns, data_columns).any():
            raise NotReducible("a weight appears in the rule or the offset, beside the lead")
        factors = np.zeros((2, len(beside) + 1))
        place = {id(v): j for j, v in enumerate(beside)}
        factors[0, [place[id(v)] for v in offset.linear_vars]] = offset.linear_coefs
        factors[1, [place[id(v)] for v in rule.shared]] = rule.shifts
        factors[0, -1] = offset.constant
        used = factors.any(axis=0)
        signed, unsigned = factors[:, used]
        return np.append(columns, -1)[used], np.append(values, 1.0)[used], signed, unsigned

    def by_row_set(self, solved: Sequence[SolvedRows]) -> list[list[SolvedRows]]:
        remaining = iter(solved)
        return [[next(remaining) for _ in families] for families in self.families]

    def load(self, z: Vector, solved: Sequence[SolvedRows], solution: Solution | None) -> None:
        """Put an optimum into the model. Unbuilt parts get their share when they are built."""
        self.compiled.load(z[: len(self.compiled.variables)])
        for variable, column in self._further:
            variable.set_value(float(z[column]), skip_validation=True)
        for part, columns in self._weights:
            part.when_built.append(partial(load_values, part.components[0], z[columns]))
        for rows, families in zip(self.rows, self.by_row_set(solved), strict=True):
            if rows.part.counts is None or sum(f.batch.family.rows.count for f in families) == len(
                rows.part.data
            ):
                rows.part.when_built.append(partial(self._load_rows, rows, families, solution))

    def _load_rows(
        self, rows: ReadRows, families: list[SolvedRows], solution: Solution | None
    ) -> None:
        parts = [(f, f.batch.family.rows, f.batch.family.rows.all_ids()) for f in families]
        if not parts:
            return
        leads = np.concatenate([f.view.leads(ids) for f, _, ids in parts])
        rule, points = rows.rule, rows.rule.solved.points(leads)[0]
        for variable, values in zip(rule.variables, points[:, 1:].T.tolist(), strict=True):
            for member, value in zip(rows.part.members(variable) or [], values, strict=False):
                member.set_value(value, skip_validation=True)
        if solution is None or solution.point is None or solution.point.y is None:
            return
        weights = np.concatenate([source.weights(ids) for _, source, ids in parts])
        prices = np.concatenate([f.duals(ids) for f, _, ids in parts])
        for function in rule.smooth:
            prices += rule.price * weights * function.derivatives(leads, 1)[1]
        duals = self.compiled.sense * rule.solved.duals(leads, rule.price * weights, prices) + 0.0
        for constraint, values in zip(rule.constraints, duals.T.tolist(), strict=True):
            solution.duals.update(zip(rows.part.members(constraint) or [], values, strict=False))


def load_values(variable: Any, values: Vector) -> None:
    for member, value in zip(variable.values(), values.tolist(), strict=True):
        member.set_value(value, skip_validation=True)


def resting_value(variable: Any) -> float:
    """A variable's value. One that has none, as no solver saw it, is set as near 0 as it may be."""
    if variable.value is None:
        lower, upper = variable.bounds
        variable.set_value(max(0.0, lower or 0.0) + min(0.0, upper or 0.0), skip_validation=True)
    return float(variable.value)
