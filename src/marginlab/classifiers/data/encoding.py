"""From a user's table to numeric attributes: text columns, ordered categories, missing values."""

from __future__ import annotations

import warnings
from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from marginlab.errors import InputError, LimitError
from marginlab.files import name_key, quoted
from marginlab_models import Vector

from .records import weighted_quantiles

#: The most distinct values that a text column may have.
MAX_LEVELS = 200


@dataclass(frozen=True)
class Column:
    """How one column is read. Without ``levels`` it holds numbers.

    An ordered column becomes its level's rank. Any other becomes one 0/1 attribute a level, or a
    single one if there are two levels.
    """

    name: str | int
    levels: list[str] | None = None
    ordered: bool = False
    #: What stands in for a missing value, for each attribute. Empty if those are refused.
    fill: list[float] = field(default_factory=list)

    @property
    def attributes(self) -> list[Hashable]:
        if self.levels is None or self.ordered:
            return [self.name]
        indicated = self.levels[1:] if len(self.levels) == 2 else self.levels
        return [f"{self.name}={level}" for level in indicated]

    def read(self, cells: pd.Series) -> Vector:
        """A row for each cell and a column for each attribute, NaN where the cell is missing."""
        if self.levels is None:
            return _numbers(cells)[:, None]
        codes, found = pd.factorize(cells)
        position = {name_key(level): k for k, level in enumerate(self.levels)}
        ranks = np.array([position.get(name_key(level), np.nan) for level in found] + [np.nan])
        if unseen := [quoted(level) for level in found[np.isnan(ranks[:-1])]]:
            said = f"Column {self.name!r} has levels that training lacked: {', '.join(unseen[:5])}."
            warnings.warn(
                f"{said} They count as an average level.", UnseenLevelWarning, stacklevel=2
            )
        rank = ranks[codes][:, None]
        if self.ordered:
            return rank
        indicators = rank == np.arange(1 if len(self.levels) == 2 else 0, len(self.levels))
        return np.where(np.isnan(rank), np.nan, indicators)


class UnseenLevelWarning(UserWarning):
    """A text value that training did not have."""


@dataclass(frozen=True)
class TableEncoding:
    columns: list[Column]
    impute: bool

    @classmethod
    def fit(cls, table: pd.DataFrame, weights: Vector, impute: bool) -> TableEncoding:
        if _all_numbers(table) and not impute:
            columns = [Column(_plain(name)) for name in table.columns]
        else:
            used = weights > 0
            columns = [_fit_column(cells[used], weights[used]) for _, cells in table.items()]
        encoding = cls(columns, impute)
        names = pd.Index(encoding.attributes, dtype=object)
        if names.has_duplicates:
            raise InputError(f"Two attributes are named {names[names.duplicated()][0]!r}.")
        return encoding

    @property
    def attributes(self) -> list[Hashable]:
        return [attribute for column in self.columns for attribute in column.attributes]

    def apply(self, table: pd.DataFrame) -> Vector:
        """The attributes of a table whose columns are in the order of training."""
        if _all_numbers(table) and all(column.levels is None for column in self.columns):
            F = table.to_numpy(dtype=float, na_value=np.nan)
            if np.isfinite(F).all():
                return F
        blocks = []
        for column, (_, cells) in zip(self.columns, table.items(), strict=True):
            block = column.read(cells)
            _refuse(cells, np.isinf(block[:, 0]), "is infinite")
            if not self.impute:
                advice = "Fill it in, or pass missing='impute'"
                _refuse(cells, cells.isna().to_numpy(), f"is missing (NaN). {advice}")
            blocks.append(np.where(np.isnan(block), column.fill or 0.0, block))
        return np.hstack(blocks)


def _fit_column(cells: pd.Series, weights: Vector) -> Column:
    name, cells = _plain(cells.name), cells.infer_objects()
    ordered = isinstance(cells.dtype, pd.CategoricalDtype) and cells.dtype.ordered
    levels: list[str] | None
    # A fold may lack every value of a sparse column, and must still know that it holds text.
    if ordered or (isinstance(cells.dtype, pd.CategoricalDtype) and not cells.count()):
        levels = [str(level) for level in cells.dtype.categories] or None
    else:
        levels = None if _holds_numbers(cells) else _levels(cells)
    block = Column(name, levels, ordered).read(cells)
    known = np.isfinite(block[:, 0])
    if not known.any():
        fill = [0.0] * block.shape[1]
    elif levels is None or ordered:
        fill = weighted_quantiles(block[known, 0], weights[known], [0.5]).tolist()
    else:
        fill = np.average(block[known], axis=0, weights=weights[known]).round(12).tolist()
    return Column(name, levels, ordered, fill)


def _holds_numbers(cells: pd.Series) -> bool:
    if cells.dtype.kind in "cmM":
        raise InputError(
            f"Column {cells.name!r} has the type {cells.dtype}. Make it a real number."
        )
    if cells.dtype.kind in "biuf" or cells.isna().all():
        return True
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return False
    # One stray word must not turn a column of measurements into levels.
    return bool(2 * pd.to_numeric(cells, errors="coerce").count() > cells.count())


def _levels(cells: pd.Series) -> list[str]:
    """The distinct values, each in its most common spelling."""
    counts = cells.value_counts()
    spellings = {name_key(level): str(level).strip() for level in counts[counts > 0].index[::-1]}
    if len(spellings) > MAX_LEVELS or len(spellings) == cells.count() >= 10:
        raise LimitError(
            f"Column {cells.name!r} has {len(spellings):,} different texts in {len(cells):,} rows "
            f"(the limit is {MAX_LEVELS}, and some must repeat). If it names the records, make it "
            "the index (--id) or leave it out (--ignore)."
        )
    return [spellings[key] for key in sorted(spellings)]


def _numbers(cells: pd.Series) -> Vector:
    values = pd.to_numeric(cells, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    advice = "If the column holds codes, give it the type 'category'"
    _refuse(cells, np.isnan(values) & cells.notna().to_numpy(), f"is not a number. {advice}")
    return values


def _refuse(cells: pd.Series, faulty: np.ndarray, why: str) -> None:
    if faulty.any():
        row = faulty.argmax()
        raise InputError(f"The value in row {cells.index[row]}, column {cells.name!r} {why}.")


def _all_numbers(table: pd.DataFrame) -> bool:
    return all(dtype.kind in "biuf" for dtype in table.dtypes)


def _plain(name: Hashable) -> str | int:
    """A name that JSON can hold."""
    return int(name) if isinstance(name, int | np.integer) else str(name)
