"""``solve_reduced``: row reduction for the package's builders, called with their own arguments."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

import marginlab_models as models
from marginlab.errors import InputError
from marginlab_models.choquet.kernels import as_gram, check_dual_size, gram_matrix
from marginlab_models.data import as_positive, as_row_weights, as_signs, same_columns

from ..program import Indices, Vector
from ..solution import Solution, Status
from .batch import Batch
from .engine import solve_rows
from .linear_gram import LinearGram
from .row_model import Result, RowModel
from .rows import MatrixRows
from .soft_guess import Guess

Builder = Callable[..., Any]


@dataclass(frozen=True)
class Reduced:
    """The whole model's optimum. Rows are in the order of the data."""

    solution: Solution
    #: ω or μ in column order; for M3, λ.
    x: Vector
    #: β, b or t where the model has such a variable; for M3, the b of its primal.
    offset: float
    #: Whether x is the only optimum. None unless ``shortest`` was asked for.
    unique: bool | None
    _result: Result = field(repr=False)
    _records: Sequence[Indices] = field(repr=False)
    _names: Any = field(repr=False, default=None)

    @property
    def weights(self) -> pd.Series:
        return pd.Series(self.x, index=self._names and list(self._names))

    @property
    def rows_used(self) -> int:
        return sum(len(batch.weights) for batch in self._result.batches)

    @cached_property
    def duals(self) -> Vector:
        """The dual of each margin row of the whole model."""
        result = self._result
        if not hasattr(result.model, "margin"):
            return self.x
        return _spread(result, self.solution.duals_of(result.model.margin), self._records)

    @cached_property
    def slacks(self) -> Vector:
        """How far each margin row falls short; negative where it holds with room to spare."""
        slacks = np.empty(sum(map(len, self._records)))
        for batch, records in zip(self._result.batches, self._records, strict=False):
            slacks[records] = batch.rows.at(self._result.x).shortfalls(batch.rows.all_ids())
        return slacks


def solve_reduced(
    builder: Builder,
    *data: Any,
    solver: str | None = None,
    time_limit: float | None = None,
    options: Mapping[str, Any] | None = None,
    shortest: bool = False,
    **parameters: Any,
) -> Reduced:
    """Solve ``builder(*data, **parameters)`` exactly, without building all of its rows.

    With ``shortest``, the optimum of least Euclidean norm is taken where there are several.
    """
    if builder not in REDUCIBLE:
        names = ", ".join(known.__name__ for known in REDUCIBLE)
        raise InputError(f"Rows are reduced only for {names}. Use ml.solve for any other model.")
    bound = inspect.signature(builder).bind(*data, **parameters)
    bound.apply_defaults()
    keywords = dict(bound.kwargs)
    if builder is models.m3:
        problem, records, names = _kernel_records(*bound.args, **keywords)
    elif builder is models.interval_margin:
        builder(*bound.args[:2], np.zeros((0, 2)), **keywords)  # for its checks
        differences = models.worst_differences(*bound.args)
        problem, records, names = _differences(models.hard_margin, differences, keywords=keywords)
    elif builder in _RECORDS:
        problem, records, names = _records(builder, *bound.args, keywords=keywords)
    else:
        problem, records, names = _differences(builder, *bound.args, keywords=keywords)
    if shortest and builder is not models.m3:
        problem = replace(problem, shortest=lambda model: problem.variables(model)[: len(names)])

    result = solve_rows(problem, solver, time_limit=time_limit, options=options)
    x, offset = result.x[: len(names or [])], 0.0
    if result.solution.status is not Status.OPTIMAL:
        offset = np.nan
    elif builder is models.m3:
        x = _spread(result, _multipliers(result.solution), records)
        offset = _threshold(result.solution)
    elif builder is models.max_margin:
        x, offset = np.array([w.value for w in result.model.w.values()]), result.model.t.value
    elif len(result.x) > len(x):
        offset = result.x[-1]
    return Reduced(result.solution, x, float(offset), result.unique, result, records, names)


def _spread(result: Result, values: Vector, records: Sequence[Indices]) -> Vector:
    whole = np.empty(sum(map(len, records)))
    for batch, part, places in zip(result.batches, result.by_batch(values), records, strict=False):
        whole[places] = batch.spread(part, batch.rows.all_ids())
    return whole


def _row_weights(given: Any, count: int) -> Vector | None:
    return None if given is None else np.array(as_row_weights(given, count))


def _differences(
    builder: Builder, data: Any, *, keywords: dict[str, Any]
) -> tuple[RowModel, Any, Any]:
    D, soft = models.as_matrix(data, "differences"), builder is models.soft_margin
    families = [MatrixRows(D.values, 1.0, _row_weights(keywords.pop("row_weights", None), len(D)))]
    if (ties := keywords.pop("indifferent", None)) is not None:
        E = same_columns(ties, D, "indifferent")
        weights = _row_weights(keywords.pop("indifferent_weights", None), len(E))
        families.append(MatrixRows(E.values, 0.0, weights, two_sided=True))

    def build(batches: Sequence[Batch]) -> Any:
        extra: dict[str, Any] = {"row_weights": batches[0].weights} if soft else {}
        if len(batches) > 1:
            extra.update(indifferent=batches[1].matrix, indifferent_weights=batches[1].weights)
        return builder(models.Matrix(batches[0].matrix, D.columns), **keywords | extra)

    cost = as_positive(keywords["C"], "C") if soft else None
    problem = RowModel(families, build, lambda m: list(m.w.values()), cost, keywords.get("p", 1))
    if builder is models.max_margin:
        problem = replace(problem, point=unit_margin_point)
    return problem, [np.arange(len(D))], D.columns


def unit_margin_point(solution: Solution, _: Sequence[Batch]) -> Vector:
    """1.1's ω / t, which has to lead by 1 on every row. At t = 0 no row can lower it further."""
    assert solution.compiled is not None
    model = solution.compiled.model
    w, t = np.array([v.value for v in model.w.values()], dtype=float), model.t.value
    largest = np.abs(solution.compiled.program.matrix.value).max(initial=1.0)
    if t > 1e-9 * min(largest, 1.0) * np.abs(w).max():
        return w / t
    for variable in [*model.w.values(), model.t]:
        variable.set_value(0.0)
    return np.full(len(w), np.nan)


#: By builder: the names of its weights and its offset, and the offset's sign in a record's score.
_RECORDS: dict[Builder, tuple[str, str | None, float]] = {
    models.hard_svm: ("w", "beta", 1.0),
    models.soft_svm: ("w", "beta", 1.0),
    models.msd: ("w", None, 0.0),
    models.m1: ("mu", "b", -1.0),
    models.m2: ("mu", "b", -1.0),
}
REDUCIBLE = (
    models.max_margin,
    models.hard_margin,
    models.interval_margin,
    models.soft_margin,
    *_RECORDS,
    models.m3,
)


def _by_class(
    matrix: Any, y: Any, weights: Vector | None, target: Callable[[float], float]
) -> tuple[list[MatrixRows], list[Indices]]:
    """One family of signed rows for each label, since a mean of records must have a label."""
    labels = np.array(as_signs(y, matrix.shape[0]))
    records = [np.flatnonzero(labels == sign) for sign in (1, -1)]
    families = [
        MatrixRows(sign * matrix[ids], target(sign), None if weights is None else weights[ids])
        for sign, ids in zip((1.0, -1.0), records, strict=True)
    ]
    return families, records


def _unsigned(batches: Sequence[Batch]) -> tuple[Any, Vector, Vector]:
    """The batches' records, labels and weights."""
    parts = [batches[0].matrix, -batches[1].matrix]
    labels = np.repeat([1.0, -1.0], [len(batch.weights) for batch in batches])
    if any(map(sparse.issparse, parts)):
        matrix = sparse.vstack([sparse.csr_array(part) for part in parts], format="csr")
    else:
        matrix = np.vstack(parts)
    return matrix, labels, np.concatenate([batch.weights for batch in batches])


def _records(
    builder: Builder, X: Any, y: Any, *, keywords: dict[str, Any]
) -> tuple[RowModel, Any, Any]:
    symbol, offset, sign = _RECORDS[builder]
    Z, hard = models.as_matrix(X, "X"), builder is models.hard_svm
    matrix, n = Z.values, Z.shape[1]
    if offset:
        column = np.full((len(Z), 1), sign)
        if sparse.issparse(matrix):
            matrix = sparse.hstack([matrix, sparse.csr_array(column)], format="csr")
        else:
            matrix = np.hstack([matrix, column])

    def target(label: float) -> float:
        return 1.0 if offset else label * keywords["b"] - keywords["alpha_min"]

    def build(batches: Sequence[Batch]) -> Any:
        rows, labels, weights = _unsigned(batches)
        features = sparse.csr_array(rows[:, :n]) if sparse.issparse(matrix) else rows[:, :n]
        extra = {} if hard else {"row_weights": weights}
        return builder(models.Matrix(features, Z.columns), labels, **keywords, **extra)

    def variables(model: Any) -> list[Any]:
        return [*model.component(symbol).values(), *([model.component(offset)] if offset else [])]

    weights = _row_weights(keywords.pop("row_weights", None), len(Z))
    families, records = _by_class(matrix, y, weights, target)
    for rows in families:
        rows.free_above = not keywords.get("alpha_min")
    cost = None if hard else as_positive(keywords.get("C", 1.0), "C")
    return RowModel(families, build, variables, cost, keywords.get("p", 1)), records, Z.columns


def _kernel_records(gram: Any, y: Any, *, C: float, row_weights: Any) -> tuple[RowModel, Any, Any]:
    """M3's columns are M2's rows: a mean of records in feature space has a mean of Gram entries.

    So x is the vector of decision values, and record j's row just picks its own.
    """
    C = as_positive(C, "C")
    if isinstance(gram, LinearGram) and gram.is_tall:
        return _feature_records(gram.Z, y, C, row_weights)
    K = gram_matrix(gram.Z) if isinstance(gram, LinearGram) else as_gram(gram)
    weights = _row_weights(row_weights, len(K))
    families, records = _by_class(sparse.eye_array(len(K), format="csr"), y, weights, lambda _: 1.0)

    def build(batches: Sequence[Batch]) -> Any:
        means, labels, counts = _unsigned(batches)
        means = sparse.csr_array(means)
        reduced = means @ (means @ K).T
        return models.m3((reduced + reduced.T) / 2, labels, C=C, row_weights=counts)

    def point(solution: Solution, batches: Sequence[Batch]) -> Vector:
        means, labels, _ = _unsigned(batches)
        return K @ (means.T @ (_multipliers(solution) * labels)) - _threshold(solution)

    def guess() -> Guess:
        from sklearn.svm import SVC

        labels = np.array(as_signs(y, len(K)))
        # An iteration costs m, and the whole model that a poor guess leads to costs m³.
        iterations = len(K) * max(30, len(K) // 10)
        with warnings.catch_warnings(action="ignore"):
            machine = SVC(kernel="precomputed", C=C, tol=1e-2, max_iter=iterations)
            machine.fit(K, labels, sample_weight=weights)
        scores = machine.dual_coef_[0] @ K[machine.support_] + machine.intercept_[0]
        # An unfinished run says little about any record near the margin.
        return Guess(scores, 1.0 if machine.fit_status_ else 0.02)

    return RowModel(families, build, lambda _: [], C, point=point, guess=guess), records, None


def _feature_records(Z: Any, y: Any, C: float, row_weights: Any) -> tuple[RowModel, Any, Any]:
    """Linear M3 on M2's own rows, with x = (μ, b). Few rows of many columns make a small dual."""
    primal, records, _ = _records(models.m2, Z, y, keywords={"C": C, "row_weights": row_weights})

    def build(batches: Sequence[Batch]) -> Any:
        rows, labels, counts = _unsigned(batches)
        check_dual_size(len(rows))
        return models.m3(gram_matrix(rows[:, :-1]), labels, C=C, row_weights=counts)

    def point(solution: Solution, batches: Sequence[Batch]) -> Vector:
        rows, labels, _ = _unsigned(batches)
        return np.r_[_multipliers(solution) * labels @ rows[:, :-1], _threshold(solution)]

    return replace(primal, build=build, point=point, primal=primal), records, None


def _multipliers(solution: Solution) -> Vector:
    assert solution.compiled is not None
    return np.array([v.value for v in solution.compiled.model.multiplier.values()])


def _threshold(solution: Solution) -> float:
    """b is the multiplier of M3's balance row."""
    assert solution.compiled is not None
    return -solution.require_optimal().duals[solution.compiled.model.balance]
