"""Read a Pyomo model with unbuilt rows as a RowProgram, and load its solution into the model."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np
from pyomo.repn import generate_standard_repn

from marginlab.solving import Indices, Solution, Vector, compile_model
from marginlab_models import Multipliers, Part, RowSet, Weights, one_weight, unbuilt_part

from ..losses.rule import CompiledRule, compile_rule
from ..programs.answer import SolvedRows
from ..programs.assembly import Assembly
from ..programs.row_program import Family, RowProgram
from ..route import NotReducible
from .base import compile_base, load_values, load_when_built, resting_value
from .row_sets import sources_of


class Reading:
    """A model's ``problem`` in arrays, and the way back from that to the model's components."""

    def __init__(self, model: Any, parts: Sequence[Part]) -> None:
        row_sets = [part for part in parts if isinstance(part, RowSet)]
        for multipliers in (part for part in parts if isinstance(part, Multipliers)):
            multipliers.build()
        self.model, (self.compiled, prices) = model, compile_base(model, parts)
        self._assembly = Assembly(self.compiled.program)
        self._column = {id(v): j for j, v in enumerate(self.compiled.variables)}
        #: Variables that the base never mentions, and unbuilt weights, with their columns.
        self._further: list[tuple[Any, int]] = []
        self._weights = {
            part: self._add_weights(part, prices[part])
            for part in prices
            if isinstance(part, Weights)
        }
        self.rules = {part: compile_rule(part, prices[part], model) for part in row_sets}
        self.families = {part: self._read(part, rule) for part, rule in self.rules.items()}
        if any(part.built for part in prices):
            raise NotReducible("a rule or an offset uses the norm or the total of other rows")
        families = [family for group in self.families.values() for family in group]
        self.problem = RowProgram(self._assembly.program(), families)

    def columns_of(self, variables: Sequence[Any]) -> tuple[Indices, Vector]:
        """Each variable's column or, if it has none, −1 and its value."""
        columns = [self._column.get(id(v), -1) for v in variables]
        values = [
            resting_value(v) if j < 0 else 0.0 for v, j in zip(variables, columns, strict=True)
        ]
        return np.array(columns, dtype=np.intp), np.array(values)

    def indexed_columns(self, variable: Any, names: Sequence[Hashable]) -> tuple[Indices, Vector]:
        """As ``columns_of``, for some members of an indexed variable, which may be unbuilt."""
        for part, columns in self._weights.items():
            if variable is part.components[0]:
                if names is not part.names:
                    place = {name: j for j, name in enumerate(part.names)}
                    columns = columns[[place[name] for name in names]]
                return columns, np.zeros(len(columns))
        return self.columns_of([variable[name] for name in names])

    def _add_weights(self, part: Weights, prices: list[float]) -> Indices:
        """A column for each weight, and a copy of the penalty's term for one of them."""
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
        return columns

    def _include(self, variables: Sequence[Any]) -> None:
        """Give a column to each free variable that has none yet."""
        new = list({id(v): v for v in variables if not (id(v) in self._column or v.fixed)}.values())
        if new:
            lower, upper = np.array([v.bounds for v in new], dtype=float).T
            columns = self._assembly.add_columns(
                np.fmax(lower, -np.inf), np.fmin(upper, np.inf), [v.is_integer() for v in new]
            ).tolist()
            self._further += zip(new, columns, strict=True)
            self._column.update(zip(map(id, new), columns, strict=True))

    def _read(self, part: RowSet, rule: CompiledRule) -> list[Family]:
        if unbuilt_part(part.variables) is None:
            self._include([part.variables[name] for name in part.data.columns])
        columns, fixed = self.indexed_columns(part.variables, part.data.columns)
        factors = np.zeros((2, 0))
        if rule.shared or part.has_offset:
            beside, values, factors = self._beside(part, rule, columns)
            columns, fixed = np.append(columns, beside), np.append(fixed, values)
        sources = [rows for rows in sources_of(part, *factors) if rows.count]
        if rule.shared_costs.any():
            total = sum(rows.total.weight for rows in sources)
            self._assembly.add_costs(self.columns_of(rule.shared)[0], total * rule.shared_costs)
        moving = (columns >= 0).nonzero()[0]
        written = None if rule.smooth else (rule.as_written, rule.price)
        return [
            Family(rows, rule.loss, moving, columns[moving], fixed, written) for rows in sources
        ]

    def _beside(
        self, part: RowSet, rule: CompiledRule, data_columns: Indices
    ) -> tuple[Indices, Vector, Vector]:
        """The lead's terms beside the data: the offset's, and the model's variables in the rule.

        Returns their columns and values as ``columns_of`` does, and two rows of factors: those
        inside a row's sign, and those outside.
        """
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
        return np.append(columns, -1)[used], np.append(values, 1.0)[used], factors[:, used]

    def by_row_set(self, solved: Sequence[SolvedRows]) -> dict[RowSet, list[SolvedRows]]:
        remaining = iter(solved)
        return {part: [next(remaining) for _ in group] for part, group in self.families.items()}

    def load(self, z: Vector, solved: Sequence[SolvedRows], solution: Solution | None) -> None:
        """Put an optimum into the model. Unbuilt parts get their share when they are built."""
        self.compiled.load(z[: len(self.compiled.variables)])
        for variable, column in self._further:
            variable.set_value(float(z[column]), skip_validation=True)
        for weights, columns in self._weights.items():
            load_when_built(weights, z[columns])
        for part, group in self.by_row_set(solved).items():
            if group and sum(f.batch.family.rows.count for f in group) == len(part.data):
                part.when_built.append(partial(self._load_rows, part, group, solution))

    def _load_rows(self, part: RowSet, group: list[SolvedRows], solution: Solution | None) -> None:
        rule, leads = self.rules[part], np.concatenate([f.leads() for f in group])
        points = rule.solved.points(leads)[0]
        for variable, values in zip(rule.variables, points[:, 1:].T, strict=True):
            if members := part.members(variable):
                load_values(members, values)
        if solution is None or solution.point is None or solution.point.y is None:
            return
        sources = [f.batch.family.rows for f in group]
        weights = rule.price * np.concatenate([rows.weights(rows.all_ids()) for rows in sources])
        on_lead = np.concatenate([f.duals() for f in group])
        for function in rule.smooth:
            on_lead += weights * function.derivatives(leads, 1)[1]
        duals = self.compiled.sense * rule.solved.duals(leads, weights, on_lead) + 0.0
        for constraint, column in zip(rule.constraints, duals.T.tolist(), strict=True):
            solution.duals.update(zip(part.members(constraint) or [], column, strict=False))
