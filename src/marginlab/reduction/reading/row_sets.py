"""The sources of rows behind a call of ``add_rows``, without listing what the driver holds."""

from typing import Any

import numpy as np

from marginlab.solving import Vector
from marginlab_models import RowSet

from ..rows.listed import ListedRows, MatrixRows
from ..rows.source import Rows
from ..rows.table import Array, RowTable


def is_unlisted(part: RowSet) -> bool:
    """Whether its data is the driver's own table of pairs, row for row."""
    table = getattr(part.data, "source", None)
    if part.signs is not None or not isinstance(table, RowTable):
        return False
    takes_weights = part.counts is None and all(isinstance(p, ListedRows) for p in table.parts)
    return part.weights is None or takes_weights


def matrix_of(part: RowSet) -> Any:
    """Its data as a dense or sparse matrix, which is the driver's own if that was not read."""
    source = getattr(part.data, "source", None)
    return source.values if isinstance(source, Array) else part.data.values


def sources_of(part: RowSet, signed: Vector, unsigned: Vector) -> list[Rows]:
    """Its rows, with a further column for each term of the lead beside the data.

    Such a term has one factor inside the row's sign, and one outside.
    """
    if is_unlisted(part):
        sources = list((part.drawn or part.data.source).parts)  # type: ignore[attr-defined]
        if part.weights is not None:
            shares = np.split(part.weights, np.cumsum([rows.count for rows in sources])[:-1])
            sources = [rows.weighted(w) for rows, w in zip(sources, shares, strict=True)]
        return [rows.with_columns(signed + unsigned) if len(signed) else rows for rows in sources]
    matrix, weights, signs = matrix_of(part), part.weights, part.signs
    if part.counts is not None:
        drawn = part.counts() > 0
        matrix, weights = matrix[drawn], part.counted_weights()[drawn]
        signs = None if signs is None else signs[drawn]
    beside = np.outer(np.ones(matrix.shape[0]) if signs is None else signs, signed) + unsigned
    return [MatrixRows(matrix, weights, signs=signs, extra=beside)]
