"""Tables as the driver hands them to a builder: unlisted, until the builder reads them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from marginlab_models import LazyMatrix, check_model_size

from .source import Rows, stacked


@dataclass(eq=False)
class RowTable:
    """Several sources of rows, one after the other."""

    parts: Sequence[Rows]
    #: Whether anything has had its rows, and could have made another table from them.
    was_listed: bool = False

    @property
    def count(self) -> int:
        return sum(rows.count for rows in self.parts)

    @property
    def terms_a_row(self) -> float:
        return max(rows.terms_a_row for rows in self.parts)

    def listed(self) -> Any:
        check_model_size(self.count, self.terms_a_row, to_solve=False)
        self.was_listed = True
        return stacked([rows.take(rows.all_ids()) for rows in self.parts])

    def frame(self, columns: Sequence[Hashable]) -> pd.DataFrame:
        """A DataFrame whose rows are listed only if the builder reads them."""
        frame = object.__new__(_UnreadFrame)
        frame.__dict__["lazy"] = LazyMatrix(self, columns)
        return frame


@dataclass(frozen=True, eq=False)
class Array:
    """A checked dense or sparse matrix, which is copied only for a builder that reads it."""

    values: Any

    @property
    def count(self) -> int:
        return self.values.shape[0]

    @property
    def terms_a_row(self) -> float:
        return self.values.size / max(self.count, 1)

    def listed(self) -> Any:
        return self.values.copy()


class _UnreadFrame(pd.DataFrame):
    """It knows its shape and its columns. Any other use turns it into a plain DataFrame."""

    def __len__(self) -> int:
        return len(self.lazy)

    def __getattribute__(self, name: str) -> Any:
        state = object.__getattribute__(self, "__dict__")
        if name in ("lazy", "__dict__"):
            return state.get(name, state)
        if name == "__class__":
            return pd.DataFrame
        if name == "shape":
            return state["lazy"].shape
        if name == "columns":
            return pd.Index(list(state["lazy"].columns))
        values, columns = state["lazy"].source.listed(), list(state["lazy"].columns)
        del state["lazy"]
        object.__setattr__(self, "__class__", pd.DataFrame)
        pd.DataFrame.__init__(self, values, columns=columns, copy=False)
        return getattr(self, name)
