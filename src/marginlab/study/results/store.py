"""The rows of a study on disk: JSON lines that are only ever added to.

The first line names the format. Each ``Study.run`` adds a line with "plan": the study's runs,
and the earlier lines that still count. Every other line is one run.
"""

import json
import math
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Self, TypedDict

import msgspec

from marginlab.errors import InputError
from marginlab.files import check_version, make_folder, validated, write_text

from .table import COUNTS, NUMBERS, PROBLEM, WORDS

STORE_VERSION = 1
STORE_NAME = "runs.jsonl"
#: One run, by column.
Row = dict[str, Any]


class _Plan(TypedDict):
    plan: list[str]
    name: str
    reused: list[int]


#: The type of each column that is computed with. A run that failed lacks most of them.
_RUN_FIELDS: list[Any] = [
    *((name, str) for name in ("key", *PROBLEM, "solver", "status")),
    *((name, float | None, None) for name in NUMBERS),
    *((name, Annotated[float, msgspec.Meta(multiple_of=1)] | None, None) for name in COUNTS),
    *((name, str | None, None) for name in WORDS),
    ("settings", dict[str, float | str], {}),
]
_Run = msgspec.defstruct("Run", _RUN_FIELDS)


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = ""
        #: Every run by its line number, stale ones included.
        self.rows: dict[int, Row] = {}
        #: The runs of the latest plan by key, in its order. Those still to be made are None.
        self.planned: dict[str, Row | None] = {}
        try:
            content = path.read_bytes()
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from None
        # A kill can leave half a line at the end.
        *lines, self._torn = content.split(b"\n")
        self._size = len(content)
        check_version(path, self._parse(1, lines[0]) if lines else {}, "runs", STORE_VERSION)
        self._count = 1
        for self._count, line in enumerate(lines[1:], 2):
            entry, lead = self._parse(self._count, line), f"{path} is damaged in line {self._count}"
            validated(entry, _Plan if isinstance(entry, dict) and "plan" in entry else _Run, lead)
            if "plan" in entry and (unknown := set(entry["reused"]) - self.rows.keys()):
                raise InputError(f"{lead}: it reuses line {min(unknown)}, which holds no run.")
            self._take(entry)

    @classmethod
    def create(cls, folder: Path) -> Self:
        """The store in this folder, which is made if need be."""
        make_folder(folder)
        if not (path := folder / STORE_NAME).exists():
            write_text(
                path, json.dumps({"format": "marginlab-runs", "version": STORE_VERSION}) + "\n"
            )
        return cls(path)

    def begin(self, name: str, keys: Iterable[str], reused: Iterable[int]) -> None:
        self.add({"plan": list(keys), "name": name, "reused": sorted(reused)})

    def add(self, entry: Row) -> None:
        # Strict JSON has no word for NaN or infinity.
        entry = {
            name: None if isinstance(value, float) and not math.isfinite(value) else value
            for name, value in entry.items()
        }
        line = json.dumps(entry, allow_nan=False).encode() + b"\n"
        try:
            with self.path.open("ab") as file:
                if file.tell() != self._size:
                    raise InputError(
                        f"Another study is writing to {self.path}. Give each its own folder."
                    )
                if self._torn:
                    file.truncate(self._size - len(self._torn))
                file.write(line)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise InputError(f"Cannot write {self.path}: {error.strerror}.") from None
        self._size += len(line) - len(self._torn)
        self._torn, self._count = b"", self._count + 1
        self._take(entry)

    def _parse(self, number: int, line: bytes) -> Any:
        try:
            return json.loads(line)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{self.path} is damaged in line {number}: {error}.") from None

    def _take(self, entry: Row) -> None:
        if "plan" in entry:
            self.name, self.planned = entry["name"], dict.fromkeys(entry["plan"])
            self.planned |= {self.rows[n]["key"]: self.rows[n] for n in entry["reused"]}
        else:
            self.rows[self._count] = entry
            if entry["key"] in self.planned:
                self.planned[entry["key"]] = entry
