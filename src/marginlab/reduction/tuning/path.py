"""Rough optima of one model along C, in several folds at once, each warm-started from the last C.

They serve to choose among models. The chosen one is then solved, and checked, by the engine.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from marginlab.solving import Vector
from marginlab_models import Part, RowSet

from ..dual.lagrangian import has_one_kink
from ..newton.stacked_rows import StackedRows
from ..newton.weightings import RowSpan, WholeSpace, minimise
from ..reading.base import Build, large_parts, unbuilt_model
from ..reading.row_model import Reading
from ..reading.row_sets import matrix_of
from ..route import NotReducible

#: A last step that moves the leads by this share leaves a smaller error still.
_ROUGH = 0.05


@dataclass(frozen=True)
class ReadModel:
    """A model in arrays. Reading raises ``NotReducible`` unless Newton's method can solve it."""

    reading: Reading
    rows: StackedRows

    @classmethod
    def of(cls, build: Build) -> "ReadModel":
        reading = Reading(*_with_rows(build))
        if any(rule.shared_costs.any() for rule in reading.rules.values()):
            raise NotReducible("its rule has a cost on a variable of the model")
        return cls(reading, StackedRows(reading.problem))

    @property
    def may_be_wide(self) -> bool:
        """Whether the engine solves such a model from a Gram matrix, however many its weights."""
        problem = self.rows.problem
        has_dual = len(self.rows.beside) < 2 and all(has_one_kink(f.loss) for f in problem.families)
        return RowSpan.curvatures(self.rows) is not None and (has_dual or not problem.is_kinked)

    def variable(self, symbol: str) -> Any:
        if (variable := self.reading.model.component(symbol)) is None:
            raise NotReducible(f"it has no variable model.{symbol}")
        return variable

    def values(self, z: Vector, symbol: str, names: Sequence[Hashable] | None = None) -> Vector:
        """A variable's members, or those of these names, at each column of z."""
        variable = self.variable(symbol)
        if names is None:
            columns, fixed = self.reading.columns_of(list(variable.values()))
        else:
            columns, fixed = self.reading.indexed_columns(variable, names)
        return np.where(columns[:, None] >= 0, z[columns], fixed[:, None])

    def is_multiple(self, other: "ReadModel", factor: float) -> bool:
        """Whether it is ``other`` with its loss times ``factor``, as seen at a random point."""
        figures = []
        for rows, times in ((self.rows, 1.0), (other.rows, factor)):
            base = rows.problem.base
            z = np.random.default_rng(0).random((base.columns, 1))
            leads = rows.leads(z) + rows.constants
            trials = np.linspace(-4, 4, len(leads))[:, None]
            slopes = rows.derivatives(trials, times * rows.weights)[0]
            limits = base.lower, base.upper, base.row_lower, base.row_upper
            figures.append(np.concatenate([base.evaluate(z[:, 0]), *limits, leads, slopes], None))
        ours, theirs = figures
        return ours.shape == theirs.shape and np.allclose(ours, theirs, atol=0)


def solve_path(
    build: Callable[[float], Build], Cs: Sequence[float], folds: Sequence[Build], deadline: float
) -> tuple[ReadModel, Vector]:
    """The model, and its variables as an array by C, variable and fold.

    ``build(C)`` writes the model on all rows. Each of ``folds`` writes it with that fold's weights
    of the rows, and its own table if it has one. Nothing else is read from those. The Cs must rise.
    """
    model = ReadModel.of(build(Cs[0]))
    if len(Cs) > 1 and not ReadModel.of(build(Cs[-1])).is_multiple(model, Cs[-1] / Cs[0]):
        raise NotReducible("C is more than the price of its loss")
    tables, weights = zip(*map(_rows_of, folds), strict=True)
    if any(len(fold) != len(model.rows.weights) for fold in weights):
        raise NotReducible("its rows depend on their weights")
    space = _space(model.rows, tables, deadline)
    states, logs = [space.start(len(folds))], np.log(Cs)
    for k, C in enumerate(Cs):
        start = states[-1]
        if k > 1 and logs[k - 1] > logs[k - 2]:  # the path is nearly straight in log C
            onward = min((logs[k] - logs[k - 1]) / (logs[k - 1] - logs[k - 2]), 1.0)
            start = start + onward * (start - states[-2])
        states.append(minimise(space, start, C / Cs[0] * np.column_stack(weights), _ROUGH))
    return model, np.array(list(map(space.points, states[1:])))


def _space(rows: StackedRows, tables: Sequence[list[Any]], deadline: float) -> RowSpan | WholeSpace:
    """Where Newton's method takes its steps, given each fold's tables."""
    if len({tuple(map(id, own)) for own in tables}) == 1:
        joined = [rows.table]
    elif rows.has_fixed_weights:
        raise NotReducible("its fixed weights add other constants in each fold")
    else:
        joined = list(map(rows.joined, tables))
    if (curvatures := RowSpan.curvatures(rows)) is not None:
        return RowSpan(rows, joined, curvatures, np.float32)
    # An LP has many optima, of which smoothing finds another, and a solver is as quick.
    if rows.problem.is_kinked and not rows.problem.curvatures.any():
        raise NotReducible("it has kinks, and no square in its norm")
    return WholeSpace(rows, joined, deadline)


def _rows_of(build: Build) -> tuple[list[Any], Vector]:
    """A model's distinct tables, and how many times each of its rows counts."""
    row_sets = [part for part in _with_rows(build)[1] if isinstance(part, RowSet)]
    tables = {id(table): table for table in map(matrix_of, row_sets)}
    return list(tables.values()), np.concatenate([part.counted_weights() for part in row_sets])


def _with_rows(build: Build) -> tuple[Any, list[Part]]:
    model, parts = unbuilt_model(build)
    if not all(isinstance(part, RowSet) for part in large_parts(model, parts)):
        raise NotReducible("it has a dense quadratic")
    return model, parts
