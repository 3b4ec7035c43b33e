"""The least and the greatest share that compatible weights give each weight and each criterion.

A nominal criterion's importance is its best level's weight less its worst one's, and a fit holds
the worst at 0. Neither is linear until those levels are named, so each choice of them has its LPs.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from math import prod

import numpy as np

from marginlab.preferences import DecisionProblem, FeasibilityOracle, Linear
from marginlab.solving import Indices, Vector
from marginlab_models import ConeRow

from .polytope import Polytope

#: Past this many choices of worst and best levels, the ranges are bounds that may be too wide.
MAX_LEVEL_CHOICES = 300


def weight_ranges(problem: DecisionProblem, combinations: Vector | None = None) -> Vector:
    """Of each weight, or of each row of ``combinations``."""
    if problem.restrictions or not _is_enumerable(problem):
        return Polytope.of(problem).ranges(combinations)
    parts = (_part(problem, worst, []) for worst in product(*problem.encoding.nominal_levels))
    return _envelope([part.ranges(combinations) for part in parts if part])


def importance_ranges(problem: DecisionProblem, by_weight: Callable[[], Vector]) -> Vector:
    """``by_weight`` gives the weights' own ranges, which the caller may have at hand."""
    encoding = problem.encoding
    if isinstance(problem.value, Linear):
        ranges = encoding.importance @ by_weight()
    else:
        ranges = weight_ranges(problem, encoding.importance)
    for k, levels in enumerate(encoding.nominal_levels):
        j = encoding.owner[levels[0]]
        if _is_enumerable(problem):
            ranges[j] = _envelope(list(_importances(problem, k)))[0]
        else:
            ranges[j] = 0.0, by_weight()[levels, 1].max()
    return ranges


def _is_enumerable(problem: DecisionProblem) -> bool:
    sizes = list(map(len, problem.encoding.nominal_levels))
    return 0 < prod(sizes) * sum(sizes) <= MAX_LEVEL_CHOICES


def _envelope(ranges: Sequence[Vector]) -> Vector:
    return np.c_[np.min(ranges, axis=0)[:, 0], np.max(ranges, axis=0)[:, 1]]


def _importances(problem: DecisionProblem, k: int) -> Iterator[Vector]:
    """The range of the k-th nominal criterion's importance, for each choice that is compatible."""
    groups = problem.encoding.nominal_levels
    for *worst, best in product(*groups, groups[k]):
        if part := _part(problem, worst, [(best, level) for level in groups[k]]):
            yield part.ranges(_differences(problem, [(best, worst[k])]))


def _part(
    problem: DecisionProblem, worst: Sequence[int], above: list[tuple[int, int]]
) -> Polytope | None:
    """The compatible weights with these worst levels, and each first weight above its second."""
    names, families = problem.encoding.names, problem.families(soft=False)
    groups: list[Indices] = problem.encoding.nominal_levels
    above = above + [(k, low) for low, levels in zip(worst, groups, strict=True) for k in levels]
    rows = _differences(problem, [pair for pair in above if pair[0] != pair[1]])
    if len(rows) and FeasibilityOracle(problem, families).check(extra=rows).w is None:
        return None
    cone = problem.cone.extend(ConeRow(tuple(row)) for row in rows.tolist())
    # A restriction speaks of shares, which the worst level's weight changes, so that stays open.
    cone = cone if problem.restrictions else cone.zero(*(names[k] for k in worst))
    return Polytope.of(problem, cone=cone)


def _differences(problem: DecisionProblem, pairs: list[tuple[int, int]]) -> Vector:
    rows = np.zeros((len(pairs), len(problem.encoding.names)))
    for row, (first, second) in zip(rows, pairs, strict=True):
        row[first] += 1
        row[second] -= 1
    return rows
