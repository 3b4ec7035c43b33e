"""The keys of a problem, and the files that they name."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from marginlab import files
from marginlab.errors import InputError

from ..values.names import value_model

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


@dataclass
class Source:
    keys: dict[str, Any]
    #: Where the problem file lies.
    folder: Path
    inputs: list[Path] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def given(self, *names: str) -> dict[str, Any]:
        """Those of these keys that have a value."""
        return {name: self.keys[name] for name in names if name in self.keys}

    def settings(self) -> dict[str, Any]:
        """The arguments of DecisionProblem that speak of the criteria and their weights."""
        names = ("minimize", "free", "nominal", "ordinal", "missing", "restrictions", "scale")
        return self.given(*names) | {"value": value_model(self.keys.get("value", "linear"))}

    def path(self, name: str | Path) -> Path:
        """A name written in the problem file is relative to it; a Path stands as it is."""
        return name if isinstance(name, Path) else self.folder / name.replace("\\", "/")

    def input(self, name: str | Path) -> Path:
        """The path of a file that is about to be read."""
        self.inputs.append(self.path(name))
        return self.inputs[-1]

    def read(self, table: Any, missing: bool = True, **how: Any) -> pd.DataFrame:
        """A table that is written out in the problem file, or else the one in the named file."""
        if isinstance(table, Mapping):
            if len({(isinstance(row, dict), np.ndim(row)) for row in table.values()}) > 1:
                raise InputError(
                    "Write all the rows of a table alike: a = { price = 1, size = 2 }."
                )
            return pd.DataFrame.from_dict(dict(table), orient="index")
        name, reading = self._file(table)
        return files.read_table(self.input(name), missing=missing, **how | reading)

    def place(self, table: str | Path, row: int, column: int) -> str:
        """Where a cell is, in a file that was read with no header and no index."""
        name, reading = self._file(table)
        return files.place_of_cell(self.path(name), row, column, **reading)

    def _file(self, table: str | Path) -> tuple[str | Path, dict[str, Any]]:
        """The file's name, and how to read it. book.xlsx#pairs names a sheet."""
        reading, (book, _, sheet) = self.given("decimal", "encoding"), str(table).rpartition("#")
        if "#" in Path(table).name and Path(book).suffix.lower() in _WORKBOOKS:
            return type(table)(book), reading | {"sheet": sheet}
        return table, reading


def is_among(name: str, names: pd.Index) -> bool:
    return name in names or files.name_key(name) in map(files.name_key, names.tolist())
